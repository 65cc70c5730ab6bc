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
	cacheBlocks  = 800
	blockTokens  = 512
)

// sequence is a request in a replica.
type sequence struct {
	*Request
	ticket            *schedule.Ticket
	arrived, firstAt  schedule.Time
	prefilled, output int
	// chunk is the prompt tokens that it has in the step under way.
	chunk int
	// The scheduler has been told of its output up to told, at toldAt.
	told   int
	toldAt schedule.Time
}

// engine runs steps of continuous batching: decoding first, then prefill in order of arrival, with no preemption.
type engine struct {
	slowness         float64
	waiting, running []*sequence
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

func (e *engine) admit() bool {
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
		s.prefilled = min(s.prefilled+blockTokens, s.Prompt-1)
	}
	e.waiting, e.running, e.reserved = e.waiting[1:], append(e.running, s), e.reserved+s.Prompt+s.Output
	return true
}

// begin starts a step, if there is work.
func (e *engine) begin(now schedule.Time) {
	room, seconds := batchTokens, stepTime
	for _, s := range e.running {
		if s.output > 0 {
			room, seconds = room-1, seconds+perBatchToken+perContextToken*float64(s.Prompt+s.output)
		}
	}
	for i := 0; room > 0 && (i < len(e.running) || e.admit()); i++ {
		if s := e.running[i]; s.output == 0 {
			s.chunk = min(room, s.Prompt-s.prefilled)
			tokens := float64(s.chunk)
			room, seconds = room-s.chunk, seconds+tokens*(perBatchToken+perAttentionPair*(float64(s.prefilled)+tokens/2))
		}
	}
	e.stepLength = seconds * e.slowness
	e.busy, e.stepEnds = len(e.running) > 0, now+time.Duration(e.stepLength*float64(time.Second))
}

// end completes the step under way, and tells of each token and of each end.
func (e *engine) end(token, last func(*sequence)) {
	kept := e.running[:0]
	e.used = 0
	for _, s := range e.running {
		if s.output > 0 {
			s.output, e.gapSum, e.gapCount = s.output+1, e.gapSum+e.stepLength, e.gapCount+1
			token(s)
		} else if s.prefilled, s.chunk = s.prefilled+s.chunk, 0; s.prefilled == s.Prompt {
			s.output, s.firstAt = 1, e.stepEnds
			e.ttftSum, e.ttftCount = e.ttftSum+(s.firstAt-s.arrived).Seconds(), e.ttftCount+1
			e.remember(s.Prefix)
			token(s)
		}
		if s.output < s.Output {
			kept, e.used = append(kept, s), e.used+s.prefilled+s.output
			continue
		}
		e.reserved -= s.Prompt + s.Output
		last(s)
	}
	e.running = kept
}

// remember goes from the end, so that a prompt's beginning is evicted last.
func (e *engine) remember(prefix []int64) {
	if e.cache == nil {
		e.cache = map[int64]*list.Element{}
	}
	for i := len(prefix) - 1; i >= 0; i-- {
		if held := e.cache[prefix[i]]; held != nil {
			e.recent.MoveToFront(held)
		} else if e.cache[prefix[i]] = e.recent.PushFront(prefix[i]); len(e.cache) > cacheBlocks {
			delete(e.cache, e.recent.Remove(e.recent.Back()).(int64))
		}
	}
}

// scrape gives what the router would read from the engine's metrics.
func (e *engine) scrape(into *schedule.Engine, now schedule.Time) {
	into.Running = schedule.Measured(float64(len(e.running)), now, schedule.LoadLife)
	into.Waiting = schedule.Measured(float64(len(e.waiting)), now, schedule.LoadLife)
	into.KVUsage = schedule.Measured(float64(e.used)/kvTokens, now, schedule.LoadLife)
	if e.ttftCount > 0 {
		into.TTFT = schedule.Measured(e.ttftSum/e.ttftCount, now, schedule.LatencyLife)
	}
	if e.gapCount > 0 {
		into.TPOT = schedule.Measured(e.gapSum/e.gapCount, now, schedule.LatencyLife)
	}
	e.ttftSum, e.ttftCount, e.gapSum, e.gapCount = 0, 0, 0, 0
}

// capacity is the requests a second that one replica completes when it is never idle.
func capacity(trace []Request, slowness float64) float64 {
	e := &engine{slowness: slowness}
	for i := range trace {
		e.waiting = append(e.waiting, &sequence{Request: &trace[i]})
	}
	var now schedule.Time
	for e.begin(0); e.busy; e.begin(now) {
		now = e.stepEnds
		e.end(func(*sequence) {}, func(*sequence) {})
	}
	return float64(len(trace)) / now.Seconds()
}
