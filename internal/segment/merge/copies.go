package merge

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// This file drops what is only an earlier copy of something else in the job.

// sameMoment reports whether two times are equal, but for whole zones if either was read off a wall clock.
func sameMoment(a, b event.Time, wall bool) bool {
	apart := a.Sub(b).Abs()
	wholeZonesApart := apart <= zonesWithin && apart%stamp.ZoneStep == 0
	return apart == 0 || wall && wholeZonesApart
}

// dropRepeatedRecords keeps the fullest of a scheduler's records of each allocation, which every dump repeats.
func dropRepeatedRecords(parts []*part) []*part {
	records := where(parts, isRecord)
	if len(records) < 2 {
		return parts
	}
	rowsInFile := map[string]int64{}
	for _, p := range records {
		rowsInFile[p.Path]++
	}
	slices.SortStableFunc(records, func(a, b *part) int {
		return slices.Compare(b.fullness(rowsInFile), a.fullness(rowsInFile))
	})
	kept := map[string][]*part{}
	dropped := map[*part]bool{}
	for _, p := range records {
		for _, id := range p.ids {
			dropped[p] = dropped[p] || slices.ContainsFunc(kept[id], p.repeats)
		}
		for _, id := range p.ids {
			if !dropped[p] {
				kept[id] = append(kept[id], p)
			}
		}
	}
	return where(parts, func(p *part) bool { return !dropped[p] })
}

// fullness ranks records. A higher list says more.
func (p *part) fullness(rowsInFile map[string]int64) (score []int64) {
	queued := slices.ContainsFunc(p.events, func(e event.Event) bool { return e.Phase == event.Queue })
	for _, says := range []bool{p.Start != 0, p.timeOf(event.JobEnd) != 0, p.accelerators() > 0, !p.zoneUnknown, queued} {
		score = append(score, 0)
		if says {
			score[len(score)-1] = 1
		}
	}
	return append(score, int64(p.timeOf(event.Heartbeat)), int64(len(p.ids)), rowsInFile[p.Path])
}

// repeats reports whether a record says nothing that a fuller one of the same id does not.
func (p *part) repeats(fuller *part) bool {
	wall := p.Clock.Wall || fuller.Clock.Wall
	queued := p.timeOf(event.PhaseStart)
	switch {
	case p.Start != 0:
		return sameMoment(p.Start, fuller.Start, wall && p.zoneUnknown != fuller.zoneUnknown)
	case queued != 0: // it was still waiting
		return fuller.Start >= queued || sameMoment(queued, fuller.timeOf(event.PhaseStart), wall)
	default: // it has no times, so only its place in its own dump tells it from the job's other records
		return fuller.Start != 0 || fuller.Path != p.Path
	}
}

// dropCited drops the events that were once made from a log, where that log is here to be read afresh.
func dropCited(parts []*part) {
	originals := where(parts, func(p *part) bool { return p.Quality != segment.Instrumented })
	for _, p := range parts {
		if p.Quality != segment.Instrumented || len(originals) == 0 {
			continue
		}
		p.events = event.Standing(p.events)
		stale := map[string][]event.Interval{}
		for _, cited := range segment.Cite(p.events, p.File) {
			life := event.Interval{Start: cited.Queued, End: cited.Queued}.Cover(cited.Span)
			if slices.ContainsFunc(originals, func(original *part) bool { return original.holdsAllOf(cited, life) }) {
				life.End = max(life.End, cited.Alive)
				stale[cited.File] = append(stale[cited.File], life)
			}
		}
		if len(stale) == 0 {
			continue
		}
		p.events = slices.DeleteFunc(p.events, func(e event.Event) bool {
			within := func(life event.Interval) bool { return e.Time >= life.Start && e.Time <= life.End }
			return e.Kind != event.Label && slices.ContainsFunc(stale[e.File], within)
		})
		p.thinned = true
		p.measure()
	}
}

// holdsAllOf reports whether p is the log that some exported events cite, and still has their first and their last.
func (p *part) holdsAllOf(cited segment.Citation, life event.Interval) bool {
	var slack time.Duration
	if p.Clock.Wall {
		slack = zonesWithin
	}
	if p.Start != 0 && p.Distance(life) > slack+setUpWithin && !isRecord(p) {
		return false
	}
	if !isRecord(p) && !p.IsCitedAs(cited.File) {
		return false
	}
	matches := func(at event.Time) func(event.Time) bool {
		return func(t event.Time) bool { return sameMoment(t, at, p.Clock.Wall) }
	}
	if cited.Stepped() {
		hasStep := func(s segment.Sample) bool {
			times := append(p.timesOf(s.Step), p.timesOf(s.Step+1)...)
			return slices.ContainsFunc(times, matches(s.Time))
		}
		return hasStep(cited.Head[0]) && hasStep(cited.Last)
	}
	if isRecord(p) {
		own := cmp.Or(cited.Started, cited.Queued)
		known := slices.ContainsFunc([]event.Time{p.Start, p.timeOf(event.PhaseStart)}, matches(own))
		return known && (cited.Ended <= segment.Undated || p.has(event.JobEnd))
	}
	return slices.ContainsFunc(p.events, func(e event.Event) bool {
		return e.Time == 0 || matches(cited.Span.End)(e.End())
	})
}
