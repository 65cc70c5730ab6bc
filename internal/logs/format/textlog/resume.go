package textlog

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
)

// firstStep returns the count of an attempt's first step, and whether the loop first ran through those before it.
func (c *counter) firstStep(h *hit) (first int64, skipped bool) {
	announced := int64(event.NoStep)
	resumed := false
	for i := range c.gap {
		if before := &c.gap[i]; before.action == resume && !h.PerEpoch {
			announced = before.step
		} else if before.action.isRestore() {
			resumed = true
		}
	}
	coversEpoch := h.step <= 2*c.stride || h.measure == runningMean || h.step == h.total
	switch {
	case h.measure == elapsed && announced > h.step+1:
		return announced, true
	case announced != event.NoStep && announced <= h.step+1 && h.step-announced <= 2*c.stride:
		return announced, false
	case c.isOffStride(h):
		return h.step, false
	case h.measure == elapsed && !h.unnumbered:
		return c.firstOfBar(h, resumed)
	case h.unnumbered || h.PerEpoch && coversEpoch:
		return 1, false
	case h.step == 0 || h.step == c.stride-1 && h.step > 1:
		return 0, false
	case h.step <= c.stride:
		return 1, false
	case h.measure == ownStep:
		return h.step, false
	default:
		return h.step - c.stride + 1, false
	}
}

// isOffStride recognises the line that a resumed loop prints after its first step, and then only every so many.
func (c *counter) isOffStride(h *hit) bool {
	if h.bar || h.step <= c.stride || c.next+1 >= len(c.steps) {
		return false
	}
	next := c.steps[c.next].step
	afterNext := c.steps[c.next+1].step
	return afterNext-next == c.stride && next > h.step && next-h.step < c.stride
}

// How much faster than its later steps a bar must run through the first for those to have been skipped.
const (
	skipSpeed            = 10
	unannouncedSkipSpeed = 100
)

// firstOfBar is firstStep for lines that give the time since the loop began.
func (c *counter) firstOfBar(h *hit, resumed bool) (first int64, skipped bool) {
	first = 1
	atOnce := h.length < second && (h.bar || h.step == 0)
	tookFirstStep := h.length > 0 && h.step <= 1
	if atOnce && !tookFirstStep {
		first = h.step + 1
	}
	draws := c.drawsOfBar()
	pace := laterPace(draws)
	if pace <= 0 {
		return first, false
	}
	const farTooLong = 3
	if first == 1 && h.step > 0 && times(pace, h.step) > farTooLong*(h.length+second) {
		// The count went on from a checkpoint, and the clock began anew.
		return max(h.step-int64(h.length/pace), 0) + 1, false
	}
	speed := int64(unannouncedSkipSpeed)
	if resumed {
		speed = skipSpeed
	}
	const (
		fewestSkipped = 10
		silentStrides = 20
	)
	skippedTo := int64(0)
	for i := 1; i < len(draws); i++ {
		before := draws[i-1]
		d := draws[i]
		steps := d.step - before.step
		took := d.length - before.length
		expected := times(pace, steps)
		offPace := 2*took < expected || took > 2*expected+echoWithin
		inSilence := before.step == 0 && steps >= silentStrides*c.stride && offPace
		quickSoFar := d.step >= fewestSkipped && times(d.length+second/2, speed) < times(pace, d.step)
		quickNow := steps > 0 && times(took, speed) <= expected
		switch {
		case inSilence && took > 0 && 2*took >= pace:
			return d.step, true
		case inSilence || quickSoFar && quickNow:
			skippedTo = d.step
		}
	}
	if skippedTo >= first {
		return skippedTo + 1, true
	}
	return first, false
}

// drawsOfBar returns the step lines from the current one on, until their count or their clock begins again.
func (c *counter) drawsOfBar() []*hit {
	end := c.next
	for ; end < len(c.steps); end++ {
		before := c.steps[end-1]
		h := c.steps[end]
		if 2*h.step < before.step || h.length < before.length-echoWithin {
			break
		}
	}
	return c.steps[c.next-1 : end]
}

// laterPace returns the time for each step in the second half of a bar's time, or zero.
func laterPace(draws []*hit) time.Duration {
	last := draws[len(draws)-1]
	byLength := func(d *hit, at time.Duration) int { return cmp.Compare(d.length, at) }
	middle, _ := slices.BinarySearchFunc(draws, last.length/2, byLength)
	if middle >= len(draws)-1 || last.step <= draws[middle].step {
		return 0
	}
	return (last.length - draws[middle].length) / time.Duration(last.step-draws[middle].step)
}
