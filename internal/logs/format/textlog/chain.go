package textlog

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
)

// link is a hit's place on a clock that is made of the lengths alone.
type link struct {
	at time.Duration
	// joint says that time may have passed unseen between the link before and this one.
	joint bool
	// before is how long before at the hit's span began, if it is a joint.
	before time.Duration
}

// chain adds up the lengths that the lines give, and then moves the result to agree with any stamps between them.
func (d *attemptHits) chain(undatedFrom event.Time) (undated bool) {
	links := d.addUp()
	byUptime := func(h *hit) (time.Duration, bool) { return h.length, h.measure == uptime && h.length != unknownLength }
	byStamps := func(h *hit) (time.Duration, bool) {
		return time.Duration(h.at), h.at != 0 && (h.borrowed || !d.isStep(h))
	}
	d.align(links, byUptime)
	var origin event.Time
	if !d.align(links, byStamps) {
		origin, undated = d.origin(links, undatedFrom)
	}
	for i := range d.hits {
		h := &d.hits[i]
		at := origin.Add(links[i].at)
		hasOwnTime := h.timed() && h.action != loopStart
		isDatedSetUp := i < d.start && !undated
		switch {
		case d.isStep(h):
			h.at = at
			h.borrowed = false
			h.addedUp = true
			if h.opensEpoch && links[i].joint && !h.unnumbered {
				d.begun[i] = at.Add(-links[i].before)
			}
		case !hasOwnTime && !isDatedSetUp && !d.isSummed(h):
			h.at = at
			h.borrowed = false
		}
	}
	return undated
}

// origin returns the time that links count from, where no line between the steps has a stamp.
func (d *attemptHits) origin(links []link, undatedFrom event.Time) (origin event.Time, undated bool) {
	if first := slices.IndexFunc(d.hits, func(h hit) bool { return d.isStep(&h) && h.timed() }); first >= 0 {
		return d.hits[first].at.Add(-links[first].at), false
	}
	earliest := slices.MinFunc(links, func(a, b link) int { return cmp.Compare(a.at, b.at) })
	return undatedFrom.Add(-earliest.at), true
}

// adder lays an attempt's lengths end to end.
type adder struct {
	*attemptHits
	links []link
	// resets says that the elapsed time begins again in each epoch, and origin is when it last did.
	resets bool
	origin time.Duration
	// stride is the usual number of steps that a line with no count stands for.
	stride int64

	now, pace time.Duration
	// lastAt is the place of the latest step line, or -1, and step is its count.
	lastAt int
	step   int64
	// epochAt is the place of the current epoch's first line.
	epochAt    int
	epochBegan time.Duration
}

// addUp returns a link for each hit.
func (d *attemptHits) addUp() []link {
	a := &adder{
		attemptHits: d,
		links:       make([]link, len(d.hits)),
		resets:      d.elapsedResets(),
		stride:      d.usualSteps(),
		lastAt:      -1,
		step:        d.first - 1,
	}
	for i := range d.hits {
		h := &d.hits[i]
		timesEpoch := h.action == epochEnd && h.length > 0 && h.measure != uptime
		switch {
		case h.Rule == d.redraw && h.givesElapsed():
			a.now = max(a.now, a.origin+h.length)
		case timesEpoch && a.lastAt >= 0:
			a.fitEpoch(i)
		case d.isStep(h):
			a.addStep(i)
		}
		a.links[i].at = a.now
	}
	if a.lastAt >= 0 {
		a.addGap(len(d.hits))
	}
	return a.links
}

// addGap passes the time that lies between the last step line and a place.
// The gap's lines, from its first timed phase or save on, move to its end.
func (a *adder) addGap(end int) {
	from := a.lastAt + 1
	a.now = max(a.now, a.links[a.lastAt].at+a.betweenSteps(a.hits[from:end]))
	reached := false
	for i := from; i < end; i++ {
		h := &a.hits[i]
		if h.withStep {
			continue
		}
		takesTime := h.length > 0 && (a.isSummed(h) || h.action.isSave())
		if reached = reached || takesTime; reached {
			a.links[i].at = max(a.links[i].at, a.now)
		}
	}
}

// addStep passes the time up to the step line at a place.
func (a *adder) addStep(i int) {
	h := &a.hits[i]
	if a.lastAt >= 0 {
		a.addGap(i)
	} else if a.first == event.NoStep {
		a.step = h.step - 1
	}
	steps := max(h.step-a.step, 0)
	from := a.now
	joint := h.measure != elapsed && !h.addedUp
	switch {
	case h.addedUp || h.length == unknownLength:
		a.now += times(a.pace, steps)
	case h.measure == elapsed:
		joint = a.addElapsed(h)
	case h.measure == lap:
		a.now += h.length + a.leftOut(i)
		skipsEpochs := h.unnumbered && a.stride > 0 && steps > a.stride
		if skipsEpochs && a.lastAt >= 0 {
			a.now += scaled(h.length, float64(steps-a.stride)/float64(a.stride)) // they were logged in another way
		}
	case h.measure == ownStep:
		a.now += h.length + times(a.usualOwn(i), max(steps-1, 0))
	default:
		a.now += times(h.length, steps)
	}
	if h.opensEpoch {
		a.epochAt = i
		a.epochBegan = from
	}
	a.notePace(h, a.now-from, steps)
	if h.measure == elapsed && !h.addedUp && !joint {
		a.notePace(h, a.now-a.links[a.epochAt].at, h.step-a.hits[a.epochAt].step)
	}
	a.links[i].joint = joint
	a.links[i].before = a.now - from
	a.now = min(a.now, longestAttempt)
	a.lastAt = i
	a.step = h.step
}

const longestAttempt = 20 * longest

// addElapsed passes the time up to a line that gives a running total, and reports whether that began anew.
func (a *adder) addElapsed(h *hit) (anew bool) {
	if a.lastAt < 0 {
		a.origin = a.now
		a.now = max(a.origin+h.length, 0)
		return true
	}
	previous := a.links[a.lastAt].at
	// Lines with no count all open an epoch, but only a fall shows that their clock began again.
	opensEpoch := h.opensEpoch && (!h.unnumbered || h.length < a.hits[a.lastAt].length)
	if anew = a.resets && opensEpoch; anew {
		a.origin = a.now
	} else if !h.bar && a.origin+h.length < a.now-roundingWithin && a.now > previous {
		a.origin += a.now - previous // the clock leaves out what happens between steps
	}
	a.now = max(a.origin+h.length, previous)
	return anew
}

// notePace keeps the time for each step, for the lines that give none.
func (a *adder) notePace(h *hit, took time.Duration, steps int64) {
	switch {
	case h.measure == ownStep:
		if isUsual := a.pace == 0 || h.length < 2*a.pace; isUsual && h.length > 0 {
			a.pace = h.length
		}
	case steps > 0:
		a.pace = took / time.Duration(steps)
	}
}

// fitEpoch corrects an epoch's steps by the length that the line at a place gives for it.
func (a *adder) fitEpoch(end int) {
	const farLonger = 20
	length := a.hits[end].length
	gap := a.hits[a.lastAt+1 : end]
	steps := a.links[a.lastAt].at - a.epochBegan
	others := a.betweenSteps(gap)
	if steps <= 0 || length < steps/2 || length > farLonger*(steps+others) {
		return // it is the length of something else
	}
	mayHoldUntimedPhase := others == 0 && a.hasPhase(gap) && length >= steps
	if !a.hits[a.epochAt].isSampled() || length <= others || mayHoldUntimedPhase {
		a.now = max(a.now, a.epochBegan+length)
		return
	}
	for i := a.epochAt; i < end; i++ {
		a.links[i].at = a.epochBegan + scaled(a.links[i].at-a.epochBegan, float64(length-others)/float64(steps))
	}
	a.now = a.epochBegan + length
}

// betweenSteps is the time that the lines of a gap say that it took.
func (d *attemptHits) betweenSteps(gap []hit) time.Duration {
	if len(gap) == 0 {
		return 0
	}
	var save time.Duration
	for i := range gap {
		if h := &gap[i]; h.action.isSave() && !h.withStep {
			save = max(save, h.length)
		}
	}
	return max(d.phaseLength(gap), 0) + save
}
