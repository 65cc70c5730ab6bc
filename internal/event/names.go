package event

import (
	"fmt"
	"slices"
	"strings"
)

// Kind says what happened.
type Kind uint8

// The kinds, in the order that events of the same instant take.
const (
	PhaseEnd Kind = iota
	JobStart
	PhaseStart
	// Pause is a phase that is known to have happened but was not timed.
	Pause
	Restore
	Save
	// LoopStart marks the entry into the training loop.
	LoopStart
	StepEnd
	StepStart
	SliceCount
	// Fault names the cause of an end that may follow.
	Fault
	JobEnd
	// LastStep is the last step that one rank logged, where its steps were dropped as repeats of another's.
	LastStep
	// Heartbeat says only that the job was alive: a dated line, a snapshot, or the scheduler's word.
	// With the Origin Scheduler, its Accelerators are those held from then on, or zero for the attempt's own count.
	Heartbeat
	// RankWork gives the Duration for which a rank computed, without waiting for others, in some Steps from Step.
	RankWork
	// StepsUnknown says that the logs may have left the steps out, so that finding none does not mean that none ran.
	StepsUnknown
	// Clue is a line that may say why an attempt failed. Its Name is a Sign's, and its Value may be
	// the type of an exception. With the Origin Launcher, its Rank is one within a node.
	Clue
	// Warning is something to know before quoting the figures, in its Value.
	Warning
	// Label describes the whole job, and is no part of its timeline.
	Label
)

var kindNames = []string{
	"phase_end", "job_start", "phase_start", "pause", "checkpoint_restore", "checkpoint_save",
	"loop_start", "step_end", "step_start", "slices", "fault", "job_end", "last_step", "heartbeat",
	"rank_work", "steps_unknown", "clue", "warning", "labels",
}

// IsSignOfLife reports whether k adds to the timeline only that the job was alive. It is no event of an attempt.
func (k Kind) IsSignOfLife() bool { return k == LastStep || k == Heartbeat || k == RankWork }

// IsAnnotation reports whether k says something about the job, and is no part of its timeline.
func (k Kind) IsAnnotation() bool { return k >= StepsUnknown }

// Phase is a kind of work that has a start and an end.
type Phase uint8

// The phases.
const (
	NoPhase Phase = iota
	SliceDown
	ScaleUp
	Reinit
	Restoring
	Saving
	Custom
	AcceleratorInit
	TrainingPrep
	DataLoading
	Queue
	PhaseCount
)

var phaseNames = []string{
	"", "elastic_slice_down", "elastic_scale_up", "elastic_reinit", "checkpoint_restore", "checkpoint_save",
	"custom", "accelerator_init", "training_prep", "data_loading", "queue",
}

// IsWait reports whether p is a wait for slices.
func (p Phase) IsWait() bool { return p == SliceDown || p == ScaleUp }

// IsElastic reports whether p belongs to an in-process restart.
func (p Phase) IsElastic() bool { return p.IsWait() || p == Reinit }

// Cause is why an attempt ended. A JobEnd with NoCause is a clean end.
type Cause uint8

// The causes, least telling first: a collective timeout is usually the symptom
// of something later in this list.
const (
	NoCause Cause = iota
	Failure
	Signal
	CollectiveTimeout
	Requeued
	Cancelled
	SliceLost
	Resize
	DiskFull
	OutOfMemory
	NodeFailure
	TimeLimit
	Preemption
)

var causeNames = []string{
	"", "error", "signal", "collective_timeout", "requeued", "cancelled", "slice_down", "scale_up",
	"disk_full", "out_of_memory", "node_failure", "time_limit", "preemption",
}

// IsNotice reports whether c is a request to stop, which a job may outlive for
// a while, rather than something that went wrong inside it.
func (c Cause) IsNotice() bool {
	return c == Signal || c == Requeued || c == Cancelled || c == TimeLimit || c == Preemption
}

// Origin says who saw a job start or end. One attempt can have a start from each.
type Origin uint8

// The origins.
const (
	Program Origin = iota
	// MetricsWriter is a metrics file that was opened.
	MetricsWriter
	// Launcher is a batch script or wrapper around the program.
	Launcher
	Scheduler
	OriginCount
)

var originNames = []string{"program", "metrics_writer", "launcher", "scheduler"}

// Tier says where a checkpoint is kept.
type Tier uint8

// The tiers.
const (
	Persistent Tier = iota
	Local
)

var tierNames = []string{"persistent", "local"}

// TierOf judges a checkpoint's tier from its folder, as ml-goodput-measurement
// does: object storage is persistent and a plain path is local.
func TierOf(directory string) Tier {
	if strings.Contains(directory, "://") && !strings.HasPrefix(directory, "file://") {
		return Persistent
	}
	return Local
}

// Timing says how a checkpoint's duration is known.
type Timing uint8

// The timings.
const (
	Unknown Timing = iota
	Measured
	// Estimated asks the ledger to take the delay of the surrounding step.
	Estimated
)

func (k Kind) String() string   { return kindNames[k] }
func (p Phase) String() string  { return phaseNames[p] }
func (c Cause) String() string  { return causeNames[c] }
func (o Origin) String() string { return originNames[o] }
func (t Tier) String() string   { return tierNames[t] }

// ParseKind is the inverse of Kind.String.
func ParseKind(name string) (Kind, error) { return parse[Kind]("event type", kindNames, name) }

// ParsePhase is the inverse of Phase.String.
func ParsePhase(name string) (Phase, error) { return parse[Phase]("phase", phaseNames, name) }

// ParseCause is the inverse of Cause.String.
func ParseCause(name string) (Cause, error) { return parse[Cause]("cause", causeNames, name) }

// ParseOrigin is the inverse of Origin.String; the empty name is Program.
func ParseOrigin(name string) (Origin, error) { return parse[Origin]("origin", originNames, name) }

// ParseTier is the inverse of Tier.String; the empty name is Persistent.
func ParseTier(name string) (Tier, error) { return parse[Tier]("tier", tierNames, name) }

func parse[T ~uint8](what string, names []string, name string) (T, error) {
	if i := slices.Index(names, name); i >= 0 || name == "" {
		return T(max(i, 0)), nil
	}
	known := strings.TrimPrefix(strings.Join(names, ", "), ", ")
	return 0, fmt.Errorf("unknown %s %.40q (known: %s)", what, name, known)
}

// WholeEpoch is the Name of a StepEnd that is the only one of its epoch.
const WholeEpoch = "epoch"

// CountedEpoch is WholeEpoch for a log that counts no steps, so that each epoch is numbered as one.
const CountedEpoch = "counted_epoch"
