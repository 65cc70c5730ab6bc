package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/router"
	"chiphours/internal/router/config"
	"chiphours/internal/router/endpoints"
	"chiphours/internal/router/schedule"
	"chiphours/internal/router/socket"
	"chiphours/internal/web"
)

type routeFlags struct {
	listen                   listenFlags
	router                   router.Options
	backends, aliases        []string
	policy, file, accessPath string
	// given is what the flags say, which overrides the file. loaded is the file as it was last read.
	given     config.Config
	loaded    []byte
	shedGiven bool
	// needsKeys says that it listens beyond loopback with no --api-key, so that its settings must have tenants.
	needsKeys bool
	cluster   clusterFlags
	// followService is nil until some backend is a Service.
	followService func(context.Context, config.Service, func([]config.Endpoint, error))
}

func routeCommand() *cobra.Command {
	f := &routeFlags{router: router.Options{MaxBodyBytes: 32 << 20, Timeout: 10 * time.Minute, CheckEvery: time.Second, CheckTimeout: 30 * time.Second, EjectFor: 5 * time.Second}}
	f.router.KeepAliveAfter = 10 * time.Second
	f.listen.Grace = 5 * time.Minute
	command := &cobra.Command{
		Use:   "route --backend URL...",
		Short: "Route LLM requests to the replica that will answer first",
		Long: `Route LLM requests to the replica that will answer first. It is an
OpenAI-compatible proxy for vLLM, SGLang and llama.cpp, with a status page at /.

Every flag can be given in the environment instead: --api-key as
CHIPHOURS_API_KEY, and so on. That is the better place for keys.`,
		Example: `  chiphours route --backend http://127.0.0.1:8001 --backend http://127.0.0.1:8002
  chiphours route --backend dns+http://vllm.default.svc:8000 --slo ttft=1s,tpot=100ms --shed
  chiphours route --config router.yaml --access-log access.jsonl`,
		RunE: func(command *cobra.Command, more []string) error {
			if err := f.parse(command, more); err != nil {
				return err
			}
			return failed(f.run(command))
		},
	}
	flags := command.Flags()
	f.listen.register(command, "127.0.0.1:9481")
	flags.StringSliceVar(&f.backends, "backend", nil, "`URL` of a replica, dns+http://NAME:PORT or k8s+http://SERVICE.NAMESPACE (repeatable)")
	f.cluster.register(command)
	addChoice(command, &f.policy, "policy", schedule.PolicyNames(), policyUsage+"; by default the first of")
	flags.StringVar(&f.file, "config", "", configUsage+"; it is reloaded when it changes")
	flags.Var(&f.given.SLO, "slo", sloUsage+" (default ttft=1s,tpot=100ms, but --shed needs it given)")
	flags.BoolVar(&f.given.Shed, "shed", false, shedUsage)
	flags.StringVar(&f.accessPath, "access-log", "", "`file` to append a line to for each request, or - for standard output")
	flags.StringArrayVar(&f.router.Keys, "api-key", nil, "`key` that clients must send (repeatable, or several with spaces between)")
	flags.StringVar(&f.router.StatusKey, "status-key", "", "`key` for the status page and the metrics (default: any API key)")
	flags.StringVar(&f.router.BackendKey, "backend-key", "", "`key` to send to the replicas")
	flags.StringSliceVar(&f.router.Origins, "allow-origin", nil, "`origin` whose pages may call the API, such as https://chat.example.com, or * (repeatable)")
	flags.StringSliceVar(&f.aliases, "alias", nil, "`NAME=MODEL` to serve a model under another name, or =MODEL for requests that name none (repeatable)")
	flags.Var(sizeFlag{&f.router.MaxBodyBytes}, "max-body", "largest request")
	flags.IntVar(&f.router.Retries, "retries", 2, "`number` of other replicas to try")
	flags.Var(durationFlag{&f.router.Timeout}, "timeout", "how long a replica or a client may be silent")
	flags.Var(durationFlag{&f.router.CheckEvery}, "check-every", "time between health checks, and between scrapes")
	flags.Var(durationFlag{&f.router.EjectFor}, "eject-for", "how long a replica is first left out, after it fails three requests that others serve")
	flags.Var(durationFlag{&f.listen.Grace}, "grace", graceUsage)
	return command
}

// parse takes further URLs after one --backend.
func (f *routeFlags) parse(command *cobra.Command, more []string) error {
	exposed, err := f.listen.parse(command)
	f.router.Keys, f.shedGiven = strings.Fields(strings.Join(f.router.Keys, " ")), command.Flags().Changed("shed")
	f.needsKeys = exposed && len(f.router.Keys) == 0
	switch o := &f.router; {
	case err != nil:
		return err
	case len(f.backends) == 0 && (f.file == "" || len(more) > 0):
		return errors.New("give --backend URL, or --config FILE")
	case len(o.Keys) == 0 && command.Flags().Changed("api-key"):
		return errors.New("--api-key cannot be empty")
	case f.needsKeys && f.file == "":
		return f.errNeedsKeys()
	case o.Retries < 0 || o.Timeout <= 0 || o.CheckEvery < 10*time.Millisecond || o.EjectFor > day:
		return errors.New("--retries cannot be negative, --timeout zero, --check-every under 10ms, or --eject-for over a day")
	case f.given.Shed && f.given.SLO.String() == "" && f.file == "":
		return errShedNeedsSLO
	}
	for _, url := range slices.Concat(f.backends, more) {
		backend := config.Backend{URL: url}
		if err := backend.Check(); err != nil {
			return fmt.Errorf("--backend: %w", err)
		}
		f.given.Backends = append(f.given.Backends, backend)
	}
	f.router.FollowService = func(ctx context.Context, service config.Service, update func([]config.Endpoint, error)) {
		f.followService(ctx, service, update)
	}
	f.router.Configure = f.configure
	f.router.Log = f.listen.Log
	f.router.AnyHost = f.listen.unauthenticated
	return cmp.Or(f.parseAliases(), f.parseOrigins())
}

func (f *routeFlags) parseAliases() error {
	f.given.Aliases = map[string]string{}
	for _, text := range f.aliases {
		alias, model, _ := strings.Cut(text, "=")
		if model == "" {
			return fmt.Errorf("--alias wants NAME=MODEL, and not %q", text)
		}
		f.given.Aliases[alias] = model
	}
	return config.CheckAliases(f.given.Aliases)
}

var originPattern = regexp.MustCompile(`^[a-zA-Z][\w+.-]*://[^/*?#@\s]+$`)

func (f *routeFlags) parseOrigins() error {
	for i, origin := range f.router.Origins {
		origin = strings.TrimSuffix(strings.TrimSpace(origin), "/")
		if origin != router.AnyOrigin && !originPattern.MatchString(origin) {
			return fmt.Errorf("--allow-origin wants a scheme and a host, such as https://chat.example.com, and not %q", origin)
		}
		f.router.Origins[i] = origin
	}
	return nil
}

func (f *routeFlags) errNeedsKeys() error {
	return fmt.Errorf("%s is not a loopback address: set --api-key, list tenants, or give --allow-unauthenticated", f.listen.address)
}

// connect reads kubectl's settings only if a backend needs them.
func (f *routeFlags) connect(backends []config.Backend) error {
	isService := func(b config.Backend) bool {
		_, is := b.Service()
		return is
	}
	if f.followService != nil || !slices.ContainsFunc(backends, isService) {
		return nil
	}
	client, namespace, err := f.cluster.connect()
	if err != nil {
		return err
	}
	f.followService = func(ctx context.Context, service config.Service, update func([]config.Endpoint, error)) {
		service.Namespace = cmp.Or(service.Namespace, namespace)
		endpoints.Follow(ctx, client, service, update)
	}
	return nil
}

var errShedNeedsSLO = errors.New("shedding needs an SLO with ttft or tpot, such as --slo ttft=1s,tpot=100ms")

func (f *routeFlags) configure() (c config.Config, changed bool, err error) {
	data := []byte{}
	if f.file != "" {
		if data, err = config.ReadFile(f.file); err != nil {
			data = []byte(err.Error())
		}
	}
	if f.loaded != nil && bytes.Equal(data, f.loaded) {
		return c, false, nil
	}
	f.loaded = data
	if err == nil {
		c, err = config.Parse(data)
	}
	if err != nil {
		return c, true, fmt.Errorf("%s: %w", f.file, err)
	}
	c.Backends, c.SLO = slices.Concat(f.given.Backends, c.Backends), cmp.Or(f.given.SLO, c.SLO)
	aliases := map[string]string{}
	maps.Copy(aliases, c.Aliases)
	maps.Copy(aliases, f.given.Aliases)
	c.Aliases = aliases
	if f.shedGiven {
		c.Shed = f.given.Shed
	}
	switch {
	case len(c.Backends) == 0: // as when the file is half written
		err = fmt.Errorf("%s has no backends, and there is no --backend", f.file)
	case f.needsKeys && len(c.Tenants) == 0:
		err = f.errNeedsKeys()
	case c.Shed && c.SLO.TTFT+c.SLO.TPOT == 0:
		err = errShedNeedsSLO
	case f.policy != "" || c.Policy == nil:
		c.Policy, err = schedule.Named(cmp.Or(f.policy, schedule.Predicted), c.Settings)
	}
	if err == nil {
		err = f.connect(c.Backends)
	}
	return c, true, err
}

func (f *routeFlags) run(command *cobra.Command) error {
	ctx, stop := untilStopped(command.Context())
	defer stop()
	if f.accessPath == "-" {
		f.router.AccessLog = command.OutOrStdout()
	} else if f.accessPath != "" {
		if err := refuseSettings(command, f.accessPath); err != nil {
			return err
		}
		file, err := os.OpenFile(f.accessPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
		if err != nil {
			return err
		}
		defer file.Close()
		f.router.AccessLog = file
	}
	r, err := router.New(f.router)
	if err != nil {
		return err
	}
	defer r.Close()
	listener, err := f.listen.listen()
	if err != nil {
		return err
	}
	f.listen.BeforeCutOff = r.CutOff
	defer tuneCollector(routerGCPercent, routerHeap)()
	return web.Serve(ctx, &http.Server{Handler: r}, socket.Listener(listener), f.listen.Options)
}

const (
	routerGCPercent = 100
	routerHeap      = 32 << 20
)
