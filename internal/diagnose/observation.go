package diagnose

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// observation is an event that bears on why an attempt ended.
type observation struct {
	event.Event
	sign event.Sign
}

// attemptCase is all that is known about the end of one attempt.
type attemptCase struct {
	attempt *ledger.Attempt
	// observations are in order of time.
	observations []observation
	// notice is the scheduler's first, or nil.
	notice *event.Event
	// started holds the node of each rank that recorded its start, and ended those that recorded an end.
	started map[int32]string
	ended   map[int32]bool
	// hostList is the scheduler's, or empty.
	hostList string
	// lastSteps are those of the ranks whose logs show one.
	lastSteps map[int32]int64

	idle     time.Duration
	diverged event.Event
	// followed says that another attempt came after it, and alone that there are only lines, and no attempt.
	followed, alone bool
}

// lag is how long after a rank's error the others may still log a step.
const lag = 30 * time.Second

func newCase(a *ledger.Attempt, idle time.Duration, events []event.Event, outside Outside) *attemptCase {
	c := &attemptCase{attempt: a, idle: idle}
	type place struct {
		file string
		line uint32
	}
	quoted := map[place]bool{}
	for _, e := range events {
		if e.Kind == event.Clue {
			quoted[place{e.File, e.Line}] = true
		}
	}
	for _, e := range events {
		c.noteRank(e)
		switch sign := signOf(e); {
		case c.wasSurvived(e):
		case e.Cause.IsNotice() && e.Cause != event.Signal:
			if c.notice == nil || e.Cause > c.notice.Cause {
				c.notice = &e
			}
		case sign != event.NoSign && (e.Kind == event.Clue || !quoted[place{e.File, e.Line}]):
			c.observations = append(c.observations, observation{e, sign})
		}
	}
	c.addOutside(outside)
	slices.SortStableFunc(c.observations, func(a, b observation) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return c
}

func (c *attemptCase) noteRank(e event.Event) {
	if e.Kind == event.JobStart && e.Origin == event.Scheduler {
		c.hostList = e.Node
	}
	if !e.Ranked || e.Kind == event.Clue || e.Kind == event.Fault {
		return
	}
	if c.started == nil {
		c.started = map[int32]string{}
		c.ended = map[int32]bool{}
		c.lastSteps = map[int32]int64{}
	}
	switch e.Kind {
	case event.JobStart:
		c.started[e.Rank] = cmp.Or(e.Node, c.started[e.Rank])
	case event.JobEnd:
		c.ended[e.Rank] = true
	case event.LastStep:
		c.lastSteps[e.Rank] = max(c.lastSteps[e.Rank], e.Step)
	default:
	}
}

// signOf reads an end or a fault as the clue that it amounts to.
func signOf(e event.Event) event.Sign {
	if e.Kind == event.Clue {
		sign, _ := event.ParseSign(e.Name) // one from a later version says nothing here
		return sign
	}
	switch e.Cause {
	case event.OutOfMemory:
		if e.Origin >= event.Launcher {
			return event.HostOutOfMemory
		}
		return event.GPUOutOfMemory
	case event.NodeFailure:
		return event.Hardware
	case event.DiskFull:
		return event.DiskIsFull
	case event.CollectiveTimeout:
		return event.Hang
	case event.Signal:
		return event.Stopped
	case event.Failure:
		return event.Exited
	default:
		return event.NoSign
	}
}

// wasSurvived reports whether the attempt went on stepping after an event. A notice may be obeyed late.
func (c *attemptCase) wasSurvived(e event.Event) bool {
	last := c.attempt.LastStepEvent
	switch {
	case last.Time == 0, signOf(e) == event.Stuck:
		return false
	case e.Cause.IsNotice():
		return !c.attempt.Cause.IsNotice() && e.Time < last.Time
	case e.File == last.File && precedes(e, last) && !e.Ranked:
		return true
	default:
		return last.Time.Sub(e.Time) > lag
	}
}

// precedes orders two events of one time and file by their lines, since many lines have no time of their own.
// Otherwise lines say nothing: an export may run backward, or hold one container after another.
func precedes(a, b event.Event) bool {
	if a.File == b.File && a.Time == b.Time {
		return a.Line < b.Line
	}
	return a.Time < b.Time
}

// firstCause returns the observation that explains the others, or nil if there is none.
//
// The most telling sign wins, and of those the earliest. But what follows a timeout is its result:
// the launcher kills, and the runtime tears down. Only a fault of the hardware may be noticed that late.
func (c *attemptCase) firstCause() *observation {
	timeout := c.first(event.Hang)
	stuck := c.first(event.Stuck)
	stop := c.first(event.Stopped)
	interrupt := c.first(event.Interrupt)
	var best *observation
	for i := range c.observations {
		o := &c.observations[i]
		follows := func(earlier *observation) bool {
			return earlier != nil && earlier != o && precedes(earlier.Event, o.Event)
		}
		switch {
		case o.sign != event.Hardware && o.sign != event.Hang && o.sign != event.Stuck && (follows(timeout) || follows(interrupt)):
		case o.sign != event.Hardware && follows(stuck):
		case o.sign == event.Killed && follows(stop) && o.Time.Sub(stop.Time) >= killedForIgnoring:
		case best == nil || o.sign < best.sign && !o.isFalloutOf(best):
			best = o
		case o.sign == best.sign && o.tellsMoreThan(best):
			best = o
		}
	}
	return best
}

// killedForIgnoring is how long after a SIGTERM a SIGKILL is taken for the launcher's own. torchrun waits 30 s.
const killedForIgnoring = 20 * time.Second

func (c *attemptCase) first(sign event.Sign) *observation {
	if i := slices.IndexFunc(c.observations, func(o observation) bool { return o.sign == sign }); i >= 0 {
		return &c.observations[i]
	}
	return nil
}

// isFallout recognises the crash of a process that was already going down.
func (o *observation) isFalloutOf(earlier *observation) bool {
	return earlier.sign == event.Exception && o.sign == event.Segfault || earlier.sign == event.Interrupt
}

// tellsMoreThan prefers, of two with the same sign, a line to a bare event, and a rank to a launcher's number for it.
func (o *observation) tellsMoreThan(other *observation) bool {
	if o.Kind != other.Kind && (o.Kind == event.Clue || other.Kind == event.Clue) {
		return o.Kind == event.Clue
	}
	return o.hasRank() && other.isLocal()
}

// isLocal reports whether the rank is one within its node.
func (o *observation) isLocal() bool {
	return o.Kind == event.Clue && o.Ranked && o.Origin == event.Launcher
}
func (o *observation) hasRank() bool { return o.Ranked && !o.isLocal() }
