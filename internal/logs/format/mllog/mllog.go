// Package mllog reads MLPerf's :::MLLOG records, which are JSON inside ordinary output.
package mllog

import (
	"bytes"
	"cmp"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/textio"
)

// Marker precedes each record.
const Marker = ":::MLLOG"

type record struct {
	Milliseconds float64 `json:"time_ms"`
	Key          string  `json:"key"`
	Value        any     `json:"value"`
	Metadata     struct {
		Step       any `json:"step"`
		Status     any `json:"status"`
		Samples    any `json:"samples_count"`
		Epoch      any `json:"epoch_num"`
		FirstEpoch any `json:"first_epoch_num"`
		Epochs     any `json:"epoch_count"`
	} `json:"metadata"`
}

type mark struct {
	at   event.Time
	line uint32
	key  string
	// number is a step, a count of samples or the batch size, by key.
	number   int64
	progress progress
}

var keys = []string{
	"cache_clear", "init_start", "init_stop", "run_start", "run_stop", "eval_start", "eval_stop",
	"block_start", "block_stop", "epoch_start", "epoch_stop", "tracked_stats", "global_batch_size",
}

// Collector gathers the records of one file. Its zero value is ready for use.
type Collector struct {
	marks   []mark
	aborted bool
}

// Add takes a line that holds Marker.
func (c *Collector) Add(line []byte, number int) error {
	_, text, _ := bytes.Cut(line, []byte(Marker))
	if text = bytes.TrimSpace(text); !bytes.HasPrefix(text, []byte("{")) {
		return nil // a mention, such as in a script's trace
	}
	var r record
	if err := textio.DecodeJSON(text[:bytes.LastIndexByte(text, '}')+1], &r); err != nil {
		return err
	}
	i := slices.Index(keys, r.Key)
	if i < 0 {
		return nil
	}
	at, err := event.FromSeconds(r.Milliseconds / 1000)
	if err != nil {
		return err
	}
	m := mark{at: at, line: uint32(number), key: keys[i]}
	m.progress = progress{
		samples: countIn(r.Metadata.Samples),
		epoch:   max(countIn(r.Metadata.Epoch), countIn(r.Metadata.FirstEpoch)),
		epochs:  countIn(r.Metadata.Epochs),
	}
	switch m.key {
	case "run_stop":
		c.aborted = c.aborted || r.Metadata.Status == "aborted"
	case "global_batch_size":
		size, _ := r.Value.(float64)
		m.number, err = event.StepNumber(size)
	case "tracked_stats":
		// Summaries of a block repeat its last step, with a throughput.
		stats, _ := r.Value.(map[string]any)
		step, numbered := r.Metadata.Step.(float64)
		if !numbered || stats["train_step_time"] == nil || stats["throughput"] != nil {
			return nil
		}
		m.number, err = event.StepNumber(step)
	}
	if err == nil {
		c.marks = append(c.marks, m)
	}
	return err
}

// Segments returns one segment for each benchmark run in the file.
func (c *Collector) Segments(text format.Text) (segments []*segment.Segment) {
	marks := slices.SortedStableFunc(slices.Values(c.marks), func(a, b mark) int { return cmp.Compare(a.at, b.at) })
	from := 0
	running := false
	for i, m := range marks {
		if (m.key == "cache_clear" || m.key == "init_start") && running {
			segments = append(segments, c.segment(text, marks[from:i]))
			from = i
			running = false
		}
		running = running || m.key == "run_start"
	}
	if from < len(marks) {
		segments = append(segments, c.segment(text, marks[from:]))
	}
	return segments
}

func (c *Collector) segment(text format.Text, marks []mark) *segment.Segment {
	file := text.File
	s := text.NewSegment("mlperf", segment.Stamped)
	s.Key = text.KeyAt(marks[0].line, marks[0].at, s.Format)
	plain := &event.Detail{File: file}
	eval := &event.Detail{File: file, Name: "eval"}
	perStep, haveSteps := stepUnit(marks)
	var blockEnds map[int]int64
	firstStep := int64(event.NoStep)
	if !haveSteps {
		var caveat string
		blockEnds, caveat = blockSteps(marks)
		firstStep = 1
		s.Quality = segment.Coarse
		s.Caveats = append(s.Caveats, caveat)
	}
	if c.aborted {
		s.Caveats = append(s.Caveats, "MLPerf marks a run in this file as aborted: it ended without reaching its target")
	}
	seen := map[string]bool{}
	for i, m := range marks {
		add := func(kind event.Kind, phase event.Phase, step int64, detail *event.Detail) {
			s.Add(event.Event{Time: m.at, Step: step, Detail: detail, Line: m.line, Kind: kind, Phase: phase})
		}
		first := !seen[m.key]
		seen[m.key] = true
		if len(s.Events) == 0 {
			add(event.JobStart, event.NoPhase, event.NoStep, plain)
		}
		switch {
		case m.key == "init_start" && first: // every rank may log it
			add(event.PhaseStart, event.TrainingPrep, event.NoStep, plain)
		case m.key == "init_stop" && first:
			add(event.PhaseEnd, event.TrainingPrep, event.NoStep, plain)
		case m.key == "run_start" && first:
			add(event.LoopStart, event.NoPhase, firstStep, plain)
		case m.key == "run_stop":
			add(event.JobEnd, event.NoPhase, event.NoStep, plain)
		case m.key == "eval_start":
			add(event.PhaseStart, event.Custom, event.NoStep, eval)
		case m.key == "eval_stop":
			add(event.PhaseEnd, event.Custom, event.NoStep, eval)
		case m.key == "tracked_stats":
			add(event.StepEnd, event.NoPhase, m.number/perStep, plain)
		case blockEnds[i] > 0:
			add(event.StepEnd, event.NoPhase, blockEnds[i], plain)
		}
	}
	return s
}

// batchSize is zero if the log does not give it.
func batchSize(marks []mark) (size int64) {
	for _, m := range marks {
		if m.key == "global_batch_size" {
			size = m.number
		}
	}
	return size
}

// stepUnit returns what one step adds to the logged number, which counts steps
// in some submissions and samples in others.
func stepUnit(marks []mark) (unit int64, haveSteps bool) {
	unit = max(batchSize(marks), 1)
	for _, m := range marks {
		if m.key == "tracked_stats" {
			haveSteps = true
			if m.number%unit != 0 {
				return 1, true
			}
		}
	}
	return unit, haveSteps
}
