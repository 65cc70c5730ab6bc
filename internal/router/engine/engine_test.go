package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"chiphours/internal/router/engine"
	"chiphours/internal/router/schedule"
	"chiphours/internal/testenv"
)

// after gives TTFT, TPOT, running, waiting, KV usage and adapters, with -1 for what is not fresh.
func after(t testing.TB, scrapes ...string) string {
	var e schedule.Engine
	var before engine.Scrape
	now := time.Hour
	for _, text := range scrapes {
		scrape, err := engine.Parse(strings.NewReader(text))
		testenv.Must(t, err)
		now += 3 * time.Second
		scrape.Update(&e, before, now)
		before = scrape
	}
	return fmt.Sprintf("%.3g %.3g %g %g %.3g %v", e.TTFT.Or(-1, now), e.TPOT.Or(-1, now), e.Running.Or(-1, now), e.Waiting.Or(-1, now), e.KVUsage.Or(-1, now), e.Adapters)
}

func ttft(engine int, sum, count float64) string {
	return fmt.Sprintf("vllm:time_to_first_token_seconds_sum{engine=\"%d\"} %g\nvllm:time_to_first_token_seconds_count{engine=\"%[1]d\"} %[3]g\n", engine, sum, count)
}

func TestScrapes(t *testing.T) {
	for want, scrapes := range map[string][]string{
		"-1 -1 -1 -1 -1 []": {ttft(0, 100, 10)},
		// One engine restarts and the other goes on, and then neither has news.
		"2 -1 -1 -1 -1 []": {ttft(0, 100, 10) + ttft(1, 100, 10), ttft(0, 101, 11) + ttft(1, 5, 2), ttft(0, 101, 11) + ttft(1, 5, 2)},
		"-1 -1 5 -1 0.7 [b c]": {`vllm:num_requests_running{engine="0"} 2
vllm:num_requests_running{engine="1"} 3
vllm:num_requests_waiting_by_reason 8
vllm:kv_cache_usage_perc{engine="0"} 0.7
vllm:kv_cache_usage_perc{engine="1"} 0.6
vllm:gpu_cache_usage_perc 0.9
vllm:lora_requests_info{running_lora_adapters="b,c"} 1.8e9
vllm:lora_requests_info{running_lora_adapters="a"} 1.7e9`},
		"-1 -1 10 0 -1 []": {`sglang_num_running_reqs{dp_rank="0",tp_rank="0",priority=""} 4
sglang_num_running_reqs{dp_rank="0",tp_rank="1",priority=""} 4
sglang_num_running_reqs{dp_rank="0",tp_rank="0",priority="1"} 3
sglang_num_running_reqs{dp_rank="1",tp_rank="2",priority=""} 6
sglang_num_queue_reqs 0`},
		// A gauge that is no longer there grows old, and does not become zero.
		"-1 0.02 -1 1 -1 []": {"llamacpp:requests_processing 2", "llamacpp:tokens_predicted_total 0\nllamacpp:tokens_predicted_seconds_total 0",
			"llamacpp:tokens_predicted_total 50\nllamacpp:tokens_predicted_seconds_total 1\nllamacpp:requests_deferred 1"},
	} {
		if got := after(t, scrapes...); got != want {
			t.Errorf("%q: %s, want %s", scrapes, got, want)
		}
	}
}

func TestRealScrapes(t *testing.T) {
	for name, want := range map[string]string{"vllm_v1_metrics.prom": "72.6 0.1", "sglang_old_metrics_excerpt.prom": "214 0.117 162 2826 0.28"} {
		text, err := os.ReadFile(testenv.Shared(t, "traces/"+name))
		testenv.Must(t, err)
		if got := after(t, "", string(text)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

func FuzzScrape(f *testing.F) {
	f.Add(ttft(0, 1, 1), ttft(0, 2, 2)+"sglang:token_usage{priority=\"1\"} 1 # {a=\"b\"} 1\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		before, _ := engine.Parse(strings.NewReader(first))
		scrape, _ := engine.Parse(strings.NewReader(second))
		var e schedule.Engine
		scrape.Update(&e, before, time.Hour)
		for _, m := range []schedule.Measure{e.TTFT, e.TPOT, e.Running, e.Waiting, e.KVUsage} {
			if !(m.Value >= 0 && m.Value < 1e300) {
				t.Error(e)
			}
		}
	})
}
