package pace

import (
	"math"
	"sort"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// A host that waits for data may still have work queued on its device. Whether a
// wait held the steps up shows in how much of each change in it reaches the step time.
const (
	// shownSlope is the least such share that shows it did, and hiddenSlope the most that shows it did not.
	shownSlope  = 0.7
	hiddenSlope = 0.3
	// minSlopeRecords is the fewest records from which the share is judged, to within slopeErrors standard errors.
	minSlopeRecords = 10
	slopeErrors     = 3
	// maxBoundShare is the share of the time beyond which unproven loads are taken for a background thread's.
	maxBoundShare = 0.9
)

// takeOutWaits moves the waits for data out of the records, and reports whether they are known.
func (s *stepRange) takeOutWaits(l *ledger.Ledger) bool {
	waits := s.spare[:len(s.seconds)]
	bounds := s.between(0, len(waits))
	sampled := false
	if points := within(l.Series[event.DataWait], bounds); len(points) > 0 {
		sampled = s.readWaits(waits, points)
	} else if l.HasLoads(bounds) {
		s.measureLoads(waits, l)
	} else {
		return false
	}

	low, high := s.slopeOf(waits)
	switch {
	case low > shownSlope && !sampled:
	case high < hiddenSlope && !sampled:
		return true
	case s.Dispatched: // the host waits for the device, so the data is ahead of it
		return true
	case sum(waits) > maxBoundShare*sum(s.seconds):
		return false
	default:
		s.waitsAreBound = true
	}
	s.waits = waits
	for i, wait := range waits {
		s.seconds[i] -= wait
	}
	return true
}

// within returns the points from the start of bounds up to and including its end.
func within(points []event.Point, bounds event.Interval) []event.Point {
	points = points[sort.Search(len(points), func(i int) bool { return points[i].Time >= bounds.Start }):]
	return points[:sort.Search(len(points), func(i int) bool { return points[i].Time > bounds.End })]
}

func (s *stepRange) measureLoads(waits []float64, l *ledger.Ledger) {
	clear(waits)
	i := 0
	for load := range l.ProductiveLoads(s.between(0, len(waits))) {
		for load.Start < load.End {
			for s.start(i+1) <= load.Start {
				i++
			}
			end := min(load.End, s.start(i+1))
			waits[i] = min(waits[i]+end.Sub(load.Start).Seconds(), s.seconds[i])
			load.Start = end
		}
	}
}

// readWaits gives each record the mean of its logged waits for each of its steps. It
// reports whether most records have more steps than values, which may then be only samples.
func (s *stepRange) readWaits(waits []float64, points []event.Point) (sampled bool) {
	sparse := 0
	for i := range waits {
		var total, count float64
		end := s.start(i + 1)
		for ; len(points) > 0; points = points[1:] {
			p := points[0]
			if p.Time > end || p.Time == end && p.Step >= s.step(i+1) {
				break
			}
			isOurs := p.Step >= s.step(i)
			if isOurs && p.Value >= 0 && !math.IsInf(p.Value, 0) {
				total += p.Value
				count++
			}
		}
		waits[i] = min(s.steps[i]*total/max(count, 1), s.seconds[i])
		if count < s.steps[i] {
			sparse++
		}
	}
	if sampled = 2*sparse > len(waits); sampled {
		s.capSamples(waits)
	}
	return sampled
}

// capSamples lets a wait be far above the usual one only as far as its record is slow.
// The first step of an epoch is logged, and waits for the loader to start; the 49 around it do not.
func (s *stepRange) capSamples(waits []float64) {
	const samples = 101
	var usualWaits, usualRests []float64
	for i := 0; i < len(waits); i += len(waits)/samples + 1 {
		usualWaits = append(usualWaits, waits[i]/s.steps[i])
		usualRests = append(usualRests, (s.seconds[i]-waits[i])/s.steps[i])
	}
	wait := median(usualWaits)
	rest := median(usualRests)
	for i := range waits {
		waits[i] = min(waits[i], max(outlierFactor*wait*s.steps[i], s.seconds[i]-rest*s.steps[i]))
	}
}

// slopeOf bounds the share of each change in the wait, from one record to the next, that reaches the step time.
func (s *stepRange) slopeOf(waits []float64) (low, high float64) {
	var xx, xy, yy float64
	for i := 1; i < len(waits); i++ {
		x := waits[i]/s.steps[i] - waits[i-1]/s.steps[i-1]
		y := s.seconds[i]/s.steps[i] - s.seconds[i-1]/s.steps[i-1]
		xx += x * x
		xy += x * y
		yy += y * y
	}
	// Changes under this are rounding.
	const finest = 1e-4
	n := float64(len(waits))
	if len(waits) < minSlopeRecords || xx < n*finest*finest {
		return math.Inf(-1), math.Inf(1)
	}
	slope := xy / xx
	margin := slopeErrors * math.Sqrt(max(yy-slope*xy, 0)/(n-2)/xx)
	return slope - margin, slope + margin
}
