package textio

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("not a number")
	blankGroups  = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "")
	// oneGroup is a number such as 1,200, where the mark could part thousands or decimals.
	oneGroup = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// ParseNumber reads a number with a decimal point or comma, and any grouping of
// thousands. A lone mark is taken for the decimal one.
func ParseNumber(text string) (float64, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n, nil
	}
	text = blankGroups.Replace(text)
	if i := strings.LastIndexAny(text, ".,"); i >= 0 {
		whole := strings.NewReplacer(",", "", ".", "").Replace(text[:i])
		if strings.Count(text, text[i:i+1]) == 1 {
			whole += "."
		} else if len(text)-i != len(",000") {
			return 0, errNotNumber
		}
		text = whole + text[i+1:]
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errNotNumber
	}
	return n, nil
}

// WholeNumbers reads a column of steps or counts. They are whole, so 1,200 has a thousands
// mark; whether 2,000 has one shows only from the other rows.
type WholeNumbers struct {
	// doubt is the first value such as 2,000, and doubtLine its line.
	doubt     string
	doubtLine int
	// grouped and decimal say that some row proves the mark to be of that kind.
	grouped, decimal bool
}

// Parse returns a number, which if doubtful is a thousand times too large unless the column is grouped.
func (p *WholeNumbers) Parse(text string, line int) (n float64, doubtful bool, err error) {
	if len(text) <= len("999,000") && strings.ContainsAny(text, ".,") && oneGroup.MatchString(text) {
		if doubtful = strings.HasSuffix(text, "000"); !doubtful {
			p.grouped = true
		} else if p.doubt == "" {
			p.doubt = strings.Clone(text)
			p.doubtLine = line
		}
		text = text[:len(text)-len(",000")] + text[len(text)-len("000"):]
	} else if marks := strings.Count(text, ",") + strings.Count(text, "."); marks == 1 {
		p.decimal = true
	} else {
		p.grouped = true
	}
	n, err = ParseNumber(text)
	return n, doubtful, err
}

// LearnFrom takes a decimal mark in another column of the table as proof for this one, if it has none of its own.
func (p *WholeNumbers) LearnFrom(other *WholeNumbers) {
	p.decimal = p.decimal || other.decimal && !p.grouped
}

// Divisor returns what the doubtful numbers must be divided by, or an error if the column does not show it.
func (p *WholeNumbers) Divisor() (int64, error) {
	switch {
	case p.doubt == "" || p.grouped && !p.decimal:
		return 1, nil
	case p.decimal && !p.grouped:
		return 1000, nil
	default:
		return 0, fmt.Errorf("line %d: %q could have a thousands mark or a decimal one; save the column as plain whole numbers", p.doubtLine, p.doubt)
	}
}
