package readings

import (
	"cmp"
	"maps"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// eventKey tells node events apart as Slurm's database does. A whole cluster's size has no node.
type eventKey struct {
	cluster, node string
	start         event.Time
}

// AddOutage adds an outage, or another copy of one.
func (s *Set) AddOutage(outage fleet.Outage) {
	if s.outages == nil {
		s.outages = map[eventKey]fleet.Outage{}
	}
	k := eventKey{outage.Cluster, outage.Node, outage.Start}
	if held, isKnown := s.outages[k]; isKnown {
		outage = held.Merge(outage)
	}
	s.outages[k] = outage
}

// AddSize adds a size, or another copy of one. The one that has ended knows more.
func (s *Set) AddSize(size fleet.Size) {
	if s.sizes == nil {
		s.sizes = map[eventKey]fleet.Size{}
	}
	k := eventKey{size.Cluster, size.Node, size.Start}
	held, isKnown := s.sizes[k]
	if isKnown && size.Node != "" {
		s.sizes[k] = held.Merge(size)
	} else if !isKnown || cmp.Or(cmp.Compare(held.End, size.End), cmp.Compare(size.Accelerators, held.Accelerators)) > 0 {
		s.sizes[k] = size
	}
}

func (s *Set) addNodeEvents(other *Set) {
	for _, outage := range other.outages {
		s.AddOutage(outage)
	}
	for _, size := range other.sizes {
		s.AddSize(size)
	}
}

// Outages are in order of cluster, node and start.
func (s *Set) Outages() []fleet.Outage {
	return slices.SortedFunc(maps.Values(s.outages), fleet.CompareOutages)
}

// Sizes are in order of cluster and start.
func (s *Set) Sizes() []fleet.Size {
	return slices.SortedFunc(maps.Values(s.sizes), func(a, b fleet.Size) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Node, b.Node))
	})
}
