package ledger

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// Span is a stretch of time with one category.
type Span struct {
	event.Interval
	Category Category
	// Name tells Custom spans apart.
	Name string
}

func interval(start, end event.Time) event.Interval { return event.Interval{Start: start, End: end} }

func span(start, end event.Time, c Category) Span {
	return Span{Interval: interval(start, end), Category: c}
}

// Timeline is a list of spans that are in order, not empty and do not overlap.
type Timeline []Span

// extend adds the part of s that lies after the end of t.
func (t Timeline) extend(s Span) Timeline {
	if n := len(t); n > 0 {
		last := &t[n-1]
		s.Start = max(s.Start, last.End)
		adjoins := s.Start == last.End && s.End > last.End
		if adjoins && s.Category == last.Category && s.Name == last.Name {
			last.End = s.End
			return t
		}
	}
	if s.Start >= s.End {
		return t
	}
	if len(t) == cap(t) { // doubling leaves far less garbage than append does
		t = slices.Grow(t, len(t))
	}
	return append(t, s)
}

// over returns t with its gaps filled from under. It may be one of the two.
func (t Timeline) over(under Timeline) Timeline {
	if len(t) == 0 {
		return under
	}
	if len(under) == 0 {
		return t
	}
	// Each span of t that lies within under's bounds may cut one of its spans in two.
	cuts := t.after(under[len(under)-1].End) - t.after(under[0].Start)
	out := make(Timeline, 0, len(t)+len(under)+cuts)
	for _, u := range under {
		for ; len(t) > 0 && t[0].Start < u.End; t = t[1:] {
			before := u
			before.End = t[0].Start
			out = out.extend(before).extend(t[0])
		}
		out = out.extend(u)
	}
	for _, s := range t {
		out = out.extend(s)
	}
	return out
}

// flatten settles the overlaps among the spans of some lists by category. Within a category the span that started first wins.
func flatten(lists ...[]Span) (out Timeline) {
	var counts [BetweenRuns + 1]int
	for _, list := range lists {
		for i := range list {
			counts[list[i].Category]++
		}
	}
	for c, count := range counts {
		if count > 0 {
			out = out.over(layerOf(Category(c), count, lists))
		}
	}
	return out
}

// layerOf flattens the spans of one category, of which the lists have count.
func layerOf(c Category, count int, lists [][]Span) Timeline {
	spans := make([]Span, 0, count)
	inOrder := true
	for _, list := range lists {
		for i := range list {
			if s := &list[i]; s.Category == c {
				inOrder = inOrder && (len(spans) == 0 || spans[len(spans)-1].Start < s.Start)
				spans = append(spans, *s)
			}
		}
	}
	if !inOrder {
		slices.SortFunc(spans, func(a, b Span) int {
			if a.Start != b.Start {
				return cmp.Compare(a.Start, b.Start)
			}
			return cmp.Compare(a.Name, b.Name)
		})
	}
	layer := Timeline(spans[:0]) // it never overtakes the span that is being read
	for _, s := range spans {
		layer = layer.extend(s)
	}
	return layer
}

// touching returns the spans that overlap bounds, unclipped.
func (t Timeline) touching(bounds event.Interval) Timeline {
	if bounds.Length() == 0 {
		return nil
	}
	t = t[t.after(bounds.Start):]
	return t[:sort.Search(len(t), func(i int) bool { return t[i].Start >= bounds.End })]
}

// clipped returns the part of t within bounds, which is t itself if that is all of it.
func (t Timeline) clipped(bounds event.Interval) Timeline {
	t = t.touching(bounds)
	if last := len(t) - 1; last >= 0 && (t[0].Start < bounds.Start || t[last].End > bounds.End) {
		t = slices.Clone(t)
		t[0].Start = max(t[0].Start, bounds.Start)
		t[last].End = min(t[last].End, bounds.End)
	}
	return t
}

// after returns the index of the first span that ends after at.
func (t Timeline) after(at event.Time) int {
	return sort.Search(len(t), func(i int) bool { return t[i].End > at })
}

// Within yields the spans of t, clipped to bounds.
func (t Timeline) Within(bounds event.Interval) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if bounds.Length() == 0 {
			return
		}
		for _, s := range t[t.after(bounds.Start):] {
			if s.Start >= bounds.End {
				return
			}
			s.Interval = s.Clip(bounds)
			if !yield(s) {
				return
			}
		}
	}
}

// Sum adds up the time within bounds by category.
func (t Timeline) Sum(bounds event.Interval) (sums ByCategory[time.Duration]) {
	t = t.touching(bounds)
	for i := range t {
		if s := &t[i]; s.Category < CategoryCount {
			sums[s.Category] += min(s.End, bounds.End).Sub(max(s.Start, bounds.Start))
		}
	}
	return sums
}

// agreesUntil returns an instant before which t and u are the same.
func (t Timeline) agreesUntil(u Timeline) event.Time {
	i := 0
	for i < len(t) && i < len(u) && t[i] == u[i] {
		i++
	}
	until := event.Forever
	for _, rest := range []Timeline{t[i:], u[i:]} {
		if len(rest) > 0 {
			until = min(until, rest[0].Start)
		}
	}
	return until
}

// netClock is a clock that stands still during the spans that outrank steps.
type netClock struct {
	blocked Timeline
	// stopped[i] is the summed length of blocked[:i].
	stopped []time.Duration
}

func newNetClock(blocked Timeline) netClock {
	stopped := make([]time.Duration, len(blocked)+1)
	for i, s := range blocked {
		stopped[i+1] = stopped[i] + s.Length()
	}
	return netClock{blocked, stopped}
}

// reading is what the clock shows at t, where next is blocked.after(t).
func (c netClock) reading(t event.Time, next int) event.Time {
	if next < len(c.blocked) {
		t = min(t, c.blocked[next].Start)
	}
	return t.Add(-c.stopped[next])
}

// between returns the net time from one instant to a later one.
func (c netClock) between(from, to event.Time) time.Duration {
	return max(c.reading(to, c.blocked.after(to)).Sub(c.reading(from, c.blocked.after(from))), 0)
}

// move returns the first instant that lies the net time d after from, or before it if d is negative.
func (c netClock) move(from event.Time, d time.Duration) event.Time {
	if d == 0 {
		return from
	}
	target := c.reading(from, c.blocked.after(from)).Add(d)
	next := sort.Search(len(c.blocked), func(i int) bool { return c.blocked[i].Start.Add(-c.stopped[i]) >= target })
	return target.Add(c.stopped[next])
}

// longest is more than any job can last, and far from overflowing.
const longest = time.Duration(math.MaxInt64 / 2)

// scale returns d * num / den to the microsecond, and at most longest.
func scale(d time.Duration, num, den int64) time.Duration {
	hi, lo := bits.Mul64(uint64(d), uint64(num))
	if hi >= uint64(den) {
		return longest
	}
	quotient, _ := bits.Div64(hi, lo, uint64(den))
	return time.Duration(min(quotient, uint64(longest))).Round(time.Microsecond)
}
