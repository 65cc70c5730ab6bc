package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

func newRouter(t *testing.T, args ...string) *liveServer {
	address := testenv.FreeAddress(t)
	return &liveServer{t: t, address: address, url: "http://" + address, args: append([]string{"route", "--listen", address}, args...)}
}

// replica streams two tokens, and waits between them.
func replica(t *testing.T, wait func()) string {
	return endpoint(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintln(w, "vllm:kv_cache_usage_perc 0.5")
			return
		}
		const token = `data: {"choices": [{"text": "a"}]}` + "\n\n"
		const usage = `data: {"usage": {"prompt_tokens": 4, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}}` + "\n\n"
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, token)
		w.(http.Flusher).Flush()
		wait()
		fmt.Fprint(w, token+usage+"data: [DONE]\n\n")
	})
}

func (s *liveServer) complete() *http.Response {
	response, err := http.Post(s.url+"/v1/completions", "application/json", strings.NewReader(`{"model": "m", "stream": true, "prompt": "hello"}`))
	testenv.Must(s.t, err)
	return response
}

func TestTheRouterReloadsItsFileAndFinishesAtShutdown(t *testing.T) {
	finish := make(chan struct{})
	settings, log, next := file(t, "backends: ["+replica(t, func() {})+"]"), filepath.Join(t.TempDir(), "access"), replica(t, func() { <-finish })
	router := newRouter(t, "--config", settings, "--access-log", log, "--check-every", "10ms", "--max-body", "1KiB").start()
	_, err := io.Copy(io.Discard, router.complete().Body)
	testenv.Must(t, err)
	if status, _ := call(t.Context(), http.MethodPost, router.url+"/v1/completions", strings.Repeat(" ", 1025)); status != http.StatusRequestEntityTooLarge {
		t.Error(status)
	}
	testenv.Must(t, os.WriteFile(settings, []byte("backends: ["+next+"]"), 0o600))
	testenv.Eventually(t, "it has reloaded", func() bool {
		status := parseJSON(t, router.get("/status"))
		return status.at("replicas.0.replica") == next && status.at("replicas.0.state") == "ready" && status.at("replicas.1") == "(no such item)"
	})
	response := router.complete()
	testenv.Must(t, router.Process.Process.Signal(syscall.SIGTERM))
	testenv.Eventually(t, "it is shutting down", func() bool { return strings.Contains(router.Output(), "shutting down") })
	close(finish)
	if text, err := io.ReadAll(response.Body); err != nil || !strings.HasSuffix(string(text), "[DONE]\n\n") || router.Wait() != nil {
		t.Error(string(text), err, router.ProcessState)
	}
	asJSON(t, "slo", log, "--slo", "ttft=1h").require(t, figures{"total.good": 2, "total.rejected": 1, "replicas.1.requests": 1})
	asJSON(t, "replay", log, "--seeds=1", "--rate=1").require(t, figures{"simulated": true, "requests": 2, "policies.0.attainment_percent": 100})
}

func TestTheRouterRefusesUnsafeOrUselessSettings(t *testing.T) {
	const backend = "--backend=http://127.0.0.1:1"
	requireFailure(t, 2, "--backend URL", "route")
	requireFailure(t, 2, "--api-key", "route", backend, "--listen", ":0")
	requireFailure(t, 2, "cannot be empty", "route", backend, "--api-key=")
	requireFailure(t, 2, "NAME=MODEL", "route", backend, "--alias", "large")
	requireFailure(t, 2, "not an alias itself", "route", backend, "--alias", "a=b,b=c")
	requireFailure(t, 2, "a scheme and a host", "route", backend, "--allow-origin", "chat.example.com")
	requireFailure(t, 2, "needs an SLO", "route", backend, "--shed")
	requireFailure(t, 2, "round-robin", "route", backend, "--policy", "fastest")
	requireFailure(t, 1, `"kvcache-aware"`, "route", backend, "--config", file(t, "scheduler: {plugins: {Score: {enabled: [{name: kvcache-aware}]}}}"))
}

func access(second int, outcome, fields string) string {
	return fmt.Sprintf(`{"chiphours_access": 1, "time": %q, "model": "m", "outcome": %q, "prompt_tokens": 9, %s}`+"\n", time.Unix(int64(1767225600+second), 0).UTC().Format(time.RFC3339), outcome, fields)
}

var accessLog = access(0, "ok", `"replica": "a", "ttft_ms": 1000, "tpot_ms": 100, "duration_ms": 2000`) +
	access(1, "ok", `"replica": "a", "ttft_ms": 1001, "tpot_ms": 10, "duration_ms": 2000`) +
	access(2, "ok", `"replica": "b", "ttft_ms": 10, "tpot_ms": 101, "duration_ms": 2000`) +
	access(3, "ok", `"replica": "b", "output_tokens": 11, "duration_ms": 2000`) +
	access(4, "ok", `"replica": "b", "output_tokens": 10, "duration_ms": 2000`) +
	access(5, "shed", `"duration_ms": 0`) + access(6, "failed", `"replica": "b", "ttft_ms": 5, "duration_ms": 10`) +
	access(7, "cancelled", `"replica": "a", "duration_ms": 3000`) + access(60, "rejected", `"duration_ms": 0`)

func TestShedAndFailedRequestsAreMisses(t *testing.T) {
	log := file(t, accessLog+`{"chiphours_access": 1, "ti`)
	got := asJSON(t, "slo", log)
	got.require(t, figures{
		"total.requests": 8, "total.good": 2, "total.attainment_percent": 25, "total.good_requests_per_second": 0.2, "total.ttft.p50_ms": 10, "total.ttft.p99_ms": 1001,
		"total.placement.p50_ms": nil, "models.0.shed": 1, "replicas.0.requests": 3, "replicas.1.attainment_percent": 25,
	})
	got.requireWarning(t, "2 answers showed no first token")
	got.requireWarning(t, "input:10")
	asJSON(t, "slo", log, "--slo", "e2e=2s").require(t, figures{"total.good": 5})
	asJSON(t, "slo", log, "--slo", "ttft=1s").require(t, figures{"total.good": 2})
	requireText(t, succeed(t, "slo", log), "SLO attainment 25.0%")
	requireText(t, succeed(t, "slo", log, "--format=csv"), "replica,b,4,1,0,1,0,0,25,0.1")
	requireFailure(t, 1, "no requests were found", "slo", example)
}

func TestReplayFollowsTheModelAndFindsTheFewestReplicas(t *testing.T) {
	trace := "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	for i := range 600 {
		trace += fmt.Sprintf("2023-11-16 18:%02d:%02d.0000000,1000,11\n", i/60, i%60)
	}
	log := file(t, trace)
	// 9 ms, 80 for the tokens and 1.3 for attention; then 9, 0.08 and 0.07 for each token.
	asJSON(t, "replay", log).require(t, figures{"policies.0.ttft.p99_ms": 90.3, "policies.0.tpot.p99_ms": 9.15, "requests_per_second": 1})
	requireText(t, succeed(t, "replay", log), "Simulated")

	busy := []string{"replay", log, "--rate=50", "--arrivals=poisson", "--policy=predicted", "--slo=ttft=200ms", "--seeds=2"}
	needed := int(asJSON(t, append(busy, "--target=95")...).at("policies.0.replicas_needed").(float64))
	for replicas, meets := range map[int]bool{needed: true, needed - 1: false} {
		if got := asJSON(t, append(busy, fmt.Sprint("--replicas=", replicas))...).at("policies.0.attainment_percent").(float64); got >= 95 != meets {
			t.Errorf("%d replicas attain %v, but %d are needed", replicas, got, needed)
		}
	}
	asJSON(t, append(busy, "--target=95", "--slo=ttft=50ms")...).require(t, figures{"policies.0.replicas_needed": nil})
	asJSON(t, "replay", log, "--rate=1000", "--seeds=1", "--policy=predicted").require(t, figures{"policies.0.attainment_percent": about{0, 2}})
	requireFailure(t, 1, "want an Azure trace", "replay", file(t, "a,b\n1,2\n"))
}

func TestReplayOfAWorkloadKeepsItsCachesThroughSeveralRouters(t *testing.T) {
	args := []string{"replay", "--workload=shared-prompts", "--replicas=4", "--load=0.7", "--seeds=1"}
	for _, routers := range []string{"--routers=1", "--routers=3"} {
		asJSON(t, append(args, routers, "--policy=predicted")...).require(t, figures{
			"requests": 4000, "policies.0.cached_percent": about{90, 3}, "policies.0.attainment_percent": about{97, 3},
		})
	}
	asJSON(t, append(args, "--policy=round-robin")...).require(t, figures{"policies.0.cached_percent": about{60, 10}})
	requireText(t, succeed(t, append(args, "--policy=predicted", "--routers=2")...), "4 replicas behind 2 routers")
	requireFailure(t, 2, "needs --rate or --load", "replay", "--workload=chat")
	requireFailure(t, 2, "not both", "replay", "--workload=chat", "trace.csv")
	requireFailure(t, 2, "--routers must be", append(args, "--routers=0")...)
}

func TestReplayReadsCountsAsSpreadsheetsSaveThem(t *testing.T) {
	trace := func(counts ...any) string {
		return file(t, fmt.Sprintf("TIMESTAMP;ContextTokens;GeneratedTokens\n2023-11-16 18:00:00;%s;%s\n2023-11-16 18:01:00;%s;%s\n", counts...))
	}
	want := succeed(t, "replay", trace("2000", "20", "1200", "30"))
	for _, counts := range [][]any{{"2,000", "20", "1,200", "30"}, {"2.000", "20", "1.200", "30"}, {"2 000", "20.0", "1.2E+03", "30"}, {"2000.000", "20.000", "1200.000", "30.000"}} {
		if got := succeed(t, "replay", trace(counts...)); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", counts, got, want)
		}
	}
	requireFailure(t, 1, "thousands mark or a decimal one", "replay", trace("200.000", "20.000", "120.000", "30.000"))
	requireFailure(t, 1, "thousands mark or a decimal one", "replay", trace("2000", "20.000", "1200", "30.000"))
}

func TestReplayRepeatsLongRequestsLess(t *testing.T) {
	log := file(t, "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:00:00,2000000,2000000\n2023-11-16 18:00:01,2000000,2000000\n")
	requireText(t, succeed(t, "replay", log, "--rate=100", "--seeds=1", "--policy=round-robin"), "the most that can be simulated lasts 0.2")
}

// Of these traces, the policy was tuned on the conversation alone.
func TestPredictedBeatsItsPeersOnPublicTraces(t *testing.T) {
	for trace, bounds := range map[string]string{"azure_llm_2023_conv.csv": "ttft=1s,tpot=100ms", "azure_llm_2023_code.csv": "ttft=2s,tpot=200ms", "mooncake_conversation.jsonl": "ttft=10s,tpot=100ms"} {
		args := []string{"replay", testenv.Shared(t, "traces/"+trace), "--load=0.85", "--arrivals=poisson", "--slo", bounds}
		got := asJSON(t, append(args, "--policy=predicted,least-in-flight,kthena")...)
		of := func(policy int, figure string) float64 {
			return got.at(fmt.Sprint("policies.", policy, ".", figure)).(float64)
		}
		if p99 := of(0, "ttft.p99_ms"); strings.HasPrefix(trace, "azure") && (p99 > 0.7*of(1, "ttft.p99_ms") || p99 > 0.6*of(2, "ttft.p99_ms")) || of(0, "attainment_percent") < of(1, "attainment_percent")-1 {
			t.Errorf("%s: %v", trace, got["policies"])
		}
		asJSON(t, append(args, "--policy=predicted", "--cold-replicas=2")...).require(t, figures{"policies.0.cold_share": about{0.85, 0.35}})
	}
	asJSON(t, "replay", testenv.Shared(t, "traces/azure_llm_2023_conv.csv"), "--load=0.85", "--shed", "--policy=predicted").require(t, figures{
		"replica_requests_per_second": about{7.2, 0.02}, "policies.0.attainment_percent": about{97, 1}, "policies.0.shed_percent": about{2.4, 0.1},
	})
}

func FuzzTraces(f *testing.F) {
	f.Add(accessLog)
	f.Add("TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.68,374,44\n2023-11-16 18:15:47,1,0\n")
	f.Add(`{"timestamp": 0, "input_length": 600, "output_length": 2, "hash_ids": [0, 1]}` + "\n" + `{"timestamp": 9, "input_length": 9, "output_length": 2, "hash_ids": [0]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, args := range [][]string{{"slo"}, {"replay", "--seeds=1", "--policy=predicted", "--replicas=2"}} {
			if r := chiphours(text, append(args, "-", "--format=json")...); r.status == 0 {
				parseJSON(t, r.stdout)
			} else if strings.Contains(r.stderr, "json: unsupported") {
				t.Error(r.stderr)
			}
		}
	})
}
