package schedule

import (
	"slices"
	"time"
)

// Ticket is a request's place on a replica.
type Ticket struct {
	Replica *Replica
	// Expected is its time to the first token; zero if not known.
	Expected time.Duration

	scheduler *Scheduler
	request   *Request
	at        Time
	// pending is what it adds to the replica's, and work all that lay before its first token.
	pending, work      float64
	answered, released bool
	// sent is what the replica had been sent of the prompt, and uncached what it was believed to lack.
	sent     placement
	uncached float64
	// sample numbers what it taught of the replica's speed; zero if nothing.
	sample int
}

func (t *Ticket) stopPending() {
	t.Replica.Pending -= t.pending
	t.pending = 0
}

func (t *Ticket) learn(ttft float64, now Time) {
	t.scheduler.largestWork = max(t.scheduler.largestWork, t.work)
	t.Replica.learn(ttft, t.work, now)
	t.sample = t.Replica.samples
}

// learnCached goes by the share of the prompt that the engine found in its cache, since our counts are estimates.
func (t *Ticket) learnCached(outcome Outcome) {
	r := t.Replica
	share := 0.0
	if outcome.Cached != nil {
		share = min(float64(*outcome.Cached)/float64(outcome.PromptTokens), 1)
		r.countsCached = r.countsCached || outcome.MayOmitZero
	} else if !outcome.MayOmitZero || !r.countsCached {
		return
	}
	tokens := float64(t.request.Tokens)
	r.learnCache(t.sent, share*tokens)
	if t.sample > 0 {
		r.correct(t.sample, (1-share)*tokens-t.uncached)
	}
}

// assumeFirstTokens ends the pending work of unstreamed requests when their first token is due.
func (r *Replica) assumeFirstTokens(now Time) {
	r.blind = slices.DeleteFunc(r.blind, func(t *Ticket) bool {
		if now >= t.at+t.Expected {
			t.stopPending()
		}
		return t.pending == 0
	})
}

// FirstToken records that the answer has begun.
func (t *Ticket) FirstToken(now Time) {
	if t.answered || t.released {
		return
	}
	t.stopPending()
	t.answered = true
	if !t.request.Unmeasured {
		ttft := max(now-t.at, 1).Seconds()
		t.learn(ttft, now)
		t.Replica.TTFT.blend(ttft, now)
	}
}

// ProgressEvery is how often Progress is worth calling.
const ProgressEvery = 500 * time.Millisecond

// Progress records that so many more tokens came in a stretch of time that ends now.
func (t *Ticket) Progress(tokens int, took time.Duration, now Time) {
	r := t.Replica
	r.gaps /= 1 + (now-r.TPOT.At).Seconds()/gapSeconds
	if r.TPOT.State(now) != Fresh {
		r.gaps = 0
	}
	r.TPOT = Measured((r.TPOT.Value*r.gaps+took.Seconds())/(r.gaps+float64(tokens)), now, LatencyLife)
	r.gaps += float64(tokens)
}

// Outcome is how a request went. Its zero value is one that failed.
type Outcome struct {
	// Complete says that the whole answer came, and Abandoned that the client left before that.
	Complete, Abandoned bool
	OutputTokens        int
	// PromptTokens and Cached are the engine's own counts: zero and nil if it gave none.
	PromptTokens int
	Cached       *int
	// MayOmitZero says that the answer is of a kind in which SGLang leaves Cached out when it is zero.
	MayOmitZero bool
}

// Release gives the place back. Only its first call does anything.
func (t *Ticket) Release(outcome Outcome, now Time) {
	if t.released {
		return
	}
	r := t.Replica
	took := max(now-t.at, 1)
	t.stopPending()
	t.released = true
	r.InFlight--
	switch usual := t.scheduler.usualAnswer.Or(0, now); {
	case t.answered || t.request.Unmeasured:
	case outcome.Complete:
		later := float64(max(outcome.OutputTokens-1, 0))
		ttft := took.Seconds() * t.work / (t.work + outputWork*later)
		if bound := t.scheduler.ShedTPOT; bound > 0 { // what its tokens cannot account for, within their bound, was a wait
			ttft = max(ttft, took.Seconds()-bound.Seconds()*later)
		}
		t.learn(ttft, now)
		t.scheduler.usualAnswer.blend(took.Seconds(), now)
	// A stuck replica gives no other sample than that of a client which gave up.
	case !outcome.Abandoned || t.Expected == 0:
	case t.request.Streams && took > t.Expected:
		t.learn(took.Seconds(), now)
	case !t.request.Streams && usual > 0 && took.Seconds() > 2*usual:
		t.learn(t.Expected.Seconds()*took.Seconds()/usual, now)
	}
	if outcome.PromptTokens > 0 {
		t.learnCached(outcome)
	}
	if index := &t.scheduler.index; outcome.Complete && index.layout.CacheBlocks > 0 {
		index.add(r, t.request.Blocks)
	}
}
