package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/textlog"
)

// logFlags are the flags of every command that reads logs.
type logFlags struct {
	job      string
	profiles []string
	// options.Wants is events alone if it is zero.
	options logs.Options
}

func (f *logFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.job, "job", "", jobUsage+"; only that job is kept, or a lone job that has none gets it")
	flags.BoolVar(&f.options.OneJob, "one-job", false, "take all the logs for one job's")
	f.registerReading(command)
}

// registerReading leaves out the flags that choose a job.
func (f *logFlags) registerReading(command *cobra.Command) {
	flags := command.Flags()
	addTimezone(command, &f.options.Zone)
	flags.StringArrayVar(&f.profiles, "profile", nil, profileUsage)
	flags.StringVar(&f.options.Table.StepColumn, "step-column", "", "`column` of a table that holds the step")
	flags.StringVar(&f.options.Table.TimeColumn, "time-column", "", "`column` of a table that holds the time")
	addDateOrder(command, &f.options.DateOrder)
	command.Args = needsArgs("give a log file, a folder, a glob, or - for standard input")
}

// read returns what the logs hold, with at least one job, and only the one that --job asks for.
func (f *logFlags) read(command *cobra.Command, paths []string) (*logs.Contents, error) {
	reader, err := f.newReader(command, paths)
	if err != nil {
		return nil, err
	}
	contents := reader.Read()
	if err := contents.Err(); err != nil {
		return nil, err
	} else if len(contents.Jobs) == 0 {
		return nil, contents.NoEvents()
	}
	if f.job != "" {
		job, err := contents.Pick(f.job)
		if err != nil {
			return nil, err
		}
		contents.Jobs = []*logs.Job{job}
	}
	return contents, nil
}

func (f *logFlags) newReader(command *cobra.Command, paths []string) (*logs.Reader, error) {
	options := f.options
	options.Wants = cmp.Or(options.Wants, format.Events)
	options.Stdin = command.InOrStdin()
	var err error
	if options.Profiles, err = readProfiles(f.profiles); err != nil {
		return nil, err
	}
	options.Progress = func(total int64) io.WriteCloser {
		if total < longRead || terminalWidth(command.ErrOrStderr()) == 0 {
			return nil
		}
		return newProgressBar(command.ErrOrStderr(), total)
	}
	return logs.NewReader(paths, options), nil
}

// maxListed is how many names or warnings an error lists.
const maxListed = 20

func readProfiles(paths []string) (profiles []*textlog.Profile, err error) {
	for _, path := range paths {
		profile, err := readProfile(path)
		if err != nil {
			return nil, fmt.Errorf("profile %s: %w", path, err)
		}
		profiles = append(profiles, profile)
	}
	return profiles, nil
}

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
