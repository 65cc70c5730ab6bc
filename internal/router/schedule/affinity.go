package schedule

import (
	"cmp"
	"slices"
)

const prefixCache = "prefix-cache"

func init() { scorers[prefixCache] = scorePrefix }

// scorePrefix gives the few replicas with the longest match its share of the prompt's blocks.
func scorePrefix(round *Round, scores []float64) {
	clear(scores)
	matches := make([]int, 0, maxHolders)
	for i, r := range round.Candidates {
		if r.matched > 0 {
			matches = append(matches, i)
		}
	}
	slices.SortStableFunc(matches, func(a, b int) int { return cmp.Compare(round.Candidates[b].matched, round.Candidates[a].matched) })
	for _, i := range matches[:min(len(matches), round.Settings.TopMatches)] {
		scores[i] = float64(100 * int(round.Candidates[i].matched) / len(round.Request.Blocks))
	}
}
