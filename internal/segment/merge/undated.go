package merge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file gives the parts that have no date their places in the job: by the
// steps that another part has too, or inside their allocation, or end to end.

// tick parts two attempts that are laid end to end, since a start sorts before a step of the same instant.
const tick = time.Microsecond

// placeUndated leaves the job with no date only if none of its parts has one.
func placeUndated(parts []*part) {
	undated := where(parts, func(p *part) bool { return p.undated })
	if len(undated) == 0 {
		return
	}
	dated := where(parts, func(p *part) bool { return !p.undated && p.Start != 0 })
	slices.SortStableFunc(dated, byStart)
	if len(dated) == 0 {
		dropDatedTraces(parts)
	}
	attempts, companions := splitAttempts(undated, slices.ContainsFunc(parts, hasSteps))
	for _, p := range attempts {
		p.dateOwnEnds()
	}
	findTwins(attempts, where(dated, hasSteps))

	fixed := where(dated, hasSteps)
	var free []*part
	for _, p := range inTurn(attempts) {
		switch {
		case p.twin == nil:
			p.attempt = p
			free = append(free, p)
		case !p.twin.undated:
			p.alignWithTwin()
			p.sayPlaced("by the steps that it shares with %s", p.twin.name())
			fixed = append(fixed, p)
		}
	}
	if len(fixed) == 0 && len(dated) > 0 {
		layInFrames(free, dated)
	} else {
		layAround(free, fixed)
	}
	for _, p := range attempts {
		if p.twin != nil && p.twin.undated {
			p.alignWithTwin()
		}
	}
	for _, p := range companions {
		p.accompany(parts)
	}
}

func hasSteps(p *part) bool { return p.steps > 0 }

func inOneFile(a, b *part) bool { return a.FileKey != "" && a.FileKey == b.FileKey }

func (p *part) sayPlaced(format string, args ...any) {
	p.warnings = append(p.warnings, p.name()+" has no date, so it was placed "+fmt.Sprintf(format, args...))
}

// dropDatedTraces drops the signs of life and the waits that have dates, in a job where nothing that happened has one.
func dropDatedTraces(parts []*part) {
	for _, p := range where(parts, func(p *part) bool { return !p.undated }) {
		if slices.ContainsFunc(p.events, func(e event.Event) bool { return e.Phase == event.Queue }) {
			p.warnings = append(p.warnings, "the wait in "+p.name()+" is left out, since the log has no date to end it")
		}
		p.events = slices.DeleteFunc(p.events, func(e event.Event) bool { return e.Time != 0 && e.Kind != event.Label })
	}
}

// splitAttempts sets apart the files that have no steps, such as stderr, in a job that has some.
func splitAttempts(undated []*part, jobStepped bool) (attempts, companions []*part) {
	stepped := map[string]bool{}
	for _, p := range where(undated, hasSteps) {
		stepped[p.file()] = true
	}
	for _, p := range undated {
		if stepped[p.file()] || !jobStepped {
			attempts = append(attempts, p)
		} else {
			companions = append(companions, p)
		}
	}
	return attempts, companions
}

// file is the same for the parts of one file.
func (p *part) file() string { return cmp.Or(p.FileKey, p.Key) }

// dateOwnEnds puts an end or fault that has no time at the part's last event.
func (p *part) dateOwnEnds() {
	if !slices.ContainsFunc(p.events, isUndatedEnd) {
		return
	}
	for i := range p.events {
		if isUndatedEnd(p.events[i]) {
			p.events[i].Time = p.End
		}
	}
	p.events = event.Normalize(p.events)
	p.stopped = true
}

// accompany keeps what a file with no steps says of the job's start, end and checkpoints.
// Its times fit no other file's.
func (p *part) accompany(parts []*part) {
	start := event.Forever
	for _, other := range where(parts, hasSteps) {
		start = min(start, other.Start)
	}
	kept := p.events[:0]
	for _, e := range p.events {
		switch e.Kind {
		case event.JobStart, event.Warning:
			e.Time = start
		case event.JobEnd, event.Fault, event.Clue, event.Save, event.Restore:
			e.Time = 0
		case event.Label:
		default:
			continue
		}
		kept = append(kept, e)
	}
	p.events = event.Normalize(kept)
	p.opened = 0
	p.measure()
}

// bySteps is the likeliest order of two attempts. One with no steps goes first.
func bySteps(a, b *part) int {
	return cmp.Or(cmp.Compare(a.first.Step, b.first.Step), cmp.Compare(a.last.Step, b.last.Step))
}

// inTurn orders parts by their steps, but keeps those of one file in its order.
func inTurn(parts []*part) []*part {
	ordered := slices.SortedStableFunc(slices.Values(parts), func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.file(), b.file()), byStart(a, b))
	})
	// furthest is the latest, by steps, of a part and those before it in its file.
	furthest := map[*part]*part{}
	for i, p := range ordered {
		furthest[p] = p
		if i > 0 && ordered[i-1].file() == p.file() && bySteps(furthest[ordered[i-1]], p) > 0 {
			furthest[p] = furthest[ordered[i-1]]
		}
	}
	slices.SortStableFunc(ordered, func(a, b *part) int {
		return cmp.Or(bySteps(furthest[a], furthest[b]), cmp.Compare(a.Path, b.Path))
	})
	return ordered
}

// extent is all the time that the part shows, from its first line to its last sign of life.
func (p *part) extent() event.Interval {
	extent := p.Interval
	if p.opened != 0 && p.Start.Sub(p.opened) <= setUpWithin {
		extent.Start = min(extent.Start, p.opened)
	}
	for _, e := range slices.Backward(p.events) {
		if !e.Kind.IsAnnotation() {
			extent.End = max(extent.End, e.Time)
			break
		}
	}
	return extent
}

// layEndToEnd puts parts one after another from the first, which stays, and returns the time that they cover.
func layEndToEnd(parts []*part) event.Interval {
	covered := parts[0].extent()
	for i, p := range parts[1:] {
		before := parts[i]
		extent := p.extent()
		var gap time.Duration
		switch {
		case p.goesOnFrom(before):
			if extent.Start == p.first.Time {
				gap = before.recordGap() / time.Duration(before.stride()) * time.Duration(p.first.Step-before.last.Step)
			}
		case inOneFile(before, p): // its clock may show the downtime
			gap = extent.Start.Add(before.shift - p.shift).Sub(covered.End)
			fallthrough
		default:
			p.open()
		}
		p.moveBy(covered.End.Add(max(gap, tick)).Sub(extent.Start))
		covered.End = p.extent().End
	}
	return covered
}

// goesOnFrom holds for the next part of a rotated file, which is no new attempt.
func (p *part) goesOnFrom(before *part) bool {
	rotated := p.Path != before.Path && segment.Unrotated(p.Path) == segment.Unrotated(before.Path)
	ahead := p.first.Step - before.last.Step
	bothStep := before.steps > 1 && p.steps > 0
	nextStep := bothStep && ahead > 0 && ahead <= 2*before.stride()
	starts := p.has(event.JobStart) || p.has(event.Restore)
	return rotated && nextStep && !starts
}

// open gives the part a start if it has none, since the ledger takes a step that comes again so soon for an echo.
func (p *part) open() {
	if p.has(event.JobStart) || p.Start == 0 {
		return
	}
	first := p.events[slices.IndexFunc(p.events, func(e event.Event) bool { return e.Time >= p.Start })]
	detail := &event.Detail{File: first.File}
	p.events = event.Normalize(append(p.events, event.Event{
		Time: p.extent().Start, Step: event.NoStep, Detail: detail, Line: first.Line, Kind: event.JobStart,
	}))
	p.measure()
}

func moveAll(parts []*part, by time.Duration) {
	for _, p := range parts {
		p.moveBy(by)
	}
}

// layAround puts the free parts, which are in turn, before, between and after those that have their times.
func layAround(free, fixed []*part) {
	if len(free) > 0 && len(fixed) == 0 {
		layEndToEnd(free)
		return
	}
	slices.SortStableFunc(fixed, byStart)
	gaps := make([][]*part, len(fixed)+1)
	for _, p := range free {
		i := p.gapAmong(fixed)
		gaps[i] = append(gaps[i], p)
	}
	var taken event.Time
	for i, parts := range gaps {
		if i > 0 {
			taken = max(taken, fixed[i-1].extent().End)
		}
		if len(parts) == 0 {
			continue
		}
		const unknown = "; any downtime between them is unknown"
		covered := layEndToEnd(parts)
		switch {
		case i == 0:
			moveAll(parts, fixed[0].extent().Start.Add(-tick).Sub(covered.End))
			parts[len(parts)-1].sayPlaced("just before %s"+unknown, fixed[0].nameBeside(parts[len(parts)-1]))
		case i == len(fixed) || covered.Length()+tick < fixed[i].extent().Start.Sub(taken):
			parts[0].open()
			moveAll(parts, taken.Add(tick).Sub(covered.Start))
			parts[0].sayPlaced("just after %s"+unknown, fixed[i-1].nameBeside(parts[0]))
		default:
			for _, p := range parts {
				p.leaveOut(fixed[i-1], fixed[i])
			}
			continue
		}
		if i < len(fixed) {
			fixed[i].open()
		}
	}
}

func (p *part) nameBeside(other *part) string {
	if inOneFile(p, other) {
		return "the dated lines of that file"
	}
	return p.name()
}

// gapAmong returns how many of some parts, which are in order of time, come before p.
func (p *part) gapAmong(fixed []*part) (gap int) {
	least := 0
	most := len(fixed)
	for i, other := range fixed {
		switch {
		case !inOneFile(p, other):
		case other.line() < p.line():
			least = i + 1
		default:
			most = min(most, i)
		}
		if bySteps(other, p) <= 0 {
			gap = i + 1
		}
	}
	return min(max(gap, least), most)
}

func (p *part) leaveOut(before, after *part) {
	between := before.nameBeside(p)
	if !inOneFile(before, after) {
		between += " and " + after.nameBeside(p)
	} else if !inOneFile(before, p) {
		between = "two attempts in " + between
	}
	p.warnings = append(p.warnings, fmt.Sprintf(
		"%s has no date, and is too long to have run between %s, so it was left out", p.name(), between))
	p.clear()
}

func (p *part) clear() {
	p.events = slices.DeleteFunc(p.events, func(e event.Event) bool { return e.Kind != event.Label })
	p.series = nil
	p.opened = 0
	p.measure()
}
