package format

import (
	"time"

	"chiphours/internal/event"
)

// ZoneStep divides the offset of every time zone.
const ZoneStep = 15 * time.Minute

// ZoneOffset returns how far ahead of UTC a wall clock is, given its reading
// and the true time at about the same moment, and how far apart that leaves
// the two. A distance of more than ZoneStep means that no zone fits.
func ZoneOffset(local, exact event.Time) (offset, distance time.Duration) {
	offset = min(max(local.Sub(exact).Round(ZoneStep), -12*time.Hour), 14*time.Hour)
	return offset, (local.Sub(exact) - offset).Abs()
}

// InYearNearest moves t, keeping its date and time of day, to the year that brings it closest to near.
func InYearNearest(t, near event.Time) event.Time {
	calendar := t.UTC()
	best := t
	for _, year := range []int{-1, 0, 1} {
		moved, err := event.FromTime(calendar.AddDate(near.UTC().Year()+year-calendar.Year(), 0, 0))
		if err == nil && moved.Sub(near).Abs() < best.Sub(near).Abs() {
			best = moved
		}
	}
	return best
}
