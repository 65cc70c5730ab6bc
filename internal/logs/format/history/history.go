// Package history turns the rows that a tracker or a table keeps into steps. It
// tells from the names and values of the columns which rows are training's,
// what counts them and, where there is no wall clock, what times them.
package history

import (
	"math"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/textio"
)

const (
	// maxNames bounds the names that are remembered, and maxColumns the columns of each role that are kept.
	maxNames   = 100_000
	maxColumns = 48
)

// Log holds rows of named numbers. It keeps only the columns that can matter. Its zero value is ready for use.
type Log struct {
	rows    []row
	columns [roleCount][]*column
	// byName maps a name that does not matter to nil.
	byName map[string]*column
	// counter is the tracker's own step.
	counter column
	// named says that the user has named a column, and so vouches for the table.
	named bool
	// recordTimes are in order of row.
	recordTimes []recordTime
}

type row struct {
	time event.Time
	line uint32
	// evaluated says that it has a new result of an evaluation, and onlyEvaluated that all its values are of one.
	evaluated, onlyEvaluated bool
	// trained says that it has a value of training's.
	trained bool
}

func (r row) isEvaluation() bool { return r.evaluated && !r.trained }

func (l *Log) timeOf(row int32) (at event.Time, known bool) { return l.rows[row].time, true }

// column is sparse: rows and values lie side by side.
type column struct {
	meaning
	name   string
	rows   []int32
	values []float64

	numbers textio.WholeNumbers
	spelling
}

func (c *column) add(row int32, value float64) {
	if last := len(c.rows) - 1; last >= 0 && c.rows[last] == row {
		c.values[last] = value
		return
	}
	c.rows = append(c.rows, row)
	c.values = append(c.values, value)
}

// at returns the column's value in a row. A nil column has none.
func (c *column) at(row int32) (value float64, found bool) {
	if c == nil {
		return 0, false
	}
	if int(row) < len(c.rows) && c.rows[row] == row {
		return c.values[row], true
	}
	i, found := slices.BinarySearch(c.rows, row)
	if !found {
		return 0, false
	}
	return c.values[i], true
}

// AddRow begins a row. Its time is zero in a table with no wall clock.
func (l *Log) AddRow(line uint32, at event.Time) {
	l.rows = append(l.rows, row{time: at, line: line})
}

// SetTime gives the row its time, where that comes among its values.
func (l *Log) SetTime(at event.Time) { l.rows[l.current()].time = at }

// Len is the number of rows.
func (l *Log) Len() int { return len(l.rows) }

func (l *Log) current() int32 { return int32(len(l.rows) - 1) }

// SetCounter gives the row the step that its tracker filed it under.
func (l *Log) SetCounter(step int64) { l.counter.add(l.current(), float64(step)) }

// SetEvaluation says that the row is an evaluation's, whatever its values are called. It must come before them.
func (l *Log) SetEvaluation() {
	r := &l.rows[l.current()]
	r.evaluated = true
	r.onlyEvaluated = true
}

// Keeps reports whether values of that name are worth parsing.
func (l *Log) Keeps(name string) bool { return l.column(name) != nil }

// Describes is Keeps for rows whose step and time are settled already.
func (l *Log) Describes(name string) bool {
	c := l.column(name)
	return c != nil && c.role != counts && c.role != times
}

func (l *Log) column(name string) *column {
	c, seen := l.byName[name]
	if seen || len(l.byName) >= maxNames || len(name) > textio.MaxNameBytes {
		return c
	}
	name = strings.Clone(name)
	if m := meaningOf(name); m.role != ignored && (len(l.columns[m.role]) < maxColumns || m.essential) {
		c = &column{meaning: m, name: name}
		l.columns[m.role] = append(l.columns[m.role], c)
	}
	if l.byName == nil {
		l.byName = map[string]*column{}
	}
	l.byName[name] = c
	return c
}

// Set gives the row a value.
func (l *Log) Set(name string, value float64) {
	if c := l.column(name); c != nil {
		l.set(c, value*c.scale())
	}
}

func (l *Log) set(c *column, value float64) {
	r := &l.rows[l.current()]
	switch {
	case c.role == result:
		// A program may log one dictionary again and again, with the last results still in it.
		if !math.IsNaN(value) && (len(c.values) == 0 || c.values[0] != value) {
			r.evaluated = true
			c.values = append(c.values[:0], value)
		}
	case c.role == trained || c.role == measured:
		if !r.onlyEvaluated {
			r.trained = r.trained || c.role == trained
			c.add(l.current(), value)
		}
	case value >= 0 && value <= event.MaxStep:
		c.add(l.current(), value)
	}
}

// Name tells the log that a column is the step or the time, as the user says. No other then is.
func (l *Log) Name(step, time string) {
	l.byName = map[string]*column{}
	for role, name := range map[role]string{counts: step, times: time} {
		if name == "" {
			continue
		}
		l.named = true
		m := meaning{role: role, chosen: true}
		if role == times {
			m.timer, _ = timerOf(name)
		}
		c := &column{meaning: m, name: name}
		l.byName[name] = c
		l.columns[role] = []*column{c}
	}
}

// candidates returns the columns of a role that have values, or the one that the user named.
func (l *Log) candidates(r role) []*column {
	all := l.columns[r]
	if len(all) > 0 && all[0].chosen {
		all = all[:1]
	}
	return slices.DeleteFunc(slices.Clone(all), func(c *column) bool { return len(c.rows) == 0 })
}

// fullest returns the column of a role that has the most values, a loss first, or nil.
func (l *Log) fullest(r role) (best *column) {
	for _, c := range l.candidates(r) {
		if best == nil || c.isFullerThan(best) {
			best = c
		}
	}
	return best
}

func (c *column) isFullerThan(rival *column) bool {
	if len(c.rows) != len(rival.rows) {
		return len(c.rows) > len(rival.rows)
	}
	return c.essential && !rival.essential
}
