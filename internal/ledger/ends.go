package ledger

import (
	"sort"
	"time"

	"chiphours/internal/event"
)

// This file accounts for the two ends of an attempt, where records are missing or cut short.

// planFront finds where an attempt's steps began, and its start-up.
func (p *painter) planFront(i int) {
	plan := &p.plans[i]
	if len(plan.records) == 0 {
		return
	}
	first := plan.records[0]
	plan.began = first.start
	usual := plan.usualAt(0)
	if plan.finished() > 0 {
		plan.startup = usual.excess(first.net, plan.steps(0))
	}
	if !plan.stepped() || plan.resume >= first.step {
		return
	}
	// Nothing shows when the steps before the first line began: they get the usual time.
	if !usual.known {
		usual.perStep = p.roughStepTime
	}
	earliest := plan.start
	if i > 0 && plan.start == first.start {
		earliest = p.plans[i-1].last
	}
	lead := min(usual.timeFor(first.step-plan.resume), p.clock.between(earliest, first.start))
	plan.began = max(p.clock.move(first.start, -lead), earliest)
	plan.start = min(plan.start, plan.began)
}

// planTail accounts for an attempt's last record, which has no successor.
func (p *painter) planTail(i int) {
	plan := &p.plans[i]
	if len(plan.records) == 0 {
		plan.done = plan.resume
		return
	}
	k := plan.finished()
	tail, usual := plan.records[k], plan.usualAt(k)
	limit, seen, running := plan.ended, plan.last, false
	if limit == 0 && i+1 < len(p.plans) {
		limit = p.plans[i+1].start
	} else if limit == 0 {
		limit, seen, running = p.End, p.End, true
	}
	room, lived := p.clock.between(tail.start, limit), p.clock.between(tail.start, seen)

	plan.done = plan.knownDone(usual, room)
	steps := plan.done - tail.step
	var work time.Duration
	switch {
	case steps > 0 && usual.known:
		work = min(usual.timeFor(steps), room)
		if k == 0 {
			plan.startup = max(min(lived, room)-work, 0)
		}
	case steps > 0:
		work = room
		if limit > seen {
			p.warn("attempt %d has too few steps to tell the step time, so all the time until the next attempt was given to its last step", i+1)
		}
	}
	if k == 0 {
		work += plan.startup
	}
	plan.doneAt = p.clock.move(tail.start, work)
	plan.abandonedAt = plan.doneAt
	if plan.clean() {
		return
	}
	covered := max(steps, plan.stride)
	if plan.merged {
		covered = max(covered, int64(plan.model.length())*plan.stride)
	}
	if over := usual.stall(lived, covered, p.options.StallAfter); over > 0 {
		plan.finalStall = interval(max(p.clock.move(tail.start, lived-over), plan.doneAt), seen)
	}
	if !running && steps < covered {
		plan.abandonedAt = max(seen, plan.doneAt)
	}
}

// knownDone returns the first step that is not known to have run.
func (p *plan) knownDone(u usual, room time.Duration) int64 {
	tail := p.records[p.finished()]
	if p.resume == event.NoStep {
		return tail.step
	}
	done := max(tail.step, p.saved+1, p.nextResume)
	switch {
	case p.stepped() && p.lastStep.Kind == event.StepEnd:
		done = max(done, p.lastStep.NextStep())
	case p.stepped() && p.clean():
		// A clean end promises the last step logged, and as much of its stride as fits.
		promised := p.lastStep.Step + p.stride
		if u.known && u.perStep > 0 {
			promised = min(promised, tail.step+int64((room+u.perStep/2)/u.perStep))
		}
		done = max(done, promised, p.lastStep.Step+1)
	}
	return done
}

// timeAt returns when the attempt began the given step, pro rata inside a record.
func (p *painter) timeAt(plan *plan, step int64) event.Time {
	switch first := plan.records[0]; {
	case step <= plan.resume:
		return plan.began
	case step >= plan.done:
		return plan.doneAt
	case step < first.step:
		lead := p.clock.between(plan.began, first.start)
		return p.clock.move(plan.began, scale(lead, step-plan.resume, first.step-plan.resume))
	}
	k := sort.Search(len(plan.records), func(k int) bool { return plan.records[k].step > step }) - 1
	r, next := plan.records[k], record{start: plan.doneAt, step: plan.done}
	if k < plan.finished() {
		next = plan.records[k+1]
	}
	if step == r.step {
		return r.start
	}
	if k == 0 {
		r.start = p.clock.move(r.start, plan.startup)
	}
	work := p.clock.between(r.start, next.start)
	if j, found := sort.Find(len(plan.stalls), func(j int) int { return k - plan.stalls[j].record }); found && plan.paused[k] == 0 {
		work -= plan.stalls[j].length
	}
	return min(p.clock.move(r.start, scale(max(work, 0), step-r.step, next.step-r.step)), next.start)
}

// stepAt returns the first step that the attempt had not finished at t.
func (p *plan) stepAt(t event.Time) int64 {
	if t >= p.doneAt {
		return p.done
	}
	if k := p.recordAt(t); k >= 0 {
		return p.records[k].step
	}
	return p.resume
}
