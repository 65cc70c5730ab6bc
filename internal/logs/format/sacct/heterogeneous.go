package sacct

import (
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
)

// components adds up the rows of heterogeneous jobs, such as 16+0 and 16+1, which need not be neighbours.
type components struct {
	// jobs are in order of their first rows. A job has one for each requeue.
	jobs  []*Allocation
	byKey map[componentKey]*Allocation
	// seen counts the rows of each component.
	seen map[componentKey]int
}

type componentKey struct {
	cluster, id string
	requeues    int
}

// maxRawIDs is how many components lend their own ids to the job.
const maxRawIDs = 7

// take reports whether a row is a component's, and then keeps it.
func (c *components) take(a *Allocation) bool {
	leader, offset, _ := strings.Cut(a.ID, "+")
	if offset == "" || strings.HasSuffix(offset, "+") { // sacct ends what it cuts short with a plus
		return false
	}
	if c.seen == nil {
		c.seen = map[componentKey]int{}
		c.byKey = map[componentKey]*Allocation{}
	}
	row := componentKey{cluster: a.Cluster, id: a.ID}
	key := componentKey{a.Cluster, leader, c.seen[row]}
	c.seen[row]++
	job := c.byKey[key]
	if job == nil {
		job = new(*a)
		job.ID = leader + "+0"
		job.RawID = leader
		c.byKey[key] = job
		c.jobs = append(c.jobs, job)
	} else {
		job.addComponent(a)
	}
	if a.RawID != "" && a.RawID != leader && len(job.OtherIDs) < maxRawIDs {
		job.OtherIDs = append(job.OtherIDs, a.RawID)
	}
	return true
}

// addComponent leaves the job running while any component is, and otherwise gives it the most telling outcome.
func (a *Allocation) addComponent(other *Allocation) {
	a.Cards.AddAll(other.Cards, 1)
	if other.Requested != placement.UnknownSize {
		a.Requested = max(a.Requested, 0) + other.Requested
	}
	a.Allocated = a.Allocated || other.Allocated
	a.Counted = a.Counted && other.Counted
	a.Suspended = max(a.Suspended, other.Suspended)
	a.Start = earlier(a.Start, other.Start)
	a.End = max(a.End, other.End)
	if a.Nodes != "" && other.Nodes != "" && a.Nodes != other.Nodes {
		a.Nodes += "," + other.Nodes
	}
	cause, isOver := a.outcome()
	if otherCause, otherOver := other.outcome(); isOver && (!otherOver || otherCause > cause) {
		a.setState(other.State)
	}
}

// earlier passes over a time that is not known.
func earlier(a, b event.Time) event.Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
