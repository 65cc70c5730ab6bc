package ledger

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
)

// This file places the time for which the scheduler suspended a job. Its record gives only the total.

// suspendedName is that of the Custom spans. A suspended job keeps its accelerators.
const suspendedName = "suspended"

// shortestSuspension is the resolution of the scheduler's record.
const shortestSuspension = time.Second

// silence is time in which an attempt did nothing that its log shows.
type silence struct {
	end    event.Time
	length time.Duration
	// atEdge says that it lies before the attempt's second step or after its last, where silence is usual.
	atEdge bool
}

// placeSuspensions returns the spans in which each allocation is likeliest to have been suspended.
func (p *painter) placeSuspensions() Timeline {
	var spans []Span
	var unplaced time.Duration
	for i := range p.attempts {
		left := p.attempts[i].suspended
		if left == 0 {
			continue
		}
		for _, s := range likeliestFirst(p.silencesFrom(i), left) {
			if left < shortestSuspension {
				break
			}
			length := min(s.length, left)
			spans = append(spans, Span{interval(p.clock.move(s.end, -length), s.end), Custom, suspendedName})
			left -= length
		}
		if left > max(p.attempts[i].suspended/20, 2*shortestSuspension) {
			unplaced += left
		}
	}
	if len(spans) > 0 {
		p.warn("the scheduler says only how long it suspended the job, so that time was placed where the log is silent")
	}
	if unplaced > 0 {
		p.warn("%v of the job's suspension fits no silence in the log, and is booked with what it held up",
			unplaced.Round(time.Second))
	}
	return flatten(spans)
}

// likeliestFirst puts first a silence of just the length wanted, then those between steps, longest first.
func likeliestFirst(silences []silence, wanted time.Duration) []silence {
	unlikeliness := func(s silence) int {
		switch {
		case (s.length - wanted).Abs() <= max(wanted/20, 2*shortestSuspension):
			return 0
		case !s.atEdge:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(silences, func(a, b silence) int {
		return cmp.Or(cmp.Compare(unlikeliness(a), unlikeliness(b)), cmp.Compare(b.length, a.length))
	})
	return silences
}

// silencesFrom returns those of an attempt, and of the later ones in its allocation.
func (p *painter) silencesFrom(first int) (silences []silence) {
	add := func(end event.Time, length time.Duration, atEdge bool) {
		if length >= shortestSuspension {
			silences = append(silences, silence{end, length, atEdge})
		}
	}
	for i := first; i < len(p.attempts); i++ {
		a := &p.attempts[i]
		if i > first && (p.attempts[i-1].released || a.starts[event.Scheduler] != 0) {
			break
		}
		limit := p.limitOf(i)
		if len(a.records) == 0 {
			add(limit, p.clock.between(a.start, limit), true)
			continue
		}
		add(a.records[0].start, p.clock.between(a.start, a.records[0].start), true)
		for k := range a.finished() {
			if a.records[k].net < shortestSuspension {
				continue
			}
			usual := a.usualAt(k)
			jitter := max(scale(usual.spread, 5, 1), usual.timeFor(a.steps(k))/20)
			if over := usual.excess(a.records[k].net, a.steps(k)); over > jitter {
				add(a.records[k+1].start, over, k == 0)
			}
		}
		last := a.finished()
		tail := p.clock.between(a.records[last].start, limit)
		if !a.logsStepEnds() { // the step that the last line began needs its time
			tail -= a.usualAt(last).timeFor(1)
		}
		add(limit, tail, true)
	}
	return silences
}
