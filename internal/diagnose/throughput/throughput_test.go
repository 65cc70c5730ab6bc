package throughput_test

import (
	"math"
	"testing"
	"time"

	"chiphours/internal/diagnose/throughput"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

const h100 = "NVIDIA H100 80GB HBM3"

var morning = event.FromClock(time.Date(2026, 5, 11, 8, 0, 0, 0, time.UTC))

type values = map[string]float64

// job writes the events of a log of step ends.
type job struct {
	events []event.Event
	series event.Series
	now    event.Time
	step   int64
}

func started(on event.Detail) *job {
	j := &job{now: morning}
	j.start(on, 0)
	return j
}

func (j *job) add(kind event.Kind, step int64, detail event.Detail) {
	j.events = append(j.events, event.Event{Time: j.now, Kind: kind, Step: step, Detail: &detail})
}

// start begins an attempt that has restored a step.
func (j *job) start(on event.Detail, restored int64) {
	j.now = j.now.Add(10 * time.Minute)
	j.step = restored
	j.add(event.JobStart, event.NoStep, on)
	j.add(event.LoopStart, restored+1, event.Detail{})
}

func (j *job) steps(count int, each time.Duration, logged values) {
	for range count {
		j.now = j.now.Add(each)
		j.step++
		j.add(event.StepEnd, j.step, event.Detail{})
		for name, value := range logged {
			if name == event.Tokens {
				value *= float64(j.step)
			}
			j.series.Add(name, event.Point{Time: j.now, Step: j.step, Value: value})
		}
	}
}

func (j *job) save(length time.Duration) {
	j.add(event.Save, j.step, event.Detail{Duration: length, Timing: event.Measured})
	j.now = j.now.Add(length)
}

func (j *job) measure(view ledger.View, peak float64) throughput.Throughput {
	l := ledger.Compute(append([]event.Event{}, j.events...), j.series, ledger.Options{StallAfter: time.Minute}, 0)
	return throughput.Of(l, l.Totals(view).Counted, peak)
}

func (j *job) whole() throughput.Throughput { return j.measure(ledger.View{}, 0) }

func require(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9*want) {
		t.Errorf("%s is %g, want %g", name, got, want)
	}
}

func TestRatesAreAveragedOverTimeAndWithinAWindow(t *testing.T) {
	j := started(event.Detail{Accelerators: 8, Model: h100})
	j.steps(101, 10*time.Second, values{event.TFLOPS: 400})
	half := j.now
	j.steps(100, 20*time.Second, values{event.TFLOPS: 200})
	require(t, "TFLOP/s", j.whole().TFLOPS, 800.0/3)
	require(t, "MFU", j.whole().MFU, 800.0/3/989)
	require(t, "a step's FLOPs", j.whole().Step.FLOPs.Value, 8*4000e12)
	require(t, "TFLOP/s in the second half", j.measure(ledger.View{From: half}, 0).TFLOPS, 200)
	require(t, "MFU of a given peak", j.measure(ledger.View{To: half}, 1600).MFU, 0.25)
}

func TestEveryWayOfGivingTokensAgrees(t *testing.T) {
	for source, ways := range map[throughput.Source][]values{
		throughput.Counted:         {{event.StepTokens: 4000}, {event.Tokens: 4000, event.TokensPerSecond: 1}},
		throughput.AcceleratorRate: {{event.AcceleratorTokensPerSecond: 250}},
		throughput.JobRate:         {{event.TokensPerSecond: 2000}},
	} {
		for _, logged := range ways {
			j := started(event.Detail{Accelerators: 8})
			j.steps(30, 2*time.Second, logged)
			j.start(event.Detail{}, 20)
			j.steps(30, 2*time.Second, logged)
			got := j.whole()
			if got.TokensPerSecond != 2000 || got.AcceleratorTokensPerSecond != 250 || got.TokensSource != source {
				t.Errorf("%v: got %+v", logged, got)
			}
		}
	}
}

func TestOneAcceleratorsRateCountsOnlyThoseInUse(t *testing.T) {
	j := started(event.Detail{Accelerators: 16, Origin: event.Scheduler})
	j.add(event.JobStart, event.NoStep, event.Detail{Accelerators: 4})
	j.steps(10, time.Second, values{event.AcceleratorTokensPerSecond: 250})
	require(t, "tokens a second", j.whole().TokensPerSecond, 1000)

	j = started(event.Detail{})
	j.steps(10, time.Second, values{event.AcceleratorTokensPerSecond: 250, event.StepFLOPs: 1e15})
	if got := j.whole(); got.TokensPerSecond != 0 || got.AcceleratorTokensPerSecond != 250 || got.TFLOPS != 0 {
		t.Errorf("with no count, got %+v", got)
	}
}

func TestStartUpSavesAndStallsAreLeftToGoodput(t *testing.T) {
	j := started(event.Detail{Accelerators: 1})
	j.steps(1, 100*time.Second, values{event.TFLOPS: 4})
	j.steps(30, time.Second, values{event.TFLOPS: 400})
	j.save(9 * time.Second)
	j.steps(1, time.Second, values{event.TFLOPS: 40})
	j.steps(30, time.Second, values{event.TFLOPS: 400})
	j.steps(1, 400*time.Second, values{event.TFLOPS: 1})
	j.steps(30, time.Second, values{event.TFLOPS: 400})
	require(t, "TFLOP/s", j.whole().TFLOPS, 400)
}

func TestARateThatIsLoggedRarelySpeaksForTheStepsBeforeIt(t *testing.T) {
	j := started(event.Detail{Accelerators: 1})
	j.steps(1, time.Second, values{event.TFLOPS: 300})
	j.steps(10, time.Second, nil)
	j.steps(1, time.Second, values{event.TFLOPS: 300})
	j.steps(10, 3*time.Second, nil)
	j.steps(1, 3*time.Second, values{event.TFLOPS: 100})
	require(t, "TFLOP/s", j.whole().TFLOPS, 150)
}

func TestWhatIsNoAmountOfWorkIsPassedOver(t *testing.T) {
	j := started(event.Detail{Accelerators: 1})
	for _, value := range []float64{100, 100, math.NaN(), math.Inf(1), -5, 0, 100} {
		j.steps(1, time.Second, values{event.TFLOPS: value})
	}
	require(t, "TFLOP/s", j.whole().TFLOPS, 100)

	j.steps(5, time.Second, values{event.Tokens: 100})
	j.steps(5, time.Second, values{event.Tokens: 10})
	require(t, "the rate of a total that falls", j.whole().TokensPerSecond, 0)
}

func TestTheMFUNeedsThePeakOfEveryAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		first, second event.Detail
		label         string
		want          float64
	}{
		"one model":                {event.Detail{Model: "a100"}, event.Detail{}, "", 0.25},
		"named only later":         {event.Detail{}, event.Detail{Model: "a100"}, "", 0.25},
		"two models":               {event.Detail{Model: "a100"}, event.Detail{Model: h100}, "", 156.0 / (312 + 989)},
		"one of them unknown":      {event.Detail{Model: "a100"}, event.Detail{Model: "v100"}, "", 0},
		"no model":                 {event.Detail{}, event.Detail{}, "", 0},
		"ambiguous":                {event.Detail{Model: "h100"}, event.Detail{}, "", 0},
		"settled by a label":       {event.Detail{Model: "h100"}, event.Detail{}, "h100-pcie", 78.0 / 756},
		"a label that says less":   {event.Detail{Model: h100}, event.Detail{}, "h100", 78.0 / 989},
		"a rate over the peak":     {slice(0.125), slice(0.125), "", 0},
		"half of a card, as slice": {slice(0.5), slice(0.5), "", 0.5},
	} {
		j := started(c.first)
		j.add(event.Label, event.NoStep, event.Detail{Name: throughput.ModelLabel, Value: c.label})
		j.steps(10, time.Second, values{event.TFLOPS: 78})
		j.start(c.second, 5)
		j.steps(10, time.Second, values{event.TFLOPS: 78})
		require(t, name, j.whole().MFU, c.want)
	}
}

func slice(share float64) event.Detail {
	return event.Detail{Accelerators: 1, CardShare: share, Model: "a100"}
}
