package review

import (
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// Extent is what must be known of all the jobs before the first is added.
type Extent struct {
	// Span runs from the first start to the last end. Both are zero if there are no jobs.
	Span event.Interval
	// Recorded runs from the first end in a scheduler's records to their last instant. That is about what their dumps were asked for.
	Recorded event.Interval
	// Clusters are those that the records are of. One may be empty.
	Clusters []string
	Outages  []fleet.Outage
	Sizes    []fleet.Size
}

// Cover widens the extent by a job.
func (e *Extent) Cover(job *fleet.Job) {
	for i := range job.Allocations {
		a := &job.Allocations[i]
		e.Span = e.Span.Cover(a.Interval)
		if a.ID != "" && !job.Unrecorded {
			e.Recorded = e.Recorded.Cover(event.Interval{Start: a.End, End: a.End})
			if !slices.Contains(e.Clusters, a.Cluster) {
				e.Clusters = append(e.Clusters, a.Cluster)
			}
		}
	}
}

// Absorb widens the extent by the jobs that another covers.
func (e *Extent) Absorb(other *Extent) {
	e.Span = e.Span.Cover(other.Span)
	e.Recorded = e.Recorded.Cover(other.Recorded)
	for _, cluster := range other.Clusters {
		if !slices.Contains(e.Clusters, cluster) {
			e.Clusters = append(e.Clusters, cluster)
		}
	}
}
