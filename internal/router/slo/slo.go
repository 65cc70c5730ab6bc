// Package slo holds the router's access log, and reads serving goodput off it.
package slo

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"chiphours/internal/query"
)

// SLO is the bounds that a good request is within. Zero is no bound.
type SLO struct{ TTFT, TPOT, E2E time.Duration }

// Default applies where none is given.
var Default = SLO{TTFT: time.Second, TPOT: 100 * time.Millisecond}

type bound struct {
	name  string
	value *time.Duration
}

func (s *SLO) bounds() []bound { return []bound{{"ttft", &s.TTFT}, {"tpot", &s.TPOT}, {"e2e", &s.E2E}} }

// Set reads a list such as ttft=1s,tpot=100ms.
func (s *SLO) Set(text string) error {
	*s = SLO{}
	for pair := range strings.SplitSeq(text, ",") {
		name, length, _ := strings.Cut(strings.ToLower(pair), "=")
		value, err := query.Duration(strings.TrimSpace(length))
		set := false
		for _, b := range s.bounds() {
			if b.name == strings.TrimSpace(name) && err == nil && value > 0 && *b.value == 0 {
				*b.value = value
				set = true
			}
		}
		// A bare number is milliseconds to vLLM's benchmark, and would be seconds here.
		if !set || !strings.ContainsAny(length, "smhd") {
			return errors.New("want bounds with their units, such as ttft=1s,tpot=100ms,e2e=30s")
		}
	}
	return nil
}

func (s *SLO) String() string {
	var pairs []string
	for _, b := range s.bounds() {
		if *b.value > 0 {
			pairs = append(pairs, b.name+"="+b.value.String())
		}
	}
	return strings.Join(pairs, ",")
}

// Type makes it a flag's value.
func (*SLO) Type() string { return "bounds" }

// Met reports whether a request was good. One that was not streamed is, if its
// whole time is within what the bounds allow together. One that its client left is judged on what it had had.
func (s SLO) Met(e *Entry) bool {
	within := func(ms float64, limit time.Duration) bool { return limit == 0 || ms <= *Milliseconds(limit) }
	switch {
	case e.Outcome != OK && (e.Outcome != Cancelled || e.TTFTMS == nil), !within(e.DurationMS, s.E2E):
		return false
	case e.TTFTMS != nil:
		return within(*e.TTFTMS, s.TTFT) && (e.TPOTMS == nil || within(*e.TPOTMS, s.TPOT))
	case s.TTFT+s.TPOT == 0:
		return true
	default:
		later := max(*cmp.Or(e.OutputTokens, new(0))-1, 0)
		return within(e.DurationMS-*Milliseconds(s.TPOT)*float64(later), cmp.Or(s.TTFT, s.TPOT))
	}
}
