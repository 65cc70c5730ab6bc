package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
	"chiphours/internal/server/store"
)

// ErrNotStarted says that a job has no dated event at or before the query time.
var ErrNotStarted = errors.New("the job has no events up to that time")

// ErrUndated says that a query names a time, and its job has no date.
var ErrUndated = errors.New("the job's logs have no date, so it cannot be placed in time: ask without at, from and to")

// Fleet is safe for concurrent use.
type Fleet struct {
	store *store.Store
	// Options, Price and PeakTFLOPS apply to every job, unless a Query says otherwise.
	Options    ledger.Options
	Price      float64
	PeakTFLOPS float64
	// Prices are by type of accelerator. Price is that of all other types.
	Prices review.Prices
	// Capacity counts the fleet's accelerators. If it is zero, the clusters' sizes are used.
	Capacity int
	// HungAfter is the least time with no step for which a job is hung; zero is for ever.
	HungAfter time.Duration
	// Version is the release. Summaries that another has stored are made again.
	Version string
	Now     func() time.Time

	catalogue catalogue
	mutex     sync.Mutex
	// entries are those of the jobs that are awake. Both are by the id of each job's oldest segment.
	entries  map[int64]*entry
	recalled map[int64]*recalled

	settler    settler
	recent     recentReviews
	scopes     scopes
	waits      heldWaits
	nodeEvents heldNodeEvents
}

type entry struct {
	sync.Mutex
	// book may be nil.
	book *heldBook
	used time.Time
	// final is the summary of a job that was over when it had finalSegments. Time cannot change it.
	final         *report.Job
	finalSegments []*store.Segment
	// sum may be nil.
	sum *sum

	readings     heldReadings
	readingsUsed time.Time
}

// finalOf returns nil unless the job is over, and has not changed since it was summed up.
func (e *entry) finalOf(job *Job) *report.Job {
	if e.final == nil || e.final.Job != job.Name || !slices.EqualFunc(e.finalSegments, job.slots, isLatest) {
		return nil
	}
	return e.final
}

func isLatest(held *store.Segment, s *slot) bool { return isSameVersion(held, s.Load()) }

func isSameVersion(a, b *store.Segment) bool { return a.ID == b.ID && a.Version == b.Version }

// New returns a Fleet on the real clock.
func New(s *store.Store, options ledger.Options, price float64) *Fleet {
	return &Fleet{
		store: s, Options: options, Price: price, HungAfter: DefaultHungAfter, Now: time.Now,
		recent:    recentReviews{byWindow: map[time.Duration]recentReview{}},
		catalogue: catalogue{slots: map[int64]*slot{}}, entries: map[int64]*entry{}, recalled: map[int64]*recalled{},
	}
}

// Query is a question about one job.
type Query struct {
	// At is zero for the job's last sign of life.
	At     event.Time
	Ledger ledger.Options
	Report report.Options
}

// Plain returns the query for a whole job as it stands.
func (f *Fleet) Plain() Query {
	return Query{Ledger: f.Options, Report: report.Options{Price: f.Price, PeakTFLOPS: f.PeakTFLOPS}}
}

func (f *Fleet) lock(job *Job) *entry {
	f.mutex.Lock()
	e := cmp.Or(job.entry, f.entries[job.oldest])
	if e == nil {
		e = &entry{}
		f.entries[job.oldest] = e
	}
	f.mutex.Unlock()
	e.Lock()
	return e
}

// load brings a locked entry's book up to date.
func (f *Fleet) load(ctx context.Context, e *entry, job *Job, options ledger.Options) (err error) {
	e.used = f.Now()
	e.book, err = f.catchUp(ctx, e.book, job.Segments(), options)
	return job.Blame(err)
}

// ledgerOf needs the entry locked for as long as the ledger is in use.
func (f *Fleet) ledgerOf(ctx context.Context, e *entry, job *Job, q Query) (*ledger.Ledger, error) {
	if err := f.load(ctx, e, job, q.Ledger); err != nil {
		return nil, err
	}
	var l *ledger.Ledger
	if q.At != 0 {
		l = e.book.At(q.At)
	} else {
		l = e.book.Latest(event.FromClock(f.Now()))
	}
	switch {
	case l == nil:
		return nil, ErrNotStarted
	case !l.Start.Undated():
		return l, nil
	case q.At != 0, q.Report.View.From != 0, q.Report.View.To != 0:
		return nil, ErrUndated
	case l.State == ledger.Silent && f.Now().Sub(job.Written()) <= q.Ledger.SilentAfter:
		l.State = ledger.Unfinished // with no date, each write is the sign of life
	}
	return l, nil
}

func (e *entry) report(job *Job, l *ledger.Ledger, options report.Options) *report.Job {
	subject := report.Subject{
		ID: job.ID, Name: job.Name, Ledger: l, Sources: job.sources(), Warnings: e.book.warnings, Written: job.Written(),
	}
	return report.NewJob(subject, options)
}

// priced gives a job the price of its accelerators' type, unless the options have another than the usual one.
func (f *Fleet) priced(options report.Options, l *ledger.Ledger) report.Options {
	if options.Price != f.Price || len(f.Prices) == 0 {
		return options
	}
	options.Price = report.PriceOf(l, f.Prices)
	return options
}

// Report passes one job's report to use, which must not keep its Ledger or wait for a client.
func (f *Fleet) Report(ctx context.Context, job *Job, q Query, use func(*report.Job) error) error {
	e := &entry{} // other options need a book of their own
	if q.Ledger == f.Options {
		e = f.lock(job)
		defer e.Unlock()
	}
	l, err := f.ledgerOf(ctx, e, job, q)
	if err != nil {
		return err
	}
	defer l.Release()
	j := e.report(job, l, f.priced(q.Report, l))
	j.Hung = q.At == 0 && f.QuietOf(job, l).IsHung
	return use(j)
}

// List passes the summaries of jobs to use, in order of name, until it returns false.
// They have no Ledger and must not be changed.
func (f *Fleet) List(ctx context.Context, filter Filter, use func(*report.Job) bool) (damage Damage, _ error) {
	var failed error
	err := f.Each(ctx, filter, func(job *Job) bool {
		summary, err := f.summary(ctx, job)
		if err := damage.Note(err); err != nil && !errors.Is(err, ErrNotStarted) {
			failed = err
		}
		return failed == nil && (summary == nil || use(summary))
	})
	return damage, cmp.Or(err, failed)
}

func (f *Fleet) summary(ctx context.Context, job *Job) (*report.Job, error) {
	e := f.lock(job)
	defer e.Unlock()
	if final := e.finalOf(job); final != nil {
		return final, nil
	}
	loaded := e.book != nil
	l, err := f.ledgerOf(ctx, e, job, f.Plain())
	if err != nil {
		return nil, err
	}
	summary := f.summarize(e, job, l)
	if summary.Finished && !loaded {
		e.book = nil // listing a long history must not hold all of it at once
	}
	return summary, nil
}

// summarize also remembers the summary of a job that is over.
func (f *Fleet) summarize(e *entry, job *Job, l *ledger.Ledger) *report.Job {
	summary := e.report(job, l, f.priced(f.Plain().Report, l))
	summary.Hung = f.QuietOf(job, l).IsHung
	l.Release()
	summary.ForgetLedger()
	if summary.Finished {
		e.final = summary
		e.finalSegments = e.book.segments
	}
	return summary
}

// Labels needs no ledger, which a job with only readings lacks.
func (f *Fleet) Labels(ctx context.Context, job *Job) (map[string]string, error) {
	e := f.lock(job)
	defer e.Unlock()
	if final := e.finalOf(job); final != nil {
		return final.Labels, nil
	}
	if err := f.load(ctx, e, job, f.Options); err != nil {
		return nil, err
	}
	return e.book.Labels(), nil
}

// idle is how long a ledger stays in memory after it was last used.
const idle = 10 * time.Minute

// Sweep frees the ledgers that are not in use, and forgets the jobs that are gone.
func (f *Fleet) Sweep(ctx context.Context) error {
	l, err := f.list(ctx)
	if err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	kept := map[int64]*entry{}
	for _, job := range slices.Concat(l.jobs, l.loose) {
		if e := f.entries[job.oldest]; e != nil {
			kept[job.oldest] = e
			e.freeIdle(f.Now())
		}
	}
	f.entries = kept
	for id, known := range f.recalled {
		if known.entry.freeIdle(f.Now()); f.Now().Sub(known.used) > idle {
			delete(f.recalled, id)
		}
	}
	return nil
}

func (e *entry) freeIdle(now time.Time) {
	if !e.TryLock() {
		return
	}
	defer e.Unlock()
	if now.Sub(e.used) > idle {
		e.book = nil
	}
	if now.Sub(e.readingsUsed) > idle {
		e.readings = heldReadings{}
	}
}
