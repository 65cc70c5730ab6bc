package merge

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file keeps one copy of each step and each start: that of the best part that saw it.

// run is a stretch of rising steps, as one part saw it.
type run struct {
	part  *part
	start event.Time
	// origins holds a bit for each origin from which the part has a start.
	origins     uint8
	first, last event.Event
}

func runsOf(p *part) (runs []*run) {
	r := &run{part: p}
	for _, e := range p.events {
		fell := e.IsStep() && e.Step < r.last.Step
		if p.Quality == segment.Instrumented { // its hosts may lag one another
			fell = fell && e.Time.Sub(r.last.Time) > echoWithin
		}
		if r.first.Time != 0 && (e.Kind == event.JobStart || fell) {
			runs = append(runs, r)
			r = &run{part: p}
		}
		switch {
		case e.Kind == event.JobStart:
			r.start = cmp.Or(r.start, e.Time)
			r.origins |= 1 << e.Origin
		case e.IsStep() && r.first.Time == 0:
			r.start = cmp.Or(r.start, e.Time)
			r.first = e
			r.last = e
		case e.IsStep():
			r.last = e
		}
	}
	if r.first.Time != 0 {
		runs = append(runs, r)
	}
	return runs
}

// dropRepeatedSteps takes the parts in order of start, and works on each set of them that overlap.
func dropRepeatedSteps(parts []*part) {
	logs := where(parts, func(p *part) bool { return !isRecord(p) && p.Start != 0 })
	for _, p := range logs {
		p.readUntil = p.End
	}
	for len(logs) > 0 {
		n := 1
		end := logs[0].End
		for ; n < len(logs) && logs[n].Start.Sub(end) <= reconstructedWithin; n++ {
			end = max(end, logs[n].End)
		}
		// The ledger itself tells recorded events apart, by rank or as echoes.
		overlapping := logs[:n]
		if n > 1 && slices.ContainsFunc(overlapping, func(p *part) bool { return p.Quality != segment.Instrumented }) {
			keepBest(overlapping)
		}
		logs = logs[n:]
	}
}

// keepBest goes through overlapping parts from the best source down. Each keeps only what none before it has covered.
func keepBest(parts []*part) {
	stepsInFile := map[string]int{}
	for _, p := range parts {
		stepsInFile[p.Path] += p.steps
	}
	for _, p := range parts {
		p.stepsInFile = stepsInFile[p.Path]
	}
	slices.SortStableFunc(parts, byQuality)
	var covered []*run
	for _, p := range parts {
		if p.Quality != segment.Instrumented && len(covered) > 0 {
			p.dropCovered(covered)
		}
		for _, r := range runsOf(p) {
			i := sort.Search(len(covered), func(i int) bool { return covered[i].start > r.start })
			afterPrevious := i == 0 || covered[i-1].last.Time < r.start
			beforeNext := i == len(covered) || covered[i].start > r.last.Time
			if afterPrevious && beforeNext {
				covered = slices.Insert(covered, i, r)
			} else if p.Quality == segment.Instrumented && i > 0 && r.last.Time > covered[i-1].last.Time {
				covered[i-1].last = r.last
			}
		}
	}
}

// byQuality puts the parts with steps first, the best source first, and of those
// the fullest. Attempts of one file that do not overlap stay in order of time.
func byQuality(a, b *part) int {
	if (a.steps > 0) != (b.steps > 0) {
		return cmp.Compare(b.steps, a.steps)
	}
	if a.Quality != b.Quality {
		return cmp.Compare(a.Quality, b.Quality)
	}
	return cmp.Compare(b.stepsInFile, a.stepsInFile)
}

// thinner judges one part's events, in order, against the runs that better parts have covered.
type thinner struct {
	*part
	covered []*run
	// agrees says, of each better part that has been asked about, whether it counts steps as this one does.
	agrees map[*part]bool
	// overlapped is the run that the part's latest steps fell in.
	overlapped *run
	previous   event.Event
}

// dropCovered removes what better parts have said. It keeps the steps that
// the part saw before or after theirs, provided that both count steps alike.
func (p *part) dropCovered(covered []*run) {
	t := thinner{part: p, covered: covered, agrees: map[*part]bool{}}
	last := p.last
	kept := make([]event.Event, 0, min(len(p.events), maxSamples))
	for _, e := range p.events {
		if !t.repeats(e) {
			kept = append(kept, e)
		}
	}
	if len(kept) == len(p.events) {
		return
	}
	p.events = kept
	p.thinned = true
	p.measure()
	// Which rank stopped where tells a culprit from its victims.
	if last.Detail != nil && last.Ranked && p.last != last {
		last.Kind = event.LastStep
		p.events = append(p.events, last)
	}
	if !p.has(event.JobStart) {
		p.opened = 0
	}
}

func (t *thinner) countsLike(r *run) bool {
	agrees, known := t.agrees[r.part]
	if !known {
		agrees = r.first.Kind == t.first.Kind && (r.part.Format == t.Format || sameSteps(r.part, t.part))
		t.agrees[r.part] = agrees
	}
	return agrees
}

// repeats reports whether a better part has said what e says. It must be given the events in order.
func (t *thinner) repeats(e event.Event) bool {
	// r is the run that was under way at e, or else the next to begin.
	var r *run
	if i := sort.Search(len(t.covered), func(i int) bool { return t.covered[i].last.Time >= e.Time }); i < len(t.covered) {
		r = t.covered[i]
	}
	if r != nil && t.steps > 0 && r.part.attempt != t.attempt {
		r = nil // it was laid beside that one, and so repeats nothing of it
	}
	if e.IsStep() {
		return t.repeatsStep(e, r)
	}
	if r == nil || e.Time == 0 {
		return false
	}
	during := e.Time >= r.start.Add(-time.Second)
	// Before its first step, a part belongs with the run that its steps fall in.
	stepsOverlap := t.steps > 0 && t.stepping.End >= r.start && t.stepping.Start <= r.last.Time
	leadsIn := stepsOverlap && e.Time <= t.stepping.Start
	recorded := r.part.Quality == segment.Instrumented
	switch {
	case !during && !leadsIn:
		return false
	case e.Kind == event.JobStart:
		r.noteEvidence(e)
		sameOrigin := r.origins&(1<<e.Origin) != 0
		hasBetterStart := e.Origin == event.MetricsWriter && r.origins != 0
		return e.Time > r.first.Time || sameOrigin || hasBetterStart
	case e.Kind == event.LoopStart, e.Kind == event.Pause, e.Phase != event.NoPhase:
		return recorded
	default:
		// An estimate adds nothing to a log that was made to time checkpoints.
		return e.Timing == event.Estimated && recorded && r.part.has(event.Save)
	}
}

func (t *thinner) repeatsStep(e event.Event, r *run) bool {
	if t.previous.Time != 0 && e.Step <= t.previous.Step {
		t.overlapped = nil
	}
	t.previous = e
	if r != nil && e.Time >= r.start {
		t.overlapped = r
		return !t.countsLike(r) || e.Step >= r.first.Step
	}
	// Its clock may be a little ahead of the better part's, or behind it.
	justBeforeRun := r != nil && r.start.Sub(e.Time) <= reconstructedWithin
	if justBeforeRun && e.Step == r.first.Step && t.countsLike(r) {
		return true
	}
	return t.overlapped != nil && (!t.countsLike(t.overlapped) || e.Step <= t.overlapped.last.Step)
}

// noteEvidence moves what a start says of its attempt to the run's first step, since the start may be dropped.
func (r *run) noteEvidence(start event.Event) {
	addsAllocation := start.Allocation != "" && r.first.Allocation == ""
	addsModel := start.Model != "" && r.first.Model == ""
	if start.Accelerators <= r.first.Accelerators && !addsAllocation && !addsModel {
		return
	}
	i := slices.Index(r.part.events, r.first)
	if i < 0 {
		return
	}
	detail := *r.first.Detail
	detail.Accelerators = max(detail.Accelerators, start.Accelerators)
	detail.Allocation = cmp.Or(detail.Allocation, start.Allocation)
	detail.Model = cmp.Or(detail.Model, start.Model)
	r.first.Detail = &detail
	r.part.events[i] = r.first
}
