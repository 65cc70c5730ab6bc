package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// checkpoint gathers the lines of one save or restore: its start, its end and
// its timer, from one rank or from many.
type checkpoint struct {
	first *hit
	kind  event.Kind
	step  int64
	tier  event.Tier
	cause event.Cause
	// start and end are the stamps of its lines, where they have any.
	start, end event.Time
	// exactStart is a start time that a line gives outright.
	exactStart      event.Time
	length          time.Duration
	estimate, async bool
	// unblocked says that a line has marked the end of the blocking, and until is its time, if it has one.
	unblocked bool
	until     event.Time
	// waits and stepLags hold if they do for the rule of any of its lines.
	waits, mayWait, stepLags bool

	begun, finished bool
	// onStepLine says that a step's own line gave its length, which settles it.
	onStepLine bool
	// noticed is the time reached at its first line. previousStep and nextStep are the step lines around it.
	noticed, previousStep, nextStep event.Time
	// nextTimed is the time of the first line after it that has one.
	nextTimed event.Time
	// stepBefore is the step logged before it, for a save that names none.
	stepBefore int64
}

// asyncDepth is how many later checkpoints may begin before an asynchronous save is reported done.
const asyncDepth = 4

// noteCheckpoint adds what one line says to its checkpoint. Only the time for which training was blocked counts, so a
// line that comes after the next step, or after one that unblocks, no longer lengthens it.
func (e *emitter) noteCheckpoint(h *hit, at event.Time) {
	c := e.checkpointOf(h, at)
	if c.step == event.NoStep {
		c.step = h.step
	}
	c.cause = max(c.cause, h.why())
	if h.more.hasTier {
		c.tier = h.more.tier
	}
	c.tier = max(c.tier, h.tier)
	c.estimate = c.estimate || h.Estimate
	starts := h.action == saveStart || h.action == restoreStart
	ends := h.action == saveEnd || h.action == restoreEnd
	c.begun = c.begun || starts
	c.finished = c.finished || ends
	c.waits = c.waits || h.Waits
	c.mayWait = c.mayWait || h.MayWait
	c.stepLags = c.stepLags || h.StepLags
	switch {
	case h.Unblocks:
		c.unblock(h)
		return
	case c.unblocked && h.length == unknownLength:
		return // the save is now safe, which says nothing of how long it blocked
	case !c.unblocked:
		c.async = c.async || h.Async
	}
	if e.isOnStepLine(h) && c.exactStart == 0 {
		cut := e.cutFromStep(h.length)
		c.exactStart, c.length, c.nextStep = cut.Start, cut.Length(), e.lastStepAt
		c.onStepLine = true
	}
	if c.onStepLine {
		return
	}
	if c.nextStep != 0 && h.more.start == 0 {
		endsAfterNextStep := ends && at > c.nextStep
		c.async = c.async || endsAfterNextStep && !c.unblocked
		return // it went on in the background, so this line says nothing of how long it blocked
	}
	followsOn := c.exactStart != 0 && c.nextStep == 0 && h.more.start >= c.exactStart.Add(c.length)
	isEarliest := c.start == 0 || at < c.start
	switch {
	case followsOn && c.kind == event.Save:
		// The step is saved a second time, under another name.
		c.length = h.more.start.Add(max(h.length, 0)).Sub(c.exactStart)
	case h.length > c.length:
		// The slowest rank holds up all the others.
		if !h.timed() && c.kind == event.Save {
			e.now = max(e.now, min(c.noticed.Add(h.length), h.nextTimed))
		}
		c.length = h.length
		c.exactStart = h.more.start
		if h.timed() {
			c.end = at
		}
	case starts && h.timed() && isEarliest:
		c.start = at
	case ends && h.timed() && c.length == unknownLength:
		c.end = max(c.end, at)
	}
	c.nextTimed = h.nextTimed
}

// unblock takes a line after which training went on.
func (c *checkpoint) unblock(h *hit) {
	c.unblocked = true
	c.async = h.Async
	c.nextTimed = h.nextTimed
	if h.timed() && c.nextStep == 0 {
		c.until = max(c.until, h.at)
	}
}

// checkpointOf finds the checkpoint that a line belongs to, or begins a new one.
func (e *emitter) checkpointOf(h *hit, at event.Time) *checkpoint {
	kind := event.Restore
	if h.action.isSave() {
		kind = event.Save
	}
	for i := len(e.checkpoints) - 1; i >= max(len(e.checkpoints)-asyncDepth, 0); i-- {
		c := e.checkpoints[i]
		otherTier := h.more.hasTier && c.exactStart != 0 && h.more.tier != c.tier
		if c.kind != kind || otherTier {
			continue
		}
		if c.step != event.NoStep && h.step != event.NoStep {
			if c.step == h.step {
				return c
			}
			continue
		}
		// With no step to go by, the lines of one checkpoint lie between the same
		// two step lines, and a writer that starts again starts another.
		starts := h.action == restoreStart || h.action == saveStart && !h.Unblocks
		afterItsEnd := c.finished && at > max(c.end, c.noticed)
		again := starts && afterItsEnd && h.writer == c.first.writer
		lagging := h.timed() && h.writer != c.first.writer && at <= c.nextStep
		if (c.nextStep == 0 || lagging) && !again {
			return c
		}
		break
	}
	c := &checkpoint{first: h, kind: kind, step: event.NoStep, length: unknownLength, noticed: at, previousStep: e.lastStepAt}
	if e.lastStep != nil {
		c.stepBefore = e.lastStep.step
	}
	e.checkpoints = append(e.checkpoints, c)
	return c
}

// span returns when the checkpoint blocked training, and whether that is known.
func (c *checkpoint) span() (start event.Time, length time.Duration, known bool) {
	start, length, known = c.timedSpan()
	if c.until == 0 || !known && c.start == 0 {
		return start, length, known
	}
	end := max(start.Add(length), c.until)
	if !known || c.start != 0 && c.start < start {
		start = c.start
	}
	return start, end.Sub(start), true
}

// timedSpan is span, without regard to a line that unblocks.
func (c *checkpoint) timedSpan() (start event.Time, length time.Duration, known bool) {
	switch {
	case c.exactStart != 0:
		return c.exactStart, c.length, true
	case c.length == unknownLength && c.start != 0 && c.end != 0:
		return c.start, max(c.end.Sub(c.start), 0), true
	case c.length == unknownLength:
		return c.noticed, 0, false
	case c.end != 0:
		start = c.end.Add(-c.length)
	case c.until != 0 && c.start == 0:
		start = c.until.Add(-c.length)
	case c.kind == event.Restore && c.start == 0 && c.nextTimed != event.Forever:
		start = c.nextTimed.Add(-c.length)
	default:
		start = c.noticed
	}
	// A timer covers more than the lines around it do, but no more than the gap between steps.
	if c.nextStep != 0 {
		start = min(start, c.nextStep.Add(-c.length))
	}
	return max(start, c.previousStep), c.length, true
}

func (e *emitter) emitCheckpoints() {
	steps := e.stepsForWaits()
	endedCleanly := slices.ContainsFunc(e.ends, func(end event.Event) bool { return end.Cause == event.NoCause })
	for _, c := range e.checkpoints {
		start, length, known := c.span()
		if c.waits && (known || c.nextStep == 0) {
			wait := waitBefore(c, event.Interval{Start: start, End: start.Add(length)}, steps)
			start = start.Add(-wait)
			if known {
				length += wait
			}
		}
		outlived := c.estimate && (c.nextStep != 0 || endedCleanly)
		needsNoEnd := c.kind == event.Save && (!c.begun || outlived)
		if c.finished || needsNoEnd {
			e.emitFinished(c, start, length, known)
		} else {
			e.emitUnfinished(c, start, length, known)
		}
	}
}

func (e *emitter) emitFinished(c *checkpoint, start event.Time, length time.Duration, known bool) {
	detail := event.Detail{Tier: c.tier, Cause: c.cause, Duration: length, Async: c.async}
	if known {
		detail.Timing = event.Measured
		detail.MayWait = c.mayWait && !c.unblocked
	} else if c.estimate {
		detail.Timing = event.Estimated
	}
	done := e.event(c.first, c.kind, start, detail)
	done.Step = c.step
	lags := c.stepLags && c.step+1 == c.stepBefore
	isSaveAfterStep := c.kind == event.Save && c.previousStep != 0
	if isSaveAfterStep && (c.step == event.NoStep || lags) {
		done.Step = c.stepBefore
	}
	e.segment.Add(done)
}

// emitUnfinished adds one that began and is not known to have finished. It costs time but holds no step.
func (e *emitter) emitUnfinished(c *checkpoint, start event.Time, length time.Duration, known bool) {
	loopFollowsRestore := c.kind == event.Restore && e.inLoop
	over := c.unblocked || c.nextStep != 0 || loopFollowsRestore
	// A restore's timer alone means that nothing was loaded.
	if !c.begun || !known && over {
		return
	}
	if !known {
		start = afterStep(start, c.previousStep)
	}
	phase := e.event(c.first, event.PhaseStart, start, event.Detail{})
	phase.Phase = event.Restoring
	if c.kind == event.Save {
		phase.Phase = event.Saving
	}
	e.segment.Add(phase)
	if known {
		phase.Kind, phase.Time = event.PhaseEnd, start.Add(length)
		e.segment.Add(phase)
	}
}
