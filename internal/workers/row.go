package workers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
)

// ProfilerSource is the source whose lives are stretches that were traced, and no restarts.
const ProfilerSource = "profiler"

// Unreadable is the source of a worker that gave nothing. It counts only until another source has its figures.
const Unreadable = "unreadable"

// runs returns each stretch of a list whose items have the same key.
func runs[T any, K comparable](list []T, key func(T) K) (all [][]T) {
	for len(list) > 0 {
		n := 1
		for n < len(list) && key(list[n]) == key(list[0]) {
			n++
		}
		all = append(all, list[:n])
		list = list[n:]
	}
	return all
}

func rowsOf(job Job, top int) map[Role][]*Row {
	rows := map[Role][]*Row{}
	for _, snapshots := range runs(job.Snapshots, func(s *Snapshot) Process { return Process{Worker: s.Worker, Role: s.Role} }) {
		row := newRow(snapshots, top)
		row.Job, rows[snapshots[0].Role] = job.Name, append(rows[snapshots[0].Role], row)
	}
	for _, list := range rows {
		slices.SortFunc(list, func(a, b *Row) int { return compareNaturally(a.Worker, b.Worker) })
	}
	return rows
}

// compareNaturally puts rank 2 before rank 10.
func compareNaturally(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// newRow adds up each source's lives. Where sources tell of the same figure, the highest stands.
func newRow(snapshots []*Snapshot, top int) *Row {
	r := &Row{Worker: snapshots[0].Worker, Reachable: true, Figures: Figures{Stats: map[string]float64{}}}
	if read := slices.DeleteFunc(slices.Clone(snapshots), func(s *Snapshot) bool { return s.Source == Unreadable }); len(read) > 0 {
		snapshots = read
	}
	var latest event.Time
	tables := 0
	for _, lives := range runs(snapshots, func(s *Snapshot) string { return s.Source }) {
		lives = slices.SortedStableFunc(slices.Values(lives), func(a, b *Snapshot) int { return cmp.Compare(a.Time, b.Time) })
		last := lives[len(lives)-1]
		r.Sources = append(r.Sources, last.Source)
		latest = max(latest, last.Time)
		if last.Error != "" {
			r.Reachable = false
			r.Error = &last.Error
		}
		lives = slices.DeleteFunc(lives, func(s *Snapshot) bool { return len(s.Stats)+len(s.Hitters)+len(s.States) == 0 })
		if last.Source != ProfilerSource {
			r.Restarts = max(r.Restarts, len(lives)-1)
		}
		var table []Hitter
		for _, life := range lives {
			r.HittersAreLowerBounds = r.HittersAreLowerBounds || life.Cut
			if life.Host != "" {
				r.Host = &life.Host
			}
			r.worldSize = life.WorldSize
			if len(life.Hitters) > 0 {
				table = joined(table, life.Hitters, add)
				tables++
			}
		}
		r.table = joined(r.table, table, func(a, b float64) float64 { return max(a, b) })
		for name, value := range overLives(lives) {
			r.Stats[name] = max(r.Stats[name], tidy(value))
		}
		r.addStates(lives)
	}
	r.Time = knownTime(latest)
	r.gaps = r.HittersAreLowerBounds && tables > 1
	r.Hitters = topOf(r.table, top, func(string) bool { return r.gaps })
	if seconds, timed := r.Stats[ReportSeconds]; timed && reportsIn(r.Stats) > 0 {
		r.SecondsPerReport = new(tidy(seconds / reportsIn(r.Stats)))
		r.PerReportIsUpperBound = r.Stats[ReportsSeen] > r.Stats[ReportCount]
	}
	return r
}

func reportsIn(stats map[string]float64) float64 { return max(stats[ReportCount], stats[ReportsSeen]) }

// joined changes neither table, and may return one of them.
func joined(a, b []Hitter, join func(a, b float64) float64) []Hitter {
	if len(a) == 0 {
		return b
	}
	return combine(slices.Clone(a), b, join)
}

// overLives takes them oldest first.
func overLives(lives []*Snapshot) map[string]float64 {
	stats := map[string]float64{}
	for i, life := range lives {
		for name, value := range life.Stats {
			switch kind := Describe(name).Kind; {
			case kind == Cumulative:
				stats[name] += value
			case kind == Peak || i == len(lives)-1:
				stats[name] = max(stats[name], value)
			}
		}
	}
	return stats
}

func knownTime(t event.Time) *time.Time {
	if t == 0 {
		return nil
	}
	return new(t.UTC())
}

var finalStates = []string{"FINISHED", "ERRORED", "ABORTED"}

// addStates keeps the copy that saw most.
func (r *Row) addStates(lives []*Snapshot) {
	var seen []SeenState
	var current *string
	for _, life := range lives {
		for _, state := range life.States {
			if len(seen) == 0 || seen[len(seen)-1].State != state.Name {
				seen = append(seen, SeenState{state.Name, knownTime(state.Time)})
			}
		}
		if i := slices.IndexFunc(life.States, func(s State) bool { return slices.Contains(finalStates, s.Name) }); i >= 0 {
			current = &life.States[i].Name
		} else if n := len(life.States); n == 1 || n > 1 && life.States[n-1].Time != 0 {
			current = &life.States[n-1].Name
		} else if n > 1 { // scrapes with no times have no order
			current = nil
		}
	}
	if len(seen) > len(r.States) {
		r.States = seen
		r.State = current
	}
}
