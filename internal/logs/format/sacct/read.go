package sacct

import (
	"bytes"

	"chiphours/internal/fleet"
	"chiphours/internal/human"
	"chiphours/internal/logs/format"
	"chiphours/internal/stamp"
)

// Read returns a segment for each allocation in text, and their waits. The text may be several dumps, end to end.
func Read(text format.Text) (result format.Result, err error) {
	r := reader{
		text:    text,
		queue:   waits{file: text.File, cluster: text.ClusterLabel, zone: text.Zone},
		records: records{text: text, undated: map[string]int{}, hasAccelerators: text.Dump.CountsAccelerators},
	}
	if text.Wants.Has(format.Allocations) {
		r.records.held = &fleet.Records{}
	}
	if h := findHeader(text.Head); h != nil {
		if rows := int64(bytes.Count(text.Head, []byte("\n"))); text.Wants.Has(format.Waits) {
			r.queue.set.ExpectWaits(int(min(text.Size*rows/int64(len(text.Head)), maxExpectedWaits)))
		}
		r.table = table{dater: dater{dates: stamp.Dates{Order: text.DateOrder}, add: r.add}, endDump: r.endDump}
		err = r.table.read(text, h)
	} else if headerless.Match(text.Head) {
		result.Warn("%s looks like sacct output, but has no header to name its fields; print it with: %s", text.File, Command)
	} else {
		err = readJSON(text, r.add)
	}
	r.endDump()
	r.queue.finish(&result)
	r.records.finish(&result)
	r.warn(&result)
	return result, err
}

// A reader hands each record to those that want it, and keeps what needs a warning.
type reader struct {
	text    format.Text
	table   table
	parts   components
	queue   waits
	records records

	changes stamp.Jumps
	starts  firstStarts
	isCut   bool
	// startless and endless count the records that ran, for a time that they do not give.
	startless, endless int
	runaways           int
	// hasWrongStarts says that some record's Start was its Eligible, which only one that has ended can show.
	hasWrongStarts, hasRunning bool
}

func (r *reader) add(a *Allocation) {
	a.settlePending()
	if !r.parts.take(a) {
		r.addJob(a)
	}
}

func (r *reader) addJob(a *Allocation) {
	r.starts.note(a)
	r.hasWrongStarts = r.hasWrongStarts || a.startIsReckoned
	r.hasRunning = r.hasRunning || a.stage == running
	if r.text.Wants.Has(format.Waits) {
		r.queue.add(a)
	}
	if !r.text.Wants.Has(format.Events | format.Allocations) {
		return
	}
	var changed stamp.Jumps
	if a.Local {
		changed = a.convert(r.text.Zone)
		r.changes = append(r.changes, changed...)
	}
	// One that was cancelled in the queue has only an End, or with no State column a Submit.
	mayNotHaveRun := a.stage == pending || !a.Allocated && (a.End != 0 || a.stage == untold && a.Submit != 0)
	if a.Start == 0 && !mayNotHaveRun {
		r.startless++
	} else if a.End < a.Start && !a.isOpen() {
		r.endless++
	}
	if a.isRunaway() {
		r.runaways++
	}
	r.records.take(a, changed.Total())
}

func (r *reader) endDump() {
	for _, job := range r.parts.jobs {
		r.addJob(job)
	}
	r.parts = components{}
	r.queue.endDump()
	r.records.endDump()
	r.isCut = r.isCut || r.starts.areCut()
	r.starts = firstStarts{}
}

func (r *reader) warn(result *format.Result) {
	file := r.text.File
	advise := func(problem string, args ...any) {
		result.Warn("%s"+problem+"; print it with: "+Command, append([]any{file}, args...)...)
	}
	t := &r.table
	if r.records.held.Len() > 0 && !r.records.hasAccelerators && t.cutCounts == 0 {
		unread := ""
		if t.hasGRES {
			unread = "; AllocGRES and ReqGRES are not read"
		}
		result.Warn("%s shows no accelerators: it needs AllocTRES, and Slurm needs AccountingStorageTRES=gres/gpu%s", file, unread)
	}
	result.Warnings = append(result.Warnings, t.skipped.Warnings(file)...)
	result.Warnings = append(result.Warnings, r.changes.Warnings(file)...)
	t.unread.warn(result, file, "hours or suspensions")
	if r.startless > 0 && t.start == 0 && t.names != nil {
		advise(" has no Start and End, so it gives causes but no queue time or hours")
	} else if r.startless > 0 {
		advise(": the hours of %s with no Start are not counted", human.Plural(r.startless, "record"))
	}
	if r.endless > 0 {
		advise(": the hours of %s with no End or Elapsed, or with an end before the start, are not counted",
			human.Plural(r.endless, "record"))
	}
	if r.runaways > 0 {
		result.Warn("%s lists %s as running over a day past the time limit, and all those hours count; "+
			"Slurm may have lost the end, which this shows: sacctmgr show runawayjobs",
			file, human.Plural(r.runaways, "job"))
	}
	if r.hasWrongStarts && r.hasRunning {
		advise(" gives Eligible for Start, as Slurm 21.08's JSON does, so running jobs count their waits as hours")
	}
	if t.cutCounts > 0 {
		advise(": sacct cut AllocTRES short, so some accelerator counts are not known")
	}
	if t.cutIDs > 0 {
		advise(": sacct cut %s short, which would count again in another file", human.Plural(t.cutIDs, "job id"))
	}
	if t.steps > 0 && t.jobs == 0 {
		advise(" has only jobs' steps, which repeat what the jobs held")
	}
	isEmpty := t.names != nil && t.jobs+t.steps == 0 && len(t.skipped.Warnings(file)) == 0
	if isEmpty && r.records.held != nil {
		advise(" lists no jobs, so check its period and whose jobs you may see")
	}
	if r.isCut && r.records.held == nil {
		advise(" seems to be from sacct -T, which moves starts to the period's, so some waits are too long")
	}
}
