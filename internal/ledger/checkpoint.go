package ledger

import (
	"cmp"
	"slices"
	"sort"

	"chiphours/internal/event"
)

// dateCheckpoints returns the checkpoint events that have a time, after giving
// one to those that lacked it, and the spans of the latter.
func (p *painter) dateCheckpoints(attempts []attempt) (dated []event.Event, spans []Span) {
	all := p.scan.checkpoints
	undated := sort.Search(len(all), func(i int) bool { return all[i].Time != 0 })
	dated = slices.Clone(all[undated:])
	turn := 0
	for n, e := range all[:undated] {
		// Nothing says which attempt wrote an entry, so those of one step take turns.
		if turn++; n == 0 || e.Step != all[n-1].Step || e.Kind != all[n-1].Kind {
			turn = 0
		}
		places, owners := p.placesFor(e, attempts)
		if len(places) == 0 {
			continue
		}
		place, owner := places[turn%len(places)], owners[turn%len(places)]
		category := CheckpointRestore
		if e.Kind == event.Save {
			category, owner.saved = CheckpointSave, max(owner.saved, e.Step)
		}
		e.Time, e.Detail = place.Start, new(*e.Detail)
		e.Duration = place.Length()
		dated, spans = append(dated, e), append(spans, Span{Interval: place, Category: category})
	}
	if len(spans) > 0 {
		p.warn("checkpoint entries with no plausible start time (%d) were placed: saves at the end of their step, restores before the attempt's first step", len(spans))
	}
	if lost := undated - len(spans); lost > 0 {
		p.warn("checkpoint entries that have no plausible start time and match no step (%d) were left out", lost)
	}
	return dated, spans
}

// placesFor returns where an undated checkpoint fits, and in which attempts.
func (p *painter) placesFor(e event.Event, attempts []attempt) (places []event.Interval, owners []*attempt) {
	var cut []event.Interval
	var cutOwners []*attempt
	for i := range attempts {
		a := &attempts[i]
		room, found := p.roomFor(e, a)
		if !found {
			continue
		}
		place := interval(room.End.Add(-e.Duration), room.End)
		if e.Kind == event.Save && a.lastStep.Kind == event.StepEnd {
			place = interval(room.Start, room.Start.Add(e.Duration))
		}
		if room.Length() >= e.Duration {
			places, owners = append(places, place), append(owners, a)
		} else {
			cut, cutOwners = append(cut, room), append(cutOwners, a)
		}
	}
	if len(places) == 0 {
		return cut, cutOwners
	}
	return places, owners
}

// roomFor returns the stretch of an attempt in which a checkpoint must have been made.
func (p *painter) roomFor(e event.Event, a *attempt) (room event.Interval, found bool) {
	if !a.stepped() {
		return room, false
	}
	logged := p.scan.records[a.firstLogged():a.endRecord]
	if e.Kind == event.Restore {
		stride := max(strideOf(logged[:min(len(logged), neighbours)]), 1)
		ahead := a.firstStep.Step - e.Step
		return interval(a.start, p.scan.records[a.firstRecord].start), ahead >= 0 && ahead <= stride
	}
	step := e.Step
	if a.lastStep.Kind == event.StepEnd {
		step++
	}
	switch k := sort.Search(len(logged), func(k int) bool { return logged[k].step > step }) - 1; {
	case k < 0:
		return room, false
	case k+1 < len(logged):
		return interval(logged[k].start, logged[k+1].start), true
	default:
		return interval(logged[k].start, a.last), step < logged[k].step+max(strideOf(logged[max(k-neighbours, 0):]), 1)
	}
}

// mergeCheckpoints makes one checkpoint of the entries that several hosts wrote for it.
func (p *painter) mergeCheckpoints(events []event.Event) {
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	type identity struct {
		kind    event.Kind
		step    int64
		tier    event.Tier
		attempt int
	}
	latest := map[identity]int{}
	for _, e := range events {
		if e.Time > p.End {
			break
		}
		c := Checkpoint{interval(e.Time, min(e.End(), p.End)), e.Kind, e.Step, e.Tier, e.Timing, e.Async}
		if length, found := p.estimates[e.Time]; e.Timing == event.Estimated && found {
			c.End = c.Start.Add(length)
		} else if e.Timing == event.Estimated {
			c.Timing = event.Unknown
		}
		id := identity{e.Kind, e.Step, e.Tier, sort.Search(len(p.plans), func(i int) bool { return p.plans[i].start > e.Time })}
		slack := echoWithin
		if e.Step == event.NoStep {
			slack = 0
		}
		if i, found := latest[id]; found && c.Start.Sub(p.Checkpoints[i].End) <= slack {
			switch same := &p.Checkpoints[i]; {
			case same.Timing == event.Unknown:
				*same = c
			case c.Timing != event.Unknown:
				same.End = max(same.End, c.End)
			}
			continue
		}
		latest[id] = len(p.Checkpoints)
		p.Checkpoints = append(p.Checkpoints, c)
	}
	untimed := 0
	for _, c := range p.Checkpoints {
		if c.Timing == event.Unknown {
			untimed++
		}
	}
	if untimed > 0 {
		p.warn("checkpoints of unknown duration (%d) are booked with the step around them", untimed)
	}
}

// countUnsaved leaves the count unknown unless the log shows checkpoints and their steps.
func (p *painter) countUnsaved() {
	if n := len(p.Checkpoints); n == 0 || p.Checkpoints[n-1].Kind == event.Save && p.Checkpoints[n-1].Step == event.NoStep {
		return
	}
	var durable, done int64
	for i := range p.plans {
		plan := &p.plans[i]
		if plan.resume != event.NoStep {
			durable, done = plan.resume, plan.done
		}
		durable = max(durable, plan.saved+1)
	}
	if p.State == Completed {
		done = durable
	}
	p.StepsUnsaved = new(max(done-durable, 0))
}
