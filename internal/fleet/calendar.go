package fleet

import (
	"math/bits"
	"strconv"
	"time"

	"chiphours/internal/event"
)

// Unit is "day", "week" or "month".
type Unit string

// The units.
const (
	Day   Unit = "day"
	Week  Unit = "week"
	Month Unit = "month"
)

// Around returns the day, week or month that holds an instant. A week begins on Monday.
func (u Unit) Around(at event.Time, zone *time.Location) event.Interval {
	local := at.UTC().In(zone)
	year, month, day := local.Date()
	months := 0
	days := 1
	switch u {
	case Week:
		day -= (int(local.Weekday()) + 6) % 7
		days = 7
	case Month:
		day = 1
		months = 1
		days = 0
	default:
	}
	return event.Interval{Start: midnight(year, month, day, zone), End: midnight(year, month+time.Month(months), day+days, zone)}
}

// midnight is the first instant of a day, also where the clocks skip its first hour.
func midnight(year int, month time.Month, day int, zone *time.Location) event.Time {
	at := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if at.Hour() > 12 {
		_, at = at.ZoneBounds()
	}
	return event.FromClock(at)
}

// Name is that of the unit that begins at an instant: a month's number, or else a date.
func (u Unit) Name(start event.Time, zone *time.Location) string {
	if u == Month {
		return start.UTC().In(zone).Format("2006-01")
	}
	return start.UTC().In(zone).Format(time.DateOnly)
}

// SizeClass names a count of accelerators by the power of two at or above it, which is also its order.
// The name is empty for UnknownCount.
func SizeClass(n int) (name string, order int) {
	if n <= 2 {
		return []string{"", "0", "1", "2"}[n-UnknownCount], n
	}
	upper := 1 << bits.Len(uint(n-1))
	return strconv.Itoa(upper/2+1) + "-" + strconv.Itoa(upper), upper
}
