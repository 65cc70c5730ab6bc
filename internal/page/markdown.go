package page

import (
	"regexp"
	"strings"

	"chiphours/internal/human"
)

// markup matches what Markdown, or a forge that links addresses and mentions, would act on.
var markup = regexp.MustCompile("[\\\\`*_{}\\[\\]()<>#|!~&$@]|://|www\\.")

// EscapeMarkdown keeps any text from being read as Markdown or HTML.
func EscapeMarkdown(s string) string {
	return markup.ReplaceAllStringFunc(human.Printable(s), func(found string) string {
		switch found {
		case "<":
			return "&lt;"
		case "www.":
			return `www\.`
		case "(", ")": // harmless once brackets are escaped
			return found
		default:
			return `\` + found
		}
	})
}

// Markdown builds a result in that format.
type Markdown struct{ strings.Builder }

// Block escapes nothing, so users' text must have been through EscapeMarkdown.
func (m *Markdown) Block(text string) { m.WriteString(text + "\n\n") }

// Warnings writes them under a heading, if there are any.
func (m *Markdown) Warnings(warnings []string) {
	if len(warnings) > 0 {
		m.Block("### Warnings")
		m.List(warnings)
	}
}

// List escapes its items.
func (m *Markdown) List(items []string) {
	for _, item := range items {
		m.WriteString("- " + EscapeMarkdown(item) + "\n")
	}
	if len(items) > 0 {
		m.WriteString("\n")
	}
}

// Grid writes nothing if it has no rows.
func (m *Markdown) Grid(g Grid) {
	if len(g.Rows) == 0 {
		return
	}
	titles := "|"
	rules := "|"
	for _, c := range g.Columns {
		titles += " " + EscapeMarkdown(c.Title) + " |"
		rules += "---"
		if c.Numeric {
			rules += ":"
		}
		rules += "|"
	}
	m.WriteString(titles + "\n" + rules + "\n")
	for _, row := range g.Rows {
		for _, cell := range row {
			m.WriteString("| " + EscapeMarkdown(cell) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteString("\n")
	if g.Note != "" {
		m.Block(g.Note)
	}
}

// Panels gives each title a heading.
func (m *Markdown) Panels(panels []Panel) {
	for _, p := range panels {
		if p.Title != "" {
			m.Block("### " + EscapeMarkdown(p.Title))
		}
		for _, sentence := range p.Sentences {
			m.Block(EscapeMarkdown(sentence))
		}
		var quotes []string
		for _, q := range p.Quotes {
			quotes = append(quotes, strings.TrimSuffix(q.Source+": "+q.Text, ": "))
		}
		m.List(quotes)
		if p.Conclusion != "" {
			m.Block(EscapeMarkdown(p.Conclusion))
		}
		m.Grid(p.Grid)
		m.List(p.Notes)
	}
}
