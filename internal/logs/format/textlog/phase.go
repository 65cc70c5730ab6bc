package textlog

import (
	"cmp"
	"time"

	"chiphours/internal/event"
)

// phase adds the events of a phase's line. An end with no start gets one from its length, or else from the line before
// it. If neither is known it becomes a pause, which the ledger times by the delay of the next step.
func (e *emitter) phase(h *hit, at event.Time) {
	key := phaseKey{phase: h.phase}
	if h.phase == event.Custom {
		key.name = cmp.Or(h.more.name, h.Name, "unknown")
	}
	add := func(kind event.Kind, at event.Time) {
		p := e.event(h, kind, at, event.Detail{Name: key.name})
		p.Phase = key.phase
		e.segment.Add(p)
	}
	// Other ranks repeat the line before the next step does.
	_, repeated := e.lastPhase[key]
	repeated = repeated && e.lastPhase[key] == e.lastStepAt
	if h.AfterWait && !e.endWaits() {
		return
	}
	switch {
	case h.action == phaseStart:
		if e.lastStep != nil && h.step >= e.lastStep.step {
			at = max(at, e.lastStepAt) // it was announced while the device was still at that step
		}
		if !e.open[key] {
			add(event.PhaseStart, afterStep(at, e.lastStepAt))
		}
		e.open[key] = true
		return
	case e.open[key]:
		delete(e.open, key)
		if e.isOnStepLine(h) {
			at = e.lastStepAt
		} else if h.phase == event.Custom && !h.timed() && at <= e.lastStepAt {
			// Neither end has a time, so only the next step can tell how long it took.
			at = afterStep(at, e.lastStepAt)
			add(event.Pause, at)
		}
	case e.isOnStepLine(h):
		cut := e.cutFromStep(h.length)
		add(event.PhaseStart, cut.Start)
		at = cut.End
	case repeated:
		return
	case h.length != unknownLength && h.timed():
		add(event.PhaseStart, at.Add(-h.length))
	case h.length != unknownLength:
		add(event.PhaseStart, at)
		at = at.Add(h.length)
		e.now = at
	case e.lastStep == nil && h.phase != event.Custom:
		from := max(e.began, e.setUpUntil)
		e.setUpUntil = at
		if from >= at {
			return
		}
		add(event.PhaseStart, from)
	case e.lastStep != nil && h.timed() && h.step == e.lastStep.step:
		add(event.PhaseStart, min(e.lastStepAt, at))
	default:
		e.lastPhase[key] = e.lastStepAt
		if h.phase == event.Custom {
			add(event.Pause, at)
		}
		return
	}
	e.lastPhase[key] = e.lastStepAt
	add(event.PhaseEnd, at)
}

// endWaits reports whether a wait for slices was open. Another wait, and another re-init, may then follow.
func (e *emitter) endWaits() (waited bool) {
	for key := range e.open {
		if key.phase.IsElastic() {
			waited = waited || key.phase.IsWait()
			delete(e.open, key)
		}
	}
	return waited
}

// afterStep keeps the start of a phase after a step line of the same instant,
// which the ledger would otherwise take for the step that ends it.
func afterStep(start, step event.Time) event.Time {
	if start == step {
		return start.Add(time.Microsecond)
	}
	return start
}
