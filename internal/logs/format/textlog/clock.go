package textlog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// clock says what is still unknown about a file's times.
type clock struct {
	yearGuessed bool
	// undated says that the stamps are times of day.
	undated bool
	// datesInDoubt says that some stamps were dropped, since nothing settles the order of day and month.
	datesInDoubt bool
	// onlyWall says that the file has only a wall clock, which is in zone if that is not nil.
	onlyWall bool
	zone     *time.Location
	// offset is that of the wall clock, if the file has one and showed it.
	offset   *time.Duration
	jumps    stamp.Jumps
	warnings []string
}

// upTo describes the clock as it was at a line.
func (c *clock) upTo(line uint32) segment.Clock {
	passed := slices.DeleteFunc(slices.Clone(c.jumps), func(j stamp.Jump) bool { return j.Line > line })
	return segment.Clock{
		Wall: c.onlyWall, ZoneUnknown: c.onlyWall && c.zone == nil,
		YearGuessed: c.yearGuessed, Offset: c.offset, SetBack: passed.Total(),
	}
}

// settleClock sets the time of every hit that has a stamp, all on one clock,
// and returns the time of the file's opening stamp on that clock too.
func settleClock(hits []hit, opening stamp.Stamp, text format.Text) (c clock, opened event.Time) {
	first := newHit(&Rule{}, 1)
	first.Stamp = opening
	all := make([]*hit, 0, len(hits)+1)
	if !opening.IsZero() {
		all = append(all, &first)
	}
	for i := range hits {
		// A record with an epoch start and a duration was printed when it ended.
		h := &hits[i]
		if h.more.start != 0 && (h.Exact == 0 || h.borrowed) {
			if h.borrowed {
				h.Stamp = stamp.Stamp{}
				h.borrowed = false
			}
			h.Exact = h.more.start.Add(max(h.length, 0))
		}
		if !h.IsZero() {
			all = append(all, h)
		}
	}
	if err := supplyOrder(all, text.DateOrder); err != nil {
		c.datesInDoubt = true
		c.warnings = append(c.warnings, fmt.Sprintf("%s: %v", text.File, err))
	}
	if c.undated = keepOneKind(all); c.undated {
		dropUnixTimes(hits)
	}
	all = slices.DeleteFunc(all, func(h *hit) bool { return h.IsZero() })
	supplyHalfDays(all, c.undated)
	c.yearGuessed = supplyYears(all, text.LastWritten())
	hasExact := slices.ContainsFunc(all, func(h *hit) bool { return h.Exact != 0 && h != &first && !h.borrowed })
	hasLocal := slices.ContainsFunc(all, func(h *hit) bool { return h.Local != 0 })
	stepRule := commonestStepRule(all)
	if c.onlyWall = hasLocal && !hasExact; c.onlyWall {
		if !c.undated {
			c.zone = text.Zone
		}
		all = slices.DeleteFunc(all, func(h *hit) bool { return h.Local == 0 })
	} else if offset := supplyZone(all); hasLocal {
		c.offset = &offset
	}
	points := make([]stamp.Point, len(all))
	for i, h := range all {
		points[i] = stamp.Point{Time: h.at, Step: event.NoStep, Line: h.line, Starts: h.opens()}
		if c.onlyWall {
			points[i].Time = h.Local
		}
		if h.Rule == stepRule && !h.borrowed {
			points[i].Step = h.step
		}
	}
	if c.onlyWall {
		c.jumps = stamp.WallClock{Zone: c.zone}.Convert(points)
	}
	for i, h := range all {
		h.at = points[i].Time
	}
	if jumps := stamp.Repair(points); len(jumps) > 0 {
		c.jumps = append(c.jumps, jumps...)
		for i, h := range all {
			h.moveBy(points[i].Time.Sub(h.at))
		}
	}
	c.warnings = append(c.warnings, c.jumps.Warnings(text.File)...)
	return c, first.at
}

// keepOneKind drops either the times of day or the dated stamps, since they cannot be put
// on one clock. It reports whether it kept the times of day, which it does if the steps have those.
func keepOneKind(all []*hit) (undated bool) {
	var balance, ofSteps int
	for _, h := range all {
		vote := -1
		if h.NoDate {
			vote = 1
		} else if h.IsZero() {
			continue
		}
		if balance += vote; h.Rule != nil && h.action.isStep() {
			ofSteps += vote
		}
	}
	undated = cmp.Or(ofSteps, balance) > 0
	for _, h := range all {
		if h.NoDate != undated {
			h.Stamp = stamp.Stamp{}
		}
	}
	return undated
}

// supplyHalfDays gives times of day their days, and a clock of twelve hours its afternoons.
func supplyHalfDays(all []*hit, undated bool) {
	var times []*event.Time
	for _, h := range all {
		if h.Local != 0 && h.Exact == 0 {
			times = append(times, &h.Local)
		}
	}
	if undated {
		stamp.CountDays(times, segment.NoDate)
	} else {
		stamp.FindAfternoons(times)
	}
}

// dropUnixTimes keeps those of a few lines off a clock that has no date.
func dropUnixTimes(hits []hit) {
	for i := range hits {
		h := &hits[i]
		h.Exact = 0
		if h.more.start != 0 {
			h.more = new(*h.more)
			h.more.start = 0
		}
	}
}

// moveBy moves all of a hit's times.
func (h *hit) moveBy(d time.Duration) {
	h.at = h.at.Add(d)
	if h.more.start != 0 {
		h.more = new(*h.more)
		h.more.start = h.more.start.Add(d)
	}
}

// commonestStepRule returns the rule to follow the steps by, since a step line and a bar may count differently.
func commonestStepRule(all []*hit) (best *Rule) {
	counts := map[*Rule]int{}
	for _, h := range all {
		if !h.action.isStep() || h.borrowed {
			continue
		}
		if counts[h.Rule]++; counts[h.Rule] > counts[best] {
			best = h.Rule
		}
	}
	return best
}

// supplyYears gives each stamp that lacks a year the one that puts it nearest
// to its neighbour. If none has a year, it guesses from when the file was written.
func supplyYears(all []*hit, written time.Time) (guessed bool) {
	pivot := slices.IndexFunc(all, func(h *hit) bool { return h.Exact != 0 || !h.Yearless })
	if guessed = pivot < 0 && len(all) > 0; guessed {
		pivot = len(all) - 1
		// The last line lies before the file was written, give or take a time zone.
		const halfYear = 181 * 24 * time.Hour
		last := all[pivot]
		last.Local = stamp.InYearNearest(last.Local, event.Time(written.Add(-halfYear).UnixNano()))
		last.Yearless = false
	}
	date := func(h, neighbour *hit) {
		if h.Yearless && h.Exact != 0 {
			h.Local = stamp.InYearNearest(h.Local, h.Exact)
		} else if h.Yearless {
			h.Local = stamp.InYearNearest(h.Local, max(neighbour.Exact, neighbour.Local))
		}
	}
	for i := max(pivot, 0); i < len(all); i++ {
		date(all[i], all[max(i-1, 0)])
	}
	for i := pivot - 1; i >= 0; i-- {
		date(all[i], all[i+1])
	}
	return guessed
}

// sameMoment is how far apart a line's two stamps may be to tell its zone.
const sameMoment = 2 * time.Minute

// supplyZone converts local stamps by the offset that the nearest earlier line
// with both kinds shows, so it follows a change to or from summer time. It
// returns the last offset.
func supplyZone(all []*hit) (offset time.Duration) {
	offset = firstOffset(all)
	for _, h := range all {
		if h.Local == 0 {
			h.at = h.Exact
			continue
		}
		if h.Exact != 0 {
			if shown, rest := stamp.ZoneOffset(h.Local, h.Exact); rest < sameMoment {
				offset = shown
			}
		}
		// The program's own stamp is not delayed by buffering, but may be only whole seconds.
		h.at = h.Local.Add(-offset)
		late := h.Exact.Sub(h.at)
		// So may a collector's, which can then seem to come first.
		collectorIsCoarse := h.Exact%event.Time(time.Second) < event.Time(time.Millisecond) && late > -time.Second
		ownIsCoarse := h.Local%event.Time(time.Second) == 0 && late < time.Second
		ownIsImplausible := late < 0 && !collectorIsCoarse || late > time.Hour
		if h.Exact != 0 && (ownIsImplausible || ownIsCoarse) {
			h.at = h.Exact
		}
	}
	return offset
}

// firstOffset takes the offset from a line with both kinds of stamp, or else
// from the two neighbouring lines that come closest to being one.
func firstOffset(all []*hit) (offset time.Duration) {
	closest := time.Hour
	for i, h := range all {
		for _, other := range all[max(i-1, 0):min(i+2, len(all))] {
			if h.Local == 0 || other.Exact == 0 {
				continue
			}
			shown, rest := stamp.ZoneOffset(h.Local, other.Exact)
			if other == h && rest < sameMoment {
				return shown
			} else if rest < closest {
				offset = shown
				closest = rest
			}
		}
	}
	return offset
}
