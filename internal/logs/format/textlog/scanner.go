package textlog

import (
	"bytes"
	"errors"
	"slices"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/mllog"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

const (
	// maxMessageBytes is how much of a line the patterns see.
	maxMessageBytes = 16 << 10
	// openingLines is how many lines are searched for the file's first timestamp.
	openingLines = 50
	// lookBack is how many hits are searched for the one that a hit repeats.
	lookBack = 4
)

// scanner is the decoder of one file.
type scanner struct {
	*Reader
	text      format.Text
	hits      []hit
	bytesRead int64
	opened    stamp.Stamp
	recent    recent
	writers   writers
	mlperf    mllog.Collector
	skipped   textio.Skipped
	clues     clues
	draws     draws
	// thinner is for a loop that outgrows memory, and forgetter for one whose steps have been sent.
	thinner, forgetter thinner
	skimmer            skimmer
	// candidates and onLine are memory for the work on one line.
	candidates []int
	onLine     []hit
	// window is nil once some profile is known to read the steps.
	window *window
	// inferred is nil unless that profile was inferred. If none could be, refusal says why.
	inferred *inferred
	refusal  error
	// stepping are the writers that have printed a step since the last start, and lastSteps where the earlier ones stopped.
	stepping  []*writer
	lastSteps []lastStep
	// echoes says that several processes print steps under the same prefixes.
	echoes bool
	// misfit says that a line matched all of a profile but for its time.
	misfit        bool
	hasStatistics bool
	// lastRow is the line of the latest row that addRow took.
	lastRow uint32
	// ahead is the latest line whose figures wait for their step.
	ahead hit
	// settled is how many of the hits Forget has been through.
	settled int
	// ended says that no more lines will come. The hits are then used up, and final keeps the result.
	ended bool
	final *format.Result
}

func (s *scanner) Read() error {
	lines := textio.NewLines(s.text)
	for lines.Next() {
		line := lines.Bytes()
		s.bytesRead += int64(len(line)) + 1
		s.takeOrHold(printed(line), lines.Number())
	}
	s.takeHeld()
	s.flushDraw()
	s.ended = true
	return lines.Err()
}

// takeLine takes what one print or one draw of a bar wrote.
func (s *scanner) takeLine(line []byte, number int) {
	if s.opened.IsZero() && number <= openingLines {
		s.opened = s.clocks.stampOrNone(line[:min(len(line), headBytes)])
	}
	if s.window != nil {
		s.window.add(line, number, len(s.hits))
		if len(s.clues.all) > 0 {
			s.clues.noteLine(line)
		}
	}
	s.candidates = s.filter.candidates(line, s.candidates)
	if len(s.candidates) == 0 || !s.take(line, number, s.candidates) {
		s.recent.add(line, number, s.clocks)
	}
	if s.window != nil && s.window.isFull(s.text.WindowBytes) {
		s.learn()
	}
}

// take reports whether any rule matched the line.
func (s *scanner) take(line []byte, number int, candidates []int) (matched bool) {
	message, writer := s.writers.split(line)
	var at stamp.Stamp
	var borrowed, hasStep bool
	s.onLine = s.onLine[:0]
	for _, i := range candidates {
		if i >= len(s.rules) {
			s.takeMarker(i-len(s.rules), line, number)
			continue
		}
		if s.rules[i].action == showsClue {
			s.takeClue(s.rules[i], line, message, writer, uint32(number))
			continue
		}
		h, err := s.rules[i].match(message)
		if err != nil {
			if !errors.Is(err, errNoMatch) {
				s.skipped.Add(number, err)
				s.noteProfile(s.rules[i])
				s.misfit = s.misfit || errors.Is(err, stamp.ErrMisfit) || errors.Is(err, stamp.ErrNoSuchDate)
			}
			continue
		}
		if !matched {
			// A date further into the message is a path or a setting, not the line's time.
			if at, err = s.clocks.find(line, message); err != nil {
				s.skipped.Add(number, err)
				s.misfit = true
				return false
			}
			if borrowed = at.IsZero(); borrowed {
				at, _ = s.recent.latest(s.clocks)
			}
			s.recent.clear()
			matched = true
		}
		if h.IsZero() {
			h.Stamp = at
			h.borrowed = borrowed
		} else if h.Exact == 0 && !borrowed {
			h.Exact = at.Exact
		}
		h.line = uint32(number)
		h.writer = writer
		hasStep = hasStep || h.action == stepEnd && !h.bar
		s.onLine = append(s.onLine, h)
	}
	for i := range s.onLine {
		h := &s.onLine[i]
		h.withStep = hasStep
		s.noteProfile(h.Rule)
		s.noteWriter(h)
		s.clues.noteHit(h)
		s.add(h)
	}
	return matched
}

// noteProfile gives up inference for a line that leaves no doubt of what wrote the log.
func (s *scanner) noteProfile(r *Rule) {
	isSureStep := r.action.isStep() && !r.Weak && !r.unnumbered
	if !r.profile.builtIn || isSureStep {
		s.window = nil
	}
}

func (s *scanner) takeMarker(marker int, line []byte, number int) {
	switch marker {
	case mlperfMarker:
		if err := s.mlperf.Add(line, number); err != nil {
			s.skipped.Add(number, err)
		}
	case statisticsMarker:
		s.hasStatistics = s.hasStatistics || bytes.Contains(line, []byte("System"))
	}
}

// noteWriter keeps each rank's last step, since most of their steps are dropped as repeats.
func (s *scanner) noteWriter(h *hit) {
	if h.action == jobStart {
		for _, w := range s.stepping {
			s.lastSteps = append(s.lastSteps, w.last)
			w.last = lastStep{}
		}
		s.stepping = s.stepping[:0]
	}
	w := h.writer
	countsWholeRun := !h.PerEpoch && !h.unnumbered
	countsOn := h.action.isStep() && !h.bar && countsWholeRun
	isIdentified := w != nil && (w.ranked || w.node != "")
	if !countsOn || !isIdentified {
		return
	}
	if w.last.line == 0 {
		s.stepping = append(s.stepping, w)
	}
	printedTwice := w.last.line != 0 && w.last.line != h.line && w.last.step == h.step
	s.echoes = s.echoes || printedTwice
	w.last = lastStep{w, h.step, h.line}
}

// add keeps a hit, unless it only repeats a step for another rank, repeats a writer's fault, or redraws a bar.
func (s *scanner) add(h *hit) {
	if h.Row {
		s.addRow(h)
		return
	}
	if h.BeforeStep {
		s.ahead = *h
		return
	}
	if h.action.isStep() || h.action == fault {
		for i := len(s.hits) - 1; i >= max(len(s.hits)-lookBack, 0); i-- {
			last := &s.hits[i]
			if h.repeats(last) {
				printedTwice := h.action.isStep() && !h.bar && h.writer == last.writer
				s.echoes = s.echoes || printedTwice
				return
			}
			if last.Rule == h.Rule || last.action != h.action {
				break
			}
		}
	}
	if h.inLoop && s.window == nil {
		s.hits = s.thinner.thin(s.hits, s.thinFrom)
	} else if len(s.hits) == cap(s.hits) && s.inferred == nil {
		s.hits = slices.Grow(s.hits, s.moreHits())
	}
	s.addFiguresAhead(h)
	s.hits = append(s.hits, *h)
}

// moreHits is the room to add for hits. Making it all at once spares copying millions as the list grows.
func (s *scanner) moreHits() int {
	const fewest, enoughToTell, mostGrowth = 32, 4096, 256
	count := len(s.hits)
	if count < enoughToTell || s.bytesRead >= s.text.Size {
		return max(count, fewest)
	}
	expected := 1.05 * float64(count) * float64(s.text.Size) / float64(s.bytesRead)
	return min(max(int(expected)-count, count/4), mostGrowth*count)
}

func (h *hit) repeats(last *hit) bool {
	sameCount := last.step == h.step && last.total == h.total && last.epoch == h.epoch
	if last.Rule != h.Rule || !sameCount {
		return false
	}
	if h.action == fault && h.writer != last.writer {
		return false
	}
	hasNoCount := h.unnumbered && h.epoch == noEpoch
	endsEpoch := h.PerEpoch && h.step == h.total
	// With no count that rises, only the same figures show that it is the same step.
	if h.bar || hasNoCount || endsEpoch {
		apart := h.bar && h.step == h.total && h.line > last.line+1
		sameFigures := h.length == last.length && h.values.equal(last.values)
		atOnce := h.bar || h.shown().Sub(last.shown()) < second
		return sameFigures && atOnce && !apart
	}
	return h.borrowed || max(h.Local.Sub(last.Local), h.Exact.Sub(last.Exact)) <= echoWithin
}
