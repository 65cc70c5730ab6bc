package pace

import (
	"math"
	"slices"
)

const (
	// creepChunks is into how many parts the start of a creep is cut to fit it.
	creepChunks = 64
	// A creep need only be straight until it loses straightUntil times its mean share.
	straightUntil = 1.4
	// maxCreepCorrection is the most by which a fit may lower the best step time.
	maxCreepCorrection = 0.15
)

// extendCreep moves the start of the creep in levels[from:to] back to where it began, which is
// before it was large enough to tell, but not before level first. It returns the new from and to.
func (s *stepRange) extendCreep(first, from, to int) (int, int) {
	best := s.levels[from].best
	calm := from
	for calm > first && s.levels[calm-1].best > 0 && math.Abs(s.levels[calm-1].best/best-1) < samePace {
		calm--
	}
	if calm == from {
		return from, to
	}
	seconds, _, lost := addUp(s.levels[from:to])
	last := from
	for last+1 < to && s.levels[last].slowShare() < straightUntil*lost/seconds {
		last++
	}
	start := s.levels[calm].from
	onset, base := s.fitHinge(start, s.levels[last].to)
	if onset >= s.levels[from].from {
		return from, to
	}
	// With hardly any flat part, the best level was itself creeping.
	correction := 1.0
	if 2*(onset-start) < s.levels[from].from-start {
		correction = min(max(base/s.levels[from].bestHeight, 1-maxCreepCorrection), 1)
	}
	count := len(s.levels)
	from = s.cutLevels(onset)
	to += len(s.levels) - count
	for i := from; i < to; i++ {
		v := &s.levels[i]
		v.best *= correction
		v.excess = max(v.stepTime()/v.best-1, 0)
	}
	return from, to
}

// fitHinge fits the records with a step time that is flat at base, and rises steadily from record onset.
func (s *stepRange) fitHinge(from, to int) (onset int, base float64) {
	chunks := min(creepChunks, to-from)
	edge := func(chunk int) int { return from + (to-from)*chunk/chunks }
	times := make([]float64, chunks)
	for c := range times {
		times[c] = math.Exp(s.heightOf(edge(c), edge(c+1)))
	}
	n := float64(chunks)
	mean := sum(times) / n
	onset = to
	// A later hinge must explain this many times the noise's variance more than one at the start.
	const evidence = 4
	var noise float64
	for c := 1; c < chunks; c++ {
		noise += (times[c] - times[c-1]) * (times[c] - times[c-1]) / (2 * n)
	}
	var bestFit float64
	for hinge := range chunks - 1 {
		var x, xx, xy float64
		for c := hinge; c < chunks; c++ {
			distance := float64(c-hinge) + 0.5
			x += distance
			xx += distance * distance
			xy += distance * (times[c] - mean)
		}
		slope := xy / (xx - x*x/n)
		fit := slope * xy
		if hinge == 0 {
			fit += evidence * noise
		}
		if slope > 0 && fit > bestFit {
			bestFit = fit
			onset = edge(hinge)
			base = mean - slope*x/n
		}
	}
	return onset, base
}

// cutLevels makes a level begin at a record, and returns its index.
func (s *stepRange) cutLevels(record int) int {
	i := slices.IndexFunc(s.levels, func(v level) bool { return v.to > record })
	if s.levels[i].from == record {
		return i
	}
	s.levels = slices.Insert(s.levels, i, s.levels[i])
	s.levels[i].to = record
	s.levels[i+1].from = record
	s.addUpLevel(&s.levels[i])
	s.addUpLevel(&s.levels[i+1])
	return i + 1
}
