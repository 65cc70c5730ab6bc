package fleet

import (
	"time"

	"chiphours/internal/event"
)

// Level is the share of its accelerators that an allocation held from a time on.
type Level struct {
	From  event.Time
	Share float64
}

// HeldFor returns how long all its accelerators would take to come to what it held in a part of its time.
func (a *Allocation) HeldFor(part event.Interval) time.Duration {
	if len(a.Levels) == 0 {
		return part.Length()
	}
	var held float64
	for i, level := range a.Levels {
		during := event.Interval{Start: level.From, End: event.Forever}
		if i+1 < len(a.Levels) {
			during.End = a.Levels[i+1].From
		}
		held += level.Share * float64(during.Clip(part).Length())
	}
	return time.Duration(held)
}

// Merge makes one of two copies of a node's size, whichever comes first.
func (s Size) Merge(other Size) Size {
	s.End = max(s.End, other.End)
	s.IsOpen = s.IsOpen && other.IsOpen
	s.Accelerators = max(s.Accelerators, other.Accelerators)
	s.Model = max(s.Model, other.Model)
	s.CardShare = max(s.CardShare, other.CardShare)
	return s
}
