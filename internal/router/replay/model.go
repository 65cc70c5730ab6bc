package replay

import (
	"container/list"
	"time"

	"chiphours/internal/router/schedule"
)

// The model of a replica is an uncalibrated estimate of an 8B model on an A100. Times are in seconds.
const (
	stepTime        = 9e-3
	perBatchToken   = 0.08e-3
	perContextToken = 0.07e-6
	// perAttentionPair is for each prefill token and each token before it.
	perAttentionPair = 2.6e-9

	batchTokens  = 2048
	maxSequences = 256
	kvTokens     = 400_000
)

const (
	// BlockTokens is the size of the blocks that a cache holds, and that a trace names.
	BlockTokens = 512
	// DefaultCacheTokens is what a replica's prefix cache holds.
	DefaultCacheTokens = 800 * BlockTokens
)

// Sequence is a request in a replica.
type Sequence struct {
	*Request
	// OnToken, if set, is called at the end of each step that gives it a token.
	OnToken func(now schedule.Time)
	// Cached counts the prompt tokens that needed no prefill, and Written the output tokens so far.
	Cached, Written int

	arrived, firstAt schedule.Time
	prefilled        int
	// chunk is the prompt tokens that it has in the step under way.
	chunk int
}

// Engine runs steps of continuous batching: decoding first, then prefill in order of arrival, with no preemption.
type Engine struct {
	cacheBlocks      int
	slowness         float64
	waiting, running []*Sequence
	// reserved is the KV tokens that the running will need, and used those that they have.
	reserved, used int
	stepEnds       schedule.Time
	busy           bool

	cache  map[int64]*list.Element
	recent list.List

	// These sum up the latencies since the last scrape.
	ttftSum, ttftCount, gapSum, gapCount float64
	stepLength                           float64
}

// NewEngine takes its speed as a factor of the model's.
func NewEngine(speed float64, cacheTokens int) *Engine {
	return &Engine{slowness: 1 / speed, cacheBlocks: cacheTokens / BlockTokens, cache: map[int64]*list.Element{}}
}

// Add takes a request. The engine must have been advanced to now.
func (e *Engine) Add(s *Sequence, now schedule.Time) {
	s.arrived = now
	e.waiting = append(e.waiting, s)
	if !e.busy {
		e.begin(now)
	}
}

// Advance completes the steps that end by a time.
func (e *Engine) Advance(until schedule.Time) {
	for e.busy && e.stepEnds <= until {
		e.end()
		e.begin(e.stepEnds)
	}
}

// Load counts the requests that it has.
func (e *Engine) Load() (running, waiting int) { return len(e.running), len(e.waiting) }

func (e *Engine) admit() bool {
	if len(e.waiting) == 0 || len(e.running) == maxSequences {
		return false
	}
	s := e.waiting[0]
	if len(e.running) > 0 && e.reserved+s.Prompt+s.Output > kvTokens {
		return false
	}
	for _, id := range s.Prefix {
		if e.cache[id] == nil {
			break
		}
		s.prefilled = min(s.prefilled+BlockTokens, s.Prompt-1)
	}
	s.Cached = s.prefilled
	e.waiting = e.waiting[1:]
	e.running = append(e.running, s)
	e.reserved = e.reserved + s.Prompt + s.Output
	return true
}

// begin starts a step, if there is work.
func (e *Engine) begin(now schedule.Time) {
	room := batchTokens
	seconds := stepTime
	for _, s := range e.running {
		if s.Written > 0 {
			room--
			seconds = seconds + perBatchToken + perContextToken*float64(s.Prompt+s.Written)
		}
	}
	for i := 0; room > 0 && (i < len(e.running) || e.admit()); i++ {
		if s := e.running[i]; s.Written == 0 {
			s.chunk = min(room, s.Prompt-s.prefilled)
			tokens := float64(s.chunk)
			room -= s.chunk
			seconds += tokens * (perBatchToken + perAttentionPair*(float64(s.prefilled)+tokens/2))
		}
	}
	e.stepLength = seconds * e.slowness
	e.busy, e.stepEnds = len(e.running) > 0, now+time.Duration(e.stepLength*float64(time.Second))
}

// end completes the step under way.
func (e *Engine) end() {
	kept := e.running[:0]
	e.used = 0
	for _, s := range e.running {
		if s.Written > 0 {
			s.Written++
			e.gapSum += e.stepLength
			e.gapCount++
		} else if s.prefilled, s.chunk = s.prefilled+s.chunk, 0; s.prefilled == s.Prompt {
			s.Written = 1
			s.firstAt = e.stepEnds
			e.ttftSum += (s.firstAt - s.arrived).Seconds()
			e.ttftCount++
			e.remember(s.Prefix)
		}
		if s.Written > 0 && s.OnToken != nil {
			s.OnToken(e.stepEnds)
		}
		if s.Written < s.Output {
			kept = append(kept, s)
			e.used = e.used + s.prefilled + s.Written
			continue
		}
		e.reserved -= s.Prompt + s.Output
	}
	e.running = kept
}

// remember goes from the end, so that a prompt's beginning is evicted last.
func (e *Engine) remember(prefix []int64) {
	for i := len(prefix) - 1; i >= 0; i-- {
		if held := e.cache[prefix[i]]; held != nil {
			e.recent.MoveToFront(held)
		} else if e.cache[prefix[i]] = e.recent.PushFront(prefix[i]); len(e.cache) > e.cacheBlocks {
			delete(e.cache, e.recent.Remove(e.recent.Back()).(int64))
		}
	}
}

// scrape gives what the router would read from the engine's metrics.
func (e *Engine) scrape(into *schedule.Engine, now schedule.Time) {
	into.Running = schedule.Measured(float64(len(e.running)), now, schedule.LoadLife)
	into.Waiting = schedule.Measured(float64(len(e.waiting)), now, schedule.LoadLife)
	into.KVUsage = schedule.Measured(float64(e.used)/kvTokens, now, schedule.LoadLife)
	if e.ttftCount > 0 {
		into.TTFT = schedule.Measured(e.ttftSum/e.ttftCount, now, schedule.LatencyLife)
	}
	if e.gapCount > 0 {
		into.TPOT = schedule.Measured(e.gapSum/e.gapCount, now, schedule.LatencyLife)
	}
	e.ttftSum = 0
	e.ttftCount = 0
	e.gapSum = 0
	e.gapCount = 0
}

// Capacity is the requests a second that one replica completes when it is never idle.
func Capacity(trace []Request, e *Engine) float64 {
	for i := range trace {
		e.waiting = append(e.waiting, &Sequence{Request: &trace[i]})
	}
	var now schedule.Time
	for e.begin(0); e.busy; e.begin(now) {
		now = e.stepEnds
		e.end()
	}
	return float64(len(trace)) / now.Seconds()
}
