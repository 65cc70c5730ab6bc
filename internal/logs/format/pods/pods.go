// Package pods reads Kubernetes objects as kubectl prints them: pods, their owners, Kueue's workloads and nodes.
package pods

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"chiphours/internal/human"
	"chiphours/internal/kube/objects"
	"chiphours/internal/logs/format"
	"chiphours/internal/readings"
	"chiphours/internal/segment"
)

// Command prints what every cluster has.
const Command = "kubectl get pods,jobs,nodes -A -o json"

// Format is that of such files.
var Format = format.Format{
	Holds: format.Events | format.Waits | format.Allocations | format.NodeEvents,
	About: "Kubernetes objects, for chiphours fleet, report or placement",
	Bid:   format.BidIf(Detect), New: format.Whole(Read),
}

var (
	kinds = `(?:` + strings.Join(objects.Kinds, "|") + `|)(?:List)?`
	// Only what the API server has stored has a time of creation. A manifest has none.
	jsonStart   = regexp.MustCompile(`^\s*(?:\[\s*)?\{\s*"(?:apiVersion|kind|items|metadata|type|object|spec|status)"\s*:`)
	jsonKind    = regexp.MustCompile(`"kind"\s*:\s*"` + kinds + `"`)
	jsonVersion = regexp.MustCompile(`"apiVersion"\s*:`)
	// kindless matches a pod or a node as the API's lists have them.
	kindless  = regexp.MustCompile(`(?s)"creationTimestamp"\s*:\s*".*"(?:containers"\s*:\s*\[|nodeInfo"\s*:\s*\{)`)
	yamlStart = regexp.MustCompile(`^(?:\s*\n|#.*\n|---.*\n)*(?:apiVersion|kind|items|metadata|type|object):`)
	yamlKind  = regexp.MustCompile(`(?m)^[ -]*kind: ["']?` + kinds + `["']?\s*$`)
)

// Detect reports whether a text that begins with head is such objects, in JSON or YAML.
func Detect(head []byte) bool {
	if jsonStart.Match(head) {
		return jsonKind.Match(head) && jsonVersion.Match(head) || kindless.Match(head)
	}
	return yamlStart.Match(head) && yamlKind.Match(head) && bytes.Contains(head, []byte("apiVersion:"))
}

var (
	errNoState = errors.New("it has no pod, job or node with a state; print those of a cluster with: " + Command)
	errNoJob   = errors.New("it has no job that has waited or run; a service's pods count only if they have accelerators")
	errNoWait  = errors.New("it has no pod or Kueue workload, and only those show waits; print pods with: " + Command)
)

// lackOf says why objects hold nothing for a report, a fleet's review or a summary of waits, or is nil.
func lackOf(told *objects.Told, wants format.Contents) error {
	hasJobs := len(told.Segments) > 0
	switch {
	case wants == format.Events && !hasJobs:
		return errNoJob
	case wants == format.Events|format.Allocations && !hasJobs && len(told.Sizes) == 0:
		return errNoJob
	case wants == format.Waits && len(told.Waits)+told.Unordered == 0:
		return errNoWait
	default:
		return nil
	}
}

// Read returns a segment for each pod and owner, their waits, and the nodes' sizes and outages.
func Read(text format.Text) (result format.Result, err error) {
	r := reader{Tracker: objects.NewTracker(objects.Options{
		Source: text.Source("", segment.Scheduler), ClusterLabel: text.ClusterLabel,
	})}
	if jsonStart.Match(text.Head) {
		err = r.readJSON(text)
	} else {
		err = r.readYAML(text)
	}
	switch {
	case err != nil:
		return result, err
	case r.Latest() == 0 && r.firstProblem != nil:
		return result, r.firstProblem
	case r.Latest() == 0:
		return result, format.NotALogError{Reason: errNoState}
	}
	told := r.Tell(r.Latest())
	if lack := lackOf(&told, text.Wants); lack != nil && r.firstProblem == nil {
		return result, format.NotALogError{Reason: lack}
	}
	set := &readings.Set{}
	if text.Wants.Has(format.Events) {
		result.Segments = told.Segments
		for _, warning := range told.Warnings {
			result.Warn("%s: %s", text.File, warning)
		}
		if told.Running > 0 && len(told.Sizes) == 0 {
			result.Warn("%s: pods that still run count only up to %s, the latest time in it; list the nodes with them, "+
				"whose heartbeats date it: %s", text.File, r.Latest(), Command)
		}
	}
	if text.Wants.Has(format.Allocations) {
		result.Sizes = told.Sizes
		result.Outages = told.Outages
	}
	if text.Wants.Has(format.NodeEvents) {
		for _, size := range told.Sizes {
			set.AddSize(size)
		}
		for _, outage := range told.Outages {
			set.AddOutage(outage)
		}
	}
	if text.Wants.Has(format.Waits) {
		for _, wait := range told.Waits {
			set.AddWait(wait)
		}
		if told.Unordered > 0 {
			result.Warn("%s: left out %s whose times of creation and scheduling are missing or out of order",
				text.File, human.Plural(told.Unordered, "pod"))
		}
	}
	if text.Wants.Has(format.Waits | format.NodeEvents) {
		result.Readings = []*format.Readings{{Set: set}}
	}
	if r.problems > 0 {
		result.Warn("%s: left out %s; the first: %v", text.File, human.Plural(r.problems, "object"), r.firstProblem)
	}
	return result, nil
}
