// Package ray reads the events that Ray Train exports about its runs and their attempts.
package ray

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

const formatName = "ray-export"

var signature = regexp.MustCompile(`(?m)^\s*\{.*"source_type"\s*:\s*"EXPORT_TRAIN_RUN`)

// entry is the whole state of a run or an attempt.
type entry struct {
	// Written can be many seconds after the event.
	Written float64 `json:"timestamp"`
	Type    string  `json:"source_type"`
	Data    struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		RunID     string `json:"run_id"`
		AttemptID string `json:"attempt_id"`
		Status    string `json:"status"`
		Detail    string `json:"status_detail"`
		Start     string `json:"start_time_ns"`
		End       string `json:"end_time_ns"`
		Resources []struct {
			Resources struct{ GPU, TPU float64 } `json:"resources"`
		} `json:"resources"`
	} `json:"event_data"`
}

type run struct {
	name   string
	states []workers.State
	events []event.Event
	// stopping is why the run is stopping its current attempt, if it has said so.
	stopping event.Cause
	// lastEnd is that of the latest attempt, if it has ended.
	lastEnd *event.Detail
}

// Format is that of event_EXPORT_TRAIN_STATE.log.
var Format = format.Format{Holds: format.Events | format.Workers, About: "Ray Train's export", Bid: bid, New: format.Whole(Read)}

func bid(text format.Text) format.Bid {
	if bytes.Contains(text.LongHead, []byte("EXPORT_TRAIN_RUN")) && signature.Match(text.LongHead) {
		return format.Sure
	}
	return format.No
}

// Read returns a segment for each run: its attempts, which have no steps, and its controller's states.
func Read(text format.Text) (result format.Result, err error) {
	var skipped textio.Skipped
	runs := map[string]*run{}
	lines := textio.NewLines(text)
	for lines.Next() {
		var e entry
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		} else if err := textio.DecodeJSON(lines.Bytes(), &e); err != nil {
			skipped.Add(lines.Number(), err)
			continue
		}
		id := textio.Clip(cmp.Or(e.Data.RunID, e.Data.ID), textio.MaxNameBytes)
		r := cmp.Or(runs[id], &run{})
		switch e.Type {
		case "EXPORT_TRAIN_RUN":
			at, _ := event.FromSeconds(e.Written)
			if n := len(r.states); n > 0 && at != 0 { // whole seconds would lose the order
				at = max(at, r.states[n-1].Time.Add(time.Microsecond))
			}
			runs[id], r.name = r, textio.Clip(e.Data.Name, textio.MaxNameBytes)
			r.states = append(r.states, workers.State{Time: at, Name: textio.Clip(e.Data.Status, textio.MaxNameBytes)})
			r.noteState(&e)
		case "EXPORT_TRAIN_RUN_ATTEMPT":
			runs[id] = r
			r.addAttempt(&e, text.File, lines.Number())
		}
	}
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		r := runs[id]
		s := text.NewSegment(formatName, segment.Coarse)
		s.Key, s.Name, s.Events = segment.NewKey(formatName, id, r.name), cmp.Or(r.name, id), r.events
		if len(s.Events) > 0 {
			result.Segments = append(result.Segments, s)
		}
		if len(r.states) > 0 {
			process := workers.Process{Worker: "controller", Role: workers.Coordinator, Source: formatName, Life: id}
			result.AddReadings(s.Name).AddSnapshot(&workers.Snapshot{Process: process, Time: r.states[len(r.states)-1].Time, States: r.states})
		}
	}
	result.Warnings = append(result.Warnings, skipped.Warnings(text.File)...)
	return result, lines.Err()
}
