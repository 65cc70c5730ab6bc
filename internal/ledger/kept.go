package ledger

import (
	"sort"
	"time"

	"chiphours/internal/event"
)

// This file decides whose steps each attempt goes on from, and so which steps were kept.

// rollback is the finished work that one disruption undid.
type rollback struct {
	steps int64
	times []event.Interval
}

// resolveTails accounts for the last record of every attempt. The order matters:
// what an attempt is known to have done depends on whether the next goes on
// from it, and that on what the earlier ones did.
func (p *painter) resolveTails() {
	// furthest holds the attempts of this run that no later one has caught up with.
	var furthest []int
	for i := range p.attempts {
		a := &p.attempts[i]
		if a.rerun {
			furthest = furthest[:0]
		}
		p.findTakeUp(i, furthest)
		p.resolveTail(i)
		if a.resume == event.NoStep {
			continue
		}
		for len(furthest) > 0 && p.attempts[furthest[len(furthest)-1]].done <= a.done {
			furthest = furthest[:len(furthest)-1]
		}
		furthest = append(furthest, i)
	}
}

// findTakeUp decides whether the attempt that resumes after attempt i goes on
// from an earlier one instead: the latest that reached its resume step.
func (p *painter) findTakeUp(i int, furthest []int) {
	a := &p.attempts[i]
	if a.resume == event.NoStep || a.nextResume == event.NoStep {
		return
	}
	next := &p.attempts[a.next]
	reached := sort.Search(len(furthest), func(j int) bool { return p.attempts[furthest[j]].done < next.resume })
	if reached == 0 {
		return
	}
	lowest := next.resume
	if next.resumeGuess && !next.logsStepEnds() { // it may have resumed before its first line
		lowest -= next.firstStride - 1
	}
	if !p.mayHaveReached(i, lowest) {
		a.passedOver = true
		next.takesUp = true
		next.source = furthest[reached-1]
	}
}

// mayHaveReached reports whether attempt i, at its usual pace, had the time to
// reach a step before the job next resumed. With no usual pace it may have.
func (p *painter) mayHaveReached(i int, step int64) bool {
	a := &p.attempts[i]
	from := record{start: a.start, step: a.resume}
	if len(a.records) > 0 {
		from = a.records[a.finished()]
	}
	shown := max(from.step, a.saved)
	if a.stepped() {
		shown = max(shown, a.lastStep.Step)
	}
	if step <= shown+1 {
		return true
	}
	usual := a.usualAt(a.finished())
	if !usual.known {
		return true
	}
	room := p.clock.between(from.start, p.limitOf(i))
	// The attempts in between show no steps, but their logs may be missing.
	for j := i + 1; j < a.next; j++ {
		room += p.clock.between(p.attempts[j].start, p.limitOf(j))
	}
	return usual.timeFor(step-1-from.step) <= room
}

// findKept follows each run back from its last attempt, through those that it
// went on from. The steps of the attempts that this passes over are all lost.
func (p *painter) findKept() {
	var needed int64
	var source int
	for i := len(p.attempts) - 1; i >= 0; i-- {
		a := &p.attempts[i]
		if a.nextResume == event.NoStep {
			needed = a.done
			source = i
		}
		if a.resume == event.NoStep {
			a.keptInTheEnd = a.done
			continue
		}
		if i > source {
			a.keptInTheEnd = a.resume
			continue
		}
		a.keptInTheEnd = min(max(needed, a.resume), a.done)
		needed = min(needed, a.resume)
		if a.takesUp {
			source = a.source
		}
	}
}

// rollBack marks the steps that were not kept as lost. It returns what the
// disruption after each attempt undid.
func (p *painter) rollBack() []rollback {
	p.findKept()
	rollbacks := make([]rollback, len(p.attempts))
	// standing holds the attempts of this run that may yet lose steps, in order.
	var standing []int
	for i := range p.attempts {
		a := &p.attempts[i]
		if a.rerun {
			standing = standing[:0]
		}
		a.keptBelow = a.done
		a.keptUntil = a.doneAt
		if len(a.records) > 0 && a.resume != event.NoStep {
			standing = append(standing, i)
		}
		if a.nextResume == event.NoStep {
			continue
		}
		next := &p.attempts[a.next]
		for len(standing) > 0 {
			top := standing[len(standing)-1]
			from := next.resume
			if next.takesUp && top > next.source {
				from = p.attempts[top].resume
			}
			p.undo(&p.attempts[top], from, &rollbacks[i])
			if p.attempts[top].resume < from {
				break
			}
			standing = standing[:len(standing)-1]
		}
	}
	return rollbacks
}

// undo moves an attempt's steps from a given one on into r, except those that a later attempt takes up.
func (p *painter) undo(a *attempt, from int64, r *rollback) {
	from = max(from, a.keptInTheEnd)
	if from >= a.keptBelow {
		return
	}
	since := min(p.timeAt(a, from), a.keptUntil)
	r.steps += a.keptBelow - from
	r.times = append(r.times, interval(since, a.keptUntil))
	a.keptBelow = from
	a.keptUntil = since
}

// workUndone is the lost progress within r.
func (r rollback) workUndone(t Timeline) (sum time.Duration) {
	for _, undone := range r.times {
		sum += t.Sum(undone)[LostProgress]
	}
	return sum
}
