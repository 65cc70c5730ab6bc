package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
)

const (
	// maxRowLines is how many lines one row may span, by quoted cells that hold line breaks.
	maxRowLines = 20
	maxCells    = 100_000
)

// ErrOpenQuote is the fault of a row whose quote is still open after maxRowLines lines, which are lost with it.
var ErrOpenQuote = errors.New("a quote is never closed")

// CSVRows reads CSV from Lines, so that it has the same limit and endings as any other log, and a stray quote costs few rows.
type CSVRows struct {
	lines     *Lines
	separator byte
	number    int
	text      []byte
	open      bool
	source    bytes.Reader
	buffered  *bufio.Reader
	err       error
}

// NewCSVRows begins at the next of lines.
func NewCSVRows(lines *Lines, separator byte) *CSVRows {
	return &CSVRows{lines: lines, separator: separator, buffered: bufio.NewReader(nil)}
}

// Next moves to the next row that is not an empty line, and reports whether there is one.
func (r *CSVRows) Next() bool {
	r.text, r.open = r.text[:0], false
	for r.lines.Next() {
		if len(r.text) == 0 {
			r.number = r.lines.Number()
		}
		if r.text = append(r.text, r.lines.Bytes()...); len(r.text) > MaxLineBytes {
			r.err = fmt.Errorf("the row at line %d is %w; is a quote left open?", r.number, ErrLineTooLong)
			return false
		}
		if r.open = r.opensQuote(); len(r.text) > 0 && (!r.open || r.lines.Number()-r.number >= maxRowLines) {
			break
		}
	}
	if bytes.Count(r.text, []byte{r.separator}) >= maxCells {
		r.err = fmt.Errorf("line %d has over %d cells", r.number, maxCells)
	}
	return len(r.text) > 0 && r.err == nil
}

func (r *CSVRows) opensQuote() bool {
	return bytes.Count(r.text, []byte(`"`))%2 == 1 && (r.text[0] == '"' || bytes.Contains(r.text, []byte{r.separator, '"'}))
}

// Cells returns the row. An error concerns this row alone.
func (r *CSVRows) Cells() ([]string, error) {
	if r.open {
		return nil, ErrOpenQuote
	}
	r.source.Reset(r.text)
	r.buffered.Reset(&r.source)
	reader := csv.NewReader(r.buffered)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(r.separator), true, r.separator != '\t'
	return reader.Read()
}

// Number is that of the line where the row begins.
func (r *CSVRows) Number() int { return r.number }

// Err returns what stopped Next, other than the end of the text.
func (r *CSVRows) Err() error { return errors.Join(r.err, r.lines.Err()) }

// CSVSeparators are those that spreadsheets and exports use.
const CSVSeparators = ",;\t|"

// SplitCSV returns the cells of a line that may be a header, or nil if it is no row of several cells.
func SplitCSV(line []byte, separator byte) []string {
	if n := bytes.Count(line, []byte{separator}); n == 0 || n >= maxCells {
		return nil
	}
	row := NewCSVRows(nil, separator)
	row.text = line
	cells, _ := row.Cells() // a line that is no row has none
	return cells
}
