package ledger

import (
	"cmp"
	"slices"
	"sort"

	"chiphours/internal/event"
)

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
		if until, found := p.waitedUntil[e.Time]; found {
			c.End = until
			c.Timing = event.Estimated
			c.Async = false
		}
		id := identity{e.Kind, e.Step, e.Tier, sort.Search(len(p.attempts), func(i int) bool { return p.attempts[i].start > e.Time })}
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
				if same.Async && !c.Async { // it was waited for after all
					same.Async = false
					same.Timing = c.Timing
				}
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
	var durable, done int64
	var last *attempt
	for i := range p.attempts {
		a := &p.attempts[i]
		if a.resume != event.NoStep {
			durable = a.resume
			done = a.done
			last = a
		}
		durable = max(durable, a.saved+1)
	}
	if p.State == Completed {
		done = durable
	}
	n := len(p.Checkpoints)
	unnumbered := n > 0 && p.Checkpoints[n-1].Kind == event.Save && p.Checkpoints[n-1].Step == event.NoStep
	if n > 0 && !unnumbered {
		p.StepsUnsaved = new(max(done-durable, 0))
	}
	if done > durable && len(last.records) > 0 {
		p.Unsaved = interval(p.timeAt(last, durable), last.doneAt)
	}
	if unnumbered {
		p.Unsaved.Start = max(p.Unsaved.Start, p.Checkpoints[n-1].Start)
	}
}
