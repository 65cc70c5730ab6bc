package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/report"
)

// This file words the losses inside productive time.

var losses = pace.ByLoss[categoryInfo]{
	pace.DataWait: {"data wait", "waiting for data inside steps", slowed},
	pace.Pause:    {"pauses", "steps far slower than the rest", slowed},
	pace.Slowdown: {"slowdown", "time beyond the best pace", slowed},
	pace.Unsaved:  {"unsaved", "steps after the last checkpoint", lostWork},
}

// Effective is the figure beside the headline's.
func (s summary) Effective() string {
	if s.EffectiveGoodputPercent == nil {
		return "not known"
	}
	return human.Percent(*s.EffectiveGoodputPercent)
}

func (s summary) headline() string {
	if s.GoodputPercent == nil {
		return "goodput " + s.Goodput()
	}
	return "goodput " + s.Goodput() + ", effective " + s.Effective()
}

// EffectiveYield says what parts effective goodput from goodput.
func (s summary) EffectiveYield() string {
	parts := s.paceShares()
	if len(parts) == 0 && s.Pace.SlowdownSeconds == nil {
		return "The logs show too few steps, or too unequal ones, to tell a best pace"
	}
	if len(parts) == 0 {
		return "No slowdown, pause or wait for data shows in the kept steps"
	}
	var words []string
	for _, part := range parts {
		words = append(words, part.Label+" "+human.Seconds(part.Seconds))
	}
	return "Lost inside the kept steps: " + strings.Join(words, ", ")
}

// paceShares lists the losses inside productive time, the largest first.
func (s summary) paceShares() (shares []share) {
	for loss, info := range losses {
		seconds := s.Pace.Seconds(pace.Loss(loss))
		if seconds == nil || *seconds == 0 {
			continue
		}
		row := share{
			Label: info.label, Meaning: info.meaning, Family: info.family, Inside: true,
			Seconds: *seconds, Percent: 100 * *seconds / s.TotalSeconds,
		}
		if hours, known := s.Pace.AcceleratorHours[pace.Loss(loss).String()]; known {
			row.hours = &hours
			row.cost = s.costOf(hours)
		}
		shares = append(shares, row)
	}
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return shares
}

// costOf is nil if there is no price.
func (s summary) costOf(hours float64) *float64 {
	if s.TotalCost == nil {
		return nil
	}
	if hours == 0 {
		return new(0.0)
	}
	return new(hours * *s.TotalCost / *s.TotalAcceleratorHours)
}

// maxNamedSlowdowns is how many get a sentence each.
const maxNamedSlowdowns = 3

func (s summary) paceDetails() (details []detail) {
	// That of the last attempt is already worded as its failure.
	if s.DivergedAtStep != nil && !s.endsDiverged() {
		text := "the loss or gradient is not finite from step " + human.Count(*s.DivergedAtStep) + " on"
		details = append(details, detail{"Diverged", text})
	}
	details = append(details, s.slowdownDetails()...)
	if p := s.Pace; p.Pauses != nil && *p.Pauses > 0 {
		text := fmt.Sprintf("%s of %s", human.Count(*p.Pauses), human.Seconds(*p.PauseSeconds/float64(*p.Pauses)))
		if *p.Pauses > 1 {
			text += " on average"
		}
		if p.PauseEverySteps != nil {
			text += ", every " + human.Plural(*p.PauseEverySteps, "step")
		}
		details = append(details, detail{"Pauses", text})
	}
	if s.Pace.DataWaitIsUpperBound {
		text := "at most " + human.Seconds(*s.Pace.DataWaitSeconds) + ", since the device may have been busy meanwhile"
		details = append(details, detail{"Data wait", text})
	}
	if stake := s.AtStake; stake != nil && stake.Reason != report.StakeRunning {
		extent := amounts(&stake.Seconds, stake.AcceleratorHours, stake.Cost)
		text := extent + ": the work since the last checkpoint must be redone"
		if stake.Reason == report.StakeNoCheckpoint {
			text = "up to " + extent + ": the logs show no checkpoint that holds this work"
		}
		details = append(details, detail{"At stake", text})
	}
	return details
}

func (s summary) endsDiverged() bool {
	n := len(s.Attempts)
	return n > 0 && s.Attempts[n-1].Failure != nil && s.Attempts[n-1].Failure.Kind == event.Numerical.String()
}

func (s summary) slowdownDetails() (details []detail) {
	costliest := slices.Clone(s.Pace.Slowdowns)
	slices.SortStableFunc(costliest, func(a, b report.Slowdown) int {
		return cmp.Compare(b.LostSeconds, a.LostSeconds)
	})
	for _, d := range costliest[:min(len(costliest), maxNamedSlowdowns)] {
		var began string
		if d.Start != nil {
			began = s.clock(*d.Start)
		} else {
			began = "start + " + human.Seconds(*d.StartSeconds)
		}
		details = append(details, detail{"Slowdown", fmt.Sprintf("%s from step %s (%s): steps of %s, not %s; lost %s",
			d.Kind, human.Count(d.FirstStep), began,
			human.Seconds(d.StepSeconds), human.Seconds(d.BestStepSeconds), human.Seconds(d.LostSeconds))})
	}
	var notes []string
	if more := len(s.PaceTotals.Slowdowns) - len(details); more > 0 {
		notes = append(notes, human.Plural(more, "smaller one")+" not listed")
	}
	if s.Pace.SlowdownIsUpperBound {
		notes = append(notes, "the total is an upper bound, since the batch may have grown")
	}
	if len(notes) > 0 {
		details = append(details, detail{"Slowdown", strings.Join(notes, "; ")})
	}
	return details
}

// addPaceCells adds a job's pace to its row of CSV.
func addPaceCells(add func(title, cell string), j *report.Job) {
	add("effective_seconds", page.CSVCell(j.EffectiveSeconds))
	add("effective_accelerator_hours", page.CSVCell(j.EffectiveAcceleratorHours))
	for loss := range pace.LossCount {
		add("pace."+loss.String()+"_seconds", page.CSVCell(j.Pace.Seconds(loss)))
	}
	add("pace.pause_every_steps", page.CSVCell(j.Pace.PauseEverySteps))
	add("pace.slowdown_is_upper_bound", fmt.Sprint(j.Pace.SlowdownIsUpperBound))
	add("pace.data_wait_is_upper_bound", fmt.Sprint(j.Pace.DataWaitIsUpperBound))
	var seconds, hours *float64
	if j.AtStake != nil {
		seconds = &j.AtStake.Seconds
		hours = j.AtStake.AcceleratorHours
	}
	add("at_stake.seconds", page.CSVCell(seconds))
	add("at_stake.accelerator_hours", page.CSVCell(hours))
}
