package segment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// Summary is what grouping needs of a segment's events, in bounded room. The
// summary of a whole is that of its parts absorbed in any order, so a store can
// keep one up to date. Its JSON is stored.
type Summary struct {
	// Span runs from the first event to the end of the last, queueing and signs of life aside.
	Span event.Interval `json:"span,omitzero"`
	// Line is the first that holds an event. It orders the segments of a file, where their times cannot.
	Line uint32 `json:"line,omitzero"`
	// Alive is the latest sign of life, and Queued the first entry into a queue.
	Alive  event.Time `json:"alive,omitzero"`
	Queued event.Time `json:"queued,omitzero"`
	// Started is the first job start.
	Started event.Time `json:"started,omitzero"`
	// Ended, CleanEnd and Failed are the latest end, clean end, and notice or end with a cause. Each may be Undated.
	Ended    event.Time `json:"ended,omitzero"`
	CleanEnd event.Time `json:"clean_end,omitzero"`
	Failed   event.Time `json:"failed,omitzero"`

	// Head holds the earliest steps in order of time, and Last the latest.
	Head []Sample `json:"head,omitzero"`
	Last Sample   `json:"last,omitzero"`
	// Round holds the steps with the roundest numbers, which another log of the run is likeliest to have too.
	Round   []Sample `json:"round,omitzero"`
	Highest int64    `json:"highest,omitzero"`
	// StepEnds says that the ends of steps are logged, and not only their starts.
	StepEnds bool `json:"step_ends,omitzero"`

	// Announced is the earliest word of which step would run first, and Restored the earliest restore.
	Announced Sample `json:"announced,omitzero"`
	Restored  Sample `json:"restored,omitzero"`
	// Saved is the highest step saved, and Checkpoints says that there are saves or restores at all.
	Saved        int64 `json:"saved,omitzero"`
	Checkpoints  bool  `json:"checkpoints,omitzero"`
	Accelerators int32 `json:"accelerators,omitzero"`
}

// Undated stands in a Summary for the time of an end that has none.
const Undated event.Time = 1

// Sample is one logged step. Its zero value is none.
type Sample struct {
	Time event.Time `json:"t"`
	Step int64      `json:"s"`
	// Loss is zero if it is not known, or not finite.
	Loss float64 `json:"l,omitzero"`
}

const (
	headSamples  = 8
	roundSamples = 24
)

// Summarize takes events that all stand.
func Summarize(events []event.Event, series event.Series) *Summary {
	s := &Summary{}
	for i := range events {
		s.take(&events[i])
	}
	if len(series[event.Loss]) > 0 {
		s.addLosses(series.Normalized())
	}
	return s
}

func (s *Summary) take(e *event.Event) {
	if e.Kind.IsAnnotation() || e.Retracted {
		return
	}
	s.Accelerators = max(s.Accelerators, e.Accelerators)
	switch {
	case e.Kind.IsSignOfLife():
		s.Alive = max(s.Alive, e.Time)
		return
	case e.Phase == event.Queue:
		s.Queued = earliest(s.Queued, e.Time)
		return
	case e.Time != 0:
		s.Span = s.Span.Cover(event.Interval{Start: e.Time, End: e.End()})
	}
	s.Line = earliest(s.Line, e.Line)
	sample := Sample{Time: e.Time, Step: e.Step}
	switch e.Kind {
	case event.StepStart, event.StepEnd:
		s.StepEnds = s.StepEnds || e.Kind == event.StepEnd
		s.takeStep(sample)
	case event.JobStart, event.LoopStart:
		if e.Kind == event.JobStart {
			s.Started = earliest(s.Started, e.Time)
		}
		if e.Step != event.NoStep {
			s.Announced = earliestSample(s.Announced, sample)
		}
	case event.Restore:
		s.Checkpoints = true
		if e.Step != event.NoStep {
			s.Restored = earliestSample(s.Restored, sample)
		}
	case event.Save:
		s.Checkpoints = true
		s.Saved = max(s.Saved, e.Step)
	case event.JobEnd:
		s.takeEnd(e)
	default:
	}
	if e.Cause.IsNotice() {
		s.Failed = max(s.Failed, e.Time, Undated)
	}
}

func (s *Summary) takeEnd(e *event.Event) {
	at := max(e.Time, Undated)
	s.Ended = max(s.Ended, at)
	if e.Cause == event.NoCause {
		s.CleanEnd = max(s.CleanEnd, at)
	} else {
		s.Failed = max(s.Failed, at)
	}
}

func (s *Summary) takeStep(sample Sample) {
	s.Highest = max(s.Highest, sample.Step)
	if order := byTime(sample, s.Last); order > 0 || order == 0 && sample.Loss != 0 {
		s.Last = sample
	}
	// Most steps of a long run are too late and too plain, which is quicker to see here.
	if len(s.Head) < headSamples || sample.Time <= s.Head[headSamples-1].Time {
		s.Head = keepBest(s.Head, sample, headSamples, byTime)
	}
	if len(s.Round) < roundSamples || sample.Step%10 == 0 || trailingZeros(s.Round[roundSamples-1].Step) == 0 {
		s.Round = keepBest(s.Round, sample, roundSamples, byRoundness)
	}
}

// keepBest adds a sample to an ordered list, unless so many come before it.
func keepBest(list []Sample, sample Sample, limit int, order func(a, b Sample) int) []Sample {
	if len(list) == limit && order(sample, list[limit-1]) > 0 {
		return list
	}
	i, found := slices.BinarySearchFunc(list, sample, order)
	if found {
		list[i].Loss = cmp.Or(list[i].Loss, sample.Loss)
		return list
	}
	if list == nil {
		list = make([]Sample, 0, headSamples+1)
	}
	list = slices.Insert(list, i, sample)
	return list[:min(len(list), limit)]
}

func byTime(a, b Sample) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Compare(a.Step, b.Step)
}

func byRoundness(a, b Sample) int {
	if order := cmp.Compare(trailingZeros(b.Step), trailingZeros(a.Step)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Time, b.Time))
}

func trailingZeros(n int64) (zeros int) {
	for ; n > 0 && n%10 == 0; n /= 10 {
		zeros++
	}
	return zeros
}

func (s *Summary) addLosses(series event.Series) {
	add := func(sample *Sample) {
		loss, _ := series.At(event.Loss, event.Event{Time: sample.Time, Step: sample.Step})
		if !math.IsNaN(loss) && !math.IsInf(loss, 0) {
			sample.Loss = loss
		}
	}
	for i := range s.Head {
		add(&s.Head[i])
	}
	for i := range s.Round {
		add(&s.Round[i])
	}
	add(&s.Last)
}

func earliest[T event.Time | uint32](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func earliestSample(a, b Sample) Sample {
	if a.Time == 0 || b.Time != 0 && byTime(b, a) < 0 {
		return b
	}
	return a
}

// Absorb adds the summary of more events of the same segment.
func (s *Summary) Absorb(more *Summary) {
	s.Span = s.Span.Cover(more.Span)
	s.Line = earliest(s.Line, more.Line)
	s.Alive = max(s.Alive, more.Alive)
	s.Queued = earliest(s.Queued, more.Queued)
	s.Started = earliest(s.Started, more.Started)
	s.Ended = max(s.Ended, more.Ended)
	s.CleanEnd = max(s.CleanEnd, more.CleanEnd)
	s.Failed = max(s.Failed, more.Failed)
	if more.Stepped() {
		for _, sample := range slices.Concat(more.Head, more.Round, []Sample{more.Last}) {
			s.takeStep(sample)
		}
	}
	s.Highest = max(s.Highest, more.Highest)
	s.StepEnds = s.StepEnds || more.StepEnds
	s.Announced = earliestSample(s.Announced, more.Announced)
	s.Restored = earliestSample(s.Restored, more.Restored)
	s.Saved = max(s.Saved, more.Saved)
	s.Checkpoints = s.Checkpoints || more.Checkpoints
	s.Accelerators = max(s.Accelerators, more.Accelerators)
}

// OnlyExtends reports whether all that is new since an earlier summary is more steps, saves and signs of life.
func (s *Summary) OnlyExtends(earlier *Summary) bool {
	sameStart := s.Span.Start == earlier.Span.Start && s.Queued == earlier.Queued && s.Started == earlier.Started
	sameEnd := s.Ended == earlier.Ended && s.Failed == earlier.Failed
	sameResume := s.Announced == earlier.Announced && s.Restored == earlier.Restored
	return sameStart && sameEnd && sameResume && slices.Equal(s.Head, earlier.Head)
}

// Stepped reports whether the segment has any step.
func (s *Summary) Stepped() bool { return len(s.Head) > 0 }

// Stepping runs from the first step to the last. It is zero if there is none.
func (s *Summary) Stepping() event.Interval {
	if !s.Stepped() {
		return event.Interval{}
	}
	return event.Interval{Start: s.Head[0].Time, End: s.Last.Time}
}

// Pace returns the usual number of steps, and time, from one logged step to the next. Both are zero if not known.
func (s *Summary) Pace() (stride int64, gap time.Duration) {
	var strides [headSamples]int64
	var gaps [headSamples]time.Duration
	n := 0
	for i := 1; i < len(s.Head); i++ {
		if steps := s.Head[i].Step - s.Head[i-1].Step; steps > 0 {
			strides[n] = steps
			gaps[n] = s.Head[i].Time.Sub(s.Head[i-1].Time)
			n++
		}
	}
	if n == 0 {
		return 0, 0
	}
	return stats.Nth(strides[:n], n/2), stats.Median(gaps[:n])
}

// Samples returns every step that the summary holds, in order of step and then of time.
func (s *Summary) Samples() []Sample {
	if !s.Stepped() {
		return nil
	}
	all := slices.Concat(s.Head, s.Round, []Sample{s.Last})
	slices.SortFunc(all, func(a, b Sample) int { return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Time, b.Time)) })
	return slices.Compact(all)
}
