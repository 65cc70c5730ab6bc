package ray

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
)

// An attempt is FINISHED whenever its workers showed no error, even if the controller stopped them. Only
// the run's state tells that apart. It may be written before the attempt's end, or after it.

// noteState takes a state of the run.
func (r *run) noteState(e *entry) {
	var cause event.Cause
	switch e.Data.Status {
	case "RUNNING":
		r.stopping = event.NoCause
		return
	case "RESTARTING":
		// Healthy workers are restarted when a preempted node's time is up.
		cause = event.Preemption
	case "RESIZING":
		cause = event.Resize
	case "ERRORED":
		cause = causeIn(e.Data.Detail)
	case "ABORTED":
		cause = event.Cancelled
	default:
		return
	}
	r.stopping = cause
	end := r.lastEnd
	explains := e.Data.Status == "ERRORED" && cause == event.Preemption
	if end != nil && (end.Cause == event.NoCause || explains) {
		end.Cause = cause
	}
}

// causeIn reads an error's text. Workers that lose a peer have errors of their own, so the node's fate comes first.
func causeIn(detail string) event.Cause {
	detail = strings.ToLower(detail)
	switch {
	case strings.Contains(detail, "node was preempted"), strings.Contains(detail, "interrupted by node preemption"):
		return event.Preemption
	case strings.Contains(detail, "node was terminated unexpectedly"):
		return event.NodeFailure
	case strings.Contains(detail, "outofmemoryerror"):
		return event.OutOfMemory
	default:
		return event.Failure
	}
}

// addAttempt takes a state of an attempt.
func (r *run) addAttempt(e *entry, file string, line int) {
	held := e.accelerators()
	held.File = file
	held.Origin = event.Launcher
	add := func(nanoseconds string, kind event.Kind, cause event.Cause) *event.Detail {
		n, _ := strconv.ParseInt(nanoseconds, 10, 64)
		at, err := event.FromTime(time.Unix(0, n))
		if err != nil {
			return nil
		}
		detail := held
		detail.Cause = cause
		added := event.Event{Time: at, Step: event.NoStep, Kind: kind, Line: uint32(line), Detail: &detail}
		r.events = append(r.events, added)
		return &detail
	}
	add(e.Data.Start, event.JobStart, event.NoCause)
	cause := causeIn(e.Data.Detail)
	switch e.Data.Status {
	case "FINISHED":
		cause = r.stopping
	case "ABORTED":
		cause = event.Cancelled
	}
	r.lastEnd = add(e.Data.End, event.JobEnd, cause)
	if r.lastEnd == nil {
		r.stopping = event.NoCause
	}
}

// accelerators returns a detail with the attempt's. Workers may each have a part of one.
func (e *entry) accelerators() (detail event.Detail) {
	var cards, devices float64
	for _, worker := range e.Data.Resources {
		own := max(cmp.Or(worker.Resources.GPU, worker.Resources.TPU), 0)
		cards += own
		devices += math.Ceil(own)
	}
	detail.Accelerators = int32(min(devices, 1<<30))
	if cards < devices {
		detail.CardShare = cards / devices
	}
	return detail
}
