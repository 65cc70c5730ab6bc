package jsonlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"chiphours/internal/event"
)

// Version is the version of the event format that is written, and the newest that is read.
const Version = 1

const (
	nativeFormat = "chiphours-events"
	// wholePhase is a phase's start and end in one line.
	wholePhase = "phase"
)

// nativeEvent is one line of the format that docs/event-format.md describes.
type nativeEvent struct {
	Version      float64         `json:"chiphours"`
	Job          string          `json:"job"`
	Type         string          `json:"type"`
	Time         json.RawMessage `json:"time"`
	Step         float64         `json:"step"`
	Phase        string          `json:"phase"`
	Name         string          `json:"name"`
	Seconds      float64         `json:"seconds"`
	Estimate     bool            `json:"estimate"`
	Async        bool            `json:"async"`
	Tier         string          `json:"tier"`
	Cause        string          `json:"cause"`
	Origin       string          `json:"origin"`
	Rank         float64         `json:"rank"`
	Accelerators float64         `json:"accelerators"`
	Active       float64         `json:"active_slices"`
	Available    float64         `json:"available_slices"`
	Total        float64         `json:"total_slices"`
	File         string          `json:"file"`
	Line         float64         `json:"line"`
}

var blankNative = nativeEvent{
	Step: absent, Seconds: absent, Rank: absent, Accelerators: absent, Active: absent, Available: absent, Total: absent,
}

func (d *decoder) addNative(decodeErr error) error {
	n := &d.native
	if n.Version != Version {
		return fmt.Errorf("event format %g is not version %d, the one that this chiphours reads", n.Version, Version)
	}
	if decodeErr != nil {
		return decodeErr
	}
	e, err := n.event()
	if err != nil {
		return err
	}
	detail, err := n.detail(e)
	if err != nil {
		return err
	}
	if n.Type != wholePhase {
		return d.add(n.Job, nativeFormat, e, detail)
	}
	length, err := event.Length(n.Seconds)
	if err != nil {
		return errors.New(`a "phase" needs its seconds, from zero to a year`)
	}
	end := e
	end.Kind, end.Time = event.PhaseEnd, e.Time.Add(length)
	return firstError(d.add(n.Job, nativeFormat, e, detail), d.add(n.Job, nativeFormat, end, detail))
}

func (n *nativeEvent) event() (e event.Event, err error) {
	e.Kind, e.Line = event.PhaseStart, uint32(min(max(n.Line, 0), math.MaxUint32))
	if n.Type == "" {
		return e, errors.New("an event has no type")
	} else if n.Type != wholePhase {
		if e.Kind, err = event.ParseKind(n.Type); err != nil {
			return e, err
		}
	}
	if e.Step, err = optionalStep(n.Step); err != nil {
		return e, err
	}
	switch e.Kind {
	case event.StepStart, event.StepEnd:
		if e.Step == event.NoStep {
			return e, errors.New("a step event has no step")
		}
	case event.PhaseStart, event.PhaseEnd, event.Pause:
		if e.Phase, err = event.ParsePhase(n.Phase); err != nil {
			return e, err
		}
		if e.Phase == event.NoPhase || e.Kind == event.Pause && e.Phase != event.Custom {
			return e, errors.New(`a phase event needs its phase, and a pause must be "custom"`)
		}
	case event.Save, event.Restore:
		if len(n.Time) == 0 || string(n.Time) == "null" {
			return e, nil
		}
	default:
	}
	e.Time, err = parseTime(n.Time)
	return e, err
}

func parseTime(raw []byte) (event.Time, error) {
	if seconds, err := strconv.ParseFloat(string(raw), 64); err == nil {
		return event.FromSeconds(seconds)
	}
	var t time.Time
	if err := t.UnmarshalJSON(raw); err != nil || t.IsZero() {
		return 0, errors.New("time must be Unix seconds, or RFC 3339 with a zone")
	}
	return event.FromTime(t)
}

// detail reads the fields that apply to e, and ignores the others.
func (n *nativeEvent) detail(e event.Event) (d event.Detail, err error) {
	var errs [4]error
	d.File, d.Ranked = strings.Clone(n.File), present(n.Rank)
	d.Rank, errs[0] = count(n.Rank)
	d.Accelerators, errs[1] = count(n.Accelerators)
	switch e.Kind {
	case event.JobStart:
		d.Origin, errs[2] = event.ParseOrigin(n.Origin)
	case event.JobEnd:
		d.Origin, errs[2] = event.ParseOrigin(n.Origin)
		d.Cause, errs[3] = event.ParseCause(n.Cause)
	case event.Fault:
		d.Cause, errs[2] = event.ParseCause(n.Cause)
	case event.SliceCount:
		d.Slices, errs[2] = sliceCounts(n.Active, n.Available, n.Total)
	case event.Save, event.Restore:
		if d.Async = n.Async; n.Estimate {
			d.Timing = event.Estimated
		}
		d.Tier, errs[2] = event.ParseTier(n.Tier)
		d.Cause, errs[3] = event.ParseCause(n.Cause)
		err = setDuration(&d, n.Seconds)
	default:
		if e.Phase == event.Custom {
			d.Name, errs[2] = customName(n.Name)
		}
	}
	return d, firstError(err, errs[0], errs[1], errs[2], errs[3])
}

// writtenEvent is nativeEvent with absent fields left out.
type writtenEvent struct {
	Version      int         `json:"chiphours"`
	Job          string      `json:"job"`
	Time         json.Number `json:"time,omitempty"`
	Type         string      `json:"type"`
	Step         *int64      `json:"step,omitempty"`
	Phase        string      `json:"phase,omitempty"`
	Name         string      `json:"name,omitempty"`
	Seconds      *float64    `json:"seconds,omitempty"`
	Estimate     bool        `json:"estimate,omitempty"`
	Async        bool        `json:"async,omitempty"`
	Tier         string      `json:"tier,omitempty"`
	Cause        string      `json:"cause,omitempty"`
	Origin       string      `json:"origin,omitempty"`
	Rank         *int32      `json:"rank,omitempty"`
	Accelerators int32       `json:"accelerators,omitempty"`
	Active       *int32      `json:"active_slices,omitempty"`
	Available    *int32      `json:"available_slices,omitempty"`
	Total        *int32      `json:"total_slices,omitempty"`
	File         string      `json:"file,omitempty"`
	Line         uint32      `json:"line,omitempty"`
}

// Write writes a job's events in the chiphours event format.
func Write(w io.Writer, job string, events []event.Event) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i := range events {
		if err := encoder.Encode(written(job, &events[i])); err != nil {
			return err
		}
	}
	return out.Flush()
}

func written(job string, e *event.Event) *writtenEvent {
	w := &writtenEvent{
		Version: Version, Job: job, Type: e.Kind.String(), Phase: e.Phase.String(), Name: e.Name,
		Estimate: e.Timing == event.Estimated, Cause: e.Cause.String(), Accelerators: e.Accelerators,
		Async: e.Async, File: e.File, Line: e.Line,
	}
	if e.Time != 0 {
		w.Time = json.Number(strconv.FormatFloat(e.Time.Seconds(), 'f', -1, 64))
	}
	if e.Step != event.NoStep {
		w.Step = &e.Step
	}
	if e.Timing == event.Measured {
		w.Seconds = new(float64(e.Duration.Microseconds()) / 1e6)
	}
	if e.Kind == event.Save || e.Kind == event.Restore {
		w.Tier = e.Tier.String()
	}
	if e.Origin != event.Program {
		w.Origin = e.Origin.String()
	}
	if e.Ranked {
		w.Rank = &e.Rank
	}
	if e.Kind == event.SliceCount {
		w.Active, w.Available, w.Total = &e.Slices.Active, &e.Slices.Available, &e.Slices.Total
	}
	return w
}
