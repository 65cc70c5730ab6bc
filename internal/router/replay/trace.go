package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/router/slo"
	"chiphours/internal/textio"
)

// Request is one line of a trace.
type Request struct {
	At             time.Duration
	Prompt, Output int
	// Prefix has an id for each 512 tokens of the prompt, if the trace shows which prompts begin alike.
	Prefix []int64
	// IsFollowUp says that it is known not to be the first turn of its session.
	IsFollowUp bool
}

// maxTokens is past any context, and keeps one line from taking the simulation hours.
const maxTokens = 2 << 20

var errBadRequest = fmt.Errorf("it needs a time, and counts of tokens from 0 to %d", maxTokens)

type reader struct {
	trace    []Request
	skipped  textio.Skipped
	warnings []string
}

func (r *reader) add(request Request, line int) {
	if min(request.Prompt, request.Output) < 0 || max(request.Prompt, request.Output) > maxTokens || request.At < 0 {
		r.skipped.Add(line, errBadRequest)
		return
	}
	request.Prompt = max(request.Prompt, 1)
	request.Output = max(request.Output, 1)
	r.trace = append(r.trace, request)
}

// tokens returns -1 for what is no count of them.
func tokens(n float64) int {
	if n >= 0 && n <= maxTokens {
		return int(n)
	}
	return -1
}

// Read takes a trace of Azure's or Mooncake's, or the router's access log, and returns it in order of time.
func Read(text textio.Text) (trace []Request, warnings []string, err error) {
	r := &reader{}
	switch {
	case slo.Detect(text.Head):
		err = r.accessLog(text)
	case bytes.Contains(text.Head, []byte(`"input_length"`)):
		err = r.mooncake(text)
	default:
		err = r.azure(text)
	}
	r.warnings = append(r.warnings, r.skipped.Warnings(text.File)...)
	if err == nil && len(r.trace) == 0 {
		err = errors.New(strings.Join(append([]string{"it has no requests"}, r.warnings...), "; "))
	}
	slices.SortStableFunc(r.trace, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	return r.trace, r.warnings, err
}

func (r *reader) accessLog(text textio.Text) (err error) {
	var unanswered []int
	var outputs []int
	r.warnings, err = slo.Read(text, func(e *slo.Entry, line int) {
		if e.Outcome == slo.Rejected || e.PromptTokens == nil {
			return
		}
		known := len(r.trace)
		r.add(Request{At: time.Duration(e.Time.UnixNano()), Prompt: *e.PromptTokens, Output: *cmp.Or(e.OutputTokens, new(0))}, line)
		if len(r.trace) > known && (e.Outcome == slo.Shed || e.Outcome == slo.Failed) {
			unanswered = append(unanswered, known)
		} else if len(r.trace) > known {
			outputs = append(outputs, r.trace[known].Output)
		}
	})
	if len(unanswered) > 0 && len(outputs) > 0 {
		for i, request := range unanswered {
			r.trace[request].Output = outputs[i*len(outputs)/len(unanswered)]
		}
		warning := "the lengths of other answers stand in for " + human.Plural(len(unanswered), "shed or failed request")
		r.warnings = append(r.warnings, warning)
	}
	r.warnings = append(r.warnings, "an access log does not show which prompts begin alike, so no prefix is cached")
	return err
}

func (r *reader) mooncake(text textio.Text) error {
	records := textio.NewJSONRecords(text, text.Head)
	for records.Next() {
		line := struct {
			Milliseconds float64 `json:"timestamp"`
			Prompt       float64 `json:"input_length"`
			Output       float64 `json:"output_length"`
			Prefix       []int64 `json:"hash_ids"`
		}{-1, -1, -1, nil}
		if len(bytes.TrimSpace(records.Bytes())) == 0 {
			continue
		} else if err := textio.DecodeJSON(records.Bytes(), &line); err != nil {
			r.skipped.Add(records.Number(), err)
			continue
		}
		at := time.Duration(min(line.Milliseconds, 5e12) * 1e6)
		r.add(Request{At: at, Prompt: tokens(line.Prompt), Output: tokens(line.Output), Prefix: line.Prefix}, records.Number())
	}
	return records.Err()
}
