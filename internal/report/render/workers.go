package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/workers"
)

// These keep the tables readable. JSON and CSV have every worker and figure.
const (
	maxWorkerRows    = 32
	maxWorkerColumns = 5
	maxOutlierLines  = 8
	maxStates        = 14
)

// Workers lays out the statistics of many workers.
func Workers(s *workers.Summary) *page.Sheet {
	sheet := &page.Sheet{
		Title:    human.Plural(s.Total.Workers, "worker"),
		Warnings: s.Warnings,
		Data:     s,
		Records:  func() [][]string { return workerRecords(s) },
	}
	if s.Total.Workers == 0 {
		sheet.Title = "Workers"
	}
	failed := slices.DeleteFunc(slices.Concat(s.Workers, s.Coordinators, s.Merged), func(r *workers.Row) bool { return r.Reachable })
	if s.Total.Partial {
		sheet.Lead = append(sheet.Lead, "The total is partial: not every worker's figures are in it.")
	}
	for _, o := range s.Outliers[:min(len(s.Outliers), maxOutlierLines)] {
		sheet.Lead = append(sheet.Lead, outlierSentence(o))
	}
	if more := len(s.Outliers) - maxOutlierLines; more > 0 {
		sheet.Lead = append(sheet.Lead, fmt.Sprintf("The JSON has %s.", human.Plural(more, "more outlier")))
	}
	all := []page.Panel{failures(failed), totals(s), eachWorker(s), reportTimes(s), hitters("Heavy hitters", s.Total.Figures)}
	for _, row := range s.Coordinators[:min(len(s.Coordinators), maxWorkerRows)] {
		all = append(all, coordinator(row), hitters("Heavy hitters of "+row.Worker, row.Figures))
	}
	sheet.Panels = slices.DeleteFunc(all, func(p page.Panel) bool { return len(p.Grid.Rows)+len(p.Notes) == 0 })
	return sheet
}

// WorkerPanels is a job's section on its workers, if it has one.
func (s summary) WorkerPanels() []page.Panel {
	if s.Workers == nil || s.Workers.IsEmpty() {
		return nil
	}
	sheet := Workers(s.Workers)
	if notes := slices.Concat(sheet.Lead, sheet.Warnings); len(notes) > 0 {
		return append([]page.Panel{{Title: sheet.Title, Notes: notes}}, sheet.Panels...)
	}
	return sheet.Panels
}

func statistic(name string, value float64) string {
	switch name[strings.LastIndex(name, "_")+1:] {
	case "seconds":
		return human.Seconds(value)
	case "bytes":
		return human.Bytes(value)
	case "ratio":
		return human.Percent(100 * value)
	case "watts":
		return human.Count(int64(value)) + " W"
	case "joules":
		return human.Amount(value/3.6e6) + " kWh"
	}
	return human.Number(value)
}

func statisticOf(stats map[string]float64, name string) string {
	if value, isKnown := stats[name]; isKnown {
		return statistic(name, value)
	}
	return page.Unknown
}

func firstRows(rows []*workers.Row) (shown []*workers.Row, notes []string) {
	if len(rows) > maxWorkerRows {
		return rows[:maxWorkerRows], []string{fmt.Sprintf("%s more are in the JSON and the CSV.", human.Count(len(rows)-maxWorkerRows))}
	}
	return rows, nil
}

func failures(rows []*workers.Row) page.Panel {
	p := page.Panel{Title: "Not reached, or not read"}
	rows, more := firstRows(rows)
	for _, row := range rows {
		p.Notes = append(p.Notes, row.Worker+": "+*row.Error)
	}
	p.Notes = append(p.Notes, more...)
	return p
}

func totals(s *workers.Summary) page.Panel {
	p := page.Panel{Title: "All workers", Grid: page.NewGrid("Statistic", ">Total", ">Min", ">Median", ">Max", "Highest", "Known of")}
	zeros := 0
	for _, name := range slices.SortedFunc(maps.Keys(s.Total.Stats), workers.CompareNames) {
		if strings.HasPrefix(name, "report") { // they have a table of their own
			continue
		} else if s.Total.Stats[name] == 0 && !strings.HasPrefix(name, "gc_") {
			zeros++
			continue
		}
		row := []string{workers.Describe(name).Label, statistic(name, s.Total.Stats[name]), page.Unknown, page.Unknown, page.Unknown, "", ""}
		if i := slices.IndexFunc(s.Spreads, func(d workers.Spread) bool { return d.Name == name }); i >= 0 {
			d := s.Spreads[i]
			row = append(row[:2], statistic(name, d.Min), statistic(name, d.Median), statistic(name, d.Max), "", fmt.Sprintf("%d/%d", d.Workers, s.Total.Workers))
			if d.Max > d.Min {
				row[5] = page.Shorten(d.MaxWorker)
			}
		}
		p.Grid.Rows = append(p.Grid.Rows, row)
	}
	if len(p.Grid.Rows)+zeros > 0 {
		p.Notes = []string{"Times and counts are cumulative over all restarts. Memory and GPU use are the latest seen."}
	}
	if zeros > 0 {
		p.Notes[0] += fmt.Sprintf(" Statistics that are zero on every worker: %d.", zeros)
	}
	return p
}

func eachWorker(s *workers.Summary) page.Panel {
	var names []string
	for _, d := range s.Spreads {
		if d.Max > 0 && !strings.HasPrefix(d.Name, "report") && !strings.HasPrefix(d.Name, "checkpoint_") {
			names = append(names, d.Name)
		}
	}
	order := func(name string) int { // what stands out comes first, and times and levels before counts
		if slices.ContainsFunc(s.Outliers, func(o workers.Outlier) bool { return o.Statistic == name }) {
			return -1
		}
		if d := workers.Describe(name); strings.HasSuffix(name, "_seconds") && d.Floor > 0 || d.Kind >= workers.Level {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(names, func(a, b string) int { return order(a) - order(b) })
	if names = names[:min(len(names), maxWorkerColumns)]; len(names) == 0 && len(s.Total.Hitters) == 0 {
		return page.Panel{}
	}
	titles := []string{"Worker", ">Restarts"}
	for _, name := range names {
		titles = append(titles, ">"+workers.Describe(name).Label)
	}
	p := page.Panel{Title: "Each worker, worst first", Grid: page.NewGrid(append(titles, "Heaviest")...)}
	var rows []*workers.Row
	rows, p.Notes = firstRows(worstFirst(s))
	for _, row := range rows {
		cells := []string{page.Shorten(row.Worker), strconv.Itoa(row.Restarts)}
		heaviest := ""
		if len(row.Stats)+len(row.Hitters) == 0 {
			cells[1] = page.Unknown
		}
		for _, name := range names {
			cells = append(cells, statisticOf(row.Stats, name))
		}
		if len(row.Hitters) > 0 {
			heaviest = page.Shorten(row.Hitters[0].Name) + ", " + human.Seconds(row.Hitters[0].Seconds)
		}
		p.Grid.Rows = append(p.Grid.Rows, append(cells, heaviest))
	}
	return p
}

func reportTimes(s *workers.Summary) page.Panel {
	rows := slices.DeleteFunc(worstFirst(s), func(r *workers.Row) bool {
		_, timed := r.Stats[workers.ReportSeconds]
		return !timed
	})
	if len(rows) == 0 {
		return page.Panel{}
	}
	p := page.Panel{Title: "Cumulative Checkpoint Report Time", Grid: page.NewGrid("Worker", ">Cumulative", ">Reports", ">Per report", ">Restarts")}
	rows, p.Notes = firstRows(rows)
	for _, row := range rows {
		reports := statisticOf(row.Stats, workers.ReportCount)
		each := page.Known(row.SecondsPerReport, human.Seconds)
		if row.PerReportIsUpperBound {
			reports = "≥ " + statisticOf(row.Stats, workers.ReportsSeen)
			each = "≤ " + each
		}
		p.Grid.Rows = append(p.Grid.Rows, []string{page.Shorten(row.Worker), statisticOf(row.Stats, workers.ReportSeconds), reports, each, strconv.Itoa(row.Restarts)})
	}
	p.Notes = append(p.Notes, "All of each worker's time inside ray.train.report, across its checkpoints and restarts. It includes waiting for other ranks, in every report, so it is not the cost of checkpoints. Ranks wait together, so their sum is not wall-clock time.")
	if s.Total.PerReportIsUpperBound {
		p.Notes = append(p.Notes, "Scrapes can miss reports, and a worker's last update.")
	}
	return p
}

func hitters(title string, f workers.Figures) page.Panel {
	p := page.Panel{Title: title, Grid: page.NewGrid("Name", ">Time", ">Count")}
	for _, h := range f.Hitters {
		mark := ""
		if h.LowerBound {
			mark = "≥ "
		}
		p.Grid.Rows = append(p.Grid.Rows, []string{page.Shorten(h.Name), mark + human.Seconds(h.Seconds), mark + statistic("", h.Count)})
		p.Grid.Bars = append(p.Grid.Bars, h.Seconds/cmp.Or(f.Hitters[0].Seconds, 1))
	}
	if slices.ContainsFunc(f.Hitters, func(h workers.TopHitter) bool { return h.LowerBound }) {
		p.Notes = []string{"≥ marks a lower bound: the name is missing from a table that shows only its top rows."}
	}
	return p
}

func coordinator(row *workers.Row) page.Panel {
	p := page.Panel{Title: "Coordinator: " + row.Worker, Grid: page.NewGrid("Statistic", ">Its own, cumulative")}
	for _, name := range slices.SortedFunc(maps.Keys(row.Stats), workers.CompareNames) {
		if row.Stats[name] > 0 {
			p.Grid.Rows = append(p.Grid.Rows, []string{workers.Describe(name).Label, statistic(name, row.Stats[name])})
		}
	}
	var states []string
	for _, state := range row.States[max(len(row.States)-maxStates, 0):] {
		states = append(states, state.State)
		if state.Time != nil {
			states[len(states)-1] += " " + state.Time.Format(time.TimeOnly)
		}
	}
	if len(states) > 0 {
		p.Notes = []string{fmt.Sprintf("State: %s. Seen (UTC): %s.", *cmp.Or(row.State, new("not known")), strings.Join(states, ", "))}
	}
	return p
}

func workerRecords(s *workers.Summary) [][]string {
	all := map[string]float64{}
	for _, row := range slices.Concat(s.Workers, s.Coordinators, s.Merged) {
		maps.Copy(all, row.Stats)
	}
	names := slices.SortedFunc(maps.Keys(all), workers.CompareNames)
	records := [][]string{append([]string{"worker", "role", "job", "reachable", "error", "restarts"}, names...)}
	for i, rows := range [][]*workers.Row{s.Workers, s.Coordinators, s.Merged} {
		for _, row := range rows {
			role := []workers.Role{workers.Worker, workers.Coordinator, workers.Merged}[i]
			record := []string{page.CSVText(row.Worker), string(role), page.CSVText(row.Job), page.CSVCell(&row.Reachable), page.CSVText(page.CSVCell(row.Error)), page.CSVCell(&row.Restarts)}
			for _, name := range names {
				if value, isKnown := row.Stats[name]; isKnown {
					record = append(record, page.CSVCell(&value))
				} else {
					record = append(record, "")
				}
			}
			records = append(records, record)
		}
	}
	return records
}

// WorkerIndex lists the jobs that have workers, each with a link to its own page.
func WorkerIndex(jobs map[string]*workers.Summary, link func(job string) string) *page.Sheet {
	p := page.Panel{Grid: page.NewGrid("Job", ">Workers", ">GC", ">JIT compilation", "Stands out")}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		s := jobs[name]
		note := ""
		if len(s.Outliers) > 0 {
			note = outlierSentence(s.Outliers[0])
		} else if s.Total.Partial {
			note = "Some workers' figures are missing."
		}
		p.Grid.Rows = append(p.Grid.Rows, []string{name, human.Count(s.Total.Workers), statisticOf(s.Total.Stats, workers.GCSeconds), statisticOf(s.Total.Stats, workers.JITSeconds), note})
		p.Grid.Links = append(p.Grid.Links, link(name))
	}
	if len(jobs) == 0 {
		return &page.Sheet{Title: "Workers", Lead: []string{"No job has sent its workers' statistics yet. The Python package does, and so does chiphours push."}}
	}
	return &page.Sheet{Title: "Workers", Lead: []string{"Times are cumulative, over each job's workers and restarts."}, Panels: []page.Panel{p}}
}
