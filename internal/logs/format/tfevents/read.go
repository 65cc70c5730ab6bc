// Package tfevents reads TensorBoard event files. Opening the file is a job
// start, and each point of one chosen scalar is the end of a step.
package tfevents

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/wire"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// Field numbers and values from TensorBoard's event.proto, summary.proto and types.proto.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	eventSessionLog  = 7

	sessionStatus = 1
	sessionStart  = 1
	sessionStop   = 2

	summaryValue  = 1
	valueTag      = 1
	valueSimple   = 2
	valueTensor   = 8
	tensorType    = 1
	tensorShape   = 2
	tensorContent = 4
	tensorFloats  = 5
	tensorDoubles = 6
	typeFloat     = 1
	typeDouble    = 2
	typeString    = 7
)

const formatName = "tensorboard"

// maxTags bounds the scalars that are followed while none is known to be the loss.
const maxTags = 64

// Format is that of event files.
var Format = format.Format{
	Holds: format.Events, About: "a TensorBoard event file, for chiphours report", Bid: format.BidIf(detect), Grows: true,
	New: func(text format.Text) format.Decoder {
		return &reader{text: text, detail: &event.Detail{File: text.File, Origin: event.MetricsWriter}, tags: map[string]use{}}
	},
}

type reader struct {
	text format.Text
	// marks are the starts and ends.
	marks   []event.Event
	detail  *event.Detail
	record  uint32
	skipped textio.Skipped

	series   []format.Metric
	points   [][]stamp.Point
	values   []*format.Values
	tags     map[string]use
	haveLoss bool
	// otherWork says that scalars were seen which training does not log.
	otherWork bool
	// validated says that some of those were not a test's.
	validated bool
}

// use says what is kept of a tag.
type use struct {
	// index is its place in series, or -1 if it cannot mark the steps.
	index int
	// values is nil unless it is one of event.SeriesNames.
	values *format.Values
}

func (t *reader) Read() error {
	source := records{r: t.text}
	for {
		t.record++
		payload, err := source.next()
		if err == nil && payload != nil {
			err = t.take(payload)
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errPayload), errors.Is(err, errUnusable):
			t.skipped.Add(int(t.record), err)
		default: // what came before it is still good
			t.skipped.Add(int(t.record), err)
			return nil
		}
	}
}

var errOtherWork = errors.New("it has only the scalars of an evaluation or a monitor")

// Result returns the file's one segment.
func (t *reader) Result() (result format.Result, err error) {
	file := t.text.File
	result.Warnings = t.skipped.Warnings(file)
	best := format.BestMetric(t.series)
	// Lightning's test logs the epoch once beside its results.
	onlyTested := t.otherWork && !t.validated && best >= 0 && t.series[best].Name == "epoch" && t.series[best].Points == 1
	if onlyTested || best < 0 && (t.otherWork || len(t.marks) == 0) {
		return result, format.NotALogError{Reason: errOtherWork}
	}
	s := t.text.NewSegment(formatName, segment.Metrics)
	s.Events = slices.Clone(t.marks)
	if len(t.marks) > 0 {
		s.Key = t.text.KeyAt(t.marks[0].Line, t.marks[0].Time, "")
	} else {
		s.Key = t.text.KeyAt(t.points[best][0].Line, t.points[best][0].Time, "")
	}
	var tag string
	if best >= 0 {
		tag = t.series[best].Name
		steps := slices.Clone(t.points[best])
		jumps := repairClock(s.Events, steps)
		s.Clock.SetBack = jumps.Total()
		result.Warnings = append(result.Warnings, jumps.Warnings(file)...)
		detail := &event.Detail{File: file, Writer: formatName}
		for _, p := range steps {
			s.Add(event.Event{Time: p.Time, Step: p.Step, Detail: detail, Line: p.Line, Kind: event.StepEnd})
		}
		s.Series = format.SeriesAt(steps, t.values)
		s.Caveats = []string{"TensorBoard files show no checkpoints or evaluations: short ones are booked as step time, long ones as stalls"}
	}
	result.SideOf = mainFolder(t.text.Path, tag)
	result.Segments = []*segment.Segment{s}
	return result, nil
}

// repairClock moves the steps, and the starts and ends among them, where the clock was set back.
func repairClock(marks []event.Event, steps []stamp.Point) stamp.Jumps {
	all := slices.Grow(slices.Clone(steps), len(marks))
	for _, mark := range marks {
		starts := mark.Kind == event.JobStart
		all = append(all, stamp.Point{Time: mark.Time, Step: event.NoStep, Line: mark.Line, Starts: starts})
	}
	slices.SortStableFunc(all, func(a, b stamp.Point) int { return cmp.Compare(a.Line, b.Line) })
	jumps := stamp.Repair(all)
	for _, p := range all {
		if p.Step == event.NoStep {
			marks[0].Time = p.Time
			marks = marks[1:]
		} else {
			steps[0] = p
			steps = steps[1:]
		}
	}
	return jumps
}

var errUnusable = errors.New("a record has an implausible time or step")

func (t *reader) take(payload []byte) error {
	var seconds float64
	var step int64
	var kind int
	var body []byte
	for f := range wire.Fields(payload) {
		switch f.Number {
		case eventWallTime:
			seconds = math.Float64frombits(f.Value)
		case eventStep:
			step = int64(f.Value)
		case eventFileVersion, eventSummary, eventSessionLog:
			kind = f.Number
			body = f.Bytes
		}
	}
	if kind == 0 {
		return nil
	}
	at, err := event.FromSeconds(seconds)
	if err != nil || step > event.MaxStep {
		return errUnusable
	}
	mark := event.Event{Time: at, Step: event.NoStep, Detail: t.detail, Line: t.record, Kind: event.JobStart}
	switch {
	case kind == eventFileVersion:
		t.marks = append(t.marks, mark)
	case kind == eventSessionLog:
		t.session(mark, step, body)
	case step >= 0:
		for f := range wire.Fields(body) {
			if f.Number == summaryValue {
				t.value(f.Bytes, stamp.Point{Time: at, Step: step, Line: t.record})
			}
		}
	}
	return nil
}

func (t *reader) session(mark event.Event, step int64, body []byte) {
	for f := range wire.Fields(body) {
		switch {
		case f.Number != sessionStatus:
		case f.Value == sessionStop:
			mark.Kind = event.JobEnd
			t.marks = append(t.marks, mark)
		case f.Value == sessionStart && step > 0 && len(t.marks) > 0:
			// TensorBoard discards earlier points from this step on: it is the first to be run.
			t.marks[len(t.marks)-1].Step = step
		}
	}
}

func (t *reader) value(body []byte, p stamp.Point) {
	var tag []byte
	scalar := false
	valued := false
	var number float64
	for f := range wire.Fields(body) {
		switch f.Number {
		case valueTag:
			tag = f.Bytes
		case valueSimple:
			scalar = true
			valued = true
			number = float64(math.Float32frombits(uint32(f.Value)))
		case valueTensor:
			scalar = isScalar(f.Bytes)
			number, valued = numberOf(f.Bytes)
		}
	}
	if !scalar {
		return
	}
	used, seen := t.tags[string(tag)]
	if !seen {
		used = t.follow(string(tag))
		t.tags[string(tag)] = used
	}
	if used.values != nil && valued {
		used.values.Add(p.Line, p.Step, number)
	}
	i := used.index
	if i < 0 || t.haveLoss && !format.IsTrainingLoss(t.series[i].Name) {
		return
	}
	if s := &t.series[i]; s.Points == 0 || s.LastStep != p.Step {
		s.Points++
		s.LastStep = p.Step
		t.points[i] = append(t.points[i], p)
	}
}

func (t *reader) follow(tag string) use {
	used := use{index: -1}
	loss := format.IsTrainingLoss(tag)
	if format.SeriesOf(tag) != "" && (loss || len(t.values) < maxTags) {
		used.values = &format.Values{Metric: tag}
		t.values = append(t.values, used.values)
	}
	switch {
	case !format.FollowsSteps(tag):
		if tag != "hp_metric" { // Lightning logs that one before training
			t.otherWork = true
			t.validated = t.validated || !strings.Contains(strings.ToLower(tag), "test")
		}
	case loss || len(t.series) < maxTags:
		used.index = len(t.series)
		t.haveLoss = t.haveLoss || loss
		t.series = append(t.series, format.Metric{Name: tag})
		t.points = append(t.points, nil)
	}
	return used
}

func isScalar(tensor []byte) bool {
	for f := range wire.Fields(tensor) {
		if f.Number == tensorType && f.Value == typeString || f.Number == tensorShape && len(f.Bytes) > 0 {
			return false
		}
	}
	return true
}

// numberOf returns the value of a scalar tensor of 32 or 64 bits.
func numberOf(tensor []byte) (number float64, known bool) {
	var dataType uint64
	var data []byte
	for f := range wire.Fields(tensor) {
		switch f.Number {
		case tensorType:
			dataType = f.Value
		case tensorContent, tensorFloats, tensorDoubles:
			data = f.Bytes
		}
	}
	switch {
	case dataType == typeFloat && len(data) == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), true
	case dataType == typeDouble && len(data) == 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(data)), true
	default:
		return 0, false
	}
}
