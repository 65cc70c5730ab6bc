package workers

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Spread is one statistic across the workers that have it.
type Spread struct {
	Name       string  `json:"name"`
	Cumulative bool    `json:"cumulative"`
	Workers    int     `json:"workers"`
	Min        float64 `json:"min"`
	Median     float64 `json:"median"`
	Max        float64 `json:"max"`
	MaxWorker  string  `json:"max_worker"`
}

// Outlier is a worker that is far above its job's median.
type Outlier struct {
	Worker string `json:"worker"`
	// One of Statistic and Hitter is set.
	Statistic string  `json:"statistic,omitempty"`
	Hitter    string  `json:"heavy_hitter,omitempty"`
	Value     float64 `json:"value"`
	Median    float64 `json:"median"`
	// Ratio is nil if the median is zero.
	Ratio *float64 `json:"ratio"`
}

type sample struct {
	worker string
	value  float64
}

// ordered sorts the samples, and returns their median.
func ordered(samples []sample) float64 {
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	return tidy((samples[(len(samples)-1)/2].value + samples[len(samples)/2].value) / 2)
}

func byStatistic(rows []*Row) (names []string, samples map[string][]sample) {
	samples = map[string][]sample{}
	for _, row := range rows {
		for name, value := range row.Stats {
			samples[name] = append(samples[name], sample{row.Worker, value})
		}
	}
	return slices.SortedFunc(maps.Keys(samples), CompareNames), samples
}

func spreads(rows []*Row) []Spread {
	list := []Spread{}
	names, all := byStatistic(rows)
	for _, name := range names {
		samples := all[name]
		median := ordered(samples)
		highest := samples[len(samples)-1]
		list = append(list, Spread{name, Describe(name).Kind == Cumulative, len(samples), samples[0].value, median, highest.value, highest.worker})
	}
	return list
}

const (
	outlierRatio = 2
	// hitterFloor is the Floor of a heavy hitter's seconds.
	hitterFloor = 1
	// maxOutliers is how many workers are named for one figure.
	maxOutliers = 3
)

func outliers(rows []*Row, top []TopHitter) (found []Outlier) {
	check := func(o Outlier, samples []sample, floor float64) {
		if len(samples) < 3 || floor == 0 {
			return
		}
		o.Median = ordered(samples)
		for _, s := range slices.Backward(samples[len(samples)-maxOutliers:]) {
			o.Worker, o.Value = s.worker, s.value
			if o.Median > 0 {
				o.Ratio = new(tidy(min(s.value/o.Median, math.MaxFloat32)))
			}
			if s.value >= outlierRatio*o.Median && s.value-o.Median >= floor {
				found = append(found, o)
			}
		}
	}
	names, samples := byStatistic(rows)
	for _, name := range names {
		check(Outlier{Statistic: name}, samples[name], Describe(name).Floor)
	}
	byHitter := make(map[string][]sample, len(top))
	for _, h := range top {
		byHitter[h.Name] = nil
	}
	for _, row := range rows {
		for _, h := range row.table {
			if list, wanted := byHitter[h.Name]; wanted {
				byHitter[h.Name] = append(list, sample{row.Worker, tidy(h.Seconds)})
			}
		}
	}
	for _, h := range top {
		check(Outlier{Hitter: h.Name}, byHitter[h.Name], hitterFloor)
	}
	return found
}

func compareOutliers(a, b Outlier) int {
	most := new(math.Inf(1))
	return cmp.Compare(*cmp.Or(b.Ratio, most), *cmp.Or(a.Ratio, most))
}
