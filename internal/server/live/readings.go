package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/readings"
	"chiphours/internal/server/store"
	"chiphours/internal/workers"
)

// gathered is the readings of some segments, each up to a version.
type gathered struct {
	set      readings.Set
	versions map[int64]int64
}

// gather brings g up to date with the segments, keeping only what trim leaves. It reports whether g has changed.
// A segment that is damaged is passed to blame, which returns nil to go on without it.
func (f *Fleet) gather(
	ctx context.Context, g *gathered, segments []*store.Segment, trim func(*readings.Set), blame func(*store.Segment, error) error,
) (changed bool, _ error) {
	remaining := 0
	for _, s := range segments {
		if g.versions[s.ID] > 0 {
			remaining++
		}
	}
	if g.versions == nil || remaining < len(g.versions) { // a segment has gone
		*g = gathered{versions: map[int64]int64{}}
		changed = true
	}
	for _, s := range segments {
		if s.ReadingsVersion <= g.versions[s.ID] {
			continue
		}
		var news readings.Set
		if err := f.store.Readings(ctx, s, g.versions[s.ID], &news); errors.Is(err, store.ErrDamaged) {
			if err := blame(s, err); err != nil {
				return true, err
			}
			continue
		} else if err != nil {
			return true, err
		}
		trim(&news)
		changed = changed || news.Len() > 0
		g.set.Take(&news)
		g.versions[s.ID] = s.ReadingsVersion
	}
	return changed, nil
}

// gatherShared is gather for all the segments that hold a kind of reading, whether or not their jobs are settled.
func (f *Fleet) gatherShared(ctx context.Context, g *gathered, kind store.Shared, trim func(*readings.Set), damage *Damage) (bool, error) {
	segments, err := f.store.Sharing(ctx, kind)
	if err != nil {
		return false, err
	}
	return f.gather(ctx, g, segments, trim, func(s *store.Segment, cause error) error {
		owner, err := f.Find(ctx, idOf(s.ID))
		if errors.Is(err, ErrNotFound) {
			owner = &Job{oldest: s.ID}
		} else if err != nil {
			return err
		}
		return damage.Note(owner.Blame(cause))
	})
}

// heldReadings is a job's snapshots, and their usual summary under a name.
type heldReadings struct {
	gathered
	name    string
	summary *workers.Summary
}

// Workers sums up a job's workers. The result must not be changed.
func (f *Fleet) Workers(ctx context.Context, job *Job, top int) (*workers.Summary, error) {
	e := f.lock(job)
	defer e.Unlock()
	held := &e.readings
	e.readingsUsed = f.Now()
	blame := func(_ *store.Segment, err error) error { return job.Blame(err) }
	changed, err := f.gather(ctx, &held.gathered, job.Segments(), (*readings.Set).DropWaits, blame)
	if changed || held.name != job.Name {
		held.name = job.Name
		held.summary = nil
	}
	if err != nil {
		return nil, err
	}
	if top != workers.DefaultTop {
		return readings.ByJob{job.Name: &held.set}.Workers(top), nil
	}
	if held.summary == nil {
		held.summary = readings.ByJob{job.Name: &held.set}.Workers(top)
	}
	return held.summary, nil
}

// RecentWorkers sums up the workers of the jobs that are wanted: at most limit, those written last.
func (f *Fleet) RecentWorkers(ctx context.Context, limit int, wanted func(*Job) bool) (map[*Job]*workers.Summary, Damage, error) {
	l, err := f.list(ctx)
	if err != nil {
		return nil, nil, err
	}
	jobs, _, err := f.settledJobs(ctx, l, store.Selection{WithReadings: true, Order: store.LatestWritten, Limit: max(limit, 1)})
	if err != nil {
		return nil, nil, err
	}
	jobs = latestFirst(append(jobs, l.jobs...), func(job *Job, _ time.Time) bool {
		return slices.ContainsFunc(job.slots, func(s *slot) bool { return s.Load().ReadingsVersion > 0 }) && wanted(job)
	})
	summaries := map[*Job]*workers.Summary{}
	var damage Damage
	for _, job := range jobs[:min(len(jobs), limit)] {
		s, err := f.Workers(ctx, job, workers.DefaultTop)
		if err := damage.Note(err); err != nil {
			return nil, nil, err
		}
		if s != nil && !s.IsEmpty() {
			summaries[job] = s
		}
	}
	return summaries, damage, nil
}

// heldWaits is the waits of all jobs. One that was pushed under two counts once.
type heldWaits struct {
	sync.Mutex
	gathered
	summaries map[string]*placement.Summary
}

// maxHeldSummaries bounds the answers that are kept, since each period has its own.
const maxHeldSummaries = 16

// Placement sums up every wait in the store, and warns of the jobs whose waits cannot be read. The result must not be changed.
func (f *Fleet) Placement(ctx context.Context, options placement.Options) (*placement.Summary, Damage, error) {
	held := &f.waits
	held.Lock()
	defer held.Unlock()
	var damage Damage
	changed, err := f.gatherShared(ctx, &held.gathered, store.Waits, (*readings.Set).DropSnapshots, &damage)
	if changed || len(held.summaries) >= maxHeldSummaries {
		held.summaries = map[string]*placement.Summary{}
	}
	if err != nil {
		return nil, nil, err
	}
	asked := fmt.Sprint(options.By, int64(options.Period.Start), int64(options.Period.End), options.Zone, int64(options.At))
	if held.summaries[asked] == nil {
		held.summaries[asked] = held.set.Placement(options)
	}
	summary := *held.summaries[asked]
	summary.Warnings = append(slices.Clone(summary.Warnings), damage.Warnings()...)
	return &summary, damage, nil
}
