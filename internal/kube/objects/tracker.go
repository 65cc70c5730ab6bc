// Package objects makes a scheduler's records of Kubernetes objects: pods, their owners, Kueue's workloads and nodes.
//
// Each pod and owner becomes a segment that holds only what that object has shown. Which pods are one attempt is left
// to package gang, which sees all of a job's segments wherever they came from. So any mix of earlier, later, repeated
// and partial copies adds up to the same job, and a Tracker that starts afresh needs to remember nothing.
package objects

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/segment"
)

// Options say where the objects come from.
type Options struct {
	// Source needs only its File, which reports cite.
	Source segment.Source
	// Cluster is the cluster's name for itself, and ClusterLabel the user's. Both may be empty.
	Cluster, ClusterLabel string
}

func (o *Options) cluster() string { return cmp.Or(o.ClusterLabel, o.Cluster) }

// A Tracker takes objects one at a time, as they change. It keeps what their later states no longer show, such as a
// container's earlier failures. It is not safe for concurrent use.
type Tracker struct {
	options Options
	records map[recordKey]*record
	nodes   map[string]*node
	// nodesByName has the newest of each name.
	nodesByName map[string]*node
	claims      map[claimKey]counts
	// goneClaims have been deleted, but pods that are not yet counted may name them.
	goneClaims []claimKey
	added      uint32
	latest     event.Time

	// list is the one that is being read, or nil, and beforeList is latest at its start. dump has the lists before it.
	list, dump *dump
	beforeList event.Time
}

type recordKey struct{ kind, id string }

// NewTracker returns one that has seen nothing.
func NewTracker(options Options) *Tracker {
	return &Tracker{
		options: options, records: map[recordKey]*record{}, claims: map[claimKey]counts{},
		nodes: map[string]*node{}, nodesByName: map[string]*node{},
	}
}

const (
	podKind  = "Pod"
	nodeKind = "Node"
)

// Kinds are those that a Tracker reads. It passes over any other.
var Kinds = slices.Concat([]string{podKind, nodeKind, segment.KueueWorkload, claimKind, templateKind}, ownerKinds)

// Add takes an object's JSON, as it is now. kind serves for one that does not give its own, as in the API's lists.
// It keeps no part of data, and after an error it is as it was.
func (t *Tracker) Add(kind string, data []byte) error {
	_, err := t.add(kind, data)
	return err
}

// Delete takes the last state of an object that has gone. What was still running then was cancelled at that time,
// unless the state shows better. With no time, it is the latest that any object has shown.
func (t *Tracker) Delete(kind string, data []byte, at event.Time) error {
	remove, err := t.add(kind, data)
	if remove != nil {
		remove(cmp.Or(at, t.latest))
	}
	return err
}

// Latest returns the latest instant that any object has shown, which stands for when a dump was made.
func (t *Tracker) Latest() event.Time { return t.latest }

// An updater is the JSON of an object that has a record.
type updater interface {
	latest() event.Time
	update(*record)
}

func (t *Tracker) add(kind string, data []byte) (remove func(event.Time), err error) {
	var h header
	err = json.Unmarshal(data, &h)
	if kind = cmp.Or(h.Kind, kind); kind == "" {
		kind = kindByShape(data)
	}
	isOtherWorkload := kind == segment.KueueWorkload && h.APIVersion != "" && !strings.HasPrefix(h.APIVersion, "kueue.")
	if !slices.Contains(Kinds, kind) || isOtherWorkload {
		if h.APIVersion == "v1" && kindByShape(data) != "" { // no other kind of the core API has their fields
			return nil, fmt.Errorf("%s has the fields of a %s, but the kind %q", clip(string(h.Metadata.Name)), kindByShape(data), clip(kind))
		}
		return nil, nil
	}
	m := &h.Metadata
	var object any
	switch kind {
	case nodeKind:
		object = &nodeObject{}
	case claimKind, templateKind:
		object = &claim{}
	case podKind:
		object = &pod{metadata: m}
	case segment.KueueWorkload:
		object = &workload{metadata: m}
	default:
		object = &owner{metadata: m}
	}
	if err = cmp.Or(err, json.Unmarshal(data, object)); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", strings.TrimSpace(kind+" "+clip(string(m.Name))), err)
	}
	t.added++
	t.latest = max(t.latest, m.latest())
	switch object := object.(type) {
	case *nodeObject:
		return t.addNode(m, object).remove, nil
	case *claim:
		key := claimKey{kind, string(m.Namespace), string(m.Name)}
		// One that has been given back no longer says what it had.
		if _, isKnown := t.claims[key]; !isKnown || kind == templateKind || object.Status.Allocation != nil {
			t.claims[key] = object.counts()
		}
		return func(event.Time) { t.goneClaims = append(t.goneClaims, key) }, nil
	default:
		return t.addRecord(kind, m, object.(updater)).remove, nil
	}
}

// kindByShape tells a pod or a node that a client has taken from one of the API's lists. It is empty for anything else.
func kindByShape(data []byte) string {
	var shape struct {
		Spec   struct{ Containers []struct{} }
		Status struct{ NodeInfo *struct{} }
	}
	_ = json.Unmarshal(data, &shape) // what does not fit is of another kind
	switch {
	case len(shape.Spec.Containers) > 0:
		return podKind
	case shape.Status.NodeInfo != nil:
		return nodeKind
	default:
		return ""
	}
}

func (t *Tracker) addNode(m *metadata, object *nodeObject) *node {
	n := t.nodes[m.id()]
	if n == nil {
		n = &node{name: clip(string(m.Name)), created: m.Created.time()}
		t.nodes[m.id()] = n
	}
	if other := t.nodesByName[n.name]; other == nil || other.created <= n.created {
		t.nodesByName[n.name] = n
	}
	t.see(&n.presence, scope{kind: nodeKind}, max(m.latest(), object.Status.Conditions.latest()))
	n.update(m, object, t.latest)
	return n
}

func (t *Tracker) addRecord(kind string, m *metadata, object updater) *record {
	key := recordKey{kind, m.id()}
	r := t.records[key]
	if r == nil {
		r = &record{kind: kind, name: clip(string(m.Name)), created: m.Created.time(), isOpen: true}
		r.Namespace = clip(string(m.Namespace))
		r.UID = key.id
		t.records[key] = r
	}
	t.see(&r.presence, scope{kind, r.Namespace}, max(m.latest(), object.latest()))
	r.queue = m.queue()
	object.update(r)
	return r
}

// Told is what the objects have shown so far. All of it may be sent again, and in any order.
type Told struct {
	// Segments has one for each pod and owner that is a job's. Its key stays while only its heartbeat moves on, and is
	// new when it says more. A segment that the new one replaces may be left on a server, or be withdrawn once that
	// has the new one, if this Tracker made both.
	Segments []*segment.Segment
	Waits    []placement.Wait
	// Sizes has one for each node with accelerators.
	Sizes   []fleet.Size
	Outages []fleet.Outage
	// Warnings are the same text for the same matter, however often it is told.
	Warnings []string
	// Running counts the pods that hold accelerators, and Unordered the waits that were left out for their times.
	Running, Unordered int
}

// Tell returns what has been seen, with all that is not over or deleted lasting until asOf.
func (t *Tracker) Tell(asOf event.Time) (told Told) {
	unknownKinds := map[string]bool{}
	hasUncounted := false
	records := slices.SortedFunc(maps.Values(t.records), func(a, b *record) int { return cmp.Compare(a.line, b.line) })
	for _, r := range records {
		held := t.count(r.Namespace, r.request, t.nodesByName[r.Node])
		if held.Model != "" || held.isKnown && r.held.Model == "" {
			r.held = held
		}
		for _, w := range r.waits {
			if wait, isInOrder := r.placement(w, &t.options, asOf); isInOrder {
				told.Waits = append(told.Waits, wait)
			} else {
				told.Unordered++
			}
		}
		if !r.isJob || r.created == 0 || len(r.facts) == 0 {
			continue
		}
		told.Segments = append(told.Segments, r.segment(&t.options, asOf))
		if r.kind != podKind {
			continue
		}
		hasUncounted = hasUncounted || !r.held.isKnown
		if !isKnownOwner(r.owner.Kind) {
			unknownKinds[r.owner.Kind] = true
		}
		if r.isOpen && r.goneAt == 0 && r.Node != "" && !r.request.isEmpty() {
			told.Running++
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.nodes)) {
		t.nodes[id].tell(&told, t.options.cluster(), asOf)
	}
	for _, kind := range slices.Sorted(maps.Keys(unknownKinds)) {
		told.Warnings = append(told.Warnings, fmt.Sprintf(
			"the owner kind %s is not known, so the pods of each %[1]s are taken for one job, with no word from its own status", kind))
	}
	if hasUncounted {
		told.Warnings = append(told.Warnings, "the accelerators of some pods are not known, since they have a part of a "+
			"card, a resource of an unknown name, or a claim; for claims, list resourceclaims and resourceclaimtemplates too")
	}
	return told
}

func isKnownOwner(kind string) bool {
	isByLabel := slices.Contains([]string{"", "Deployment", "LeaderWorkerSet", "PodGroup"}, kind)
	return isByLabel || slices.Contains(ownerKinds, kind) || slices.Contains(jobKinds, kind) || slices.Contains(serviceKinds, kind)
}

// Forget lets go of the objects that have been deleted. Call it once what Tell gave of them is safe, with no Delete between.
func (t *Tracker) Forget() {
	maps.DeleteFunc(t.records, func(_ recordKey, r *record) bool { return r.goneAt != 0 })
	isGone := func(_ string, n *node) bool { return n.goneAt != 0 }
	maps.DeleteFunc(t.nodes, isGone)
	maps.DeleteFunc(t.nodesByName, isGone)
	for _, key := range t.goneClaims {
		delete(t.claims, key)
	}
	t.goneClaims = nil
}
