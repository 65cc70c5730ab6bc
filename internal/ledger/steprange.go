package ledger

import (
	"iter"
	"sort"
	"time"

	"chiphours/internal/event"
)

// StepRange is an attempt's productive records on one set of accelerators, after its start-up.
type StepRange struct {
	// Interval also holds the productive time before and after them that no record measures.
	event.Interval
	// Attempt is an index into Ledger.Attempts, and Run counts the reruns up to it.
	Attempt, Run int
	// Slices is the share of an elastic job's slices that are stepping, or zero.
	Slices float64
	// Dispatched says that it shows asynchronous dispatch.
	Dispatched bool

	attempt  *attempt
	from, to int
}

// StepRanges yields them in order. None is empty.
func (l *Ledger) StepRanges() iter.Seq[StepRange] {
	return func(yield func(StepRange) bool) {
		run := 0
		for i := range l.attempts {
			a := &l.attempts[i]
			if a.rerun {
				run++
			}
			first := a.lastStartup() + 1
			end := sort.Search(len(a.records), func(k int) bool {
				return a.records[k].step > a.soundBelow
			}) - 1
			for from := first; from < end; {
				s := StepRange{Attempt: i, Run: run, Dispatched: a.merged, attempt: a, from: from}
				var resize event.Time
				s.Slices, resize = l.stepping.steadyFrom(a.records[from].start)
				s.to = min(max(a.recordAt(resize), from+1), end)
				s.Interval = interval(s.StartOf(0), s.StartOf(s.Len()))
				if from == first {
					s.Start = a.began
				}
				if s.to == end {
					s.End = max(s.End, a.soundUntil)
				}
				if !yield(s) {
					return
				}
				from = s.to
			}
		}
	}
}

// steadyFrom returns the value at an instant, or zero, and when it next changes.
func (l levels) steadyFrom(at event.Time) (value float64, until event.Time) {
	i := l.index(at)
	if i >= 0 {
		value = l[i].value
	}
	for _, next := range l[i+1:] {
		if next.value != value {
			return value, next.from
		}
	}
	return value, event.Forever
}

// Len counts the records.
func (s *StepRange) Len() int { return s.to - s.from }

// StartOf returns when a record began. That of record Len is when the last ended.
func (s *StepRange) StartOf(record int) event.Time { return s.attempt.records[s.from+record].start }

// StepOf returns the first step of a record, which may be record Len.
func (s *StepRange) StepOf(record int) int64 { return s.attempt.records[s.from+record].step }

// Fill gives each record's productive seconds and its number of steps. Both lists must be Len long.
func (s *StepRange) Fill(seconds, steps []float64) {
	records := s.attempt.records[s.from : s.to+1]
	for i := range seconds {
		seconds[i] = float64(records[i].net) * (1 / float64(time.Second))
		steps[i] = float64(records[i+1].step - records[i].step)
	}
	takeOut := func(record int, length time.Duration) {
		if record >= s.from && record < s.to {
			seconds[record-s.from] = max(seconds[record-s.from]-length.Seconds(), 0)
		}
	}
	for _, stall := range s.attempt.stalls {
		if !s.attempt.hasPause(stall.record) {
			takeOut(stall.record, stall.length)
		}
	}
	for record, length := range s.attempt.paused {
		takeOut(record, length)
	}
}

// HasLoads reports whether any data load began within bounds.
func (l *Ledger) HasLoads(bounds event.Interval) bool {
	i := l.firstLoad(bounds.Start)
	return i < len(l.loads) && l.loads[i].Start < bounds.End
}

func (l *Ledger) firstLoad(from event.Time) int {
	return sort.Search(len(l.loads), func(i int) bool { return l.loads[i].Start >= from })
}

// ProductiveLoads yields, in order, the productive time within bounds during which any host was loading data.
func (l *Ledger) ProductiveLoads(bounds event.Interval) iter.Seq[event.Interval] {
	return func(yield func(event.Interval) bool) {
		spans := l.Timeline[l.Timeline.after(bounds.Start):]
		for _, load := range l.loads[max(l.firstLoad(bounds.Start)-1, 0):] {
			if load.Start >= bounds.End {
				return
			}
			load = load.Clip(bounds)
			bounds.Start = max(bounds.Start, load.End)
			for len(spans) > 0 && spans[0].End <= load.Start {
				spans = spans[1:]
			}
			for i := 0; i < len(spans) && spans[i].Start < load.End; i++ {
				part := load.Clip(spans[i].Interval)
				if spans[i].Category == Productive && part.Length() > 0 && !yield(part) {
					return
				}
			}
		}
	}
}
