package logs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/tfevents"
	"chiphours/internal/logs/format/wandb"
	"chiphours/internal/logs/source"
	"chiphours/internal/segment"
	"chiphours/internal/segment/gang"
	"chiphours/internal/segment/group"
)

// Contents is what some paths hold.
type Contents struct {
	// Files are in order of path.
	Files []*File
	// Jobs are in order of start.
	Jobs []*Job
	// Loose are the logs and records that are no job by themselves, and fit none of these. A server may have their job.
	Loose []Member
	// Unlogged are the jobs that the records of pods among those make up.
	Unlogged []*Job
	// Aside are the segments that only repeat a part of another file's run.
	Aside []Member
	// Dumps are the flight recorder's, in order of path, if they were wanted.
	Dumps []collective.Dump
	// KernelClues are those of the kernel logs among the loose ones.
	KernelClues []event.Event
	// Unused lists what was looked at and is in no job, in order of file.
	Unused []Unused
	// Warnings concern what belongs to no job.
	Warnings []string
	// Missing are the paths that lead to nothing.
	Missing []source.Skipped

	paths   []string
	skipped int
}

// Job is the segments of one job.
type Job struct {
	// Name is one that no other job has. Base is what it would be called if it were alone.
	Name, Base string
	// Named says that the user gave the name.
	Named   bool
	Members []Member
}

// Member is a segment, and where it belongs.
type Member struct {
	*segment.Segment
	Summary *segment.Summary
	From    *File
	Link    group.Link
}

// Segments lists those of the job's members.
func (j *Job) Segments() []*segment.Segment {
	segments := make([]*segment.Segment, len(j.Members))
	for i, m := range j.Members {
		segments[i] = m.Segment
	}
	return segments
}

// Unused is a file, or a part of one, that is in no job.
type Unused struct{ File, Reason string }

func (r *Reader) contents(listing source.Listing) *Contents {
	c := &Contents{paths: r.paths, Files: r.files, Missing: listing.Missing, skipped: len(listing.Skipped) + len(listing.Missing)}
	for _, skipped := range listing.Skipped {
		c.Unused = append(c.Unused, Unused{skipped.Path, skipped.Reason.Error()})
		if skipped.Faulty {
			c.warn("%s cannot be read: %v", skipped.Path, skipped.Reason)
		}
	}
	for _, f := range c.Files {
		if f.Unused != "" {
			c.Unused = append(c.Unused, Unused{f.Name(), f.Unused})
		}
		switch {
		case f.Dump != nil:
			c.Dumps = append(c.Dumps, *f.Dump)
			c.Warnings = append(c.Warnings, f.Warnings...)
		case f.HasAllocations(), len(f.Segments) > 0 && gang.IsObject(&f.Segments[0].Identity):
			c.Warnings = append(c.Warnings, f.Warnings...)
		case len(f.Segments) == 0:
			c.noteEmpty(f, r.options.Wants)
		}
	}
	if r.options.Wants.Has(format.Events) {
		c.noteClockless()
		c.group(c.members(), r.oneJobKey())
	}
	slices.SortStableFunc(c.Unused, func(a, b Unused) int { return strings.Compare(a.File, b.File) })
	return c
}

func (c *Contents) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *Contents) noteEmpty(f *File, wants format.Contents) {
	c.Warnings = append(c.Warnings, f.Warnings...)
	reason := "it has no events"
	switch {
	case f.Problem != nil:
		reason = f.Problem.Error()
	case len(f.Readings) > 0 && wants != format.Events:
		return
	case len(f.Warnings) > 0:
		reason = strings.TrimLeft(strings.TrimPrefix(f.Warnings[0], f.Name()), ": ")
	}
	c.Unused = append(c.Unused, Unused{f.Name(), reason})
	switch {
	case f.Problem == nil:
	case f.Severity != Harmless:
		c.warn("%s cannot be read: %v", f.Name(), f.Problem)
	case f.Named:
		c.warn("%v", f.Err())
	}
}

// noteClockless warns of training logs with no times that lie beside a scheduler's records, whose jobs would seem to
// have no logs. Elsewhere such a text is mostly a copy of what a tracker has with times.
func (c *Contents) noteClockless() {
	var clockless []*File
	hasRecords := false
	for _, f := range c.Files {
		hasRecords = hasRecords || f.HasAllocations() || len(f.Segments) > 0 && f.Segments[0].Quality == segment.Scheduler
		if !f.Named && errors.Is(f.Problem, format.ErrNoClock) {
			clockless = append(clockless, f)
		}
	}
	if hasRecords && len(clockless) > 0 {
		c.warn("the steps in %s, such as %s, have no times and are not used; %s",
			human.Plural(len(clockless), "file"), clockless[0].Name(), format.ClockAdvice)
	}
}

// oneJobKey is the same whenever the same paths are given, so that a server joins what they gain later too.
func (r *Reader) oneJobKey() string {
	if !r.options.OneJob {
		return ""
	}
	var paths []string
	for _, path := range r.paths {
		absolute, _ := filepath.Abs(path) // the key only has to last
		paths = append(paths, absolute)
	}
	slices.Sort(paths)
	return segment.NewKey(append(paths, source.Host(), r.options.ClusterLabel)...)
}

// members returns the files' segments, without TensorBoard's side files and what a W&B folder holds twice.
func (c *Contents) members() (members []Member) {
	firsts := map[*File]*tfevents.File{}
	var all []*tfevents.File
	byPath := map[string][]*segment.Segment{}
	for _, f := range c.Files {
		if len(f.Segments) > 0 {
			byPath[f.Segments[0].Path] = f.Segments
			firsts[f] = &tfevents.File{Segment: f.Segments[0], Summary: f.summaries[0], SideOf: f.SideOf}
			all = append(all, firsts[f])
		}
	}
	replaced := tfevents.SideFiles(all)
	repeats := wandb.Repeats(byPath)
	for _, f := range c.Files {
		switch standIn, isSide := replaced[firsts[f]]; {
		case len(f.Segments) > 0 && repeats[f.Segments[0].Path]:
			for _, s := range f.Segments {
				c.Aside = append(c.Aside, Member{Segment: s, From: f})
			}
			c.Unused = append(c.Unused, Unused{f.Name(), "the .wandb file of its run has the same"})
		case !isSide:
			for i, s := range f.Segments {
				members = append(members, Member{Segment: s, Summary: f.summaries[i], From: f})
			}
		case standIn != nil:
			members = append(members, Member{Segment: standIn, Summary: segment.Summarize(standIn.Events, standIn.Series), From: f})
		default:
			c.Aside = append(c.Aside, Member{Segment: f.Segments[0], From: f})
			c.Unused = append(c.Unused, Unused{f.Name(), "it is a side file of a run that another event file has the steps of"})
		}
	}
	return members
}

func (c *Contents) group(members []Member, oneJob string) {
	hasLogs := slices.ContainsFunc(members, func(m Member) bool { return m.Quality != segment.Scheduler })
	inputs := make([]group.Input, len(members))
	for i, m := range members {
		// A cluster's other records are not the user's job.
		if m.Quality != segment.Scheduler || !hasLogs {
			m.OneJob = oneJob
		}
		inputs[i] = group.Input{Identity: &m.Identity, Summary: m.Summary}
	}
	grouped := group.Jobs(inputs)
	left := leftovers{counts: map[Unused]int{}}
	for _, unused := range grouped.Unused {
		left.add(members[unused.Index], unused.Reason)
	}
	hasEvents := func(job *group.Job) bool {
		return slices.ContainsFunc(job.Members, func(m group.Member) bool {
			summary := members[m.Index].Summary
			return summary.Span.Start != 0 || summary.Queued != 0
		})
	}
	logged := slices.ContainsFunc(grouped.Jobs, func(job *group.Job) bool { return job.Kind == group.Logged && hasEvents(job) })
	for _, found := range grouped.Jobs {
		job := &Job{Name: found.Name, Base: found.Base, Named: found.Named}
		for _, m := range found.Members {
			members[m.Index].Link = m.Link
			job.Members = append(job.Members, members[m.Index])
		}
		switch {
		case !hasEvents(found):
			left.addAll(job.Members, "it has no usable times, and no log that dates it")
		case found.Kind == group.Logged || !logged:
			c.Jobs = append(c.Jobs, job)
		case found.Kind == group.Scheduled && job.Members[0].Kube != nil:
			c.Unlogged = append(c.Unlogged, job)
			left.addAll(job.Members, "no log is of its pods")
		case found.Kind == group.Scheduled:
			left.addAll(job.Members, unmatchedRecord)
		default:
			left.addAll(job.Members, "it has no steps, and nothing ties it to a job")
		}
	}
	c.Loose = left.loose
	c.findKernelClues()
	c.noteLeftovers(left)
	if grouped.NearMiss != "" {
		c.Warnings = append(c.Warnings, grouped.NearMiss)
	}
}

const unmatchedRecord = "no log has its Slurm id, or fits its start and end"

// leftovers counts the segments that are in no job, by file and reason.
type leftovers struct {
	loose  []Member
	order  []Unused
	files  []*File
	counts map[Unused]int
}

func (l *leftovers) add(m Member, reason string) {
	l.loose = append(l.loose, m)
	key := Unused{m.File, reason}
	if l.counts[key]++; l.counts[key] == 1 {
		l.order = append(l.order, key)
		l.files = append(l.files, m.From)
	}
}

func (l *leftovers) addAll(members []Member, reason string) {
	for _, m := range members {
		l.add(m, reason)
	}
}

// noteLeftovers warns of those that may be missed: logs that show a program at work, and a dump that fits nothing.
func (c *Contents) noteLeftovers(left leftovers) {
	var missed []Unused
	for i, unused := range left.order {
		f := left.files[i]
		count := left.counts[unused]
		isDump := f.Segments[0].Quality == segment.Scheduler
		onlyAlive := len(f.Readings) > 0 && !slices.ContainsFunc(f.Segments, hasAttemptEvents)
		if len(c.Jobs) > 0 && isKernels(f.Segments[0]) {
			unused.Reason = "it is a kernel's log, which only says why attempts failed"
		} else if count == len(f.Segments) && (!onlyAlive || len(c.Jobs) == 0) {
			if !gang.IsObject(&f.Segments[0].Identity) {
				c.Warnings = append(c.Warnings, f.Warnings...)
			}
			if !onlyAlive && (f.Named || isDump || len(c.Jobs) == 0 || slices.ContainsFunc(f.Segments, isDated)) {
				missed = append(missed, unused)
			}
		}
		if count < len(f.Segments) {
			part := "part"
			if isDump {
				part = "record"
			}
			unused.Reason = fmt.Sprintf("for %s of %d: %s", human.Plural(count, part), len(f.Segments), unused.Reason)
		}
		c.Unused = append(c.Unused, unused)
	}
	switch {
	case len(missed) == 1:
		c.warn("%s was left out: %s", missed[0].File, missed[0].Reason)
	case len(missed) > 1:
		c.warn("%s was left out: %s; --explain lists it and %s",
			missed[0].File, missed[0].Reason, human.Plural(len(missed)-1, "more file"))
	}
}

func hasAttemptEvents(s *segment.Segment) bool {
	return slices.ContainsFunc(s.Events, func(e event.Event) bool { return !e.Kind.IsSignOfLife() && !e.Kind.IsAnnotation() })
}

func isDated(s *segment.Segment) bool {
	return slices.ContainsFunc(s.Events, func(e event.Event) bool { return e.Time != 0 })
}

// Err returns what makes the contents unfit for a result: a path that leads to nothing, or a log that cannot be trusted.
func (c *Contents) Err() error { return cmp.Or(c.MissingErr(), c.BrokenErr()) }

// BrokenErr is the part of Err about logs.
func (c *Contents) BrokenErr() error {
	for _, f := range c.Files {
		if f.Severity == Broken {
			return f.Err()
		}
	}
	return nil
}

// MissingErr is the part of Err about paths.
func (c *Contents) MissingErr() error { return (&source.Listing{Missing: c.Missing}).Err() }

// Unreadable names the files that may hold more than was read of them.
func (c *Contents) Unreadable() (warnings []string) {
	for _, f := range c.Files {
		if f.Problem != nil && f.Severity != Harmless {
			warnings = append(warnings, fmt.Sprintf("%s cannot be read: %v", f.Name(), f.Problem))
		}
		if f.Dump != nil && f.Dump.Cut {
			warnings = append(warnings, f.Warnings...)
		}
	}
	return warnings
}

// maxListed is how many files or names an error lists.
const maxListed = 8

// NoEvents explains contents that have no job.
func (c *Contents) NoEvents() error {
	paths := c.paths
	var message strings.Builder
	fmt.Fprintf(&message, "no usable events in %s (files looked at: %d)\n", strings.Join(paths[:min(len(paths), maxListed)], ", "), len(c.Files))
	lines := slices.Clone(c.Warnings)
	for _, f := range c.Files {
		if f.Problem != nil && f.Severity == Harmless && !f.Named {
			lines = append(lines, f.Err().Error())
		}
	}
	for _, line := range lines[:min(len(lines), maxListed)] {
		fmt.Fprintf(&message, "  %s\n", line)
	}
	if len(lines) > maxListed {
		fmt.Fprintf(&message, "  and %d more\n", len(lines)-maxListed)
	}
	return errors.New(message.String() + "'chiphours report --help' lists what can be read")
}

// Pick returns the job that goes by a name, or a lone job that the user has not named yet, under that name.
func (c *Contents) Pick(name string) (*Job, error) {
	matching := slices.DeleteFunc(slices.Clone(c.Jobs), func(j *Job) bool { return j.Name != name })
	if len(matching) == 0 && len(c.Jobs) == 1 && !c.Jobs[0].Named {
		matching = c.Jobs
	}
	if len(matching) == 1 {
		return &Job{Name: name, Base: name, Named: true, Members: matching[0].Members}, nil
	}
	const maxNames = 20
	var names []string
	for _, j := range c.Jobs[:min(len(c.Jobs), maxNames)] {
		names = append(names, j.Name)
	}
	hint := ""
	if len(c.Jobs) > 1 {
		hint = "; --one-job takes them all for one"
	}
	return nil, fmt.Errorf("no job is named %q; the logs hold %q%s", name, names, hint)
}
