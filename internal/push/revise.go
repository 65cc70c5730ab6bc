package push

import (
	"math"

	"chiphours/internal/event"
)

// This file works on normalized lists that hold one revision of each event.

// lastRevisions makes such a list, in place, of a normalized one.
func lastRevisions(events []event.Event) []event.Event {
	kept := events[:0]
	for i, e := range events {
		if i+1 == len(events) || event.CompareContent(e, events[i+1]) != 0 {
			kept = append(kept, e)
		}
	}
	return kept
}

// pair calls visit, in order, for each event that is in either list. It passes nil for the list that lacks it.
func pair(a, b []event.Event, visit func(inA, inB *event.Event)) {
	for len(a)+len(b) > 0 {
		order := len(b) - len(a)
		if len(a) > 0 && len(b) > 0 {
			order = event.CompareContent(a[0], b[0])
		}
		switch {
		case order < 0:
			visit(&a[0], nil)
			a = a[1:]
		case order > 0:
			visit(nil, &b[0])
			b = b[1:]
		default:
			visit(&a[0], &b[0])
			a = a[1:]
			b = b[1:]
		}
	}
}

// revision is how a segment's events on the server come to be the current ones.
type revision struct {
	// told is all that the server will then have been told, and changes the part of it that is new.
	told, changes []event.Event
	// stepsRetracted says that the steps were read otherwise before, and so perhaps all the times.
	stepsRetracted bool
}

// revise retracts what was told and is no longer current, and adds what is current and wanted.
//
// A sign of life gives way to a later one without being untrue, and a retraction makes
// the server work through the whole job again. So they are retracted only along with steps.
func revise(told, current []event.Event, wanted func(*event.Event) bool) (r revision) {
	pair(told, current, func(was, is *event.Event) {
		r.stepsRetracted = r.stepsRetracted || is == nil && was.IsStep() && !was.Retracted
	})
	change := func(e event.Event) {
		r.told = append(r.told, e)
		if len(told) > 0 {
			r.changes = append(r.changes, e)
		}
	}
	pair(told, current, func(was, is *event.Event) {
		switch {
		case was == nil:
			if wanted(is) {
				change(*is)
			}
		case is != nil && was.Retracted:
			back := *is
			back.Revision = was.Revision + 1
			change(back)
		case is != nil:
			same := *is // whose file may have been named from another folder
			same.Revision = was.Revision
			r.told = append(r.told, same)
		case was.Retracted, was.Revision == math.MaxUint8: // after the last revision, it could never come back
			r.told = append(r.told, *was)
		case was.Kind.IsSignOfLife() && !r.stepsRetracted:
		default:
			gone := *was
			gone.Retracted = true
			change(gone)
		}
	})
	if len(told) == 0 {
		r.changes = r.told
	}
	return r
}

// shed returns what was told, without the events that a reader had before it forgot them.
// It returns false if the reader has any that it did not have before. A loop's start is an exception: it may be an
// estimate, which fewer steps move a little, so it stays for the next revision to correct.
func shed(told, before, after []event.Event) (kept []event.Event, ok bool) {
	ok = true
	pair(before, after, func(was, is *event.Event) { ok = ok && (was != nil || is.Kind == event.LoopStart) })
	pair(told, after, func(was, is *event.Event) {
		if was != nil && (is != nil || was.Retracted || was.Kind == event.LoopStart) {
			kept = append(kept, *was)
		}
	})
	return kept, ok
}
