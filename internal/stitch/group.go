package stitch

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/format"
	"chiphours/internal/format/tfevents"
)

// group is the pieces of one job, or of one stretch of it.
type group struct {
	pieces []*piece
	event.Interval
	name, run string
	launches  []string
	// earliest and latest are the pieces with the first step and with the last.
	earliest, latest *piece
}

func (g *group) add(pieces ...*piece) *group {
	for _, p := range pieces {
		g.pieces = append(g.pieces, p)
		g.name, g.run = cmp.Or(g.name, p.Job), cmp.Or(g.run, p.Run)
		for _, id := range p.Launches {
			if !slices.Contains(g.launches, id) {
				g.launches = append(g.launches, id)
			}
		}
		if p.Start != 0 {
			g.Start, g.End = min(cmp.Or(g.Start, p.Start), p.Start), max(g.End, p.End)
		}
		// Of two that cover the same time, the one added first is the more trusted.
		if p.steps > 0 && (g.earliest == nil || p.stepping.End < g.earliest.stepping.Start) {
			g.earliest = p
		}
		if p.steps > 0 && (g.latest == nil || p.stepping.Start > g.latest.stepping.End) {
			g.latest = p
		}
	}
	return g
}

// completed reports whether the group's last word is a clean end.
func (g *group) completed() bool {
	clean := false
	for _, p := range g.pieces {
		for i := range p.Events {
			if e := &p.Events[i]; e.Time >= g.latest.last.Time && (e.Kind == event.JobEnd || e.Cause.IsNotice()) {
				if clean = e.Cause == event.NoCause; !clean {
					return false
				}
			}
		}
	}
	return clean
}

// best returns the group with the highest score, or nil if every score is nil.
func best(groups []*group, score func(*group) []int64) (winner *group) {
	var top []int64
	for _, g := range groups {
		if s := score(g); s != nil && (winner == nil || slices.Compare(s, top) > 0) {
			winner, top = g, s
		}
	}
	return winner
}

// groupWitnesses puts together the pieces that have the same job name or saw the same steps.
func groupWitnesses(stepping []*piece) (groups []*group) {
	named := map[string]*group{}
	for _, p := range stepping {
		g := named[p.Job]
		if g == nil {
			g = best(groups, func(g *group) []int64 { return witnessScore(g, p) })
		}
		if g == nil {
			g = &group{}
			groups = append(groups, g)
		}
		if g.add(p); g.name != "" {
			named[g.name] = g
		}
	}
	return groups
}

// maxWitnesses bounds the pieces of a group that a new one is compared with, such as one for each rank.
const maxWitnesses = 8

func witnessScore(g *group, p *piece) []int64 {
	if differ(g.name, p.Job) && p.Trust == format.Instrumented || distance(g.Interval, p.Interval) > time.Minute {
		return nil
	}
	compared := 0
	for _, other := range g.pieces {
		if distance(other.stepping, p.stepping) > time.Minute || other.File == p.File {
			continue
		}
		if compared++; compared > maxWitnesses {
			break
		}
		// The runs of a sweep can keep the very same pace.
		sameFormat := other.Format == p.Format
		if len(other.Launches) > 0 && len(p.Launches) > 0 && !shareLaunch(other.Launches, p.Launches) ||
			sameFormat && (!sameFolder(other.File, p.File) || differ(other.Run, p.Run) || differ(other.Job, p.Job)) {
			return nil
		}
		if near := int64(closeness(other.File, p.File)); sameSteps(other, p) {
			return []int64{1, near, -int64(other.last.Time.Sub(p.last.Time).Abs())}
		} else if !sameFormat && other.stepping.Clip(p.stepping).Length() > p.stepping.Length()/2 && contains(other.File, p.File) {
			return []int64{0, near} // one run, whose two logs number the steps differently
		}
	}
	return nil
}

// restartWithin is the longest wait after which a fresh start, or a log with no
// steps, is still taken for the same job.
const restartWithin = 24 * time.Hour

// chain joins each group to the one whose work it takes up.
func chain(groups []*group) (jobs []*group) {
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.earliest.first.Time, b.earliest.first.Time) })
	for _, g := range groups {
		if job := best(jobs, func(job *group) []int64 { return sequelScore(job, g) }); job != nil {
			job.add(g.pieces...)
		} else {
			jobs = append(jobs, g)
		}
	}
	return jobs
}

func sequelScore(job, g *group) []int64 {
	before, after := job.latest, g.earliest
	if differ(job.name, g.name) || before.Format == after.Format && differ(before.Run, after.Run) || after.first.Time < before.last.Time {
		return nil
	}
	near, gap := int64(closeness(before.File, after.File)), g.Start.Sub(job.End)
	if resume := after.resume(); resume > max(job.earliest.resume(), 1) {
		// A log can lose its last lines, and a table or event file its last minutes.
		unlogged := 2*max(before.stride(), after.stride()) + max(before.last.Step-before.first.Step, 0)/10 + 1
		related := before.Run != "" && before.Run == after.Run || shareLaunch(job.launches, g.launches)
		if resume > before.last.Step+unlogged && !related {
			return nil
		}
		return []int64{1, near, -int64(gap)}
	}
	// Only a job that died before its first checkpoint starts again from nothing.
	sameSetUp := before.Format == after.Format && !differ(before.TotalSteps, after.TotalSteps) && !differ(before.accelerators(), after.accelerators())
	samePlace := shareLaunch(job.launches, g.launches) || sameFolder(before.File, after.File) &&
		(before.Format == tfevents.FormatName || before.Run != "" && before.Run == after.Run || alike(before.File, after.File))
	reachedTotal := before.TotalSteps > 0 && before.last.NextStep() >= before.TotalSteps
	if !sameSetUp || !samePlace || gap > restartWithin || reachedTotal || job.completed() {
		return nil
	}
	return []int64{0, near, -int64(gap)}
}

// attach gives each piece with no steps to the job that it belongs to, and
// returns the jobs with a new one for each program that fits none.
func attach(jobs []*group, stepless []*piece) (all []*group, strays []*piece) {
	slices.SortStableFunc(stepless, func(a, b *piece) int { return cmp.Compare(a.Start, b.Start) })
	stepping := len(jobs)
	for _, p := range stepless {
		if job := best(jobs, func(job *group) []int64 { return attachScore(job, p) }); job != nil {
			job.add(p)
		} else if p.Job != "" || stepping == 0 || p.has(event.JobStart) && p.Format != tfevents.FormatName {
			jobs = append(jobs, (&group{}).add(p))
		} else {
			strays = append(strays, p)
		}
	}
	return jobs, strays
}

func attachScore(job *group, p *piece) []int64 {
	apart := distance(job.Interval, p.Interval)
	var near int
	var sameStem, sameFormat, samePlace bool
	for _, other := range job.pieces {
		near = max(near, closeness(other.File, p.File))
		sameStem = sameStem || stem(other.File) == stem(p.File)
		sameFormat = sameFormat || other.Format == p.Format
		samePlace = samePlace || contains(other.File, p.File) || alike(other.File, p.File)
		if other.Format == p.Format && differ(other.Run, p.Run) {
			return nil
		}
	}
	var certainty int64
	switch {
	case p.Job != "" && p.Job == job.name:
		certainty = 3
	case differ(p.Job, job.name):
		// Orbax and chiphours run can be given a name of their own for the same work.
		if apart > 0 || !samePlace || sameFormat && p.has(event.JobStart) {
			return nil
		}
	case shareLaunch(job.launches, p.Launches):
		certainty = 2
	case sameStem && (apart <= restartWithin || p.Start == 0):
		certainty = 1
	case p.Start == 0:
	case apart > restartWithin || apart > 0 && !samePlace:
		return nil
	case p.Start.Sub(job.End) > time.Minute && job.latest != nil && job.completed():
		return nil
	case len(p.Launches) > 0 && slices.ContainsFunc(job.pieces, func(other *piece) bool {
		return len(other.Launches) > 0 && distance(other.stepping, p.Interval) == 0
	}):
		return nil // another allocation, at the same time
	}
	return []int64{certainty, int64(near), -int64(apart)}
}

// attachAllocations gives the scheduler's records to the jobs that ran in them, and counts the rest.
func attachAllocations(jobs []*group, allocations []*piece) (unused int) {
	byLaunch := map[string][]*group{}
	for _, job := range jobs {
		for _, id := range job.launches {
			byLaunch[id] = append(byLaunch[id], job)
		}
	}
	var rest []*piece
	for _, a := range allocations {
		var owners []*group
		for _, id := range a.Launches {
			owners = append(owners, byLaunch[id]...)
		}
		// Slurm's ids wrap around, and an allocation that ran several jobs belongs to none.
		owners = slices.DeleteFunc(slices.Compact(owners), func(job *group) bool {
			return a.Start != 0 && distance(job.Interval, a.Interval) > 30*restartWithin
		})
		if len(owners) == 1 {
			owners[0].add(a)
		} else {
			rest = append(rest, a)
		}
	}
	for _, job := range jobs {
		if len(job.launches) == 0 {
			rest = job.takeByTime(rest)
		}
		rest = job.takeByTitle(rest)
	}
	return len(rest)
}

// takeByTime serves logs that name no allocation. A start belongs to the one
// that began last before it, if that was recent and no other was as close.
func (g *group) takeByTime(allocations []*piece) []*piece {
	for _, at := range g.startTimes() {
		var fitting []int
		for i, a := range allocations {
			running := a.End >= at || !a.has(event.JobEnd)
			if a.Start != 0 && a.Start.Sub(at) <= time.Second && at.Sub(a.Start) <= maxLaunchTime && running {
				fitting = append(fitting, i)
			}
		}
		if len(fitting) == 1 {
			g.add(allocations[fitting[0]])
			allocations = slices.Delete(allocations, fitting[0], fitting[0]+1)
		}
	}
	return allocations
}

func (g *group) startTimes() (times []event.Time) {
	for _, p := range g.pieces {
		times = append(times, p.Start)
		var previous event.Event
		for _, e := range p.Events {
			if e.Kind == event.JobStart || e.IsStep() && previous.Time != 0 && e.Step < previous.Step && e.Time.Sub(previous.Time) > time.Minute {
				times = append(times, e.Time)
			}
			if e.IsStep() {
				previous = e
			}
		}
	}
	return times
}

// takeByTitle adds the other lives of the job's allocations, and those of the
// same name that fill a gap in it: attempts that left no log.
func (g *group) takeByTitle(allocations []*piece) []*piece {
	var own []*piece
	for _, p := range g.pieces {
		if p.Trust == format.Scheduler {
			own = append(own, p)
		}
	}
	return slices.DeleteFunc(allocations, func(a *piece) bool {
		requeue := slices.ContainsFunc(own, func(p *piece) bool { return shareLaunch(p.Launches, a.Launches) })
		fillsGap := a.Title != "" && a.Start > g.Start && a.End < g.End &&
			slices.ContainsFunc(own, func(p *piece) bool { return p.Title == a.Title }) &&
			!slices.ContainsFunc(g.pieces, func(p *piece) bool {
				return p.Trust != format.Instrumented && p.Clip(a.Interval).Length() > 0
			})
		if requeue || fillsGap {
			g.add(a)
		}
		return requeue || fillsGap
	})
}
