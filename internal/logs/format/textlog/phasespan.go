package textlog

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
)

func (d *attemptHits) appendPhase(out []hit, g gap) []hit {
	first := slices.IndexFunc(g.hits, func(h hit) bool { return d.isSummed(&h) })
	// An epoch with no step line may lie between two phases.
	isHeading := func(h hit) bool { return h.action == epochStart && h.timed() }
	if heading := slices.IndexFunc(g.hits[first:], isHeading); heading > 0 {
		g.hits = g.hits[:first+heading+1]
	}
	start, end := d.phaseSpan(g, first)
	start = max(start, g.last.at)
	if g.next != nil {
		end = min(end, g.next.at)
	}
	return d.appendSpan(out, g.hits[first].Rule, g.hits[first].line, start, end)
}

// phaseStamps is what the timestamps in a gap show of its phase.
type phaseStamps struct {
	// before is the earliest that it can have begun. end is zero if no line shows it.
	before, end event.Time
	// opened is the line of its start. first and last are those of its progress, and
	// counted the one of those with the highest count. Any of them may be nil.
	opened, first, last, counted *hit
}

// stampsOf reads a gap whose phase has its first line at a place.
func (d *attemptHits) stampsOf(g gap, first int) phaseStamps {
	p := phaseStamps{before: g.last.at}
	for i := range g.hits {
		h := &g.hits[i]
		switch {
		case !h.timedByStamp():
		case !d.isSummed(h) && i < first:
			if !followsFrom(h, &g.hits[first]) {
				p.before = max(p.before, h.at)
			}
		case !d.isSummed(h):
			onlyOpened := p.last == nil && g.hits[first].action == phaseStart
			if onlyOpened && p.end == 0 && h.action != setting {
				p.end = h.at
			}
		case h.action == phaseStart && p.first == nil:
			p.opened = cmp.Or(p.opened, h)
		case h.action == phaseProgress:
			p.first = cmp.Or(p.first, h)
			p.last = h
			p.end = h.at
			counts := h.step != event.NoStep && h.Rule == p.first.Rule
			if counts && (p.counted == nil || h.step > p.counted.step) {
				p.counted = h
			}
		}
	}
	if p.opened != nil {
		p.before = p.opened.at
	}
	return p
}

// phaseSpan works out when the phase of a gap ran, from the best that its lines give:
// their stamps, their lengths, or the time that the steps around them leave over.
func (d *attemptHits) phaseSpan(g gap, first int) (start, end event.Time) {
	p := d.stampsOf(g, first)
	length := d.phaseLength(g.hits)
	if spare, known := g.spare(); known && !g.next.addedUp {
		ofSteps := g.next.at.Sub(g.last.at) - spare
		if length > spare+ofSteps/2+second {
			length = max(spare, 0) // it does not fit here
		}
	}
	switch {
	case p.end == 0 && length != unknownLength:
		return p.before, p.before.Add(length)
	case p.end == 0:
		spentBefore := max(p.before.Sub(g.last.at)-g.stepsTime(), 0)
		return p.before, p.before.Add(g.noticeableSpare() - spentBefore)
	case p.opened != nil || p.last == nil:
		return p.before, max(p.end, p.before.Add(length))
	default:
		return d.unannouncedStart(g, p, length), p.end
	}
}

// unannouncedStart works out when a phase began, of which only the progress or the result has a stamp.
func (d *attemptHits) unannouncedStart(g gap, p phaseStamps, length time.Duration) event.Time {
	counted := p.first.step != event.NoStep && p.last != p.first
	followsLastStep := g.last.closesEpoch && !g.last.unnumbered
	_, spareKnown := g.spare()
	atMost := p.end.Sub(p.before)
	switch {
	case followsLastStep && (counted || length == unknownLength):
		return p.before
	case length != unknownLength:
		return min(p.end.Add(-length), p.first.at)
	case counted && p.counted.step > p.first.step:
		each := p.counted.at.Sub(p.first.at) / time.Duration(p.counted.step-p.first.step)
		return max(p.first.at.Add(-times(each, max(p.first.step, 1))), p.before)
	case g.next == nil && (!g.last.unnumbered || atMost < d.shortestEpoch()):
		return p.before
	case g.next == nil:
		return p.first.at
	case g.next.opensEpoch && !g.last.unnumbered:
		// The epoch had up to a stride of steps after its last line.
		return min(p.before.Add(g.stepsTime()/2), p.first.at)
	case g.last.unnumbered && g.next.at.Sub(p.end) > atMost/4:
		return p.before // the training is what comes after it
	case spareKnown:
		return min(max(p.end.Add(-g.noticeableSpare()), p.before), p.first.at)
	case g.next.at.Sub(p.end) > atMost:
		return p.before
	default:
		return p.first.at
	}
}

// followsFrom recognises the save of a best model, which is printed just before the result that made it the best.
func followsFrom(save, result *hit) bool {
	justBefore := result.timed() && result.at.Sub(save.at) <= second
	return save.action.isSave() && result.isResult() && justBefore
}

// spare returns the time in a gap that the steps did not need, and whether that is known.
func (g *gap) spare() (time.Duration, bool) {
	switch {
	case g.next == nil:
		return 0, false
	case g.begun != 0:
		return g.begun.Sub(g.last.at), true
	case g.next.addedUp && g.next.measure != elapsed:
		return 0, false // its time is only the sum of the steps'
	default:
		return g.next.at.Sub(g.last.at) - g.stepsTime(), g.pace > 0
	}
}

// stepsTime is what the steps in a gap take at their usual pace.
func (g *gap) stepsTime() time.Duration {
	if g.next == nil {
		return 0
	}
	return times(g.pace, g.next.step-g.last.step)
}

// noticeableSpare returns the spare time, unless it is unknown or within the steps' own jitter.
func (g *gap) noticeableSpare() time.Duration {
	const jitter = 20
	spare, known := g.spare()
	if !known || spare < g.stepsTime()/jitter {
		return 0
	}
	return spare
}

// shortestEpoch is a little under the least time between two step lines that each stand for an epoch.
func (d *attemptHits) shortestEpoch() time.Duration {
	shortest := time.Duration(0)
	var last *hit
	for i := range d.hits {
		if h := &d.hits[i]; d.isStep(h) && h.timed() {
			if last != nil && (shortest == 0 || h.at.Sub(last.at) < shortest) {
				shortest = h.at.Sub(last.at)
			}
			last = h
		}
	}
	return shortest * 4 / 5
}

// phaseLength adds up what the lines between two steps say of their phases' length, or returns unknownLength.
// A line with a total time may be about a bar that came before it, so the two kinds are not added.
func (l *loop) phaseLength(gap []hit) time.Duration {
	type tally struct {
		done, current time.Duration
		last          *hit
	}
	tallies := map[*Rule]*tally{}
	for i := range gap {
		h := &gap[i]
		if !l.isSummed(h) || h.length == unknownLength {
			continue
		}
		t := tallies[h.Rule]
		if t == nil {
			t = &tally{}
			tallies[h.Rule] = t
		}
		var before int64
		if last := t.last; last != nil && h.step != event.NoStep {
			before = last.step
			if h.total != last.total || 2*h.step < last.step {
				t.done += t.current
				t.current = 0
				before = 0
			}
		}
		switch {
		case h.step == event.NoStep || h.measure == elapsed:
			t.current = max(t.current, h.length)
		case h.measure == runningMean:
			t.current = times(h.length, max(h.step, 1))
		case h.step <= before && t.last != nil:
			continue // another rank's
		case h.measure == lap:
			t.current += h.length
		default:
			t.current += times(h.length, max(h.step-before, 1))
		}
		t.last = h
	}
	if len(tallies) == 0 {
		return unknownLength
	}
	var counted, stated time.Duration
	sampled := false
	for _, t := range tallies {
		if t.last.step == event.NoStep {
			stated += t.current
		} else {
			counted += t.done + t.current
			sampled = sampled || t.last.isSampled()
		}
	}
	if sampled && stated > counted/2 {
		return stated
	}
	return max(counted, stated)
}
