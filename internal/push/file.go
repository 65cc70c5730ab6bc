package push

import (
	"bytes"
	"cmp"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/logs"
	"chiphours/internal/logs/source"
	"chiphours/internal/segment"
	"chiphours/internal/segment/gang"
)

// fileCopy is what the server has been told from one file.
type fileCopy struct {
	file     *logs.File
	id       source.ID
	memo     memo
	segments map[string]*segmentCopy
	// partial says that the copies hold only what the reader has not forgotten. The memo has the rest.
	partial bool
	// keepAll says that the reader is not to forget.
	keepAll bool
	// kept counts the events that the reader had left when it last forgot.
	kept int
}

// segmentCopy is what the server has been told of one segment.
type segmentCopy struct {
	told []event.Event
	// identity is the line that this process last sent, and so is nil until it has sent the segment.
	identity []byte
	// source is the segment as it was then, and name the one that it was given.
	source     *segment.Segment
	name       string
	incidental bool
	// lastValue is the time of the latest step that was sent with its values.
	lastValue event.Time
	// held and heldSteps are those of the sieve. A segment that leads has had all its steps sent.
	held, heldSteps, leads bool
	labelled               bool
}

// sending is a segment that is to be on the server.
type sending struct {
	logs.Member
	// name is the one that the user gave its job, if the logs do not.
	name       string
	leader     *segment.Summary
	incidental bool
	// unlabelled says that the user's labels are not for it.
	unlabelled bool
}

func (c *fileCopy) load() {
	earlier := c.segments
	c.segments = map[string]*segmentCopy{}
	c.partial = false
	c.kept = 0
	for key, told := range c.memo.load(c.file.Path) {
		loaded := cmp.Or(earlier[key], &segmentCopy{})
		loaded.told = told
		loaded.source = nil
		c.segments[key] = loaded
	}
}

// update puts in the outbox what makes the server's copy equal to the segments.
// It withdraws those that were sent from the file and that no file has now.
func (c *fileCopy) update(out *outbox, segments []sending, exists func(key string) bool, growing bool) error {
	if c.segments == nil || c.partial && c.file.Fresh {
		c.load()
	}
	var gone []string
	for key, held := range c.segments {
		if !exists(key) && held.source != nil && gang.IsObject(&held.source.Identity) {
			delete(c.segments, key) // a pod that a new dump lacks still ran
		} else if !exists(key) {
			gone = append(gone, key)
		}
	}
	type change struct {
		sending
		*sieve
		revision
	}
	var changes []change
	needsPast := len(gone) > 0
	for _, s := range segments {
		held := cmp.Or(c.segments[s.Key], &segmentCopy{})
		if held.source == s.Segment && held.name == s.name && held.incidental == s.incidental && (!held.held || growing && s.leader == nil) {
			continue
		}
		sieve := newSieve(s.Summary, s.leader, growing)
		r := revise(held.told, standing(s.Segment), sieve.wants)
		changes = append(changes, change{s, sieve, r})
		needsPast = needsPast || r.stepsRetracted || slices.ContainsFunc(s.Events, isRetraction)
	}
	if c.partial && needsPast {
		c.file.Reread()
		return nil
	}

	news := record{Cursor: c.file.Cursor, Withdrawn: gone}
	for _, key := range gone {
		var line bytes.Buffer
		if err := eventfmt.WriteWithdrawal(&line, key); err != nil {
			return err
		}
		out.parcels = append(out.parcels, parcel{from: c.file.Name(), line: line.Bytes()})
		delete(c.segments, key)
	}
	for _, change := range changes {
		held, known := c.segments[change.Key]
		if !known {
			held = &segmentCopy{}
			c.segments[change.Key] = held
		}
		// A scheduler's record gets a new key when it says more, so its events are never corrected.
		if change.Quality == segment.Scheduler && !known && !gang.IsObject(&change.Identity) {
			news.note(change.Key, nil)
		} else if change.Quality != segment.Scheduler && (!known || len(change.changes) > 0) {
			news.note(change.Key, change.changes)
		}
		if err := held.send(out, change.sending, change.revision); err != nil {
			return err
		}
		held.held = change.held
		held.heldSteps = change.heldSteps
	}
	return c.memo.add(news)
}

func isRetraction(e event.Event) bool { return e.Retracted }

func standing(s *segment.Segment) []event.Event {
	return event.Standing(event.Normalize(slices.Clone(s.Events)))
}

func (c *segmentCopy) send(out *outbox, s sending, r revision) error {
	identity := s.Identity
	identity.Name = cmp.Or(s.name, identity.Name)
	identity.Incidental = s.incidental
	if s.unlabelled {
		identity.ClusterLabel = ""
	}
	var line bytes.Buffer
	if err := eventfmt.WriteIdentity(&line, &identity); err != nil {
		return err
	}
	if !bytes.Equal(line.Bytes(), c.identity) {
		out.parcels = append(out.parcels, parcel{from: s.File, line: line.Bytes()})
	}
	series := s.Series.Normalized()
	events := r.changes
	if c.identity == nil { // the server may have lost what an earlier process told it
		events = r.told
	} else if valued := c.newlyValued(r, series); valued != nil {
		events = event.Normalize(append(valued, events...))
	}
	out.addEvents(s.File, s.address(), events, series)
	for _, points := range series {
		c.lastValue = max(c.lastValue, points[len(points)-1].Time)
	}
	c.told, c.identity = r.told, line.Bytes()
	c.source = s.Segment
	c.name = s.name
	c.incidental = s.incidental
	c.leads = s.leader == nil && s.Summary.Stepped()
	return nil
}

func (s sending) address() eventfmt.Address {
	return eventfmt.Address{Job: cmp.Or(s.name, s.Name, s.NameHint), Segment: s.Key}
}

// newlyValued returns the steps that were sent before their values had been written.
func (c *segmentCopy) newlyValued(r revision, series event.Series) (valued []event.Event) {
	if len(series) == 0 {
		return nil
	}
	for _, e := range slices.Backward(c.told) {
		if e.Time <= c.lastValue {
			break
		}
		_, stands := slices.BinarySearchFunc(r.told, e, event.Compare)
		if stands && len(series.Of([]event.Event{e})) > 0 {
			valued = append(valued, e)
		}
	}
	return valued
}

// worthForgetting is the least number of events for which the reader is asked to forget.
const worthForgetting = 256

// forget lets the reader drop the steps that have been dealt with, and drops them here too.
func (c *fileCopy) forget() {
	before := map[string]*segment.Segment{}
	events := 0
	for _, s := range c.file.Segments {
		if held := c.segments[s.Key]; held == nil || held.source != s || held.heldSteps {
			return
		}
		before[s.Key] = s
		events += len(s.Events)
	}
	if c.keepAll || events < c.kept+worthForgetting || !c.file.Forget() {
		return
	}
	c.partial = true
	c.kept = 0
	same := len(c.file.Segments) == len(before)
	for _, s := range c.file.Segments {
		held := c.segments[s.Key]
		if same = same && before[s.Key] != nil; !same {
			break
		}
		held.told, same = shed(held.told, standing(before[s.Key]), standing(s))
		held.source = s
		c.kept += len(s.Events)
	}
	if !same { // some event depended on the steps around it
		c.keepAll = true
		c.file.Reread()
	}
}

// locate finds the memo's place, which changes if the file is rotated by copying.
func (c *fileCopy) locate(server string) {
	if id := c.file.ID(); id != c.id {
		c.id = id
		c.memo.moveTo(memoPath(server, c.file.File))
	}
}

// resend has some segments sent from their start at the next update.
func (c *fileCopy) resend(keys map[string]bool) {
	for key, held := range c.segments {
		if !keys[key] {
			continue
		}
		*held = segmentCopy{told: held.told, name: held.name}
		if c.partial {
			c.file.Reread()
		}
	}
}
