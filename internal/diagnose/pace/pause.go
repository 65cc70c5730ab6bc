package pace

import (
	"math"
	"slices"
	"time"

	"chiphours/internal/event"
)

// Jitter can have a long tail, but its excesses grow steadily rarer with their size.
// Pauses are a group of their own, beyond a stretch of sizes that few records have.
const (
	// minPauseRecords is the fewest records among which a pause can be told.
	minPauseRecords = 8
	// A pause is longer than a usual step, than minPause seconds, and than minPauseShare of its record.
	minPause      = 0.25
	minPauseShare = 0.1
	// maxPausedShare is the most of the records that can be pauses. More are the job's own rhythm.
	maxPausedShare = 0.25
	// maxRandomShare is the most of the steps that can pause with no period, where their work is not known.
	maxRandomShare = 0.05
	// A size is ordinary if more than maxQuickShare of the records are under the usual time by as much.
	maxQuickShare = 0.1
	// minGap is the least width of that stretch of sizes, in bins.
	minGap = 2 * binsPerDoubling
	// maxChance is how likely jitter may be to leave such a gap.
	maxChance = 0.002
	// With each doubling of their size, jitter's excesses are taken to halve from minHalvings to maxHalvings times.
	minHalvings = 1
	maxHalvings = 2
)

// pause is the excess of one record.
type pause struct {
	record  int
	seconds float64
	bin     int
}

// Excesses are counted by their size beside the usual time of their record.
const (
	binsPerDoubling = 2
	// The bins run from 2^-finestBin to 2^(bins/binsPerDoubling - finestBin).
	finestBin = 10
	bins      = 64
)

func binOf(share float64) int {
	const exponentBias = 1023
	bin := int(int64(math.Float64bits(share))>>51) - (exponentBias-finestBin)*binsPerDoubling
	return min(max(bin, 0), bins-1)
}

// tail counts excesses by their bin, and then those in each bin or a higher one.
type tail [bins + 1]int

func (t *tail) accumulate() {
	for bin := bins - 1; bin >= 0; bin-- {
		t[bin] += t[bin+1]
	}
}

// excesses counts the records that are over the usual time, those of them that are long enough to be pauses,
// and those that are under it.
type excesses struct{ over, long, under tail }

// takeOutPauses moves the pauses out of the records, and reports whether there are enough of those to tell.
func takeOutPauses(ranges []*stepRange) (known bool) {
	var counts excesses
	for _, s := range ranges {
		if len(s.seconds) >= minPauseRecords {
			s.countExcesses(&counts)
		}
	}
	least := counts.leastPause()
	for _, s := range ranges {
		s.pauses = slices.DeleteFunc(s.pauses, func(p pause) bool { return p.bin < least })
		s.shiftPauses(-1)
		if s.erratic {
			// The pauses may be all that made it look so.
			isRare := float64(len(s.pauses)) <= maxRandomShare*sum(s.steps)
			s.erratic = s.isErratic() || !isRare && periodOf(s.delays()) == 0
		}
		if s.erratic {
			s.shiftPauses(1)
			s.pauses = nil
		}
		known = known || len(s.seconds) >= minPauseRecords && !s.erratic
	}
	return known
}

func (s *stepRange) shiftPauses(sign float64) {
	for _, p := range s.pauses {
		s.seconds[p.record] += sign * p.seconds
	}
}

// countExcesses also lists those that are long enough to be pauses.
func (s *stepRange) countExcesses(counts *excesses) {
	sides := [...]*tail{&counts.over, &counts.under}
	sampling := s.sampling()
	for b, usual := range s.usual {
		least := max(usual, minPause, 1.5*s.tick)
		weight := 0
		if b%sampling == 0 {
			weight = sampling
		}
		from := b * block
		steps := s.steps[from:min(from+block, len(s.steps))]
		for i, seconds := range s.seconds[from : from+len(steps)] {
			expected := usual * steps[i]
			excess := seconds - expected
			isLong := excess >= least && excess >= minPauseShare*expected
			if !isLong && weight == 0 {
				continue
			}
			// A coarse clock hides the excesses under one tick, which must not look like a gap.
			bin := binOf((math.Abs(excess) + s.tick) / (expected + s.tick + time.Microsecond.Seconds()))
			if isLong {
				counts.over[bin]++
				counts.long[bin]++
				s.pauses = append(s.pauses, pause{from + i, excess, bin})
			} else {
				sides[math.Float64bits(excess)>>63][bin] += weight
			}
		}
	}
}

// leastPause returns the lowest bin that holds pauses, or one beyond all.
func (e *excesses) leastPause() int {
	e.over.accumulate()
	e.long.accumulate()
	e.under.accumulate()
	records := float64(e.over[0] + e.under[0])
	for top := binsPerDoubling + minGap; top < bins && e.long[top] > 0; top++ {
		for bottom := top - minGap; bottom >= binsPerDoubling; bottom-- {
			beyond := e.over[bottom]
			isOrdinary := float64(beyond) > maxPausedShare*records || float64(e.under[bottom]) > maxQuickShare*records
			if isOrdinary || beyond > 2*e.long[top] {
				break
			}
			halvings := math.Log2(float64(e.over[bottom-binsPerDoubling]) / float64(beyond))
			doublings := float64(top-bottom) / binsPerDoubling
			each := math.Exp2(-doublings * min(max(halvings, minHalvings), maxHalvings))
			if logChance(e.long[top], beyond, each) < math.Log(maxChance) {
				return top
			}
		}
	}
	return bins
}

// Delay is one pause, or several in records that follow one another.
type Delay struct {
	// Interval is that of its records, and Step their first.
	event.Interval
	Step    int64
	Length  time.Duration
	attempt int
	// steps is how many its first record stands for.
	steps int64
}

func (s *stepRange) delays() (delays []Delay) {
	for i, p := range s.pauses {
		if i == 0 || s.pauses[i-1].record+1 < p.record {
			d := Delay{Step: s.step(p.record), attempt: s.Attempt, steps: int64(s.steps[p.record])}
			d.Start = s.start(p.record)
			delays = append(delays, d)
		}
		last := &delays[len(delays)-1]
		last.End = s.start(p.record + 1)
		last.Length += duration(p.seconds)
	}
	return delays
}

const (
	// minPeriods is how many times pauses must keep a period, and periodicShare of how many chances.
	minPeriods    = 2
	periodicShare = 0.6
	// periodSlack is the share of the period by which a pause may be early or late.
	periodSlack = 0.02
)

// periodOf returns the steps from one pause to the next, or zero if they keep no period.
func periodOf(delays []Delay) int64 {
	var gaps []float64
	var stride int64
	for i := 1; i < len(delays); i++ {
		if delays[i].attempt == delays[i-1].attempt {
			gaps = append(gaps, float64(delays[i].Step-delays[i-1].Step))
			stride = max(stride, min(delays[i].steps, delays[i-1].steps))
		}
	}
	usual := median(gaps)
	slack := periodSlack * usual
	if stride > 1 { // a pause may be anywhere in its record
		slack = max(slack, min(float64(stride), usual/4))
	}
	var kept, total float64
	for _, gap := range gaps {
		if math.Abs(gap-usual) <= slack {
			kept++
			total += gap
		}
	}
	if kept < minPeriods || kept < periodicShare*float64(len(gaps)) {
		return 0
	}
	return int64(math.Round(total / kept))
}
