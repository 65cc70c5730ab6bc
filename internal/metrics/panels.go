package metrics

import (
	"fmt"
	"strings"
)

// series selects a job metric. Every server on a store exports the same jobs,
// so a plain sum would count each job once for each server.
func (m *Metric) series(matchers ...string) string {
	return fmt.Sprintf("max by (%s) (%s{%s})", strings.Join(m.allLabels(), ", "), m.Name, strings.Join(matchers, ", "))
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
func plot(title string, m *Metric, how look, legend string, matchers ...string) panel {
	return total(title, m, how, m.series(matchers...), legend, "")
}

// total shows a query in a metric's own unit; across says what it adds up beyond what the metric does.
func total(title string, m *Metric, how look, query, legend, across string) panel {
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
	p.unit = map[Unit]string{Seconds: "s", Ratio: "percentunit", Count: "short", Bytes: "bytes"}[m.Unit]
	if m.Unit == AcceleratorSeconds {
		p.query, p.unit, p.description = "("+query+") / 3600", "short", p.description+" Shown in accelerator-hours."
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

func boards() []board {
	const some = someJobs
	share := func(m *Metric, by string) string {
		return fmt.Sprintf("sum by (%s) (%s) / sum by (%s) (%s)", by, m.series(some, productive), by, m.series(some))
	}
	const weighted = "Productive accelerator-hours over all accelerator-hours, for " + shownJobs + ". Jobs with no accelerator count are left out."
	uncounted := func(matchers ...string) string {
		return fmt.Sprintf("sum(%s unless on (job_name) %s)", TimeSpent.series(append(matchers, some)...), Accelerators.series(some))
	}
	fleet := board{name: "fleet", title: "Fleet", panels: []panel{
		{"Goodput", scorecard, "percentunit", share(HeldTime, ""), "", weighted, 6},
		{"Goodput of jobs with no accelerator count", scorecard, "percentunit", uncounted(productive) + " / " + uncounted(), "", "Productive time over elapsed time, for the jobs that the other figure leaves out.", 6},
		{"Jobs", scorecard, "short", "count by (state) (" + JobState.series(some) + ")", "{{state}}", "The jobs that are running or recently ended, by state.", 6},
		total("Lost accelerator-hours", HeldTime, scorecard, "sum("+HeldTime.series(some, badput)+")", "", "every category but productive, and "+shownJobs),
		{"Goodput by team", lines, "percentunit", share(HeldTime, "team"), "{{team}}", weighted, 12},
		{"Goodput by accelerator type", lines, "percentunit", share(HeldTime, "accelerator_type"), "{{accelerator_type}}", weighted, 12},
		total("Lost accelerator-hours by category", HeldTime, stacked, "sum by (category) ("+HeldTime.series(some, badput)+")", "{{category}}", shownJobs),
		total("Lost accelerator-hours of the worst 15 jobs", HeldTime, bars, "sort_desc(topk(15, sum by (job_name) ("+HeldTime.series(some, badput)+")))", "{{job_name}}", "every category but productive"),
		plot("Goodput by job", Goodput, lines, "{{job_name}}", some),
		plot("Disruptions by job", Disruptions, lines, "{{job_name}}", some),
		plot("Time since the last step", SinceStep, lines, "{{job_name}}", some),
		{"Events ingested", lines, "cps", "sum(rate(" + IngestedEvents.Name + "[$__rate_interval]))", "events", "Events acknowledged each second, by all servers.", 12},
	}}

	one := `job_name="$job_name"`
	job := board{name: "job", title: "Job", oneJob: true, panels: []panel{
		plot("Goodput", Goodput, scorecard, "", one),
		plot("Elapsed time", Elapsed, scorecard, "", one),
		plot("Disruptions", Disruptions, scorecard, "", one),
		plot("Time since the last step", SinceStep, scorecard, "", one),
		plot("Goodput in rolling windows", WindowGoodput, lines, "{{window}}", one),
		plot("Badput in the rolling window", WindowBadput, stacked, "{{category}}", one, `window="$window"`),
		total("Time by category", TimeSpent, stacked, TimeSpent.series(one)+" > 0", "{{category}}", ""),
		total("Badput by category", TimeSpent, bars, "sort_desc("+TimeSpent.series(one, badput)+" > 0)", "{{category}}", ""),
		plot("Highest productive step", MaxStep, lines, "step", one),
		plot("Time in custom phases", CustomTime, lines, "{{name}}", one),
		plot("Ideal step time", IdealStep, lines, "ideal", one),
		plot("Step deviation in rolling windows", WindowDeviation, lines, "{{window}}", one),
		plot("Slice efficiency", SliceUse, lines, "{{kind}}", one),
		plot("Slice efficiency in the rolling window", WindowSliceUse, lines, "{{kind}}", one, `window="$window"`),
	}}

	const saves, restores, byTier = `operation="save"`, `operation="restore"`, "{{job_name}}, {{tier}}"
	mean := func(title, operation string) panel {
		return panel{title, lines, "s", CheckpointSum.series(some, operation) + " / " + Checkpoints.series(some, operation), byTier, "How long one blocks training, on average since the job's start.", 12}
	}
	checkpoints := board{name: "checkpoints", title: "Checkpoints", panels: []panel{
		plot("Checkpoint save time", CheckpointSum, lines, byTier, some, saves),
		plot("Checkpoint restore time", CheckpointSum, lines, byTier, some, restores),
		mean("Time for one save", saves),
		mean("Time for one restore", restores),
		plot("Unsaved steps", UnsavedSteps, lines, "{{job_name}}", some),
		plot("Lost progress", TimeSpent, lines, "{{job_name}}", some, `category="lost_progress"`),
	}}
	return append([]board{fleet, job, checkpoints, servingBoard()}, readingBoards()...)
}
