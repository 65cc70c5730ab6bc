package kubernetes

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"chiphours/internal/kube"
	"chiphours/internal/kube/objects"
)

// object has what the collector itself needs of any, and of a pod.
type object struct {
	Metadata struct {
		Namespace, Name, UID, ResourceVersion string
		Labels                                map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []container
	}
	Status struct{ ContainerStatuses []containerStatus }
}

type container struct {
	Name      string
	Resources struct {
		Limits map[string]json.RawMessage
		Claims []struct{}
	}
}

type containerStatus struct {
	Name             string
	RestartCount     int
	State, LastState struct{ Running, Terminated *life }
}

type life struct{ StartedAt, FinishedAt time.Time }

func parseObject(data []byte) *object {
	o := &object{}
	_ = json.Unmarshal(data, o) // another kind may give these names other types, and the tracker reports a bad pod
	return o
}

func (c *container) holdsAccelerators() bool {
	for name, limit := range c.Resources.Limits {
		if objects.IsAccelerator(name) && string(limit) != `"0"` {
			return true
		}
	}
	return len(c.Resources.Claims) > 0
}

// followPod starts on each run of the pod's containers that is new. It needs the mutex held.
func (c *collector) followPod(ctx context.Context, pod *object) {
	for _, status := range pod.Status.ContainerStatuses {
		isWanted := slices.ContainsFunc(pod.Spec.Containers, func(one container) bool { return one.Name == status.Name && one.holdsAccelerators() })
		if c.Selector != nil {
			isWanted = c.Selector.Matches(labels.Set(pod.Metadata.Labels))
		}
		if !isWanted {
			continue
		}
		current := status.State.Running
		last := status.LastState.Terminated
		if current == nil {
			current = status.State.Terminated
		}
		// While it waits to restart, the last state is that of the run which the count is of.
		if current == nil {
			current = last
			last = nil
		}
		if last != nil && status.RestartCount > 0 {
			c.followRun(ctx, pod, status, status.RestartCount-1, last)
		}
		if current != nil {
			c.followRun(ctx, pod, status, status.RestartCount, current)
		}
	}
}

func (c *collector) followRun(ctx context.Context, pod *object, status containerStatus, restarts int, state *life) {
	meta := pod.Metadata
	isKnown := false
	for _, r := range c.runs[meta.UID] {
		if r.origin.Container != status.Name {
			continue
		}
		r.behind = status.RestartCount - r.restarts
		if r.restarts == restarts {
			isKnown = true
			r.life = *state
		}
	}
	if isKnown {
		return
	}
	r := &run{restarts: restarts, behind: status.RestartCount - restarts, life: *state}
	r.origin = kube.Origin{
		Namespace: meta.Namespace, Pod: meta.Name, UID: meta.UID, Container: status.Name, Node: pod.Spec.NodeName, Labels: meta.Labels,
	}
	r.live = c.reader.Container(r.origin, restarts)
	c.runs[meta.UID] = append(c.runs[meta.UID], r)
	c.running.Go(func() { c.readLog(ctx, r) })
}
