package logs

import (
	"io"
	"slices"
	"sync"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/segment/group"
)

// readRecordsLast reads the logs first, so that of millions of a scheduler's records only those near a log become segments.
func (r *Reader) readRecordsLast(progress io.Writer) {
	readAll := func(which func(*File) bool) {
		var work []func(io.Writer)
		for _, f := range r.files {
			if which(f) {
				work = append(work, func(progress io.Writer) { f.read(r, false, progress) })
			}
		}
		near := sync.OnceValue(r.logsSoFar(which))
		r.options.MayHaveLog = func(ids []string, start event.Time) bool { return near().mayHold(ids, start) }
		runAll(work, progress)
	}
	r.defers = true
	readAll(func(f *File) bool { return f.IsRegular() })
	// A pipe cannot be put off.
	readAll(func(f *File) bool { return !f.IsRegular() })
	r.defers = false
	readAll(func(f *File) bool { return f.deferred })
}

// nearLogs is what ties a record to some log: its id, or else its start.
type nearLogs struct {
	ids map[string]bool

	// The files are read side by side.
	sync.Mutex
	// windows are filed under each day that they touch.
	windows map[event.Time][]*recordWindow
}

// recordWindow is when a record must start to fit a log that has no id.
type recordWindow struct {
	event.Interval
	// room is how many more records could change that log's fit.
	room int
}

func dayOf(t event.Time) event.Time { return t / event.Time(24*time.Hour) }

// logsSoFar leaves out the files that are about to be read.
func (r *Reader) logsSoFar(isBusy func(*File) bool) func() *nearLogs {
	files := slices.DeleteFunc(slices.Clone(r.files), isBusy)
	return func() *nearLogs {
		near := &nearLogs{ids: map[string]bool{}, windows: map[event.Time][]*recordWindow{}}
		for _, f := range files {
			for i, s := range f.Segments {
				if s.Quality != segment.Scheduler {
					near.add(s, f.summaries[i])
				}
			}
		}
		return near
	}
}

func (n *nearLogs) add(log *segment.Segment, summary *segment.Summary) {
	for _, id := range slices.Concat(log.Allocations, log.IDsInName()) {
		n.ids[id] = true
	}
	if len(log.Allocations) > 0 || !summary.Stepped() {
		return
	}
	window := &recordWindow{group.RecordStarts(summary), group.TooManyRecords}
	for day := dayOf(window.Start); day <= dayOf(window.End); day++ {
		n.windows[day] = append(n.windows[day], window)
	}
}

func (n *nearLogs) mayHold(ids []string, start event.Time) (may bool) {
	if slices.ContainsFunc(ids, func(id string) bool { return n.ids[id] }) {
		return true
	}
	n.Lock()
	defer n.Unlock()
	day := dayOf(start)
	for _, window := range n.windows[day] {
		if window.room > 0 && window.Start <= start && start <= window.End {
			window.room--
			may = true
		}
	}
	if may {
		n.windows[day] = slices.DeleteFunc(n.windows[day], func(w *recordWindow) bool { return w.room == 0 })
	}
	return may
}
