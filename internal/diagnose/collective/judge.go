package collective

import (
	"regexp"
	"slices"
	"strconv"
)

// others sorts the members of a group that do not wait in one of its collectives.
type others struct {
	// finished are past it, and behind are held up in something else.
	finished, behind int
	// idle have nothing unfinished, and never issued it.
	idle []*Dump
	// unknown have no usable dump.
	unknown []int
}

// rooted matches the collectives that one member can finish before another has begun.
var rooted = regexp.MustCompile(`^_?(broadcast|reduce|gather|scatter)(_oop)?$`)

func (j *job) judge(w wait) {
	operation := w[0].Oldest
	if operation.PointToPoint {
		j.judgePair(operation)
		return
	}
	rest := j.others(w)
	absent := rest.behind + len(rest.idle) + len(rest.unknown)
	allCame := rest.finished > 0 && (absent == 0 || !rooted.MatchString(operation.Name))
	if allCame {
		j.blameDevices(w)
		return
	}
	for _, d := range rest.idle {
		j.blameHost(d, operation)
	}
	j.noteMismatch(w)
	if rest.behind+len(rest.idle) > 0 {
		return
	}
	for _, rank := range rest.unknown {
		j.suspects[rank] = true
	}
	// Only with PyTorch's timing on does an operation say that it has started.
	unstarted := slices.DeleteFunc(slices.Clone(w), func(d *Dump) bool { return d.Oldest.Started })
	if 2*len(unstarted) <= len(w) {
		j.blameDevices(unstarted)
	}
}

func (j *job) membersOf(group string) []int {
	if members := j.members[group]; members != nil {
		return members
	}
	return j.ranks
}

func (j *job) others(w wait) (rest others) {
	operation := w[0].Oldest
	waiting := map[int]bool{}
	for _, d := range w {
		waiting[d.Rank] = true
	}
	for _, rank := range j.membersOf(operation.Group) {
		switch member := j.dumps[rank]; {
		case waiting[rank]:
		case member == nil:
			rest.unknown = append(rest.unknown, rank)
		case hasFinished(member, w[0]):
			rest.finished++
		case member.Oldest == nil:
			rest.idle = append(rest.idle, member)
		default:
			rest.behind++
		}
	}
	return rest
}

// hasFinished reports whether a member is known to have finished the collective that another waits in.
func hasFinished(member, waiter *Dump) bool {
	operation := waiter.Oldest
	group := member.Groups[operation.Group]
	if group.Issued > 0 {
		return group.Finished >= operation.Number
	}
	// A dump may leave out what is finished, and then only the counters tell.
	if group.Listed || !sameIDs(member, waiter) {
		return false
	}
	id := waiter.Groups[operation.Group].ID
	completed := member.Counters[id].Completed
	own := waiter.Counters[id]
	return own.Completed < completed && completed <= own.Enqueued
}

// sameIDs reports whether two ranks seem to number their groups alike, as those of one pipeline stage do.
func sameIDs(a, b *Dump) bool {
	if len(a.Counters) != len(b.Counters) {
		return false
	}
	for id := range a.Counters {
		if _, shared := b.Counters[id]; !shared {
			return false
		}
	}
	for name, group := range a.Groups {
		other := b.Groups[name]
		if group.Listed && other.Listed && group.ID != other.ID {
			return false
		}
	}
	return true
}

// peerPattern finds the other end of a send or receive, as a place in its group.
var peerPattern = regexp.MustCompile(`^(?:send \d+->|recv \d+<-)(\d+)$`)

// judgePair blames no device, since the two ends number their sends and receives differently.
func (j *job) judgePair(operation *Operation) {
	match := peerPattern.FindStringSubmatch(operation.Name)
	if match == nil {
		return
	}
	members := j.membersOf(operation.Group)
	place, err := strconv.Atoi(match[1])
	if err != nil || place >= len(members) {
		return
	}
	switch peer := j.dumps[members[place]]; {
	case peer == nil:
		j.suspects[members[place]] = true
	case peer.Oldest == nil:
		j.blameHost(peer, operation)
	}
}

func (j *job) blameDevices(stopped []*Dump) {
	for _, d := range stopped {
		j.culprits[d.Rank] = Culprit{Rank: d.Rank, File: d.File, Stop: Device, Operation: *d.Oldest}
	}
}

// blameHost keeps the earliest of the operations that a rank is missed in, which is where it stopped.
func (j *job) blameHost(d *Dump, missed *Operation) {
	if known, blamed := j.culprits[d.Rank]; !blamed || precedes(missed, &known.Operation) {
		j.culprits[d.Rank] = Culprit{Rank: d.Rank, File: d.File, Stop: Host, Operation: *missed}
	}
}

// precedes puts collectives first, since a pipeline issues its sends and receives long before they are due.
func precedes(a, b *Operation) bool {
	if a.PointToPoint != b.PointToPoint {
		return b.PointToPoint
	}
	return a.Issued < b.Issued
}

func (j *job) noteMismatch(w wait) {
	odd := slices.IndexFunc(w, func(d *Dump) bool { return d.Oldest.Name != w[0].Oldest.Name })
	if odd >= 0 && j.mismatch == nil {
		j.mismatch = []Call{{w[0].Rank, *w[0].Oldest}, {w[odd].Rank, *w[odd].Oldest}}
	}
}
