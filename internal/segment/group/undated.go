package group

import (
	"cmp"
	"math"
	"slices"
	"time"

	"chiphours/internal/segment"
)

// This file joins logs that have no date. Their times say how long things took
// and never when, so the rules rest on steps, losses, lengths and paths.

// stepped returns the members that have steps: the dated, and then the others.
func (g *grouper) stepped() []*member { return slices.Concat(g.stepping, g.undated) }

// joinUndatedTwins joins an undated log with the others that saw the same steps of its run.
func (g *grouper) joinUndatedTwins() {
	all := g.stepped()
	loneFile := !slices.ContainsFunc(all, func(m *member) bool { return m.FileKey == "" || m.FileKey != all[0].FileKey })
	if len(g.undated) == 0 || loneFile {
		return
	}
	try := func(a, b *member) {
		setA := a.set()
		setB := b.set()
		if !eitherUndated(a, b) || setA == setB || setA.conflictsApartFromName(setB) {
			return
		}
		if areTwins(a, b) && !setA.rivals(setB) {
			join(a, b, SameRun)
		}
	}
	eachAlikeInLoss(all, try)
	for _, list := range listsBy(all, func(m *member) string { return m.rankless }) {
		slices.SortStableFunc(list, byFirstStep)
		for i, m := range list {
			for _, other := range list[max(i-maxNeighbours, 0):i] {
				try(other, m)
			}
		}
	}
	near := newFolderIndex(all)
	for _, m := range g.undated {
		partner := near.only(m, func(other *member) bool { return keptBeside(m, other) })
		if partner == nil || partner.set() == m.set() {
			continue
		}
		if m.set().conflicts(partner.set()) || m.set().rivals(partner.set()) {
			continue
		}
		if near.only(partner, func(other *member) bool { return keptBeside(other, partner) }) != nil {
			join(partner, m, SameRun)
		}
	}
}

func byFirstStep(a, b *member) int {
	return cmp.Or(cmp.Compare(a.Head[0].Step, b.Head[0].Step), cmp.Compare(a.Last.Step, b.Last.Step))
}

// eachAlikeInLoss passes on the pairs whose losses at some step are among the nearest to one another.
func eachAlikeInLoss(members []*member, use func(a, b *member)) {
	type filed struct {
		segment.Sample
		*member
	}
	var all []filed
	for _, m := range members {
		head := m.Head[:min(len(m.Head), indexedSamples)]
		round := m.Round[:min(len(m.Round), indexedSamples)]
		for _, s := range slices.Concat(head, round) {
			if s.Loss != 0 {
				all = append(all, filed{s, m})
			}
		}
	}
	slices.SortFunc(all, func(a, b filed) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Loss, b.Loss), cmp.Compare(a.order, b.order))
	})
	all = slices.Compact(all)
	for i, f := range all {
		for _, before := range all[max(i-maxNeighbours, 0):i] {
			if before.Step == f.Step && segment.SameLoss(before.Loss, f.Loss) {
				use(before.member, f.member)
			}
		}
	}
}

// likeness is how two segments compare at the steps that both have, whenever those ran.
type likeness struct {
	shared int
	// drift is by how much their clocks part over those steps.
	drift time.Duration
	// losses counts the steps that have a loss in both; equal and near count those that agree.
	losses, equal, near int
	// varied says that the equal losses are not all one value.
	varied bool
}

// findSample returns where a step is among the samples, or would be.
func (m *member) findSample(step int64) (index int, found bool) {
	return slices.BinarySearchFunc(m.samples, step, func(s segment.Sample, step int64) int {
		return cmp.Compare(s.Step, step)
	})
}

func likenessOf(a, b *member) (result likeness) {
	var least, most time.Duration
	var firstLoss float64
	for _, inA := range a.samples {
		i, found := b.findSample(inA.Step)
		if !found {
			continue
		}
		inB := b.samples[i]
		ahead := inA.Time.Sub(inB.Time)
		if result.shared++; result.shared == 1 {
			least = ahead
			most = ahead
		}
		least = min(least, ahead)
		most = max(most, ahead)
		if inA.Loss == 0 || inB.Loss == 0 {
			continue
		}
		result.losses++
		if math.Abs(inA.Loss-inB.Loss) <= lossAveraging*math.Abs(inA.Loss) {
			result.near++
		}
		if inA.Loss == inB.Loss || a.Format != b.Format && segment.SameLoss(inA.Loss, inB.Loss) {
			result.equal++
			firstLoss = cmp.Or(firstLoss, inA.Loss)
			result.varied = result.varied || inA.Loss != firstLoss
		}
	}
	result.drift = most - least
	return result
}

func (l likeness) sameLosses() bool {
	return l.varied && l.equal == l.losses && l.equal >= min(enoughSamples, l.shared)
}

func (l likeness) otherLosses() bool { return 2*l.near < l.losses }

func eitherUndated(a, b *member) bool { return a.undated || b.undated }

func inOneFile(a, b *member) bool { return a.FileKey != "" && a.FileKey == b.FileKey }

// stepSlack is by how many steps two logs of one attempt may differ at its ends.
func stepSlack(a, b *member) int64 { return 2*max(a.stride, b.stride) + 1 }

func beginAlike(a, b *member) bool {
	apart := a.Head[0].Step - b.Head[0].Step
	return max(apart, -apart) <= stepSlack(a, b)
}

func endAlike(a, b *member) bool {
	apart := a.Last.Step - b.Last.Step
	return max(apart, -apart) <= stepSlack(a, b)
}

// areTwins holds for two ranks, a program's two outputs, a copy of a log, and a log and its tracker.
func areTwins(a, b *member) bool {
	if inOneFile(a, b) || twoRuns(a, b) || !beginAlike(a, b) {
		return false
	}
	found := likenessOf(a, b)
	switch {
	case a.Format == b.Format && ofRanks(a.place, b.place):
		return found.drift <= rankSkew
	case a.stem != "" && a.stem == b.stem && a.unrotated != b.unrotated:
		return endAlike(a, b) && !found.otherLosses()
	case a.Format == b.Format && a.undated == b.undated:
		// A second run with the same seed has the same losses, at a pace of its own.
		keepPace := found.drift == 0 || endAlike(a, b) && found.drift <= lockstep
		return found.sameLosses() && keepPace
	default:
		return found.sameLosses()
	}
}

// keptBeside holds for two kinds of log that cover the same steps and last as long, though they may show no loss alike.
func keptBeside(undated, other *member) bool {
	twoOutputs := undated.isOutput() && other.isOutput() && other.undated
	twoKinds := undated.Format != other.Format && !twoOutputs
	if !undated.undated || !twoKinds || inOneFile(undated, other) {
		return false
	}
	if !beginAlike(undated, other) || !endAlike(undated, other) || twoRuns(undated, other) {
		return false
	}
	a := undated.Stepping().Length()
	b := other.Stepping().Length()
	slack := time.Duration(untimedShare*float64(max(a, b))) + 2*max(undated.gap, other.gap)
	return min(a, b) > 0 && (a-b).Abs() <= slack && !likenessOf(undated, other).otherLosses()
}

// rivals reports whether two sets each have a run of their own over the same steps, as the runs of a sweep do.
func (s *set) rivals(other *set) bool {
	for _, a := range s.runs {
		for _, b := range other.runs {
			alike := a.Format == b.Format && !inOneFile(a, b) && beginAlike(a, b)
			if alike && eitherUndated(a, b) && !areTwins(a, b) {
				return true
			}
		}
	}
	return false
}

// isSameUndatedProgram is isSameProgram where nothing says which of the two came first.
func isSameUndatedProgram(a, b *member) bool {
	_, aResumed := a.resume(b.stride)
	_, bResumed := b.resume(a.stride)
	switch {
	case aResumed && !beginAlike(a, b), bResumed:
		return true
	case inOneFile(a, b):
		return false // the file's own rule knows their order
	case a.Format != b.Format:
		return !likenessOf(a, b).otherLosses()
	default:
		samePlace := a.rankless == b.rankless && a.Host == b.Host
		return a.failed() || b.failed() || samePlace
	}
}

// undatedScopes are where an earlier attempt is looked for. With no times to bear it out, it must lie near.
var undatedScopes = scopes[:len(scopes)-1]

// joinUndatedContinuations joins a run that begins past the first step to the one that stopped there,
// where either has no date.
func (g *grouper) joinUndatedContinuations() {
	if len(g.undated) == 0 {
		return
	}
	all := slices.SortedStableFunc(slices.Values(g.stepped()), byFirstStep)
	indexes := make([]map[string][]*member, len(undatedScopes))
	for i, where := range undatedScopes {
		indexes[i], _ = indexBy(all, func(m *member, add func(string)) { add(where.key(m)) })
	}
	for _, logs := range firstAttempts(all) {
		for i, where := range undatedScopes {
			if slices.ContainsFunc(logs, func(m *member) bool { return where.continueUndated(m, indexes[i][where.key(m)]) }) {
				break
			}
		}
	}
}

// firstAttempts returns, for each set that begins with a resume, the logs of that attempt.
// The members are in order of first step.
func firstAttempts(members []*member) (attempts [][]*member) {
	index := map[*set]int{}
	for _, m := range members {
		i, seen := index[m.set()]
		switch {
		case m.isExport():
			attempts = append(attempts, []*member{m})
		case !seen:
			index[m.set()] = len(attempts)
			attempts = append(attempts, []*member{m})
		case beginAlike(attempts[i][0], m):
			attempts[i] = append(attempts[i], m)
		}
	}
	return slices.DeleteFunc(attempts, func(logs []*member) bool {
		_, resumed := logs[0].resume(1)
		return !resumed
	})
}

// continueUndated joins m to the candidate that fits best, unless another fits as well. It reports whether any fits.
func (where scope) continueUndated(m *member, candidates []*member) bool {
	var best, rival *member
	var top []int64
	for _, earlier := range candidates {
		if byFirstStep(earlier, m) >= 0 {
			break
		}
		if !eitherUndated(earlier, m) || earlier.set() == m.set() || !stoppedWhereResumed(earlier, m) {
			continue
		}
		if !where.fits(earlier, m) || earlier.set().conflicts(m.set()) || startsAtOtherLoss(earlier, m) {
			continue
		}
		score := evidenceOfResume(earlier, m)
		switch order := slices.Compare(score, top); {
		case order > 0:
			best = earlier
			top = score
			rival = nil
		case order == 0 && earlier.set() != best.set():
			rival = earlier
		}
	}
	switch {
	case best == nil:
		return false
	case rival != nil:
		m.mayContinue = [2]*member{best, rival}
	case best.unrotated == m.unrotated && m.Started == 0 && m.Head[0].Step > best.Last.Step:
		join(best, m, Rotated)
	default:
		join(best, m, where.rule)
	}
	return true
}

// stoppedWhereResumed tells a restart from a branch off an old checkpoint, whose trunk is no lost work.
func stoppedWhereResumed(earlier, m *member) bool {
	resume, _ := m.resume(earlier.stride)
	reached := earlier.set().highest
	if earlier.set().exported {
		reached = earlier.Highest
	}
	redone := reached - resume
	atLastSave := earlier.Saved > 0 && (resume == earlier.Saved || resume == earlier.Saved+1)
	overtakes := redone <= resume && m.set().highest > reached
	slack := unlogged(earlier, m)
	lossIsPlausible := redone <= slack || atLastSave || overtakes
	return redone >= -slack && lossIsPlausible
}

// startsAtOtherLoss reports whether none of m's first losses is near those that the earlier run had about there.
func startsAtOtherLoss(earlier, m *member) bool {
	i, _ := earlier.findSample(m.Head[0].Step)
	compared := false
	for _, before := range earlier.samples[max(i-2, 0):min(i+2, len(earlier.samples))] {
		for _, after := range m.Head {
			low := min(before.Loss, after.Loss)
			high := max(before.Loss, after.Loss)
			if low > 0 && high <= lossFactor*low {
				return false
			}
			compared = compared || low > 0
		}
	}
	return compared
}
