package live

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"chiphours/internal/ledger"
	"chiphours/internal/server/store"
)

// This file picks the jobs that run, and those that have just ended.

// latestFirst returns the jobs that are wanted, those written last first.
func latestFirst(jobs []*Job, wanted func(job *Job, written time.Time) bool) (chosen []*Job) {
	times := map[*Job]time.Time{}
	for _, job := range jobs {
		if written := job.Written(); wanted(job, written) {
			chosen = append(chosen, job)
			times[job] = written
		}
	}
	slices.SortFunc(chosen, func(a, b *Job) int { return times[b].Compare(times[a]) })
	return chosen
}

// Recent passes to use the ledgers of the jobs that are running, or that ended
// no longer ago than keep; at most limit, those written last. It calls use
// from several goroutines, and counts the other jobs that were written recently.
func (f *Fleet) Recent(
	ctx context.Context, keep time.Duration, limit int, use func(*Job, *ledger.Ledger),
) (omitted int, damage Damage, err error) {
	var noting sync.Mutex
	var since time.Time
	if f.Options.SilentAfter > 0 {
		since = f.Now().Add(-f.Options.SilentAfter - keep)
	}
	jobs, omitted, err := f.endedSince(ctx, f.Now().Add(-keep), limit)
	if err != nil {
		return 0, nil, err
	}
	jobs = latestFirst(jobs, func(_ *Job, written time.Time) bool { return !written.Before(since) })
	for len(jobs) > 0 && limit > 0 {
		var used atomic.Int64
		var workers errgroup.Group
		workers.SetLimit(runtime.GOMAXPROCS(0))
		wave := jobs[:min(len(jobs), limit)]
		for _, job := range wave {
			workers.Go(func() error {
				err := f.useIfRecent(ctx, job, keep, func(l *ledger.Ledger) {
					used.Add(1)
					use(job, l)
				})
				noting.Lock()
				defer noting.Unlock()
				return damage.Note(err)
			})
		}
		if err := workers.Wait(); err != nil {
			return 0, nil, err
		}
		jobs = jobs[len(wave):]
		limit -= int(used.Load())
	}
	return omitted + len(jobs), damage, nil
}

// endedSince returns the jobs that are awake, and up to limit settled ones that ended since a time. It counts the rest of those.
func (f *Fleet) endedSince(ctx context.Context, since time.Time, limit int) (jobs []*Job, omitted int, _ error) {
	l, err := f.list(ctx)
	if err != nil {
		return nil, 0, err
	}
	sel := store.Selection{WithLedger: true, EndedSince: since, Order: store.LatestEnded, Limit: max(limit, 1)}
	jobs, last, err := f.settledJobs(ctx, l, sel)
	if err == nil && last != nil {
		omitted, err = f.store.Count(ctx, sel)
		omitted = max(omitted-sel.Limit, 0)
	}
	return append(jobs, l.jobs...), omitted, err
}

func (f *Fleet) useIfRecent(ctx context.Context, job *Job, keep time.Duration, use func(*ledger.Ledger)) error {
	e := f.lock(job)
	defer e.Unlock()
	if final := e.finalOf(job); final != nil && !f.isRecent(final.State, *cmp.Or(final.End, &final.Heard), keep) {
		return nil
	}
	switch l, err := f.ledgerOf(ctx, e, job, f.Plain()); {
	case errors.Is(err, ErrNotStarted):
	case err != nil:
		return err
	case f.isRecent(l.State, job.When(l, l.End), keep):
		use(l)
		l.Release()
	default:
		f.summarize(e, job, l)
		e.book = nil
	}
	return nil
}

func (f *Fleet) isRecent(state ledger.State, end time.Time, keep time.Duration) bool {
	return state == ledger.Unfinished || f.Now().Sub(f.overAt(state, end)) <= keep
}

// overAt is when a job was first known to be over.
func (f *Fleet) overAt(state ledger.State, end time.Time) time.Time {
	if state == ledger.Silent {
		return end.Add(f.Options.SilentAfter)
	}
	return end
}
