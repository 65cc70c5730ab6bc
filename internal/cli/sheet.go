package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chiphours/internal/render"
)

// choiceFlag accepts one of some words.
type choiceFlag struct {
	value   *string
	choices []string
}

func (f choiceFlag) Set(text string) error {
	if *f.value = text; !slices.Contains(f.choices, text) {
		return fmt.Errorf("want one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f choiceFlag) String() string { return *f.value }
func (choiceFlag) Type() string     { return "string" }

// addChoice also offers the words to shell completion.
func addChoice(command *cobra.Command, value *string, name string, choices []string, usage string) {
	command.Flags().Var(choiceFlag{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// sheetFlags are the flags of every command whose result is a render.Sheet.
type sheetFlags struct{ format, output string }

func (f *sheetFlags) register(command *cobra.Command) {
	f.format = render.SheetFormats[0]
	addChoice(command, &f.format, "format", render.SheetFormats, "output `format`")
	command.Flags().StringVarP(&f.output, "output", "o", "", "write to this `file`")
}

func (f *sheetFlags) write(command *cobra.Command, sheet *render.Sheet) error {
	return writeOutput(command, f.output, func(w io.Writer) error {
		return sheet.Write(w, f.format, lookOf(command, w, f.format, sheet.Warnings))
	})
}
