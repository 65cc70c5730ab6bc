package ledger

import (
	"maps"
	"slices"

	"chiphours/internal/event"
)

// scan folds ordered events into attempts. Its lists only grow, so their
// lengths and a copy of the rest make a snapshot that it can return to.
type scan struct {
	scanState
	// visible are all the events up to the query time, while they are being taken.
	visible []event.Event

	closed       []scannedAttempt
	records      []record
	spans        []Span
	queued       []Span
	loads        []event.Interval
	checkpoints  []event.Event
	pauses       []event.Event
	sliceCounts  []event.Event
	grants       []event.Event
	allocations  []string
	observations []event.Event
}

type scanState struct {
	// taken counts the events folded in, and looked those that any decision has looked ahead to.
	taken, looked int
	// first is the time of the job's first event, and latest its last sign of life.
	first, latest event.Time
	stepsUnknown  bool
	warnings      []string
	// current has a zero start until the first attempt begins.
	current scannedAttempt
	// again is set-up work since the current scannedAttempt's latest step. It turns out
	// to be the next attempt's if the step number then fails to rise.
	again struct {
		since  event.Time
		before scannedAttempt
		setup
	}
	phases
	// ranks holds what each rank has done in the current scannedAttempt.
	ranks map[int32]rank
	// writers are the current scannedAttempt's. Those of the previous one no longer change.
	writers, previousWriters writers
}

type rank struct {
	// started has a bit for each origin of a job start.
	started  uint8
	stepped  bool
	lastKind event.Kind
	lastStep int64
}

func (s scanState) clone() scanState {
	s.keyed = maps.Clone(s.keyed)
	s.ranks = maps.Clone(s.ranks)
	s.writers = s.writers.clone()
	return s
}

// mapEntries measures the cost of clone.
func (s *scanState) mapEntries() int { return len(s.keyed) + len(s.ranks) + len(s.writers.others) }

// dependsOn counts the leading events that must stay as they are for the state to hold.
func (s *scanState) dependsOn() int { return max(s.taken, s.looked) }

type snapshot struct {
	scanState
	closed, records, spans, queued, loads, checkpoints, pauses, sliceCounts, grants, allocations, observations int
}

func (s *scan) snapshot() snapshot {
	return snapshot{
		s.clone(), len(s.closed), len(s.records), len(s.spans), len(s.queued), len(s.loads),
		len(s.checkpoints), len(s.pauses), len(s.sliceCounts), len(s.grants), len(s.allocations), len(s.observations),
	}
}

func (s *scan) restore(to snapshot) {
	s.scanState = to.clone()
	s.closed = s.closed[:to.closed]
	s.records = s.records[:to.records]
	s.spans = s.spans[:to.spans]
	s.queued = s.queued[:to.queued]
	s.loads = s.loads[:to.loads]
	s.checkpoints = s.checkpoints[:to.checkpoints]
	s.pauses = s.pauses[:to.pauses]
	s.sliceCounts = s.sliceCounts[:to.sliceCounts]
	s.grants = s.grants[:to.grants]
	s.allocations = s.allocations[:to.allocations]
	s.observations = s.observations[:to.observations]
}

// reserve sizes the long lists once for the events about to be taken.
func (s *scan) reserve(events []event.Event) {
	var steps, loads int
	for i := range events {
		e := &events[i]
		likelyEcho := e.Ranked && e.Rank != 0 && e.Writer == ""
		if e.IsStep() && !likelyEcho {
			steps++
		} else if e.Kind == event.PhaseEnd && e.Phase == event.DataLoading {
			loads++
		}
	}
	s.records = withRoom(s.records, steps)
	s.loads = withRoom(s.loads, loads)
}

// withRoom grows a list by less than append would, since a server holds thousands that are long.
func withRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, len(list)+more+len(list)/16), list...)
}

// bearsOnEnd reports whether an event may bear on why an attempt ended, or on who was to blame.
func bearsOnEnd(e *event.Event) bool {
	switch e.Kind {
	case event.Clue, event.Fault, event.JobEnd, event.LastStep:
		return e.Time != 0
	case event.JobStart:
		return e.Ranked || e.Node != ""
	default:
		return e.Cause != event.NoCause && e.Time != 0
	}
}

// take folds in the next event.
func (s *scan) take(e *event.Event) {
	if !e.IsStep() && bearsOnEnd(e) {
		s.observations = append(s.observations, *e)
	}
	switch {
	case e.Kind == event.Clue:
		return
	case e.Kind.IsAnnotation():
		s.annotate(e)
		return
	case e.Kind.IsSignOfLife():
		s.latest = max(s.latest, e.Time)
		if e.Kind == event.Heartbeat && e.Origin == event.Scheduler {
			s.grants = append(s.grants, *e)
		}
		return
	case e.Time == 0:
		s.checkpoints = append(s.checkpoints, *e)
		return
	}
	if s.first == 0 {
		s.first = e.Time
	}
	s.latest = max(s.latest, e.End())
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
	if e.Accelerators > 0 || e.CardShare > 0 || e.Model != "" {
		a.holding.note(e)
		s.again.holding.note(e)
	}
	if e.Allocation != "" {
		s.noteAllocation(e.Allocation)
	}
	if end := e.End(); end >= a.last {
		a.last, a.latest = end, *e
	}
}

const maxWarnings = 100

func (s *scan) annotate(e *event.Event) {
	if e.Kind == event.StepsUnknown {
		s.stepsUnknown = true
	} else if len(s.warnings) < maxWarnings && !slices.Contains(s.warnings, e.Value) {
		s.warnings = append(slices.Clip(s.warnings), e.Value) // snapshots share the list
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
		// One with no start may be half of an empty phase that opens the next attempt.
		return s.endPhase(e)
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
		s.current.save(e.Step, e.Time)
		s.current.blame(e, e.Cause)
		s.checkpoint(e, event.Saving)
	case event.SliceCount, event.LastStep, event.Heartbeat, event.RankWork,
		event.StepsUnknown, event.Clue, event.Warning, event.Label:
	}
	return true
}

func (s *scan) open(at event.Time) {
	n := len(s.records)
	s.current = scannedAttempt{start: at, last: at, firstRecord: n, endRecord: n, setup: noSetup, saved: event.NoStep}
	s.current.firstAllocation = len(s.allocations)
	s.current.endAllocation = len(s.allocations)
	s.again.since = 0
	s.ranks = nil
	s.previousWriters = s.writers
	s.writers = writers{}
}

// restart closes the current scannedAttempt and opens the next.
func (s *scan) restart(at event.Time) {
	s.current.last = min(s.current.last, at)
	s.abandonPhases(event.Forever, s.current.last)
	s.close(&s.current)
	s.open(at)
}

// close doubles the list when it is full, since attempts are costly to copy.
func (s *scan) close(a *scannedAttempt) {
	if len(s.closed) == cap(s.closed) {
		s.closed = slices.Grow(s.closed, len(s.closed))
	}
	s.closed = append(s.closed, *a)
}

func (s *scan) checkpoint(e *event.Event, phase event.Phase) {
	s.checkpoints = append(s.checkpoints, *e)
	s.finishPhase(e, phase, e.End())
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
func (s *scan) attempts() []scannedAttempt {
	all := append(make([]scannedAttempt, 0, len(s.closed)+1), s.closed...)
	if s.current.start != 0 {
		all = append(all, s.current)
	}
	s.assignTiedEnds(all)
	return all
}
