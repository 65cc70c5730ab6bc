package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"chiphours/internal/outfile"
	"chiphours/internal/page"
)

// terminalWidth is zero if w is not a terminal.
func terminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return max(width, 1)
}

// lookOf says how a result should look on w. It prints the warnings, unless a terminal will show them in the result.
func lookOf(command *cobra.Command, w io.Writer, format string, warnings []string) page.Look {
	width := terminalWidth(w)
	if format != "text" || width == 0 {
		warn(command, warnings...)
	}
	return page.Look{Width: cmp.Or(width, 100), Color: width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// writeOutput sends a result to the file that -o names, or to standard output. It never replaces an input.
func writeOutput(command *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(command.OutOrStdout())
	}
	if ending := strings.ToLower(filepath.Ext(path)); insteadOfEnding[ending] != "" {
		return fmt.Errorf("%s: %s files cannot be written; %s", path, ending, insteadOfEnding[ending])
	}
	if err := refuseInput(command, path); err != nil {
		return err
	}
	return outfile.Write(path, write)
}

const (
	useCSV  = "spreadsheets open a .csv"
	useHTML = "a browser shows and prints a .html"
)

// insteadOfEnding has advice for the endings of files that their programs could not open if they held text.
var insteadOfEnding = map[string]string{".xlsx": useCSV, ".xls": useCSV, ".ods": useCSV, ".pdf": useHTML, ".png": useHTML}

var formatOfEnding = map[string]string{".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html"}

// outputFormat is --format or, if that is not given, what the name of the output file implies.
func outputFormat(command *cobra.Command, given, path string) string {
	if command.Flags().Changed("format") {
		return given
	}
	return cmp.Or(formatOfEnding[strings.ToLower(filepath.Ext(path))], given)
}
