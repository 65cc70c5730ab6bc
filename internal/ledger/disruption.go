package ledger

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// describeDisruptions says, for each attempt that another follows, what work was lost and how long training was down.
func (p *painter) describeDisruptions(rollbacks []rollback) {
	// guessed[i] says whether the next resume step after attempt i is a guess.
	guessed := make([]bool, len(p.attempts))
	for i := len(p.attempts) - 2; i >= 0; i-- {
		next := &p.attempts[i+1]
		guessed[i] = next.resumeGuess || next.resume == event.NoStep && guessed[i+1]
	}
	p.Disruptions = slices.Grow(p.Disruptions, max(len(p.attempts)-1, 0))
	var up event.Time
	var reached int64
	for i := 0; i+1 < len(p.attempts); i++ {
		a := &p.attempts[i]
		next := &p.attempts[i+1]
		if next.rerun {
			p.warnOfAttempt("attempt %d starts again from the first step after a clean end, so it counts as a rerun: "+
				"nothing before it is lost, and the gap is left out", i+2)
			continue
		}
		d := Disruption{At: a.last, Attempt: i, ResumedStep: p.Attempts[i+1].FirstStep}
		d.LostWork = rollbacks[i].workUndone(p.Timeline)
		d.Undone = slices.Clip(rollbacks[i].times)
		abandoned := interval(a.doneAt, a.abandonedAt)
		if lost := p.Timeline.Sum(abandoned)[LostProgress]; lost > 0 {
			d.LostWork += lost
			d.Undone = append(d.Undone, abandoned)
		}

		// Under a stride, steps may have run after the last line or before the next.
		stopped := a.clean() && a.saved+1 >= a.done
		mayHaveRunOn := a.stride > 1 && !stopped
		hasRecords := len(a.records) > 0
		coarse := hasRecords && (mayHaveRunOn || guessed[i])
		if hasRecords {
			reached = max(reached, a.done+a.stride)
		}
		hasNoLog := !hasRecords && a.onlyScheduled()
		resumesBeyondLogs := a.nextResume > max(reached, 1) && !guessed[i]
		if hasNoLog && resumesBeyondLogs {
			p.warnOfAttempt("attempt %d has no log, yet training resumed at step %d; if it trained and its log was "+
				"overwritten (Slurm: --open-mode=append), the goodput is too low", i+1, a.nextResume)
		} else if redone := rollbacks[i].steps; a.nextResume != event.NoStep && (redone > 0 || !coarse) {
			d.StepsRedone = &redone
			d.RedoneIsLowerBound = coarse
		}

		down := a.last
		if hasRecords {
			down = a.records[a.finished()].start
		}
		down = max(down, up)
		up = p.backUp(i + 1)
		d.Down = interval(down, up)
		d.Downtime = p.Timeline.Sum(d.Down)
		for _, c := range []Category{Productive, Diverged, LostProgress, CheckpointSave, Custom} {
			d.Downtime[c] = 0
		}
		p.Disruptions = append(p.Disruptions, d)
	}
}

// HoursLostTo returns the accelerator-hours that were held in a disruption's lost work and downtime.
func (l *Ledger) HoursLostTo(d Disruption) (sum float64) {
	for _, undone := range d.Undone {
		sum += l.HoursWithin(undone)[LostProgress]
	}
	for c, hours := range l.HoursWithin(d.Down) {
		if d.Downtime[c] > 0 {
			sum += hours
		}
	}
	return sum
}

// minInterleavings is how many unexplained falls of the step are too many for chance.
const minInterleavings = 3

// warnOfInterleaving warns where the step keeps falling with no start, and no more time than a step takes.
func (p *painter) warnOfInterleaving() {
	count := 0
	ideal := time.Duration(-1) // it takes a pass over every step, so only once needed
	for i := 1; i < len(p.attempts); i++ {
		before := &p.attempts[i-1]
		a := &p.attempts[i]
		announced := a.starts != [event.OriginCount]event.Time{} || a.waited || a.reinitialized
		if announced || !a.stepped() || !before.stepped() {
			continue
		}
		if ideal < 0 {
			ideal = p.IdealStepTime()
		}
		if a.firstStep.Time.Sub(before.last) < scale(ideal, a.stride, 1) {
			count++
		}
	}
	if count >= minInterleavings {
		p.warn("the step falls back %d times with no time for a restart; if two runs share this job's name, these figures are wrong: give each its own with --job", count)
	}
}

// backUp returns when an attempt had got going, or was last heard of trying.
func (p *painter) backUp(i int) event.Time {
	switch a := &p.attempts[i]; {
	case len(a.records) > 0:
		k := a.lastStartup()
		return p.clock.move(a.records[k].start, a.startup[k])
	case i+1 == len(p.attempts):
		return p.End
	default:
		return a.last
	}
}
