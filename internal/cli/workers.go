package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/prom"
	"chiphours/internal/report/render"
	"chiphours/internal/workers"
)

func workersCommand() *cobra.Command {
	var from sourceFlags
	var to sheetFlags
	var top uint16
	command := &cobra.Command{
		Use:   "workers SOURCE...",
		Short: "Merge many workers' statistics, and name the one that stands out",
		Long: `Merge many workers' statistics, and name the one that stands out: caches, garbage
collection, compilation, transfers, heavy hitters and Ray Train's report time.

A SOURCE is a file, a folder, a glob, a URL, or - for standard input, with:
` + logs.SupportedWorkers,
		Example: `  chiphours workers chiphours-logs/llama-8b
  chiphours workers coordinator.log worker-*.log --top 20
  chiphours workers http://node-{1..64}:9400 --deadline 2s
  chiphours workers --prometheus http://127.0.0.1:9090 --job my-ray-run`,
		RunE: func(command *cobra.Command, sources []string) error {
			all, warnings, err := from.collect(command, sources, format.Workers, prom.TrainNames())
			if err != nil {
				return failed(err)
			}
			s := all.Workers(int(top))
			rows := slices.Concat(s.Workers, s.Coordinators, s.Merged)
			s.Warnings = append(s.Warnings, warnings...)
			if len(rows) == 0 {
				return failed(nothingIn(command, "workers' statistics", warnings))
			}
			err = to.write(command, render.Workers(s))
			if err == nil && !slices.ContainsFunc(rows, func(r *workers.Row) bool { return r.Reachable }) {
				err = errors.New("no worker gave any figures; " + rows[0].Worker + ": " + *rows[0].Error)
			}
			return failed(err)
		},
	}
	from.register(command)
	to.register(command)
	command.Flags().Uint16Var(&top, "top", workers.DefaultTop, "`number` of heavy hitters to show")
	return command
}

func nothingIn(command *cobra.Command, what string, warnings []string) error {
	lines := append([]string{"the sources hold no " + what}, warnings[:min(len(warnings), maxListed)]...)
	return fmt.Errorf("%s\n'%s --help' lists what can be read", strings.Join(lines, "\n  "), command.CommandPath())
}
