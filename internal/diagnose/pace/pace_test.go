package pace_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/testenv"
)

func near(t *testing.T, what string, got, want, slack float64) {
	t.Helper()
	if !testenv.Within(got-want, slack) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestASlowdownSaysHowAndWhenItBegan(t *testing.T) {
	for name, c := range map[string]struct {
		slowness func(float64) float64
		creeping bool
		slack    float64
	}{
		"sudden":       {during(0.4, 0.7, 1.5), false, 2},
		"creeping":     {rising(0.4, 1, 1.6), true, 250},
		"gentle creep": {rising(0.4, 1, 1.15), true, 500},
	} {
		for seed := range *seeds {
			got := whole(job{steps: 10_000, seconds: 1, jitter: logNormal(0.03),
				slowness: c.slowness}.run(seed).ledger())
			if len(got.Slowdowns) != 1 || got.Slowdowns[0].Creeping != c.creeping {
				t.Fatalf("%s: got %+v", name, got.Slowdowns)
			}
			s := got.Slowdowns[0]
			near(t, name+": the first step", float64(s.Step), 4000, c.slack)
			near(t, name+": the start", s.Start.Sub(morning).Seconds(), 4000, c.slack+10)
			near(t, name+": the best step time", s.Best.Seconds(), 1, 0.01)
			if s.Doubtful != c.creeping {
				t.Errorf("%s: doubtful is %v; only one that never ends may be a larger batch", name, s.Doubtful)
			}
		}
	}
}

func TestARampIsNoLoss(t *testing.T) {
	stairs := func(done float64) float64 { return math.Exp2(math.Floor(3 * done)) }
	for name, j := range map[string]job{
		"smooth":             {batch: rising(0, 0.3, 4), logsBatch: true},
		"all the way":        {batch: rising(0, 1, 8), logsBatch: true},
		"one stair":          {batch: during(0.3, 1, 2), logsBatch: true},
		"up and down":        {batch: during(0.3, 0.6, 2), logsBatch: true},
		"smooth, not logged": {batch: rising(0, 0.3, 4)},
		"stairs, not logged": {batch: stairs},
	} {
		j.steps = 3000
		j.seconds = 1
		j.jitter = logNormal(0.03)
		for seed := range *seeds {
			if got := whole(j.run(seed).ledger()); len(got.Slowdowns)+len(got.Pauses) > 0 {
				t.Errorf("%s: got %+v and %d pauses", name, got.Slowdowns, len(got.Pauses))
			}
		}
	}
}

// twoAttempts makes a job whose second attempt goes on at half the speed.
func twoAttempts(first, second int32) *run {
	r := &run{}
	at := morning
	for attempt, count := range []int32{first, second} {
		detail := &event.Detail{Accelerators: count}
		r.events = append(r.events, event.Event{Time: at, Kind: event.JobStart, Step: event.NoStep, Detail: detail})
		for step := range 100 {
			r.events = append(r.events, event.Event{Time: at, Kind: event.StepStart,
				Step: int64(100*attempt + step), Detail: detail})
			at = at.Add(time.Duration(1+attempt) * 10 * time.Second)
		}
		r.events = append(r.events, event.Event{Time: at, Kind: event.JobEnd, Step: event.NoStep, Detail: detail})
		at = at.Add(time.Hour)
	}
	return r
}

func TestAResizeIsNoLoss(t *testing.T) {
	slowdown := func(r *run) pace.Amount { return whole(r.ledger()).Losses[pace.Slowdown] }
	near(t, "on half the accelerators", slowdown(twoAttempts(16, 8)).Time.Seconds(), 0, 0)
	near(t, "on an unknown number", slowdown(twoAttempts(0, 0)).Time.Seconds(), 0, 0)
	same := slowdown(twoAttempts(16, 16))
	near(t, "on as many", same.Time.Seconds(), 1000, 10)
	near(t, "its hours", same.Hours, 16*same.Time.Hours(), 1e-6)

	r := job{steps: 1000, seconds: 1, jitter: steady, slowness: during(0.5, 1, 2)}.run(1)
	for i, active := range []int32{4, 2} {
		detail := &event.Detail{Slices: event.Slices{Active: active, Available: active, Total: 4}}
		at := morning.Add(time.Duration(i) * 500 * time.Second)
		r.events = append(r.events, event.Event{Time: at, Kind: event.SliceCount, Step: event.NoStep, Detail: detail})
	}
	near(t, "on half the slices", slowdown(r).Time.Seconds(), 0, 0)
}

func TestPausesKeepAPeriodOrNone(t *testing.T) {
	atRandom := func(_ int, r *rand.Rand) float64 { return 20 * float64(r.IntN(100)/99) }
	for name, c := range map[string]struct {
		job  job
		want int64
	}{
		"every 50":          {job{pause: every(50, 30)}, 50},
		"every 8":           {job{pause: every(8, 5)}, 8},
		"between two lines": {job{pause: every(125, 30), stride: 10}, 125},
		"at random":         {job{pause: atRandom}, 0},
	} {
		c.job.steps = 4000
		c.job.seconds = 1
		c.job.jitter = logNormal(0.05)
		got := whole(c.job.run(1).ledger())
		if got.PauseEvery != c.want || len(got.Pauses) < 20 {
			t.Errorf("%s: %d pauses, every %d steps; want every %d", name, len(got.Pauses), got.PauseEvery, c.want)
		}
	}
}

func TestAStallIsNoPause(t *testing.T) {
	l := job{steps: 1000, seconds: 1, jitter: logNormal(0.02), pause: every(300, 600)}.run(1).ledger()
	near(t, "the stalls", l.Totals(ledger.View{}).Time[ledger.Stall].Seconds(), 1800, 1)
	near(t, "the pauses", whole(l).Losses[pace.Pause].Time.Seconds(), 0, 0)
}

func TestAWaitIsExactOnlyIfItMovesTheStepTime(t *testing.T) {
	varying := func(r *rand.Rand) float64 { return 0.2 + 0.4*r.Float64() }
	for name, c := range map[string]struct {
		job          job
		want         float64
		known, bound bool
	}{
		"no loads":   {job{}, 0, false, false},
		"varying":    {job{wait: func(_ int, r *rand.Rand) float64 { return varying(r) }}, 400, true, false},
		"constant":   {job{wait: every(1, 0.4)}, 400, true, true},
		"sampled":    {job{wait: every(1, 0.4), logsWaits: true, stride: 10}, 400, true, true},
		"hidden":     {job{hiddenLoad: varying}, 0, true, false},
		"background": {job{hiddenLoad: func(*rand.Rand) float64 { return 0.92 }}, 0, false, false},
	} {
		c.job.steps = 1000
		c.job.seconds = 1
		c.job.jitter = logNormal(0.01)
		got := whole(c.job.run(1).ledger())
		near(t, name, got.Losses[pace.DataWait].Time.Seconds(), c.want, 15)
		if got.Known[pace.DataWait] != c.known || got.WaitIsBound != c.bound {
			t.Errorf("%s: known is %v, and an upper bound %v", name, got.Known[pace.DataWait], got.WaitIsBound)
		}
	}
}

func TestOneSlowSampleDoesNotStandForItsStride(t *testing.T) {
	firstOfEpoch := func(step int, _ *rand.Rand) float64 {
		if step%500 == 0 && step > 0 {
			return 5
		}
		return 0
	}
	r := job{steps: 5000, seconds: 1, jitter: logNormal(0.01), stride: 50, wait: firstOfEpoch, logsWaits: true}.run(1)
	near(t, "the wait", whole(r.ledger()).Losses[pace.DataWait].Time.Seconds(), 45, 2)
}

func TestStepsOfUnequalWorkHaveNoPace(t *testing.T) {
	got := whole(job{steps: 1000, seconds: 5, jitter: logNormal(0.8), slowness: during(0.5, 1, 3)}.run(1).ledger())
	if got.Known[pace.Slowdown] || got.Known[pace.Pause] || len(got.Slowdowns) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAJobThatFailedLosesItsUnsavedSteps(t *testing.T) {
	for name, c := range map[string]struct {
		saves, ends    bool
		cause          event.Cause
		unsaved, stake float64
	}{
		"failed":        {true, true, event.Failure, 400, 600},
		"completed":     {true, true, event.NoCause, 0, 0},
		"running":       {true, false, event.NoCause, 0, 600},
		"no checkpoint": {false, true, event.Failure, 0, 1200},
	} {
		r := job{steps: 1000, seconds: 1, jitter: steady, slowness: during(0.7, 0.9, 2)}.run(1)
		r.events[len(r.events)-1].Detail = &event.Detail{Cause: c.cause}
		if !c.ends {
			r.events = r.events[:len(r.events)-1]
		}
		if c.saves {
			save := event.Event{Time: morning.Add(600 * time.Second), Kind: event.Save, Step: 599,
				Detail: &event.Detail{}}
			r.events = append(r.events, save)
		}
		got := whole(r.ledger())
		near(t, name+": unsaved", got.Losses[pace.Unsaved].Time.Seconds(), c.unsaved, 2)
		near(t, name+": slowdown", got.Losses[pace.Slowdown].Time.Seconds(), 200, 2)
		near(t, name+": at stake", got.AtStake.Time.Seconds(), c.stake, 2)
	}
}

func TestWindowsAddUpAndExclusionsAreCutOut(t *testing.T) {
	j := job{
		steps: 3000, seconds: 1, jitter: logNormal(0.05), slowness: during(0.3, 0.6, 2), pause: every(200, 40),
		wait: func(_ int, r *rand.Rand) float64 { return 0.2 * r.Float64() },
	}
	l := j.run(1).ledger()
	analysis := pace.Of(l)
	all := analysis.Within(l.Totals(ledger.View{}))
	r := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		cuts := []event.Time{l.Start + event.Time(r.Int64N(int64(l.Length()))),
			l.Start + event.Time(r.Int64N(int64(l.Length())))}
		slices.Sort(cuts)
		inside := l.Totals(ledger.View{From: cuts[0], To: cuts[1]})
		outside := l.Totals(ledger.View{Exclude: []event.Interval{inside.Interval}})
		window := analysis.Within(inside)
		rest := analysis.Within(outside)
		parts := window.Effective.Time
		for loss := range pace.LossCount {
			parts += window.Losses[loss].Time
			sum := window.Losses[loss].Time + rest.Losses[loss].Time
			near(t, loss.String(), sum.Seconds(), all.Losses[loss].Time.Seconds(), 1e-5)
		}
		near(t, "the window's parts", parts.Seconds(), inside.Time[ledger.Productive].Seconds(), 1e-6)
	}

	slow := all.Slowdowns[0].Interval
	within := analysis.Within(l.Totals(ledger.View{From: slow.Start, To: slow.End}))
	near(t, "a window that is all slow", within.Losses[pace.Slowdown].Time.Seconds(), 900, 10)
	if without := analysis.Within(l.Totals(ledger.View{Exclude: []event.Interval{slow}})); len(without.Slowdowns) > 0 {
		t.Errorf("an excluded slowdown is listed: %+v", without.Slowdowns)
	}
}

// TestAnyTimesSplitProductiveTime tries what no job would do.
func TestAnyTimesSplitProductiveTime(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 7))
		pick := func(values ...float64) float64 { return values[r.IntN(len(values))] }
		j := job{
			steps: 1 + r.IntN(int(pick(5, 40, 400, 3000))), seconds: pick(0, 1e-5, 0.1, 1, 100),
			stride: int(pick(1, 1, 7)),
			jitter: lasting(pick(0, 0.05, 2), pick(0, 0.9, 0.999)), tick: time.Duration(pick(0, 1e9, 60e9)),
			slowness: rising(pick(0, 0.5), pick(0.6, 1), pick(0, 0.3, 1, 5)), batch: during(0.2, 0.5, pick(0, 1, 3)),
			pause: every(1+r.IntN(30), pick(0, 1, 50, 500)), logsBatch: r.IntN(2) == 0, logsWaits: r.IntN(2) == 0,
		}
		if r.IntN(2) == 0 {
			j.wait = every(1+r.IntN(3), pick(0, 0.01, 10))
		}
		l := j.run(seed).ledger()
		got := whole(l)
		parts := got.Effective.Time
		for _, loss := range got.Losses {
			parts += loss.Time
		}
		if productive := l.Totals(ledger.View{}).Time[ledger.Productive]; (parts - productive).Abs() > 5*time.Microsecond {
			t.Fatalf("seed %d: %+v and %v do not make %v", seed, got.Losses, got.Effective, productive)
		}
	}
}
