package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/page"
	"chiphours/internal/report"
)

const (
	// These keep a report on one screen.
	maxTextDisruptions = 6
	maxTextAdvice      = 3
)

// terminal adds a job's parts to what every view can write.
type terminal struct{ *page.Terminal }

// Text writes one job in full, or a table of several.
func Text(w io.Writer, r *report.Report, options Options) error {
	t := terminal{page.NewTerminal(options.Look)}
	if f := (fleet{r, options}); len(r.Jobs) == 1 {
		t.job(f.summary(r.Jobs[0]))
		t.Panels(f.summary(r.Jobs[0]).WorkerPanels())
	} else {
		t.fleet(f)
	}
	t.Panels(fleet{r, options}.Explanation())
	t.Warnings(Warnings(r))
	_, err := io.WriteString(w, t.String())
	return err
}

func (t terminal) fleet(f fleet) {
	for _, headline := range f.Headlines() {
		t.Line(t.Bold(headline))
	}
	g := f.Grid()
	g.Note = "--job NAME shows one job in full."
	t.Grid(g)
}

func (t terminal) job(s summary) {
	t.Line(t.Bold(human.Printable(s.Job.Job)+": "+s.headline()) + "  " + t.Dim(s.Period()))
	t.Hanging("", strings.Join(s.Facts(), " · "), page.Plain)
	if s.TotalSeconds > 0 {
		t.breakdown(s)
		t.timeline(s)
	}
	t.Grid(s.DisruptionGrid(maxTextDisruptions))
	t.Grid(s.CheckpointGrid())
	t.Line("")
	for _, d := range s.Details() {
		t.Hanging(t.Dim(fmt.Sprintf("%-14s", d.Label)), d.Text, page.Plain)
	}
	for i, a := range s.Advice {
		if i == 0 {
			t.Line("")
			t.Line(t.Dim("Advice (estimates, which overlap)"))
		}
		// A note that an estimate is missing is short, and comes last.
		if saved := saving(a); saved == "" {
			t.Hanging("-  ", a.Title+".", page.Plain)
		} else if i < maxTextAdvice {
			t.Hanging(fmt.Sprintf("%d. ", i+1), a.Title+": saves "+saved+".", page.Plain)
			t.Hanging("   ", a.Assumptions, t.Dim)
		}
	}
}

func (t terminal) breakdown(s summary) {
	t.Line("")
	lines := t.Lines(s.Breakdown())
	shares := s.Shares()
	room := max(t.Width-text.StringWidthWithoutEscSequences(lines[0]), 10)
	for i, line := range lines {
		if i > 0 && i <= len(shares) {
			line += t.Tint(shares[i-1].Family.color, page.Bar(shares[i-1].Percent/100, room))
		}
		t.Line(line)
	}
}

// isSlow reports whether slowdowns and pauses fill half of a stretch.
func (s summary) isSlow(cell event.Interval) bool {
	var slow time.Duration
	for _, stretch := range s.PaceTotals.Slowdowns {
		slow += stretch.Clip(cell).Length()
	}
	for _, pause := range s.PaceTotals.Pauses {
		slow += min(pause.Clip(cell).Length(), pause.Length)
	}
	return 2*slow >= cell.Length()
}

// timeline draws in each column the family that fills most of it, and nothing for excluded time.
func (t terminal) timeline(s summary) {
	whole := s.Totals.Interval
	counted := s.Totals.Counted
	edge := func(i int) event.Time {
		return whole.Start.Add(time.Duration(float64(whole.Length()) * float64(i) / float64(t.Width)))
	}
	var strip strings.Builder
	var seen []*family
	for i := range t.Width {
		cell := event.Interval{Start: edge(i), End: edge(i + 1)}
		filled := map[*family]time.Duration{}
		for _, bounds := range counted {
			for c, length := range s.Ledger.Timeline.Sum(bounds.Clip(cell)) {
				filled[categories[c].family] += length
			}
		}
		most := slices.MaxFunc(families, func(a, b *family) int { return int(filled[a] - filled[b]) })
		if most == productive && s.isSlow(cell) {
			most = slowed
			filled[slowed] = filled[productive]
		}
		if filled[most] == 0 {
			strip.WriteString(" ")
			continue
		}
		strip.WriteString(t.Tint(most.color, most.glyph))
		seen = append(seen, most)
	}
	var legend []string
	for _, f := range families {
		if slices.Contains(seen, f) {
			legend = append(legend, t.Tint(f.color, f.glyph)+" "+t.Dim(f.Label))
		}
	}
	t.Line("")
	t.Line(strip.String())
	t.Line(strings.Join(legend, "  "))
}
