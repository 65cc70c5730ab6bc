package merge

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// part is a working copy of a segment.
type part struct {
	*segment.Identity
	// events are normalized, and all stand.
	events   []event.Event
	series   event.Series
	warnings []string
	// zoneCaveats are caveats that come of its zone not being known.
	zoneCaveats []string
	// ids are its allocation's, which a scheduler's record may have shown to be in its file's name.
	ids []string

	// Interval runs from the first event to the last, queueing aside. It is zero if nothing is dated.
	event.Interval
	// stepping runs from the first step to the last.
	stepping event.Interval
	// steps counts the step events, and first and last are the earliest and latest.
	steps       int
	first, last event.Event
	// byNumber lists the indexes of the step events in order of step; it is built on demand.
	byNumber []int32

	// These start as the segment's Clock says, and change as it is settled.
	zoneUnknown, yearGuessed bool
	opened                   event.Time
	shift                    time.Duration
	yearMoved                bool

	// undated says that its segment has no date, and twin is then the part that saw the same attempt, if any did.
	undated bool
	twin    *part
	// attempt is shared by an undated part that was laid beside the others, and its twins. It is nil for all the rest.
	attempt *part

	// thinned says that some of its events were dropped as repeats, and readUntil where it ended before that.
	thinned   bool
	readUntil event.Time
	// stopped says that an end was dated by, or checked against, its last step.
	stopped bool
	// stepsInFile counts the steps of all its file's parts that overlap others.
	stepsInFile int
}

func newPart(s *segment.Segment) *part {
	p := &part{
		Identity:    &s.Identity,
		events:      event.Normalize(slices.Clone(s.Events)),
		series:      s.Series.Normalized(),
		warnings:    slices.Clip(s.Warnings),
		ids:         s.Allocations,
		zoneUnknown: s.Clock.ZoneUnknown,
		yearGuessed: s.Clock.YearGuessed,
		opened:      s.Clock.Opened,
	}
	// An event file may correct what another has said.
	if s.Quality != segment.Instrumented {
		p.events = event.Standing(p.events)
	}
	p.measure()
	if p.undated = s.Clock.LacksDate(p.Start); p.undated {
		identity := s.Identity
		identity.Clock = segment.Clock{Undated: true}
		p.Identity = &identity
	}
	if p.undated || s.Clock.Undated {
		p.zoneUnknown = false
		p.yearGuessed = false
	}
	return p
}

func byStart(a, b *part) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.line(), b.line()), cmp.Compare(a.Key, b.Key))
}

func (p *part) line() uint32 {
	if len(p.events) == 0 {
		return 0
	}
	return p.events[0].Line
}

// name is for warnings.
func (p *part) name() string { return cmp.Or(p.File, "what was sent with no file") }

// measure works out the fields that follow from the events. It must be called after any change to those.
func (p *part) measure() {
	p.Interval = event.Interval{}
	p.steps = 0
	p.first = event.Event{}
	p.last = event.Event{}
	p.byNumber = nil
	for i := range p.events {
		e := &p.events[i]
		offTimeline := e.Kind.IsAnnotation() || e.Kind.IsSignOfLife()
		if e.Time == 0 || e.Phase == event.Queue || offTimeline {
			continue
		}
		p.Interval = p.Cover(event.Interval{Start: e.Time, End: e.End()})
		if !e.IsStep() {
			continue
		}
		if p.steps == 0 {
			p.first = *e
		}
		p.last = *e
		p.steps++
	}
	p.stepping = event.Interval{Start: p.first.Time, End: p.last.Time}
}

// retime maps every time in the part but those of its labels, which say when they were given.
// The order of its events must stay.
func (p *part) retime(move func(event.Time) event.Time) {
	if p.opened != 0 {
		p.opened = move(p.opened)
	}
	for i := range p.events {
		if e := &p.events[i]; e.Time != 0 && e.Kind != event.Label {
			e.Time = move(e.Time)
		}
	}
	var moved event.Series
	for name, points := range p.series {
		moved.Add(name, points...)
		for i := range moved[name] {
			moved[name][i].Time = move(points[i].Time)
		}
	}
	p.series = moved
	p.measure()
}

func (p *part) moveBy(d time.Duration) {
	if d != 0 {
		p.shift += d
		p.retime(func(t event.Time) event.Time { return t.Add(d) })
	}
}

// stride is roughly the number of steps from one logged step to the next.
func (p *part) stride() int64 {
	return max((p.last.Step-p.first.Step+int64(p.steps)-2)/int64(max(p.steps-1, 1)), 1)
}

// recordGap is the mean time from one logged step to the next.
func (p *part) recordGap() time.Duration {
	return p.stepping.Length() / time.Duration(max(p.steps-1, 1))
}

func (p *part) has(kind event.Kind) bool {
	return slices.ContainsFunc(p.events, func(e event.Event) bool { return e.Kind == kind })
}

// timeOf returns the time of its last event of a kind, or zero.
func (p *part) timeOf(kind event.Kind) event.Time {
	for _, e := range slices.Backward(p.events) {
		if e.Kind == kind {
			return e.Time
		}
	}
	return 0
}

// accelerators is the first count that it gives, up to its first step.
func (p *part) accelerators() int32 {
	for _, e := range p.events {
		if e.Accelerators > 0 || e.IsStep() {
			return e.Accelerators
		}
	}
	return 0
}

func (p *part) stepsByNumber() []int32 {
	if p.byNumber == nil {
		for i := range p.events {
			if p.events[i].IsStep() {
				p.byNumber = append(p.byNumber, int32(i))
			}
		}
		slices.SortStableFunc(p.byNumber, func(a, b int32) int {
			return cmp.Compare(p.events[a].NextStep(), p.events[b].NextStep())
		})
	}
	return p.byNumber
}

// timesOf returns each time at which the part came to the start of a step.
func (p *part) timesOf(step int64) (times []event.Time) {
	steps := p.stepsByNumber()
	i := sort.Search(len(steps), func(i int) bool { return p.events[steps[i]].NextStep() >= step })
	for ; i < len(steps) && p.events[steps[i]].NextStep() == step && len(times) < maxSamples; i++ {
		times = append(times, p.events[steps[i]].Time)
	}
	return times
}

// compareSteps looks up a sample of the steps that a and b both logged. For
// each it calls use with the times that a and b give it.
func compareSteps(a, b *part, use func(inA, inB []event.Time)) {
	sparse := a
	if b.stride() > a.stride() || b.stride() == a.stride() && b.steps < a.steps {
		sparse = b
	}
	steps := sparse.stepsByNumber()
	for i := 0; i < len(steps); i += max(len(steps)/maxSamples, 1) {
		step := sparse.events[steps[i]].NextStep()
		if inA, inB := a.timesOf(step), b.timesOf(step); len(inA) > 0 && len(inB) > 0 {
			use(inA, inB)
		}
	}
}

// tolerance is how far apart two files may date the same step. A line that
// ends a step can lag the start of the next by a whole step.
func tolerance(a, b *part) time.Duration {
	slack := formatsWithin
	if a.Format == b.Format {
		slack = ranksWithin
	}
	if a.Quality >= segment.Reconstructed || b.Quality >= segment.Reconstructed {
		slack = reconstructedWithin
	}
	if a.first.Kind != b.first.Kind && a.last.Step > a.first.Step {
		slack += min(2*a.stepping.Length()/time.Duration(a.last.Step-a.first.Step), maxStepLag)
	}
	return slack
}

// sameSteps reports whether a and b logged the same steps at the same times.
func sameSteps(a, b *part) bool {
	slack := tolerance(a, b)
	shared := a.stepping.Clip(b.stepping)
	if shared.End.Add(slack) < shared.Start {
		return false
	}
	compared := 0
	agreed := 0
	compareSteps(a, b, func(inA, inB []event.Time) {
		for _, at := range inA {
			if at < shared.Start.Add(-slack) || at > shared.End.Add(slack) {
				continue
			}
			compared++
			if slices.ContainsFunc(inB, func(t event.Time) bool { return t.Sub(at).Abs() <= slack }) {
				agreed++
			}
		}
	})
	return 2*agreed > compared
}

// around returns the few parts of a list, in order of start, that begin nearest to a time.
func around(parts []*part, at event.Time) []*part {
	i := sort.Search(len(parts), func(i int) bool { return parts[i].Start >= at })
	return parts[max(i-maxPeers, 0):min(i+maxPeers, len(parts))]
}

// where returns the parts that pass a test.
func where(parts []*part, test func(*part) bool) (passed []*part) {
	for _, p := range parts {
		if test(p) {
			passed = append(passed, p)
		}
	}
	return passed
}

func isRecord(p *part) bool { return p.Quality == segment.Scheduler }
