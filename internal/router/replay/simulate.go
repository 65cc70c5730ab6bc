package replay

import (
	"container/heap"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
)

const (
	scrapeEvery = time.Second
	// slowFactor is how much slower a slow replica is.
	slowFactor = 3
	// estimateError is the spread of the router's guess at a prompt's tokens.
	estimateError = 0.1
	// coldWindow is the time after they join in which the cold replicas' share is taken.
	coldWindow = 10 * time.Second
)

type node struct {
	schedule.Replica
	engine
	cold bool
}

// busyNodes is a heap by the end of the step under way.
type busyNodes []*node

func (b busyNodes) Len() int           { return len(b) }
func (b busyNodes) Less(i, j int) bool { return b[i].stepEnds < b[j].stepEnds }
func (b busyNodes) Swap(i, j int)      { b[i], b[j] = b[j], b[i] }
func (b *busyNodes) Push(n any)        { *b = append(*b, n.(*node)) }
func (b *busyNodes) Pop() any {
	*b = (*b)[:len(*b)-1]
	return nil
}

// simulation is one policy on one seed.
type simulation struct {
	Options
	layout    schedule.Layout
	scheduler *schedule.Scheduler
	nodes     map[*schedule.Replica]*node
	replicas  []*schedule.Replica
	busy      busyNodes
	tally     slo.Tally
	scrapedAt schedule.Time
	// These count the requests in the coldWindow, and those of them that cold replicas took.
	inWindow, toCold float64
}

var epoch = time.Unix(1767225600, 0)

// simulate takes the rate at which the requests arrive once all replicas are there.
func simulate(trace []Request, policy *schedule.Policy, options Options, rate float64, seed uint64) *simulation {
	s := &simulation{Options: options, layout: policy.Layout, scheduler: schedule.New(policy, seed), nodes: map[*schedule.Replica]*node{}}
	s.tally.SLO = s.SLO
	if s.Shed {
		s.scheduler.ShedTTFT, s.scheduler.ShedTPOT = s.SLO.TTFT, s.SLO.TPOT
	}
	s.join(s.Replicas-s.Cold, false)
	arrivals, guesses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	var now, joinedAt schedule.Time
	for i := range trace {
		gap := arrivals.ExpFloat64()
		if !s.Poisson {
			gap = (trace[i].At - trace[max(i-1, 0)].At).Seconds() * recordedRate(trace)
		}
		// The load on each replica is the same before the cold ones join as after.
		now += time.Duration(gap / rate * float64(s.Replicas) / float64(len(s.replicas)) * float64(time.Second))
		s.advance(now)
		if i == len(trace)/2 {
			s.join(s.Cold, true)
			joinedAt = now
		}
		chosen := s.arrive(&trace[i], math.Exp(estimateError*guesses.NormFloat64()), now)
		if chosen != nil && i >= len(trace)/2 && now-joinedAt < coldWindow {
			s.inWindow++
			if chosen.cold {
				s.toCold++
			}
		}
	}
	for len(s.busy) > 0 {
		s.advance(s.busy[0].stepEnds)
	}
	return s
}

func (s *simulation) join(count int, cold bool) {
	for range count {
		n := &node{engine: engine{slowness: 1 / s.Speed}, cold: cold}
		if len(s.replicas) < s.Slow {
			n.slowness *= slowFactor
		}
		s.scheduler.Welcome(&n.Replica)
		s.nodes[&n.Replica], s.replicas = n, append(s.replicas, &n.Replica)
	}
}

// advance runs the engines up to a time, and scrapes them as often as matters on the way.
func (s *simulation) advance(until schedule.Time) {
	for last := until / scrapeEvery * scrapeEvery; s.scrapedAt < last; {
		s.scrapedAt = max(s.scrapedAt+scrapeEvery, last-scrapeEvery)
		s.runEngines(s.scrapedAt)
		for _, n := range s.nodes {
			n.scrape(&n.Engine, s.scrapedAt)
		}
	}
	s.runEngines(until)
}

func (s *simulation) runEngines(until schedule.Time) {
	for len(s.busy) > 0 && s.busy[0].stepEnds <= until {
		n := s.busy[0]
		now := n.stepEnds
		n.end(func(q *sequence) { s.token(q, now) }, func(q *sequence) { s.finish(q, now) })
		n.begin(now)
		if n.busy {
			heap.Fix(&s.busy, 0)
		} else {
			heap.Pop(&s.busy)
		}
	}
}

func (s *simulation) arrive(r *Request, misjudged float64, now schedule.Time) *node {
	request := &schedule.Request{Tokens: int(misjudged * float64(r.Prompt)), Streams: !s.Unstreamed}
	// The trace's blocks are coarser than any layout's, so they stand in for as much of the prompt as it looks at.
	seen := len(r.Prefix)
	if s.layout.CacheBlocks > 0 || s.layout.MaxBlocks == 0 {
		seen = min(seen, s.layout.BlockBytes*s.layout.MaxBlocks/schedule.BytesPerToken/blockTokens)
	}
	for i, id := range r.Prefix[:seen] {
		request.Blocks = append(request.Blocks, schedule.Block{Hash: uint64(id), Tokens: int32(misjudged * float64(min((i+1)*blockTokens, r.Prompt)))})
	}
	ticket, err := s.scheduler.Book(request, s.replicas, nil, now)
	if err != nil {
		entry := slo.Entry{Time: epoch.Add(now), Outcome: slo.Shed}
		if errors.Is(err, schedule.ErrNoReplica) {
			entry.Outcome = slo.Failed
		}
		s.tally.Add(&entry)
		return nil
	}
	n := s.nodes[ticket.Replica]
	n.waiting = append(n.waiting, &sequence{Request: r, ticket: ticket, arrived: now})
	if !n.busy {
		n.begin(now)
		heap.Push(&s.busy, n)
	}
	return n
}

// token tells the scheduler what the proxy would.
func (s *simulation) token(q *sequence, now schedule.Time) {
	switch {
	case s.Unstreamed:
	case q.output == 1:
		q.ticket.FirstToken(now)
		q.told, q.toldAt = 1, now
	case now-q.toldAt >= schedule.ProgressEvery || q.output == q.Output:
		q.ticket.Progress(q.output-q.told, now-q.toldAt, now)
		q.told, q.toldAt = q.output, now
	}
}

// finish judges a request on its true latencies, whether or not the router could see them.
func (s *simulation) finish(q *sequence, now schedule.Time) {
	entry := slo.Entry{Time: epoch.Add(q.arrived), Outcome: slo.OK, TTFTMS: slo.Milliseconds(q.firstAt - q.arrived), DurationMS: *slo.Milliseconds(now - q.arrived)}
	if q.Output > 1 {
		entry.TPOTMS = slo.Milliseconds((now - q.firstAt) / time.Duration(q.Output-1))
	}
	q.ticket.Release(schedule.Outcome{Complete: true, OutputTokens: q.Output}, now)
	s.tally.Add(&entry)
}
