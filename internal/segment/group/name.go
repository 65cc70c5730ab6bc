package group

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// nameAll lets the jobs ask for their choices in rounds. A name goes to a job that is the first, and the only one, to ask for it.
func nameAll(jobs []*Job, sets []*set) {
	choices := make([][]string, len(jobs))
	open := make([]int, len(jobs))
	for i, s := range sets {
		choices[i], open[i] = s.nameChoices(), i
		jobs[i].Base = choices[i][0]
	}
	asked := map[string]int{}
	for round := 0; len(open) > 0; round++ {
		for _, i := range open {
			asked[choices[i][round]]++
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			if name := choices[i][round]; asked[name] == 1 || jobs[i].Named {
				jobs[i].Name = name
			}
			return jobs[i].Name != "" || round+1 == len(choices[i])
		})
	}
	numbers := map[string]int{}
	for i, job := range jobs {
		for last := choices[i][len(choices[i])-1]; job.Name == ""; {
			numbers[last]++
			if name := fmt.Sprintf("%s#%d", last, numbers[last]); asked[name] == 0 {
				job.Name = name
			}
		}
	}
}

// genericNames are the names of files and folders that say nothing about the job.
var genericNames = []string{
	"", ".", "/", "log", "logs", "stdout", "stderr", "output", "progress", "tb", "tensorboard", "checkpoints", "result_0",
}

func (s *set) nameChoices() (choices []string) {
	lead := s.lead()
	if s.name != "" {
		return []string{s.givenName()}
	}
	add := func(name string) {
		if !slices.Contains(genericNames, name) && !slices.Contains(choices, name) {
			choices = append(choices, name)
		}
	}
	hint, id := s.hintAndID()
	add(hint)
	if hint != "" && s.namespace != "" {
		add(s.namespace + "/" + hint)
	}
	if id != "" && (hint != "" || lead.Quality == segment.Scheduler) {
		add(cmp.Or(hint, "slurm") + "-" + id)
	}
	if lead.Quality != segment.Scheduler && lead.Path != "" && hint == "" {
		for _, name := range s.pathNames(lead) {
			add(name)
		}
	}
	if len(choices) == 0 {
		choices = []string{cmp.Or(filepath.Base(lead.stem), "job")}
		if lead.Path == "" {
			choices[0] = cmp.Or(lead.File, "job")
		}
	}
	if lead.start() != event.Forever {
		add(choices[0] + "@" + lead.start().UTC().Format("2006-01-02T15.04.05"))
	}
	return choices
}

// lead is the first member with steps, or else the first log, or else the first.
func (s *set) lead() *member {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.Stepped() }); i >= 0 {
		return s.members[i]
	}
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.Quality != segment.Scheduler }); i >= 0 {
		return s.members[i]
	}
	return s.members[0]
}

// givenName prefers the name of what has the steps to that of its wrapper or its checkpoints' log.
func (s *set) givenName() string {
	var best *member
	for _, m := range s.members {
		if m.Name == "" {
			continue
		}
		if best == nil || m.hasBetterStepsThan(best) {
			best = m
		}
	}
	return best.Name
}

func (m *member) hasBetterStepsThan(other *member) bool {
	return m.Stepped() && (!other.Stepped() || m.Quality < other.Quality)
}

// hintAndID returns the job's first derived name and its first Slurm id.
func (s *set) hintAndID() (hint, id string) {
	for _, m := range s.members {
		hint = cmp.Or(hint, m.NameHint)
		if id == "" && len(m.Allocations) > 0 {
			id = m.Allocations[0]
		}
	}
	return hint, id
}

// pathNames returns the name that the job's files share, and those of the folder that holds them all.
func (s *set) pathNames(lead *member) (names []string) {
	// W&B keeps every output in a folder called files.
	folder := cmp.Or(segment.TrackerRun(lead.Path), lead.folder)
	oneStem := lead.Quality != segment.Metrics // TensorBoard names its files itself
	for _, m := range s.members {
		if m.Quality == segment.Scheduler || m.Path == "" {
			continue
		}
		oneStem = oneStem && m.stem == lead.stem
		for folder != filepath.Dir(folder) && !strings.HasPrefix(m.Path, folder+string(filepath.Separator)) {
			folder = filepath.Dir(folder)
		}
	}
	if oneStem {
		names = append(names, filepath.Base(lead.stem))
	}
	name := filepath.Base(folder)
	if strings.Trim(name, "0123456789") != "" {
		names = append(names, name)
	}
	// The runs in a folder that they share are told apart by their first files.
	if !oneStem && lead.Quality != segment.Metrics && lead.folder == folder {
		names = append(names, filepath.Base(lead.stem))
	}
	if above := filepath.Base(filepath.Dir(folder)); above != name && above != string(filepath.Separator) {
		names = append(names, above+"/"+name)
	}
	return names
}
