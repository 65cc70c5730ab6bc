package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// painter turns the scan and the paces into a Ledger.
type painter struct {
	*Ledger
	options Options
	scan    *scan
	// clock stops for every span that outranks steps, recorded or estimated.
	clock netClock
	// roughStepTime is that of some attempt's first record, for a job that has no others.
	roughStepTime time.Duration
	// estimates holds the length found for the pause at each instant.
	estimates map[event.Time]time.Duration
	// waitedUntil holds the end of the estimated wait for the save at each instant.
	waitedUntil map[event.Time]event.Time
	// attemptWarnings counts the warnings about single attempts, given or not.
	attemptWarnings int
}

// paint returns the ledger of the events scanned so far, as it stands at a time.
//
// Recorded spans come first, since a step's net time leaves them out. Spans that must be estimated from those net
// times follow, and the steps are measured again. Only then can each attempt's first and last steps be placed, and
// the steps be sorted into kept, lost and diverged. Last, the layers are laid over one another.
func (b *Book) paint(at event.Time) *Ledger {
	p := painter{Ledger: &Ledger{ideal: b.options.IdealStepTime, Warnings: slices.Clone(b.scan.warnings), LastEvent: min(b.scan.latest, at)}, options: b.options, scan: &b.scan}
	scanned := b.scan.attempts()
	p.findBounds(scanned, at)
	p.Series = b.seriesUntil(at)

	checkpoints, placed := p.dateCheckpoints(scanned)
	blocked, queue := p.recordedSpans(scanned, placed)
	p.clock = newNetClock(blocked)
	b.measure(scanned, p.clock)

	p.resolve(scanned, b.paces)
	for _, find := range []func() Timeline{p.placeSuspensions, p.estimateWaits} {
		if found := find(); len(found) > 0 {
			blocked = blocked.over(found)
			p.clock = newNetClock(blocked)
			b.measure(scanned, p.clock)
			p.resolve(scanned, b.paces)
		}
	}
	if estimated := p.estimatePauses(); len(estimated) > 0 {
		p.clock = newNetClock(blocked.over(estimated))
	}
	for i := range p.attempts {
		p.resolveFront(i)
	}
	p.resolveTails()
	rollbacks := p.rollBack()
	p.findDiverged()
	p.findReleases()

	// The short layers are joined first, since a job may have a recorded span in every step.
	p.Timeline = p.clock.blocked.over(p.stepLayer().over(p.gapLayer(queue))).clipped(p.Interval)
	p.describeAttempts()
	p.countAccelerators(b.labels.givenCount())
	p.describeDisruptions(rollbacks)
	if left := p.attemptWarnings - maxAttemptWarnings; left > 0 {
		p.warn("further warnings about single attempts (%d) were left out", left)
	}
	p.warnOfInterleaving()
	p.mergeCheckpoints(checkpoints)
	p.countUnsaved()
	p.findLevels()
	p.HasScheduler = len(queue) > 0 || slices.ContainsFunc(scanned, func(a scannedAttempt) bool {
		return a.starts[event.Scheduler] != 0
	})
	stepped := slices.ContainsFunc(scanned, func(a scannedAttempt) bool { return a.stepped() })
	p.StepsUnknown = b.scan.stepsUnknown && !stepped
	if p.StepsUnknown {
		p.warn(NoSteps)
	}
	return p.Ledger
}

// NoSteps is the warning that goes with StepsUnknown.
const NoSteps = "no training steps were found, so goodput is not known; if the log has them in a format of its own, describe that with --profile"

func (p *painter) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// maxAttemptWarnings keeps a crash loop from burying the report.
const maxAttemptWarnings = 20

func (p *painter) warnOfAttempt(format string, args ...any) {
	p.attemptWarnings++
	if p.attemptWarnings <= maxAttemptWarnings {
		p.warn(format, args...)
	}
}

// findBounds decides when the job ended, if it has.
func (p *painter) findBounds(scanned []scannedAttempt, at event.Time) {
	p.Interval = interval(p.scan.first, at)
	p.State = Unfinished
	if len(scanned) == 0 || p.scan.waitsInQueue() {
		return
	}
	switch final := &scanned[len(scanned)-1]; {
	case final.completed():
		p.End = final.ended
		p.State = Completed
	case final.ended != 0:
		p.End = final.ended
		p.State = Interrupted
	}
}

// recordedSpans returns the spans that outrank steps, and the time in the queue.
func (p *painter) recordedSpans(scanned []scannedAttempt, placed []Span) (blocked, queue Timeline) {
	stop := p.End
	if n := len(scanned); n > 0 && scanned[n-1].ended != 0 {
		stop = scanned[n-1].last
	}
	var spans []Span
	queued := slices.Clip(p.scan.queued)
	p.loads = slices.Clip(p.scan.loads)
	for _, s := range slices.Concat(p.scan.runningSpans(stop), placed) {
		switch s.Category {
		case Queue:
			queued = append(queued, s)
		case DataLoading:
			p.loads = append(p.loads, s.Interval)
		default:
			spans = append(spans, s)
		}
	}
	if p.scan.waitsInQueue() {
		queued = append(queued, span(p.scan.fixed[event.Queue].start, p.End, Queue))
	}
	if byStart := func(a, b event.Interval) int { return cmp.Compare(a.Start, b.Start) }; !slices.IsSortedFunc(p.loads, byStart) {
		p.loads = slices.SortedFunc(slices.Values(p.loads), byStart)
	}
	return flatten(p.scan.spans, spans).over(p.blockingLoads(scanned)), flatten(queued)
}

func (p *painter) blockingLoads(scanned []scannedAttempt) (layer Timeline) {
	if p.options.BlockingDataLoading {
		layer = make(Timeline, 0, len(p.loads))
		for _, load := range p.loads {
			layer = layer.extend(Span{Interval: load, Category: DataLoading})
		}
		return layer
	}
	for i, a := range scanned {
		early := interval(a.start, p.End)
		if a.stepped() {
			early.End = p.scan.records[a.firstRecord].start
		} else if i+1 < len(scanned) {
			early.End = scanned[i+1].start
		}
		from := sort.Search(len(p.loads), func(j int) bool { return p.loads[j].Start >= early.Start })
		for _, load := range p.loads[from:] {
			if load.Start >= early.End {
				break
			}
			layer = layer.extend(Span{Interval: load.Clip(early), Category: DataLoading})
		}
	}
	return layer
}

// estimatePauses gives each untimed save or phase the excess of the record that
// it fell in. That record is then no stall, and no measure of the step time.
func (p *painter) estimatePauses() Timeline {
	var spans []Span
	p.estimates = map[event.Time]time.Duration{}
	pauses := p.scan.pauses
	for n, pause := range pauses {
		i := sort.Search(len(p.attempts), func(i int) bool { return p.attempts[i].start > pause.Time }) - 1
		a := &p.attempts[i]
		k := a.recordAt(pause.Time)
		inLastRecord := k >= 0 && k == a.finished()
		var found event.Interval
		switch {
		case k >= 1 && k < a.finished():
			start, end := a.records[k].start, a.records[k+1].start
			left := a.usualAt(k).excess(a.records[k].net, a.steps(k)) - a.paused[k]
			found.Start = max(min(pause.Time, p.clock.move(end, -left)), start)
			found.End = p.clock.move(found.Start, left)
		case inLastRecord && a.clean() && pause.Time < a.firstEnd:
			found = interval(pause.Time, a.firstEnd)
		case inLastRecord && a.clean() && pause.Time < a.ended:
			found = interval(pause.Time, a.ended)
		default:
			continue
		}
		if last := len(spans) - 1; last >= 0 {
			found.Start = max(found.Start, spans[last].End)
		}
		if n+1 < len(pauses) {
			found.End = min(found.End, pauses[n+1].Time)
		}
		length := p.clock.between(found.Start, found.End)
		if a.paused == nil {
			a.paused = map[int]time.Duration{}
		}
		a.paused[k] += length
		p.estimates[pause.Time] = length
		spans = append(spans, Span{found, phaseCategory[pause.Phase], pause.Name})
	}
	if len(spans) > 0 {
		p.warn("saves or phases that the log does not time (%d) were estimated from how much they delayed the next step", len(spans))
	}
	return flatten(spans)
}

// stepLayer paints each attempt's steps, under their start-up and stalls.
func (p *painter) stepLayer() Timeline {
	var excesses, steps Timeline
	for i := range p.attempts {
		a := &p.attempts[i]
		if len(a.records) == 0 {
			continue
		}
		for k := range a.lastStartup() + 1 {
			front := a.records[k].start
			excesses = excesses.extend(span(front, p.clock.move(front, a.startup[k]), ProgramStartup))
		}
		for _, stall := range a.stalls {
			if !a.hasPause(stall.record) && a.startupOf(stall.record) == 0 {
				start, end := a.records[stall.record].start, a.records[stall.record+1].start
				excesses = excesses.extend(span(max(start, p.clock.move(end, -stall.length)), end, Stall))
			}
		}
		excesses = excesses.extend(Span{Interval: a.finalStall, Category: Stall})
		steps = steps.extend(span(a.began, a.soundUntil, Productive))
		steps = steps.extend(span(a.soundUntil, a.keptUntil, Diverged))
		steps = steps.extend(span(a.keptUntil, a.doneAt, LostProgress))
		steps = steps.extend(span(a.doneAt, a.abandonedAt, LostProgress))
	}
	return excesses.over(steps)
}

// gapLayer paints what lies under the steps, from the job's start to its end.
func (p *painter) gapLayer(queue Timeline) Timeline {
	// Time in the queue counts only between attempts, and not before a rerun.
	var above, below Timeline
	for i := range p.attempts {
		a := &p.attempts[i]
		if a.waitGap.Length() > 0 {
			above = above.extend(span(a.start, a.waitGap.Start, Other))
			below = below.extend(Span{Interval: a.waitGap, Category: Recovery})
			above = above.extend(span(a.waitGap.End, a.last, Other))
		} else {
			above = above.extend(span(a.start, a.last, Other))
		}
		switch {
		case i+1 < len(p.attempts) && p.attempts[i+1].rerun:
			above = above.extend(span(a.last, p.attempts[i+1].start, BetweenRuns))
		case i+1 < len(p.attempts):
			below = below.extend(span(a.last, p.attempts[i+1].start, Recovery))
		case a.ended != 0:
			below = below.extend(span(a.last, p.End, Recovery))
		}
	}
	return above.over(queue).over(below).over(Timeline{}.extend(Span{Interval: p.Interval, Category: Other}))
}

func (p *painter) describeAttempts() {
	p.Observations = p.scan.observations
	p.Attempts = slices.Grow(p.Attempts, len(p.attempts))
	for i := range p.attempts {
		a := &p.attempts[i]
		shown := a.latest
		if a.why() != event.NoCause {
			shown = a.cause
		}
		p.stepsAfterCause = a.stepped() && a.lastStep.Time > shown.Time
		described := Attempt{
			Interval: interval(a.start, min(a.last, p.End)),
			Rerun:    a.rerun, Clean: a.clean(), Released: a.released, Cause: a.why(),
		}
		if ids := p.scan.allocationsOf(&a.scannedAttempt); len(ids) > 0 {
			described.Allocation = ids[0]
		}
		if shown.Detail != nil {
			described.Source = Source{shown.File, int(shown.Line)}
		}
		if a.resume != event.NoStep {
			described.FirstStep = new(a.resume)
		}
		if a.stepped() {
			described.LastStep = new(a.lastStep.Step)
			p.LastStep = a.lastStep.Time
			described.LastStepEvent = a.lastStep
			described.LastStepEvent.Revision = 0
		}
		p.Attempts = append(p.Attempts, described)
	}
}
