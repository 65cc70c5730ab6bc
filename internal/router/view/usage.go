package view

import (
	"cmp"
	"fmt"

	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/status"
)

func orNone(name string) string { return page.Shorten(cmp.Or(name, "(none)")) }

// hoursOf gives a replica's hours unless every replica's accelerators are known.
func hoursOf(g slo.Group, total slo.Group) (all, wasted float64) {
	if total.AcceleratorHours == nil {
		return g.ReplicaHours, g.WastedReplicaHours
	}
	return *g.AcceleratorHours, *g.WastedAcceleratorHours
}

func usage(r *slo.Report) page.Panel {
	unit := "replica-hours"
	idle := r.IdleReplicaHours
	if r.Total.AcceleratorHours != nil && r.IdleAcceleratorHours != nil {
		unit = "accelerator-hours"
		idle = *r.IdleAcceleratorHours
	}
	titles := []string{"Tenant", "Model", ">Prompt tokens", ">Cached", ">Output tokens", ">Hours", ">Wasted"}
	if r.Total.Cost != nil {
		titles = append(titles, ">Cost")
	}
	p := page.Panel{Title: "Where the " + unit + " went", Grid: page.NewGrid(titles...)}
	add := func(tenant, model string, g slo.Group) {
		all, wasted := hoursOf(g, r.Total)
		row := []string{
			tenant, model, human.Count(g.PromptTokens), page.Known(g.CacheHitPercent, human.Percent), human.Count(g.OutputTokens),
			human.Amount(all), "", page.Known(g.Cost, human.Amount),
		}
		if all > 0 {
			row[6] = ratio(wasted / all)
		}
		p.Grid.Rows = append(p.Grid.Rows, row[:len(titles)])
	}
	for _, use := range r.Usage {
		add(orNone(use.Tenant), page.Shorten(use.Name), use.Group)
	}
	if len(r.Usage) > 1 {
		add("All", "", r.Total)
	}
	idleCost := ""
	if r.IdleCost != nil {
		idleCost = ", at a cost of " + human.Amount(*r.IdleCost)
	}
	p.Notes = []string{fmt.Sprintf("Each moment of a replica is shared equally among its requests. Wasted hours are those of requests that "+
		"were not good. Between requests, replicas were idle for %s more hours%s.", human.Amount(idle), idleCost)}
	return p
}

func tenants(all []status.Tenant) page.Panel {
	p := page.Panel{
		Title: "Tenants",
		Grid:  page.NewGrid("Tenant", ">In flight", ">Queued", ">Requests", ">Good", ">Rejected", ">Prompt tokens", ">Cached", ">Output tokens"),
	}
	for _, t := range all {
		p.Grid.Rows = append(p.Grid.Rows, []string{
			orNone(t.Tenant), human.Count(t.InFlight), human.Count(t.Queued), human.Count(t.Requests), human.Count(t.Good), human.Count(t.Rejected),
			human.Count(t.PromptTokens), page.Known(t.CacheHitPercent, human.Percent), human.Count(t.OutputTokens),
		})
	}
	return p
}

func counts(c status.Counts) string {
	text := fmt.Sprintf("Since it started, %s of %s were good", human.Count(c.Good), human.Plural(c.Requests, "request"))
	if c.CacheHitPercent != nil {
		text += fmt.Sprintf(", and the engines had %s of the prompts' tokens cached", human.Percent(*c.CacheHitPercent))
	}
	return text + "."
}
