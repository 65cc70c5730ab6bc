package group

import (
	"cmp"
	"slices"

	"chiphours/internal/segment"
)

// set is some members that have been joined, as a node of a disjoint-set forest. Only a root's fields hold.
type set struct {
	parent *set
	size   int

	// These are what another set must not conflict with.
	name, cluster, clusterLabel, namespace, workload string
	// checkpointDirs are the latest that it has saved to.
	checkpointDirs []checkpointDir
	// runs are the latest members with steps, without those that only repeat one of them.
	runs []*member

	// highest is the highest step that any member reached.
	highest int64
	// exported says that a member is an export, which may hold later attempts than the others.
	exported bool
	// settled is the Settled of all its members, or else zero.
	settled int64
	// members is filled in at the end.
	members []*member
}

// checkpointDir is as a format prints it. Another may print the same folder in another way.
type checkpointDir struct{ format, path string }

func newSet(m *member) set {
	s := set{
		size: 1, name: m.Name, cluster: m.Cluster, clusterLabel: m.ClusterLabel,
		highest:  max(m.Highest, m.Saved),
		exported: m.isExport(), namespace: m.kube().Namespace, workload: m.Workload, settled: m.Settled,
	}
	if path := m.cleanCheckpointDir(); path != "" {
		s.checkpointDirs = []checkpointDir{{m.Format, path}}
	}
	if m.Stepped() {
		s.runs = []*member{m}
	}
	return s
}

// set returns the root of the member's tree.
func (m *member) set() *set {
	s := &m.own
	for s.parent != nil {
		if s.parent.parent != nil {
			s.parent = s.parent.parent
		}
		s = s.parent
	}
	return s
}

func (s *set) stepped() bool { return len(s.runs) > 0 }

// join puts two members in one set, whatever conflicts they have. a is the earlier, or the one that b belongs with.
func join(a, b *member, rule Rule) {
	if segment.Conflicts(a.set().settled, b.set().settled) {
		return
	}
	a.noteLink(Link{rule, b.File, true})
	b.noteLink(Link{rule, a.File, false})
	large := a.set()
	small := b.set()
	if large == small {
		return
	}
	// That b has a stderr of its own does not say why both are in a's job.
	if b.link.first && a.File != b.File {
		b.link = Link{rule, a.File, false}
	}
	if large.size < small.size {
		large, small = small, large
	}
	small.parent = large
	large.size += small.size
	large.settled = min(large.settled, small.settled)
	large.name = cmp.Or(large.name, small.name)
	large.cluster = cmp.Or(large.cluster, small.cluster)
	large.clusterLabel = cmp.Or(large.clusterLabel, small.clusterLabel)
	large.namespace = cmp.Or(large.namespace, small.namespace)
	large.workload = cmp.Or(large.workload, small.workload)
	large.addCheckpointDirs(small.checkpointDirs)
	large.highest = max(large.highest, small.highest)
	large.exported = large.exported || small.exported
	large.addRuns(small.runs)
	small.runs = nil
}

func (m *member) noteLink(link Link) {
	withOwnFile := m.link.Rule != Alone && m.link.With == m.File
	if m.link.Rule == Alone || withOwnFile && link.With != m.File {
		m.link = link
	}
}

func (s *set) addCheckpointDirs(more []checkpointDir) {
	for _, dir := range more {
		if !slices.Contains(s.checkpointDirs, dir) {
			s.checkpointDirs = append(s.checkpointDirs, dir)
		}
	}
	s.checkpointDirs = s.checkpointDirs[max(len(s.checkpointDirs)-maxRuns, 0):]
}

func (s *set) addRuns(more []*member) {
	for _, m := range more {
		if !slices.ContainsFunc(s.runs, func(held *member) bool { return concurrent(held, m) }) {
			s.runs = append(s.runs, m)
		}
	}
	if surplus := len(s.runs) - maxRuns; surplus > 0 {
		slices.SortFunc(s.runs, func(a, b *member) int { return cmp.Compare(a.order, b.order) })
		s.runs = slices.Delete(s.runs, 0, surplus)
	}
}

// concurrent reports whether two logs of one format were stepping at the same time.
func concurrent(a, b *member) bool {
	return a.Format == b.Format && !a.follows(b) && !b.follows(a)
}

// conflicts reports whether two sets name different jobs, clusters, workloads or checkpoint folders.
func (s *set) conflicts(other *set) bool {
	return segment.Conflicts(s.name, other.name) || s.conflictsApartFromName(other)
}

func (s *set) conflictsApartFromName(other *set) bool {
	return s.ranElsewhere(other) || s.savesElsewhere(other)
}

func (s *set) ranElsewhere(other *set) bool {
	if segment.Conflicts(s.cluster, other.cluster) || segment.Conflicts(s.clusterLabel, other.clusterLabel) {
		return true
	}
	return segment.Conflicts(s.namespace, other.namespace) || segment.Conflicts(s.workload, other.workload)
}

// savesElsewhere reports whether one format names checkpoint folders in both sets, and none is in both.
func (s *set) savesElsewhere(other *set) (differs bool) {
	for _, a := range s.checkpointDirs {
		for _, b := range other.checkpointDirs {
			if a == b {
				return false
			}
			differs = differs || a.format == b.format
		}
	}
	return differs
}

// ranAgainst reports whether each set has a run that was stepping at the same
// time as one of the other's, and that oneRun does not take for the same.
func (s *set) ranAgainst(other *set, oneRun func(a, b *member) bool) bool {
	for _, a := range s.runs {
		for _, b := range other.runs {
			if concurrent(a, b) && !oneRun(a, b) {
				return true
			}
		}
	}
	return false
}

func neverOneRun(_, _ *member) bool { return false }

// indexBy lists members, in their order, under each of their keys, and returns the lists in order of their first member.
func indexBy[K comparable](members []*member, keys func(m *member, add func(K))) (index map[K][]*member, lists [][]*member) {
	index = map[K][]*member{}
	var order []K
	for _, m := range members {
		keys(m, func(key K) {
			var unknown K
			if key == unknown {
				return
			}
			if index[key] == nil {
				order = append(order, key)
			}
			index[key] = append(index[key], m)
		})
	}
	for _, key := range order {
		lists = append(lists, index[key])
	}
	return index, lists
}

// listsBy is indexBy for one key each, where only the lists are needed.
func listsBy(members []*member, key func(*member) string) [][]*member {
	_, lists := indexBy(members, func(m *member, add func(string)) { add(key(m)) })
	return lists
}

// nearest returns the members of an ordered list that start nearest to m: most of them before it, and a few after.
func nearest(list []*member, m *member) []*member {
	i, _ := slices.BinarySearchFunc(list, m, func(a, b *member) int { return cmp.Compare(a.order, b.order) })
	return list[max(i-maxCandidates, 0):min(i+maxCandidates/4, len(list))]
}
