package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"chiphours/internal/logs/source"
	"chiphours/internal/router/config"
	"chiphours/internal/router/replay"
	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/view"
	"chiphours/internal/textio"
)

type replayFlags struct {
	replay.Options
	target           *float64
	policies         []string
	config, arrivals string
	workload         string
	to               sheetFlags
}

func replayCommand() *cobra.Command {
	f := &replayFlags{Options: replay.Options{SLO: slo.Default}, arrivals: "recorded"}
	command := &cobra.Command{
		Use:   "replay [TRACE]",
		Short: "Compare routing policies on a trace, and size a fleet, by simulation",
		Long: `Compare routing policies on a trace, and size a fleet, by simulation.

It runs the router's own scheduling code against a model of a replica. A TRACE
is an access log of chiphours route, or one of Azure's or Mooncake's.
--workload makes up requests that share prompts instead.`,
		Example: `  chiphours replay access.jsonl --replicas 8
  chiphours replay azure.csv --load 0.85 --arrivals poisson --slow-replicas 1
  chiphours replay access.jsonl --rate 40 --slo ttft=1s,tpot=100ms --target 95
  chiphours replay --workload agents --load 0.6 --routers 2`,
		Args: func(_ *cobra.Command, args []string) error {
			if f.workload != "" && len(args) > 0 {
				return errors.New("give a trace or --workload, not both")
			} else if f.workload == "" && len(args) != 1 {
				return errors.New("give one trace, or - for standard input, or --workload")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			policies, err := f.choosePolicies(command)
			if err != nil {
				return err
			}
			if f.workload != "" {
				return failed(f.runWorkload(command, policies))
			}
			return failed(f.run(command, args[0], policies))
		},
	}
	flags := command.Flags()
	flags.IntVar(&f.Replicas, "replicas", 8, "`number` of replicas")
	flags.IntVar(&f.Routers, "routers", 1, "`number` of routers, which share no state")
	flags.IntVar(&f.CacheTokens, "cache-tokens", replay.DefaultCacheTokens, "`tokens` that a replica's prefix cache holds")
	addChoice(command, &f.workload, "workload", slices.Sorted(maps.Keys(replay.Workloads)), "`name` of made-up traffic")
	flags.StringSliceVar(&f.policies, "policy", []string{schedule.Predicted, "least-in-flight", "kthena", "round-robin"}, policyUsage+"; several are compared")
	_ = command.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions(schedule.PolicyNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	flags.StringVar(&f.config, "config", "", configUsage+"; its policy is compared too")
	flags.Var(&f.SLO, "slo", sloUsage)
	flags.BoolVar(&f.Shed, "shed", false, shedUsage)
	flags.Float64Var(&f.Rate, "rate", 0, "`requests` a second (default: the trace's own)")
	flags.Float64Var(&f.Load, "load", 0, "set the rate to this `share` of the replicas' capacity, such as 0.85")
	addChoice(command, &f.arrivals, "arrivals", []string{"recorded", "poisson"}, "`pattern` of arrivals")
	flags.IntVar(&f.Seeds, "seeds", 5, "`number` of runs to average")
	flags.Float64Var(&f.Speed, "speed", 1, "a replica's speed, as a `factor` of the model's")
	flags.IntVar(&f.Slow, "slow-replicas", 0, "`number` of replicas that are three times as slow")
	flags.IntVar(&f.Cold, "cold-replicas", 0, "`number` of replicas that join halfway")
	flags.BoolVar(&f.Unstreamed, "no-stream", false, "clients do not stream, so the router sees no first token")
	flags.Var(percentFlag{&f.target, 100}, "target", "find the fewest replicas that attain this")
	f.to.register(command)
	return command
}

func (f *replayFlags) check() error {
	if f.target != nil {
		f.Target = *f.target
	}
	switch f.Poisson = f.arrivals == "poisson"; {
	case f.Replicas < 1 || f.Replicas > replay.MaxReplicas:
		return fmt.Errorf("--replicas must be from 1 to %d", replay.MaxReplicas)
	case f.Slow < 0 || f.Cold < 0 || f.Cold >= f.Replicas || f.Slow > f.Replicas-f.Cold:
		return errors.New("--slow-replicas and --cold-replicas are some of --replicas, and one must be there from the start")
	case f.Routers < 1 || f.Routers > replay.MaxRouters:
		return fmt.Errorf("--routers must be from 1 to %d", replay.MaxRouters)
	case f.CacheTokens < 0 || f.CacheTokens > replay.MaxCacheTokens:
		return fmt.Errorf("--cache-tokens must be from 0 to %d", replay.MaxCacheTokens)
	case f.workload != "" && f.Replicas > replay.MaxWorkloadReplicas:
		return fmt.Errorf("with --workload, --replicas can be %d at most", replay.MaxWorkloadReplicas)
	case f.workload != "" && f.Rate == 0 && f.Load == 0:
		return errors.New("--workload needs --rate or --load")
	case f.Rate != 0 && f.Load != 0:
		return errors.New("give --rate or --load, not both")
	case !(f.Rate >= 0 && f.Rate <= 1e7 && f.Load >= 0 && f.Load <= 10):
		return errors.New("--rate must be positive, and --load a share such as 0.85")
	case !(f.Speed >= 0.01 && f.Speed <= 100):
		return errors.New("--speed must be from 0.01 to 100")
	case f.Seeds < 1 || f.Seeds > 100:
		return errors.New("--seeds must be from 1 to 100")
	case f.Target != 0 && !(f.Target > 1 && f.Target <= 100):
		return errors.New("--target is in percent, such as 95")
	}
	return nil
}

func (f *replayFlags) choosePolicies(command *cobra.Command) (policies []*schedule.Policy, err error) {
	settings := schedule.DefaultSettings()
	if f.config != "" {
		data, readErr := config.ReadFile(f.config)
		c, err := config.Parse(data)
		if err = cmp.Or(readErr, err); err != nil {
			return nil, failed(fmt.Errorf("%s: %w", f.config, err))
		}
		settings = c.Settings
		if c.Policy != nil {
			policies = append(policies, c.Policy)
		}
		if !command.Flags().Changed("shed") {
			f.Shed = c.Shed
		}
		if !command.Flags().Changed("slo") {
			f.SLO = cmp.Or(c.SLO, f.SLO)
		}
	}
	for _, name := range f.policies {
		policy, err := schedule.Named(name, settings)
		if err != nil {
			return nil, fmt.Errorf("--policy: %w", err)
		} else if len(policies) == 0 || policies[0].Name != name {
			policies = append(policies, policy)
		}
	}
	return policies, nil
}

func (f *replayFlags) runWorkload(command *cobra.Command, policies []*schedule.Policy) error {
	r, err := replay.RunWorkload(replay.Workloads[f.workload], policies, f.Options)
	if err != nil {
		return err
	}
	return f.to.write(command, view.Replay(r))
}

func (f *replayFlags) run(command *cobra.Command, path string, policies []*schedule.Policy) error {
	var trace []replay.Request
	var warnings []string
	err := source.Each([]string{path}, command.InOrStdin(), func(text textio.Text) (err error) {
		if trace != nil {
			return errors.New("give one trace; cat joins several logs")
		}
		trace, warnings, err = replay.Read(text)
		return err
	})
	if err != nil {
		return err
	}
	r, err := replay.Run(trace, policies, f.Options)
	if err != nil {
		return err
	}
	r.Warnings = append(r.Warnings, warnings...)
	return f.to.write(command, view.Replay(r))
}
