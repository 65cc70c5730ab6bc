// Package group decides which segments are one job, and says why.
//
// Segments stay apart unless a rule finds positive evidence. The rules run
// strongest first, each over an index of its own, and conflicts veto them. The
// answer depends on the set of segments alone, not on their order.
//
// Each input becomes a member, at first in a set of its own. A rule joins the sets of two members, and the sets that
// are left are the jobs. Jobs lists the rules in order. They speak of three kinds of member:
//
//   - A log has what a program printed or a tracker kept. It may have no steps, or no date.
//   - A record is a scheduler's account of an allocation, a pod or a workload.
//   - An export has the events that were once made from other files, which it cites.
package group

import (
	"cmp"
	"slices"

	"chiphours/internal/segment"
)

// Input is one segment, without its events.
type Input struct {
	*segment.Identity
	*segment.Summary
	// Cited sums up, attempt by attempt, the events that say they came from other files.
	Cited []segment.Citation
	// Settled, unless it is zero, names the job that an earlier grouping put it in. Two such jobs are joined only
	// through a new segment, since what kept them apart may not be among the inputs.
	Settled int64
}

// Result places every input, by its index, in one job or among the unused.
type Result struct {
	// Jobs are in order of start, and those with no date last.
	Jobs   []*Job
	Unused []Unused
	// NearMiss is a warning about jobs that could be one, or empty.
	NearMiss string
}

// Job is the segments of one job.
type Job struct {
	// Name is one that no other job of the result has. Base is what it would be called if it were alone.
	Name, Base string
	// Named says that the user gave the name.
	Named bool
	// Members are in order of start.
	Members []Member
	Kind    Kind
}

// Kind says how much is known of a job.
type Kind uint8

// The kinds.
const (
	// Logged has steps, a start, a name, or a log with its scheduler's record.
	Logged Kind = iota
	// Scheduled has only a scheduler's records.
	Scheduled
	// Fragment has only lines that may be of any program, such as the notice of an end.
	Fragment
)

// Member is an input in a job.
type Member struct {
	Index int
	// Link is what brought it into the job: a tie to another file or, failing that, within its own.
	Link Link
}

// Unused is an input that is in no job.
type Unused struct {
	Index  int
	Reason string
	// Set is the same for inputs that belong together, such as one record in two dumps.
	Set int
}

// grouper holds the members in a fixed order, and the sets that they have formed so far.
type grouper struct {
	members []*member
	// These split the members. Those in stepping have steps with dates, and those in undated have steps with none.
	stepping, undated, stepless, records []*member
	// creations split the records that Kubernetes gave.
	creations []*creation
}

// Jobs sorts segments into jobs.
func Jobs(inputs []Input) Result {
	g := newGrouper(inputs)
	g.placeRecorders()
	g.findCreations()
	g.joinByUser()
	g.joinCopies()
	g.joinLaunches()
	g.joinSameSteps()
	g.joinUndatedTwins()
	g.joinAllocations()
	g.joinWorkloads()
	g.joinWithinFiles()
	g.joinContinuations()
	g.joinUndatedContinuations()
	g.attachStepless()
	g.attachCreations()
	g.attachRecordsByTime()
	return g.result()
}

func newGrouper(inputs []Input) *grouper {
	g := &grouper{members: make([]*member, len(inputs))}
	places := places{}
	for i, input := range inputs {
		g.members[i] = newMember(i, input, places.of(input.Path))
	}
	slices.SortFunc(g.members, func(a, b *member) int {
		if a.start() != b.start() {
			return cmp.Compare(a.start(), b.start())
		}
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Span.Start, b.Span.Start),
			cmp.Compare(a.Track, b.Track), cmp.Compare(a.Key, b.Key))
	})
	for order, m := range g.members {
		m.order = order
		switch {
		case m.Quality == segment.Scheduler:
			g.records = append(g.records, m)
		case m.Stepped() && m.undated:
			g.undated = append(g.undated, m)
		case m.Stepped():
			g.stepping = append(g.stepping, m)
		default:
			g.stepless = append(g.stepless, m)
		}
	}
	return g
}

func (g *grouper) result() (r Result) {
	var sets []*set
	for _, m := range g.members {
		s := m.set()
		if s.members == nil {
			sets = append(sets, s)
		}
		s.members = append(s.members, m)
	}
	var jobs []*set
	for number, s := range sets {
		if reason := s.whyUnused(); reason != "" {
			for _, m := range s.members {
				r.Unused = append(r.Unused, Unused{m.index, reason, number})
			}
			continue
		}
		job := &Job{Named: s.name != "", Kind: s.kind()}
		for _, m := range s.members {
			job.Members = append(job.Members, Member{m.index, m.link})
		}
		r.Jobs = append(r.Jobs, job)
		jobs = append(jobs, s)
	}
	nameAll(r.Jobs, jobs)
	r.NearMiss = findNearMiss(r.Jobs, jobs)
	return r
}

func (s *set) whyUnused() string {
	timed := slices.ContainsFunc(s.members, (*member).timed)
	switch {
	case s.kind() == Scheduled && slices.ContainsFunc(s.members, func(m *member) bool { return m.shared }):
		return "its allocation ran several jobs, so its record belongs to none of them"
	case !slices.ContainsFunc(s.members, func(m *member) bool { return !m.Incidental }):
		return "no log has its Slurm id, or fits its start and end"
	case !timed && s.name == "" && !slices.ContainsFunc(s.members, (*member).isSelfRecorded):
		return "it has no usable times, and no log that dates it"
	default:
		return ""
	}
}

func (s *set) kind() Kind {
	var recorded, logged bool
	for _, m := range s.members {
		// An event file that holds no step may have been opened by anything.
		started := m.Started != 0 && m.Quality != segment.Metrics
		switch {
		case m.Quality == segment.Scheduler:
			recorded = true
		case m.Stepped(), started, m.Name != "", m.isSelfRecorded():
			return Logged
		default:
			logged = true
		}
	}
	switch {
	case recorded && logged:
		return Logged
	case recorded:
		return Scheduled
	default:
		return Fragment
	}
}
