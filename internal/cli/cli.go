// Package cli is the command line: each command reads its flags, calls the
// packages that do the work, and renders the result.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"chiphours/internal/human"
	"chiphours/internal/render"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// failure marks an error that came from doing the work. Any other is wrong usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks an error, if there is one, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// exitStatus ends a command with a status of its own and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs a command line, without the program's name, and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "chiphours",
		Short:         "chiphours says where a training job's accelerator hours went",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Example: `  chiphours report logs/                  where the time went
  chiphours run -- python train.py        timestamp a job's output, for report
  chiphours serve                         keep a fleet's goodput live`,
	}
	root.AddCommand(reportCommand(), eventsCommand(), runCommand(), serveCommand(), pushCommand(), dashboardsCommand(),
		workersCommand(), placementCommand(), routeCommand(), replayCommand(), sloCommand(), orbaxCommand())
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteC()
	if status, own := errors.AsType[exitStatus](err); own {
		return int(status)
	} else if err == nil {
		return exitDone
	}
	fmt.Fprint(stderr, "chiphours: ")
	for line := range strings.SplitSeq(strings.ReplaceAll(err.Error(), "\t", "  "), "\n") {
		fmt.Fprintln(stderr, human.Printable(line))
	}
	if _, fromWork := errors.AsType[failure](err); fromWork {
		return exitFailed
	}
	fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return exitUsage
}

// release is set by the linker in a build for distribution.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func warn(command *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		command.PrintErrln("chiphours: warning: " + human.Printable(warning))
	}
}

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
func lookOf(command *cobra.Command, w io.Writer, format string, warnings []string) render.Options {
	width := terminalWidth(w)
	if format != "text" || width == 0 {
		warn(command, warnings...)
	}
	return render.Options{Zone: time.UTC, Width: cmp.Or(width, 100), Color: width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// writeOutput sends a result to the file that -o names, or to standard output.
func writeOutput(command *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(command.OutOrStdout())
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
