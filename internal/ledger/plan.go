package ledger

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// plan is what one query concludes about an attempt, in the light of the others.
type plan struct {
	attempt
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
	nextResume int64
	rerun      bool

	// Steps from resume up to done are known to have run, between began and
	// doneAt. Those under keptBelow, which ran until keptUntil, were kept. Work
	// that never finished goes on until abandonedAt.
	done, keptBelow                       int64
	began, keptUntil, doneAt, abandonedAt event.Time
	startup                               time.Duration
	finalStall                            event.Interval
}

func (p *plan) usualAt(record int) usual {
	if u := p.usualNear(record); u.known {
		return u
	}
	return p.borrowed
}

// recordAt returns the index of the record that holds t, or -1.
func (p *plan) recordAt(t event.Time) int {
	return sort.Search(len(p.records), func(k int) bool { return p.records[k].start > t }) - 1
}

func (p *plan) logsStepEnds() bool { return p.stepped() && p.firstStep.Kind == event.StepEnd }

// plan settles each attempt's usual step time, stride and resume step.
func (p *painter) plan(attempts []attempt, paces []pace) {
	p.plans = make([]plan, len(attempts))
	for i := range attempts {
		p.plans[i] = plan{attempt: attempts[i], pace: &paces[i]}
		p.plans[i].findStrides()
	}
	p.lend(slices.All(p.plans), func(n, k int) int { return n - min(n-1, neighbours) + k })
	p.lend(slices.Backward(p.plans), func(n, k int) int { return min(n-1, neighbours) - k })

	stepEnds := slices.ContainsFunc(p.plans, func(p plan) bool { return p.logsStepEnds() })
	for i := range p.plans {
		plan := &p.plans[i]
		plan.stride, plan.firstStride = cmp.Or(plan.stride, 1), cmp.Or(plan.firstStride, 1)
		plan.findResume(stepEnds)
		plan.findStalls(plan.usualAt, p.options.StallAfter)
		if !plan.stepped() && plan.loopStart != 0 && stepEnds {
			// It entered the loop and died before its first line.
			plan.pace = &pace{records: []record{{start: plan.loopStart, step: max(plan.resume, 0)}}}
		}
	}
	p.linkResumes()
}

func (p *plan) findStrides() {
	logged := p.logged[p.firstLogged()-p.firstRecord:]
	n := min(len(logged), neighbours+1)
	p.firstStride, p.stride = strideOf(logged[:n]), strideOf(logged[len(logged)-n:])
}

// lend passes the step time and the stride along the attempts, to those that
// lack their own. Of n finished records, pick(n, k) is the kth to be passed on,
// the nearest to the borrower last.
func (p *painter) lend(order func(func(int, plan) bool), pick func(n, k int) int) {
	var perStep, net []time.Duration
	var stride int64
	for i := range order {
		plan := &p.plans[i]
		n := plan.finished()
		if n <= 2 && !plan.borrowed.known && len(net) > 0 {
			_, spread := stats.MAD(slices.Clone(net))
			plan.borrowed = usual{true, stats.Median(slices.Clone(perStep)), spread}
		}
		for k := range min(n-1, neighbours) {
			perStep, net = append(perStep, plan.perStep(pick(n, k))), append(net, plan.records[pick(n, k)].net)
		}
		surplus := max(len(net)-neighbours, 0)
		perStep, net = perStep[surplus:], net[surplus:]

		if plan.stride == 0 {
			plan.stride, plan.firstStride = stride, stride
		}
		stride = plan.stride
	}
}

func (p *plan) findResume(stepEnds bool) {
	// What the attempt says cannot lie beyond the first step that it logged.
	latest := int64(event.MaxStep)
	if p.stepped() {
		latest, stepEnds = p.firstStep.Step, p.logsStepEnds()
	}
	switch {
	case p.announced != event.NoStep && p.announced <= latest:
		p.resume = p.announced
	case stepEnds && p.restored != event.NoStep && p.restored < latest:
		p.resume = p.restored + 1
	case !p.stepped():
		p.resume = event.NoStep
	case stepEnds:
		p.resume, p.resumeGuess = max(latest-p.firstStride+1, min(latest, 1)), p.firstStride > 1 && latest > 1
	default:
		p.resume, p.resumeGuess = latest, p.firstStride > 1 && latest > 0
	}
	if p.hasHead {
		p.logged[0].step, p.records[0].step = p.resume, p.resume
	}
}

// linkResumes tells each attempt where the job went on, and finds the reruns.
func (p *painter) linkResumes() {
	first := int64(event.NoStep)
	if i := slices.IndexFunc(p.plans, func(p plan) bool { return p.resume != event.NoStep }); i >= 0 {
		first = p.plans[i].resume
	}
	next := int64(event.NoStep)
	for i := len(p.plans) - 1; i >= 0; i-- {
		plan := &p.plans[i]
		plan.nextResume = next
		if plan.resume != event.NoStep {
			next = plan.resume
		}
		if i > 0 && p.plans[i-1].completed() && p.plans[i-1].stepped() && next != event.NoStep && next <= first {
			plan.rerun, next = true, event.NoStep
		}
	}
}

// planFront finds where an attempt's steps began, and its start-up.
func (p *painter) planFront(i int) {
	plan := &p.plans[i]
	if len(plan.records) == 0 {
		return
	}
	first := plan.records[0]
	plan.began = first.start
	usual := plan.usualAt(0)
	if plan.finished() > 0 {
		plan.startup = usual.excess(first.net, plan.steps(0))
	}
	if !plan.stepped() || plan.resume >= first.step {
		return
	}
	// Nothing shows when the steps before the first line began: they get the usual time.
	if !usual.known && plan.finished() > 0 {
		usual.perStep = plan.perStep(0)
	}
	earliest := plan.start
	if i > 0 && plan.start == first.start {
		earliest = p.plans[i-1].last
	}
	lead := min(usual.timeFor(first.step-plan.resume), p.clock.between(earliest, first.start))
	plan.began = max(p.clock.move(first.start, -lead), earliest)
	plan.start = min(plan.start, plan.began)
}

// planTail accounts for an attempt's last record, which has no successor.
func (p *painter) planTail(i int) {
	plan := &p.plans[i]
	if len(plan.records) == 0 {
		plan.done = plan.resume
		return
	}
	k := plan.finished()
	tail, usual := plan.records[k], plan.usualAt(k)
	limit, seen, running := plan.ended, plan.last, false
	if limit == 0 && i+1 < len(p.plans) {
		limit = p.plans[i+1].start
	} else if limit == 0 {
		limit, seen, running = p.End, p.End, true
	}
	room, lived := p.clock.between(tail.start, limit), p.clock.between(tail.start, seen)

	plan.done = plan.knownDone(usual, room)
	steps := plan.done - tail.step
	var work time.Duration
	switch {
	case steps > 0 && usual.known:
		if work = min(usual.timeFor(steps), room); k == 0 {
			plan.startup = max(min(lived, room)-work, 0)
		}
	case steps > 0:
		if work = room; limit > seen {
			p.warn("attempt %d has too few steps to tell the step time, so all the time until the next attempt was given to its last step", i+1)
		}
	}
	if k == 0 {
		work += plan.startup
	}
	plan.doneAt = p.clock.move(tail.start, work)
	plan.abandonedAt = plan.doneAt
	if plan.clean() {
		return
	}
	covered := max(steps, plan.stride)
	if plan.merged && k > 0 {
		covered = max(covered, plan.steps(k-1))
	}
	if over := usual.stall(lived, covered, p.options.StallAfter); over > 0 {
		plan.finalStall = interval(max(p.clock.move(tail.start, lived-over), plan.doneAt), seen)
	}
	if !running && steps < covered {
		plan.abandonedAt = max(seen, plan.doneAt)
	}
}

// knownDone returns the first step that is not known to have run.
func (p *plan) knownDone(u usual, room time.Duration) int64 {
	tail := p.records[p.finished()]
	if p.resume == event.NoStep {
		return tail.step
	}
	done := max(tail.step, p.saved+1, p.nextResume)
	switch {
	case p.stepped() && p.lastStep.Kind == event.StepEnd:
		done = max(done, p.lastStep.NextStep())
	case p.stepped() && p.clean():
		// A clean end promises the last step logged, and as much of its stride as fits.
		promised := p.lastStep.Step + p.stride
		if u.known && u.perStep > 0 {
			promised = min(promised, tail.step+int64((room+u.perStep/2)/u.perStep))
		}
		done = max(done, promised, p.lastStep.Step+1)
	}
	return done
}

// timeAt returns when the attempt began the given step, pro rata inside a record.
func (p *painter) timeAt(plan *plan, step int64) event.Time {
	switch first := plan.records[0]; {
	case step <= plan.resume:
		return plan.began
	case step >= plan.done:
		return plan.doneAt
	case step < first.step:
		lead := p.clock.between(plan.began, first.start)
		return p.clock.move(plan.began, scale(lead, step-plan.resume, first.step-plan.resume))
	}
	k := sort.Search(len(plan.records), func(k int) bool { return plan.records[k].step > step }) - 1
	r, next := plan.records[k], record{start: plan.doneAt, step: plan.done}
	if k < plan.finished() {
		next = plan.records[k+1]
	}
	if step == r.step {
		return r.start
	}
	if k == 0 {
		r.start = p.clock.move(r.start, plan.startup)
	}
	work := p.clock.between(r.start, next.start)
	if j, found := sort.Find(len(plan.stalls), func(j int) int { return k - plan.stalls[j].record }); found && plan.paused[k] == 0 {
		work -= plan.stalls[j].length
	}
	return min(p.clock.move(r.start, scale(max(work, 0), step-r.step, next.step-r.step)), next.start)
}

// stepAt returns the first step that the attempt had not finished at t.
func (p *plan) stepAt(t event.Time) int64 {
	if t >= p.doneAt {
		return p.done
	}
	if k := p.recordAt(t); k >= 0 {
		return p.records[k].step
	}
	return p.resume
}
