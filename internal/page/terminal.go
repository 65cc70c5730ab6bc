package page

import (
	"fmt"
	"math"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"chiphours/internal/human"
)

const (
	minWidth, maxWidth = 60, 100
	// maxWarnings keeps a result on one screen.
	maxWarnings = 8
	// These are indexes into the terminal's 256 colours.
	warningColor = 214
	barColor     = 32
)

var toneColors = map[Tone]int{Good: barColor, Bad: 166}

// Look says what a terminal can show.
type Look struct {
	Color bool
	Width int
}

// Terminal builds a result in the text format.
type Terminal struct {
	strings.Builder
	Look
}

// NewTerminal keeps the width to one that reads well.
func NewTerminal(look Look) *Terminal {
	look.Width = min(max(look.Width, minWidth), maxWidth)
	return &Terminal{Look: look}
}

// Warnings writes the first few, and counts the rest.
func (t *Terminal) Warnings(warnings []string) {
	for i, warning := range warnings {
		if i == 0 {
			t.Line("")
		} else if i == maxWarnings {
			t.Line(t.Dim("--format json has " + human.Plural(len(warnings)-i, "more warning") + "."))
			break
		}
		t.Hanging(t.Tint(warningColor, "Warning: "), warning, Plain)
	}
}

// Plain is the style that changes nothing.
func Plain(s string) string { return s }

func (t *Terminal) styled(code, s string) string {
	if !t.Color || s == "" {
		return s
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

// Bold is a style, for a title.
func (t *Terminal) Bold(s string) string { return t.styled("1", s) }

// Dim is a style, for a label or a note.
func (t *Terminal) Dim(s string) string { return t.styled("2", s) }

// Tint takes an index into the terminal's 256 colours.
func (t *Terminal) Tint(color int, s string) string {
	return t.styled(fmt.Sprintf("38;5;%d", color), s)
}

// Line escapes nothing, so users' text must have been through human.Printable.
func (t *Terminal) Line(s string) { t.WriteString(strings.TrimRight(s, " ") + "\n") }

// Hanging wraps a sentence, which may hold users' text, beside a label. It never breaks a word, such as a path.
func (t *Terminal) Hanging(label, sentence string, style func(string) string) {
	indent := text.StringWidthWithoutEscSequences(label)
	line := ""
	for word := range strings.FieldsSeq(human.Printable(sentence)) {
		if line != "" && indent+text.StringWidth(line+word) > t.Width {
			t.Line(label + style(strings.TrimSpace(line)))
			label = strings.Repeat(" ", indent)
			line = ""
		}
		line += word + " "
	}
	t.Line(label + style(strings.TrimSpace(line)))
}

// Lines lays a grid out, its titles first.
func (t *Terminal) Lines(g Grid) []string {
	w := table.NewWriter()
	w.SetStyle(table.Style{Box: table.BoxStyle{PaddingRight: "  "}})
	var titles table.Row
	var configs []table.ColumnConfig
	for i, c := range g.Columns {
		titles = append(titles, t.Dim(c.Title))
		if c.Numeric {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight})
		}
	}
	w.SetColumnConfigs(configs)
	w.AppendRow(titles)
	for r, cells := range g.Rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = human.Printable(cell)
		}
		if last := len(cells) - 1; g.Tones != nil && g.Tones[r] != "" {
			row[last] = t.Tint(toneColors[g.Tones[r]], human.Printable(cells[last]))
		}
		w.AppendRow(row)
	}
	return strings.Split(w.Render(), "\n")
}

// Grid writes nothing if it has no rows.
func (t *Terminal) Grid(g Grid) {
	if len(g.Rows) == 0 {
		return
	}
	t.Line("")
	for _, line := range t.Lines(g) {
		t.Line(line)
	}
	if g.Note != "" {
		t.Line(t.Dim(g.Note))
	}
}

// Panels writes each after an empty line.
func (t *Terminal) Panels(panels []Panel) {
	for _, p := range panels {
		t.Line("")
		if p.Title != "" {
			t.Line(t.Bold(human.Printable(p.Title)))
		}
		for _, sentence := range p.Sentences {
			t.Hanging("", sentence, Plain)
		}
		for _, q := range p.Quotes {
			t.Line("  " + t.Dim(human.Printable(q.Source)))
			if q.Text != "" {
				t.Hanging("    ", q.Text, Plain)
			}
		}
		if p.Conclusion != "" {
			t.Hanging("", p.Conclusion, Plain)
		}
		if len(p.Grid.Rows) > 0 {
			lines := t.Lines(p.Grid)
			room := min(max(t.Width-text.StringWidthWithoutEscSequences(lines[0]), 10), 40)
			for i, line := range lines {
				if i > 0 && i <= len(p.Grid.Bars) {
					line += t.Tint(barColor, Bar(p.Grid.Bars[i-1], room))
				}
				t.Line(line)
			}
		}
		for _, note := range p.Notes {
			t.Hanging("", note, t.Dim)
		}
	}
}

// Bar fills a fraction, from 0 to 1, of width columns. Only zero is invisible.
func Bar(fraction float64, width int) string {
	eighths := int(math.Round(fraction * float64(8*width)))
	if fraction > 0 {
		eighths = max(eighths, 1)
	}
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
