package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"chiphours/internal/segment"
)

// A row's key is one of these, followed by a job's name or by a segment's key.
const (
	namePrefix = "job:"
	keyPrefix  = "segment:"
)

// Segment is a segment's entry at one version. It is never changed.
type Segment struct {
	// ID is never used again, even for the same key.
	ID int64
	// Identity has no Key if the events were sent under a name alone. Each of
	// these two is the same pointer for as long as it has not changed.
	Identity *segment.Identity
	Summary  *segment.Summary
	Cited    []segment.Citation
	// Version rises with each append.
	Version int64
	// ReadingsVersion is the Version of the last append that had readings; zero if none had.
	ReadingsVersion int64
	// Written is when the last append came.
	Written time.Time
	// Job is the settled job that it was last in, or zero.
	Job int64
	// Damage is an ErrDamaged if too much is lost to tell which job the segment is of.
	Damage error

	identity, summary []byte
}

// Catalogue is a copy of the entries of the segments that are awake, and of the settled jobs' pages.
// Its zero value is ready for Refresh.
type Catalogue struct {
	Segments map[int64]*Segment
	// Pages is replaced, and never changed.
	Pages []*Page
	// Generation changes whenever jobs are settled or deleted.
	Generation int64
	// Settings are those that were last adopted.
	Settings string

	version int64
	classes sharedClasses
}

// Changes says what a Refresh found.
type Changes struct {
	// Written are the new entries, of new segments too.
	Written []*Segment
	// Regroup says that a segment came or went, or has a new identity, start or end. Extended says that one has only gone on.
	Regroup, Extended bool
	// Renewed says that what was read of the settled jobs may no longer hold.
	Renewed bool
}

// IsCurrent reports whether a Refresh would find nothing.
func (r Reader) IsCurrent(ctx context.Context, c *Catalogue) (bool, error) {
	var version int64
	err := r.from.QueryRowContext(ctx, `SELECT version FROM chiphours_catalogue`).Scan(&version)
	return version == c.version, err
}

// Refresh brings a catalogue up to date, and reads only what has changed. After an error it is as it was.
// Only in a Snapshot is each job sure to be either among its segments or in its pages.
func (r Reader) Refresh(ctx context.Context, c *Catalogue) (changes Changes, err error) {
	next := *c
	err = r.from.QueryRowContext(ctx, `SELECT version, generation, settings FROM chiphours_catalogue`).
		Scan(&next.version, &next.Generation, &next.Settings)
	if err != nil || next.version == c.version {
		return changes, err
	}
	since := c.version
	// A lower version is that of a standby that has taken over without the last writes.
	if c.Segments == nil || next.Generation != c.Generation || next.version < c.version {
		since = -1
		changes = Changes{Regroup: true, Renewed: true}
		next.Segments = map[int64]*Segment{}
		if err := r.refreshPages(ctx, &next); err != nil {
			return Changes{}, err
		}
	}
	if changes.Written, err = r.segments(ctx, c.Segments, `awake = 1 AND changed > $1`, since); err != nil {
		return Changes{}, err
	}
	for _, entry := range changes.Written {
		switch earlier := c.Segments[entry.ID]; {
		case earlier == nil || !entry.OnlyExtends(earlier):
			changes.Regroup = true
		case earlier.Summary != entry.Summary:
			changes.Extended = true
		}
		next.Segments[entry.ID] = entry
	}
	*c = next
	return changes, nil
}

// OnlyExtends reports whether all that is new since an earlier entry is more steps, saves and signs of life.
func (e *Segment) OnlyExtends(earlier *Segment) bool {
	return e.Identity == earlier.Identity && e.Summary.OnlyExtends(earlier.Summary)
}

func (r Reader) refreshPages(ctx context.Context, c *Catalogue) error {
	known := map[int64]*Page{}
	for _, p := range c.Pages {
		known[p.stamp] = p
	}
	var pages []*Page
	err := r.each(ctx, func(rows *sql.Rows) error {
		p := &Page{}
		pages = append(pages, p)
		return rows.Scan(&p.ID, &p.stamp)
	}, `SELECT id, stamp FROM chiphours_pages ORDER BY id`)
	if c.classes == nil {
		c.classes = sharedClasses{}
	}
	for i := 0; err == nil && i < len(pages); i++ {
		if p := known[pages[i].stamp]; p != nil {
			pages[i] = p
		} else {
			pages[i], err = r.page(ctx, pages[i].ID, c.classes)
		}
	}
	c.Pages = pages
	return err
}

// segments returns the entries that meet a condition, the oldest first. They share what they can with earlier ones.
func (r Reader) segments(ctx context.Context, earlier map[int64]*Segment, condition string, args ...any) (all []*Segment, _ error) {
	err := r.each(ctx, func(rows *sql.Rows) error {
		entry := &Segment{}
		var key string
		var written int64
		err := rows.Scan(&entry.ID, &key, &entry.identity, &entry.summary, &entry.Version, &entry.ReadingsVersion, &written, &entry.Job)
		if err == nil {
			entry.Written = time.UnixMicro(written)
			entry.decode(key, earlier[entry.ID])
			all = append(all, entry)
		}
		return err
	}, `SELECT id, key, identity, summary, version, readings_version, written, job FROM chiphours_segments WHERE `+condition, args...)
	for i := 0; err == nil && i < len(all); i++ {
		err = r.restoreSummary(ctx, all[i])
	}
	slices.SortFunc(all, func(a, b *Segment) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}

// decode shares what has not changed with the segment's earlier entry, which may be nil.
// It leaves the Summary nil if that is damaged.
func (e *Segment) decode(key string, earlier *Segment) {
	name, byName := strings.CutPrefix(key, namePrefix)
	switch {
	case earlier != nil && bytes.Equal(earlier.identity, e.identity):
		e.Identity = earlier.Identity
		e.Damage = earlier.Damage
	case byName:
		e.Identity = &segment.Identity{Run: segment.Run{Name: name}}
	default:
		identity, err := readIdentity(e.identity)
		if err != nil {
			identity = segment.Identity{Key: strings.TrimPrefix(key, keyPrefix)}
		}
		e.Identity = &identity
		e.Damage = err
	}
	if earlier != nil && bytes.Equal(earlier.summary, e.summary) {
		e.Summary = earlier.Summary
		e.Cited = earlier.Cited
	} else if stored, err := readSummary(e.summary); err == nil {
		e.Summary = &stored.Summary
		e.Cited = stored.Cited
	}
}

// restoreSummary makes a damaged summary again from the segment's events.
func (r Reader) restoreSummary(ctx context.Context, e *Segment) error {
	if e.Summary != nil {
		return nil
	}
	stored, err := summarize(r.from.QueryContext(ctx, selectBlocks, e.ID, 0))
	if errors.Is(err, ErrDamaged) { // then nothing shows which job it is of
		e.Summary = &segment.Summary{}
		e.Damage = err
		return nil
	} else if err != nil {
		return err
	}
	e.Summary = &stored.Summary
	return nil
}
