package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"chiphours/internal/fleet/review"
	"chiphours/internal/human"
	"chiphours/internal/page"
)

// The parameters of the first page's list of jobs, which the server searches, sorts and pages.
const (
	RosterSearch = "jobs.search"
	RosterSort   = "jobs.sort"
	RosterPage   = "jobs.page"
)

// MaxRosterJobs is how far into one order of the list its pages and its CSV go.
const MaxRosterJobs = 10_000

// RosterPath is where the list is as CSV.
const RosterPath = "/jobs.csv"

// rosterOrders has the order that each column gives first.
var rosterOrders = map[string]string{
	"Job": "job", "Account": "account", "User": "user", "Hours": "-hours", "Lost": "-lost", "Cost lost": "-cost",
	"Goodput": "-goodput", "Effective": "-effective", "Largest loss": "largest-loss", "Ending": "ending", "Until": "-end",
}

func (v Visit) rosterPanel(f LiveFleet) page.Panel {
	roster := f.Review.Roster
	g := page.NewGrid("Job", "Id", "Account", "User", ">Hours", ">Lost", ">Cost lost", ">Goodput", ">Effective", "Largest loss", "Ending", "Until")
	hasNoHours := false
	for _, j := range roster.Jobs {
		until := ""
		link := ""
		if j.End != 0 {
			until = j.End.UTC().In(v.Zone).Format("2006-01-02 15:04")
		}
		if j.Link != "" {
			link = v.LinkTo(JobPath(j.Link))
		}
		g.Rows = append(g.Rows, []string{
			j.Name, j.ID, j.Account, j.User, amount(j.Allocated), amount(j.Lost), amount(j.LostCost), percentage(j.GoodputPercent),
			percentage(j.EffectiveGoodputPercent), useLabel(j.LargestLoss), words(j.Ending), until,
		})
		g.Links = append(g.Links, link)
		g.Labels = append(g.Labels, j.Labels.Map())
		hasNoHours = hasNoHours || j.Allocated == nil
	}
	dropEmpty(&g, "Id", "Account", "User")
	if f.Review.Total.AllocatedCost == nil {
		dropEmpty(&g, "Cost lost")
	}
	g.Served = v.servedRoster(f, g.Columns)
	p := page.Panel{Title: "Jobs", Grid: g}
	p.Notes = []string{"These are each job's accelerator-hours in the period. " +
		"Losses are known only of jobs with logs. Goodput is a share of those hours, so it leaves out the queue."}
	if hasNoHours {
		p.Notes[0] += " A job with no accelerator count or no date has no hours, and is last in any order of figures."
	}
	if roster.Found > MaxRosterJobs {
		p.Notes = append(p.Notes, fmt.Sprintf("The pages and the CSV end after %s jobs. Search, sort or shorten the period for the others.", human.Count(MaxRosterJobs)))
	}
	return p
}

func (v Visit) servedRoster(f LiveFleet, columns []page.Column) *page.Served {
	q := f.Roster
	roster := f.Review.Roster
	fromStart := v.Without(RosterPage)
	s := &page.Served{
		ID: "jobs", Search: q.Search, Kept: fromStart.Without(RosterSearch).Query,
		CSV: page.Address{Path: RosterPath, Query: fromStart.Query}.String(), Count: "No job matches",
	}
	for _, c := range columns {
		var sort page.Sort
		if order := rosterOrders[c.Title]; order != "" {
			if column := strings.TrimPrefix(order, "-"); column == q.Order.Column && q.Order.Descending {
				sort.State = "descending"
				order = column
			} else if column == q.Order.Column {
				sort.State = "ascending"
				order = "-" + column
			}
			sort.URL = fromStart.With(RosterSort, order).String()
		}
		s.Sorts = append(s.Sorts, sort)
	}
	if len(roster.Jobs) > 0 {
		s.Count = fmt.Sprintf("%s to %s of %s", human.Count(q.Offset+1), human.Count(q.Offset+len(roster.Jobs)), human.Count(roster.Found))
	} else if roster.Found > 0 {
		s.Count = "This page is past the last of " + human.Plural(roster.Found, "job")
	}
	current := q.Offset/q.Limit + 1
	last := (min(roster.Found, MaxRosterJobs) + q.Limit - 1) / q.Limit
	if current > 1 {
		s.Previous = v.With(RosterPage, strconv.Itoa(max(min(current-1, last), 1))).String()
	}
	if current < last {
		s.Next = v.With(RosterPage, strconv.Itoa(current+1)).String()
	}
	return s
}

// RosterRecords are for CSV. The columns of labels, which vary, come last.
func RosterRecords(roster *review.Roster) [][]string {
	labels := map[string]string{}
	for _, j := range roster.Jobs {
		maps.Copy(labels, j.Labels.Map())
	}
	keys := slices.Sorted(maps.Keys(labels))
	titles := strings.Fields("job id scheduler_id account user ending end allocated_accelerator_hours lost_accelerator_hours " +
		"lost_cost goodput_percent effective_goodput_percent largest_loss")
	for _, key := range keys {
		titles = append(titles, page.CSVText("labels."+key))
	}
	records := [][]string{titles}
	for _, j := range roster.Jobs {
		end := ""
		if j.End != 0 {
			end = csvInstant(new(j.End.UTC()))
		}
		record := []string{
			page.CSVText(j.Name), j.Link, page.CSVText(j.ID), page.CSVText(j.Account), page.CSVText(j.User), j.Ending, end,
			page.CSVCell(j.Allocated), page.CSVCell(j.Lost), page.CSVCell(j.LostCost),
			page.CSVCell(j.GoodputPercent), page.CSVCell(j.EffectiveGoodputPercent), j.LargestLoss,
		}
		own := j.Labels.Map()
		for _, key := range keys {
			record = append(record, page.CSVText(own[key]))
		}
		records = append(records, record)
	}
	return records
}
