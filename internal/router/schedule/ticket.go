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
}

func (t *Ticket) stopPending() {
	t.Replica.Pending, t.pending = t.Replica.Pending-t.pending, 0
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
	if t.answered = true; !t.request.Unmeasured {
		ttft := max(now-t.at, 1).Seconds()
		t.Replica.learn(ttft, t.work, now)
		t.Replica.TTFT.blend(ttft, now)
	}
}

// ProgressEvery is how often Progress is worth calling.
const ProgressEvery = 500 * time.Millisecond

// Progress records that so many more tokens came in a stretch of time that ends now.
func (t *Ticket) Progress(tokens int, took time.Duration, now Time) {
	r := t.Replica
	if r.gaps /= 1 + (now-r.TPOT.At).Seconds()/gapSeconds; r.TPOT.State(now) != Fresh {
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
}

// Release gives the place back. Only its first call does anything.
func (t *Ticket) Release(outcome Outcome, now Time) {
	if t.released {
		return
	}
	r, took := t.Replica, max(now-t.at, 1)
	t.stopPending()
	t.released, r.InFlight = true, r.InFlight-1
	switch {
	case t.answered || t.request.Unmeasured:
	case outcome.Complete:
		r.learn(took.Seconds()*t.work/(t.work+outputWork*float64(max(outcome.OutputTokens-1, 0))), t.work, now)
	case outcome.Abandoned && t.request.Streams && t.Expected > 0 && took > t.Expected:
		r.learn(took.Seconds(), t.work, now) // it took that long at least, and a stuck replica gives no other sample
	}
	if index := &t.scheduler.index; outcome.Complete && index.layout.CacheBlocks > 0 {
		index.add(r, t.request.Blocks)
	}
}
