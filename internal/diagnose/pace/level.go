package pace

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// maxCells bounds the search for changes of pace, however long the range.
	maxCells = 1024
	// minLevelRecords is the fewest records that make a level.
	minLevelRecords = 8
	// changeErrors is by how many standard errors two levels differ at least, and minChange by what share.
	changeErrors = 5
	minChange    = 0.005
	// A record counts in the search for at most outlierFactor times its usual time.
	outlierFactor = 3
)

// level is a run of records at one steady pace.
type level struct {
	from, to       int
	seconds, steps float64
	// height is the mean logarithm of its step time, which outliers hardly move, and variance that of the mean.
	height, variance float64
	// abrupt says that it began at once, and is not one part of a gradual change.
	abrupt bool
	// work is what one step does, in any unit, or zero if that is not known.
	work float64
	// best is the step time of the best pace for that work, or zero, and bestHeight the same without outliers.
	best, bestHeight float64
	// excess is its step time over best, less one. It is zero at full pace.
	excess float64
	// clear says that noise cannot explain the excess, and doubtful that more work in each step could.
	clear, doubtful bool
}

func (v *level) stepTime() float64 { return v.seconds / v.steps }

// findLevels cuts the range where its pace changes.
func (s *stepRange) findLevels() {
	n := len(s.seconds)
	if n < minLevelRecords || s.erratic {
		return
	}
	s.cell = (n + maxCells - 1) / maxCells
	// The last cell takes the records that are left over.
	cells := n / s.cell
	edge := func(cell int) int {
		if cell == cells {
			return n
		}
		return cell * s.cell
	}
	heights := make(sums, cells+1)
	for c := range cells {
		heights[c+1] = heights[c] + s.heightOf(edge(c), edge(c+1))
	}
	noise := noiseOf(heights)
	search := search{heights, noise, (minLevelRecords + s.cell - 1) / s.cell}
	cuts := append(search.split([]int{0}, 0, cells), cells)
	cuts = search.settle(cuts)

	for i := 1; i < len(cuts); i++ {
		s.levels = append(s.levels, level{
			from: edge(cuts[i-1]), to: edge(cuts[i]),
			height: heights.mean(cuts[i-1], cuts[i]), variance: noise.ofMean(cuts[i] - cuts[i-1]),
			abrupt: i == 1 || heights.leaps(cuts[i-2], cuts[i-1], cuts[i]),
		})
	}
	for i := range s.levels {
		v := &s.levels[i]
		if i+1 < len(s.levels) {
			s.sharpen(v, &s.levels[i+1])
		}
		s.addUpLevel(v)
	}
}

func (s *stepRange) addUpLevel(v *level) {
	v.seconds = sum(s.seconds[v.from:v.to])
	v.steps = float64(s.step(v.to) - s.step(v.from))
}

func (s *stepRange) heightOf(from, to int) float64 {
	var seconds float64
	for start := from; start < to; {
		b := start / block
		end := min((b+1)*block, to)
		limit := outlierFactor * s.usual[b]
		steps := s.steps[start:end]
		var part float64
		for i, own := range s.seconds[start:end] {
			if most := limit*steps[i] + s.tick; own > most {
				own = most
			}
			part += own
		}
		seconds += part
		start = end
	}
	const least = 1e-6
	return math.Log(max(seconds/float64(s.step(to)-s.step(from)),
		s.usual[from/block]/outlierFactor/outlierFactor, least))
}

// sharpen moves the cut between two levels from the edge of a cell to the record that fits best.
func (s *stepRange) sharpen(before, after *level) {
	low := math.Exp(min(before.height, after.height))
	high := math.Exp(max(before.height, after.height))
	sign := math.Copysign(1, after.height-before.height)
	from := max(before.to-s.cell+1, before.from+1)
	to := min(before.to+s.cell-1, after.to-1)
	best := from
	var misfit, least float64
	for i := from; i < to; i++ {
		misfit += sign * (min(max(s.seconds[i]/s.steps[i], low), high) - (low+high)/2)
		if misfit < least {
			least = misfit
			best = i + 1
		}
	}
	before.to = best
	after.from = best
}

// sums holds the running totals of a list, from zero.
type sums []float64

func (s sums) mean(from, to int) float64 { return (s[to] - s[from]) / float64(to-from) }

// leaps reports whether most of the change between two runs comes right at the cut between them.
func (s sums) leaps(from, cut, to int) bool {
	const least = 0.65
	near := s.mean(cut, cut+(to-cut+3)/4) - s.mean(cut-(cut-from+3)/4, cut)
	return near/(s.mean(cut, to)-s.mean(from, cut)) >= least
}

const (
	// minNoiseSamples is the fewest means from which their variance is estimated.
	minNoiseSamples = 16
	// Jitter that lasts has at most maxPersistence times the variance of jitter that does not, or a
	// spread of maxWander.
	maxPersistence = 12
	maxWander      = 0.04
	// From clearPersistence times that variance, jitter does last.
	clearPersistence = 3
)

// noise holds the variance of the mean of 1, 2, 4, ... cells in a row at a steady pace.
// Jitter often lasts for some steps, so that falls more slowly than their number rises.
type noise []float64

func noiseOf(heights sums) noise {
	cells := len(heights) - 1
	squares := squaredChanges(nil, heights, 1)
	single := sum(squares) / float64(len(squares)) / 2
	variances := noise{single}
	for length := 2; cells/length >= minNoiseSamples; length *= 2 {
		squares = squaredChanges(squares[:0], heights, length)
		// The largest tenth may be real changes. Of a normal distribution, the rest has this share of the variance.
		const keptVariance = 0.62
		slices.Sort(squares)
		kept := squares[:len(squares)*9/10]
		measured := sum(kept) / float64(len(kept)) / keptVariance / 2
		independent := single / float64(length)
		most := max(maxPersistence*independent, maxWander*maxWander)
		variances = append(variances, max(min(measured, most), variances[len(variances)-1]/2))
	}
	// Neighbours in jitter that lasts are alike, so their differences show too little of it.
	if last := len(variances) - 1; variances[last]*float64(int(1)<<last) > clearPersistence*single {
		variances[last] *= 2
		for i := last - 1; i >= 0; i-- {
			variances[i] = max(2*variances[i], variances[i+1])
		}
	}
	return variances
}

// squaredChanges appends those from each run of cells to the next, less the trend.
func squaredChanges(squares []float64, heights sums, length int) []float64 {
	// A sample of them is as good, and is quickly sorted.
	const maxSamples = 64
	runs := (len(heights) - 1) / length
	skip := 1
	if length > 1 {
		skip = max(runs/maxSamples, 1)
	}
	trend := (heights.mean((runs-1)*length, runs*length) - heights.mean(0, length)) / float64(runs-1)
	for run := 1; run < runs; run += skip {
		at := run * length
		change := heights.mean(at, at+length) - heights.mean(at-length, at) - trend
		squares = append(squares, change*change)
	}
	return squares
}

// ofMean returns the variance of the mean of so many cells.
func (n noise) ofMean(cells int) float64 {
	scale := min(bits.Len(uint(cells))-1, len(n)-1)
	return n[scale] * float64(int(1)<<scale) / float64(cells)
}

// search finds changes in the mean of a list of cells.
type search struct {
	heights sums
	noise   noise
	// least is the fewest cells between two cuts.
	least int
}

// contrast is how much of the variance from one cell up to another a cut explains.
func (s search) contrast(from, cut, to int) float64 {
	left := float64(cut - from)
	right := float64(to - cut)
	change := (s.heights[to]-s.heights[cut])*left - (s.heights[cut]-s.heights[from])*right
	return change * change / (left * right * (left + right))
}

func (s search) bestCut(from, to int) (best int) {
	highest := -1.0
	for cut := from + s.least; cut <= to-s.least; cut++ {
		if contrast := s.contrast(from, cut, to); contrast > highest {
			highest = contrast
			best = cut
		}
	}
	return best
}

// strength is the change at a cut over the least that counts.
func (s search) strength(from, cut, to int) float64 {
	change := math.Abs(s.heights.mean(cut, to) - s.heights.mean(from, cut))
	return change / max(changeErrors*math.Sqrt(s.noise.ofMean(cut-from)+s.noise.ofMean(to-cut)), minChange)
}

// split appends the cuts from one cell up to another, in order.
func (s search) split(cuts []int, from, to int) []int {
	if to-from < 2*s.least {
		return cuts
	}
	cut := s.bestCut(from, to)
	if s.strength(from, cut, to) < 1 {
		if cut = s.edgeOfBump(from, to); cut == 0 {
			return cuts
		}
	}
	return s.split(append(s.split(cuts, from, cut), cut), cut, to)
}

// edgeOfBump finds a change that is soon undone, which no single cut shows. It returns zero if there is none.
func (s search) edgeOfBump(from, to int) int {
	mean := s.heights.mean(from, to)
	strongest := 1.0
	var start, end int
	for length := s.least; 2*length <= to-from; length += (length + 1) / 2 {
		least := max(changeErrors*math.Sqrt(s.noise.ofMean(length)), minChange) * float64(length)
		for at := from; at+length <= to; at += (length + 3) / 4 {
			if excess := math.Abs(s.heights[at+length] - s.heights[at] - mean*float64(length)); excess > strongest*least {
				strongest = excess / least
				start = at
				end = at + length
			}
		}
	}
	switch {
	case end == 0:
		return 0
	case start-from >= to-end && end-from >= 2*s.least:
		return s.bestCut(from, end)
	case to-start >= 2*s.least:
		return s.bestCut(start, to)
	default:
		return 0
	}
}

// settle moves each cut to the best place between its neighbours, and drops those that then part nothing.
func (s search) settle(cuts []int) []int {
	for i := 1; i+1 < len(cuts); {
		cuts[i] = s.bestCut(cuts[i-1], cuts[i+1])
		// The search has chosen these cuts, so they need not pass its whole test again.
		const leniency = 0.8
		if s.strength(cuts[i-1], cuts[i], cuts[i+1]) >= leniency {
			i++
			continue
		}
		cuts = slices.Delete(cuts, i, i+1)
		i = max(i-1, 1)
	}
	return cuts
}
