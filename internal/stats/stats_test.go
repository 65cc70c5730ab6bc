package stats_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"chiphours/internal/stats"
)

func TestMedianAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 400; n++ {
		values := make([]int64, n)
		for i := range values {
			values[i] = 2 * random.Int64N(int64(1+n*n%97)) // often with many equal
		}
		sorted := slices.Sorted(slices.Values(values))
		if got, want := stats.Median(values), (sorted[(n-1)/2]+sorted[n/2])/2; got != want {
			t.Fatalf("median of %v is %d, want %d", sorted, got, want)
		}
	}
}

func TestMAD(t *testing.T) {
	if median, mad := stats.MAD([]int64{9, 1, 1, 2, 6, 2, 4}); median != 2 || mad != 1 {
		t.Errorf("got %d and %d, want 2 and 1", median, mad)
	}
}

func TestMedianDistanceIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 600 {
		values, from := make([]int64, 10*round), random.Int64N(100)
		distances := make([]int64, len(values))
		for i := range values {
			values[i] = random.Int64N(2 << (round % 30))
			distances[i] = max(values[i]-from, from-values[i])
		}
		if got, want := stats.MedianDistance(values, from), stats.Median(distances); got != want {
			t.Fatalf("%d values: got %d, want %d", len(values), got, want)
		}
	}
}
