package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// This file finds when an attempt's first step began, where no line with a timestamp marks it.

// dateLoopStart counts back from the first step line, by the length that the line gives.
func (e *emitter) dateLoopStart(first int) {
	h := &e.hits[first]
	before := e.hits[:first]
	announced := announcedStep(before)
	hasLength := h.timed() && h.length != unknownLength
	knowsFirstStep := announced != event.NoStep && announced <= h.step
	if !h.FromLoop || !hasLength || !knowsFirstStep {
		return
	}
	start := h.at.Add(-lengthOf(h.step-announced+1, h.length))
	if marker := slices.IndexFunc(before, func(h hit) bool { return h.action == loopStart }); marker >= 0 {
		dateLine(before, before[marker].line, min(max(start, before[marker].at, lastTimed(before)), h.at))
		return
	}
	// A restore's end marks the start already. A length under the usual pace is that of a dispatch.
	restored := slices.ContainsFunc(before, func(h hit) bool { return h.action == restoreEnd })
	if pace, known := paceNear(e.hits, first); restored || known && h.length < pace {
		return
	}
	e.segment.Add(e.event(h, event.LoopStart, min(max(start, lastTimed(before)), h.at), event.Detail{}))
}

// dateLine gives a time to the hits of a line that has none.
func dateLine(hits []hit, line uint32, at event.Time) {
	for i := range hits {
		if h := &hits[i]; h.line == line && !h.timed() {
			h.at = at
			h.borrowed = false
		}
	}
}

// fitFirstStep moves back the time that an undated first step has borrowed, if the
// steps would otherwise overrun a later timestamp. The borrowed line was then printed during the step.
func fitFirstStep(hits []hit, first int) {
	h := &hits[first]
	hasBorrowedTime := h.borrowed && h.at != 0
	if !hasBorrowedTime || h.bar || h.length == unknownLength {
		return
	}
	start := h.at
	step := h.step
	taken := h.length
	for i := first + 1; i < len(hits); i++ {
		next := &hits[i]
		passed := next.at
		if next.more.start != 0 {
			passed = next.more.start
		}
		if passed >= h.at {
			start = min(start, passed.Add(-taken))
		}
		if next.timed() || next.action.isStep() && next.length == unknownLength {
			break
		}
		if next.Rule == h.Rule && next.step > step {
			taken = min(taken+lengthOf(next.step-step, next.length), longestLength)
			step = next.step
		}
	}
	// The line was printed no earlier than the first step began, and so at most that step's length later.
	h.at = min(max(start, h.at.Add(-h.length), lastTimed(hits[:first]).Add(1)), h.at)
}

// lastTimed returns the latest time that a hit has of its own, or zero.
func lastTimed(hits []hit) (at event.Time) {
	for i := range hits {
		if hits[i].timed() {
			at = max(at, hits[i].at)
		}
	}
	return at
}

// longestLength keeps absurd steps and lengths from overflowing a time.
const longestLength = 365 * 24 * time.Hour

func lengthOf(steps int64, perStep time.Duration) time.Duration {
	return time.Duration(min(float64(steps)*float64(perStep), float64(longestLength)))
}
