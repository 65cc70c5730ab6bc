package group

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file joins what ran under one Kubernetes workload, and gives the records of its pods and owners to their logs.

// creation is the records of one workload from when it was created. Its name may be used again for another.
type creation struct {
	// records are in order of creation.
	records []*member
	uid     string
	// life is open at its end, as Forever, while a record is. cleanEnd is its latest end, if that was clean.
	life     event.Interval
	cleanEnd event.Time
	// logs are those of its pods.
	logs []*member
}

// kube is never nil.
func (m *member) kube() *segment.Kube { return cmp.Or(m.Kube, &noKube) }

var noKube segment.Kube

// placeRecorders gives the recorder's segments the form that containers' logs have. It writes its workload as
// NAMESPACE/OWNER, and its host's name is its pod's. The log of that pod knows the owner better.
func (g *grouper) placeRecorders() {
	byPod, _ := indexBy(g.members, func(m *member, add func(string)) { add(m.kube().Pod) })
	for _, m := range g.members {
		namespace, owner, found := strings.Cut(m.Workload, "/")
		if m.Kube != nil || !found {
			continue
		}
		identity := *m.Identity
		identity.Workload = owner
		identity.Kube = &segment.Kube{Namespace: namespace, Pod: m.Node}
		for _, other := range nearest(byPod[m.Node], m) {
			if !segment.Conflicts(other.Kube.Namespace, namespace) {
				identity.Workload = other.Workload
			}
		}
		m.Identity = &identity
		m.own = newSet(m)
	}
}

// findCreations runs before any rule, since a pod's record corrects what its log's name only suggested.
func (g *grouper) findCreations() {
	objects := slices.DeleteFunc(slices.Clone(g.records), func(m *member) bool { return m.Kube == nil })
	if len(objects) == 0 {
		return
	}
	slices.SortStableFunc(objects, func(a, b *member) int { return cmp.Compare(a.Submitted, b.Submitted) })
	for _, list := range listsBy(objects, (*member).workloadKey) {
		g.creations = append(g.creations, splitByCreation(list)...)
	}
	byPod, _ := indexBy(objects, func(m *member, add func(string)) { add(m.Kube.Pod) })
	byName := map[string][]*creation{}
	for _, c := range g.creations {
		if name := c.records[0].Workload; name != "" {
			byName[name] = append(byName[name], c)
		}
	}
	for _, m := range g.members {
		if m.Quality == segment.Scheduler {
			continue
		}
		if m.pod = m.podAmong(byPod[m.podName()]); m.pod != nil {
			m.adopt(m.pod)
		} else if c := m.creationAmong(byName[m.Workload]); c != nil {
			m.adopt(c.records[0])
		}
	}
}

// workloadKey is a pod's own if nothing owns it.
func (m *member) workloadKey() string {
	return strings.Join([]string{m.ClusterLabel, m.Cluster, m.Kube.Namespace, cmp.Or(m.Workload, "/"+m.Kube.UID)}, "/")
}

func splitByCreation(records []*member) (all []*creation) {
	byUID := map[string]*creation{}
	for _, m := range records {
		c := cmp.Or(byUID[m.Kube.UID], byUID[m.Kube.OwnerUID])
		if c == nil && len(all) > 0 && all[len(all)-1].mayGoOnWith(m) {
			c = all[len(all)-1]
		}
		if c == nil {
			c = &creation{}
			all = append(all, c)
		}
		c.records = append(c.records, m)
		c.uid = cmp.Or(c.uid, m.Kube.OwnerUID)
		byUID[m.Kube.UID] = c
		byUID[m.Kube.OwnerUID] = c
		delete(byUID, "")
		m.creation = c
		c.cover(m)
	}
	return all
}

func (c *creation) cover(m *member) {
	c.life = c.life.Cover(m.life())
	// A pod that only prepares the data ends long before the others.
	if m.Ended >= c.life.End && (m.Accelerators > 0 || m.Kube.Pod == "") {
		c.cleanEnd = m.CleanEnd
	}
}

func (c *creation) isCompleted() bool { return c.cleanEnd != 0 && c.cleanEnd >= c.life.End }

// mayGoOnWith takes a record that no uid ties to an earlier one.
func (c *creation) mayGoOnWith(m *member) bool {
	isOwner := m.Kube.Pod == "" && m.Record != nil && m.Record.Kind != segment.KueueWorkload
	switch {
	case segment.Conflicts(c.uid, m.Kube.OwnerUID):
		return false
	case isOwner: // it is older than all that it owns
		return m.Submitted.Sub(c.records[0].Submitted) <= together
	case c.isCompleted():
		return m.Submitted.Sub(c.cleanEnd) <= together
	default:
		return m.Submitted.Sub(c.life.End) <= requeueWithin
	}
}

// podName is, if no envelope says, the writer's host's, or the file's as after kubectl logs POD > POD.log.
func (m *member) podName() string {
	if m.Kube != nil {
		return m.Kube.Pod
	}
	return cmp.Or(m.Node, filepath.Base(m.stem))
}

// podAmong returns the record of a log's pod. Some controllers give each new pod the name of the one before.
func (m *member) podAmong(namesakes []*member) (found *member) {
	for _, record := range namesakes {
		isAnother := segment.Conflicts(m.kube().UID, record.Kube.UID) || segment.Conflicts(m.kube().Node, record.Kube.Node)
		if isAnother || m.isElsewhereThan(record) {
			continue
		}
		if m.kube().UID == "" && !record.mayHavePrinted(m) {
			continue
		}
		if found != nil && found.workloadKey() != record.workloadKey() && found.life().Distance(record.life()) == 0 {
			return nil // it may be of either namespace
		}
		if found == nil || record.Started != 0 && record.Started <= m.start() {
			found = record
		}
	}
	return found
}

func (m *member) isElsewhereThan(record *member) bool {
	inOtherCluster := segment.Conflicts(m.Cluster, record.Cluster) || segment.Conflicts(m.ClusterLabel, record.ClusterLabel)
	return inOtherCluster || segment.Conflicts(m.kube().Namespace, record.Kube.Namespace)
}

func (m *member) mayHavePrinted(log *member) bool {
	if log.undated || log.life().Start == 0 || log.Clock.ZoneUnknown {
		return m.holds(log)
	}
	beganInTime := m.Ended == 0 || log.start() <= m.Ended
	return beganInTime && m.Submitted.Sub(log.start()) <= rankSkew && m.holds(log)
}

// creationAmong serves a log whose pod is gone. The creation must have been there when the log began.
func (m *member) creationAmong(namesakes []*creation) (found *creation) {
	for _, c := range namesakes {
		first := c.records[0]
		if m.isElsewhereThan(first) || segment.Conflicts(c.uid, m.kube().OwnerUID) {
			continue
		}
		if c.uid != "" && c.uid == m.kube().OwnerUID {
			return c
		}
		if c.life.Start > m.start() || m.start().Sub(c.life.End) > together {
			continue
		}
		if found != nil {
			return nil
		}
		found = c
	}
	return found
}

// adopt gives a log the workload of a record.
func (m *member) adopt(record *member) {
	identity := *m.Identity
	kube := *m.kube()
	kube.Namespace = record.Kube.Namespace
	kube.OwnerUID = record.creation.uid
	identity.Kube = &kube
	identity.Workload = record.Workload
	identity.NameHint = record.NameHint
	m.Identity = &identity
	m.own = newSet(m)
	m.creation = record.creation
	m.creation.logs = append(m.creation.logs, m)
}

func (g *grouper) joinWorkloads() {
	logs := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.Quality == segment.Scheduler })
	for _, list := range listsBy(logs, func(m *member) string { return m.Workload }) {
		joinUnderOneID(list, SameWorkload, isSameWorkload)
	}
	for _, c := range g.creations {
		if c.records[0].Workload == "" {
			joinUnderOneID(c.logs, SameWorkload, isSameWorkload)
		}
	}
}

// isSameWorkload holds for the pods of an attempt, and for the attempts of one workload.
func isSameWorkload(earlier, m *member) bool {
	if eitherUndated(earlier, m) {
		return isSameUndatedProgram(earlier, m)
	}
	if !withinRequeue(earlier, m) || earlier.set().ranAgainst(m.set(), arePeers) {
		return false
	}
	isSameCreation := m.creation != nil && m.creation == earlier.creation
	isSameCreation = isSameCreation || m.kube().OwnerUID != "" && m.kube().OwnerUID == earlier.kube().OwnerUID
	isOtherCreation := segment.Conflicts(earlier.creation, m.creation)
	isOtherCreation = isOtherCreation || segment.Conflicts(earlier.kube().OwnerUID, m.kube().OwnerUID)
	if !m.follows(earlier) {
		return !isOtherCreation
	}
	isSamePod := m.pod != nil && earlier.pod != nil && m.pod.Kube.UID == earlier.pod.Kube.UID
	if _, resumed := m.resume(earlier.stride); resumed || isSamePod {
		return true
	}
	switch {
	case earlier.completed(), isOtherCreation:
		return false
	case isSameCreation:
		return true
	case earlier.failed():
		return distance(earlier, m) <= restartWithin
	default:
		return distance(earlier, m) <= resubmitWithin
	}
}

// arePeers is stricter than inStep, since the pods of a sweep lie together and may be named like those of one job.
func arePeers(a, b *member) bool {
	found := compare(a, b, tolerance(a, b))
	return inStep(a, b) && (!found.differentLosses() || found.sameTimes())
}

// attachCreations gives each one's records to the job of its logs. Where its pods ran several jobs, each has its own pods.
func (g *grouper) attachCreations() {
	for _, c := range g.creations {
		owners := c.records[0].ownersAmong(c.logs, func(*member) bool { return true })
		rest := c.records
		if len(owners) > 1 && owners[0].set().stepped() {
			rest = c.attachPodByPod()
		} else if len(owners) > 0 {
			rest = slices.Concat(owners[:1], rest)
			for _, log := range c.logs {
				if !log.set().stepped() && !log.set().conflicts(owners[0].set()) {
					rest = append(rest, log)
				}
			}
		}
		joinAll([][]*member{rest}, SameWorkload)
	}
}

// attachPodByPod returns the records that are of no one job.
func (c *creation) attachPodByPod() (rest []*member) {
	byUID, _ := indexBy(c.logs, func(log *member, add func(string)) {
		if log.pod != nil {
			add(log.pod.Kube.UID)
		}
	})
	for _, record := range c.records {
		if owners := record.ownersAmong(byUID[record.Kube.UID], func(*member) bool { return true }); len(owners) == 1 {
			join(owners[0], record, SameWorkload)
		} else if record.Kube.Pod != "" { // an owner's record would stand for all its pods again
			rest = append(rest, record)
		} else {
			record.shared = true
		}
	}
	return rest
}
