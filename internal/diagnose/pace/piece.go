package pace

import (
	"chiphours/internal/event"
)

// piece is a stretch whose losses are spread evenly over its productive time. Pieces do not overlap.
type piece struct {
	event.Interval
	// shares are each loss's part of that time.
	shares ByLoss[float64]
	// bound says that the wait for data is an upper bound.
	bound bool
}

// appendPieces lays out the range's losses: a piece for each pause, level and, if there are waits, cell.
func (s *stepRange) appendPieces(pieces []piece) []piece {
	n := len(s.seconds)
	levels := s.levels
	pauses := s.pauses
	for from := 0; from < n; {
		to := n
		if s.waits != nil {
			to = min(from+max(s.cell, 1), n)
		}
		var slow float64
		if len(levels) > 0 {
			to = min(to, levels[0].to)
			slow = levels[0].slowShare()
		}
		var paused float64
		if len(pauses) > 0 && pauses[0].record == from {
			to = from + 1
			paused = pauses[0].seconds
			pauses = pauses[1:]
		} else if len(pauses) > 0 {
			to = min(to, pauses[0].record)
		}
		if s.waits != nil || slow > 0 || paused > 0 {
			pieces = append(pieces, s.pieceOf(from, to, slow, paused))
		}
		if from = to; len(levels) > 0 && levels[0].to == to {
			levels = levels[1:]
		}
	}
	return pieces
}

func (s *stepRange) pieceOf(from, to int, slow, paused float64) piece {
	p := piece{Interval: s.between(from, to), bound: s.waitsAreBound}
	rest := sum(s.seconds[from:to])
	var waited float64
	if s.waits != nil {
		waited = sum(s.waits[from:to])
	}
	if total := rest + waited + paused; total > 0 {
		p.shares = ByLoss[float64]{DataWait: waited / total, Pause: paused / total, Slowdown: slow * rest / total}
	}
	return p
}

// edges returns the pieces before the first record and after the last. The
// ledger gives those steps the usual time, so they have the usual wait in them.
func (s *stepRange) edges() (head, tail piece) {
	n := len(s.seconds)
	head.Interval = event.Interval{Start: s.Start, End: s.start(0)}
	tail.Interval = event.Interval{Start: s.start(n), End: s.End}
	var slow float64
	if len(s.levels) > 0 {
		slow = s.levels[len(s.levels)-1].slowShare()
	}
	head.shares[DataWait] = s.usualWaitShare(0, min(block, n))
	tail.shares[DataWait] = s.usualWaitShare(max(n-block, 0), n)
	tail.shares[Slowdown] = slow * (1 - tail.shares[DataWait])
	head.bound = s.waitsAreBound
	tail.bound = s.waitsAreBound
	return head, tail
}

func (s *stepRange) usualWaitShare(from, to int) float64 {
	var shares []float64
	for i := from; i < to && s.waits != nil; i++ {
		if s.waits[i] > 0 {
			shares = append(shares, s.waits[i]/(s.waits[i]+s.seconds[i]))
		} else {
			shares = append(shares, 0)
		}
	}
	return median(shares)
}
