// Package profiler reads the traces of PyTorch's profiler, as tables of self time and as each step's work.
package profiler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

var signature = regexp.MustCompile(`(?s)^\s*\{.*"(traceEvents|deviceProperties)"\s*:\s*\[`)

// Detect reports whether a text that begins with head is a trace.
func Detect(head []byte) bool { return signature.Match(head) }

// span is in nanoseconds, since a trace's microseconds are too long for a float to subtract exactly.
type span struct {
	start, length int64
	row           int32
}

type trace struct {
	threads map[string][]span
	table   []workers.Hitter
	rows    map[string]int32

	host, process string
	distributed   struct {
		Rank      *uint32
		WorldSize uint32 `json:"world_size"`
	}
	base, first int64
	finder      workFinder
}

const maxNameBytes = 2048

// echoes are the categories that span the whole trace, or repeat an event of the host's over a stream's kernels.
var echoes = []string{"Trace", "gpu_user_annotation", "cuda_sync"}

// Read makes one snapshot of each trace. Those of one process add up.
func Read(text format.Text) (format.Result, error) {
	var result format.Result
	set := result.AddReadings("")
	t := &trace{}
	err := textio.ReadDocuments(text, "traceEvents", t.addEvent, t.addMember, func() error {
		if len(t.table) == 0 {
			return errors.New("the trace has no timed events")
		}
		snapshot := t.snapshot(text.Label)
		result.Readings[0].Work = append(result.Readings[0].Work, t.addWork(snapshot, text.File)...)
		set.AddSnapshot(snapshot)
		*t = trace{}
		return nil
	})
	if err != nil {
		return format.Result{}, err
	}
	return result, nil
}

func (t *trace) addMember(name string, value []byte) error {
	switch name {
	case "host_name":
		_ = json.Unmarshal(value, &t.host) // these only name the worker
	case "baseTimeNanoseconds":
		_ = json.Unmarshal(value, &t.base)
	case "distributedInfo":
		_ = json.Unmarshal(value, &t.distributed)
	}
	return nil
}

func (t *trace) addEvent(data []byte) error {
	var e struct {
		Phase    string          `json:"ph"`
		Category string          `json:"cat"`
		Name     string          `json:"name"`
		Process  json.RawMessage `json:"pid"`
		Thread   json.RawMessage `json:"tid"`
		Start    float64         `json:"ts"`
		Length   float64         `json:"dur"`
	}
	if err := textio.DecodeJSON(data, &e); e.Phase != "X" || slices.Contains(echoes, e.Category) {
		return nil //nolint:nilerr // what is not timed need not be readable
	} else if err != nil {
		return err
	} else if !(e.Length >= 0 && e.Length < 1e15 && e.Start >= 0 && e.Start < 5e15) {
		return nil // it was still open when the trace ended
	}
	whole, fraction := math.Modf(e.Start)
	start := int64(whole)*1000 + int64(math.Round(fraction*1000))
	length := int64(math.Round(e.Length * 1000))
	t.finder.add(e.Category, e.Name, stretch{start, start + length})
	if strings.HasPrefix(e.Name, stepPrefix) {
		e.Name = "ProfilerStep"
	}
	if t.rows == nil {
		t.rows = map[string]int32{}
		t.threads = map[string][]span{}
	}
	row, known := t.rows[e.Name]
	if !known {
		name := textio.Clip(e.Name, maxNameBytes)
		if row, known = t.rows[name]; !known {
			row = int32(len(t.table))
			t.rows[name] = int32(len(t.table))
			t.table = append(t.table, workers.Hitter{Name: name})
		}
	}
	if e.Category == "kernel" || strings.HasPrefix(e.Category, "gpu_mem") { // these hold no others, though they can overlap
		t.table[row].Seconds, t.table[row].Count = t.table[row].Seconds+e.Length/1e6, t.table[row].Count+1
		return nil
	}
	s := span{start, length, row}
	thread := string(e.Process) + " " + string(e.Thread)
	t.threads[thread] = append(t.threads[thread], s)
	if t.first == 0 || s.start < t.first {
		t.first = s.start
	}
	if t.process == "" && e.Category == "cpu_op" {
		t.process = string(e.Process)
	}
	return nil
}

// addWork returns the rank's work in each step, and adds it up in the snapshot.
func (t *trace) addWork(s *workers.Snapshot, file string) []event.Event {
	rank := t.distributed.Rank
	if rank == nil || *rank > math.MaxInt32 {
		return nil
	}
	work := t.finder.work(t.base, event.Detail{File: file, Node: s.Host, Rank: int32(*rank), Ranked: true})
	s.Stats = map[string]float64{}
	for _, e := range work {
		s.Stats[workers.WorkSeconds] += e.Duration.Seconds()
		s.Stats[workers.WorkSteps]++
	}
	return work
}

func (t *trace) snapshot(label string) *workers.Snapshot {
	self := make([]int64, len(t.table))
	for spans := range maps.Values(t.threads) {
		slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.length, a.length)) })
		var open []span
		for _, s := range spans {
			t.table[s.row].Count++
			self[s.row] += s.length
			// Its time comes off whichever spans it lies over, since rounding can carry it past its parent's end.
			for at, end := s.start, s.start+s.length; len(open) > 0; open = open[:len(open)-1] {
				parent := open[len(open)-1]
				covered := max(min(parent.start+parent.length, end)-at, 0)
				self[parent.row] -= covered
				at += covered
				if parent.start+parent.length >= end {
					break
				}
			}
			open = append(open, s)
		}
	}
	for i := range t.table {
		t.table[i].Seconds += float64(max(self[i], 0)) / 1e9
	}
	s := &workers.Snapshot{Host: textio.Clip(t.host, textio.MaxNameBytes), Hitters: t.table, WorldSize: int(t.distributed.WorldSize)}
	s.Time, _ = event.FromSeconds(float64(t.base+t.first) / 1e9) // old traces have no base
	if t.distributed.Rank != nil {
		label = fmt.Sprintf("rank %d", *t.distributed.Rank)
	} else if t.host != "" && t.process != "" {
		label = textio.Clip(t.host+" pid "+t.process, textio.MaxNameBytes)
	}
	s.Process = workers.Process{Worker: label, Role: workers.Worker, Source: workers.ProfilerSource, Life: fmt.Sprint(t.base + t.first)}
	return s
}
