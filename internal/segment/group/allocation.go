package group

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file joins what ran under one Slurm id, and gives the scheduler's records to their logs.

func (g *grouper) joinAllocations() {
	recorded, _ := indexBy(g.records, func(m *member, add func(string)) {
		for _, id := range m.Allocations {
			add(id)
		}
	})
	_, lists := indexBy(g.members, func(m *member, add func(string)) {
		for _, id := range m.Allocations {
			add(id)
		}
		if len(m.Allocations) > 0 || len(recorded) == 0 {
			return
		}
		for _, id := range m.IDsInName() {
			if slices.ContainsFunc(recorded[id], func(record *member) bool { return record.holds(m) }) {
				add(id)
			}
		}
	})
	for _, list := range lists {
		joinUnderOneID(list, SameAllocation, isSameProgram)
	}
}

// joinUnderOneID sorts out the members that share an id. Ids are used again,
// other clusters have the same ones, and one allocation can run several jobs.
func joinUnderOneID(list []*member, rule Rule, isSame func(earlier, m *member) bool) {
	if len(list) < 2 {
		return
	}
	var stepping, stepless, records []*member
	for _, m := range list {
		switch {
		case m.Quality == segment.Scheduler:
			records = append(records, m)
		case m.Stepped():
			stepping = append(stepping, m)
		default:
			stepless = append(stepless, m)
		}
	}
	joinInTurn(stepping, rule, isSame)
	joinInTurn(records, rule, isSameSlurmJob)

	var left []*member
	for _, m := range stepless {
		if owner := closestOf(m, nearest(stepping, m)); owner != nil {
			join(owner, m, rule)
		} else {
			left = append(left, m)
		}
	}
	joinInTurn(left, rule, withinRequeue)

	logs := slices.DeleteFunc(slices.Clone(list), func(m *member) bool { return m.Quality == segment.Scheduler })
	for _, record := range records {
		record.attachTo(logs, rule)
	}
}

// joinInTurn joins each member to the latest one before it that it fits.
func joinInTurn(list []*member, rule Rule, fits func(earlier, m *member) bool) {
	for i, m := range list {
		var tried *set
		for _, earlier := range slices.Backward(list[max(i-maxCandidates, 0):i]) {
			if earlier.set() == m.set() {
				join(earlier, m, rule)
				break
			}
			if earlier.set() == tried { // only a job's latest attempt can be followed
				continue
			}
			tried = earlier.set()
			if !tried.conflicts(m.set()) && fits(earlier, m) {
				join(earlier, m, rule)
				break
			}
		}
	}
}

func withinRequeue(a, b *member) bool {
	return a.life().Start == 0 || b.life().Start == 0 || distance(a, b) <= requeueWithin
}

// isSameProgram holds for the ranks of an attempt, its several kinds of log, and the attempts of a requeued job.
func isSameProgram(earlier, m *member) bool {
	if eitherUndated(earlier, m) {
		return isSameUndatedProgram(earlier, m)
	}
	if !withinRequeue(earlier, m) || earlier.set().ranAgainst(m.set(), inStep) {
		return false
	}
	if !m.follows(earlier) || earlier.Format != m.Format && zonesMayDiffer(earlier, m) {
		return true
	}
	if _, resumed := m.resume(earlier.stride); resumed {
		return true
	}
	// From scratch, it may be the next run of a sweep, or another cluster's job.
	samePlace := earlier.rankless == m.rankless && earlier.Host == m.Host
	return !earlier.completed() && (earlier.failed() || samePlace)
}

// isSameSlurmJob holds for one record in two dumps, and for the records of a requeued job.
func isSameSlurmJob(earlier, m *member) bool {
	if segment.Conflicts(earlier.NameHint, m.NameHint) || !withinRequeue(earlier, m) {
		return false
	}
	if earlier.life().Start == 0 || m.life().Start == 0 {
		return true
	}
	if earlier.Started != 0 && m.Started != 0 && sameMoment(earlier, m) {
		return true
	}
	bothSubmitted := earlier.Submitted != 0 && m.Submitted != 0
	if earlier.Started == 0 { // it was still waiting when its dump was made
		return !bothSubmitted || lag(earlier, m, earlier.Submitted, m.Submitted) == 0
	}
	if earlier.Ended == 0 { // it was still running, and has been requeued if m came after
		return m.start() >= earlier.life().End
	}
	if m.start() < earlier.Ended && m.Started != 0 || earlier.completed() {
		return false
	}
	return !bothSubmitted || m.Submitted >= earlier.Submitted && m.Submitted.Sub(earlier.Ended) <= resubmitWithin
}

// sameMoment reports whether two records have the same start, in whatever zone each dump shows it.
func sameMoment(a, b *member) bool {
	if a.Clock.ZoneUnknown == b.Clock.ZoneUnknown {
		return a.Started == b.Started
	}
	return lag(a, b, a.Started, b.Started) == 0
}

// closestOf returns the stepping member that a stepless one under the same id belongs with, or nil.
func closestOf(m *member, candidates []*member) (best *member) {
	var top []int64
	for _, other := range candidates {
		if other.set().conflicts(m.set()) || !withinRequeue(other, m) || segment.Conflicts(other.creation, m.creation) {
			continue
		}
		// Another cluster's job can have the id: it is told by lying elsewhere, at another time.
		elsewhere := !sameFolder(m.place, other.place) && m.rankless != other.rankless
		if elsewhere && m.life().Start != 0 && distance(other, m) > streamsWithin {
			continue
		}
		apart := time.Duration(0)
		if m.life().Start != 0 {
			apart = m.lifeBeside(other).Distance(other.life())
		}
		score := []int64{int64(closeness(m.place, other.place)), -int64(apart), int64(other.order)}
		if best == nil || slices.Compare(score, top) > 0 {
			best = other
			top = score
		}
	}
	return best
}

// holds reports whether a log can have been written during a record's allocation.
func (m *member) holds(log *member) bool {
	if log.undated && m.Started != 0 && m.Ended > segment.Undated {
		return log.Span.Length() <= m.Span.Length()+together
	}
	if m.life().Start == 0 || log.life().Start == 0 {
		return true
	}
	if m.Ended == 0 && log.start() >= m.start() { // its dump may be old
		return distance(m, log) <= requeueWithin
	}
	return distance(m, log) <= together
}

// attachTo gives a record to the job that ran in its allocation, unless several did.
func (m *member) attachTo(logs []*member, rule Rule) {
	owners := m.ownersAmong(logs, func(log *member) bool { return m.holds(log) })
	if len(owners) > 1 { // another zone is allowed for only where nothing fits without it
		inside := m.ownersAmong(logs, func(log *member) bool { return log.life().Distance(m.life()) == 0 })
		if len(inside) > 0 {
			owners = inside
		}
	}
	if len(owners) > 1 { // each cluster's dump may lie with its own logs
		beside := m.ownersAmong(logs, func(log *member) bool {
			return m.holds(log) && (sameFolder(log.place, m.place) || log.below(m.place))
		})
		if len(beside) > 0 {
			owners = beside
		}
	}
	switch {
	case len(owners) == 1:
		join(owners[0], m, rule)
	case len(owners) > 1:
		m.shared = !m.set().stepped()
	}
}

// ownersAmong returns a member of each set that fits, up to two. Those with steps leave no room for others.
func (m *member) ownersAmong(logs []*member, fits func(*member) bool) (owners []*member) {
	for _, stepped := range []bool{true, false} {
		for _, log := range logs {
			known := len(owners) > 0 && owners[0].set() == log.set()
			isCandidate := !known && log.set().stepped() == stepped
			if !isCandidate || log.set().conflicts(m.set()) || !fits(log) {
				continue
			}
			if owners = append(owners, log); len(owners) == 2 {
				return owners
			}
		}
		if len(owners) > 0 {
			return owners
		}
	}
	return nil
}

// attachRecordsByTime serves logs that name no allocation. A record must be the
// only one that began shortly before the log and ended shortly after it, and fit no other job.
func (g *grouper) attachRecordsByTime() {
	free := slices.DeleteFunc(slices.Clone(g.records), func(m *member) bool { return m.Started == 0 || m.set().stepped() })
	if len(free) == 0 {
		return
	}
	identified := map[*set]bool{}
	for _, m := range g.members {
		if m.Quality != segment.Scheduler && (len(m.Allocations) > 0 || m.Kube != nil) {
			identified[m.set()] = true
		}
	}
	var pairs [][2]*member
	claims := map[*member]map[*set]bool{}
	for _, log := range g.stepping {
		if identified[log.set()] || log.link.Rule == SameAllocation {
			continue
		}
		for _, record := range recordsDuring(log, free) {
			if claims[record] == nil {
				claims[record] = map[*set]bool{}
			}
			claims[record][log.set()] = true
			pairs = append(pairs, [2]*member{log, record})
		}
	}
	for _, pair := range pairs {
		if log, record := pair[0], pair[1]; len(claims[record]) == 1 && !record.set().stepped() {
			join(log, record, FitsAllocation)
		}
	}
}

// RecordStarts is when a record must start to be tried for a log that has steps and no id.
func RecordStarts(log *segment.Summary) event.Interval {
	return event.Interval{Start: log.Span.Start.Add(-setUpWithin), End: log.Last.Time}
}

// TooManyRecords is how many, starting then, leave such a log with none of them.
const TooManyRecords = maxCandidates + 1

// recordsDuring returns the records that cover a log from end to end, one after
// another. It returns none if two fit at the same time.
func recordsDuring(log *member, records []*member) (chain []*member) {
	from, _ := slices.BinarySearchFunc(records, log.start().Add(-setUpWithin), func(m *member, t event.Time) int {
		return cmp.Compare(m.Started, t)
	})
	for _, record := range records[from:min(from+maxCandidates, len(records))] {
		if record.Started > log.Last.Time {
			return coverAll(chain, log)
		}
		tooFew := record.Accelerators != 0 && record.Accelerators < log.Accelerators
		if tooFew || record.set().conflicts(log.set()) {
			continue
		}
		opens := record.Started.Sub(log.start()) <= time.Second
		overruns := record.Ended != 0 && record.Ended.Sub(log.life().End) > tearDownWithin
		before := record.Ended != 0 && record.Ended < log.Head[0].Time
		n := len(chain)
		followsChain := n > 0 && chain[n-1].Ended != 0 && record.Started >= chain[n-1].Ended
		// Records are in whole seconds, so another job's may seem to start before the log's last step.
		isNextJob := followsChain && coverAll(chain, log) != nil
		switch {
		case overruns, before, isNextJob:
		case n == 0 && opens, followsChain:
			chain = append(chain, record)
		case n > 0 && record.creation != nil && chain[n-1].creation == record.creation:
			chain = append(chain, record)
		case n > 0 && sameMoment(chain[n-1], record) && chain[n-1].set() == record.set():
		case n > 0:
			return nil
		}
	}
	if from+maxCandidates < len(records) { // among so many, a fit is chance
		return nil
	}
	return coverAll(chain, log)
}

// coverAll returns the records if the last of them lasts until the log's last step.
func coverAll(chain []*member, log *member) []*member {
	if n := len(chain); n == 0 || chain[n-1].Ended != 0 && chain[n-1].Ended.Sub(log.Last.Time) < -time.Second {
		return nil
	}
	return chain
}
