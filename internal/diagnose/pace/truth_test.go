package pace_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/ledger"
	"chiphours/internal/testenv"
)

var seeds = flag.Uint64("seeds", 5, "how many runs of each generated job to try")

// ways are the ways in which a log shows its steps.
var ways = map[string]func(*job){
	"every step":                 func(*job) {},
	"whole seconds":              func(j *job) { j.tick = time.Second },
	"quick steps, whole seconds": func(j *job) { j.tick = time.Second; j.seconds = 0.37 },
	"stride":                     func(j *job) { j.stride = 10 },
	"stride, whole seconds":      func(j *job) { j.stride = 10; j.tick = time.Second; j.seconds = 0.23 },
	"dispatch": func(j *job) {
		j.waitsForDevice = func(step int, _ *rand.Rand) bool { return step%10 == 9 }
		j.hiddenLoad = func(*rand.Rand) float64 { return 0.025 }
	},
	"odd dispatch": func(j *job) {
		j.waitsForDevice = func(_ int, r *rand.Rand) bool { return r.IntN(6) == 0 }
	},
}

func TestJitterIsNoLoss(t *testing.T) {
	jitters := map[string]jitter{
		"none": steady, "slight": logNormal(0.02), "wide": logNormal(0.3), "wild": logNormal(1),
		"heavy tail": pareto(1, 2.5), "slight, heavy tail": pareto(0.05, 2), "heaviest tail": pareto(0.1, 1.5),
		"lasting": lasting(0.1, 0.8), "long-lasting": lasting(0.03, 0.98),
	}
	for way, show := range ways {
		for name, jitter := range jitters {
			for _, steps := range []int{200, 2000, 20_000} {
				j := job{steps: steps, seconds: 1.3, jitter: jitter}
				show(&j)
				var wrong []string
				for seed := range *seeds {
					l := j.run(seed).ledger()
					totals := l.Totals(ledger.View{})
					got := whole(l)
					if points := 100 * float64(totals.Time[ledger.Productive]-got.Effective.Time) / float64(totals.Total); points > 2 {
						wrong = append(wrong, fmt.Sprintf("%.1f (%d pauses, %d slowdowns)", points,
							len(got.Pauses), len(got.Slowdowns)))
					}
				}
				// Now and then, chance gives a short run a step or a spell that anyone would call a loss.
				if len(wrong) > int(*seeds)/10 {
					t.Errorf("%s, jitter %s, %d steps: %d runs lost points: %v", way, name, steps, len(wrong),
						wrong[:min(len(wrong), 3)])
				}
			}
		}
	}
}

func TestEachLossIsWithinATenthOfTheTruth(t *testing.T) {
	sometimes := func(_ int, r *rand.Rand) float64 {
		if r.IntN(100) == 0 {
			return 5 + 30*r.Float64()
		}
		return 0
	}
	starved := func(_ int, r *rand.Rand) float64 { return 0.3 + 0.4*r.Float64() }
	faults := map[string]job{
		"half speed":         {slowness: during(0.3, 0.7, 2)},
		"short slow spell":   {slowness: during(0.5, 0.55, 3)},
		"a third slower":     {slowness: during(0.5, 1, 1.33)},
		"slow start":         {slowness: during(0, 0.3, 1.6)},
		"mostly slow":        {slowness: during(0.2, 1, 1.8)},
		"slow spells":        {slowness: func(done float64) float64 { return 1 + float64(int(done*12)%2) }},
		"creep":              {slowness: rising(0.3, 1, 1.8)},
		"creep from start":   {slowness: rising(0, 1, 1.6)},
		"periodic pauses":    {pause: every(100, 30)},
		"pauses at random":   {pause: sometimes},
		"starved":            {wait: starved},
		"starved, as logged": {wait: starved, logsWaits: true},
		"all at once":        {slowness: during(0.3, 0.7, 2), pause: every(200, 40), wait: starved},
		"slow after a ramp":  {slowness: during(0.6, 0.8, 2), batch: rising(0, 0.3, 4), logsBatch: true},
	}
	jitters := map[string]jitter{"none": steady, "slight": logNormal(0.02), "wide": logNormal(0.1),
		"tail": pareto(0.1, 3)}
	for fault, j := range faults {
		for _, way := range []string{"every step", "whole seconds", "stride", "dispatch"} {
			hasLoads := j.wait != nil && !j.logsWaits
			if j.wait != nil && way == "dispatch" || hasLoads && way == "whole seconds" {
				continue
			}
			for name, jitter := range jitters {
				j := j
				j.steps = 4000
				j.seconds = 1.3
				j.jitter = jitter
				ways[way](&j)
				var wrong []string
				for seed := range *seeds {
					r := j.run(seed)
					l := r.ledger()
					for loss, got := range whole(l).Losses {
						want := r.truth[loss]
						if !testenv.Within(got.Time.Seconds()-want, max(want/10, l.Length().Seconds()/200)) {
							wrong = append(wrong, fmt.Sprintf("%s %.0f, want %.0f", pace.Loss(loss),
								got.Time.Seconds(), want))
						}
					}
				}
				if len(wrong) > int(*seeds)/20 {
					t.Errorf("%s, %s, jitter %s: %d are wrong: %v", fault, way, name, len(wrong),
						wrong[:min(len(wrong), 3)])
				}
			}
		}
	}
}

// TestALongJobIsSampledWithoutHarm is past the length from which ordinary records are only sampled.
func TestALongJobIsSampledWithoutHarm(t *testing.T) {
	healthy := whole(job{steps: 300_000, seconds: 1, jitter: pareto(0.3, 2)}.run(1).ledger())
	near(t, "a healthy job's loss",
		(healthy.Losses[pace.Pause].Time + healthy.Losses[pace.Slowdown].Time).Seconds(), 0, 300)
	r := job{steps: 300_000, seconds: 1, jitter: logNormal(0.1), slowness: during(0.5, 0.6, 1.4),
		pause: every(900, 8)}.run(1)
	for loss, got := range whole(r.ledger()).Losses {
		near(t, pace.Loss(loss).String(), got.Time.Seconds(), r.truth[loss], r.truth[loss]/20)
	}
}

func BenchmarkMillionSteps(b *testing.B) {
	l := job{steps: 1e6, seconds: 1, jitter: logNormal(0.05), slowness: rising(0.3, 1, 1.5)}.run(1).ledger()
	view := l.Totals(ledger.View{})
	for b.Loop() {
		pace.Of(l).Within(view)
	}
}

func BenchmarkTenThousandSteps(b *testing.B) {
	l := job{steps: 1e4, seconds: 1, jitter: logNormal(0.05)}.run(1).ledger()
	view := l.Totals(ledger.View{})
	for b.Loop() {
		pace.Of(l).Within(view)
	}
}
