// Package pace splits a ledger's productive time into the time at full pace and
// the losses inside it, by the rules under "Pace" in docs/accounting.md. It is pure.
//
// The waits for data are taken out of each record first, and then the pauses.
// What is left is cut into levels of steady pace, and each is held against the
// best that the job sustained on the same work.
package pace

import (
	"sync"

	"chiphours/internal/ledger"
)

// Loss is a way in which productive time falls short.
type Loss uint8

// The losses. They are disjoint.
const (
	DataWait Loss = iota
	Pause
	Slowdown
	// Unsaved is the time at full pace in the steps that a job had not saved when it failed.
	Unsaved
	LossCount
)

var lossNames = ByLoss[string]{"data_wait", "pause", "slowdown", "unsaved"}

func (l Loss) String() string { return lossNames[l] }

// ByLoss holds one figure for each loss.
type ByLoss[T any] [LossCount]T

// Analysis is the pace of a whole job. It holds for as long as its ledger does.
type Analysis struct {
	ledger *ledger.Ledger
	// known says for which losses the job shows enough.
	known ByLoss[bool]
	// These are all in order of time.
	pieces    []piece
	pauses    []Delay
	slowdowns []Stretch
}

// spare holds working memory, since a server analyses each job at every scrape.
var spare = sync.Pool{New: func() any { return new([]float64) }}

// Of analyses a ledger.
func Of(l *ledger.Ledger) *Analysis {
	var ranges []*stepRange
	records := 0
	for s := range l.StepRanges() {
		ranges = append(ranges, &stepRange{StepRange: s})
		records += s.Len()
	}
	held := spare.Get().(*[]float64)
	defer spare.Put(held)
	if cap(*held) < columns*records {
		*held = make([]float64, columns*(records+records/16))
	}

	a := &Analysis{ledger: l}
	memory := *held
	work := measureOf(l)
	for _, s := range ranges {
		memory = s.load(memory)
		if s.takeOutWaits(l) {
			a.known[DataWait] = true
		}
		s.findUsual()
		s.erratic = work.series == "" && s.isErratic()
	}
	a.known[Pause] = takeOutPauses(ranges)
	for _, s := range ranges {
		s.findLevels()
	}
	a.known[Slowdown] = rateLevels(l, ranges, work)
	a.known[Unsaved] = true
	for _, s := range ranges {
		a.slowdowns = append(a.slowdowns, s.findStretches()...)
		a.pauses = append(a.pauses, s.delays()...)
		head, tail := s.edges()
		a.pieces = append(s.appendPieces(append(a.pieces, head)), tail)
	}
	return a
}
