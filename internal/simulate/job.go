// Package simulate plays training jobs whose truth is known, and prints them as frameworks would. Only tests use it.
package simulate

import "time"

// The usual job has 100 steps of 10 s, from step 1. An attempt takes 40 s to set
// up, of which 5 s are a restore, and its first step takes 15 s more. A save of
// 4 s follows every 20th step. Attempts are ten minutes apart.
const (
	TotalSteps = 100
	SaveEvery  = 20
)

// Start is a Monday morning, far from any change of the clocks.
var Start = time.Date(2026, 5, 11, 8, 0, 0, 0, time.UTC)

// Attempt is how one attempt goes.
type Attempt struct {
	// Last is the last step that it finishes; zero if it dies in its set-up.
	Last int
	// Hang is the time from then until Slurm ends it for the Reason. With no reason, it ends cleanly.
	Hang   time.Duration
	Reason string
}

// TwoKills redoes steps 41-50 and 61-75, and hangs for half an hour before its second kill.
var TwoKills = []Attempt{{50, time.Second, "TIME LIMIT"}, {75, 30 * time.Minute, "PREEMPTION"}, {Last: TotalSteps}}

// Moment is something that a framework may print a line for.
type Moment struct {
	What string
	At   time.Time
	// Step is the one that ended, was saved or was restored; at the loop, the first to run.
	Step, Total int
	Seconds     float64
	Reason      string
}

// Job is the usual job, but for its fields.
type Job struct {
	Start            time.Time
	StepTime, Gap    time.Duration
	Total, SaveEvery int
	Attempts         []Attempt
}

// Play returns the moments of each attempt of the usual job.
func Play(start time.Time, attempts []Attempt) [][]Moment {
	return Job{start, 10 * time.Second, 10 * time.Minute, TotalSteps, SaveEvery, attempts}.Play()
}

// Play returns the moments of each attempt.
func (j Job) Play() (attempts [][]Moment) {
	now := j.Start
	saved := 0
	for _, attempt := range j.Attempts {
		var moments []Moment
		add := func(what string, length time.Duration, step int) {
			now = now.Add(length)
			moments = append(moments, Moment{what, now, step, j.Total, length.Seconds(), attempt.Reason})
		}
		add("start", 0, 0)
		now = now.Add(35 * time.Second)
		if saved > 0 {
			add("restoring", 0, saved)
			add("restored", 5*time.Second, saved)
		} else {
			add("fresh", 5*time.Second, 0)
		}
		for step, first := saved+1, saved+1; step <= attempt.Last; step++ {
			if step == first {
				add("loop", 0, step)
				add("step", j.StepTime+15*time.Second, step)
			} else {
				add("step", j.StepTime, step)
			}
			if step%j.SaveEvery == 0 {
				add("saving", 0, step)
				add("saved", 4*time.Second, step)
				saved = step
			}
		}
		if attempt.Reason == "" {
			add("done", 0, 0)
		} else {
			add("killed", attempt.Hang, 0)
		}
		attempts = append(attempts, moments)
		now = now.Add(j.Gap)
	}
	return attempts
}
