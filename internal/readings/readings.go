// Package readings holds what a job's sources tell besides its events: its
// workers' statistics, and its scheduler's waits and node events.
package readings

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"chiphours/internal/fleet"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/workers"
)

// Set keeps one copy of each thing, so order and repeats do not matter. Its
// zero value is empty.
type Set struct {
	snapshots  map[workers.Process]*workers.Snapshot
	histograms map[key]*placement.Histogram
	waits      []placement.Wait
	// places indexes waits by a hash of their IDs. With no pointers in it, a million cost the collector nothing.
	places map[uint64]int32

	outages map[eventKey]fleet.Outage
	sizes   map[eventKey]fleet.Size
}

type key struct{ source, id string }

// AddSnapshot keeps none of the snapshot's maps or slices.
func (s *Set) AddSnapshot(snapshot *workers.Snapshot) {
	held := s.snapshots[snapshot.Process]
	if held == nil {
		held = &workers.Snapshot{Process: snapshot.Process}
		if s.snapshots == nil {
			s.snapshots = map[workers.Process]*workers.Snapshot{}
		}
		s.snapshots[snapshot.Process] = held
	}
	held.Absorb(snapshot)
}

// AddHistogram keeps h, which must not be changed afterwards.
func (s *Set) AddHistogram(h *placement.Histogram) {
	if s.histograms == nil {
		s.histograms = map[key]*placement.Histogram{}
	}
	if held := s.histograms[key{h.Source, h.ID}]; held == nil || h.Replaces(held) {
		s.histograms[key{h.Source, h.ID}] = h
	}
}

var seed = maphash.MakeSeed()

// ExpectWaits makes room for the first n.
func (s *Set) ExpectWaits(n int) {
	if s.places == nil {
		s.places = make(map[uint64]int32, n)
		s.waits = make([]placement.Wait, 0, n)
	}
}

// AddWait adds a wait, or a later copy of one.
func (s *Set) AddWait(w placement.Wait) {
	s.ExpectWaits(0)
	for hash := maphash.String(seed, w.ID) - maphash.String(seed, w.Source); ; hash++ {
		i, taken := s.places[hash]
		if !taken {
			s.places[hash] = int32(len(s.waits))
			s.waits = append(s.waits, w)
			return
		} else if held := &s.waits[i]; held.IsSameAs(w) {
			if w.Replaces(*held) {
				*held = w
			}
			return
		}
	}
}

// Take moves all of other into s.
func (s *Set) Take(other *Set) {
	if other.Len() > s.Len() {
		*s, *other = *other, *s
	}
	for process, snapshot := range other.snapshots {
		if s.snapshots != nil && s.snapshots[process] == nil {
			s.snapshots[process] = snapshot
		} else {
			s.AddSnapshot(snapshot)
		}
	}
	for _, h := range other.histograms {
		s.AddHistogram(h)
	}
	for _, w := range other.waits {
		s.AddWait(w)
	}
	s.addNodeEvents(other)
	*other = Set{}
}

// Len counts the snapshots, histograms, waits, outages and sizes.
func (s *Set) Len() int {
	return len(s.snapshots) + len(s.histograms) + len(s.waits) + len(s.outages) + len(s.sizes)
}

// Snapshots returns the merged snapshot of each process, in a fixed order. They must not be changed.
func (s *Set) Snapshots() []*workers.Snapshot {
	return slices.SortedFunc(maps.Values(s.snapshots), func(a, b *workers.Snapshot) int {
		return cmp.Or(strings.Compare(a.Worker, b.Worker), cmp.Compare(a.Role, b.Role), strings.Compare(a.Source, b.Source), strings.Compare(a.Life, b.Life))
	})
}

// Histograms returns the latest scrape of each series, in a fixed order.
func (s *Set) Histograms() []*placement.Histogram {
	return slices.SortedFunc(maps.Values(s.histograms), func(a, b *placement.Histogram) int {
		return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.ID, b.ID))
	})
}

// Waits must not be changed.
func (s *Set) Waits() []placement.Wait { return s.waits }
