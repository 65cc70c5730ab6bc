package ledger

import (
	"slices"
	"sort"

	"chiphours/internal/event"
)

// scan folds ordered events into attempts. Its lists only grow, so their
// lengths and a copy of the rest make a snapshot that it can return to.
type scan struct {
	scanState
	closed      []attempt
	records     []record
	spans       []Span
	loads       []event.Interval
	checkpoints []event.Event
	pauses      []event.Event
	sliceCounts []event.Event
}

type scanState struct {
	taken int
	first event.Time
	// current has a zero start until the first attempt begins.
	current attempt
	// again is set-up work since the current attempt's latest step. It turns out
	// to be the next attempt's if the step number then fails to rise.
	again struct {
		since  event.Time
		before attempt
		setup
	}
	phases
}

type snapshot struct {
	scanState
	closed, records, spans, loads, checkpoints, pauses, sliceCounts int
}

func (s *scan) snapshot() snapshot {
	state := s.scanState
	state.phases = s.clone()
	return snapshot{
		state, len(s.closed), len(s.records), len(s.spans), len(s.loads),
		len(s.checkpoints), len(s.pauses), len(s.sliceCounts),
	}
}

func (s *scan) restore(to snapshot) {
	*s = scan{
		to.scanState, s.closed[:to.closed], s.records[:to.records], s.spans[:to.spans], s.loads[:to.loads],
		s.checkpoints[:to.checkpoints], s.pauses[:to.pauses], s.sliceCounts[:to.sliceCounts],
	}
	s.phases = to.clone()
}

// reserve sizes the long lists once for the events about to be taken.
func (s *scan) reserve(events []event.Event) {
	steps, loads := 0, 0
	for i := range events {
		if e := &events[i]; e.IsStep() && (!e.Ranked || e.Rank == 0) {
			steps++
		} else if e.Kind == event.PhaseEnd && e.Phase == event.DataLoading {
			loads++
		}
	}
	s.records, s.loads = slices.Grow(s.records, steps), slices.Grow(s.loads, loads)
}

func (s *scan) take(e *event.Event) {
	s.taken++
	if e.Time == 0 {
		s.checkpoints = append(s.checkpoints, *e)
		return
	}
	if s.first == 0 {
		s.first = e.Time
	}
	// Slice counts and the scheduler's queue say nothing of whether an attempt is alive.
	switch {
	case e.Kind == event.SliceCount:
		s.sliceCounts = append(s.sliceCounts, *e)
		return
	case e.Phase == event.Queue && e.Kind == event.PhaseStart:
		s.startPhase(e)
		return
	case e.Phase == event.Queue:
		s.endPhase(e)
		return
	case s.current.start == 0:
		s.open(e.Time)
	}
	if !s.apply(e) {
		return
	}
	a := &s.current
	a.accelerators = max(a.accelerators, e.Accelerators)
	if end := e.End(); end >= a.last {
		a.last, a.latest = end, *e
	}
}

// apply reports whether e is an event of the attempt that is current afterwards.
func (s *scan) apply(e *event.Event) bool {
	switch e.Kind {
	case event.StepStart, event.StepEnd:
		return s.step(e)
	case event.JobStart:
		s.jobStart(e)
	case event.JobEnd:
		return s.jobEnd(e)
	case event.Fault:
		s.current.blame(e, e.Cause)
	case event.PhaseStart:
		if e.Phase.IsElastic() {
			s.elasticStart(e)
		} else if e.Phase == event.AcceleratorInit || e.Phase == event.TrainingPrep || e.Phase == event.Restoring {
			s.setUp(e)
		}
		s.startPhase(e)
	case event.PhaseEnd:
		s.endPhase(e)
	case event.Pause:
		s.pauses = append(s.pauses, *e)
	case event.LoopStart:
		if setup := s.setUp(e); setup.loopStart == 0 {
			setup.loopStart = e.Time
			setup.announced = max(setup.announced, e.Step)
		}
	case event.Restore:
		setup := s.setUp(e)
		setup.restored, setup.restoreEnd = max(setup.restored, e.Step), max(setup.restoreEnd, e.End())
		s.checkpoint(e, event.Restoring)
	case event.Save:
		s.current.saved = max(s.current.saved, e.Step)
		s.current.blame(e, e.Cause)
		s.checkpoint(e, event.Saving)
	case event.SliceCount:
	}
	return true
}

func (s *scan) open(at event.Time) {
	n := len(s.records)
	s.current = attempt{start: at, last: at, firstRecord: n, endRecord: n, setup: noSetup, saved: event.NoStep}
	s.again.since = 0
}

// restart closes the current attempt and opens the next.
func (s *scan) restart(at event.Time) {
	s.current.last = min(s.current.last, at)
	s.abandonPhases(event.Forever, s.current.last)
	s.closed = append(s.closed, s.current)
	s.open(at)
}

func (s *scan) jobStart(e *event.Event) {
	if s.startsAnew(e) {
		s.restart(e.Time)
	}
	a := &s.current
	if a.waited && !a.reinitialized && a.starts[e.Origin].Time == 0 && a.waitGap.End == 0 {
		a.waitGap = interval(a.last, e.Time)
		s.endWaits(e.Time)
	}
	s.finishPhase(event.Queue, e.Time)
	if a.starts[e.Origin].Time == 0 {
		a.starts[e.Origin] = *e
	}
	if !a.stepped() {
		a.announced = max(a.announced, e.Step)
	}
}

// startsAnew tells a restart from a second witness of the same start: another
// host, or the scheduler, launcher, program and metrics writer in turn.
func (s *scan) startsAnew(e *event.Event) bool {
	a := &s.current
	same := a.starts[e.Origin]
	ranked := same.Time != 0 && same.Ranked && e.Ranked
	switch {
	case a.ended != 0:
		return true
	case ranked && same.Rank != e.Rank:
		return a.stepped() && e.Time.Sub(same.Time) > echoWithin
	case ranked || a.stepped() || a.reinitialized:
		return true
	}
	for origin, earlier := range a.starts {
		inside := event.Origin(origin) == e.Origin || e.Origin >= event.Launcher && event.Origin(origin) < e.Origin
		if inside && earlier.Time != 0 && e.Time.Sub(earlier.Time) > echoWithin {
			return true
		}
	}
	return false
}

func (s *scan) jobEnd(e *event.Event) bool {
	if len(s.closed) > 0 && s.current.start == e.Time {
		// With a clock of whole seconds, an end can share its instant with the
		// next start. Snapshots share the closed attempts, so it is kept here.
		s.current.endOfPrevious = *e
		return false
	}
	s.current.end(e)
	return true
}

func (s *scan) elasticStart(e *event.Event) {
	reinit := s.fixed[event.Reinit]
	// Another rank may come to the same wait after this one has left it.
	lagging := e.Ranked && reinit.rank != e.Rank && e.Time.Sub(s.current.start) <= echoWithin
	if s.current.stepped() || e.Phase.IsWait() && reinit.running() && !lagging {
		switch e.Phase {
		case event.SliceDown:
			s.current.blame(e, event.SliceLost)
		case event.ScaleUp:
			s.current.blame(e, event.Resize)
		default:
		}
		s.restart(e.Time)
	}
	if e.Phase.IsWait() {
		s.current.waited = true
		return
	}
	s.current.reinitialized = true
	s.endWaits(e.Time)
}

// setUp notes an init, preparation, restore or loop start, and returns the
// set-up that it belongs to.
func (s *scan) setUp(e *event.Event) *setup {
	if failed := s.current.failed; failed != 0 && e.Time.Sub(failed) > echoWithin {
		s.restart(e.Time)
	}
	if !s.current.stepped() {
		return &s.current.setup
	}
	if s.again.since == 0 {
		s.again.since, s.again.before, s.again.setup = e.Time, s.current, noSetup
	}
	return &s.again.setup
}

// restartAtStep opens the attempt that a step gives away, dated back to its set-up.
func (s *scan) restartAtStep(at event.Time) {
	again := s.again
	if again.since == 0 {
		s.restart(at)
		return
	}
	again.before.last = min(again.before.last, again.since)
	s.abandonPhases(again.since, again.before.last)
	s.closed = append(s.closed, again.before)
	s.open(again.since)
	s.current.setup = again.setup
}

func (s *scan) step(e *event.Event) bool {
	a, number := &s.current, e.NextStep()
	if !a.stepped() {
		if s.echoesInterruptedStep(e) {
			return false
		}
	} else if counts, rises := s.weighStep(e); !counts {
		return true
	} else if !rises {
		s.restartAtStep(e.Time)
	}
	if a.failed != 0 && e.Time.Sub(a.failed) > gracePeriod {
		s.restart(e.Time)
	}
	if !a.stepped() {
		s.beginLoop(e)
	}
	s.records = append(s.records, record{start: e.Time, step: number})
	a.endRecord, a.lastStep = len(s.records), *e
	s.again.since = 0
	if a.ended != 0 || a.cause.Detail != nil {
		a.outlive(e.Time)
	}
	return true
}

// weighStep says whether a step event makes a record, and if so whether it
// continues the current attempt.
func (s *scan) weighStep(e *event.Event) (counts, rises bool) {
	a, number := &s.current, e.NextStep()
	last := &s.records[a.endRecord-1]
	ranked := e.Ranked && a.lastStep.Ranked
	switch {
	case ranked && e.Rank != a.lastStep.Rank:
		// Another rank takes over only from one that has fallen silent.
		stride := max(last.step-s.records[max(a.endRecord-2, a.firstLogged())].step, 1)
		return number >= last.step+2*stride && e.Time.Sub(last.start) > echoWithin, true
	case number > last.step:
		return true, true
	case number == last.step && e.Kind != a.lastStep.Kind:
		// The end of one step and the start of the next are one boundary.
		if e.Kind == event.StepStart {
			a.lastStep = *e
		}
		return false, false
	}
	return ranked || !s.loggedRecently(a, e), false
}

// loggedRecently reports whether a reached the step of e so shortly before that e is an echo.
func (s *scan) loggedRecently(a *attempt, e *event.Event) bool {
	logged := s.records[a.firstLogged():a.endRecord]
	i := sort.Search(len(logged), func(i int) bool { return logged[i].step >= e.NextStep() })
	return i < len(logged) && e.Time.Sub(logged[i].start) <= echoWithin
}

// echoesInterruptedStep recognises a host that is still logging steps when
// another has begun an elastic wait.
func (s *scan) echoesInterruptedStep(e *event.Event) bool {
	waiting := s.fixed[event.SliceDown].running() || s.fixed[event.ScaleUp].running()
	return waiting && len(s.closed) > 0 && s.loggedRecently(&s.closed[len(s.closed)-1], e)
}

// beginLoop adds a record for the steps that ran before the first one logged,
// where the log shows when they began. Its step is set once the resume step is known.
func (s *scan) beginLoop(e *event.Event) {
	a := &s.current
	a.firstStep = *e
	began := a.loopStart
	if e.Kind == event.StepEnd && began == 0 {
		began = a.restoreEnd
	}
	unlogged := e.Kind == event.StepEnd || a.announced != event.NoStep && a.announced < e.Step
	if a.hasHead = unlogged && began != 0 && began <= e.Time; a.hasHead {
		s.records = append(s.records, record{start: began})
	}
}

func (s *scan) checkpoint(e *event.Event, phase event.Phase) {
	s.checkpoints = append(s.checkpoints, *e)
	s.finishPhase(phase, e.End())
	switch e.Timing {
	case event.Measured:
		s.spans = append(s.spans, span(e.Time, e.End(), phaseCategory[phase]))
	case event.Estimated:
		pause := *e
		pause.Phase = phase
		s.pauses = append(s.pauses, pause)
	case event.Unknown:
	}
}

// attempts returns a copy of every attempt so far.
func (s *scan) attempts() []attempt {
	all := slices.Clone(s.closed)
	if s.current.start != 0 {
		all = append(all, s.current)
	}
	for i := 1; i < len(all); i++ {
		if e := &all[i].endOfPrevious; e.Time != 0 {
			all[i-1].end(e)
			all[i-1].last, all[i-1].latest = e.Time, *e
		}
	}
	return all
}
