package textlog

import (
	"cmp"
	"slices"

	"chiphours/internal/event"
)

// counter numbers a loop's steps through its epochs, and marks where each attempt of it begins and ends.
type counter struct {
	*loop
	habits
	out []hit
	// steps are the loop's step lines as they were written, of which next is the first not yet taken.
	steps []*hit
	next  int
	// gap holds the other hits since the last step.
	gap []hit

	// last is the latest step line that was kept, and lastAt its place in out.
	last   *hit
	lastAt int
	// base is the number of steps before the current epoch, and bases holds it for each epoch so far.
	base  int64
	bases map[int32]int64
	// epoch is the current one, and heading the latest that a line of its own named; both may be noEpoch.
	epoch, heading int32
	// epochs is how many the run is set to have, or zero.
	epochs int32
	// firstDraw is a bar's draw after one step, which its later means leave out.
	firstDraw *hit
}

// numberSteps returns the hits with each step's number in the whole run.
func (l *loop) numberSteps(hits []hit) []hit {
	hits = l.countUnnumbered(l.keepLeadWriter(hits))
	c := &counter{
		loop:    l,
		out:     make([]hit, 0, len(hits)+len(hits)/8+4), // with room for the implied hits
		bases:   map[int32]int64{},
		epoch:   noEpoch,
		heading: noEpoch,
	}
	c.survey(hits)
	for i := range hits {
		h := &hits[i]
		if h.profile == l.Profile {
			c.epochs = cmp.Or(h.epochs, c.epochs)
		}
		if !l.isStep(h) {
			c.gap = append(c.gap, *h)
			continue
		}
		c.next++
		c.take(h)
	}
	c.finish()
	return c.out
}

func (c *counter) take(h *hit) {
	heading := c.headingInGap()
	switch c.judge(h, heading) {
	case lags:
		c.takeLagging(h)
		return
	case redrawn:
		c.takeRedraw(h)
		return
	case goesOn:
		if c.restarted() {
			c.beginAttempt(h, heading, c.base)
		} else {
			c.add(h)
		}
	case nextEpoch:
		c.beginEpoch(h, heading)
	case startsAgain:
		c.restart(h, heading)
	}
	c.epoch = firstKnown(h.epoch, c.epoch)
	c.heading = firstKnown(heading, c.heading)
}

// takeLagging drops most lines that do not move the count on.
func (c *counter) takeLagging(h *hit) {
	if c.isRoundedRepeat(h) {
		c.out = slices.Delete(c.out, c.lastAt, c.lastAt+1)
		c.add(h)
		return
	}
	// The ranks of a plain count are told apart later, which keeps where each of them stopped.
	if h.isPlainCount() && len(c.gap) == 0 {
		c.out = append(c.out, *h)
	}
}

// isPlainCount reports whether a step line has a timestamp, and a count that runs through all epochs.
func (h *hit) isPlainCount() bool { return !h.bar && !h.PerEpoch && h.hasStamp() }

// add keeps a step line, after the hits before it.
func (c *counter) add(h *hit) {
	step := *h
	if h.measure == runningMean {
		step.measure = elapsed
		step.length = times(h.length, max(h.step, 1))
		if first := c.firstDraw; first != nil && h.Bar {
			step.length = first.length + times(h.length, h.step-1)
		} else if h.Bar && h.step == 1 {
			c.firstDraw = h
		}
	} else if h.validated && c.hasMeanBefore(h) {
		// The last step was not drawn before the validation, but the mean says when it was done.
		before := *h
		before.measure = runningMean
		before.length = c.last.length
		before.validated = false
		c.add(&before)
		c.takeRedraw(h)
		return
	}
	step.step = min(c.base+h.step, event.MaxStep)
	step.closesEpoch = h.PerEpoch && h.step == h.statedEpochSteps()
	if h.PerEpoch && !c.endsOnlyBar(h) {
		step.total = min(int64(c.epochs)*min(h.statedEpochSteps(), maxEpochSteps), event.MaxStep)
	}
	c.out = append(append(c.out, c.gap...), step)
	c.gap = c.gap[:0]
	c.last = h
	c.lastAt = len(c.out) - 1
}

// endsOnlyBar reports whether the log ends with a full bar, and has shown no other and no epoch. That bar was the whole
// run's, though a profile that was inferred from the log's first part had to allow for more.
func (c *counter) endsOnlyBar(h *hit) bool {
	namesEpoch := h.epoch != noEpoch || c.heading != noEpoch
	showsEpochs := c.epochs > 0 || c.base > 0 || namesEpoch
	rose := c.last != nil && c.last.step < h.step
	fillsBar := h.bar && h.step == h.total && rose
	later := c.steps[c.next:]
	isLast := len(later) == 0 || len(later) == 1 && later[0].step == h.step // a bar is drawn again as it closes
	isOnlyBar := isLast && !showsEpochs
	return c.Loop && fillsBar && isOnlyBar
}

// hasMeanBefore reports whether the last line gave the mean of at least half of the steps up to h.
func (c *counter) hasMeanBefore(h *hit) bool {
	if c.last == nil || c.last.measure != runningMean {
		return false
	}
	return c.last.step < h.step && 2*c.last.step >= h.step
}
