package store

import (
	"encoding/binary"
	"math"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// Held is what a review needs of one settled job.
type Held struct {
	ID int64
	// Undated says that it has logs, which are in no period.
	Undated bool
	fleet.Job
}

// A Page holds some hundreds of Held, in about 100 bytes each. Reading a row for each would take far longer than adding
// them up. It is never changed.
type Page struct {
	ID int64
	// Settings are those under which its jobs were summed up.
	Settings string
	// Unreadable says that it is damaged, or of another release. It then yields no jobs.
	Unreadable bool

	stamp   int64
	classes []*fleet.Class
	uses    [][]string
	jobs    string
}

// pageFormat begins a page, which goes on with its classes, its lists of uses, and its jobs.
// A page in any other format is made again, so no earlier one need be read.
const pageFormat = 2

// The flags of a job.
const (
	flagUndated = 1 << iota
	flagUnrecorded
	flagLogged
)

type buffer []byte

func (b *buffer) count(n int)      { *b = binary.AppendUvarint(*b, uint64(n)) }
func (b *buffer) number(n int64)   { *b = binary.AppendVarint(*b, n) }
func (b *buffer) amount(n float64) { *b = binary.LittleEndian.AppendUint64(*b, math.Float64bits(n)) }

func (b *buffer) text(s string) {
	b.count(len(s))
	*b = append(*b, s...)
}

func (b *buffer) texts(list []string) {
	b.count(len(list))
	for _, s := range list {
		b.text(s)
	}
}

// A table numbers the distinct entries of a page.
type table struct {
	numbers map[string]int
	entries buffer
}

func (t *table) numberOf(entry buffer) int {
	number, known := t.numbers[string(entry)]
	if !known {
		if t.numbers == nil {
			t.numbers = map[string]int{}
		}
		number = len(t.numbers)
		t.numbers[string(entry)] = number
		t.entries.text(string(entry))
	}
	return number
}

type pageWriter struct {
	classes, uses table
	jobs          buffer
	// last is the time that the next is counted from.
	last event.Time
}

func (w *pageWriter) size() int { return len(w.classes.entries) + len(w.uses.entries) + len(w.jobs) }

func (w *pageWriter) bytes() []byte {
	page := buffer{pageFormat}
	for _, t := range []table{w.classes, w.uses} {
		page.count(len(t.numbers))
		page = append(page, t.entries...)
	}
	return append(page, w.jobs...)
}

func (w *pageWriter) interval(i event.Interval) {
	w.jobs.number(int64(i.Start - w.last))
	w.jobs.number(int64(i.End - i.Start))
	w.last = i.Start
}

func (w *pageWriter) add(h *Held) {
	flags := 0
	for bit, isSet := range []bool{h.Undated, h.Unrecorded, h.Logged != nil} {
		if isSet {
			flags |= 1 << bit
		}
	}
	w.jobs.number(h.ID)
	w.jobs.count(flags)
	w.jobs.text(h.Name)
	w.jobs.text(h.Link)
	w.jobs.count(len(h.Allocations))
	for _, a := range h.Allocations {
		w.jobs.count(w.classes.numberOf(encodeClass(a.Class)))
		w.jobs.text(a.ID)
		w.interval(a.Interval)
		w.jobs.number(int64(a.Start - a.Submitted))
		w.jobs.count(int(a.Ending))
		w.jobs.text(a.Nodes)
		w.jobs.text(a.FailedNode)
		w.jobs.count(len(a.Levels))
		for _, level := range a.Levels {
			w.jobs.number(int64(level.From - a.Start))
			w.jobs.amount(level.Share)
		}
	}
	if h.Logged != nil {
		w.addLogged(h.Logged)
	}
}

func encodeClass(c *fleet.Class) (b buffer) {
	for _, s := range []string{c.Cluster, c.Account, c.User, c.Partition, c.QOS, c.Namespace, c.Queue, c.Model, string(c.Labels)} {
		b.text(s)
	}
	b.number(int64(c.Accelerators))
	b.amount(c.CardShare)
	return b
}

func (w *pageWriter) addLogged(l *fleet.Logged) {
	var uses buffer
	uses.texts(l.Uses)
	w.jobs.count(w.uses.numberOf(uses))
	w.jobs.count(len(l.Pieces))
	for _, p := range l.Pieces {
		w.interval(p.Interval)
		w.jobs.count(p.Allocation)
		// Most of a long job's pieces have few of its uses.
		present := 0
		for use, hours := range p.Hours {
			if hours != 0 {
				present |= 1 << use
			}
		}
		w.jobs.count(present)
		for _, hours := range p.Hours {
			if hours != 0 {
				w.jobs.amount(hours)
			}
		}
	}
	w.jobs.count(len(l.Failures))
	for _, f := range l.Failures {
		w.interval(f.Interval)
		w.jobs.count(f.Allocation)
		w.jobs.text(f.Kind)
		w.jobs.texts(f.Nodes)
		w.jobs.amount(f.LostHours)
	}
	w.jobs.count(len(l.Advice))
	for _, a := range l.Advice {
		w.jobs.text(a.Kind)
		w.jobs.amount(a.SavedHours)
	}
}
