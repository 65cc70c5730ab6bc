package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/parse"
	"chiphours/internal/render"
	"chiphours/internal/report"
	"chiphours/internal/stitch"
)

type reportFlags struct {
	logFlags
	format, output string
	at, from, to   string
	exclude        []string
	steps          bool
	ledger         ledger.Options
	report         report.Options

	// These are set from the others by parse.
	writer    render.Format
	queryTime event.Time
	untilNow  bool
}

func reportCommand() *cobra.Command {
	f := &reportFlags{ledger: ledger.Options{StallAfter: ledger.DefaultStallAfter}}
	command := &cobra.Command{
		Use:   "report PATH...",
		Short: "Say where a training job's time went, from its logs",
		Long: `Say where a training job's time went, from its logs.

A PATH is a file, a folder, a glob, or - for standard input. Formats are told by
content. Times are RFC 3339, a date, or Unix seconds.`,
		Example: `  chiphours report logs/
  chiphours report slurm-*.out sacct.txt --price 2.50
  chiphours report logs/ --from 2026-03-01 --to 2026-04-01 --format csv
  chiphours report logs/ --format html -o report.html`,
		RunE: func(command *cobra.Command, paths []string) error {
			if err := f.parse(); err != nil {
				return err
			}
			return failed(f.run(command, paths))
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.format, "format", render.Formats[0].Name, "output `format`: "+formatNames())
	flags.StringVarP(&f.output, "output", "o", "", "write to this `file`")
	flags.StringVar(&f.at, "at", "", "report as of this `time`, or now (default: the last event)")
	flags.StringVar(&f.from, "from", "", "start of the window: a `time`")
	flags.StringVar(&f.to, "to", "", "end of the window: a `time`")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "cut the time `FROM/TO` out of every figure (repeatable)")
	registerAccounting(flags, &f.ledger, &f.report.Price)
	flags.Var(durationFlag{&f.ledger.IdealStepTime}, "ideal-step-time", "step time to measure deviation from (default: measured)")
	flags.IntVar(&f.ledger.Accelerators, "accelerators", 0, "`number` of accelerators (default: from the logs)")
	flags.Var(durationFlag{&f.report.MTBF}, "mtbf", "mean time between failures, for advice (default: the run's own)")
	flags.BoolVar(&f.steps, "steps", false, "list every step's time in the JSON")
	return command
}

func formatNames() string {
	var names []string
	for _, format := range render.Formats {
		names = append(names, format.Name)
	}
	return strings.Join(names, ", ")
}

const maxAccelerators = 1 << 30

func (f *reportFlags) parse() (err error) {
	i := slices.IndexFunc(render.Formats, func(format render.Format) bool { return format.Name == f.format })
	switch {
	case i < 0:
		return fmt.Errorf("--format must be one of %s", formatNames())
	case f.ledger.Accelerators < 0 || f.ledger.Accelerators > maxAccelerators:
		return errors.New("--accelerators must be a positive number under 2^30")
	}
	if f.writer = render.Formats[i]; f.steps && f.format != "json" {
		return errors.New("--steps needs --format json")
	}
	if f.untilNow = f.at == "now"; f.untilNow {
		f.at = ""
	}
	if f.queryTime, f.report.View, err = parse.View(f.at, f.from, f.to, f.exclude, cmp.Or(f.zone, time.UTC)); err != nil {
		return fmt.Errorf("--%w", err)
	}
	return checkPrice(f.report.Price)
}

func (f *reportFlags) run(command *cobra.Command, paths []string) error {
	jobs, warnings, err := f.read(command, paths)
	if err != nil {
		return err
	}
	var reported []*report.Job
	for _, job := range jobs {
		if j := f.account(job); j != nil {
			reported = append(reported, j)
		}
	}
	if len(reported) == 0 {
		return fmt.Errorf("no job had started by %s", f.queryTime)
	}
	result := report.New(withoutIdle(reported, f.report.View), warnings, f.report.Price)
	return writeOutput(command, f.output, func(w io.Writer) error {
		width := terminalWidth(w)
		if f.format != "text" || width == 0 { // a terminal shows them in the report
			warn(command, render.Warnings(result)...)
		}
		return f.writer.Write(w, result, render.Options{
			Zone: cmp.Or(f.zone, time.UTC), Width: cmp.Or(width, 100),
			Color: width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		})
	})
}

// account returns nil for a job that had not started at the query time.
func (f *reportFlags) account(job stitch.Job) *report.Job {
	at := f.queryTime
	if f.untilNow {
		at = event.Time(time.Now().UnixMicro()) * 1000
		for _, e := range job.Events { // its clock may be ahead of ours
			at = max(at, e.End())
		}
	}
	subject := report.Subject{
		Name: job.Name, Warnings: job.Warnings, StepsUnknown: job.StepsUnknown,
		Ledger: ledger.Compute(job.Events, f.ledger, at),
	}
	if subject.Ledger == nil {
		return nil
	}
	for _, source := range job.Sources {
		subject.Sources = append(subject.Sources, report.Source(source))
	}
	j := report.NewJob(subject, f.report)
	if f.steps {
		j.Steps = slices.Collect(j.StepRecords())
	}
	if j.Totals.Length() == 0 && subject.Ledger.Length() > 0 {
		j.Warnings = append(j.Warnings, fmt.Sprintf("the job ran from %s to %s, outside the window", subject.Ledger.Start, subject.Ledger.End))
	}
	if f.report.Price > 0 && j.Cost == nil {
		j.Warnings = append(j.Warnings, "--price needs the number of accelerators, which the logs do not give; add --accelerators")
	}
	return j
}

// withoutIdle drops the jobs that lie outside the window, unless all do.
func withoutIdle(jobs []*report.Job, view ledger.View) []*report.Job {
	active := slices.DeleteFunc(slices.Clone(jobs), func(j *report.Job) bool { return j.Totals.Length() == 0 })
	if view.From == 0 && view.To == 0 || len(active) == 0 {
		return jobs
	}
	return active
}
