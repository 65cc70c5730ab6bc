package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/diagnose"
	"chiphours/internal/diagnose/collective"
	"chiphours/internal/event"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
)

func diagnoseCommand() *cobra.Command {
	f := &reportFlags{}
	var to sheetFlags
	var dcgm dcgmFlag
	command := &cobra.Command{
		Use:   "diagnose PATH...",
		Short: "Say why a job failed, which rank or node is to blame, and what to do",
		Long: `Say why a job failed, which rank or node is to blame, and what to do.

A PATH is anything that report reads. It may also be a lone traceback or error
line, a node's kernel log, or a folder of PyTorch flight-recorder dumps.`,
		Example: `  chiphours diagnose slurm-4410.out
  chiphours diagnose logs/ sacct.txt kern.log
  tail -200 train.log | chiphours diagnose -`,
		RunE: func(command *cobra.Command, paths []string) error {
			if err := dcgm.parse(); err != nil {
				return err
			}
			f.options.Wants = format.Events | format.Dumps
			reader, err := f.newReader(command, paths)
			if err != nil {
				return failed(err)
			}
			contents := reader.Read()
			if f.xids, err = dcgm.xidsOf(command.Context(), contents.Jobs, event.Interval{End: event.Forever}); err != nil {
				return failed(err)
			}
			d, err := f.diagnose(contents)
			if err != nil {
				return failed(err)
			}
			d.Warnings = append(d.Warnings, dcgm.warnings()...)
			return failed(to.write(command, render.Diagnosis(d, cmp.Or(f.options.Zone, time.UTC))))
		},
	}
	f.register(command)
	to.register(command)
	dcgm.register(command, "for Xids")
	addAccounting(command, &f.ledger)
	addAccelerators(command, &f.ledger.Accelerators, "")
	return command
}

func (f *reportFlags) diagnose(contents *logs.Contents) (*report.Diagnosis, error) {
	if err := contents.Err(); err != nil {
		return nil, err
	}
	loose := contents.LooseEvents()
	outside := f.outsideOf(contents)
	warnings := contents.Unreadable()
	for _, dumps := range collective.Hangs(contents.Dumps) {
		verdict := collective.Blame(dumps)
		if hang := diagnose.OfDumps(verdict); hang != nil {
			outside.Hangs = append(outside.Hangs, hang)
		} else {
			warnings = append(warnings, strings.TrimSpace(fmt.Sprintf("the dumps beside %s show no unfinished collective. %s", dumps[0].File, diagnose.Gaps(verdict))))
		}
	}
	if f.job != "" {
		job, err := contents.Pick(f.job)
		if err != nil {
			return nil, err
		}
		contents.Jobs = []*logs.Job{job}
		loose = nil
	}
	var jobs []*report.Job
	for _, job := range contents.Jobs {
		if j := f.account(job, nil, outside); j != nil {
			jobs = append(jobs, j)
		}
	}
	d := report.NewDiagnosis(jobs, warnings)
	for _, hang := range outside.Hangs {
		if hang != nil && f.job == "" {
			d.AddAlone(hang)
		}
	}
	for _, events := range loose {
		if failure := diagnose.OfClues(events); failure != nil {
			d.AddAlone(failure)
		}
	}
	if len(jobs)+len(d.Failures)+len(contents.Dumps) == 0 {
		return nil, contents.NoEvents()
	}
	d.Sort()
	return d, nil
}

// outsideOf returns what the files that are in no job may say of the jobs' failures.
func (f *reportFlags) outsideOf(contents *logs.Contents) diagnose.Outside {
	return diagnose.Outside{Clues: slices.Concat(contents.KernelClues, f.xids), Shared: len(contents.Jobs) > 1 || f.job != "" || len(f.xids) > 0}
}
