package review

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

const day = 24 * time.Hour

func isCalendar(grouping string) bool {
	unit := fleet.Unit(grouping)
	return unit == fleet.Day || unit == fleet.Week || unit == fleet.Month
}

// closedPeriod takes an open side from the jobs and the outages.
func (t *Tally) closedPeriod() event.Interval {
	span := t.extent.Span
	if span.Start == 0 {
		for _, outage := range t.extent.Outages {
			span = span.Cover(outage.Interval)
		}
	}
	asked := t.query.Period
	period := event.Interval{Start: cmp.Or(asked.Start, span.Start, asked.End), End: cmp.Or(asked.End, span.End)}
	if asked.Start == 0 {
		period.Start = min(period.Start, period.End)
	}
	period.End = max(period.End, period.Start)
	return period
}

// periodBefore is as many months, or else days, or else as long. It is empty unless the records reach back over it:
// a month's dump also holds the jobs that began before it, which are only a part of the month before.
func (t *Tally) periodBefore() event.Interval {
	if t.query.Period.Start == 0 || t.period.Length() == 0 {
		return event.Interval{}
	}
	zone := t.query.Zone
	start := t.period.Start.UTC().In(zone)
	end := t.period.End.UTC().In(zone)
	isWhole := func(unit fleet.Unit) bool {
		return unit.Around(t.period.Start, zone).Start == t.period.Start && unit.Around(t.period.End, zone).Start == t.period.End
	}
	from := start.Add(-t.period.Length())
	if isWhole(fleet.Month) {
		from = start.AddDate(start.Year()-end.Year(), int(start.Month()-end.Month()), 0)
	} else if isWhole(fleet.Day) {
		from = start.AddDate(0, 0, -int(t.period.Length().Round(day)/day))
	}
	before := event.Interval{Start: event.FromClock(from), End: t.period.Start}
	reached := cmp.Or(t.extent.Recorded.Start, t.extent.Span.Start)
	if reached == 0 || reached >= before.End {
		return event.Interval{}
	}
	if reached.Sub(before.Start) > before.Length()/partlyCovered {
		t.uncompared = before
		return event.Interval{}
	}
	return before
}

// partlyCovered is the part of a period, as one in so many, that may have no records without a warning.
const partlyCovered = 4

// A calendar cuts a period into days, weeks or months, of which the first and the last may be partial.
type calendar struct {
	unit   fleet.Unit
	bounds []event.Time
	// last is where the last split began. Jobs mostly come in order of time.
	last int
}

func newCalendar(unit fleet.Unit, period event.Interval, zone *time.Location) calendar {
	c := calendar{unit: unit, bounds: []event.Time{period.Start}}
	for at := period.Start; at < period.End; {
		at = min(unit.Around(at, zone).End, period.End)
		c.bounds = append(c.bounds, at)
	}
	return c
}

// trendUnit gives a chart a readable number of bars.
func trendUnit(period event.Interval) fleet.Unit {
	const maxBars = 70
	switch {
	case period.Length() <= maxBars*day:
		return fleet.Day
	case period.Length() <= maxBars*7*day:
		return fleet.Week
	default:
		return fleet.Month
	}
}

func (c *calendar) len() int { return len(c.bounds) - 1 }

func (c *calendar) at(i int) event.Interval {
	return event.Interval{Start: c.bounds[i], End: c.bounds[i+1]}
}

func (c *calendar) name(i int, zone *time.Location) string {
	return c.unit.Name(c.unit.Around(c.bounds[i], zone).Start, zone)
}

// split takes some time within the period.
func (c *calendar) split(bounds event.Interval) iter.Seq2[int, event.Interval] {
	return func(yield func(int, event.Interval) bool) {
		for i := c.find(bounds.Start); i < c.len() && touches(bounds, c.at(i)); i++ {
			if !yield(i, bounds.Clip(c.at(i))) {
				return
			}
		}
	}
}

// find returns the index of the last bound that is not after a time.
func (c *calendar) find(at event.Time) int {
	if c.last < c.len() && c.bounds[c.last] <= at && at < c.bounds[c.last+1] {
		return c.last
	}
	i, isBound := slices.BinarySearch(c.bounds, at)
	if !isBound {
		i--
	}
	c.last = i
	return i
}
