package slo_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiphours/internal/router/slo"
)

var start = time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)

func entry(tenant, replica string, fromMinute, minutes int, outcome slo.Outcome) *slo.Entry {
	return &slo.Entry{
		Time: start.Add(time.Duration(fromMinute) * time.Minute), DurationMS: float64(minutes) * 60e3, TTFTMS: new(5.0),
		Tenant: tenant, Model: "m", Replica: replica, Status: 200, Outcome: outcome, PromptTokens: new(100), OutputTokens: new(10),
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestAReplicasTimeIsSharedAmongItsRequests(t *testing.T) {
	tally := slo.Tally{Accelerators: 8, Price: 2}
	cached := entry("a", "r", 0, 60, slo.OK)
	cached.CachedTokens = new(75)
	refused := entry("b", "", 0, 0, slo.Shed)
	refused.Status = 429
	for _, e := range []*slo.Entry{cached, entry("b", "r", 30, 60, slo.Failed), entry("a", "r", 120, 30, slo.OK), refused} {
		tally.Add(e)
	}
	r := tally.Report()
	a, b := r.Usage[0], r.Usage[1]
	if !near(*a.AcceleratorHours, 10) || !near(*a.Cost, 20) || *a.WastedCost != 0 || *a.CacheHitPercent != 75 || a.PromptTokens != 200 {
		t.Errorf("a has %+v", a)
	}
	if !near(*b.WastedAcceleratorHours, 6) || b.WastedOutputTokens != 10 || b.PromptTokens != 100 || b.CachedTokens != nil {
		t.Errorf("b has %+v", b)
	}
	if !near(*r.IdleAcceleratorHours, 4) || !near(*r.Total.Cost, 32) {
		t.Errorf("%v hours were idle, and the rest cost %v", *r.IdleAcceleratorHours, *r.Total.Cost)
	}
}

func TestHoursAreBookedOnceInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var tally slo.Tally
		busy := map[string]bool{}
		for range rapid.IntRange(1, 30).Draw(r, "requests") {
			from, minutes := rapid.IntRange(0, 100).Draw(r, "from"), rapid.IntRange(0, 30).Draw(r, "minutes")
			replica := rapid.SampledFrom([]string{"r", "s"}).Draw(r, "replica")
			tally.Add(entry(rapid.SampledFrom([]string{"", "a", "b"}).Draw(r, "tenant"), replica, from, minutes, slo.OK))
			for minute := range minutes {
				busy[fmt.Sprint(replica, from+minute)] = true
			}
		}
		report := tally.Report()
		for _, groups := range [][]slo.Group{{report.Total}, report.Tenants, report.Models, report.Replicas} {
			var hours float64
			for _, g := range groups {
				hours += g.ReplicaHours
			}
			if !near(hours, float64(len(busy))/60) || report.Total.AcceleratorHours != nil {
				r.Fatalf("%v hours for %d busy minutes", hours, len(busy))
			}
		}
	})
}

func TestEachRequestIsHeldToItsRoutersSLO(t *testing.T) {
	for given, want := range map[slo.SLO]string{{}: "1 ttft=1ms and ttft=1s,tpot=100ms", {TTFT: time.Hour}: "2 ttft=1h0m0s"} {
		tally := slo.Tally{SLO: given}
		strict := entry("", "r", 0, 1, slo.OK)
		strict.SLO = "ttft=1ms"
		tally.Add(strict)
		tally.Add(entry("", "r", 0, 1, slo.OK))
		if r := tally.Report(); fmt.Sprint(r.Total.Good, " ", r.SLO) != want {
			t.Errorf("%d were good for %s, want %s", r.Total.Good, r.SLO, want)
		}
	}
}

func TestEachHostsLoopbackHasItsOwnReplicas(t *testing.T) {
	tally := slo.Tally{Accelerators: 8}
	for _, where := range [][2]string{{"http://localhost:1", "a"}, {"http://localhost:1", "b"}, {"http://localhost:2", "a"}} {
		e := entry("", where[0], 0, 60, slo.OK)
		e.Host = where[1]
		tally.Add(e)
	}
	r := tally.Report()
	var names []string
	for _, replica := range r.Replicas {
		names = append(names, replica.Name)
	}
	const want = "[http://localhost:1 on a http://localhost:1 on b http://localhost:2]"
	if fmt.Sprint(names) != want || !near(*r.Total.AcceleratorHours, 24) {
		t.Errorf("%q have %v hours", names, *r.Total.AcceleratorHours)
	}
}
