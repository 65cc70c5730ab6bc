package merge

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file completes what the files of one allocation say between them.

// allocation is the parts that have one Slurm id or, with none, one file name, as stdout and stderr do.
type allocation struct {
	parts []*part
	ids   []string
}

// findIDsInNames gives a log the id of a scheduler's record that its file's name holds.
func findIDsInNames(parts []*part) {
	known := map[string]bool{}
	for _, p := range where(parts, isRecord) {
		for _, id := range p.ids {
			known[id] = true
		}
	}
	for _, p := range parts {
		if len(known) == 0 || len(p.ids) > 0 {
			continue
		}
		for _, id := range p.IDsInName() {
			if known[id] {
				p.ids = []string{id}
			}
		}
	}
}

func allocationsOf(parts []*part) (all []*allocation) {
	byKey := map[string]*allocation{}
	stems := map[string]string{}
	withIDs := where(parts, func(p *part) bool { return len(p.ids) > 0 })
	without := where(parts, func(p *part) bool { return len(p.ids) == 0 })
	for _, p := range slices.Concat(withIDs, without) {
		if stems[p.Path] == "" {
			stems[p.Path] = "file " + segment.Stem(p.Path)
		}
		stem := stems[p.Path]
		var a *allocation
		for _, id := range p.ids {
			a = cmp.Or(a, byKey[id])
		}
		if len(p.ids) == 0 {
			a = byKey[stem]
		}
		if a == nil {
			a = &allocation{ids: p.ids}
			all = append(all, a)
		}
		a.parts = append(a.parts, p)
		for _, id := range p.ids {
			byKey[id] = a
		}
		if !isRecord(p) && byKey[stem] == nil {
			byKey[stem] = a
		}
	}
	for _, a := range all {
		slices.SortStableFunc(a.parts, byStart)
	}
	return all
}

func (a *allocation) span() (span event.Interval) {
	for _, p := range a.parts {
		span = span.Cover(p.Interval)
	}
	return span
}

// completeAllocations gives every allocation a start, and dates the ends that a file or the scheduler gave without a time.
func completeAllocations(parts []*part) {
	stepping := where(parts, func(p *part) bool { return p.steps > 0 })
	slices.SortStableFunc(stepping, byStart)
	for _, a := range allocationsOf(parts) {
		if a.span().Start != 0 {
			a.checkNoticeClock()
			a.openAtFirstLine(stepping)
		}
		a.dateEnds()
	}
	trimQueues(where(parts, isRecord))
}

// openAtFirstLine dates an allocation from the first timestamp in any of its files.
func (a *allocation) openAtFirstLine(stepping []*part) {
	span := a.span()
	opened := span.Start
	first := a.parts[slices.IndexFunc(a.parts, func(p *part) bool { return p.Start != 0 })]
	var start *event.Event
	for _, p := range a.parts {
		if p.opened != 0 && p.opened < opened && span.Start.Sub(p.opened) <= setUpWithin {
			opened = p.opened
			first = p
		}
		for i := range p.events {
			if e := &p.events[i]; e.Kind == event.JobStart && (start == nil || e.Time < start.Time) {
				start = e
			}
		}
	}
	if start != nil {
		if start.Origin < event.Launcher && start.Time == span.Start {
			start.Time = opened
		}
		return
	}
	// A file with no start of its own may go on from, or lie beside, one that names no allocation.
	goesWith := func(p *part) bool {
		near := p.Distance(span) <= together+2*p.recordGap()
		return near && !segment.Disjoint(p.ids, a.ids) && !slices.Contains(a.parts, p)
	}
	if len(a.ids) > 0 && !slices.ContainsFunc(around(stepping, span.Start), goesWith) {
		detail := &event.Detail{File: first.File, Origin: event.Launcher, Allocation: a.ids[0]}
		first.events = append(first.events, event.Event{Time: opened, Step: event.NoStep, Detail: detail, Line: 1, Kind: event.JobStart})
	}
}

// attempts returns the separate stretches of time that the allocation's logs cover: one for each requeue.
func (a *allocation) attempts() (attempts []event.Interval) {
	for _, p := range a.parts {
		n := len(attempts)
		switch {
		case p.Start == 0:
		case n > 0 && (p.Start <= attempts[n-1].End || !p.has(event.JobStart)):
			attempts[n-1].End = max(attempts[n-1].End, p.End)
		default:
			attempts = append(attempts, p.Interval)
		}
	}
	return attempts
}

func isUndatedEnd(e event.Event) bool {
	return e.Time == 0 && (e.Kind == event.JobEnd || e.Kind == event.Fault)
}

// dateEnds puts an undated end or fault at the allocation's last event. The
// scheduler's outcomes, one for each requeue, go to the attempts in order.
func (a *allocation) dateEnds() {
	undated := where(a.parts, func(p *part) bool { return slices.ContainsFunc(p.events, isUndatedEnd) })
	if len(undated) == 0 {
		return
	}
	outcomes := where(undated, isRecord)
	attempts := a.attempts()
	end := a.span().End
	for _, p := range undated {
		at := end
		i := slices.Index(outcomes, p)
		switch {
		case i >= 0 && len(outcomes) == len(attempts):
			at = attempts[i].End
		case i >= 0 && i < len(outcomes)-1, i < 0 && len(attempts) > 1:
			at = 0 // nothing says which attempt it ended
		}
		for k := range p.events {
			if e := &p.events[k]; isUndatedEnd(*e) {
				// The scheduler's own time would have shown when the accelerators were given back; this one does not.
				detail := *e.Detail
				detail.Origin = min(detail.Origin, event.Launcher)
				e.Time = at
				e.Detail = &detail
			}
		}
		p.events = slices.DeleteFunc(p.events, isUndatedEnd)
	}
	for _, p := range a.parts {
		p.stopped = true
	}
}

// checkNoticeClock catches a notice that Slurm stamped in the cluster's zone, in the log of a container that has another.
func (a *allocation) checkNoticeClock() {
	var latest *part
	if len(a.attempts()) == 1 {
		for _, p := range a.parts {
			if p.steps > 0 && (latest == nil || p.last.Time > latest.last.Time) {
				latest = p
			}
		}
	}
	for _, p := range a.parts {
		ran := p
		if p.steps == 0 {
			ran = latest
		}
		if ran == nil || !p.Clock.Wall {
			continue
		}
		for i := range p.events {
			if e := &p.events[i]; e.Kind == event.JobEnd && e.Origin == event.Launcher && e.Time != 0 {
				p.checkNotice(e, ran)
			}
		}
	}
}

func (p *part) checkNotice(notice *event.Event, ran *part) {
	const zoneRounding = 30 * time.Minute
	ran.stopped = true
	switch early := ran.last.Time.Sub(notice.Time); {
	case early > setUpWithin:
		notice.Time = notice.Time.Add((early + zoneRounding - time.Minute).Truncate(zoneRounding))
		p.warnings = append(p.warnings, fmt.Sprintf(
			"%s: Slurm's notice is dated before steps that it ended, so it is taken to be in another time zone", p.File))
	case early <= -time.Hour && -early%time.Hour < time.Minute+ran.recordGap():
		p.warnings = append(p.warnings, fmt.Sprintf("%s: Slurm's notice comes a whole number of hours after the last step; "+
			"if its clock is in another zone than the log's, that stall is not real", p.File))
	}
}

// trimQueues starts each wait no earlier than the end of the allocation before
// it, since the jobs of a chain are often all submitted at once.
func trimQueues(records []*part) {
	begins := func(p *part) event.Time { return cmp.Or(p.Start, event.Forever) }
	slices.SortStableFunc(records, func(a, b *part) int { return cmp.Compare(begins(a), begins(b)) })
	var free event.Time
	for _, p := range records {
		if len(p.events) > 0 && p.events[0].Phase == event.Queue {
			p.events[0].Time = min(max(p.events[0].Time, free), begins(p))
		}
		free = max(free, p.End)
	}
}

// allocatedAt reports whether one of the records, which are in order of start, was running at t.
func allocatedAt(records []*part, t event.Time) bool {
	i := sort.Search(len(records), func(i int) bool { return records[i].Start.Sub(t) > time.Second })
	return slices.ContainsFunc(records[max(i-maxPeers, 0):i], func(p *part) bool { return t <= p.End || !p.has(event.JobEnd) })
}
