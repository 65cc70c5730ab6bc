package textlog

import (
	"slices"

	"chiphours/internal/event"
)

// turn is what a step line means after the one before it.
type turn uint8

const (
	goesOn turn = iota
	// lags is for a line that another rank has printed already.
	lags
	redrawn
	nextEpoch
	startsAgain
)

const (
	// lagSteps is how far behind the others a rank's line may be.
	lagSteps = 8
	// lookAhead is how many step lines are searched for the count to come back.
	lookAhead = 4
	// leapStrides is a rise of the count that one writer does not make in a few lines.
	leapStrides = 16
	// nearlyDone is the share of an epoch after which its remaining lines may be missing.
	nearlyDone = 0.9
)

// judge says what a step line means. The heading is the epoch that a line since the last step named, or noEpoch.
func (c *counter) judge(h *hit, heading int32) turn {
	if c.last == nil {
		return startsAgain
	}
	if c.isOutOfPlace(h) {
		return lags
	}
	if t, settled := c.judgeByEpoch(h); settled {
		return t
	}
	if h.step > c.last.step {
		if c.isFromEpochBefore(h) {
			return lags
		}
		return goesOn
	}
	if c.isDoneAgain(h, heading) {
		return startsAgain
	}
	if h.step == c.last.step {
		if t, settled := c.judgeRepeat(h, heading); settled {
			return t
		}
	}
	return c.judgeFall(h, heading)
}

// isOutOfPlace recognises a lone line that does not belong between the two around it, which follow one another.
func (c *counter) isOutOfPlace(h *hit) bool {
	if c.next == len(c.steps) || h.unnumbered {
		return false
	}
	last := c.last
	next := c.steps[c.next]
	followsOn := next.epoch == last.epoch && next.step > last.step && next.step-last.step <= 2*c.stride
	liesBetween := h.epoch == last.epoch && h.step >= last.step && h.step <= next.step
	return followsOn && !liesBetween && !c.restarted()
}

// namesEpochs reports whether a line and the last both have their epoch on them.
func (c *counter) namesEpochs(h *hit) bool { return h.epoch != noEpoch && c.last.epoch != noEpoch }

func (c *counter) headingRose(heading int32) bool { return heading != noEpoch && heading > c.heading }

// isWholeEpoch reports whether a line stands for an epoch, and so its count need not rise.
func (c *counter) isWholeEpoch(h *hit) bool {
	bothAtEnd := h.total == h.step && c.last.total == c.last.step
	onlyEnds := h.PerEpoch && bothAtEnd && !c.drawsOften()
	return h.unnumbered || onlyEnds
}

// judgeByEpoch settles what the lines' own epochs do.
func (c *counter) judgeByEpoch(h *hit) (t turn, settled bool) {
	last := c.last
	switch {
	case !c.namesEpochs(h):
	case h.PerEpoch && h.epoch < last.epoch:
		catchesUp := func(later *hit) bool { return later.epoch >= last.epoch && later.step >= last.step }
		if h.step > last.step && c.comesBack(catchesUp) {
			return lags, true
		}
		return startsAgain, true
	case h.bar && c.isMislabelled(h):
		return redrawn, true
	case h.PerEpoch && h.epoch > last.epoch && h.step <= last.step:
		return nextEpoch, true
	}
	return goesOn, false
}

// judgeRepeat settles most lines that have the last one's count.
func (c *counter) judgeRepeat(h *hit, heading int32) (t turn, settled bool) {
	atTotal := h.step == h.total
	isNextBar := func() bool { return c.isDrawnAnew(h) || atTotal && c.headingRose(heading) }
	isLastDraw := h.bar && atTotal
	lacksHeading := h.unnumbered && heading == noEpoch && c.heading != noEpoch
	sameEpoch := !c.isWholeEpoch(h) || c.namesEpochs(h) || lacksHeading
	switch {
	case h.PerEpoch && h.bar && isNextBar():
		return nextEpoch, true
	case isLastDraw && !c.drawsOften() && c.endsAgain():
		return startsAgain, true
	case sameEpoch && c.restarted():
	case sameEpoch && h.bar:
		return redrawn, true
	case sameEpoch:
		return lags, true
	case h.bar && len(c.gap) == 0 && h.isCopyOf(c.last):
		return redrawn, true
	}
	return goesOn, false
}

// judgeFall tells a new epoch from a new attempt and from a rank that is behind, for a count that has not risen.
func (c *counter) judgeFall(h *hit, heading int32) turn {
	last := c.last
	restarted := c.restarted()
	// A built-in bar counts a whole run, but a home-made loop may draw the same bar for each epoch.
	sameBarAgain := h.bar && last.step == last.total && h.total == last.total
	goesOnRunning := !restarted && !c.ended()
	perEpoch := h.PerEpoch || sameBarAgain && goesOnRunning
	headingFell := heading != noEpoch && heading < c.heading
	announced := c.headingRose(heading) && !restarted
	epochIsOver := c.isWholeEpoch(h) || announced || c.epochIsDone()
	mayBeNextEpoch := perEpoch && !headingFell && epochIsOver
	if mayBeNextEpoch && !c.runsAgain(heading) {
		return nextEpoch
	}
	if restarted || c.failed() {
		return startsAgain
	}
	smallFall := last.step-h.step <= max(lagSteps, 2*c.stride) && !c.epochIsDone() && !c.clockRestarted(h)
	alternates := c.comesBack(func(later *hit) bool {
		return later.step > last.step && later.step-h.step > leapStrides*c.stride && !later.joined
	})
	if smallFall || alternates {
		return lags
	}
	if c.Loop && c.silentFalls >= habitualFalls && fallsSilently(last, h) {
		return nextEpoch
	}
	return startsAgain
}

// restarted reports whether the program has started again since the last step. Early on, that is only a late rank.
func (c *counter) restarted() bool {
	const earlySteps = 3
	return c.next > earlySteps && slices.ContainsFunc(c.gap, func(h hit) bool { return h.opens() })
}

// runsAgain reports whether the program ended cleanly and was started again, with no sign that it goes on from there.
func (c *counter) runsAgain(heading int32) bool {
	resumes := slices.ContainsFunc(c.gap, func(h hit) bool { return h.action == resume || h.action.isRestore() })
	endedCleanly := c.ended() && !c.failed()
	showsProgress := resumes || c.headingRose(heading)
	return endedCleanly && c.restarted() && !showsProgress
}

func (c *counter) failed() bool {
	return slices.ContainsFunc(c.gap, func(h hit) bool { return h.why() != event.NoCause })
}

func (c *counter) ended() bool {
	return slices.ContainsFunc(c.gap, func(h hit) bool { return h.action == jobEnd })
}

func (c *counter) comesBack(matches func(*hit) bool) bool {
	return slices.ContainsFunc(c.steps[c.next:min(c.next+lookAhead, len(c.steps))], matches)
}

// isRoundedRepeat recognises a count such as 35K, which stands still while the steps go on.
func (c *counter) isRoundedRepeat(h *hit) bool {
	later := h.hasStamp() && h.shown().Sub(c.last.shown()) > second
	repeats := h.step == c.last.step && h.writer == c.last.writer && later
	looksRounded := c.Loop && h.step >= 1000 && h.step%100 == 0
	return repeats && looksRounded && !c.out[c.lastAt].opensEpoch
}

// isFromEpochBefore recognises the end of an epoch, from a rank that printed it after another had begun the next.
func (c *counter) isFromEpochBefore(h *hit) bool {
	if h.joined {
		return false
	}
	last := c.last
	leaps := last.step > 0 && h.step-last.step > leapStrides*c.stride && h.step > 2*last.step
	followsLast := func(later *hit) bool { return later.step > last.step && 2*later.step < h.step }
	return h.PerEpoch && leaps && c.comesBack(followsLast)
}

func (c *counter) clockRestarted(h *hit) bool {
	return h.measure == elapsed && c.last.length-h.length > echoWithin
}

// epochIsDone reports whether the last step line is as late as an epoch's last one usually is.
func (c *counter) epochIsDone() bool {
	last := c.last
	end := last.statedEpochSteps()
	if end == 0 && !last.PerEpoch {
		return false
	}
	mayEndUnseen := last.PerEpoch && !c.failed()
	usuallyEndsEarlier := c.usualEnd > 0 && (end == 0 || c.usualEnd < end)
	if mayEndUnseen && usuallyEndsEarlier {
		end = c.usualEnd // the loop leaves early, or its last lines are not shown
	}
	drawnSeldom := mayEndUnseen && float64(last.step) >= nearlyDone*float64(end)
	return end > 0 && last.step+c.stride >= end || drawnSeldom
}
