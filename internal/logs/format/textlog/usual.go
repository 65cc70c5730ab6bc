package textlog

import (
	"slices"
	"time"
)

// usualSteps is the commonest number of steps from one line to the next.
func (d *attemptHits) usualSteps() int64 {
	var rises []int64
	var last *hit
	for i := range d.hits {
		if h := &d.hits[i]; d.isStep(h) && h.unnumbered {
			if last != nil {
				rises = append(rises, h.step-last.step)
			}
			last = h
		}
	}
	return median(rises)
}

// elapsedResets reports whether the elapsed time begins again in each epoch, as a rule.
func (d *attemptHits) elapsedResets() bool {
	if d.clockRunsOn {
		return false
	}
	var last *hit
	var falls, rises int
	for i := range d.hits {
		h := &d.hits[i]
		if !d.isStep(h) || h.length == unknownLength {
			continue
		}
		switch {
		case h.bar:
			return true
		case last == nil || !h.opensEpoch:
		case h.length < last.length:
			falls++
		case !h.unnumbered: // every line with no count opens an epoch
			rises++
		}
		last = h
	}
	return falls > 0 && falls >= rises
}

// usualOwn is the length of the steps before a line that times only its own, which may hold an evaluation or a save.
func (d *attemptHits) usualOwn(i int) time.Duration {
	if usual := d.usualLength(i); usual > 0 && d.hits[i].length > 2*usual {
		return usual
	}
	return d.hits[i].length
}

// leftOut returns the lengths on a step's line that its own length does not
// include. It does include one if it is nearer to the usual length without it.
func (d *attemptHits) leftOut(i int) (sum time.Duration) {
	h := &d.hits[i]
	const sameLine = 4
	var lengths []time.Duration
	for j := max(i-sameLine, 0); j < min(i+sameLine+1, len(d.hits)); j++ {
		if other := &d.hits[j]; other.line == h.line && other.withStep && other.reportsLength() {
			lengths = append(lengths, other.length)
		}
	}
	if len(lengths) == 0 {
		return 0
	}
	slices.Sort(lengths)
	usual := d.usualLength(i)
	rest := h.length
	for _, length := range slices.Backward(lengths) {
		if length < rest && (usual == 0 || rest-usual > length/2) {
			rest -= length
		} else {
			sum += length
		}
	}
	return sum
}

// usualLength is the median length of the step lines near one that report nothing else, or zero.
func (d *attemptHits) usualLength(i int) time.Duration {
	const around = 8
	var lengths []time.Duration
	for j := max(i-around, 0); j < min(i+around+1, len(d.hits)); j++ {
		h := &d.hits[j]
		sharesLine := func(k int) bool { return d.hits[k].line == h.line && d.hits[k].reportsLength() }
		withBefore := j > 0 && sharesLine(j-1)
		withAfter := j+1 < len(d.hits) && sharesLine(j+1)
		alone := !withBefore && !withAfter
		if d.isStep(h) && h.length != unknownLength && alone {
			lengths = append(lengths, h.length)
		}
	}
	return median(lengths)
}
