// Package gang makes a job's allocations of the records of its Kubernetes pods and their owners. It is pure, and neither
// the order of the records nor their repeats matter.
//
// An allocation lasts for as long as any pod holds accelerators. A failure within it, after which a container or a pod
// takes the place of the one that failed, begins another attempt.
package gang

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// Job is what the records say.
type Job struct {
	// Allocations are in order of time.
	Allocations []*Allocation
	// Queue is the one that it was submitted to, or empty.
	Queue    string
	Warnings []string
	// waits are in order, and in no allocation. first is the oldest object.
	waits []wait
	first *object
}

// Allocation is a time in which some of the job's pods were bound.
type Allocation struct {
	// Identity is that of its first pod, and ID that pod's uid.
	*segment.Identity
	ID string
	event.Interval
	// Attempts fill it.
	Attempts []*Attempt
	// Levels say what it held from each change on.
	Levels []Level
	// IsUncounted says that the accelerators of some pod are not known.
	IsUncounted bool
	// IsLast is false for one that a later one shows to be over, though its pods were last seen running.
	IsLast bool

	// stays are in order of start. until is the start of the next allocation, or Forever.
	stays []*stay
	until event.Time
}

// Attempt runs until the next begins, or its allocation ends.
type Attempt struct {
	event.Interval
	// Held is the most that its own pods held at once.
	Held
	Model string
	Nodes []string
	// IsOver says that it is known to have ended, with the Cause. FailedNode is the one that was lost, or empty.
	IsOver     bool
	Cause      event.Cause
	FailedNode string

	// stopped is when its pods had failed, and troubles are those that show its cause.
	stopped  event.Time
	troubles outbreak
}

// Held is some accelerators, and how many cards they come to.
type Held struct {
	Accelerators int32
	Cards        float64
}

// Level is what was held from a time on.
type Level struct {
	From event.Time
	Held
}

// Fold passes over the segments that are no object's. It returns nil if all are.
func Fold(segments []*segment.Segment) *Job {
	objects := objectsOf(segments)
	if len(objects) == 0 {
		return nil
	}
	j := &Job{first: objects[0]}
	holds := slices.ContainsFunc(objects, (*object).mayHold)
	var pods, others []*object
	for _, o := range objects {
		j.Queue = cmp.Or(j.Queue, o.Record.Queue)
		if o.isPod() && (o.mayHold() || !holds) {
			pods = append(pods, o)
		} else {
			others = append(others, o)
		}
	}
	var stays []*stay
	for _, pod := range pods {
		stays = append(stays, pod.stays()...)
	}
	j.allocate(append(stays, j.standIns(pods, others)...))
	for _, a := range j.Allocations {
		a.conclude(a.split(), others)
		a.measure()
	}
	j.findWaits(pods, others)
	j.warnOfRestarts(pods)
	j.warnOfLostPods(objects)
	return j
}

func (j *Job) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.Warnings, text) {
		j.Warnings = append(j.Warnings, text)
	}
}

// standIns returns the stays of owners whose pods have no record. Kueue's are the more exact.
func (j *Job) standIns(pods, others []*object) (stays []*stay) {
	var known []event.Interval
	for _, pod := range pods {
		known = append(known, event.Interval{Start: pod.Submitted, End: pod.seen})
	}
	owners := slices.DeleteFunc(slices.Clone(others), (*object).isPod)
	slices.SortStableFunc(owners, func(a, b *object) int { return cmp.Compare(a.vagueness(), b.vagueness()) })
	for _, owner := range owners {
		for _, s := range owner.stays() {
			isKnown := slices.ContainsFunc(known, func(i event.Interval) bool { return i.Start <= s.End && i.End > s.Start })
			// It may be yet to make the pods that do the work.
			isPreparing := s.isOpen() && slices.ContainsFunc(others, (*object).isPod)
			if isKnown || isPreparing || s.Length() == 0 {
				continue
			}
			stays = append(stays, s)
			known = append(known, s.Interval)
			j.warn("no pod of %s %s has a record for some of its time, so its own stands in, "+
				"which may count time for which the pods were pending", owner.Record.Kind, owner.NameHint)
		}
	}
	return stays
}

// vagueness ranks owners by how little they say.
func (o *object) vagueness() int {
	switch {
	case o.Record.Kind == segment.KueueWorkload:
		return 0
	case !o.Record.Uncounted:
		return 1
	default:
		return 2
	}
}

// seenTogether is how far apart the pods that still run may have been seen.
const seenTogether = 2 * time.Minute

func (j *Job) allocate(stays []*stay) {
	slices.SortStableFunc(stays, func(a, b *stay) int { return cmp.Compare(a.Start, b.Start) })
	var latest event.Time
	for _, s := range stays {
		latest = max(latest, s.End)
	}
	var a *Allocation
	for _, s := range stays {
		if s.isOpen() && latest.Sub(s.End) <= seenTogether && !isReplaced(s, stays) {
			s.End = latest
		}
		if a == nil || s.Start >= a.End && s.Start > a.Start {
			if a != nil {
				a.until = s.Start
				a.IsLast = false
			}
			a = &Allocation{Identity: s.Identity, ID: s.Kube.UID, Interval: s.Interval, IsLast: true, until: event.Forever}
			if !s.isPod() {
				a.ID += "@" + s.Start.String()
			}
			j.Allocations = append(j.Allocations, a)
		}
		a.End = max(a.End, s.End)
		a.IsUncounted = a.IsUncounted || s.Record.Uncounted && s.asked.Accelerators == 0
		a.stays = append(a.stays, s)
	}
}

// isReplaced reports whether the last of some stays is of a pod that was made since an open one was seen.
func isReplaced(s *stay, stays []*stay) bool { return stays[len(stays)-1].Submitted > s.End }

// measure finds what was held, and on which nodes.
func (a *Allocation) measure() {
	a.Levels = levelsOf(a.stays, a.Interval)
	var active []*stay
	rest := a.stays
	for i, attempt := range a.Attempts {
		for len(rest) > 0 && (rest[0].Start < attempt.End || i+1 == len(a.Attempts)) {
			active = append(active, rest[0])
			rest = rest[1:]
		}
		// A pod of the attempt before may be slow to go.
		isLeftOver := func(s *stay) bool {
			notices := s.all(event.Fault, event.Program)
			return s.End <= attempt.Start || len(notices) > 0 && notices[0].Time <= attempt.Start
		}
		if i > 0 {
			active = slices.DeleteFunc(active, isLeftOver)
		}
		nodes := map[string]bool{}
		for _, s := range active {
			nodes[s.Kube.Node] = true
			attempt.Model = event.JoinModels(attempt.Model, s.asked.Model)
		}
		delete(nodes, "")
		attempt.Nodes = slices.Sorted(maps.Keys(nodes))
		for _, level := range levelsOf(active, attempt.Interval) {
			if level.Cards > attempt.Cards {
				attempt.Held = level.Held
			}
		}
	}
}

// LevelsOf returns the levels that hold in one of its attempts. The first may be from before that.
func (a *Allocation) LevelsOf(attempt *Attempt) []Level {
	after := func(t event.Time) int {
		return sort.Search(len(a.Levels), func(i int) bool { return a.Levels[i].From > t })
	}
	return a.Levels[max(after(attempt.Start)-1, 0):after(attempt.End)]
}

// levelsOf returns one for the start of some bounds, and one for each change within them.
func levelsOf(stays []*stay, bounds event.Interval) []Level {
	var changes []Level
	for _, s := range stays {
		n := s.asked.Accelerators
		cards := float64(n) * cmp.Or(s.asked.CardShare, 1)
		changes = append(changes, Level{max(s.Start, bounds.Start), Held{n, cards}})
		if s.End < bounds.End {
			changes = append(changes, Level{max(s.End, bounds.Start), Held{-n, -cards}})
		}
	}
	slices.SortStableFunc(changes, func(a, b Level) int { return cmp.Compare(a.From, b.From) })
	levels := []Level{{From: bounds.Start}}
	for _, change := range changes {
		if last := levels[len(levels)-1]; change.From > last.From {
			levels = append(levels, Level{change.From, last.Held})
		}
		last := &levels[len(levels)-1]
		last.Accelerators += change.Accelerators
		last.Cards += change.Cards
	}
	return slices.CompactFunc(levels, func(a, b Level) bool { return a.Held == b.Held })
}

func (j *Job) warnOfRestarts(pods []*object) {
	for _, pod := range pods {
		known := max(len(pod.all(event.JobStart, event.Launcher)), 1)
		if int(pod.restarts) > known {
			j.warn("the containers of pod %s restarted %d times, and its records show only the last %d",
				pod.Kube.Pod, pod.restarts, known)
			return
		}
	}
}

// warnOfLostPods points out the failures that an owner counts, and whose pods had been deleted before they were listed.
func (j *Job) warnOfLostPods(objects []*object) {
	counted := 0
	shown := 0
	hasPods := false
	for _, o := range objects {
		if !o.isPod() {
			counted = max(counted, int(o.restarts))
			continue
		}
		hasPods = true
		if len(o.all(event.Fault, event.Program)) > 0 || slices.ContainsFunc(o.events, isFailure) {
			shown += 1 + int(o.restarts)
		}
	}
	if hasPods && counted > shown {
		j.warn("the status of %s counts failures (%d) of which its pods show only %d, so attempts and hours may be missing",
			j.first.NameHint, counted, shown)
	}
}

func isFailure(e event.Event) bool { return e.Kind == event.JobEnd && e.Cause != event.NoCause }
