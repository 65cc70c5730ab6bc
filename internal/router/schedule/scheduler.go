package schedule

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

// ErrNoReplica says that there was no candidate, or that the filters left none.
var ErrNoReplica = errors.New("no replica can take the request")

// ShedError says that a request was refused because it would miss a bound.
type ShedError struct {
	// Bound is "TTFT" or "TPOT".
	Bound           string
	Expected, Limit time.Duration
}

func (e *ShedError) Error() string {
	return "the expected " + e.Bound + " of " + e.Expected.Round(time.Millisecond).String() + " is over the SLO of " + e.Limit.String()
}

// Scheduler books requests on replicas, and learns from them.
type Scheduler struct {
	// ShedTTFT and ShedTPOT, if set, are the bounds past which a request is refused.
	ShedTTFT, ShedTPOT time.Duration
	// Explain, if set, is told of each decision. It must copy what it keeps.
	Explain func(*Decision)

	policy *Policy
	index  prefixIndex
	round  Round
	scores [][]float64
	totals []float64
	// largestWork is the most that has been measured, and usualAnswer a running mean of the seconds that unstreamed answers take.
	largestWork float64
	usualAnswer Measure
	// own is the share of the engines' requests that are this router's, and recurring that of uncommon tokens
	// which it had seen before.
	own, recurring share
}

// Decision is the scores behind one choice.
type Decision struct {
	*Round
	Policy *Policy
	// Scores has a list for each of the policy's scorers, and Totals their weighted sum, in the order of the Candidates.
	Scores [][]float64
	Totals []float64
	Chosen int
	// Expected is the chosen one's time to the first token; zero if not known.
	Expected time.Duration
	IsProbe  bool
	Shed     *ShedError
}

// New takes the seed of the policy's random choices.
func New(policy *Policy, seed uint64) *Scheduler {
	s := &Scheduler{round: Round{Random: rand.New(rand.NewPCG(seed, 0))}}
	s.SetPolicy(policy)
	return s
}

// SetPolicy keeps what has been learned, but for prefixes that were cut in another way.
func (s *Scheduler) SetPolicy(policy *Policy) {
	s.policy = policy
	s.scores = make([][]float64, len(policy.Scorers))
	s.round.Settings = &policy.settings
	if s.index.layout != policy.Layout {
		s.index.match(nil, 0)
		s.index = prefixIndex{layout: policy.Layout}
	}
}

// Welcome is for a replica that joins, or comes back. If others are at work already, it is eased in.
func (s *Scheduler) Welcome(r *Replica) {
	r.Forget()
	r.nameHash = xxhash.Sum64String(r.Name)
	if s.round.medianSpeed > 0 {
		r.newcomer = newcomerRequests
		r.allowance = 0
		r.turn = s.round.turn
	}
}

// Book chooses among the replicas that eligible accepts. The ticket must be released.
func (s *Scheduler) Book(request *Request, replicas []*Replica, eligible func(int) bool, now Time) (*Ticket, error) {
	round := &s.round
	round.Request = request
	round.Now = now
	round.Candidates = round.Candidates[:0]
	round.probed = nil
	for i, r := range replicas {
		if len(r.blind) > 0 {
			r.assumeFirstTokens(now)
		}
		if eligible == nil || eligible(i) {
			round.Candidates = append(round.Candidates, r)
		}
	}
	for _, filter := range s.policy.filters {
		round.Candidates = slices.DeleteFunc(round.Candidates, func(r *Replica) bool { return !filter(round, r) })
	}
	if len(round.Candidates) == 0 {
		return nil, ErrNoReplica
	}
	round.turn, round.medianSpeed = round.turn+1, medianOf(round.Candidates, speedOf, now)
	s.recall()

	d := Decision{Round: round, Policy: s.policy, Chosen: s.pick()}
	if d.Shed = s.breach(round.Candidates[d.Chosen]); d.Shed != nil {
		s.findRelief(&d)
	}
	r := round.Candidates[d.Chosen]
	d.Scores, d.Totals, d.Expected, d.IsProbe = s.scores, s.totals, s.expected(r), r == round.probed
	if s.Explain != nil {
		s.Explain(new(d))
	}
	if d.Shed != nil {
		return nil, d.Shed
	}
	return s.book(r, &d), nil
}

// pick gives a tie to the candidate that has waited longest for a turn, which spreads ties exactly.
func (s *Scheduler) pick() (chosen int) {
	candidates := s.round.Candidates
	s.totals = slices.Grow(s.totals[:0], len(candidates))[:len(candidates)]
	clear(s.totals)
	for k, scorer := range s.policy.Scorers {
		s.scores[k] = slices.Grow(s.scores[k][:0], len(candidates))[:len(candidates)]
		scorers[scorer.Name](&s.round, s.scores[k])
		for i, score := range s.scores[k] {
			s.totals[i] += float64(scorer.Weight) * score
		}
	}
	for i, total := range s.totals {
		if total > s.totals[chosen] || total == s.totals[chosen] && candidates[i].turn < candidates[chosen].turn {
			chosen = i
		}
	}
	return chosen
}

func (s *Scheduler) expected(r *Replica) time.Duration {
	return seconds(r.speed(s.round.medianSpeed, s.round.Now) * (r.Pending + overhead + r.uncached(s.round.Request)))
}

func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }

// shedProbe is how often an idle replica gets a request that would be shed. Otherwise nothing could show that it has recovered.
const shedProbe = 5 * time.Second

func (s *Scheduler) breach(r *Replica) *ShedError {
	// Short prompts show mostly fixed costs, and say little of one that is far longer than any so far.
	isGuess := r.uncached(s.round.Request) > 2*s.largestWork
	if s.round.Request.Unmeasured || r.InFlight == 0 && (isGuess || s.round.Now-r.chosenAt > shedProbe) {
		return nil
	}
	if ttft := s.expected(r); s.ShedTTFT > 0 && ttft > s.ShedTTFT {
		return &ShedError{"TTFT", ttft, s.ShedTTFT}
	}
	// Its prefill holds up every token there for a while, so the longest prompts are the first to go.
	prefill := r.speed(s.round.medianSpeed, s.round.Now) * r.uncached(s.round.Request)
	if tpot := seconds(r.TPOT.Or(0, s.round.Now) * (1 + min(prefill/holdUpSeconds, float64(r.InFlight), 1))); s.ShedTPOT > 0 && tpot > s.ShedTPOT {
		return &ShedError{"TPOT", tpot, s.ShedTPOT}
	}
	return nil
}

// findRelief takes the best candidate that can meet the bounds, if there is one.
func (s *Scheduler) findRelief(d *Decision) {
	for i, r := range d.Candidates {
		if (d.Shed != nil || s.totals[i] > s.totals[d.Chosen]) && s.breach(r) == nil {
			d.Chosen = i
			d.Shed = nil
		}
	}
}

func (s *Scheduler) book(r *Replica, d *Decision) *Ticket {
	request := d.Request
	own := r.uncached(d.Request)
	t := &Ticket{Replica: r, Expected: d.Expected, scheduler: s, request: request, at: d.Now, pending: own + queued, work: r.Pending + overhead + own}
	if d.IsProbe || r.InFlight == 0 && d.Now-r.chosenAt > shedProbe {
		r.evidence /= 4 // it may have changed since
	}
	r.InFlight++
	r.Pending += t.pending
	r.turn = d.turn
	r.chosenAt = d.Now
	if r.newcomer > 0 {
		r.newcomer--
		r.allowance = max(r.allowance-1, 0)
	}
	if !request.Streams && t.Expected > 0 {
		r.blind = append(r.blind, t)
	}
	if s.index.layout.CacheBlocks == 0 {
		t.sent = r.sent
		t.uncached = own
		s.remember(r)
	}
	return t
}
