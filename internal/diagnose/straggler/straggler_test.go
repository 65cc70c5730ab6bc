package straggler_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"chiphours/internal/diagnose/straggler"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

const start event.Time = 1767225600e9

// job is a simulated one, in which each step lasts as long as its slowest rank and a tenth of a second more.
type job struct {
	ranks  int
	work   func(rank int, step int64) float64
	stride func(rank int) int64

	events []event.Event
	now    event.Time
	// times holds when each step last began.
	times map[int64]event.Time
}

func seconds(n float64) time.Duration { return time.Duration(n*1e6) * time.Microsecond }

func (j *job) add(kind event.Kind, step int64) {
	j.events = append(j.events, event.Event{Kind: kind, Time: j.now, Step: step, Detail: &event.Detail{}})
}

func (j *job) attempt(from, to int64) *job {
	j.now = max(j.now.Add(time.Minute), start)
	j.times = map[int64]event.Time{}
	j.add(event.JobStart, event.NoStep)
	open := make([]*event.Detail, j.ranks)
	for step := from; step < to; step++ {
		j.times[step] = j.now
		j.add(event.StepStart, step)
		var slowest float64
		for rank := range j.ranks {
			if open[rank] == nil || j.stride == nil || step%j.stride(rank) == 0 {
				open[rank] = &event.Detail{Rank: int32(rank), Ranked: true, Node: fmt.Sprint("n", rank/8)}
				j.events = append(j.events, event.Event{Kind: event.RankWork, Time: j.now, Step: step, Detail: open[rank]})
			}
			work := j.work(rank, step)
			open[rank].Steps++
			open[rank].Duration += seconds(work)
			slowest = max(slowest, work)
		}
		j.now = j.now.Add(seconds(slowest + 0.1))
	}
	j.add(event.StepStart, to)
	return j
}

func (j *job) cost(view ledger.View) *straggler.Cost {
	l := ledger.Compute(slices.Clone(j.events), nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
	return straggler.Of(l, l.Totals(view))
}

// slowed has some ranks take 2 s a step, and the rest 1 s.
func slowed(ranks ...int) func(int, int64) float64 {
	return func(rank int, _ int64) float64 {
		if slices.Contains(ranks, rank) {
			return 2
		}
		return 1
	}
}

func requireNear(t *testing.T, got time.Duration, want float64) {
	t.Helper()
	if math.Abs(got.Seconds()-want) > 0.02*want {
		t.Errorf("got %v, want %g s", got, want)
	}
}

func TestOneSlowRankIsChargedWithAll(t *testing.T) {
	for name, stride := range map[string]func(int) int64{
		"every step": nil,
		"nested":     func(rank int) int64 { return 4 << (rank % 3) },
		"unrelated":  func(rank int) int64 { return int64(3 + rank%2) },
	} {
		t.Run(name, func(t *testing.T) {
			c := (&job{ranks: 16, work: slowed(9), stride: stride}).attempt(0, 192).cost(ledger.View{})
			requireNear(t, c.Lost, 192*(2-17.0/16))
			if want := []straggler.Straggler{{Rank: 9, Node: "n1", Lost: c.Lost}}; !slices.Equal(c.Stragglers, want) {
				t.Errorf("%+v", c)
			}
		})
	}
}

func TestOneOfTwoRanksInOneRecord(t *testing.T) {
	c := (&job{ranks: 2, work: slowed(1), stride: func(int) int64 { return 100 }}).attempt(0, 100).cost(ledger.View{})
	if len(c.Stragglers) != 1 || c.Stragglers[0].Rank != 1 {
		t.Errorf("%+v", c)
	}
}

func TestASlowNodeIsAGroup(t *testing.T) {
	node := []int{8, 9, 10, 11, 12, 13, 14, 15}
	c := (&job{ranks: 64, work: slowed(node...)}).attempt(0, 50).cost(ledger.View{})
	if len(c.Stragglers) > 0 || c.Group == nil || !slices.Equal(c.Group.Ranks, node) || c.Group.Nodes[0] != "n1" {
		t.Fatalf("%+v", c)
	}
	requireNear(t, c.Group.Lost, 50*(2-72.0/64))
}

func TestRanksThatAreSlowInTurn(t *testing.T) {
	work := func(rank int, step int64) float64 {
		if step < 30 {
			return slowed(5)(rank, step)
		}
		return slowed(2)(rank, step)
	}
	c := (&job{ranks: 8, work: work}).attempt(0, 100).cost(ledger.View{})
	if len(c.Stragglers) != 2 || c.Stragglers[0].Rank != 2 || c.Stragglers[1].Rank != 5 {
		t.Fatalf("%+v", c)
	}
	requireNear(t, c.Stragglers[1].Lost, 30*(2-9.0/8))
}

func TestNoiseHasACostButSeldomACulprit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(int, int64) float64 { return math.Exp(0.15 * random.NormFloat64()) }
	blamed := 0
	for i := range 300 {
		c := (&job{ranks: 2 << (i % 5), work: noisy}).attempt(0, 40).cost(ledger.View{})
		if c.Lost <= 0 {
			t.Fatalf("%+v", c)
		}
		if len(c.Stragglers) > 0 || c.Group != nil {
			blamed++
		}
	}
	if blamed > 3 {
		t.Errorf("someone was blamed in %d of 300 healthy jobs", blamed)
	}
}

func TestOnlyKeptStepsInTheWindowCount(t *testing.T) {
	const each = 2 - 5.0/4
	j := (&job{ranks: 4, work: slowed(1)}).attempt(0, 100).attempt(60, 150)
	requireNear(t, j.cost(ledger.View{}).Lost, 150*each)
	requireNear(t, j.cost(ledger.View{From: j.times[100], To: j.times[120]}).Lost, 20*each)
	if c := j.cost(ledger.View{From: j.now}); c != nil {
		t.Errorf("after the end: %+v", c)
	}
}

func TestOneRankAloneTellsNothing(t *testing.T) {
	if c := (&job{ranks: 1, work: slowed()}).attempt(0, 10).cost(ledger.View{}); c != nil {
		t.Errorf("%+v", c)
	}
}
