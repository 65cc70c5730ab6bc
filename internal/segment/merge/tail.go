package merge

import (
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

// Tail is what a merge did to the end of a segment. With it, a server adds the steps of a running job to its ledger
// without merging the whole job again.
type Tail struct {
	// Shift is what was added to its times.
	Shift time.Duration
	// Settled says that the shift cannot change as the segment grows.
	Settled bool
	// Leads says that the job's steps after After come from this segment alone.
	Leads bool
	After event.Time
	// Whole says that its events are passed on as they are, whatever they are.
	Whole bool
}

// Takes reports whether adding e, shifted, to the job's events is the same as merging again with it.
func (t Tail) Takes(e event.Event) bool {
	switch {
	case t.Whole:
		return e.Time != 0 && !e.Retracted
	case !t.Settled, e.Retracted, e.Time == 0:
		return false
	case e.Kind.IsSignOfLife(), e.Kind == event.Label:
		return true
	default:
		opensOrEnds := e.Kind == event.JobStart || e.Kind == event.JobEnd
		return t.Leads && e.Time.Add(t.Shift) >= t.After && !opensOrEnds
	}
}

// placesMayChange reports whether an undated part lies where it does because of another file.
func placesMayChange(parts []*part) bool {
	i := slices.IndexFunc(parts, func(p *part) bool { return p.undated })
	return i >= 0 && slices.ContainsFunc(parts, func(p *part) bool { return !p.undated || p.file() != parts[i].file() })
}

// tails describes each of all the parts, of which kept are the job's.
func tails(all, kept []*part) []Tail {
	var unknownZone, knownZone, setBack bool
	onlyRecorded := true
	var leader *part
	for _, p := range kept {
		unknownZone = unknownZone || p.zoneUnknown && p.Start != 0
		knownZone = knownZone || !p.zoneUnknown && p.Start != 0
		setBack = setBack || p.Clock.SetBack > 0
		onlyRecorded = onlyRecorded && p.Quality == segment.Instrumented && !p.stopped
		if p.steps > 0 && (leader == nil || p.last.Time > leader.last.Time) {
			leader = p
		}
	}
	var othersUntil event.Time
	for _, p := range kept {
		if p != leader {
			othersUntil = max(othersUntil, p.readUntil)
		}
	}
	zonesAreMixed := unknownZone && knownZone
	settled := !setBack && !zonesAreMixed && !placesMayChange(kept)
	result := make([]Tail, len(all))
	for i, p := range all {
		keepsShift := settled && !p.yearMoved && !isObject(p)
		result[i] = Tail{Shift: p.shift, Settled: keepsShift, Whole: settled && onlyRecorded}
		untouched := !p.thinned && !p.stopped
		if p == leader && untouched && othersUntil <= p.last.Time {
			result[i].Leads = true
			result[i].After = p.last.Time
		}
	}
	return result
}
