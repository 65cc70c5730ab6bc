package textlog

import (
	"cmp"
	"slices"
	"strconv"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file keeps who said what: the writers of events, their allocation, and the last signs of life.

// maxIDs bounds the Slurm ids and the launches of one segment.
const maxIDs = 8

func (m *more) describe(run *segment.Run) {
	if m.derived {
		run.NameHint = cmp.Or(run.NameHint, m.job)
	} else {
		run.Name = cmp.Or(run.Name, m.job)
	}
	run.CheckpointDir = cmp.Or(run.CheckpointDir, m.run)
	run.Cluster = cmp.Or(run.Cluster, m.cluster)
	run.Allocations = withID(run.Allocations, m.jobID)
	if m.launch != "" {
		run.Launches = withID(run.Launches, m.launch)
		run.Node = cmp.Or(run.Node, m.node)
	}
}

func withID(ids []string, id string) []string {
	if id == "" || len(ids) >= maxIDs || slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}

// firstDated returns the first hit that has a timestamp, or else the first.
func (e *emitter) firstDated() *hit {
	for i := range e.hits {
		if h := &e.hits[i]; !h.IsZero() && h.Rule != datedLine {
			return h
		}
	}
	return &e.hits[0]
}

// byWriter adds to a detail who wrote the line.
func (e *emitter) byWriter(h *hit, detail event.Detail) event.Detail {
	detail = cmp.Or(h.writer, e.file.own).describe(detail)
	if !detail.Ranked && e.file.own != nil {
		detail.Rank = e.file.own.rank
		detail.Ranked = true
	}
	detail.Node = cmp.Or(h.more.node, detail.Node)
	return detail
}

// stepDetail names a step's writer only where each process has a prefix or a
// file of its own. Only then are the steps that are left free of echoes.
func (e *emitter) stepDetail(h *hit) event.Detail {
	detail := e.byWriter(h, event.Detail{})
	if e.file.echoes || !detail.Ranked {
		return event.Detail{Node: detail.Node}
	}
	if e.stepWriter == "" {
		const length = 6
		e.stepWriter = segment.NewKey(strconv.FormatInt(int64(e.firstDated().shown()), 10))[:length]
	}
	detail.Writer = e.stepWriter
	return detail
}

// noteValues gives the figures of a line that has no step to the step before it.
func (e *emitter) noteValues(h *hit) {
	if e.lastStep != nil && h.profile == e.framework && h.action != phaseProgress {
		e.addValues(h.values, e.lastStepAt, e.lastStep.step)
	}
}

// addValues keeps the first figure that each series gets for a step.
func (e *emitter) addValues(v *values, at event.Time, step int64) {
	if v == nil {
		return
	}
	for i, name := range event.SeriesNames {
		if !v.has[i] {
			continue
		}
		point := event.Point{Time: at, Step: step, Value: v.of[i]}
		if name == event.Samples && e.sequenceLength > 0 && !v.has[seriesIndex(event.Tokens)] {
			name = event.Tokens
			point.Value *= float64(e.sequenceLength)
		}
		if points := e.segment.Series[name]; len(points) == 0 || event.ComparePoints(points[len(points)-1], point) != 0 {
			e.segment.Series.Add(name, point)
		}
	}
}

// markAllocation puts the segment's Slurm id on its starts and ends or, if it has no start, on its first event.
func (e *emitter) markAllocation() {
	s := e.segment
	if len(s.Allocations) == 0 {
		return
	}
	for i := range s.Events {
		if marked := &s.Events[i]; i == 0 || marked.Kind == event.JobStart || marked.Kind == event.JobEnd {
			detail := *marked.Detail
			detail.Allocation = s.Allocations[0]
			marked.Detail = e.file.details.Share(detail)
		}
	}
}

// emitSignsOfLife adds where each of several ranks stopped, and the last dated line if that is no event.
func (e *emitter) emitSignsOfLife() {
	if len(e.segment.Events) == 0 {
		return
	}
	var lastEvent event.Time
	for _, done := range e.segment.Events {
		lastEvent = max(lastEvent, done.End())
	}
	e.emitLastSteps()
	latest := &e.hits[0]
	for i := range e.hits {
		if h := &e.hits[i]; h.at > latest.at {
			latest = h
		}
	}
	if latest.action == setting && latest.at > lastEvent && lastEvent != 0 {
		e.segment.Add(e.event(latest, event.Heartbeat, latest.at, event.Detail{}))
	}
}

// emitLastSteps dates each rank's last step as the segment dates that step, since ranks keep in step.
func (e *emitter) emitLastSteps() {
	f := e.file
	count := 0
	for count < len(f.stopped) && f.stopped[count].line < f.nextLine {
		count++
	}
	stopped := f.stopped[:count]
	f.stopped = f.stopped[count:]
	if len(stopped) < 2 {
		return
	}
	times := map[int64]event.Time{}
	for _, last := range stopped {
		times[last.step] = 0
	}
	for _, step := range e.segment.Events {
		if _, wanted := times[step.Step]; wanted && step.IsStep() {
			times[step.Step] = step.Time
		}
	}
	for _, last := range stopped {
		if at := times[last.step]; at != 0 {
			mark := e.event(&hit{line: last.line}, event.LastStep, at, last.writer.describe(event.Detail{}))
			mark.Step = last.step
			e.segment.Add(mark)
		}
	}
}
