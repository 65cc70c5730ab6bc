package cli

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/review"
	"chiphours/internal/human"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/pods"
	"chiphours/internal/logs/format/sacct"
	"chiphours/internal/query"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
	"chiphours/internal/segment"
)

type fleetFlags struct {
	reportFlags
	sheet  sheetFlags
	by     []string
	labels []string
	query  review.Query
	dcgm   dcgmFlag
}

// fleetGCPercent is low, since nearly all the memory is records that are kept.
const fleetGCPercent = 50

func fleetCommand() *cobra.Command {
	f := &fleetFlags{}
	command := &cobra.Command{
		Use:   "fleet PATH...",
		Short: "Review a cluster's hours, from its capacity down to kept steps",
		Long: `Review a cluster's hours, from its capacity down to kept steps.

A PATH is sacct's output, Kubernetes objects, or anything else that report reads.
Logs say what became of their jobs' hours, and sacctmgr's events what was down.

On Slurm, with dates such as 2026-03-01 and 2026-05-01 for April and the month before:

  ` + sacct.Command + ` > sacct.txt

On Kubernetes, while the pods still exist:

  ` + pods.Command + ` > objects.json
  kubectl logs -n NAMESPACE -l job-name=JOB --prefix --timestamps --tail=-1 > JOB.log`,
		Example: `  chiphours fleet sacct.txt --month 2026-04 --capacity 1024 --by account
  chiphours fleet sacct.txt events.txt logs/ --by account,week --price h100=3,a100=1.50 -o april.html
  chiphours fleet objects.json *.log --by namespace -o hours.csv`,
		RunE: func(command *cobra.Command, paths []string) error {
			if err := f.parse(); err != nil {
				return err
			}
			return failed(f.run(command, paths))
		},
	}
	f.registerReading(command)
	f.sheet.register(command)
	f.dcgm.register(command, "for the hours that were allocated but idle")
	flags := command.Flags()
	flags.StringArrayVar(&f.by, "by", nil, byUsage+"; or label:team")
	flags.StringArrayVar(&f.labels, "with-label", nil, "keep only the jobs with this `KEY=VALUE` (repeatable)")
	f.addPeriod(command)
	addAccounting(command, &f.ledger)
	addCapacity(command, &f.query.Capacity)
	addPrices(command, &f.query.Prices)
	return command
}

func (f *fleetFlags) parse() (err error) {
	q := &f.query
	q.Zone = cmp.Or(f.options.Zone, time.UTC)
	q.Now = event.FromClock(time.Now())
	if q.Period, err = query.Period(f.from, f.to, f.month, q.Zone); err != nil {
		return fmt.Errorf("--%w", err)
	}
	if q.By, err = review.ParseGroupings(f.by...); err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	if q.Labels, err = query.Labels(f.labels); err != nil {
		return fmt.Errorf("--with-label: %w", err)
	}
	return f.dcgm.parse()
}

func (f *fleetFlags) run(command *cobra.Command, paths []string) error {
	defer tuneCollector(fleetGCPercent, minHeap)()
	f.options.Wants = format.Events | format.Allocations
	reader, err := f.newReader(command, paths)
	if err != nil {
		return err
	}
	contents := reader.Read()
	if err := contents.Err(); err != nil {
		return err
	}
	if len(contents.Jobs) == 0 && !slices.ContainsFunc(contents.Files, (*logs.File).HasAllocations) {
		return contents.NoEvents()
	}
	var extent review.Extent
	var dumps []*fleet.Records
	for _, file := range contents.Files {
		dumps = append(dumps, file.Records)
		extent.Outages = append(extent.Outages, file.Outages...)
		extent.Sizes = append(extent.Sizes, file.Sizes...)
	}
	asked := event.Interval{Start: f.query.Period.Start, End: cmp.Or(f.query.Period.End, event.Forever)}
	if f.xids, err = f.dcgm.xidsOf(command.Context(), contents.Jobs, asked); err != nil {
		return err
	}
	logged, warnings := f.loggedJobs(contents)
	jobs := allJobs(logged, fleet.NewIndex(dumps))
	for job := range jobs {
		extent.Cover(job)
	}
	tally, err := review.NewTally(f.query, extent)
	if err != nil {
		return err
	}
	if during := tally.Needs().Clip(extent.Span); f.dcgm.DCGM != nil && during.Length() > 0 {
		activity, err := f.dcgm.Activity(command.Context(), during)
		if err != nil {
			return err
		}
		tally.Sample(activity)
	}
	for job := range jobs {
		tally.Add(job)
	}
	result, err := tally.Review()
	if err != nil {
		return err
	}
	warnings = slices.Concat(contents.Warnings, warnings, f.dcgm.warnings(), result.Warnings)
	result.Warnings = append([]string{}, warnings...) // Concat gives nil for none, which JSON shows as null
	return f.sheet.write(command, render.Review(result, f.query.Zone))
}

func (f *fleetFlags) loggedJobs(contents *logs.Contents) (held []*fleet.Job, warnings []string) {
	outside := f.outsideOf(contents)
	undated := 0
	for _, job := range slices.Concat(contents.Jobs, contents.Unlogged) {
		if !slices.ContainsFunc(job.Members, func(m logs.Member) bool { return m.Quality != segment.Scheduler }) {
			if job.Members[0].Kube != nil { // sacct's are among the dumps
				held = append(held, &fleet.Job{Name: job.Name, Allocations: report.Recorded(job.Segments(), nil)})
			}
			continue
		}
		if j := f.account(job, nil, outside); j != nil && j.Undated {
			undated++
		} else if j != nil {
			held = append(held, j.Held(job.Segments()))
		}
	}
	if undated > 0 {
		warnings = append(warnings, "the logs of "+human.Plural(undated, "job")+" have no date, so they are in no period")
	}
	return held, warnings
}

// allJobs leaves out the records that a job with logs holds.
func allJobs(logged []*fleet.Job, records *fleet.Index) iter.Seq[*fleet.Job] {
	owned := map[string][]fleet.Allocation{}
	for _, job := range logged {
		for _, a := range job.Allocations {
			if !job.Unrecorded {
				owned[a.ID] = append(owned[a.ID], a)
			}
		}
	}
	isOwned := func(a fleet.Allocation) bool { return slices.ContainsFunc(owned[a.ID], a.Overlaps) }
	return func(yield func(*fleet.Job) bool) {
		for _, job := range logged {
			if !yield(job) {
				return
			}
		}
		for job := range records.Jobs() {
			if slices.ContainsFunc(job.Allocations, isOwned) {
				job = &fleet.Job{Name: job.Name, Allocations: slices.DeleteFunc(slices.Clone(job.Allocations), isOwned)}
			}
			if !yield(job) {
				return
			}
		}
	}
}
