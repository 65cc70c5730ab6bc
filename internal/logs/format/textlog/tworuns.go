package textlog

import (
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// minSwitches is how often the steps must alternate to prove two live writers.
const minSwitches = 5

// splitTwoRuns separates two programs that wrote to one file at the same time.
// Their step numbers alternate, which would otherwise read as endless restarts.
func splitTwoRuns(s *segment.Segment) []*segment.Segment {
	last := [2]int64{event.NoStep, event.NoStep}
	owner := make([]uint8, len(s.Events))
	var current uint8
	falls := 0
	resumed := 0
	for i, e := range s.Events {
		if e.IsStep() {
			low := uint8(0)
			high := uint8(1)
			if last[0] > last[1] {
				low = 1
				high = 0
			}
			previous := current
			// A step goes to the sequence that it continues most closely.
			current = high
			if e.Step <= last[high] {
				current = low
			}
			if e.Step <= last[current] {
				falls++
			} else if current != previous && last[current] != event.NoStep {
				resumed++
			}
			last[current] = e.Step
		}
		owner[i] = current
	}
	// Ranks that lag each other alternate too, but end at the same step or near it.
	if resumed < minSwitches || falls > resumed/minSwitches || !apart(s, owner) {
		return []*segment.Segment{s}
	}
	parts := []*segment.Segment{new(*s), new(*s)}
	for n, part := range parts {
		part.Events = nil
		part.Run = segment.Run{Track: string(rune('a' + n)), ClusterLabel: s.ClusterLabel, TotalSteps: s.TotalSteps}
		part.Kube = s.Kube
		part.Key = segment.NewKey(s.Key, part.Track)
		part.Caveats = append(slices.Clone(s.Caveats), s.File+" was written by two runs at once: they were told apart by step number, and other lines went with the step before them")
	}
	for i, e := range s.Events {
		parts[owner[i]].Add(e)
	}
	for _, part := range parts {
		part.Series = s.Series.Normalized().Of(part.Events)
	}
	return parts
}

// apart reports whether the two sequences never log a step at about the same time.
func apart(s *segment.Segment, owner []uint8) bool {
	seen := map[int64]event.Time{}
	for i, e := range s.Events {
		if e.IsStep() && owner[i] == 0 {
			seen[e.Step] = e.Time
		}
	}
	for i, e := range s.Events {
		isOthersStep := e.IsStep() && owner[i] == 1
		if at, found := seen[e.Step]; found && isOthersStep && e.Time.Sub(at).Abs() <= echoWithin {
			return false
		}
	}
	return true
}
