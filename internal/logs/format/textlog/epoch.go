package textlog

import (
	"cmp"
	"slices"

	"chiphours/internal/event"
)

func firstKnown(epochs ...int32) int32 {
	if i := slices.IndexFunc(epochs, func(e int32) bool { return e != noEpoch }); i >= 0 {
		return epochs[i]
	}
	return noEpoch
}

func (c *counter) headingInGap() int32 {
	for i := range slices.Backward(c.gap) {
		if h := &c.gap[i]; h.action == epochStart && h.epoch != noEpoch {
			return h.epoch
		}
	}
	return noEpoch
}

// statedEpochSteps is the length of the line's epoch as the line or its rule gives it, or zero.
func (h *hit) statedEpochSteps() int64 { return cmp.Or(h.total, h.StepsPerEpoch) }

// epochSteps is the length of the line's epoch, as far as is known.
func (h *hit) epochSteps() int64 { return max(h.statedEpochSteps(), h.step) }

// beginEpoch closes the last line's epoch, and takes the first line of a later one.
func (c *counter) beginEpoch(h *hit, heading int32) {
	length := c.closeEpoch()
	// Epochs with no lines count only if some clock has run through them.
	passed := int64(1)
	hasClock := h.unnumbered || c.clockRunsOn || h.hasStamp()
	if hasClock && c.last.epoch != noEpoch {
		passed = max(int64(h.epoch-c.last.epoch), 1)
	}
	base := min(c.base+min(length, maxEpochSteps)*passed, event.MaxStep)
	if c.epoch != noEpoch {
		c.epoch++
	}
	c.epoch = firstKnown(h.epoch, heading, c.epoch)
	if c.restarted() {
		c.beginAttempt(h, heading, base)
		return
	}
	if h.unnumbered {
		base = min(c.base+c.last.step*passed, event.MaxStep)
	}
	c.countFrom(base)
	c.add(h)
	c.out[c.lastAt].opensEpoch = true
}

// countFrom begins the current epoch after so many steps.
func (c *counter) countFrom(base int64) {
	c.base = base
	c.bases[c.epoch] = base
	c.firstDraw = nil
	c.last = nil
}

// closeEpoch adds the steps of an epoch that came after its last line, and returns its length.
func (c *counter) closeEpoch() (length int64) {
	last := c.last
	length = last.epochSteps()
	stated := last.statedEpochSteps() > 0
	if !stated {
		length += c.tailAfter(last)
	}
	farFromEnd := float64(last.step+2*c.stride) < nearlyDone*float64(length)
	usuallySo := c.usualEnd > 0 && c.usualEnd+2*c.stride < length
	leftEarly := farFromEnd && usuallySo && !last.Bar
	if leftEarly || length == last.step {
		c.out[c.lastAt].closesEpoch = stated || last.bar || !isRound(c.stride)
		return last.step
	}
	end := c.unloggedEnd(length - last.step)
	end.closesEpoch = true
	c.out = append(c.out, end)
	return length
}

// unloggedEnd returns a hit for the end of so many steps after the last line.
func (c *counter) unloggedEnd(steps int64) hit {
	end := newHit(c.last.Rule, c.last.line)
	end.step = c.out[c.lastAt].step + steps
	end.total = c.out[c.lastAt].total
	end.writer = c.last.writer
	end.addedUp = true
	return end
}

// tailAfter returns how many steps an epoch with no total had after its last line.
func (c *counter) tailAfter(last *hit) int64 {
	// Where every so many steps of the whole run are logged, the next epoch's first line shows how many were left over.
	if next := c.steps[c.next-1]; c.drifts && next != last && next.step <= c.stride {
		return c.stride - next.step
	}
	return c.tail
}

// finish ends the last attempt. Its last steps count only if something came after them.
func (c *counter) finish() {
	switch {
	case c.last == nil:
	case c.finishedEpoch():
		c.closeEpoch()
	default:
		c.addLastSteps()
	}
	c.out = append(c.out, c.gap...)
}

// finishedEpoch reports whether the last step line is near its epoch's end, and a later line shows that end.
func (c *counter) finishedEpoch() bool {
	followsEpoch := func(h hit) bool {
		isBoundary := h.action == epochStart || h.action == epochEnd || h.action == jobEnd
		isOtherWork := c.isSummed(&h) || h.action.isSave()
		return h.profile == c.Profile && (isBoundary || isOtherWork)
	}
	hasEnd := c.last.inLoop && (c.last.PerEpoch || c.ended())
	return hasEnd && c.epochIsDone() && slices.ContainsFunc(c.gap, followsEpoch)
}

// addLastSteps adds those that fit between the last step line and a later one, until which the loop went on.
func (c *counter) addLastSteps() {
	last := c.last
	hasPace := len(c.steps) >= 2 && !last.unnumbered && last.hasStamp()
	if !c.Loop || !hasPace || c.failed() {
		return
	}
	isDated := func(h hit) bool { return h.profile == c.Profile && h.hasStamp() && h.action != setting }
	i := slices.IndexFunc(c.gap, isDated)
	if i < 0 {
		return
	}
	before := c.steps[len(c.steps)-2]
	next := &c.gap[i]
	endsSteps := next.action == jobEnd || next.action == phaseStart || next.action.isSave()
	if before.step >= last.step || !endsSteps {
		return
	}
	steps := int64(next.shown().Sub(last.shown()) / max(paceBetween(before, last), 1))
	negligible := steps < max(c.stride/10, 1)
	pastTotal := last.total > 0 && last.step+steps > last.total
	if negligible || pastTotal || !c.fitsInStride(steps) {
		return
	}
	if steps = min(steps, c.stride-1); steps > 0 {
		c.out = append(c.out, c.unloggedEnd(steps))
	}
}
