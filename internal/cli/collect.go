package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/collect/slurm"
	"chiphours/internal/logs"
	"chiphours/internal/push"
)

func collectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "collect",
		Short: "Keep a server up to date with a whole cluster",
		Example: `  chiphours collect slurm --server https://goodput.example.com
  chiphours collect kubernetes --server https://goodput.example.com`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say which kind of cluster to collect from") },
	}
	command.AddCommand(collectSlurmCommand(), collectKubernetesCommand())
	return command
}

func (f *logFlags) forCollector(to *push.Mirror) (options logs.Options, err error) {
	options = f.options
	options.LastingLabels = true
	options.ClusterLabel = to.Labels["cluster"]
	options.Profiles, err = readProfiles(f.profiles)
	return options, err
}

func collectSlurmCommand() *cobra.Command {
	c := &slurm.Collector{Every: time.Minute, Back: 62 * day}
	var to serverFlags
	var reading logFlags
	var once bool
	command := &cobra.Command{
		Use:   "slurm --server URL",
		Short: "Send Slurm's records, node events and its jobs' output to a server",
		Long: `Send Slurm's records, node events and its jobs' output to a server.

It runs sacct, sacctmgr and scontrol, and follows the output files of the jobs
that hold accelerators, where it may read them. It sends events, and never their
lines. After a restart or an outage it catches up, and doubles nothing.`,
		Example: `  chiphours collect slurm --server https://goodput.example.com`,
		RunE: func(command *cobra.Command, _ []string) error {
			first, err := to.mirror()
			if err != nil {
				return err
			} else if c.Every <= 0 {
				return errors.New("--every must be over 0")
			}
			if c.Reading, err = reading.forCollector(first); err != nil {
				return failure{err}
			}
			c.NewMirror = func() *push.Mirror {
				mirror, _ := to.mirror() // the first was made
				return mirror
			}
			c.Warn = func(warning string) { warn(command, warning) }
			ctx, stop := untilStopped(command.Context())
			defer stop()
			if once {
				return failed(c.Once(ctx))
			}
			return failed(c.Run(ctx))
		},
	}
	to.register(command)
	reading.registerReading(command)
	command.Args = cobra.NoArgs
	flags := command.Flags()
	flags.StringVar(&c.Folder, "state", "chiphours-collect", "`folder` for what it must know after a restart")
	flags.Var(durationFlag{&c.Every}, "every", everyUsage+"; each polls Slurm")
	flags.Var(durationFlag{&c.Back}, "since", sinceUsage+"; for the very first poll")
	flags.BoolVar(&c.NoLogs, "no-logs", false, noLogsUsage)
	flags.BoolVar(&once, "once", false, "send what there is now, and exit")
	return command
}
