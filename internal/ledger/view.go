package ledger

import (
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// View selects part of a ledger. Its zero value selects all of it.
type View struct {
	// From and To bound a window; zero leaves that side open.
	From, To event.Time
	// Exclude is cut out of the window, total included.
	Exclude []event.Interval
}

// Totals are the figures of a View. A nil pointer means "not known".
type Totals struct {
	// Interval is the window, within the job's bounds.
	event.Interval
	// Counted is what is left of the window after exclusions and gaps before reruns.
	Counted []event.Interval
	// Total is the length of Counted and the sum of Time; Excluded is the rest of the window.
	Total, Excluded time.Duration
	Time            ByCategory[time.Duration]
	// Custom splits Time[Custom] by name.
	Custom map[string]time.Duration
	// OverlappedLoading is data loading that ran beside other work. It is not part of Total.
	OverlappedLoading time.Duration
	// Allocated is the part of Total in which the job had all its accelerators.
	Allocated        time.Duration
	AcceleratorHours *ByCategory[float64]

	Disruptions []Disruption
	Checkpoints []Checkpoint

	ProductiveSteps   int64
	MaxProductiveStep *int64
	// MaxDeviation and MeanDeviation are distances of the step time from the ideal.
	MaxDeviation, MeanDeviation             *time.Duration
	SteppingEfficiency, AvailableEfficiency *float64
}

// Totals adds up the part of the timeline that v selects.
func (l *Ledger) Totals(v View) Totals {
	window := interval(v.From, v.To)
	if v.To == 0 {
		window.End = event.Forever
	}
	t := Totals{Interval: window.Clip(l.Interval), Custom: map[string]time.Duration{}}
	t.Start = min(t.Start, l.End)
	t.End = max(t.End, t.Start)
	t.Counted = l.counted(t.Interval, v.Exclude)

	l.addUp(&t)
	t.Excluded = t.Length() - t.Total
	t.OverlappedLoading = max(l.loadingWithin(t.Counted)-t.Time[DataLoading], 0)
	t.SteppingEfficiency, t.AvailableEfficiency = l.stepping.mean(t.Counted), l.available.mean(t.Counted)
	l.addStepFigures(&t)

	// An instant belongs to the window that it starts; the job's last, to the one that it ends.
	inWindow := func(at event.Time) bool {
		if at >= l.End && l.Length() > 0 {
			at = l.End - 1
		}
		return at >= window.Start && at < window.End
	}
	if window.Start <= l.Start && window.End >= l.End {
		t.Disruptions = slices.Grow(t.Disruptions, len(l.Disruptions))
	}
	for _, d := range l.Disruptions {
		if inWindow(d.At) {
			t.Disruptions = append(t.Disruptions, d)
		}
	}
	for _, c := range l.Checkpoints {
		at := min(c.Start, l.End-1)
		i := sort.Search(len(t.Counted), func(i int) bool { return t.Counted[i].End > at })
		if i < len(t.Counted) && t.Counted[i].Start <= at {
			t.Checkpoints = append(t.Checkpoints, c)
		}
	}
	return t
}

func (l *Ledger) counted(window event.Interval, exclude []event.Interval) (counted []event.Interval) {
	var cuts []Span
	for _, cut := range exclude {
		cuts = append(cuts, Span{Interval: cut, Category: BetweenRuns})
	}
	for i := 1; i < len(l.attempts); i++ {
		if !l.attempts[i].rerun {
			continue
		}
		for s := range l.Timeline.Within(interval(l.attempts[i-1].last, l.attempts[i].start)) {
			if s.Category == BetweenRuns {
				cuts = append(cuts, s)
			}
		}
	}
	for s := range flatten(cuts).over(Timeline{{Interval: window, Category: Other}}).Within(window) {
		if s.Category == Other {
			counted = append(counted, s.Interval)
		}
	}
	return counted
}

func (l *Ledger) addUp(t *Totals) {
	var hours ByCategory[float64]
	for _, bounds := range t.Counted {
		times, held := l.spentWithin(bounds)
		held[Queue] = 0
		for c := range CategoryCount {
			t.Total += times[c]
			t.Time[c] += times[c]
			hours[c] += held[c]
			if c > ElasticScaleUp && c != Queue && c != Recovery {
				t.Allocated += times[c]
			}
		}
		if times[Recovery] > 0 || times[Custom] > 0 {
			l.addSpanBySpan(t, bounds)
		}
	}
	if l.held != nil {
		t.AcceleratorHours = &hours
	}
}

// addSpanBySpan adds what the sums of categories cannot give: the custom spans by name, and how much of recovery was allocated.
func (l *Ledger) addSpanBySpan(t *Totals, bounds event.Interval) {
	// A name mostly repeats, so the map is spared until it changes.
	var name string
	var length time.Duration
	flush := func() {
		if length > 0 {
			t.Custom[name] += length
		}
		length = 0
	}
	spans := l.Timeline.touching(bounds)
	for i := range spans {
		switch s := &spans[i]; s.Category {
		case Custom:
			if s.Name != name {
				flush()
				name = s.Name
			}
			length += s.Clip(bounds).Length()
		case Recovery:
			seconds, _ := l.allocated.integrate(s.Clip(bounds))
			t.Allocated += time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
		default:
		}
	}
	flush()
}

// spentWithin returns the time of each category within bounds, and the accelerator-hours held in it.
func (l *Ledger) spentWithin(bounds event.Interval) (times ByCategory[time.Duration], hours ByCategory[float64]) {
	for piece, held := range l.held.pieces(bounds) {
		for c, length := range l.Timeline.Sum(piece) {
			if length > 0 {
				times[c] += length
				hours[c] += held * length.Seconds() / time.Hour.Seconds()
			}
		}
	}
	return times, hours
}

// Spent returns the time of one category within bounds, and the accelerator-hours held in it, or zero if not known.
func (l *Ledger) Spent(c Category, bounds event.Interval) (length time.Duration, hours float64) {
	times, held := l.spentWithin(bounds)
	return times[c], held[c]
}

// HoursWithin returns the accelerator-hours held in each category within bounds. They are zero if not known.
func (l *Ledger) HoursWithin(bounds event.Interval) ByCategory[float64] {
	_, hours := l.spentWithin(bounds)
	hours[Queue] = 0
	return hours
}

func (l *Ledger) loadingWithin(counted []event.Interval) (sum time.Duration) {
	var covered event.Time
	for _, load := range l.loads {
		load.Start = max(load.Start, covered)
		covered = max(covered, load.End)
		for len(counted) > 0 && counted[0].End <= load.Start {
			counted = counted[1:]
		}
		for i := 0; i < len(counted) && counted[i].Start < load.End; i++ {
			sum += load.Clip(counted[i]).Length()
		}
	}
	return sum
}

func (l levels) mean(counted []event.Interval) *float64 {
	var sum float64
	var known time.Duration
	for _, bounds := range counted {
		s, k := l.integrate(bounds)
		sum += s
		known += k
	}
	if known == 0 {
		return nil
	}
	return new(sum / known.Seconds())
}

func (l *Ledger) addStepFigures(t *Totals) {
	ideal := l.IdealStepTime()
	var largest time.Duration
	var sum, count float64
	for _, bounds := range t.Counted {
		times := l.stepTimes(bounds)
		for _, d := range times {
			deviation := max(d-ideal, ideal-d)
			largest = max(largest, deviation)
			sum += float64(deviation)
		}
		count += float64(len(times))
		steps, highest := l.keptSteps(bounds)
		t.ProductiveSteps += steps
		if steps > 0 && (t.MaxProductiveStep == nil || highest > *t.MaxProductiveStep) {
			t.MaxProductiveStep = &highest
		}
	}
	if count > 0 {
		t.MaxDeviation, t.MeanDeviation = &largest, new(time.Duration(sum/count))
	}
}
