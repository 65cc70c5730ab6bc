package textio

import (
	"bytes"
	"fmt"
	"iter"
)

// TitleLines bounds the search for a header below a table's title.
const TitleLines = 20

// csvSeparators are those that spreadsheets and exports use.
const csvSeparators = ",;\t|"

// Header is a line that may name the columns of a table.
type Header struct {
	Cells     []string
	Separator byte
	// Place counts the lines up to and including it, whatever their endings.
	Place int
}

// CheckHeaderWidth refuses a text whose first line would be a header of more cells than a row may have.
func CheckHeaderWidth(head []byte) error {
	line := head
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
		line = head[:end]
	}
	if bytes.Contains(line, []byte("{")) {
		return nil
	}
	for _, separator := range []byte(csvSeparators) {
		if bytes.Count(line, []byte{separator}) >= maxCells {
			return fmt.Errorf("line 1 has over %d cells, which is more than a table may have", maxCells)
		}
	}
	return nil
}

// Headers yields each way to split each of the first lines into several cells.
// When the caller stops, lines is at that header, ready for NewCSVRows.
func Headers(lines *Lines) iter.Seq[Header] {
	return func(yield func(Header) bool) {
		for place := 1; place <= TitleLines+1 && lines.Next(); place++ {
			line := lines.Bytes()
			if bytes.HasPrefix(line, []byte("{")) {
				continue
			}
			for _, separator := range []byte(csvSeparators) {
				if n := bytes.Count(line, []byte{separator}); n == 0 || n >= maxCells {
					continue
				}
				reader := newCSVReader(bytes.NewReader(line), separator)
				reader.LazyQuotes = true
				cells, err := reader.Read()
				if err == nil && !yield(Header{Cells: cells, Separator: separator, Place: place}) {
					return
				}
			}
		}
	}
}
