// Package stats has exact order statistics in linear time.
package stats

import (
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
		values[i] = max(v-median, median-v)
	}
	return median, Median(values)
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
		values, n = values[below:], n-below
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
