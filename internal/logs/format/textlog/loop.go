package textlog

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

// A loop's lines leave much unsaid: its count may begin again in each epoch, an
// epoch's last step is seldom logged, and many have lengths but no timestamps.
// Three passes make ordinary hits of them:
//
//  1. A counter (count.go) numbers the steps through the epochs. It learns the loop's habits
//     (survey.go), judges each line against the one before (turn.go), and so finds a redraw, a
//     new epoch or a new attempt (redraw.go, epoch.go, restart.go, resume.go).
//  2. Each attempt's steps are dated (date.go): by their stamps, or else by adding up their lengths
//     (chain.go) and moving the sum to agree with the stamps of other lines (align.go).
//  3. The lines between two steps become phases with a start and an end (gap.go, phasespan.go).

// loop is the profile that a file's steps come from, with the rules of what its lines imply.
type loop struct {
	*Profile
	start, end, setUp, skipping *Rule
	// redraw is a bar that is drawn again at the same step, and validation is the time for which it stood still.
	redraw, validation *Rule
	// summed holds the names of the phases that are put together from all their lines between two steps.
	summed map[string]bool
	// clockRunsOn says that a bar's time does not begin again in each epoch.
	clockRunsOn bool
	// sharedOut says that some attempt had no time but its whole length.
	sharedOut bool
}

const evaluation = "eval"

// newLoop returns a file's loop, and the hits with their steps numbered. The loop is nil if they need no pass.
func newLoop(hits []hit) (*loop, []hit) {
	p := pickFramework(hits)
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.profile != p && h.inLoop })
	// A library's own account of its saves is better than a line that only mentions them.
	isLibrarySave := func(h hit) bool { return h.profile.Companion && h.action.isSave() }
	if p != nil && p.Loop && slices.ContainsFunc(hits, isLibrarySave) {
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.profile == p && h.action.isSave() })
	}
	hasSteps := slices.ContainsFunc(hits, func(h hit) bool { return h.profile == p && h.action == stepEnd })
	inLoop := slices.ContainsFunc(hits, func(h hit) bool { return h.profile == p && h.inLoop })
	hasPhases := slices.ContainsFunc(hits, func(h hit) bool { return h.profile == p && h.action == phaseProgress })
	// Where nothing has a time, the lengths are all that there is.
	lengthsAlone := !slices.ContainsFunc(hits, func(h hit) bool { return !h.IsZero() || h.more.start != 0 })
	needed := inLoop || hasPhases || lengthsAlone
	if !hasSteps || !needed {
		return nil, hits
	}
	l := &loop{Profile: p, summed: map[string]bool{evaluation: p.Loop}}
	for _, rule := range p.Rules {
		if rule.action == phaseProgress {
			l.summed[rule.Name] = true
		}
	}
	l.start = l.imply(loopStart, event.NoPhase, "")
	l.end = l.imply(jobEnd, event.NoPhase, "")
	l.setUp = l.imply(phaseEnd, event.TrainingPrep, "")
	l.skipping = l.imply(phaseEnd, event.DataLoading, "")
	l.redraw = l.imply(setting, event.NoPhase, "")
	l.validation = l.imply(phaseProgress, event.Custom, evaluation)
	if p.Loop {
		l.findAnnouncedBars(hits)
	} else {
		hits = l.keepTrainingBars(hits)
	}
	return l, l.numberSteps(hits)
}

func (l *loop) imply(a action, phase event.Phase, name string) *Rule {
	return &Rule{profile: l.Profile, action: a, phase: phase, Name: name, implied: true}
}

func (l *loop) isStep(h *hit) bool { return h.action == stepEnd && h.profile == l.Profile }

// isSummed reports whether h is a line of a phase such as evaluation.
func (l *loop) isSummed(h *hit) bool {
	ofPhase := h.action == phaseProgress || h.action == phaseStart && l.summed[h.Name]
	return h.profile == l.Profile && ofPhase
}

func (l *loop) hasPhase(hits []hit) bool {
	return slices.ContainsFunc(hits, func(h hit) bool { return l.isSummed(&h) })
}

// isByEpoch reports whether there are hardly more step lines than epochs.
func isByEpoch(hits []hit) bool {
	var lines, epochs int
	for i := range hits {
		h := &hits[i]
		printed := !h.addedUp || h.length != unknownLength
		if h.action != stepEnd || !printed {
			continue
		}
		lines++
		if h.opensEpoch {
			epochs++
		}
	}
	return epochs > 1 && lines < 2*epochs
}

// times multiplies a length without overflow.
func times(length time.Duration, n int64) time.Duration { return scaled(length, float64(n)) }

// longest bounds a length that is worked out, so that sums of them cannot overflow.
const longest = 366 * 24 * time.Hour

const (
	second = time.Second
	// roundingWithin is the most by which two lengths in whole seconds can differ, and yet be the same.
	roundingWithin = 2 * second
)

func scaled(length time.Duration, by float64) time.Duration {
	return time.Duration(min(float64(length)*by, float64(longest))).Round(time.Microsecond)
}

// median may reorder its values, and is zero if there are none.
func median[T ~int64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
