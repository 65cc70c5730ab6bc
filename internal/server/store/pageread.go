package store

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// A scanner reads what a pageWriter wrote. Only the page's checksum keeps it from reading past the end.
type scanner struct {
	data string
	at   int
	last event.Time
}

func (s *scanner) unsigned() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := s.data[s.at]
		s.at++
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return n
		}
	}
}

func (s *scanner) count() int { return int(s.unsigned()) }

func (s *scanner) number() int64 {
	n := s.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (s *scanner) amount() float64 {
	s.at += 8
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(s.data[s.at-8 : s.at])))
}

func (s *scanner) text() string {
	length := s.count()
	s.at += length
	return s.data[s.at-length : s.at]
}

func (s *scanner) texts() (list []string) {
	for range s.count() {
		list = append(list, s.text())
	}
	return list
}

func (s *scanner) interval() event.Interval {
	s.last += event.Time(s.number())
	return event.Interval{Start: s.last, End: s.last + event.Time(s.number())}
}

// sharedClasses gives the pages one copy of each class, by its encoding, so that a review works each out once.
type sharedClasses map[string]*fleet.Class

func (shared sharedClasses) of(encoded string) *fleet.Class {
	if class := shared[encoded]; class != nil {
		return class
	}
	// It must forget those of deleted jobs some time.
	const maxClasses = 1 << 18
	if len(shared) >= maxClasses {
		clear(shared)
	}
	s := scanner{data: strings.Clone(encoded)}
	shared[s.data] = &fleet.Class{
		Cluster: s.text(), Account: s.text(), User: s.text(), Partition: s.text(), QOS: s.text(),
		Namespace: s.text(), Queue: s.text(), Model: s.text(),
		Labels: fleet.Labels(s.text()), Accelerators: int32(s.number()), CardShare: s.amount(),
	}
	return shared[encoded]
}

var errPageFormat = errors.New("the page is not in this release's format")

func (p *Page) decode(stored []byte, shared sharedClasses) {
	err := unseal(stored, func(content []byte) error {
		if len(content) == len(stored) || len(content) == 0 || content[0] != pageFormat {
			return errPageFormat
		}
		s := scanner{data: string(content), at: 1}
		p.classes = make([]*fleet.Class, s.count())
		for i := range p.classes {
			p.classes[i] = shared.of(s.text())
		}
		for range s.count() {
			p.uses = append(p.uses, (&scanner{data: strings.Clone(s.text())}).texts())
		}
		p.jobs = strings.Clone(s.data[s.at:])
		return nil
	})
	p.Unreadable = err != nil
}

// Jobs yields each in turn. What it yields holds until the next, but for its texts and classes.
func (p *Page) Jobs() iter.Seq[*Held] {
	return func(yield func(*Held) bool) {
		r := pageReader{Page: p, scanner: scanner{data: p.jobs}}
		for r.at < len(r.data) {
			if !yield(r.next()) {
				return
			}
		}
	}
}

// A pageReader uses its memory again for each job.
type pageReader struct {
	*Page
	scanner
	held   Held
	logged fleet.Logged
	hours  []float64
}

func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }

func (r *pageReader) next() *Held {
	h := &r.held
	h.ID = r.number()
	flags := r.count()
	h.Undated = flags&flagUndated != 0
	h.Unrecorded = flags&flagUnrecorded != 0
	h.Name = r.text()
	h.Link = r.text()
	h.Allocations = resized(h.Allocations, r.count())
	for i := range h.Allocations {
		a := &h.Allocations[i]
		a.Class = r.classes[r.count()]
		a.ID = r.text()
		a.Interval = r.interval()
		a.Submitted = a.Start - event.Time(r.number())
		a.Ending = fleet.Ending(r.count())
		a.Nodes = r.text()
		a.FailedNode = r.text()
		a.Levels = resized(a.Levels, r.count())
		for level := range a.Levels {
			a.Levels[level] = fleet.Level{From: a.Start + event.Time(r.number()), Share: r.amount()}
		}
	}
	h.Logged = nil
	if flags&flagLogged != 0 {
		h.Logged = r.nextLogged()
	}
	return h
}

func (r *pageReader) nextLogged() *fleet.Logged {
	l := &r.logged
	l.Uses = r.uses[r.count()]
	l.Pieces = resized(l.Pieces, r.count())
	r.hours = resized(r.hours, len(l.Pieces)*len(l.Uses))
	for i := range l.Pieces {
		p := &l.Pieces[i]
		p.Interval = r.interval()
		p.Allocation = r.count()
		p.Hours = r.hours[i*len(l.Uses):][:len(l.Uses)]
		present := r.unsigned()
		for use := range p.Hours {
			p.Hours[use] = 0
			if present&(1<<use) != 0 {
				p.Hours[use] = r.amount()
			}
		}
	}
	l.Failures = resized(l.Failures, r.count())
	for i := range l.Failures {
		l.Failures[i] = fleet.Failure{
			Interval: r.interval(), Allocation: r.count(), Kind: r.text(), Nodes: r.texts(), LostHours: r.amount(),
		}
	}
	l.Advice = resized(l.Advice, r.count())
	for i := range l.Advice {
		l.Advice[i] = fleet.Advice{Kind: r.text(), SavedHours: r.amount()}
	}
	return l
}
