package router

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/status"
	"chiphours/internal/router/tenant"
	"chiphours/internal/router/wire"
)

// admission holds tenants to their limits, and queues their requests while the replicas are saturated.
// A router that has never had tenants does neither. Its lock is taken before the pool's.
type admission struct {
	pool *pool
	// byKey is nil until there are tenants, and then never again, so that no reload can open the router to all.
	byKey atomic.Pointer[map[tenant.Digest]*tenant.Tenant]

	sync.Mutex
	// byName has, under the empty name, the clients that use --api-key.
	byName map[string]*tenant.Tenant
	// queues are by the name of their first replica, so that the models of the same replicas share one.
	queues map[string]*queue
}

type queue struct {
	*tenant.Queue
	model string
}

func newAdmission(p *pool, tenants []tenant.Settings) *admission {
	a := &admission{pool: p, byName: map[string]*tenant.Tenant{"": {}}, queues: map[string]*queue{}}
	a.configure(tenants)
	return a
}

// configure keeps what each tenant that stays has used.
func (a *admission) configure(tenants []tenant.Settings) {
	if len(tenants) == 0 && !a.hasTenants() {
		return
	}
	a.Lock()
	defer a.Unlock()
	byName := map[string]*tenant.Tenant{"": a.byName[""]}
	byKey := map[tenant.Digest]*tenant.Tenant{}
	for _, settings := range tenants {
		t := cmp.Or(a.byName[settings.Name], &tenant.Tenant{})
		t.Settings = settings
		byName[t.Name] = t
		for _, key := range t.Keys {
			byKey[key] = t
		}
	}
	a.byName = byName
	a.byKey.Store(&byKey)
}

func (a *admission) hasTenants() bool { return a.byKey.Load() != nil }

func (a *admission) sharesCache(request *http.Request) bool {
	t := a.tenantOf(request)
	a.Lock()
	defer a.Unlock()
	return t != nil && t.SharesCache
}

// tenantOf is nil if the request has no tenant's key.
func (a *admission) tenantOf(request *http.Request) *tenant.Tenant {
	byKey := a.byKey.Load()
	if byKey == nil {
		return nil
	}
	for _, key := range keysOf(request) {
		if t := (*byKey)[sha256.Sum256([]byte(key))]; t != nil {
			return t
		}
	}
	return nil
}

// follow resizes the queues as the engines are scraped.
func (a *admission) follow(ctx context.Context, every time.Duration) {
	for ticks := time.Tick(every); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		a.Lock()
		for name, q := range a.queues {
			if q.IsIdle() {
				delete(a.queues, name)
			} else {
				q.Resize(q.Running + a.pool.roomFor(q.model))
			}
		}
		a.Unlock()
	}
}

// roomFor is how many more requests a model's replicas should be given.
func (p *pool) roomFor(model string) (room int) {
	p.Lock()
	defer p.Unlock()
	g, _ := p.groupOf(model)
	now := p.now()
	hasAny := false
	for _, r := range g.members {
		if !r.isUp() {
			continue
		}
		hasAny = true
		load := tenant.Load{InFlight: r.InFlight, MaxInFlight: r.backend.MaxInFlight, Running: -1, Waiting: -1}
		if state := r.Engine.Waiting.State(now); state != schedule.NotMeasured {
			load.Running = r.Engine.Running.Value
			load.Waiting = r.Engine.Waiting.Value
			load.IsStale = state == schedule.TooOld
		}
		room += load.Room()
	}
	if !hasAny {
		return tenant.Unlimited // there is nothing to wait for, and the client is told so
	}
	return room
}

// queueFor needs the admission's lock held.
func (a *admission) queueFor(model string) *queue {
	a.pool.Lock()
	name := ""
	if g, _ := a.pool.groupOf(model); len(g.members) > 0 {
		name = g.members[0].Name
	}
	a.pool.Unlock()
	if a.queues[name] == nil {
		a.queues[name] = &queue{tenant.NewQueue(), model}
		a.queues[name].Resize(a.pool.roomFor(model))
	}
	return a.queues[name]
}

// pass is what a request must give back. Its parts are nil until it has them.
type pass struct {
	tenant *tenant.Tenant
	queue  *queue
	turn   *tenant.Turn
	// isOverLimit says that its tenant's own limit refused it.
	isOverLimit bool
}

// admit returns once the request may go to a replica.
func (x *exchange) admit() *wire.Error {
	if !x.admission.hasTenants() || !x.route.infers {
		return nil
	}
	if over := x.join(); over != nil {
		x.pass.isOverLimit = true
		wait := int(math.Ceil(over.RetryAfter.Seconds()))
		return &wire.Error{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded", Message: over.Error(), RetryAfter: wait}
	}
	if x.pass.turn.Ready == nil {
		return nil
	}
	patience := x.Timeout
	x.pool.Lock()
	if x.pool.shed {
		patience = cmp.Or(x.pool.slo.TTFT, patience)
	}
	x.pool.Unlock()
	began := time.Now()
	defer func() { x.entry.QueueMS = *slo.Milliseconds(time.Since(began)) }()
	select {
	case <-x.pass.turn.Ready:
		return nil
	case <-x.inbound.Context().Done():
	case <-time.After(patience):
	}
	message := "the replicas are saturated, and the request had no turn within " + patience.String()
	return &wire.Error{Status: http.StatusTooManyRequests, Code: "queue_timeout", Message: message, RetryAfter: 1}
}

func (x *exchange) join() (over *tenant.LimitError) {
	a := x.admission
	t := a.tenantOf(x.inbound)
	a.Lock()
	defer a.Unlock()
	t = cmp.Or(t, a.byName[""])
	x.entry.Tenant = t.Name
	if over = t.Begin(x.request.Tokens, x.pool.now()); over != nil {
		return over
	}
	x.pass.tenant = t
	x.pass.queue = a.queueFor(x.request.Model)
	x.pass.turn, over = x.pass.queue.Join(t, x.request.Tokens, len(x.body))
	return over
}

// leave charges the tenant for the tokens that a replica took and gave.
func (x *exchange) leave() {
	if x.pass.tenant == nil {
		x.nameTenant()
		return
	}
	used := x.entry.Tokens()
	x.admission.Lock()
	defer x.admission.Unlock()
	x.pass.tenant.End(used.Prompt+used.Output-x.request.Tokens, x.pool.now())
	if x.pass.turn != nil {
		x.pass.queue.Leave(x.pass.turn, used.Output)
	}
}

// nameTenant is for a request that was refused before it could join.
func (x *exchange) nameTenant() {
	if t := x.admission.tenantOf(x.inbound); t != nil {
		x.admission.Lock()
		defer x.admission.Unlock()
		x.entry.Tenant = t.Name
	}
}

// describe lists the tenants by name, if there are any.
func (a *admission) describe() []status.Tenant {
	all := []status.Tenant{}
	if !a.hasTenants() {
		return all
	}
	a.Lock()
	defer a.Unlock()
	for _, name := range slices.Sorted(maps.Keys(a.byName)) {
		t := a.byName[name]
		all = append(all, status.Tenant{Tenant: name, InFlight: t.InFlight - t.Waiting, Queued: t.Waiting})
	}
	return all
}
