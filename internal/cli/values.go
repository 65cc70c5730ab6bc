package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the binary must not depend on the machine's zone files

	"chiphours/internal/event"
)

// parseTime reads RFC 3339, a date, or Unix seconds. A time with no zone is in the given one.
func parseTime(text string, zone *time.Location) (event.Time, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		return event.FromSeconds(seconds)
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), zone); err == nil {
			return event.FromTime(t)
		}
	}
	return 0, fmt.Errorf("%q is not RFC 3339 (2026-01-02T15:04:05Z), a date or Unix seconds", text)
}

func parseInterval(text string, zone *time.Location) (i event.Interval, err error) {
	from, to, found := strings.Cut(text, "/")
	if !found {
		return i, fmt.Errorf("%q is not FROM/TO", text)
	}
	if i.Start, err = parseTime(from, zone); err != nil {
		return i, err
	}
	if i.End, err = parseTime(to, zone); err == nil && i.End <= i.Start {
		err = fmt.Errorf("%q does not end after it starts", text)
	}
	return i, err
}

// durationFlag accepts Go's durations, days, and bare seconds.
type durationFlag struct{ value *time.Duration }

var leadingDays = regexp.MustCompile(`^([\d.]+)d(.*)$`)

func (f durationFlag) Set(text string) error {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		days, rest := "0", text
		if m := leadingDays.FindStringSubmatch(text); m != nil {
			days, rest = m[1], m[2]+"0s"
		}
		wholeDays, daysErr := strconv.ParseFloat(days, 64)
		d, restErr := time.ParseDuration(rest)
		seconds, err = wholeDays*24*3600+d.Seconds(), errors.Join(daysErr, restErr)
	}
	const century = 100 * 365 * 24 * 3600
	if err != nil || !(seconds >= 0 && seconds <= century) {
		return errors.New("want a length of time such as 250ms, 90s, 1h30m or 2d")
	}
	*f.value = time.Duration(math.Round(seconds * float64(time.Second)))
	return nil
}

func (f durationFlag) String() string {
	if *f.value == 0 {
		return "0"
	}
	return fmt.Sprintf("%gs", f.value.Seconds())
}

func (durationFlag) Type() string { return "duration" }

// zoneFlag accepts a name from the IANA database or an offset.
type zoneFlag struct{ zone **time.Location }

func (f zoneFlag) Set(text string) (err error) {
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, offset := t.Zone()
			*f.zone = time.FixedZone(t.Format("-07:00"), offset)
			return nil
		}
	}
	if *f.zone, err = time.LoadLocation(text); err != nil {
		return errors.New("want a zone such as Europe/Zurich, UTC, Local or +02:00")
	}
	return nil
}

func (f zoneFlag) String() string {
	if *f.zone == nil {
		return ""
	}
	return (*f.zone).String()
}

func (zoneFlag) Type() string { return "zone" }
