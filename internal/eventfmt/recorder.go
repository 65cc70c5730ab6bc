package eventfmt

import (
	"cmp"
	"errors"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"chiphours/internal/event"
	"chiphours/internal/textio"
)

// entry has every field that is read from a recorder or Orbax entry. An entry
// has no type: its time key says what it is. Every number is a double, as it
// is after Cloud Logging.
type entry struct {
	Version  float64         `json:"chiphours"`
	InsertID string          `json:"insertId"`
	Payload  json.RawMessage `json:"jsonPayload"`

	Job       string  `json:"job_name"`
	Segment   string  `json:"segment"`
	StepCount float64 `json:"step_count"`
	StepStart float64 `json:"step_start_time"`

	LoadStart   float64 `json:"data_loading_start_time"`
	LoadEnd     float64 `json:"data_loading_end_time"`
	JobStart    float64 `json:"job_start_time"`
	JobEnd      float64 `json:"job_end_time"`
	InitStart   float64 `json:"tpu_init_start_time"`
	InitEnd     float64 `json:"tpu_init_end_time"`
	PrepStart   float64 `json:"training_prep_start_time"`
	PrepEnd     float64 `json:"training_prep_end_time"`
	CustomStart float64 `json:"custom_badput_event_start_time"`
	CustomEnd   float64 `json:"custom_badput_event_end_time"`
	CustomType  string  `json:"custom_badput_event_type"`
	WaitStart   float64 `json:"elastic_wait_start_time"`
	WaitEnd     float64 `json:"elastic_wait_end_time"`
	WaitType    string  `json:"elastic_wait_event_type"`
	ReinitStart float64 `json:"elastic_reinit_start_time"`
	ReinitEnd   float64 `json:"elastic_reinit_end_time"`

	SlicesAt  float64 `json:"elastic_slice_counts_timestamp"`
	Active    float64 `json:"active_slices"`
	Available float64 `json:"available_slices"`
	Total     float64 `json:"total_slices"`

	EventType      string  `json:"event_type"`
	Step           float64 `json:"step"`
	Directory      string  `json:"directory"`
	Preempted      bool    `json:"reached_preemption"`
	Synchronous    bool    `json:"synchronous"`
	SaveStart      float64 `json:"checkpoint_manager_blocking_start_time"`
	SaveSeconds    float64 `json:"checkpoint_manager_blocking_duration_secs"`
	RestoreStart   float64 `json:"checkpoint_manager_start_time"`
	RestoreSeconds float64 `json:"checkpoint_manager_duration_secs"`
	// SinceSave runs from the end of the previous save's write until PreviousWait.
	SinceSave    float64 `json:"time_between_consecutive_saves_sec"`
	PreviousWait float64 `json:"wait_for_prev_start_time"`
	// WaitsRecorded is the Python package's own.
	WaitsRecorded bool `json:"waits_recorded"`

	// Only the library's timeline reads these.
	CurrentStep   float64 `json:"current_step"`
	Disruption    float64 `json:"job_disruption_time"`
	CompileStart  float64 `json:"compilation_start_time"`
	CompileEnd    float64 `json:"compilation_end_time"`
	IteratorStart float64 `json:"data_iterator_init_start_time"`
	IteratorEnd   float64 `json:"data_iterator_init_end_time"`
	ReadStart     float64 `json:"checkpoint_restore_start_time"`
	ReadEnd       float64 `json:"checkpoint_restore_end_time"`
}

var blankEntry = entry{
	StepCount: absent, StepStart: absent, LoadStart: absent, LoadEnd: absent, JobStart: absent, JobEnd: absent,
	InitStart: absent, InitEnd: absent, PrepStart: absent, PrepEnd: absent, CustomStart: absent, CustomEnd: absent,
	WaitStart: absent, WaitEnd: absent, ReinitStart: absent, ReinitEnd: absent,
	SlicesAt: absent, Active: absent, Available: absent, Total: absent,
	Synchronous: true, Step: absent, SaveStart: absent, SaveSeconds: absent, RestoreStart: absent, RestoreSeconds: absent,
	SinceSave: absent, PreviousWait: absent, CurrentStep: absent, Disruption: absent,
	CompileStart: absent, CompileEnd: absent, IteratorStart: absent, IteratorEnd: absent,
	ReadStart: absent, ReadEnd: absent,
}

const (
	recorderFormat = "goodput-recorder"
	// orbaxDefaultJob is what Orbax's logger writes when it is given no job name.
	orbaxDefaultJob = "checkpoint_job"
)

var errUnknownEntry = errors.New("not a known entry, or its time is null")

// instant returns the entry's time and what it marks.
func (n *entry) instant() (float64, event.Kind, event.Phase) {
	switch {
	case present(n.StepStart):
		return n.StepStart, event.StepStart, event.NoPhase
	case present(n.JobStart):
		return n.JobStart, event.JobStart, event.NoPhase
	case present(n.JobEnd):
		return n.JobEnd, event.JobEnd, event.NoPhase
	case present(n.SlicesAt):
		return n.SlicesAt, event.SliceCount, event.NoPhase
	case present(n.Disruption):
		return n.Disruption, event.Fault, event.NoPhase
	case present(n.LoadStart) || present(n.LoadEnd):
		return edgeOf(event.DataLoading, n.LoadStart, n.LoadEnd)
	case present(n.InitStart) || present(n.InitEnd):
		return edgeOf(event.AcceleratorInit, n.InitStart, n.InitEnd)
	case present(n.PrepStart) || present(n.PrepEnd):
		return edgeOf(event.TrainingPrep, n.PrepStart, n.PrepEnd)
	case present(n.CustomStart) || present(n.CustomEnd):
		return edgeOf(event.Custom, n.CustomStart, n.CustomEnd)
	case present(n.ReinitStart) || present(n.ReinitEnd):
		return edgeOf(event.Reinit, n.ReinitStart, n.ReinitEnd)
	case present(n.CompileStart) || present(n.CompileEnd):
		n.CustomType = "compilation"
		return edgeOf(event.Custom, n.CompileStart, n.CompileEnd)
	case present(n.IteratorStart) || present(n.IteratorEnd):
		n.CustomType = "data_iterator_init"
		return edgeOf(event.Custom, n.IteratorStart, n.IteratorEnd)
	case present(n.ReadStart) || present(n.ReadEnd):
		return edgeOf(event.Restoring, n.ReadStart, n.ReadEnd)
	case strings.Contains(strings.ToLower(n.WaitType), "scale_up"):
		return edgeOf(event.ScaleUp, n.WaitStart, n.WaitEnd)
	default:
		return edgeOf(event.SliceDown, n.WaitStart, n.WaitEnd)
	}
}

// edgeOf returns a phase's start if that is present, and else its end.
func edgeOf(phase event.Phase, start, end float64) (float64, event.Kind, event.Phase) {
	if present(start) {
		return start, event.PhaseStart, phase
	}
	return end, event.PhaseEnd, phase
}

func (d *Decoder) addEntry(n *entry) error {
	seconds, kind, phase := n.instant()
	if !present(seconds) {
		return d.addCheckpoint(n)
	}
	at, err := event.FromSeconds(seconds)
	if err != nil {
		return err
	}
	e := event.Event{Time: at, Step: event.NoStep, Kind: kind, Phase: phase}
	var detail event.Detail
	switch {
	case kind == event.StepStart && present(n.StepCount):
		e.Step, err = event.StepNumber(n.StepCount)
	case kind == event.StepStart && present(n.CurrentStep):
		e.Step, err = event.StepNumber(n.CurrentStep)
	case kind == event.StepStart:
		err = errors.New("a step has no step_count")
	case kind == event.SliceCount:
		detail.Slices, err = sliceCounts(n.Active, n.Available, n.Total)
	case phase == event.Custom:
		detail.Name, err = customName(n.CustomType)
	}
	if err != nil {
		return err
	}
	return d.add(Address{n.Job, n.Segment}, recorderFormat, e, detail)
}

func customName(name string) (string, error) {
	return textio.Name(strings.ToLower(cmp.Or(name, "unknown")))
}

// sincePrevious is a save's event.Detail.SincePrevious.
func (n *entry) sincePrevious() time.Duration {
	const instant = 1e-6
	length, _ := event.Length(max(n.SinceSave-(n.PreviousWait-n.SaveStart), instant)) // zero if any is absent
	return length
}

// addCheckpoint reads an Orbax entry. The span that counts is the checkpoint
// manager's, since that is how long the training loop was blocked.
func (d *Decoder) addCheckpoint(n *entry) error {
	e := event.Event{Kind: event.Restore}
	detail := event.Detail{Tier: event.TierOf(n.Directory)}
	start := n.RestoreStart
	seconds := n.RestoreSeconds
	switch n.EventType {
	case "save":
		e.Kind = event.Save
		start = n.SaveStart
		seconds = n.SaveSeconds
		detail.Async = !n.Synchronous
		if detail.MayWait = detail.Async && !n.WaitsRecorded; detail.MayWait {
			detail.SincePrevious = n.sincePrevious()
		}
		if n.Preempted {
			detail.Cause = event.Preemption
		}
	case "emergency_restore":
		detail.Tier = event.Local
	case "restore":
	default:
		return errUnknownEntry
	}
	e.Time, _ = event.FromSeconds(start) // left unknown, for the ledger to place
	var err error
	if e.Step, err = optionalStep(n.Step); err != nil {
		return err
	}
	if err = setDuration(&detail, seconds); err != nil {
		return err
	}
	if n.Job == orbaxDefaultJob {
		n.Job = ""
	}
	return d.add(Address{n.Job, n.Segment}, recorderFormat, e, detail)
}
