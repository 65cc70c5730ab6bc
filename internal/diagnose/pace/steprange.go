package pace

import (
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// stepRange is the working copy of a ledger's StepRange. Times are in seconds.
type stepRange struct {
	ledger.StepRange
	// seconds is what is left of each record as the losses are taken out.
	seconds, steps []float64
	// waits is nil unless some waits for data were taken out; spare is the room for them.
	waits, spare []float64
	// waitsAreBound says that they may have overlapped the device's work.
	waitsAreBound bool
	// firsts maps each record, and the end, to the ledger's. It is nil unless some were joined.
	firsts []int
	// erratic says that its steps seem to differ in their work, so that it has no pace to speak of.
	erratic bool
	// tick is the resolution of a coarse clock, or zero.
	tick float64
	// usual is the step time around each block of records.
	usual  []float64
	pauses []pause
	// cell is how many records are looked at as one.
	cell   int
	levels []level
}

// columns is how many working figures a record has.
const columns = 3

// load reads the records into memory, and returns the rest of that.
func (s *stepRange) load(memory []float64) []float64 {
	n := s.Len()
	s.seconds = memory[:n]
	s.steps = memory[n : 2*n]
	s.spare = memory[2*n : columns*n]
	s.Fill(s.seconds, s.steps)
	s.findTick()
	s.joinDispatches()
	return memory[columns*n:]
}

func (s *stepRange) first(record int) int {
	if s.firsts != nil {
		return s.firsts[record]
	}
	return record
}

func (s *stepRange) start(record int) event.Time { return s.StartOf(s.first(record)) }
func (s *stepRange) step(record int) int64       { return s.StepOf(s.first(record)) }

func (s *stepRange) between(from, to int) event.Interval {
	return event.Interval{Start: s.start(from), End: s.start(to)}
}

// findTick looks for a clock of whole minutes or seconds. Most records will do, since a reader may place some itself.
func (s *stepRange) findTick() {
	const samples = 32
	for _, tick := range []time.Duration{time.Minute, time.Second} {
		var whole, seen int
		for i := 0; i < s.Len(); i += s.Len()/samples + 1 {
			seen++
			if s.between(i, i+1).Length()%tick == 0 {
				whole++
			}
		}
		if 4*whole >= 3*seen {
			s.tick = tick.Seconds()
			return
		}
	}
}

const (
	// maxDispatch is the most that it takes to dispatch a step, and dispatchShare the most of the mean step time.
	maxDispatch   = 0.2
	dispatchShare = 0.25
	// minDispatches is the share of the records that must be so short before they are taken for dispatches.
	minDispatches = 0.25
)

// joinDispatches adds each near-zero record to the next. The ledger has done so for cycles that
// repeat, but a host that waits for its device at odd times, or a coarse clock, leaves others.
func (s *stepRange) joinDispatches() {
	limit := min(maxDispatch, dispatchShare*sum(s.seconds)/float64(s.StepOf(s.Len())-s.StepOf(0)))
	var short, seen float64
	for from := 0; from < s.Len(); from += block * s.sampling() {
		for i := from; i < min(from+block, s.Len()); i++ {
			seen++
			if s.seconds[i] < limit*s.steps[i] {
				short++
			}
		}
	}
	if short == 0 || !s.Dispatched && short < minDispatches*seen {
		return
	}
	s.Dispatched = true
	s.firsts = []int{0}
	var seconds, steps float64
	for i := range s.seconds {
		seconds += s.seconds[i]
		steps += s.steps[i]
		if s.seconds[i] >= limit*s.steps[i] {
			joined := len(s.firsts) - 1
			s.seconds[joined] = seconds
			s.steps[joined] = steps
			s.firsts = append(s.firsts, i+1)
			seconds = 0
			steps = 0
		}
	}
	s.seconds = s.seconds[:len(s.firsts)-1]
	s.steps = s.steps[:len(s.firsts)-1]
}

const (
	// Steps are erratic if more than erraticShare of them take over erraticFactor times as long as a neighbour.
	erraticShare  = 0.15
	erraticFactor = 2
)

// isErratic tells, for one, the episodes of an agent from steps on a batch.
func (s *stepRange) isErratic() bool {
	const samples = 512
	var leaps, seen float64
	for i := 1; i < len(s.seconds); i += len(s.seconds)/samples + 1 {
		// Uneven skips keep the samples from falling in with a period.
		at := i + int(seen*seen)%(len(s.seconds)/samples+1)
		if at >= len(s.seconds) {
			break
		}
		seen++
		if s.farExceeds(at, at-1) || s.farExceeds(at-1, at) {
			leaps++
		}
	}
	return leaps > erraticShare*seen
}

func (s *stepRange) farExceeds(record, other int) bool {
	return (s.seconds[record]-s.tick)/s.steps[record] > erraticFactor*(s.seconds[other]+s.tick)/s.steps[other]
}

// block is how many records share a usual step time. Up to half of them may be slow.
const block = 15

// sampling says that one in so many blocks is enough to count what is common.
func (s *stepRange) sampling() int {
	const enough = 1 << 16
	return len(s.seconds)/enough | 1
}

// findUsual gives each block the highest of its own median step time and its
// neighbours', so that the edge of a slow stretch is not taken for a pause.
func (s *stepRange) findUsual() {
	n := len(s.seconds)
	s.usual = make([]float64, (n+block-1)/block)
	var times [block]float64
	for b := range s.usual {
		from := max(min(b*block, n-block), 0)
		count := min(n, block)
		steps := s.steps[from : from+count]
		for i, seconds := range s.seconds[from : from+count] {
			if steps[i] != 1 {
				seconds /= steps[i]
			}
			times[i] = seconds
		}
		if count == block {
			s.usual[b] = roughMedian(&times)
		} else {
			s.usual[b] = median(times[:count])
		}
	}
	var before float64
	for b, own := range s.usual {
		s.usual[b] = max(before, own, s.usual[min(b+1, len(s.usual)-1)])
		before = own
	}
}
