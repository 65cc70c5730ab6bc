package ledger

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"sync"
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
		for i := range l.attempts {
			a := &l.attempts[i]
			for k := range a.finished() {
				r := a.records[k]
				if !yield(Record{
					interval(r.start, a.records[k+1].start), i, r.step, a.steps(k), a.perStep(k),
					k >= l.unsteady && !a.hasPause(k), r.step >= a.keptBelow,
				}) {
					return
				}
			}
		}
	}
}

func (a *attempt) hasPause(k int) bool {
	if a.paused == nil {
		return false
	}
	_, found := a.paused[k]
	return found
}

// attemptsWithin yields the attempts that may have steps within bounds.
func (l *Ledger) attemptsWithin(bounds event.Interval) iter.Seq[*attempt] {
	return func(yield func(*attempt) bool) {
		i := sort.Search(len(l.attempts), func(i int) bool { return l.attempts[i].start >= bounds.Start })
		for i = max(i-1, 0); i < len(l.attempts) && l.attempts[i].start <= bounds.End; i++ {
			if !yield(&l.attempts[i]) {
				return
			}
		}
	}
}

// stepTimes returns the net time per step of the steady records that start within bounds. It must not be changed.
func (l *Ledger) stepTimes(bounds event.Interval) []time.Duration {
	if l.steadyTimes == nil {
		l.gatherStepTimes()
	}
	from := l.steadyBefore(bounds.Start)
	to := l.steadyBefore(bounds.End)
	return l.steadyTimes[from:max(from, to)]
}

var spareTimes = sync.Pool{New: func() any { return new([]time.Duration) }}

// Release lets another ledger reuse the working memory of this one. It changes no answer.
func (l *Ledger) Release() {
	if l.steadyTimes != nil {
		spareTimes.Put(new(l.steadyTimes))
		l.steadyTimes = nil
	}
}

func (l *Ledger) gatherStepTimes() {
	count := 0
	for i := range l.attempts {
		count += l.attempts[i].finished()
	}
	times := withRoom((*spareTimes.Get().(*[]time.Duration))[:0], count)
	for i := range l.attempts {
		a := &l.attempts[i]
		a.steadyFrom, a.pausedRecords = len(times), slices.Sorted(maps.Keys(a.paused))
		a.pausedRecords = slices.DeleteFunc(a.pausedRecords, func(k int) bool { return k < l.unsteady || k >= a.finished() })
		from := l.unsteady
		for _, to := range append(a.pausedRecords, a.finished()) {
			times = a.appendStepTimes(times, from, to)
			from = to + 1
		}
	}
	l.steadyTimes = times
}

// appendStepTimes is perStep for a run of records, with the usual case kept out of a call.
func (p *pace) appendStepTimes(times []time.Duration, from, to int) []time.Duration {
	records := p.records
	for k := from; k < to; k++ {
		if records[k+1].step-records[k].step == 1 {
			times = append(times, records[k].net)
		} else {
			times = append(times, p.perStep(k))
		}
	}
	return times
}

// steadyBefore counts the steady records that start before a time.
func (l *Ledger) steadyBefore(t event.Time) int {
	i := sort.Search(len(l.attempts), func(i int) bool { return l.attempts[i].start >= t }) - 1
	if i < 0 {
		return 0
	}
	a := &l.attempts[i]
	before := min(a.recordAt(t-1)+1, a.finished())
	paused, _ := slices.BinarySearch(a.pausedRecords, before)
	return a.steadyFrom + max(before-l.unsteady, 0) - paused
}

// IdealStepTime is the configured one, or the mean of the job's step times
// without the slow outliers. It is zero if the job has too few steps.
func (l *Ledger) IdealStepTime() time.Duration {
	if l.ideal != 0 {
		return l.ideal
	}
	times := l.stepTimes(l.Interval)
	if len(times) == 0 {
		return 0
	}
	median := stats.MedianDistance(times, 0)
	limit := median + min(scale(stats.MedianDistance(times, median), 3, 1), longest)
	var sum, n time.Duration
	for _, d := range times {
		if d <= limit {
			sum += d
			n++
		}
	}
	l.ideal = sum / n
	return l.ideal
}

// keptSteps returns how many productive steps finished within bounds, and the highest of them.
func (l *Ledger) keptSteps(bounds event.Interval) (count, highest int64) {
	highest = event.NoStep
	for a := range l.attemptsWithin(bounds) {
		if len(a.records) == 0 || a.resume == event.NoStep {
			continue
		}
		from := a.resume
		to := min(a.stepAt(bounds.End), a.soundBelow)
		if bounds.Start > l.Start {
			from = a.stepAt(bounds.Start)
		}
		if to > from {
			count = count + to - from
			highest = max(highest, to-1)
		}
	}
	return count, highest
}
