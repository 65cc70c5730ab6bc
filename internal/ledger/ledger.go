package ledger

import (
	"time"

	"chiphours/internal/event"
)

// Ledger is one job's timeline and the facts that explain it. A nil pointer in
// it means "not known".
type Ledger struct {
	// Interval runs from the job's first event to its end or to the query time.
	event.Interval
	State  State
	Labels map[string]string
	// LastEvent is the job's last sign of life, and LastStep when it last stepped, or zero.
	LastEvent, LastStep event.Time
	// Timeline covers Interval without gaps.
	Timeline    Timeline
	Attempts    []Attempt
	Disruptions []Disruption
	Checkpoints []Checkpoint
	// StepsUnsaved counts the kept steps that no checkpoint holds.
	StepsUnsaved *int64
	// Unsaved is when the steps ran that no checkpoint or later attempt is known to hold.
	Unsaved event.Interval
	// Divergence is nil unless some steps diverged. Of several runs, it is the first's.
	Divergence *Divergence
	// Series are the steps' values, in order. They may hold points of step events that do not count.
	Series event.Series
	// Work is the RankWork events, in order.
	Work []event.Event
	// HasScheduler says whether the scheduler's records were among the events.
	HasScheduler bool
	// StepsUnknown says that the events have no steps, but may have left them out.
	StepsUnknown bool
	Warnings     []string
	// Observations are the events that may bear on why attempts ended, in order of time.
	Observations []event.Event

	attempts []attempt
	// unsteady is how many leading records of each attempt the step time figures
	// leave out: the first, unless the job has no others.
	unsteady int
	// steadyTimes are the net times per step of all the other records, once they have been asked for.
	steadyTimes []time.Duration
	// loads are all data loads, in order of start.
	loads []event.Interval
	// held is the accelerators held; allocated is 1 while the scheduler grants them.
	held, allocated     levels
	stepping, available levels
	ideal               time.Duration
	// stepsAfterCause says that the last attempt has stepped since it showed its cause.
	stepsAfterCause bool
}

// State says how a job stands at the end of its ledger.
type State string

// The states.
const (
	// Unfinished means that no end has been recorded.
	Unfinished State = "unfinished"
	Completed  State = "completed"
	// Interrupted means killed, failed, or stopped on request.
	Interrupted State = "interrupted"
	// Silent means unfinished, with no sign of life for Options.SilentAfter.
	Silent State = "silent"
)

// Failed reports whether the job stopped short, or its last attempt showed an error and did not step again.
func (l *Ledger) Failed() bool {
	if l.State == Completed || len(l.Attempts) == 0 {
		return false
	}
	cause := l.Attempts[len(l.Attempts)-1].Cause
	showedError := cause != event.NoCause && !cause.IsNotice()
	return l.State == Interrupted || showedError && !l.stepsAfterCause
}

// WasWarned reports whether an attempt ended by a time limit or a preemption, of which a scheduler gives notice.
func (l *Ledger) WasWarned(attempt int) bool {
	cause := l.Attempts[attempt].Cause
	return cause == event.TimeLimit || cause == event.Preemption
}

// Divergence is where the loss or the gradient stopped being finite for good.
type Divergence struct {
	// Attempt is an index into Ledger.Attempts.
	Attempt int
	Step    int64
	At      event.Time
}

// Source is a place in a log.
type Source struct {
	File string
	Line int
}

// Attempt is one start of the training program, up to the next start or its end.
type Attempt struct {
	// Interval ends at the attempt's last event.
	event.Interval
	// FirstStep is the step it resumed at, and LastStep the last that it logged.
	FirstStep, LastStep *int64
	// LastStepEvent is that of LastStep. Its Time is zero if there is none.
	LastStepEvent event.Event
	// Accelerators is zero if not known.
	Accelerators int
	// CardShare is the mean share of a card that each of them is; zero for whole cards.
	CardShare float64
	// Used is how many the job says that it uses, which can be fewer than it holds; failing that, Accelerators.
	Used int
	// Model is what they are, or empty.
	Model string
	// Allocation is the first id that its events give for what it ran in, or empty.
	Allocation string
	// Rerun marks a fresh run under the name of one that had completed.
	Rerun bool
	// Clean says that it ended with a job end that reported no failure.
	Clean bool
	// Released says that the accelerators were given back afterwards, as the
	// scheduler's record or notice shows, or a later attempt's other allocation.
	Released bool
	Cause    event.Cause
	// Source is the line that shows the cause, or else the last event's.
	Source Source
}

// Disruption is the end of one attempt and the start of the next.
type Disruption struct {
	At event.Time
	// Attempt is the index of the attempt that ended.
	Attempt     int
	ResumedStep *int64
	StepsRedone *int64
	// RedoneIsLowerBound says that more steps may have run than the log shows.
	RedoneIsLowerBound bool
	// LostWork is the lost progress that it caused.
	LostWork time.Duration
	// Downtime splits the other loss, from the last step before it to the end of
	// the first one after.
	Downtime ByCategory[time.Duration]
	// Undone holds the LostWork, and Down the Downtime.
	Undone []event.Interval
	Down   event.Interval
}

// Checkpoint is one save or restore, however many hosts reported it.
type Checkpoint struct {
	// Interval is the time that training was blocked; it is empty if Timing is Unknown.
	event.Interval
	// Kind is event.Save or event.Restore.
	Kind   event.Kind
	Step   int64
	Tier   event.Tier
	Timing event.Timing
	Async  bool
}
