package group_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/segment/group"
)

const start = event.Time(1778486400e9)

// run is a log with a step every 10 s, from first to last. It has none if last is zero.
type run struct {
	path                string
	at                  time.Duration
	first, last, stride int64
	// saved is the step of its checkpoint, and restored that of the one that it began with.
	saved, restored int64
	// seed gives the losses, from step diverges on. Before that, all runs have the same.
	seed     float64
	diverges int64
	// done gives it a clean end, and metrics makes it a tracker's.
	done, metrics bool
	segment.Run
}

func (r run) input() group.Input {
	s := segment.Segment{Identity: segment.Identity{Key: r.path, Run: r.Run}}
	s.Source = segment.Source{File: r.path, Path: "/" + r.path, FileKey: r.path, Format: "titan", Quality: segment.Stamped}
	now, stride := start.Add(r.at), max(r.stride, 1)
	add := func(kind event.Kind, step int64) {
		s.Add(event.Event{Time: now, Step: step, Kind: kind, Detail: &event.Detail{}})
	}
	add(event.JobStart, event.NoStep)
	if r.restored > 0 {
		add(event.Restore, r.restored)
	}
	for step := max(r.first, 1); step <= r.last; step += stride {
		now = now.Add(time.Duration(stride) * 10 * time.Second)
		add(event.StepEnd, step)
		if step == r.saved {
			add(event.Save, step)
		}
		loss := 3 + 1/float64(step)
		if step >= r.diverges {
			loss += r.seed
		}
		s.Series.Add(event.Loss, event.Point{Time: now, Step: step, Value: loss})
	}
	if r.done {
		add(event.JobEnd, event.NoStep)
	}
	if r.metrics {
		s.Format, s.Quality = "tensorboard", segment.Metrics
	}
	return group.Input{Identity: &s.Identity, Summary: segment.Summarize(s.Events, s.Series)}
}

func TestTwoLogs(t *testing.T) {
	const apart, day = "", 24 * time.Hour
	slurm := func(id, cluster string) segment.Run { return segment.Run{Allocations: []string{id}, Cluster: cluster} }
	pod := func(namespace, workload, uid string) segment.Run {
		return segment.Run{Workload: workload, Kube: &segment.Kube{Namespace: namespace, OwnerUID: uid}}
	}
	failedIn := run{path: "0900/t.log", last: 50, saved: 40, Run: segment.Run{CheckpointDir: "/ckpt/0900"}}
	resumed := func(from int64, seed float64) run {
		elsewhere := segment.Run{CheckpointDir: "/ckpt/1000"}
		return run{path: "1000/t.log", at: time.Hour, restored: from, first: from + 1, last: 90, seed: seed, Run: elsewhere}
	}
	llama := pod("a", "llama", "")
	for name, c := range map[string]struct {
		a, b run
		rule string
	}{
		"a given name":              {run{path: "a", last: 9, Run: segment.Run{Name: "j"}}, run{path: "b", at: day, last: 9, Run: segment.Run{Name: "j"}}, "same_name"},
		"a derived name":            {run{path: "a", last: 9, Run: segment.Run{NameHint: "j"}}, run{path: "b", at: time.Hour, last: 9, Run: segment.Run{NameHint: "j"}}, apart},
		"from scratch, soon after":  {run{path: "x/1.log", last: 9}, run{path: "x/2.log", at: 2 * time.Minute, last: 50}, apart},
		"a resume":                  {run{path: "x/1.log", last: 50}, run{path: "x/2.log", at: day, first: 41, last: 90, seed: 0.1}, "continues"},
		"a resume past its steps":   {run{path: "x/1.log", last: 50}, run{path: "x/2.log", at: day, first: 401, last: 450}, apart},
		"a resume elsewhere":        {run{path: "ann/t.log", last: 50}, run{path: "bo/t.log", at: time.Hour, first: 41, last: 90}, "continues"},
		"the same, at another loss": {run{path: "ann/t.log", last: 50}, run{path: "bo/t.log", at: time.Hour, first: 41, last: 90, seed: 3}, apart},
		"extended at once":          {run{path: "x/1.log", last: 50, done: true}, run{path: "x/2.log", at: time.Hour, first: 51, last: 90}, "continues"},
		"extended weeks later":      {run{path: "x/1.log", last: 50, done: true}, run{path: "x/2.log", at: 20 * day, first: 51, last: 90}, apart},
		"one folder, spelt two ways": {
			run{path: "a", last: 50, Run: segment.Run{CheckpointDir: "/ckpt//r"}},
			run{path: "b", at: 9 * day, first: 41, last: 90, Run: segment.Run{CheckpointDir: "/ckpt/r"}}, "resumes_checkpoint",
		},
		"a resume into another folder":  {failedIn, resumed(40, 0), "continues"},
		"a branch from an earlier save": {failedIn, resumed(20, 0), apart},
		"a branch on other data":        {failedIn, resumed(40, 3), apart},
		"one epoch each": {
			run{path: "version_1/e", first: 400, last: 400, metrics: true}, run{path: "version_2/e", at: time.Hour, first: 400, last: 400, metrics: true}, apart,
		},
		"a sweep in lockstep":        {run{path: "lr0/t.log", last: 300}, run{path: "lr1/t.log", last: 300, seed: 0.01}, apart},
		"a sweep that diverges late": {run{path: "lr0/t.log", last: 300}, run{path: "lr1/t.log", last: 300, seed: 1, diverges: 250}, apart},
		"a sweep of LoRA ranks":      {run{path: "x/lora_rank4.log", last: 30}, run{path: "x/lora_rank8.log", last: 30, seed: 0.1}, apart},
		"ranks with their own loss":  {run{path: "x/rank4.log", last: 30}, run{path: "x/rank8.log", last: 30, seed: 0.1}, "same_steps"},
		"hosts with a skew":          {run{path: "x/node0.log", last: 30}, run{path: "x/node1.log", at: 12 * time.Second, last: 30}, "same_steps"},
		"a log and its metrics":      {run{path: "logs/t.log", last: 30}, run{path: "tb/e", last: 30, metrics: true}, "same_steps"},
		"torchrun's retries":         {run{path: "none_ab/attempt_0/0/stdout.log", last: 9}, run{path: "none_ab/attempt_1/0/stdout.log", at: time.Hour, last: 9}, "same_launch"},
		"a requeue":                  {run{path: "a", last: 50, Run: slurm("7", "")}, run{path: "b", at: day, first: 41, last: 90, Run: slurm("7", "")}, "same_allocation"},
		"an id that is used again":   {run{path: "a/s", last: 50, Run: slurm("7", "")}, run{path: "b/s", at: 90 * day, last: 90, Run: slurm("7", "")}, apart},
		"one id on two clusters":     {run{path: "a", last: 50, Run: slurm("7", "east")}, run{path: "b", last: 50, Run: slurm("7", "west")}, apart},
		"a workload's new pods": {
			run{path: "a/1", last: 50, Run: llama}, run{path: "b/2", at: 3 * day, first: 41, last: 90, Run: pod("", "llama", "")}, "same_workload",
		},
		"a restart before any checkpoint": {
			run{path: "a/1", last: 5, Run: pod("a", "llama", "1")}, run{path: "b/2", at: day, last: 90, Run: pod("a", "llama", "1")}, "same_workload",
		},
		"a workload that is created again": {
			run{path: "a/1", last: 5, Run: pod("a", "llama", "1")}, run{path: "a/2", at: time.Minute, last: 90, Run: pod("a", "llama", "2")}, apart,
		},
		"a name for a fresh run": {run{path: "a/1", last: 5, Run: llama}, run{path: "a/2", at: day, last: 90, Run: llama}, apart},
		"two namespaces":         {run{path: "x/1", last: 50, Run: llama}, run{path: "x/2", last: 50, Run: pod("b", "llama", "")}, apart},
		"another workload's steps": {
			run{path: "x/1", last: 50, Run: llama}, run{path: "x/2", at: time.Hour, first: 41, last: 90, Run: pod("a", "sft", "")}, apart,
		},
		"a recorder in a pod": {
			run{path: "a/1", last: 50, Run: llama}, run{path: "b/2", at: day, first: 41, last: 90, Run: segment.Run{Workload: "a/llama"}}, "same_workload",
		},
		"stderr": {run{path: "x/t.out", last: 50}, run{path: "x/t.err"}, "same_stem"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, inputs := range [][]group.Input{{c.a.input(), c.b.input()}, {c.b.input(), c.a.input()}} {
				jobs, rule := group.Jobs(inputs).Jobs, apart
				if len(jobs) == 1 {
					rule = jobs[0].Members[1].Link.Rule.String()
				}
				if rule != c.rule || len(jobs) == 2 && jobs[0].Name == jobs[1].Name {
					t.Errorf("%d jobs, by the rule %q; want %q", len(jobs), rule, c.rule)
				}
			}
		})
	}
}

func TestNames(t *testing.T) {
	sft := func(id string) segment.Run { return segment.Run{NameHint: "sft", Allocations: []string{id}} }
	var inputs []group.Input
	for i, r := range []run{
		{path: "a/train.log"}, {path: "b/train.log"}, {path: "b/eval.log"}, {path: "logs/1.out", Run: sft("100")}, {path: "logs/2.out", Run: sft("101")},
		{path: "c/x.log", Run: segment.Run{Name: "eval"}},
	} {
		r.at, r.last, r.done = time.Duration(i)*time.Hour, 9, true
		inputs = append(inputs, r.input())
	}
	var names []string
	for _, job := range group.Jobs(inputs).Jobs {
		names = append(names, job.Name)
	}
	if want := []string{"a", "train@2026-05-11T09.00.00", "eval@2026-05-11T10.00.00", "sft-100", "sft-101", "eval"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestAnotherUsersJobIsNoNearMiss(t *testing.T) {
	for user, warned := range map[string]bool{"u1": true, "": true, "u2": false} {
		var inputs []group.Input
		for i, owner := range []string{"u1", user} {
			id := []string{fmt.Sprint(100 + i)}
			at := time.Duration(i) * time.Hour
			log := run{path: fmt.Sprintf("x/%d.log", i), at: at, last: 9, Run: segment.Run{Allocations: id}}.input()
			record := run{path: id[0], at: at, Run: segment.Run{Allocations: id, Record: &segment.Record{User: owner}}}.input()
			record.Quality = segment.Scheduler
			inputs = append(inputs, log, record)
		}
		if got := group.Jobs(inputs).NearMiss; (got != "") != warned {
			t.Errorf("after a job of u1, that of %q gives %q", user, got)
		}
	}
}

func TestNearMissesGetOneLine(t *testing.T) {
	var inputs []group.Input
	for i := range 4 {
		inputs = append(inputs, run{path: fmt.Sprintf("x/try%d.log", i), at: time.Duration(i) * time.Hour, last: 9}.input())
	}
	got := group.Jobs(inputs).NearMiss
	if !strings.HasPrefix(got, "try1 starts from scratch soon after try0") || !strings.Contains(got, "2 more") || !strings.Contains(got, "--one-job") {
		t.Error(got)
	}
}
