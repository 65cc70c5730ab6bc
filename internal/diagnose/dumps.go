package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/event"
	"chiphours/internal/human"
)

// OfDumps returns the hang that one job's flight-recorder dumps show, or nil if they show none.
func OfDumps(v collective.Verdict) *Failure {
	if !v.Hung() && len(v.Mismatch) == 0 {
		return nil
	}
	f := &Failure{Kind: event.Hang.String(), Sign: event.Hang, Basis: Dumped, Victims: v.Waiting}
	file := v.File
	var sentences []string
	const mostWorded = 3
	for i, c := range v.Culprits {
		f.Ranks = append(f.Ranks, int32(c.Rank))
		if i == 0 {
			file = c.File
		}
		if i < mostWorded {
			sentences = append(sentences, howItStopped(c))
		}
	}
	if v.Wait != nil {
		sentences = append(sentences, fmt.Sprintf("%s waited, most of them in %s.", human.Plural(v.Waiting, "rank"), v.Wait))
	}
	if len(v.Mismatch) == 2 {
		a := v.Mismatch[0]
		b := v.Mismatch[1]
		sentences = append(sentences, fmt.Sprintf("Rank %d called %s where rank %d called %s, which is a bug in the program.",
			a.Rank, a.Operation, b.Rank, b.Operation.Name))
		f.mismatched = true
	} else if len(v.Culprits)+len(v.Suspects) == 0 && !v.Partial() {
		sentences = append(sentences, "No rank is missing there, so the network is the likeliest cause.")
	}
	if gaps := Gaps(v); gaps != "" {
		sentences = append(sentences, gaps)
	}
	f.account = strings.Join(sentences, " ")
	f.Cause = event.Event{Time: v.Time, Detail: &event.Detail{File: file}}
	return f
}

func howItStopped(c collective.Culprit) string {
	frame := c.Operation.Frame
	text := fmt.Sprintf("The accelerator of rank %d never finished %s", c.Rank, c.Operation)
	if c.Stop == collective.Host {
		text = fmt.Sprintf("The process of rank %d never reached %s", c.Rank, c.Operation)
	}
	if frame != nil {
		text += ", called from " + frame.String()
	}
	return text + "."
}

// Gaps says which dumps are lacking, or is empty.
func Gaps(v collective.Verdict) string {
	if !v.Partial() {
		return ""
	}
	var parts []string
	add := func(ranks []int, what string) {
		if len(ranks) > 0 {
			parts = append(parts, list("rank", rankNames(ranks))+" "+what)
		}
	}
	add(v.Missing, "left no dump")
	add(v.Cut, "left one that could not be read")
	add(v.Stale, "left only one of an earlier attempt")
	text := "This answer is partial: " + strings.Join(parts, "; ") + "."
	if len(v.Suspects) > 0 {
		text += " Look first at " + list("rank", rankNames(v.Suspects)) + "."
	}
	return text
}

// takeDumps adds what the dumps of its hang show to a failure from the logs.
func (f *Failure) takeDumps(dumps *Failure) {
	if len(dumps.Ranks) > 0 || f.Basis == Nobody {
		f.Ranks = dumps.Ranks
		f.Nodes = nil
		f.Basis = Dumped
	}
	f.Kind = dumps.Kind
	f.Sign = dumps.Sign
	f.account = dumps.account
	f.mismatched = dumps.mismatched
	f.Evidence = append(f.Evidence, dumps.Cause)
	f.Victims = cmp.Or(dumps.Victims, f.Victims)
}
