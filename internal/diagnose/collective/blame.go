package collective

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"chiphours/internal/event"
)

// Stop says which side of a rank stopped.
type Stop string

// The stops.
const (
	// Device is for a rank that issued an operation, which its accelerator never finished.
	Device Stop = "device"
	// Host is for a rank that never issued the operation that others wait in.
	Host Stop = "host"
)

// Culprit is a rank that others wait for.
type Culprit struct {
	Rank int
	// File is its dump.
	File string
	Stop Stop
	// Operation is the one that it did not finish or, as a waiting rank recorded it, did not issue.
	Operation Operation
}

// Verdict is what the dumps of one hang show. All lists are in order of rank.
type Verdict struct {
	Culprits []Culprit
	// Waiting counts the other ranks that have an unfinished operation.
	Waiting int
	// Wait is the operation that most of them wait in, and File the dump that it is from; nil if none waits.
	Wait *Operation
	File string
	// Suspects are the ranks with no usable dump that are missed in an operation which no other rank holds up.
	Suspects []int
	// Mismatch holds two ranks that issued unequal collectives under one number, which is a bug in the program.
	Mismatch []Call
	// Ranks counts the job's, as far as the dumps name them.
	Ranks int
	// Missing ranks have no dump, and Cut ones an unreadable one. A Stale one's is left from an earlier attempt.
	Missing, Cut, Stale []int
	// Time is when the first operation that never finished was issued; zero if there is none.
	Time event.Time
}

// Call is one rank's operation.
type Call struct {
	Rank      int
	Operation Operation
}

// Hung reports whether any rank has an unfinished operation.
func (v Verdict) Hung() bool { return v.Waiting+len(v.Culprits) > 0 }

// Partial reports whether some rank's evidence is lacking, so that there may be other culprits.
func (v Verdict) Partial() bool { return len(v.Missing)+len(v.Cut)+len(v.Stale) > 0 }

// staleAfter is PyTorch's default timeout. A dump that ends longer than this before another is of an earlier attempt.
const staleAfter = 10 * time.Minute

// Blame judges the dumps of one hang, in any order. It looks at each rank's oldest unfinished
// operation. If another member of the group has finished that, the rank's device stopped. Otherwise
// the rank waits, and a member that has nothing unfinished, and never issued it, stopped on the host.
func Blame(dumps []Dump) Verdict {
	var verdict Verdict
	j := newJob(dumps, &verdict)
	for _, w := range j.waits() {
		j.judge(w)
	}
	verdict.Culprits = slices.SortedFunc(maps.Values(j.culprits), func(a, b Culprit) int {
		return cmp.Compare(a.Rank, b.Rank)
	})
	verdict.Suspects = slices.Sorted(maps.Keys(j.suspects))
	verdict.Mismatch = j.mismatch
	j.countWaiting(&verdict)
	return verdict
}

type job struct {
	// dumps are the usable ones, by rank.
	dumps map[int]*Dump
	// ranks are all the job's, in order.
	ranks []int
	// members are each group's ranks.
	members map[string][]int

	culprits map[int]Culprit
	suspects map[int]bool
	mismatch []Call
}

// newJob notes in the verdict which ranks have no usable dump.
func newJob(dumps []Dump, verdict *Verdict) *job {
	j := &job{
		dumps: map[int]*Dump{}, members: map[string][]int{},
		culprits: map[int]Culprit{}, suspects: map[int]bool{},
	}
	end := newest(dumps)
	cut := map[int]bool{}
	stale := map[int]bool{}
	for i := range dumps {
		d := &dumps[i]
		verdict.Ranks = max(verdict.Ranks, d.Rank+1)
		isStale := d.Last != nil && d.Last.Issued != 0 && end.Sub(d.Last.Issued) > staleAfter
		switch {
		case d.Cut:
			cut[d.Rank] = true
		case isStale:
			stale[d.Rank] = true
		default:
			j.add(d)
		}
	}
	for _, members := range j.members {
		verdict.Ranks = max(verdict.Ranks, slices.Max(members)+1)
	}
	for rank := range verdict.Ranks {
		j.ranks = append(j.ranks, rank)
		switch {
		case j.dumps[rank] != nil:
		case cut[rank]:
			verdict.Cut = append(verdict.Cut, rank)
		case stale[rank]:
			verdict.Stale = append(verdict.Stale, rank)
		default:
			verdict.Missing = append(verdict.Missing, rank)
		}
	}
	return j
}

// add prefers, of two dumps of one rank, the one with frames.
func (j *job) add(d *Dump) {
	hasFrames := d.Last != nil && d.Last.Frame != nil
	if j.dumps[d.Rank] == nil || hasFrames {
		j.dumps[d.Rank] = d
	}
	for name, group := range d.Groups {
		if len(group.Ranks) > 0 {
			j.members[name] = group.Ranks
		}
	}
}

// wait is the ranks whose oldest unfinished operation is the same one. A send or receive has one rank.
type wait []*Dump

// waits are in order of their first rank.
func (j *job) waits() []wait {
	type key struct {
		group  string
		number int64
	}
	var waits []wait
	places := map[key]int{}
	for _, rank := range j.ranks {
		d := j.dumps[rank]
		if d == nil || d.Oldest == nil {
			continue
		}
		if d.Oldest.PointToPoint {
			waits = append(waits, wait{d})
			continue
		}
		k := key{d.Oldest.Group, d.Oldest.Number}
		if _, seen := places[k]; !seen {
			places[k] = len(waits)
			waits = append(waits, nil)
		}
		waits[places[k]] = append(waits[places[k]], d)
	}
	return waits
}

func (j *job) countWaiting(verdict *Verdict) {
	most := 0
	for _, w := range j.waits() {
		waiting := 0
		for _, d := range w {
			if issued := d.Oldest.Issued; issued != 0 {
				verdict.Time = min(cmp.Or(verdict.Time, issued), issued)
			}
			if _, blamed := j.culprits[d.Rank]; !blamed {
				waiting++
			}
		}
		verdict.Waiting += waiting
		if waiting > most {
			most = waiting
			verdict.Wait = w[0].Oldest
			verdict.File = w[0].File
		}
	}
}
