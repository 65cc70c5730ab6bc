package ledger

import (
	"math"
	"sort"

	"chiphours/internal/event"
)

// Mixed precision overflows the gradient now and then, and skips that step. So
// the gradient alone must stay bad for some logged steps before it counts.
const (
	// minBadGradients applies where no loss stands beside them, and minBadGradientsWithLoss where a finite one does.
	minBadGradients         = 3
	minBadGradientsWithLoss = 10
)

// backward reads a series from its end, at step events that come latest first.
type backward []event.Point

// at returns the value at the step event of a record. Points of events that do not stand are passed over.
func (b *backward) at(r record) (value float64, found bool) {
	points := *b
	if n := len(points); n > 1 && points[n-2].Time > r.start {
		points = points[:sort.Search(n, func(i int) bool { return points[i].Time > r.start })]
	}
	for ; len(points) > 0; points = points[:len(points)-1] {
		last := points[len(points)-1]
		if last.Time < r.start || last.Time == r.start && last.Step < r.step-1 {
			break
		}
		if last.Time == r.start && last.Step <= r.step {
			*b = points[:len(points)-1]
			return last.Value, true
		}
	}
	*b = points
	return 0, false
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// stepOf is a step of the attempt at an index.
type stepOf struct {
	attempt int
	step    int64
}

// badTail follows the logged steps of a run back from its last, for as long as they are not finite.
type badTail struct {
	// byLoss is where it begins if only the steps with no sound loss count, and byGradient if all do.
	byLoss, byGradient stepOf
	// These count the steps of each, and those of the first whose loss itself was not finite.
	lossSteps, gradientSteps, badLosses int
	// soundLoss says that the first has met its end, and soundGradient that the second has met a finite gradient.
	soundLoss, soundGradient bool
}

// take adds the next step back, and reports whether earlier ones still matter.
func (t *badTail) take(from stepOf, loss, gradient *float64) bool {
	badLoss := loss != nil && !isFinite(*loss)
	badGradient := gradient != nil && !isFinite(*gradient)
	if !badLoss && !badGradient {
		t.soundGradient = gradient != nil
		// Some logs give the loss on more lines than the gradient, or the reverse.
		onlyGradient := loss == nil && !t.soundLoss && t.badLosses > 0
		t.soundLoss = t.soundLoss || loss != nil
		return loss == nil && (gradient == nil || onlyGradient)
	}
	// Hugging Face's Trainer prints a loss that is not finite as zero.
	isRealLoss := loss != nil && !badLoss && *loss != 0
	t.soundLoss = t.soundLoss || isRealLoss
	if !t.soundLoss {
		t.byLoss = from
		t.lossSteps++
		if badLoss {
			t.badLosses++
		}
	}
	t.byGradient = from
	t.gradientSteps++
	return true
}

// start returns the first step that diverged.
func (t *badTail) start() (from stepOf, found bool) {
	switch {
	case t.soundGradient && t.gradientSteps-t.lossSteps >= minBadGradientsWithLoss:
		return t.byGradient, true
	case t.badLosses > 0 || t.lossSteps >= minBadGradients:
		return t.byLoss, true
	default:
		return stepOf{}, false
	}
}

// findDiverged marks, in each run, the kept steps from where the loss or the gradient stopped being finite for good.
func (p *painter) findDiverged() {
	for i := range p.attempts {
		a := &p.attempts[i]
		a.soundBelow = a.keptBelow
		a.soundUntil = a.keptUntil
	}
	if len(p.Series[event.Loss])+len(p.Series[event.GradNorm]) == 0 {
		return
	}
	end := len(p.attempts)
	for first := end - 1; first >= 0; first-- {
		if first > 0 && !p.attempts[first].rerun {
			continue
		}
		if from, found := p.badTailOf(first, end).start(); found {
			p.markDiverged(from, end)
		}
		end = first
	}
}

// badTailOf reads the kept steps of the attempts from first up to end.
func (p *painter) badTailOf(first, end int) *badTail {
	losses := backward(p.Series[event.Loss])
	gradients := backward(p.Series[event.GradNorm])
	tail := &badTail{}
	for i := end - 1; i >= first; i-- {
		a := &p.attempts[i]
		if !a.stepped() {
			continue
		}
		for k := len(a.logged) - 1; k >= a.firstLogged()-a.firstRecord; k-- {
			from, last := a.stepsShownBy(k)
			if last >= a.keptBelow {
				continue
			}
			var loss, gradient *float64
			if value, found := losses.at(a.logged[k]); found {
				loss = &value
			}
			if value, found := gradients.at(a.logged[k]); found {
				gradient = &value
			}
			if !tail.take(stepOf{i, from}, loss, gradient) {
				return tail
			}
		}
	}
	return tail
}

// stepsShownBy returns the steps that the values at a logged record speak for.
// A line at the end of a step stands for all since the line before.
func (a *attempt) stepsShownBy(k int) (first, last int64) {
	step := a.logged[k].step
	switch {
	case !a.logsStepEnds():
		return step, step
	case k == 0:
		return a.resume, step - 1
	default:
		return a.logged[k-1].step, step - 1
	}
}

func (p *painter) markDiverged(from stepOf, end int) {
	for i := from.attempt; i < end; i++ {
		a := &p.attempts[i]
		if len(a.records) == 0 || a.resume == event.NoStep {
			continue
		}
		step := a.resume
		if i == from.attempt {
			step = max(step, from.step)
		}
		if step < a.keptBelow {
			a.soundBelow = step
			a.soundUntil = min(p.timeAt(a, step), a.keptUntil)
		}
	}
	p.Divergence = &Divergence{Attempt: from.attempt, Step: from.step, At: p.attempts[from.attempt].soundUntil}
}
