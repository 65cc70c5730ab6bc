package merge

import (
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// This file places undated parts inside the allocations that dated parts with no steps show.

// frame is what dated parts with no steps show of one attempt: a scheduler's record, a wrapper's start
// and end, or a notice.
type frame struct {
	// source is the scheduler's record, if there is one.
	source *part
	event.Interval
	// opens and closes say that Start and End are those of the attempt.
	opens, closes bool
	// ready is the end of its set-up.
	ready event.Time
	// ownStart says that it has the program's start.
	ownStart bool
	held     []*part
	used     time.Duration
}

// framesOf takes parts in order of start.
func framesOf(dated []*part) (frames []*frame) {
	for _, p := range dated {
		n := len(frames)
		if n == 0 || frames[n-1].isFollowedBy(p) {
			frames = append(frames, &frame{source: p, opens: p.has(event.JobStart), ready: p.Start})
		}
		f := frames[len(frames)-1]
		f.Interval = f.Cover(p.Interval)
		ends := p.timeOf(event.JobEnd) != 0 || p.timeOf(event.Fault) != 0
		f.closes = f.closes || ends
		if !ends && !p.has(event.Save) {
			f.ready = max(f.ready, p.End)
		}
		if isRecord(p) {
			f.source = p
		}
		f.ownStart = f.ownStart || slices.ContainsFunc(p.events, isProgramStart)
	}
	return frames
}

// isFollowedBy reports whether a part begins another attempt.
func (f *frame) isFollowedBy(p *part) bool {
	startsLater := p.Start > f.End && p.has(event.JobStart)
	return startsLater && (f.closes || isRecord(p))
}

func isProgramStart(e event.Event) bool { return e.Kind == event.JobStart && e.Origin == event.Program }

func (f *frame) hasRoomFor(p *part) bool {
	if segment.Disjoint(f.source.ids, p.ids) {
		return false
	}
	return !f.opens || !f.closes || f.used+p.extent().Length() <= f.Length()+formatsWithin
}

// layInFrames shares the attempts, which are in turn, among the frames from the last back: one each,
// while there are enough.
func layInFrames(free, dated []*part) {
	frames := framesOf(dated)
	latest := len(frames) - 1
	for left, p := range slices.Backward(free) {
		i := latest
		if len(frames[i].held) > 0 && left < i {
			i--
		}
		for i >= 0 && !frames[i].hasRoomFor(p) {
			i--
		}
		if i < 0 {
			i = sort.Search(latest, func(i int) bool { return segment.Share(frames[i].source.ids, p.ids) })
		}
		frames[i].held = slices.Insert(frames[i].held, 0, p)
		frames[i].used += p.extent().Length()
		latest = i
	}
	var taken event.Time
	for _, f := range frames {
		if len(f.held) > 0 {
			taken = f.fill(taken)
		}
	}
}

// fill lays the frame's parts after a time, and returns their end. They go
// last in it, since a program takes longer to set up than to stop.
func (f *frame) fill(taken event.Time) event.Time {
	first := f.held[0]
	if f.ownStart {
		first.events = slices.DeleteFunc(first.events, isProgramStart)
		first.measure()
	} else if taken != 0 && !f.opens {
		first.open()
	}
	covered := layEndToEnd(f.held)
	start := f.ready
	edge := "start"
	if last := f.End.Add(-covered.Length()); f.closes && (last >= f.Start || !f.opens) {
		start = last
		edge = "end"
	}
	start = max(start, taken.Add(tick))
	moveAll(f.held, start.Sub(covered.Start))
	for _, p := range f.held {
		p.sayPlaced("at the %s of the time that %s shows", edge, f.source.nameBeside(p))
	}
	return start.Add(covered.Length())
}
