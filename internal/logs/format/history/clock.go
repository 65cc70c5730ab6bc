package history

import (
	"fmt"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
)

// clock is a column of times, and what its name and values show it to be.
type clock struct {
	column *column
	timer
	// numbering has the training rows that the column times.
	numbering
	stride int64
	// averaged says that a duration is the mean of the steps since the row before.
	averaged  bool
	timeOfDay bool
	// opening is the first step of a table that times only one epoch, or event.NoStep.
	opening int64
}

func (c *clock) value(i int) float64 {
	value, _ := c.column.at(c.steps[i].row)
	return value
}

// resets reports whether an elapsed total begins again at a step.
func (c *clock) resets(i int) bool { return c.span == sinceStart && c.value(i) < c.value(i-1) }

// dropEchoes keeps the first row of each step, where several ranks write to one table and lag one another.
func (c *clock) dropEchoes() {
	// Another rank's total differs a little, but a new attempt's begins again.
	restarts := func(i int) bool { return c.value(i) < c.value(i-1)/2 }
	lagging := 0
	for i := 1; i < len(c.steps); i++ {
		if c.steps[i].number <= c.steps[i-1].number && !restarts(i) {
			lagging++
		}
	}
	if lagging < enoughRows || float64(lagging) < fewFalls*float64(len(c.steps)) {
		return
	}
	kept := []step{c.steps[0]}
	latest := c.value(0)
	for i := 1; i < len(c.steps); i++ {
		if restarts(i) || c.steps[i].number > kept[len(kept)-1].number && c.value(i) >= latest {
			kept = append(kept, c.steps[i])
			latest = c.value(i)
		}
	}
	c.steps = kept
}

// firstStep returns the first step of an attempt whose first timed row is s.
func (c *clock) firstStep(s step) int64 {
	if c.opening != event.NoStep {
		return c.opening
	}
	// An earlier row that lacks its loss or its time still shows that the run began from scratch.
	if c.by != nil && s.row == c.steps[0].row && !c.inEpochs {
		if earliest := int64(c.by.values[0]); earliest > 0 && earliest <= c.stride {
			s.number = earliest
		}
	}
	if first := s.number - c.stride + 1; first >= 0 {
		return first
	}
	return min(s.number, 1)
}

// outranks prefers the clock that leaves the least out.
func (c *clock) outranks(rival *clock) bool {
	if c.span != rival.span {
		return c.span > rival.span
	}
	sum := func(c *clock) (total float64) {
		for _, value := range c.column.values {
			total += value
		}
		return total
	}
	return sum(c) > sum(rival)
}

// clockOf works out what a column of times means. It takes the rows that training logged, or nil for all.
func (l *Log) clockOf(times *column, marked []int32) (*clock, error) {
	times, err := times.settled()
	if err != nil {
		return nil, err
	}
	if slices.Max(times.values) > longestRun {
		return nil, fmt.Errorf("its %.40q column is over a year; "+
			"if it is not in seconds, put the unit in its name, as in time_ms", times.name)
	}
	rows := slices.DeleteFunc(slices.Clone(times.rows), func(row int32) bool {
		_, found := slices.BinarySearch(marked, row)
		return !found
	})
	switch last := times.rows[len(times.rows)-1]; {
	case len(rows) == 0: // Lightning gives each call of its logger a row
		rows = times.rows
	case last > rows[len(rows)-1] && times.span == sinceStart && l.isClosingRow(last, rows[len(rows)-1]):
		rows = append(rows, last)
	}
	c := &clock{column: times, timer: times.timer}
	epoch := l.fullest(epochs)
	if c.numbering, err = l.number(rows, epoch); err != nil {
		return nil, err
	}
	epochRises := epoch != nil && epoch.values[len(epoch.values)-1] > epoch.values[0]
	if c.by == nil && !epochRises {
		return nil, errNoStep
	}
	c.averaged = slices.ContainsFunc(l.candidates(measured), func(c *column) bool {
		return format.SeriesOf(c.name) == event.DataWait
	})
	if err := c.settleSpan(); err != nil {
		return nil, err
	}
	if c.span == sinceStart {
		c.dropEchoes()
	}
	c.stride = stride(c.steps)
	c.findOpening(marked, epoch)
	return c, nil
}

// isClosingRow holds for a row with no loss that has the steps which came after the last loss.
func (l *Log) isClosingRow(row, lastTrained int32) bool {
	return !l.rows[row].evaluated && slices.ContainsFunc(l.candidates(counts), func(c *column) bool {
		step, numbered := c.at(row)
		before, _ := c.at(lastTrained)
		return numbered && step > before
	})
}

const (
	day        = 24 * 3600.0
	longestRun = 366 * day
)

// settleSpan tells an elapsed total from durations by the values, and by the name where those leave it open.
func (c *clock) settleSpan() error {
	mayBeWall := c.span == unsaid || slices.Contains(format.Words(c.column.name), "wall")
	c.timeOfDay = c.column.clockFace && mayBeWall && c.passMidnights()
	switch looks := c.looks(); {
	case c.timeOfDay, looks == likeTotal:
		c.span = sinceStart
		return nil
	case looks == likeEpochTotal:
		c.span = oneEpoch
	case looks == likeDurations && c.span == sinceStart:
		c.span = unsaid
	case c.span == sinceStart:
		return nil
	case c.span == unsaid && c.mayCountDays():
		return fmt.Errorf("its %.40q column seems to hold a spreadsheet's numbers of days; "+
			"format it as a date and a time with seconds, and save it again", c.column.name)
	case looks == likeEither && c.span == unsaid && !c.averaged && len(c.steps) > 1:
		return fmt.Errorf("its %.40q column could be an elapsed total or each row's duration; "+
			"rename it elapsed_time, epoch_time or step_time", c.column.name)
	}
	return c.settleDurations()
}

// mayCountDays reports whether the values rise among the dates of our time, which a spreadsheet counts from 1900.
func (c *clock) mayCountDays() bool {
	const year2015, year2050 = 42005, 54789
	values := c.column.values
	return len(values) > 1 && slices.IsSorted(values) && values[0] >= year2015 && values[len(values)-1] < year2050
}

// settleDurations finds what each duration is the length of.
func (c *clock) settleDurations() error {
	byEpoch := c.by != nil && c.by.role == epochs
	hasEpochs := c.steps[0].epoch >= 0
	switch {
	case byEpoch && c.span == oneStep:
		return fmt.Errorf("its %.40q column times a step, but nothing says how many steps an epoch has", c.column.name)
	case c.span == oneEpoch && hasEpochs:
		c.steps = lastOfEach(c.steps, func(earlier, later step) bool {
			return earlier.epoch == later.epoch && later.number >= earlier.number
		})
		return nil
	case c.span == oneEpoch:
		return nil
	case c.span == unsaid && stride(c.steps) > 1 && (byEpoch || !c.averaged && !c.ignoresStride()):
		return fmt.Errorf("its %.40q column could time one step, or all the %d from one row to the next; "+
			"rename it step_time, or log an elapsed total", c.column.name, stride(c.steps))
	case byEpoch:
		c.span = oneEpoch
	default:
		c.span = oneStep
	}
	if distinct := len(lastOfEach(c.steps, sameNumber)); float64(distinct) < mostRows*float64(len(c.steps)) {
		return fmt.Errorf("several rows have the same step, so the durations in %.40q may or may not add up; "+
			"keep one row for each step", c.column.name)
	}
	return nil
}

// passMidnights reports whether the values are times of day, and if so makes them rise through midnight.
func (c *clock) passMidnights() bool {
	values := slices.Clone(c.column.values)
	if len(values) < 2 || slices.Max(values) >= day {
		return false
	}
	for i := 1; i < len(values); i++ {
		for values[i] < values[i-1]-day/2 {
			values[i] += day
		}
	}
	// An elapsed total begins at about one row's time.
	const farFromZero = 10
	perRow := (values[len(values)-1] - values[0]) / float64(len(values)-1)
	if !slices.IsSorted(values) || perRow == 0 || values[0] < farFromZero*perRow {
		return false
	}
	passed := *c.column
	passed.values = values
	c.column = &passed
	return true
}

// findOpening finds where a lone timed epoch began, from the rows that have no time.
func (c *clock) findOpening(marked []int32, epoch *column) {
	c.opening = event.NoStep
	if c.span != oneEpoch || len(c.steps) > 1 {
		return
	}
	all, _, rises := countBy(c.by, marked, epoch)
	first := slices.IndexFunc(all.steps, func(s step) bool { return s.epoch == c.steps[0].epoch })
	if rises && first >= 0 && !all.inEpochs {
		c.opening = min(max(all.steps[first].number-stride(all.steps)+1, 0), c.steps[0].number)
	}
}
