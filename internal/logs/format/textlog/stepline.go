package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// This file places the saves and phases whose length a step's own line gives. They were over when it was printed.

// stepsFirst moves a line's step before the lengths that the line reports, which then name that step.
func stepsFirst(hits []hit) {
	for from, to := 0, 0; from < len(hits); from = to {
		for to = from + 1; to < len(hits) && hits[to].line == hits[from].line; {
			to++
		}
		line := hits[from:to]
		if len(line) == 1 || !line[0].withStep {
			continue
		}
		first := slices.IndexFunc(line, func(h hit) bool { return h.reportsLength() })
		step := slices.IndexFunc(line, func(h hit) bool { return h.action == stepEnd })
		if first < 0 || step < 0 {
			continue
		}
		for i := range line {
			if line[i].reportsLength() && line[i].step == event.NoStep {
				line[i].step = line[step].step
			}
		}
		if first < step {
			moveBefore(line, step, first)
		}
	}
}

// moveBefore moves hits[from] back to index to.
func moveBefore(hits []hit, from, to int) {
	moved := hits[from]
	copy(hits[to+1:from+1], hits[to:from])
	hits[to] = moved
}

// reportsLength reports whether h gives the length of a save or phase that is over, and not its start.
func (h *hit) reportsLength() bool {
	over := h.action == saveEnd || h.action == saveTime || h.action == phaseEnd
	return over && h.length != unknownLength && h.more.start == 0
}

// isOnStepLine reports whether h gives a length on the line of the step that has just ended.
func (e *emitter) isOnStepLine(h *hit) bool {
	step := e.lastStep
	sharesLine := step != nil && step.line == h.line && h.withStep
	return sharesLine && h.reportsLength()
}

// stepCut is what has been cut from the end of one step.
type stepCut struct {
	step *hit
	// from is where the step began, or zero, and until where the part that is left of it ends.
	from, until event.Time
}

// cutFromStep takes a length from the end of the latest step. Several lengths lie one before another.
func (e *emitter) cutFromStep(length time.Duration) event.Interval {
	cut := &e.cut
	if cut.step != e.lastStep {
		*cut = stepCut{step: e.lastStep, from: e.lastStepBegan(), until: e.lastStepAt}
	}
	end := cut.until
	cut.until = min(afterStep(max(end.Add(-length), cut.from), cut.from), end)
	return event.Interval{Start: cut.until, End: end}
}

// lastStepBegan returns the time of the step line or loop start before the latest step, or zero.
func (e *emitter) lastStepBegan() event.Time {
	passed := false
	for _, done := range slices.Backward(e.segment.Events) {
		if passed && (done.IsStep() || done.Kind == event.LoopStart) {
			return done.Time
		}
		passed = passed || done.IsStep()
	}
	return 0
}
