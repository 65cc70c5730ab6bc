package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"chiphours/internal/monitoring"
	"chiphours/internal/outfile"
)

func dashboardsCommand() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use:     "dashboards -o DIR",
		Short:   "Write Grafana dashboards and Prometheus alert rules for the server's metrics",
		Example: "  chiphours dashboards -o monitoring/",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if folder == "" {
				return errors.New("give the folder to write to with -o")
			}
			files, err := monitoring.Files()
			if err == nil {
				err = outfile.WriteGenerated(folder, files)
			}
			if err != nil {
				return failure{err}
			}
			for _, name := range slices.Sorted(maps.Keys(files)) {
				fmt.Fprintln(command.OutOrStdout(), filepath.Join(folder, name))
			}
			return nil
		},
	}
	command.Flags().StringVarP(&folder, "output", "o", "", outputUsage+"; a folder")
	return command
}
