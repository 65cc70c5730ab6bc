package push

import (
	"bytes"
	"context"
	"crypto/sha256"

	"chiphours/internal/eventfmt"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format/envelope"
	"chiphours/internal/readings"
	"chiphours/internal/segment"
)

// A Feed sends segments that come from no file, such as those of a stream. It corrects what it has sent from each
// source, but only while it lives. It is not safe for concurrent use.
type Feed struct {
	mirror  *Mirror
	sources map[string]map[string]*segmentCopy
	// readings are the lines of the last that were sent.
	readings map[digest]bool
}

// NewFeed sends with a mirror's client, labels, patience and warnings. The mirror must have no other use.
func NewFeed(m *Mirror) *Feed {
	m.Client.versions = newVersions() // an earlier feed's would show losses that this one mends anyway
	return &Feed{mirror: m, sources: map[string]map[string]*segmentCopy{}}
}

// Update queues what makes the server's copy of a source equal to some segments. With growing, more may come soon.
func (f *Feed) Update(source string, segments []*segment.Segment, growing bool) error {
	out := &f.mirror.outbox
	earlier := f.sources[source]
	copies := map[string]*segmentCopy{}
	f.sources[source] = copies
	for _, s := range segments {
		held := earlier[s.Key]
		if held == nil {
			held = &segmentCopy{}
		}
		delete(earlier, s.Key)
		copies[s.Key] = held
		member := sending{Member: logs.Member{Segment: s, Summary: segment.Summarize(s.Events, s.Series)}}
		sieve := newSieve(member.Summary, nil, growing)
		if err := held.send(out, member, revise(held.told, standing(s), sieve.wants)); err != nil {
			return err
		}
		if !held.labelled {
			held.labelled = true
			f.mirror.label(s.File, member.address())
		}
	}
	for key, held := range earlier {
		var line bytes.Buffer
		if err := eventfmt.WriteWithdrawal(&line, key); err != nil {
			return err
		}
		out.parcels = append(out.parcels, parcel{from: held.source.File, line: line.Bytes()})
		delete(f.mirror.Client.versions.latest, eventfmt.Address{Segment: key})
	}
	return nil
}

// Follow is Update for a log that is still being decoded, which then forgets most of what has been queued.
// A log that shows no training queues nothing.
func (f *Feed) Follow(source string, log *envelope.Live, growing bool) error {
	result, err := log.Result()
	if err != nil {
		return nil //nolint:nilerr // most pods' logs are of that kind
	}
	if err := f.Update(source, result.Segments, growing); err != nil {
		return err
	}
	log.Forget()
	if rest, err := log.Result(); err == nil {
		f.forgot(source, rest.Segments)
	}
	return nil
}

// forgot keeps the steps that a reader has let go of from being taken back.
func (f *Feed) forgot(source string, segments []*segment.Segment) {
	copies := map[string]*segmentCopy{}
	for _, s := range segments {
		if held := f.sources[source][s.Key]; held != nil {
			held.told, _ = shed(held.told, standing(held.source), standing(s)) // the next Update sends any that is new
			held.source = s
			copies[s.Key] = held
		}
	}
	f.sources[source] = copies
}

// Drop lets go of a source that will not change again. The server keeps it.
func (f *Feed) Drop(source string) {
	for key := range f.sources[source] {
		delete(f.mirror.Client.versions.latest, eventfmt.Address{Segment: key})
	}
	delete(f.sources, source)
}

// UpdateReadings queues those of a cluster's waits and node events that differ from the last call's.
func (f *Feed) UpdateReadings(set *readings.Set) error {
	var text bytes.Buffer
	if err := eventfmt.WriteReadings(&text, eventfmt.Address{Job: placementJob}, set); err != nil {
		return err
	}
	sent := map[digest]bool{}
	for line := range bytes.Lines(text.Bytes()) {
		sum := sha256.Sum256(line)
		sent[sum] = true
		if !f.readings[sum] {
			f.mirror.outbox.parcels = append(f.mirror.outbox.parcels, parcel{from: "the cluster's waits", line: line, count: 1})
		}
	}
	f.readings = sent
	return nil
}

// Flush sends what is queued. After an error, what is left waits for the next call. It reports whether the server has
// lost some segment, of which the next Update then sends all that it has.
func (f *Feed) Flush(ctx context.Context) (hasLost bool, err error) {
	m := f.mirror
	err = m.outbox.drain(ctx, m.send)
	for _, refusal := range m.outbox.refusals {
		m.Warn(refusal.Error())
	}
	m.outbox.refusals = nil
	clear(m.outbox.refused)
	lost := m.Client.versions.lost
	if len(lost) == 0 {
		return false, err
	}
	for _, copies := range f.sources {
		for key, held := range copies {
			if lost[eventfmt.Address{Segment: key}] {
				*held = segmentCopy{told: held.told, source: held.source}
			}
		}
	}
	clear(lost)
	f.readings = nil
	return true, err
}
