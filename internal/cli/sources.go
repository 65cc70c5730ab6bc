package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/scrape"
	"chiphours/internal/readings"
	"chiphours/internal/stamp"
)

// sourceFlags are the flags of the commands that collect readings from files and from running programs.
type sourceFlags struct {
	scrape     scrape.Options
	prometheus string
	since      time.Duration
	zone       *time.Location
	dates      stamp.Order
}

func (f *sourceFlags) register(command *cobra.Command) {
	f.scrape.Deadline = 5 * time.Second
	f.since = 24 * time.Hour
	flags := command.Flags()
	flags.StringVar(&f.scrape.Job, "job", "", jobUsage+"; only that job is kept, and the sources that name none")
	flags.Var(durationFlag{&f.scrape.Deadline}, "deadline", "how long each URL has to answer")
	flags.BoolVar(&f.scrape.Ray, "scrape-ray", false, "allow a URL to be Ray's, though that takes samples from your Prometheus")
	flags.StringVar(&f.prometheus, "prometheus", "", prometheusUsage+"; its stored samples are read")
	flags.Var(durationFlag{&f.since}, "since", sinceUsage+"; for --prometheus")
	command.Args = func(_ *cobra.Command, sources []string) error {
		if len(sources) == 0 && f.prometheus == "" {
			return errors.New("give a file, a folder, a glob, a URL, - for standard input, or --prometheus")
		}
		return nil
	}
}

// collect takes the names of the series that --prometheus asks for.
func (f *sourceFlags) collect(command *cobra.Command, sources []string, wants format.Contents, series []string) (readings.ByJob, []string, error) {
	var found []*format.Readings
	var warnings []string
	if paths := slices.DeleteFunc(slices.Clone(sources), scrape.IsURL); len(paths) > 0 {
		settings := format.Settings{Wants: wants, Zone: f.zone, DateOrder: f.dates}
		contents := logs.NewReader(paths, logs.Options{Settings: settings, Stdin: command.InOrStdin()}).Read()
		warnings = contents.Warnings
		if wants == format.Workers {
			found = contents.AllWorkers()
		} else if err := contents.Err(); err != nil {
			return nil, nil, err
		} else {
			found = contents.Readings()
		}
	}
	f.scrape.ReadToken = os.Getenv("CHIPHOURS_READ_TOKEN")
	answers := scrape.All(command.Context(), slices.DeleteFunc(slices.Clone(sources), func(s string) bool { return !scrape.IsURL(s) }), f.scrape)
	if f.prometheus != "" {
		answers = append(answers, scrape.Prometheus(command.Context(), f.prometheus, series, f.since))
	}
	for _, a := range answers {
		if a.Err != nil && wants != format.Workers {
			return nil, nil, fmt.Errorf("%s: %w", a.Name, a.Err)
		} else if a.Err != nil {
			found = append(found, logs.UnreadableWorker(a.Name, a.Err))
			continue
		}
		found = append(found, a.Result.Readings...)
		warnings = append(warnings, a.Result.Warnings...)
	}
	all := logs.TakeByName(found)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name == "" })
	switch job := f.scrape.Job; {
	case job != "" && all[job] == nil && len(names) > 0:
		return nil, nil, fmt.Errorf("no job is named %q; the sources hold %q", job, names[:min(len(names), maxListed)])
	case job != "":
		all.Only(job)
	case len(names) == 1:
		all.Adopt(names[0])
	}
	return all, warnings, nil
}
