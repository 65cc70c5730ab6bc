package group

import (
	"slices"

	"chiphours/internal/segment"
)

// This file finds the jobs of segments that have no steps: stderr, the ranks
// that print none, a library's own log, and attempts that died in their set-up.

func (g *grouper) attachStepless() {
	if len(g.stepless) == 0 {
		return
	}
	stepped := g.stepped()
	byRankless, _ := indexBy(stepped, func(m *member, add func(string)) { add(m.rankless) })
	byDir, _ := indexBy(stepped, func(m *member, add func(string)) { add(m.absoluteCheckpointDir()) })
	near := newFolderIndex(stepped)
	for _, m := range g.stepless {
		if m.set().stepped() {
			continue
		}
		namesakes := nearest(byRankless[m.rankless], m)
		sameDir := nearest(byDir[m.absoluteCheckpointDir()], m)
		if owner := closestThat(m, namesakes, isOtherStream); owner != nil {
			join(owner, m, SameStem)
		} else if owner := closestThat(m, namesakes, isOtherRank); owner != nil {
			join(owner, m, OtherRank)
		} else if owner := closestThat(m, sameDir, isFailedResume); owner != nil {
			join(owner, m, ResumesCheckpoint)
		} else if owner := attemptBefore(m, sameDir, namesakes, near.sameFolder(m)); owner != nil {
			join(owner, m, BetweenAttempts)
		} else if owner := near.only(m, func(other *member) bool { return liesBeside(other, m) }); owner != nil {
			join(owner, m, Beside)
		}
	}
	// A job that never stepped still has its two outputs and its ranks.
	for _, list := range listsBy(g.stepless, func(m *member) string { return m.rankless }) {
		list = slices.DeleteFunc(list, func(m *member) bool { return m.set().stepped() })
		joinInTurn(list, SameStem, isOtherStream)
		joinInTurn(list, OtherRank, isOtherRank)
	}
}

// closestThat returns the candidate that fits m and is nearest to it in time, or the last if m is undated.
func closestThat(m *member, candidates []*member, fits func(owner, m *member) bool) (best *member) {
	for _, other := range candidates {
		if !fits(other, m) || other.set().conflicts(m.set()) {
			continue
		}
		if best == nil || m.life().Start == 0 || other.life().Distance(m.life()) <= best.life().Distance(m.life()) {
			best = other
		}
	}
	return best
}

// isOtherStream holds for train.err beside train.out.
func isOtherStream(owner, m *member) bool {
	differsInSuffix := owner.stem == m.stem && owner.unrotated != m.unrotated
	if !differsInSuffix || owner.Host != m.Host || twoRuns(owner, m) {
		return false
	}
	return m.life().Start == 0 || owner.life().Start == 0 || distance(owner, m) <= streamsWithin
}

// isOtherRank holds for a rank that prints only its set-up, or only how it died.
func isOtherRank(owner, m *member) bool {
	if !ofRanks(owner.place, m.place) || twoRuns(owner, m) {
		return false
	}
	return m.life().Start == 0 || distance(owner, m) <= setUpWithin
}

// isFailedResume holds for an attempt that restored the owner's checkpoint, and died before a step.
func isFailedResume(owner, m *member) bool {
	resume, resumed := m.resume(0)
	startsFromCheckpoint := resumed && m.Started != 0
	if !startsFromCheckpoint || owner.completed() || segment.Conflicts(owner.Accelerators, m.Accelerators) {
		return false
	}
	// A job that reads the checkpoints while training goes on is another job.
	overlaps := slices.ContainsFunc(owner.set().runs, func(run *member) bool {
		return run.Stepping().Clip(m.life()).Length() > 0
	})
	sideJob := overlaps || m.completed()
	stepWasReached := resume <= owner.set().highest+unlogged(owner, m)
	followsSoon := m.follows(owner) && distance(owner, m) <= resumeWithin
	return !sideJob && stepWasReached && followsSoon
}

// attemptBefore returns the attempt after which m started, if another of the
// same job comes after m, and m has their checkpoint folder or their file, or restored what the first had saved.
func attemptBefore(m *member, lists ...[]*member) *member {
	if m.Started == 0 || m.completed() {
		return nil
	}
	for _, list := range lists {
		var before *member
		for _, other := range list {
			sameFile := other.rankless == m.rankless || other.Quality == segment.Metrics && m.Quality == segment.Metrics
			sameDir := other.CheckpointDir != "" && other.CheckpointDir == m.CheckpointDir
			isRelated := sameFile || sameDir || takesUp(other, m)
			inJobOfBefore := before != nil && other.set() == before.set()
			switch {
			case !isRelated && !inJobOfBefore, segment.Conflicts(other.Accelerators, m.Accelerators):
			case m.follows(other):
				before = other
			case inJobOfBefore && other.start() >= m.Span.End:
				if !before.set().conflicts(m.set()) {
					return before
				}
			}
		}
	}
	return nil
}

// takesUp reports whether m restored what an earlier attempt had saved, as far as the two logs show that.
func takesUp(earlier, m *member) bool {
	resume, resumed := m.resume(0)
	switch {
	case earlier.Format != m.Format:
		return false
	case !resumed: // it may not say which step it restored
		return m.Checkpoints && m.shape == earlier.shape
	case earlier.Saved == 0:
		return resume <= earlier.Highest+1
	default:
		return resume == earlier.Saved || resume == earlier.Saved+1
	}
}

// liesBeside holds for what was written during the owner's attempt, and agrees with how that began and ended.
func liesBeside(owner, m *member) bool {
	if twoRuns(owner, m) && m.Started != 0 || segment.Disjoint(owner.Allocations, m.Allocations) {
		return false
	}
	if owner.set().conflictsApartFromName(m.set()) || segment.Conflicts(owner.Accelerators, m.Accelerators) {
		return false
	}
	if m.life().Start == 0 {
		return m.Checkpoints
	}
	if owner.undated {
		return false
	}
	if m.lifeBeside(owner).Distance(owner.life()) > owner.slack() && (m.Quality != segment.Instrumented || distance(owner, m) > 0) {
		return false
	}
	// A self-recorded process is a run of its own, unless it wraps a recorder that names no node.
	if m.isSelfRecorded() && owner.isSelfRecorded() {
		return false
	}
	startsLate := m.Started > owner.Head[0].Time
	endsEarly := m.Ended > segment.Undated && owner.Last.Time.Sub(m.Ended) > owner.slack()
	// One file of events can hold many attempts, each with a wrapper's start and end.
	manyAttempts := owner.Quality == segment.Instrumented && m.Name != ""
	return manyAttempts || !startsLate && !endsEarly
}

// folderIndex finds the members whose files lie in the same folder as another's, or a little above or below it.
type folderIndex struct{ in, under map[string][]*member }

func newFolderIndex(members []*member) (index folderIndex) {
	index.in, _ = indexBy(members, func(m *member, add func(string)) { add(m.folder) })
	index.under, _ = indexBy(members, func(m *member, add func(string)) { m.eachFolderAbove(add) })
	return index
}

func (index folderIndex) sameFolder(m *member) []*member { return nearest(index.in[m.folder], m) }

// only returns a member near m that fits, provided that all such are of one job.
// Those in its own folder, then those below it, leave no room for others.
func (index folderIndex) only(m *member, fits func(*member) bool) (found *member) {
	lists := [][]*member{index.in[m.folder], index.under[m.folder]}
	m.eachFolderAbove(func(folder string) { lists = append(lists, index.in[folder]) })
	for _, list := range lists {
		for _, other := range nearest(list, m) {
			if !fits(other) {
				continue
			}
			if found != nil && found.set() != other.set() {
				return nil
			}
			found = other
		}
		if found != nil {
			return found
		}
	}
	return nil
}
