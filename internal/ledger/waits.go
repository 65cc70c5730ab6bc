package ledger

import (
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// This file estimates how long a loop waited for saves that its log calls asynchronous. Orbax times only the copy to
// the host, even where the program then waits for the write.

// waitShare divides a step or a wait to give the least that is not taken for jitter.
const waitShare = 10

// asyncSave is the last save of a record, of those that may have been waited for.
type asyncSave struct {
	event.Event
	record int
	// complete is when its write was over; zero if that is not known.
	complete event.Time
}

// estimateWaits returns the spans in which loops waited.
func (p *painter) estimateWaits() Timeline {
	var spans []Span
	p.waitedUntil = map[event.Time]event.Time{}
	events := p.scan.checkpoints
	for i := range p.attempts {
		a := &p.attempts[i]
		count := 0
		for count < len(events) && (i+1 == len(p.attempts) || events[count].Time < p.attempts[i+1].start) {
			count++
		}
		saves := a.asyncSaves(events[:count])
		events = events[count:]

		holdsSave := map[int]bool{}
		for _, save := range saves {
			holdsSave[save.record] = true
		}
		// A loop treats its saves alike, so the last one with a known end speaks for those with none.
		habit := unknownHabit
		for _, save := range saves {
			length := p.waitFor(a, save, a.usualWithout(holdsSave, save.record), habit)
			if length > 0 {
				until := p.clock.move(save.End(), length)
				p.waitedUntil[save.Time] = until
				spans = append(spans, span(save.End(), until, CheckpointSave))
			}
			switch {
			case save.complete != 0 && length > 0:
				habit = waits
			case save.complete != 0 && save.record > 0:
				habit = goesOn
			}
		}
	}
	if len(spans) > 0 {
		p.warn("waits for saves that the log calls asynchronous (%d) "+
			"were estimated from how much they delayed the next step", len(spans))
	}
	return flatten(spans)
}

// saveHabit is what a loop was last seen to do after a save.
type saveHabit uint8

const (
	unknownHabit saveHabit = iota
	waits
	goesOn
)

// asyncSaves takes the attempt's checkpoints.
func (a *attempt) asyncSaves(checkpoints []event.Event) (saves []asyncSave) {
	latestOfTier := map[event.Tier]int{}
	for _, e := range checkpoints {
		if !e.MayWait || e.Time == 0 {
			continue
		}
		if i, found := latestOfTier[e.Tier]; found && saves[i].Step != e.Step && e.SincePrevious > 0 {
			saves[i].complete = e.Time.Add(-e.SincePrevious)
		}
		save := asyncSave{Event: e, record: a.recordAt(e.Time)}
		last := len(saves) - 1
		switch {
		case save.record < 0:
			continue
		case last < 0 || saves[last].record != save.record:
			saves = append(saves, save)
		case e.End() > saves[last].End():
			saves[last] = save
		}
		if last = len(saves) - 1; saves[last].Tier == e.Tier {
			latestOfTier[e.Tier] = last
		}
	}
	return saves
}

// usualWithout describes the records near one that hold no save.
func (a *attempt) usualWithout(holdsSave map[int]bool, record int) usual {
	var perStep, net []time.Duration
	for k := max(record-neighbours, 1); k < min(record+neighbours, a.finished()); k++ {
		if !holdsSave[k] {
			perStep = append(perStep, a.perStep(k))
			net = append(net, a.records[k].net)
		}
	}
	_, spread := stats.MAD(net)
	return usual{known: len(net) > 0, perStep: stats.Median(perStep), spread: spread}
}

// waitFor returns the net time after a save for which the loop waited for it.
func (p *painter) waitFor(a *attempt, save asyncSave, u usual, habit saveHabit) time.Duration {
	k := save.record
	var end event.Time
	var steps int64
	switch {
	case k < a.finished():
		end = a.records[k+1].start
		steps = a.steps(k)
	case a.clean():
		end = a.firstEnd
		steps = a.stride
	default:
		return 0
	}
	usuallyGoesOn := save.complete == 0 && habit == goesOn && k < a.finished()
	wentOn := save.complete > end || usuallyGoesOn
	until := end
	if save.complete != 0 {
		until = save.complete
	}
	if wentOn || until <= save.End() {
		return 0
	}
	longest := p.clock.between(save.End(), until)

	// A first record's excess may be start-up, and a loop that saves in every step shows none.
	if k == 0 || !u.known {
		resumedAtOnce := save.complete != 0 && p.clock.between(until, end) < longest/waitShare
		if resumedAtOnce || save.complete == 0 && habit == waits {
			return longest
		}
		return 0
	}
	length := min(u.excess(p.clock.between(a.records[k].start, end), steps), longest)
	if length <= max(u.perStep/waitShare, scale(u.spread, 5, 1)) {
		return 0
	}
	return length
}
