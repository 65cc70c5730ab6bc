package query

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"chiphours/internal/event"
)

// PeriodParameters are those that PagePeriod reads.
var PeriodParameters = []string{"period", "month", "from", "to", "through"}

// A Preset is a period that moves with the clock.
type Preset struct{ Name, Title string }

// Presets are those that a page offers. Any other length of time is a period too.
var Presets = []Preset{
	{"24h", "24 hours"}, {"7d", "7 days"}, {"30d", "30 days"}, {thisMonth, "This month"}, {lastMonth, "Last month"},
}

const (
	thisMonth = "this-month"
	lastMonth = "last-month"
	// presetStep is how far a preset moves at a time. A fleet's figures are exact for periods that are cut so.
	presetStep = 15 * time.Minute
)

// IsPreset reports whether a name is one of Presets.
func IsPreset(name string) bool {
	return slices.ContainsFunc(Presets, func(p Preset) bool { return p.Name == name })
}

// PagePeriod reads a page's period, in the zone of now: a preset, or what Period reads.
// "through" is its last day, in place of "to".
func PagePeriod(values url.Values, now time.Time) (event.Interval, error) {
	from := values.Get("from")
	to := values.Get("to")
	month := values.Get("month")
	if through := values.Get("through"); through != "" {
		last, err := time.Parse(time.DateOnly, through)
		if err != nil {
			return event.Interval{}, fmt.Errorf("through: %q is not a day such as 2026-04-30", through)
		} else if to != "" {
			return event.Interval{}, errors.New("through cannot go with to")
		}
		to = last.AddDate(0, 0, 1).Format(time.DateOnly)
	}
	name := values.Get("period")
	if name == "" {
		for _, side := range []*string{&from, &to} {
			if *side == "now" {
				*side = now.UTC().Format(time.RFC3339Nano)
			}
		}
		return Period(from, to, month, now.Location())
	} else if from+to+month != "" {
		return event.Interval{}, errors.New("period cannot go with month, from, to or through")
	}
	return presetPeriod(name, now)
}

// presetPeriod does not reach far past now, since the period before is as long, and would be compared with a part.
func presetPeriod(name string, now time.Time) (event.Interval, error) {
	end := now.Truncate(presetStep).Add(presetStep)
	start := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, now.Location())
	switch name {
	case thisMonth:
	case lastMonth:
		end = start
		start = start.AddDate(0, -1, 0)
	default:
		length, err := Duration(name)
		if err != nil || length < time.Hour || length > now.Sub(time.Unix(0, 0)) {
			return event.Interval{}, fmt.Errorf("period: %q is not %s, %s, or a length from 1h up, such as 7d", name, thisMonth, lastMonth)
		}
		start = end.Add(-length)
	}
	return event.Interval{Start: event.FromClock(start), End: event.FromClock(end)}, nil
}
