package sacct

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stamp"
)

var errTimeFormat = errors.New(
	"a time is neither a whole date with seconds nor Unix time; unset SLURM_TIME_FORMAT or set it to %s, " +
		"and keep the file out of spreadsheets")

// timeFields counts Submit, Eligible, Start and End, which are always listed in that order.
const timeFields = 4

func (a *Allocation) times() [timeFields]*event.Time {
	return [...]*event.Time{&a.Submit, &a.Eligible, &a.Start, &a.End}
}

// record is an allocation whose times are still as they were written.
type record struct {
	Allocation
	stamps [timeFields]stamp.Stamp
	// elapsed leaves out the time suspended. It stands in for that, or for End, where one is missing.
	elapsed                      time.Duration
	showsElapsed, showsSuspended bool
}

// isTime reports whether a cell is meant to hold one.
func isTime(text string) bool { return text != "" && text != "Unknown" && text != "None" }

// contains reports whether a row starts while this record runs. The next record of a requeued job never does.
func (r *record) contains(cells row, p *places) bool {
	var next record
	if err := next.readTimes(cells, p); err != nil {
		return false
	}
	const submit, start, end = 0, 2, 3
	own := event.Interval{Start: r.stamps[start].Time(), End: cmp.Or(r.stamps[end].Time(), event.Forever)}
	at := next.stamps[start].Time()
	isRepeat := at == own.Start && next.stamps[submit].Time() == r.stamps[submit].Time()
	return own.Start != 0 && at >= own.Start && at < own.End && !isRepeat
}

func (r *record) readTimes(cells row, p *places) error {
	for i, place := range [...]int{p.submit, p.eligible, p.start, p.end} {
		text := cells.at(place)
		if !isTime(text) {
			continue
		}
		if place == p.eligible && text == cells.at(p.submit) { // as it is for most jobs
			r.stamps[i] = r.stamps[0]
			continue
		}
		s, err := parseTime(text)
		if err != nil {
			return err
		}
		r.stamps[i] = s
		r.Local = r.Local || s.Exact == 0
	}
	return nil
}

// parseTime refuses a time that does not give its year and its seconds.
func parseTime(text string) (stamp.Stamp, error) {
	s, err := stamp.Parse(text)
	if err == nil && (s.Yearless || s.NoSeconds || s.Exact != 0 && stamp.IsRounded(text)) {
		return s, errTimeFormat
	}
	// A number that is no Unix time is most likely a spreadsheet's count of days.
	if err != nil && (errors.Is(err, stamp.ErrNotTime) || !strings.Contains(text, ":")) {
		return s, errTimeFormat
	}
	return s, err
}

// dater passes records on with their times. It holds them back while the order of day and month is in doubt.
type dater struct {
	dates stamp.Dates
	add   func(*Allocation)
	held  []record
}

func (d *dater) take(r *record) error {
	doubtful := false
	for i := range r.stamps {
		if !r.stamps[i].EndsInYear() {
			continue
		}
		if err := d.dates.Note(r.stamps[i], r.Line); err != nil {
			return err
		}
		doubtful = doubtful || r.stamps[i].Doubtful()
	}
	if !doubtful && len(d.held) == 0 {
		d.pass(r, "")
		return nil
	}
	d.held = append(d.held, *r)
	if d.dates.Order == "" {
		return nil
	}
	return d.flush()
}

func (d *dater) flush() error {
	order, err := d.dates.Settle()
	if err != nil {
		return err
	}
	for i := range d.held {
		d.pass(&d.held[i], order)
	}
	d.held = d.held[:0]
	return nil
}

func (d *dater) pass(r *record, order stamp.Order) {
	for i, at := range r.times() {
		*at = r.stamps[i].Time()
		if order == stamp.DayFirst {
			*at = at.Add(r.stamps[i].IfDayFirst())
		}
	}
	if r.showsElapsed && r.stage != pending {
		r.readElapsed(r.elapsed)
	}
	d.add(&r.Allocation)
}

func (r *record) readElapsed(elapsed time.Duration) {
	if r.Start == 0 && r.End != 0 && elapsed > 0 {
		r.Start = r.End.Add(-elapsed - r.Suspended)
	} else if r.Start != 0 && r.End == 0 {
		r.reckonEnd(elapsed)
	}
	if r.Start == 0 || r.isOpen() {
		return
	}
	missing := r.End.Sub(r.Start) - elapsed
	clocksChanged := r.Local && missing <= time.Hour && missing%(30*time.Minute) == 0 && spansClockChange(r.Start, r.End)
	if !r.showsSuspended && missing > time.Second && !clocksChanged {
		r.Suspended = missing
	}
}

func (a *Allocation) reckonEnd(elapsed time.Duration) {
	a.End = a.Start.Add(elapsed + a.Suspended)
	a.endIsReckoned = true
}

// convert turns its times, which were read off a wall clock, into instants. The zone may be nil.
func (a *Allocation) convert(zone *time.Location) stamp.Jumps {
	points := make([]stamp.Point, 0, timeFields)
	for _, at := range a.times() {
		if *at != 0 {
			points = append(points, stamp.Point{Time: *at, Step: event.NoStep, Line: uint32(a.Line)})
		}
	}
	changes := stamp.WallClock{Zone: zone}.Convert(points)
	for _, at := range a.times() {
		if *at != 0 {
			*at = points[0].Time
			points = points[1:]
		}
	}
	return changes
}
