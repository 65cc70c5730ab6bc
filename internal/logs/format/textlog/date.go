package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// attemptHits are the hits of one attempt of a loop, while they are given their times.
type attemptHits struct {
	*loop
	hits []hit
	// first is the step that the attempt began with, and start the place of the hit that says so, or -1.
	first int64
	start int
	// begun holds when an epoch began, by the place of its first step line, where that is known.
	begun map[int]event.Time
}

// date gives every step of an attempt a time, and turns the lines between steps into
// phases. It reports whether the times are only counted on from a time given to it.
func (l *loop) date(hits []hit, undatedFrom event.Time) (dated []hit, undated bool) {
	d := &attemptHits{loop: l, hits: hits, first: event.NoStep, begun: map[int]event.Time{}}
	d.start = slices.IndexFunc(hits, func(h hit) bool { return h.action == loopStart })
	if d.start >= 0 {
		d.first = hits[d.start].step
	}
	d.dropLateLengths()
	var stamped, measured int
	for i := range hits {
		if h := &hits[i]; l.isStep(h) && h.timed() {
			stamped++
		} else if l.isStep(h) && h.length != unknownLength {
			measured++
		}
	}
	if stamped+measured == 0 {
		measured = d.shareOutTotal()
	}
	switch {
	case stamped > 0 && stamped >= measured && !d.clockIsCoarse():
		d.followStamps()
	case stamped+measured > 0:
		undated = d.chain(undatedFrom)
	default:
		return slices.DeleteFunc(hits, func(h hit) bool { return h.implied }), false
	}
	return d.fillGaps(), undated
}

// dropLateLengths leaves a phase to its bar or its start. A line that gives its length may be on a
// buffered stream, and so come among later steps. Its length then goes to the phase that it is about.
func (d *attemptHits) dropLateLengths() {
	// waiting are the last lines of the phases whose length no line has given yet.
	var waiting []*hit
	inPhase := false
	for i := range d.hits {
		h := &d.hits[i]
		switch {
		case d.isStep(h):
			inPhase = false
		case !d.isSummed(h) || h.implied && h.step == event.NoStep:
		case h.action == phaseStart || h.step != event.NoStep:
			if !inPhase {
				waiting = append(waiting, nil)
			}
			if len(waiting) > 0 {
				waiting[len(waiting)-1] = h
			}
			inPhase = true
		case h.length == unknownLength || len(waiting) == 0:
		case inPhase && len(waiting) == 1 || h.hasStamp():
			waiting = waiting[:0]
		default:
			if drawn := waiting[0]; drawn.measure == elapsed && (h.length-drawn.length).Abs() < roundingWithin {
				drawn.length = h.length // the bar has only whole seconds
			}
			waiting = waiting[1:]
			h.Rule = d.redraw
			h.length = unknownLength
		}
	}
}

// shareOutTotal gives each step an equal part of the length that the attempt's end gives, and counts their lines.
func (d *attemptHits) shareOutTotal() (lines int) {
	end := slices.IndexFunc(d.hits, func(h hit) bool { return h.action == jobEnd && h.length > 0 })
	if end < 0 {
		return 0
	}
	left := d.hits[end].length
	gapFrom := 0
	var last int64
	for i := range d.hits[:end] {
		h := &d.hits[i]
		if !d.isStep(h) {
			continue
		}
		if lines > 0 {
			left -= d.betweenSteps(d.hits[gapFrom:i])
		}
		if !h.addedUp {
			lines++
		}
		gapFrom = i + 1
		last = h.step
	}
	left -= d.betweenSteps(d.hits[gapFrom:end])
	if lines == 0 || left <= 0 {
		return 0
	}
	pace := left / time.Duration(max(last-max(d.first, 1)+1, 1))
	for i := range d.hits[:end] {
		if h := &d.hits[i]; d.isStep(h) {
			h.length = pace
			h.measure = perStep
			h.addedUp = false
		}
	}
	d.sharedOut = true
	return lines
}

// clockIsCoarse recognises lines that were stamped in batches, long after the times that they give themselves.
func (d *attemptHits) clockIsCoarse() bool {
	const enoughToTell = 10 * second
	var byStamps, byLines time.Duration
	var before *hit
	for i := range d.hits {
		h := &d.hits[i]
		if !d.isStep(h) || !h.timed() || !h.givesElapsed() {
			continue
		}
		if before != nil && !h.opensEpoch && h.length > before.length {
			said := h.length - before.length
			byLines += said
			byStamps += min(h.at.Sub(before.at), said+second)
		}
		before = h
	}
	return byLines > enoughToTell && byStamps < byLines/2
}

// followStamps dates the little that stamped step lines leave open: the start, and each epoch's unlogged end.
func (d *attemptHits) followStamps() {
	paces := d.paces()
	var last *hit
	for i := range d.hits {
		h := &d.hits[i]
		if !d.isStep(h) {
			continue
		}
		switch {
		case h.addedUp && last != nil:
			h.at = last.at.Add(times(paces.at(i), h.step-last.step))
			h.addedUp = false
			if next := slices.IndexFunc(d.hits[i+1:], func(h hit) bool { return h.timed() }); next >= 0 {
				h.at = max(min(h.at, d.hits[i+1+next].at), last.at)
			}
		case !h.timed():
			h.at = 0
			continue
		case last == nil && d.start >= 0:
			d.dateStart(i, paces.at(i))
		case h.opensEpoch && h.givesElapsed() && h.at.Add(-h.length) >= last.at:
			d.begun[i] = h.at.Add(-h.length)
		}
		last = h
	}
}

// dateStart counts back from the first step line, unless the loop's start has a time of its own.
func (d *attemptHits) dateStart(firstLine int, pace time.Duration) {
	start := &d.hits[d.start]
	h := &d.hits[firstLine]
	if start.timed() && start.at <= h.at || !start.implied {
		return
	}
	steps := max(h.step-d.first+1, 0)
	length := times(pace, steps)
	switch {
	case h.length == unknownLength:
	case h.measure == elapsed || h.measure == lap:
		length = h.length
	case h.measure == perStep:
		length = times(h.length, steps)
	case h.measure == ownStep:
		length = h.length + times(pace, max(steps-1, 0))
	}
	start.at = h.at.Add(-length)
	start.borrowed = false
	for i := range d.hits[:d.start] {
		if before := &d.hits[i]; before.timed() && before.opens() && before.at <= h.at {
			start.at = max(start.at, before.at)
		}
	}
}
