package ledger

import (
	"time"

	"chiphours/internal/event"
)

const (
	// echoWithin is how far apart two hosts may log the same thing.
	echoWithin = 30 * time.Second
	// gracePeriod is how long a job may keep stepping after it was told to stop.
	gracePeriod = 10 * time.Minute
)

// scannedAttempt is what the scan knows about one attempt.
type scannedAttempt struct {
	start event.Time
	// last is the end of the attempt's last event, and latest that event.
	last   event.Time
	latest event.Event

	// The attempt's records are scan.records[firstRecord:endRecord].
	firstRecord, endRecord int
	// hasHead says that the first record is not a logged step but the stretch
	// from the loop's start to the first one.
	hasHead bool
	// firstStep and lastStep are the first and the latest step event that counted.
	firstStep, lastStep event.Event

	// starts holds the time of the latest job start of each origin.
	starts [event.OriginCount]event.Time
	setup
	// saved is the highest step saved, and savedAt when its first save began; zero if that is not known.
	saved   int64
	savedAt event.Time
	// echoed says that a second host has repeated one of its steps or job starts.
	echoed bool

	// The ids of its allocation are scan.allocations[firstAllocation:endAllocation], and endedIn.
	firstAllocation, endAllocation int
	endedIn                        string

	waited, reinitialized bool
	// waitGap is the time between an elastic wait and the job start that follows it.
	waitGap event.Interval

	// ended is when the attempt's latest job end came, or zero; failed, when its
	// first one with a cause did.
	ended, failed event.Time
	// released says that the accelerators were given back afterwards.
	released bool
	// suspended is for how long the scheduler suspended the allocation that this attempt opens.
	suspended time.Duration
	// firstEnd is the earliest job end: the program's own, where a launcher's follows.
	firstEnd event.Time
	// cause is the event that tells most about why the attempt ended.
	cause event.Event
	// endAtStart is a job end at the very instant at which this attempt began. With
	// a clock of whole seconds it is the previous attempt's, if this one lives on.
	endAtStart event.Event
}

// setup is what an attempt says before its first step about where and how it resumes.
type setup struct {
	announced, restored   int64
	loopStart, restoreEnd event.Time
	holding               holding
}

var noSetup = setup{announced: event.NoStep, restored: event.NoStep}

func (a *scannedAttempt) stepped() bool { return a.endRecord > a.firstRecord }
func (a *scannedAttempt) clean() bool   { return a.ended != 0 && a.failed == 0 }

// onlyScheduled reports whether the scheduler alone saw it start.
func (a *scannedAttempt) onlyScheduled() bool {
	var scheduled [event.OriginCount]event.Time
	scheduled[event.Scheduler] = a.starts[event.Scheduler]
	return a.starts[event.Scheduler] != 0 && a.starts == scheduled
}

func (a *scannedAttempt) why() event.Cause {
	if a.cause.Detail == nil || a.clean() && !a.cause.Cause.IsNotice() {
		return event.NoCause
	}
	return a.cause.Cause
}

// completed reports whether the attempt ran to its end, rather than stopping
// cleanly because it was asked to.
func (a *scannedAttempt) completed() bool { return a.clean() && a.why() == event.NoCause }

func (a *scannedAttempt) blame(e *event.Event, cause event.Cause) {
	if cause != event.NoCause && (a.cause.Detail == nil || cause > a.cause.Cause) {
		a.cause = *e
		a.cause.Detail = &event.Detail{File: e.File, Cause: cause}
	}
}

func (a *scannedAttempt) save(step int64, at event.Time) {
	if step > a.saved {
		a.saved = step
		a.savedAt = at
	}
}

// firstLogged is the index of the first record that is a logged step.
func (a *scannedAttempt) firstLogged() int {
	if a.hasHead {
		return a.firstRecord + 1
	}
	return a.firstRecord
}

func (a *scannedAttempt) end(e *event.Event) {
	if a.ended == 0 {
		a.firstEnd = e.Time
	}
	a.ended = e.Time
	if e.Cause != event.NoCause && a.failed == 0 {
		a.failed = e.Time
	}
	if releases(e) {
		a.released = true
	}
	if e.Allocation != "" {
		a.endedIn = e.Allocation
	}
	a.blame(e, e.Cause)
}

// lingering is how long steps may still be logged after the cause of the attempt's end.
func (a *scannedAttempt) lingering() time.Duration {
	if a.cause.Detail != nil && a.cause.Cause.IsNotice() {
		return gracePeriod
	}
	return echoWithin
}

// outlive takes back what a later step disproves: an end, an error that was
// survived, a notice that was ignored. A recent kill stands, but came later.
func (a *scannedAttempt) outlive(step event.Time) {
	if a.failed != 0 && step.Sub(a.failed) <= a.lingering() {
		a.ended = step
		return
	}
	a.ended = 0
	a.failed = 0
	a.released = false
	if step.Sub(a.cause.Time) > a.lingering() {
		a.cause = event.Event{}
	}
}
