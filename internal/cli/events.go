package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/logs"
	"chiphours/internal/segment/merge"
)

func eventsCommand() *cobra.Command {
	var f logFlags
	var output string
	command := &cobra.Command{
		Use:   "events PATH...",
		Short: "Print the events that are recognised in logs",
		Long: `Print the events that are recognised in logs, each with its file and line, in
the chiphours event format. They are what report counts: use them to check a
profile, or to keep a run's history without its logs.`,
		Example: `  chiphours events train.log --profile my-fork.yaml
  chiphours events logs/ -o run.jsonl`,
		RunE: func(command *cobra.Command, paths []string) error {
			contents, err := f.read(command, paths)
			if err != nil {
				return failed(err)
			}
			warn(command, contents.Warnings...)
			return failed(writeOutput(command, output, func(w io.Writer) error {
				for _, job := range contents.Jobs {
					merged := merge.Segments(job.Segments())
					warn(command, merged.Warnings...)
					if err := writeEvents(w, job, merged); err != nil {
						return err
					}
				}
				return nil
			}))
		},
	}
	f.register(command)
	command.Flags().StringVarP(&output, "output", "o", "", outputUsage)
	return command
}

func writeEvents(w io.Writer, job *logs.Job, merged merge.Job) error {
	to, err := eventfmt.BeginExport(w, job.Name, job.Named, job.Members[0].Key, merged.Events)
	if err != nil {
		return err
	}
	events := append(slices.Clip(merged.Events), merge.Annotations(merged.Events, event.Warning, merged.Warnings...)...)
	return eventfmt.Write(w, to, event.Normalize(events), merged.Series.Normalized())
}
