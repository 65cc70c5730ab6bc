package history

import (
	"fmt"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stamp"
	"chiphours/internal/stats"
)

// Tracker describes the writer of rows that have wall-clock times.
type Tracker struct {
	// Name is for messages, and File for events.
	Name, File string
	// CountsCalls says that its own step rises by one with each row, unless the program sets it.
	CountsCalls bool
	// Start is the run's; zero if not known.
	Start event.Time
}

// Dated returns the steps of rows that are in the order in which they were logged, and where their clock was set back.
func (l *Log) Dated(t Tracker) (Run, stamp.Jumps) {
	marker := l.fullest(trained)
	if marker == nil {
		return Run{NoSteps: "the run logged no training loss"}, nil
	}
	l, replaced := l.withWorkingClock(marker.rows)
	n, _ := l.number(marker.rows, l.fallbacks(t, marker)...) // only cells can be in doubt
	e := l.newEmitter(&event.Detail{File: t.File, Writer: t.Name})
	if earlier, _ := l.counter.at(0); n.by == nil && t.CountsCalls { // a resumed run's count goes on
		for i := range n.steps {
			n.steps[i].number += int64(earlier)
		}
	}
	n.steps = slices.DeleteFunc(n.steps, func(s step) bool { return l.rows[s.row].time == 0 })
	n.steps = lastOfEach(n.steps, sameNumber)
	points := make([]stamp.Point, len(n.steps))
	for i, s := range n.steps {
		points[i] = stamp.Point{Time: l.rows[s.row].time, Step: s.number, Line: l.rows[s.row].line}
	}
	jumps := stamp.Repair(points)
	for i := range n.steps {
		n.steps[i].time = points[i].Time
	}
	n.steps = lastOfBursts(n.steps)
	if reason := whyNotTimed(n.steps, len(points), t.Start); reason != "" {
		return Run{NoSteps: reason}, nil
	}

	e.Caveats = []string{t.Name + "'s metrics show no checkpoints, and an evaluation only by its results: " +
		"other pauses are booked as step time or stalls"}
	if replaced {
		e.Caveats = append(e.Caveats, "the clock of the metrics stands still, "+
			"so each step was dated by the next record that has a time")
	}
	if countOn(n.steps) {
		e.Caveats = append(e.Caveats, "the step goes back to its beginning within the run: that was taken for "+
			"a new epoch, fold or stage, but if the work was thrown away, goodput is lower")
	}
	e.noteUnit(n)
	e.addTimed(n, int32(len(l.rows)), l.timeOf)
	e.addSeries(n)
	return e.Run, jumps
}

// fallbacks returns what may count the marker's rows if no step does.
func (l *Log) fallbacks(t Tracker, marker *column) (columns []*column) {
	calls := l.counter.values
	isSet := !t.CountsCalls || len(calls) > 0 && calls[len(calls)-1]-calls[0] != float64(len(calls)-1)
	if isSet {
		columns = append(columns, &l.counter)
	}
	if epoch := l.fullest(epochs); epoch != nil {
		n, _, _ := countBy(epoch, marker.rows, nil)
		if onceAnEpoch := len(lastOfEach(n.steps, sameNumber)) > len(marker.rows)/3; onceAnEpoch {
			columns = append(columns, epoch)
		}
	}
	return columns
}

// noteUnit says what the steps count. It must come before any is added.
func (e *emitter) noteUnit(n numbering) {
	switch {
	case n.by == nil:
		e.Caveats = append(e.Caveats, "no training step was logged, so each row of training's metrics "+
			"counts as one step, and work that was redone does not show")
	case n.by.role == epochs:
		e.Caveats = append(e.Caveats, OnlyEpochs)
		e.step = new(*e.step)
		e.step.Name = event.CountedEpoch
	case n.inEpochs:
		e.Caveats = append(e.Caveats,
			"the steps count within each epoch, and those after an epoch's last row are not counted")
	}
}

// OnlyEpochs is the caveat of rows that have no step.
const OnlyEpochs = "only epochs were logged, so each counts as one step"

// countOn renumbers the steps of one process that go back to where they began, and reports whether any do.
func countOn(steps []step) (wentBack bool) {
	first := steps[0].number
	last := first
	var offset int64
	for i := 1; i < len(steps); i++ {
		given := steps[i].number
		if given < last && given <= max(first, 1) {
			wentBack = true
			offset = min(offset+last+max(1-given, 0), event.MaxStep)
		}
		last = given
		steps[i].number = min(given+offset, event.MaxStep)
	}
	return wentBack
}

const (
	// A program that logs many steps in one go takes under burstGap for each, and burstFactor times as long on average.
	burstGap    = 50 * time.Millisecond
	burstFactor = 20
	// leastBursts tells such a program from a fast one that hung.
	leastBursts = 3
)

// lastOfBursts keeps one of the steps that were logged at the same moment.
func lastOfBursts(steps []step) []step {
	steps = lastOfEach(steps, func(earlier, later step) bool {
		return later.time <= earlier.time && later.number > earlier.number
	})
	if len(steps) <= leastBursts {
		return steps
	}
	gaps := make([]time.Duration, len(steps)-1)
	for i := range gaps {
		gaps[i] = steps[i+1].time.Sub(steps[i].time)
	}
	usual := stats.Median(gaps)
	mean := steps[len(steps)-1].time.Sub(steps[0].time) / time.Duration(len(gaps))
	if usual >= burstGap || mean < burstFactor*usual {
		return steps
	}
	thinned := lastOfEach(slices.Clone(steps), func(earlier, later step) bool {
		return later.time.Sub(earlier.time) < mean && later.number > earlier.number
	})
	if len(thinned) < leastBursts {
		return steps
	}
	return thinned
}

const (
	// Steps that took under briefShare of the run so far, and under replayGap each, were logged after they had run.
	briefShare = 0.1
	replayGap  = time.Second
	// No tracker's steps are believed if all of them took less than leastSpan.
	leastSpan = time.Second
)

// whyNotTimed explains steps whose times are not those at which they ran. It takes how many were logged.
func whyNotTimed(steps []step, logged int, start event.Time) string {
	if logged <= 1 {
		return "the run logged its training only once"
	}
	last := steps[len(steps)-1].time
	span := last.Sub(steps[0].time)
	brief := start != 0 && span.Seconds() < briefShare*last.Sub(start).Seconds()
	replayed := brief && span < time.Duration(logged)*replayGap
	if span < leastSpan || replayed {
		return fmt.Sprintf("the run logged all its %d steps within %v, "+
			"too quickly for those to be the times at which they ran",
			logged, span.Round(time.Millisecond))
	}
	return ""
}
