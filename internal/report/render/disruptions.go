package render

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/report"
)

// listedDisruptions keeps the costliest, in order of time, if there are more than limit.
func (s summary) listedDisruptions(limit int) []report.Disruption {
	listed := largest(s.DisruptionDetails, limit, func(d report.Disruption) float64 { return d.LostSeconds })
	return slices.SortedFunc(slices.Values(listed), func(a, b report.Disruption) int { return a.Attempt - b.Attempt })
}

// DisruptionGrid has a row for each of listedDisruptions.
func (s summary) DisruptionGrid(limit int) page.Grid {
	g := page.NewGrid("Disruption at", ">Last step", ">Resumed", ">Redone", ">Time lost", "Cause", "Source")
	if all := len(s.DisruptionDetails); all > limit {
		g.Note = fmt.Sprintf("The %d costliest of %s; --format json has them all.", limit, human.Count(all))
	}
	names := s.shortFileNames()
	for _, d := range s.listedDisruptions(limit) {
		last := "none"
		resumed := "none"
		if d.LastStep != nil {
			last = human.Count(*d.LastStep)
		}
		if d.ResumedStep != nil {
			resumed = human.Count(*d.ResumedStep)
		}
		cause := causeWords(*cmp.Or(d.Cause, new("not shown")))
		source := ""
		if d.File != "" {
			source = names[d.File] + ":" + strconv.Itoa(d.Line)
		}
		if f := s.failureOf(d.Attempt); f != nil && f.File != "" && (f.Kind != "unknown" || len(f.Ranks)+len(f.Nodes) > 0) {
			cause, source = briefly(f), placeOf(cmp.Or(names[f.File], filepath.Base(f.File)), f.Line)
		}
		g.Rows = append(g.Rows, []string{
			s.when(d), last, resumed, redone(d.StepsRedone, d.StepsRedoneIsLowerBound), human.Seconds(d.LostSeconds),
			cause, source,
		})
	}
	return g
}

// pricedDisruptionGrid is for a page, which has room for hours and money. Its rows lead to the chart of a section.
func (s summary) pricedDisruptionGrid(section int) page.Grid {
	g := s.DisruptionGrid(maxPageDisruptions)
	at := slices.IndexFunc(g.Columns, func(c page.Column) bool { return c.Title == "Cause" })
	g.Columns = slices.Insert(g.Columns, at, page.NewGrid(">Accel-h lost", ">Cost lost").Columns...)
	for i, d := range s.listedDisruptions(maxPageDisruptions) {
		g.Rows[i] = slices.Insert(g.Rows[i], at, amount(d.LostAcceleratorHours), amount(d.LostCost))
		if s.TotalSeconds > 0 {
			g.Links = append(g.Links, "#"+placeID(section, d.Attempt))
		}
	}
	dropEmpty(&g, "Accel-h lost", "Cost lost", "Source")
	return g
}

func placeID(section, attempt int) string { return fmt.Sprintf("disruption-%d-%d", section, attempt) }

// A place is the rectangle around what a disruption cost. At is its own time, in seconds from the chart's start.
type place struct {
	ID, X, Width string
	At           float64
}

func (p painter) drawPlaces(section int) {
	listed := map[int]bool{}
	for _, d := range p.listedDisruptions(maxPageDisruptions) {
		listed[d.Attempt] = true
	}
	for _, d := range p.Totals.Disruptions {
		if !listed[d.Attempt+1] {
			continue
		}
		// A rectangle with no width is not drawn.
		const thinnest = 0.01
		around := event.Interval{Start: min(d.At, d.Down.Start), End: max(d.At, d.Down.End)}
		for _, undone := range d.Undone {
			around.Start = min(around.Start, undone.Start)
		}
		around = around.Clip(p.Totals.Interval)
		width := max(chartWidth*float64(around.Length())/float64(p.Totals.Length()), thinnest)
		p.Places = append(p.Places, place{placeID(section, d.Attempt+1), p.x(around.Start), coordinate(width), p.seconds(d.At)})
	}
}

func (s summary) when(d report.Disruption) string {
	if d.At == nil {
		return "start + " + human.Seconds(*d.AtSeconds)
	}
	return s.clock(*d.At)
}

// shortFileNames drops a file's folders unless another has the same name.
func (s summary) shortFileNames() map[string]string {
	names := map[string]string{}
	owners := map[string]string{}
	for _, d := range s.DisruptionDetails {
		base := filepath.Base(d.File)
		if owner, taken := owners[base]; taken && owner != d.File {
			names[owner], names[d.File] = owner, d.File
		} else if names[d.File] == "" {
			owners[base], names[d.File] = d.File, base
		}
	}
	return names
}
