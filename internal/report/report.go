// Package report lays a ledger's figures out as the public JSON that
// docs/report.md describes. Every front end renders these types. A nil pointer
// is null, which means "not known".
package report

import (
	"fmt"
	"strconv"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/ledger"
	"chiphours/internal/workers"
)

// Report is the result of chiphours report.
type Report struct {
	// Jobs are in order of loss, the worst first.
	Jobs  []*Job `json:"jobs"`
	Fleet Fleet  `json:"fleet"`
	// Warnings concern input that belongs to no job.
	Warnings []string `json:"warnings"`
	// UnusedFiles lists what was looked at and is in no job.
	UnusedFiles []Unused `json:"unused_files"`
}

// Fleet totals the jobs whose accelerators are known, weighted by
// accelerator-hours, and the others apart, weighted by time.
type Fleet struct {
	// These count a job whether or not its goodput is known.
	AllJobs             int      `json:"jobs"`
	AllAcceleratorHours float64  `json:"total_accelerator_hours"`
	AllCost             *float64 `json:"total_cost"`

	// These are of the jobs whose logs show steps, and so are all the losses.
	Jobs                 int      `json:"logged_jobs"`
	AcceleratorHours     float64  `json:"logged_accelerator_hours"`
	Cost                 *float64 `json:"logged_cost"`
	GoodputPercent       *float64 `json:"goodput_percent"`
	LostAcceleratorHours float64  `json:"lost_accelerator_hours"`
	LostCost             *float64 `json:"lost_cost"`
	// These leave out the losses inside productive time too.
	EffectiveGoodputPercent   *float64 `json:"effective_goodput_percent"`
	EffectiveAcceleratorHours float64  `json:"effective_accelerator_hours"`
	EffectiveCost             *float64 `json:"effective_cost"`

	UncountedJobs                    int      `json:"uncounted_jobs"`
	UncountedGoodputPercent          *float64 `json:"uncounted_goodput_percent"`
	UncountedEffectiveGoodputPercent *float64 `json:"uncounted_effective_goodput_percent"`
	UncountedSeconds                 float64  `json:"uncounted_seconds"`

	// These total the jobs whose goodput is not known.
	UnknownJobs             int     `json:"unknown_goodput_jobs"`
	UnknownAcceleratorHours float64 `json:"unknown_goodput_accelerator_hours"`

	// These total the scheduler's jobs that have no log and are not in the report, nor in any figure above.
	OtherJobs             int      `json:"other_jobs"`
	OtherAcceleratorHours *float64 `json:"other_accelerator_hours"`
}

// IneffectiveHours are the accelerator-hours that were lost, inside productive time or outside it.
func (f Fleet) IneffectiveHours() float64 {
	return max(f.AcceleratorHours-f.EffectiveAcceleratorHours, 0)
}

// Job is one job's ledger, or a window of it.
type Job struct {
	// ID is a server's, and lasts when a derived name changes.
	ID     string            `json:"id,omitempty"`
	Job    string            `json:"job"`
	Labels map[string]string `json:"labels"`
	// Undated says that its logs give no date.
	// Every instant is then null, and its parts have their seconds from its start.
	Undated  bool         `json:"undated,omitempty"`
	Start    *time.Time   `json:"start"`
	End      *time.Time   `json:"end"`
	Finished bool         `json:"finished"`
	State    ledger.State `json:"state"`
	// Hung is a server's word that an unfinished job is still heard from, but has stopped stepping.
	Hung bool `json:"hung,omitempty"`
	// Cause is why the last attempt ended.
	Cause       *string    `json:"cause"`
	LastEventAt *time.Time `json:"last_event_at"`

	TotalSeconds             float64            `json:"total_seconds"`
	ExcludedSeconds          float64            `json:"excluded_seconds"`
	GoodputPercent           *float64           `json:"goodput_percent"`
	EffectiveGoodputPercent  *float64           `json:"effective_goodput_percent"`
	SchedulingGoodputPercent *float64           `json:"scheduling_goodput_percent"`
	RuntimeGoodputPercent    *float64           `json:"runtime_goodput_percent"`
	Seconds                  Breakdown          `json:"seconds"`
	CustomSeconds            map[string]float64 `json:"custom_seconds"`
	AsyncDataLoadingSeconds  float64            `json:"async_data_loading_seconds"`
	Pace                     Pace               `json:"pace"`
	EffectiveSeconds         *float64           `json:"effective_seconds"`
	DivergedAtStep           *int64             `json:"diverged_at_step"`
	// AtStake is null if the job completed, or has saved all that it did.
	AtStake *AtStake `json:"at_stake"`

	Accelerators *int `json:"accelerators"`
	// CardShare is the mean share of a card that each accelerator is. It is null for whole cards.
	CardShare                 *float64   `json:"card_share"`
	TotalAcceleratorHours     *float64   `json:"total_accelerator_hours"`
	AcceleratorHours          *Breakdown `json:"accelerator_hours"`
	EffectiveAcceleratorHours *float64   `json:"effective_accelerator_hours"`
	// RecoveryAccelerators is "held", "released" or "mixed".
	RecoveryAccelerators *string    `json:"recovery_accelerators"`
	TotalCost            *float64   `json:"total_cost"`
	Cost                 *Breakdown `json:"cost"`

	Disruptions             int    `json:"disruptions"`
	StepsRedone             *int64 `json:"steps_redone"`
	StepsRedoneIsLowerBound bool   `json:"steps_redone_is_lower_bound"`
	StepsUnsaved            *int64 `json:"steps_unsaved"`
	ProductiveSteps         *int64 `json:"productive_steps"`
	MaxProductiveStep       *int64 `json:"max_productive_step"`

	IdealStepSeconds         *float64 `json:"ideal_step_seconds"`
	MaxStepDeviationSeconds  *float64 `json:"max_step_deviation_seconds"`
	MeanStepDeviationSeconds *float64 `json:"mean_step_deviation_seconds"`
	SteppingSliceEfficiency  *float64 `json:"stepping_slice_efficiency"`
	AvailableSliceEfficiency *float64 `json:"available_slice_efficiency"`

	Throughput Throughput `json:"throughput"`
	// Supervision is null unless a hang was caught.
	Supervision *Supervision `json:"supervision"`

	Attempts          []Attempt         `json:"attempts"`
	DisruptionDetails []Disruption      `json:"disruption_details"`
	Checkpoints       []CheckpointStats `json:"checkpoints"`
	Advice            []Advice          `json:"advice"`
	Sources           []Source          `json:"sources"`
	Warnings          []string          `json:"warnings"`
	// Steps and Workers are left out unless they are asked for.
	Workers *workers.Summary `json:"workers,omitempty"`
	Steps   []StepRecord     `json:"steps,omitempty"`

	// isAmongCounted says that another job of its report has an accelerator count.
	isAmongCounted bool
	// Heard is its last sign of life or, if it has no date, when a server last had word of it.
	Heard time.Time `json:"-"`
	// Price is that of one of its accelerator-hours, or zero.
	Price float64 `json:"-"`
	// Ledger and Totals are what the figures were read off, for drawing.
	Ledger *ledger.Ledger `json:"-"`
	Totals ledger.Totals  `json:"-"`
	// Analysis and PaceTotals are the same for its pace. The first is nil if goodput is not known.
	Analysis   *pace.Analysis `json:"-"`
	PaceTotals pace.Totals    `json:"-"`
}

// Breakdown is written as an object with every category.
type Breakdown ledger.ByCategory[float64]

// MarshalJSON keeps the categories in their own order.
func (b Breakdown) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for c, value := range b {
		if c > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendFloat(fmt.Appendf(text, "%q:", ledger.Category(c)), value, 'f', -1, 64)
	}
	return append(text, '}'), nil
}

// Attempt is one life of the training program.
type Attempt struct {
	Attempt      int        `json:"attempt"`
	Start        *time.Time `json:"start"`
	End          *time.Time `json:"end"`
	StartSeconds *float64   `json:"start_seconds,omitempty"`
	EndSeconds   *float64   `json:"end_seconds,omitempty"`
	FirstStep    *int64     `json:"first_step"`
	LastStep     *int64     `json:"last_step"`
	Accelerators *int       `json:"accelerators"`
	CleanEnd     bool       `json:"clean_end"`
	Rerun        bool       `json:"rerun"`
	Cause        *string    `json:"cause"`
	File         string     `json:"file"`
	Line         int        `json:"line"`
	Failure      *Failure   `json:"failure"`
}

// Disruption is the end of an attempt that another follows.
type Disruption struct {
	At                      *time.Time `json:"at"`
	AtSeconds               *float64   `json:"at_seconds,omitempty"`
	Attempt                 int        `json:"attempt"`
	LastStep                *int64     `json:"last_step"`
	ResumedStep             *int64     `json:"resumed_step"`
	StepsRedone             *int64     `json:"steps_redone"`
	StepsRedoneIsLowerBound bool       `json:"steps_redone_is_lower_bound"`
	// LostSeconds is the sum of the two that follow it.
	LostSeconds         float64 `json:"lost_seconds"`
	LostProgressSeconds float64 `json:"lost_progress_seconds"`
	DowntimeSeconds     float64 `json:"downtime_seconds"`
	// LostAcceleratorHours are those that were held in that time.
	LostAcceleratorHours *float64 `json:"lost_accelerator_hours"`
	LostCost             *float64 `json:"lost_cost"`
	Cause                *string  `json:"cause"`
	File                 string   `json:"file"`
	Line                 int      `json:"line"`
}

// CheckpointStats sums up the saves or the restores of one tier. The times
// leave out the checkpoints whose duration is not known.
type CheckpointStats struct {
	Operation         string   `json:"operation"`
	Tier              string   `json:"tier"`
	Count             int      `json:"count"`
	Untimed           int      `json:"untimed"`
	Estimated         int      `json:"estimated"`
	CumulativeSeconds *float64 `json:"cumulative_seconds"`
	MedianSeconds     *float64 `json:"median_seconds"`
	MaxSeconds        *float64 `json:"max_seconds"`
}

// Advice is a change and an estimate of what it would have saved.
type Advice struct {
	Kind                  string   `json:"kind"`
	Title                 string   `json:"title"`
	SavedSeconds          *float64 `json:"saved_seconds"`
	SavedAcceleratorHours *float64 `json:"saved_accelerator_hours"`
	SavedCost             *float64 `json:"saved_cost"`
	IntervalSeconds       *float64 `json:"interval_seconds,omitempty"`
	Assumptions           string   `json:"assumptions"`
}
