package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chiphours/internal/diagnose"
	"chiphours/internal/report"
	"chiphours/internal/report/compare"
	"chiphours/internal/report/render"
	"chiphours/internal/segment/merge"
)

type compareFlags struct {
	// each says how each run is read and accounted.
	each          reportFlags
	sheet         sheetFlags
	maxRegression *float64
}

var errIsResult = errors.New("it is a result of chiphours; give the run's logs, or `chiphours events` of them")

// mostRegression is in percent.
const mostRegression = 10_000

func compareCommand() *cobra.Command {
	f := &compareFlags{}
	command := &cobra.Command{
		Use:   "compare BEFORE AFTER...",
		Short: "Say what changed from one run to another, and whether it is more than noise",
		Long: `Say what changed from one run to another, and whether it is more than noise.

Each argument is one run's logs: a file, a folder, or a glob in quotes. Each
AFTER is compared with BEFORE, by the time and accelerator-hours that the same
work took.`,
		Example: `  chiphours compare logs/main logs/branch
  chiphours compare logs/main logs/branch --max-regression 5%
  chiphours compare base/ fp8/ async-saves/ -o compare.html`,
		RunE: func(command *cobra.Command, paths []string) error {
			return failed(f.run(command, paths))
		},
	}
	f.each.register(command)
	command.Args = func(_ *cobra.Command, paths []string) error {
		if len(paths) < 2 {
			return errors.New("give the logs of two runs or more, the one to compare with first")
		}
		return nil
	}
	f.sheet.register(command)
	f.each.addFigures(command)
	command.Flags().Var(percentFlag{&f.maxRegression, mostRegression}, "max-regression",
		"exit with 3 if a run is worse by more than this, and by more than the noise")
	return command
}

func (f *compareFlags) run(command *cobra.Command, paths []string) error {
	var runs []*compare.Run
	var warnings []string
	for _, path := range paths {
		run, ofRun, err := f.readRun(command, path)
		if err != nil {
			return fmt.Errorf("cannot compare %s: %w", path, err)
		}
		runs = append(runs, run)
		for _, warning := range ofRun {
			warnings = append(warnings, path+": "+warning)
		}
	}
	result := compare.Of(runs[0], runs[1:], compare.Options{MaxRegression: f.maxRegression})
	result.AddWarnings(warnings...)
	if err := f.sheet.write(command, render.CompareSheet(result)); err != nil {
		return err
	}
	var reasons []string
	for _, c := range result.Comparisons {
		if c.Passed != nil && !*c.Passed {
			reasons = append(reasons, c.After.Path+" fails the gate. "+render.GateWords(c, *f.maxRegression))
		}
	}
	return unmetFor(reasons)
}

// readRun returns the one job under a path that has steps, and the warnings about its logs.
func (f *compareFlags) readRun(command *cobra.Command, path string) (*compare.Run, []string, error) {
	contents, err := f.each.read(command, []string{path})
	if err != nil && isResult(path) {
		return nil, nil, errIsResult
	} else if err != nil {
		return nil, nil, err
	}
	warnings := contents.Warnings
	var stepping []*report.Job
	var names []string
	for _, job := range contents.Jobs {
		j := f.each.account(job, nil, diagnose.Outside{})
		if j == nil || j.GoodputPercent == nil {
			warnings = append(warnings, fmt.Sprintf("the job %q shows no steps, so it was left out", job.Name))
			continue
		}
		stepping = append(stepping, j)
		names = append(names, j.Job)
	}
	if len(stepping) == 0 {
		lines := append([]string{"its logs show no training steps"}, contents.Warnings...)
		return nil, nil, errors.New(strings.Join(lines[:min(len(lines), maxListed)], "\n  "))
	}
	if len(stepping) > 1 {
		return nil, nil, fmt.Errorf("it holds %d jobs, such as %q; give one run's files, or add --job NAME or --one-job",
			len(names), names[:min(len(names), 3)])
	}
	run, err := compare.NewRun(path, stepping[0])
	// A comparison shows no instants.
	warnings = slices.DeleteFunc(append(warnings, stepping[0].Warnings...), func(w string) bool { return w == merge.ShownAsUTC })
	return run, warnings, err
}
