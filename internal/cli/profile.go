package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"chiphours/internal/logs"
)

func profileCommand() *cobra.Command {
	var f logFlags
	var output string
	command := &cobra.Command{
		Use:   "profile PATH...",
		Short: "Print the profile that a text log is read with",
		Long: `Print the profile that a text log is read with: the patterns that find its steps,
times, evaluations and saves. For a log of no known framework it is inferred,
and each rule shows a line that it matches. Correct it, and give it to --profile.`,
		Example: `  chiphours profile train.log -o mine.yaml
  chiphours report train.log --profile mine.yaml`,
		Args: needsArgs("give a text log, or - for standard input"),
		RunE: func(command *cobra.Command, paths []string) error {
			contents, err := f.read(command, paths)
			if err != nil {
				return failed(err)
			}
			chosen, others := longestProfiled(contents.Files)
			if chosen == nil {
				return failed(errors.New("no text log with steps was found, and only those are read with a profile"))
			}
			if others > 0 {
				warn(command, fmt.Sprintf("this is the profile of %s; %d of the other logs are read with another", chosen.Name(), others))
			}
			return failed(writeOutput(command, output, func(w io.Writer) error {
				_, err := io.WriteString(w, chosen.Profile)
				return err
			}))
		},
	}
	addDateOrder(command, &f.options.DateOrder)
	command.Flags().StringVarP(&output, "output", "o", "", outputUsage)
	return command
}

// longestProfiled returns the longest file that has a profile, or nil, and how many have a different one.
func longestProfiled(files []*logs.File) (chosen *logs.File, others int) {
	files = slices.DeleteFunc(slices.Clone(files), func(f *logs.File) bool { return f.Profile == "" })
	if len(files) == 0 {
		return nil, 0
	}
	chosen = slices.MaxFunc(files, func(a, b *logs.File) int { return cmp.Compare(a.Cursor.Offset, b.Cursor.Offset) })
	for _, f := range files {
		if f.Profile != chosen.Profile {
			others++
		}
	}
	return chosen, others
}
