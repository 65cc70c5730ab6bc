package ledger

import (
	"sort"
	"time"

	"chiphours/internal/event"
)

// This file accounts for the two ends of an attempt, where records are missing or cut short.

// resolveFront finds where an attempt's steps began, and its start-up.
func (p *painter) resolveFront(i int) {
	a := &p.attempts[i]
	if len(a.records) == 0 {
		return
	}
	first := a.records[0]
	a.began = first.start
	usual := a.usualAt(0)
	a.findStartup(usual)
	if !a.stepped() || a.resume >= first.step {
		return
	}
	// Nothing shows when the steps before the first line began: they get the usual time.
	if !usual.known {
		usual.perStep = p.roughStepTime
	}
	earliest := a.start
	if i > 0 && a.start == first.start {
		earliest = p.attempts[i-1].last
	}
	lead := min(usual.timeFor(first.step-a.resume), p.clock.between(earliest, first.start))
	a.began = max(p.clock.move(first.start, -lead), earliest)
	a.start = min(a.start, a.began)
}

// limitOf returns the instant after which attempt i cannot have run.
func (p *painter) limitOf(i int) event.Time {
	switch {
	case p.attempts[i].ended != 0:
		return p.attempts[i].ended
	case i+1 < len(p.attempts):
		return p.attempts[i+1].start
	default:
		return p.End
	}
}

// resolveTail accounts for an attempt's last record, which no later one ends. The steps that are known to have run get
// their usual time. Unless the attempt ended cleanly, the time after them is a stall or abandoned work.
func (p *painter) resolveTail(i int) {
	a := &p.attempts[i]
	if len(a.records) == 0 {
		a.done = a.resume
		return
	}
	k := a.finished()
	tail := a.records[k]
	usual := a.usualAt(k)
	limit := p.limitOf(i)
	room := p.clock.between(tail.start, limit)

	known := a.knownDone(usual, room, limit)
	a.done = known.step
	steps := a.done - tail.step
	var work, startup time.Duration
	switch {
	case steps > 0 && usual.known:
		work = min(usual.timeFor(steps), room)
		if k == 0 {
			startup = max(p.clock.between(tail.start, min(a.last, limit))-work, 0)
			a.startup[0] = startup
		}
	case steps > 0:
		work = p.clock.between(tail.start, min(known.at, limit))
		if known.at > a.last {
			p.warnOfAttempt("attempt %d has too few steps to tell the step time, "+
				"so all the time until the next attempt was given to its last step", i+1)
		}
	}
	a.doneAt = p.clock.move(tail.start, startup+work)
	a.abandonedAt = a.doneAt
	if a.clean() {
		return
	}

	running := a.ended == 0 && i+1 == len(p.attempts)
	seen := a.last
	if running {
		seen = p.End
	}
	covered := max(steps, a.stride)
	if a.merged {
		covered = max(covered, int64(a.model.length())*a.stride)
	}
	if usual.known {
		lived := p.clock.between(tail.start, seen)
		if over := usual.stall(max(lived-startup, 0), covered, p.options.StallAfter); over > 0 {
			a.finalStall = interval(max(p.clock.move(tail.start, lived-over), a.doneAt), seen)
		}
	} else if a.didSteps() && p.clock.between(a.doneAt, seen) > p.options.StallAfter {
		a.finalStall = interval(a.doneAt, seen)
	}
	if !running && steps < covered {
		a.abandonedAt = max(seen, a.doneAt)
	}
}

// didSteps reports whether any step of the attempt is known to have run.
func (a *attempt) didSteps() bool { return a.resume != event.NoStep && a.done > a.resume }

// progress says that the steps below step had run by a time, which is zero if not known.
type progress struct {
	step int64
	at   event.Time
}

// or returns whichever reaches further; of equals, the one that shows it sooner.
func (a progress) or(b progress) progress {
	sooner := a.at == 0 || b.at != 0 && b.at < a.at
	if b.step > a.step || b.step == a.step && sooner {
		return b
	}
	return a
}

// knownDone returns the first step that is not known to have run, and when the steps before it had.
func (a *attempt) knownDone(u usual, room time.Duration, limit event.Time) progress {
	tail := a.records[a.finished()]
	done := progress{tail.step, tail.start}
	if a.resume == event.NoStep {
		return done
	}
	saved := progress{step: a.saved + 1}
	if a.savedAt > tail.start { // an earlier save says nothing of how long the steps took
		saved.at = a.savedAt
	}
	done = done.or(saved)
	if !a.passedOver {
		done = done.or(progress{a.nextResume, limit})
	}
	switch {
	case a.stepped() && a.lastStep.Kind == event.StepEnd:
		done = done.or(progress{a.lastStep.NextStep(), a.lastStep.Time})
	case a.stepped() && a.clean():
		// A clean end promises the last step logged, and as much of its stride as fits.
		promised := a.lastStep.Step + a.stride
		if u.known && u.perStep > 0 {
			promised = min(promised, tail.step+int64((room+u.perStep/2)/u.perStep))
		}
		done = done.or(progress{max(promised, a.lastStep.Step+1), limit})
	}
	if done.at == 0 && a.savedAt == 0 { // only an undated save shows them
		done.at = a.last
	}
	return done
}

// timeAt returns when the attempt began the given step, pro rata inside a record.
func (p *painter) timeAt(a *attempt, step int64) event.Time {
	switch first := a.records[0]; {
	case step <= a.resume:
		return a.began
	case step >= a.done:
		return a.doneAt
	case step < first.step:
		lead := p.clock.between(a.began, first.start)
		return p.clock.move(a.began, scale(lead, step-a.resume, first.step-a.resume))
	}
	k := sort.Search(len(a.records), func(k int) bool { return a.records[k].step > step }) - 1
	r := a.records[k]
	next := record{start: a.doneAt, step: a.done}
	if k < a.finished() {
		next = a.records[k+1]
	}
	if step == r.step {
		return r.start
	}
	r.start = p.clock.move(r.start, a.startupOf(k))
	work := p.clock.between(r.start, next.start)
	if a.paused[k] == 0 && a.startupOf(k) == 0 {
		work -= a.stallOf(k)
	}
	return min(p.clock.move(r.start, scale(max(work, 0), step-r.step, next.step-r.step)), next.start)
}

// stepAt returns the first step that the attempt had not finished at t.
func (a *attempt) stepAt(t event.Time) int64 {
	if t >= a.doneAt {
		return a.done
	}
	if k := a.recordAt(t); k >= 0 {
		return a.records[k].step
	}
	return a.resume
}
