package cli

import (
	"io"

	"github.com/spf13/cobra"

	"chiphours/internal/page"
)

// sheetFlags are the flags of every command whose result is a page.Sheet.
type sheetFlags struct{ format, output string }

func (f *sheetFlags) register(command *cobra.Command) {
	f.format = page.SheetFormats[0]
	addChoice(command, &f.format, "format", page.SheetFormats, "output `format`")
	command.Flags().StringVarP(&f.output, "output", "o", "", outputUsage+"; its ending implies the format")
}

func (f *sheetFlags) write(command *cobra.Command, sheet *page.Sheet) error {
	f.format = outputFormat(command, f.format, f.output)
	return writeOutput(command, f.output, func(w io.Writer) error {
		return sheet.Write(w, f.format, lookOf(command, w, f.format, sheet.Warnings))
	})
}
