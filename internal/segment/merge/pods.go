package merge

import (
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/segment/gang"
)

// This file reconciles what Kubernetes says of a job's pods with what their logs show.

func isObject(p *part) bool { return gang.IsObject(p.Identity) }

// foldPods puts allocations in the place of the records of pods and owners, and gives each pod's clues its node.
func foldPods(parts []*part, segments []*segment.Segment) []*part {
	nodes := map[string][]*part{}
	for _, p := range where(parts, isObject) {
		if p.Kube.Node != "" {
			nodes[p.Kube.Pod] = append(nodes[p.Kube.Pod], p)
		}
	}
	folded := slices.DeleteFunc(slices.Clone(parts), isObject)
	for _, p := range folded {
		if p.Kube != nil {
			p.placeClues(nodes[p.Kube.Pod])
		}
	}
	if job := gang.Fold(segments); job != nil {
		for i, s := range job.Segments() {
			if i == 0 {
				s.Events = append(s.Events, labelsOf(where(parts, isObject))...)
			}
			folded = append(folded, newPart(s))
		}
	}
	return folded
}

// labelsOf returns the labels that were pushed with some parts.
func labelsOf(parts []*part) (labels []event.Event) {
	for _, p := range parts {
		for _, e := range p.events {
			if e.Kind == event.Label {
				labels = append(labels, e)
			}
		}
	}
	return labels
}

// placeClues takes the records of the pods that have its pod's name.
func (p *part) placeClues(namesakes []*part) {
	node := p.Kube.Node
	var latest event.Time
	for _, record := range namesakes {
		isLatest := record.Submitted > latest && (record.Submitted <= p.Start || len(namesakes) == 1)
		if p.Kube.Node == "" && isLatest {
			node = record.Kube.Node
			latest = record.Submitted
		}
	}
	for i := range p.events {
		e := &p.events[i]
		// A recorder gives its pod's name for its host's.
		lacksNode := e.Kind == event.Clue && (e.Node == "" || e.Node == p.Kube.Pod)
		if lacksNode && node != "" {
			detail := *e.Detail
			detail.Node = node
			e.Detail = &detail
		}
	}
}

// reconcilePods lets the logs decide where attempts begin, and when within its second a pod ended.
func reconcilePods(parts []*part) {
	records := where(parts, isObject)
	logs := where(parts, func(p *part) bool { return !isRecord(p) && p.Start != 0 })
	if len(records) == 0 || len(logs) == 0 {
		return
	}
	for _, record := range records {
		var dropped []event.Interval
		for i := range record.events {
			e := &record.events[i]
			if e.Kind == event.JobEnd && e.Origin == event.Scheduler {
				e.Time = lastLineBy(logs, e.Time)
			}
			if e.Kind == event.JobEnd && e.Origin == event.Launcher {
				dropped = append(dropped, record.overruled(i, logs))
			}
		}
		record.events = event.Normalize(slices.DeleteFunc(record.events, func(e event.Event) bool {
			isOfBreak := e.Kind == event.JobStart || e.Kind == event.JobEnd
			return isOfBreak && slices.ContainsFunc(dropped, func(i event.Interval) bool { return e.Time >= i.Start && e.Time <= i.End })
		}))
		record.measure()
	}
}

// lastLineBy moves an end, which Kubernetes cuts to a whole second, past what the logs said within that.
func lastLineBy(logs []*part, end event.Time) event.Time {
	const rounding = 2 * time.Second
	latest := end
	for _, p := range logs {
		if p.End > end && p.End.Sub(end) < rounding && p.Start < end {
			latest = max(latest, p.End)
		}
	}
	return latest
}

// overruled takes the index of an end that the allocation outlasted. It returns the time that holds what the logs make
// needless: the start that follows, if they have their own, and the end too, if they stepped on through it.
func (p *part) overruled(index int, logs []*part) event.Interval {
	end := p.events[index].Time
	next := slices.IndexFunc(p.events[index:], func(e event.Event) bool { return e.Kind == event.JobStart })
	if next < 0 {
		return event.Interval{}
	}
	restart := p.events[index+next].Time
	var before, after event.Event
	started := event.Forever
	for _, log := range logs {
		if log.End < end.Add(-setUpWithin) || log.Start > restart.Add(setUpWithin) {
			continue
		}
		for _, e := range log.events {
			isEarliest := after.Time == 0 || e.Time < after.Time
			showsStart := e.Kind == event.JobStart || e.Kind == event.LoopStart || e.Kind == event.Restore
			switch {
			case e.IsStep() && e.Time <= end && e.Time > before.Time:
				before = e
			case e.IsStep() && e.Time > restart && isEarliest:
				after = e
			case e.Time > end && showsStart:
				started = min(started, e.Time)
			}
		}
		log.stopped = log.stopped || after.Time == 0
	}
	stepsRose := before.Time != 0 && after.Time != 0 && after.Step > before.Step
	switch {
	case started < restart:
		return event.Interval{Start: restart, End: restart}
	case stepsRose && started > after.Time:
		return event.Interval{Start: end, End: restart}
	default:
		return event.Interval{}
	}
}
