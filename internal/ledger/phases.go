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

type phases struct {
	fixed  [event.PhaseCount]openPhase
	custom map[string]openPhase
}

func (p *phases) clone() phases { return phases{p.fixed, maps.Clone(p.custom)} }

// updatePhase applies change to the phase that e belongs to.
func (s *scan) updatePhase(e *event.Event, change func(*scan, *openPhase, *event.Event)) {
	if e.Phase != event.Custom {
		change(s, &s.fixed[e.Phase], e)
		return
	}
	p := s.custom[e.Name]
	change(s, &p, e)
	if p.hosts == 0 && p.early == 0 {
		delete(s.custom, e.Name)
		return
	}
	if s.custom == nil {
		s.custom = map[string]openPhase{}
	}
	s.custom[e.Name] = p
}

func (s *scan) startPhase(e *event.Event) { s.updatePhase(e, (*scan).enter) }
func (s *scan) endPhase(e *event.Event)   { s.updatePhase(e, (*scan).leave) }

func (s *scan) enter(p *openPhase, e *event.Event) {
	if p.early > 0 && p.earlyAt == e.Time {
		p.early--
		return
	}
	stale := p.nextRecord < len(s.records) || p.ends > 0 && e.Time.Sub(p.start) > echoWithin
	if p.hosts > 0 && !stale {
		p.hosts, p.lastStart = p.hosts+1, e.Time
		return
	}
	if p.running() {
		s.book(e.Phase, e.Name, s.unended(*p, e.Time))
	}
	*p = openPhase{start: e.Time, lastStart: e.Time, hosts: 1, rank: e.Rank, nextRecord: len(s.records)}
}

func (s *scan) leave(p *openPhase, e *event.Event) {
	if p.hosts > 0 {
		p.hosts, p.ends = p.hosts-1, p.ends+1
		s.book(e.Phase, e.Name, interval(p.start, e.Time))
		return
	}
	if p.earlyAt != e.Time {
		p.early, p.earlyAt = 0, e.Time
	}
	p.early++
}

func (s *scan) book(phase event.Phase, name string, during event.Interval) {
	if phase == event.DataLoading {
		s.loads = append(s.loads, during)
		return
	}
	s.spans = append(s.spans, Span{during, phaseCategory[phase], name})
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
func (s *scan) finishPhase(phase event.Phase, at event.Time) {
	if p := s.fixed[phase]; p.running() {
		s.book(phase, "", s.unended(p, at))
		s.fixed[phase] = openPhase{}
	}
}

func (s *scan) endWaits(at event.Time) {
	s.finishPhase(event.SliceDown, at)
	s.finishPhase(event.ScaleUp, at)
}

// abandonPhases closes the phases that began before the given time, in an
// attempt whose last event was at stop. The queue belongs to no attempt.
func (s *scan) abandonPhases(before, stop event.Time) {
	for phase := range event.Queue {
		if p := s.fixed[phase]; p.hosts > 0 && p.start < before {
			s.finishPhase(phase, stop)
			s.fixed[phase] = openPhase{}
		}
	}
	for name, p := range s.custom {
		if p.start < before {
			if p.running() {
				s.book(event.Custom, name, s.unended(p, stop))
			}
			delete(s.custom, name)
		}
	}
}

// runningSpans returns the spans of the phases that are still open at stop.
func (s *scan) runningSpans(stop event.Time) []Span {
	var spans []Span
	for phase, p := range s.fixed {
		if p.running() {
			spans = append(spans, Span{Interval: s.unended(p, stop), Category: phaseCategory[phase]})
		}
	}
	for name, p := range s.custom {
		if p.running() {
			spans = append(spans, Span{s.unended(p, stop), Custom, name})
		}
	}
	return spans
}
