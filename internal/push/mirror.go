// Package push keeps a server's copy of some logs up to date.
package push

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/human"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/segment/merge"
)

// Mirror sends each segment of some logs under its key. The server groups them with all that it has from elsewhere.
//
// More lines can change the meaning of earlier ones: a timer gives a save its
// length, a marker moves a start. So can another flag. Besides sending what is
// new, a Mirror therefore retracts what it once sent from a file and no longer
// finds there. A file that is gone or was overwritten is another matter: what it held did happen.
type Mirror struct {
	Client *Client
	Labels map[string]string
	// Accelerators, unless nil, is the count for the jobs that get the labels, where a scheduler gives none. Zero takes one back.
	Accelerators *int32
	// Job keeps only the job of that name, or names a lone job that has none.
	Job string
	// Launch, if set, is that of the one run that the labels are for. Its log may hold earlier runs too.
	Launch string
	// OnlyReadings says that the logs are not read for events, and so that none is to be retracted.
	OnlyReadings bool
	// Patience is how long a batch is tried.
	Patience time.Duration
	// Warn is told of trouble with sending, and WarnOfLogs of what a report would warn of. Each text comes once.
	Warn, WarnOfLogs func(string)

	outbox   outbox
	polled   *logs.Contents
	files    map[*logs.File]*fileCopy
	readings map[*format.Readings]sentReadings
	// existing holds the keys of the segments that the files have now.
	existing map[string]bool
	// labelledNames are those that only readings go by.
	labelledNames map[string]bool
	jobs          []*logs.Job
	said          map[string]bool
}

// Acknowledged returns how many events and readings the server has confirmed, and the names of the jobs that were last sent.
func (m *Mirror) Acknowledged() (count int, jobs []string) {
	for _, job := range m.jobs {
		jobs = append(jobs, job.Name)
	}
	slices.Sort(jobs)
	return m.outbox.acknowledged, jobs
}

// Once sends what some logs hold. A file that cannot be trusted, or that the server refuses, is an error only after the rest are sent.
func (m *Mirror) Once(ctx context.Context, reader *logs.Reader) error {
	contents := reader.Read()
	if err := contents.MissingErr(); err != nil {
		return err
	}
	jobs, err := m.choose(contents)
	if err != nil {
		return errors.Join(contents.Err(), err)
	}
	if err := m.update(contents, jobs, false); err != nil {
		return err
	}
	if err := m.outbox.drain(ctx, m.send); err != nil {
		return err
	}
	return errors.Join(contents.Err(), m.refusal())
}

func (m *Mirror) refusal() error {
	if more := len(m.outbox.refusals) - 1; more > 0 {
		return fmt.Errorf("%w; it refused %s too", m.outbox.refusals[0], human.Plural(more, "more file"))
	}
	return errors.Join(m.outbox.refusals...)
}

func (m *Mirror) send(ctx context.Context, lines []byte) error {
	return m.Client.send(ctx, lines, m.Patience, func(err error) { m.say(m.Warn, fmt.Sprintf("%v; trying again", err)) })
}

func (m *Mirror) say(to func(string), texts ...string) {
	if m.said == nil {
		m.said = map[string]bool{}
	}
	for _, text := range texts {
		if !m.said[text] {
			m.said[text] = true
			to(text)
		}
	}
}

// choose returns the jobs to send.
func (m *Mirror) choose(contents *logs.Contents) ([]*logs.Job, error) {
	switch {
	case len(contents.Jobs) == 0 && len(contents.Readings()) == 0:
		return nil, contents.NoEvents()
	case m.Job == "" || len(contents.Jobs) == 0:
		return contents.Jobs, nil
	}
	job, err := contents.Pick(m.Job)
	if err == nil {
		return []*logs.Job{job}, nil
	}
	// It was alone when it got its name, and another has appeared since.
	for _, job := range contents.Jobs {
		if slices.ContainsFunc(job.Members, func(member logs.Member) bool { return m.copyOf(member).name == m.Job }) {
			m.say(m.Warn, fmt.Sprintf("the logs now hold other jobs than %q, which are not sent; --one-job takes them all for one", m.Job))
			return []*logs.Job{{Name: m.Job, Base: m.Job, Named: true, Members: job.Members}}, nil
		}
	}
	return nil, err
}

// copyOf is empty for a segment that has not been sent.
func (m *Mirror) copyOf(member logs.Member) *segmentCopy {
	if file := m.files[member.From]; file != nil && file.segments[member.Key] != nil {
		return file.segments[member.Key]
	}
	return &segmentCopy{}
}

// update puts all that is new in the outbox. With following, files may go on growing.
func (m *Mirror) update(contents *logs.Contents, jobs []*logs.Job, following bool) error {
	m.say(m.WarnOfLogs, contents.Warnings...)
	m.track(contents)
	byFile := map[*logs.File][]sending{}
	for _, job := range jobs {
		if slices.ContainsFunc(job.Members, func(member logs.Member) bool { return m.copyOf(member).identity == nil }) {
			m.say(m.WarnOfLogs, merge.Segments(job.Segments()).Warnings...)
			m.recall(job)
		}
		labelled := m.takesLabels(job)
		leaders := findLeaders(job, func(member logs.Member) bool { return m.copyOf(member).leads })
		for _, member := range job.Members {
			s := sending{Member: member, name: m.Job, leader: leaders[member.Key], unlabelled: !labelled}
			byFile[member.From] = append(byFile[member.From], s)
		}
	}
	if m.Job == "" {
		for _, member := range contents.Loose {
			loose := sending{Member: member, incidental: member.Quality == segment.Scheduler}
			byFile[member.From] = append(byFile[member.From], loose)
		}
	}
	for _, f := range contents.Files {
		if f.Problem != nil || m.OnlyReadings {
			continue
		}
		growing := following && time.Since(f.Info.ModTime()) < settledAfter
		if err := m.files[f].update(&m.outbox, byFile[f], m.exists, growing); err != nil {
			m.say(m.Warn, fmt.Sprintf("cannot remember what was sent, so a later push could not correct it: %v", withoutPath(err)))
		}
	}
	for _, job := range jobs {
		if m.takesLabels(job) {
			m.labelJob(job)
		}
	}
	m.jobs = jobs
	return m.updateReadings(contents, jobs)
}

func (m *Mirror) exists(key string) bool { return m.existing[key] }

// track brings the list of files, and of the keys that they have, up to date.
func (m *Mirror) track(contents *logs.Contents) {
	files := make(map[*logs.File]*fileCopy, len(contents.Files))
	m.existing = map[string]bool{}
	for _, f := range contents.Files {
		files[f] = m.files[f]
		if files[f] == nil {
			files[f] = &fileCopy{file: f}
		}
		files[f].locate(m.Client.url)
		for _, s := range f.Segments {
			m.existing[s.Key] = true
		}
	}
	for _, aside := range contents.Aside {
		delete(m.existing, aside.Key)
	}
	m.files = files
	if m.labelledNames == nil {
		m.labelledNames = map[string]bool{}
	}
}

func (m *Mirror) takesLabels(job *logs.Job) bool {
	return m.Launch == "" || slices.ContainsFunc(job.Members, func(member logs.Member) bool { return slices.Contains(member.Launches, m.Launch) })
}

func (m *Mirror) labelJob(job *logs.Job) {
	first := job.Members[0]
	if m.copyOf(first).identity == nil || slices.ContainsFunc(job.Members, func(member logs.Member) bool { return m.copyOf(member).labelled }) {
		return
	}
	m.copyOf(first).labelled = true
	to := sending{Member: first, name: m.Job}.address()
	m.label(first.File, to)
	// A record that lists what was allocated, and no accelerator among it, is a count too.
	mayLackCount := func(member logs.Member) bool { return member.Record == nil || member.Record.Uncounted }
	if m.Accelerators != nil && slices.ContainsFunc(job.Members, mayLackCount) {
		given := event.Event{Time: event.FromClock(time.Now()), Step: event.NoStep, Kind: event.Label}
		given.Detail = new(event.GivenCountDetail(*m.Accelerators))
		m.outbox.addEvents(first.File, to, []event.Event{given}, nil)
	}
}

// label dates the labels now, so that they replace any given earlier.
func (m *Mirror) label(from string, to eventfmt.Address) {
	now := event.FromClock(time.Now())
	var events []event.Event
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		detail := &event.Detail{Name: key, Value: m.Labels[key]}
		events = append(events, event.Event{Time: now, Step: event.NoStep, Kind: event.Label, Detail: detail})
	}
	m.outbox.addEvents(from, to, events, nil)
}

// withoutPath makes the same error of every memo.
func withoutPath(err error) error {
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		return pathErr.Err
	}
	return err
}
