package sacct

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/human"
	"chiphours/internal/logs/format"
	"chiphours/internal/readings"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// waits collects the time from Eligible to Start of each allocation.
type waits struct {
	file string
	// cluster, if set, stands for that of every record.
	cluster string
	set     readings.Set
	zone    *time.Location
	classes placement.Classes
	// pending were not placed. They have their age once it is known when the dump was made.
	pending []placement.Wait
	made    dumpTime
	// These count the records that need a warning.
	cutArrays, badArrays, fromSubmit, unordered, acrossClockChange int
}

// maxExpectedWaits bounds the room that is made on a guess.
const maxExpectedWaits = 4 << 20

func (c *waits) add(a *Allocation) {
	// A requeue keeps the id and resets Submit; ids also wrap around.
	var buffer [len("@4102444800")]byte
	suffix := string(strconv.AppendInt(append(buffer[:0], '@'), int64(cmp.Or(a.Submit, a.Eligible)/1e9), 10))
	id := a.ID
	if strings.HasSuffix(id, "+") { // sacct cut it short
		id = cmp.Or(a.RawID, id)
	}
	local := *a
	// With no zone, only a fall shows the end of summer time.
	falls := a.Start != 0 && a.Start < max(a.Submit, a.Eligible)
	if a.Local && (c.zone != nil || falls) {
		local.convert(c.zone)
	}
	submit := local.Submit
	ready := local.Eligible
	start := local.Start
	end := local.End
	from := cmp.Or(ready, submit)
	waited := from != 0 && start > from
	zoneless := a.Local && c.zone == nil
	if zoneless && waited && (falls && start != a.Start || spansClockChange(from, start)) {
		c.acrossClockChange++
	}
	cause, isOver := a.outcome()
	c.made.note(&local)
	if ready == 0 && (!a.ShowsEligible || start != 0 && start != end) {
		ready = submit
		c.fromSubmit++
	}
	class := placement.Class{
		Source: "slurm", Type: "job", Cluster: clipped(cmp.Or(c.cluster, a.Cluster)), Account: clipped(a.Account),
		User: clipped(a.User), Partition: clipped(a.Partition), QOS: clipped(a.QOS),
		Model: cmp.Or(a.Cards.Model, a.RequestedModel), Accelerators: a.Requested,
	}
	if strings.Contains(a.ID, "_") {
		class.Type = placement.ArrayTask
	}
	w := placement.Wait{Class: c.classes.Share(class), ID: clipped(id) + suffix, Outcome: placement.Placed, Ready: ready, Until: start}
	switch {
	// Older releases give a job that was cancelled in the queue a Start, at its End.
	case isOver && (start == 0 && end != 0 || start != 0 && start == end && cause == event.Cancelled && !a.Allocated):
		w.Outcome, w.Ready, w.Until = placement.Abandoned, min(cmp.Or(ready, end), end), end
	case a.stage == pending || start == 0 && !isOver && submit != 0:
		w.Outcome = placement.Waiting
		if ready == 0 {
			w.Outcome = placement.Held
			w.Ready = submit
		}
		w.Until = w.Ready
	}
	switch {
	case w.Ready == 0 || w.Until < w.Ready || w.Until.Sub(w.Ready) > placement.MaxWait:
		c.unordered++
	case w.Outcome == placement.Placed:
		c.set.AddWait(w)
	default:
		if listed, _, isCut := strings.Cut(id, "..."); isCut { // the last of its numbers may be cut too
			id = listed[:max(strings.LastIndexByte(listed, ','), 0)] + "]"
			c.cutArrays++
		}
		parts, isValid := arrayParts(id)
		if !isValid {
			c.badArrays++
		}
		for _, part := range parts {
			w.ID = clipped(part) + suffix
			c.pending = append(c.pending, w)
		}
	}
}

// clipped copies only what is too long, since there are millions.
func clipped(name string) string {
	if len(name) <= textio.MaxNameBytes {
		return name
	}
	return textio.Clip(name, textio.MaxNameBytes)
}

// spansClockChange looks at the first Sunday night of a wait, which is enough for a warning.
func spansClockChange(from, to event.Time) bool {
	const week, firstSundayNight = event.Time(7 * 24 * time.Hour), event.Time(74 * time.Hour)
	night := (from-firstSundayNight+week-1)/week*week + firstSundayNight
	return night <= to && stamp.MayChangeClocks(night)
}

// arrayParts gives an id such as 123_[4-9,12%2] as one for each run of its tasks, and any other as it is.
func arrayParts(id string) (parts []string, isValid bool) {
	job, list, isArray := strings.Cut(id, "_[")
	if !isArray {
		return []string{id}, true
	}
	list, _, _ = strings.Cut(strings.TrimSuffix(list, "]"), "%")
	var runs []placement.Tasks
	for text := range strings.SplitSeq(list, ",") {
		tasks, isValid := placement.ParseTasks(text)
		if !isValid {
			return []string{id}, false
		}
		if len(runs) == 0 || !extend(&runs[len(runs)-1], tasks) {
			runs = append(runs, tasks)
		}
	}
	for _, run := range runs {
		parts = append(parts, job+"_"+run.String())
	}
	return parts, true
}

// extend reports whether next is one task that goes on from a run at its stride, and then adds it.
func extend(run *placement.Tasks, next placement.Tasks) bool {
	stride := next.First - run.Last
	isRegular := run.First == run.Last || stride == run.Stride && (run.Last-run.First)%stride == 0
	if next.First != next.Last || stride <= 0 || !isRegular {
		return false
	}
	run.Last = next.Last
	run.Stride = stride
	return true
}

func (c *waits) endDump() {
	latest := c.made.latest()
	for _, w := range c.pending {
		if w.Outcome == placement.Waiting && w.Ready > latest { // its begin time has not come
			w.Outcome = placement.Held
		} else if w.Outcome == placement.Waiting {
			w.Until = min(latest, w.Ready.Add(placement.MaxWait))
		}
		c.set.AddWait(w)
	}
	c.pending = nil
	c.made = dumpTime{}
}

func (c *waits) finish(result *format.Result) {
	file := c.file
	if c.set.Len() > 0 {
		result.Readings = append(result.Readings, &format.Readings{Set: &c.set})
	}
	if c.cutArrays > 0 {
		result.Warn("%s: sacct cut the task list of %s short, so some waiting tasks are not counted; print it with: %s",
			file, human.Plural(c.cutArrays, "array"), Command)
	}
	if c.fromSubmit > 0 {
		result.Warn("%s: for %s with no Eligible, the wait runs from Submit and includes dependencies and holds; "+
			"print it with: %s", file, human.Plural(c.fromSubmit, "record"), Command)
	}
	if c.unordered > 0 {
		result.Warn("%s: left out %s with a time missing, or with Start before Eligible; print it with: %s",
			file, human.Plural(c.unordered, "record"), Command)
	}
	if c.acrossClockChange > 0 {
		result.Warn("%s has no time zone, and the clocks may have changed during %s; --timezone settles that",
			file, human.Plural(c.acrossClockChange, "wait"))
	}
	if c.badArrays > 0 {
		result.Warn("%s: the task list of %s is none that Slurm makes, and counts as one task",
			file, human.Plural(c.badArrays, "array"))
	}
}
