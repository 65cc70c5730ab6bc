package ledger

import (
	"iter"
	"math"

	"chiphours/internal/event"
)

// This file judges a step that falls to one logged moments ago, where nothing
// says who wrote it. The steps that follow tell a rollback from a lagging host.

// maxStepsAhead is how many of them are looked at, which keeps the scan linear.
const maxStepsAhead = 256

// rollsBack reports whether the next step continues from that of fall, and no
// second host shows in the steps soon after.
func (s *scan) rollsBack(fall *event.Event) bool {
	leader := &s.current.lastStep
	sequence := stepSequence{
		previous: fall,
		highest:  leader.NextStep(),
		stride:   s.widestStride(),
		firstNew: event.NoStep,
		until:    event.Forever,
	}
	continued := false
	leaderFell := false
	for e := range s.stepsAhead() {
		if e.Time > sequence.until || sequence.restartedBy(e) {
			break
		}
		if sequence.repeatedBy(e) {
			continue
		}
		if sameWriter(e, leader) && !leaderFell {
			if e.NextStep() > leader.NextStep() {
				return false
			}
			leaderFell = true
		}
		if !continued && e.NextStep() < fall.NextStep() {
			return false
		}
		if sequence.showsSecondHost(e) {
			return false
		}
		continued = true
		sequence.add(e)
	}
	return continued
}

// widestStride is the longest step distance among the current scannedAttempt's latest records.
func (s *scan) widestStride() int64 {
	a := &s.current
	stride := int64(1)
	for i := max(a.firstLogged(), a.endRecord-neighbours) + 1; i < a.endRecord; i++ {
		stride = max(stride, s.records[i].step-s.records[i-1].step)
	}
	return stride
}

// stepsAhead yields the next steps, up to any start or end of an attempt. It
// notes how far it looked, so that a late event in that stretch has the scan done again.
func (s *scan) stepsAhead() iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		count := 0
		for i := s.taken + 1; i < len(s.visible); i++ {
			s.looked = max(s.looked, i+1)
			e := &s.visible[i]
			if !event.Stands(s.visible, i) {
				continue
			}
			elastic := e.Kind == event.PhaseStart && e.Phase.IsElastic()
			if elastic || e.Kind == event.JobStart || e.Kind == event.JobEnd {
				return
			}
			if !e.IsStep() {
				continue
			}
			count++
			if !yield(e) || count == maxStepsAhead {
				return
			}
		}
		s.looked = math.MaxInt // any further event may change the answer
	}
}

// stepSequence follows the steps after a fall.
type stepSequence struct {
	previous        *event.Event
	highest, stride int64
	// firstNew is the first step above all those before the fall, or NoStep.
	firstNew int64
	// until is echoWithin after that step, and Forever before it.
	until event.Time
}

// restartedBy reports whether e fails to rise too late to be an echo.
func (q *stepSequence) restartedBy(e *event.Event) bool {
	stays := e.NextStep() == q.previous.NextStep() && e.Kind == q.previous.Kind
	falls := e.NextStep() < q.previous.NextStep()
	return (stays || falls) && e.Time.Sub(q.previous.Time) > echoWithin
}

// repeatedBy reports whether e says the previous step again without being an echo.
func (q *stepSequence) repeatedBy(e *event.Event) bool {
	oneHost := e.Kind != q.previous.Kind || sameWriter(e, q.previous)
	return oneHost && e.NextStep() == q.previous.NextStep()
}

// showsSecondHost reports whether one host cannot have logged e next.
func (q *stepSequence) showsSecondHost(e *event.Event) bool {
	number := e.NextStep()
	previous := q.previous.NextStep()
	leapsBackUp := previous < q.highest && number > previous+q.stride
	// Hosts that take turns, each with a few steps, both come to the first new one.
	takesTurn := number == q.firstNew && number < previous
	return number == previous || leapsBackUp || takesTurn
}

func (q *stepSequence) add(e *event.Event) {
	if q.firstNew == event.NoStep && e.NextStep() > q.highest {
		q.firstNew = e.NextStep()
		q.until = e.Time.Add(echoWithin)
	}
	q.highest = max(q.highest, e.NextStep())
	q.previous = e
}
