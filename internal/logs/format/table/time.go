package table

import (
	"errors"
	"strings"

	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// timeColumn reads a column of times, and notes what only the whole of it shows.
type timeColumn struct {
	dates stamp.Dates
	// zoned and local say which kinds of time were seen.
	zoned, local bool
	// coarse is the first time that has lost its seconds.
	coarse     string
	coarseLine int
}

func (c *timeColumn) parse(text string, line int) (stamp.Stamp, error) {
	s, err := stamp.Parse(text)
	if errors.Is(err, stamp.ErrNotTime) {
		// Unix time may have a decimal comma or thousands marks.
		if n, notNumber := textio.ParseNumber(text); notNumber == nil {
			s.Exact, err = stamp.FromUnix(n)
		}
	}
	if err != nil {
		return s, err
	}
	if s.NoClock || s.Yearless {
		return s, stamp.ErrNotTime
	}
	if err := c.dates.Note(s, line); err != nil {
		return s, ambiguity("%v", err)
	}
	rounded := s.NoSeconds || stamp.IsRounded(text)
	if rounded && c.coarse == "" {
		c.coarse = strings.Clone(text)
		c.coarseLine = line
	}
	if s.Exact != 0 {
		c.zoned = true
	} else {
		c.local = true
	}
	return s, nil
}
