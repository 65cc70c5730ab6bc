package objects

import (
	"cmp"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/kube"
)

// workload is Kueue's. It shows only its latest admission and eviction.
type workload struct {
	Spec struct {
		QueueName scalar
		Active    *bool
		PodSets   []struct {
			Name     scalar
			Count    *int32
			Template template
		}
	}
	Status struct {
		Conditions conditions
		Admission  struct {
			PodSetAssignments []struct {
				Name  scalar
				Count *int32
			}
		}
	}
	metadata *metadata
}

func (w *workload) latest() event.Time { return w.Status.Conditions.latest() }

func (w *workload) request() (r request) {
	for i := range w.Spec.PodSets {
		set := &w.Spec.PodSets[i]
		count := set.Count
		for _, admitted := range w.Status.Admission.PodSetAssignments {
			if admitted.Name == set.Name {
				count = cmp.Or(admitted.Count, count)
			}
		}
		r.add(set.Template.Spec.request(nil), orOne(count))
	}
	return r
}

func (w *workload) update(r *record) {
	controller := w.metadata.controller()
	// A lone pod tells of its own wait, since it is made at once.
	r.isJob = controller.Kind != podKind || !controller.Controller
	if controller.Kind == podKind || controller.Kind == "" {
		r.setOwner(kube.Owner{Kind: "PodGroup", Name: r.name})
	} else {
		r.setOwner(ownerOf(controller.Kind, controller.Name, controller.UID))
	}
	r.queue = clip(string(w.Spec.QueueName))
	r.request = w.request()

	all := w.Status.Conditions
	admitted := all.since("Admitted")
	finished := all.since("Finished")
	requeued := all.find("Requeued")
	ready := cmp.Or(requeued.Changed.time(), r.created)
	if evicted := all.find("Evicted"); evicted.holds() {
		admitted = 0
		ready = max(ready, evicted.Changed.time())
		r.noteEnd(evicted.Changed.time(), evictionFor(evicted.Reason), r.title()+" was evicted: "+evicted.Reason)
	} else if cause := evictionFor(requeued.Reason); requeued.Changed != 0 && !r.hasEndBefore(ready) {
		r.noteEnd(ready, cause, r.title()+" was requeued: "+requeued.Reason)
	}
	isInactive := w.Spec.Active != nil && !*w.Spec.Active
	if !isInactive {
		r.noteQueue(ready, cmp.Or(admitted, finished))
	}
	r.noteStart(admitted)
	if finished != 0 {
		r.isOpen = false
		reason := all.find("Finished").Reason
		r.noteEnd(finished, finishFor(reason), r.title()+": "+reason)
	}
	// Until its pods have gone, an evicted one still has its quota, and has not been put back in the queue.
	if all.since("Evicted") != 0 && all.since("QuotaReserved") != 0 {
		return
	}
	told := wait{id: r.UID + "@" + ready.String(), source: "kueue workloads", kind: r.kind, ready: ready, until: ready}
	switch {
	case admitted != 0:
		told.outcome = placement.Placed
		told.until = admitted
	case finished != 0:
		told.outcome = placement.Abandoned
		told.until = max(finished, ready)
	case isInactive, requeued.Changed != 0 && !requeued.holds():
		return
	default:
		told.outcome = placement.Waiting
	}
	r.noteWait(told)
}

// hasEndBefore reports whether the latest start or end up to a time is an end.
func (r *record) hasEndBefore(at event.Time) bool {
	var latest fact
	for _, f := range r.facts {
		if (f.kind == event.JobStart || f.kind == event.JobEnd) && f.at <= at && f.at >= latest.at {
			latest = f
		}
	}
	return latest.kind == event.JobEnd
}

func evictionFor(reason string) event.Cause {
	switch {
	case reason == "Preempted":
		return event.Preemption
	case reason == "NodeFailures":
		return event.NodeFailure
	case strings.HasSuffix(reason, "MaximumExecutionTimeExceeded"):
		return event.TimeLimit
	case strings.HasPrefix(reason, "Deactivated"), strings.HasPrefix(reason, "InactiveWorkload"):
		return event.Cancelled
	default:
		return event.Requeued
	}
}

func finishFor(reason string) event.Cause {
	switch reason {
	case "Succeeded":
		return event.NoCause
	case "Failed":
		return event.Failure
	default:
		return event.Cancelled
	}
}
