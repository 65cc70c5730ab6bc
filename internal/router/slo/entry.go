package slo

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"chiphours/internal/textio"
)

// Version is that of the access log's format.
const Version = 1

// MaxAccelerators is more than any one replica has.
const MaxAccelerators = 1e6

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	OK     Outcome = "ok"
	Shed   Outcome = "shed"
	Failed Outcome = "failed"
	// Cancelled requests were left by their client.
	Cancelled Outcome = "cancelled"
	// Rejected requests were the client's fault, and count in no attainment.
	Rejected Outcome = "rejected"
)

// Outcomes lists them all.
var Outcomes = []Outcome{OK, Shed, Failed, Cancelled, Rejected}

// Entry is one line of the access log. It holds no prompt, answer or key. A nil pointer is not known.
type Entry struct {
	Version int `json:"chiphours_access"`
	// Time is the arrival, from which the other times run.
	Time    time.Time `json:"time"`
	Route   string    `json:"route"`
	Model   string    `json:"model"`
	Stream  bool      `json:"stream"`
	Status  int       `json:"status"`
	Outcome Outcome   `json:"outcome"`
	// Replica is the last that was tried, if any was.
	Replica     string   `json:"replica"`
	Attempts    int      `json:"attempts"`
	PlacementMS *float64 `json:"placement_ms"`
	TTFTMS      *float64 `json:"ttft_ms"`
	TPOTMS      *float64 `json:"tpot_ms"`
	DurationMS  float64  `json:"duration_ms"`

	PromptTokens *int `json:"prompt_tokens"`
	OutputTokens *int `json:"output_tokens"`
	// TokensEstimated says that the answer had no usage, so that they come from the prompt's size and the count of chunks.
	TokensEstimated bool `json:"tokens_estimated"`
	CachedTokens    *int `json:"cached_tokens"`

	// Those below are left out where they are empty.
	RequestID string `json:"request_id,omitempty"`
	TraceID   string `json:"trace_id,omitempty"`
	Tenant    string `json:"tenant,omitempty"`
	// Host is the router's, where the replica is on loopback and so its URL does not say which it is.
	Host string `json:"host,omitempty"`
	// SLO is the router's when the request ended.
	SLO string `json:"slo,omitempty"`
	// QueueMS is its wait for a turn, and ReplicaMS its time on the last replica, which has so many Accelerators.
	QueueMS      float64  `json:"queue_ms,omitempty"`
	ReplicaMS    *float64 `json:"replica_ms,omitempty"`
	Accelerators float64  `json:"accelerators,omitempty"`
}

// Milliseconds is exact to the microsecond.
func Milliseconds(d time.Duration) *float64 { return new(float64(d.Microseconds()) / 1000) }

// Detect reports whether a text that begins with head is an access log.
func Detect(head []byte) bool { return bytes.Contains(head, []byte(`"chiphours_access"`)) }

var errNoEntry = errors.New("not a line of the access log, in version 1")

// Read passes each entry to use, which must not keep it or its texts. Lines that are the router's own messages are passed over.
func Read(text textio.Text, use func(e *Entry, line int)) (warnings []string, err error) {
	var skipped textio.Skipped
	records := textio.NewJSONRecords(text, text.Head)
	for records.Next() {
		line := bytes.TrimSpace(records.Bytes())
		if len(line) == 0 || bytes.HasPrefix(line, []byte("time=")) || bytes.Contains(line, []byte(`"level":`)) && !Detect(line) {
			continue
		}
		var e Entry
		if err := textio.DecodeJSON(line, &e); err != nil {
			skipped.Add(records.Number(), err)
		} else if !e.isSound() {
			skipped.Add(records.Number(), errNoEntry)
		} else {
			use(&e, records.Number())
		}
	}
	return skipped.Warnings(text.File), records.Err()
}

func (e *Entry) isSound() bool {
	for _, ms := range []*float64{e.PlacementMS, e.TTFTMS, e.TPOTMS, e.ReplicaMS, &e.DurationMS} {
		if ms != nil && !(*ms >= 0 && *ms < 1e11) {
			return false
		}
	}
	for _, tokens := range []*int{e.PromptTokens, e.OutputTokens, e.CachedTokens} {
		if tokens != nil && (*tokens < 0 || *tokens > 1<<40) {
			return false
		}
	}
	if e.Accelerators < 0 || e.Accelerators > MaxAccelerators {
		return false
	}
	return e.Version == Version && e.Time.Year() >= 2000 && e.Time.Year() < 2100 && slices.Contains(Outcomes, e.Outcome)
}
