package ledger

import (
	"sort"
	"time"

	"chiphours/internal/event"
)

// record is a step that was logged. It lasts until the attempt's next record,
// and stands for every step number before that one's.
type record struct {
	start event.Time
	step  int64
	// net is the record's length without the spans that outrank steps. It has
	// no meaning in an attempt's last record.
	net time.Duration
}

// verdict is what a step event means for the current scannedAttempt.
type verdict uint8

const (
	// continues makes a record in it, and restarts one in a new attempt.
	continues verdict = iota
	restarts
	// repeats makes no record.
	repeats
	// echoes makes none either, and shows that several hosts are logging.
	echoes
)

// step reports whether e is an event of the attempt that is current afterwards.
func (s *scan) step(e *event.Event) bool {
	a := &s.current
	switch {
	case !a.stepped() && s.echoesInterruptedStep(e):
		return false
	case a.stepped() && e.Writer != "" && s.lagsBehindRestart(e):
		return false
	case a.stepped():
		switch s.weighStep(e) {
		case echoes:
			a.echoed = true
			fallthrough
		case repeats:
			s.writers.note(e)
			return true
		case restarts:
			s.restartAtStep(e.Time)
		case continues:
		}
	}
	if a.failed != 0 && e.Time.Sub(a.ended) > a.lingering() {
		s.restart(e.Time)
	}
	if !a.stepped() {
		s.beginLoop(e)
	}
	s.records = append(s.records, record{start: e.Time, step: e.NextStep()})
	a.endRecord, a.lastStep = len(s.records), *e
	s.writers.note(e)
	s.again.since = 0
	if a.ended != 0 || a.cause.Detail != nil {
		a.outlive(e.Time)
	}
	return true
}

// weighStep judges a step in an attempt that has stepped. A number that does not rise is either a restart or an echo:
// the same step, logged by another host. The event's writer or rank settles which; with neither, its time does.
func (s *scan) weighStep(e *event.Event) verdict {
	a := &s.current
	number := e.NextStep()
	last := &s.records[a.endRecord-1]
	// One writer's steps may come from any of its ranks.
	named := e.Writer != "" && a.lastStep.Writer != ""
	ranked := e.Ranked && a.lastStep.Ranked && !named
	switch {
	case s.writers.fell(e):
		return restarts
	case ranked && e.Rank != a.lastStep.Rank:
		return s.weighOtherRank(e)
	case number > last.step:
		return continues
	case number == last.step && e.Kind != a.lastStep.Kind:
		// The end of one step and the start of the next are one boundary.
		if e.Kind == event.StepStart {
			a.lastStep = *e
		}
		return repeats
	case ranked || !s.loggedRecently(a, e):
		return restarts
	case sameWriter(e, &a.lastStep):
		return repeats
	case number < last.step && !a.echoed && s.rollsBack(e):
		return restarts
	default:
		return echoes
	}
}

// weighOtherRank lets a rank take over from the one whose steps count, if it is
// the first to restart or if that one has fallen silent.
func (s *scan) weighOtherRank(e *event.Event) verdict {
	a := &s.current
	number := e.NextStep()
	last := s.records[a.endRecord-1]
	r := s.ranks[e.Rank]
	stays := number == r.lastStep && e.Kind == r.lastKind
	fell := r.stepped && (number < r.lastStep || stays)
	silent := e.Time.Sub(last.start) > echoWithin
	joinsBehind := !r.stepped && silent && number < last.step
	stride := max(last.step-s.records[max(a.endRecord-2, a.firstLogged())].step, 1)
	s.setRank(e.Rank, rank{r.started, true, e.Kind, number})
	switch {
	case fell || joinsBehind:
		return restarts
	case silent && number >= last.step+2*stride:
		return continues
	default:
		return echoes
	}
}

// loggedRecently reports whether a reached the step of e so shortly before that e is an echo.
func (s *scan) loggedRecently(a *scannedAttempt, e *event.Event) bool {
	logged := s.records[a.firstLogged():a.endRecord]
	i := sort.Search(len(logged), func(i int) bool { return logged[i].step >= e.NextStep() })
	return i < len(logged) && e.Time.Sub(logged[i].start) <= echoWithin
}

// echoesInterruptedStep recognises a host that is still logging steps when
// another has begun an elastic restart.
func (s *scan) echoesInterruptedStep(e *event.Event) bool {
	if s.previousWriters.fell(e) {
		return false
	}
	for _, p := range s.fixed[event.SliceDown : event.Reinit+1] {
		if p.running() && len(s.closed) > 0 {
			otherRank := e.Ranked && e.Rank != p.rank && e.Time.Sub(s.current.start) <= echoWithin
			return otherRank || s.loggedRecently(&s.closed[len(s.closed)-1], e)
		}
	}
	return false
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
