package group

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file joins what happened one after another: a file's parts, and a run's attempts.

// joinWithinFiles joins the attempts that follow one another in a file, and a file's rotated parts.
func (g *grouper) joinWithinFiles() {
	logs := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool {
		return m.Quality == segment.Scheduler || m.Track != "" || m.isSelfRecorded()
	})
	for _, list := range listsBy(logs, func(m *member) string { return m.FileKey }) {
		if slices.ContainsFunc(list, func(m *member) bool { return m.undated }) {
			slices.SortStableFunc(list, func(a, b *member) int { return cmp.Compare(a.Line, b.Line) })
		}
		joinAttemptsOfFile(list)
	}
	parts := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool {
		return m.Quality == segment.Scheduler || m.life().Start == 0
	})
	for _, list := range listsBy(parts, func(m *member) string { return m.unrotated }) {
		for i := 1; i < len(list); i++ {
			earlier := list[i-1]
			m := list[i]
			if !m.follows(earlier) { // one may know its zone or year, and the other not
				earlier, m = m, earlier
			}
			if isNextPart(earlier, m) && !earlier.set().conflicts(m.set()) {
				join(earlier, m, Rotated)
				m.laterPart = true
			}
		}
	}
}

// joinAttemptsOfFile takes a start in the same file for a restart, unless the run before it was over.
func joinAttemptsOfFile(list []*member) {
	for i := 1; i < len(list); i++ {
		earlier := list[i-1]
		m := list[i]
		_, resumed := m.resume(earlier.stride)
		newRun := earlier.completed() && !resumed && m.timed()
		otherSetUp := !resumed && earlier.Format == m.Format && segment.Conflicts(earlier.TotalSteps, m.TotalSteps)
		if !newRun && !otherSetUp && !earlier.set().conflicts(m.set()) {
			join(earlier, m, SameFile)
		}
	}
}

// isNextPart reports whether m goes on, with no start of its own, where an earlier file at its path stops.
func isNextPart(earlier, m *member) bool {
	isOtherAttempt := m.Started != 0 || earlier.completed() && m.Stepped()
	if earlier.FileKey == m.FileKey || earlier.Host != m.Host || isOtherAttempt {
		return false
	}
	if segment.Conflicts(earlier.Track, m.Track) || !m.follows(earlier) || distance(earlier, m) > streamsWithin {
		return false
	}
	if !earlier.Stepped() || !m.Stepped() {
		return true
	}
	ahead := m.Head[0].Step - earlier.Last.Step
	return ahead > 0 && ahead <= unlogged(earlier, m)
}

// unlogged is how many steps may have run after a log's last. It can lose its last lines, and a table its last minutes.
func unlogged(earlier, m *member) int64 {
	logged := max(earlier.Last.Step-earlier.Head[0].Step, 0)
	return 2*max(earlier.stride, m.stride, 1) + int64(unloggedShare*float64(logged)) + 1
}

// scope is one kind of place in which a resumed run's earlier attempt is looked for.
type scope struct {
	key    func(*member) string
	rule   Rule
	within time.Duration
}

// scopes are in order of evidence. The last is everywhere.
var scopes = []scope{
	{(*member).absoluteCheckpointDir, ResumesCheckpoint, resumeWithin},
	{(*member).trackerID, Continues, resumeWithin},
	{func(m *member) string { return m.rankless }, Continues, resumeWithin},
	{func(m *member) string { return m.folder }, Continues, resumeWithin},
	{func(m *member) string { return m.shape }, Continues, resumeWithin},
	{func(m *member) string { return m.Format }, Continues, resumeElsewhereWithin},
}

// absoluteCheckpointDir is empty for a relative folder, such as a framework's default, which many runs share.
func (m *member) absoluteCheckpointDir() string {
	if strings.HasPrefix(m.CheckpointDir, "/") || strings.Contains(m.CheckpointDir, "://") {
		return m.cleanCheckpointDir()
	}
	return ""
}

// trackerID is the id under which a tracker keeps a run, and goes on when it is resumed.
func (m *member) trackerID() string {
	if m.Quality != segment.Metrics {
		return ""
	}
	return m.Track
}

func (m *member) cleanCheckpointDir() string {
	if m.CheckpointDir == "" {
		return ""
	}
	return filepath.Clean(m.CheckpointDir)
}

// lane is a job's attempts as one format logs them.
type lane struct {
	set    *set
	format string
}

// joinContinuations joins each run that begins past the first step to the one whose work it takes up.
func (g *grouper) joinContinuations() {
	byFirstStep := slices.SortedStableFunc(slices.Values(g.stepping), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.Head[0].Step, b.Head[0].Step))
	})
	for _, where := range scopes {
		earlier := map[string][]*member{}
		latest := map[lane]*member{}
		for _, m := range byFirstStep {
			key := where.key(m)
			before := latest[lane{m.set(), m.Format}]
			if before == nil && key != "" {
				if found := where.predecessor(m, earlier[key], latest); found != nil {
					before = latest[lane{found.set(), m.Format}]
					join(found, m, where.rule)
				}
			}
			if before != nil && before.Last.Time >= m.Last.Time { // another rank stands for it
				latest[lane{m.set(), m.Format}] = before
				continue
			}
			latest[lane{m.set(), m.Format}] = m
			earlier[key] = append(earlier[key], m)
		}
	}
}

// turn is the time of the first step. Within autumn's repeated hour it is the same for all, since only their steps show their order.
func (m *member) turn() event.Time {
	first := m.Head[0].Time
	if m.Clock.MayBeHourLater(first) {
		return first - first%event.Time(summerTime) + event.Time(summerTime) - 1
	}
	return first
}

// predecessor returns the candidate that m most likely resumes, or nil. Only a job's latest attempt can be resumed.
// In the widest scope, where nothing but the steps ties two logs, it must be the only one that fits.
func (where scope) predecessor(m *member, candidates []*member, latest map[lane]*member) (best *member) {
	if _, resumed := m.resume(1); !resumed || m.laterPart {
		return nil
	}
	var top []int64
	fitting := 0
	for _, earlier := range candidates[max(len(candidates)-maxCandidates, 0):] {
		if !m.follows(earlier) || !where.fits(earlier, m) {
			continue
		}
		if last := latest[lane{earlier.set(), earlier.Format}]; last != nil && last != earlier {
			continue // its job has gone on without m
		}
		if earlier.set() == m.set() || vetoesResume(earlier, m) || earlier.set().ranAgainst(m.set(), neverOneRun) {
			continue
		}
		fitting++
		if score := continuationScore(earlier, m); best == nil || slices.Compare(score, top) > 0 {
			best = earlier
			top = score
		}
	}
	if where.within == resumeElsewhereWithin && fitting > 1 {
		return nil
	}
	return best
}

// vetoesResume is conflicts, but allows for a launcher that gives each attempt a checkpoint folder of its own.
func vetoesResume(earlier, m *member) bool {
	a := earlier.set()
	b := m.set()
	if segment.Conflicts(a.name, b.name) || a.ranElsewhere(b) {
		return true
	}
	return a.savesElsewhere(b) && !takesOver(earlier, m)
}

// takesOver reports whether m soon goes on, with the same set-up, from the last checkpoint of a run that stopped short.
// A branch from an older checkpoint, or from a finished run, is another experiment.
func takesOver(earlier, m *member) bool {
	resume, _ := m.resume(earlier.stride)
	fromLastSave := earlier.Saved > 0 && (resume == earlier.Saved || resume == earlier.Saved+1)
	if !fromLastSave || earlier.completed() || distance(earlier, m) > resumeElsewhereWithin {
		return false
	}
	otherSetUp := segment.Conflicts(earlier.TotalSteps, m.TotalSteps) || segment.Conflicts(earlier.Accelerators, m.Accelerators)
	return !otherSetUp && samePace(earlier, m) && !lossLeaps(earlier, m)
}

// fits reports whether m can have gone on from a checkpoint of an earlier attempt's.
func (where scope) fits(earlier, m *member) bool {
	resume, resumed := m.resume(earlier.stride)
	if !resumed || distance(earlier, m) > where.within && where.rule != ResumesCheckpoint {
		return false
	}
	loneRecord := m.stride == 0 && m.Announced.Time == 0 && m.Restored.Time == 0
	if loneRecord && (m.Head[0].Step-earlier.Last.Step)%max(earlier.stride, 1) != 0 { // it does not log as the other did
		return false
	}
	// MLflow calls a run finished that an exception ended, so a tracker's word yields to a run that resumes its name.
	resumesName := earlier.Quality == segment.Metrics && earlier.NameHint != "" && earlier.NameHint == m.NameHint
	redoes := resumesName && resume <= earlier.Last.Step
	if earlier.completed() && !redoes { // it can only be extended
		stride := max(earlier.stride, m.stride, 1)
		atItsEnd := resume >= earlier.Last.Step-stride && resume <= earlier.Last.Step+stride+1
		return atItsEnd && where.within != resumeElsewhereWithin && distance(earlier, m) <= extensionWithin
	}
	if where.rule == ResumesCheckpoint {
		return true
	}
	began, _ := earlier.resume(m.stride)
	reached := resume <= max(earlier.set().highest, earlier.Last.Step)+unlogged(earlier, m)
	if !reached || earlier.Format == m.Format && segment.Conflicts(earlier.TotalSteps, m.TotalSteps) {
		return false
	}
	if where.within != resumeElsewhereWithin {
		return resume >= began-max(earlier.stride, 1) || earlier.set().size > 1
	}
	otherSetUp := segment.Conflicts(earlier.Accelerators, m.Accelerators) || segment.Conflicts(earlier.NameHint, m.NameHint)
	if resume < began || otherSetUp {
		return false
	}
	return samePace(earlier, m) && !lossLeaps(earlier, m)
}

// lossLeaps reports whether m's first loss is far from the earlier run's at its nearest step.
func lossLeaps(earlier, m *member) bool {
	first := m.Head[0]
	apart := func(s segment.Sample) int64 { return max(s.Step-first.Step, first.Step-s.Step) }
	nearest := slices.MinFunc(earlier.samples, func(a, b segment.Sample) int { return cmp.Compare(apart(a), apart(b)) })
	low := min(first.Loss, nearest.Loss)
	high := max(first.Loss, nearest.Loss)
	return low > 0 && high > lossFactor*low
}

func samePace(a, b *member) bool {
	quick := min(a.stepTime(), b.stepTime())
	slow := max(a.stepTime(), b.stepTime())
	return quick == 0 || float64(slow) <= paceFactor*float64(quick)
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// continuationScore ranks the runs that m may continue. A higher list is better.
func continuationScore(earlier, m *member) []int64 {
	return append(evidenceOfResume(earlier, m), int64(earlier.Last.Time))
}

// evidenceOfResume is the part of that score which needs no date.
func evidenceOfResume(earlier, m *member) []int64 {
	resume, _ := m.resume(earlier.stride)
	return []int64{
		flag(earlier.Format == m.Format),
		flag(m.CheckpointDir != "" && earlier.CheckpointDir == m.CheckpointDir),
		flag(m.Track != "" && earlier.Track == m.Track),
		flag(m.NameHint != "" && earlier.NameHint == m.NameHint),
		flag(repeatsLoss(earlier, m)),
		int64(closeness(earlier.place, m.place)),
		flag(earlier.Saved > 0 && (resume == earlier.Saved || resume == earlier.Saved+1)),
		flag(earlier.failed()),
		flag(earlier.Accelerators == m.Accelerators && samePace(earlier, m)),
	}
}

// repeatsLoss reports whether a step that m redid has the loss that it had before. It need not.
func repeatsLoss(earlier, m *member) bool {
	return slices.ContainsFunc(m.samples, func(redone segment.Sample) bool {
		if redone.Loss == 0 || redone.Step > earlier.Highest {
			return false
		}
		return slices.ContainsFunc(earlier.samples, func(s segment.Sample) bool {
			return s.Step == redone.Step && s.Loss == redone.Loss
		})
	})
}
