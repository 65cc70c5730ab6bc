package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/human"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/source"
	"chiphours/internal/push"
	"chiphours/internal/query"
)

// serverFlags are the flags of every command that sends to a server.
type serverFlags struct {
	server, token string
	labels        []string
}

func (f *serverFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.server, "server", "", "`URL` of a chiphours server (or CHIPHOURS_SERVER)")
	flags.StringVar(&f.token, "write-token", "", writeTokenUsage)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE` to describe the job, such as team=research (repeatable)")
	command.PreRunE = func(*cobra.Command, []string) error { return fromEnvironment(flags, "server", "write-token") }
}

func (f *serverFlags) mirror() (m *push.Mirror, err error) {
	m = &push.Mirror{}
	if m.Client, err = push.NewClient(f.server, f.token); err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	if m.Labels, err = query.Labels(f.labels); err != nil {
		return nil, fmt.Errorf("--label: %w", err)
	}
	return m, nil
}

type pushFlags struct {
	logs             logFlags
	to               serverFlags
	follow, noLedger bool
	launch           string
	accelerators     int
	patience         time.Duration
}

// forLaunchFlag is how chiphours run starts a push. It ends that by closing its standard input.
const forLaunchFlag = "for-launch"

func pushCommand() *cobra.Command {
	f := &pushFlags{patience: time.Minute}
	command := &cobra.Command{
		Use:   "push PATH... --server URL",
		Short: "Send the events in logs to a server",
		Long: `Send the events in logs to a server. It reads the files that report, workers and
placement read.

Sending the same logs again changes nothing, so after an outage on either side,
just run it again. Logs that have grown, or are read with other flags, replace
what was sent of them before. --follow keeps sending as they grow.`,
		Example: `  chiphours push logs/ --server http://127.0.0.1:9480
  chiphours push logs/ --follow --job llama-8b --label team=research --server https://goodput.example.com`,
		RunE: func(command *cobra.Command, paths []string) error {
			mirror, err := f.to.mirror()
			if err != nil {
				return err
			} else if f.follow && slices.Contains(paths, source.Stdin) {
				return errors.New("--follow needs files; for a program's output, use chiphours run --server")
			}
			if command.Flags().Changed("accelerators") {
				mirror.Accelerators = new(int32(f.accelerators))
			}
			return failed(f.run(command, mirror, paths))
		},
	}
	f.logs.register(command)
	f.to.register(command)
	flags := command.Flags()
	addAccelerators(command, &f.accelerators, "; a scheduler's count overrules it")
	flags.BoolVar(&f.follow, "follow", false, "keep sending as the logs grow, until interrupted")
	flags.Var(durationFlag{&f.patience}, "retry-for", "how long to wait for a server that is down (--follow waits for ever)")
	flags.BoolVar(&f.noLedger, "no-ledger", false, "send only workers' statistics and placement waits, as for a whole cluster's sacct")
	flags.StringVar(&f.launch, forLaunchFlag, "", "")
	_ = flags.MarkHidden(forLaunchFlag) // it exists
	return command
}

func (f *pushFlags) run(command *cobra.Command, mirror *push.Mirror, paths []string) error {
	options := &f.logs.options
	options.Wants = format.Workers | format.Waits | format.NodeEvents
	if !f.noLedger {
		options.Wants |= format.Events
	}
	options.LastingLabels = true
	options.ClusterLabel = mirror.Labels["cluster"]
	reader, err := f.logs.newReader(command, paths)
	if err != nil {
		return err
	}
	mirror.Job = f.logs.job
	mirror.Launch = f.launch
	mirror.OnlyReadings = f.noLedger
	mirror.Patience = f.patience
	mirror.Warn = func(warning string) { warn(command, warning) }
	mirror.WarnOfLogs = mirror.Warn
	if f.launch != "" { // they would be mixed into the training's own output
		mirror.WarnOfLogs = func(string) {}
	}
	if f.follow {
		ctx, stop := f.stopContext(command)
		defer stop()
		return mirror.Follow(ctx, reader)
	}
	err = mirror.Once(command.Context(), reader)
	if count, jobs := mirror.Acknowledged(); err == nil || count > 0 {
		command.PrintErrln("chiphours: the server acknowledged " + human.Plural(count, "event") + ofJobs(jobs))
	}
	return err
}

func ofJobs(names []string) string {
	if len(names) == 0 {
		return ""
	} else if len(names) > maxListed {
		return " of " + human.Plural(len(names), "job")
	}
	return fmt.Sprintf(" of %q", names)
}

// stopContext ends on an interrupt or, under chiphours run, only when that says
// so: a scheduler's signal reaches this process before the job's last lines do.
func (f *pushFlags) stopContext(command *cobra.Command) (context.Context, context.CancelFunc) {
	if f.launch == "" {
		return untilStopped(command.Context())
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	ctx, stop := context.WithCancel(command.Context())
	go func() {
		_, _ = io.Copy(io.Discard, command.InOrStdin()) // any end of it will do
		stop()
	}()
	return ctx, stop
}
