package ledger

import "chiphours/internal/event"

// This file decides which starts, ends and set-up work begin a new attempt.

func (s *scan) jobStart(e *event.Event) {
	if s.startsAnew(e) {
		s.restart(e.Time)
	}
	a := &s.current
	stillWaits := a.waited && !a.reinitialized && a.waitGap.End == 0
	if stillWaits && a.starts[e.Origin] == 0 {
		a.waitGap = interval(a.last, e.Time)
		s.endWaits(e)
	}
	s.finishPhase(e, event.Queue, e.Time)
	if a.starts[e.Origin] != 0 {
		a.echoed = true
	}
	a.starts[e.Origin] = e.Time
	a.suspended = max(a.suspended, e.Suspended)
	if e.Ranked {
		r := s.ranks[e.Rank]
		r.started |= 1 << e.Origin
		s.setRank(e.Rank, r)
	}
	if !a.stepped() {
		a.announced = max(a.announced, e.Step)
	}
}

func (s *scan) setRank(number int32, r rank) {
	if s.ranks == nil {
		s.ranks = map[int32]rank{}
	}
	s.ranks[number] = r
}

// startsAnew tells a restart from a second report of the same start: another
// host, or the scheduler, launcher, program and metrics writer in turn.
func (s *scan) startsAnew(e *event.Event) bool {
	a := &s.current
	same := a.starts[e.Origin]
	recent := same != 0 && e.Time.Sub(same) <= echoWithin
	switch {
	case a.ended != 0 || a.endAtStart.Time != 0 && a.last == a.start:
		return true
	case e.Ranked && s.ranks[e.Rank].started&(1<<e.Origin) != 0:
		return true
	case e.Ranked && same != 0:
		return !recent && (a.stepped() || e.Time.Sub(a.last) > gracePeriod)
	case a.stepped() || a.reinitialized && !recent:
		return true
	}
	for origin, earlier := range a.starts {
		inside := event.Origin(origin) == e.Origin || e.Origin >= event.Launcher && event.Origin(origin) < e.Origin
		if inside && earlier != 0 && e.Time.Sub(earlier) > echoWithin {
			return true
		}
	}
	return false
}

// jobEnd reports whether e is known to end the current scannedAttempt. If not, assignTiedEnds decides.
func (s *scan) jobEnd(e *event.Event) bool {
	if len(s.closed) > 0 && s.current.start == e.Time {
		s.current.endAtStart = *e
		return false
	}
	s.current.end(e)
	return true
}

// assignTiedEnds settles each job end that has the very time at which an attempt began. Starts sort first, so the
// order cannot tell whose it is. It is the earlier attempt's if the later one lived on, and else the later one's.
func (s *scan) assignTiedEnds(attempts []scannedAttempt) {
	for i := 1; i < len(attempts); i++ {
		earlier := &attempts[i-1]
		later := &attempts[i]
		end := &later.endAtStart
		if end.Time == 0 {
			continue
		}
		// An allocation with no log has only the scheduler's heartbeats, which are the job's and no attempt's.
		heardFromSince := i == len(attempts)-1 && s.latest > end.Time
		earlierLacksIt := end.Origin == event.Scheduler && earlier.ended == 0
		livedOn := later.last != later.start || heardFromSince && earlierLacksIt
		if !livedOn {
			later.end(end)
			continue
		}
		earlier.end(end)
		earlier.last = end.Time
		earlier.latest = *end
	}
}

func (s *scan) elasticStart(e *event.Event) {
	reinit := s.fixed[event.Reinit]
	// Another rank may come to the same wait after this one has left it.
	lagging := e.Ranked && reinit.rank != e.Rank && e.Time.Sub(s.current.start) <= echoWithin
	interruptsReinit := e.Phase.IsWait() && reinit.running() && !lagging
	if s.current.stepped() || interruptsReinit {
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
	s.endWaits(e)
}

// setUp notes an init, preparation, restore or loop start, and returns the
// set-up that it belongs to.
func (s *scan) setUp(e *event.Event) *setup {
	if s.current.failed != 0 && e.Time.Sub(s.current.ended) > echoWithin {
		s.restart(e.Time)
	}
	if !s.current.stepped() {
		return &s.current.setup
	}
	if s.again.since == 0 {
		s.again.since = e.Time
		s.again.before = s.current
		s.again.setup = noSetup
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
	s.close(&again.before)
	s.open(again.since)
	s.current.setup = again.setup
	s.current.firstAllocation = again.before.endAllocation
}
