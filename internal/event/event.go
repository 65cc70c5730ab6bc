// Package event is the one model that every log format is read into.
package event

import (
	"fmt"
	"math"
	"time"
)

// Event is one thing that happened in a job. A job can have millions, so what
// varies little between them lives in a shared Detail.
type Event struct {
	// Time is when the event happened or, if it has a length, began. Only a
	// checkpoint may leave it unknown.
	Time Time
	// Step is the step that started, ended, was saved or was restored. On a
	// JobStart or LoopStart it announces the first step to be run. Otherwise,
	// or when not known, it is NoStep.
	Step int64
	// Detail is never nil, and never changed once the event has been read.
	*Detail
	// Line is the line or record of Detail.File that the event came from.
	Line  uint32
	Kind  Kind
	Phase Phase
	// Of events that are otherwise the same, the one with the highest Revision
	// decides, and at a tie the Retracted one. If that is Retracted, none counts.
	Revision  uint8
	Retracted bool
}

// NoStep is the Step of an event that names none.
const NoStep = -1

// MaxStep is the highest step number accepted.
const MaxStep = 1_000_000_000_000_000

// StepNumber converts a step that was logged as a floating-point number.
func StepNumber(n float64) (int64, error) {
	if !(n >= 0 && n <= MaxStep) || n != math.Trunc(n) {
		return 0, fmt.Errorf("step %g is not a whole number from 0 to 10^15", n)
	}
	return int64(n), nil
}

// Detail holds the fields that few events set or many share. Its zero value
// says that nothing is known.
type Detail struct {
	File string
	// Name is the lower-case name of a Custom phase, or the key of a Label that has this Value.
	// That of a StepEnd is WholeEpoch, CountedEpoch or empty.
	Name, Value string
	// Quote is a Clue's line, with secrets hidden. It is never stored or sent, so no figure may depend on it.
	Quote string
	// Duration is how long a checkpoint blocked training, or a rank worked, if Timing is Measured.
	Duration time.Duration
	// Writer is the same for steps that hold no echoes of one another, such as
	// the rows of one table. Among them, a step that falls is a restart.
	Writer string
	// Node is the host that wrote the event, and Allocation the scheduler's id for what the attempt ran in.
	Node, Allocation string
	// Rank is that of the process that wrote the event, if Ranked is set.
	Rank   int32
	Ranked bool
	// Released says, of a JobEnd, that the scheduler took the accelerators back.
	Released bool
	// Steps counts those of a RankWork.
	Steps int32
	// Accelerators is the number that the attempt holds; zero if not known.
	Accelerators int32
	// CardShare is the mean share of a card that each accelerator is, as with MIG slices; zero for whole cards.
	CardShare float64
	// Model is what the accelerators are, as the writer names them, or empty. JoinModels puts several together.
	Model string
	// Suspended is, on the scheduler's JobStart, for how long in all it suspended the allocation.
	Suspended time.Duration
	Slices    Slices
	Cause     Cause
	Origin    Origin
	Tier      Tier
	Timing    Timing
	// Async says that a save went on in the background after it had blocked.
	Async bool
	// MayWait says that the program may then have waited for it, which the log would not show.
	MayWait bool
	// SincePrevious is how long before such a save began the previous one's write was over; zero if not known.
	SincePrevious time.Duration
}

// Slices counts the slices of an elastic job.
type Slices struct{ Active, Available, Total int32 }

// End is when the event was over.
func (e Event) End() Time { return e.Time.Add(e.Duration) }

// IsStep reports whether e marks the start or the end of a step.
func (e Event) IsStep() bool { return e.Kind == StepStart || e.Kind == StepEnd }

// NextStep is the step that starts at a step event: the end of step n is the
// start of step n+1.
func (e Event) NextStep() int64 {
	if e.Kind == StepEnd {
		return e.Step + 1
	}
	return e.Step
}

// Details hands out one shared copy of each distinct Detail. Its zero value is
// ready for use.
type Details struct {
	last *Detail
	all  map[Detail]*Detail
}

// Share returns a pointer to a Detail equal to d.
func (p *Details) Share(d Detail) *Detail {
	if p.last != nil && *p.last == d {
		return p.last
	}
	shared := p.all[d]
	if shared == nil {
		shared = new(d)
		if d.Duration != 0 { // measured lengths hardly ever repeat
			return shared
		}
		if p.all == nil {
			p.all = map[Detail]*Detail{}
		}
		p.all[d] = shared
	}
	p.last = shared
	return shared
}
