package router

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"chiphours/internal/router/config"
)

// resolveEvery counts in checks.
const resolveEvery = 5

// discovery keeps the pool equal to the settings, to DNS and to Kubernetes. One goroutine owns it.
type discovery struct {
	router *Router
	config config.Config
	// addresses holds the last answer for each name.
	addresses map[string][]string
	dnsErrors map[string]string
	services  *services
}

func (d *discovery) follow(ctx context.Context) {
	r := d.router
	ticks := time.Tick(d.router.CheckEvery)
	for round := 1; ; round++ {
		select {
		case <-ticks:
		case <-d.services.changed:
			d.reconcile(ctx)
			continue
		case <-ctx.Done():
			return
		}
		c, changed, err := r.Configure()
		trouble := ""
		if changed && err != nil {
			r.Log.Error("the settings stay as they were", "error", err)
			trouble = err.Error()
		} else if changed {
			r.Log.Info("reloaded the settings")
			d.config = c
			r.pool.configure(c)
			r.admission.configure(c.Tenants)
		}
		if changed {
			r.pool.change(func() { r.pool.configError = trouble })
		}
		if changed || round%resolveEvery == 0 {
			d.reconcile(ctx)
		}
	}
}

// resolve keeps the last answer when DNS fails, but not when it says that there is no address.
func (d *discovery) resolve(ctx context.Context, backend config.Backend) (urls []string) {
	target, isName := strings.CutPrefix(backend.URL, config.DNSPrefix)
	if !isName {
		return []string{backend.URL}
	}
	u, _ := url.Parse(target) // it has been checked
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	addresses, err := d.router.Resolve(ctx, u.Hostname())
	if failure, isDNS := errors.AsType[*net.DNSError](err); err == nil || isDNS && failure.IsNotFound {
		d.addresses[u.Hostname()] = addresses
	}
	if err != nil && err.Error() != d.dnsErrors[target] {
		d.dnsErrors[target] = err.Error()
		d.router.Log.Warn("cannot resolve a backend", "error", err)
	}
	for _, address := range d.addresses[u.Hostname()] {
		one := *u
		one.Host = net.JoinHostPort(address, cmp.Or(u.Port(), "80"))
		urls = append(urls, one.String())
	}
	return urls
}

// reconcile returns a channel for each new replica, which is closed once it has been checked.
func (d *discovery) reconcile(ctx context.Context) (checked []chan struct{}) {
	wanted := map[string]config.Backend{}
	for _, backend := range d.services.expand(ctx, d.config.Backends) {
		for _, name := range d.resolve(ctx, backend) {
			wanted[name] = backend // the last that names it holds
		}
	}
	p := d.router.pool
	p.change(func() {
		for name, r := range p.replicas {
			if _, kept := wanted[name]; !kept && !r.removed {
				r.removed = true
				p.dropIfDrained(r)
			}
		}
		for name, backend := range wanted {
			if p.replicas[name] == nil {
				base, _ := url.Parse(name) // it has been checked
				p.replicas[name] = newReplica(name, base)
			}
			r := p.replicas[name]
			r.backend = backend
			r.removed = false
			if r.stopProbing == nil {
				watching, stop := context.WithCancel(ctx)
				w := &prober{router: d.router, replica: r, checked: make(chan struct{})}
				r.stopProbing = stop
				checked = append(checked, w.checked)
				d.router.workers.Go(func() { w.run(watching) })
			}
		}
	})
	return checked
}
