package merge

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file finds the part that saw the same attempt as an undated one, and puts the two on one clock.

// findTwins gives each undated part the dated part, or else the better undated one, that it is most like.
func findTwins(undated, dated []*part) {
	undated = where(undated, hasSteps)
	all := slices.Concat(undated, dated)
	if !slices.ContainsFunc(all, func(p *part) bool { return !inOneFile(p, all[0]) }) {
		return
	}
	byFile := map[string][]*part{}
	var files []string
	slices.SortStableFunc(undated, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.Quality, b.Quality), cmp.Compare(b.steps, a.steps))
	})
	for _, p := range undated {
		if byFile[p.file()] == nil {
			files = append(files, p.file())
		}
		byFile[p.file()] = append(byFile[p.file()], p)
	}
	leaders := slices.Clone(dated)
	for _, file := range files {
		pairUp(byFile[file], leaders)
		leaders = append(leaders, where(byFile[file], func(p *part) bool { return p.twin == nil })...)
	}
}

// pairUp matches the parts of one file with leaders, the closest pairs first. Two attempts are not both one other.
func pairUp(parts, leaders []*part) {
	type pair struct {
		part, leader *part
		apart        int64
	}
	var pairs []pair
	for _, p := range parts {
		for _, leader := range leaders {
			if !inOneFile(p, leader) && p.isTwinOf(leader) {
				pairs = append(pairs, pair{p, leader, stepsApart(p.first, leader.first) + stepsApart(p.last, leader.last)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.apart, b.apart) })
	taken := map[*part]bool{}
	for _, found := range pairs {
		if found.part.twin == nil && (!taken[found.leader] || found.leader.Quality == segment.Instrumented) {
			found.part.twin = found.leader
			taken[found.leader] = true
		}
	}
}

func stepsApart(a, b event.Event) int64 { return max(a.Step-b.Step, b.Step-a.Step) }

// isTwinOf reports whether two parts of one job saw the same attempt. If not, and both begin at the same step, one is
// a restart of the other.
func (p *part) isTwinOf(other *part) bool {
	if p.first.Step > other.last.Step || other.first.Step > p.last.Step {
		return false
	}
	slack := 2*max(p.stride(), other.stride()) + 1
	beginAlike := stepsApart(p.first, other.first) <= slack
	endAlike := stepsApart(p.last, other.last) <= slack
	within := p.first.Step >= other.first.Step && p.last.Step <= other.last.Step+slack
	sameKind := p.Format == other.Format && other.undated
	switch {
	case !beginAlike:
		mayBeInside := within && !sameKind
		return mayBeInside && (other.Quality == segment.Instrumented || p.hasLossesOf(other))
	case p.Ranked && other.Ranked && p.Rank != other.Rank, segment.OfRanks(p.Path, other.Path):
		return true
	case !sameKind:
		return endAlike || p.Format != other.Format || p.hasLossesOf(other)
	case endAlike && segment.Stem(p.Path) == segment.Stem(other.Path):
		return true
	}
	equal, compared := p.compareLosses(other)
	_, drift := p.offsetFrom(other)
	samePace := drift == 0 || endAlike && drift <= ranksWithin
	return equal == compared && samePace
}

func (p *part) hasLossesOf(other *part) bool {
	equal, compared := p.compareLosses(other)
	return 2*equal > compared
}

// compareLosses looks at a sample of the steps that have a loss in both parts.
func (p *part) compareLosses(other *part) (equal, compared int) {
	sparse := p.series[event.Loss]
	dense := other.series[event.Loss]
	if len(sparse) > len(dense) {
		sparse, dense = dense, sparse
	}
	for i := 0; i < len(sparse); i += max(len(sparse)/maxSamples, 1) {
		k := sort.Search(len(dense), func(k int) bool { return dense[k].Step >= sparse[i].Step })
		if k == len(dense) || dense[k].Step != sparse[i].Step {
			continue
		}
		compared++
		if dense[k].Value == sparse[i].Value || segment.SameLoss(dense[k].Value, sparse[i].Value) {
			equal++
		}
	}
	return equal, compared
}

// anchor is when a part came to a step on its own clock, and on another's.
type anchor struct{ own, other event.Time }

func (a anchor) offset() time.Duration { return a.other.Sub(a.own) }

// anchorsIn returns, in order, the steps that each of two parts came to just once. With none, their first steps serve.
func (p *part) anchorsIn(other *part) (anchors []anchor) {
	for _, e := range p.events {
		if !e.IsStep() {
			continue
		}
		times := other.timesOf(e.NextStep())
		onceInEach := len(times) == 1 && len(p.timesOf(e.NextStep())) == 1
		if onceInEach && (len(anchors) == 0 || times[0] >= anchors[len(anchors)-1].other) {
			anchors = append(anchors, anchor{e.Time, times[0]})
		}
	}
	if len(anchors) > 0 {
		return anchors
	}
	pace := p.recordGap() / time.Duration(p.stride())
	return []anchor{{p.first.Time.Add(pace * time.Duration(other.first.NextStep()-p.first.NextStep())), other.first.Time}}
}

// offsetFrom returns how far another part's clock is ahead, and by how much that changes over their
// steps, outliers aside.
func (p *part) offsetFrom(other *part) (offset, drift time.Duration) {
	const outliers = 20 // one in so many, at each end
	var offsets []time.Duration
	for _, a := range p.anchorsIn(other) {
		offsets = append(offsets, a.offset())
	}
	slices.Sort(offsets)
	n := len(offsets)
	return offsets[n/2], offsets[n-1-n/outliers] - offsets[n/outliers]
}

// alignWithTwin moves the part as a whole if its clock keeps up with its twin's. One
// that leaves some time out, as added-up durations do, is set right at each step that they share.
func (p *part) alignWithTwin() {
	p.attempt = p.twin.attempt
	if p.twin.steps == 0 { // it was left out
		p.clear()
		return
	}
	offset, drift := p.offsetFrom(p.twin)
	if drift <= formatsWithin {
		p.moveBy(offset)
		return
	}
	anchors := p.anchorsIn(p.twin)
	p.retime(func(t event.Time) event.Time {
		i := sort.Search(len(anchors), func(i int) bool { return anchors[i].own > t })
		moved := t.Add(anchors[max(i-1, 0)].offset())
		if i < len(anchors) {
			moved = min(moved, anchors[i].other)
		}
		return moved
	})
}
