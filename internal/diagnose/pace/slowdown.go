package pace

import (
	"time"

	"chiphours/internal/event"
)

const (
	// minSlowdown is the least share by which steps must exceed the best pace.
	minSlowdown = 0.05
	// In a short job a drift cannot be told from jitter that lasts, so it takes driftScale over the
	// root of its records.
	driftScale = 1.3
	// A slowdown is sudden if it rises by suddenShare of its mean excess within the first suddenWithin of its steps.
	suddenShare  = 0.6
	suddenWithin = 0.05
)

// Stretch is a slowdown: steps in a row that were slower than the job's best pace.
type Stretch struct {
	event.Interval
	// Attempt is an index into the ledger's, and Step the first that was slow.
	Attempt int
	Step    int64
	// Creeping says that it came on gradually.
	Creeping bool
	// Initial says that the attempt was slow from its first steps.
	Initial bool
	// Doubtful says that it never ended and that the batch is not known, so the steps may just have done more.
	Doubtful bool
	// StepTime is the mean of its steps, without waits and pauses, and Best what they would have taken.
	StepTime, Best time.Duration
	Lost           time.Duration
}

func (v *level) isSlow() bool { return v.clear && v.excess >= minSlowdown }

// slowShare is the part of a level's time that is lost.
func (v *level) slowShare() float64 { return v.excess / (1 + v.excess) }

// findStretches joins the slow levels into stretches, and clears the excess of all others.
func (s *stepRange) findStretches() (stretches []Stretch) {
	done := 0
	for from := 0; from < len(s.levels); from++ {
		if !s.levels[from].isSlow() {
			continue
		}
		to := from + 1
		for to < len(s.levels) && s.levels[to].isSlow() {
			to++
		}
		creeping := from > 0 && isCreeping(s.levels[from:to], s.levels[from-1].excess)
		if creeping {
			from, to = s.extendCreep(done, from, to)
		}
		clearExcess(s.levels[done:from])
		stretches = append(stretches, s.stretchOf(s.levels[from:to], creeping))
		done = to
		from = to
	}
	clearExcess(s.levels[done:])
	return stretches
}

func clearExcess(levels []level) {
	for i := range levels {
		levels[i].excess = 0
	}
}

// addUp returns the time and steps of some levels, and how much of the time is lost.
func addUp(levels []level) (seconds, steps, lost float64) {
	for i := range levels {
		seconds += levels[i].seconds
		steps += levels[i].steps
		lost += levels[i].seconds * levels[i].slowShare()
	}
	return seconds, steps, lost
}

// isCreeping takes slow levels, and the excess of the one before them.
func isCreeping(levels []level, earlier float64) bool {
	seconds, steps, lost := addUp(levels)
	var before float64
	for _, v := range levels {
		if v.excess-min(earlier, 2*minSlowdown) >= suddenShare*lost/(seconds-lost) {
			break
		}
		before += v.steps
	}
	return before > suddenWithin*steps
}

func (s *stepRange) stretchOf(levels []level, creeping bool) Stretch {
	seconds, steps, lost := addUp(levels)
	first := levels[0].from
	last := levels[len(levels)-1]
	stretch := Stretch{
		Interval: s.between(first, last.to), Attempt: s.Attempt, Step: s.step(first),
		Creeping: creeping, Initial: first == 0, Doubtful: last.doubtful,
		StepTime: duration(seconds / steps), Best: duration((seconds - lost) / steps),
	}
	if last.to == len(s.seconds) {
		stretch.End = s.End
	}
	return stretch
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}
