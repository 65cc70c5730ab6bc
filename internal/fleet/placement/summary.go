package placement

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"chiphours/internal/stats"
)

// Summary is the public JSON of chiphours placement. A nil pointer is null, which means "not known".
type Summary struct {
	// From, To and By are what was asked for.
	From     *time.Time `json:"from"`
	To       *time.Time `json:"to"`
	By       []string   `json:"by"`
	Groups   []*Group   `json:"groups"`
	Warnings []string   `json:"warnings"`
}

// Group is the waits of one kind of work at one source.
type Group struct {
	// Group names it, and Key has its value for each of Summary.By.
	Group  string             `json:"group"`
	Key    map[string]*string `json:"key"`
	Source string             `json:"source"`
	// Exact says that each wait is known, and not only its bucket.
	Exact bool `json:"exact"`
	// Count is the work that was placed. Only that is in the quantiles and buckets.
	Count     int64  `json:"count"`
	Waiting   *int64 `json:"waiting"`
	Held      *int64 `json:"held"`
	Abandoned *int64 `json:"abandoned"`
	// The ages of the waiting work are as of AsOf.
	OldestWaitingMS *float64   `json:"oldest_waiting_ms"`
	MedianWaitingMS *float64   `json:"median_waiting_ms"`
	AsOf            *time.Time `json:"as_of"`

	P50MS    *float64 `json:"p50_ms"`
	P90MS    *float64 `json:"p90_ms"`
	P99MS    *float64 `json:"p99_ms"`
	P50Range *Range   `json:"p50_range_ms"`
	P90Range *Range   `json:"p90_range_ms"`
	P99Range *Range   `json:"p99_range_ms"`
	MeanMS   *float64 `json:"mean_ms"`
	MaxMS    *float64 `json:"max_ms"`
	Buckets  []Bucket `json:"buckets"`
	// PilesUp is "first" or "last" if that bucket holds most of the work.
	PilesUp *string `json:"piles_up"`

	values values
}

// Unknown stands in a group's name for what is null in its key.
const Unknown = "unknown"

// Range is where a quantile lies. High is nil above the last bound.
type Range struct {
	Low  float64  `json:"low"`
	High *float64 `json:"high"`
}

// Bucket counts the waits up to a bound. The last has none.
type Bucket struct {
	LeMS  *float64 `json:"le_ms"`
	Count int64    `json:"count"`
}

// BoundsMS are the bounds for exact waits: Ray's, and then 1 and 10 minutes, 1 and 6 hours, and 1, 3 and 7 days.
var BoundsMS = []float64{1, 10, 100, 1e3, 1e4, 6e4, 6e5, 36e5, 216e5, 864e5, 2592e5, 6048e5}

// Summarize changes none of what it is given.
func Summarize(waits []Wait, histograms []*Histogram, options Options) *Summary {
	s := &Summary{By: append([]string{}, options.By...), Groups: []*Group{}, Warnings: []string{}}
	if options.Period.Start != 0 {
		s.From = new(options.Period.Start.UTC())
	}
	if options.Period.End != 0 {
		s.To = new(options.Period.End.UTC())
	}
	all := newTallies(options)
	seen := sightingsOf(waits)
	for w, count := range counted(waits) {
		if seen.hasVanished(w) {
			w.Outcome = Abandoned
			s.warn("some work at %s was last seen waiting, and later records of its namespace lack it, so it counts as abandoned then", w.Source)
		}
		all.addWait(w, count)
	}
	for _, h := range histograms {
		if s.From != nil || s.To != nil {
			s.warn("%s's histograms count from when its process started, so they are in no period", h.Source)
			continue
		}
		t := all.of(groupKey{source: h.Source, values: h.valuesOf(options.By)})
		t.histograms = append(t.histograms, h)
	}
	for key, t := range all.groups {
		g := key.group(options.By)
		s.Groups = append(s.Groups, g)
		if key.exact {
			g.addWaits(t)
		} else if !g.addHistograms(t.histograms) {
			s.warn("the histograms of %s at %s have different bounds, so only those that they share are kept", g.Group, g.Source)
		}
		g.checkPile()
	}
	slices.Sort(s.Warnings)
	s.Warnings = slices.Compact(s.Warnings)
	slices.SortFunc(s.Groups, func(a, b *Group) int {
		byValues := slices.CompareFunc(a.values[:], b.values[:], compareValues)
		return cmp.Or(cmp.Compare(a.Source, b.Source), byValues, cmp.Compare(a.Count, b.Count))
	})
	return s
}

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func milliseconds(d time.Duration) *float64 { return new(float64(d.Microseconds()) / 1e3) }

func (g *Group) addWaits(t *tally) {
	g.Waiting = new(t.counts[Waiting])
	g.Held = new(t.counts[Held])
	g.Abandoned = new(t.counts[Abandoned])
	if len(t.ages) > 0 {
		median, oldest := t.waitingAges()
		g.MedianWaitingMS = milliseconds(median)
		g.OldestWaitingMS = milliseconds(oldest)
		g.AsOf = new(t.asOf.UTC())
	}
	placed := t.placed
	counts := make([]float64, len(BoundsMS)+1)
	sum := 0.0
	for _, length := range placed {
		ms := float64(length.Microseconds()) / 1e3
		counts[sort.SearchFloat64s(BoundsMS, ms)]++
		sum += ms
	}
	for i := range BoundsMS {
		counts[i+1] += counts[i]
	}
	g.setBuckets(BoundsMS, counts)
	if g.Count == 0 {
		return
	}
	quantile := func(percent int) (*float64, *Range) {
		ms := milliseconds(stats.Percentile(placed, percent))
		return ms, &Range{*ms, ms}
	}
	g.P50MS, g.P50Range = quantile(50)
	g.P90MS, g.P90Range = quantile(90)
	g.P99MS, g.P99Range = quantile(99)
	g.MeanMS, g.MaxMS = g.mean(sum), milliseconds(slices.Max(placed))
}

func (g *Group) mean(sum float64) *float64 { return new(math.Round(sum/float64(g.Count)*1e3) / 1e3) }

func whole(count float64) int64 { return int64(min(count, 1<<62)) }

func (g *Group) setBuckets(bounds, counts []float64) {
	for i, bound := range bounds {
		g.Buckets = append(g.Buckets, Bucket{&bound, whole(counts[i])})
	}
	g.Count = whole(counts[len(bounds)])
	g.Buckets = append(g.Buckets, Bucket{nil, g.Count})
}

// addHistograms adds them up on the bounds that they share, and reports whether that is all of them.
func (g *Group) addHistograms(all []*Histogram) (sameBounds bool) {
	sums := map[float64]float64{}
	holders := map[float64]int{}
	series := 0
	total := 0.0
	sum := 0.0
	measured := true
	for _, h := range all {
		if h.Backlog != nil {
			g.Waiting = new(*cmp.Or(g.Waiting, new(int64)) + whole(*h.Backlog))
		}
		if h.total() == 0 {
			continue
		}
		series++
		total += h.total()
		measured = measured && h.SumMS != nil
		if measured {
			sum += *h.SumMS
		}
		for i, bound := range h.BoundsMS {
			sums[bound], holders[bound] = sums[bound]+h.Counts[i], holders[bound]+1
		}
	}
	bounds := slices.DeleteFunc(slices.Sorted(maps.Keys(sums)), func(bound float64) bool { return holders[bound] < series })
	var counts []float64
	for _, bound := range bounds {
		counts = append(counts, sums[bound])
	}
	g.setBuckets(bounds, append(counts, total))
	if g.Count > 0 {
		g.P50Range, g.P90Range, g.P99Range = g.bucketOf(50), g.bucketOf(90), g.bucketOf(99)
		if measured {
			g.MeanMS = g.mean(sum)
		}
	}
	return len(bounds) == len(sums)
}

func (g *Group) bucketOf(percent int64) *Range {
	i := slices.IndexFunc(g.Buckets, func(b Bucket) bool { return b.Count >= stats.Rank(percent, g.Count) })
	r := &Range{High: g.Buckets[i].LeMS}
	if i > 0 {
		r.Low = *g.Buckets[i-1].LeMS
	}
	return r
}

func (g *Group) checkPile() {
	if n := len(g.Buckets); n > 1 && g.Buckets[0].Count > g.Count/2 {
		g.PilesUp = new("first")
	} else if n > 1 && g.Count-g.Buckets[n-2].Count > g.Count/2 {
		g.PilesUp = new("last")
	}
}
