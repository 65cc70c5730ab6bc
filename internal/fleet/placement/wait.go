// Package placement sums up how long work waited for a scheduler: from when it
// could run until resources were reserved for it. It does no I/O.
package placement

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
)

// Class is what waits can be grouped by.
type Class struct {
	// Source is the scheduler or record. Two can tell of the same wait, so they are never added.
	Source string
	// Type is the kind of work, and Model that of its accelerators. An empty text is not known.
	Type, Model                            string
	Cluster, Account, User, Partition, QOS string
	Namespace, Queue                       string
	// Accelerators is how many were asked for, or UnknownSize.
	Accelerators int
}

// UnknownSize is the Accelerators of work whose request is not known.
const UnknownSize = -1

// Outcome is how a wait stands. A later outcome replaces an earlier one.
type Outcome uint8

// The outcomes.
const (
	// Held work could not run yet: it awaits a dependency, a gate or a begin time.
	Held Outcome = iota
	Waiting
	// Abandoned work was cancelled while it waited.
	Abandoned
	Placed
)

// Wait is one piece of work's wait, or that of some tasks of an array.
type Wait struct {
	*Class
	// ID tells it from the source's other waits.
	ID      string
	Outcome Outcome
	// Ready is when it could first run, and Until when it was placed, given up or last seen.
	Ready, Until event.Time
}

// MaxWait is the longest that is believed.
const MaxWait = 365 * 24 * time.Hour

// Replaces reports whether w is a later copy of the same wait than other.
func (w Wait) Replaces(other Wait) bool { return w.compare(other) > 0 }

// compare puts a copy that knows more of the class after one that knows less, and is otherwise alike.
func (w Wait) compare(other Wait) int {
	order := cmp.Or(cmp.Compare(w.Outcome, other.Outcome), cmp.Compare(w.Until, other.Until), cmp.Compare(w.Ready, other.Ready))
	if order != 0 || w.Class == other.Class {
		return order
	}
	byTexts := slices.CompareFunc(w.texts(), other.texts(), func(a, b *string) int { return cmp.Compare(*a, *b) })
	return cmp.Or(byTexts, cmp.Compare(w.Accelerators, other.Accelerators))
}

func (c *Class) texts() []*string {
	return []*string{&c.Source, &c.Account, &c.User, &c.Cluster, &c.QOS, &c.Partition, &c.Model, &c.Type, &c.Namespace, &c.Queue}
}

// IsSameAs reports whether two tell of the same wait. Ids repeat across clusters.
func (w Wait) IsSameAs(other Wait) bool {
	mayShareCluster := w.Cluster == other.Cluster || w.Cluster == "" || other.Cluster == ""
	return w.ID == other.ID && w.Source == other.Source && mayShareCluster
}

// Histogram is one series of a scheduler's own metrics, in one life of its process.
type Histogram struct {
	Class
	ID string
	// Time is zero if not known.
	Time event.Time
	// Counts are cumulative. There is one for each of the rising BoundsMS, and one more for all.
	// A series that has only a backlog has none.
	BoundsMS, Counts []float64
	// SumMS is nil where the source's sum is not a measurement.
	SumMS *float64
	// Backlog is how much work was waiting; nil if not known.
	Backlog *float64
}

func (h *Histogram) total() float64 {
	if len(h.Counts) == 0 {
		return 0
	}
	return h.Counts[len(h.Counts)-1]
}

// Replaces reports whether h is a later scrape of the same series than other.
func (h *Histogram) Replaces(other *Histogram) bool {
	none := new(-1.0)
	return cmp.Or(cmp.Compare(h.total(), other.total()), cmp.Compare(h.Time, other.Time),
		slices.Compare(h.Counts, other.Counts), cmp.Compare(*cmp.Or(h.Backlog, none), *cmp.Or(other.Backlog, none))) > 0
}

// Classes hands out one shared copy of each Class. Its zero value is ready for use.
type Classes struct{ all map[Class]*Class }

// Share copies the texts of a class that is new.
func (c *Classes) Share(class Class) *Class {
	shared := c.all[class]
	if shared == nil {
		if c.all == nil {
			c.all = map[Class]*Class{}
		}
		shared = new(class)
		for _, text := range shared.texts() {
			*text = strings.Clone(*text)
		}
		c.all[*shared] = shared
	}
	return shared
}
