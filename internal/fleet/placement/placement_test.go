package placement_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
)

var (
	ready = event.FromClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	slurm = &placement.Class{Source: "slurm"}
)

func wait(class *placement.Class, outcome placement.Outcome, length time.Duration) placement.Wait {
	return placement.Wait{Class: class, Outcome: outcome, Ready: ready, Until: ready.Add(length)}
}

func TestOnlyPlacedWorkIsInTheQuantiles(t *testing.T) {
	waits := []placement.Wait{
		wait(slurm, placement.Waiting, time.Second), wait(slurm, placement.Held, time.Hour), wait(slurm, placement.Abandoned, time.Hour),
	}
	for ms := range 100 {
		waits = append(waits, wait(slurm, placement.Placed, time.Duration(ms+1)*time.Millisecond))
	}
	g := placement.Summarize(waits, nil, placement.Options{At: ready.Add(time.Minute)}).Groups[0]

	counts := []int64{g.Count, *g.Waiting, *g.Held, *g.Abandoned, g.Buckets[0].Count, g.Buckets[1].Count, g.Buckets[2].Count}
	if want := []int64{100, 1, 1, 1, 1, 10, 100}; !slices.Equal(counts, want) {
		t.Errorf("the counts are %v, want %v", counts, want)
	}
	times := []float64{*g.P50MS, *g.P90MS, *g.P99MS, *g.MeanMS, *g.MaxMS, *g.OldestWaitingMS}
	if want := []float64{50, 90, 99, 50.5, 100, 60_000}; !slices.Equal(times, want) {
		t.Errorf("the times are %v, want %v", times, want)
	}
}

func TestHistogramsAddOnTheirSharedBoundsAndGiveOnlyRanges(t *testing.T) {
	s := placement.Summarize(nil, []*placement.Histogram{
		{BoundsMS: []float64{1, 10, 100}, Counts: []float64{10, 30, 48, 50}, SumMS: new(900.0)},
		{BoundsMS: []float64{10, 100}, Counts: []float64{20, 47, 50}},
	}, placement.Options{})
	g := s.Groups[0]
	got := []placement.Range{*g.P50Range, *g.P90Range, *g.P99Range}
	want := []placement.Range{{High: new(10.0)}, {Low: 10, High: new(100.0)}, {Low: 100}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the ranges are %+v, want %+v", got, want)
	}
	if g.P50MS != nil || g.MeanMS != nil {
		t.Error("a median or a mean is given that was not measured")
	}
	if g.Count != 100 || len(s.Warnings) != 1 {
		t.Errorf("%d placed, with the warnings %q", g.Count, s.Warnings)
	}
}

func TestSizesAreGroupedByPowersOfTwoInOrder(t *testing.T) {
	var waits []placement.Wait
	for _, size := range []int{16, 9, 8, 3, 2, 0, placement.UnknownSize} {
		waits = append(waits, wait(&placement.Class{Accelerators: size}, placement.Placed, time.Second))
	}
	var got []string
	for _, g := range placement.Summarize(waits, nil, placement.Options{By: []string{"size"}}).Groups {
		got = append(got, g.Group)
	}
	if want := []string{"unknown", "0", "2", "3-4", "5-8", "9-16"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPodThatLaterRecordsOfItsNamespaceLackNoLongerWaits(t *testing.T) {
	lab := &placement.Class{Source: "kubernetes", Namespace: "lab"}
	quiet := &placement.Class{Source: "kubernetes", Namespace: "quiet"}
	s := placement.Summarize([]placement.Wait{
		wait(lab, placement.Waiting, time.Hour), wait(lab, placement.Waiting, 23*time.Hour+59*time.Minute),
		wait(lab, placement.Placed, 24*time.Hour), wait(quiet, placement.Waiting, time.Hour),
	}, nil, placement.Options{By: []string{"namespace"}})
	got := []int64{*s.Groups[0].Waiting, *s.Groups[0].Abandoned, *s.Groups[1].Waiting, *s.Groups[1].Abandoned}
	if !slices.Equal(got, []int64{1, 1, 1, 0}) || len(s.Warnings) != 1 {
		t.Errorf("waiting and abandoned are %v, with the warnings %q", got, s.Warnings)
	}
}
