package schedule

import "math"

const leastLatency = "least-latency"

func init() { scorers[leastLatency] = scoreLatency }

type extent struct{ low, high float64 }

func (e *extent) include(value float64) {
	if value > 0 && (e.low == 0 || value < e.low) {
		e.low = value
	}
	if value > e.high {
		e.high = value
	}
}

func (e extent) score(value float64) float64 {
	if e.high == e.low {
		return 100
	}
	return 100 * (e.high - value) / (e.high - e.low)
}

// scoreLatency stretches each metric over the measured replicas. One that is not measured takes no part, and is Neutral.
func scoreLatency(round *Round, scores []float64) {
	var ttfts, tpots extent
	byHalves := round.Settings.ScoreHalfMeasured
	weight := round.Settings.TTFTWeight
	for _, r := range round.Candidates {
		if ttft, tpot := r.latencies(round.Now); byHalves || ttft > 0 && tpot > 0 {
			ttfts.include(ttft)
			tpots.include(tpot)
		}
	}
	for i, r := range round.Candidates {
		switch ttft, tpot := r.latencies(round.Now); {
		case ttft > 0 && tpot > 0:
			scores[i] = weight*ttfts.score(ttft) + (1-weight)*tpots.score(tpot)
		case byHalves && ttft > 0:
			scores[i] = ttfts.score(ttft)
		case byHalves && tpot > 0:
			scores[i] = tpots.score(tpot)
		default:
			scores[i] = Neutral
		}
		scores[i] = math.Trunc(scores[i])
	}
}
