package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"chiphours/internal/fleet/review"
	"chiphours/internal/human"
	"chiphours/internal/page"
)

// reviewed words a review.
type reviewed struct {
	*review.Review
	zone *time.Location
}

// Review lays a fleet's review out. Days are those of the zone.
func Review(r *review.Review, zone *time.Location) *page.Sheet {
	v := reviewed{r, zone}
	s := &page.Sheet{Title: "Accelerator hours", Lead: v.lead(), Data: r, Records: v.records, Warnings: r.Warnings}
	if r.From != nil {
		s.Title += ", " + v.periodName(*r.From, *r.To)
	}
	panels := []page.Panel{
		v.headlinesPanel(), v.waterfallPanel(), v.trendPanel(), v.groupsPanel(), v.worstPanel(), v.failedPanel(), v.idlePanel(),
		v.failuresPanel(), v.nodesPanel(), v.advicePanel(),
	}
	s.Panels = slices.DeleteFunc(panels, func(p page.Panel) bool { return len(p.Grid.Rows)+len(p.Sentences) == 0 && p.Drawing == "" })
	return s
}

// periodName gives whole days as people do, with the last one included.
func (v reviewed) periodName(from, to time.Time) string {
	from = from.In(v.zone)
	to = to.In(v.zone)
	isMidnight := func(t time.Time) bool { return t.Format(time.TimeOnly) == "00:00:00" }
	switch {
	case !isMidnight(from) || !isMidnight(to):
		return from.Format("2006-01-02 15:04") + " to " + to.Format("2006-01-02 15:04 MST")
	case from.Day() == 1 && from.AddDate(0, 1, 0).Equal(to):
		return from.Format("January 2006")
	case from.AddDate(0, 0, 1).Equal(to):
		return from.Format(time.DateOnly)
	default:
		return from.Format(time.DateOnly) + " through " + to.AddDate(0, 0, -1).Format(time.DateOnly)
	}
}

func (v reviewed) lead() (sentences []string) {
	t := v.Total
	switch {
	case t.Jobs == 0 && t.DownNodeHours != nil:
		return []string{fmt.Sprintf("No jobs are known in this period. Nodes were down for %s node-hours.", human.Amount(*t.DownNodeHours))}
	case t.Jobs == 0:
		return []string{"No jobs are known in this period."}
	case t.Allocated == nil:
		return []string{human.Plural(t.Jobs, "job") + " ran, and nothing says how many accelerators they held."}
	}
	held := fmt.Sprintf("%s held %s accelerator-hours", human.Plural(t.Jobs, "job"), human.Amount(*t.Allocated))
	if t.AllocatedPercent != nil {
		held += ", " + human.Percent(*t.AllocatedPercent) + " of capacity"
	}
	if t.AllocatedCost != nil {
		held += ", at a cost of " + human.Amount(*t.AllocatedCost)
	}
	held += "."
	if before := v.Previous; before != nil && before.Allocated != nil && *before.Allocated > 0 {
		held += fmt.Sprintf(" In %s it was %s hours, so the change is %s.",
			v.periodName(before.From, before.To), human.Amount(*before.Allocated), change(*before.Allocated, *t.Allocated))
	}
	if t.HeldIdle != nil {
		held += fmt.Sprintf(" Of the %s hours that have samples, %s were idle.", human.Amount(t.Sampled), human.Amount(*t.HeldIdle))
	}
	if t.EffectiveGoodputPercent == nil {
		return []string{held, "None of the hours have logs, so what became of them is not known."}
	}
	logged := fmt.Sprintf("%s of the allocated hours have logs. Their goodput was %s, and their effective goodput %s.",
		page.Known(t.LoggedPercent, human.Percent), human.Percent(*t.GoodputPercent), human.Percent(*t.EffectiveGoodputPercent))
	return []string{held, logged}
}

// change is empty if there is nothing to compare with.
func change(before, after float64) string {
	if before == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(after/before-1))
}

func amount(n *float64) string     { return page.Known(n, human.Amount) }
func percentage(n *float64) string { return page.Known(n, human.Percent) }
func words(name string) string     { return strings.ReplaceAll(name, "_", " ") }
func orUnknown(text *string) string {
	return page.Shorten(*cmp.Or(text, new(page.Unknown)))
}

// dropEmpty removes the columns in which nothing is known.
func dropEmpty(g *page.Grid, titles ...string) {
	for _, title := range titles {
		i := slices.IndexFunc(g.Columns, func(c page.Column) bool { return c.Title == title })
		if i >= 0 && !slices.ContainsFunc(g.Rows, func(row []string) bool { return row[i] != page.Unknown && row[i] != "" }) {
			g.DropColumn(title)
		}
	}
}

// maxGroupRows is how many groups people are shown.
const maxGroupRows = 500

func (v reviewed) groupsPanel() page.Panel {
	var titles []string
	for _, grouping := range v.By {
		titles = append(titles, groupingTitle(grouping))
	}
	optional := []string{"Of capacity", "Idle", "Cost", "Before", "Change", "With logs", "Goodput", "Effective", "Lost", "Held idle"}
	g := page.NewGrid(append(titles, ">Jobs", ">Hours", ">Share", ">Of capacity", ">Idle", ">Cost", ">Before", ">Change", ">Failed",
		">With logs", ">Goodput", ">Effective", ">Lost", ">Held idle")...)
	for _, group := range v.Groups[:min(len(v.Groups), maxGroupRows)] {
		var row []string
		for _, grouping := range v.By {
			row = append(row, orUnknown(group.Key[grouping]))
		}
		g.Rows = append(g.Rows, append(row, v.groupCells(group)...))
	}
	if v.Total.Logged > 0 {
		optional = slices.DeleteFunc(optional, func(title string) bool { return title == "With logs" })
	}
	dropEmpty(&g, optional...)
	p := page.Panel{Title: groupsTitle(v.By), Grid: g}
	p.Notes = []string{"Failed is the share of hours in allocations that ended in an error, out of memory or with a node's failure."}
	if v.Total.Logged > 0 {
		p.Notes[0] += " Goodput and lost hours are those of the hours with logs."
	}
	if left := len(v.Groups) - maxGroupRows; left > 0 {
		p.Notes = append(p.Notes, human.Plural(left, "more group")+" are in the CSV and the JSON.")
	}
	return p
}

func groupsTitle(by []string) string {
	var titles []string
	for _, grouping := range by {
		titles = append(titles, groupingTitle(grouping))
	}
	return "By " + strings.ToLower(strings.Join(titles, " and "))
}

func groupingTitle(grouping string) string {
	if label, isLabel := review.LabelOf(grouping); isLabel {
		return "Label " + page.Shorten(label)
	} else if grouping == "qos" {
		return "QOS"
	}
	return strings.ToUpper(grouping[:1]) + words(grouping[1:])
}

func (v reviewed) groupCells(g review.Group) []string {
	share := ""
	before := ""
	changed := ""
	failed := ""
	logged := ""
	lost := ""
	if g.Allocated != nil && *g.Allocated > 0 {
		share = human.Percent(100 * *g.Allocated / *v.Total.Allocated)
		failed = human.Percent(100 * failedHours(g.Figures) / *g.Allocated)
	}
	if g.Previous != nil && g.Previous.Allocated != nil && g.Allocated != nil {
		before = human.Amount(*g.Previous.Allocated)
		changed = change(*g.Previous.Allocated, *g.Allocated)
	}
	if v.Total.Logged > 0 && g.LoggedPercent != nil {
		logged = human.Percent(*g.LoggedPercent)
	}
	if g.Effective != nil {
		lost = human.Amount(max(g.Logged-*g.Effective, 0))
	}
	return []string{
		human.Count(g.Jobs), amount(g.Allocated), share, percentage(g.AllocatedPercent), amount(g.Idle), amount(g.AllocatedCost),
		before, changed, failed, logged, percentage(g.GoodputPercent), percentage(g.EffectiveGoodputPercent), lost, amount(g.HeldIdle),
	}
}

func failedHours(f review.Figures) float64 {
	return f.Ended["failed"] + f.Ended["out_of_memory"] + f.Ended["node_failure"]
}
