package schedule

import "github.com/cespare/xxhash/v2"

// A prompt's miss costs the fleet more than its own wait: the prefill holds up others, and the copy evicts others.
// Routers that share no state avoid misses by agreeing on a home for each prompt.
const (
	// missWeight is what a token costs, besides its wait, when another replica has it.
	missWeight = 3.0
	// homeWeight is what a token that may come again costs away from its home, and secondHome the part of
	// that on the replica that is next in line, so that all routers overflow to the same one.
	homeWeight = 3.0
	secondHome = 0.8
	// The charge for leaving home grows by itself for each backlog of pending tokens on a mean replica, up to
	// maxStrain times. Otherwise queues cause misses, and misses longer queues.
	backlog   = 4000.0
	maxStrain = 3.0
	// Hashing gives some replicas more prompts than others, and a queue shows that only once the batch is full.
	// So, where homes count, each request on a replica beyond smallBatch is charged as batchWork.
	smallBatch, batchWork = 16, 600.0
	// sessionWork is charged for leaving the home of a client's own key, whatever the prompt.
	sessionWork = 500.0
	// minRecurrence lets a home break ties before any prompt has come again.
	minRecurrence = 0.05
)

// share is a part of a whole, of which the latest counts most.
type share struct{ part, whole float64 }

// add remembers about so much of the whole.
func (s *share) add(part, whole, remembered float64) {
	kept := remembered / (remembered + whole)
	s.part = s.part*kept + part
	s.whole = s.whole*kept + whole
}

// value takes a half for whatever is missing of enough evidence.
func (s share) value(enough float64) float64 {
	missing := max(enough-s.whole, 0)
	return min((s.part+missing/2)/(s.whole+missing), 1)
}

// The shares rest on so many requests seen in scrapes, and on so many tokens.
const (
	enoughScraped, rememberedScraped = 50, 2000
	enoughTokens, rememberedTokens   = 20_000, 1_000_000
)

// Scraped is to be called when a replica's Engine has been updated. It shows what other routers have sent there.
func (s *Scheduler) Scraped(r *Replica, now Time) {
	if r.Engine.Running.State(now) != Fresh {
		return
	}
	own := float64(r.InFlight)
	all := r.Engine.Running.Value + r.Engine.Waiting.Or(0, now)
	s.own.add(own, all, rememberedScraped)
	foreign := max(all-own, 0)
	r.foreign = Measured((r.foreign.Or(foreign, now)+foreign)/2, now, LoadLife)
}

// recall looks the round's prompt up.
func (s *Scheduler) recall() {
	round := &s.round
	var requests, sampled uint32
	for i := 0; i < len(round.Candidates); i += 1 + len(round.Candidates)/fleetSample {
		requests += round.Candidates[i].requests.at(s.index.epoch)
		sampled++
	}
	round.past = s.index.match(round.Request.Blocks, requests/sampled)
	round.foreign = 1 - s.own.value(enoughScraped)
	round.recurrence = max(s.recurring.value(enoughTokens), minRecurrence)
	// Each router sees only some of a conversation's turns, and would take the first of them for a new prompt.
	if round.Request.IsFollowUp && round.past.seen == round.past.common {
		round.recurrence = 1
	}
}

// remember records that the round's prompt was sent to a replica.
func (s *Scheduler) remember(r *Replica) {
	round := &s.round
	s.index.add(r, round.Request.Blocks)
	s.index.age(len(round.Candidates))
	r.requests.add(s.index.epoch)
	s.recurring.add(float64(round.past.seen-round.past.common), round.uncommon(), rememberedTokens)
}

// uncommon counts the prompt's tokens after its common opening.
func (round *Round) uncommon() float64 {
	return float64(max(round.Request.Tokens-int(round.past.common), 0))
}

// tariff says what a candidate is charged, as work, for what the fleet's caches would lose by it.
type tariff struct {
	// common is the prompt's common opening, and most what the best candidate has kept of the prompt.
	common, most int32
	// reliance is how far homes count in place of this router's own placements, from 0 to 1.
	reliance float64
	// away is the charge for being neither the first home nor the second.
	away          float64
	first, second *Replica
	// batch is the charge for each request beyond smallBatch.
	batch float64
}

func (round *Round) tariff() tariff {
	// With a second router, what this one has placed is too little to go by.
	t := tariff{common: round.past.common, most: round.past.common, reliance: min(2*round.foreign, 1)}
	key := round.past.key
	if session := round.Request.Session; session != "" {
		key = xxhash.Sum64String(session)
		t.away = sessionWork
	}
	pending := 0.0
	var highest, next uint64
	for _, r := range round.Candidates {
		t.most = max(t.most, r.kept)
		pending += r.Pending
		// By rendezvous hashing, a replica that joins or leaves moves only its own keys.
		if rank := mix(key, r.nameHash); rank >= highest {
			t.second = t.first
			next = highest
			t.first = r
			highest = rank
		} else if rank >= next {
			t.second = r
			next = rank
		}
	}
	if key != 0 {
		meanPending := pending / float64(len(round.Candidates)) / max(1-round.foreign, 0.1)
		strain := min(1+meanPending/backlog, maxStrain)
		t.away += homeWeight * t.reliance * strain * round.recurrence * round.uncommon()
		t.batch = batchWork * t.reliance * round.recurrence
	}
	return t
}

func (t *tariff) charge(r *Replica, now Time) float64 {
	charge := missWeight * (1 - t.reliance) * float64(t.most-max(r.kept, t.common))
	// Other routers spread a common opening too, so having been sent it by this one is no advantage.
	charge += t.reliance * float64(min(r.cached, t.common))
	charge += t.batch * max(float64(r.InFlight)+r.foreign.Or(0, now)-smallBatch, 0)
	switch r {
	case t.first:
		return charge
	case t.second:
		return charge + secondHome*t.away
	default:
		return charge + t.away
	}
}
