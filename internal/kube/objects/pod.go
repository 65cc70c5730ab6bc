package objects

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/kube"
)

type pod struct {
	Spec   podSpec
	Status struct {
		Phase, Reason, Message                   string
		StartTime                                instant
		Conditions                               conditions
		ContainerStatuses, InitContainerStatuses []containerStatus
		ResourceClaimStatuses                    []struct{ Name, ResourceClaimName string }
	}
	metadata *metadata
}

type containerStatus struct {
	Name             scalar
	RestartCount     int32
	State, LastState struct{ Running, Terminated run }
}

type run struct {
	StartedAt, FinishedAt instant
	Reason                string
	ExitCode              int32
}

func (r run) cause() event.Cause {
	switch {
	case r.ExitCode == 0: // it may have outlived a child that ran out of memory
		return event.NoCause
	case r.Reason == "OOMKilled":
		return event.OutOfMemory
	default:
		return event.Failure
	}
}

func (p *pod) latest() event.Time {
	latest := max(p.Status.StartTime.time(), p.Status.Conditions.latest())
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		latest = max(latest, c.State.Running.StartedAt.time(), c.State.Terminated.FinishedAt.time(), c.LastState.Terminated.FinishedAt.time())
	}
	return latest
}

var (
	// jobKinds own pods that run to an end, and serviceKinds pods that stay.
	jobKinds     = strings.Fields("Job PyTorchJob TFJob MPIJob XGBoostJob PaddleJob JAXJob RayCluster")
	serviceKinds = strings.Fields("ReplicaSet StatefulSet DaemonSet ReplicationController Node")
)

// owner is the zero Owner for a pod that has none.
func (p *pod) owner() kube.Owner {
	controller := p.metadata.controller()
	owner := p.metadata.Labels.owner()
	name := string(controller.Name)
	switch {
	case len(p.Spec.Containers) > 0 && p.Spec.Containers[0].Name == "ray-job-submitter":
		return kube.Owner{Kind: "RayJob", Name: cmp.Or(owner.Name, name)} // each retry has a Job of its own
	case owner.Kind == "RayCluster":
		return owner
	case owner.Name == "" && controller.Kind == "ReplicaSet":
		return kube.Owner{Kind: "Deployment", Name: strings.TrimSuffix(name, "-"+p.metadata.Labels.of("pod-template-hash"))}
	case owner.Name == "" && controller.Kind != "Node", owner.Name == name && owner.Kind != "LeaderWorkerSet":
		return kube.Owner{Kind: controller.Kind, Name: name, UID: string(controller.UID)}
	default:
		return owner
	}
}

// update adds what the pod says now to its record.
func (p *pod) update(r *record) {
	generated := map[string]string{}
	for _, status := range p.Status.ResourceClaimStatuses {
		generated[status.Name] = status.ResourceClaimName
	}
	r.Pod = r.name
	r.Node = cmp.Or(clip(string(p.Spec.NodeName)), r.Node)
	r.request = p.metadata.Annotations.addTo(p.Spec.request(generated))
	r.setOwner(p.owner())
	controller := p.metadata.controller().Kind
	r.isJob = !r.request.isEmpty() || controller == "" || slices.Contains(jobKinds, controller)

	scheduled := p.Status.Conditions.since("PodScheduled")
	if controller != "Node" { // a static pod meets no scheduler
		r.noteWait(p.wait(r, scheduled))
	}
	if scheduled == 0 && r.Node != "" {
		scheduled = p.Status.StartTime.time()
	}
	if scheduled != 0 {
		scheduled = max(scheduled, r.created) // the scheduler's clock is not the API server's
	}
	r.noteQueue(r.created, scheduled)
	r.noteStart(scheduled)
	p.noteRuns(r)
	p.noteEnd(r, scheduled)
}

func (r *record) setOwner(owner kube.Owner) {
	r.owner = kube.Owner{Kind: clip(owner.Kind), Name: clip(owner.Name), UID: clip(owner.UID)}
	r.OwnerUID = r.owner.UID
}

func (p *pod) wait(r *record, scheduled event.Time) wait {
	w := wait{id: r.UID, source: "kubernetes", kind: clip(cmp.Or(p.metadata.controller().Kind, podKind))}
	w.ready = r.created
	w.until = r.created
	switch {
	case scheduled != 0:
		w.outcome = placement.Placed
		w.until = scheduled
	case p.Status.Phase == "Running" || p.Status.Phase == "Succeeded":
		w.outcome = placement.Placed
		w.until = 0
	case p.metadata.Deadline != 0 || p.Status.Phase == "Failed":
		w.outcome = placement.Abandoned
		w.until = max(r.created, p.metadata.deleted())
	case len(p.Spec.SchedulingGates) > 0 || p.Status.Conditions.find("PodScheduled").Reason == "SchedulingGated":
		w.outcome = placement.Held
	default:
		w.outcome = placement.Waiting
	}
	return w
}

// workers returns the statuses of the containers that have accelerators or, if none has, of all but the init containers.
func (p *pod) workers() []containerStatus {
	var names []scalar
	for i := range p.Spec.Containers {
		if c := &p.Spec.Containers[i]; len(c.counts())+len(c.Resources.Claims) > 0 {
			names = append(names, c.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Status.ContainerStatuses), func(c containerStatus) bool {
		return len(names) > 0 && !slices.Contains(names, c.Name)
	})
}

func (p *pod) isOver() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// noteRuns takes the failures that the pod has outlived, and the starts that followed them.
func (p *pod) noteRuns(r *record) {
	for _, c := range p.workers() {
		r.restarts = max(r.restarts, c.RestartCount)
		ended := []run{c.LastState.Terminated}
		if !p.isOver() {
			ended = append(ended, c.State.Terminated)
		}
		for _, run := range ended {
			if run.cause() != event.NoCause {
				r.note(fact{run.FinishedAt.time(), event.JobEnd, event.Launcher, run.cause(), r.quote(c, run)})
			}
		}
		if c.LastState.Terminated.FinishedAt != 0 {
			r.note(fact{at: max(c.State.Running.StartedAt, c.State.Terminated.StartedAt).time(), kind: event.JobStart, origin: event.Launcher})
		}
	}
}

func (r *record) quote(c containerStatus, run run) string {
	return fmt.Sprintf("%s, container %s: %s, exit code %d", r.title(), c.Name, cmp.Or(run.Reason, "Error"), run.ExitCode)
}

func (p *pod) noteEnd(r *record, scheduled event.Time) {
	deleted := p.metadata.deleted()
	end := p.end(scheduled)
	wasStopped := end == 0 || deleted < end || deleted == end && p.Status.Phase == "Failed"
	if cause, at, reason := p.disruption(); cause != event.NoCause && (p.isOver() || deleted != 0) {
		at = cmp.Or(at, end, deleted)
		r.noteNotice(min(at, cmp.Or(end, at)), cause, r.title()+": "+reason)
	} else if deleted != 0 && wasStopped {
		r.noteNotice(deleted, event.Cancelled, r.title()+" was deleted")
	}
	if end == 0 {
		r.deadline = cmp.Or(p.metadata.Deadline.time(), r.deadline)
		return
	}
	r.isOpen = false
	cause := event.NoCause
	quote := ""
	if p.Status.Phase == "Failed" {
		cause = event.Failure
		quote = r.title() + ": " + cmp.Or(p.Status.Reason, "Failed")
		explained := event.NoCause
		for _, c := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
			if run := c.State.Terminated; run.cause() > explained {
				explained = run.cause()
				quote = r.quote(c, run)
			}
		}
		cause = max(cause, explained)
	}
	r.noteEnd(end, cause, quote)
}

// end is zero while the pod waits or runs.
func (p *pod) end(scheduled event.Time) (end event.Time) {
	if !p.isOver() {
		if grace := p.metadata.Grace; grace != nil && *grace == 0 { // it was deleted by force
			return max(p.metadata.deleted(), scheduled)
		}
		return 0
	}
	isTimed := len(p.Status.ContainerStatuses) > 0
	for _, c := range p.Status.ContainerStatuses {
		isTimed = isTimed && c.State.Terminated.FinishedAt != 0
		end = max(end, c.State.Terminated.FinishedAt.time())
	}
	if !isTimed {
		end = p.latest()
	}
	return max(end, scheduled, p.metadata.Created.time())
}

// disruption returns what, from outside, has ended the pod or is about to. Its time may be zero.
func (p *pod) disruption() (cause event.Cause, at event.Time, reason string) {
	target := p.Status.Conditions.find("DisruptionTarget")
	if target.holds() {
		at = target.Changed.time()
		reason = target.Reason
	} else if ready := p.Status.Conditions.find("Ready"); ready.Reason == "Evict" { // Volcano's mark
		at = ready.Changed.time()
		reason = cmp.Or(ready.Message, ready.Reason)
	}
	switch message := strings.ToLower(p.Status.Message); {
	case p.Status.Reason == "DeadlineExceeded":
		return event.TimeLimit, at, p.Status.Reason
	case p.Status.Reason == "NodeLost", reason == "DeletionByPodGC", strings.HasSuffix(reason, "TaintManager"):
		return event.NodeFailure, at, cmp.Or(reason, p.Status.Reason)
	case p.Status.Reason == "Evicted" && strings.Contains(message, "memory"):
		return event.OutOfMemory, at, "Evicted: " + p.Status.Message
	case p.Status.Reason == "Evicted" && slices.ContainsFunc(diskWords, func(word string) bool { return strings.Contains(message, word) }):
		return event.DiskFull, at, "Evicted: " + p.Status.Message
	case reason != "", slices.Contains(kubeletReasons, p.Status.Reason):
		return event.Preemption, at, cmp.Or(reason, p.Status.Reason)
	default:
		return event.NoCause, 0, ""
	}
}

var (
	diskWords = []string{"ephemeral", "emptydir", "diskpressure", "inodes"}
	// kubeletReasons are for a pod that its node has put out, such as when that shuts down.
	kubeletReasons = []string{"Evicted", "Preempting", "Terminated", "Shutdown", "NodeShutdown"}
)
