package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"chiphours/internal/collect/kubernetes"
	"chiphours/internal/logs/format"
)

// collectorGCPercent is low, since most of the memory is objects and logs that are kept.
const collectorGCPercent = 50

func collectKubernetesCommand() *cobra.Command {
	options := kubernetes.Options{Every: 15 * time.Second}
	var to serverFlags
	var reading logFlags
	var selector string
	var cluster clusterFlags
	command := &cobra.Command{
		Use:   "kubernetes --server URL",
		Short: "Send a cluster's pods, nodes and training logs to a server",
		Long: `Send a cluster's pods, nodes and training logs to a server.

It watches pods, their owners and nodes, and follows the logs of the pods that
hold accelerators. It sends events, and never their lines. It only reads, with
the credentials that kubectl would use, or those of the pod that it runs in.`,
		Example: `  chiphours collect kubernetes --server https://goodput.example.com --label cluster=west`,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Mirror, err = to.mirror(); err != nil {
				return err
			} else if options.Every <= 0 {
				return errors.New("--every must be over 0")
			}
			if selector != "" {
				if options.Selector, err = labels.Parse(selector); err != nil {
					return fmt.Errorf("--selector: %w", err)
				}
			}
			if options.Reading, err = reading.forCollector(options.Mirror); err != nil {
				return failure{err}
			}
			options.Reading.Wants = format.Events
			if options.API, _, err = cluster.connect(); err != nil {
				return failure{err}
			}
			options.Warn = func(warning string) { warn(command, warning) }
			defer tuneCollector(collectorGCPercent, 0)()
			ctx, stop := untilStopped(command.Context())
			defer stop()
			return failed(kubernetes.Run(ctx, options))
		},
	}
	to.register(command)
	reading.registerReading(command)
	command.Args = cobra.NoArgs
	flags := command.Flags()
	cluster.register(command)
	flags.StringArrayVar(&options.Namespaces, "namespace", nil, "watch only this `namespace` (repeatable)")
	flags.StringVar(&selector, "selector", "", "read the logs of the pods with these `labels`, in place of those that hold accelerators")
	flags.BoolVar(&options.NoLogs, "no-logs", false, noLogsUsage)
	flags.Var(durationFlag{&options.Every}, "every", everyUsage+"; each sends what is new")
	return command
}
