package history

import (
	"slices"
	"sort"

	"chiphours/internal/event"
)

// recordTime is the time of a record that is no row, and that was written after so many rows.
type recordTime struct {
	rows int
	time event.Time
}

// NoteTime says that the rows so far had been logged by some time.
func (l *Log) NoteTime(at event.Time) {
	if last := len(l.recordTimes) - 1; last < 0 || l.recordTimes[last].rows < len(l.rows) {
		l.recordTimes = append(l.recordTimes, recordTime{len(l.rows), at})
	}
}

// leastRecordTimes is how many must lie among rows for those to have been logged as they ran.
const leastRecordTimes = 10

// withWorkingClock returns the log or, if the marked rows all have one time though other records among them do not,
// a copy that has the times of those. W&B writes its clock into the dictionary that it is given, and a program that
// logs the same one again freezes it.
func (l *Log) withWorkingClock(marked []int32) (log *Log, replaced bool) {
	first := marked[0]
	last := marked[len(marked)-1]
	after := func(row int32) int {
		return sort.Search(len(l.recordTimes), func(i int) bool { return l.recordTimes[i].rows > int(row) })
	}
	if l.rows[first].time != l.rows[last].time || after(last)-after(first) < leastRecordTimes {
		return l, false
	}
	log = new(*l)
	log.rows = slices.Clone(l.rows)
	// The record after the last steps before an evaluation may have come well into it, so those stay undated.
	undated := -1
	for row := range slices.Backward(log.rows) {
		i := after(int32(row))
		r := &log.rows[row]
		r.time = l.recordTimes[min(i, len(l.recordTimes)-1)].time
		if i == undated {
			r.time = 0
		}
		if r.evaluated && i > 0 {
			undated = after(int32(l.recordTimes[i-1].rows - 1))
		}
	}
	return log, true
}
