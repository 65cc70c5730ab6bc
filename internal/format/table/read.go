// Package table reads tables of steps and times, such as W&B, MLflow and
// TensorBoard export: CSV with any common separator, or JSON objects. Each row
// is the end of its step.
package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"chiphours/internal/format"
)

// Layout is how one table is laid out.
type Layout struct {
	options Options
	header  []string
	// separator is zero for JSON. headerLine counts from 1.
	separator  rune
	headerLine int
	// Complete says that there is both a step and a time column. If not, Read only explains what is missing.
	Complete bool
}

// titleLines is how many lines may stand above the header.
const titleLines = 20

// Detect returns the layout of a text that begins with head, or nil if it is no table of steps.
func Detect(head []byte, options Options) *Layout {
	var best *Layout
	consider := func(l Layout) {
		l.options = options
		score := options.resemblance(l.header)
		if l.Complete = score == 2; score > 0 && (best == nil || l.Complete && !best.Complete) {
			best = &l
		}
	}
	consider(Layout{header: jsonKeys(head)})
	lines := format.NewLines(bytes.NewReader(head))
	for n := 1; n <= titleLines && lines.Next(); n++ {
		for _, separator := range ",;\t|" {
			if bytes.ContainsRune(lines.Bytes(), separator) && !bytes.HasPrefix(lines.Bytes(), []byte("{")) {
				header, _ := newCSV(bytes.NewReader(lines.Bytes()), separator).Read()
				consider(Layout{header: header, separator: separator, headerLine: n})
			}
		}
	}
	return best
}

// beginsWithObject allows for comments and for the fence of pasted text.
var beginsWithObject = regexp.MustCompile("^(?:\\s*(?:#|//|```).*\\n)*[\\s\\[]*\\{")

// jsonKeys returns the keys of the objects that head begins with.
func jsonKeys(head []byte) (keys []string) {
	if !beginsWithObject.Match(head) {
		return nil
	}
	for records := format.NewJSONRecords(bytes.NewReader(head), head); records.Next(); {
		var object map[string]json.RawMessage
		_ = format.DecodeJSON(records.Bytes(), &object) // the last is usually cut short
		for key := range object {
			keys = append(keys, strings.Clone(key))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// Read returns a stream for each run in text. Its error
// is an *AmbiguityError if the table could be read in two ways.
func (l *Layout) Read(text format.Text) (format.Result, error) {
	columns, err := l.options.findColumns(l.header)
	if err != nil {
		return format.Result{}, err
	}
	t := &rows{file: text.File, zone: text.Zone, columns: columns, byName: map[seriesName]*series{}}
	t.times.order = l.options.DateOrder
	if l.separator == 0 {
		err = l.readJSON(t, format.NewJSONRecords(text, text.Head))
	} else {
		err = l.readCSV(t, format.NewLines(text))
	}
	if err != nil && !errors.Is(err, format.ErrCutShort) {
		return format.Result{}, err
	}
	result, unusable := t.result()
	return result, errors.Join(unusable, err)
}

// readCSV splits the lines itself, so that they have the same limit and endings
// as any other log's, and one stray quote costs one row.
func (l *Layout) readCSV(t *rows, lines *format.Lines) error {
	var text []byte
	var source bytes.Reader
	buffered, start := bufio.NewReader(&source), 0
	for n := 1; lines.Next(); n++ {
		if n <= l.headerLine {
			continue
		}
		if len(text) == 0 {
			start = lines.Number()
		}
		// A quoted cell may hold line breaks.
		if text = append(text, lines.Bytes()...); opensQuote(text, l.separator) && lines.Number()-start < titleLines {
			continue
		}
		source.Reset(text)
		buffered.Reset(&source)
		reader := newCSV(buffered, l.separator)
		reader.LazyQuotes = true
		row, err := reader.Read()
		text = text[:0]
		switch {
		case err != nil || slices.Equal(row, l.header): // a blank line, or files joined together
		case len(row) > len(l.header) && strings.Join(row[len(l.header):], "") != "":
			return ambiguity("line %d has more cells than the header; if numbers have decimal commas, quote them or separate the cells with semicolons", start)
		case len(row) <= max(t.columns.step, t.columns.time) && strings.Trim(strings.Join(row, ""), " \t\x1a") != "":
			t.skip(start, errors.New("the row is cut short"))
		default:
			if err := t.add(row, start); err != nil {
				return err
			}
		}
	}
	if len(text) > 0 {
		t.skip(start, errors.New("a quote is never closed"))
	}
	return lines.Err()
}

// opensQuote reports whether text ends inside a quoted cell.
func opensQuote(text []byte, separator rune) bool {
	return bytes.Count(text, []byte(`"`))%2 == 1 && (text[0] == '"' || bytes.Contains(text, fmt.Appendf(nil, `%c"`, separator)))
}

func (l *Layout) readJSON(t *rows, records format.Records) error {
	row := make([]string, len(l.header))
	object := map[string]json.RawMessage{}
	c := t.columns
	for records.Next() {
		if len(bytes.TrimSpace(records.Bytes())) == 0 {
			continue
		}
		clear(object)
		if err := format.DecodeJSON(records.Bytes(), &object); err != nil {
			t.skip(records.Number(), err)
			continue
		}
		for _, i := range [...]int{c.step, c.time, c.date, c.metric, c.run, c.epoch} {
			if i == none {
				continue
			}
			raw := object[l.header[i]]
			if json.Unmarshal(raw, &row[i]) != nil || raw[0] != '"' {
				row[i] = string(raw)
			}
			if i == c.step && len(raw) > 0 && raw[0] != '"' { // a JSON number has no thousands mark
				row[i] = strings.TrimSuffix(row[i], ".000")
			}
		}
		if err := t.add(row, records.Number()); err != nil {
			return err
		}
	}
	return records.Err()
}
