package diagnose

import (
	"cmp"

	"chiphours/internal/event"
	"chiphours/internal/hostlist"
)

// Outside is evidence from files that are in no job.
type Outside struct {
	// Clues are those of kernel logs. Shared says that they may be about other jobs.
	Clues  []event.Event
	Shared bool
	// Hangs are what flight-recorder dumps show. Each that a job takes is set to nil.
	Hangs []*Failure
}

// addOutside takes the kernels' clues from about the time that the steps stopped, unless they are of another job's node.
func (c *attemptCase) addOutside(outside Outside) {
	a := c.attempt
	if len(outside.Clues) == 0 || a.Start.Undated() {
		return
	}
	from := cmp.Or(a.LastStepEvent.Time, a.Start).Add(-lag)
	until := a.End.Add(2 * lag)
	if a.LastStep != nil {
		until = until.Add(-c.idle) // what happened while it stood still did not stop it
	}
	// Only the scheduler, or a start from every rank, shows all of a job's nodes.
	allKnown := c.hostList != "" || a.Accelerators > 0 && len(c.started) >= a.Accelerators && !c.nodes()[""]
	for _, e := range outside.Clues {
		if e.Time >= from && e.Time <= until && (c.ranOn(e.Node) || !allKnown && !outside.Shared) {
			c.observations = append(c.observations, observation{e, signOf(e)})
		}
	}
}

func (c *attemptCase) ranOn(node string) bool {
	for own := range c.nodes() {
		if hostName(own) == hostName(node) {
			return true
		}
	}
	hosts, _ := hostlist.Parse(c.hostList) // one that cannot be read holds no node
	return hosts.Contains(hostName(node))
}

// takeHang gives a failure that may be a hang the dumps from its attempt's time.
func (c *attemptCase) takeHang(f *Failure, hangs []*Failure) {
	mayBeHang := f.Sign == event.Hang || f.Kind == Unknown && f.Sign != event.Killed || f.Sign == event.NoSign && c.idle > 0
	for i, hang := range hangs {
		if mayBeHang && hang != nil && hang.Cause.Time >= c.attempt.Start && hang.Cause.Time <= c.attempt.End.Add(silentHang) {
			f.takeDumps(hang)
			hangs[i] = nil
			return
		}
	}
}
