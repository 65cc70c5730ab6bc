// Package engine reads the metrics of vLLM, SGLang and llama.cpp.
package engine

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"chiphours/internal/promtext"
	"chiphours/internal/router/schedule"
)

// Each figure's names without the engine's prefix, the current ones first. Old and new coexist for a time, so only one is used.
var (
	running = []string{"num_requests_running", "num_running_reqs", "requests_processing"}
	waiting = []string{"num_requests_waiting", "num_queue_reqs", "requests_deferred"}
	kvUsage = []string{"kv_cache_usage_perc", "gpu_cache_usage_perc", "token_usage", "kv_cache_usage_ratio"}
	// A latency is a sum and a count.
	ttft = [][2]string{{"time_to_first_token_seconds_sum", "time_to_first_token_seconds_count"}}
	tpot = [][2]string{
		{"inter_token_latency_seconds_sum", "inter_token_latency_seconds_count"},
		{"time_per_output_token_seconds_sum", "time_per_output_token_seconds_count"},
		{"tokens_predicted_seconds_total", "tokens_predicted_total"},
	}
)

const adapters = "lora_requests_info"

var wanted = func() map[string]bool {
	names := map[string]bool{adapters: true}
	for _, name := range slices.Concat(running, waiting, kvUsage) {
		names[name] = true
	}
	for _, pair := range slices.Concat(ttft, tpot) {
		names[pair[0]], names[pair[1]] = true, true
	}
	return names
}()

func bare(name []byte) []byte {
	for _, prefix := range []string{"vllm:", "vllm_", "ray_vllm:", "ray_vllm_", "sglang:", "sglang_", "llamacpp:"} {
		if rest, found := bytes.CutPrefix(name, []byte(prefix)); found {
			return rest
		}
	}
	return nil
}

// Scrape holds the samples of each name, by series.
type Scrape map[string]map[string]promtext.Sample

// Parse leaves out values that are negative or no numbers.
func Parse(r io.Reader) (Scrape, error) {
	samples, err := promtext.Parse(r, func(name []byte) bool { return wanted[string(bare(name))] })
	s := Scrape{}
	for _, sample := range samples {
		name := string(bare([]byte(sample.Name)))
		if !(sample.Value >= 0 && sample.Value < 1e18) {
			continue
		} else if s[name] == nil {
			s[name] = map[string]promtext.Sample{}
		}
		// The ranks of one parallel model repeat one value, while data-parallel ranks add.
		if series := sample.Series("tp_rank", "pp_rank", "moe_ep_rank", "pid"); sample.Value >= s[name][series].Value {
			s[name][series] = sample
		}
	}
	for _, all := range s {
		for series, sample := range all { // SGLang gives a total beside each priority's
			if _, hasTotal := all[sample.Series("tp_rank", "pp_rank", "moe_ep_rank", "pid", "priority")]; hasTotal && sample.Labels["priority"] != "" {
				delete(all, series)
			}
		}
	}
	return s, err
}

// Update leaves what the scrape does not show as it was, to grow old. before is the last scrape, or nil.
func (s Scrape) Update(e *schedule.Engine, before Scrape, now schedule.Time) {
	sum := func(a, b float64) float64 { return a + b }
	s.gauge(&e.Running, running, sum, now)
	s.gauge(&e.Waiting, waiting, sum, now)
	s.gauge(&e.KVUsage, kvUsage, func(a, b float64) float64 { return max(a, b) }, now)
	s.latency(&e.TTFT, ttft, before, now)
	s.latency(&e.TPOT, tpot, before, now)
	var newest promtext.Sample // its value is a time
	for _, sample := range s[adapters] {
		if sample.Value >= newest.Value {
			newest = sample
		}
	}
	e.Adapters = strings.FieldsFunc(newest.Labels["running_lora_adapters"]+","+newest.Labels["waiting_lora_adapters"], func(r rune) bool { return r == ',' || r == ' ' })
}

func (s Scrape) gauge(into *schedule.Measure, names []string, join func(a, b float64) float64, now schedule.Time) {
	if i := slices.IndexFunc(names, func(name string) bool { return s[name] != nil }); i >= 0 {
		value := 0.0
		for _, sample := range s[names[i]] {
			value = join(value, sample.Value)
		}
		*into = schedule.Measured(value, now, schedule.LoadLife)
	}
}

// latency is the mean since the last scrape. A first scrape gives none, since its mean is of the engine's whole life.
func (s Scrape) latency(into *schedule.Measure, names [][2]string, before Scrape, now schedule.Time) {
	i := slices.IndexFunc(names, func(pair [2]string) bool { return s[pair[0]] != nil && s[pair[1]] != nil })
	if i < 0 || before == nil {
		return
	}
	var seconds, count float64
	for series, sum := range s[names[i][0]] {
		n := s[names[i][1]][series].Value
		sumBefore := before[names[i][0]][series].Value
		nBefore := before[names[i][1]][series].Value
		if sum.Value < sumBefore || n < nBefore { // this engine has restarted
			sumBefore = 0
			nBefore = 0
		}
		seconds = seconds + sum.Value - sumBefore
		count = count + n - nBefore
	}
	if mean := seconds / cmp.Or(count, 1); count > 0 && mean > 0 {
		*into = schedule.Measured(mean, now, schedule.LatencyLife)
	}
}
