package replay

import (
	"container/heap"
	"errors"
	"fmt"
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
	*Engine
	metrics schedule.Engine
	cold    bool
}

// router shares nothing with the others. Its replicas are in the order of the nodes.
type router struct {
	*schedule.Scheduler
	replicas []*schedule.Replica
}

// flight is a request under way.
type flight struct {
	Sequence
	ticket  *schedule.Ticket
	warmsUp bool
	// The scheduler has been told of its output up to told, at toldAt.
	told   int
	toldAt schedule.Time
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
	seed      uint64
	routers   []*router
	nodes     []*node
	nodeOf    map[*schedule.Replica]*node
	busy      busyNodes
	tally     slo.Tally
	scrapedAt schedule.Time
	// These count the requests in the coldWindow, and those of them that cold replicas took.
	inWindow, toCold           float64
	promptTokens, cachedTokens float64
}

var epoch = time.Unix(1767225600, 0)

// simulate takes the rate at which the requests arrive once all replicas are there.
func simulate(trace []Request, policy *schedule.Policy, options Options, rate float64, seed uint64) *simulation {
	s := &simulation{Options: options, layout: policy.Layout, seed: seed, nodeOf: map[*schedule.Replica]*node{}}
	s.tally.SLO = s.SLO
	for i := range s.Routers {
		r := &router{Scheduler: schedule.New(policy, seed+uint64(i)<<32)}
		if s.Shed {
			r.ShedTTFT = s.SLO.TTFT
			r.ShedTPOT = s.SLO.TPOT
		}
		s.routers = append(s.routers, r)
	}
	s.join(s.Replicas-s.Cold, false)
	arrivals := rand.New(rand.NewPCG(seed, 1))
	guesses := rand.New(rand.NewPCG(seed, 2))
	balancer := rand.New(rand.NewPCG(seed, 4))
	var now, joinedAt schedule.Time
	for i := range trace {
		gap := arrivals.ExpFloat64()
		if !s.Poisson {
			gap = (trace[i].At - trace[max(i-1, 0)].At).Seconds() * recordedRate(trace)
		}
		if i < s.warmUp {
			gap /= 0.25 + 0.75*float64(i)/float64(s.warmUp)
		}
		// The load on each replica is the same before the cold ones join as after.
		now += time.Duration(gap / rate * float64(s.Replicas) / float64(len(s.nodes)) * float64(time.Second))
		s.advance(now)
		if i == len(trace)/2 {
			s.join(s.Cold, true)
			joinedAt = now
		}
		f := &flight{Sequence: Sequence{Request: &trace[i]}, warmsUp: i < s.warmUp}
		request := s.describe(&trace[i], math.Exp(estimateError*guesses.NormFloat64()))
		chosen := s.arrive(f, s.routers[balancer.IntN(s.Routers)], request, now)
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
		speed := s.Speed
		if len(s.nodes) < s.Slow {
			speed /= slowFactor
		}
		n := &node{Engine: NewEngine(speed, s.CacheTokens), cold: cold}
		name := fmt.Sprint(s.seed, "-", len(s.nodes)) // each seed gives prompts other homes
		s.nodes = append(s.nodes, n)
		for _, r := range s.routers {
			replica := &schedule.Replica{Name: name}
			r.Welcome(replica)
			r.replicas = append(r.replicas, replica)
			s.nodeOf[replica] = n
		}
	}
}

// advance runs the engines up to a time, and scrapes them as often as matters on the way.
func (s *simulation) advance(until schedule.Time) {
	for last := until / scrapeEvery * scrapeEvery; s.scrapedAt < last; {
		s.scrapedAt = max(s.scrapedAt+scrapeEvery, last-scrapeEvery)
		s.runEngines(s.scrapedAt)
		for i, n := range s.nodes {
			n.scrape(&n.metrics, s.scrapedAt)
			for _, r := range s.routers {
				r.replicas[i].Engine = n.metrics
				r.Scraped(r.replicas[i], s.scrapedAt)
			}
		}
	}
	s.runEngines(until)
}

func (s *simulation) runEngines(until schedule.Time) {
	for len(s.busy) > 0 && s.busy[0].stepEnds <= until {
		n := s.busy[0]
		n.Advance(n.stepEnds)
		if n.busy {
			heap.Fix(&s.busy, 0)
		} else {
			heap.Pop(&s.busy)
		}
	}
}

// describe returns what a router would make of a request whose length it misjudges by a factor.
func (s *simulation) describe(r *Request, misjudged float64) *schedule.Request {
	request := &schedule.Request{Tokens: int(misjudged * float64(r.Prompt)), Streams: !s.Unstreamed, IsFollowUp: r.IsFollowUp}
	// The trace's blocks are coarser than any layout's, so they stand in for as much of the prompt as it looks at.
	seen := len(r.Prefix)
	if s.layout.CacheBlocks > 0 || s.layout.MaxBlocks == 0 {
		seen = min(seen, s.layout.BlockBytes*s.layout.MaxBlocks/schedule.BytesPerToken/BlockTokens)
	}
	request.Blocks = make([]schedule.Block, seen)
	for i, id := range r.Prefix[:seen] {
		tokens := misjudged * float64(min((i+1)*BlockTokens, r.Prompt))
		request.Blocks[i] = schedule.Block{Hash: uint64(id), Tokens: int32(tokens)}
	}
	return request
}

// arrive returns nil if the router refuses the request.
func (s *simulation) arrive(f *flight, through *router, request *schedule.Request, now schedule.Time) *node {
	var err error
	if f.ticket, err = through.Book(request, through.replicas, nil, now); err != nil {
		entry := slo.Entry{Time: epoch.Add(now), Outcome: slo.Shed}
		if errors.Is(err, schedule.ErrNoReplica) {
			entry.Outcome = slo.Failed
		}
		s.count(f, &entry)
		return nil
	}
	f.OnToken = func(now schedule.Time) { s.token(f, now) }
	n := s.nodeOf[f.ticket.Replica]
	wasBusy := n.busy
	n.Add(&f.Sequence, now)
	if !wasBusy {
		heap.Push(&s.busy, n)
	}
	return n
}

func (s *simulation) count(f *flight, entry *slo.Entry) {
	if f.warmsUp {
		return
	}
	s.tally.Add(entry)
	if entry.Outcome == slo.OK {
		s.promptTokens += float64(f.Prompt)
		s.cachedTokens += float64(f.Cached)
	}
}

// token tells the scheduler what the proxy would.
func (s *simulation) token(f *flight, now schedule.Time) {
	switch {
	case s.Unstreamed:
	case f.Written == 1:
		f.ticket.FirstToken(now)
		f.told = 1
		f.toldAt = now
	case now-f.toldAt >= schedule.ProgressEvery || f.Written == f.Output:
		f.ticket.Progress(f.Written-f.told, now-f.toldAt, now)
		f.told = f.Written
		f.toldAt = now
	}
	if f.Written == f.Output {
		s.finish(f, now)
	}
}

// finish judges a request on its true latencies, whether or not the router could see them.
func (s *simulation) finish(f *flight, now schedule.Time) {
	entry := slo.Entry{
		Time: epoch.Add(f.arrived), Outcome: slo.OK,
		TTFTMS: slo.Milliseconds(f.firstAt - f.arrived), DurationMS: *slo.Milliseconds(now - f.arrived),
	}
	if f.Output > 1 {
		entry.TPOTMS = slo.Milliseconds((now - f.firstAt) / time.Duration(f.Output-1))
	}
	outcome := schedule.Outcome{Complete: true, OutputTokens: f.Output, PromptTokens: f.Prompt, Cached: &f.Cached}
	f.ticket.Release(outcome, now)
	s.count(f, &entry)
}
