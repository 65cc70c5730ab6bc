package render

import (
	"io"
	"net/url"
	"strconv"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/page"
	"chiphours/internal/query"
	"chiphours/internal/report"
)

// Visit is a request for one of the server's pages, which refresh themselves.
type Visit struct {
	// Address has no path if there is no such page.
	page.Address
	// Period is what the address asks for. Either side may be zero.
	Period event.Interval
	// SignOut is the path to post to, or is empty where nobody signs in.
	SignOut string
	Now     time.Time
	Zone    *time.Location
}

// HasPeriod is false for all time.
func (v Visit) HasPeriod() bool { return v.Period != event.Interval{} }

// LinkTo leads to another page, for the same period.
func (v Visit) LinkTo(path string) string {
	kept := append([]string{"timezone"}, query.PeriodParameters...)
	return page.Address{Path: path, Query: v.Query}.Only(kept...).String()
}

// JobPath is that of a job's page.
func JobPath(nameOrID string) string { return "/jobs/" + url.PathEscape(nameOrID) }

func (v Visit) frame(title string) page.Frame {
	nav := []page.Link{{Text: "Fleet", URL: "/"}, {Text: "Workers", URL: "/workers"}, {Text: "Placement", URL: "/placement"}}
	for i, link := range nav {
		nav[i] = page.Link{Text: link.Text, URL: v.LinkTo(link.URL), Current: link.URL == v.Path}
	}
	f := page.LiveFrame(title, nav...)
	f.SignOut = v.SignOut
	if v.Path != "" {
		f.Period = v.periodControl()
	}
	return f
}

func (v Visit) periodControl() *page.PeriodControl {
	// A zoom and a page belong to the period in which they were chosen.
	whole := v.Without(query.PeriodParameters...).Without("zoom", RosterPage)
	isWhole := len(v.Only(query.PeriodParameters...).Query) == 0
	c := &page.PeriodControl{Kept: whole.Query, Presets: []page.Link{{Text: "All time", URL: whole.String(), Current: isWhole}}}
	for _, preset := range query.Presets {
		c.Presets = append(c.Presets, page.Link{
			Text: preset.Title, URL: whole.With("period", preset.Name).String(), Current: v.Query.Get("period") == preset.Name,
		})
	}
	from := v.Period.Start.UTC().In(v.Zone)
	to := v.Period.End.UTC().In(v.Zone)
	c.Zone = v.Zone.String()
	if v.Period.Start != 0 {
		c.From = from.Format(time.DateOnly)
	}
	if v.Period.End != 0 {
		c.Through = to.Add(-time.Nanosecond).Format(time.DateOnly)
	}
	const instant = "2006-01-02 15:04 MST"
	switch {
	case query.IsPreset(v.Query.Get("period")), !v.HasPeriod():
	case v.Period.End == 0:
		c.Custom = "Since " + from.Format(instant)
	case v.Period.Start == 0:
		c.Custom = "Until " + to.Format(instant)
	default:
		c.Custom = reviewed{zone: v.Zone}.periodName(from, to)
	}
	return c
}

// jobForm asks for what a job's logs may not say. Own is what applies if a field is left empty.
type jobForm struct {
	Accelerators, OwnAccelerators string
	Price, OwnPrice               string
	Kept                          url.Values
}

// JobPage writes one job's report. The price is the server's own, or zero.
func (v Visit) JobPage(w io.Writer, j *report.Job, price float64) error {
	options := Options{Zone: v.Zone}
	if v.Query.Get("at") == "" {
		options.Now = v.Now
	}
	form := &jobForm{
		Accelerators: v.Query.Get("accelerators"), Price: v.Query.Get("price"), Kept: v.Without("accelerators", "price").Query,
	}
	if form.Accelerators == "" && j.Accelerators != nil {
		form.OwnAccelerators = strconv.Itoa(*j.Accelerators)
	}
	if price > 0 {
		form.OwnPrice = page.CSVCell(&price)
	}
	p := newReportPage(v.frame(j.Job), &report.Report{Jobs: []*report.Job{j}}, options)
	p.Sections[0].Form = form
	p.Downloads = v.downloads()
	return p.write(w)
}

func (v Visit) downloads() []page.Link {
	return []page.Link{
		{Text: "CSV", URL: v.With("format", "csv").String()}, {Text: "JSON", URL: v.With("format", "json").String()},
	}
}

// SheetPage writes a sheet.
func (v Visit) SheetPage(w io.Writer, s *page.Sheet) error {
	if s.Records != nil {
		s.Downloads = v.downloads()
	}
	return s.WriteHTML(w, v.frame(s.Title))
}

// NoticePage says why there is nothing to show, and keeps trying.
func (v Visit) NoticePage(w io.Writer, title, text string) error {
	return pageTemplate().ExecuteTemplate(w, "notice", struct {
		page.Frame
		Text string
	}{v.frame(title), text})
}

// SignInPage asks for the read token, and then leads to next.
func SignInPage(w io.Writer, next string, failed bool) error {
	return pageTemplate().ExecuteTemplate(w, "sign-in", struct {
		page.Frame
		Next   string
		Failed bool
	}{page.NewFrame("Sign in"), next, failed})
}
