package slo

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/stats"
)

// Report is the public JSON of chiphours slo. A nil pointer is null, which means "not known".
type Report struct {
	SLO string `json:"slo"`
	// Seconds runs from the first arrival to the last end. Every rate is over it.
	Seconds  float64  `json:"seconds"`
	Total    Group    `json:"total"`
	Models   []Group  `json:"models"`
	Replicas []Group  `json:"replicas"`
	Warnings []string `json:"warnings"`
}

// Group is the requests of one model or replica, or all.
type Group struct {
	Name string `json:"name"`
	// Requests leaves out those that were Rejected.
	Requests          int       `json:"requests"`
	Good              int       `json:"good"`
	Shed              int       `json:"shed"`
	Failed            int       `json:"failed"`
	Cancelled         int       `json:"cancelled"`
	Rejected          int       `json:"rejected"`
	AttainmentPercent *float64  `json:"attainment_percent"`
	GoodPerSecond     *float64  `json:"good_requests_per_second"`
	TTFT              Quantiles `json:"ttft"`
	TPOT              Quantiles `json:"tpot"`
	E2E               Quantiles `json:"e2e"`
	Placement         Quantiles `json:"placement"`
}

// Quantiles are exact, of the requests that have the figure.
type Quantiles struct {
	Count int      `json:"count"`
	P50MS *float64 `json:"p50_ms"`
	P90MS *float64 `json:"p90_ms"`
	P99MS *float64 `json:"p99_ms"`
}

type counter struct {
	Group
	ttft, tpot, e2e, placement []time.Duration
}

// Tally adds up entries. Its zero value has no bounds.
type Tally struct {
	SLO              SLO
	total            counter
	models, replicas map[string]*counter
	first, last      time.Time
	unstreamed       int
}

// maxGroups bounds the models, whose names clients choose.
const maxGroups = 2000

func counterOf(groups *map[string]*counter, name string) *counter {
	if *groups == nil {
		*groups = map[string]*counter{}
	}
	if (*groups)[name] == nil && len(*groups) >= maxGroups {
		name = "(others)"
	}
	if (*groups)[name] == nil {
		name = strings.Clone(name)
		(*groups)[name] = &counter{Group: Group{Name: name}}
	}
	return (*groups)[name]
}

// Add keeps nothing of the entry.
func (t *Tally) Add(e *Entry) {
	good := t.SLO.Met(e)
	t.total.add(e, good)
	if e.Replica != "" {
		counterOf(&t.replicas, e.Replica).add(e, good)
	}
	if e.Outcome == Rejected {
		if known := t.models[e.Model]; known != nil {
			known.Rejected++
		}
		return
	}
	counterOf(&t.models, e.Model).add(e, good)
	if e.Outcome == OK && e.TTFTMS == nil {
		t.unstreamed++
	}
	if t.first.IsZero() || e.Time.Before(t.first) {
		t.first = e.Time
	}
	if end := e.Time.Add(duration(e.DurationMS)); end.After(t.last) {
		t.last = end
	}
}

func duration(ms float64) time.Duration { return time.Duration(math.Round(ms*1000)) * time.Microsecond }

func (c *counter) add(e *Entry, good bool) {
	note := func(list *[]time.Duration, ms *float64) {
		if ms != nil {
			*list = append(*list, duration(*ms))
		}
	}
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
		note(&c.e2e, &e.DurationMS)
	}
	note(&c.ttft, e.TTFTMS)
	note(&c.tpot, e.TPOTMS)
	note(&c.placement, e.PlacementMS)
	c.Requests++
	if good {
		c.Good++
	}
}

func quantiles(lengths []time.Duration) (q Quantiles) {
	at := func(percent int) *float64 { return Milliseconds(stats.Percentile(lengths, percent)) }
	if q.Count = len(lengths); q.Count > 0 {
		q.P50MS, q.P90MS, q.P99MS = at(50), at(90), at(99)
	}
	return q
}

func (c *counter) group(seconds float64) Group {
	g := c.Group
	g.TTFT, g.TPOT, g.E2E, g.Placement = quantiles(c.ttft), quantiles(c.tpot), quantiles(c.e2e), quantiles(c.placement)
	if g.Requests > 0 {
		g.AttainmentPercent = new(100 * float64(g.Good) / float64(g.Requests))
	}
	if seconds > 0 {
		g.GoodPerSecond = new(float64(g.Good) / seconds)
	}
	return g
}

// Report sums up the entries so far.
func (t *Tally) Report() *Report {
	r := &Report{SLO: t.SLO.String(), Seconds: t.last.Sub(t.first).Seconds(), Warnings: []string{}}
	list := func(groups map[string]*counter) []Group {
		all := []Group{}
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			all = append(all, groups[name].group(r.Seconds))
		}
		return all
	}
	r.Total, r.Models, r.Replicas = t.total.group(r.Seconds), list(t.models), list(t.replicas)
	r.Total.Name = "all"
	if t.unstreamed > 0 && t.SLO.TTFT+t.SLO.TPOT > 0 {
		r.Warnings = append(r.Warnings, human.Plural(t.unstreamed, "answer")+" showed no first token, as when not streamed; such a one is good if its whole time is within what the bounds allow together")
	}
	return r
}
