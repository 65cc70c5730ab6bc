package eventfmt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"chiphours/internal/event"
	"chiphours/internal/textio"
)

// Version is the version of the event format that is written, and the newest that is read.
const Version = 1

const (
	nativeFormat = "chiphours-events"
	// wholePhase is a phase's start and end in one line.
	wholePhase   = "phase"
	maxPathBytes = 4096
)

// nativeEvent is one line of the format that docs/event-format.md describes.
type nativeEvent struct {
	Version      float64           `json:"chiphours"`
	Job          string            `json:"job"`
	Segment      string            `json:"segment"`
	Values       map[string]value  `json:"values"`
	Type         string            `json:"type"`
	Time         json.RawMessage   `json:"time"`
	Elapsed      float64           `json:"elapsed"`
	Step         float64           `json:"step"`
	Steps        float64           `json:"steps"`
	Phase        string            `json:"phase"`
	Name         string            `json:"name"`
	Text         string            `json:"text"`
	Seconds      float64           `json:"seconds"`
	Estimate     bool              `json:"estimate"`
	Async        bool              `json:"async"`
	MayWait      bool              `json:"may_wait"`
	SincePrev    float64           `json:"since_previous_seconds"`
	Tier         string            `json:"tier"`
	Cause        string            `json:"cause"`
	Origin       string            `json:"origin"`
	Rank         float64           `json:"rank"`
	Writer       string            `json:"writer"`
	Node         string            `json:"node"`
	Allocation   string            `json:"allocation"`
	Released     bool              `json:"released"`
	Accelerators float64           `json:"accelerators"`
	CardShare    float64           `json:"card_share"`
	Model        string            `json:"accelerator_model"`
	Suspended    float64           `json:"suspended_seconds"`
	Active       float64           `json:"active_slices"`
	Available    float64           `json:"available_slices"`
	Total        float64           `json:"total_slices"`
	Labels       map[string]string `json:"labels"`
	GivenCount   float64           `json:"given_accelerators"`
	Revision     float64           `json:"revision"`
	Retract      bool              `json:"retract"`
	File         string            `json:"file"`
	Line         float64           `json:"line"`
	snapshotFields
}

func (n *nativeEvent) address() Address { return Address{n.Job, n.Segment} }

var blankNative = nativeEvent{
	Elapsed: absent, Step: absent, Steps: 1, Seconds: absent, Rank: absent,
	Accelerators: absent, GivenCount: absent, Active: absent, Available: absent, Total: absent,
}

func (d *Decoder) addNative(data []byte, decodeErr error) error {
	n := &d.native
	if n.Version != Version {
		return fmt.Errorf("event format %g is not version %d, the one that this chiphours reads", n.Version, Version)
	}
	if n.Type == segmentType {
		return d.addSegmentLine(data)
	}
	if decodeErr != nil {
		return decodeErr
	}
	switch n.Type {
	case snapshotType:
		return d.addSnapshot()
	case waitType, histogramType:
		return d.addPlacement(data)
	case outageType, sizeType:
		return d.addNodeEvent(data)
	}
	e, err := n.event()
	if err != nil {
		return err
	}
	detail, err := n.detail(e)
	if err != nil {
		return err
	}
	if err := d.addLabels(e.Time); err != nil || e.Kind == event.Label {
		return err
	}
	if e.IsStep() && len(n.Values) > 0 {
		if err := d.turnTo(n.address(), nativeFormat); err != nil {
			return err
		}
		if err := d.addValues(e); err != nil {
			return err
		}
	}
	if n.Type != wholePhase {
		return d.add(n.address(), nativeFormat, e, detail)
	}
	length, err := event.Length(n.Seconds)
	if err != nil {
		return errors.New(`a "phase" needs its seconds, from zero to a year`)
	}
	end := e
	end.Kind, end.Time = event.PhaseEnd, e.Time.Add(length)
	return cmp.Or(d.add(n.address(), nativeFormat, e, detail), d.add(n.address(), nativeFormat, end, detail))
}

// addLabels makes an event of each label, and of the user's count, which any line may carry.
func (d *Decoder) addLabels(at event.Time) error {
	labels := d.native.Labels
	if err := textio.CheckLabels(labels); err != nil {
		return err
	}
	e := event.Event{Time: at, Step: event.NoStep, Kind: event.Label}
	if present(d.native.GivenCount) {
		given, err := count(d.native.GivenCount)
		if err != nil {
			return err
		}
		if err := d.add(d.native.address(), nativeFormat, e, event.GivenCountDetail(given)); err != nil {
			return err
		}
	}
	for key, value := range labels {
		if err := d.add(d.native.address(), nativeFormat, e, event.Detail{Name: strings.Clone(key), Value: strings.Clone(value)}); err != nil {
			return err
		}
	}
	return nil
}

func (n *nativeEvent) event() (e event.Event, err error) {
	e.Kind = event.PhaseStart
	e.Line = uint32(min(max(n.Line, 0), math.MaxUint32))
	e.Revision = uint8(n.Revision)
	e.Retracted = n.Retract
	if float64(e.Revision) != n.Revision {
		return e, errors.New("revision is not a whole number from 0 to 255")
	}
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
	case event.StepStart, event.StepEnd, event.LastStep:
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
	default:
	}
	if present(n.Elapsed) {
		e.Time, err = n.elapsedTime()
		return e, err
	}
	// The other segments of its job can date the end of one.
	mayBeUndated := e.Kind == event.Save || e.Kind == event.Restore || n.Segment != "" && (e.Kind == event.JobEnd || e.Kind == event.Fault || e.Kind == event.Clue)
	if mayBeUndated && (len(n.Time) == 0 || string(n.Time) == "null") {
		return e, nil
	}
	e.Time, err = parseTime(n.Time)
	return e, err
}

// elapsedTime reads the time of an event whose log has no date.
func (n *nativeEvent) elapsedTime() (event.Time, error) {
	if n.Segment == "" || len(n.Time) > 0 && string(n.Time) != "null" {
		return 0, errors.New("elapsed needs a segment, and takes the place of time")
	}
	at, err := event.FromSeconds(event.NoDate.Seconds() + n.Elapsed)
	if err != nil || !at.Undated() {
		return 0, errors.New("elapsed must be seconds, from a day before the start to a year after it")
	}
	return at, nil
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

func (n *nativeEvent) setWork(d *event.Detail) (err error) {
	d.Steps, err = count(n.Steps)
	complete := present(n.Rank) && present(n.Step) && present(n.Seconds)
	if err != nil || d.Steps == 0 || !complete {
		return errors.New("rank_work needs its rank, step and seconds, and steps from 1 to 2^31")
	}
	return setDuration(d, n.Seconds)
}

// detail reads the fields that apply to e, and ignores the others.
func (n *nativeEvent) detail(e event.Event) (d event.Detail, err error) {
	if len(n.File) > maxPathBytes {
		return d, errors.New("file is longer than 4096 bytes")
	}
	var t texts
	d.Writer, d.Node, d.Allocation = t.name(n.Writer), t.name(n.Node), t.name(n.Allocation)
	d.Model = t.name(n.Model)
	var errs [4]error
	d.File, d.Ranked = strings.Clone(n.File), present(n.Rank)
	d.Rank, errs[0] = count(n.Rank)
	d.Accelerators, errs[1] = count(n.Accelerators)
	if d.CardShare = n.CardShare; d.CardShare < 0 || d.CardShare > 1 {
		return d, errors.New("card_share must be from 0 to 1")
	}
	switch e.Kind {
	case event.JobStart:
		d.Origin, errs[2] = event.ParseOrigin(n.Origin)
		d.Suspended, errs[3] = event.Length(n.Suspended)
	case event.JobEnd:
		d.Released = n.Released
		d.Origin, errs[2] = event.ParseOrigin(n.Origin)
		d.Cause, errs[3] = event.ParseCause(n.Cause)
	case event.Heartbeat:
		d.Origin, errs[2] = event.ParseOrigin(n.Origin)
	case event.Fault:
		d.Cause, errs[2] = event.ParseCause(n.Cause)
	case event.Clue:
		var sign event.Sign
		sign, errs[2] = event.ParseSign(n.Name)
		d.Origin, errs[3] = event.ParseOrigin(n.Origin)
		d.Name = sign.String()
		d.Value = t.name(n.Text)
	case event.Warning:
		if d.Value = textio.Clip(n.Text, textio.MaxWarningBytes); d.Value == "" {
			err = errors.New("a warning has no text")
		}
	case event.StepEnd:
		if n.Name == event.WholeEpoch || n.Name == event.CountedEpoch {
			d.Name = n.Name
		}
	case event.RankWork:
		err = n.setWork(&d)
	case event.SliceCount:
		d.Slices, errs[2] = sliceCounts(n.Active, n.Available, n.Total)
	case event.Save, event.Restore:
		d.Async = n.Async
		d.MayWait = n.MayWait
		if n.Estimate {
			d.Timing = event.Estimated
		}
		d.Tier, errs[2] = event.ParseTier(n.Tier)
		d.Cause, errs[3] = event.ParseCause(n.Cause)
		d.SincePrevious, err = event.Length(n.SincePrev)
		err = cmp.Or(err, setDuration(&d, n.Seconds))
	default:
		if e.Phase == event.Custom {
			d.Name, errs[2] = customName(n.Name)
		}
	}
	return d, cmp.Or(err, t.err, errs[0], errs[1], errs[2], errs[3])
}
