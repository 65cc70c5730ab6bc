package group

import (
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// member is an input, with what the rules work out about it.
type member struct {
	// laterPart says that it goes on from an earlier part of a rotated file, and so resumes nothing.
	laterPart bool
	Input
	*place
	// index is its place among the inputs, and order among the members.
	index, order int

	samples []segment.Sample
	// stride and gap are the usual steps and time from one logged step to the next; zero if not known.
	stride int64
	gap    time.Duration

	// undated says that it has times, but no date. mayContinue are two runs that it resumes equally well.
	undated     bool
	mayContinue [2]*member

	// creation is nil unless Kubernetes has a record of its workload, and pod unless it has one of this log's pod.
	creation *creation
	pod      *member

	own  set
	link Link
	// shared marks a scheduler's record whose allocation ran several jobs.
	shared bool
}

func newMember(index int, input Input, at *place) *member {
	m := &member{Input: input, place: at, index: index, samples: input.Samples()}
	m.undated = m.Clock.LacksDate(m.Span.Start)
	m.stride, m.gap = input.Pace()
	m.own = newSet(m)
	return m
}

// start is Forever for a segment that has no dated event.
func (m *member) start() event.Time {
	switch {
	case m.undated:
		return event.Forever
	case m.Span.Start != 0:
		return m.Span.Start
	case m.Queued != 0:
		return m.Queued
	default:
		return event.Forever
	}
}

// timed reports whether any of its events has a time, with a date or without.
func (m *member) timed() bool { return m.undated || m.start() != event.Forever }

// life runs from the first event to the last sign of life. It is zero if nothing is dated.
func (m *member) life() event.Interval {
	if m.start() == event.Forever {
		return event.Interval{}
	}
	return event.Interval{Start: m.start(), End: max(m.start(), m.Span.End, m.Alive)}
}

// isSelfRecorded reports whether chiphours run or the recorder wrote it. They name
// their files after the job, so one file can hold many unrelated runs.
func (m *member) isSelfRecorded() bool { return m.Node != "" }

func (m *member) stepTime() time.Duration { return m.gap / time.Duration(max(m.stride, 1)) }

// slack is how far from the member's own start or end another writer may see it.
func (m *member) slack() time.Duration { return together + 2*m.gap }

// failed reports whether its last word is a failure, or a notice to stop.
func (m *member) failed() bool {
	return m.Failed == segment.Undated || m.Failed != 0 && m.Last.Time.Sub(m.Failed) <= m.slack()
}

// completed reports whether it ran to its end.
func (m *member) completed() bool {
	if m.Stepped() && m.TotalSteps > 0 && m.Last.Step >= m.TotalSteps {
		return true
	}
	cleanEnd := m.CleanEnd == segment.Undated || m.CleanEnd != 0 && m.CleanEnd >= m.Last.Time
	return cleanEnd && !m.failed()
}

// resume returns the first step that it ran, and whether that is past the
// start of a run. The stride of another log serves if it has too few steps for its own.
func (m *member) resume(otherStride int64) (step int64, resumed bool) {
	first := event.Forever
	if m.Stepped() {
		first = m.Head[0].Time
	}
	switch {
	case m.Announced.Time != 0 && m.Announced.Time <= first:
		return m.Announced.Step, m.Announced.Step > 1
	case !m.Stepped():
		return m.Restored.Step + 1, m.Restored.Step > 0
	case m.Restored.Step > 0 && m.Restored.Time <= first && m.Restored.Step <= m.Head[0].Step:
		return m.Restored.Step + 1, true
	}
	stride := max(m.stride, 1)
	if m.stride == 0 {
		stride = max(otherStride, 1)
		// A tracker that logs once an epoch has a high first step too.
		if otherStride == 0 && !m.isOutput() && m.Quality != segment.Instrumented {
			return 0, false
		}
	}
	step = m.Head[0].Step
	if m.StepEnds {
		step = max(step-stride+1, 0)
	}
	return step, step > max(earlySteps, stride)
}

// zonesMayDiffer reports whether the times of two segments may be whole zones apart.
func zonesMayDiffer(a, b *member) bool {
	// A container often keeps UTC on a cluster that does not.
	if a.hasSchedulersWallClock() || b.hasSchedulersWallClock() {
		return true
	}
	return a.Clock.ZoneUnknown != b.Clock.ZoneUnknown
}

func (m *member) hasSchedulersWallClock() bool { return m.Quality == segment.Scheduler && m.Clock.Wall }

// lifeBeside is the member's life, in the year that brings it nearest to another's if either year was guessed.
func (m *member) lifeBeside(other *member) event.Interval {
	life := m.life()
	if m.Clock.YearGuessed == other.Clock.YearGuessed || life.Start == 0 || other.life().Start == 0 {
		return life
	}
	start := stamp.InYearNearest(life.Start, other.start())
	return event.Interval{Start: start, End: start.Add(life.Length())}
}

// distance is the least time between two timed segments, given what their clocks may differ by.
func distance(a, b *member) time.Duration {
	if eitherUndated(a, b) {
		return 0
	}
	apart := a.lifeBeside(b).Distance(b.life())
	if zonesMayDiffer(a, b) {
		return max(apart-zonesWithin, 0)
	}
	return apart
}

// onClockOf moves one of m's times into another's year and zone, where only one of the two knows those.
func (m *member) onClockOf(other *member, t event.Time) event.Time {
	if t == event.Forever || other.start() == event.Forever {
		return t
	}
	if m.Clock.YearGuessed != other.Clock.YearGuessed {
		t = stamp.InYearNearest(t, other.start())
	}
	switch {
	case m.Clock.ZoneUnknown && other.Clock.Offset != nil:
		return t.Add(-*other.Clock.Offset)
	case other.Clock.ZoneUnknown && m.Clock.Offset != nil:
		return t.Add(*m.Clock.Offset)
	default:
		return t
	}
}

// isExport reports whether it holds a whole job, as that was once merged from other files.
func (m *member) isExport() bool { return len(m.Cited) > 0 || segment.OriginalKey(m.Key) != m.Key }

// isOutput reports whether it is what a program printed, and not what a tracker kept for it.
func (m *member) isOutput() bool {
	return m.Quality == segment.Stamped || m.Quality == segment.Reconstructed
}

// follows reports whether m took its first step after earlier had taken its last. With no date, it may have.
func (m *member) follows(earlier *member) bool {
	if eitherUndated(earlier, m) {
		return true
	}
	first := m.start()
	if m.Stepped() {
		first = m.Head[0].Time
	}
	overlap := earlier.Last.Time.Sub(m.onClockOf(earlier, first)) - earlier.Clock.SetBack
	// Its clock cannot tell the two passes of the hour that autumn repeats.
	if m.Clock.MayBeHourLater(first) {
		overlap -= summerTime
	}
	return overlap <= 0
}
