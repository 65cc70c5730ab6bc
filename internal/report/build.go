package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"chiphours/internal/diagnose"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/ledger/advice"
	"chiphours/internal/stats"
)

// Options say what to report of each ledger.
type Options struct {
	View ledger.View
	// Price is that of one accelerator for an hour; zero leaves money out.
	Price float64
	// MTBF, if set, replaces each job's own mean time between failures in the advice.
	MTBF time.Duration
	// PeakTFLOPS, if set, replaces the peak of each job's accelerators.
	PeakTFLOPS float64
}

// Subject is a job's ledger and what the readers know about its logs.
type Subject struct {
	ID, Name string
	Ledger   *ledger.Ledger
	Sources  []Source
	Warnings []string
	// Outside is what files in no job may say of its failures.
	Outside diagnose.Outside
	// Written is when a server was last sent anything of it.
	Written time.Time
}

const onlyRecords = "a scheduler's records show no steps, so goodput needs the logs beside them; `chiphours fleet` adds up the hours"

// NewJob reads a job's figures off its ledger.
func NewJob(subject Subject, options Options) *Job {
	l := subject.Ledger
	view := options.View
	undated := l.Start.Undated()
	var warnings []string
	if undated {
		view, warnings = undatedView(l, view)
	}
	t := l.Totals(view)
	j := &Job{
		Labels: l.Labels, Undated: undated, Heard: l.LastEvent.UTC(),
		ID: subject.ID, Job: subject.Name, Finished: l.State != ledger.Unfinished, State: l.State,
		TotalSeconds: seconds(t.Total), ExcludedSeconds: seconds(t.Excluded),
		CustomSeconds: map[string]float64{}, AsyncDataLoadingSeconds: seconds(t.OverlappedLoading),
		StepsUnsaved: l.StepsUnsaved, MaxProductiveStep: t.MaxProductiveStep,
		MaxStepDeviationSeconds: knownSeconds(t.MaxDeviation), MeanStepDeviationSeconds: knownSeconds(t.MeanDeviation),
		SteppingSliceEfficiency: t.SteppingEfficiency, AvailableSliceEfficiency: t.AvailableEfficiency,
		Sources:  append([]Source{}, subject.Sources...),
		Warnings: append(append([]string{}, warnings...), subject.Warnings...),
		Ledger:   l, Totals: t,
	}
	j.Start = j.Instant(t.Start)
	j.End = j.Instant(t.End)
	j.LastEventAt = j.Instant(l.LastEvent)
	if undated {
		j.Heard = subject.Written
	}
	for _, warning := range l.Warnings {
		if warning == ledger.NoSteps && j.HasOnlyRecords() {
			warning = onlyRecords
		}
		if !slices.Contains(subject.Warnings, warning) {
			j.Warnings = append(j.Warnings, warning)
		}
	}
	for c, length := range t.Time {
		j.Seconds[c] = seconds(length)
	}
	for name, length := range t.Custom {
		j.CustomSeconds[name] = seconds(length)
	}
	if ideal := l.IdealStepTime(); ideal > 0 {
		j.IdealStepSeconds = new(seconds(ideal))
	}
	if l.HasScheduler {
		j.SchedulingGoodputPercent = percent(t.Allocated.Seconds(), t.Total.Seconds())
	}
	if productive := t.Time[ledger.Productive].Seconds(); !l.StepsUnknown {
		j.GoodputPercent = percent(productive, t.Total.Seconds())
		j.ProductiveSteps = &t.ProductiveSteps
		if l.HasScheduler {
			j.RuntimeGoodputPercent = percent(productive, t.Allocated.Seconds())
		}
	}
	j.Price = options.Price
	j.addAttempts()
	j.addFailures(subject.Outside)
	j.addDisruptions(options.Price)
	j.addAcceleratorHours(options.Price)
	j.addCheckpoints()
	j.addPace(options.Price)
	j.addStragglers()
	j.addThroughput(options.PeakTFLOPS)
	j.addAdvice(options)
	return j
}

// seconds is exact to the microsecond, so that sums of the printed figures are too.
func seconds(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1e6 }

func knownSeconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(seconds(*d))
}

// tidy drops the digits that floating-point sums leave behind.
func tidy(n float64) float64 { return math.Round(n*1e9) / 1e9 }

func percent(part, whole float64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(tidy(100 * part / whole))
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func (j *Job) addAttempts() {
	j.Attempts = make([]Attempt, 0, min(len(j.Ledger.Attempts), len(j.Totals.Disruptions)+1))
	for i, a := range j.Ledger.Attempts {
		if a.End < j.Totals.Start && i+1 < len(j.Ledger.Attempts) || a.Start > j.Totals.End {
			continue
		}
		j.Attempts = append(j.Attempts, Attempt{
			Attempt: i + 1, Start: j.Instant(a.Start), End: j.Instant(a.End),
			StartSeconds: j.Elapsed(a.Start), EndSeconds: j.Elapsed(a.End),
			FirstStep: a.FirstStep, LastStep: a.LastStep,
			Accelerators: unlessZero(a.Accelerators), CleanEnd: a.Clean, Rerun: a.Rerun,
			Cause: unlessZero(a.Cause.String()), File: a.Source.File, Line: a.Source.Line,
		})
	}
	if n := len(j.Ledger.Attempts); n > 0 {
		j.Cause = unlessZero(j.Ledger.Attempts[n-1].Cause.String())
	}
}

func (j *Job) addDisruptions(price float64) {
	j.Disruptions, j.DisruptionDetails = len(j.Totals.Disruptions), make([]Disruption, 0, len(j.Totals.Disruptions))
	var redone int64
	for _, d := range j.Totals.Disruptions {
		ended := j.Ledger.Attempts[d.Attempt]
		var down time.Duration
		for _, length := range d.Downtime {
			down += length
		}
		var hours, cost *float64
		if j.Totals.AcceleratorHours != nil {
			lost := j.Ledger.HoursLostTo(d)
			hours = new(tidy(lost))
			if price > 0 {
				cost = new(tidy(lost * price))
			}
		}
		j.DisruptionDetails = append(j.DisruptionDetails, Disruption{
			LostAcceleratorHours: hours, LostCost: cost,
			At: j.Instant(d.At), AtSeconds: j.Elapsed(d.At),
			Attempt: d.Attempt + 1, LastStep: ended.LastStep, ResumedStep: d.ResumedStep,
			StepsRedone: d.StepsRedone, StepsRedoneIsLowerBound: d.RedoneIsLowerBound,
			LostSeconds: seconds(d.LostWork + down), LostProgressSeconds: seconds(d.LostWork), DowntimeSeconds: seconds(down),
			Cause: unlessZero(ended.Cause.String()), File: ended.Source.File, Line: ended.Source.Line,
		})
		redone += *cmp.Or(d.StepsRedone, new(int64(0)))
		j.StepsRedoneIsLowerBound = j.StepsRedoneIsLowerBound || d.StepsRedone == nil || d.RedoneIsLowerBound
	}
	// "At least none" is not knowing.
	if redone > 0 || !j.StepsRedoneIsLowerBound && j.ProductiveSteps != nil {
		j.StepsRedone = &redone
	} else {
		j.StepsRedoneIsLowerBound = false
	}
}

func (j *Job) addAcceleratorHours(price float64) {
	if j.Totals.AcceleratorHours == nil {
		return
	}
	var hours, cost Breakdown
	var total float64
	for c, h := range j.Totals.AcceleratorHours {
		hours[c], cost[c], total = tidy(h), tidy(h*price), total+h
	}
	j.AcceleratorHours, j.TotalAcceleratorHours = &hours, new(tidy(total))
	if price > 0 {
		j.Cost, j.TotalCost = &cost, new(tidy(total*price))
	}
	for i, a := range j.Ledger.Attempts {
		if a.Accelerators > 0 {
			j.Accelerators = new(a.Accelerators)
			j.CardShare = unlessZero(a.CardShare)
		}
		if i+1 == len(j.Ledger.Attempts) || !j.Spent(ledger.Recovery) {
			continue
		}
		assumed := "held"
		if a.Released {
			assumed = "released"
		}
		if j.RecoveryAccelerators != nil && *j.RecoveryAccelerators != assumed {
			assumed = "mixed"
		}
		j.RecoveryAccelerators = &assumed
	}
}

func (j *Job) addCheckpoints() {
	j.Checkpoints = []CheckpointStats{}
	for _, operation := range []struct {
		name string
		kind event.Kind
	}{{"save", event.Save}, {"restore", event.Restore}} {
		for _, tier := range []event.Tier{event.Persistent, event.Local} {
			s := CheckpointStats{Operation: operation.name, Tier: tier.String()}
			s.add(j.Totals.Checkpoints, operation.kind, tier)
			if s.Count > 0 {
				j.Checkpoints = append(j.Checkpoints, s)
			}
		}
	}
}

func (s *CheckpointStats) add(all []ledger.Checkpoint, kind event.Kind, tier event.Tier) {
	var lengths []time.Duration
	var sum time.Duration
	for _, c := range all {
		if c.Kind != kind || c.Tier != tier {
			continue
		}
		s.Count++
		if c.Timing == event.Unknown {
			s.Untimed++
			continue
		} else if c.Timing == event.Estimated {
			s.Estimated++
		}
		lengths = append(lengths, c.Length())
		sum += c.Length()
	}
	if len(lengths) > 0 {
		s.CumulativeSeconds, s.MaxSeconds, s.MedianSeconds = new(seconds(sum)), new(seconds(slices.Max(lengths))), new(seconds(stats.Median(lengths)))
	}
}

func (j *Job) addAdvice(options Options) {
	j.Advice = []Advice{}
	if j.GoodputPercent == nil {
		return
	}
	more := slices.Concat(j.badNodes(), j.Analysis.Advice(j.PaceTotals), j.stragglerAdvice())
	for _, a := range advice.For(j.Ledger, j.Totals, options.MTBF, more...) {
		item := Advice{
			Kind: a.Kind, Title: a.Title, SavedSeconds: knownSeconds(a.Saved),
			IntervalSeconds: unlessZero(seconds(a.Interval)), Assumptions: a.Assumptions,
		}
		if a.Saved != nil && j.Accelerators != nil {
			item.SavedAcceleratorHours = new(tidy(a.Hours))
			if options.Price > 0 {
				item.SavedCost = new(tidy(a.Hours * options.Price))
			}
		}
		j.Advice = append(j.Advice, item)
	}
}

// Spent reports whether a category has any time, beyond what rounding leaves and the microsecond that parts two
// attempts with no date.
func (j *Job) Spent(c ledger.Category) bool {
	const rounding = 100 * time.Microsecond
	if c == ledger.Recovery {
		return j.Seconds[c] > seconds(rounding+time.Duration(j.Disruptions)*time.Microsecond)
	}
	return j.Seconds[c] > seconds(rounding)
}

// LostSeconds is the job's time that was not effective.
func (j *Job) LostSeconds() float64 { return j.TotalSeconds - *cmp.Or(j.EffectiveSeconds, new(0.0)) }

// LostAcceleratorHours are those that were not effective. It is nil if the accelerators, or the goodput, are not known.
func (j *Job) LostAcceleratorHours() *float64 {
	if j.AcceleratorHours == nil || j.GoodputPercent == nil {
		return nil
	}
	return new(max(tidy(*j.TotalAcceleratorHours-*j.EffectiveAcceleratorHours), 0))
}

// New ranks and totals the jobs. One whose goodput is not known counts in no share or loss.
func New(jobs []*Job, warnings []string) *Report {
	loss := func(j *Job) []float64 {
		if j.GoodputPercent == nil {
			return []float64{-2, j.TotalSeconds}
		}
		return []float64{*cmp.Or(j.LostAcceleratorHours(), new(-1.0)), j.LostSeconds()}
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return slices.Compare(loss(b), loss(a)) })
	f := Fleet{OtherAcceleratorHours: new(0.0)}
	var uncountedProductive, uncountedEffective float64
	for _, j := range jobs {
		if j.TotalAcceleratorHours != nil {
			f.AllJobs++
			f.AllAcceleratorHours = tidy(f.AllAcceleratorHours + *j.TotalAcceleratorHours)
		}
		switch {
		case j.EffectiveAcceleratorHours != nil:
			f.Jobs++
			f.AcceleratorHours = tidy(f.AcceleratorHours + *j.TotalAcceleratorHours)
			f.LostAcceleratorHours = tidy(f.LostAcceleratorHours + *j.TotalAcceleratorHours - j.AcceleratorHours[ledger.Productive])
			f.EffectiveAcceleratorHours = tidy(f.EffectiveAcceleratorHours + *j.EffectiveAcceleratorHours)
		case j.GoodputPercent != nil:
			f.UncountedJobs++
			uncountedEffective += *j.EffectiveSeconds
			uncountedProductive += j.Seconds[ledger.Productive]
			f.UncountedSeconds = tidy(f.UncountedSeconds + j.TotalSeconds)
		default:
			f.UnknownJobs++
			f.UnknownAcceleratorHours = tidy(f.UnknownAcceleratorHours + *cmp.Or(j.TotalAcceleratorHours, new(0.0)))
		}
	}
	for _, j := range jobs {
		j.isAmongCounted = f.AllJobs > 0
	}
	f.GoodputPercent = percent(f.AcceleratorHours-f.LostAcceleratorHours, f.AcceleratorHours)
	f.UncountedGoodputPercent = percent(uncountedProductive, f.UncountedSeconds)
	f.EffectiveGoodputPercent = percent(f.EffectiveAcceleratorHours, f.AcceleratorHours)
	f.UncountedEffectiveGoodputPercent = percent(uncountedEffective, f.UncountedSeconds)
	f.addCosts(jobs)
	return &Report{Jobs: jobs, Fleet: f, Warnings: append([]string{}, warnings...), UnusedFiles: []Unused{}}
}
