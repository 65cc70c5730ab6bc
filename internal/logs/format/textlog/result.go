package textlog

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
)

// ErrUnknown says that no profile matched any line.
var ErrUnknown = errors.New("no line is in a known format")

// refusal is ErrUnknown, with what inference saw and what it missed.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrUnknown }

func (r refusal) Unwrap() error { return r.error }

// Result returns a segment for each start in the log.
func (s *scanner) Result() (format.Result, error) {
	if !s.ended { // what the lines so far lack, later ones may have
		defer func(before error) { s.refusal = before }(s.refusal)
	}
	result := s.final
	if result == nil {
		s.takeHeld()
		result = new(s.withInference().result())
	}
	if s.ended {
		s.final = result
		s.hits = nil
		s.window = nil
	}
	if len(result.Segments)+len(result.Warnings) == 0 {
		return *result, format.NotALogError{Reason: cmp.Or(s.refusal, ErrUnknown)}
	}
	return *result, nil
}

func (s *scanner) result() format.Result {
	result := format.Result{Segments: s.mlperf.Segments(s.text)}
	if s.hasStatistics {
		result.Also = format.Workers
	}
	s.interpret(&result)
	if len(result.Segments) == 0 {
		s.addCluesAlone(&result)
	}
	if len(result.Segments) > 0 || s.misfit {
		result.Warnings = append(result.Warnings, s.skipped.Warnings(s.text.File)...)
	}
	return result
}

// interpret makes a segment of each attempt in the hits, and warns of steps that nothing dates.
func (s *scanner) interpret(result *format.Result) {
	hits := s.hits
	if !s.ended {
		hits = append(make([]hit, 0, len(hits)+1), hits...)
	}
	hits = confirmed(hits)
	if len(hits) == 0 {
		return
	}
	loop, hits := newLoop(hits)
	s.dateLoneStart(hits)
	hits = s.withLastDatedLine(hits)
	clock, opened := settleClock(hits, s.opened, s.text)
	result.Warnings = append(result.Warnings, clock.warnings...)

	file := newFile(s)
	undatedFrom := segment.NoDate
	untimed := 0
	cluesFrom := uint32(0)
	cuts := slices.DeleteFunc(cutAtStarts(hits), func(hits []hit) bool { return len(hits) == 0 })
	for i, hits := range cuts {
		file.nextLine = math.MaxUint32
		if i+1 < len(cuts) {
			file.nextLine = cuts[i+1][0].line
		}
		lastLine := hits[len(hits)-1].line
		undated := false
		if loop != nil {
			hits, undated = loop.date(hits, undatedFrom)
		}
		if len(hits) == 0 {
			continue
		}
		if file.now.Undated() != (undated || clock.undated) {
			file.now = 0
		}
		e := file.emit(hits)
		if e.stepLines > 0 && e.steps == 0 && loop != nil {
			untimed++
		}
		if len(e.segment.Events) == 0 {
			continue
		}
		file.addClues(e.segment, hits, cluesFrom, file.nextLine)
		cluesFrom = file.nextLine
		e.segment.Clock = clock.upTo(lastLine)
		if undated || clock.undated {
			e.segment.Clock = segment.Clock{Undated: true}
			undatedFrom = max(undatedFrom, e.now).Add(time.Microsecond)
		} else if i == 0 {
			e.segment.Clock.Opened = opened
		}
		if s.inferred != nil && e.framework == s.inferred.profile {
			e.segment.Caveats = slices.Insert(e.segment.Caveats, 0, s.inferred.caveat())
		}
		if s.inferred != nil && e.started[event.Launcher] == nil && loop != nil {
			e.segment.Caveats = append(e.segment.Caveats, loop.silenceCaveats(hits)...)
		}
		if loop != nil && loop.sharedOut {
			e.segment.Caveats = append(e.segment.Caveats, "the log gives only the length of the whole training, so a stall in it cannot be seen")
			loop.sharedOut = false
		}
		result.Segments = append(result.Segments, splitTwoRuns(e.segment)...)
	}
	if file.steps > 0 {
		result.Profile = file.stepsFrom.source
	}
	switch name := s.text.File; {
	case file.steps > 0 && untimed > 0:
		result.Warn("%s: nothing tells the time of the steps in %d of its launches, so those are left out", name, untimed)
	case file.framework == nil || file.steps > 0 || clock.datesInDoubt:
	case file.stepLines > 0:
		result.Warn("%s: the %s step lines have no timestamps, and nothing in the file dates them; "+
			"start the job with `chiphours run` to add some", name, file.framework.Name)
	case file.framework.NoSteps != "":
		result.Warn("%s: no %s step lines: %s", name, file.framework.Name, file.framework.NoSteps)
	}
}

// borneOut returns the profiles of which a rule that is not weak has matched.
func borneOut(hits []hit) map[*Profile]bool {
	sure := map[*Profile]bool{}
	var last *Profile
	for i := range hits {
		if h := &hits[i]; !h.Weak && h.profile != last {
			last = h.profile
			sure[last] = true
		}
	}
	return sure
}

// confirmed drops, in place, the hits of weak rules that nothing bears out.
func confirmed(hits []hit) []hit {
	sure := borneOut(hits)
	kept := hits[:0]
	for i := range hits {
		if h := &hits[i]; !h.Weak || sure[h.profile] {
			kept = append(kept, *h)
		}
	}
	return kept
}

// dateLoneStart gives the file's opening time to a program that printed its start, but no step and no time.
// It held its accelerators all the same.
func (s *scanner) dateLoneStart(hits []hit) {
	if slices.ContainsFunc(hits, func(h hit) bool { return h.action.isStep() || !h.IsZero() && !h.profile.Companion }) {
		return
	}
	if i := slices.IndexFunc(hits, func(h hit) bool { return h.action == jobStart }); i >= 0 && hits[i].IsZero() {
		hits[i].Stamp, hits[i].borrowed = s.opened, true
	}
}

// datedLine is the rule of a line that says nothing but its time.
var datedLine = &Rule{action: setting, profile: &Profile{Companion: true, builtIn: true}}

// zonesWithin is the most by which a line's clock may be ahead of the file's.
const zonesWithin = 26 * time.Hour

// withLastDatedLine adds a hit for the last timestamp after the last hit, which shows until when the job was alive.
func (s *scanner) withLastDatedLine(hits []hit) []hit {
	at, line := s.recent.lastDated(s.clocks)
	onOtherClock := at.Exact == 0 && !slices.ContainsFunc(hits, func(h hit) bool { return h.Local != 0 })
	// A date that has not come is the line's subject, not its time.
	inFuture := !at.Yearless && at.Time().Sub(event.FromClock(s.text.LastWritten())) > zonesWithin && !s.isAhead(hits)
	orderIsUnknown := at.IfDayFirst() != 0 && s.text.DateOrder == ""
	isUnsure := onOtherClock || inFuture || orderIsUnknown
	if at.IsZero() || isUnsure {
		return hits
	}
	last := newHit(datedLine, line)
	last.Stamp = at
	last.borrowed = true
	return append(hits, last)
}

// isAhead reports whether the log's own clock is ahead of the file's date, which then says nothing.
func (s *scanner) isAhead(hits []hit) bool {
	return hits[len(hits)-1].Time().Sub(event.FromClock(s.text.LastWritten())) > zonesWithin
}

// slurmOutput matches the names that Slurm gives to output files, and that people give with %j.
var slurmOutput = regexp.MustCompile(`(?:slurm-(\d+(?:_\d+)?)[^/]*|(\d{4,}(?:_\d+)?)\.(?:out|err))$`)

// file is what carries over from one of a file's segments to the next.
type file struct {
	*scanner
	details event.Details
	// own is the writer that the file's path names, or nil, and ids the Slurm id that its name holds.
	own *writer
	ids []string
	// stopped holds each rank's last steps, in order of line.
	stopped []lastStep
	// nextLine is where the segment after the current one begins.
	nextLine uint32

	now event.Time
	// framework is the latest segment's, and stepsFrom that of the latest with steps.
	framework, stepsFrom *Profile
	// lastTotal is the last step that the latest attempt was set to reach.
	lastTotal int64
	// stepLines counts the step lines, and steps those that could be dated.
	stepLines, steps int
	// launcher is what the latest start of a launcher said, and launched counts the segments since.
	launcher segment.Run
	launched int
}

func newFile(s *scanner) *file {
	f := &file{scanner: s, stopped: slices.Clone(s.lastSteps)}
	for _, w := range s.stepping {
		f.stopped = append(f.stopped, w.last)
	}
	slices.SortFunc(f.stopped, func(a, b lastStep) int { return cmp.Compare(a.line, b.line) })
	if rank, found := segment.RankInPath(s.text.Path); found {
		f.own = &writer{rank: rank, ranked: true}
	}
	name := segment.Unrotated(s.text.File)
	if m := slurmOutput.FindStringSubmatch(filepath.Base(name)); m != nil {
		f.ids = []string{m[1] + m[2]}
	}
	return f
}

func (f *file) emit(hits []hit) *emitter {
	e := newEmitter(f, hits)
	e.emit()
	f.now = e.now
	f.stepLines += e.stepLines
	if f.steps += e.steps; e.steps > 0 {
		f.stepsFrom = e.framework
	}
	f.framework = cmp.Or(e.framework, f.framework)
	f.identify(e)
	e.markAllocation()
	return e
}

// identify says whose a segment is. What a launcher said at its start holds for every program that it goes on to run.
func (f *file) identify(e *emitter) {
	s := e.segment
	if e.started[event.Launcher] != nil {
		f.launcher = s.Run
		f.launched = 0
	} else {
		f.launched++
		s.Name = cmp.Or(s.Name, f.launcher.Name)
		s.Node = f.launcher.Node
		if s.Kube == nil {
			s.NameHint = f.launcher.NameHint
			s.Cluster = f.launcher.Cluster
		}
		s.Launches = f.launcher.Launches
		if len(s.Allocations) == 0 {
			s.Allocations = f.launcher.Allocations
		}
	}
	if len(s.Allocations) == 0 {
		s.Allocations = f.ids
	}
	if f.own != nil {
		s.Rank = f.own.rank
		s.Ranked = true
	}
	if len(s.Launches) > 0 {
		s.Key = segment.NewKey(s.Launches[0], strconv.Itoa(f.launched))
		return
	}
	first := e.firstDated()
	s.Key = f.text.KeyAt(first.line, first.shown(), "")
}
