package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

var (
	errNoTraining = errors.New("it is a table with no training loss, so nothing shows that its rows are training's")
	// ErrNoTime says what a table of training lacks.
	ErrNoTime = errors.New("it is a table of training with no time: no timestamp, elapsed total or duration; " +
		"log one of those, or give the program's output")
	errNoStep = errors.New("it is a table with no step or epoch that rises from row to row; name one with --step-column")
)

// Undated returns the runs in the rows of a table with no wall clock. The times of each count from event.NoDate.
func (l *Log) Undated(detail *event.Detail) ([]Run, error) {
	var marked []int32
	if marker := l.fullest(trained); marker != nil {
		marked = marker.rows
	} else if !l.named {
		return nil, errNoTraining
	}
	if run, found := l.spread(marked, detail); found {
		return []Run{run}, nil
	}
	var best *clock
	var problem error
	for _, c := range l.candidates(times) {
		found, err := l.clockOf(c, marked)
		problem = cmp.Or(problem, err)
		if err == nil && (best == nil || found.outranks(best)) {
			best = found
		}
	}
	if best == nil {
		return nil, cmp.Or(problem, ErrNoTime)
	}
	return l.runs(best, detail), nil
}

// attempt is the steps of one process.
type attempt struct {
	steps []step
	// end is the row after its last.
	end int32
}

// attempts cuts the steps where the step falls, or an elapsed total begins again.
func (l *Log) attempts(c *clock) (all []attempt) {
	from := 0
	for i := 1; i <= len(c.steps); i++ {
		if i == len(c.steps) {
			all = append(all, attempt{c.steps[from:], int32(len(l.rows))})
		} else if c.steps[i].number < c.steps[i-1].number || c.resets(i) {
			all = append(all, attempt{c.steps[from:i], c.steps[i].row})
			from = i
		}
	}
	return all
}

// runs takes an attempt from scratch for a new run, unless the table shows that the one before it fell short.
func (l *Log) runs(c *clock, detail *event.Detail) (runs []Run) {
	var e *emitter
	var kept numbering
	var now event.Time
	finish := func() {
		e.addSeries(kept)
		runs = append(runs, e.Run)
	}
	fellShort := false
	for _, a := range l.attempts(c) {
		first := a.steps[0]
		last := a.steps[len(a.steps)-1]
		if e == nil || first.number <= c.stride && !fellShort {
			if e != nil {
				finish()
			}
			e = l.newEmitter(detail)
			e.Caveats = c.caveats()
			e.noteUnit(c.numbering)
			kept = numbering{by: c.by}
			now = event.NoDate
		}
		n := numbering{steps: lastOfEach(a.steps, sameNumber), by: c.by}
		if c.span == sinceStart {
			e.addElapsed(c, &n, a.end, now)
		} else {
			e.addDurations(c, &n, a.end, now)
		}
		kept.steps = append(kept.steps, n.steps...)
		now = slices.MaxFunc(e.Events, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) }).Time.Add(tick)

		planned := l.plannedSteps(last.row)
		e.TotalSteps = planned
		fellShort = planned > 0 && last.given+c.stride <= planned
		if planned > 0 && last.given == planned {
			e.addMark(event.JobEnd, now, event.NoStep, a.end-1)
			now = now.Add(tick)
		}
	}
	finish()
	return runs
}

// plannedSteps returns the step that a row says the run is set to reach, or zero.
func (l *Log) plannedSteps(row int32) int64 {
	total := l.byName["total_steps"]
	planned, _ := total.at(row)
	if before, found := total.at(row - 1); found && before != planned { // it counts the steps so far
		return 0
	}
	return int64(planned)
}

func (e *emitter) addMark(kind event.Kind, at event.Time, step int64, row int32) {
	e.Events = append(e.Events, event.Event{Time: at, Step: step, Detail: e.plain, Line: e.rows[row].line, Kind: kind})
}

func (e *emitter) addStart(at event.Time, firstStep int64, row int32) {
	e.addMark(event.JobStart, at, event.NoStep, row)
	e.addMark(event.LoopStart, at, firstStep, row)
}

// addElapsed adds an attempt whose rows have an elapsed total.
func (e *emitter) addElapsed(c *clock, n *numbering, end int32, start event.Time) {
	first := n.steps[0]
	last := n.steps[len(n.steps)-1]
	atFirst, _ := c.column.at(first.row)
	atLast, _ := c.column.at(last.row)
	perStep := (atLast - atFirst) / float64(max(last.number-first.number, 1))
	// A total that a resume has carried over, or a time of day, did not begin with this attempt.
	carriedOver := first.number > 2*c.stride && perStep > 0 && atFirst > perStep*float64(first.number+c.stride)/2
	var origin float64
	if carriedOver || c.timeOfDay {
		origin = atFirst - perStep*float64(min(c.stride, max(first.number, 1)))
	}
	timeOf := func(row int32) (event.Time, bool) {
		elapsed, found := c.column.at(row)
		return start.Add(seconds(elapsed - origin)), found
	}
	for i := range n.steps {
		n.steps[i].time, _ = timeOf(n.steps[i].row)
	}
	// Steps that share a rounded time ended, as far as it shows, with the last of them.
	n.steps = lastOfEach(n.steps, func(earlier, later step) bool { return earlier.time == later.time })
	e.addStart(start, c.firstStep(first), first.row)
	e.addTimed(*n, end, timeOf)
}

// addDurations adds an attempt whose rows each say how long their step or epoch took.
func (e *emitter) addDurations(c *clock, n *numbering, end int32, start event.Time) {
	lengths := make([]time.Duration, len(n.steps))
	for i, s := range n.steps {
		length, _ := c.column.at(s.row)
		lengths[i] = seconds(length)
	}
	usual := stats.Median(slices.Clone(lengths))
	firstStep := c.firstStep(n.steps[0])
	e.addStart(start, firstStep, n.steps[0].row)
	now := start
	previous := step{number: firstStep - 1, epoch: n.steps[0].epoch - 1}
	for i := range n.steps {
		s := &n.steps[i]
		count := s.number - previous.number
		length := lengths[i]
		if c.span == oneEpoch {
			count = max(s.epoch-previous.epoch, 1)
		}
		// The steps between two rows were not timed, unless a row has their mean.
		others := min(length, usual)
		if c.averaged {
			others = length
		}
		now = min(now.Add(max(length, tick)+seconds(others.Seconds()*float64(count-1))), latest)
		s.time = now
		previous = *s
		e.addStep(*s)

		next := end
		if i+1 < len(n.steps) {
			next = n.steps[i+1].row
		}
		for row := s.row; row < next; row++ {
			if length, found := e.evaluationLength(c, row); found {
				e.addTimedEvaluation(now, now, now.Add(seconds(length)), row)
				now = min(now.Add(seconds(length)), latest)
			}
		}
	}
}

// latest keeps sums of durations from overflowing.
var latest = event.NoDate.Add(90 * seconds(event.MaxStep))

// evaluationLength returns how long a row's evaluation took, if that is no part of the clock's own durations.
func (l *Log) evaluationLength(c *clock, row int32) (float64, bool) {
	if l.rows[row].onlyEvaluated && c.span == oneEpoch {
		return c.column.at(row)
	}
	if !c.trainingOnly && c.span != oneStep {
		return 0, false
	}
	return l.fullest(evaluationTimes).at(row)
}

func (c *clock) caveats() []string {
	caveats := []string{fmt.Sprintf("the table's times are the elapsed totals in %.40q: it shows no checkpoints, "+
		"and pauses are booked as step time or stalls", c.column.name)}
	if c.span != sinceStart {
		caveats[0] = fmt.Sprintf("the table's times were added up from the durations in %.40q: whatever those leave out, "+
			"such as set-up, checkpoints or evaluation, is missing, so goodput is an upper bound", c.column.name)
	}
	if c.column.unit == 0 && c.column.unitless {
		caveats = append(caveats, fmt.Sprintf("%.40q has no unit, and was taken for seconds", c.column.name))
	}
	return caveats
}
