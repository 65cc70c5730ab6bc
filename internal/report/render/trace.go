package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

// traceEvent is an entry of the Trace Event Format, whose times are in microseconds.
type traceEvent struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Category string         `json:"cat,omitempty"`
	Time     int64          `json:"ts"`
	Duration *int64         `json:"dur,omitempty"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Args     map[string]any `json:"args,omitempty"`
}

// Each job is a process with these threads.
var traceTracks = []string{"ledger", "attempts", "checkpoints", "steps", "slowdowns", "pauses"}

const (
	ledgerTrack = iota
	attemptTrack
	checkpointTrack
	stepTrack
	slowdownTrack
	pauseTrack
)

// maxTraceSteps bounds the slices on a job's step track; beyond it, each covers several records.
const maxTraceSteps = 50_000

type trace struct {
	out     *bufio.Writer
	encoder *json.Encoder
	origin  event.Time
	process int
	written int
}

// Trace writes JSON for Perfetto or chrome://tracing.
// Time zero is the earliest job's start, and that of each job with no date.
func Trace(w io.Writer, r *report.Report, _ Options) error {
	t := trace{out: bufio.NewWriter(w)}
	t.encoder = json.NewEncoder(t.out)
	earliest := event.Forever
	start := "null"
	for _, j := range r.Jobs {
		if !j.Undated && j.Totals.Start < earliest {
			earliest = j.Totals.Start
			start = strconv.Quote(earliest.String())
		}
	}
	fmt.Fprintf(t.out, `{"displayTimeUnit":"ms","otherData":{"start":%s},"traceEvents":[`+"\n", start)
	for i, j := range r.Jobs {
		t.process = i + 1
		t.origin = earliest
		if j.Undated {
			t.origin = j.Totals.Start
		}
		t.job(j)
	}
	fmt.Fprintln(t.out, "]}")
	return t.out.Flush()
}

// write leaves any error with the buffer, for Flush to return.
func (t *trace) write(track int, e traceEvent) {
	if t.written++; t.written > 1 {
		_ = t.out.WriteByte(',')
	}
	e.Process = t.process
	e.Thread = t.process*len(traceTracks)*1000 + track
	_ = t.encoder.Encode(e)
}

func (t *trace) slice(track int, name string, during event.Interval, args map[string]any) {
	if during.End < during.Start {
		return
	}
	start := during.Start.Sub(t.origin).Microseconds()
	end := during.End.Sub(t.origin).Microseconds()
	t.write(track, traceEvent{Name: name, Phase: "X", Category: traceTracks[track], Time: start, Duration: new(end - start), Args: args})
}

func (t *trace) job(j *report.Job) {
	t.write(ledgerTrack, traceEvent{Name: "process_name", Phase: "M", Args: map[string]any{"name": j.Job}})
	for track, name := range traceTracks {
		t.write(track, traceEvent{Name: "thread_name", Phase: "M", Args: map[string]any{"name": name}})
	}
	window := j.Totals.Interval
	for _, bounds := range j.Totals.Counted {
		for s := range j.Ledger.Timeline.Within(bounds) {
			name := s.Category.String()
			if s.Category == ledger.Custom {
				name += ": " + s.Name
			}
			t.slice(ledgerTrack, name, s.Interval, nil)
		}
	}
	for _, a := range j.Attempts {
		args := map[string]any{"first_step": a.FirstStep, "last_step": a.LastStep, "cause": a.Cause, "file": a.File, "line": a.Line}
		t.slice(attemptTrack, fmt.Sprintf("attempt %d", a.Attempt), j.Ledger.Attempts[a.Attempt-1].Clip(window), args)
	}
	// Slices of one track may nest but not overlap.
	var free event.Time
	for _, c := range j.Totals.Checkpoints {
		c.Start = max(c.Start, free)
		free = max(free, c.End)
		t.slice(checkpointTrack, c.Kind.String(), c.Clip(window), map[string]any{"step": c.Step, "tier": c.Tier.String()})
	}
	for _, s := range j.PaceTotals.Slowdowns {
		args := map[string]any{"step_seconds": s.StepTime.Seconds(), "best_step_seconds": s.Best.Seconds()}
		t.slice(slowdownTrack, "slowdown", s.Clip(window), args)
	}
	for _, p := range j.PaceTotals.Pauses {
		t.slice(pauseTrack, "pause", p.Clip(window), map[string]any{"seconds": p.Length.Seconds()})
	}
	for r := range thinRecords(j, maxTraceSteps) {
		args := map[string]any{"steps": r.Steps, "net_seconds_per_step": r.PerStep.Seconds(), "lost": r.Lost}
		t.slice(stepTrack, fmt.Sprintf("step %d", r.Step), r.Clip(window), args)
	}
}
