// Package format is the contract of the readers. Each format has a package
// below this one. Readers record what was said, by whom and where; none of them
// decides which files are one job, or does any accounting.
package format

import (
	"errors"
	"fmt"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/readings"
	"chiphours/internal/segment"
)

// Format is one kind of file.
type Format struct {
	// Holds says what such a file can hold, and About what it is, for a command that wants something else.
	Holds Contents
	About string
	// Bid says how sure it is that a text is of this format. It looks only at the text's head.
	Bid func(Text) Bid
	// New returns a decoder of the text.
	New func(Text) Decoder
	// Grows says that such a file is appended to, and that its Decoder has a Result before the end.
	Grows bool
	// TakesStamps says that it wants the time of a line's envelope in front of the line.
	TakesStamps bool
	// Late says that its files are read after all the others, for Settings.MayHaveLog.
	Late bool
}

// Bid ranks the formats that a text could be of. The highest wins.
type Bid uint8

// The bids.
const (
	No Bid = iota
	// Guess is for a format that any text could be of.
	Guess
	// Likely is for what some lines show, though a log could quote them.
	Likely
	// Told is for a text that one of the user's own profiles matches.
	Told
	// Sure is for a format's own header or signature.
	Sure
	// Logged is for a training program's own lines, whatever else it has printed.
	Logged
)

// BidIf returns a Bid function for a format that a test of the head is sure of.
func BidIf(detect func(head []byte) bool) func(Text) Bid {
	return func(text Text) Bid {
		if detect(text.Head) {
			return Sure
		}
		return No
	}
}

// Decoder reads one text. Its result does not depend on how the bytes were split as they came.
type Decoder interface {
	// Read takes the text up to its end. While a file is followed, it waits in the text's reader for more.
	Read() error
	// Result returns what has been read so far, and changes nothing. It may be
	// called while Read waits. Its readings hold only until Read goes on.
	Result() (Result, error)
}

// Forgetter is a Decoder that can let go of the past, so that following a long file costs only what is new.
type Forgetter interface {
	// Forget leaves most of the steps read so far out of later results.
	Forget()
}

// Whole returns a New function for a format that is read in one go, such as a dump.
func Whole(read func(Text) (Result, error)) func(Text) Decoder {
	return func(text Text) Decoder { return &whole{text: text, read: read} }
}

type whole struct {
	text   Text
	read   func(Text) (Result, error)
	result Result
}

func (w *whole) Read() (err error) {
	w.result, err = w.read(w.text)
	return err
}

func (w *whole) Result() (Result, error) { return w.result, nil }

// NotALogError says why a file does no harm by being left out. Any other error is that of a log that cannot be trusted.
type NotALogError struct{ Reason error }

func (e NotALogError) Error() string { return e.Reason.Error() }
func (e NotALogError) Unwrap() error { return e.Reason }

// ErrNoClock is why a text whose lines count training steps is no log.
var ErrNoClock = errors.New("none has a timestamp or a duration; " + ClockAdvice)

// ClockAdvice says how to get a log with times.
const ClockAdvice = "start the job with `chiphours run`, or save a pod's log with `kubectl logs --timestamps`"

// Result is what was read from one file.
type Result struct {
	Segments []*segment.Segment
	// Readings are no part of the ledger.
	Readings []*Readings
	// Records is nil unless a scheduler's were wanted as Allocations. So are Outages and Sizes.
	Records *fleet.Records
	Outages []fleet.Outage
	Sizes   []fleet.Size
	// Dump is a flight recorder's.
	Dump *collective.Dump
	// Warnings concern the whole file and name it.
	Warnings []string
	// Unused says which parts of the file gave nothing, and why, where others did.
	Unused string
	// OutOfOrder says that a followed file has gained lines that belong before some that were read. It must be read again.
	OutOfOrder bool
	// Also says what else the file was seen to hold, which another format reads.
	Also Contents
	// Profile is the YAML of the profile that a text log's steps were read with.
	Profile string
	// SideOf is the folder of another log that the same writer may have kept.
	SideOf string
	// Beside are the other files that went into it. A followed file is read again when they change.
	Beside Beside
}

// Readings are those that a file gives for one job, or for one segment. Both may be empty.
type Readings struct {
	Job, Segment string
	*readings.Set
	// Work is a profiler's RankWork events, which are of no segment.
	Work []event.Event
}

// IsEmpty reports whether the file gave no events, readings or allocations.
func (r *Result) IsEmpty() bool { return len(r.Segments)+len(r.Readings) == 0 && !r.HasAllocations() }

// HasAllocations reports whether it gave any of the contents of that name.
func (r *Result) HasAllocations() bool { return r.Records.Len()+len(r.Outages)+len(r.Sizes) > 0 }

// AddReadings returns a new set for a job's readings.
func (r *Result) AddReadings(job string) *readings.Set {
	added := &Readings{Job: job, Set: &readings.Set{}}
	r.Readings = append(r.Readings, added)
	return added.Set
}

// Warn adds a warning.
func (r *Result) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
