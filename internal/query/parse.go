// Package query reads the times and lengths that people give in flags and queries.
package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// Time reads a timestamp or a date. A time with no zone is in the given one.
func Time(text string, zone *time.Location) (event.Time, error) {
	if text == "now" {
		return event.FromClock(time.Now()), nil
	}
	s, err := stamp.Parse(text)
	if errors.Is(err, stamp.ErrNotTime) || s.Yearless {
		return 0, fmt.Errorf("%q is not RFC 3339 (2026-01-02T15:04:05Z), a date or Unix seconds", text)
	} else if err != nil {
		return 0, fmt.Errorf("%q: %w", text, err)
	}
	order, err := s.OrderAlone()
	if err != nil {
		return 0, fmt.Errorf("%q %w; put the year first, as in 2026-01-02", text, err)
	}
	if s = s.InOrder(order); s.Exact != 0 {
		return s.Exact, nil
	}
	at, _ := stamp.InZone(s.Local, zone)
	return at, nil
}

// Interval reads FROM/TO.
func Interval(text string, zone *time.Location) (i event.Interval, err error) {
	from, to, found := strings.Cut(text, "/")
	if !found {
		return i, fmt.Errorf("%q is not FROM/TO", text)
	}
	if i.Start, err = Time(from, zone); err != nil {
		return i, err
	}
	if i.End, err = Time(to, zone); err == nil && i.End <= i.Start {
		err = fmt.Errorf("%q does not end after it starts", text)
	}
	return i, err
}

var leadingDays = regexp.MustCompile(`^([\d.]+)d(.*)$`)

// Duration reads Go's durations, days, and bare seconds.
func Duration(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		days := "0"
		rest := text
		if m := leadingDays.FindStringSubmatch(text); m != nil {
			days = m[1]
			rest = cmp.Or(m[2], "0")
		}
		wholeDays, daysErr := strconv.ParseFloat(days, 64)
		d, restErr := time.ParseDuration(rest)
		seconds = wholeDays*24*3600 + d.Seconds()
		err = errors.Join(daysErr, restErr)
	}
	const century = 100 * 365 * 24 * 3600
	if err != nil || !(seconds >= 0 && seconds <= century) {
		return 0, errors.New("want a length of time such as 250ms, 90s, 1h30m or 2d")
	}
	return time.Duration(math.Round(seconds * float64(time.Second))), nil
}

// Labels reads a list of KEY=VALUE.
func Labels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		labels[key] = value
	}
	return labels, textio.CheckLabels(labels)
}

// Period reads a month such as 2026-04, or else two times. What is empty is left zero. An error begins with the name of what is wrong.
func Period(from, to, month string, zone *time.Location) (period event.Interval, err error) {
	if month != "" {
		first, err := time.Parse("2006-1", month)
		if from != "" || to != "" {
			return period, errors.New("month cannot go with from or to")
		} else if err != nil {
			return period, fmt.Errorf("month: %q is not one such as 2026-04", month)
		}
		from = first.Format(time.DateOnly)
		to = first.AddDate(0, 1, 0).Format(time.DateOnly)
	}
	if from != "" {
		if period.Start, err = Time(from, zone); err != nil {
			return period, fmt.Errorf("from: %w", err)
		}
	}
	if to != "" {
		if period.End, err = Time(to, zone); err != nil {
			return period, fmt.Errorf("to: %w", err)
		}
		if period.End <= period.Start {
			return period, errors.New("to must be after from")
		}
	}
	return period, nil
}
