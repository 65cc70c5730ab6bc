package compare_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
	"chiphours/internal/report/compare"
	"chiphours/internal/testenv"
)

// plan is a run whose truth is known. Its lengths are in seconds.
type plan struct {
	steps, saveEvery           int64
	step, save, startUp, queue float64
	// failAt lists the steps before which it fails, once each. It is then down for a time.
	failAt []int64
	down   float64
	// nanFrom is the step from which the loss is NaN, if not zero.
	nanFrom      int64
	accelerators int32
	values       map[string]float64

	// With chance, steps drift and jitter, every length varies, and failures come at a rate for each step.
	chance   *rand.Rand
	failRate float64
}

// usual takes 100 s to start, 10,000 s in steps and 200 s in saves.
func usual(change func(*plan)) plan {
	p := plan{steps: 1000, saveEvery: 100, step: 10, save: 20, startUp: 100, down: 300, accelerators: 8}
	if change != nil {
		change(&p)
	}
	return p
}

func (p plan) vary(seconds, share float64) float64 {
	if p.chance == nil {
		return seconds
	}
	return seconds * math.Exp(share*p.chance.NormFloat64())
}

func (p plan) job() *report.Job {
	var events []event.Event
	var series event.Series
	now := event.FromClock(time.Date(2026, 5, 11, 8, 0, 0, 0, time.UTC))
	length := func(seconds float64) time.Duration { return time.Duration(seconds*1e6) * time.Microsecond }
	add := func(kind event.Kind, step int64, detail event.Detail) {
		events = append(events, event.Event{Time: now, Kind: kind, Step: step, Detail: &detail})
	}
	phase := func(phase event.Phase, seconds float64) {
		for _, kind := range []event.Kind{event.PhaseStart, event.PhaseEnd} {
			add(kind, event.NoStep, event.Detail{})
			events[len(events)-1].Phase = phase
			now = now.Add(length(seconds))
			seconds = 0
		}
	}
	start := func() {
		add(event.JobStart, event.NoStep, event.Detail{Accelerators: p.accelerators})
		phase(event.TrainingPrep, p.vary(p.startUp, 0.1))
	}
	if p.queue > 0 {
		phase(event.Queue, p.queue)
	}
	start()
	failAt := p.failAt
	var saved int64
	var drift float64
	for step := int64(0); step < p.steps; {
		planned := len(failAt) > 0 && failAt[0] == step
		if planned || p.chance != nil && p.chance.Float64() < p.failRate {
			if planned {
				failAt = failAt[1:]
			}
			add(event.JobEnd, event.NoStep, event.Detail{Cause: event.Failure})
			now = now.Add(length(p.vary(p.down, 0.5)))
			step = saved
			start()
		}
		add(event.StepStart, step, event.Detail{})
		for name, value := range p.values {
			series.Add(name, event.Point{Time: now, Step: step, Value: value})
		}
		if p.nanFrom > 0 {
			series.Add(event.Loss, event.Point{Time: now, Step: step, Value: math.Sqrt(float64(p.nanFrom - step - 1))})
		}
		drift = 0.95*drift + p.vary(1, 0.02) - 1
		now = now.Add(length(p.vary(p.step*(1+drift), 0.1)))
		if step++; step%p.saveEvery == 0 {
			blocked := length(p.vary(p.save, 0.3))
			add(event.Save, step-1, event.Detail{Duration: blocked, Timing: event.Measured})
			now = now.Add(blocked)
			saved = step
		}
	}
	add(event.JobEnd, event.NoStep, event.Detail{})
	l := ledger.Compute(events, series, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
	return report.NewJob(report.Subject{Name: "job", Ledger: l}, report.Options{})
}

// compared has a gate of 5%.
func compared(t *testing.T, before, after plan) (*compare.Comparison, string) {
	t.Helper()
	var runs []*compare.Run
	for _, p := range []plan{before, after} {
		run, err := compare.NewRun("logs", p.job())
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	result := compare.Of(runs[0], runs[1:], compare.Options{MaxRegression: new(5.0)})
	c := result.Comparisons[0]
	var sumBefore, sumAfter float64
	for _, category := range c.Categories {
		sumBefore += *category.Before
		sumAfter += *category.After
	}
	require(t, "the sum of the categories", c.Time.Total, sumBefore, sumAfter)
	return c, strings.Join(result.Warnings, "\n")
}

func require(t *testing.T, name string, f compare.Figure, before, after float64) {
	t.Helper()
	if f.Before == nil || f.After == nil {
		t.Errorf("%s is not known", name)
	} else if !testenv.Within(math.Abs(*f.Before-before)+math.Abs(*f.After-after), 1e-3) {
		t.Errorf("%s went from %g to %g, want %g to %g", name, *f.Before, *f.After, before, after)
	}
}

func every(stride int64, count int) (steps []int64) {
	for i := range int64(count) {
		steps = append(steps, i*stride+5)
	}
	return steps
}

func TestVerdictsFollowTheCostOfTheSameWork(t *testing.T) {
	tokens := func(n float64) map[string]float64 { return map[string]float64{event.StepTokens: n} }
	for name, c := range map[string]struct {
		before, after func(*plan)
		// seconds are those of the same work, before and after.
		seconds [2]float64
		verdict compare.Verdict
		passes  bool
		warning string
	}{
		"the same run": {seconds: [2]float64{10300, 10300}, verdict: compare.Unclear, passes: true},
		"slower steps, and so a higher goodput": {
			after: func(p *plan) { p.step = 12 }, seconds: [2]float64{10300, 12300}, verdict: compare.Worse,
		},
		"faster steps, and so a lower goodput": {
			after: func(p *plan) { p.step = 8 }, seconds: [2]float64{10300, 8300}, verdict: compare.Better, passes: true,
		},
		"worse, within the limit": {
			after:   func(p *plan) { p.step = 10.4 },
			seconds: [2]float64{10300, 10700}, verdict: compare.Worse, passes: true,
		},
		"slower steps behind a long start-up": {
			before:  func(p *plan) { p.startUp = 20000 },
			after:   func(p *plan) { p.startUp = 19000; p.step = 11 },
			seconds: [2]float64{30200, 30200}, verdict: compare.Worse,
		},
		"slower steps behind a lucky run": {
			before:  func(p *plan) { p.failAt = []int64{150, 550} },
			after:   func(p *plan) { p.step = 11 },
			seconds: [2]float64{12100, 11300}, verdict: compare.Worse,
		},
		"slower steps that cheaper saves pay for": {
			before:  func(p *plan) { p.save = 400 },
			after:   func(p *plan) { p.step = 10.6 },
			seconds: [2]float64{14100, 10900}, verdict: compare.Better, passes: true,
		},
		"slower saves": {
			after: func(p *plan) { p.save = 120 }, seconds: [2]float64{10300, 11300}, verdict: compare.Worse,
		},
		"one failure": {
			after:   func(p *plan) { p.failAt = []int64{190} },
			seconds: [2]float64{10300, 11600}, verdict: compare.Unclear, passes: true,
		},
		"nine failures": {
			after: func(p *plan) { p.failAt = every(100, 9) }, seconds: [2]float64{10300, 14350}, verdict: compare.Worse,
		},
		"failures that a short run had no time to meet": {
			before:  func(p *plan) { p.steps = 100 },
			after:   func(p *plan) { p.failAt = every(100, 10)[1:] },
			seconds: [2]float64{1120, 1543}, verdict: compare.Unclear, passes: true,
			warning: "10 times the other's work",
		},
		"a longer wait in the queue": {
			after:   func(p *plan) { p.queue = 9000 },
			seconds: [2]float64{10300, 10300}, verdict: compare.Unclear, passes: true,
		},
		"half as long, with the same start-up": {
			before:  func(p *plan) { p.startUp = 3000; p.save = 0 },
			after:   func(p *plan) { p.startUp = 3000; p.save = 0; p.steps = 500 },
			seconds: [2]float64{8000, 8000}, verdict: compare.Unclear, passes: true,
		},
		"twice the batch in under twice the time": {
			before:  func(p *plan) { p.values = tokens(1000) },
			after:   func(p *plan) { p.values = tokens(2000); p.steps = 500; p.step = 18 },
			seconds: [2]float64{10300, 9200}, verdict: compare.Better, passes: true,
		},
		"twice the batch, by its logged rate": {
			before:  func(p *plan) { p.values = map[string]float64{event.TFLOPS: 400} },
			after:   func(p *plan) { p.values = map[string]float64{event.TFLOPS: 400}; p.steps = 500; p.step = 20 },
			seconds: [2]float64{10300, 10200}, verdict: compare.Unclear, passes: true,
		},
		"twice the accelerators, at less than twice the speed": {
			after:   func(p *plan) { p.accelerators = 16; p.step = 6 },
			seconds: [2]float64{10300, 6300}, verdict: compare.Mixed, warning: "if the batch changed too",
		},
		"a loss that goes NaN": {
			before:  func(p *plan) { p.save = 0 },
			after:   func(p *plan) { p.save = 0; p.nanFrom = 600 },
			seconds: [2]float64{6100, 10100}, verdict: compare.Worse, warning: "it diverged",
		},
		"steps of another size, for all that the logs show": {
			after:   func(p *plan) { p.step = 2 },
			seconds: [2]float64{10300, 2300}, verdict: compare.Better, passes: true, warning: "may not be the same work",
		},
		"another model": {
			before:  func(p *plan) { p.values = map[string]float64{event.StepTokens: 1000, event.StepFLOPs: 1e12} },
			after:   func(p *plan) { p.values = map[string]float64{event.StepTokens: 1000, event.StepFLOPs: 3e12} },
			seconds: [2]float64{10300, 10300}, verdict: compare.Unclear, passes: true, warning: "3 times the FLOPs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings := compared(t, usual(c.before), usual(c.after))
			require(t, "the time", got.Time.Total, c.seconds[0], c.seconds[1])
			if got.Verdict != c.verdict || *got.Passed != c.passes {
				t.Errorf("it is %s, with a regression of %g%%", got.Verdict, got.RegressionPercent)
			}
			if !testenv.Says(warnings, c.warning) {
				t.Errorf("the warnings are %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestFailuresAreCountedAndTimed(t *testing.T) {
	before := usual(func(p *plan) { p.failAt = []int64{105, 505}; p.queue = 500 })
	after := usual(func(p *plan) { p.failAt = slices.Repeat([]int64{105}, 20); p.down = 900; p.accelerators = 4 })
	got, _ := compared(t, before, after)
	// Each failure loses five steps, and then the downtime and a start-up.
	require(t, "the MTBF", got.MTBF, (10300+2*450)/2.0, (10300+20*1050)/20.0)
	require(t, "the time to recover", got.MTTR, 400, 1000)
	require(t, "the step time", got.StepSeconds, 10, 10)
	require(t, "the hours", got.Hours.Total, 11200*8/3600.0, 31300*4/3600.0)
	if !got.MTTR.Is(compare.Worse) || !got.StepSeconds.Is(compare.Unclear) {
		t.Errorf("recovery is %s, and steps %s", *got.MTTR.Verdict, *got.StepSeconds.Verdict)
	}

	got, _ = compared(t, usual(nil), after)
	if got.MTBF.Before != nil || got.MTBF.Verdict != nil || got.MTTR.Before != nil {
		t.Errorf("a run with no failure has %+v and %+v", got.MTBF, got.MTTR)
	}
}

// Steps here jitter by 10% and drift by 6%, and a run with failures has three on average.
func TestTheGateTellsARegressionFromChance(t *testing.T) {
	const pairs = 200
	for _, c := range []struct {
		slower, failRate float64
		least, most      int
	}{{1, 0, 0, 2}, {1, 0.003, 0, 10}, {1.15, 0, pairs, pairs}, {1.15, 0.003, 190, pairs}} {
		chance := rand.New(rand.NewPCG(1, 2))
		tripped := 0
		for range pairs {
			before := usual(func(p *plan) { p.chance = chance; p.failRate = c.failRate })
			after := before
			after.step *= c.slower
			if got, _ := compared(t, before, after); !*got.Passed {
				tripped++
			}
		}
		t.Logf("steps %g times as long, failure rate %g: %d of %d tripped", c.slower, c.failRate, tripped, pairs)
		if tripped < c.least || tripped > c.most {
			t.Errorf("want %d to %d", c.least, c.most)
		}
	}
}

func TestARunWithTooLittleToGoOnIsRefused(t *testing.T) {
	for mentions, change := range map[string]func(*plan){
		"run it for longer": func(p *plan) { p.steps = 4 },
		"kept no steps":     func(p *plan) { p.steps = 0 },
	} {
		_, err := compare.NewRun("logs", usual(change).job())
		if err == nil || !strings.Contains(err.Error(), mentions) {
			t.Errorf("got %v, want %q", err, mentions)
		}
	}
}
