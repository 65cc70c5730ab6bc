package tenant_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiphours/internal/router/tenant"
	"chiphours/internal/testenv"
)

func TestLimitsHoldOverAnyStretchOfTime(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const requests, tokens = 10, 5000
		one := &tenant.Tenant{Settings: tenant.Settings{RequestsPerMinute: requests, TokensPerMinute: tokens}}
		var now time.Duration
		var taken, used float64
		for range 200 {
			now += time.Duration(rapid.IntRange(0, 3000).Draw(r, "pause")) * time.Millisecond
			size := rapid.IntRange(1, tokens).Draw(r, "tokens")
			if over := one.Begin(size, now); over != nil {
				continue
			}
			one.End(0, now)
			taken++
			used += float64(size)
			if minutes := 1 + now.Minutes() + 1e-9; taken > requests*minutes || used > tokens*minutes {
				r.Fatalf("%v requests and %v tokens in %v", taken, used, now)
			}
		}
	})
}

func TestAnAnswersTokensAreOwedAndRetryAfterIsEnough(t *testing.T) {
	one := &tenant.Tenant{Settings: tenant.Settings{TokensPerMinute: 600}}
	if over := one.Begin(1000, 0); over != nil {
		t.Fatalf("a prompt that is over the limit could never go: %v", over)
	}
	one.End(200, 0)
	over := one.Begin(60, 0)
	if over == nil || over.RetryAfter.Round(time.Millisecond) != 66*time.Second {
		t.Fatalf("got %+v", over)
	}
	if over := one.Begin(60, over.RetryAfter+time.Millisecond); over != nil {
		t.Error(over)
	}
}

type request struct {
	*tenant.Turn
	of     *tenant.Tenant
	tokens int
}

func (r request) isRunning() bool {
	select {
	case <-r.Ready:
		return true
	default:
		return r.Ready == nil
	}
}

// serve keeps each tenant's requests waiting, ends some, and returns the tokens that each had.
func serve(q *tenant.Queue, count int, sizes map[*tenant.Tenant]int) map[*tenant.Tenant]float64 {
	var all []request
	join := func(of *tenant.Tenant) {
		turn, _ := q.Join(of, sizes[of], 0)
		all = append(all, request{turn, of, sizes[of]})
	}
	for of := range sizes {
		for range 8 {
			join(of)
		}
	}
	served := map[*tenant.Tenant]float64{}
	for range count {
		i := slices.IndexFunc(all, request.isRunning)
		done := all[i]
		all = slices.Delete(all, i, i+1)
		join(done.of)
		q.Leave(done.Turn, 0)
		served[done.of] += float64(done.tokens)
	}
	for _, left := range all {
		q.Leave(left.Turn, 0)
	}
	return served
}

func TestTokensAreSharedByWeightAndPriorityIsStrict(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		weight := rapid.Float64Range(1, 5).Draw(r, "weight")
		a := &tenant.Tenant{Settings: tenant.Settings{Name: "a", Priority: 1, Weight: weight}}
		b := &tenant.Tenant{Settings: tenant.Settings{Name: "b", Priority: 1}}
		low := &tenant.Tenant{Settings: tenant.Settings{Name: "low"}}
		size := rapid.IntRange(1000, 4000)
		q := tenant.NewQueue()
		q.Resize(rapid.IntRange(1, 4).Draw(r, "capacity"))
		serve(q, 100, map[*tenant.Tenant]int{a: 4000}) // what one has used alone is not held against it
		served := serve(q, 1000, map[*tenant.Tenant]int{a: size.Draw(r, "a"), b: size.Draw(r, "b"), low: 1})
		if ratio := served[a] / served[b]; !testenv.Within(ratio/weight-1, 0.15) || served[low] > 4 {
			r.Fatalf("a had %.2f times b's tokens, and the low priority %v", ratio, served[low])
		}
		if !q.IsIdle() || q.Running != 0 || a.Waiting+b.Waiting+low.Waiting != 0 {
			r.Fatal("something is left in the queue")
		}
	})
}

func TestOneTenantCannotFillTheRoutersMemory(t *testing.T) {
	q, flood, other := tenant.NewQueue(), &tenant.Tenant{}, &tenant.Tenant{}
	joined := 0
	for range 100 {
		if _, over := q.Join(flood, 1, 32<<20); over == nil {
			joined++
		}
	}
	if _, over := q.Join(other, 1, 32<<20); joined != 4 || over != nil {
		t.Errorf("%d joined, and the other tenant got %v", joined, over)
	}
}

func TestRoomSettlesOnAShortQueueInTheEngine(t *testing.T) {
	for _, slots := range []int{1, 4, 64, 256} {
		for _, routers := range []int{1, 3} {
			inFlight := make([]int, routers)
			var waiting int
			for range 12 {
				all := 0
				for _, own := range inFlight {
					all += own
				}
				if waiting = all - slots; waiting < 0 {
					waiting = 0
				}
				for i, own := range inFlight {
					inFlight[i] += tenant.Load{InFlight: own, Running: float64(all - waiting), Waiting: float64(waiting)}.Room()
				}
			}
			if waiting < 1 || waiting > 8 {
				t.Errorf("%d routers leave %d waiting before %d slots", routers, waiting, slots)
			}
		}
	}
}
