// Package compare says what changed from one run to another, and whether chance could account for it.
// Its types are the public JSON that docs/compare.md describes.
//
// Runs are judged by what the same work cost them, never by goodput, which slower steps raise.
package compare

import (
	"errors"
	"fmt"
	"math"

	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

// minRecords is how many timed steps show enough of their noise.
const minRecords = 3

// Result is that of chiphours compare.
type Result struct {
	Before      *Run          `json:"before"`
	Comparisons []*Comparison `json:"comparisons"`
	// MaxRegressionPercent is null if there is no gate.
	MaxRegressionPercent *float64 `json:"max_regression_percent"`
	Warnings             []string `json:"warnings"`
}

// Run is a job that can be compared.
type Run struct {
	// Path is where its logs are, as the user gave it.
	Path            string       `json:"path"`
	Job             string       `json:"job"`
	State           ledger.State `json:"state"`
	TotalSeconds    float64      `json:"total_seconds"`
	ProductiveSteps int64        `json:"productive_steps"`
	Disruptions     int          `json:"disruptions"`
	Accelerators    *int         `json:"accelerators"`

	job   *report.Job
	costs *costs
}

// NewRun takes the report of a whole job. Its error says why the job cannot be compared.
func NewRun(path string, j *report.Job) (*Run, error) {
	switch {
	case j.GoodputPercent == nil:
		return nil, errors.New("its logs show no training steps")
	case *j.ProductiveSteps == 0 && j.Spent(ledger.Diverged):
		return nil, errors.New("its loss was never finite, so it did no work")
	case *j.ProductiveSteps == 0:
		return nil, errors.New("it kept no steps")
	}
	blocks := blocksOf(j)
	if len(blocks) == 0 {
		return nil, fmt.Errorf("it takes %d timed steps after the first to tell a change from noise; "+
			"run it for longer, or log its steps more often", minRecords)
	}
	return &Run{
		Path: path, Job: j.Job, State: j.State, TotalSeconds: j.TotalSeconds, ProductiveSteps: *j.ProductiveSteps,
		Disruptions: j.Disruptions, Accelerators: j.Accelerators, job: j, costs: costsOf(j, blocks),
	}, nil
}

// Comparison is a later run beside the first.
type Comparison struct {
	After   *Run    `json:"after"`
	Verdict Verdict `json:"verdict"`
	// RegressionPercent is what a gate holds to its limit: see Cost.
	RegressionPercent float64 `json:"regression_percent"`
	// Passed is null if there is no gate.
	Passed *bool `json:"passed"`

	Work Work `json:"work"`
	Time Cost `json:"seconds"`
	// Hours is null unless the accelerators of both runs are known.
	Hours *Cost   `json:"accelerator_hours"`
	Cost  *Figure `json:"cost"`
	// Categories are those that either run spent time in, in the ledger's order. They add up to Time.Total.
	Categories []Category `json:"categories"`

	StepSeconds      Figure `json:"step_seconds"`
	Goodput          Figure `json:"goodput_percent"`
	EffectiveGoodput Figure `json:"effective_goodput_percent"`
	MTBF             Figure `json:"mean_seconds_between_failures"`
	MTTR             Figure `json:"mean_seconds_to_recover"`
	Tokens           Figure `json:"tokens_per_second"`
	TFLOPS           Figure `json:"tflops_per_accelerator"`
	MFU              Figure `json:"mfu_percent"`
}

// Category is the seconds that the same work spent in one.
type Category struct {
	Name string `json:"category"`
	Figure
	Of ledger.Category `json:"-"`
}

// Cost is what the same work took, in all and without its noisier parts. The first that has changed beyond its noise
// gives the verdict, so that the luck of a failure cannot hide slower steps.
type Cost struct {
	Total Figure `json:"total"`
	// Undisturbed leaves out disruptions and stalls.
	Undisturbed Figure `json:"undisturbed"`
	Steps       Figure `json:"steps"`
}

// Figures lists them in the order in which they decide.
func (c Cost) Figures() []Figure { return []Figure{c.Total, c.Undisturbed, c.Steps} }

// Verdict is that of the first figure to have changed.
func (c Cost) Verdict() Verdict {
	for _, f := range c.Figures() {
		if !f.Is(Unclear) {
			return *f.Verdict
		}
	}
	return Unclear
}

// Regression is the largest rise beyond the noise, in percent, if the verdict is Worse. Otherwise it is zero.
func (c Cost) Regression() (percent float64) {
	if c.Verdict() != Worse {
		return 0
	}
	for _, f := range c.Figures() {
		if f.Is(Worse) && f.ChangePercent != nil {
			percent = max(percent, *f.ChangePercent)
		}
	}
	return percent
}

// Options may be zero.
type Options struct {
	// MaxRegression is the gate's limit, in percent.
	MaxRegression *float64
}

// Of compares each later run with the first.
func Of(before *Run, after []*Run, options Options) *Result {
	result := &Result{Before: before, MaxRegressionPercent: options.MaxRegression, Warnings: []string{}}
	result.warnOf(before)
	for _, run := range after {
		c := &Comparison{After: run, Work: sharedWork(before.job, run.job)}
		c.addCosts(before)
		c.addFigures(before)
		c.judge(options.MaxRegression)
		result.Comparisons = append(result.Comparisons, c)
		result.warnOf(run)
		result.warnOfPair(c)
	}
	return result
}

func (c *Comparison) addCosts(before *Run) {
	beforeShare := c.Work.BeforeSteps / before.costs.steps
	afterShare := c.Work.AfterSteps / c.After.costs.steps
	cost := func(earlier, later byCategory) Cost {
		a := before.costs.forShare(beforeShare, afterShare, earlier)
		b := c.After.costs.forShare(afterShare, beforeShare, later)
		return Cost{costOf(a.all, b.all), costOf(a.undisturbed, b.undisturbed), costOf(a.steps, b.steps)}
	}
	var all byCategory
	for category := range ledger.CategoryCount {
		all[category] = 1
		var only byCategory
		only[category] = 1
		f := cost(only, only).Total
		spent := before.job.Spent(category) || c.After.job.Spent(category)
		if spent && *f.Before+*f.After > 0 {
			c.Categories = append(c.Categories, Category{category.String(), f, category})
		}
	}
	c.Time = cost(all, all)
	if before.job.AcceleratorHours == nil || c.After.job.AcceleratorHours == nil {
		return
	}
	c.Hours = new(cost(before.hoursHeld(1), c.After.hoursHeld(1)))
	if before.job.Price > 0 && c.After.job.Price > 0 {
		c.Cost = new(cost(before.hoursHeld(before.job.Price), c.After.hoursHeld(c.After.job.Price)).Total)
	}
}

// hoursHeld returns what a second of each category costs, at a price for an accelerator-hour.
func (r *Run) hoursHeld(price float64) (weights byCategory) {
	for category, seconds := range r.job.Seconds {
		if seconds > 0 {
			weights[category] = price * r.job.AcceleratorHours[category] / seconds
		}
	}
	return weights
}

func (c *Comparison) addFigures(before *Run) {
	after := c.After
	a := before.job
	b := after.job
	c.StepSeconds = costOf(before.costs.step, after.costs.step)
	stepNoise := 1 + margin(before.costs.step.relative(), after.costs.step.relative())
	if c.Work.StepRatio != 1 { // a larger step is no worse for taking longer
		c.StepSeconds = plain(c.StepSeconds.Before, c.StepSeconds.After)
	}
	c.Goodput = plain(a.GoodputPercent, b.GoodputPercent)
	c.EffectiveGoodput = plain(a.EffectiveGoodputPercent, b.EffectiveGoodputPercent)

	rate := func(earlier, later *float64) Figure {
		return plain(earlier, later).withinFactor(stepNoise, higherIsBetter)
	}
	c.Tokens = rate(a.Throughput.TokensPerSecond, b.Throughput.TokensPerSecond)
	c.TFLOPS = rate(a.Throughput.TFLOPSPerAccelerator, b.Throughput.TFLOPSPerAccelerator)
	c.MFU = rate(a.Throughput.MFUPercent, b.Throughput.MFUPercent)

	c.MTBF = plain(before.meanTimeBetweenFailures(), after.meanTimeBetweenFailures())
	c.MTTR = plain(before.meanTimeToRecover(), after.meanTimeToRecover())
	if fewest := min(a.Disruptions, b.Disruptions); fewest > 0 {
		// The logarithm of a count of random events has a variance of one over the count.
		variance := 1/float64(a.Disruptions) + 1/float64(b.Disruptions)
		t := studentT(float64(a.Disruptions + b.Disruptions))
		c.MTBF = c.MTBF.withinFactor(math.Exp(t*math.Sqrt(variance)), higherIsBetter)
		if fewest > 1 && c.MTTR.Before != nil && c.MTTR.After != nil {
			c.MTTR = costOf(spansOf(before.downtimes()), spansOf(after.downtimes()))
		}
	}
}

func (r *Run) meanTimeBetweenFailures() *float64 {
	if r.Disruptions == 0 {
		return nil
	}
	return tidy((r.TotalSeconds - r.costs.firstWait) / float64(r.Disruptions))
}

// meanTimeToRecover is not known of a log with no date, which cannot show the time between attempts.
func (r *Run) meanTimeToRecover() *float64 {
	if r.Disruptions == 0 || r.job.Undated {
		return nil
	}
	return tidy(meanOf(r.downtimes()).value)
}

func (r *Run) downtimes() (seconds []float64) {
	for _, d := range r.job.DisruptionDetails {
		seconds = append(seconds, d.DowntimeSeconds)
	}
	return seconds
}

func (c *Comparison) judge(limit *float64) {
	c.Verdict = c.Time.Verdict()
	c.RegressionPercent = c.Time.Regression()
	if c.Hours != nil {
		c.RegressionPercent = max(c.RegressionPercent, c.Hours.Regression())
		if hours := c.Hours.Verdict(); c.Verdict == Unclear {
			c.Verdict = hours
		} else if hours != Unclear && hours != c.Verdict {
			c.Verdict = Mixed
		}
	}
	if limit != nil {
		c.Passed = new(c.RegressionPercent <= *limit)
	}
}
