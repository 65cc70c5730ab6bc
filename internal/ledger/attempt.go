package ledger

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// attempt is a scanned one with what follows from the others: where it resumed, and which of its steps were kept.
// Each query works that out afresh.
type attempt struct {
	scannedAttempt
	*pace
	// borrowed is the usual step time of the other attempts.
	borrowed usual
	// paused holds the estimated pauses of each record that has any.
	paused map[int]time.Duration

	// firstStride and stride are the steps between logged records at each end of the attempt.
	firstStride, stride int64
	// resume is the attempt's first step. A guess comes from the stride.
	resume      int64
	resumeGuess bool
	// nextResume is the resume step of the next attempt that shows one, in the same run.
	// If there is one, next is its index.
	nextResume int64
	next       int
	rerun      bool
	// takesUp says that it goes on from the steps of the attempt at index source,
	// and passedOver that the next attempt does so.
	takesUp, passedOver bool
	source              int

	// Steps from resume up to done are known to have run, between began and
	// doneAt. Those under keptBelow, which ran until keptUntil, were kept. Work
	// that never finished goes on until abandonedAt.
	done, keptBelow                       int64
	began, keptUntil, doneAt, abandonedAt event.Time
	// Of the kept steps, those from soundBelow on, which ran from soundUntil, diverged.
	soundBelow int64
	soundUntil event.Time
	// keptInTheEnd is the value of keptBelow once every disruption has undone its part.
	keptInTheEnd int64
	// startup holds the start-up at the front of each of its first records.
	startup    [1 + startupSteps]time.Duration
	finalStall event.Interval
	// steadyFrom is where its records begin in Ledger.steadyTimes, which leaves out pausedRecords.
	steadyFrom    int
	pausedRecords []int
}

func (a *attempt) usualAt(record int) usual {
	u := a.usualNear(record)
	if !u.known {
		u = a.borrowed
	}
	u.byEpoch = a.stepped() && a.firstStep.Name == event.WholeEpoch || a.countsEpochs()
	return u
}

func (a *attempt) countsEpochs() bool { return a.stepped() && a.firstStep.Name == event.CountedEpoch }

// CountsEpochs reports whether the job's steps are epochs, since its logs count nothing finer.
func (l *Ledger) CountsEpochs() (counts bool) {
	for i := range l.attempts {
		if a := &l.attempts[i]; a.stepped() {
			if counts = a.countsEpochs(); !counts {
				break
			}
		}
	}
	return counts
}

// recordAt returns the index of the record that holds t, or -1.
func (a *attempt) recordAt(t event.Time) int {
	return sort.Search(len(a.records), func(k int) bool { return a.records[k].start > t }) - 1
}

func (a *attempt) logsStepEnds() bool { return a.stepped() && a.firstStep.Kind == event.StepEnd }

// resolve settles each attempt's usual step time, stride and resume step.
func (p *painter) resolve(scanned []scannedAttempt, paces []pace) {
	p.attempts = make([]attempt, len(scanned))
	var model cycle
	if i := slices.IndexFunc(paces, func(p pace) bool { return p.merged }); i >= 0 {
		model = paces[i].model
	}
	for i := range scanned {
		p.attempts[i] = attempt{scannedAttempt: scanned[i], pace: paces[i].like(model)}
		p.attempts[i].findStrides()
	}
	p.lend(slices.All(p.attempts), func(n, k int) int { return n - min(n-1, neighbours) + k })
	p.lend(slices.Backward(p.attempts), func(n, k int) int { return min(n-1, neighbours) - k })

	stepEnds := slices.ContainsFunc(p.attempts, func(a attempt) bool { return a.logsStepEnds() })
	for i := range p.attempts {
		a := &p.attempts[i]
		a.stride, a.firstStride = cmp.Or(a.stride, 1), cmp.Or(a.firstStride, 1)
		a.findResume(stepEnds)
		if a.finished() > 1 {
			p.unsteady = 1
		} else if a.finished() == 1 && !a.hasHead {
			p.roughStepTime = a.perStep(0)
		}
		a.findStalls(a.usualAt, p.options.StallAfter)
		if !a.stepped() && a.loopStart != 0 && stepEnds {
			// It entered the loop and died before its first line.
			a.pace = &pace{records: []record{{start: a.loopStart, step: max(a.resume, 0)}}}
		}
	}
	p.linkResumes(stepEnds)
}

func (a *attempt) findStrides() {
	logged := a.logged[a.firstLogged()-a.firstRecord:]
	n := min(len(logged), neighbours+1)
	a.firstStride, a.stride = strideOf(logged[:n]), strideOf(logged[len(logged)-n:])
}

// lend passes the step time and the stride along the attempts, to those that
// lack their own. Of n finished records, pick(n, k) is the kth to be passed on,
// the nearest to the borrower last.
func (p *painter) lend(order func(func(int, attempt) bool), pick func(n, k int) int) {
	var perStep, net []time.Duration
	var stride int64
	for i := range order {
		a := &p.attempts[i]
		n := a.finished()
		if n <= 2 && !a.borrowed.known && len(net) > 0 {
			_, spread := stats.MAD(slices.Clone(net))
			a.borrowed = usual{known: true, perStep: stats.Median(slices.Clone(perStep)), spread: spread}
		}
		for k := range min(n-1, neighbours) {
			perStep, net = append(perStep, a.perStep(pick(n, k))), append(net, a.records[pick(n, k)].net)
		}
		surplus := max(len(net)-neighbours, 0)
		perStep = perStep[surplus:]
		net = net[surplus:]

		if a.stride == 0 {
			a.stride = stride
			a.firstStride = stride
		}
		stride = a.stride
	}
}

// findResume sets the step that the attempt began with: the one that it announced, else the one after the step that it
// restored, else a guess from its first line. An attempt with no steps takes stepEnds from the rest of the job.
func (a *attempt) findResume(stepEnds bool) {
	// What the attempt says cannot lie beyond the first step that it logged.
	latest := int64(event.MaxStep)
	if a.stepped() {
		latest = a.firstStep.Step
		stepEnds = a.logsStepEnds()
	}
	switch {
	case a.announced != event.NoStep && a.announced <= latest:
		a.resume = a.announced
	case stepEnds && a.restored != event.NoStep && a.restored < latest:
		a.resume = a.restored + 1
	case !a.stepped():
		a.resume = event.NoStep
	case stepEnds:
		a.resume = latest - a.firstStride + 1
		a.resumeGuess = a.firstStride > 1 && latest > 1
		// A line that is off the stride was printed because its step was the first.
		logged := a.logged[a.firstLogged()-a.firstRecord:]
		if a.resume < 0 || len(logged) > 2 && (logged[1].step-logged[0].step)%a.firstStride != 0 {
			a.resume = latest
		}
	default:
		a.resume = latest
		a.resumeGuess = a.firstStride > 1 && latest > 0
	}
	if a.hasHead {
		a.logged[0].step, a.records[0].step = a.resume, a.resume
	}
}

// linkResumes tells each attempt where the job went on, and finds the reruns.
func (p *painter) linkResumes(stepEnds bool) {
	first := int64(event.NoStep)
	if i := slices.IndexFunc(p.attempts, func(a attempt) bool { return a.resume != event.NoStep }); i >= 0 {
		first = p.attempts[i].resume
	}
	if stepEnds { // they do not show whether steps count from 0 or from 1
		first = max(first, 1)
	}
	next := int64(event.NoStep)
	nextIndex := 0
	for i := len(p.attempts) - 1; i >= 0; i-- {
		a := &p.attempts[i]
		a.nextResume = next
		a.next = nextIndex
		if a.resume != event.NoStep {
			next = a.resume
			nextIndex = i
		}
		followsFinishedRun := i > 0 && p.attempts[i-1].completed() && p.attempts[i-1].stepped()
		fromFirstStep := next != event.NoStep && next <= first
		if followsFinishedRun && fromFirstStep {
			a.rerun = true
			next = event.NoStep
		}
	}
	// An attempt that finds nothing to do is not the start of the next run.
	for i := 1; i < len(p.attempts); i++ {
		if before := &p.attempts[i-1]; before.rerun && before.completed() && !before.stepped() {
			p.attempts[i].rerun = true
		}
	}
}
