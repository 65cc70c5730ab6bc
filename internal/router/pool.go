package router

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"chiphours/internal/router/config"
	"chiphours/internal/router/engine"
	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
)

// replica is one backend. All but base and host are guarded by the pool's lock.
type replica struct {
	schedule.Replica
	base *url.URL
	// host is this machine's name if base is on loopback, and otherwise empty.
	host    string
	backend config.Backend
	// listed is what its /v1/models gave, and contextLimit the most tokens that it takes, or zero.
	listed       map[string]engine.Model
	contextLimit int
	// takesSalt says that its engine keeps apart the caches of different salts.
	takesSalt bool

	// trouble says why it is down, and is empty if it is up.
	trouble string
	// removed says that it is no longer configured, and stays only while it has requests.
	removed bool
	conduct
	// slowFrom is when the health check that is under way becomes slow, or zero.
	slowFrom schedule.Time
	// hung ends when its health checks have had no answer for the CheckTimeout. It is then replaced.
	hung       context.Context
	cancelHung context.CancelFunc
	// stopProbing is for when it leaves the pool. Until then it may hang, with requests to be moved.
	stopProbing context.CancelFunc
}

// isSlow reports whether its health check is overdue, so that it is used only when no other is left.
func (r *replica) isSlow(now schedule.Time) bool { return r.slowFrom != 0 && now >= r.slowFrom }

func (r *replica) declareHung() {
	r.cancelHung()
	r.hung, r.cancelHung = context.WithCancel(context.Background())
}

const notChecked = "not checked yet"

func newReplica(name string, base *url.URL) *replica {
	r := &replica{base: base, trouble: notChecked}
	r.Name = name
	if base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback() {
		r.host, _ = os.Hostname() // without it, the URL alone names the replica
	}
	r.hung, r.cancelHung = context.WithCancel(context.Background())
	return r
}

func (r *replica) isUp() bool { return r.trouble == "" && !r.removed && !r.backend.Drain }

func (r *replica) state(now schedule.Time) string {
	switch {
	case r.removed || r.backend.Drain:
		return "draining"
	case r.trouble != "":
		return "down"
	case r.isSlow(now) || r.isEjected(now):
		return "ejected"
	default:
		return "ready"
	}
}

// pool is the replicas and the scheduler, behind one lock.
type pool struct {
	sync.Mutex
	scheduler *schedule.Scheduler
	policy    *schedule.Policy
	slo       slo.SLO
	sloText   string
	shed      bool
	replicas  map[string]*replica
	grouping
	aliases map[string]string
	// changed is closed, and replaced, when the replicas change or one has had its first check.
	changed     chan struct{}
	decisions   decisionLog
	configError string

	began    time.Time
	ejectFor time.Duration
	log      *slog.Logger
}

func newPool(c config.Config, ejectFor time.Duration, log *slog.Logger) *pool {
	p := &pool{replicas: map[string]*replica{}, changed: make(chan struct{}), began: time.Now(), ejectFor: ejectFor, log: log}
	p.scheduler = schedule.New(c.Policy, uint64(p.began.UnixNano()))
	p.scheduler.Explain = p.decisions.add
	p.configure(c)
	return p
}

// now begins at an hour, so that a time of zero is long ago.
func (p *pool) now() schedule.Time { return time.Hour + time.Since(p.began) }

func (p *pool) configure(c config.Config) {
	p.Lock()
	defer p.Unlock()
	p.aliases = c.Aliases
	p.scheduler.SetPolicy(c.Policy)
	p.policy, p.slo, p.shed, p.scheduler.ShedTTFT, p.scheduler.ShedTPOT = c.Policy, cmp.Or(c.SLO, slo.Default), c.Shed, 0, 0
	p.sloText = p.slo.String()
	if c.Shed {
		p.scheduler.ShedTTFT = c.SLO.TTFT
		p.scheduler.ShedTPOT = c.SLO.TPOT
	}
}

// change runs with the lock held, and then works out again who serves what.
func (p *pool) change(do func()) {
	p.Lock()
	defer p.Unlock()
	do()
	p.groups = nil
	p.announce()
}

func (p *pool) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) sorted() []*replica {
	return slices.SortedFunc(maps.Values(p.replicas), func(a, b *replica) int { return cmp.Compare(a.Name, b.Name) })
}

func (p *pool) dropIfDrained(r *replica) {
	if r.removed && r.InFlight == 0 && p.replicas[r.Name] == r {
		r.stopProbing()
		delete(p.replicas, r.Name)
		p.groups = nil
		p.log.Info("removed a replica", "replica", r.Name)
	}
}

// setTrouble takes the empty text for a replica that is up. The lock must be held.
func (p *pool) setTrouble(r *replica, trouble string) {
	switch {
	case trouble == "" && r.trouble != "":
		p.scheduler.Welcome(&r.Replica)
		r.conduct = conduct{}
		p.log.Info("a replica is up", "replica", r.Name)
	case trouble != "" && (r.trouble == "" || r.trouble == notChecked):
		p.log.Warn("a replica is down", "replica", r.Name, "reason", trouble)
	}
	if r.trouble == notChecked {
		p.announce()
	}
	r.trouble = trouble
}
