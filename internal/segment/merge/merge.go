// Package merge makes one list of events of a job's segments: it puts them on
// one clock, keeps one copy of each step, and dates what had no time. It does
// not decide where attempts begin; the ledger does.
//
// Each segment is copied into a part, which the stages of Segments change in place, in this order:
//
//  1. What only repeats another part is dropped: a scheduler's record in a second dump, or the export of a log.
//  2. Parts get their years and zones from the others (clock.go). Those with no date are placed beside the part that
//     saw the same attempt (twin.go), or else between the others (undated.go).
//  3. Where several parts saw a step, the best source keeps it (steps.go).
//  4. Ends and clues with no time get that of the steps before them (allocation.go, clues.go).
package merge

import (
	"cmp"
	"fmt"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// ShownAsUTC is the warning that a job's instants may be in the wrong zone. Its lengths of time are not in doubt.
const ShownAsUTC = "the log has no time zone, so its clock is shown as UTC; --timezone sets it"

// Job is the events of one job, in no particular order.
type Job struct {
	// Events may be a lone segment's own list.
	Events   []event.Event
	Series   event.Series
	Warnings []string
	// Tails says, for each segment, how to add its later events without merging again.
	Tails []Tail
}

// Segments merges the segments of one job, and changes none of them. Their order does not matter.
func Segments(segments []*segment.Segment) Job {
	if len(segments) == 1 && isComplete(segments[0]) {
		s := segments[0]
		return Job{Events: s.Events, Series: s.Series, Warnings: s.Warnings, Tails: []Tail{{Whole: true}}}
	}
	all := make([]*part, len(segments))
	for i, s := range segments {
		all[i] = newPart(s)
	}
	parts := slices.SortedFunc(slices.Values(foldPods(all, segments)), byStart)
	parts = dropRepeatedRecords(parts)
	dropCited(parts)
	findIDsInNames(parts)
	alignClocks(where(parts, func(p *part) bool { return !p.undated }))
	placeUndated(parts)
	slices.SortFunc(parts, byStart)
	warnings := namesakeWarnings(parts)
	dropRepeatedSteps(parts)
	reconcilePods(parts)
	dateClues(parts)
	completeAllocations(parts)

	job := Job{Warnings: append(warnings, describe(parts)...), Tails: tails(all, parts)}
	job.collect(parts)
	if stepsMayBeMissing(parts) {
		job.Events = append(job.Events, Annotations(job.Events, event.StepsUnknown, "")...)
	}
	return job
}

// isComplete reports whether a segment needs nothing from a merge.
func isComplete(s *segment.Segment) bool {
	if s.Quality != segment.Instrumented || len(s.Warnings)+len(s.Caveats) > 0 {
		return false
	}
	return !slices.ContainsFunc(s.Events, isUndatedEnd) && !slices.ContainsFunc(s.Events, isUndatedClue)
}

func (job *Job) collect(parts []*part) {
	count := 0
	points := map[string]int{}
	for _, p := range parts {
		count += len(p.events)
		for name, some := range p.series {
			points[name] += min(len(some), len(p.events))
		}
	}
	if len(parts) == 1 {
		job.Events = parts[0].events
	} else {
		job.Events = make([]event.Event, 0, count)
	}
	for _, p := range parts {
		if len(parts) > 1 {
			job.Events = append(job.Events, p.events...)
		}
		series := p.series
		if p.thinned {
			series = series.Of(p.events)
		}
		for name, some := range series {
			if job.Series[name] == nil {
				job.Series.Add(name)
				job.Series[name] = make([]event.Point, 0, points[name])
			}
			job.Series.Add(name, some...)
		}
	}
}

// stepsMayBeMissing holds for a job with no steps, unless it was recorded for the purpose and nothing was skipped.
func stepsMayBeMissing(parts []*part) bool {
	recorded := false
	for _, p := range parts {
		if p.steps > 0 {
			return false
		}
		hasEvents := slices.ContainsFunc(p.events, func(e event.Event) bool { return !e.Kind.IsAnnotation() })
		isWholeRecording := p.Quality == segment.Instrumented && len(p.warnings) == 0
		recorded = recorded || isWholeRecording && hasEvents
	}
	return !recorded
}

// Annotations returns an event for each text, dated at the first of a job's events. It returns none if those have no time.
func Annotations(events []event.Event, kind event.Kind, texts ...string) (annotations []event.Event) {
	first := event.Event{Time: event.Forever}
	for _, e := range events {
		if e.Time != 0 && e.Time < first.Time && !e.Kind.IsAnnotation() {
			first = e
		}
	}
	if first.Detail == nil {
		return nil
	}
	for _, text := range texts {
		detail := &event.Detail{File: first.File, Value: text}
		annotations = append(annotations, event.Event{Time: first.Time, Step: event.NoStep, Kind: kind, Detail: detail})
	}
	return annotations
}

// maxWarnings bounds a job's, since each of thousands of ranks can have one.
const maxWarnings = 100

// describe gathers what to know before quoting the job's figures.
func describe(parts []*part) (warnings []string) {
	seen := map[string]bool{}
	add := func(texts ...string) {
		for _, text := range texts {
			if !seen[text] && len(warnings) < maxWarnings {
				seen[text] = true
				warnings = append(warnings, text)
			}
		}
	}
	mostSteps := 0
	var records []*part
	for _, p := range parts {
		mostSteps = max(mostSteps, p.steps)
		if p.Quality == segment.Scheduler && p.Start != 0 {
			records = append(records, p)
		}
	}
	var unknownZone, knownZone *part
	for _, p := range parts {
		add(p.warnings...)
		if len(records) > 0 && p.steps > 0 && !allocatedAt(records, p.first.Time) {
			add(fmt.Sprintf("no scheduler record covers the start of %s, so queue time may be missing", p.name()))
		}
		// A few steps at the edge of a better log do not make its caveats the job's.
		if p.steps > 0 && (!p.thinned || p.steps > mostSteps/10) {
			add(p.Caveats...)
			add(p.zoneCaveats...)
		}
		if p.yearGuessed {
			add("the log has no year, so it was taken from the file's date")
		}
		if p.zoneUnknown && p.Start != 0 {
			unknownZone = cmp.Or(unknownZone, p)
		} else if p.Start != 0 && !p.undated {
			knownZone = cmp.Or(knownZone, p)
		}
	}
	switch {
	case unknownZone != nil && knownZone != nil && inOneFile(unknownZone, knownZone):
		add(fmt.Sprintf("only some launches in %s show their time zone, so the others were taken for UTC; "+
			"if that is wrong, so are these figures: give --timezone", unknownZone.name()))
	case unknownZone != nil && knownZone != nil:
		add(fmt.Sprintf("%s has no time zone and shares no step with %s, so it was taken for UTC; "+
			"if that is wrong, so are these figures: give --timezone", unknownZone.name(), knownZone.name()))
	case unknownZone != nil:
		add(ShownAsUTC)
	}
	return warnings
}

// namesakeWarnings warns of two logs that may be of two runs, which only a name has joined.
func namesakeWarnings(parts []*part) []string {
	var first *part
	for _, p := range parts {
		isNamedFile := p.Name != "" && p.Path != ""
		if !isNamedFile || p.steps == 0 || p.undated {
			continue
		}
		if first == nil || first.stepping.End < p.stepping.Start {
			first = p
			continue
		}
		sameRank := p.first.Ranked == first.first.Ranked && p.first.Rank == first.first.Rank
		sameWriter := sameRank && p.Format == first.Format && !segment.Share(first.ids, p.ids)
		if sameWriter && first.stepping.Clip(p.stepping).Length() > 0 && !sameSteps(first, p) {
			return []string{fmt.Sprintf("%s and %s have one job name and ran at the same time, so they were taken for "+
				"one job's hosts; if they are two runs, report them apart", first.File, p.File)}
		}
	}
	return nil
}
