package ledger

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// This file finds the attempts after which the accelerators were given back.

// maxAllocationIDs is how many ids of one attempt are kept. One allocation has a
// few at most, such as Slurm's raw id and its array id.
const maxAllocationIDs = 8

// noteAllocation takes the id on an event of the current scannedAttempt.
func (s *scan) noteAllocation(id string) {
	a := &s.current
	from := a.firstAllocation
	if s.again.since != 0 { // it may prove to be the next attempt's
		from = s.again.before.endAllocation
	}
	known := s.allocations[from:]
	if len(known) < maxAllocationIDs && !slices.Contains(known, id) {
		s.allocations = append(s.allocations, id)
		a.endAllocation = len(s.allocations)
	}
}

// allocationsOf returns an attempt's ids, the earliest first. They must not be changed.
func (s *scan) allocationsOf(a *scannedAttempt) []string {
	ids := s.allocations[a.firstAllocation:a.endAllocation]
	if a.endedIn != "" && !slices.Contains(ids, a.endedIn) {
		return append(slices.Clip(ids), a.endedIn)
	}
	return ids
}

// findReleases marks a release between each two attempts whose ids all differ.
func (p *painter) findReleases() {
	var held []string
	holder := 0
	for i := range p.attempts {
		ids := p.scan.allocationsOf(&p.attempts[i].scannedAttempt)
		if len(ids) == 0 {
			continue
		}
		shared := slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(held, id) })
		if len(held) > 0 && !shared {
			releaseAmong(p.attempts[holder : i+1])
		}
		held = ids
		holder = i
	}
}

// releaseAmong places a release that lies somewhere between the first and the
// last of some attempts. Unless an end shows where, the longest gap is the likeliest.
func releaseAmong(attempts []attempt) {
	var likeliest *attempt
	var longestGap time.Duration
	for i := range len(attempts) - 1 {
		a := &attempts[i]
		if a.released {
			return
		}
		if gap := attempts[i+1].start.Sub(a.last); likeliest == nil || gap > longestGap {
			likeliest = a
			longestGap = gap
		}
	}
	likeliest.released = true
}

// releases reports whether a job end shows that the scheduler took the accelerators back.
func releases(end *event.Event) bool { return end.Origin == event.Scheduler || end.Released }
