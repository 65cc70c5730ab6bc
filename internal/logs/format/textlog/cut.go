package textlog

import (
	"time"

	"chiphours/internal/event"
)

// echoWithin is how far apart two ranks may print the same line.
const echoWithin = 30 * time.Second

// attempt tracks the lines of one start, to tell where those of the next begin.
type attempt struct {
	stepped    bool
	lastStepAt event.Time
	ended      bool
	endedAt    event.Time
	// opened holds when each writer printed each of the lines that open an attempt.
	opened map[opener]event.Time
	rules  map[*Rule]bool
	// lastOpenedAt is the time of the latest of those lines.
	lastOpenedAt event.Time
	restored     bool
}

type opener struct {
	rule   *Rule
	writer *writer
}

// opens reports whether only a new attempt prints h.
func (h *hit) opens() bool {
	return h.action.isStart() || h.action == restoreStart
}

// setsUp reports whether h belongs with the start that follows it.
func (h *hit) setsUp() bool {
	isSetUpPhase := h.phase != event.NoPhase && h.phase != event.Custom
	return h.action == setting || h.action.isRestore() || isSetUpPhase
}

// cutAtStarts cuts a file's hits where the program starts again, leaving out lines that a lagging rank printed late.
func cutAtStarts(hits []hit) (all [][]hit) {
	var s attempt
	kept := hits[:0]
	from := 0
	settled := 0
	for _, h := range hits {
		if h.opens() && s.isLate(&h) {
			continue
		}
		if h.opens() && s.isOver(&h) {
			if h.origin >= event.Launcher || !s.stepped && !s.ended {
				settled = len(kept)
			}
			all = append(all, kept[from:settled])
			from = settled
			s = attempt{}
		}
		s.note(&h)
		kept = append(kept, h)
		if !h.setsUp() {
			settled = len(kept)
		}
		settled = max(settled, from)
	}
	return append(all, kept[from:])
}

// isLate recognises an opening line that reached the file after other ranks had begun stepping.
func (s *attempt) isLate(h *hit) bool {
	if !s.stepped || s.ended || h.implied {
		return false
	}
	if h.timed() {
		// A clock that was set back an hour makes a real restart look late too.
		return h.at < s.lastStepAt && s.rules[h.Rule] && s.nearOpening(h)
	}
	_, repeated := s.opened[opener{h.Rule, h.writer}]
	byOtherWriter := s.rules[h.Rule] && !repeated && h.writer != nil
	return byOtherWriter && (h.at == 0 || s.nearOpening(h))
}

func (s *attempt) nearOpening(h *hit) bool {
	for _, at := range s.opened {
		if h.at.Sub(at).Abs() <= 10*echoWithin {
			return true
		}
	}
	return false
}

// isOver reports whether an opening line begins the next attempt, and is not just another rank's copy of this one's.
func (s *attempt) isOver(h *hit) bool {
	earlier, repeated := s.opened[opener{h.Rule, h.writer}]
	switch {
	case s.stepped:
		return true
	case h.implied:
		return repeated
	case s.ended:
		// When one rank fails at once, the others are still starting.
		return repeated || h.origin >= event.Launcher || h.at.Sub(s.endedAt) > echoWithin
	case h.action == restoreStart && s.restored:
		return false // a program may load weights and then a checkpoint
	case repeated:
		return earlier != 0 && h.at.Sub(earlier) > echoWithin
	default:
		// A pod or process has a new name after a restart, as if it were another rank.
		return s.rules[h.Rule] && s.lastOpenedAt != 0 && h.at.Sub(s.lastOpenedAt) > 4*echoWithin
	}
}

func (s *attempt) note(h *hit) {
	switch {
	case h.opens():
		if s.opened == nil {
			s.opened, s.rules = map[opener]event.Time{}, map[*Rule]bool{}
		}
		if key := (opener{h.Rule, h.writer}); s.opened[key] == 0 {
			s.opened[key], s.rules[h.Rule] = h.at, true
		}
		s.lastOpenedAt = max(s.lastOpenedAt, h.at)
		s.restored = s.restored && h.action != restoreStart
	case h.action == restoreEnd:
		s.restored = true
	case h.action.isStep():
		s.stepped = true
		s.ended = false
		s.lastStepAt = max(s.lastStepAt, h.at)
	case h.action == jobEnd:
		s.ended = true
		s.endedAt = max(s.endedAt, h.at)
	}
}
