package pace_test

import (
	"math"
	"math/rand/v2"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

const morning event.Time = 1_772_445_600e9

// jitter returns a source of factors around one.
type jitter func(r *rand.Rand) func() float64

func steady(*rand.Rand) func() float64 { return func() float64 { return 1 } }

func logNormal(spread float64) jitter {
	return func(r *rand.Rand) func() float64 {
		return func() float64 { return math.Exp(spread * r.NormFloat64()) }
	}
}

// pareto adds a power-law tail of some size to every step.
func pareto(size, index float64) jitter {
	return func(r *rand.Rand) func() float64 {
		return func() float64 { return 1 + size*(math.Exp(r.ExpFloat64()/index)-1) }
	}
}

// lasting is jitter of which each step keeps a share from the step before.
func lasting(spread, kept float64) jitter {
	return func(r *rand.Rand) func() float64 {
		state := r.NormFloat64()
		return func() float64 {
			state = kept*state + math.Sqrt(1-kept*kept)*r.NormFloat64()
			return math.Exp(spread * state)
		}
	}
}

// job is a generated run. Its functions, any of which may be nil, take the step and the share of the steps before it.
type job struct {
	steps   int
	seconds float64
	jitter  jitter
	// stride is the steps between lines, and tick the clock's resolution.
	stride int
	tick   time.Duration
	// waitsForDevice says at which steps an asynchronous host does.
	waitsForDevice func(step int, r *rand.Rand) bool

	// slowness and batch are factors on the step time, and pause and wait are seconds added to it.
	slowness, batch func(done float64) float64
	pause, wait     func(step int, r *rand.Rand) float64
	// hiddenLoad is a load that takes no time from the device.
	hiddenLoad func(r *rand.Rand) float64
	// logsBatch and logsWaits put those in series. Otherwise the batch is not known, and waits are loads.
	logsBatch, logsWaits bool
}

// run is what a job left, and the seconds that it truly lost.
type run struct {
	events []event.Event
	series event.Series
	truth  pace.ByLoss[float64]
}

func (j job) run(seed uint64) *run {
	r := rand.New(rand.NewPCG(seed, uint64(j.steps)))
	noise := j.jitter(r)
	out := &run{}
	detail := &event.Detail{Accelerators: 8}
	at := func(seconds float64) event.Time {
		return morning.Add(time.Duration(seconds * 1e9).Truncate(max(j.tick, time.Microsecond)))
	}
	add := func(kind event.Kind, phase event.Phase, seconds float64, step int) {
		out.events = append(out.events, event.Event{Time: at(seconds), Kind: kind, Phase: phase,
			Step: int64(step), Detail: detail})
	}
	load := func(from, seconds float64) {
		add(event.PhaseStart, event.DataLoading, from, event.NoStep)
		add(event.PhaseEnd, event.DataLoading, from+seconds, event.NoStep)
	}
	add(event.JobStart, event.NoPhase, 0, event.NoStep)
	device := r.Float64()
	host := device
	var samples float64
	for step := range j.steps {
		done := float64(step) / float64(j.steps)
		batch := factor(j.batch, done)
		healthy := j.seconds * batch * noise()
		lost := pace.ByLoss[float64]{pace.Slowdown: healthy * (factor(j.slowness, done) - 1)}
		if j.pause != nil {
			lost[pace.Pause] = j.pause(step, r)
		}
		if j.wait != nil {
			lost[pace.DataWait] = j.wait(step, r)
		}
		samples += 64 * batch
		if step%max(j.stride, 1) == 0 {
			add(event.StepStart, event.NoPhase, host, step)
			if j.logsBatch {
				out.series.Add(event.Samples, event.Point{Time: at(host), Step: int64(step), Value: samples})
			}
			if j.logsWaits {
				out.series.Add(event.DataWait, event.Point{Time: at(host), Step: int64(step),
					Value: lost[pace.DataWait]})
			}
		}
		if j.wait != nil && !j.logsWaits {
			load(host+1e-5, lost[pace.DataWait])
		} else if j.hiddenLoad != nil {
			load(host+1e-5, j.hiddenLoad(r))
		}
		device += healthy
		for loss, seconds := range lost {
			device += seconds
			out.truth[loss] += seconds
		}
		if host += 0.03; j.waitsForDevice == nil || j.waitsForDevice(step, r) {
			host = device
		}
	}
	add(event.JobEnd, event.NoPhase, device, event.NoStep)
	return out
}

func factor(f func(float64) float64, done float64) float64 {
	if f == nil {
		return 1
	}
	return f(done)
}

// during is a factor that holds between two shares of the steps.
func during(from, to, factor float64) func(float64) float64 {
	return func(done float64) float64 {
		if done >= from && done < to {
			return factor
		}
		return 1
	}
}

// rising is a factor that grows steadily between two shares of the steps, and then stays.
func rising(from, to, factor float64) func(float64) float64 {
	return func(done float64) float64 { return 1 + (factor-1)*min(max((done-from)/(to-from), 0), 1) }
}

func every(steps int, seconds float64) func(int, *rand.Rand) float64 {
	return func(step int, _ *rand.Rand) float64 {
		if step%steps == steps-1 {
			return seconds
		}
		return 0
	}
}

func (r *run) ledger() *ledger.Ledger {
	return ledger.Compute(r.events, r.series, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
}

func whole(l *ledger.Ledger) pace.Totals { return pace.Of(l).Within(l.Totals(ledger.View{})) }
