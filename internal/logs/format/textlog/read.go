// Package textlog reads the ordinary output of training programs. What the
// lines mean is data: a Profile of patterns for each framework. Launcher
// prefixes, colour, repeated ranks and clocks are handled here, once for all.
//
// A log that no profile reads has one inferred for it, from a window of its lines.
//
// Lines become hits as they come. A result is made from a copy of the hits: they
// get one clock, are cut at each start, and become a segment of events for each.
//
// A hit is a line that a rule matched. Its stamp is the time that the line shows; a line with none borrows the latest
// one before it. Its length is a duration that the line reports. A draw is one picture of a progress bar.
package textlog

import (
	"bytes"
	"slices"
	"sync"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/mllog"
)

// Reader reads text logs with a set of profiles. It is safe for concurrent use.
type Reader struct {
	profiles []*Profile
	rules    []*Rule
	clocks   clocks
	// filter has a pattern for each rule, and then the markers.
	filter      *filter
	hasProfiles bool
	// thinFrom is the number of hits from which a loop's steady steps are thinned.
	thinFrom int
}

// The markers of what is not read by rules, by their place after those.
const (
	mlperfMarker = iota
	statisticsMarker
)

// NewReader uses the given profiles and the built-in ones.
func NewReader(profiles []*Profile) *Reader {
	if len(profiles) == 0 {
		shared := *builtInReader()
		return &shared
	}
	return newReader(profiles)
}

// builtInReader is made once, since its filter costs more than reading a short log.
var builtInReader = sync.OnceValue(func() *Reader { return newReader(nil) })

func newReader(profiles []*Profile) *Reader {
	r := &Reader{profiles: profiles, hasProfiles: len(profiles) > 0, thinFrom: usualThinFrom}
	var patterns []string
	for _, p := range slices.Concat(profiles, BuiltIn()) {
		if p.timeMatch != nil {
			r.clocks = append(r.clocks, p)
		}
		for _, rule := range p.Rules {
			r.rules = append(r.rules, rule)
			patterns = append(patterns, rule.Match)
		}
	}
	r.filter = newFilter(append(patterns, mllog.Marker, "Statistics:"))
	return r
}

// Format is that of any text. It bids only a guess; Claim says whether it should win over another format.
func (r *Reader) Format() format.Format {
	bid := func(text format.Text) format.Bid {
		if !r.hasProfiles && isJSONData(text) {
			return format.No
		}
		return format.Guess
	}
	open := func(text format.Text) format.Decoder {
		// A decoder may last for weeks.
		text.Head = nil
		text.LongHead = nil
		return &scanner{Reader: r, text: text, window: &window{}}
	}
	return format.Format{Holds: format.Events, Bid: bid, New: open, Grows: true, TakesStamps: true}
}

// isJSONData recognises a data set or vocabulary, which can be huge, by its first lines.
func isJSONData(text format.Text) bool {
	if len(text.LongHead) == len(text.Head) {
		return false
	}
	lines := 0
	for line := range bytes.Lines(text.LongHead) {
		cut := len(line) < len(`{"`)
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte(`{"`)) && len(line) > 0 && !cut {
			return false
		}
		lines++
	}
	// A program may print its settings as one long line before anything else.
	return lines > 2 || !bytes.Contains(text.LongHead, []byte("\n"))
}

// Claim looks through a text's head for the lines of a profile.
func (r *Reader) Claim(text format.Text) (bid format.Bid) {
	var candidates []int
	var known writers
	for line := range bytes.Lines(text.Head) {
		quoted := format.LooksLikeJSON(line) && !bytes.HasPrefix(line, []byte("{'"))
		if quoted && !r.hasProfiles {
			continue
		}
		line = printed(bytes.Clone(line[:min(len(line), maxMessageBytes)]))
		candidates = r.filter.candidates(line, candidates)
		for _, i := range candidates {
			if i >= len(r.rules) {
				continue
			}
			rule := r.rules[i]
			if message, _ := known.split(line); !rule.patterns[0].Match(message) {
				continue
			}
			showsTraining := rule.action.isStep() || rule.action == jobStart
			switch {
			case !rule.profile.builtIn:
				bid = format.Told
			case !quoted && !rule.Weak && showsTraining:
				return format.Logged
			}
		}
	}
	return bid
}
