// Package eventfmt reads logs of JSON entries: chiphours events, and the entries
// of ml-goodput-measurement's recorder and of Orbax, bare or as Cloud Logging
// exports them. One file may mix them. It also writes chiphours events.
package eventfmt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/textio"
)

// Decoder collects what the lines of one file, or of one batch, say.
type Decoder struct {
	file     string
	line     uint32
	details  event.Details
	skipped  textio.Skipped
	sections []*Section
	index    map[Address]*Section
	// section takes the lines that have this address.
	section *Section
	address Address
	// foreign counts the wrapped entries of other loggers.
	foreign int

	// wasNative picks the shape to try first; entry and native are reused.
	wasNative bool
	entry     entry
	native    nativeEvent
	templates templates

	classes     placement.Classes
	hitterNames map[string]*hitterName
	seriesNames map[string]string
	tables      int
	// merged lifts the limits that merging can exceed.
	merged bool
}

// NewDecoder takes the file that events are said to come from, unless they name another.
func NewDecoder(file string) *Decoder {
	return &Decoder{file: file, index: map[Address]*Section{}, seriesNames: map[string]string{}}
}

// Sections returns what has been read so far, in order of first line.
func (d *Decoder) Sections() []*Section { return d.sections }

// Warnings returns what was wrong with the lines that have been read so far.
func (d *Decoder) Warnings() []string {
	warnings := d.skipped.Warnings(d.file)
	if d.foreign > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"%s: passed over the Cloud Logging entries (%d) that are neither the recorder's nor Orbax's", d.file, d.foreign))
	}
	return warnings
}

const (
	// sampleBytes is how much of a file is read before the number of its events is estimated.
	sampleBytes = 1 << 20
	// maxReserved bounds that estimate.
	maxReserved = 1 << 25
)

// Read takes every record of a text that has about size bytes; zero if that is not known. It skips those that cannot be read.
func (d *Decoder) Read(text textio.Text, size int64) error {
	records := textio.NewJSONRecords(text, text.Head)
	sampled := 0
	for records.Next() {
		d.line = uint32(records.Number())
		data := records.Bytes()
		if sampled < sampleBytes {
			if sampled += len(data); sampled >= sampleBytes && len(d.sections) == 1 {
				// Room for all at once spares copying millions of events as the list grows.
				expected := 1.05 * float64(len(d.section.Events)) * float64(size) / float64(sampled)
				d.section.Events = slices.Grow(d.section.Events, int(min(expected, maxReserved)))
			}
		}
		if err := d.record(data); err != nil {
			d.salvage(data, err)
		}
	}
	return records.Err()
}

// salvage looks for a whole record in a line that a crash has damaged. It can
// leave NULs, or half a line that the next attempt appends to.
func (d *Decoder) salvage(data []byte, err error) {
	if start := bytes.IndexByte(data, '{'); start > 0 && len(bytes.Trim(data[:start], "\x00\ufeff \t")) == 0 {
		err = d.record(data[start:])
	} else if start := bytes.LastIndex(data, []byte(`{"`)); start > 0 && errors.Is(err, textio.ErrNotJSON) {
		_ = d.record(data[start:]) // the first half is reported either way
	}
	if err != nil && len(bytes.Trim(data, "\x00\x1a \t")) > 0 {
		d.skipped.Add(int(d.line), err)
	}
}

// ReadBatch reads JSON Lines that have no file. It takes all or nothing, and
// its error names the first line that cannot be read.
func ReadBatch(lines []byte) ([]*Section, error) {
	d := NewDecoder("")
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(lines, []byte("\ufeff"))) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if len(line) > textio.MaxLineBytes {
			return nil, fmt.Errorf("line %d is %w", number, textio.ErrLineTooLong)
		}
		known := len(d.sections)
		if err := d.record(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if len(d.sections) > known {
			d.section.FirstLine = number
		}
	}
	for _, section := range d.sections {
		section.addQueueWaits(&section.Readings, false)
	}
	return d.sections, nil
}

// absent marks a number that a record left out or set to null.
var absent = math.NaN()

func present(n float64) bool { return !math.IsNaN(n) }

func (d *Decoder) record(data []byte) error {
	if d.templates.add(data, d.line) {
		return nil
	}
	if d.wasNative {
		d.native = blankNative
		if err := textio.DecodeJSON(data, &d.native); d.native.Version != 0 {
			return d.addNative(data, err)
		}
	}
	d.entry = blankEntry
	err := textio.DecodeJSON(data, &d.entry)
	if d.wasNative = d.entry.Version != 0; d.wasNative {
		d.native = blankNative
		return d.addNative(data, textio.DecodeJSON(data, &d.native))
	}
	if err != nil {
		return err
	}
	if d.entry.InsertID == "" && d.entry.Payload == nil {
		if err := d.addEntry(&d.entry); err != nil {
			return err
		}
		seconds, _, _ := d.entry.instant()
		d.templates.learn(data, seconds, d.section)
		return nil
	}
	payload := d.entry.Payload
	d.entry = blankEntry
	if payload != nil {
		if err = textio.DecodeJSON(payload, &d.entry); err != nil {
			return err
		}
	}
	if err = d.addEntry(&d.entry); errors.Is(err, errUnknownEntry) {
		d.foreign++
		return nil
	}
	return err
}

// turnTo makes section the one with an address.
func (d *Decoder) turnTo(address Address, formatName string) error {
	if d.section != nil && address == d.address {
		return nil
	}
	var t texts
	address = Address{t.name(address.Job), t.name(address.Segment)}
	if t.err != nil {
		return fmt.Errorf("a name is longer than %d bytes", textio.MaxNameBytes)
	}
	key := address
	if address.Segment != "" {
		key.Job = ""
	}
	if d.index[key] == nil {
		section := &Section{}
		section.Key = address.Segment
		section.Format = formatName
		if address.Segment == "" {
			section.Name = address.Job
		} else {
			section.NameHint = address.Job
		}
		d.index[key] = section
		d.sections = append(d.sections, section)
	}
	d.section = d.index[key]
	d.address = address
	return nil
}

// add appends e to the section with an address.
func (d *Decoder) add(address Address, formatName string, e event.Event, detail event.Detail) error {
	if err := d.turnTo(address, formatName); err != nil {
		return err
	}
	if e.Time != 0 && e.Kind != event.Label && !e.Retracted && address.Segment != "" {
		if err := d.section.noteClock(e.Time); err != nil {
			return err
		}
	}
	if detail.File == "" {
		detail.File = d.file
		e.Line = d.line
	}
	e.Detail = d.details.Share(detail)
	d.section.Add(e)
	return nil
}

// noteClock refuses a time of another kind than the section has had.
func (s *Section) noteClock(at event.Time) error {
	if at.Undated() && s.dated || !at.Undated() && s.elapsed {
		return errors.New("a segment's events have either time or elapsed, not some of each")
	}
	s.elapsed = at.Undated()
	s.dated = !s.elapsed
	return nil
}

func count(n float64) (int32, error) {
	if !present(n) {
		return 0, nil
	}
	if n < 0 || n > math.MaxInt32 || n != math.Trunc(n) {
		return 0, errors.New("a rank or count is not a whole number from 0 to 2^31")
	}
	return int32(n), nil
}

func sliceCounts(active, available, total float64) (s event.Slices, err error) {
	if !present(active) || !present(available) || !present(total) {
		return s, errors.New("active_slices, available_slices and total_slices are all needed")
	}
	var errs [3]error
	s.Active, errs[0] = count(active)
	s.Available, errs[1] = count(available)
	s.Total, errs[2] = count(total)
	return s, cmp.Or(errs[:]...)
}

func optionalStep(n float64) (int64, error) {
	if !present(n) {
		return event.NoStep, nil
	}
	return event.StepNumber(n)
}

// setDuration leaves the timing unknown if seconds is absent.
func setDuration(detail *event.Detail, seconds float64) (err error) {
	if present(seconds) {
		detail.Timing = event.Measured
		detail.Duration, err = event.Length(seconds)
	}
	return err
}
