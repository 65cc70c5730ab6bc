package eventfmt

import (
	"cmp"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/readings"
)

// QueueWaits returns a wait for each queue phase in a file's section.
func (s *Section) QueueWaits() (waits readings.Set) {
	s.addQueueWaits(&waits, true)
	return waits
}

// addQueueWaits makes a wait of each queue phase, but for those that
// were read from another file and are told there. With whole set, one that has no end is still waiting.
func (s *Section) addQueueWaits(into *readings.Set, whole bool) {
	var marks []event.Event
	var latest event.Time
	for _, e := range s.Events {
		latest = max(latest, e.Time)
		if e.Phase == event.Queue && (whole || e.File == "") && !e.Retracted {
			marks = append(marks, e)
		}
	}
	slices.SortStableFunc(marks, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	for i, start := range marks {
		if start.Kind != event.PhaseStart {
			continue
		}
		class := &placement.Class{Source: RecorderSource, Type: "job", Accelerators: cmp.Or(int(start.Accelerators), placement.UnknownSize)}
		w := placement.Wait{Class: class, ID: formatTime(start.Time) + " " + s.Address().Job, Ready: start.Time, Until: latest, Outcome: placement.Waiting}
		if i+1 < len(marks) && marks[i+1].Kind == event.PhaseEnd {
			w.Until = marks[i+1].Time
			w.Outcome = placement.Placed
		}
		if (w.Outcome == placement.Placed || whole && i+1 == len(marks)) && w.Until.Sub(w.Ready) <= placement.MaxWait {
			into.AddWait(w)
		}
	}
}
