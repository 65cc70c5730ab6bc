package stamp

import (
	"slices"
	"time"

	"chiphours/internal/event"
)

const (
	// window is how many intervals between steps are looked at on each side of a fall.
	window = 4
	// leastBefore is how many must precede it. A whole window must, where the file ends soon after.
	leastBefore = 2
	// strideFactor is how much further than usual the step may rise across a jump.
	strideFactor = 2
	// A delay nearby of between these shares of the jump undoes it: the rows are only out of order.
	undoneFrom, undoneTo = 0.75, 2.0
)

// Repair finds where a clock was set back in the middle of an attempt: the time
// falls while the step rises, and both rise steadily on either side. It moves
// the points from there on forward, so that the step across the jump takes the
// usual time. The points are in the order of their file.
func Repair(points []Point) Jumps {
	r := repair{count: len(points), points: points}
	r.find()
	r.eachShift(func(i int, by time.Duration) { points[i].Time = points[i].Time.Add(by) })
	return r.jumps
}

// RepairEvents is Repair for one job's events, in the order of their file. It
// never changes them: it returns a copy or, if there is no jump, events itself.
func RepairEvents(events []event.Event) ([]event.Event, Jumps) {
	first := slices.IndexFunc(events, event.Event.IsStep)
	if first < 0 {
		return events, nil
	}
	r := repair{count: len(events), events: events, stepKind: events[first].Kind}
	r.find()
	if len(r.jumps) == 0 {
		return events, nil
	}
	moved := slices.Clone(events)
	r.eachShift(func(i int, by time.Duration) { moved[i].Time = moved[i].Time.Add(by) })
	return moved, r.jumps
}

// repair finds the jumps of one list without changing it.
type repair struct {
	// The list is either points or events, of which only one kind counts as steps: a file may mark both their ends.
	points   []Point
	events   []event.Event
	stepKind event.Kind
	count    int

	jumps Jumps
	// passed is how many of the jumps precede the current point. It falls where
	// the file goes over the same steps again, as when ranks' files were joined.
	passed int
	shifts []shift
}

func (r *repair) point(i int) Point {
	if r.events == nil {
		return r.points[i]
	}
	e := &r.events[i]
	p := Point{Time: e.Time, Step: event.NoStep, Line: e.Line, Starts: e.Kind == event.JobStart}
	if e.Kind == r.stepKind && e.Time != 0 {
		p.Step = e.Step
	}
	return p
}

// shift applies from an index up to the next shift's.
type shift struct {
	from int
	by   time.Duration
}

func (r *repair) eachShift(move func(i int, by time.Duration)) {
	for n, s := range r.shifts {
		end := r.count
		if n+1 < len(r.shifts) {
			end = r.shifts[n+1].from
		}
		for i := s.from; i < end; i++ {
			if r.point(i).Time != 0 {
				move(i, s.by)
			}
		}
	}
}

func (r *repair) find() {
	var steady rise
	var last Point
	lastIndex := -1
	for i := range r.count {
		p := r.point(i)
		if p.Starts {
			steady.count = 0
		}
		if p.Step == event.NoStep || steady.holds(p) {
			continue
		}
		fell := lastIndex >= 0 && p.Time < last.Time
		if fell && p.Step > last.Step && r.passed == len(r.jumps) {
			r.judge(&steady, lastIndex, i)
		}
		if len(r.jumps) > 0 {
			r.follow(last, lastIndex, i)
		}
		if fell || p.Step <= last.Step {
			steady.count = 0
		}
		steady.add(p)
		last = p
		lastIndex = i
	}
}

// judge adds a jump if the fall between two steps is one.
func (r *repair) judge(before *rise, lastIndex, i int) {
	if before.count <= leastBefore {
		return
	}
	after, ended := r.riseFrom(i)
	enoughAfter := after.count > leastBefore || ended && before.count > window
	if !enoughAfter {
		return
	}
	last := before.last()
	p := r.point(i)
	perStep, stride := before.usual()
	if p.Step-last.Step > strideFactor*stride {
		return
	}
	due := last.Time.Add(time.Duration(perStep * float64(p.Step-last.Step)).Round(time.Microsecond))
	fallen := r.firstFallen(lastIndex, i)
	for between := lastIndex + 1; between < fallen; between++ {
		due = max(due, r.point(between).Time)
	}
	by := due.Sub(p.Time)
	share := (before.delay(perStep) + after.delay(perStep)) / float64(by)
	if share < undoneFrom || share > undoneTo {
		r.jumps = append(r.jumps, Jump{Line: p.Line, By: by, at: p.Time, step: p.Step})
	}
}

// riseFrom returns the steps that rise from index i on, and whether nothing but the end of the attempt stops them.
func (r *repair) riseFrom(i int) (steps rise, ended bool) {
	for ; i < r.count && steps.count <= window; i++ {
		p := r.point(i)
		if p.Starts {
			break
		}
		if p.Step == event.NoStep || steps.holds(p) {
			continue
		}
		if steps.count > 0 && (p.Step <= steps.last().Step || p.Time < steps.last().Time) {
			return steps, false
		}
		steps.add(p)
	}
	return steps, true
}

// follow keeps passed up to date at the step at index i, and begins a shift where it changes.
func (r *repair) follow(last Point, lastIndex, i int) {
	p := r.point(i)
	passed := r.passed
	var by time.Duration
	if len(r.shifts) > 0 {
		by = r.shifts[len(r.shifts)-1].by
	}
	goesOverAgain := p.Step < last.Step && last.Time.Sub(p.Time) > echoWithin
	for goesOverAgain && passed > 0 && p.Step < r.jumps[passed-1].step {
		passed--
		by -= r.jumps[passed].By
	}
	for passed < len(r.jumps) && p.Step >= r.jumps[passed].step && r.jumps[passed].at.Sub(p.Time) <= echoWithin {
		by += r.jumps[passed].By
		passed++
	}
	if passed != r.passed {
		r.passed = passed
		r.shifts = append(r.shifts, shift{from: r.firstFallen(lastIndex, i), by: by})
	}
}

// firstFallen returns the first point after one step that is already on the clock of the next, at index i.
func (r *repair) firstFallen(lastIndex, i int) int {
	last := r.point(lastIndex)
	next := r.point(i)
	for between := lastIndex + 1; between < i; between++ {
		p := r.point(between)
		dated := p.Time != 0 && p.Step == event.NoStep
		if dated && p.Time < last.Time && p.Time <= next.Time {
			return between
		}
	}
	return i
}

// rise holds the latest of a run of steps in which neither step nor time falls.
type rise struct {
	steps [window + 1]Point
	count int
}

func (r *rise) last() Point { return r.steps[r.count-1] }

func (r *rise) add(p Point) {
	if r.count == len(r.steps) {
		r.count = copy(r.steps[:], r.steps[1:])
	}
	r.steps[r.count] = p
	r.count++
}

// holds reports whether p is another rank's copy of one of the steps.
func (r *rise) holds(p Point) bool {
	return r.count > 0 && p.Step <= r.last().Step && slices.ContainsFunc(r.steps[:r.count], p.repeats)
}

// usual returns the median nanoseconds for a step, and the largest rise of the step from one line to the next.
func (r *rise) usual() (perStep float64, stride int64) {
	var all [window]float64
	for i := 1; i < r.count; i++ {
		steps := r.steps[i].Step - r.steps[i-1].Step
		all[i-1] = float64(r.steps[i].Time.Sub(r.steps[i-1].Time)) / float64(steps)
		stride = max(stride, steps)
	}
	paces := all[:r.count-1]
	slices.Sort(paces)
	return paces[(len(paces)-1)/2], stride
}

// delay returns by how many nanoseconds the steps took longer than usual.
func (r *rise) delay(perStep float64) float64 {
	first := r.steps[0]
	last := r.last()
	return float64(last.Time.Sub(first.Time)) - perStep*float64(last.Step-first.Step)
}
