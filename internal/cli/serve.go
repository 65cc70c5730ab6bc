package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
	"chiphours/internal/notify"
	"chiphours/internal/query"
	"chiphours/internal/server"
	"chiphours/internal/server/live"
	"chiphours/internal/server/metrics"
	"chiphours/internal/server/store"
	"chiphours/internal/server/store/postgres"
	"chiphours/internal/server/store/sqlite"
)

type serveFlags struct {
	listen      listenFlags
	data, store string
	windows     []string
	peak        float64
	prices      review.Prices
	capacity    int
	hang        hangFlag
	notify      string
	ledger      ledger.Options
	server      server.Options
}

const (
	day        = 24 * time.Hour
	maxWindows = 8
	// serverGCPercent is lower than Go's own 100, since a server's memory is mostly long-lived events.
	serverGCPercent = 30
	// minHeap keeps that from making a small server collect all the time.
	minHeap = 128 << 20
)

func serveCommand() *cobra.Command {
	f := &serveFlags{
		hang:   hangFlag{isAuto: true},
		ledger: ledger.Options{SilentAfter: day},
		server: server.Options{Version: release, Metrics: metrics.Options{Keep: day}},
	}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Keep a fleet's goodput live, with pages, an API and Prometheus metrics",
		Long: `Keep a fleet's goodput live, with pages, an API and Prometheus metrics.

Every flag can be given in the environment instead: --read-token as
CHIPHOURS_READ_TOKEN, and so on. That is the better place for tokens and passwords.`,
		Example: `  chiphours serve
  chiphours serve --listen :9480 --store postgres://chiphours@db/chiphours --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := f.parse(command); err != nil {
				return err
			}
			return failed(f.run(command.Context()))
		},
	}
	flags := command.Flags()
	f.listen.register(command, "127.0.0.1:9480")
	flags.StringVar(&f.data, "data", "chiphours-data", "`folder` of the SQLite store")
	flags.StringVar(&f.store, "store", "", "`URL` of a PostgreSQL database to use instead, which several servers can share")
	flags.Var(durationFlag{&f.server.Retention}, "retention", "delete a job this long after its last write (default: never)")
	flags.StringVar(&f.server.Access.ReadToken, "read-token", "", "`token` for pages, the API and metrics")
	flags.StringVar(&f.server.Access.WriteToken, "write-token", "", writeTokenUsage)
	flags.StringVar(&f.server.Access.AdminToken, "admin-token", "", "`token` for deleting jobs (default: nobody may)")
	flags.Var(durationFlag{&f.ledger.SilentAfter}, "silent-after", "call a running job silent after this long with no sign of life (0: never)")
	f.hang.add(command, "it is shown as hung")
	flags.StringVar(&f.notify, "notify", "", notifyUsage+"; for hangs, silence, crash loops, slowdowns and suspect nodes")
	addAccounting(command, &f.ledger)
	addPrices(command, &f.prices)
	addPeak(command, &f.peak)
	addCapacity(command, &f.capacity)
	flags.StringSliceVar(&f.windows, "windows", []string{"1h", "1d", "3d", "5d"}, "`lengths` of the rolling windows in the metrics")
	flags.Var(durationFlag{&f.server.Metrics.Keep}, "metrics-keep", "export a job's metrics for this long after it has ended")
	flags.IntVar(&f.server.Metrics.MaxJobs, "metrics-max-jobs", 2000, "export at most this `number` of jobs")
	return command
}

func (f *serveFlags) parse(command *cobra.Command) error {
	exposed, err := f.listen.parse(command)
	if err != nil {
		return err
	}
	for _, text := range f.windows {
		window, err := query.Duration(text)
		if err != nil || window < time.Second || len(f.windows) > maxWindows {
			return fmt.Errorf("--windows takes up to %d lengths of a second or more, such as 1h,1d", maxWindows)
		} else if window = window.Round(time.Second); !slices.Contains(f.server.Metrics.Windows, window) {
			f.server.Metrics.Windows = append(f.server.Metrics.Windows, window)
		}
	}
	f.server.Log = f.listen.Log
	f.server.Access.AnyHost = f.listen.unauthenticated
	if f.notify != "" {
		if f.server.Notify, err = notify.New(f.notify, func(text string) { f.listen.Log.Warn(text) }); err != nil {
			return fmt.Errorf("--notify: %w", err)
		}
	}
	switch access := f.server.Access; {
	case exposed && (access.ReadToken == "" || access.WriteToken == ""):
		return fmt.Errorf("%s is not a loopback address: set --read-token and --write-token, or --allow-unauthenticated", f.listen.address)
	case access.AdminToken != "" && (access.AdminToken == access.WriteToken || access.AdminToken == access.ReadToken):
		return errors.New("--admin-token must differ from the other tokens, or whoever has those could delete jobs")
	case f.store != "" && command.Flags().Changed("data"):
		return errors.New("give --data or --store, not both")
	case f.server.Metrics.MaxJobs < 0:
		return errors.New("--metrics-max-jobs cannot be negative")
	}
	return nil
}

func (f *serveFlags) openStore(ctx context.Context) (*store.Store, error) {
	if f.store != "" {
		return postgres.Open(ctx, f.store)
	}
	return sqlite.Open(ctx, f.data)
}

func (f *serveFlags) run(ctx context.Context) (err error) {
	defer f.server.Notify.Close(noticeWait)
	ctx, stop := untilStopped(ctx)
	defer stop()
	st, err := f.openStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	listener, err := f.listen.listen()
	if err != nil {
		return err
	}
	defer tuneCollector(serverGCPercent, minHeap)()
	fleet := live.New(st, f.ledger, f.prices[""])
	fleet.Prices = f.prices
	fleet.Version = release
	fleet.Capacity = f.capacity
	if !f.hang.isAuto {
		fleet.HungAfter = f.hang.after
	}
	fleet.PeakTFLOPS = f.peak
	return server.New(st, fleet, f.server).Serve(ctx, listener, f.listen.Options)
}
