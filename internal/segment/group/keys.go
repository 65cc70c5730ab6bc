package group

import (
	"path/filepath"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// This file has the rules that rest on a name or a key alone.

// joinByUser follows the user's word, which nothing vetoes.
func (g *grouper) joinByUser() {
	joinAll(listsBy(g.members, func(m *member) string { return m.OneJob }), OneJob)
	joinAll(listsBy(g.members, func(m *member) string { return m.Name }), SameName)
}

func joinAll(lists [][]*member, rule Rule) {
	for _, list := range lists {
		for i := 1; i < len(list); i++ {
			join(list[i-1], list[i], rule)
		}
	}
}

// anchor is an event that a copy of a log has too, whatever zone each was read in.
type anchor struct {
	kind  event.Kind
	step  int64
	phase int64
}

func anchorsOf(s *segment.Summary, add func(anchor)) {
	at := func(kind event.Kind, step int64, t event.Time) {
		if t > segment.Undated {
			add(anchor{kind, step, int64(t) % int64(stamp.ZoneStep)})
		}
	}
	if s.Stepped() {
		at(event.StepEnd, s.Head[0].Step, s.Head[0].Time)
		return
	}
	at(event.JobStart, event.NoStep, s.Started)
	at(event.JobEnd, event.NoStep, s.Ended)
	at(event.PhaseStart, event.NoStep, s.Queued)
}

// joinCopies joins a segment that was read twice, and a log with the events that were once made from it.
func (g *grouper) joinCopies() {
	joinAll(listsBy(g.members, func(m *member) string { return segment.OriginalKey(m.Key) }), Copy)
	citing := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return len(m.Cited) == 0 })
	if len(citing) == 0 {
		return
	}
	originals, _ := indexBy(g.members, func(m *member, add func(anchor)) { anchorsOf(m.Summary, add) })
	for _, m := range citing {
		for _, cited := range m.Cited {
			anchorsOf(cited.Summary, func(at anchor) {
				for _, original := range originals[at] {
					if m.cites(cited, original) && !m.set().conflictsApartFromName(original.set()) {
						join(m, original, Copy)
					}
				}
			})
		}
	}
}

// cites reports whether some of an export's events were made from original.
func (m *member) cites(cited segment.Citation, original *member) bool {
	life := event.Interval{Start: cited.Queued, End: cited.Queued}.Cover(cited.Span)
	apart := life.Distance(original.life())
	atOtherTime := apart > 0 && !original.Clock.Wall || apart > zonesWithin
	if m == original || atOtherTime {
		return false
	}
	if original.Quality != segment.Scheduler {
		return original.IsCitedAs(cited.File)
	}
	// Many records start in the same second, and each night's dump may have a new file name.
	if m.Stepped() {
		return cited.Ended == original.Ended && filepath.Base(cited.File) == filepath.Base(original.File) && cited.Started == original.Started
	}
	return m.Name == original.NameHint || len(original.Allocations) > 0 && m.Name == original.NameHint+"-"+original.Allocations[0]
}

// joinLaunches joins the processes of a launch. An address is used again by
// the next launch on its host, so they must have been alive together.
func (g *grouper) joinLaunches() {
	joinAll(listsBy(g.members, func(m *member) string { return m.launch }), SameLaunch)
	_, lists := indexBy(g.members, func(m *member, add func(string)) {
		for _, id := range m.Launches {
			add(id)
		}
	})
	for _, list := range lists {
		longest := list[0]
		for _, m := range list[1:] {
			together := m.start() <= longest.life().End && !segment.Disjoint(m.Allocations, longest.Allocations)
			// A wrapper and the program in it can each be given a name of their own.
			a := longest.set()
			b := m.set()
			if together && !a.conflictsApartFromName(b) && !a.ranAgainst(b, inStep) {
				join(longest, m, SameLaunch)
			}
			if m.life().End > longest.life().End {
				longest = m
			}
		}
	}
}
