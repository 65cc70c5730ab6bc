package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"chiphours/bench/must"
	"chiphours/internal/router/replay"
	"chiphours/internal/stats"
)

const (
	fleetSize = 6
	seeds     = 3
	// A good request is within these bounds, and a rate is sustained if the share of good ones is at least target.
	goodTTFT, goodTPOT = 6 * time.Second, 400 * time.Millisecond
	target             = 0.9
	stepLength         = 80 * time.Second
	// A client waits for the first token for patience. A lane is sent no more once so many have given up, since its
	// engines would go on with their requests, and use up the machine's sockets.
	patience = time.Minute
	hopeless = 5 * fleetSize
)

// loads are the steps, as shares of what the fleet could complete if its caches were one.
// The first few only warm it up.
var loads = []float64{0.2, 0.3, 0.35, 0.35, 0.5, 0.6, 0.7, 0.78, 0.85, 0.92, 1, 1.08}

const warmUpSteps = 3

type workload struct {
	name string
	replay.Workload
}

// heldOut have sizes that the policy was not tuned on. After tuning on one, give it new sizes.
var heldOut = []workload{
	{"shared-prompts", replay.Workload{
		Prompts: 28, Sessions: 1, Skew: 0.55, Turns: 1, System: 6500, First: 350, Output: 160,
	}},
	{"chat", replay.Workload{
		Prompts: 4, Sessions: 27, Skew: 0.8, Turns: 9, System: 1200, First: 2400, Later: 350, Output: 240,
	}},
	{"agents", replay.Workload{
		Prompts: 2, Sessions: 6, Skew: 0.9, Turns: 14, Opening: 4096, System: 4000, First: 2000, Later: 800, Output: 130,
	}},
}

// contender is so many routers of one kind. The peers have their default policy, which is cache_aware.
type contender struct {
	name    string
	start   func(backends []string) proxy
	routers int
}

// contenders begin with the one at whose highest rate the tails are compared.
var contenders = []contender{
	{"sglang-router", sglangRouter, 1},
	{"vllm-router", vllmRouter("cache_aware"), 1},
	{"chiphours", chiphours, 1},
	{"chiphours, three routers", chiphours, 3},
}

// arrival is when a request of a trace is sent, in which step, and a number that picks its router.
type arrival struct {
	at           time.Duration
	step, choice int
}

func arrivals(capacity float64, seed uint64) (all []arrival) {
	random := rand.New(rand.NewPCG(seed, 1))
	for at := time.Duration(0); int(at/stepLength) < len(loads); {
		step := int(at / stepLength)
		all = append(all, arrival{at, step, random.Int()})
		at += time.Duration(random.ExpFloat64() / (loads[step] * capacity) * float64(time.Second))
	}
	return all
}

// result is one request's. One that failed, or was never sent, has a TTFT of patience.
type result struct {
	step   int
	ttft   time.Duration
	isGood bool
}

// lane is one contender on one seed of a workload, with a fleet of its own.
type lane struct {
	*fleet
	routers  []proxy
	arrivals []arrival
	results  []result
}

func (l *lane) run(began time.Time) {
	l.results = make([]result, len(l.arrivals))
	var failed atomic.Int64
	var all sync.WaitGroup
	for i, a := range l.arrivals {
		l.results[i] = result{step: a.step, ttft: patience}
		if failed.Load() >= hopeless {
			continue
		}
		time.Sleep(time.Until(began.Add(a.at)))
		all.Go(func() {
			l.send(i, l.routers[a.choice%len(l.routers)])
			if l.results[i].ttft == patience {
				failed.Add(1)
			}
		})
	}
	all.Wait()
}

// send uses /v1/completions, whose prompt every contender looks at.
func (l *lane) send(i int, through proxy) {
	const opening = `{"model":"m","stream":true,"stream_options":{"include_usage":true},"prompt":"`
	body := slices.Concat([]byte(opening), promptFor(l.trace, i), []byte(`"}`))
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	giveUp := time.AfterFunc(patience, cancel)
	defer giveUp.Stop()
	url := "http://" + through.address + "/v1/completions"
	request := must.Get(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	sent := time.Now()
	response, err := client.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	reader := bufio.NewReader(response.Body)
	if _, err := reader.Peek(1); err != nil || response.StatusCode != http.StatusOK {
		return
	}
	ttft := time.Since(sent)
	tokens := l.trace[i].Output
	giveUp.Reset(time.Duration(tokens) * goodTPOT) // by then the answer is too slow to be good
	size, err := io.Copy(io.Discard, reader)
	isWhole := err == nil && int(size) > tokens*len(textChunk)
	tpot := (time.Since(sent) - ttft) / time.Duration(max(tokens-1, 1))
	l.results[i].ttft = ttft
	l.results[i].isGood = isWhole && ttft <= goodTTFT && tpot <= goodTPOT
}

// figures returns the attainment and the p99 TTFT of some lanes together, in one step.
func figures(lanes []*lane, step int) (attainment float64, p99 time.Duration) {
	var ttfts []time.Duration
	good := 0
	for _, l := range lanes {
		for _, r := range l.results {
			if r.step != step {
				continue
			}
			ttfts = append(ttfts, r.ttft)
			if r.isGood {
				good++
			}
		}
	}
	return float64(good) / float64(len(ttfts)), stats.Percentile(ttfts, 99)
}

// sustained returns the last step before the attainment first falls under the target, and the load at which it does,
// by interpolation. If the first step that counts falls under it, they are that step and zero.
func sustained(lanes []*lane) (last int, load float64) {
	before, _ := figures(lanes, warmUpSteps)
	if before < target {
		return warmUpSteps, 0
	}
	for last = warmUpSteps; last+1 < len(loads); last++ {
		next, _ := figures(lanes, last+1)
		if next < target {
			return last, loads[last] + (loads[last+1]-loads[last])*(before-target)/(before-next)
		}
		before = next
	}
	return last, loads[last]
}

// trial is one workload. Its lanes are by contender, then by seed.
type trial struct {
	name     string
	capacity float64
	lanes    [][]*lane
}

func startTrial(name string, w replay.Workload) *trial {
	const sample = 5000
	pooled := replay.NewEngine(engineSpeed, cacheTokens*fleetSize)
	t := &trial{name: name, lanes: make([][]*lane, len(contenders))}
	t.capacity = fleetSize * replay.Capacity(w.Trace(fleetSize, sample, 0), pooled)
	for seed := range uint64(seeds) {
		times := arrivals(t.capacity, seed+1)
		trace := w.Trace(fleetSize, len(times), seed+1)
		for i, c := range contenders {
			l := &lane{fleet: startFleet(trace, fleetSize), arrivals: times}
			for range c.routers {
				l.routers = append(l.routers, c.start(l.urls))
			}
			t.lanes[i] = append(t.lanes[i], l)
		}
	}
	return t
}

func (t *trial) rate(lanes ...*lane) string {
	if _, load := sustained(lanes); load > 0 {
		return fmt.Sprintf("%.1f", load*t.capacity)
	}
	return fmt.Sprintf("under %.1f", loads[warmUpSteps]*t.capacity)
}

func (t *trial) print() {
	fmt.Printf("\n%s: attainment and p99 TTFT\n\n| Requests a second |", t.name)
	for _, c := range contenders {
		fmt.Printf(" %s |", c.name)
	}
	for step := warmUpSteps; step < len(loads); step++ {
		fmt.Printf("\n| %.1f |", loads[step]*t.capacity)
		for _, lanes := range t.lanes {
			attainment, p99 := figures(lanes, step)
			fmt.Printf(" %.1f%%, %.2f s |", 100*attainment, p99.Seconds())
		}
	}
	step, _ := sustained(t.lanes[0])
	fmt.Printf("\n\n| Router | Rate at 90%% | For each seed | p99 TTFT at %.1f a second |\n", loads[step]*t.capacity)
	for i, lanes := range t.lanes {
		var each []string
		for _, l := range lanes {
			each = append(each, t.rate(l))
		}
		_, p99 := figures(lanes, step)
		fmt.Printf("| %s | %s | %q | %.2f s |\n", contenders[i].name, t.rate(lanes...), each, p99.Seconds())
	}
}

// runEngines returns how late each tick was, which shows whether the machine kept up.
func runEngines(ctx context.Context, lanes []*lane) (delays []time.Duration) {
	for ctx.Err() == nil {
		due := time.Now().Add(tick)
		time.Sleep(tick)
		for _, l := range lanes {
			l.advance()
		}
		delays = append(delays, time.Since(due))
	}
	return delays
}

// compareCaches raises the rate step by step. All lanes run at once, so that they share the machine's noise.
func compareCaches(workloads ...workload) {
	var trials []*trial
	var lanes []*lane
	for _, w := range workloads {
		t := startTrial(w.name, w.Workload)
		trials = append(trials, t)
		lanes = append(lanes, slices.Concat(t.lanes...)...)
	}
	ctx, stop := context.WithCancel(context.Background())
	delays := make(chan []time.Duration)
	go func() { delays <- runEngines(ctx, lanes) }()
	var all sync.WaitGroup
	began := time.Now()
	for _, l := range lanes {
		all.Go(func() {
			l.run(began)
			for _, router := range l.routers {
				router.stop()
			}
		})
	}
	all.Wait()
	for _, t := range trials {
		t.print()
	}
	stop()
	late := <-delays
	fmt.Printf("\nThe machine held the engines up by %s at p99, and by %s at most.\n",
		stats.Percentile(late, 99).Round(time.Millisecond), slices.Max(late).Round(time.Millisecond))
	if slices.Max(late) > goodTTFT {
		log.Fatal("that is longer than a good request may wait, so these figures are void: run it on a quiet machine")
	}
}
