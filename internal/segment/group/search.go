package group

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file lets a store group a late segment with a few of its jobs, and not with all. It files each job under the keys
// of its segments. A search finds those that the rules would compare a segment with, so a new rule may need a new key.

// A Key is something that a job has, and when.
type Key struct {
	Hash int64
	At   event.Time
}

// A Search is for the jobs that are filed under a hash within some time, and for Count more on either side.
type Search struct {
	Hash int64
	event.Interval
	Count int
}

// How many jobs a search takes on either side.
const (
	fewNamesakes = 3
	// neighbours is for what ran at the same time, and sameID for what shares an id.
	neighbours = 2 * maxNeighbours
	sameID     = 4 * maxNeighbours
	candidates = maxCandidates + 1
)

func hashOf(kind, text string) int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(kind + "\x00" + text)) // it never fails
	return int64(h.Sum64() >> 1)
}

// Ties are a segment's keys and searches.
type Ties struct {
	Keys     []Key
	Searches []Search
	// Rivals finds the records that could fit it by time. They must be there whenever it is grouped.
	Rivals []Search

	at event.Time
}

func (t *Ties) file(kind, text string) {
	if text != "" {
		t.Keys = append(t.Keys, Key{hashOf(kind, text), t.at})
	}
}

func (t *Ties) searchFor(kind, text string, count int) []Search {
	if text == "" {
		return nil
	}
	return []Search{{hashOf(kind, text), event.Interval{Start: t.at, End: t.at}, count}}
}

func (t *Ties) seek(kind, text string, count int) {
	t.Searches = append(t.Searches, t.searchFor(kind, text, count)...)
}

func (t *Ties) share(kind, text string, count int) {
	t.file(kind, text)
	t.seek(kind, text, count)
}

// anywhere is the text of a key that has only a time.
const anywhere = "*"

// TiesOf takes the time that stands in for that of a segment with no date, and a number that tells it from others.
func TiesOf(input Input, written event.Time, serial int64) *Ties {
	m := newMember(0, input, places{}.of(input.Path))
	t := &Ties{at: m.start()}
	if t.at == event.Forever {
		t.at = written
	} else if m.Stepped() {
		t.at = m.Head[0].Time
	}
	// Thousands of jobs may start in one second, and a search must be able to stop among them.
	t.at += event.Time(serial) % event.Time(time.Millisecond)

	t.share("name", m.Name, sameID)
	t.share("one job", m.OneJob, sameID)
	t.share("workload", m.Workload, sameID)
	for _, id := range slices.Concat(m.Allocations, m.IDsInName()) {
		t.share("id", id, sameID)
	}
	if m.Quality == segment.Scheduler {
		t.file("record", anywhere)
		t.seek("log with no id", anywhere, sameID)
		t.seek("export", anywhere, neighbours)
	} else {
		t.addLog(m)
	}
	return t
}

func (t *Ties) addLog(m *member) {
	t.share("launch", m.launch, sameID)
	for _, id := range m.Launches {
		t.share("launch", id, neighbours)
	}
	if m.Stepped() && !m.undated && len(m.Allocations) == 0 {
		t.file("log with no id", anywhere)
		t.Rivals = t.searchFor("record", anywhere, candidates)
		t.Searches = append(t.Searches, t.Rivals...)
	}
	if m.isExport() {
		t.file("export", anywhere)
	}
	for _, cited := range m.Cited {
		then := Ties{at: cmp.Or(cited.Stepping().Start, cited.Span.Start, cited.Queued)}
		t.Keys = append(t.Keys, Key{hashOf("export", anywhere), then.at})
		t.Searches = append(t.Searches, then.searchFor("log", anywhere, neighbours)...)
		t.Searches = append(t.Searches, then.searchFor("record", anywhere, neighbours)...)
	}
	t.seek("export", anywhere, neighbours)

	t.share("checkpoints", m.absoluteCheckpointDir(), sameID)
	t.share("tracker", m.trackerID(), sameID)
	t.share("file", m.rankless, sameID)
	// Most logs start from scratch, and belong only with what ran beside them or with what goes on from them.
	_, resumed := m.resume(1)
	lacksDatedSteps := m.undated || !m.Stepped()
	needsOthers := m.timed() && resumed || lacksDatedSteps
	for _, place := range [][2]string{{"folder", m.folder}, {"shape", m.shape}, {"log", anywhere}} {
		kind := place[0]
		text := place[1]
		t.file(kind, text)
		t.seek("leaning "+kind, text, sameID)
		if needsOthers {
			t.file("leaning "+kind, text)
			t.seek(kind, text, candidates)
		} else if kind != "shape" {
			t.seek(kind, text, neighbours)
		}
	}
}

// NameKey files a job under the name that was derived for it.
func NameKey(base string, serial int64) Key { return Key{hashOf("base", base), event.Time(serial)} }

// Namesakes finds enough of the jobs that were given or derived a name to show whether it is free.
func Namesakes(base string) []Search {
	return []Search{{Hash: hashOf("base", base), Count: fewNamesakes}, {Hash: hashOf("name", base), Count: 1}}
}

// alikeWithin is how close in time two keys or searches must be, for one to serve for both.
const alikeWithin = time.Minute

// Thin drops the keys of one job that nearly repeat another, such as those of its ranks. It reuses the list.
func Thin(keys []Key) []Key {
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.At, b.At)) })
	return slices.CompactFunc(keys, func(a, b Key) bool {
		return a.Hash == b.Hash && a.At/event.Time(alikeWithin) == b.At/event.Time(alikeWithin)
	})
}

// Combine returns fewer searches, which find at least as much. It reuses the list.
func Combine(searches []Search) []Search {
	slices.SortFunc(searches, func(a, b Search) int { return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Start, b.Start)) })
	combined := searches[:0]
	for _, s := range searches {
		last := len(combined) - 1
		if last >= 0 && combined[last].Hash == s.Hash && s.Start.Sub(combined[last].End) <= alikeWithin {
			combined[last].End = max(combined[last].End, s.End)
			combined[last].Count = max(combined[last].Count, s.Count)
		} else {
			combined = append(combined, s)
		}
	}
	return combined
}
