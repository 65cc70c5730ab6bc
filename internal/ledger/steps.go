package ledger

import (
	"iter"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stats"
)

// Record is a run of steps between two that were logged.
type Record struct {
	event.Interval
	// Attempt is an index into Ledger.Attempts.
	Attempt int
	// Step is the first of Steps steps.
	Step, Steps int64
	// PerStep is the net time for each of them.
	PerStep time.Duration
	// Steady is false for an attempt's first record and for one with an untimed
	// pause in it; the step time figures leave those out.
	Steady bool
	Lost   bool
}

// Records yields, in order, every record that has a successor.
func (l *Ledger) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for i := range l.plans {
			plan := &l.plans[i]
			for k := range plan.finished() {
				r := plan.records[k]
				if !yield(Record{
					interval(r.start, plan.records[k+1].start), i, r.step, plan.steps(k), plan.perStep(k),
					k >= l.unsteady && !plan.hasPause(k), r.step >= plan.keptBelow,
				}) {
					return
				}
			}
		}
	}
}

func (p *plan) hasPause(k int) bool {
	if p.paused == nil {
		return false
	}
	_, found := p.paused[k]
	return found
}

// plansWithin yields the attempts that may have steps within bounds.
func (l *Ledger) plansWithin(bounds event.Interval) iter.Seq[*plan] {
	return func(yield func(*plan) bool) {
		i := sort.Search(len(l.plans), func(i int) bool { return l.plans[i].start >= bounds.Start })
		for i = max(i-1, 0); i < len(l.plans) && l.plans[i].start <= bounds.End; i++ {
			if !yield(&l.plans[i]) {
				return
			}
		}
	}
}

// eachStepTime passes on the net time per step of the steady records that start within bounds.
func (l *Ledger) eachStepTime(bounds event.Interval, use func(time.Duration)) {
	for plan := range l.plansWithin(bounds) {
		to := min(plan.recordAt(bounds.End-1)+1, plan.finished())
		for k := max(plan.recordAt(bounds.Start-1)+1, l.unsteady); k < to; k++ {
			if !plan.hasPause(k) {
				use(plan.perStep(k))
			}
		}
	}
}

// IdealStepTime is the configured one, or the mean of the job's step times
// without the slow outliers. It is zero if the job has too few steps.
func (l *Ledger) IdealStepTime() time.Duration {
	if l.ideal != 0 {
		return l.ideal
	}
	count := 0
	for i := range l.plans {
		count += l.plans[i].finished()
	}
	times := make([]time.Duration, 0, count)
	l.eachStepTime(l.Interval, func(d time.Duration) { times = append(times, d) })
	if len(times) == 0 {
		return 0
	}
	median, mad := stats.MAD(times)
	limit := median + min(scale(mad, 3, 1), longest)
	var sum, n time.Duration
	l.eachStepTime(l.Interval, func(d time.Duration) {
		if d <= limit {
			sum, n = sum+d, n+1
		}
	})
	l.ideal = sum / n
	return l.ideal
}

// keptSteps returns how many kept steps finished within bounds, and the highest of them.
func (l *Ledger) keptSteps(bounds event.Interval) (count, highest int64) {
	highest = event.NoStep
	for plan := range l.plansWithin(bounds) {
		if len(plan.records) == 0 || plan.resume == event.NoStep {
			continue
		}
		from, to := plan.resume, min(plan.stepAt(bounds.End), plan.keptBelow)
		if bounds.Start > l.Start {
			from = plan.stepAt(bounds.Start)
		}
		if to > from {
			count, highest = count+to-from, max(highest, to-1)
		}
	}
	return count, highest
}
