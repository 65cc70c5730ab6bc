package format

import (
	"bytes"
	"strconv"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/kube"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// Text is a file that has been opened, decompressed and decoded.
type Text struct {
	textio.Text
	// LongHead is Head with the rest of its last line, so it holds even a very wide first row.
	LongHead []byte
	// Path is absolute, on Host. It is empty for what is no file. Each text of an envelope has one below the file's.
	Path, Host string
	// Label is the shortest name that tells the file from the others that are read with it.
	Label string
	// Size is the file's on disk; zero if not known.
	Size int64
	// Compressed says that the file holds the text in another form.
	Compressed bool
	// Written returns when the file was last written. It may be nil.
	Written func() time.Time
	// Origin is nil unless a container is known to have printed it.
	Origin *kube.Origin
	Settings
}

// Settings are what the user says of all the files.
type Settings struct {
	// Wants says which of their contents are worth reading.
	Wants Contents
	// Zone is that of the times that have none; nil if not known.
	Zone *time.Location
	// DateOrder is that of dates such as 01/02/2026; empty if not known.
	DateOrder stamp.Order
	// ClusterLabel is the user's name for the cluster that they come from.
	ClusterLabel string
	// WindowBytes, if set, is how much of a log its format is inferred from, in place of the usual.
	WindowBytes int
	// Dump is what a collector knows of a scheduler's dump that it has made itself.
	Dump Dump
	// MayHaveLog, if set, says which of a scheduler's records are worth a segment, by their ids and their start.
	MayHaveLog func(ids []string, start event.Time) bool
}

// Dump has what a dump's own rows may not show. Its zero value says nothing.
type Dump struct {
	At event.Time
	// CountsAccelerators says that a record with none had none.
	CountsAccelerators bool
}

// Contents is a set of the things that files hold.
type Contents uint8

// The contents.
const (
	Events Contents = 1 << iota
	Workers
	Waits
	Dumps
	// Allocations are a scheduler's records and node events, in the form that a fleet's review takes.
	Allocations
	// NodeEvents are the latter as readings, for a server.
	NodeEvents
)

// Has reports whether c holds any of some contents.
func (c Contents) Has(some Contents) bool { return c&some != 0 }

// LastWritten is the present if it is not known.
func (t *Text) LastWritten() time.Time {
	if t.Written == nil {
		return time.Now()
	}
	return t.Written()
}

// NewSegment returns an empty segment of the file, with no key yet.
func (t *Text) NewSegment(formatName string, quality segment.Quality) *segment.Segment {
	s := &segment.Segment{}
	s.Source = t.Source(formatName, quality)
	s.ClusterLabel = t.ClusterLabel
	if t.Origin != nil {
		t.Origin.Describe(&s.Run)
	}
	return s
}

// Source describes the file.
func (t *Text) Source(formatName string, quality segment.Quality) segment.Source {
	return segment.Source{File: t.File, Path: t.Path, Host: t.Host, Format: formatName, Quality: quality}
}

// KeyAt returns the key of the segment whose first dated record is at a line and
// shows a time. The time is as it was written, so that no flag changes the key,
// and it tells the file from a later one at its path. Rotation keeps all three.
func (t *Text) KeyAt(line uint32, shown event.Time, track string) string {
	place := segment.Unrotated(t.Path)
	return segment.NewKey(t.Host, place, strconv.Itoa(int(line)), strconv.FormatInt(int64(shown), 10), track)
}

// WallClock describes times that were read off a wall clock, in the user's zone if there is one.
func (t *Text) WallClock() segment.Clock {
	return segment.Clock{Wall: true, ZoneUnknown: t.Zone == nil}
}

// LooksLikeJSON reports whether a line could be a JSON record, or a line of an indented one.
func LooksLikeJSON(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\r\n\x00,")
	if rest, isList := bytes.CutPrefix(line, []byte("[")); isList { // as many prefixes and timestamps begin too
		line = bytes.TrimSpace(rest)
	}
	return len(line) == 0 || bytes.IndexByte([]byte(`{}]"`), line[0]) >= 0
}
