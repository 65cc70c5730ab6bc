package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// gap is what lies between two step lines, or after the last.
type gap struct {
	hits       []hit
	last, next *hit
	// pace is zero if it is not known.
	pace time.Duration
	// begun is when the next step's epoch began, or zero.
	begun event.Time
}

// fillGaps returns the hits with a start and an end in place of the lines of each phase.
func (d *attemptHits) fillGaps() []hit {
	paces := d.paces()
	out := make([]hit, 0, len(d.hits)+4)
	var last *hit
	from := 0
	for i := 0; i <= len(d.hits); i++ {
		g := gap{hits: d.hits[from:i], last: last}
		if i < len(d.hits) {
			if g.next = &d.hits[i]; !d.endsGap(g.next, last) {
				continue
			}
		}
		if last != nil && d.hasPhase(g.hits) {
			g.pace = paces.at(i)
			g.begun = d.begun[i]
			out = d.appendPhase(out, g)
		}
		out = d.appendOthers(out, g.hits)
		if g.next == nil {
			break
		}
		if d.start >= 0 && slices.ContainsFunc(g.hits, func(h hit) bool { return h.Rule == d.skipping }) {
			end := g.next.at.Add(-times(paces.at(i), g.next.step-d.first+1))
			out = d.appendSkipping(out, g.next.line, end)
		}
		out = append(out, *g.next)
		last = g.next
		from = i + 1
	}
	return out
}

// endsGap reports whether a hit is a dated step of the attempt, and no redraw of the last, which may be nil.
func (d *attemptHits) endsGap(h, last *hit) bool {
	isOwnStep := d.isStep(h) && h.at != 0 && h.step >= d.first
	isRedraw := last != nil && h.bar && h.step == last.step
	return isOwnStep && !isRedraw
}

// appendOthers appends the hits of a gap that are neither steps nor lines of a phase.
func (d *attemptHits) appendOthers(out, gap []hit) []hit {
	for i := range gap {
		switch h := &gap[i]; {
		case h.Rule == d.skipping || d.isStep(h) || d.isSummed(h):
		case h.Rule == d.loop.start && d.Loop && !d.builtIn:
			setUp := newHit(d.setUp, h.line)
			setUp.at = h.at
			out = append(out, setUp, *h)
		case h.action == saveEnd && h.length == unknownLength:
			out = append(out, d.timedFromResult(*h, gap[:i]))
		case h.Rule == d.end:
			end := *h
			end.at = lastTimed(gap[:i])
			out = append(out, end)
		default:
			out = append(out, *h)
		}
	}
	return out
}

// timedFromResult gives a length to a save that only its end shows, if it follows the result of an evaluation.
func (d *attemptHits) timedFromResult(save hit, before []hit) hit {
	for len(before) > 0 && before[len(before)-1].action == saveEnd {
		before = before[:len(before)-1]
	}
	if !d.Loop || len(before) == 0 || !save.timedByStamp() {
		return save
	}
	// A line that comes at once announces its save, and so does not time it.
	const atOnce = 100 * time.Millisecond
	result := &before[len(before)-1]
	if result.action == phaseProgress && result.timedByStamp() && save.at.Sub(result.at) > atOnce {
		save.length = save.at.Sub(result.at)
	}
	return save
}

// appendSkipping puts off the loop's start until it has run through the steps that it had done before.
func (d *attemptHits) appendSkipping(out []hit, line uint32, end event.Time) []hit {
	start := d.hits[d.start]
	if start.at == 0 || end <= start.at {
		return out
	}
	out = slices.DeleteFunc(out, func(h hit) bool { return h.action == loopStart })
	out = d.appendSpan(out, d.skipping, line, start.at, end)
	start.at = end
	return append(out, start)
}

func (d *attemptHits) appendSpan(out []hit, like *Rule, line uint32, start, end event.Time) []hit {
	if start == 0 || end <= start {
		return out
	}
	opening := newHit(d.imply(phaseStart, like.phase, like.Name), line)
	opening.at = start
	closing := newHit(d.imply(phaseEnd, like.phase, like.Name), line)
	closing.at = end
	return append(out, opening, closing)
}
