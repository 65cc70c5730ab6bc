package monitoring

import (
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/metric"
)

// series selects a job metric. Every server on a store exports the same jobs,
// so a plain sum would count each job once for each server.
func series(m *metric.Metric, matchers ...string) string {
	labels := slices.Concat(m.SubjectLabels, m.Labels)
	return fmt.Sprintf("max by (%s) (%s{%s})", strings.Join(labels, ", "), m.Name, strings.Join(matchers, ", "))
}

type look uint8

const (
	lines look = iota
	stacked
	// scorecard and bars show the latest value.
	scorecard
	bars
)

type panel struct {
	title string
	look  look
	// unit is Grafana's name for it.
	unit, query, legend, description string
	// width is out of 24.
	width uint32
}

type board struct {
	name, title string
	// oneJob gives it a choice of a single job in place of the filters by label.
	oneJob bool
	// unfiltered is for metrics that are no job's.
	unfiltered bool
	panels     []panel
}

// plot shows a metric as it is, under its own description.
func plot(title string, m *metric.Metric, how look, legend string, matchers ...string) panel {
	return total(title, m, how, series(m, matchers...), legend, "")
}

// total shows a query in a metric's own unit; across says what it adds up beyond what the metric does.
func total(title string, m *metric.Metric, how look, query, legend, across string) panel {
	p := panel{title: title, look: how, query: query, legend: legend, description: m.Description(), width: 12}
	if m.Cumulative != "" {
		p.title = "Cumulative " + title
		if title[1] >= 'a' { // an abbreviation keeps its capitals
			p.title = "Cumulative " + strings.ToLower(title[:1]) + title[1:]
		}
	}
	if across != "" {
		p.description += " Summed across " + across + "."
	}
	p.unit = map[metric.Unit]string{
		metric.Seconds: "s", metric.Ratio: "percentunit", metric.Bytes: "bytes",
		metric.Count: "short", metric.PerSecond: "short",
	}[m.Unit]
	if m.Unit == metric.AcceleratorSeconds {
		p.query = "(" + query + ") / 3600"
		p.unit = "short"
		p.description += " Shown in accelerator-hours."
	}
	if how == scorecard {
		p.width = 6
	}
	return p
}

const (
	productive = `category="productive"`
	badput     = `category!="productive"`
	running    = `state="unfinished"`
	someJobs   = `team=~"$team", cluster=~"$cluster", accelerator_type=~"$accelerator_type"`
	shownJobs  = "the jobs shown: those running or recently ended"
)
