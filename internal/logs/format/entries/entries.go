// Package entries reads files of JSON entries: chiphours events, and the
// entries of ml-goodput-measurement's recorder and of Orbax.
package entries

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// Format is that of such files.
var Format = format.Format{
	Holds: format.Events | format.Workers | format.Waits | format.NodeEvents, Bid: bid, Grows: true,
	New: func(text format.Text) format.Decoder {
		return &decoder{text: text, lines: eventfmt.NewDecoder(text.File)}
	},
}

var signature = regexp.MustCompile(`^[\s\x00\[,]*(\{.*)?"(chiphours|jsonPayload|insertId|elastic_slice_counts_timestamp|` +
	`(job|step|tpu_init|training_prep|data_loading|custom_badput_event|elastic_wait|elastic_reinit)_(start|end)_time|` +
	`(compilation|data_iterator_init|checkpoint_restore)_(start|end)_time|job_disruption_time|` +
	`checkpoint_manager_\w+)"\s*:`)

// signs spare most lines the signature.
var signs = [][]byte{[]byte(`_time`), []byte(`"chiphours"`), []byte(`"jsonPayload"`), []byte(`"insertId"`), []byte(`"checkpoint_manager_`)}

// IsEntry reports whether a JSON object, which may be indented or cut short, has the keys of an entry.
func IsEntry(object []byte) bool {
	hasSign := slices.ContainsFunc(signs, func(sign []byte) bool { return bytes.Contains(object, sign) })
	return hasSign && signature.Match(bytes.ReplaceAll(object, []byte("\n"), nil))
}

// enoughEntries is how many make a text with other lines in it a log of entries. One may be a program's settings.
const enoughEntries = 3

func bid(text format.Text) format.Bid {
	if cacheHead.Match(text.Head) {
		return format.Sure
	}
	entries := 0
	jsonLines := 0
	otherLines := 0
	for line := range bytes.Lines(text.LongHead) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !format.LooksLikeJSON(line) {
			otherLines++
			continue
		}
		jsonLines++
		if entries < enoughEntries && IsEntry(line) {
			entries++
		}
	}
	switch {
	case entries > 0 && otherLines == 0, entries == enoughEntries && otherLines < jsonLines:
		return format.Sure
	case entries == enoughEntries, entries > 0 && otherLines <= jsonLines && len(text.Head) == len(text.LongHead):
		return format.Likely
	default:
		return format.No
	}
}

// Read is for a text that is no file, such as a server's answer.
func Read(text format.Text) (format.Result, error) {
	d := Format.New(text)
	readErr := d.Read()
	result, err := d.Result()
	return result, cmp.Or(readErr, err)
}

type decoder struct {
	text  format.Text
	lines *eventfmt.Decoder
	// firsts holds each section's first event, which its key is made of.
	firsts []event.Event
}

func (d *decoder) Read() (err error) {
	text := d.text.Text
	if cacheHead.Match(text.Head) {
		if text, err = cachedEntries(text); err != nil {
			return err
		}
	}
	return d.lines.Read(text, d.text.Size)
}

func (d *decoder) Result() (result format.Result, err error) {
	result.Warnings = d.lines.Warnings()
	for i, section := range d.lines.Sections() {
		address := section.Address()
		if section.Readings.Len() > 0 {
			result.Readings = append(result.Readings, &format.Readings{Job: address.Job, Segment: address.Segment, Set: &section.Readings})
		}
		if d.text.Wants.Has(format.Allocations) {
			result.Outages = append(result.Outages, section.Readings.Outages()...)
			result.Sizes = append(result.Sizes, section.Readings.Sizes()...)
		}
		if d.text.Wants.Has(format.Waits) {
			if waits := section.QueueWaits(); waits.Len() > 0 {
				result.Readings = append(result.Readings, &format.Readings{Job: address.Job, Segment: address.Segment, Set: &waits})
			}
		}
		// In a server's export of readings, a warning alone stands for a job that is missing.
		if len(section.Events) == 1 && section.Events[0].Kind == event.Warning && !d.text.Wants.Has(format.Events) {
			result.Warn("%s", section.Events[0].Value)
		}
		if len(section.Events) == 0 && !section.Described || section.Withdrawn || !d.text.Wants.Has(format.Events) {
			continue
		}
		s, jumps := d.segmentOf(section, i)
		result.Segments = append(result.Segments, s)
		result.Warnings = append(result.Warnings, jumps.Warnings(d.text.File)...)
	}
	return result, nil
}

func (d *decoder) segmentOf(section *eventfmt.Section, i int) (*segment.Segment, stamp.Jumps) {
	s := &segment.Segment{Identity: section.Identity}
	s.Source = d.text.Source(section.Format, section.Quality)
	s.ClusterLabel = cmp.Or(d.text.ClusterLabel, s.ClusterLabel)
	if s.Key == "" {
		first := section.Events[0]
		if i < len(d.firsts) && d.firsts[i].Detail != nil {
			first = d.firsts[i]
		}
		s.Key = d.text.KeyAt(first.Line, first.Time, section.Name)
	}
	var jumps stamp.Jumps
	s.Events, jumps = stamp.RepairEvents(slices.Clip(section.Events))
	s.Clock.SetBack += jumps.Total()
	for name, points := range section.Series {
		s.Series.Add(name)
		s.Series[name] = slices.Clip(points)
	}
	if len(jumps) > 0 {
		s.Series = moved(s.Series.Normalized(), section.Events, s.Events)
	}
	return s, jumps
}

// moved returns a series with each point at the new time of its step event.
func moved(series event.Series, before, after []event.Event) (result event.Series) {
	for name := range series {
		for i, e := range before {
			if value, found := series.At(name, e); found && e.IsStep() {
				result.Add(name, event.Point{Time: after[i].Time, Step: e.Step, Value: value})
			}
		}
	}
	return result
}

// keptEvents is how many of a section's latest stay, for a clock that is set back to be noticed.
const keptEvents = 64

// Forget lets go of the events that come with every step.
func (d *decoder) Forget() {
	for i, section := range d.lines.Sections() {
		if i == len(d.firsts) {
			d.firsts = append(d.firsts, event.Event{})
		}
		older := len(section.Events) - keptEvents
		if older <= 0 || slices.ContainsFunc(section.Events, func(e event.Event) bool { return e.Retracted }) {
			continue
		}
		if _, jumps := stamp.RepairEvents(section.Events); len(jumps) > 0 {
			continue
		}
		d.firsts[i] = cmp.Or(d.firsts[i], section.Events[0])
		var kept []event.Event
		for k, e := range section.Events {
			frequent := e.IsStep() || e.Phase == event.DataLoading || e.Kind.IsSignOfLife()
			if k >= older || !frequent {
				kept = append(kept, e)
			}
		}
		section.Events, section.Series = kept, section.Series.Normalized().Of(kept)
	}
}
