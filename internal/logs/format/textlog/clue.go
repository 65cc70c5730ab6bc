package textlog

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// clue is a line that may say why an attempt failed. Clues are kept apart from the hits, so that they change no ledger.
type clue struct {
	stamp.Stamp
	// detail has the text as it was printed.
	detail event.Detail
	line   uint32
	// lossesBefore counts the file's lines with a loss between its first clue and this one.
	lossesBefore int
}

// clues are those of one file. The zero value is ready for use.
type clues struct {
	all []clue
	// said holds what each writer has said since the last step, and harmless the line at which it announced a traceback.
	said     map[saying]bool
	harmless map[*writer]uint32
	// part is what the lines up to partLine have said of the next clue.
	part     event.Detail
	partLine uint32
	losses   int
	// lastLine is the last that a rule matched.
	lastLine uint32
}

type saying struct {
	by   *writer
	sign event.Sign
	rank int32
	node string
}

const (
	// maxClues is enough for several from each of 16,384 ranks. Beyond it the oldest go.
	maxClues      = 1 << 17
	maxQuoteBytes = 400
	// tracebackLines is the most lines from a traceback's announcement to its exception.
	tracebackLines = 200
)

// takeClue applies a clue's rule to a line.
func (s *scanner) takeClue(r *Rule, line, message []byte, by *writer, number uint32) {
	c := &s.clues
	if c.lastLine == number {
		return
	}
	detail, matched := r.matchClue(message, by)
	if matched && !detail.Ranked && r.origin != event.Launcher {
		detail.Rank, detail.Ranked = segment.RankInPath(s.text.Path)
	}
	if !matched {
		return
	}
	c.lastLine = number
	const partLines = 2
	if number-c.partLine <= partLines {
		detail.Node = cmp.Or(detail.Node, c.part.Node)
		if c.part.Ranked {
			detail.Rank = c.part.Rank
			detail.Ranked = true
		}
	}
	c.part = event.Detail{}
	c.partLine = 0
	if r.Partial {
		c.part = detail
		c.partLine = number
		return
	}
	if c.isHarmless(r.sign, by, number) || c.isRepeat(saying{by, r.sign, detail.Rank, detail.Node}) {
		return
	}
	at, _ := s.clocks.find(line, message) // an impossible date dates nothing
	if at.IsZero() {
		at, _ = s.recent.latest(s.clocks)
	}
	// Secrets are hidden before the text is cut to its length, which could part one from its name.
	detail.Name = r.sign.String()
	detail.Quote = textio.Clip(string(bytes.TrimSpace(message)), 4*maxQuoteBytes)
	if len(c.all) == maxClues {
		c.all = slices.Delete(c.all, 0, maxClues/2)
	}
	c.all = append(c.all, clue{at, detail, number, c.losses})
}

// matchClue returns whom a line is about: those that its groups name, or else its writer.
func (r *Rule) matchClue(message []byte, by *writer) (detail event.Detail, matched bool) {
	if r.unless != nil && r.unless.Matches(message) {
		return detail, false
	}
	if detail = by.describe(detail); r.origin == event.Launcher {
		// A launcher's line has the prefix of any one of its processes.
		detail = event.Detail{Node: strings.TrimPrefix(detail.Node, "slurmstepd-")}
	}
	for i, p := range r.patterns {
		found := p.Find(message, nil)
		if found == nil && i == 0 {
			return detail, false
		}
		for g, name := range p.SubexpNames() {
			if found == nil || found[2*g] < 0 {
				continue
			}
			text := string(message[found[2*g]:found[2*g+1]])
			if rank, err := strconv.ParseInt(text, 10, 32); err == nil && (name == "rank" || name == "local_rank") {
				detail.Rank = int32(rank)
				detail.Ranked = rank >= 0
			}
			switch name {
			case "local_rank":
				detail.Origin = event.Launcher
			case "node":
				detail.Node = textio.Clip(text, textio.MaxNameBytes)
			case "name":
				detail.Value = textio.Clip(text, textio.MaxNameBytes)
			}
		}
	}
	return detail, true
}

func (c *clues) isHarmless(sign event.Sign, by *writer, number uint32) bool {
	if sign == event.Harmless {
		if c.harmless == nil {
			c.harmless = map[*writer]uint32{}
		}
		c.harmless[by] = number
		return true
	}
	announced, found := c.harmless[by]
	delete(c.harmless, by)
	isFatal := sign == event.Killed || sign == event.Segfault
	return found && number-announced <= tracebackLines && !isFatal
}

// isRepeat holds for what a writer has said since the last step or start. An exception may differ from the one before it.
func (c *clues) isRepeat(s saying) bool {
	if c.said == nil {
		c.said = map[saying]bool{}
	}
	repeat := c.said[s] && s.sign != event.Exception && s.sign != event.Killed
	c.said[s] = true
	// A launcher that has stopped its processes may start them again, with no line that is read.
	if s.sign == event.Exited || s.sign == event.Killed || s.sign == event.Segfault {
		clear(c.said)
	}
	return repeat
}

// noteHit begins anew at a step or a start.
func (c *clues) noteHit(h *hit) {
	if len(c.said) > 0 && (h.action.isStep() || h.opens()) {
		clear(c.said)
	}
}

// noteLine counts the signs that training went on, for a log whose steps cannot be read.
func (c *clues) noteLine(line []byte) {
	i := bytes.Index(line, []byte("oss"))
	if i > 0 && line[0] != ' ' && bytes.ContainsAny(line[i:min(i+len("oss': '1"), len(line))], "0123456789") {
		c.losses++
	}
}

// survivedAfter is the number of steps that show an error to have been handled. Other ranks may log a few.
const survivedAfter = 3

// addClues gives a segment those between two lines. They take their times from its hits and events.
func (f *file) addClues(s *segment.Segment, hits []hit, from, to uint32) {
	byLine := func(c clue, line uint32) int { return cmp.Compare(c.line, line) }
	first, _ := slices.BinarySearchFunc(f.clues.all, from, byLine)
	end, _ := slices.BinarySearchFunc(f.clues.all, to, byLine)
	if first == end {
		return
	}
	events := slices.DeleteFunc(slices.Clone(s.Events), func(e event.Event) bool { return e.Time == 0 || e.Kind.IsSignOfLife() })
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Line, b.Line) })
	steps := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return !e.IsStep() })
	dated := slices.DeleteFunc(slices.Clone(hits), func(h hit) bool { return !h.timed() || h.IsZero() })
	var reached event.Time
	if len(events) > 0 {
		reached = events[0].Time
	}
	for _, c := range f.clues.all[first:end] {
		for ; len(events) > 0 && events[0].Line <= c.line; events = events[1:] {
			reached = max(reached, events[0].Time)
		}
		for len(dated) > 1 && dated[1].line <= c.line {
			dated = dated[1:]
		}
		if wasSurvived(steps, c.line) {
			continue
		}
		if len(dated) > 0 {
			reached = max(reached, c.timeBeside(&dated[0]))
		}
		s.Add(f.clueEvent(c, reached))
	}
}

// wasSurvived reports whether the steps go on rising after a line.
func wasSurvived(steps []event.Event, line uint32) bool {
	next, _ := slices.BinarySearchFunc(steps, line, func(e event.Event, line uint32) int { return cmp.Compare(e.Line, line) })
	return next+survivedAfter <= len(steps) && (next == 0 || steps[next].Step > steps[next-1].Step)
}

// timeBeside puts a clue's stamp on the file's clock, by its distance from a hit's. It returns zero if the two cannot be compared.
func (c *clue) timeBeside(h *hit) event.Time {
	const day = 24 * time.Hour
	switch {
	case c.Exact != 0 && h.Exact != 0:
		return h.at.Add(c.Exact.Sub(h.Exact))
	case c.Local == 0 || h.Local == 0:
		return 0
	}
	distance := c.Local.Sub(h.Local)
	dateIsUnsure := c.Yearless || c.NoDate || c.Doubtful()
	if dateIsUnsure || h.at.Undated() {
		distance = ((distance+time.Hour)%day+day)%day - time.Hour
	}
	if distance.Abs() > 7*day {
		return 0 // the date is one that the line is about
	}
	return h.at.Add(distance)
}

func (f *file) clueEvent(c clue, at event.Time) event.Event {
	detail := c.detail
	detail.File = f.text.File
	detail.Quote = textio.Clip(textio.WithoutSecrets(detail.Quote), maxQuoteBytes)
	return event.Event{Time: at, Step: event.NoStep, Detail: &detail, Line: c.line, Kind: event.Clue}
}

// addCluesAlone gives a file with no segment one for its clues, unless training went on from them.
func (s *scanner) addCluesAlone(result *format.Result) {
	standing := slices.DeleteFunc(slices.Clone(s.clues.all), func(c clue) bool {
		return s.clues.losses-c.lossesBefore >= survivedAfter
	})
	if len(standing) == 0 {
		return
	}
	if s.refusal != nil {
		result.Warn("%s: %v", s.text.File, s.refusal)
	}
	hits := make([]hit, len(standing))
	for i, c := range standing {
		hits[i] = newHit(datedLine, c.line)
		hits[i].Stamp = c.Stamp
	}
	clock, _ := settleClock(hits, stamp.Stamp{}, s.text)
	f := newFile(s)
	alone := s.text.NewSegment("text", segment.Stamped)
	alone.Clock = clock.upTo(0)
	alone.Allocations = f.ids
	alone.Key = s.text.KeyAt(standing[0].line, 0, "")
	if f.own != nil {
		alone.Rank = f.own.rank
		alone.Ranked = true
	}
	for i, c := range standing {
		// In a job, a time that no other line of the file bears out would only mislead. A kernel's log is in none.
		var at event.Time
		isKernels := c.detail.Node != "" && !clock.undated && len(f.ids) == 0
		byRuntime := s.text.Origin != nil && c.Exact != 0
		if isKernels || byRuntime {
			at = hits[i].at
		}
		alone.Add(f.clueEvent(c, at))
	}
	result.Segments = append(result.Segments, alone)
}
