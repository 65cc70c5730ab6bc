package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/source"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// File is one file, and what it held when it was last read.
type File struct {
	source.File
	format.Result
	// Problem says why it gave nothing. It does not name the file.
	Problem  error
	Severity Severity
	// Cursor is how far it has been read.
	Cursor source.Cursor
	// Fresh says that Result holds all of the file. After Forget, it holds only what that left and what has come since.
	Fresh bool

	label      string
	allocation Allocation
	clock      stamp.WallClock
	summaries  []*segment.Summary
	// These are set while the file is followed. The decoder waits in its feed between calls of resume.
	feed    *source.Feed
	decoder format.Decoder
	resume  func() (struct{}, bool)
	stop    func()
	readErr error
	// deferred says that it is to be read once the others have been.
	deferred bool
	// stale says that it is to be read again from its start.
	stale bool
	// forgot says that Result has been replaced since the last Poll.
	forgot bool
}

// Severity says how much a file's problem matters.
type Severity uint8

// The severities.
const (
	// Harmless is for a file that is no log.
	Harmless Severity = iota
	// Unreadable is for one that may be a log, but could not be looked at.
	Unreadable
	// Broken is for a log that cannot be trusted.
	Broken
)

// Err is the Problem with the file's name, or nil.
func (f *File) Err() error {
	if f.Problem == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name(), f.Problem)
}

// read reads the file from its start. With follow, it stops at the file's end in a way that lets it go on.
func (f *File) read(r *Reader, follow bool, progress io.Writer) {
	f.close()
	*f = File{File: f.File, label: f.label, allocation: r.options.Allocation, clock: stamp.WallClock{Zone: r.options.Zone}, Fresh: true}
	f.decode(r, r.options.Settings, follow, progress)
	// SystemDS's figures come at the very end of a text that is no training log.
	if f.Also.Has(r.options.Wants) && f.IsEmpty() && f.IsRegular() {
		f.close()
		settings := r.options.Settings
		settings.Wants = f.Also
		f.decode(r, settings, false, io.Discard)
	}
}

func (f *File) decode(r *Reader, settings format.Settings, follow bool, progress io.Writer) {
	feed := source.NewFeed(f.File, r.options.Stdin, progress)
	defer func() {
		if f.resume == nil {
			feed.Close()
		}
		f.Cursor = feed.Cursor()
	}()
	text, err := feed.Text()
	if err != nil {
		f.fail(err, Unreadable)
		return
	}
	text.Label = f.label
	text.Settings = settings
	chosen, err := r.formats.choose(text)
	if err != nil {
		f.fail(err, Harmless)
		if _, readErr := io.CopyN(io.Discard, text, int64(len(text.LongHead))+1); readErr != nil && !errors.Is(readErr, io.EOF) {
			f.fail(readErr, Unreadable)
		}
		return
	}
	if chosen.Late && r.defers && f.IsRegular() {
		f.deferred = true
		return
	}
	decoder := chosen.New(text)
	if follow && chosen.Grows {
		f.startFollowing(feed, decoder)
	} else {
		f.readErr = decoder.Read()
	}
	f.collect(decoder)
	if f.Problem != nil {
		f.Problem = r.formats.explain(text, f.Problem)
	}
}

// startFollowing runs the decoder as a coroutine, which hands control back whenever it comes to the file's end.
func (f *File) startFollowing(feed *source.Feed, decoder format.Decoder) {
	f.feed = feed
	f.decoder = decoder
	f.resume, f.stop = iter.Pull(func(yield func(struct{}) bool) {
		feed.Follow(func() bool { return yield(struct{}{}) })
		f.readErr = decoder.Read()
	})
	if _, waits := f.resume(); !waits {
		f.close()
	}
}

// readOn reads what has been added to a followed file.
func (f *File) readOn(now source.File) {
	feed := f.feed
	decoder := f.decoder
	feed.Moved(now)
	_, waits := f.resume()
	if errors.Is(f.readErr, source.ErrReplaced) {
		f.close() // its result stands, and the next look finds what has become of it
		f.readErr = nil
		return
	}
	if !waits {
		f.close()
	}
	f.File, f.Cursor = now, feed.Cursor()
	f.collect(decoder)
}

// finish reads a followed file's last line, which may have no ending.
func (f *File) finish() {
	if decoder := f.decoder; decoder != nil {
		f.close()
		f.collect(decoder)
	}
}

func (f *File) close() {
	if f.stop != nil {
		f.stop()
		f.feed.Close()
	}
	f.feed = nil
	f.decoder = nil
	f.resume = nil
	f.stop = nil
}

// Forget lets go of the steps that have been dealt with, where the file's format can. It replaces Result, and reports whether it did.
func (f *File) Forget() bool {
	forgetter, can := f.decoder.(format.Forgetter)
	if !can {
		return false
	}
	forgetter.Forget()
	f.Fresh = false
	f.forgot = true
	f.collect(f.decoder)
	return true
}

// Reread has the next Poll read the file from its start, for when what was forgotten turns out to be needed.
func (f *File) Reread() { f.stale = true }

func (f *File) fail(problem error, severity Severity) {
	f.Result = format.Result{Warnings: f.Warnings, Also: f.Also, Beside: f.Beside}
	f.Problem = problem
	f.Severity = severity
	f.summaries = nil
}

// collect asks the decoder for its result, and judges what stopped it.
func (f *File) collect(decoder format.Decoder) {
	earlier := f.summariesByKey()
	result, err := decoder.Result()
	f.Result = result
	f.Problem = nil
	f.Severity = Harmless
	_, notALog := errors.AsType[format.NotALogError](cmp.Or(f.readErr, err))
	switch {
	case errors.Is(f.readErr, textio.ErrCutShort) && !f.IsEmpty():
		f.Warn("%s: %v; the lines before it were used", f.Name(), f.readErr)
	case errors.Is(f.readErr, textio.ErrLineTooLong) && f.IsEmpty() && !f.Named, errors.Is(f.readErr, textio.ErrCutShort):
		f.fail(f.readErr, Unreadable)
	case notALog && !errors.Is(f.readErr, textio.ErrLineTooLong):
		f.fail(cmp.Or(f.readErr, err), Harmless)
	case f.readErr != nil || err != nil:
		f.fail(cmp.Or(f.readErr, err), Broken)
	}
	f.describe(earlier)
}

// summariesByKey is nil if the next result will hold all of the file.
func (f *File) summariesByKey() map[string]*segment.Summary {
	if f.Fresh {
		return nil
	}
	byKey := map[string]*segment.Summary{}
	for i, s := range f.Segments {
		byKey[s.Key] = f.summaries[i]
	}
	return byKey
}

// describe completes the segments, which nothing else has seen yet, and sums them up.
func (f *File) describe(earlier map[string]*segment.Summary) {
	var warnings []string
	for _, warning := range f.Warnings {
		warnings = append(warnings, textio.Clip(warning, textio.MaxWarningBytes))
	}
	f.summaries = make([]*segment.Summary, len(f.Segments))
	for i, s := range f.Segments {
		s.FileKey = cmp.Or(s.FileKey, f.Segments[0].Key)
		if len(s.Warnings) == 0 {
			s.Warnings = slices.Clip(warnings)
		} else {
			s.Warnings = slices.Concat(s.Warnings, warnings)
		}
		f.summaries[i] = segment.Summarize(s.Events, s.Series)
		if before := earlier[s.Key]; before != nil {
			f.summaries[i].Absorb(before)
		}
		if f.allocation.wrote(s, f.summaries[i].Span) {
			s.Allocations = []string{f.allocation.ID}
		}
		if s.Clock.Wall && s.Quality != segment.Scheduler {
			s.Clock.FirstPass = f.clock.IsFirstPass(f.summaries[i].Span.Start)
		}
	}
}
