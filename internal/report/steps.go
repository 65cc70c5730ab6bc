package report

import (
	"iter"
	"time"

	"chiphours/internal/event"
)

// StepRecord is the time of one logged step.
type StepRecord struct {
	Step             int64      `json:"step"`
	Steps            int64      `json:"steps" doc:"How many steps the record stands for."`
	Attempt          int        `json:"attempt"`
	Start            *time.Time `json:"start"`
	StartSeconds     *float64   `json:"start_seconds,omitempty" doc:"From the start of a job that has no date."`
	Seconds          float64    `json:"seconds" doc:"Net time for each step."`
	DeviationSeconds *float64   `json:"deviation_seconds" doc:"Null for an attempt's first record, and for one with an untimed pause."`
	Lost             bool       `json:"lost"`
	// Time is its start on the ledger's clock.
	Time event.Time `json:"-"`
}

// StepRecords yields the records that start in the job's window, in order of time. It needs the Ledger.
func (j *Job) StepRecords() iter.Seq[StepRecord] {
	return func(yield func(StepRecord) bool) {
		counted := j.Totals.Counted
		ideal := j.Ledger.IdealStepTime()
		for r := range j.Ledger.Records() {
			for len(counted) > 0 && counted[0].End <= r.Start {
				counted = counted[1:]
			}
			if len(counted) == 0 || r.Start < counted[0].Start {
				continue
			}
			item := StepRecord{
				Time: r.Start, Start: j.Instant(r.Start), StartSeconds: j.Elapsed(r.Start),
				Step: r.Step, Steps: r.Steps, Attempt: r.Attempt + 1, Seconds: r.PerStep.Seconds(), Lost: r.Lost,
			}
			if r.Steady {
				item.DeviationSeconds = new((r.PerStep - ideal).Abs().Seconds())
			}
			if !yield(item) {
				return
			}
		}
	}
}
