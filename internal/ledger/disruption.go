package ledger

import (
	"time"

	"chiphours/internal/event"
)

// rollback is the finished work that one disruption undid.
type rollback struct {
	steps int64
	times []event.Interval
}

// rollBack decides which steps were kept. It returns what the disruption after
// each attempt undid.
func (p *painter) rollBack() []rollback {
	rollbacks := make([]rollback, len(p.plans))
	// kept holds the attempts of this run that still have kept steps, in rising order.
	var kept []*plan
	for i := range p.plans {
		plan := &p.plans[i]
		if plan.rerun {
			kept = nil
		}
		plan.keptBelow, plan.keptUntil = plan.done, plan.doneAt
		if len(plan.records) > 0 && plan.resume != event.NoStep {
			kept = append(kept, plan)
		}
		for resume := plan.nextResume; resume != event.NoStep && len(kept) > 0; kept = kept[:len(kept)-1] {
			top := kept[len(kept)-1]
			if below := max(resume, top.resume); below < top.keptBelow {
				until := min(p.timeAt(top, below), top.keptUntil)
				rollbacks[i].steps += top.keptBelow - below
				rollbacks[i].times = append(rollbacks[i].times, interval(until, top.keptUntil))
				top.keptBelow, top.keptUntil = below, until
			}
			if top.resume < resume {
				break
			}
		}
	}
	return rollbacks
}

func (p *painter) describeDisruptions(rollbacks []rollback) {
	// guessed[i] says whether the next resume step after attempt i is a guess.
	guessed := make([]bool, len(p.plans))
	for i := len(p.plans) - 2; i >= 0; i-- {
		next := &p.plans[i+1]
		guessed[i] = next.resumeGuess || next.resume == event.NoStep && guessed[i+1]
	}
	var up event.Time
	var reached int64
	for i := 0; i+1 < len(p.plans); i++ {
		plan, next := &p.plans[i], &p.plans[i+1]
		if next.rerun {
			p.warn("attempt %d starts again from the first step after a clean end, so it counts as a rerun: nothing before it is lost, and the gap is left out", i+2)
			continue
		}
		d := Disruption{At: plan.last, Attempt: i, ResumedStep: p.Attempts[i+1].FirstStep}
		for _, undone := range append(rollbacks[i].times, interval(plan.doneAt, plan.abandonedAt)) {
			d.LostWork += p.Timeline.Sum(undone)[LostProgress]
		}

		// Under a stride, steps may have run after the last line or before the next.
		stopped := plan.clean() && plan.saved+1 >= plan.done
		coarse := len(plan.records) > 0 && (plan.stride > 1 && !stopped || guessed[i])
		if len(plan.records) > 0 {
			reached = max(reached, plan.done+plan.stride)
		}
		if len(plan.records) == 0 && plan.onlyScheduled() && plan.nextResume > max(reached, 1) && !guessed[i] {
			p.warn("attempt %d has no log, yet training resumed at step %d; if it trained and its log was overwritten (Slurm: --open-mode=append), the goodput is too low", i+1, plan.nextResume)
		} else if redone := rollbacks[i].steps; plan.nextResume != event.NoStep && (redone > 0 || !coarse) {
			d.StepsRedone, d.RedoneIsLowerBound = &redone, coarse
		}

		down := plan.last
		if len(plan.records) > 0 {
			down = plan.records[plan.finished()].start
		}
		down, up = max(down, up), p.backUp(i+1)
		d.Downtime = p.Timeline.Sum(interval(down, up))
		for _, c := range []Category{Productive, LostProgress, CheckpointSave, Custom} {
			d.Downtime[c] = 0
		}
		p.Disruptions = append(p.Disruptions, d)
	}
}

// minInterleavings is how many unexplained falls of the step are too many for chance.
const minInterleavings = 3

// doubtRestarts warns where the step keeps falling with no start, and no more time than a step takes.
func (p *painter) doubtRestarts() {
	count := 0
	for i := 1; i < len(p.plans); i++ {
		before, a := &p.plans[i-1], &p.plans[i]
		if a.starts == [event.OriginCount]event.Time{} && !a.waited && !a.reinitialized && a.stepped() && before.stepped() && a.firstStep.Time.Sub(before.last) < p.IdealStepTime()*time.Duration(max(a.stride, 1)) {
			count++
		}
	}
	if count >= minInterleavings {
		p.warn("the step falls back %d times with no time for a restart; if two runs share this job's name, these figures are wrong: give each its own with --job", count)
	}
}

// backUp returns when an attempt had got going, or was last heard of trying.
func (p *painter) backUp(i int) event.Time {
	switch plan := &p.plans[i]; {
	case len(plan.records) > 0:
		return p.clock.move(plan.records[0].start, plan.startup)
	case i+1 == len(p.plans):
		return p.End
	default:
		return plan.last
	}
}
