// Package stats has exact order statistics in linear time.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Median returns the middle value, or the mean of the middle two, and zero for
// no values. It reorders values.
func Median[T ~int64](values []T) T {
	n := len(values)
	if n == 0 {
		return 0
	}
	upper := Nth(values, n/2)
	if n%2 == 1 {
		return upper
	}
	lower := slices.Max(values[:n/2])
	return lower + (upper-lower)/2
}

// MAD returns the median and the unscaled median absolute deviation. It
// overwrites values.
func MAD[T ~int64](values []T) (median, mad T) {
	median = Median(values)
	for i, v := range values {
		values[i] = distance(v, median)
	}
	return median, Median(values)
}

func distance[T ~int64](a, b T) T { return max(a-b, b-a) }

// MedianDistance returns the median of the values' distances from a point, and
// leaves them as they are. A sample tells it which few to look at closely, so it
// takes one pass; the result is exact whatever the sample.
func MedianDistance[T ~int64](values []T, from T) T {
	n := len(values)
	root := int(math.Sqrt(float64(n)))
	if root >= 32 {
		sample := make([]T, 4*root)
		for i := range sample {
			sample[i] = distance(values[rand.IntN(n)], from)
		}
		// The median's rank in the sample is within three standard deviations of its middle.
		margin := 3 * int(math.Sqrt(float64(root)))
		low := Nth(sample, 2*root-margin)
		high := Nth(sample, 2*root+margin)
		if below, near := between(values, from, low, high); below <= (n-1)/2 && n/2 < below+len(near) {
			lower := Nth(near, (n-1)/2-below)
			upper := Nth(near, n/2-below)
			return lower + (upper-lower)/2
		}
	}
	_, all := between(values, from, 0, math.MaxInt64)
	return Median(all)
}

// between counts the distances under low, and returns those from low to high. Its inner loop has no branch.
func between[T ~int64](values []T, from, low, high T) (below int, near []T) {
	const chunk = 1024
	var found [chunk]T
	for ; len(values) > 0; values = values[min(len(values), chunk):] {
		var count, under uint64
		for _, v := range values[:min(len(values), chunk)] {
			d := distance(v, from)
			found[count%chunk] = d
			under += uint64(d-low) >> 63
			count += 1 - uint64((d-low)|(high-d))>>63
		}
		below += int(under)
		near = append(near, found[:count]...)
	}
	return below, near
}

// Nth returns the value that sorting would put at index n. It reorders values
// so that none before n is larger.
func Nth[T ~int64](values []T, n int) T {
	for len(values) > 16 {
		pivot := values[rand.IntN(len(values))]
		below := moveToFront(values, pivot)
		if n < below {
			values = values[:below]
			continue
		}
		if below == 0 { // split off the pivot's equals, of which there may be many
			if below = moveToFront(values, pivot+1); n < below {
				return pivot
			}
		}
		values = values[below:]
		n -= below
	}
	slices.Sort(values)
	return values[n]
}

// moveToFront moves the values under limit to the front and counts them. The
// unconditional swap spares the loop a branch that cannot be predicted.
func moveToFront[T ~int64](values []T, limit T) int {
	count := 0
	for i, v := range values {
		values[i], values[count] = values[count], v
		under := 0
		if v < limit {
			under = 1
		}
		count += under
	}
	return count
}

// Rank is the place, from 1, of a percentile among n values: the least with that share at or below it.
func Rank(percent, n int64) int64 { return n/100*percent + (n%100*percent+99)/100 }

// Percentile returns one of the values, of which there must be some. It reorders them.
func Percentile[T ~int64](values []T, percent int) T {
	return Nth(values, int(Rank(int64(percent), int64(len(values))))-1)
}
