package textlog

import (
	"slices"
	"time"
)

func (d *attemptHits) paces() (p paces) {
	// last is nil after anything that takes time between steps.
	var last *hit
	for i := range d.hits {
		h := &d.hits[i]
		if d.isSummed(h) || h.action.isSave() || h.Rule == d.skipping {
			last = nil
		}
		if !d.isStep(h) || !h.timed() {
			continue
		}
		withinEpoch := !h.opensEpoch || h.unnumbered
		countsOn := last != nil && h.step > last.step && last.step >= d.first
		if countsOn && withinEpoch {
			p.places = append(p.places, i)
			p.each = append(p.each, h.at.Sub(last.at)/time.Duration(h.step-last.step))
		}
		last = h
	}
	return p
}

// at returns the pace near a place, or zero if there is none. It is a mean without
// the slowest lines, since a median would be zero under a clock of whole seconds.
func (p paces) at(place int) time.Duration {
	const (
		around    = 8
		farSlower = 3
	)
	i, _ := slices.BinarySearch(p.places, place)
	near := slices.Sorted(slices.Values(p.each[max(i-around, 0):min(i+around, len(p.each))]))
	if len(near) == 0 {
		return 0
	}
	usual := near[len(near)*3/4]
	if len(near) < around {
		usual = near[(len(near)-1)/2]
	}
	var sum, count time.Duration
	for _, each := range near {
		if each <= farSlower*usual {
			sum += each
			count++
		}
	}
	return sum / max(count, 1)
}

// paces holds the time for each step, between the step lines that have nothing else between them.
type paces struct {
	places []int
	each   []time.Duration
}
