package event

import (
	"cmp"
	"slices"
)

// Compare orders events by time, then by kind, then by the rest of their
// content. It is zero only for the same event, wherever it was read.
func Compare(a, b Event) int {
	if c := CompareContent(a, b); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(order(a.Retracted), order(b.Retracted)))
}

// CompareContent is Compare without regard to revisions.
func CompareContent(a, b Event) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	if c := cmp.Or(cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.NextStep(), b.NextStep()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Phase, b.Phase)); c != 0 {
		return c
	}
	if a.Detail == b.Detail {
		return 0
	}
	return cmp.Or(
		cmp.Compare(a.rankOrder(), b.rankOrder()),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Value, b.Value),
		cmp.Compare(a.Duration, b.Duration),
		cmp.Compare(a.Steps, b.Steps),
		cmp.Compare(a.Accelerators, b.Accelerators),
		cmp.Compare(a.CardShare, b.CardShare),
		cmp.Compare(a.Model, b.Model),
		cmp.Compare(a.Suspended, b.Suspended),
		cmp.Compare(a.Slices.Active, b.Slices.Active),
		cmp.Compare(a.Slices.Available, b.Slices.Available),
		cmp.Compare(a.Slices.Total, b.Slices.Total),
		cmp.Compare(a.Cause, b.Cause),
		cmp.Compare(b.Origin, a.Origin),
		cmp.Compare(a.Tier, b.Tier),
		cmp.Compare(a.Timing, b.Timing),
		cmp.Compare(order(a.Async), order(b.Async)),
		cmp.Compare(order(a.MayWait), order(b.MayWait)),
		cmp.Compare(a.SincePrevious, b.SincePrevious),
		cmp.Compare(order(a.Released), order(b.Released)),
		cmp.Compare(a.Writer, b.Writer),
		cmp.Compare(a.Node, b.Node),
		cmp.Compare(a.Allocation, b.Allocation),
	)
}

// turn places an event among those of the same instant. The start of an
// elastic phase follows the step that it interrupts.
func (e Event) turn() int {
	if e.Kind == PhaseStart && e.Phase.IsElastic() {
		return 2*int(StepStart) + 1
	}
	if e.Kind == StepEnd { // steps go by number, whichever end of them is marked
		return 2 * int(StepStart)
	}
	return 2 * int(e.Kind)
}

func order(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

func (d *Detail) rankOrder() int32 {
	if !d.Ranked {
		return -1
	}
	return d.Rank
}

// compareWithSource makes the choice among copies of one event independent of
// the order in which they were read.
func compareWithSource(a, b Event) int {
	if c := Compare(a, b); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

// Normalize sorts events in place and drops repeats, keeping the copy from the
// first file and line. It takes linear time on a log that is nearly in order.
func Normalize(events []Event) []Event {
	if !sortByInsertion(events) {
		slices.SortFunc(events, compareWithSource)
	}
	return slices.CompactFunc(events, func(a, b Event) bool { return a.Time == b.Time && Compare(a, b) == 0 })
}

// Stands reports whether events[i], in a normalized list, is its own last revision and no retraction.
func Stands(events []Event, i int) bool {
	return !events[i].Retracted && (i+1 == len(events) || CompareContent(events[i], events[i+1]) != 0)
}

// Standing drops, from a normalized list and in place, the events that do not stand.
func Standing(events []Event) []Event {
	kept := events[:0]
	for i := range events {
		if Stands(events, i) {
			kept = append(kept, events[i])
		}
	}
	return kept
}

// sortByInsertion gives up, and returns false, once sorting has proved to need
// more than a few moves for each event.
func sortByInsertion(events []Event) bool {
	moves := 4 * len(events)
	for i := 1; i < len(events); i++ {
		if events[i-1].Time < events[i].Time {
			continue
		}
		for j := i; j > 0 && compareWithSource(events[j-1], events[j]) > 0; j-- {
			if moves--; moves < 0 {
				return false
			}
			events[j-1], events[j] = events[j], events[j-1]
		}
	}
	return true
}
