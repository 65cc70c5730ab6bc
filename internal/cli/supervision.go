package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/notify"
	"chiphours/internal/supervise"
	"chiphours/internal/supervise/watch"
)

// supervisionFlags are those of run that act on the command.
type supervisionFlags struct {
	hang   hangFlag
	notify string
}

const (
	defaultGrace = 15 * time.Second
	// noticeWait is how long the exit waits for the last notices to be sent.
	noticeWait = 5 * time.Second
)

func (f *supervisionFlags) register(command *cobra.Command, options *supervise.Options) {
	flags := command.Flags()
	f.hang.add(command, "it is then stopped")
	options.Grace = defaultGrace
	flags.Var(durationFlag{&options.Grace}, "grace", graceUsage+"; then it gets SIGKILL")
	flags.IntVar(&options.Restarts, "restarts", 0, "start the command again after a failure, at most this `number` of times")
	flags.BoolVar(&options.Requeue, "requeue", false, "under Slurm, restart by requeuing without a node that is at fault")
	flags.StringVar(&f.notify, "notify", "", notifyUsage+"; for hangs, failures and the end (default: CHIPHOURS_NOTIFY)")
}

// apply checks the flags and puts them into the options. finish sends the notices that are left.
func (f *supervisionFlags) apply(options *supervise.Options, self string, profiles []string) (finish func(), err error) {
	options.HangAfter = f.hang.after
	options.StopsHangs = f.hang.isAuto || f.hang.after > 0
	switch {
	case options.Restarts < 0:
		return nil, errors.New("--restarts cannot be negative")
	case options.Requeue && options.Restarts == 0:
		return nil, errors.New("--requeue needs --restarts")
	}
	options.Watch = append([]string{self, watchName, "--"}, profiles...)
	if options.StopsHangs || options.Restarts > 0 {
		if _, err := readProfiles(profiles); err != nil {
			return nil, failure{err}
		}
	}
	address := cmp.Or(f.notify, os.Getenv("CHIPHOURS_NOTIFY"))
	if address == "" {
		return func() {}, nil
	}
	if options.Notify, err = notify.New(address, options.Warn); err != nil {
		return nil, fmt.Errorf("--notify: %w", err)
	}
	return func() { options.Notify.Close(noticeWait) }, nil
}

const watchName = "run-watch"

// watchCommand is started by run, and is no public interface. Its arguments are profiles.
func watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: watchName, Hidden: true,
		RunE: func(command *cobra.Command, paths []string) error {
			supervise.IgnoreSignals()
			profiles, err := readProfiles(paths)
			if err != nil {
				return failure{err}
			}
			return failed(watch.Serve(command.InOrStdin(), command.OutOrStdout(), profiles))
		},
	}
}
