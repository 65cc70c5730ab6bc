package pace

import (
	"cmp"
	"math"
	"slices"
	"time"

	"chiphours/internal/ledger"
)

const (
	// sameWork is the share by which the work of two steps may differ, for their times to be compared.
	sameWork = 0.1
	// A pace is sustained over minSustainedRecords, and over sustainedShare of the steps or for sustainedTime.
	minSustainedRecords = 10
	sustainedShare      = 0.05
	sustainedTime       = time.Hour
	// Levels within samePace of a pace help to sustain it.
	samePace = 0.03
	// Levels within sameErrors standard errors of the best are the best too, and beyond clearErrors clearly slower.
	sameErrors  = 2.5
	clearErrors = 4
)

// setting tells apart the ranges whose step times cannot be compared.
type setting struct {
	run           int
	cards, slices float64
	// attempt is set where the accelerators are not known, since a restart may have resized the job.
	attempt int
}

// rateLevels gives every level its excess over the best pace, and reports whether any pace was sustained.
func rateLevels(l *ledger.Ledger, ranges []*stepRange, m measure) (known bool) {
	groups := map[setting][]*level{}
	for _, s := range ranges {
		key := setting{run: s.Run, cards: l.Attempts[s.Attempt].Cards(), slices: s.Slices}
		if key.cards == 0 && key.slices == 0 {
			key.attempt = s.Attempt
		}
		for i := range s.levels {
			s.levels[i].work = s.workIn(&s.levels[i], l, m)
			if s.levels[i].seconds > 0 {
				groups[key] = append(groups[key], &s.levels[i])
			}
		}
	}
	for _, levels := range groups {
		for len(levels) > 0 {
			var alike []*level
			alike, levels = takeSameWork(levels)
			if alike[0].work == 0 {
				alike = alike[rampLength(alike):]
			}
			if rateAlike(alike) {
				known = true
			}
		}
	}
	return known
}

// takeSameWork parts the levels whose steps do the work of the longest one's from the rest. Both stay in order.
func takeSameWork(levels []*level) (alike, rest []*level) {
	work := slices.MaxFunc(levels, func(a, b *level) int { return cmp.Compare(a.seconds, b.seconds) }).work
	for _, v := range levels {
		if math.Abs(v.work-work) <= sameWork*work {
			alike = append(alike, v)
		} else {
			rest = append(rest, v)
		}
	}
	return alike, rest
}

// Where the log does not give the batch, a ramp is known by its shape: from the start
// the step time rises, more than once and by minRamp in all, and never comes back.
const (
	minRamp = 1.5
	// It then stays for plateauShare of the time, or else rose only in stairs of minStair or more.
	plateauShare = 0.4
	minStair     = 1.15
)

// rampLength counts the leading levels that look like a batch-size ramp.
func rampLength(levels []*level) (length int) {
	var total float64
	// lowest[i] is the least step time from level i on.
	lowest := make([]float64, len(levels))
	for i, v := range slices.Backward(levels) {
		total += v.seconds
		lowest[i] = v.stepTime()
		if i+1 < len(levels) {
			lowest[i] = min(lowest[i], lowest[i+1])
		}
	}
	onlyStairs := true
	for i := 1; i < len(levels); i++ {
		rise := levels[i].stepTime() / levels[i-1].stepTime()
		if math.Abs(rise-1) <= samePace && i > 1 && onlyStairs {
			continue
		}
		if rise < 1-samePace || lowest[i] < (1-sameWork)*levels[i].stepTime() {
			break
		}
		onlyStairs = onlyStairs && rise >= minStair && levels[i].abrupt
		if levels[i].stepTime() < minRamp*levels[0].stepTime() || !hasMiddle(levels[:i+1]) {
			continue
		}
		if timeNear(levels[i:], levels[i].stepTime()) >= plateauShare*total {
			return i
		}
		if onlyStairs {
			length = i
		}
	}
	return length
}

// hasMiddle reports whether a rise spends more than a moment between its first pace and its last.
func hasMiddle(levels []*level) bool {
	const minShare = 0.25
	first := levels[0]
	last := levels[len(levels)-1]
	var steps float64
	for _, v := range levels {
		if v.stepTime() > (1+sameWork)*first.stepTime() && v.stepTime() < (1-sameWork)*last.stepTime() {
			steps += v.steps
		}
	}
	return steps >= minShare*min(first.steps, last.steps)
}

func timeNear(levels []*level, stepTime float64) (seconds float64) {
	for _, v := range levels {
		if math.Abs(v.stepTime()/stepTime-1) <= samePace {
			seconds += v.seconds
		}
	}
	return seconds
}

// rateAlike holds levels of the same work, in order of time, against their best pace. It reports
// whether they sustain one.
func rateAlike(levels []*level) bool {
	best, found := bestOf(levels)
	if !found {
		return false
	}
	records := 0
	for _, v := range levels {
		records += v.to - v.from
	}
	least := max(minSlowdown, driftScale/math.Sqrt(float64(records)))
	recovered := false
	for _, v := range slices.Backward(levels) {
		// A little more work may take that much longer.
		allowance := 1.0
		if v.work > best.work {
			allowance = v.work / best.work
		}
		v.best = best.stepTime() * allowance
		v.bestHeight = math.Exp(best.height) * allowance
		rise := v.height - best.height - math.Log(allowance)
		if best.isLike(v) || rise <= 0 {
			recovered = true
			continue
		}
		v.excess = max(v.stepTime()/v.best-1, 0)
		v.clear = rise > max(clearErrors*math.Sqrt(v.variance+best.variance), math.Log1p(least))
		v.doubtful = v.work == 0 && !recovered
	}
	return true
}

func (v *level) isLike(other *level) bool {
	return math.Abs(v.height-other.height) <= max(sameErrors*math.Sqrt(v.variance+other.variance), minChange)
}

// bestOf returns, as one level, the fastest that is sustained and those that are as fast.
func bestOf(levels []*level) (best level, found bool) {
	var allSteps float64
	for _, v := range levels {
		allSteps += v.steps
	}
	sorted := slices.SortedStableFunc(slices.Values(levels), func(a, b *level) int {
		return cmp.Compare(a.height, b.height)
	})
	for i, fastest := range sorted {
		var near level
		for _, v := range sorted[i:] {
			if v.height > fastest.height+samePace {
				break
			}
			near.add(v)
			lasts := near.steps >= sustainedShare*allSteps || near.seconds >= sustainedTime.Seconds()
			if found = lasts && near.to >= minSustainedRecords; found {
				break
			}
		}
		if !found {
			continue
		}
		for _, v := range sorted[i:] {
			if v.height <= near.height || near.isLike(v) {
				best.add(v)
			}
		}
		return best, true
	}
	return level{}, false
}

// add pools another level into v, which counts its records from zero.
func (v *level) add(other *level) {
	share := other.steps / (v.steps + other.steps)
	v.height += share * (other.height - v.height)
	v.work += share * (other.work - v.work)
	v.variance = (1-share)*(1-share)*v.variance + share*share*other.variance
	v.to += other.to - other.from
	v.seconds += other.seconds
	v.steps += other.steps
}
