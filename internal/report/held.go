package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/ledger"
	"chiphours/internal/segment"
)

// Recorded returns the allocations that a scheduler's segments tell of, each once.
func Recorded(segments []*segment.Segment, labels map[string]string) []fleet.Allocation {
	var all []fleet.Allocation
	for _, s := range segments {
		if s.Quality != segment.Scheduler || len(s.Allocations) == 0 {
			continue
		}
		record := cmp.Or(s.Record, &segment.Record{})
		a := fleet.Allocation{ID: s.Allocations[0], Submitted: s.Submitted, Nodes: record.Nodes, Ending: fleet.NotShown}
		if strings.HasSuffix(a.ID, "+") && len(s.Allocations) > 1 {
			a.ID = s.Allocations[1] // sacct cut it short
		}
		a.Class = &fleet.Class{
			Cluster: cmp.Or(s.ClusterLabel, s.Cluster), Account: record.Account, User: record.User,
			Partition: record.Partition, QOS: record.QOS, Labels: fleet.NewLabels(labels),
		}
		for _, e := range s.Events {
			noteRecorded(&a, e)
		}
		if record.NoOutcome {
			a.Ending = fleet.NotShown
		}
		if record.Uncounted {
			a.Accelerators = fleet.UnknownCount
		}
		if a.End = max(a.End, a.Start); a.Start != 0 {
			all = append(all, a)
		}
	}
	return append(fleet.Distinct(all), recordedPods(segments, labels)...)
}

func noteRecorded(a *fleet.Allocation, e event.Event) {
	isOver := a.Ending != fleet.NotShown && a.Ending != fleet.Running
	switch {
	case e.Kind == event.JobStart:
		a.Start = e.Time
		a.Accelerators = e.Accelerators
		a.CardShare = e.CardShare
		a.Model = e.Model
	case e.Kind == event.JobEnd:
		a.End = e.Time
		a.Ending = fleet.EndingOf(e.Cause)
	case e.Kind == event.Heartbeat && !isOver:
		a.End = max(a.End, e.Time)
		a.Ending = fleet.Running
	case e.Kind == event.Clue:
		a.FailedNode = e.Node
	}
}

// Held sums a job up for a fleet's review. It must have been made with no window. Its segments need their events only
// if they are a scheduler's. A job with no date has no allocations.
func (j *Job) Held(segments []*segment.Segment) *fleet.Job {
	h := holder{Job: j, held: &fleet.Job{Name: j.Job, Link: j.ID, Allocations: Recorded(segments, j.Labels)}}
	h.recorded = len(h.held.Allocations)
	h.held.Unrecorded = h.recorded == 0
	h.class = fleet.Class{Cluster: j.Labels["cluster"], Labels: fleet.NewLabels(j.Labels)}
	hasLogs := false
	for _, s := range segments {
		hasLogs = hasLogs || s.Quality != segment.Scheduler
		h.class.Cluster = cmp.Or(h.class.Cluster, s.ClusterLabel, s.Cluster)
		h.held.Unrecorded = h.held.Unrecorded && s.Workload == "" && s.Kube == nil
		if s.Kube != nil {
			h.class.Namespace = cmp.Or(h.class.Namespace, s.Kube.Namespace)
		}
	}
	if j.Undated || !hasLogs {
		return h.held
	}
	if h.recorded > 0 {
		h.class = *h.held.Allocations[h.recorded-1].Class
		h.findShift()
	}
	logged := &fleet.Logged{Uses: uses()}
	for _, cell := range h.cells() {
		h.addCell(logged, cell)
	}
	h.addFailures(logged)
	for _, advice := range j.Advice {
		if saved := advice.SavedAcceleratorHours; saved != nil {
			logged.Advice = append(logged.Advice, fleet.Advice{Kind: advice.Kind, SavedHours: *saved})
		}
	}
	if j.GoodputPercent != nil && len(logged.Pieces) > 0 {
		h.held.Logged = logged
	}
	h.held.Tidy()
	return h.held
}

// A holder builds what Held returns.
type holder struct {
	*Job
	held *fleet.Job
	// recorded counts the first allocations, which are the scheduler's. Any others are the logs'.
	recorded int
	// class is that of the others, but for their accelerators.
	class fleet.Class
	// shift takes the ledger's times to the records' clock, whose zone may not be known.
	shift time.Duration
	// lastAttempt is that of the last allocation that was added.
	lastAttempt int
}

// findShift goes by the first attempt that begins at the first record's start, in some zone.
func (h *holder) findShift() {
	first := h.held.Allocations[0]
	if first.Namespace != "" {
		return // Kubernetes gives its times in UTC
	}
	for _, a := range h.Ledger.Attempts {
		if shift := first.Start.Sub(a.Start); shift%grid == 0 && shift.Abs() <= zonesWithin {
			h.shift = shift
			return
		}
	}
}

// zonesWithin is the most by which two wall clocks differ.
const zonesWithin = 26 * time.Hour

func (h *holder) onRecordsClock(i event.Interval) event.Interval {
	return event.Interval{Start: i.Start.Add(h.shift), End: i.End.Add(h.shift)}
}

// uses has the ledger's categories, with Effective in place of productive, and then the losses inside that.
func uses() (names []string) {
	for c := range ledger.CategoryCount {
		names = append(names, c.String())
	}
	names[ledger.Productive] = fleet.Effective
	for loss := range pace.LossCount {
		names = append(names, loss.String())
	}
	return names
}

const (
	// grid is the longest piece whose uses differ. Every zone's day begins on it.
	grid     = 15 * time.Minute
	maxCells = 1 << 16
)

// cells cuts the ledger so that each part lies in one attempt or gap, in one allocation or none, and in one step of the grid.
func (h *holder) cells() (cells []event.Interval) {
	l := h.Ledger
	cuts := []event.Time{l.Start, l.End}
	step := event.Time(grid * (1 + l.Length()/grid/maxCells))
	for at := l.Start / step * step; at < l.End; at += step {
		cuts = append(cuts, at)
	}
	for _, a := range l.Attempts {
		cuts = append(cuts, a.Start, a.End)
	}
	for _, a := range h.held.Allocations {
		cuts = append(cuts, a.Start.Add(-h.shift), a.End.Add(-h.shift))
	}
	for _, s := range l.Timeline {
		if s.Category == ledger.Queue || s.Category == ledger.BetweenRuns {
			cuts = append(cuts, s.Start, s.End)
		}
	}
	cuts = slices.DeleteFunc(cuts, func(at event.Time) bool { return at < l.Start || at > l.End })
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i := 1; i < len(cuts); i++ {
		cells = append(cells, event.Interval{Start: cuts[i-1], End: cuts[i]})
	}
	return cells
}

func (h *holder) addCell(logged *fleet.Logged, cell event.Interval) {
	byCategory := h.Ledger.HoursWithin(cell)
	piece := fleet.Piece{Interval: h.onRecordsClock(cell), Hours: byCategory[:]}
	total := 0.0
	for _, hours := range piece.Hours {
		total += hours
	}
	var losses pace.ByLoss[pace.Amount]
	if h.Analysis != nil && byCategory[ledger.Productive] > 0 {
		losses = h.Analysis.Within(ledger.Totals{Counted: []event.Interval{cell}}).Losses
	}
	for _, loss := range losses {
		hours := min(max(loss.Hours, 0), piece.Hours[ledger.Productive])
		piece.Hours = append(piece.Hours, hours)
		piece.Hours[ledger.Productive] -= hours
	}
	var isHeld bool
	if piece.Allocation, isHeld = h.allocationOf(cell, total/cell.Length().Hours()); isHeld && total > 0 {
		logged.AddPiece(piece)
	}
}

// allocationOf finds or adds the allocation of a cell in which the ledger holds some cards.
func (h *holder) allocationOf(cell event.Interval, cards float64) (index int, isHeld bool) {
	attempts := h.Ledger.Attempts
	at, _ := slices.BinarySearchFunc(attempts, cell.End, func(a ledger.Attempt, end event.Time) int { return cmp.Compare(a.Start, end) })
	at = max(at-1, 0)
	if len(attempts) == 0 {
		return 0, false
	}
	attempt := &attempts[at]
	bounds := h.onRecordsClock(cell)
	if index = h.recordAround(bounds); index >= 0 {
		if record := &h.held.Allocations[index]; record.Cards() == 0 && cards > 0 {
			record.Class = withCards(*record.Class, attempt, attempt.Cards())
		}
		return index, true
	}
	isUncounted := attempt.Accelerators == 0 && cell.Start >= attempt.Start && cell.End <= attempt.End
	// A log may run a little past its record, whose end is when the accelerators were given back.
	hasRecord := slices.ContainsFunc(h.held.Allocations[:h.recorded], func(a fleet.Allocation) bool {
		isBefore := bounds.End <= a.Start
		// The clocks may have changed since the first record.
		isItsOwn := a.Clip(h.onRecordsClock(attempt.Interval)).Length() > 0 || a.ID == attempt.Allocation && a.Distance(bounds) <= time.Hour
		return isItsOwn && (a.Ending != fleet.Running || isBefore)
	})
	if cards == 0 && !isUncounted || hasRecord {
		return 0, false
	}
	a := fleet.Allocation{Class: withCards(h.class, attempt, cards), ID: attempt.Allocation, Interval: bounds, Ending: h.endingOf(at)}
	last := len(h.held.Allocations) - 1
	if last >= h.recorded && h.lastAttempt == at {
		if before := &h.held.Allocations[last]; before.End == a.Start && *before.Class == *a.Class {
			before.End = a.End
			return last, true
		}
	}
	h.lastAttempt = at
	h.held.Allocations = append(h.held.Allocations, a)
	return last + 1, true
}

// recordAround returns -1 if there is none.
func (h *holder) recordAround(bounds event.Interval) int {
	records := h.held.Allocations[:h.recorded]
	i, _ := slices.BinarySearchFunc(records, bounds.End, func(a fleet.Allocation, end event.Time) int { return cmp.Compare(a.End, end) })
	if i < len(records) && records[i].Start <= bounds.Start {
		return i
	}
	return -1
}

// withCards gives a class an attempt's accelerators, of which an elastic job may hold only a share.
func withCards(class fleet.Class, a *ledger.Attempt, cards float64) *fleet.Class {
	const rounding = 1e-5
	class.Model = cmp.Or(class.Model, a.Model)
	class.Accelerators = int32(a.Accelerators)
	class.CardShare = a.CardShare
	switch {
	case cards == 0:
		class.Accelerators = fleet.UnknownCount
	case math.Abs(cards-a.Cards()) > rounding*cards:
		class.Accelerators = int32(math.Ceil(cards - rounding))
		class.CardShare = math.Round(cards/float64(class.Accelerators)*1e9) / 1e9
	}
	return &class
}

func (h *holder) endingOf(attempt int) fleet.Ending {
	l := h.Ledger
	switch a := &l.Attempts[attempt]; {
	case attempt+1 == len(l.Attempts) && l.State == ledger.Unfinished && !l.Failed():
		return fleet.Running
	case a.Clean || a.Cause != event.NoCause:
		return fleet.EndingOf(a.Cause)
	default:
		return fleet.NotShown
	}
}

func (h *holder) addFailures(logged *fleet.Logged) {
	for _, a := range h.Attempts {
		if a.Failure == nil || len(h.held.Allocations) == 0 {
			continue
		}
		f := fleet.Failure{Interval: h.onRecordsClock(h.Ledger.Attempts[a.Attempt-1].Interval), Kind: a.Failure.Kind, Nodes: a.Failure.Nodes}
		f.LostHours = *cmp.Or(a.Failure.LostAcceleratorHours, new(0.0))
		// It is the allocation of the last piece that begins before its end.
		i, _ := slices.BinarySearchFunc(logged.Pieces, f.End, func(p fleet.Piece, end event.Time) int { return cmp.Compare(p.Start, end) })
		if i > 0 {
			f.Allocation = logged.Pieces[i-1].Allocation
		}
		logged.Failures = append(logged.Failures, f)
	}
}
