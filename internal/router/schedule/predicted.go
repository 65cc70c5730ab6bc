package schedule

import (
	"math"
	"slices"
	"time"
)

// Predicted names the default policy: the least expected time to the first token, and the least loss to the caches.
const Predicted = "predicted"

func init() { scorers[Predicted] = scorePredicted }

// Work is counted in prompt tokens that are not cached.
const (
	// overhead is what any request costs, and queued what it costs those behind it.
	overhead, queued = 300.0, 100.0
	// Each request in flight is charged as this much work, which makes prefix affinity yield to load. It
	// counts for more where the answer is not streamed, since pending work is then only a guess.
	streamCrowding, blindCrowding = 60.0, 400.0
	// waitingWork is a guess at a request of another router's that waits. Under minForeign, there is taken to be none.
	waitingWork, minForeign = 1000.0, 0.05
	// prior is the weight of the fleet's median in a replica's speed, and memory what is left of its own evidence after a sample.
	prior, memory = 4000.0, 0.95
	// noise is how far a replica's speed may be from the median and count as equal to it. Chasing less than that unbalances a fleet.
	noise = 0.2
	// holdUpSeconds is the time over which a prefill delays other tokens, and gapSeconds how long gaps between tokens are remembered.
	holdUpSeconds, gapSeconds = 1.0, 2.0
	// outputWork is about what one output token costs, for an answer that is not streamed.
	outputWork = 400.0

	// A replica whose tokens come far more slowly than the median's is charged the excess for some of them.
	lagRatio, lagSeconds, lagTokens = 2, 0.01, 10

	// Predictions within this share, or within these seconds, are a tie.
	tieShare, tieSeconds = 0.02, 0.003
	// guessedSpeed only ranks replicas while none is measured.
	guessedSpeed = 1e-4
)

// fleetSample is about how many replicas stand for a large fleet.
const fleetSample = 64

// medianOf looks at a sample of a large fleet. It is zero if none is measured.
func medianOf(replicas []*Replica, of func(*Replica) *Measure, now Time) float64 {
	values := make([]float64, 0, 2*fleetSample)
	for i := 0; i < len(replicas) && len(values) < cap(values); i++ {
		if m := of(replicas[i]); m.State(now) == Fresh {
			values = append(values, m.Value)
			i += len(replicas) / fleetSample
		}
	}
	slices.Sort(values)
	if len(values) == 0 {
		return 0
	}
	return values[(len(values)-1)/2]
}

func speedOf(r *Replica) *Measure { return &r.Speed }
func tpotOf(r *Replica) *Measure  { return &r.TPOT }

// speed is the fleet's median for a cold replica, and moves to its own with the evidence.
func (r *Replica) speed(median float64, now Time) float64 {
	if r.Speed.State(now) != Fresh {
		return median
	}
	own := (r.Speed.Value*r.evidence + median*prior) / (r.evidence + prior)
	return min(max(median, own/(1+noise)), own*(1+noise))
}

func (r *Replica) learn(seconds, work float64, now Time) {
	r.evidence *= memory
	if r.Speed.State(now) != Fresh {
		r.evidence = 0
	}
	r.Speed = Measured((r.Speed.Value*r.evidence+seconds)/(r.evidence+work), now, LatencyLife)
	r.evidence += work
	r.samples++
}

// correct adds to the work of an earlier sample. Otherwise a hit that was not foreseen would pass for speed.
func (r *Replica) correct(sample int, work float64) {
	const mostShrinkage = 8
	if r.evidence == 0 {
		return
	}
	corrected := max(r.evidence+work*math.Pow(memory, float64(r.samples-sample)), r.evidence/mostShrinkage)
	r.Speed.Value *= r.evidence / corrected
	r.evidence = corrected
}

func (r *Replica) uncached(request *Request) float64 {
	return float64(max(request.Tokens-int(r.cached), 0))
}

// foreignWork is what the last scrapes showed of other routers' requests.
func (r *Replica) foreignWork(round *Round, crowding float64) float64 {
	if round.foreign < minForeign {
		return 0
	}
	return crowding*r.foreign.Or(0, round.Now) + waitingWork*round.foreign*r.Engine.Waiting.Or(0, round.Now)
}

func scorePredicted(round *Round, costs []float64) {
	median := round.medianSpeed
	best := math.Inf(1)
	crowding := streamCrowding
	if !round.Request.Streams {
		crowding = blindCrowding
	}
	if median == 0 {
		median = guessedSpeed
	}
	slowTPOT := lagRatio*medianOf(round.Candidates, tpotOf, round.Now) + lagSeconds
	caches := round.tariff()
	for i, r := range round.Candidates {
		work := r.Pending + overhead + r.uncached(round.Request) + crowding*float64(r.InFlight)
		costs[i] = r.speed(median, round.Now)*(work+r.foreignWork(round, crowding)) + median*caches.charge(r, round.Now)
		costs[i] += r.pace(len(costs))
		if lag := r.TPOT.Or(0, round.Now) - slowTPOT; lag > 0 {
			costs[i] += lagTokens * lag
		}
		if costs[i] < best {
			best = costs[i]
		}
		if round.probed == nil && r.needsProbe(round) {
			round.probed = r
		}
	}
	tie := best*(1+tieShare) + tieSeconds
	fewest := math.MaxInt
	for i, r := range round.Candidates {
		if costs[i] <= tie {
			fewest = min(fewest, r.InFlight)
		}
	}
	for i, r := range round.Candidates {
		if r == round.probed || round.probed == nil && costs[i] <= tie && r.InFlight == fewest {
			costs[i] = 100
		} else {
			costs[i] = 99 * best / costs[i]
		}
	}
}

const (
	// newcomerRequests is how long a replica is paced after it joins, and newcomerShare the part of a fair share that it then gets.
	newcomerRequests = 100
	newcomerShare    = 1.1
	// floodSeconds is what a request must gain for a newcomer to get more, as it should in a fleet that is overloaded.
	floodSeconds = 0.5
)

// pace returns the seconds that a newcomer is charged for being ahead of its share. An empty replica looks best until its batch fills.
func (r *Replica) pace(candidates int) float64 {
	if r.newcomer == 0 {
		return 0
	}
	if r.allowance = min(r.allowance+newcomerShare/float64(candidates), 2); r.allowance < 1 {
		return floodSeconds
	}
	return 0
}

// needsProbe reports whether an idle replica has been passed over for so long that what is believed of it should be tested.
// A probe of a slow replica costs a request, so it takes both time and traffic.
func (r *Replica) needsProbe(round *Round) bool {
	if r.InFlight > 0 || round.medianSpeed == 0 {
		return false
	}
	missed := round.turn - r.turn
	fleet := uint64(len(round.Candidates))
	waited := round.Now - r.chosenAt
	switch {
	case missed <= fleet:
		return false
	case r.Speed.State(round.Now) == NotMeasured || r.newcomer > 0 && r.speed(round.medianSpeed, round.Now) < 1.5*round.medianSpeed:
		return true
	default:
		return missed > 30*fleet && waited > time.Second || missed > 5*fleet && waited > 20*time.Second
	}
}
