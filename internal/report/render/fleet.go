package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/report"
)

// fleet words a report of several jobs.
type fleet struct {
	*report.Report
	options Options
}

func (f fleet) summary(j *report.Job) summary { return summary{j, f.options.Zone, f.options.Now} }

// Headlines total the jobs whose accelerators are known, and the others apart.
func (f fleet) Headlines() (lines []string) {
	if t := f.Fleet; t.GoodputPercent != nil {
		line := fmt.Sprintf("%s: goodput %s, effective %s, by accelerator-hours; %s of %s lost",
			human.Plural(t.Jobs, "job"), human.Percent(*t.GoodputPercent), human.Percent(*t.EffectiveGoodputPercent),
			human.Amount(t.IneffectiveHours()), human.Amount(t.AcceleratorHours))
		if t.Cost != nil {
			line += ", at a cost of " + human.Amount(max(*t.Cost-*t.EffectiveCost, 0))
		}
		lines = append(lines, line)
	}
	if t := f.Fleet; t.UncountedGoodputPercent != nil {
		lines = append(lines, fmt.Sprintf("%s with no accelerator count: goodput %s, effective %s, of %s",
			human.Plural(t.UncountedJobs, "job"), human.Percent(*t.UncountedGoodputPercent),
			human.Percent(*t.UncountedEffectiveGoodputPercent), human.Seconds(t.UncountedSeconds)))
	}
	if t := f.Fleet; t.UnknownJobs > 0 {
		line := human.Plural(t.UnknownJobs, "job") + " whose goodput is not known"
		if t.UnknownAcceleratorHours > 0 {
			line += ", with " + human.Amount(t.UnknownAcceleratorHours) + " accelerator-hours"
		}
		if t.UnknownAcceleratorHours > 0 && t.AllCost != nil {
			line += ", which cost " + human.Amount(*t.AllCost-*cmp.Or(t.Cost, new(0.0)))
		}
		lines = append(lines, line)
	}
	return lines
}

// Grid has a row for each job.
func (f fleet) Grid() page.Grid {
	g := page.NewGrid("Job", ">Goodput", ">Effective", ">Time", ">Time lost", ">Accel-h lost", ">Cost lost",
		">Disruptions", "Largest loss", "State")
	for _, j := range f.Jobs {
		s := f.summary(j)
		lost := page.Unknown
		cost := page.Unknown
		largest := ""
		if j.GoodputPercent != nil {
			lost = human.Seconds(j.LostSeconds())
		}
		if hours := j.LostAcceleratorHours(); hours != nil {
			cost = page.Known(s.costOf(*hours), human.Amount)
		}
		if loss := s.LargestLoss(); loss != nil {
			largest = loss.Label
		}
		g.Rows = append(g.Rows, []string{
			j.Job, page.Known(j.GoodputPercent, human.Percent), page.Known(j.EffectiveGoodputPercent, human.Percent),
			human.Seconds(j.TotalSeconds), lost,
			page.Known(j.LostAcceleratorHours(), human.Amount), cost, human.Count(j.Disruptions), largest, s.Outcome(),
		})
		g.Labels = append(g.Labels, j.Labels)
	}
	if f.Fleet.Cost == nil {
		g.DropColumn("Cost lost")
	}
	if f.Fleet.Jobs == 0 {
		g.DropColumn("Accel-h lost")
	}
	return g
}

// Warnings returns every warning in a report. With several jobs, each says
// whose it is, and one that many share stands once.
func Warnings(r *report.Report) []string {
	warnings := append([]string{}, r.Warnings...)
	type shared struct {
		// text is the first job's own.
		text string
		jobs []string
	}
	byCause := map[string]*shared{}
	var order []string
	for _, j := range r.Jobs {
		for _, warning := range j.Warnings {
			cause := warning
			if file, rest, found := strings.Cut(warning, ": "); found && len(r.Jobs) > 1 && isSource(j, file) {
				cause = rest
			}
			if byCause[cause] == nil {
				byCause[cause] = &shared{text: warning}
				order = append(order, cause)
			}
			if s := byCause[cause]; len(s.jobs) == 0 || s.jobs[len(s.jobs)-1] != j.Job {
				s.jobs = append(s.jobs, j.Job)
			}
		}
	}
	for _, cause := range order {
		switch s := byCause[cause]; {
		case len(r.Jobs) == 1:
			warnings = append(warnings, s.text)
		case len(s.jobs) == 1:
			warnings = append(warnings, s.jobs[0]+": "+s.text)
		default:
			warnings = append(warnings, fmt.Sprintf("%s and %d more: %s", s.jobs[0], len(s.jobs)-1, cause))
		}
	}
	return warnings
}

func isSource(j *report.Job, file string) bool {
	return slices.ContainsFunc(j.Sources, func(s report.Source) bool { return s.File == file })
}
