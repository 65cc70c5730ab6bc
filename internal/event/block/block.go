// Package block is the stored form of a list of events. Stored blocks must stay
// readable by every later release, so they name things by the event format's
// words, never by this program's constants.
//
// A block is a version byte and then, compressed with zstd if that is shorter:
// a count of shapes; each shape as length-prefixed JSON; a count of events; and
// four columns of varints. The columns are each event's shape, and its changes
// in time (microseconds), step and line from the last event of that shape.
// A varint of microseconds follows for each rank_work, whose shape leaves its length out.
// Any series follow, as series.go describes.
package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	json "github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"

	"chiphours/internal/event"
)

const (
	plain      = 1
	compressed = 2
	// worthCompressing is the size from which zstd's frame pays for itself.
	worthCompressing = 128
)

// These are shared with the rest of the store. Neither can fail with these options.
var (
	Compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
	Decompressor, _ = zstd.NewReader(nil)
)

var errDamaged = errors.New("a stored block is damaged")

// shape is everything about an event but its time, step and line.
type shape struct {
	Type         string    `json:"t"`
	Phase        string    `json:"p,omitempty"`
	File         string    `json:"f,omitempty"`
	Name         string    `json:"n,omitempty"`
	Value        string    `json:"v,omitempty"`
	Microseconds *int64    `json:"us,omitempty"`
	Estimate     bool      `json:"est,omitempty"`
	Async        bool      `json:"async,omitempty"`
	MayWait      bool      `json:"may_wait,omitempty"`
	SincePrev    int64     `json:"since,omitempty"` // microseconds
	Rank         *int32    `json:"r,omitempty"`
	Steps        int32     `json:"steps,omitempty"`
	Accelerators int32     `json:"acc,omitempty"`
	CardShare    float64   `json:"share,omitempty"`
	Model        string    `json:"model,omitempty"`
	SuspendedFor int64     `json:"suspended,omitempty"` // microseconds
	Slices       *[3]int32 `json:"slices,omitempty"`    // active, available, total
	Cause        string    `json:"cause,omitempty"`
	Origin       string    `json:"origin,omitempty"`
	Tier         string    `json:"tier,omitempty"`
	Writer       string    `json:"w,omitempty"`
	Node         string    `json:"node,omitempty"`
	Allocation   string    `json:"alloc,omitempty"`
	Released     bool      `json:"released,omitempty"`
	Revision     uint8     `json:"rev,omitempty"`
	Retract      bool      `json:"retract,omitempty"`
}

func shapeOf(e event.Event) shape {
	s := shape{
		Type: e.Kind.String(), Phase: e.Phase.String(), File: e.File, Name: e.Name, Value: e.Value, Estimate: e.Timing == event.Estimated,
		Async: e.Async, Accelerators: e.Accelerators, Cause: e.Cause.String(), Revision: e.Revision, Retract: e.Retracted,
		Writer: e.Writer, Node: e.Node, Allocation: e.Allocation, Released: e.Released,
		CardShare: e.CardShare, Model: e.Model, SuspendedFor: e.Suspended.Microseconds(), Steps: e.Steps,
		MayWait: e.MayWait, SincePrev: e.SincePrevious.Microseconds(),
	}
	if e.Timing == event.Measured {
		s.Microseconds = new(e.Duration.Microseconds())
	}
	if e.Ranked {
		s.Rank = &e.Rank
	}
	if e.Kind == event.SliceCount {
		s.Slices = &[3]int32{e.Slices.Active, e.Slices.Available, e.Slices.Total}
	}
	if e.Origin != event.Program {
		s.Origin = e.Origin.String()
	}
	if e.Tier != event.Persistent {
		s.Tier = e.Tier.String()
	}
	return s
}

func (s shape) event() (event.Event, error) {
	e := event.Event{Revision: s.Revision, Retracted: s.Retract, Detail: &event.Detail{
		File: s.File, Name: s.Name, Value: s.Value, Async: s.Async, Accelerators: s.Accelerators,
		Writer: s.Writer, Node: s.Node, Allocation: s.Allocation, Released: s.Released,
		CardShare: s.CardShare, Model: s.Model, Suspended: time.Duration(s.SuspendedFor) * time.Microsecond, Steps: s.Steps,
		MayWait: s.MayWait, SincePrevious: time.Duration(s.SincePrev) * time.Microsecond,
	}}
	if s.Microseconds != nil {
		e.Timing, e.Duration = event.Measured, time.Duration(*s.Microseconds)*time.Microsecond
	} else if s.Estimate {
		e.Timing = event.Estimated
	}
	if e.Ranked = s.Rank != nil; e.Ranked {
		e.Rank = *s.Rank
	}
	if s.Slices != nil {
		e.Slices = event.Slices{Active: s.Slices[0], Available: s.Slices[1], Total: s.Slices[2]}
	}
	var errs [5]error
	e.Kind, errs[0] = event.ParseKind(s.Type)
	e.Phase, errs[1] = event.ParsePhase(s.Phase)
	e.Cause, errs[2] = event.ParseCause(s.Cause)
	e.Origin, errs[3] = event.ParseOrigin(s.Origin)
	e.Tier, errs[4] = event.ParseTier(s.Tier)
	return e, errors.Join(errs[:]...)
}

// position is where the events of one shape have got to.
type position struct{ microseconds, step, line int64 }

func positionOf(e event.Event) position { return position{int64(e.Time) / 1000, e.Step, int64(e.Line)} }

// Encode returns a block of the events and series, in their order.
func Encode(events []event.Event, series event.Series) []byte {
	var shapes []byte
	var columns [4][]byte
	var positions []position
	index := map[event.Event]int{}
	var work workColumn
	for _, e := range events {
		if e.Kind == event.RankWork {
			e.Detail = work.add(*e.Detail)
		}
		key := event.Event{Detail: e.Detail, Kind: e.Kind, Phase: e.Phase, Revision: e.Revision, Retracted: e.Retracted}
		i, known := index[key]
		if !known {
			text, _ := json.Marshal(shapeOf(e)) // a shape has nothing that can fail
			shapes = append(binary.AppendUvarint(shapes, uint64(len(text))), text...)
			i = len(positions)
			index[key] = len(positions)
			positions = append(positions, position{})
		}
		last := positions[i]
		now := positionOf(e)
		for c, value := range [...]int64{int64(i), now.microseconds - last.microseconds, now.step - last.step, now.line - last.line} {
			columns[c] = binary.AppendVarint(columns[c], value)
		}
		positions[i] = now
	}
	body := append(binary.AppendUvarint([]byte{plain}, uint64(len(positions))), shapes...)
	body = slices.Concat(binary.AppendUvarint(body, uint64(len(events))), columns[0], columns[1], columns[2], columns[3])
	body = appendSeries(append(body, work.lengths...), series)
	if len(body) >= worthCompressing {
		if packed := Compressor.EncodeAll(body[1:], []byte{compressed}); len(packed) < len(body) {
			return packed
		}
	}
	return body
}

// Decoder reads blocks, and lets their events share details. Its zero value is ready for use.
type Decoder struct {
	// Series gathers those of every block that has been read.
	Series event.Series

	shapes map[string]event.Event
	body   []byte
	err    error
}

// Append adds a block's events to a list.
func (d *Decoder) Append(events []event.Event, block []byte) ([]event.Event, error) {
	switch {
	case len(block) > 0 && block[0] == plain:
		d.body = block[1:]
		d.err = nil
	case len(block) > 0 && block[0] == compressed:
		d.body, d.err = Decompressor.DecodeAll(block[1:], nil)
	default:
		return events, errors.New("a stored block is of a newer version than this chiphours reads")
	}
	shapes := make([]event.Event, d.count())
	for i := 0; i < len(shapes) && d.err == nil; i++ {
		shapes[i] = d.shape()
	}
	owners := make([]int32, d.count())
	from := len(events)
	events = slices.Grow(events, len(owners))
	for i := range owners {
		owner := d.number()
		if d.err != nil || owner < 0 || owner >= int64(len(shapes)) {
			return events[:from], errors.Join(errDamaged, d.err)
		}
		owners[i], events = int32(owner), append(events, shapes[owner])
	}
	for column := range 3 {
		sums := make([]int64, len(shapes))
		for i, owner := range owners {
			sums[owner] += d.number()
			switch e := &events[from+i]; column {
			case 0:
				e.Time = event.Time(sums[owner] * 1000)
			case 1:
				e.Step = sums[owner]
			default:
				e.Line = uint32(sums[owner])
			}
		}
	}
	d.readWork(events[from:])
	d.readSeries()
	if d.err != nil {
		return events[:from], d.err
	}
	return events, nil
}

// count reads a number of things that each take at least a byte.
func (d *Decoder) count() int {
	n, length := binary.Uvarint(d.body)
	if length <= 0 || n > uint64(len(d.body)-length) {
		d.body = nil
		d.err = errDamaged
		return 0
	}
	d.body = d.body[length:]
	return int(n)
}

func (d *Decoder) number() int64 {
	n, length := binary.Varint(d.body)
	if length <= 0 {
		d.err = errDamaged
		return 0
	}
	d.body = d.body[length:]
	return n
}

func (d *Decoder) shape() event.Event {
	length := d.count()
	text := d.body[:length]
	d.body = d.body[length:]
	e, known := d.shapes[string(text)]
	if known {
		return e
	}
	var s shape
	err := json.Unmarshal(text, &s)
	if err == nil {
		e, err = s.event()
	}
	if err != nil {
		d.err = fmt.Errorf("%w, or is from a newer release: %w", errDamaged, err)
		return e
	}
	if d.shapes == nil {
		d.shapes = map[string]event.Event{}
	}
	d.shapes[string(text)] = e
	return e
}
