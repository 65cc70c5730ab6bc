package nodes_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/nodes"
	"chiphours/internal/hostlist"
	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

const hours = 1000

func at(hour float64) event.Time {
	return event.FromClock(simulate.Start).Add(time.Duration(math.Round(hour*3600)) * time.Second)
}

func span(from, to float64) event.Interval { return event.Interval{Start: at(from), End: at(to)} }

// A site is a cluster's records for a thousand hours. Its nodes have 8 accelerators.
type site struct {
	jobs    []*fleet.Job
	outages []fleet.Outage
}

// busySite has 32 nodes that have each worked for 500 hours without a fault.
func busySite() *site {
	s := &site{}
	s.run("n[01-32]", 500, hours, fleet.Completed)
	return s
}

func (s *site) run(list string, from, to float64, ending fleet.Ending) *fleet.Job {
	hosts, _ := hostlist.Parse(list)
	class := &fleet.Class{Cluster: "east", Model: "h100", Accelerators: int32(8 * hosts.Len())}
	job := &fleet.Job{Allocations: []fleet.Allocation{{Class: class, Nodes: list, Interval: span(from, to), Ending: ending}}}
	s.jobs = append(s.jobs, job)
	return job
}

func (s *site) down(node string, from, to float64, state, reason string) *fleet.Outage {
	s.outages = append(s.outages, fleet.Outage{Node: node, Interval: span(from, to), State: state, Reason: reason, Accelerators: fleet.UnknownCount})
	return &s.outages[len(s.outages)-1]
}

func diagnose(job *fleet.Job, kind string, lostHours float64, culprits ...string) {
	job.Logged = &fleet.Logged{Failures: []fleet.Failure{{Interval: job.Allocations[0].Interval, Kind: kind, Nodes: culprits, LostHours: lostHours}}}
}

func (s *site) tally() *nodes.Tally {
	tally := nodes.NewTally(span(0, hours), s.outages, at(hours))
	for _, job := range s.jobs {
		tally.Add(job)
	}
	return tally
}

func (s *site) node(name string) nodes.Node {
	all := s.tally().Findings().Nodes
	if i := slices.IndexFunc(all, func(n nodes.Node) bool { return n.Node == name }); i >= 0 {
		return all[i]
	}
	return nodes.Node{}
}

func TestWhatCondemnsANodeThatItHappensToSixTimes(t *testing.T) {
	for name, c := range map[string]struct {
		happen   func(s *site, hour float64)
		failures int
		exclude  string
	}{
		"its own job fails": {func(s *site, h float64) { s.run("n07", h, h+5, fleet.NodeFailure) }, 6, "n07"},
		"it is the FailedNode": {func(s *site, h float64) {
			s.run("n[01-32]", h, h+5, fleet.NodeFailure).Allocations[0].FailedNode = "n07"
		}, 6, "n07"},
		"it goes down as a job fails": {func(s *site, h float64) {
			s.run("n[01-32]", h, h+5, fleet.NodeFailure)
			s.down("n07", h+5, h+6, "DOWN*", "Not responding")
			s.down("n09", h+5.01, h+6, "DRAIN", "driver upgrade")
		}, 6, "n07"},
		"every record tells of it": {func(s *site, h float64) {
			job := s.run("n[07-08]", h, h+5, fleet.NodeFailure)
			job.Allocations[0].FailedNode = "n07"
			diagnose(job, "hardware", 1, "n07")
			s.run("n07", h+1, h+5.01, fleet.NodeFailure)
			s.down("n07", h+4.95, h+6, "DOWN*", "Not responding")
			s.down("n07", h+4.95, h+6, "DOWN*", "Not responding")
			s.down("n07", h+6, h+7, "DRAIN", "Xid 79")
		}, 6, "n07"},
		"a log blames it":           {func(s *site, h float64) { diagnose(s.run("n[07-08]", h, h+5, fleet.Failed), "hardware", 1, "n07") }, 6, "n07"},
		"a log alone blames it":     {func(s *site, h float64) { diagnose(s.run("", h, h+5, fleet.Failed), "hardware", 1, "n07") }, 6, "n07"},
		"a health check drains it":  {func(s *site, h float64) { s.down("n07", h, h+1, "DRAIN", "NHC: check_nv_smi") }, 6, "n07"},
		"it reboots by itself":      {func(s *site, h float64) { s.down("n07", h, h+1, "DOWN", "Node unexpectedly rebooted") }, 6, "n07"},
		"a job of all nodes fails":  {func(s *site, h float64) { s.run("n[01-32]", h, h+5, fleet.NodeFailure) }, 6, ""},
		"a user's program fails":    {func(s *site, h float64) { diagnose(s.run("n07", h, h+5, fleet.Failed), "cuda_error", 1, "n07") }, 0, ""},
		"a user's process is stuck": {func(s *site, h float64) { s.down("n07", h, h+1, "DRAIN", "Kill task failed") }, 0, ""},
		"it is lent out":            {func(s *site, h float64) { s.down("n07", h, h+1, "DRAIN", "benchmarks") }, 0, ""},
		"it is in maintenance": {func(s *site, h float64) {
			s.run("n07", h, h+5, fleet.NodeFailure)
			s.down("n07", h+5, h+6, "DOWN$", "")
			s.down("n07", h+6, h+7, "DOWN*", "Not responding")
		}, 0, ""},
		"its rack loses power": {func(s *site, h float64) {
			for _, node := range []string{"n05", "n06", "n07", "n08"} {
				s.run(node, h, h+5, fleet.NodeFailure)
			}
		}, 0, ""},
		"it works twenty times as much as the others": {func(s *site, h float64) {
			s.jobs[0].Allocations[0].Start = at(hours - 10)
			s.run("n07", h, h+35, fleet.NodeFailure)
			s.run(fmt.Sprintf("n%.0f", 10+h/40), h+1, h+2, fleet.NodeFailure)
		}, 6, ""},
		"it and its like fail, among nodes with no accelerators": {func(s *site, h float64) {
			s.run("cpu[0001-4000]", h, h+40, fleet.Completed).Allocations[0].Accelerators = 0
			for n := range 32 {
				s.run(fmt.Sprintf("n%02d", n+1), h, h+1+float64(n), fleet.NodeFailure)
			}
		}, 6, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := busySite()
			for i := range 6 {
				c.happen(s, float64(40*i))
			}
			if got := s.tally().Findings().Exclude; got != c.exclude || s.node("n07").Failures != c.failures {
				t.Errorf("the suspects are %q and the node is %+v, want %q and %d failures", got, s.node("n07"), c.exclude, c.failures)
			}
		})
	}
}

func TestABadNodeExplainsItsNeighboursFailures(t *testing.T) {
	s := busySite()
	for i, list := range slices.Repeat([]string{"n[07-08]", "n[05-08]", "n[06-07]", "n[07,20]"}, 3) {
		s.run(list, float64(10*i), float64(10*i+5), fleet.NodeFailure)
	}
	findings := s.tally().Findings()
	if len(findings.Nodes) != 1 || findings.Exclude != "n07" || *findings.Nodes[0].CostHours != 3*5*8*(2+4+2+2) {
		t.Errorf("got %+v", findings)
	}
}

func TestNodesThatAlwaysRanTogetherAreNotToldApart(t *testing.T) {
	s := busySite()
	for i := range 10 {
		s.run("n[07-08]", float64(10*i), float64(10*i+5), fleet.NodeFailure)
	}
	findings := s.tally().Findings()
	if findings.Exclude != "" || !strings.Contains(fmt.Sprint(findings.Warnings), "one of n[07-08] fails too often") {
		t.Errorf("got %+v", findings)
	}
}

func TestJobsThatShareANodeExposeItOnce(t *testing.T) {
	s := &site{}
	s.run("n01", 0, hours, fleet.NodeFailure)
	for range 8 {
		s.run("n02", 0, hours, fleet.Completed)
	}
	if got := s.node("n01").Expected; !testenv.Within(got-0.5, 0.001) {
		t.Errorf("it is expected to have %v of the failure, want half", got)
	}
}

func TestTheChanceIsCloseToTheBinomials(t *testing.T) {
	for _, c := range []struct{ own, others int }{{2, 0}, {3, 5}, {4, 20}, {8, 31}, {12, 3}} {
		s := busySite()
		for i := range c.own + c.others {
			job := s.run("n[01-32]", float64(2*i), float64(2*i+1), fleet.NodeFailure)
			job.Allocations[0].FailedNode = fmt.Sprintf("n%02d", max(i-c.own+2, 1))
		}
		total := c.own + c.others
		want := 0.0
		term := math.Pow(31.0/32, float64(total))
		for k := range total {
			if term *= float64(total-k) / float64(k+1) / 31; k+1 >= c.own {
				want += term
			}
		}
		if got := s.node("n01").Chance; !testenv.Within(got/want-1, 0.2) {
			t.Errorf("%+v has a chance of %v, want %v", c, got, want)
		}
	}
}

func TestANodeCostsItsUnplannedOutagesAndWhatItsFailuresLost(t *testing.T) {
	s := busySite()
	s.run("n[07-08]", 0, 10, fleet.NodeFailure).Allocations[0].FailedNode = "n07"
	s.down("n07", 10, 12, "DOWN", "")
	diagnose(s.run("n[07-08]", 20, 30, fleet.NodeFailure), "node_failure", 3, "n07")
	s.down("n07", 40, 45, "DRAIN", "maintenance")
	if n := s.node("n07"); *n.CostHours != 10*16+2*8+3 || n.DownHours != 7 || n.Outages != 2 || n.Own != 2 || *n.Cluster != "east" {
		t.Errorf("got %+v, which cost %v", n, *n.CostHours)
	}
}

func TestDownTime(t *testing.T) {
	const unknown = -1
	for name, c := range map[string]struct {
		happen                      func(s *site)
		nodeHours, acceleratorHours float64
	}{
		"overlaps and repeats count once": {func(s *site) {
			s.down("n01", 0, 4, "DOWN", "").Accelerators = 4
			s.down("n01", 0, 9, "DOWN", "").IsOpen = true
			s.down("n01", 1, 2, "DOWN", "").Cluster = "east"
			s.down("n01", 3, 6, "DOWN", "")
		}, 6, 24},
		"it is cut at the period's start": {func(s *site) { s.down("n01", -5, 2, "DOWN", "") }, 2, unknown},
		"one that is open lasts":          {func(s *site) { s.down("n01", 900, 901, "DOWN", "").IsOpen = true }, 100, unknown},
		"unless a job has started since": {func(s *site) {
			s.down("n01", 900, 901, "DOWN", "").IsOpen = true
			s.run("n01", 950, 960, fleet.Completed)
		}, 1, 8},
		"a node with no job is like its series": {func(s *site) {
			s.run("n[01-02]", 0, 1, fleet.Completed)
			s.down("n03", 0, 2, "DOWN", "")
		}, 2, 16},
		"but not like another": {func(s *site) {
			s.run("n[01-02]", 0, 1, fleet.Completed)
			s.down("big03", 0, 2, "DOWN", "")
		}, 2, unknown},
		"a node that no job filled": {func(s *site) {
			s.run("n01", 0, 1, fleet.Completed)
			s.run("n02", 0, 1, fleet.Completed).Allocations[0].Accelerators = 4
			s.down("n02", 2, 4, "DOWN", "")
		}, 2, unknown},
		"a node that only small jobs shared": {func(s *site) {
			s.run("n01", 0, 10, fleet.Completed).Allocations[0].Accelerators = 1
			s.run("n01", 0, 10, fleet.Completed).Allocations[0].Accelerators = 1
			s.down("n01", 10, 12, "DOWN", "")
		}, 2, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			s := &site{}
			c.happen(s)
			down := s.tally().Down(span(0, hours), new("east"))
			got := float64(unknown)
			if down.AcceleratorHours != nil {
				got = *down.AcceleratorHours
			}
			if down.Hours != c.nodeHours || got != c.acceleratorHours {
				t.Errorf("got %v node-hours and %v accelerator-hours, want %v and %v", down.Hours, got, c.nodeHours, c.acceleratorHours)
			}
		})
	}
}

func TestListsPastTheLimitsGiveAWarning(t *testing.T) {
	for want, happen := range map[string]func(s *site){
		"no NodeList that could be read": func(s *site) { s.run("n[1-3999999]", 0, 1, fleet.NodeFailure) },
		"too many different lists": func(s *site) {
			for i := range 600 {
				s.run(fmt.Sprintf("r%dn[1-65536]", i), 0, 1, fleet.NodeFailure)
			}
		},
	} {
		s := &site{}
		happen(s)
		s.down("n1", 0, 2, "DRAIN", "maintenance")
		if findings := s.tally().Findings(); !strings.Contains(fmt.Sprint(findings.Warnings), want) || len(findings.Nodes) != 1 {
			t.Errorf("got %+v, want one node and a warning of %q", findings, want)
		}
	}
}
