package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/diagnose"
	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/query"
	"chiphours/internal/readings"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
	"chiphours/internal/segment/merge"
	"chiphours/internal/workers"
)

type reportFlags struct {
	logFlags
	format, output string
	periodFlags
	at             string
	prices         review.Prices
	exclude        []string
	steps, workers bool
	explain        bool
	ledger         ledger.Options
	report         report.Options
	gate           goodputGate

	// These are set from the others by parse.
	writer    render.Format
	queryTime event.Time
	// xids are those of all a cluster's nodes.
	xids []event.Event
	// traced holds each job's work from a profiler's traces.
	traced map[*logs.Job][]event.Event
}

func reportCommand() *cobra.Command {
	f := &reportFlags{}
	command := &cobra.Command{
		Use:   "report PATH...",
		Short: "Say where a training job's time went, from its logs",
		Long: `Say where a training job's time went, from its logs.

A PATH is a file, a folder, a glob, or - for standard input. Formats are told by
content. These are read, plain or compressed with gzip or zstd:

` + logs.Supported + `

Times are RFC 3339, a date, Unix seconds, or now.`,
		Example: `  chiphours report logs/
  chiphours report slurm-*.out sacct.txt --price 2.50
  chiphours report logs/ --from 2026-03-01 --to 2026-04-01 --format csv
  chiphours report logs/ --format html -o report.html`,
		RunE: func(command *cobra.Command, paths []string) error {
			f.format = outputFormat(command, f.format, f.output)
			if err := f.parse(); err != nil {
				return err
			}
			return failed(f.run(command, paths))
		},
	}
	f.register(command)
	flags := command.Flags()
	f.format = render.Formats[0].Name
	addChoice(command, &f.format, "format", formatNames(), "output `format`")
	flags.StringVarP(&f.output, "output", "o", "", outputUsage+"; its ending implies the format")
	flags.StringVar(&f.at, "at", "", atUsage+" (default: the last event)")
	f.addPeriod(command)
	flags.StringArrayVar(&f.exclude, "exclude", nil, "cut the time `FROM/TO` out of every figure (repeatable)")
	f.addFigures(command)
	flags.Var(durationFlag{&f.ledger.IdealStepTime}, "ideal-step-time", "step time to measure deviation from (default: measured)")
	flags.Var(durationFlag{&f.report.MTBF}, "mtbf", "mean time between failures, for advice (default: the run's own)")
	flags.Var(percentFlag{&f.gate.goodput, 100}, "min-goodput", "exit with 3 if any job's goodput is under this")
	flags.Var(percentFlag{&f.gate.effective, 100}, "min-effective-goodput",
		"exit with 3 if any job's effective goodput is under this")
	flags.BoolVar(&f.steps, "steps", false, "list every step's time in the JSON")
	flags.BoolVar(&f.workers, "workers", false, "add the workers' statistics that are among the logs")
	flags.BoolVar(&f.explain, "explain", false, "say why each file is in its job, and list the files that were not used")
	return command
}

func formatNames() []string {
	var names []string
	for _, known := range render.Formats {
		names = append(names, known.Name)
	}
	return names
}

// addFigures adds the flags that say how a job is accounted and priced.
func (f *reportFlags) addFigures(command *cobra.Command) {
	addAccounting(command, &f.ledger)
	addAccelerators(command, &f.ledger.Accelerators, "")
	addPrices(command, &f.prices)
	addPeak(command, &f.report.PeakTFLOPS)
}

func (f *reportFlags) parse() (err error) {
	f.writer = render.Formats[slices.Index(formatNames(), f.format)]
	if f.steps && f.format != "json" {
		return errors.New("--steps needs --format json")
	}
	if f.explain && (f.format == "csv" || f.format == "trace") {
		return errors.New("--explain needs --format text, markdown, html or json")
	}
	zone := cmp.Or(f.options.Zone, time.UTC)
	if f.queryTime, f.report.View, err = report.ParseView(f.at, "", "", f.exclude, zone); err != nil {
		return fmt.Errorf("--%w", err)
	}
	period, err := query.Period(f.from, f.to, f.month, zone)
	if err != nil {
		return fmt.Errorf("--%w", err)
	}
	f.report.View.From = period.Start
	f.report.View.To = period.End
	return nil
}

func (f *reportFlags) run(command *cobra.Command, paths []string) error {
	const uncollectedBytes = 128 << 20
	delayCollector(uncollectedBytes)
	if f.workers {
		f.options.Wants = format.Events | format.Workers
	}
	contents, err := f.read(command, paths)
	if err != nil {
		return err
	}
	statistics, warnings := f.statisticsOf(contents)
	outside := f.outsideOf(contents)
	var reported []*report.Job
	for _, job := range contents.Jobs {
		if j := f.account(job, statistics[job], outside); j != nil {
			reported = append(reported, j)
		}
	}
	if len(reported) == 0 && f.queryTime == 0 {
		return errors.New("the files show no job that has waited or run")
	}
	if len(reported) == 0 {
		return fmt.Errorf("no job had started by %s", f.queryTime)
	}
	reported, idle := f.withoutIdle(reported)
	warnings = append(warnings, report.LeftOutOfWindow(idle)...)
	result := report.New(reported, append(contents.Warnings, warnings...))
	if f.prices.HasAny() {
		result.WarnOfUncounted()
	}
	loose := logs.Job{Members: contents.Loose}
	result.AddOthers(loose.Segments(), f.report.View, f.queryTime)
	for _, unused := range contents.Unused {
		result.UnusedFiles = append(result.UnusedFiles, report.Unused(unused))
	}
	err = writeOutput(command, f.output, func(w io.Writer) error {
		look := lookOf(command, w, f.format, render.Warnings(result))
		return f.writer.Write(w, result, render.Options{Zone: cmp.Or(f.options.Zone, time.UTC), Look: look, Explain: f.explain})
	})
	if err != nil {
		return err
	}
	return f.gate.check(result.Jobs)
}

// statisticsOf sorts the workers' statistics by job, if they are asked for.
func (f *reportFlags) statisticsOf(contents *logs.Contents) (byJob map[*logs.Job]*readings.Set, warnings []string) {
	if !f.workers {
		return nil, nil
	}
	byJob = map[*logs.Job]*readings.Set{}
	f.traced = map[*logs.Job][]event.Event{}
	owners := logs.NewOwners(contents.Jobs)
	for _, r := range contents.Readings() {
		if job := owners.Of(r); job != nil {
			byJob[job] = cmp.Or(byJob[job], &readings.Set{})
			byJob[job].Take(r.Set)
			f.traced[job] = append(f.traced[job], r.Work...)
		} else if r.Job == "" && warnings == nil {
			warnings = []string{"some workers' statistics name no job, so they were left out; --job gives them to one"}
		}
	}
	return byJob, warnings
}

// withTracedWork adds the work in a profiler's traces, unless the job recorded its own.
func withTracedWork(events, traced []event.Event) []event.Event {
	if len(traced) == 0 || slices.ContainsFunc(events, func(e event.Event) bool { return e.Kind == event.RankWork }) {
		return events
	}
	return slices.Concat(events, traced)
}

// account returns nil for a job that had not started at the query time.
func (f *reportFlags) account(job *logs.Job, set *readings.Set, outside diagnose.Outside) *report.Job {
	merged := merge.Segments(job.Segments())
	merged.Events = withTracedWork(merged.Events, f.traced[job])
	at := f.queryTime
	options := f.report
	if slices.ContainsFunc(merged.Events, func(e event.Event) bool { return e.Time.Undated() }) {
		if f.at != "now" { // nothing says whether it ran before that time
			options.View.To = cmp.Or(options.View.To, at)
		}
		at = 0
	} else if f.at == "now" {
		for _, e := range merged.Events { // its clock may be ahead of ours
			at = max(at, e.End())
		}
	}
	subject := report.Subject{Name: job.Name, Warnings: merged.Warnings}
	subject.Ledger = ledger.Compute(merged.Events, merged.Series, f.ledger, at)
	if subject.Ledger == nil {
		return nil
	}
	options.Price = report.PriceOf(subject.Ledger, f.prices)
	var sources report.Sources
	for _, member := range job.Members {
		sources.Add(&member.Identity, member.Link)
	}
	subject.Sources = sources.List()
	subject.Outside = outside
	j := report.NewJob(subject, options)
	if f.workers && set != nil {
		j.Workers = readings.ByJob{job.Name: set}.Workers(workers.DefaultTop)
	} else if f.workers {
		j.Warnings = append(j.Warnings, "the logs hold no statistics of its workers")
	}
	if f.steps {
		j.Steps = slices.Collect(j.StepRecords())
	}
	if j.Totals.Length() == 0 && subject.Ledger.Length() > 0 && !j.Undated {
		j.Warnings = append(j.Warnings, fmt.Sprintf("the job ran from %s to %s, outside the window", subject.Ledger.Start, subject.Ledger.End))
	}
	if count := f.ledger.Accelerators; count > 0 && overrulesRecords(job, count) {
		j.Warnings = append(j.Warnings, "--accelerators replaces the scheduler's count, which is another; leave it out to use that")
	}
	return j
}

func overrulesRecords(job *logs.Job, count int) bool {
	return slices.ContainsFunc(report.Recorded(job.Segments(), nil), func(a fleet.Allocation) bool {
		return a.Accelerators != fleet.UnknownCount && int(a.Accelerators) != count
	})
}

// withoutIdle sets apart the jobs that lie outside the window, or cannot be placed in time, unless that is all of them.
func (f *reportFlags) withoutIdle(jobs []*report.Job) (active, idle []*report.Job) {
	windowed := f.report.View.From != 0 || f.report.View.To != 0
	for _, j := range jobs {
		if j.Totals.Length() == 0 && (windowed || j.Undated && j.Ledger.Length() > 0) {
			idle = append(idle, j)
		} else {
			active = append(active, j)
		}
	}
	if len(active) == 0 {
		return jobs, nil
	}
	return active, idle
}
