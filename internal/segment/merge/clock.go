package merge

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// alignClocks puts every part on UTC where the job's own files show how. The
// others keep their wall clock. The parts are in order of start.
func alignClocks(parts []*part) {
	borrowYears(parts)
	followSetBack(parts)
	dated := where(parts, func(p *part) bool { return p.Start != 0 })
	slices.SortStableFunc(dated, byStart)
	local := where(dated, func(p *part) bool { return p.zoneUnknown })
	exact := where(dated, func(p *part) bool { return !p.zoneUnknown })
	for _, p := range local {
		p.warnOfHourGaps()
	}
	allocations := allocationsOf(parts)
	if len(exact) > 0 && len(local) > 0 {
		solved := solveBySteps(local, exact)
		for _, p := range exact {
			if p.Clock.Offset != nil {
				solved = append(solved, solution{p.Interval, *p.Clock.Offset})
			}
		}
		if len(solved) == 0 {
			solved = solveByAllocation(allocations)
		}
		applyNearest(local, solved)
	}
	for _, a := range allocations {
		a.fitScheduler()
	}
}

// borrowYears moves the parts that had no year to that of the nearest part with one.
func borrowYears(parts []*part) {
	dated := where(parts, func(p *part) bool { return !p.yearGuessed && p.Start != 0 })
	for _, p := range parts {
		if !p.yearGuessed || p.Start == 0 || len(dated) == 0 {
			continue
		}
		years := 0
		nearest := sameYearWithin
		for _, other := range around(dated, stamp.InYearNearest(p.Start, dated[0].Start)) {
			start := stamp.InYearNearest(p.Start, other.Start)
			if apart := other.Distance(event.Interval{Start: start, End: start}); apart < nearest {
				years = start.UTC().Year() - p.Start.UTC().Year()
				nearest = apart
				p.yearGuessed = false
			}
		}
		if years != 0 {
			p.yearMoved = true
			p.retime(func(t event.Time) event.Time { return event.FromClock(t.UTC().AddDate(years, 0, 0)) })
		}
	}
}

// followSetBack carries a clock's jump back over to the job's later files, which a reader of one file cannot do.
func followSetBack(parts []*part) {
	before, jump, from := findSetBack(parts)
	if before == nil {
		return
	}
	for _, p := range parts {
		sameClock := p.zoneUnknown == before.zoneUnknown && p.Clock.SetBack == 0
		earlierAttempt := p.steps > 0 && p.first.Step <= before.first.Step && p.Start <= before.Start
		// Where the zone is known, only the repeated hour itself can have been misread.
		settled := before.Clock.SetBack == 0 && !p.zoneUnknown && !p.Clock.FirstPass
		isNoticeAfter := p.steps == 0 && p.Start >= before.last.Time
		itsOwnNotice := before.Clock.SetBack == 0 && isNoticeAfter && segment.Share(p.ids, before.ids)
		precedesJump := earlierAttempt || itsOwnNotice || p.End < from
		if !sameClock || settled || precedesJump {
			continue
		}
		if p.Start >= from {
			p.moveBy(jump)
			continue
		}
		if p.steps == 0 {
			p.retime(func(t event.Time) event.Time {
				if t < from {
					return t
				}
				return t.Add(jump)
			})
		}
	}
}

// findSetBack returns the last part to have been written before the clock went
// back, by how much it did, and the earliest that it showed after that part.
func findSetBack(parts []*part) (before *part, jump time.Duration, from event.Time) {
	for _, p := range slices.Backward(parts) {
		if p.Clock.SetBack > 0 && !isRecord(p) {
			return p, p.Clock.SetBack, p.End.Add(-p.Clock.SetBack - together)
		}
	}
	// An attempt that begins in the repeated hour of autumn seems to begin before the one that it resumes has ended.
	stepping := where(parts, func(p *part) bool { return p.Clock.Wall && p.steps > 0 })
	for _, p := range stepping {
		if !p.Clock.MayBeHourLater(p.Start) {
			continue
		}
		for _, earlier := range around(stepping, p.Start) {
			overlap := earlier.last.Time.Sub(p.first.Time)
			resumes := earlier.Format == p.Format && earlier.Path != p.Path && earlier.first.Step < p.first.Step
			overlapsWithinHour := overlap > 0 && overlap <= time.Hour
			if resumes && overlapsWithinHour && !sameSteps(earlier, p) {
				p.warnings = append(p.warnings, fmt.Sprintf(
					"%s begins before %s ends, which is taken for the clock going back an hour at the end of summer time", p.File, earlier.File))
				return earlier, time.Hour, p.Start
			}
		}
	}
	return nil, 0, 0
}

// solution is the offset of the wall clock during an interval of it.
type solution struct {
	event.Interval
	offset time.Duration
}

// solveBySteps finds the zones of the parts that have none, from the steps that they share with parts that have one.
func solveBySteps(local, exact []*part) (solved []solution) {
	exact = where(exact, func(p *part) bool { return p.steps > 0 })
	var previous *part
	for _, p := range local {
		// One of many ranks is enough.
		isOtherRank := previous != nil && previous.Format == p.Format && p.Start < previous.last.Time
		if p.steps == 0 || isOtherRank {
			continue
		}
		best := solution{Interval: p.Interval}
		bestVotes := 0
		for _, other := range around(exact, p.Start) {
			if p.Distance(other.Interval) > zonesWithin {
				continue
			}
			if offset, votes := offsetBySteps(p, other); votes > bestVotes {
				best.offset = offset
				bestVotes = votes
			}
		}
		if bestVotes > 0 {
			solved = append(solved, best)
			previous = p
		}
	}
	return solved
}

// offsetBySteps finds the zone in which most of the steps that both parts logged coincide.
func offsetBySteps(local, exact *part) (offset time.Duration, votes int) {
	slack := tolerance(local, exact)
	compared := 0
	tally := map[time.Duration]int{}
	compareSteps(local, exact, func(walls, times []event.Time) {
		compared++
		for _, wall := range walls {
			for _, t := range times {
				shown, apart := stamp.ZoneOffset(wall, t)
				if apart > slack {
					continue
				}
				if tally[shown]++; tally[shown] > votes {
					offset = shown
					votes = tally[shown]
				}
			}
		}
	})
	if 2*votes <= compared {
		return 0, 0
	}
	return offset, votes
}

// applyNearest takes a job's logs to share one wall clock, as it was at the nearest time that shows it.
func applyNearest(local []*part, solved []solution) {
	if len(solved) == 0 {
		return
	}
	slices.SortStableFunc(solved, func(a, b solution) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range local {
		i := sort.Search(len(solved), func(i int) bool { return solved[i].Start >= p.Start })
		nearest := solved[min(i, len(solved)-1)]
		if i > 0 && nearest.Start != p.Start && solved[i-1].Distance(p.Interval) <= nearest.Distance(p.Interval) {
			nearest = solved[i-1]
		}
		p.moveBy(-nearest.offset)
		p.zoneUnknown = false
	}
}

// solveByAllocation finds zones where no step is shared: the files of one allocation must cover the same time.
func solveByAllocation(allocations []*allocation) (solved []solution) {
	for _, a := range allocations {
		local, exact := a.split(func(p *part) bool { return p.zoneUnknown })
		if offset, fits := bestFit(local, exact); fits {
			solved = append(solved, solution{local[0].Interval, offset})
		}
	}
	return solved
}

// fitScheduler moves the scheduler's wall clock to the logs', where they do not
// agree: a container often keeps UTC on a cluster that does not.
func (a *allocation) fitScheduler() {
	records, logs := a.split(isRecord)
	records = where(records, func(p *part) bool { return p.Clock.Wall })
	offset, fits := bestFit(records, logs)
	if !fits || offset == 0 {
		return
	}
	for _, p := range records {
		p.moveBy(-offset)
		p.warnings = append(p.warnings, fmt.Sprintf("%s was moved by %v to fit the logs, whose clock is in another zone", p.File, -offset))
	}
}

// split sorts the dated parts by a test.
func (a *allocation) split(test func(*part) bool) (passed, failed []*part) {
	for _, p := range a.parts {
		switch {
		case p.Start == 0:
		case test(p):
			passed = append(passed, p)
		default:
			failed = append(failed, p)
		}
	}
	return passed, failed
}

// bestFit returns how far the clock of some parts of an allocation is ahead of the others'.
func bestFit(some, others []*part) (offset time.Duration, fits bool) {
	if len(some) == 0 || len(others) == 0 {
		return 0, false
	}
	some, others = spread(some), spread(others)
	bestCount := 0
	bestLags := time.Duration(0)
	for ahead := -zonesWithin; ahead <= zonesWithin; ahead += stamp.ZoneStep {
		count, lags := countFits(some, others, ahead)
		lags += time.Duration(count) * oddness(ahead)
		// Two clocks that can be the same are taken to be.
		if ahead == 0 && some[0].zoneUnknown == others[0].zoneUnknown {
			lags = -1
		}
		if count > bestCount || count == bestCount && lags < bestLags {
			offset = ahead
			bestCount = count
			bestLags = lags
		}
	}
	return offset, bestCount > 0
}

// oddness is how much better an offset must fit than none does. Few zones are off by a part of an hour, while a long
// set-up makes any of those fit.
func oddness(offset time.Duration) time.Duration {
	switch {
	case offset == 0:
		return 0
	case offset%time.Hour == 0:
		return 10 * time.Minute
	case offset%(30*time.Minute) == 0:
		return 15 * time.Minute
	default:
		return setUpWithin
	}
}

// spread returns a bounded number of parts, evenly chosen.
func spread(parts []*part) (chosen []*part) {
	for i := 0; i < len(parts); i += 1 + len(parts)/(4*maxPeers) {
		chosen = append(chosen, parts[i])
	}
	return chosen
}

func countFits(some, others []*part, ahead time.Duration) (count int, lags time.Duration) {
	for _, p := range some {
		least := time.Duration(-1)
		for _, other := range others {
			if lag, fits := lagBetween(p, other, ahead); fits && (least < 0 || lag < least) {
				least = lag
			}
		}
		if least >= 0 {
			count++
			lags += least
		}
	}
	return count, lags
}

// lagBetween tests whether two parts can be of one attempt, if a's clock is so
// far ahead. A log lies inside its allocation, and two logs end together.
func lagBetween(a, b *part, ahead time.Duration) (lag time.Duration, fits bool) {
	moved := event.Interval{Start: a.Start.Add(-ahead), End: a.End.Add(-ahead)}
	log := moved
	granted := b.Interval
	record := b
	if isRecord(a) {
		log = b.Interval
		granted = moved
		record = a
	}
	if !isRecord(record) {
		lag = log.End.Sub(granted.End).Abs()
		return lag, lag <= together
	}
	lag = log.Start.Sub(granted.Start)
	if lag < -together {
		return 0, false
	}
	// Only a wrong clock lets a log begin before its allocation.
	const earlyCountsTimes = 15
	lag = max(lag, -earlyCountsTimes*lag)
	if !record.has(event.JobEnd) {
		return lag, true
	}
	// Either a long set-up or a long hang may leave one end of the allocation bare. The start is the better sign.
	const startsCountMore = 5 * time.Minute
	left := granted.End.Sub(log.End)
	return min(lag, left.Abs()+startsCountMore), left >= -together
}

// warnOfHourGaps warns where the start of summer time, on a wall clock of unknown zone, may pass for a stall.
func (p *part) warnOfHourGaps() {
	var previous event.Event
	for _, e := range p.events {
		if !e.IsStep() {
			continue
		}
		over := e.Time.Sub(previous.Time) - time.Hour
		if over >= 0 && over < p.recordGap()+time.Minute && stamp.MayChangeClocks(previous.Time) {
			p.zoneCaveats = append(p.zoneCaveats, fmt.Sprintf(
				"%s:%d: the hour's gap here may be the start of summer time rather than a stall; --timezone would settle it", e.File, e.Line))
		}
		previous = e
	}
}
