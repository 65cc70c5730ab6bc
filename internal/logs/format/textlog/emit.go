package textlog

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// emitter turns the hits of one attempt into events.
type emitter struct {
	file    *file
	segment *segment.Segment
	hits    []hit
	// framework is the profile that the steps come from, or else one that recognised the log.
	framework *Profile

	// now is the latest time reached; it dates the lines that have none.
	now event.Time
	// began is the first sign of the program, and setUpUntil the end of its latest set-up phase.
	began, setUpUntil event.Time

	firstStep    int64
	accelerators int32
	model        string
	// sequenceLength turns samples into tokens; zero is not known.
	sequenceLength int64
	lastStep       *hit
	lastStepAt     event.Time
	// lastOf holds the last step of each writer.
	lastOf map[*writer]int64
	// stepWriter marks the steps of a file whose prefixes tell its writers apart.
	stepWriter string
	// byEpoch says that most step lines are the only one of their epoch.
	byEpoch bool
	// stepLines counts the step lines, and steps those that could be dated.
	stepLines, steps int

	open        map[phaseKey]bool
	lastPhase   map[phaseKey]event.Time
	checkpoints []*checkpoint
	cut         stepCut
	ends        []event.Event
	started     [event.OriginCount]*hit
	inLoop      bool
}

type phaseKey struct {
	phase event.Phase
	name  string
}

// mayPrecede bounds how long before the first line with a time of its own a
// borrowed time may lie. It is under an hour, so as to rule out another zone's clock.
const mayPrecede = 50 * time.Minute

func newEmitter(f *file, hits []hit) *emitter {
	e := &emitter{
		file: f, segment: f.text.NewSegment("text", segment.Stamped), hits: hits, now: f.now, firstStep: event.NoStep,
		lastOf: map[*writer]int64{}, open: map[phaseKey]bool{}, lastPhase: map[phaseKey]event.Time{},
	}
	next := event.Forever
	steps := false
	for i := range slices.Backward(hits) {
		h := &hits[i]
		steps = steps || h.action.isStep()
		h.nextTimed = next
		h.stepsFollow = steps
		if h.timed() {
			next = h.at
			steps = false
		}
	}
	if e.framework = pickFramework(hits); e.framework != nil {
		e.segment.Format = e.framework.Name
		if e.framework.Coarse {
			e.segment.Quality = segment.Coarse
		}
		if e.framework.Caveat != "" {
			e.segment.Caveats = []string{e.framework.Caveat}
		}
	}
	return e
}

// pickFramework prefers a user's profile, then a step line to a progress bar, then more lines.
func pickFramework(hits []hit) (best *Profile) {
	scores := map[*Profile][]int{}
	for i := range hits {
		h := &hits[i]
		if h.profile.Companion {
			continue
		}
		score := scores[h.profile]
		if score == nil {
			score = make([]int, 4)
			scores[h.profile] = score
		}
		switch lines := 1 + int(h.forgotten); {
		case h.action.isStep() && !h.profile.builtIn:
			score[0] += lines
		case h.action.isStep() && !h.bar && !h.unnumbered:
			score[1] += lines
		case h.action.isStep():
			score[2] += lines
		default:
			score[3]++
		}
		if best == nil || slices.Compare(score, scores[best]) > 0 {
			best = h.profile
		}
	}
	return best
}

func (e *emitter) event(h *hit, kind event.Kind, at event.Time, detail event.Detail) event.Event {
	detail.File = e.segment.File
	return event.Event{Time: at, Step: event.NoStep, Detail: e.file.details.Share(detail), Line: h.line, Kind: kind}
}

func (e *emitter) emit() {
	e.arrange()
	e.byEpoch = isByEpoch(e.hits)
	for i := range e.hits {
		h := &e.hits[i]
		e.readSettings(h)
		if h.action.isStep() {
			e.step(i)
			continue
		}
		e.noteValues(h)
		at := e.timeOf(h)
		if at == 0 && h.why() == event.NoCause || h.action == setting {
			continue
		}
		e.now = max(e.now, at)
		isProgramsSetUp := e.lastStep == nil && !h.profile.Companion && h.action < fault
		if isProgramsSetUp && (e.began == 0 || at < e.began) {
			e.began = at
		}
		e.act(h, at)
	}
	e.emitCheckpoints()
	e.emitEnds()
	e.emitStarts()
	e.emitSignsOfLife()
}

func (e *emitter) readSettings(h *hit) {
	s := e.segment
	m := h.more
	s.TotalSteps = cmp.Or(h.total, s.TotalSteps)
	if m != noMore {
		m.describe(&s.Run)
	}
	e.accelerators = max(e.accelerators, m.accelerators)
	e.model = event.JoinModels(e.model, m.model)
	e.sequenceLength = cmp.Or(m.sequenceLength, e.sequenceLength)
	if h.action.isStart() && e.lastStep == nil {
		e.firstStep = max(e.firstStep, h.step)
	}
	if h.action == jobStart && e.started[h.origin] == nil {
		e.started[h.origin] = h
	}
}

// timeOf dates a hit other than a step. One with no time of its own happened
// no earlier than the lines before it; a first one takes the next line's time.
func (e *emitter) timeOf(h *hit) event.Time {
	next := h.nextTimed
	if h.timed() {
		return h.at
	}
	opening := e.began == 0 && e.lastStep == nil && h.action < fault
	nextIsAdjacent := next != event.Forever && !h.stepsFollow
	tooEarly := opening && nextIsAdjacent && next.Sub(h.at) > mayPrecede
	plausible := h.at > e.now && h.at <= next && !tooEarly
	// Steps that could not be dated have taken an unknown time.
	lost := e.stepLines > 0 && e.steps == 0
	nowIsUnknown := opening || lost || e.now == 0
	switch {
	case plausible:
		return h.at
	case lost && opening:
		return 0
	case nowIsUnknown && nextIsAdjacent:
		return next
	case lost || opening && e.started[event.Launcher] == nil:
		return 0 // the time reached is the previous attempt's
	default:
		return e.now
	}
}

func (e *emitter) act(h *hit, at event.Time) {
	switch {
	case h.action == jobStart:
		h.at = at
		h.borrowed = false
	case h.action == loopStart:
		if !e.inLoop && e.lastStep == nil {
			start := e.event(h, event.LoopStart, at, event.Detail{})
			if h.implied {
				start.Step = h.step
			}
			e.segment.Add(start)
		}
		e.inLoop = true
	case h.action == phaseStart || h.action == phaseEnd:
		e.phase(h, at)
	case h.action.isSave() || h.action.isRestore():
		e.noteCheckpoint(h, at)
	case h.action == fault:
		e.segment.Add(e.event(h, event.Fault, at, e.byWriter(h, event.Detail{Cause: h.why()})))
	case h.action == jobEnd:
		end := e.byWriter(h, event.Detail{Cause: h.why(), Origin: h.origin, Released: h.Released})
		e.ends = append(e.ends, e.event(h, event.JobEnd, at, end))
	}
}

// emitEnds dates a clean end after any final save or evaluation that follows its line.
func (e *emitter) emitEnds() {
	var last event.Time
	for _, done := range e.segment.Events {
		last = max(last, done.End())
	}
	total := e.segment.TotalSteps
	reachedTotal := total > 0 && e.lastStep != nil && e.lastStep.step >= total
	if len(e.ends) == 0 && reachedTotal {
		e.ends = append(e.ends, e.event(e.lastStep, event.JobEnd, last, event.Detail{}))
	}
	for _, end := range e.ends {
		if end.Cause == event.NoCause {
			end.Time = max(end.Time, last)
		}
		e.segment.Add(end)
	}
}

// emitStarts comes last, since the lines that date and describe a start are spread over the attempt.
func (e *emitter) emitStarts() {
	if e.started[event.Program] == nil && e.began != 0 && e.started[event.MetricsWriter] == nil {
		if i := slices.IndexFunc(e.hits, func(h hit) bool { return h.opens() && !h.profile.Companion && !h.implied }); i >= 0 {
			e.started[event.Program] = &e.hits[i]
		}
	}
	var starts []event.Event
	for origin, h := range slices.Backward(e.started[:]) {
		if h == nil {
			continue
		}
		at := h.at
		if event.Origin(origin) == event.Program && e.began != 0 {
			at = e.began
		} else if !h.timed() {
			continue
		}
		start := e.event(h, event.JobStart, at, event.Detail{
			Origin: event.Origin(origin), Node: h.more.node,
			Accelerators: e.accelerators, CardShare: h.more.cardShare, Model: e.model,
		})
		start.Step = e.firstStep
		starts = append(starts, start)
	}
	knowsAccelerators := e.accelerators > 0 || e.model != ""
	if len(starts) == 0 && len(e.segment.Events) > 0 && knowsAccelerators {
		first := &e.segment.Events[0]
		first.Detail = new(*first.Detail)
		first.Accelerators = e.accelerators
		first.Model = e.model
	}
	e.segment.Events = slices.Insert(e.segment.Events, 0, starts...)
}
