package compare

import (
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/human"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

// unlikeLengths is the factor from which one run may have met saves, evaluations and failures that the other never did.
const unlikeLengths = 3

// unlikeSteps is the factor from which a change in step time is more likely one of batch, model or counting.
const unlikeSteps = 3

// AddWarnings keeps each once, since a run may be given twice.
func (r *Result) AddWarnings(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func (r *Result) warn(run *Run, format string, args ...any) {
	r.AddWarnings(run.Path + ": " + fmt.Sprintf(format, args...))
}

func (r *Result) warnOf(run *Run) {
	if run.job.Ledger.Failed() {
		r.warn(run, "it did not complete; the steps that it kept count as work, saved or not")
	}
	if run.job.Spent(ledger.Diverged) {
		r.warn(run, "it diverged, and its %s of steps from there on count as no work",
			human.Seconds(run.job.Seconds[ledger.Diverged]))
	}
}

// warnOfPair says where two runs may not be of the same work on the same terms.
func (r *Result) warnOfPair(c *Comparison) {
	before := r.Before.job
	after := c.After.job
	switch {
	case (before.Accelerators == nil) != (after.Accelerators == nil):
		r.warn(c.After, "only one of the two runs gives its accelerators, so their hours are not compared")
	case c.Hours != nil && *before.Accelerators != *after.Accelerators && c.Work.Unit == UnitSteps:
		r.warn(c.After, "its accelerators number %d and not %d, and no log shows the size of a step; "+
			"if the batch changed too, these figures are wrong", *after.Accelerators, *before.Accelerators)
	}
	stepFactor := *c.StepSeconds.After / *c.StepSeconds.Before
	if c.Work.Unit == UnitSteps && max(stepFactor, 1/stepFactor) >= unlikeSteps {
		r.warn(c.After, "its steps take %.3g times as long, and no log shows their size, "+
			"so they may not be the same work", stepFactor)
	}
	if factor := otherModel(before, after); factor != 0 {
		r.warn(c.After, "each token takes %.3g times the FLOPs, so it may be another model", factor)
	}
	a := before.Throughput.AcceleratorModel
	b := after.Throughput.AcceleratorModel
	if a != nil && b != nil && *a != *b {
		r.warn(c.After, "it ran on %s and not %s, so its accelerator-hours are of another kind", *b, *a)
	}
	if before.Undated != after.Undated {
		r.warn(c.After, "only one of the two runs has dated logs, and the other's may not show its start-up or downtime")
	} else if formatsOf(before) != formatsOf(after) {
		r.warn(c.After, "its logs are %s and not %s, which may show other parts of the time",
			formatsOf(after), formatsOf(before))
	}
	longer := max(r.Before.costs.steps/c.Work.BeforeSteps, c.After.costs.steps/c.Work.AfterSteps)
	if longer >= unlikeLengths {
		r.warn(c.After, "one of the two runs did %.3g times the other's work, so the shorter may have missed "+
			"saves, evaluations and failures", longer)
	}
}

func formatsOf(j *report.Job) string {
	var formats []string
	for _, source := range j.Sources {
		formats = append(formats, source.Format)
	}
	slices.Sort(formats)
	return strings.Join(slices.Compact(formats), " with ")
}
