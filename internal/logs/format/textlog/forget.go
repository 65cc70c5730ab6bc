package textlog

import (
	"slices"
	"time"
)

const (
	// keptAround is how many steps stay on each side of anything else, for the clock and the pace to be judged there.
	keptAround = 8
	// keptEvery bounds the time between the steps that stay, so that no gap looks like a change of the clock.
	keptEvery = 10 * time.Minute
	// keptOfLoop is about how many step lines of an inferred format or a bar stay.
	keptOfLoop = 256
)

// Forget drops the steps that lie deep in a steady run of steps with their own
// times. No later line can change those, and no later line depends on them.
func (s *scanner) Forget() {
	if s.window != nil {
		return // the hits may yet be made anew
	}
	if slices.ContainsFunc(s.hits, func(h hit) bool { return h.inLoop }) {
		s.hits = s.forgetter.thin(s.hits, keptOfLoop)
	}
	s.settled = min(s.settled, len(s.hits))
	from := max(s.settled-2*keptAround, 0)
	kept := s.hits[:from]
	var waiting []hit
	steady := 0
	for i := from; i < len(s.hits); i++ {
		h := s.hits[i]
		if n := len(waiting); n == 0 || !h.followsSteadily(&waiting[n-1]) {
			kept = append(kept, waiting...)
			waiting = waiting[:0]
			steady = 0
		}
		waiting = append(waiting, h)
		if steady++; len(waiting) <= keptAround {
			continue
		}
		oldest := waiting[0]
		waiting = append(waiting[:0], waiting[1:]...)
		if steady <= 2*keptAround || waiting[0].shown().Sub(kept[len(kept)-1].shown()) > keptEvery {
			kept = append(kept, oldest)
		} else {
			kept[len(kept)-1].forgotten += 1 + oldest.forgotten
		}
	}
	kept = append(kept, waiting...)
	if len(kept) < cap(kept)/4 {
		kept = append([]hit(nil), kept...)
	}
	s.hits = kept
	s.settled = len(kept)
}

func (h *hit) followsSteadily(last *hit) bool {
	sameLines := h.Rule == last.Rule && h.total == last.total
	if !h.action.isStep() || h.inLoop || !sameLines {
		return false
	}
	haveOwnTimes := h.hasStamp() && !last.borrowed
	if !haveOwnTimes || h.more != noMore {
		return false
	}
	return h.step > last.step && h.Exact >= last.Exact && h.Local >= last.Local
}
