package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// step adds the event of the step line at a place, unless it repeats another rank's or nothing dates it.
func (e *emitter) step(i int) {
	h := &e.hits[i]
	last := e.lastStep
	if h.profile != e.framework {
		return
	}
	own, seen := e.lastOf[h.writer]
	e.lastOf[h.writer] = h.step
	writerAdvanced := seen && h.step > own
	if last != nil && h.step <= last.step && !e.showsRestart(h, writerAdvanced) {
		return
	}
	defer func() { e.stepLines++ }()
	at := h.at
	if !h.timed() {
		if at = e.reconstruct(i); at == 0 {
			return
		}
	}
	if !h.timed() || h.addedUp && h.measure != elapsed {
		e.lowerTrust()
	}
	kind := event.StepEnd
	if h.action == stepStart {
		kind = event.StepStart
	}
	detail := e.stepDetail(h)
	if h.countsEpochs() {
		detail.Name = event.CountedEpoch
	} else if e.byEpoch {
		detail.Name = event.WholeEpoch
	}
	step := e.event(h, kind, at, detail)
	step.Step = h.step
	e.segment.Add(step)
	e.addValues(h.values, at, h.step)
	e.stepFollows(at)
	e.steps++
	e.lastStep = h
	e.lastStepAt = at
	e.now = max(e.now, at)
}

// showsRestart judges a step number that does not rise. It is only a repeat if its writer lags behind another.
func (e *emitter) showsRestart(h *hit, writerAdvanced bool) bool {
	const shortestUntimedFall = 8
	last := e.lastStep
	switch {
	case writerAdvanced:
		return false
	case !h.timed():
		return h.writer == last.writer && last.step-h.step >= shortestUntimedFall
	default:
		return h.at.Sub(e.lastStepAt) > echoWithin || h.writer == last.writer && h.step < last.step
	}
}

func (e *emitter) lowerTrust() {
	if e.segment.Quality < segment.Reconstructed {
		e.segment.Quality = segment.Reconstructed
		e.segment.Caveats = append(e.segment.Caveats, "the step lines have no timestamps, so their times were added up from the durations that they report; a pause that the log does not time shows only later, as unexplained or lost time")
	}
}

// reconstruct dates a step line that has no timestamp, or returns zero.
func (e *emitter) reconstruct(i int) event.Time {
	h := &e.hits[i]
	from := e.now
	if e.lastStep == nil && !e.inLoop {
		from = e.timeOf(h)
	}
	if h.length == unknownLength || from == 0 {
		return 0
	}
	at := from.Add(time.Duration(min(float64(h.length)*float64(e.stepsIn(i)), float64(365*24*time.Hour))))
	if e.lastStep == nil && !e.inLoop {
		e.segment.Add(e.event(h, event.LoopStart, from, event.Detail{}))
	}
	if h.at <= h.nextTimed {
		at = max(at, h.at)
	}
	return max(min(at, h.nextTimed), e.lastStepAt)
}

// stepsIn returns how many steps a line's mean duration stands for.
func (e *emitter) stepsIn(i int) int64 {
	h := &e.hits[i]
	switch {
	case e.lastStep != nil && h.step > e.lastStep.step:
		return h.step - e.lastStep.step
	case e.lastStep == nil && e.firstStep != event.NoStep && e.firstStep <= h.step:
		return h.step - e.firstStep + 1
	}
	for _, next := range e.hits[i+1:] {
		if next.Rule == h.Rule && next.step > h.step {
			return max(min(next.step-h.step, h.step), 1)
		}
	}
	return 1
}

// stepFollows takes back the ends that a step disproves. A scheduler's notice
// stands, since the job may get a step in before the signal does.
func (e *emitter) stepFollows(at event.Time) {
	e.ends = slices.DeleteFunc(e.ends, func(end event.Event) bool {
		disproved := !end.Cause.IsNotice() && end.Origin == event.Program && end.Time < at
		if disproved && end.Cause != event.NoCause {
			end.Kind = event.Fault
			e.segment.Add(end)
		}
		return disproved
	})
	for i := len(e.checkpoints) - 1; i >= 0 && e.checkpoints[i].nextStep == 0; i-- {
		e.checkpoints[i].nextStep = at
	}
}
