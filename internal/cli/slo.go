package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chiphours/internal/logs/source"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/view"
	"chiphours/internal/textio"
)

func sloCommand() *cobra.Command {
	var tally slo.Tally
	var accelerators uint16
	var to sheetFlags
	command := &cobra.Command{
		Use:   "slo ACCESS_LOG...",
		Short: "Say how many of a router's requests were good",
		Long: `Say how many of a router's requests were good, and how fast, by model,
replica and tenant, and where the replicas' hours went. Shed and failed requests
count as misses. Give the logs of all the routers that share the replicas.`,
		Example: `  chiphours slo access.jsonl
  chiphours slo access.jsonl --replica-accelerators 8 --price 2.50
  chiphours slo 'access.jsonl*' --slo ttft=500ms,tpot=40ms --format csv`,
		Args: needsArgs("give an access log of chiphours route, or - for standard input"),
		RunE: func(command *cobra.Command, paths []string) error {
			tally.Accelerators = float64(accelerators)
			var warnings []string
			err := source.Each(paths, command.InOrStdin(), func(text textio.Text) error {
				more, err := slo.Read(text, func(e *slo.Entry, _ int) { tally.Add(e) })
				warnings = append(warnings, more...)
				return err
			})
			if err != nil {
				return failed(err)
			}
			r := tally.Report()
			r.Warnings = slices.Concat(r.Warnings, warnings)
			if r.Total.Requests+r.Total.Rejected == 0 {
				return failed(errors.New(strings.Join(append([]string{"no requests were found; chiphours route --access-log FILE writes them"}, warnings...), "\n  ")))
			}
			return failed(to.write(command, view.SLO(r)))
		},
	}
	command.Flags().Var(&tally.SLO, "slo", sloUsage+" (default: the router's own, from the log)")
	command.Flags().Uint16Var(&accelerators, "replica-accelerators", 0,
		"`number` of accelerators in each replica (default: from the log)")
	command.Flags().Var(priceFlag{&tally.Price}, "price", priceUsage)
	to.register(command)
	return command
}
