// Package schedule decides which replica takes a request: filter, score, pick.
// It does no I/O and reads no clock, so the proxy and the simulator run the same
// code. Nothing in it is safe for concurrent use.
package schedule

import "time"

// Time is the time since any fixed moment.
type Time = time.Duration

// State says whether a measure can be used.
type State uint8

// The states. Neither of the first two is a value of zero.
const (
	NotMeasured State = iota
	TooOld
	Fresh
)

func (s State) String() string { return [...]string{"not measured", "too old", "fresh"}[s] }

// Measure is a figure, when it was taken, and how long it holds. Its zero value has not been measured.
type Measure struct {
	Value     float64
	At, Until Time
}

// How long measures hold: a load changes with every request, and a latency does not.
const (
	LoadLife    = 5 * time.Second
	LatencyLife = time.Minute
)

// Measured returns a measure that is fresh.
func Measured(value float64, now Time, life time.Duration) Measure {
	return Measure{value, now, now + life}
}

// State is the measure's at a time.
func (m Measure) State(now Time) State {
	if m.Until == 0 {
		return NotMeasured
	} else if now > m.Until {
		return TooOld
	}
	return Fresh
}

// Or returns the value if it is fresh.
func (m Measure) Or(otherwise float64, now Time) float64 {
	if m.State(now) == Fresh {
		return m.Value
	}
	return otherwise
}

// blend moves a running mean of latencies towards a sample.
func (m *Measure) blend(sample float64, now Time) {
	const weight = 0.2
	*m = Measured((1-weight)*m.Or(sample, now)+weight*sample, now, LatencyLife)
}

// Engine is what a replica's own metrics say. Latencies are in seconds, and KVUsage from 0 to 1.
type Engine struct {
	TTFT, TPOT, Running, Waiting, KVUsage Measure
	// Adapters are the LoRA adapters that are loaded.
	Adapters []string
}

// Replica is what is known of one. Its owner sets Name, before Welcome, and Models and Engine.
type Replica struct {
	// InFlight counts the requests that are booked on it, and Pending the work of those with no first token yet.
	InFlight int
	Pending  float64
	// Speed is its seconds to the first token for each token of work, and evidence the work that that rests on.
	Speed    Measure
	evidence float64
	// samples counts the first tokens that it has learned from.
	samples int
	// gaps is the tokens that TPOT rests on.
	gaps float64
	// turn is the number of the last decision that chose it, and chosenAt its time.
	turn     uint64
	chosenAt Time
	holding
	// requests counts those that it was sent of late, and foreign those of other routers that it has.
	requests tally
	foreign  Measure
	// nameHash is equal in every router.
	nameHash uint64
	// blind holds the requests whose first token cannot be seen, until it is due.
	blind []*Ticket
	// A replica that joins a running fleet has an allowance for its first newcomer requests.
	newcomer  int
	allowance float64
	// cacheClock counts what has been put into its prefix cache. cacheSize is how much of that its answers
	// show it to keep; zero until they do.
	cacheClock int64
	cacheSize  float64
	// countsCached says that it has counted cached tokens where zero may be left out.
	countsCached bool

	Name string
	// Models is nil if it may serve any.
	Models []string
	Engine Engine
	// TTFT and TPOT are running means of what the router has seen, in seconds.
	TTFT, TPOT Measure
}

// Forget is for a replica that has restarted. What is booked on it stays, to be released by its owners.
func (r *Replica) Forget() {
	r.Speed = Measure{}
	r.evidence = 0
	r.Engine = Engine{}
	r.TTFT = Measure{}
	r.TPOT = Measure{}
	r.turn = 0
	r.cacheClock += forgotten
	r.cacheSize = 0
	r.countsCached = false
	r.foreign = Measure{}
}

// latencies prefers the engine's own, which are of all its clients. Zero is not known.
func (r *Replica) latencies(now Time) (ttft, tpot float64) {
	return r.Engine.TTFT.Or(r.TTFT.Or(0, now), now), r.Engine.TPOT.Or(r.TPOT.Or(0, now), now)
}

// Request is what scheduling needs of one.
type Request struct {
	Model string
	// Tokens is an estimate of the prompt's.
	Tokens int
	// Blocks are the prompt's, in the policy's Layout.
	Blocks []Block
	// Session is the client's own key for requests that begin alike, if it gave one.
	Session string
	// IsFollowUp says that the prompt holds an earlier answer, so that some router has placed it before.
	IsFollowUp bool
	// Streams says that its first token will be seen. Unmeasured says that its time says nothing of the replica's speed.
	Streams, Unmeasured bool
}
