package group

import (
	"fmt"
	"path/filepath"
	"slices"

	"chiphours/internal/segment"
)

// findNearMiss words one warning for the jobs that begin soon after a neighbour stopped short, and may be that one again.
func findNearMiss(jobs []*Job, sets []*set) string {
	type ending struct {
		job  *Job
		last *member
	}
	latest := map[string]ending{}
	var warning string
	count := 0
	for i, s := range sets {
		if !s.stepped() {
			continue
		}
		first := s.lead()
		last := s.lastRun()
		if unsure := slices.IndexFunc(s.members, func(m *member) bool { return m.mayContinue[0] != nil }); unsure >= 0 {
			if count++; count == 1 {
				warning = describeRivals(s.members[unsure])
			}
			continue
		}
		if first.undated {
			continue
		}
		keys := []string{first.folder, first.shape, filepath.Dir(first.folder) + "/*"}
		for _, key := range keys {
			earlier, found := latest[key]
			if !found || !mayBeRestart(earlier.last, first) {
				continue
			}
			if count++; count == 1 {
				warning = describeNearMiss(earlier.job, jobs[i], earlier.last, first)
			}
			break
		}
		for _, key := range keys {
			latest[key] = ending{jobs[i], last}
		}
	}
	switch {
	case count == 0:
		return ""
	case count > 1:
		warning += fmt.Sprintf(" (and %d more like that)", count-1)
	}
	return warning + "; if they are one job, give their files with --one-job"
}

func (s *set) lastRun() (last *member) {
	for _, m := range s.members {
		if m.Stepped() && (last == nil || m.Last.Time > last.Last.Time) {
			last = m
		}
	}
	return last
}

// submission returns the name and the user that the scheduler has for a job. They are empty for a job with no record.
func (s *set) submission() (name, user string) {
	i := slices.IndexFunc(s.members, func(m *member) bool { return m.Quality == segment.Scheduler })
	if i < 0 {
		return "", ""
	}
	if record := s.members[i].Record; record != nil {
		user = record.User
	}
	return s.members[i].NameHint, user
}

func mayBeRestart(earlier, m *member) bool {
	if earlier.Format != m.Format || earlier.completed() || segment.Conflicts(earlier.set().name, m.set().name) {
		return false
	}
	if slices.ContainsFunc(earlier.set().members, isRecordOfCompletion) {
		return false
	}
	earlierName, earlierUser := earlier.set().submission()
	name, user := m.set().submission()
	if segment.Conflicts(earlierName, name) || segment.Conflicts(earlierUser, user) {
		return false
	}
	if _, resumed := m.resume(earlier.stride); !resumed && earlier.set().conflicts(m.set()) {
		return false
	}
	return m.follows(earlier) && distance(earlier, m) <= nearMissWithin
}

func isRecordOfCompletion(m *member) bool { return m.Quality == segment.Scheduler && m.completed() }

func describeRivals(m *member) string {
	step, _ := m.resume(m.mayContinue[0].stride)
	return fmt.Sprintf("%s resumes at step %d, which both %s and %s had reached, and no date tells which it continues",
		m.File, step, m.mayContinue[0].File, m.mayContinue[1].File)
}

func describeNearMiss(earlier, later *Job, last, first *member) string {
	if step, resumed := first.resume(last.stride); resumed {
		why := "does not fit its steps, its loss or its set-up"
		if segment.Conflicts(last.CheckpointDir, first.CheckpointDir) {
			why = "saves to another folder"
		}
		return fmt.Sprintf("%s resumes at step %d soon after %s stopped, but %s, so they are two jobs", later.Name, step, earlier.Name, why)
	}
	return fmt.Sprintf("%s starts from scratch soon after %s stopped, so they are two jobs", later.Name, earlier.Name)
}
