package textlog

import (
	"math"

	"chiphours/internal/event"
)

// hasStamp reports whether the line had a timestamp of its own. It serves until the file's clock is settled.
func (h *hit) hasStamp() bool { return !h.IsZero() && !h.borrowed }

// givesElapsed reports whether the line has the time since its loop or epoch began.
func (h *hit) givesElapsed() bool { return h.measure == elapsed && h.length != unknownLength }

// isSampled reports whether the line's length is that of one step, which must stand for the others.
func (h *hit) isSampled() bool { return h.measure == perStep || h.measure == ownStep }

// countsEpochs reports whether a step line has only an epoch's number, and nothing says how many steps that has.
func (h *hit) countsEpochs() bool {
	hasOnlyEpoch := h.unnumbered && h.PerEpoch && h.epoch != noEpoch
	return hasOnlyEpoch && h.StepsPerEpoch == 0
}

// isResult reports whether the line is a phase's, but does not count that phase's steps.
func (h *hit) isResult() bool { return h.action == phaseProgress && h.step == event.NoStep }

// timedByStamp reports whether the hit's time is the one that its line shows, and was not worked out.
func (h *hit) timedByStamp() bool { return h.timed() && !h.IsZero() }

// equal accepts nil for either.
func (v *values) equal(other *values) bool {
	if v == nil || other == nil {
		return v == other
	}
	return v == other || *v == *other
}

// notFinite has a bit for each series whose value is NaN or infinite. The values may be nil.
func (v *values) notFinite() (series uint) {
	for i := 0; v != nil && i < len(v.of); i++ {
		if math.IsNaN(v.of[i]) || math.IsInf(v.of[i], 0) {
			series |= 1 << i
		}
	}
	return series
}
