package live

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"chiphours/internal/fleet/review"
	"chiphours/internal/human"
	"chiphours/internal/readings"
	"chiphours/internal/server/store"
)

// Review adds up every job, and every scheduler's record that is in none.
func (f *Fleet) Review(ctx context.Context, q review.Query) (*review.Review, error) {
	l, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	sums, damage, err := f.sumUpAll(ctx, slices.Concat(l.jobs, l.loose))
	if err != nil {
		return nil, err
	}
	sums = slices.DeleteFunc(sums, func(s *sum) bool { return s == nil })
	var whole scope
	for _, s := range sums {
		whole.cover(&s.held)
	}
	scopes := f.scopes.of(l)
	for _, s := range scopes {
		whole.Absorb(&s.Extent)
		whole.undated += s.undated
	}
	if err := f.addNodeEvents(ctx, &whole.Extent, &damage); err != nil {
		return nil, err
	}

	tally, err := review.NewTally(q, whole.Extent)
	if err != nil {
		return nil, err
	}
	for _, s := range sums {
		tally.Add(&s.held.Job)
	}
	for i, page := range l.pages {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if scopes[i].Span.Distance(tally.Needs()) > 0 {
			continue
		}
		for held := range page.Jobs() {
			if !l.replaces(held.ID) {
				tally.Add(&held.Job)
			}
		}
	}
	result, err := tally.Review()
	if err != nil {
		return nil, err
	}
	warnings := slices.Concat(damage.Warnings(), f.scopeWarnings(l, scopes, whole.undated), result.Warnings)
	result.Warnings = append([]string{}, warnings...)
	return result, nil
}

func (f *Fleet) scopeWarnings(l *listing, scopes []*scope, undated int) (warnings []string) {
	settings := f.settings()
	outdated := 0
	for i, page := range l.pages {
		if page.Settings != settings {
			outdated += scopes[i].jobs
		}
	}
	if slices.ContainsFunc(l.pages, func(page *store.Page) bool { return page.Unreadable }) {
		warnings = append(warnings, "some finished jobs are missing, since their summaries cannot be read; they are being made again")
	}
	if outdated > 0 {
		remedy := "they are being redone"
		if l.settings != settings && f.settler.hasAdopted.Load() {
			remedy = "give all the servers the same"
		}
		const text = "the figures of %s were worked out by another release or under other settings; %s"
		warnings = append(warnings, fmt.Sprintf(text, human.Plural(outdated, "finished job"), remedy))
	}
	if undated > 0 {
		warnings = append(warnings, "the logs of "+human.Plural(undated, "job")+" have no date, so they are in no period")
	}
	return warnings
}

// scope is what must be known of some jobs before they are added up.
type scope struct {
	review.Extent
	jobs, undated int
}

func (s *scope) cover(held *store.Held) {
	s.Cover(&held.Job)
	s.jobs++
	if held.Undated {
		s.undated++
	}
}

// scopes remembers that of each page.
type scopes struct {
	sync.Mutex
	byPage map[*store.Page]*scope
}

func (known *scopes) of(l *listing) []*scope {
	known.Lock()
	defer known.Unlock()
	isPartial := map[int64]bool{}
	for _, page := range l.replaced {
		isPartial[page] = true
	}
	all := make([]*scope, len(l.pages))
	kept := make(map[*store.Page]*scope, len(l.pages))
	for i, page := range l.pages {
		if all[i] = known.byPage[page]; all[i] == nil || isPartial[page.ID] {
			all[i] = &scope{}
			for held := range page.Jobs() {
				if !l.replaces(held.ID) {
					all[i].cover(held)
				}
			}
		}
		if !isPartial[page.ID] {
			kept[page] = all[i]
		}
	}
	known.byPage = kept
	return all
}

// heldNodeEvents is those of all jobs.
type heldNodeEvents struct {
	sync.Mutex
	gathered
}

func (f *Fleet) addNodeEvents(ctx context.Context, extent *review.Extent, damage *Damage) error {
	held := &f.nodeEvents
	held.Lock()
	defer held.Unlock()
	_, err := f.gatherShared(ctx, &held.gathered, store.NodeEvents, keepNodeEvents, damage)
	extent.Outages = held.set.Outages()
	extent.Sizes = held.set.Sizes()
	return err
}

func keepNodeEvents(set *readings.Set) {
	var kept readings.Set
	for _, outage := range set.Outages() {
		kept.AddOutage(outage)
	}
	for _, size := range set.Sizes() {
		kept.AddSize(size)
	}
	*set = kept
}
