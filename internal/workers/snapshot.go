// Package workers merges the statistics of many workers. It does no I/O.
package workers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"chiphours/internal/event"
)

// Role says whose figures a snapshot holds.
type Role string

// The roles.
const (
	Worker      Role = "worker"
	Coordinator Role = "coordinator"
	// Merged is a total over workers that their own system has made.
	Merged Role = "merged"
)

// Process is one life of a worker, as one source tells it.
type Process struct {
	Worker string
	Role   Role
	// Source is who measured. Two sources tell of the same time, so their figures are never added.
	Source string
	// Life differs after each restart, when the running totals begin again.
	Life string
}

// Snapshot is a process's figures at one time.
type Snapshot struct {
	Process
	Host string
	// WorldSize is how many ranks its job has; zero if not known.
	WorldSize int
	// Time is zero if not known.
	Time  event.Time
	Stats map[string]float64
	// Hitters has each name once. Cut says that there may have been more.
	Hitters []Hitter
	Cut     bool
	// States are in order of time.
	States []State
	// Error says why there are no figures.
	Error string
}

// Hitter is the time spent under one name.
type Hitter struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	Count   float64 `json:"count"`
}

// State is a state that a coordinator was seen in. Its Time is zero if not known.
type State struct {
	Time event.Time
	Name string
}

// Absorb folds in another snapshot of the same process, and keeps none of its
// memory. The result does not depend on order or repeats. A running total is the
// highest seen, which survives a source that zeroes it at the end.
func (s *Snapshot) Absorb(other *Snapshot) {
	s.WorldSize = max(s.WorldSize, other.WorldSize)
	if s.Stats == nil {
		s.Stats = make(map[string]float64, len(other.Stats))
		s.Error = other.Error
	}
	age := cmp.Compare(other.Time, s.Time)
	switch age {
	case 1:
		maps.DeleteFunc(s.Stats, func(name string, _ float64) bool { return Describe(name).Kind.isLevel() })
		s.Time = other.Time
		s.Host = other.Host
		s.Cut = other.Cut
		s.Error = other.Error
	case 0: // a block that was half written is later read whole
		s.Host = max(s.Host, other.Host)
		s.Cut = s.Cut || other.Cut
		s.Error = min(s.Error, other.Error)
	}
	for name, value := range other.Stats {
		if age >= 0 || !Describe(name).Kind.isLevel() {
			s.Stats[name] = max(s.Stats[name], value)
		}
	}
	s.Hitters = combine(s.Hitters, other.Hitters, func(a, b float64) float64 { return max(a, b) })
	if len(other.States) > 0 {
		s.States = append(s.States, other.States...)
		slices.SortFunc(s.States, func(a, b State) int { return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.Name, b.Name)) })
		s.States = slices.Compact(s.States)
	}
}

// combine joins more into table, by name. A later table of the same process mostly begins as the earlier one did.
func combine(table, more []Hitter, join func(a, b float64) float64) []Hitter {
	same := 0
	for ; same < min(len(table), len(more)) && table[same].Name == more[same].Name; same++ {
		table[same].join(more[same], join)
	}
	if same == len(table) || same == len(more) {
		return append(table, more[same:]...)
	}
	places := make(map[string]int, len(table)-same)
	for i := same; i < len(table); i++ {
		places[table[i].Name] = i
	}
	for _, h := range more[same:] {
		if i, found := places[h.Name]; found {
			table[i].join(h, join)
		} else {
			table = append(table, h)
		}
	}
	return table
}

func (h *Hitter) join(other Hitter, join func(a, b float64) float64) {
	h.Seconds, h.Count = join(h.Seconds, other.Seconds), join(h.Count, other.Count)
}

// Distinct adds up the rows that have one name, as two long names that were cut may.
func Distinct(table []Hitter) (distinct []Hitter) {
	places := map[string]int{}
	for _, h := range table {
		if i, found := places[h.Name]; found {
			distinct[i].join(h, add)
		} else {
			places[h.Name] = len(distinct)
			distinct = append(distinct, h)
		}
	}
	return distinct
}
