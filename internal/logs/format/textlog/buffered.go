package textlog

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// This file handles programs that run ahead of the device, and so print a
// step's line only after the save, evaluation or stop that follows the step.

// unbuffer moves each such line before what held it back, and dates it when its step ended.
func unbuffer(hits []hit) {
	if !slices.ContainsFunc(hits, func(h hit) bool { return h.Buffered }) {
		return
	}
	var last *hit
	reached := int64(event.NoStep)
	for i := range hits {
		if holder := &hits[i]; holder.holdsBackAfter(reached) {
			upTo := holder.step
			if holder.action == jobEnd {
				upTo = reached + 1
			}
			held := hits[i : i+heldUntil(hits[i:], upTo)]
			if holder.action != jobEnd {
				pace, _ := paceNear(hits, i)
				redate(held, last, pace)
			}
			slices.SortStableFunc(held, func(a, b hit) int { return cmp.Compare(b.bufferedRank(), a.bufferedRank()) })
			reached = upTo
		}
		if h := &hits[i]; h.Buffered && (last == nil || h.step > last.step) {
			last = h
			reached = max(reached, h.step)
		}
	}
}

func (h *hit) bufferedRank() int {
	if h.Buffered {
		return 1
	}
	return 0
}

// holdsBackAfter reports whether h may come before the line of a step that is later than the given one.
func (h *hit) holdsBackAfter(step int64) bool {
	if h.action == jobEnd {
		return !h.profile.Companion && step != event.NoStep
	}
	return (h.action.isSave() || h.phase == event.Custom) && h.step > step
}

// heldUntil counts the hits before the first line of a step after the given one.
func heldUntil(hits []hit, step int64) int {
	// farthest bounds the search, in a log of saves with no steps.
	const farthest = 1 << 14
	hits = hits[:min(len(hits), farthest)]
	for i := range hits {
		if h := &hits[i]; (h.Buffered || h.action.isSave()) && h.step > step {
			return i
		}
	}
	return len(hits)
}

// redate dates the steps among some hits, of which the first held them back. The
// step before those is last, which may be nil. The pace is zero if it is not known.
func redate(held []hit, last *hit, pace time.Duration) {
	holder := &held[0]
	saveBegan := saveStartIn(held)
	ended := map[int64]event.Time{}
	for i := range held {
		h := &held[i]
		if !h.Buffered || !h.timed() {
			continue
		}
		if at, repeated := ended[h.step]; repeated {
			h.at = at
			continue
		}
		hasLast := last != nil && last.timed()
		if hasLast && h.step <= last.step {
			continue
		}
		at := h.at
		perStep := cmp.Or(pace, h.length)
		switch {
		case saveBegan != 0 && hasLast:
			share := float64(h.step-last.step) / float64(holder.step-last.step)
			at = last.at.Add(time.Duration(share * float64(max(saveBegan.Sub(last.at), 0))))
		case saveBegan != 0:
			at = saveBegan.Add(-lengthOf(holder.step-h.step, pace))
		case perStep <= 0 || !holder.action.isSave() && h.step < holder.step:
			// An evaluation holds back only its own step.
		case hasLast && holder.action == phaseStart:
			at = max(last.at.Add(lengthOf(h.step-last.step, perStep)), holder.at)
		case hasLast:
			at = last.at.Add(lengthOf(h.step-last.step, perStep))
		case holder.action == phaseStart && holder.timed():
			at = holder.at.Add(perStep)
		}
		h.at = min(h.at, at)
		ended[h.step] = h.at
		last = h
	}
}

// saveStartIn returns when the save that held some steps back began, or zero. Its step had ended by then.
func saveStartIn(held []hit) event.Time {
	for i := range held {
		switch h := &held[i]; {
		case !h.action.isSave() || h.step != held[0].step:
		case h.action == saveStart && h.timed():
			return h.at
		case h.more.start != 0:
			return h.more.start
		}
	}
	return 0
}

// paceNear returns the median time for a step, from the step lines with nothing
// between them that come just before hits[at] or, failing those, just after it.
func paceNear(hits []hit, at int) (pace time.Duration, known bool) {
	// The steps that Forget keeps are enough, so a followed log gives the same pace.
	const wanted, reach = keptAround - 2, 1 << 10
	var paces []time.Duration
	for _, way := range []int{-1, 1} {
		for i := at; i >= max(at-reach, 1) && i < min(at+reach, len(hits)) && len(paces) < wanted; i += way {
			from := &hits[i-1]
			to := &hits[i]
			stepsOn := from.Rule == to.Rule && to.action.isStep() && to.step > from.step
			if stepsOn && from.timed() && to.timed() {
				paces = append(paces, to.at.Sub(from.at)/time.Duration(to.step-from.step))
			}
		}
		if len(paces) > 0 {
			return stats.Median(paces), true
		}
	}
	return 0, false
}
