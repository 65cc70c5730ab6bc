package textlog

import (
	"fmt"
	"time"

	"chiphours/internal/human"
)

// This file tells a restart from the time between step lines, in a log where no other line shows one.

// longSilenceIntervals is how many of the usual times between step lines make a silence.
const longSilenceIntervals = 20

// intervalAndRepeats returns the usual time between stamped step lines, and whether many have the count of the last.
func intervalAndRepeats(steps []*hit) (interval time.Duration, repeats bool) {
	const (
		fewRepeats = 2
		seldom     = 10
	)
	var intervals []time.Duration
	repeated := 0
	for i := 1; i < len(steps); i++ {
		before := steps[i-1]
		h := steps[i]
		apart := stampedApart(before, h)
		if apart <= 0 || h.joined {
			continue
		}
		intervals = append(intervals, apart)
		if h.step == before.step && h.epoch == before.epoch {
			repeated++
		}
	}
	return median(intervals), repeated >= fewRepeats && seldom*repeated > len(intervals)
}

// stampedApart returns the time from one line to another, or zero unless both have a stamp.
func stampedApart(before, h *hit) time.Duration {
	if !before.hasStamp() || !h.hasStamp() {
		return 0
	}
	return h.shown().Sub(before.shown())
}

// isDoneAgain recognises a count that has not risen, and that comes too late to be another rank's or a repeat.
func (c *counter) isDoneAgain(h *hit, heading int32) bool {
	before := c.steps[c.next-2]
	sameEpoch := c.namesEpochs(h) && h.epoch == c.last.epoch
	if !c.Loop || h.bar || h.writer != before.writer {
		return false
	}
	epochMayBeOver := c.isWholeEpoch(h) || c.headingRose(heading) || c.epochIsDone()
	if h.PerEpoch && !sameEpoch && epochMayBeOver {
		return false
	}
	apart := stampedApart(before, h)
	if apart > max(time.Hour, longSilenceIntervals*c.interval) {
		return true
	}
	// A loop may print its last epoch again, with the final results.
	countGoesOn := c.next < len(c.steps)
	tookAnEpoch := h.unnumbered && sameEpoch && apart > max(echoWithin, c.interval/2)
	return tookAnEpoch && countGoesOn && !c.repeatsCount
}

// silenceCaveats returns a caveat if an attempt's longest silence is so long that the job may not have been running.
func (l *loop) silenceCaveats(hits []hit) []string {
	const shortest = 6 * time.Hour
	var intervals []time.Duration
	var silence time.Duration
	var lastStep, last, after *hit
	for i := range hits {
		h := &hits[i]
		if !h.timedByStamp() || h.addedUp {
			continue
		}
		if lastStep != nil && h.at.Sub(last.at) > silence {
			silence = h.at.Sub(last.at)
			after = h
		}
		last = h
		if l.isStep(h) {
			if lastStep != nil {
				intervals = append(intervals, h.at.Sub(lastStep.at))
			}
			lastStep = h
		}
	}
	if len(intervals) == 0 || silence <= max(shortest, longSilenceIntervals*median(intervals)) {
		return nil
	}
	const caveat = "the %s before line %d were taken for time in which the job ran, since no line shows a restart; " +
		"the log cannot rule out that it had stopped"
	return []string{fmt.Sprintf(caveat, human.Duration(silence), after.line)}
}
