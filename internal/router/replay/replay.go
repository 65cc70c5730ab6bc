// Package replay runs the router's scheduling code on a trace, against simulated replicas and on a virtual clock.
package replay

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
)

const (
	// MaxReplicas bounds a fleet, and the search for one.
	MaxReplicas = 4096
	// MaxWorkloadReplicas bounds the fleet for a Workload, whose requests grow with it.
	MaxWorkloadReplicas = 64
	// MaxRouters bounds the routers, each of which has its own index of prefixes.
	MaxRouters = 16
	// MaxCacheTokens is past any cache.
	MaxCacheTokens = 1_000_000_000
)

// Options describe the fleet and its traffic.
type Options struct {
	// Of the Replicas, Slow are three times as slow, and Cold join halfway.
	Replicas, Slow, Cold int
	// Routers share no state, and each request goes through one at random.
	Routers int
	// Speed is a replica's, over the model's, and CacheTokens what its prefix cache holds.
	Speed       float64
	CacheTokens int
	// Rate is the requests a second, or else Load the share of the fleet's capacity. With neither, it is the trace's own.
	Rate, Load          float64
	Poisson, Unstreamed bool
	SLO                 slo.SLO
	Shed                bool
	Seeds               int
	// Target, if set, is the attainment in percent to find the fewest replicas for.
	Target float64

	// warmUp is how many requests come first, at a rising rate, to fill the caches. They are in no figure.
	warmUp int
}

// Report is the public JSON of chiphours replay. A nil pointer is null, which means "not known".
type Report struct {
	// Simulated is always true.
	Simulated bool   `json:"simulated"`
	Requests  int    `json:"requests"`
	Replicas  int    `json:"replica_count"`
	Routers   int    `json:"router_count"`
	Seeds     int    `json:"seeds"`
	Arrivals  string `json:"arrivals"`
	SLO       string `json:"slo"`
	// Load is Rate over the fleet's capacity, and Capacity that of one replica that is not slow.
	Rate     float64  `json:"requests_per_second"`
	Capacity float64  `json:"replica_requests_per_second"`
	Load     float64  `json:"load"`
	Target   *float64 `json:"target_percent"`
	Policies []Result `json:"policies"`
	Warnings []string `json:"warnings"`
}

// Quantiles are of the requests that were answered.
type Quantiles struct {
	P50MS *float64 `json:"p50_ms"`
	P90MS *float64 `json:"p90_ms"`
	P99MS *float64 `json:"p99_ms"`
}

// Result is one policy's figures, each the mean over the seeds.
type Result struct {
	Policy            string    `json:"policy"`
	AttainmentPercent float64   `json:"attainment_percent"`
	ShedPercent       float64   `json:"shed_percent"`
	FailedPercent     float64   `json:"failed_percent"`
	GoodPerSecond     *float64  `json:"good_requests_per_second"`
	TTFT              Quantiles `json:"ttft"`
	TPOT              Quantiles `json:"tpot"`
	// CachedPercent is of the prompt tokens of the requests that were answered.
	CachedPercent *float64 `json:"cached_percent"`
	// ColdShare is what the cold replicas took in their first 10 s, over their fair share.
	ColdShare *float64 `json:"cold_share"`
	// ReplicasNeeded is nil if there is no target, or if no fleet meets it.
	ReplicasNeeded *int `json:"replicas_needed"`
}

func recordedRate(trace []Request) float64 {
	return float64(len(trace)-1) / (trace[len(trace)-1].At - trace[0].At).Seconds()
}

// A run is steady once it has so many requests on one replica, or lasts so long.
const (
	steadyRequests = 5000
	steadySeconds  = 60
)

// Repetition stops at so many requests, or so many tokens and blocks to simulate, whichever comes first.
const (
	maxRepeated     = 200_000
	maxRepeatedWork = 50_000_000
)

// repeated makes a trace so long, within the bounds above. Its copies share no prefixes.
func repeated(trace []Request, length int) []Request {
	work := 0
	for _, r := range trace {
		work += r.Output + r.Prompt/BlockTokens + 8*len(r.Prefix)
	}
	length = min(length, maxRepeated, maxRepeatedWork*len(trace)/work)
	all := slices.Clip(trace)
	period := trace[len(trace)-1].At - trace[0].At
	period += period / time.Duration(max(len(trace)-1, 1))
	for len(all) < length {
		next := all[len(all)-len(trace)]
		next.At, next.Prefix = next.At+period, slices.Clone(next.Prefix)
		for i := range next.Prefix {
			next.Prefix[i] += 1 << 40
		}
		all = append(all, next)
	}
	return all
}

// RunWorkload needs a Rate or a Load. Its capacity is that of a fleet whose caches are one, which no router reaches.
func RunWorkload(w Workload, policies []*schedule.Policy, options Options) (*Report, error) {
	const eachReplica, eachWarmUp = 1000, 250
	options.Poisson = true
	options.warmUp = eachWarmUp * options.Replicas
	trace := w.Trace(options.Replicas, eachReplica*options.Replicas+options.warmUp, 0)
	pooled := NewEngine(options.Speed, options.CacheTokens*options.Replicas)
	return run(trace, policies, options, Capacity(trace, pooled))
}

// Run takes a trace in order of time.
func Run(trace []Request, policies []*schedule.Policy, options Options) (*Report, error) {
	alone := NewEngine(options.Speed, options.CacheTokens)
	return run(trace, policies, options, Capacity(repeated(trace, steadyRequests), alone))
}

func run(trace []Request, policies []*schedule.Policy, options Options, capacity float64) (*Report, error) {
	r := &Report{
		Simulated: true, Requests: len(trace) - options.warmUp, Replicas: options.Replicas, Routers: options.Routers,
		Seeds: options.Seeds, Arrivals: "recorded", SLO: options.SLO.String(),
		Rate: options.Rate, Capacity: capacity, Warnings: []string{},
	}
	if options.Poisson {
		r.Arrivals = "poisson"
	}
	if trace[0].At == trace[len(trace)-1].At && (!options.Poisson || options.Rate+options.Load == 0) {
		return nil, errors.New("the trace's requests all arrive at once; give --arrivals poisson, and --rate or --load")
	}
	fleetCapacity := r.Capacity * (float64(options.Replicas-options.Slow) + float64(options.Slow)/slowFactor)
	if options.Load > 0 {
		r.Rate = options.Load * fleetCapacity
	} else if r.Rate == 0 {
		r.Rate = recordedRate(trace)
	}
	const longest = 5 * 365 * 24 * 3600
	if float64(len(trace))/r.Rate*float64(options.Replicas)/float64(options.Replicas-options.Cold) > longest {
		return nil, errors.New("at that rate, the trace would last more than five years")
	}
	r.Load = r.Rate / fleetCapacity
	if needed := int(min(r.Rate*steadySeconds, math.MaxInt32)); needed > len(trace) && options.warmUp == 0 {
		warning := fmt.Sprintf("at this rate the trace lasts under %d s, which is too short for queues to show, so it is repeated", steadySeconds)
		if trace = repeated(trace, needed); len(trace) < needed {
			warning = fmt.Sprintf("at this rate the most that can be simulated lasts %.2g s, so queues may not show", float64(len(trace))/r.Rate)
		}
		r.Warnings = append(r.Warnings, warning)
	}
	if r.Load >= 1 {
		r.Warnings = append(r.Warnings, "the load is over the replicas' capacity, so queues would go on growing")
	}
	for _, policy := range policies {
		result := measure(trace, policy, options, r.Rate)
		if options.Target > 0 {
			r.Target, result.ReplicasNeeded = &options.Target, fewestReplicas(trace, policy, options, r)
		}
		r.Policies = append(r.Policies, result)
	}
	return r, nil
}

func measure(trace []Request, policy *schedule.Policy, options Options, rate float64) Result {
	totals := make([]slo.Group, options.Seeds)
	coldShares := make([]*float64, options.Seeds)
	cached := make([]*float64, options.Seeds)
	var runs errgroup.Group
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range totals {
		runs.Go(func() error {
			s := simulate(trace, policy, options, rate, uint64(seed))
			totals[seed] = s.tally.Report().Total
			if s.promptTokens > 0 {
				cached[seed] = new(100 * s.cachedTokens / s.promptTokens)
			}
			if options.Cold > 0 && s.inWindow > 0 {
				coldShares[seed] = new(s.toCold / s.inWindow * float64(options.Replicas) / float64(options.Cold))
			}
			return nil
		})
	}
	_ = runs.Wait() // none fails
	mean := func(figure func(seed int) *float64) *float64 {
		sum := 0.0
		for seed := range totals {
			if figure(seed) == nil {
				return nil
			}
			sum += *figure(seed)
		}
		return new(math.Round(sum/float64(len(totals))*1000) / 1000)
	}
	quantiles := func(of func(seed int) slo.Quantiles) Quantiles {
		return Quantiles{
			mean(func(i int) *float64 { return of(i).P50MS }), mean(func(i int) *float64 { return of(i).P90MS }), mean(func(i int) *float64 { return of(i).P99MS }),
		}
	}
	percent := func(count int) *float64 { return new(100 * float64(count) / float64(len(trace)-options.warmUp)) }
	return Result{
		Policy:            policy.Name,
		AttainmentPercent: *mean(func(i int) *float64 { return totals[i].AttainmentPercent }),
		ShedPercent:       *mean(func(i int) *float64 { return percent(totals[i].Shed) }),
		FailedPercent:     *mean(func(i int) *float64 { return percent(totals[i].Failed) }),
		GoodPerSecond:     mean(func(i int) *float64 { return totals[i].GoodPerSecond }),
		TTFT:              quantiles(func(i int) slo.Quantiles { return totals[i].TTFT }),
		TPOT:              quantiles(func(i int) slo.Quantiles { return totals[i].TPOT }),
		CachedPercent:     mean(func(i int) *float64 { return cached[i] }),
		ColdShare:         mean(func(i int) *float64 { return coldShares[i] }),
	}
}

// fewestReplicas takes it that more replicas never do worse. It starts from the fewest that could
// keep up: below that a queue grows for ever, which a short trace would hide.
func fewestReplicas(trace []Request, policy *schedule.Policy, options Options, r *Report) *int {
	meets := func(replicas int) bool {
		options.Replicas = replicas
		return measure(trace, policy, options, r.Rate).AttainmentPercent >= options.Target
	}
	demand := r.Rate / r.Capacity
	if options.Shed {
		demand = 0 // what is shed joins no queue
	}
	tooFew := max(int(min(demand, MaxReplicas)), options.Cold+options.Slow)
	enough := tooFew + 1
	for ; enough > MaxReplicas || !meets(enough); tooFew, enough = enough, min(2*enough, MaxReplicas) {
		if enough >= MaxReplicas || enough > 2*len(trace) || float64(enough) > 64*(r.Rate/r.Capacity+1) {
			return nil
		}
	}
	for enough-tooFew > 1 {
		if middle := (tooFew + enough) / 2; meets(middle) {
			enough = middle
		} else {
			tooFew = middle
		}
	}
	return &enough
}
