package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"chiphours/internal/format"
	"chiphours/internal/format/table"
	"chiphours/internal/format/textlog"
	"chiphours/internal/input"
	"chiphours/internal/readings"
	"chiphours/internal/stitch"
)

// logFlags are the flags of every command that reads logs.
type logFlags struct {
	job      string
	profiles []string
	table    table.Options
	zone     *time.Location
	stitch   stitch.Options

	// wants is what is read besides events, and skips may hold those. readings is what was last found.
	wants, skips  format.Contents
	readings      readings.ByJob
	lastingLabels bool
}

func (f *logFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.job, "job", "", "keep only the job with this `name`, or give it to a lone job that has none")
	flags.BoolVar(&f.stitch.OneJob, "one-job", false, "take all the logs for one job's")
	addTimezone(command, &f.zone)
	flags.StringArrayVar(&f.profiles, "profile", nil, "YAML `file` of patterns for a text log (repeatable)")
	flags.StringVar(&f.table.StepColumn, "step-column", "", "`column` of a table that holds the step")
	flags.StringVar(&f.table.TimeColumn, "time-column", "", "`column` of a table that holds the wall-clock time")
	addChoice(command, &f.table.DateOrder, "date-order", []string{"dmy", "mdy"}, "`order` of a table's dates such as 01/02/2026")
	command.Args = needsArgs("give a log file, a folder, a glob, or - for standard input")
}

func sourcesOf(jobs []stitch.Job) (files []string) {
	for _, job := range jobs {
		for _, source := range job.Sources {
			files = append(files, source.File)
		}
	}
	return files
}

// read returns the jobs in paths that --job asks for, and warnings about what belongs to none.
func (f *logFlags) read(command *cobra.Command, paths []string) ([]stitch.Job, []string, error) {
	jobs, warnings, err := f.readAll(command, paths)
	if err == nil {
		jobs, err = pickJob(jobs, f.job)
	}
	return jobs, warnings, err
}

func (f *logFlags) readAll(command *cobra.Command, paths []string) ([]stitch.Job, []string, error) {
	options := input.Options{LastingLabels: f.lastingLabels, Wants: f.wants | format.Events&^f.skips, Table: f.table, Zone: f.zone, Stdin: command.InOrStdin()}
	for _, path := range f.profiles {
		profile, err := readProfile(path)
		if err != nil {
			return nil, nil, fmt.Errorf("profile %s: %w", path, err)
		}
		options.Profiles = append(options.Profiles, profile)
	}
	var bar *progressbar.ProgressBar
	options.Progress = func(total int64) io.Writer {
		if total < longRead || terminalWidth(command.ErrOrStderr()) == 0 {
			return io.Discard
		}
		bar = newProgressBar(command.ErrOrStderr(), total)
		return bar
	}
	loaded, err := input.Load(paths, options)
	if bar != nil {
		_ = bar.Finish() // it only draws
	}
	if err != nil {
		return nil, nil, err
	}
	f.readings = loaded.TakeReadings()
	var jobs []stitch.Job
	var warnings []string
	if f.skips == 0 {
		jobs, warnings = stitch.Jobs(loaded.Files, f.stitch)
	}
	warnings = append(loaded.Warnings, warnings...)
	if len(jobs) == 0 {
		warnings = append(warnings, loaded.FileWarnings()...)
		return nil, warnings, fmt.Errorf("%w\n  %s", errNoEvents, strings.Join(warnings, "\n  "))
	}
	return jobs, warnings, nil
}

var errNoEvents = errors.New("no usable events")

// maxListed is how many names or warnings an error lists.
const maxListed = 20

func readProfile(path string) (*textlog.Profile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textlog.ParseProfile(file)
}

// longRead is the size from which reading takes long enough to show progress.
const longRead = 128 << 20

func newProgressBar(w io.Writer, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("reading"), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

func pickJob(jobs []stitch.Job, name string) ([]stitch.Job, error) {
	if name == "" {
		return jobs, nil
	}
	if i := slices.IndexFunc(jobs, func(j stitch.Job) bool { return j.Name == name }); i >= 0 {
		return jobs[i : i+1], nil
	}
	if len(jobs) == 1 && !jobs[0].Named {
		jobs[0].Name, jobs[0].Named = name, true
		return jobs, nil
	}
	var names []string
	for _, j := range jobs[:min(len(jobs), maxListed)] {
		names = append(names, j.Name)
	}
	hint := ""
	if len(jobs) > 1 {
		hint = "; --one-job takes them all for one"
	}
	return nil, fmt.Errorf("no job is named %q; the logs hold %q%s", name, names, hint)
}
