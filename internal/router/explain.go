package router

import (
	"math"
	"slices"
	"time"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/status"
	"chiphours/internal/textio"
)

const (
	keptDecisions  = 50
	keptCandidates = 5
)

// decision is a schedule.Decision's best few, in memory that is used again.
type decision struct {
	schedule.Decision
	at                 schedule.Time
	model              string
	tokens, candidates int
	names              []string
	// scores has each one's total, and then its score from each scorer.
	scores []float64
}

type decisionLog struct {
	ring  [keptDecisions]decision
	count int
}

func (l *decisionLog) add(d *schedule.Decision) {
	best := append(make([]int, 0, keptCandidates+1), d.Chosen)
	for i, total := range d.Totals {
		if i == d.Chosen || len(best) == keptCandidates && total <= d.Totals[best[keptCandidates-1]] {
			continue
		}
		place := 1
		for place < len(best) && d.Totals[best[place]] >= total {
			place++
		}
		best = slices.Insert(best, place, i)
		best = best[:min(len(best), keptCandidates)]
	}
	slot := &l.ring[l.count%keptDecisions]
	*slot = decision{*d, d.Now, d.Request.Model, d.Request.Tokens, len(d.Candidates), slot.names[:0], slot.scores[:0]}
	for _, i := range best {
		slot.names = append(slot.names, d.Candidates[i].Name)
		slot.scores = append(slot.scores, d.Totals[i])
		for _, scores := range d.Scores {
			slot.scores = append(slot.scores, scores[i])
		}
	}
	l.count++
}

func (d *decision) describe(at time.Time) status.Decision {
	out := status.Decision{Time: at.UTC(), Model: textio.Clip(d.model, textio.MaxNameBytes), PromptTokens: d.tokens, Probe: d.IsProbe, Candidates: d.candidates}
	if d.Shed != nil {
		out.Shed = new(d.Shed.Error())
	} else {
		out.Replica = new(d.names[0])
	}
	if d.Expected > 0 {
		out.ExpectedTTFTSeconds = new(d.Expected.Seconds())
	}
	rounded := func(score float64) float64 { return math.Round(100*score) / 100 }
	for i, name := range d.names {
		scores := d.scores[i*(len(d.Policy.Scorers)+1):]
		candidate := status.Candidate{Replica: name, Total: rounded(scores[0]), Scores: map[string]float64{}}
		for k, scorer := range d.Policy.Scorers {
			candidate.Scores[scorer.Name] = rounded(scores[k+1])
		}
		out.Best = append(out.Best, candidate)
	}
	return out
}
