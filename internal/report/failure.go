package report

import (
	"slices"
	"time"

	"chiphours/internal/diagnose"
	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// Failure is why an attempt ended.
type Failure struct {
	Kind string `json:"kind"`
	// Ranks and Nodes hold only culprits.
	Ranks []int32  `json:"ranks"`
	Nodes []string `json:"nodes"`
	Quote
	Summary string `json:"summary"`
	Retry   string `json:"retry"`
	Next    string `json:"next"`
	// LostSeconds runs from the last step that was kept to the next attempt's first. It is nil if no steps are known.
	LostSeconds          *float64 `json:"lost_seconds"`
	LostAcceleratorHours *float64 `json:"lost_accelerator_hours"`
	Evidence             []Quote  `json:"evidence"`

	at event.Time
}

// Quote is a line of a log. Only a Diagnosis gives its text, with secrets hidden.
type Quote struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text,omitempty"`

	text string
}

func quoteOf(e event.Event) Quote {
	return Quote{File: e.File, Line: int(e.Line), text: e.Quote}
}

func (f *Failure) showText() {
	f.Text = f.text
	for i := range f.Evidence {
		f.Evidence[i].Text = f.Evidence[i].text
	}
}

// NewFailure words a failure, without its cost.
func NewFailure(f *diagnose.Failure) *Failure {
	out := &Failure{
		Kind: f.Kind, Ranks: append([]int32{}, f.Ranks...), Nodes: append([]string{}, f.Nodes...), Quote: quoteOf(f.Cause),
		Summary: f.Summary(), Retry: string(f.Retry()), Next: f.Next(), Evidence: []Quote{}, at: f.Cause.Time,
	}
	for _, e := range f.Evidence {
		out.Evidence = append(out.Evidence, quoteOf(e))
	}
	return out
}

func (j *Job) addFailures(outside diagnose.Outside) {
	l := j.Ledger
	failures := diagnose.Failures(l, outside)
	for i := range j.Attempts {
		index := j.Attempts[i].Attempt - 1
		if failures[index] == nil {
			continue
		}
		f := NewFailure(failures[index])
		j.Attempts[i].Failure = f
		j.addCaught(failures[index], &l.Attempts[index])
		if l.StepsUnknown {
			continue
		}
		lost, held := lossOf(l, index)
		f.LostSeconds = new(seconds(lost))
		if a := &l.Attempts[index]; a.Accelerators > 0 {
			f.LostAcceleratorHours = new(tidy(held.Hours() * a.Cards()))
		}
	}
}

// lossOf returns the time that an attempt's end cost, and the part of that for which its accelerators were held.
func lossOf(l *ledger.Ledger, attempt int) (lost, held time.Duration) {
	a := &l.Attempts[attempt]
	var times ledger.ByCategory[time.Duration]
	i, found := slices.BinarySearchFunc(l.Disruptions, attempt, func(d ledger.Disruption, attempt int) int { return d.Attempt - attempt })
	switch {
	case found:
		times = l.Disruptions[i].Downtime
		times[ledger.LostProgress] += l.Disruptions[i].LostWork
	case a.LastStep == nil:
		times = l.Timeline.Sum(a.Interval)
	default:
		times = l.Timeline.Sum(event.Interval{Start: a.LastStepEvent.Time, End: endOf(l, attempt)})
		for _, work := range []ledger.Category{ledger.Productive, ledger.Diverged, ledger.Custom, ledger.CheckpointSave} {
			times[work] = 0
		}
	}
	if attempt+1 == len(l.Attempts) && l.Failed() && l.StepsUnsaved != nil {
		times[ledger.LostProgress] += l.Timeline.Sum(l.Unsaved)[ledger.Productive]
	}
	if d := l.Divergence; d != nil && d.Attempt == attempt {
		times[ledger.Diverged] = l.Timeline.Sum(event.Interval{Start: d.At, End: l.End})[ledger.Diverged]
	}
	for c, length := range times {
		lost += length
		if ledger.Category(c) != ledger.Queue && (ledger.Category(c) != ledger.Recovery || !a.Released) {
			held += length
		}
	}
	return lost, held
}

func endOf(l *ledger.Ledger, attempt int) event.Time {
	if attempt+1 == len(l.Attempts) {
		return l.End
	}
	return l.Attempts[attempt].End
}
