package ledger

import (
	"maps"

	"chiphours/internal/event"
)

// openPhase pairs the starts and ends of one phase. Several hosts may be in it
// at once; the span runs from the first start to the last end.
type openPhase struct {
	start, lastStart event.Time
	// hosts counts the starts that have had no end, and ends those that have.
	hosts, ends int
	rank        int32
	// nextRecord is the index that the first step after the start gets.
	nextRecord int
	// early counts the ends at the instant earlyAt that had no start. Ends sort
	// before starts, so this is how a phase of no length shows.
	early   int
	earlyAt event.Time
}

// running reports whether the phase lacks an end. Hosts that entered it
// together need only one, since their ends may have been identical.
func (p openPhase) running() bool {
	return p.hosts > 0 && (p.ends == 0 || p.lastStart.Sub(p.start) > echoWithin)
}

// phases holds the open ones. Those that a name or a rank tells apart are keyed;
// a wait, a re-init and the queue are the whole job's.
type phases struct {
	fixed [event.PhaseCount]openPhase
	keyed map[phaseKey]openPhase
}

type phaseKey struct {
	name string
	// rank is -1 for an event that has none.
	rank  int32
	phase event.Phase
}

func keyOf(e *event.Event, phase event.Phase) (key phaseKey, keyed bool) {
	key = phaseKey{e.Name, -1, phase}
	if e.Ranked && !phase.IsElastic() && phase != event.Queue {
		key.rank = e.Rank
	}
	return key, key.rank >= 0 || phase == event.Custom
}

// phaseOf returns the phase that e belongs to; keep stores a change to it.
func (s *scan) phaseOf(e *event.Event, phase event.Phase) openPhase {
	if key, keyed := keyOf(e, phase); keyed {
		return s.keyed[key]
	}
	return s.fixed[phase]
}

func (s *scan) keep(e *event.Event, phase event.Phase, p openPhase) {
	key, keyed := keyOf(e, phase)
	if !keyed {
		s.fixed[phase] = p
		return
	}
	if s.keyed == nil {
		s.keyed = map[phaseKey]openPhase{}
	}
	s.keyed[key] = p
}

// startPhase counts one more host into the open phase or, if that is an earlier one's, closes it and opens another.
func (s *scan) startPhase(e *event.Event) {
	p := s.phaseOf(e, e.Phase)
	stop := e.Time
	steppedSince := p.nextRecord < len(s.records)
	endedLongAgo := p.ends > 0 && e.Time.Sub(p.start) > echoWithin
	sameRankAgain := e.Ranked && p.rank == e.Rank
	stale := steppedSince || endedLongAgo || sameRankAgain
	if s.again.since > p.start { // it was cut off by what may prove to be a restart
		stale = true
		stop = s.again.before.last
	}
	switch {
	case p.early > 0 && p.earlyAt == e.Time:
		p.early--
	case p.hosts > 0 && !stale:
		p.hosts++
		p.lastStart = e.Time
	default:
		if p.running() {
			s.book(e.Phase, e.Name, s.unended(p, stop))
		}
		p = openPhase{start: e.Time, lastStart: e.Time, hosts: 1, rank: e.Rank, nextRecord: len(s.records)}
	}
	s.keep(e, e.Phase, p)
}

// endPhase reports whether e had a start.
func (s *scan) endPhase(e *event.Event) bool {
	p := s.phaseOf(e, e.Phase)
	// Hosts that start at the very same instant leave one start and several ends.
	inSetUp := p.nextRecord == len(s.records) && !s.current.stepped()
	sharesStart := p.ends > 0 && !e.Ranked && inSetUp
	started := p.hosts > 0 || sharesStart
	if started {
		s.book(e.Phase, e.Name, interval(p.start, e.Time))
	}
	switch {
	case p.hosts > 0:
		p.hosts--
		p.ends++
	case p.earlyAt == e.Time:
		p.early++
	default:
		p.early = 1
		p.earlyAt = e.Time
	}
	s.keep(e, e.Phase, p)
	return started
}

func (s *scan) book(phase event.Phase, name string, during event.Interval) {
	switch booked := (Span{during, phaseCategory[phase], name}); phase {
	case event.DataLoading:
		s.loads = append(s.loads, during)
	case event.Queue:
		s.queued = append(s.queued, booked)
	default:
		s.spans = append(s.spans, booked)
	}
}

// unended returns the span of a phase that had no end: it stops at the next
// step, and at stop if there was none.
func (s *scan) unended(p openPhase, stop event.Time) event.Interval {
	for _, r := range s.records[p.nextRecord:] {
		if r.start >= p.start { // an attempt's head record can be dated earlier
			return interval(p.start, r.start)
		}
	}
	return interval(p.start, stop)
}

// finishPhase ends a phase on the evidence of another kind of event.
func (s *scan) finishPhase(e *event.Event, phase event.Phase, at event.Time) {
	if p := s.phaseOf(e, phase); p.running() {
		s.book(phase, "", s.unended(p, at))
		s.keep(e, phase, openPhase{})
	}
}

func (s *scan) endWaits(e *event.Event) {
	s.finishPhase(e, event.SliceDown, e.Time)
	s.finishPhase(e, event.ScaleUp, e.Time)
}

// abandonPhases closes the phases that began before the given time, in an
// attempt whose last event was at stop. The queue belongs to no attempt.
func (s *scan) abandonPhases(before, stop event.Time) {
	abandon := func(key phaseKey, p openPhase) bool {
		if p.start < before && p.running() {
			s.book(key.phase, key.name, s.unended(p, stop))
		}
		return p.start < before
	}
	for phase := range event.Queue {
		// An end with no start may be half of a phase that the new attempt opens with.
		if p := s.fixed[phase]; abandon(phaseKey{phase: phase}, p) {
			s.fixed[phase] = openPhase{early: p.early, earlyAt: p.earlyAt}
		}
	}
	maps.DeleteFunc(s.keyed, abandon)
}

// runningSpans returns the spans of the phases that are still open at stop.
func (s *scan) runningSpans(stop event.Time) []Span {
	var spans []Span
	for phase, p := range s.fixed {
		if p.running() {
			spans = append(spans, Span{Interval: s.unended(p, stop), Category: phaseCategory[phase]})
		}
	}
	for key, p := range s.keyed {
		if p.running() {
			spans = append(spans, Span{s.unended(p, stop), phaseCategory[key.phase], key.name})
		}
	}
	return spans
}

// waitsInQueue reports whether the job entered the queue after its last step, and has not left it.
func (s *scan) waitsInQueue() bool {
	p := s.fixed[event.Queue]
	return p.running() && p.nextRecord == len(s.records)
}
