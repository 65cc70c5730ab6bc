package slo

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/stats"
)

type counter struct {
	Group
	ttft, tpot, e2e, placement []time.Duration
	tokens                     Tokens
	// stays are kept only for a replica, and owners only for a tenant's use of a model.
	stays  []stay
	owners [2]*counter
	hours  hours
}

// counters are by name.
type counters map[string]*counter

// Tally adds up entries.
type Tally struct {
	// SLO, if it has bounds, replaces each entry's own.
	SLO SLO
	// Accelerators are those of a replica whose entries give none, and Price is for an hour of one. Zero is not known.
	Accelerators, Price float64

	total                     counter
	models, replicas, tenants counters
	// uses are by tenant and model.
	uses map[[2]string]*counter
	// bounds are the SLOs of the entries, by their text.
	bounds                map[string]SLO
	origin, first, last   time.Time
	unstreamed, estimated int
}

// maxGroups bounds the models, whose names clients choose.
const maxGroups = 2000

func (groups counters) of(name string) *counter {
	if groups[name] == nil && len(groups) >= maxGroups {
		name = "(others)"
	}
	if groups[name] == nil {
		name = strings.Clone(name)
		groups[name] = &counter{Group: Group{Name: name}}
	}
	return groups[name]
}

func (t *Tally) boundsOf(e *Entry) SLO {
	if t.SLO != (SLO{}) {
		return t.SLO
	}
	bounds, isKnown := t.bounds[e.SLO]
	if !isKnown {
		if bounds.Set(e.SLO) != nil { // a log of an earlier release gives none
			bounds = Default
		}
		if len(t.bounds) < maxGroups {
			t.bounds[strings.Clone(e.SLO)] = bounds
		}
	}
	return bounds
}

// Add keeps nothing of the entry.
func (t *Tally) Add(e *Entry) {
	if t.uses == nil {
		t.models = counters{}
		t.replicas = counters{}
		t.tenants = counters{}
		t.uses = map[[2]string]*counter{}
		t.bounds = map[string]SLO{}
		t.origin = e.Time
	}
	bounds := t.boundsOf(e)
	good := bounds.Met(e)
	t.total.add(e, good)
	t.total.noteTimes(e)
	tenant := t.tenants.of(e.Tenant)
	tenant.add(e, good)
	if e.Tenant != "" {
		tenant.noteTimes(e)
	}
	var replica *counter
	if e.Replica != "" {
		replica = t.replicas.of(e.replicaName())
		replica.add(e, good)
		replica.noteTimes(e)
	}
	if e.Outcome == Rejected && t.models[e.Model] == nil {
		return // it may have named no model that there is
	}
	model := t.models.of(e.Model)
	model.add(e, good)
	model.noteTimes(e)
	use := t.useOf(tenant, model)
	use.add(e, good)
	if e.Outcome == Rejected {
		return
	}
	if replica != nil {
		s := stayOf(e, t.origin)
		s.isGood = good
		s.use = use
		replica.stays = append(replica.stays, s)
	}
	if e.Outcome == OK && e.TTFTMS == nil && bounds.TTFT+bounds.TPOT > 0 {
		t.unstreamed++
	}
	if e.Outcome == OK && e.TokensEstimated {
		t.estimated++
	}
	if t.first.IsZero() || e.Time.Before(t.first) {
		t.first = e.Time
	}
	if end := e.Time.Add(duration(e.DurationMS)); end.After(t.last) {
		t.last = end
	}
}

func (t *Tally) useOf(tenant, model *counter) *counter {
	key := [2]string{tenant.Name, model.Name}
	if t.uses[key] == nil {
		t.uses[key] = &counter{Group: Group{Name: model.Name}, owners: [2]*counter{tenant, model}}
	}
	return t.uses[key]
}

func duration(ms float64) time.Duration { return time.Duration(math.Round(ms*1000)) * time.Microsecond }

func (c *counter) add(e *Entry, good bool) {
	switch e.Outcome {
	case Rejected:
		c.Rejected++
		return
	case Shed:
		c.Shed++
	case Failed:
		c.Failed++
	case Cancelled:
		c.Cancelled++
	case OK:
	}
	c.Requests++
	tokens := e.Tokens()
	c.tokens.Add(tokens)
	if good {
		c.Good++
	} else {
		c.WastedOutputTokens += tokens.Output
	}
}

func (c *counter) noteTimes(e *Entry) {
	note := func(list *[]time.Duration, ms *float64) {
		if ms != nil && e.Outcome != Rejected {
			*list = append(*list, duration(*ms))
		}
	}
	if e.Outcome == OK {
		note(&c.e2e, &e.DurationMS)
	}
	note(&c.ttft, e.TTFTMS)
	note(&c.tpot, e.TPOTMS)
	note(&c.placement, e.PlacementMS)
}

func quantiles(lengths []time.Duration) (q Quantiles) {
	at := func(percent int) *float64 { return Milliseconds(stats.Percentile(lengths, percent)) }
	if q.Count = len(lengths); q.Count > 0 {
		q.P50MS, q.P90MS, q.P99MS = at(50), at(90), at(99)
	}
	return q
}

// priced gives nil for what is not known.
func (t *Tally) priced(acceleratorHours float64, of hours) (inHours, cost *float64) {
	if of.uncounted {
		return nil, nil
	}
	if t.Price > 0 {
		cost = new(acceleratorHours * t.Price)
	}
	return &acceleratorHours, cost
}

func (t *Tally) group(c *counter, seconds float64) Group {
	g := c.Group
	g.TTFT = quantiles(c.ttft)
	g.TPOT = quantiles(c.tpot)
	g.E2E = quantiles(c.e2e)
	g.Placement = quantiles(c.placement)
	if g.Requests > 0 {
		g.AttainmentPercent = new(100 * float64(g.Good) / float64(g.Requests))
	}
	if seconds > 0 {
		g.GoodPerSecond = new(float64(g.Good) / seconds)
	}
	g.PromptTokens = c.tokens.Prompt
	g.OutputTokens = c.tokens.Output
	if g.CacheHitPercent = c.tokens.HitPercent(); g.CacheHitPercent != nil {
		g.CachedTokens = new(c.tokens.Cached)
	}
	g.ReplicaHours = c.hours.replica
	g.WastedReplicaHours = c.hours.wastedReplica
	g.AcceleratorHours, g.Cost = t.priced(c.hours.accelerator, c.hours)
	g.WastedAcceleratorHours, g.WastedCost = t.priced(c.hours.wasted, c.hours)
	return g
}

// bookHours returns the idle ones.
func (t *Tally) bookHours() (idle hours) {
	for _, name := range slices.Sorted(maps.Keys(t.replicas)) {
		replica := t.replicas[name]
		idle.add(share(replica.stays, t.Accelerators, func(s *stay, own hours) {
			for _, c := range []*counter{&t.total, replica, s.use, s.use.owners[0], s.use.owners[1]} {
				c.hours.add(own)
			}
		}))
		replica.stays = nil
	}
	return idle
}

// Report sums up the entries. It is called once, after the last.
func (t *Tally) Report() *Report {
	r := &Report{SLO: t.SLO.String(), Seconds: t.last.Sub(t.first).Seconds(), Usage: []Use{}, Warnings: []string{}}
	if r.SLO == "" {
		texts := map[string]bool{}
		for _, bounds := range t.bounds {
			texts[bounds.String()] = true
		}
		r.SLO = strings.Join(slices.Sorted(maps.Keys(texts)), " and ")
	}
	idle := t.bookHours()
	idle.uncounted = idle.uncounted || t.total.hours.uncounted
	r.IdleReplicaHours = idle.replica
	r.IdleAcceleratorHours, r.IdleCost = t.priced(idle.accelerator, idle)
	list := func(groups counters) []Group {
		all := []Group{}
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			all = append(all, t.group(groups[name], r.Seconds))
		}
		return all
	}
	r.Total = t.group(&t.total, r.Seconds)
	r.Total.Name = "all"
	r.Models = list(t.models)
	r.Replicas = list(t.replicas)
	dropNeedlessHosts(r.Replicas)
	r.Tenants = list(t.tenants)
	for key, use := range t.uses {
		r.Usage = append(r.Usage, Use{key[0], t.group(use, r.Seconds)})
	}
	slices.SortFunc(r.Usage, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Name, b.Name)) })
	r.Warnings = t.warnings()
	return r
}

func (t *Tally) warnings() []string {
	warnings := []string{}
	if t.unstreamed > 0 {
		warnings = append(warnings, human.Plural(t.unstreamed, "answer")+" showed no first token, as when not streamed; "+
			"such a one is good if its whole time is within what the bounds allow together")
	}
	if t.estimated > 0 {
		warnings = append(warnings, human.Plural(t.estimated, "answer")+" gave no usage, so the tokens of those are estimates; "+
			"a stream gives it with stream_options.include_usage")
	}
	if t.Price > 0 && t.total.hours.uncounted {
		warnings = append(warnings, "the log does not give every replica's accelerators, so there is no cost; give --replica-accelerators")
	}
	return warnings
}
