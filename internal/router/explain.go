package router

import (
	"bytes"
	"math"
	"net/http"
	"slices"
	"time"

	"chiphours/internal/format"
	"chiphours/internal/metrics"
	"chiphours/internal/render"
	"chiphours/internal/router/schedule"
	"chiphours/internal/router/status"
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
		slot.names, slot.scores = append(slot.names, d.Candidates[i].Name), append(slot.scores, d.Totals[i])
		for _, scores := range d.Scores {
			slot.scores = append(slot.scores, scores[i])
		}
	}
	l.count++
}

func (d *decision) describe(at time.Time) status.Decision {
	out := status.Decision{Time: at.UTC(), Model: format.Clip(d.model, format.MaxNameBytes), PromptTokens: d.tokens, Probe: d.IsProbe, Candidates: d.candidates}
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

func (r *replica) describe(now schedule.Time) status.Replica {
	out := status.Replica{Replica: r.Name, State: r.state(now), Models: r.Models, InFlight: r.InFlight, PendingTokens: r.Pending, Measures: map[string]status.Measure{}}
	if r.trouble != "" {
		out.Reason = new(r.trouble)
	}
	for name, m := range map[string]schedule.Measure{
		"seconds_per_token": r.Speed, "ttft_seconds": r.TTFT, "tpot_seconds": r.TPOT, "engine_ttft_seconds": r.Engine.TTFT, "engine_tpot_seconds": r.Engine.TPOT,
		"engine_running": r.Engine.Running, "engine_waiting": r.Engine.Waiting, "engine_kv_usage_ratio": r.Engine.KVUsage,
	} {
		measure := status.Measure{State: m.State(now).String()}
		if m.State(now) != schedule.NotMeasured {
			measure.Value, measure.AgeSeconds = &m.Value, new((now - m.At).Seconds())
		}
		out.Measures[name] = measure
	}
	return out
}

// Status is the router's state now.
func (r *Router) Status() *status.Status {
	p := r.pool
	p.Lock()
	defer p.Unlock()
	p.groupOf("")
	now := p.now()
	s := &status.Status{Policy: p.policy.Name, SLO: p.slo.String(), Shed: p.shed, Replicas: []status.Replica{}, Decisions: []status.Decision{}, Warnings: []string{}}
	if p.configError != "" {
		s.Warnings = append(s.Warnings, "the settings could not be reloaded, and stay as they were: "+p.configError)
	}
	for _, member := range p.sorted() {
		s.Replicas = append(s.Replicas, member.describe(now))
	}
	for i := p.decisions.count - 1; i >= max(p.decisions.count-keptDecisions, 0); i-- {
		d := &p.decisions.ring[i%keptDecisions]
		s.Decisions = append(s.Decisions, d.describe(time.Now().Add(d.at-now)))
	}
	return s
}

func (r *Router) statusJSON(w http.ResponseWriter, _ *http.Request) { writeJSON(w, r.Status()) }

func (r *Router) statusPage(w http.ResponseWriter, _ *http.Request) {
	var page bytes.Buffer
	if err := render.RouterStatus(r.Status()).LivePage(&page, false); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("X-Frame-Options", "DENY")
	_, _ = page.WriteTo(w) // the client has gone
}

func (r *Router) emitReplicas(emit metrics.Emitter) {
	for _, member := range r.Status().Replicas {
		emit(metrics.ReplicaState, 1, member.Replica, member.State)
		emit(metrics.ReplicaInFlight, float64(member.InFlight), member.Replica)
		for name, m := range map[string]*metrics.Metric{"ttft_seconds": metrics.ReplicaTTFT, "tpot_seconds": metrics.ReplicaTPOT, "engine_kv_usage_ratio": metrics.ReplicaKVUsage} {
			if measure := member.Measures[name]; measure.State == schedule.Fresh.String() {
				emit(m, *measure.Value, member.Replica)
			}
		}
	}
}
