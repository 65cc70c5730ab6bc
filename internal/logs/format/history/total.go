package history

import (
	"math"
	"slices"

	"chiphours/internal/event"
)

// This file reads the history of Hugging Face's Trainer, which times each evaluation, and training only as a whole.

const spreadCaveat = "Trainer's state times only the whole of training and each evaluation: the rest was spread " +
	"evenly over the steps, with any checkpoints and stalls in it, so goodput is an upper bound"

// spread returns the attempt that the last train_runtime is the length of. It reports false if the marked rows have
// times of their own.
func (l *Log) spread(marked []int32, detail *event.Detail) (Run, bool) {
	total := l.byName["train_runtime"]
	if total == nil || len(total.rows) == 0 || len(marked) == 0 {
		return Run{}, false
	}
	last := total.rows[len(total.rows)-1]
	if _, timed := total.at(marked[len(marked)/2]); timed && marked[len(marked)/2] != last {
		return Run{}, false
	}
	before, _ := slices.BinarySearch(marked, last)
	n, err := l.number(append(slices.Clone(marked[:before]), last))
	if err != nil || n.by == nil {
		return Run{}, false
	}
	end := n.steps[len(n.steps)-1]
	runtime, _ := total.at(last)
	n.steps = slices.CompactFunc(n.steps, sameNumber)
	resumed := l.resumedAfter(n.steps, last, runtime)
	n.steps = slices.DeleteFunc(n.steps, func(s step) bool { return s.number <= resumed })

	evaluations := l.byName["eval_runtime"]
	if evaluations == nil {
		evaluations = l.fullest(evaluationTimes)
	}
	// evaluating holds, for each row of the attempt, the time spent in evaluations up to its end.
	evaluating := make([]float64, last+1)
	var sum float64
	for row := range last + 1 {
		length, _ := evaluations.at(row)
		if given, _ := n.by.at(row); int64(given) > resumed || resumed == 0 {
			sum += length
		}
		evaluating[row] = sum
	}
	if len(n.steps) == 0 || sum >= runtime {
		return Run{}, false
	}
	perStep := (runtime - sum) / float64(end.number-resumed)
	timeOf := func(row int32) (event.Time, bool) {
		given, numbered := n.by.at(row)
		return event.NoDate.Add(seconds((given-float64(resumed))*perStep + evaluating[row])), numbered
	}
	for i := range n.steps {
		n.steps[i].time, _ = timeOf(n.steps[i].row)
	}

	e := l.newEmitter(detail)
	e.Caveats = []string{spreadCaveat}
	if resumed > 0 {
		e.Caveats = append(e.Caveats, "the run was resumed, and Trainer's state has no times for the earlier attempts")
	}
	e.addStart(event.NoDate, resumed+1, n.steps[0].row)
	e.addTimed(n, last, timeOf)
	e.addMark(event.JobEnd, event.NoDate.Add(seconds(runtime)+tick), event.NoStep, last)
	e.addSeries(n)
	e.Coarse = true
	return e.Run, true
}

// resumedAfter returns the last step that ran before the attempt that a row sums up. A resumed run inherits its
// history, but the row's figures give it away: its rate of steps or, before transformers 5, its mean loss.
func (l *Log) resumedAfter(steps []step, summary int32, runtime float64) int64 {
	last := steps[len(steps)-1].number
	const rounding = 0.0005
	rate, _ := l.byName[stepRate].at(summary)
	if ran := int64(math.Round(rate * runtime)); rate > 0 && float64(last-ran) > max(rounding*runtime, 1) {
		return last - ran
	}
	// Trainer divided the losses of this attempt by the steps of all.
	mean, found := l.byName["train_loss"].at(summary)
	if !found || !(mean > 0) {
		return 0
	}
	losses := l.byName["loss"]
	left := mean * float64(last)
	var best int64
	leastError := math.Inf(1)
	for i := len(steps) - 1; i >= 0; i-- {
		previous := steps[max(i-1, 0)]
		loss, logged := losses.at(steps[i].row)
		if !logged { // the last steps came after the last loss
			loss, _ = losses.at(previous.row)
		}
		if !(loss >= 0) {
			return 0
		}
		if i == 0 {
			previous.number = 0
		}
		left -= loss * float64(steps[i].number-previous.number)
		if math.Abs(left) <= leastError {
			best = previous.number
			leastError = math.Abs(left)
		}
	}
	// The losses are rounded, and the last are not known, so a small shortfall shows nothing.
	const leastShortfall = 0.03
	if -left < leastShortfall*mean*float64(last) {
		return 0
	}
	return best
}

// stepRate is Trainer's steps per second of its train_runtime.
const stepRate = "train_steps_per_second"
