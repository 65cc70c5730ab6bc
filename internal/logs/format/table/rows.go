package table

import (
	"errors"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format/history"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// rows collects the steps of a dated table, by run and by metric.
type rows struct {
	*table
	columns columns
	steps   textio.WholeNumbers
	times   timeColumn
	// described are the columns whose values matter, of the first so many that probe was asked about.
	described []int
	probed    int
	probe     history.Log

	series []*series
	byName map[seriesName]*series
}

type seriesName struct{ run, metric string }

type series struct {
	seriesName
	points []stamp.Point
	doubts []doubt
	// values are in order of point.
	values []value
}

// value is a number beside a point. Its column is none where the row names its metric, or else is evaluationMark.
type value struct {
	point, column int32
	number        float64
}

// evaluationMark says that a point's row is an evaluation's.
const evaluationMark = -2

// doubt marks a point that only the whole of its columns can settle.
type doubt struct {
	index int
	// step may have a thousands mark, and ifDayFirst is as in stamp.Stamp.
	step       bool
	ifDayFirst time.Duration
}

var blanks = []string{"", "nan", "null", "none", "na", "n/a", "#n/a", "-"}

func isBlank(cell string) bool {
	return len(cell) <= 4 && slices.Contains(blanks, strings.ToLower(cell))
}

func cellAt(row []string, i int) string {
	if i == none || i >= len(row) {
		return ""
	}
	return strings.Trim(row[i], " \t\u00a0")
}

func (t *rows) lastNeeded() int { return max(t.columns.step, t.columns.time) }

func (t *rows) add(row []string, line int) error {
	cell := func(i int) string { return cellAt(row, i) }
	step := cell(t.columns.step)
	at := cell(t.columns.time)
	if isBlank(step) { // exports have a row for every call that logged anything
		return nil
	}
	if t.columns.date != none {
		at = cell(t.columns.date) + " " + at
	}
	written, err := t.times.parse(at, line)
	p := stamp.Point{Time: written.Time(), Line: uint32(line)}
	d := doubt{ifDayFirst: written.IfDayFirst()}
	if err == nil {
		p.Step, d.step, err = t.parseStep(step, line)
	}
	if _, ambiguous := errors.AsType[*AmbiguityError](err); ambiguous {
		return err
	} else if err != nil {
		t.skip(line, err)
		return nil
	}
	name := seriesName{cell(t.columns.run), cell(t.columns.metric)}
	s := t.byName[name]
	if s == nil {
		run, err := textio.Name(name.run)
		if err != nil {
			t.skip(line, err)
			return nil
		}
		s = &series{seriesName: seriesName{run, strings.Clone(name.metric)}}
		t.byName[s.seriesName] = s
		t.series = append(t.series, s)
	}
	if d != (doubt{}) {
		d.index = len(s.points)
		s.doubts = append(s.doubts, d)
	}
	t.addValues(s, row)
	s.points = append(s.points, p)
	return nil
}

// addValues keeps the numbers that matter in the row of a series' next point.
func (t *rows) addValues(s *series, row []string) {
	keep := func(column int, text string) {
		if text == "" {
			return
		}
		if number, err := textio.ParseNumber(text); err == nil {
			s.values = append(s.values, value{int32(len(s.points)), int32(column), number})
		}
	}
	if history.NamesEvaluation(cellAt(row, t.columns.split)) {
		s.values = append(s.values, value{point: int32(len(s.points)), column: evaluationMark})
	}
	if s.metric != "" && t.probe.Describes(s.metric) {
		keep(none, cellAt(row, t.columns.value))
	}
	for ; t.probed < len(t.header); t.probed++ { // JSON gains columns as it goes
		if t.probed != t.columns.step && t.probe.Describes(t.header[t.probed]) {
			t.described = append(t.described, t.probed)
		}
	}
	for _, i := range t.described {
		keep(i, cellAt(row, i))
	}
}

func (t *rows) parseStep(text string, line int) (step int64, doubtful bool, err error) {
	n, doubtful, err := t.steps.Parse(text, line)
	if err != nil {
		return 0, false, errors.New("the step is not a number")
	}
	step, err = event.StepNumber(n)
	return step, doubtful, err
}

func (t *rows) hasRows() bool { return len(t.series) > 0 }
