package gang

import (
	"cmp"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// object is a pod or an owner, with the events of all its segments. Those mean:
//
//	queue phase                it waited; the start has the accelerators that it asked for
//	job_start, scheduler       a pod was bound to its node, or an owner began to run
//	job_end, scheduler         it ended, or an owner was put out
//	job_end, launcher          a container failed, and the pod stayed
//	job_start, launcher        a container started again
//	fault                      a pod was told to go, with the cause
//	heartbeat                  it was still there
type object struct {
	// Identity is that of the segment that knows most.
	*segment.Identity
	events []event.Event
	// asked is the event that tells most of its accelerators.
	asked    event.Event
	restarts int32
	// seen is its latest time.
	seen event.Time
}

func (o *object) isPod() bool { return o.Kube.Pod != "" }

// mayHold reports whether it has accelerators, or does not say.
func (o *object) mayHold() bool { return o.asked.Accelerators > 0 || o.Record.Uncounted }

// IsObject reports whether a segment is the record of a Kubernetes object.
func IsObject(id *segment.Identity) bool {
	return id.Quality == segment.Scheduler && id.Kube != nil && id.Record != nil && id.Record.Kind != ""
}

// objectsOf returns them in order of creation.
func objectsOf(segments []*segment.Segment) (all []*object) {
	byUID := map[string]*object{}
	for _, s := range segments {
		if !IsObject(&s.Identity) {
			continue
		}
		o := byUID[s.Kube.UID]
		if o == nil {
			o = &object{Identity: &s.Identity, asked: event.Event{Detail: &event.Detail{}}}
			byUID[s.Kube.UID] = o
			all = append(all, o)
		}
		if compareKnowledge(&s.Identity, o.Identity) > 0 {
			o.Identity = &s.Identity
		}
		o.restarts = max(o.restarts, s.Record.Restarts)
		o.events = append(o.events, event.Standing(event.Normalize(slices.Clone(s.Events)))...)
	}
	for _, o := range all {
		o.events = event.Normalize(slices.DeleteFunc(o.events, func(e event.Event) bool { return e.Time == 0 || e.Kind.IsAnnotation() }))
		for _, e := range o.events {
			o.seen = max(o.seen, e.Time)
			if e.Accelerators > 0 && len(e.Model) >= len(o.asked.Model) {
				o.asked = e
			}
		}
	}
	slices.SortFunc(all, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.Submitted, b.Submitted), cmp.Compare(a.Kube.Pod, b.Kube.Pod), cmp.Compare(a.Kube.UID, b.Kube.UID))
	})
	return slices.DeleteFunc(all, func(o *object) bool { return len(o.events) == 0 })
}

func compareKnowledge(a, b *segment.Identity) int {
	if a.Record.Uncounted != b.Record.Uncounted && a.Kube.Node == b.Kube.Node {
		if a.Record.Uncounted {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Kube.Node, b.Kube.Node), cmp.Compare(a.Record.Queue, b.Record.Queue), cmp.Compare(a.Key, b.Key))
}

// all returns its events of a kind and an origin.
func (o *object) all(kind event.Kind, origin event.Origin) (events []event.Event) {
	for _, e := range o.events {
		if e.Kind == kind && e.Origin == origin {
			events = append(events, e)
		}
	}
	return events
}

// A wait is time in a queue.
type wait struct {
	event.Interval
	// isOpen says that it still went on at its End.
	isOpen bool
	// source is an event that it can be cited by.
	source event.Event
}

// waits ends each at the first word that it was over.
func (o *object) waits() (all []wait) {
	for _, start := range o.events {
		if start.Kind != event.PhaseStart {
			continue
		}
		w := wait{event.Interval{Start: start.Time, End: o.seen}, true, start}
		for _, e := range o.events {
			isOver := e.Kind == event.PhaseEnd || e.Kind == event.JobStart
			if isOver && e.Time >= start.Time || e.Kind == event.JobEnd && (e.Time > start.Time || o.isPod()) {
				w.End = e.Time
				w.isOpen = false
				break
			}
		}
		all = append(all, w)
	}
	return all
}

// A stay is the time for which a pod held its accelerators, or an owner ran.
type stay struct {
	*object
	// Interval ends, while it is open, when it was last seen.
	event.Interval
	start event.Event
	// end is the event that tells why it ended. It has no time while the stay is open.
	end event.Event
}

func (s *stay) isOpen() bool { return s.end.Time == 0 }

// stays returns a pod's one, if it was ever bound, or one for each time that an owner was let in.
func (o *object) stays() (all []*stay) {
	starts := slices.CompactFunc(o.all(event.JobStart, event.Scheduler), func(a, b event.Event) bool { return a.Time == b.Time || o.isPod() })
	ends := o.all(event.JobEnd, event.Scheduler)
	for i, start := range starts {
		s := &stay{object: o, Interval: event.Interval{Start: start.Time, End: o.seen}, start: start}
		if i+1 < len(starts) {
			s.End = starts[i+1].Time
		}
		// One that saw a pod go may have missed its real end, which came before.
		if k := slices.IndexFunc(ends, func(e event.Event) bool { return e.Time >= s.Start && e.Time <= s.End }); k >= 0 {
			s.end = ends[k]
			s.End = s.end.Time
		}
		all = append(all, s)
	}
	return all
}
