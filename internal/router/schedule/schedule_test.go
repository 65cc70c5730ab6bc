package schedule_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiphours/internal/router/schedule"
)

// fleet drives a scheduler on a fake clock.
type fleet struct {
	*schedule.Scheduler
	layout   schedule.Layout
	replicas []*schedule.Replica
	now      schedule.Time
	// scores are the totals of the last decision.
	scores []float64
}

func newFleet(policyName string, size int, change ...func(*schedule.Settings)) *fleet {
	settings := schedule.DefaultSettings()
	for _, apply := range change {
		apply(&settings)
	}
	policy, err := schedule.Named(policyName, settings)
	if err != nil {
		panic(err)
	}
	f := &fleet{Scheduler: schedule.New(policy, 1), layout: policy.Layout, now: time.Hour}
	f.Explain = func(d *schedule.Decision) { f.scores = append(f.scores[:0], d.Totals...) }
	for range size {
		f.join()
	}
	return f
}

func (f *fleet) join() {
	f.replicas = append(f.replicas, &schedule.Replica{Name: fmt.Sprint(len(f.replicas))})
	f.Welcome(f.replicas[len(f.replicas)-1])
}

func (f *fleet) try(prompt string) (*schedule.Ticket, error) {
	request := &schedule.Request{Model: "m", Tokens: len(prompt) / schedule.BytesPerToken, Blocks: f.layout.Cut("m", []byte(prompt)), Streams: true}
	return f.Book(request, f.replicas, nil, f.now)
}

func (f *fleet) book(prompt string) (*schedule.Ticket, int) {
	ticket, err := f.try(prompt)
	if err != nil {
		panic(err)
	}
	return ticket, slices.Index(f.replicas, ticket.Replica)
}

// serve sends requests one at a time, and counts each replica's.
func (f *fleet) serve(count int, ttft func(replica int) time.Duration) []int {
	taken := make([]int, len(f.replicas))
	for range count {
		ticket, i := f.book("")
		f.now += ttft(i)
		ticket.FirstToken(f.now)
		ticket.Release(schedule.Outcome{Complete: true}, f.now)
		taken[i]++
	}
	return taken
}

func alike(int) time.Duration { return 50 * time.Millisecond }

func (f *fleet) measured(value float64) schedule.Measure {
	return schedule.Measured(value, f.now, time.Second)
}

func TestLeastLatency(t *testing.T) {
	for name, c := range map[string]struct {
		latencies [][2]float64
		change    func(*schedule.Settings)
		want      []float64
	}{
		"stretched over the range":   {[][2]float64{{1, 1}, {2, 3}, {5, 2}}, nil, []float64{100, 37, 25}},
		"weighted":                   {[][2]float64{{1, 3}, {2, 1}}, func(s *schedule.Settings) { s.TTFTWeight = 0.8 }, []float64{80, 19}},
		"equal":                      {[][2]float64{{2, 2}, {2, 2}}, nil, []float64{100, 100}},
		"unmeasured is not the best": {[][2]float64{{0, 0}, {1, 1}, {3, 3}, {-1, 2}}, nil, []float64{50, 100, 0, 50}},
		"a half stays out of ranges": {[][2]float64{{100, 0}, {1, 1}, {3, 3}}, nil, []float64{50, 100, 0}},
		"all cold":                   {[][2]float64{{0, 0}, {0, 0}}, nil, []float64{50, 50}},
		"scored by halves":           {[][2]float64{{5, 0}, {1, 1}, {3, 3}, {0, 2}, {0, 0}}, func(s *schedule.Settings) { s.ScoreHalfMeasured = true }, []float64{0, 100, 25, 50, 50}},
	} {
		f := newFleet("least-latency", len(c.latencies), slices.DeleteFunc([]func(*schedule.Settings){c.change}, func(f func(*schedule.Settings)) bool { return f == nil })...)
		for i, pair := range c.latencies {
			f.replicas[i].Engine = schedule.Engine{TTFT: f.measured(pair[0]), TPOT: f.measured(pair[1])}
		}
		f.book("")
		if !slices.Equal(f.scores, c.want) {
			t.Errorf("%s: %v, want %v", name, f.scores, c.want)
		}
	}
}

func TestAMeasureThatIsTooOldIsNeutral(t *testing.T) {
	for _, policy := range []string{"least-latency", "gpu-usage"} {
		f := newFleet(policy, 2)
		f.replicas[0].Engine = schedule.Engine{TTFT: f.measured(1), TPOT: f.measured(1), KVUsage: f.measured(0)}
		f.book("")
		fresh := slices.Clone(f.scores)
		f.now += time.Minute
		f.book("")
		if !slices.Equal(append(fresh, f.scores...), []float64{100, 50, 50, 50}) || f.replicas[0].Engine.TTFT.State(f.now) != schedule.TooOld {
			t.Errorf("%s: %v, then %v", policy, fresh, f.scores)
		}
	}
}

func TestLeastRequestAndLoRAAffinity(t *testing.T) {
	f := newFleet("least-request", 4)
	for i, load := range [][3]float64{{2, 2, 0}, {3, 2, 9}, {0, 0, 10}} {
		f.replicas[i].InFlight, f.replicas[i].Engine = int(load[0]), schedule.Engine{Running: f.measured(load[1]), Waiting: f.measured(load[2])}
	}
	f.replicas[3].InFlight = 10
	f.book("")
	if !slices.Equal(f.scores, []float64{98, 0, 90}) {
		t.Error(f.scores)
	}

	f = newFleet("lora-affinity", 3)
	if _, err := f.try(""); !errors.Is(err, schedule.ErrNoReplica) {
		t.Error(err)
	}
	f.replicas[1].Engine.Adapters, f.replicas[2].Models = []string{"m"}, []string{"m"}
	if taken := f.serve(10, alike); !slices.Equal(taken, []int{0, 5, 5}) {
		t.Error(taken)
	}
}

func TestTiesAreSpreadEvenly(t *testing.T) {
	for _, policy := range slices.DeleteFunc(schedule.PolicyNames(), func(name string) bool { return name == "lora-affinity" }) {
		slack := map[bool]int{true: 40, false: 1}[policy == "random"]
		if taken := newFleet(policy, 4).serve(800, alike); slices.Max(taken) > 200+slack {
			t.Errorf("%s: %v", policy, taken)
		}
	}
}

func TestKthenasPrefixCacheLearnsFromFinishedAnswers(t *testing.T) {
	f, prompt := newFleet("prefix-cache", 2, func(s *schedule.Settings) { s.Prefix.CacheBlocks = 6 }), strings.Repeat("a", 128)
	ticket, _ := f.book(prompt)
	f.book(prompt)
	if slices.Max(f.scores) != 0 {
		t.Error(f.scores)
	}
	ticket.Release(schedule.Outcome{Complete: true}, f.now)
	f.book(prompt + strings.Repeat("b", 65))
	if !slices.Equal(f.scores, []float64{50, 0}) {
		t.Error(f.scores)
	}
	for _, other := range []string{"c", "d", "e", "f", "g", "h", "i", "j", "k"} {
		ticket, _ = f.book(strings.Repeat(other, 128))
		ticket.Release(schedule.Outcome{Complete: true}, f.now)
	}
	f.book(prompt)
	if slices.Max(f.scores) != 0 {
		t.Errorf("it was never evicted: %v", f.scores)
	}
}

func TestAffinityYieldsToLoad(t *testing.T) {
	f, prompt := newFleet(schedule.Predicted, 4), strings.Repeat("system ", 1000)
	f.serve(8, alike)
	ticket, home := f.book(prompt)
	ticket.FirstToken(f.now + 300*time.Millisecond)
	taken := make([]int, 4)
	for n := range 200 {
		ticket, i := f.book(prompt + fmt.Sprint(n))
		ticket.FirstToken(f.now + 50*time.Millisecond)
		taken[i]++
		if n < 10 && i != home {
			t.Fatalf("request %d left its prefix's replica", n)
		}
	}
	if slices.Min(taken) < 30 {
		t.Error(taken)
	}
}

func TestASlowReplicaIsAvoidedProbedAndTakenBack(t *testing.T) {
	f := newFleet(schedule.Predicted, 3)
	slow := func(i int) time.Duration { return alike(i) * map[bool]time.Duration{true: 10, false: 1}[i == 0] }
	f.serve(30, slow)
	if taken := f.serve(1000, slow); taken[0] == 0 || taken[0] > 20 {
		t.Error(taken)
	}
	f.serve(300, alike)
	if taken := f.serve(300, alike); taken[0] < 90 {
		t.Errorf("after it has recovered: %v", taken)
	}
}

func TestAColdReplicaIsNeitherFloodedNorStarved(t *testing.T) {
	for _, busy := range []int{0, 60} {
		f := newFleet(schedule.Predicted, 3)
		f.serve(90, alike)
		for range busy {
			ticket, _ := f.book("")
			ticket.FirstToken(f.now + alike(0))
		}
		f.join()
		if taken := f.serve(40, alike); taken[3] < 5 || taken[3] > 12 {
			t.Errorf("with %d in flight: %v", busy, taken)
		}
	}
}

func TestSheddingEndsOnceAReplicaCanMeetTheBounds(t *testing.T) {
	for _, bound := range []string{"TTFT", "TPOT"} {
		f := newFleet(schedule.Predicted, 1)
		f.ShedTTFT, f.ShedTPOT = time.Second, 100*time.Millisecond
		answer := func(ttft, tpot time.Duration) error {
			ticket, err := f.try("")
			if err == nil {
				ticket.FirstToken(f.now + ttft)
				ticket.Progress(1, tpot, f.now)
				ticket.Release(schedule.Outcome{Complete: true}, f.now)
			}
			return err
		}
		_ = answer(map[string]time.Duration{"TTFT": 2 * time.Second}[bound], map[string]time.Duration{"TPOT": 200 * time.Millisecond}[bound])
		if shed, _ := errors.AsType[*schedule.ShedError](answer(0, 0)); shed == nil || shed.Bound != bound {
			t.Errorf("%s: %v", bound, shed)
		}
		f.now += 6 * time.Second
		if err := errors.Join(answer(time.Millisecond, time.Millisecond), answer(0, 0)); err != nil {
			t.Errorf("%s: %v", bound, err)
		}
	}
}

func TestWhateverHappensNothingStaysBooked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(rapid.SampledFrom([]string{schedule.Predicted, "kthena"}).Draw(t, "policy"), 3)
		first, _ := f.book("")
		tickets := []*schedule.Ticket{first}
		some := func(t *rapid.T) *schedule.Ticket { return rapid.SampledFrom(tickets).Draw(t, "ticket") }
		t.Repeat(map[string]func(*rapid.T){
			"book": func(t *rapid.T) {
				request := &schedule.Request{Tokens: rapid.IntRange(0, 1e6).Draw(t, "tokens"), Streams: rapid.Bool().Draw(t, "streams")}
				ticket, _ := f.Book(request, f.replicas, nil, f.now)
				tickets = append(tickets, ticket)
			},
			"first token": func(t *rapid.T) { some(t).FirstToken(f.now) },
			"release":     func(t *rapid.T) { some(t).Release(schedule.Outcome{Complete: rapid.Bool().Draw(t, "complete")}, f.now) },
			"restart":     func(t *rapid.T) { f.Welcome(some(t).Replica) },
			"wait":        func(t *rapid.T) { f.now += time.Duration(rapid.IntRange(0, 1e11).Draw(t, "wait")) },
			"": func(t *rapid.T) {
				if slices.ContainsFunc(f.scores, func(score float64) bool { return !(score >= 0 && score <= 400) }) {
					t.Fatal(f.scores)
				}
			},
		})
		for _, ticket := range tickets {
			ticket.Release(schedule.Outcome{}, f.now)
		}
		for _, r := range f.replicas {
			if r.InFlight != 0 || r.Pending != 0 {
				t.Fatalf("%+v", r)
			}
		}
	})
}

// BenchmarkDecision has each of 1,000 replicas measured and busy, and prompts of 8 kB that share their first half.
func BenchmarkDecision(b *testing.B) {
	for _, policy := range []string{schedule.Predicted, "kthena"} {
		b.Run(policy, func(b *testing.B) {
			f := newFleet(policy, 1000)
			f.Explain = nil
			prompt, held := []byte(strings.Repeat("x", 8000)), make([]*schedule.Ticket, 8000)
			for n := 0; b.Loop(); n++ {
				copy(prompt[4000:], fmt.Sprint(n))
				ticket, _ := f.Book(&schedule.Request{Tokens: 2000, Blocks: f.layout.Cut("m", prompt), Streams: true}, f.replicas, nil, f.now)
				f.now += time.Millisecond
				ticket.FirstToken(f.now + alike(0))
				ticket.Progress(10, time.Second, f.now)
				if held[n%len(held)] != nil {
					held[n%len(held)].Release(schedule.Outcome{Complete: true}, f.now)
				}
				held[n%len(held)] = ticket
			}
		})
	}
}

func TestAReplicaThatHangsOrDripsIsAvoided(t *testing.T) {
	for name, fault := range map[string]func(*fleet, *schedule.Ticket){
		"hangs": func(f *fleet, ticket *schedule.Ticket) {
			ticket.Release(schedule.Outcome{Abandoned: true}, f.now+time.Second)
		},
		"drips": func(f *fleet, ticket *schedule.Ticket) {
			ticket.FirstToken(f.now + time.Millisecond)
			ticket.Progress(1, 150*time.Millisecond, f.now)
			ticket.Release(schedule.Outcome{Complete: true}, f.now)
		},
	} {
		for _, streams := range []bool{true, name == "drips"} {
			f, hit := newFleet(schedule.Predicted, 2), 0
			for range 40 {
				ticket, _ := f.Book(&schedule.Request{Streams: streams}, f.replicas, nil, f.now)
				if ticket.Replica == f.replicas[1] {
					fault(f, ticket)
					hit++
					continue
				} else if f.now += alike(0); streams {
					ticket.FirstToken(f.now)
					ticket.Progress(1, 5*time.Millisecond, f.now)
				}
				ticket.Release(schedule.Outcome{Complete: true, OutputTokens: 2}, f.now)
			}
			if hit > 3 {
				t.Errorf("one that %s got %d of 40; streaming: %t", name, hit, streams)
			}
		}
	}
}

func TestAnIdleReplicaIsNotRefusedOnAGuess(t *testing.T) {
	f := newFleet(schedule.Predicted, 1)
	f.ShedTTFT = 200 * time.Millisecond
	f.serve(10, alike)
	if _, err := f.try(strings.Repeat("long", 4000)); err != nil {
		t.Error(err)
	}
}
