package textlog

import (
	"slices"

	"chiphours/internal/event"
)

// restart begins an attempt whose count does not go on from the last line's.
func (c *counter) restart(h *hit, heading int32) {
	epoch := firstKnown(h.epoch, heading)
	base := min(c.stepsBefore(h, epoch), event.MaxStep)
	fromTheStart := c.isFromTheStart(h, base)
	followsAttempt := c.Loop && c.last != nil
	if followsAttempt && fromTheStart && c.wasFinished() {
		c.closeEpoch()
		at := slices.IndexFunc(c.gap, func(h hit) bool { return h.opens() || h.action == epochStart })
		if at < 0 {
			at = len(c.gap)
		}
		c.gap = slices.Insert(c.gap, at, newHit(c.end, c.last.line))
	}
	c.epoch = epoch
	c.beginAttempt(h, heading, base)
}

// stepsBefore returns how many steps the run had done before the epoch that an attempt begins in.
func (c *counter) stepsBefore(h *hit, epoch int32) int64 {
	base, seen := c.bases[epoch]
	earlierEpochs := int64(max(epoch-1, 0))
	switch {
	case !h.PerEpoch:
		return 0
	case epoch == noEpoch && c.runsAgain(noEpoch):
		return 0
	case epoch == noEpoch:
		return c.base // the epoch that was cut short is the least that can have been lost
	case epoch > c.epoch && c.last != nil && c.epoch != noEpoch:
		return c.base + min(c.last.epochSteps(), maxEpochSteps)*int64(epoch-c.epoch)
	case seen:
		return base
	case h.unnumbered && epoch <= c.epochStride():
		return earlierEpochs * h.step
	default:
		return earlierEpochs * min(max(h.epochSteps(), c.usualEnd), maxEpochSteps)
	}
}

// isFromTheStart reports whether an attempt's first line is as early in the run as a first line can be.
func (c *counter) isFromTheStart(h *hit, base int64) bool {
	if base+h.step <= 2*c.stride*int64(c.epochStride()) {
		return true
	}
	if h.PerEpoch {
		return base == 0
	}
	return h.measure == elapsed && h.step <= 1
}

// epochStride is how many epochs pass between lines that each stand for whole epochs.
func (c *counter) epochStride() int32 {
	if c.next < len(c.steps) && c.steps[c.next].unnumbered {
		return max(c.steps[c.next].epoch-c.steps[c.next-1].epoch, 1)
	}
	return 1
}

// wasFinished judges an attempt that is followed by one from the start. With no
// sign of a failure, one that stopped where it could have was meant to stop:
// it was a fold, a stage or a trial, or it stopped early.
func (c *counter) wasFinished() bool {
	last := c.last
	if c.failed() {
		return false
	}
	if last.PerEpoch || last.total > 0 {
		return c.epochIsDone()
	}
	later := c.steps[c.next:]
	reaches := func(h *hit) bool { return h.step == last.step }
	passes := func(h *hit) bool { return h.step > last.step+c.stride }
	atUsualEnd := last.step >= c.usualEnd-c.stride
	return atUsualEnd && slices.ContainsFunc(later, reaches) && !slices.ContainsFunc(later, passes)
}

// beginAttempt marks the start of a loop, and takes its first step line.
func (c *counter) beginAttempt(h *hit, heading int32, base int64) {
	c.countFrom(base)
	start := newHit(c.start, h.line)
	first, skipped := c.firstStep(h)
	start.step = min(base+first, event.MaxStep)
	if h.unnumbered && h.epoch > 0 && h.epoch <= c.epochStride() {
		start.step = 1
	}
	at := len(c.gap)
	for i := range slices.Backward(c.gap) {
		before := &c.gap[i]
		if before.opens() {
			break
		}
		if before.action == epochStart && before.epoch == heading {
			at = i
			start.Stamp = before.Stamp
			start.borrowed = before.borrowed
		}
	}
	if !slices.ContainsFunc(c.gap, func(h hit) bool { return h.action == loopStart }) {
		c.gap = slices.Insert(c.gap, at, start)
	}
	if skipped {
		c.gap = append(c.gap, newHit(c.skipping, h.line))
	}
	c.add(h)
	c.out[c.lastAt].opensEpoch = true
}
