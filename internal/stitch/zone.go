package stitch

import (
	"fmt"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/format"
)

// alignClocks puts every piece on UTC where that can be done. Those still
// marked Local afterwards keep their wall clock.
func alignClocks(pieces []*piece, zone *time.Location) {
	borrowYears(pieces)
	var exact, local []*piece
	for _, p := range pieces {
		switch {
		case !p.Local:
			exact = append(exact, p)
		case zone != nil:
			p.retime(inZone(zone))
			p.Local = false
		default:
			followClockChange(p)
			local = append(local, p)
		}
	}
	if len(exact) == 0 {
		return
	}
	for _, find := range []func(p, other *piece) (time.Duration, int){offsetBySteps, offsetByLaunch} {
		var solved []solution
		for _, p := range local {
			best, bestVotes := solution{Interval: p.Interval}, 0
			for _, other := range exact {
				if distance(p.Interval, other.Interval) <= 15*time.Hour {
					if offset, votes := find(p, other); votes > bestVotes {
						best.offset, bestVotes = offset, votes
					}
				}
			}
			if bestVotes > 0 {
				solved = append(solved, best)
			}
		}
		if len(solved) > 0 {
			applyNearest(local, solved)
			return
		}
	}
}

// solution is the offset of the wall clock during an interval of it.
type solution struct {
	event.Interval
	offset time.Duration
}

// applyNearest takes the logs that are given together to share one wall clock.
func applyNearest(local []*piece, solved []solution) {
	for _, p := range local {
		nearest := slices.MinFunc(solved, func(a, b solution) int {
			if a.Interval == p.Interval {
				return -1
			} else if b.Interval == p.Interval {
				return 1
			}
			return int(distance(a.Interval, p.Interval) - distance(b.Interval, p.Interval))
		})
		p.retime(func(t event.Time) event.Time { return t.Add(-nearest.offset) })
		p.Local = false
	}
}

// offsetBySteps finds the zone in which most of the steps that both pieces logged coincide.
func offsetBySteps(local, exact *piece) (offset time.Duration, votes int) {
	if local.steps == 0 || exact.steps == 0 {
		return 0, 0
	}
	slack, compared := tolerance(local, exact), 0
	tally := map[time.Duration]int{}
	compareSteps(local, exact, func(walls, times []event.Time) {
		compared++
		for _, wall := range walls {
			for _, t := range times {
				if shown, apart := format.ZoneOffset(wall, t); apart <= slack {
					if tally[shown]++; tally[shown] > votes {
						offset, votes = shown, tally[shown]
					}
				}
			}
		}
	})
	if 2*votes <= compared {
		return 0, 0
	}
	return offset, votes
}

// offsetByLaunch compares two records of one allocation: their ends if both
// have one, or else their starts, of which the log's follows the scheduler's.
func offsetByLaunch(local, exact *piece) (offset time.Duration, votes int) {
	if !shareLaunch(local.Launches, exact.Launches) && stem(local.File) != stem(exact.File) || local.Start == 0 || exact.Start == 0 {
		return 0, 0
	}
	if offset, apart := format.ZoneOffset(local.End, exact.End); apart < 2*time.Minute && local.has(event.JobEnd) && exact.has(event.JobEnd) {
		return offset, 2
	}
	lag := format.ZoneStep/2 - time.Minute
	if local.Trust == format.Scheduler {
		lag = -lag
	} else if exact.Trust != format.Scheduler {
		return 0, 0
	}
	if offset, apart := format.ZoneOffset(local.Start.Add(-lag), exact.Start); apart < format.ZoneStep {
		return offset, 1
	}
	return 0, 0
}

// inZone converts a wall clock, in the order of its file. Of the hour that
// occurs twice when summer time ends, it takes the pass that keeps time moving on.
func inZone(zone *time.Location) func(event.Time) event.Time {
	var latest event.Time
	return func(wall event.Time) event.Time {
		offsetAt := func(t event.Time) time.Duration {
			_, seconds := t.UTC().In(zone).Zone()
			return time.Duration(seconds) * time.Second
		}
		before, after := offsetAt(wall.Add(-24*time.Hour)), offsetAt(wall.Add(24*time.Hour))
		at := wall.Add(-before)
		if second := wall.Add(-after); offsetAt(second) == after && (offsetAt(at) != before || latest.Sub(at) > setBack) {
			at = second
		}
		latest = max(latest, at)
		return at
	}
}

// setBack is the least that a wall clock must fall, from one step to a higher one, to have been set back.
const setBack = 10 * time.Minute

// followClockChange keeps a wall clock of unknown zone moving on when summer
// time ends, and warns where its start may pass for a stall.
func followClockChange(p *piece) {
	var previous event.Event
	var changedAt uint32
	for _, e := range p.Events {
		if !e.IsStep() {
			continue
		}
		gap := e.Time.Sub(previous.Time)
		switch {
		case gap.Abs() < setBack || e.Step <= previous.Step || !mayChangeClocks(previous.Time):
		case gap < 0 && gap > -time.Hour && changedAt == 0:
			changedAt = e.Line
			p.Caveats = append(p.Caveats, fmt.Sprintf("%s:%d: the clock goes back, so summer time is taken to end there", e.File, e.Line))
		case gap >= time.Hour && gap < time.Hour+setBack:
			p.Caveats = append(p.Caveats, fmt.Sprintf("%s:%d: the hour's gap here may be the start of summer time rather than a stall; --timezone would settle it", e.File, e.Line))
		}
		previous = e
	}
	if changedAt == 0 {
		return
	}
	for i := range p.Events {
		if e := &p.Events[i]; e.Line >= changedAt {
			e.Time = e.Time.Add(time.Hour)
		}
	}
	p.measure()
}

// mayChangeClocks reports whether t is in the small hours of a Sunday in spring or autumn.
func mayChangeClocks(t event.Time) bool {
	wall := t.UTC()
	months := []time.Month{time.March, time.April, time.September, time.October, time.November}
	return wall.Weekday() == time.Sunday && wall.Hour() < 4 && slices.Contains(months, wall.Month())
}

// borrowYears moves the pieces that had no year to that of the nearest piece with one.
func borrowYears(pieces []*piece) {
	for _, p := range pieces {
		if !p.YearGuessed || p.Start == 0 {
			continue
		}
		years, nearest := 0, 60*24*time.Hour
		for _, dated := range pieces {
			if dated.YearGuessed || dated.Start == 0 {
				continue
			}
			start := format.InYearNearest(p.Start, dated.Start)
			if d := distance(event.Interval{Start: start, End: start}, dated.Interval); d < nearest {
				years, nearest, p.yearBorrowed = start.UTC().Year()-p.Start.UTC().Year(), d, true
			}
		}
		if years != 0 {
			p.retime(func(t event.Time) event.Time { return event.Time(t.UTC().AddDate(years, 0, 0).UnixNano()) })
		}
	}
}
