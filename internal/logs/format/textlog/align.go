package textlog

import (
	"math"
	"slices"
	"time"
)

// align moves the links on where a clock shows that more time passed, which it can have only at a joint.
// Output is buffered, so a time may stand before or after its place; then the lengths are trusted.
// It reports whether the clock gave any time.
func (d *attemptHits) align(links []link, clock func(*hit) (time.Duration, bool)) bool {
	const none = time.Duration(math.MaxInt64)
	// latest holds, for each link, the most that it can be moved with every later time still to come.
	latest := make([]time.Duration, len(links))
	limit := none
	found := false
	for i := range slices.Backward(links) {
		latest[i] = limit
		if at, has := clock(&d.hits[i]); has {
			found = true
			limit = min(limit, at-links[max(i-1, 0)].at)
		}
	}
	if !found {
		return false
	}
	// earliest is the least shift that the times so far allow, and floor the least that the attempt's start does.
	earliest := -none
	floor := -none
	var shift time.Duration
	begun := false
	for i := range links {
		h := &d.hits[i]
		if at, has := clock(h); has {
			// No line comes between a bar's draws, but one may come in the midst of other steps.
			reached := links[i].at
			if h.bar || !begun {
				reached -= links[i].before
			}
			earliest = max(earliest, at-reached)
			startsAttempt := !begun && h.opens() && h.timed()
			if floor == -none || startsAttempt {
				floor = earliest
			}
		}
		if !links[i].joint {
			links[i].at += shift
			continue
		}
		switch {
		case begun:
			shift = max(shift, min(earliest, latest[i]))
		case latest[i] == none:
			shift = earliest
		default:
			shift = max(latest[i], floor) // how long the set-up took is the likeliest thing not to show
		}
		if !begun {
			for j := range i {
				links[j].at += shift
			}
		}
		begun = true
		earliest = shift
		links[i].at += shift
	}
	return true
}
