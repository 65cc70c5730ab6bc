package wandb

import (
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"chiphours/internal/event"
	"chiphours/internal/logs/format/history"
	"chiphours/internal/logs/format/wire"
	"chiphours/internal/textio"
)

// Field numbers from W&B's wandb_internal.proto.
const (
	recordHistory     = 2
	recordOutput      = 4
	recordStats       = 7
	recordRawOutput   = 13
	recordRun         = 17
	recordExit        = 18
	recordPreempting  = 23
	recordEnvironment = 26

	runID    = 1
	runName  = 8
	runStart = 17

	historyItem   = 1
	historyStep   = 2
	itemKey       = 1
	itemNestedKey = 2
	itemInteger   = 5
	itemNumber    = 6
	itemJSON      = 8
	itemOldJSON   = 16

	outputStream = 1
	outputTime   = 2
	outputText   = 3
	statsTime    = 2

	exitCode         = 1
	exitSeconds      = 2
	exitMilliseconds = 4

	environmentModel = 18
	environmentGPUs  = 19
	environmentSlurm = 27
)

// run is what a file's records have said so far.
type run struct {
	id, name string
	start    event.Time
	machine  machine
	history  history.Log
	console  console
	// alive is the latest time in any record.
	alive     event.Time
	preempted bool
	exit      *exit
	members   textio.MemberReader
}

type exit struct {
	code int32
	// after is the time from the start, if the record has it.
	after time.Duration
	line  uint32
}

// take reads the record that has a number in its file.
func (r *run) take(record []byte, number uint32) {
	for f := range wire.Fields(record) {
		switch f.Number {
		case recordRun:
			r.takeRun(f.Bytes)
		case recordHistory:
			r.takeRow(f.Bytes, number)
		case recordOutput, recordRawOutput:
			r.takeOutput(f.Bytes)
		case recordStats:
			r.noteTime(timestamp(field(f.Bytes, statsTime).Bytes))
		case recordEnvironment:
			r.machine.take(f.Bytes)
		case recordPreempting:
			r.preempted = true
		case recordExit:
			r.exit = &exit{code: int32(field(f.Bytes, exitCode).Value), line: number}
			r.exit.after = max(
				time.Duration(uint32(field(f.Bytes, exitSeconds).Value))*time.Second,
				time.Duration(min(field(f.Bytes, exitMilliseconds).Value, math.MaxUint32*1000))*time.Millisecond,
			)
		}
	}
}

// field returns a message's field, which is zero if it is absent.
func field(message []byte, number int) wire.Field {
	for f := range wire.Fields(message) {
		if f.Number == number {
			return f
		}
	}
	return wire.Field{}
}

// timestamp is zero for one that is absent or implausible.
func timestamp(message []byte) event.Time {
	const seconds, nanoseconds = 1, 2
	at, _ := event.FromSeconds(float64(field(message, seconds).Value) + float64(field(message, nanoseconds).Value)/1e9)
	return at
}

// takeRun keeps the first start, since the record comes again whenever the run is renamed.
func (r *run) takeRun(message []byte) {
	if r.start == 0 {
		r.start = timestamp(field(message, runStart).Bytes)
		r.id, _ = textio.Name(string(field(message, runID).Bytes))
	}
	if name, _ := textio.Name(string(field(message, runName).Bytes)); name != "" {
		r.name = name
	}
}

// noteTime notes the time of a record that the program did not date itself.
func (r *run) noteTime(at event.Time) {
	if at != 0 {
		r.alive = max(r.alive, at)
		r.history.NoteTime(at)
	}
}

func (r *run) takeOutput(message []byte) {
	at := timestamp(field(message, outputTime).Bytes)
	r.noteTime(at)
	r.console.write(field(message, outputStream).Value != 0, at, field(message, outputText).Bytes)
}

func (r *run) takeRow(message []byte, number uint32) {
	r.history.AddRow(number, 0)
	for f := range wire.Fields(message) {
		switch f.Number {
		case historyStep:
			r.history.SetCounter(int64(min(field(f.Bytes, 1).Value, event.MaxStep)))
		case historyItem:
			r.takeItem(f.Bytes)
		}
	}
}

func (r *run) takeItem(item []byte) {
	var keys []string
	var value wire.Field
	for f := range wire.Fields(item) {
		switch f.Number {
		case itemKey, itemNestedKey:
			keys = append(keys, string(f.Bytes))
		case itemInteger, itemNumber, itemJSON, itemOldJSON:
			value = f
		}
	}
	name := strings.Join(keys, "/")
	switch {
	case value.Number == itemInteger:
		r.set(name, float64(protowire.DecodeZigZag(value.Value)))
	case value.Number == itemNumber:
		r.set(name, math.Float64frombits(value.Value))
	case len(value.Bytes) > 0 && value.Bytes[0] == '{':
		r.setMembers(name, value.Bytes)
	default:
		r.setText(name, string(value.Bytes))
	}
}

// setMembers takes a dictionary that was logged as one value. A histogram or an image has a _type.
func (r *run) setMembers(name string, object []byte) {
	if strings.Contains(string(object), `"_type"`) {
		return
	}
	members, _ := r.members.Read(object)
	for _, m := range members {
		r.setText(name+"/"+m.Name, m.Value)
	}
}

func (r *run) setText(name, text string) {
	if number, err := strconv.ParseFloat(strings.Trim(text, `"`), 64); err == nil {
		r.set(name, number)
	}
}

func (r *run) set(name string, number float64) {
	switch name {
	case "_timestamp":
		at, _ := event.FromSeconds(number)
		r.history.SetTime(at)
		r.alive = max(r.alive, at)
	case "_step":
		if step, err := event.StepNumber(number); err == nil {
			r.history.SetCounter(step)
		}
	case "_runtime":
	default:
		r.history.Set(name, number)
	}
}
