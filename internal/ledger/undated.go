package ledger

import (
	"slices"
	"sort"

	"chiphours/internal/event"
)

// slot is where an undated checkpoint can have been made.
type slot struct {
	event.Interval
	owner *scannedAttempt
}

// dateCheckpoints returns the checkpoint events that have a time, after giving
// one to those that lacked it, and the spans of the latter.
func (p *painter) dateCheckpoints(scanned []scannedAttempt) (dated []event.Event, spans []Span) {
	all := p.scan.checkpoints
	undated := sort.Search(len(all), func(i int) bool { return all[i].Time != 0 })
	dated = slices.Clone(all[undated:])
	if undated == 0 {
		return dated, nil
	}
	candidates := p.candidatesFor(all[:undated], scanned)
	turn := 0
	for n, e := range all[:undated] {
		// Nothing says which attempt wrote an entry, so those of one step take turns.
		turn++
		if n == 0 || e.Step != all[n-1].Step || e.Kind != all[n-1].Kind {
			turn = 0
		}
		owners := candidates[checkpointID{e.Kind, e.Step}]
		place := turn
		if len(owners) > maxCandidates {
			owners = owners[turn%len(owners):]
			owners = owners[:min(len(owners), maxCandidates)]
			place = 0
		}
		slots := p.slotsFor(e, scanned, owners)
		if len(slots) == 0 {
			continue
		}
		chosen := slots[place%len(slots)]
		category := CheckpointSave
		if a := chosen.owner; e.Kind == event.Save {
			a.save(e.Step, 0)
			a.last = max(a.last, chosen.End)
		} else {
			category = CheckpointRestore
			a.restored = max(a.restored, e.Step)
		}
		e.Time, e.Detail = chosen.Start, new(*e.Detail)
		e.Duration = chosen.Length()
		dated = append(dated, e)
		spans = append(spans, Span{Interval: chosen.Interval, Category: category})
	}
	if len(spans) > 0 {
		p.warn("checkpoint entries with no plausible start time (%d) were placed: saves at the end of their step, restores before the attempt's first step", len(spans))
	}
	if lost := undated - len(spans); lost > 0 {
		p.warn("checkpoint entries that have no plausible start time and match no step (%d) were left out", lost)
	}
	return dated, spans
}

// maxCandidates is how many attempts are weighed for one entry, where a crash loop offers thousands.
const maxCandidates = 16

type checkpointID struct {
	kind event.Kind
	step int64
}

// candidatesFor lists, for each of the ordered entries, the attempts that can have written it.
func (p *painter) candidatesFor(entries []event.Event, scanned []scannedAttempt) map[checkpointID][]int {
	steps := map[event.Kind][]int64{}
	for _, e := range entries {
		steps[e.Kind] = append(steps[e.Kind], e.Step)
	}
	for kind := range steps {
		steps[kind] = slices.Compact(steps[kind])
	}
	candidates := map[checkpointID][]int{}
	offer := func(attempt int, kind event.Kind, lowest, highest int64) {
		from, _ := slices.BinarySearch(steps[kind], lowest)
		for _, step := range steps[kind][from:] {
			if step > highest {
				break
			}
			id := checkpointID{kind, step}
			candidates[id] = append(candidates[id], attempt)
		}
	}
	for i := range scanned {
		a := &scanned[i]
		if !a.stepped() {
			continue
		}
		logged := p.scan.records[a.firstLogged():a.endRecord]
		stride := max(strideOf(logged[:min(len(logged), neighbours)]), 1)
		offer(i, event.Restore, a.firstStep.Step-stride, a.firstStep.Step)
		offer(i, event.Save, a.firstStep.Step, a.lastStep.Step+stride-1)
	}
	return candidates
}

// slotsFor prefers the candidates that have room for the whole of e.
func (p *painter) slotsFor(e event.Event, scanned []scannedAttempt, candidates []int) []slot {
	var whole, cut []slot
	for _, i := range candidates {
		s := slot{owner: &scanned[i]}
		if e.Kind == event.Restore {
			first := p.scan.records[s.owner.firstRecord].start
			s.Interval = interval(max(first.Add(-e.Duration), s.owner.start), first)
		} else if s.Interval = p.endOfStep(e, scanned, i); s.End == 0 {
			continue
		}
		if s.Length() == e.Duration {
			whole = append(whole, s)
		} else {
			cut = append(cut, s)
		}
	}
	if whole == nil {
		return cut
	}
	return whole
}

// endOfStep places a save in attempt i. It returns the zero interval for one that is still to come.
func (p *painter) endOfStep(e event.Event, scanned []scannedAttempt, i int) event.Interval {
	a := &scanned[i]
	logged := p.scan.records[a.firstLogged():a.endRecord]
	step := e.Step
	endsMarked := a.lastStep.Kind == event.StepEnd
	if endsMarked {
		step++
	}
	k := max(sort.Search(len(logged), func(k int) bool { return logged[k].step > step })-1, 0)
	r := logged[k]
	start := r.start
	limit := p.End
	switch {
	case k+1 < len(logged):
		limit = logged[k+1].start
		if !endsMarked {
			start = limit
		}
	case k > 0: // the last record has no end, so its steps take as long as the one before's
		start = start.Add(min(scale(r.start.Sub(logged[k-1].start), max(e.Step+1-r.step, 0), r.step-logged[k-1].step), limit.Sub(start)))
		fallthrough
	default:
		switch {
		case a.ended != 0:
			limit = a.ended
		case i+1 < len(scanned):
			limit = scanned[i+1].start
		case start.Add(e.Duration) > limit:
			return event.Interval{}
		}
	}
	end := min(start.Add(e.Duration), limit)
	return interval(max(end.Add(-e.Duration), r.start), end)
}
