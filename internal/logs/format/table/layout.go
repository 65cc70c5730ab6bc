package table

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/logs/format/history"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// Layout is how one table is laid out.
type Layout struct {
	options Options
	// names are the header's, made plain.
	header, names []string
	survey        history.Names
	// separator is zero for JSON. headerLine counts from 1.
	separator  byte
	headerLine int
	// firsts holds the first value of each column in the head, and looks what that is like.
	firsts []string
	looks  []likeness
	// Complete says that there is both a step and a time column. If not, Missing explains.
	Complete bool
	// undated says that its times are elapsed totals or durations.
	undated bool
	// listAt is where the rows begin in Trainer's state; zero for any other table.
	listAt int
}

// likeness is what a column's first value shows.
type likeness uint8

const (
	likeNeither likeness = iota
	likeInstant
	likeLength
)

func likenessOf(cell string) likeness {
	s, err := stamp.Parse(cell)
	if err == nil && !s.NoClock {
		return likeInstant
	}
	if n, err := textio.ParseNumber(cell); err == nil {
		if _, err := stamp.FromUnix(n); err == nil {
			return likeInstant
		}
		return likeLength
	}
	if _, isLength := history.ParseDuration(cell); isLength {
		return likeLength
	}
	return likeNeither
}

func (l *Layout) showsTimeOfDay(column int) bool { return strings.Contains(l.firsts[column], ":") }

// Detect returns the layout of a text that begins with head, or nil if it is no table of steps. The head must
// hold the whole of the header or first object. Detect looks only at the first lines, however long the head is.
func Detect(head []byte, options Options) *Layout {
	var best *Layout
	completes := func(l *Layout) bool {
		l.options = options
		if resembles := l.examine(head); l.Complete || resembles && best == nil {
			best = l
		}
		return l.Complete
	}
	if beginsWithObject(head) && completes(jsonLayout(head)) {
		return best
	}
	for h := range textio.Headers(textio.NewLines(bytes.NewReader(head))) {
		if completes(&Layout{header: h.Cells, separator: h.Separator, headerLine: h.Place}) {
			break
		}
	}
	return best
}

// examine works out what kind of table it is, and reports whether it has a step or a time.
func (l *Layout) examine(head []byte) (resembles bool) {
	if len(l.header) < 2 {
		return false
	}
	l.names = plainAll(l.header)
	surveyed := l.header[:min(len(l.header), maxSurveyed)]
	namesTime := matching(l.names, l.options.TimeColumn, timeNames) != nil
	// The first lines of every text log come here, and nearly all can be spared the survey.
	if !namesTime && matching(l.names, l.options.StepColumn, stepNames) == nil && !history.MayCount(surveyed) {
		return false
	}
	l.survey = history.Survey(surveyed)
	hasStep := l.stepColumns() != nil
	if !hasStep && !namesTime {
		return false
	}
	hasRows := l.separator == 0 || l.sampleCSV(head)
	l.looks = make([]likeness, len(l.header))
	for i, cell := range l.firsts {
		if cell != "" {
			l.looks[i] = likenessOf(cell)
		}
	}
	l.undated = l.timeColumns() == nil
	named := l.options.TimeColumn != "" && slices.Contains(l.names, plain(l.options.TimeColumn))
	hasLengths := l.survey.Times || named || l.listAt > 0 // Trainer's time comes last
	l.Complete = hasStep && (!l.undated || hasLengths && hasRows && l.isTraining())
	return true
}

// maxSurveyed bounds the columns whose names are taken apart.
const maxSurveyed = 2000

// isTraining holds if the names or the user say so. A table that names its metrics in its rows may yet show it.
func (l *Layout) isTraining() bool {
	return l.survey.Trains || l.options != Options{} || findLabels(l.names).value != none
}

// A row need not have every value, so they are gathered until both this many rows and bytes have been seen.
const (
	sampleRows  = 20
	sampleBytes = 64 << 10
)

// sampleCSV finds the first values, and reports whether most lines are rows. A log may print a table among its lines.
func (l *Layout) sampleCSV(head []byte) (mostlyRows bool) {
	l.firsts = make([]string, len(l.header))
	table := l.csvRows(textio.NewLines(bytes.NewReader(head)))
	var rows, others int
	for size := 0; (rows+others < sampleRows || size < sampleBytes) && table.Next(); {
		row, err := table.Cells()
		size += 1 + len(row)
		if err != nil || len(row) < 2 || 2*len(row) < len(l.header) {
			others++
			continue
		}
		rows++
		for i := range min(len(row), len(l.header)) {
			if cell := cellAt(row, i); l.firsts[i] == "" && !isBlank(cell) {
				l.firsts[i] = strings.Clone(cell)
			}
		}
	}
	return rows >= others
}

func (l *Layout) csvRows(lines *textio.Lines) *textio.CSVRows {
	for range l.headerLine {
		lines.Next()
	}
	return textio.NewCSVRows(lines, l.separator)
}

// beginsWithObject allows for comments and for the fence of pasted text.
func beginsWithObject(head []byte) bool {
	for line := range bytes.Lines(head) {
		line = bytes.TrimLeft(line, " \t\r\n[")
		isComment := bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//"))
		isFence := bytes.HasPrefix(line, []byte("```"))
		if len(line) > 0 && !isComment && !isFence {
			return line[0] == '{'
		}
	}
	return false
}

// trainerHistory opens the rows in the state of Hugging Face's Trainer.
var trainerHistory = regexp.MustCompile(`"log_history":\s*\[`)

func (l *Layout) jsonRecords(text io.Reader, head []byte) textio.Records {
	if l.listAt == 0 {
		return textio.NewJSONRecords(text, head)
	}
	_, _ = io.CopyN(io.Discard, text, int64(l.listAt)) // they are in the head
	skipped := strings.Repeat("\n", bytes.Count(head[:min(l.listAt, len(head))], []byte("\n")))
	return textio.NewJSONObjects(io.MultiReader(strings.NewReader(skipped), text))
}

// jsonLayout has a column for each name in the objects that head begins with.
func jsonLayout(head []byte) *Layout {
	l := &Layout{}
	if found := trainerHistory.FindIndex(head[:min(len(head), sampleBytes)]); found != nil {
		l.listAt = found[1]
	}
	index := map[string]int{}
	var reader textio.MemberReader
	records := l.jsonRecords(bytes.NewReader(head), head)
	for rows, size := 0, 0; (rows < sampleRows || size < sampleBytes) && records.Next(); rows++ {
		size += len(records.Bytes())
		members, _ := reader.Read(records.Bytes()) // the last is usually cut short
		for _, m := range members {
			if _, seen := index[m.Name]; !seen {
				index[m.Name] = len(l.header)
				l.header = append(l.header, m.Name)
				l.firsts = append(l.firsts, m.Value)
			}
		}
	}
	return l
}

var errNoLoss = errors.New("it is a table with no date and no training loss, so nothing shows that its rows are " +
	"training's; if they are, name its time with --time-column")

// Missing says what a table that is not Complete lacks.
func (l *Layout) Missing() error {
	switch hasStep := l.stepColumns() != nil; {
	case hasStep && l.survey.Times && !l.isTraining():
		return errNoLoss
	case hasStep && l.survey.Trains && l.options.TimeColumn == "" && !slices.Contains(l.looks, likeInstant):
		return history.ErrNoTime
	}
	_, err := l.findColumns()
	return err
}
