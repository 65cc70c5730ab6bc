package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/prom"
	"chiphours/internal/logs/format/sacct"
	"chiphours/internal/query"
	"chiphours/internal/readings"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
)

type placementFlags struct {
	sources sourceFlags
	sheet   sheetFlags
	periodFlags
	at string
	by []string
}

func placementCommand() *cobra.Command {
	var f placementFlags
	command := &cobra.Command{
		Use:   "placement SOURCE...",
		Short: "Say how long work waited for its scheduler",
		Long: `Say how long work waited for its scheduler: from when it could run until
resources were reserved for it.

A SOURCE is a file, a folder, a glob, a URL, or - for standard input, with:
` + logs.SupportedWaits + `

Print Slurm's jobs with:

  ` + sacct.Command,
		Example: `  chiphours placement sacct.txt --month 2026-04 --by account,size
  kubectl get pods -A -o json | chiphours placement - --at now
  chiphours placement --prometheus http://127.0.0.1:9090 --format html -o placement.html`,
		RunE: func(command *cobra.Command, sources []string) error {
			options, err := f.parse()
			if err != nil {
				return fmt.Errorf("--%w", err)
			}
			return failed(f.run(command, sources, options))
		},
	}
	f.sources.register(command)
	f.sheet.register(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.by, "by", nil, byUsage+" (default: the partition, or else the type)")
	completions := cobra.FixedCompletions(placement.Groupings, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("by", completions) // the flag exists
	f.addPeriod(command)
	flags.StringVar(&f.at, "at", "", atUsage+"; waiting work is aged up to it (default: the source's latest)")
	addTimezone(command, &f.sources.zone)
	addDateOrder(command, &f.sources.dates)
	return command
}

// parse begins an error with the flag's name.
func (f *placementFlags) parse() (options placement.Options, err error) {
	options.Zone = cmp.Or(f.sources.zone, time.UTC)
	if options.At, _, err = report.ParseView(f.at, "", "", nil, options.Zone); err != nil {
		return options, err
	}
	if options.By, err = placement.ParseGroupings(f.by...); err != nil {
		return options, fmt.Errorf("by: %w", err)
	}
	options.Period, err = query.Period(f.from, f.to, f.month, options.Zone)
	return options, err
}

func (f *placementFlags) run(command *cobra.Command, sources []string, options placement.Options) error {
	jobs, warnings, err := f.sources.collect(command, sources, format.Waits, prom.PlacementSeries())
	if err != nil {
		return err
	}
	var all readings.Set
	for _, set := range jobs {
		all.Take(set)
	}
	if len(all.Waits()) == 0 && len(all.Histograms()) == 0 {
		return nothingIn(command, "waits", warnings)
	}
	s := all.Placement(options)
	s.Warnings = append(s.Warnings, warnings...)
	return f.sheet.write(command, render.Placement(s))
}
