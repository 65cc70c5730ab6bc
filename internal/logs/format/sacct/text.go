package sacct

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/textio"
)

// header describes parsable output, which has a separator, or the default, which has fixed columns.
type header struct {
	names     []string
	separator string
	columns   [][]int
	// quotes says that a cell may be quoted as in CSV, which sacct itself never does.
	quotes bool
	// lines is the number of lines up to the first record.
	lines int
}

var (
	dashes = regexp.MustCompile(`-+`)
	ruler  = regexp.MustCompile(`^ *-+( -+)+ *$`)
	// delimiter matches what stands between two names, which sacct --delimiter lets be any text.
	delimiter = regexp.MustCompile(`^[A-Za-z]+([^\pL\d"]+)[A-Za-z]`)
)

func findHeader(head []byte) *header {
	return findHeaderWith(head, "jobid", func(names []string) bool {
		hasID := slices.Contains(names, "jobid") || slices.Contains(names, "jobidraw")
		return hasID && (slices.Contains(names, "state") || slices.Contains(names, "start"))
	})
}

// findHeaderWith looks for a line that holds a word, and whose names in lower case are wanted. It allows for a few
// lines above it, such as the command itself.
func findHeaderWith(head []byte, word string, isWanted func(names []string) bool) *header {
	lines := textio.NewLines(bytes.NewReader(beginning(head)))
	var previous string
	for n := 1; n <= 10 && lines.Next(); n++ {
		line := string(lines.Bytes())
		candidates := []header{{separator: "|"}, {separator: ","}, {separator: ";"}, {separator: "\t"}}
		if m := delimiter.FindStringSubmatch(line); m != nil && strings.TrimSpace(m[1]) != "" {
			candidates = append(candidates, header{separator: m[1]})
		}
		text := line
		if ruler.MatchString(line) {
			candidates = []header{{columns: dashes.FindAllStringIndex(line, -1)}}
			text = previous
		}
		if text = strings.ToLower(text); !strings.Contains(text, word) {
			candidates = nil
		}
		for _, h := range candidates {
			isOfSpreadsheet := h.separator == "," || h.separator == ";" || h.separator == "\t"
			h.quotes = isOfSpreadsheet || h.separator == "|" && strings.Contains(text, `"|"`)
			h.names = h.split(text, nil)
			h.lines = n
			if isWanted(h.names) {
				return &h
			}
		}
		previous = line
	}
	return nil
}

func (h *header) split(line string, cells []string) []string {
	cells = cells[:0]
	if h.quotes && strings.Contains(line, `"`) {
		rows := textio.NewCSVRows(textio.NewLines(strings.NewReader(line)), h.separator[0])
		rows.Next()
		// A row that is no CSV has no cells, and so too few.
		quoted, _ := rows.Cells()
		for _, cell := range quoted {
			cells = append(cells, strings.TrimSpace(cell))
		}
		return cells
	}
	// A separator is nearly always one byte, and searching for it as such is faster than strings.SplitSeq.
	for more := h.separator != ""; more; {
		cell := line
		end := strings.IndexByte(line, h.separator[0])
		if len(h.separator) > 1 {
			end = strings.Index(line, h.separator)
		}
		if more = end >= 0; more {
			cell = line[:end]
			line = line[end+len(h.separator):]
		}
		if n := len(cell); n > 0 && (cell[0] <= '"' || cell[n-1] <= '"') {
			cell = strings.Trim(cell, ` "`)
		}
		cells = append(cells, cell)
	}
	for _, c := range h.columns {
		cells = append(cells, strings.TrimSpace(line[min(c[0], len(line)):min(c[1], len(line))]))
	}
	return cells
}

type row []string

func (r row) at(place int) string {
	if place == 0 {
		return ""
	}
	return r[place-1]
}
