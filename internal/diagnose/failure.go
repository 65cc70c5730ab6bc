// Package diagnose says why attempts failed, from the events of a ledger. It is pure. The
// packages below it explain what a job lost inside its steps.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// Unknown is the kind of a failure that nothing explains.
const Unknown = "unknown"

// Failure is why one attempt ended.
type Failure struct {
	// Kind is a sign's name, a scheduler's cause, or Unknown. Sign is what the first cause showed, if it was no notice.
	Kind string
	Sign event.Sign
	// Ranks and Nodes are the culprits, and never their victims. Basis says how they were found.
	Ranks []int32
	Nodes []string
	Basis Basis
	// Victims counts the other ranks that reported something.
	Victims int
	// Cause is the first cause. Its Quote is the line, if that was kept.
	Cause event.Event
	// Evidence is a few other lines, of other signs.
	Evidence []event.Event
	// HeldUntil is the scheduler's notice that ended a job which had failed before, or NoCause.
	HeldUntil event.Cause
	// Diverged says that it went on with a loss that was not finite, from the Step of the Cause.
	Diverged bool
	// Idle is how long the attempt went on after it had stopped stepping.
	Idle time.Duration
	// Caught is how long after the last step chiphours run stopped the attempt, or zero if it did not.
	Caught time.Duration

	// account is what dumps show, in words, and mismatched says that it is a bug.
	account    string
	mismatched bool
}

// WasKilled reports whether a process vanished, by SIGKILL or as its peers saw it, and nothing says why.
func (f *Failure) WasKilled() bool { return f.Sign == event.Killed || f.Sign == event.PeerLost }

// Basis says how the culprits of a failure were found.
type Basis uint8

// The bases.
const (
	// Nobody is for evidence that names none.
	Nobody Basis = iota
	// Reported is for ranks that have the cause in their own lines, or their launcher's.
	Reported
	// Everyone says that most ranks reported the same, so that none of them is to blame.
	Everyone
	// Silent is for ranks that said nothing when all the others did.
	Silent
	// Behind is for ranks whose last step is before all the others'.
	Behind
	// Dumped is for what the flight recorder shows.
	Dumped
	// Stacks is for ranks whose stacks differed from the others'.
	Stacks
)

// Failures returns the failure of each of a ledger's attempts, or nil for one that has none.
func Failures(l *ledger.Ledger, outside Outside) []*Failure {
	failures := make([]*Failure, len(l.Attempts))
	observations := l.Observations
	for i := range l.Attempts {
		a := &l.Attempts[i]
		until := l.End
		last := i+1 == len(l.Attempts)
		count := len(observations)
		if !last {
			until = l.Attempts[i+1].Start
			// With a clock of whole seconds, an end may have the time of the next start.
			count = firstWhere(observations, func(e event.Event) bool { return e.Time >= until })
		}
		own := observations[:count:count]
		observations = observations[count:]
		for _, e := range observations[:firstWhere(observations, func(e event.Event) bool { return e.Time > until })] {
			if e.Kind == event.JobEnd {
				own = append(own, e)
			}
		}
		c := newCase(a, idleAtEnd(l, a, until), own, outside)
		c.followed = !last
		if d := l.Divergence; d != nil && d.Attempt == i {
			c.diverged = event.Event{Time: d.At, Step: d.Step, Detail: &event.Detail{File: a.LastStepEvent.File}, Kind: event.StepStart}
		}
		if failures[i] = c.decide(); failures[i] != nil {
			c.takeHang(failures[i], outside.Hangs)
			failures[i].Caught = c.caughtAfter()
		}
	}
	return failures
}

// OfClues returns the failure that some lines show with no job around them, or nil.
func OfClues(events []event.Event) *Failure {
	c := newCase(&ledger.Attempt{}, 0, events, Outside{})
	c.alone = true
	return c.decide()
}

func firstWhere(events []event.Event, holds func(event.Event) bool) int {
	if i := slices.IndexFunc(events, holds); i >= 0 {
		return i
	}
	return len(events)
}

// idleAtEnd is the stall after an attempt's last step, or its whole length if it has none.
func idleAtEnd(l *ledger.Ledger, a *ledger.Attempt, until event.Time) time.Duration {
	if a.LastStep == nil {
		return a.Length()
	}
	return l.Timeline.Sum(event.Interval{Start: a.LastStepEvent.Time, End: until})[ledger.Stall]
}

const (
	// silentHang is how long a job must have stood still to have hung, if no line says so. A last save may be shorter.
	silentHang = 10 * time.Minute
	// maxEvidence is the most lines that are shown beside the cause.
	maxEvidence = 3
)

// decide returns nil for an attempt that has not failed.
func (c *attemptCase) decide() *Failure {
	a := c.attempt
	cause := c.firstCause()
	completed := a.Clean && a.Cause == event.NoCause && c.first(event.Stuck) == nil
	switch {
	case c.diverged.Time != 0 && (completed || cause == nil || cause.sign != event.Numerical):
		f := &Failure{Kind: event.Numerical.String(), Sign: event.Numerical, Cause: c.diverged, Diverged: true}
		c.addEvidence(f)
		return f
	case completed:
		return nil
	case c.notice != nil && (cause == nil || !c.cameBeforeNotice(cause)):
		return c.byNotice()
	case cause == nil || cause.sign > event.Hang:
		return c.unexplained(cause)
	}
	f := &Failure{Kind: kindOf(cause.sign), Sign: cause.sign, Cause: cause.Event, Idle: c.idle}
	if c.notice != nil {
		f.HeldUntil = c.notice.Cause
	}
	c.blame(f, cause)
	c.addEvidence(f)
	return f
}

func (c *attemptCase) caughtAfter() time.Duration {
	stuck := c.first(event.Stuck)
	if stuck == nil {
		return 0
	}
	return stuck.Time.Sub(cmp.Or(c.attempt.LastStepEvent.Time, c.attempt.Start))
}

func kindOf(sign event.Sign) string {
	switch {
	case sign == event.Interrupt:
		return event.Cancelled.String()
	case sign == event.DiskIsFull:
		return event.Storage.String()
	case sign == event.Stuck:
		return event.Hang.String()
	case sign == event.Killed || sign > event.Hang || sign == event.NoSign:
		return Unknown
	default:
		return sign.String()
	}
}

// cameBeforeNotice reports whether a cause had stopped the steps when the scheduler ended the job.
func (c *attemptCase) cameBeforeNotice(cause *observation) bool {
	stoodStill := c.idle > 0 || c.alone
	return cause.sign <= event.Hang && stoodStill && !precedes(*c.notice, cause.Event)
}

func (c *attemptCase) byNotice() *Failure {
	f := &Failure{Kind: c.notice.Cause.String(), Cause: *c.notice, Idle: c.idle}
	if c.idle >= silentHang && c.attempt.LastStep != nil {
		f.Kind = event.Hang.String()
		f.Sign = event.Hang
		f.HeldUntil = c.notice.Cause
		f.Cause = c.attempt.LastStepEvent
		c.blameByAbsence(f)
	}
	return f
}

// unexplained is for an attempt with no more than symptoms, of which the first may be nil.
func (c *attemptCase) unexplained(symptom *observation) *Failure {
	a := c.attempt
	hung := c.idle >= silentHang && a.LastStep != nil
	if symptom == nil && !c.followed && a.Cause == event.NoCause && !hung {
		return nil
	}
	f := &Failure{Kind: Unknown, Idle: c.idle}
	f.Cause = event.Event{Time: a.End, Detail: &event.Detail{File: a.Source.File}, Line: uint32(a.Source.Line)}
	switch {
	case a.Cause == event.SliceLost || a.Cause == event.Resize:
		f.Kind = a.Cause.String()
	case hung:
		f.Kind = event.Hang.String()
		f.Sign = event.Hang
		f.Cause = a.LastStepEvent
	case symptom != nil:
		f.Sign = symptom.sign
		f.Cause = symptom.Event
	}
	c.blameByAbsence(f)
	c.addEvidence(f)
	return f
}

// addEvidence takes the first line of each other sign, the most telling first.
func (c *attemptCase) addEvidence(f *Failure) {
	shown := map[event.Sign]bool{f.Sign: true}
	if f.Sign != event.NoSign && f.Sign <= event.Hang {
		shown[event.Exited], shown[event.Stopped] = true, true
	}
	for _, o := range slices.SortedStableFunc(slices.Values(c.observations), func(a, b observation) int { return cmp.Compare(a.sign, b.sign) }) {
		if !shown[o.sign] && o.Kind == event.Clue && len(f.Evidence) < maxEvidence {
			shown[o.sign] = true
			f.Evidence = append(f.Evidence, o.Event)
		}
	}
}
