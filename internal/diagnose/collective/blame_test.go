package collective_test

import (
	"fmt"
	"testing"
	"time"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/event"
)

const noon event.Time = 1767268800e9

// in returns the dump of one of four ranks, which waits in a collective and has finished those before it.
func in(rank int, name string, number int64) collective.Dump {
	operation := &collective.Operation{Name: name, Group: "0", Number: number, Issued: noon}
	group := collective.Group{Ranks: []int{0, 1, 2, 3}, Listed: true, Issued: number, Finished: number - 1}
	return collective.Dump{Rank: rank, Oldest: operation, Last: operation, Groups: map[string]collective.Group{"0": group}}
}

// idle has finished six collectives, and issued no more.
func idle(rank int) collective.Dump {
	d := in(rank, "all_reduce", 7)
	d.Oldest = nil
	return d
}

func TestBlame(t *testing.T) {
	reducing := func(rank int) collective.Dump { return in(rank, "all_reduce", 7) }
	started := func(rank int) collective.Dump {
		d := reducing(rank)
		d.Oldest.Started = true
		return d
	}
	stale := in(3, "all_reduce", 900)
	stale.Last.Issued = noon.Add(-time.Hour)
	for name, c := range map[string]struct {
		dumps []collective.Dump
		want  string
	}{
		"all in one collective": {
			[]collective.Dump{reducing(0), reducing(1), reducing(2), reducing(3)},
			"culprits [] suspects [] waiting 4 lacking [] [] []",
		},
		"one never started it": {
			[]collective.Dump{started(0), reducing(1), started(2), started(3)},
			"culprits [1] suspects [] waiting 3 lacking [] [] []",
		},
		"a root is ahead of a broadcast that waits for another": {
			[]collective.Dump{in(0, "all_reduce", 8), in(1, "broadcast", 7), in(2, "broadcast", 7), idle(3)},
			"culprits [3] suspects [] waiting 3 lacking [] [] []",
		},
		"cut and missing": {
			[]collective.Dump{reducing(0), reducing(1), {Rank: 2, Cut: true}},
			"culprits [] suspects [2 3] waiting 2 lacking [3] [2] []",
		},
		"a culprit explains the wait": {
			[]collective.Dump{reducing(0), reducing(1), idle(2)},
			"culprits [2] suspects [] waiting 2 lacking [3] [] []",
		},
		"an earlier attempt had got further": {
			[]collective.Dump{reducing(0), reducing(1), reducing(2), stale},
			"culprits [] suspects [3] waiting 3 lacking [] [] [3]",
		},
		"no hang": {[]collective.Dump{idle(0), idle(1)}, "culprits [] suspects [] waiting 0 lacking [2 3] [] []"},
	} {
		v := collective.Blame(c.dumps)
		got := fmt.Sprintf("culprits %v suspects %v waiting %d lacking %v %v %v",
			ranksOf(v.Culprits), v.Suspects, v.Waiting, v.Missing, v.Cut, v.Stale)
		if got != c.want || v.Mismatch != nil || v.Hung() != (v.Time == noon) {
			t.Errorf("%s: %s\n%+v", name, got, v)
		}
	}
}

func TestUnequalCollectivesAreTheProgramsFault(t *testing.T) {
	v := collective.Blame([]collective.Dump{
		in(0, "all_reduce", 7), in(1, "all_reduce", 7), in(2, "broadcast", 7), in(3, "all_reduce", 7),
	})
	if len(v.Culprits) > 0 || len(v.Mismatch) != 2 || v.Mismatch[1].Rank != 2 {
		t.Errorf("%+v", v)
	}
}

func TestHangsJoinsNodesButNotAttempts(t *testing.T) {
	var dumps []collective.Dump
	for rank, file := range []string{"first/n0/r_0", "first/n1/r_1", "second/r_0", "second/r_1"} {
		d := in(rank%2, "all_reduce", 7)
		d.File = file
		dumps = append(dumps, d)
	}
	hangs := collective.Hangs(dumps)
	if len(hangs) != 2 || len(hangs[0]) != 2 || hangs[0][1].File != "first/n1/r_1" {
		t.Errorf("%+v", hangs)
	}
}

func ranksOf(culprits []collective.Culprit) (ranks []int) {
	for _, c := range culprits {
		ranks = append(ranks, c.Rank)
	}
	return ranks
}
