// Package stamp reads every timestamp, and settles what a file's timestamps
// leave open: the order of day and month, the year, the zone, and a clock that
// goes back. Parse and Find share one grammar, so that the same text is the
// same instant in a cell, a flag and a line of a log.
package stamp

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
)

// Stamp is what a text says about a time. A line can have both kinds of time,
// a collector's and the program's own, which then give away the program's zone.
type Stamp struct {
	// Exact is the instant, if the text has a zone or is Unix time.
	Exact event.Time
	// Local is a wall clock of unknown zone, read as UTC.
	Local event.Time
	// Yearless says that the year of Local is only a placeholder.
	Yearless bool
	// NoDate says that Local is a time of day alone, on a placeholder date.
	NoDate bool
	// NoSeconds says that the text stops at the minute, and NoClock that it is only a date.
	NoSeconds, NoClock bool
	// written is set for a date such as 01/02/2026. If Doubtful, it is read month first until InOrder.
	written dayAndMonth
}

// IsZero reports whether s has no time of either kind.
func (s Stamp) IsZero() bool { return s.Exact == 0 && s.Local == 0 }

// Time returns Exact, or else Local.
func (s Stamp) Time() event.Time {
	if s.Exact != 0 {
		return s.Exact
	}
	return s.Local
}

// placeholderYear is a leap year, so that it has every day.
const placeholderYear = 2000

// The errors never quote the text, which may come from a log.
var (
	ErrNotTime    = errors.New("the time is neither Unix time nor a date with a time of day")
	ErrNoSuchDate = errors.New("the date is not in the calendar")
)

// Parse reads a text that is one timestamp and nothing else: a date, with or
// without a time of day, or Unix time in seconds to nanoseconds.
func Parse(text string) (Stamp, error) {
	if at, ok := parsePlain(text); ok {
		return Stamp{Local: at}, nil
	}
	text = strings.TrimSpace(text)
	if strings.Contains(text, ":") {
		return parseDateAndClock([]byte(text))
	}
	problem := ErrNotTime
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		at, err := FromUnix(n)
		if err == nil {
			return Stamp{Exact: at}, nil
		}
		problem = err
	}
	date, before := dateAtEnd([]byte(text))
	if date.year == 0 || !isWeekdayOrNothing(before) {
		return Stamp{}, problem
	}
	s, err := combine(date, clock{})
	s.NoSeconds = true
	s.NoClock = true
	return s, err
}

// parsePlain is a short cut for 2006-01-02T15:04:05, of which a dump of Slurm's has millions.
func parsePlain(text string) (at event.Time, ok bool) {
	if len(text) != len(time.DateTime) {
		return 0, false
	}
	dateMarks := text[4] == '-' && text[7] == '-'
	clockMarks := text[13] == ':' && text[16] == ':'
	joined := text[10] == 'T' || text[10] == ' '
	if !dateMarks || !clockMarks || !joined {
		return 0, false
	}
	const notDigits = 100
	pair := func(i int) int {
		if !isDigit(text[i]) || !isDigit(text[i+1]) {
			return notDigits
		}
		return 10*int(text[i]-'0') + int(text[i+1]-'0')
	}
	year := pair(2)
	if pair(0) != 20 || year == notDigits {
		return 0, false
	}
	hour := pair(11)
	minute := pair(14)
	second := pair(17)
	if hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	at, ok = midnight(2000+year, pair(5), pair(8))
	return at.Add(time.Duration(3600*hour+60*minute+second) * time.Second), ok
}

func parseDateAndClock(text []byte) (Stamp, error) {
	for colon, c := range text {
		if c != ':' {
			continue
		}
		date, clock, before, after := around(text, colon)
		if date.month == 0 {
			continue
		}
		if len(after) > 0 || !isWeekdayOrNothing(before) {
			break
		}
		return combine(date, clock)
	}
	return Stamp{}, ErrNotTime
}

var roundedNumber = regexp.MustCompile(`^\d(?:[.,]\d{1,5})?[Ee]\+?\d+$`)

// IsRounded reports whether a text is Unix time that a spreadsheet has cut to a few digits, such as 1.76723E+09.
func IsRounded(text string) bool {
	return strings.ContainsAny(text, "Ee") && roundedNumber.MatchString(text)
}

// FromUnix tells seconds, milliseconds, microseconds and nanoseconds apart by their size.
func FromUnix(n float64) (event.Time, error) {
	// Between the years 2000 and 2099, Unix seconds lie within these bounds.
	const least, most = 9e8, 5e9
	for _, perSecond := range [...]float64{1e3, 1e6, 1e9} {
		if seconds := n / perSecond; seconds > least && seconds < most {
			return event.FromSeconds(seconds)
		}
	}
	return event.FromSeconds(n)
}

// Find reads the first timestamp of a line that has a zone, and the first that
// has none. It is stricter than Parse, since a line is full of other numbers:
// it takes no Unix time, no time without seconds, and no date such as 26/01/05,
// which loggers write in three orders. A line with no timestamp gives a zero
// Stamp, with ErrNoSuchDate if it has one for a day such as 30 February.
func Find(line []byte) (found Stamp, problem error) {
	for from := 0; found.Local == 0 && !found.Doubtful(); {
		i := bytes.IndexByte(line[from:], ':')
		if i < 0 {
			break
		}
		colon := from + i
		from = colon + 1
		if !hasShape(line[colon:], ":00:00") {
			continue
		}
		date, clock, _, after := around(line, colon)
		if date.month == 0 || date.shortYear || clock.noSeconds {
			continue
		}
		from = len(line) - len(after)
		s, err := combine(date, clock)
		switch {
		case errors.Is(err, ErrNoSuchDate):
			problem = err
		case err != nil:
		case found.Exact == 0:
			found = s
		case s.Local != 0:
			s.Exact = found.Exact
			found = s
		}
	}
	if found.IsZero() {
		return found, problem
	}
	return found, nil
}

// around reads the timestamp whose hour ends at a colon, and returns the text
// on either side of it. The month is zero if there is none.
func around(text []byte, colon int) (d date, c clock, before, after []byte) {
	before, hour := cutLast(text[:colon], isDigit)
	if len(hour) == 0 || len(hour) > 2 {
		return date{}, c, nil, nil
	}
	c, after, ok := readClock(number(hour), text[colon:])
	if !ok {
		return date{}, c, nil, nil
	}
	d, before = dateAtEnd(trimJoint(before))
	if d.year != 0 {
		c.offset, c.zoned, after = readZone(after)
	} else if d.namedMonth {
		after = readZoneAndYear(after, &d, &c)
	}
	return d, c, before, after
}

func combine(d date, c clock) (Stamp, error) {
	s := Stamp{Yearless: d.year == 0, NoSeconds: c.noSeconds, written: d.written}
	if s.Yearless {
		d.year = placeholderYear
	}
	start, exists := midnight(d.year, d.month, d.day)
	if !exists {
		if _, err := event.FromTime(time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)); err != nil {
			return Stamp{}, err
		}
		return Stamp{}, ErrNoSuchDate
	}
	if s.Doubtful() {
		swapped, _ := midnight(d.year, d.day, d.month)
		s.written.daysIfSwapped = int16(swapped.Sub(start) / oneDay)
	}
	wall := start.Add(c.sinceMidnight)
	if !c.zoned || c.ofMachine {
		s.Local = wall
	}
	if !c.zoned {
		return s, nil
	}
	var err error
	if s.Exact, err = event.FromTime(wall.Add(-c.offset).UTC()); err != nil {
		return Stamp{}, err
	}
	return s, nil
}
