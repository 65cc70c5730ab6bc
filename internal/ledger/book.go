// Package ledger gives every instant of a job exactly one category, by the
// rules in docs/accounting.md. It is pure: it does no I/O and reads no clock.
//
// The work has three stages. A scan folds the ordered events into attempts,
// step records and recorded spans. Each attempt's pace then gives its records a
// net time and finds the stalls. Last, the timeline is painted. A Book keeps
// the first two, whose cost grows with the number of steps, between queries.
//
// These words have one meaning throughout:
//
//   - An attempt is one start of the program. A run is the attempts that go on from one another.
//   - A record is a logged step, which stands for all steps up to the next one logged. The stride is their number.
//   - Net time leaves out the spans that outrank steps, such as a save. An excess is net time beyond the usual.
//   - An echo is a step or start that another host has logged already.
package ledger

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// DefaultStallAfter is the usual value of Options.StallAfter.
const DefaultStallAfter = 60 * time.Second

// Options are the choices that the accounting rules leave to the user.
type Options struct {
	// BlockingDataLoading books every load, not only those before an attempt's first step.
	BlockingDataLoading bool
	// StallAfter is the least excess that counts as a stall.
	StallAfter time.Duration
	// IdealStepTime, if set, replaces the measured one.
	IdealStepTime time.Duration
	// Accelerators, if set, replaces the counts in the events.
	Accelerators int
	// SilentAfter, if set, is how long a running job may give no sign of life
	// before its state is Silent. It changes no total.
	SilentAfter time.Duration
}

// Compute returns the ledger of one job's events as it stood at the given time; zero means at its last sign of life.
// It takes ownership of events. The series, which may be nil, are the values of its steps, such as the loss.
func Compute(events []event.Event, series event.Series, options Options, at event.Time) *Ledger {
	book := NewBook(options)
	book.Add(events)
	book.AddSeries(series)
	return book.At(at)
}

// Book holds one job's events and what has been settled about them. Its
// answers depend only on the set of events added. It is not safe for
// concurrent use.
type Book struct {
	options Options
	events  []event.Event
	labels  labelSet
	series  event.Series
	work    workLog

	scan scan
	// snapshots are in order; the first is of the empty scan.
	snapshots []snapshot

	paces []pace
	// blocked is the timeline against which net times were last measured.
	blocked Timeline
	// settled counts the leading records whose net time still holds.
	settled int
}

// snapshotEvery is the least number of events between snapshots. They are
// further apart where that keeps their cost in step with the events'.
var snapshotEvery = 2048

// NewBook returns an empty Book.
func NewBook(options Options) *Book {
	return &Book{options: options, snapshots: []snapshot{{}}, series: event.Series{}}
}

// Add takes ownership of events, which may be late, repeated and in any order.
func (b *Book) Add(events []event.Event) {
	events = event.Normalize(slices.DeleteFunc(events, func(e event.Event) bool { return b.labels.take(e) || b.work.take(e) }))
	if len(events) == 0 {
		return
	}
	if len(b.events) == 0 {
		b.events = events
		return
	}
	keep, _ := slices.BinarySearchFunc(b.events, events[0], event.CompareContent)
	b.rewind(keep)
	b.events = append(withRoom(b.events, len(events)), events...)
	b.events = b.events[:keep+len(event.Normalize(b.events[keep:]))]
}

// At returns the ledger as it stood at the given time, when later events were
// still unseen; zero means at the last sign of life. It returns nil if the job
// had not begun. The Ledger shares memory with b, and holds until the next Add,
// At or Latest.
func (b *Book) At(at event.Time) *Ledger { return b.query(at, at) }

// Latest returns the ledger at the job's last sign of life, even if that is
// dated after now. Only the Silent state depends on now, so no total changes
// until events are added. In all else it is like At.
func (b *Book) Latest(now event.Time) *Ledger { return b.query(0, now) }

func (b *Book) query(at, now event.Time) *Ledger {
	b.scanUntil(at)
	if b.scan.first == 0 {
		return nil
	}
	l := b.paint(cmp.Or(at, b.scan.latest))
	l.Labels = b.Labels()
	l.Warnings = append(l.Warnings, b.labels.warnings()...)
	l.Work = b.work.until(l.End)
	// A job that waits in the queue has nothing to say.
	running := l.State == Unfinished && len(l.Attempts) > 0 && !b.scan.waitsInQueue()
	if limit := b.options.SilentAfter; running && limit > 0 && now > l.LastEvent.Add(limit) {
		l.State = Silent
	}
	return l
}

// scanUntil brings the scan to the events up to a time; zero means all of them.
func (b *Book) scanUntil(at event.Time) {
	seen := sort.Search(len(b.events), func(i int) bool { return at != 0 && b.events[i].Time > at })
	b.rewind(seen)
	b.scan.visible = b.events[:seen]
	b.scan.reserve(b.events[b.scan.taken:seen])
	for ; b.scan.taken < seen; b.scan.taken++ {
		since := b.scan.taken - b.snapshots[len(b.snapshots)-1].taken
		if since >= snapshotEvery && since >= 8*b.scan.mapEntries() {
			b.snapshots = append(b.snapshots, b.scan.snapshot())
		}
		if event.Stands(b.events, b.scan.taken) {
			b.scan.take(&b.events[b.scan.taken])
		}
	}
	b.scan.visible = nil
}

// Labels are the job's, even if it has no other events.
func (b *Book) Labels() map[string]string { return b.labels.values() }

// rewind undoes the scan of every event from index keep on, and of a few before.
func (b *Book) rewind(keep int) {
	if keep >= b.scan.dependsOn() {
		return
	}
	i := sort.Search(len(b.snapshots), func(i int) bool { return b.snapshots[i].dependsOn() > keep }) - 1
	b.snapshots = b.snapshots[:i+1]
	b.scan.restore(b.snapshots[i])
	b.settled = min(b.settled, max(len(b.scan.records)-1, 0))
}

// measure brings the net times and the pace of every attempt up to date.
func (b *Book) measure(scanned []scannedAttempt, clock netClock) {
	records := b.scan.records
	changed := b.blocked.agreesUntil(clock.blocked)
	unchanged := sort.Search(len(records), func(i int) bool { return records[i].start > changed })
	b.settled = min(b.settled, max(unchanged-1, 0))
	setNetTimes(records[b.settled:], clock)

	b.paces = withRoom(b.paces, len(scanned)-len(b.paces))
	for len(b.paces) < len(scanned) {
		b.paces = append(b.paces, pace{})
	}
	b.paces = b.paces[:len(scanned)]
	for i := range scanned {
		a := &scanned[i]
		b.paces[i].update(records[a.firstRecord:a.endRecord], max(b.settled-a.firstRecord, 0))
	}
	b.blocked = clock.blocked
	b.settled = max(len(records)-1, 0)
}

func setNetTimes(records []record, clock netClock) {
	if len(records) == 0 {
		return
	}
	next := clock.blocked.after(records[0].start)
	previous := clock.reading(records[0].start, next)
	for i := 1; i < len(records); i++ {
		for next < len(clock.blocked) && clock.blocked[next].End <= records[i].start {
			next++
		}
		reading := clock.reading(records[i].start, next)
		records[i-1].net = reading.Sub(previous)
		previous = reading
	}
}
