package cli_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"pgregory.net/rapid"

	"chiphours/internal/metric"
	"chiphours/internal/testenv"
)

const captures = "testdata/captures/"

func parseJSON(t testing.TB, text string) (value job) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err, text)
	}
	return value
}

func asJSON(t *testing.T, args ...string) job {
	t.Helper()
	return parseJSON(t, succeed(t, append(args, "--format", "json")...))
}

func requireText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !testenv.Says(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func snapshot(rank, life, at int, fields string, args ...any) string {
	return fmt.Sprintf(`{"chiphours": 1, "job": "a", "type": "worker_stats", "rank": %d, "since": %d, "time": %d, %s}`+"\n",
		rank, 1767225600+1000*life, 1767225600+1000*life+at, fmt.Sprintf(fields, args...))
}

func TestSnapshotsAreNeverAddedButLivesAre(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var lines []string
		var gc, load, memory int
		for rank := range rapid.IntRange(1, 4).Draw(r, "ranks") {
			level := 0
			for life := range rapid.IntRange(1, 3).Draw(r, "lives") {
				total, rows := 0, []string{`{"name": "load", "seconds": %[1]d, "count": 1}`, `{"name": "idle", "seconds": 0, "count": 1}`}
				for at := range rapid.IntRange(1, 4).Draw(r, "snapshots") {
					total, level, rows[0], rows[1] = total+rapid.IntRange(1, 9).Draw(r, "rise"), rapid.IntRange(0, 99).Draw(r, "level"), rows[1], rows[0]
					line := snapshot(rank, life, at, `"stats": {"gc_seconds": %[1]d, "memory_bytes": %[2]d}, "heavy_hitters": [`+strings.Join(rows, ",")+"]", total, level)
					lines = append(lines, line, line)
				}
				gc, load = gc+total, load+total
			}
			memory += level
		}
		rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "order"), 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		total := parseJSON(t, chiphours(strings.Join(lines, ""), "workers", "-", "--format", "json").stdout).at("total").(map[string]any)
		if got := fmt.Sprint(total["gc_seconds"], total["memory_bytes"], job(total).at("heavy_hitters.0.seconds"), total["jit_seconds"]); got != fmt.Sprint(gc, memory, load, nil) {
			r.Fatalf("got %s, want %v", got, []int{gc, memory, load})
		}
	})
}

func fleetOfRanks() (log string) {
	for rank := range 12 {
		gc := map[bool]int{true: 18, false: 2}[rank == 5]
		log += snapshot(rank, 0, 60, `"stats": {"gc_seconds": %d, "jit_seconds": 3, "compile_cache_hits": 4, "cache_release_seconds": 1, "memory_bytes": 1e9, "sent_bytes": 5},`+
			`"heavy_hitters": [{"name": "=load <b>", "seconds": %d, "count": 9}]`, gc, 10+rank/11*30)
	}
	return log
}

func TestTheOutlierIsNamed(t *testing.T) {
	log := file(t, fleetOfRanks()+steady("a", 8, 10, 10))
	asJSON(t, "workers", log).require(t, figures{
		"workers.10.worker": "rank 10", "total.gc_seconds": 40, "total.partial": false,
		"outliers.0.heavy_hitter": "=load <b>", "outliers.0.cost_seconds": 30,
		"outliers.1.worker": "rank 5", "outliers.1.ratio": 9, "outliers.1.cost_seconds": 16,
		"outliers.2": "(no such item)", "statistics.0.min": 2, "statistics.0.median": 2, "statistics.0.max": 18,
	})
	for _, args := range [][]string{{"workers"}, {"workers", "--format=markdown"}, {"workers", "--format=html"}, {"report", "--workers"}, {"report", "--workers", "--format=html"}} {
		text := succeed(t, append(args, log)...)
		requireText(t, text, "rank 5 spends 9x the median in GC")
		if len(args) > 1 && args[len(args)-1] != "--workers" && strings.Contains(text, "<b>") {
			t.Errorf("%v has a name as markup", args)
		}
	}
	reportJob(t, log, "--workers").require(t, figures{"workers.total.gc_seconds": 40, "seconds.productive": 100})
	requireText(t, succeed(t, "workers", log, "--format=csv"), "rank 5,worker,a,true,,0,18,3,4,1000000000")
}

func TestJobsAndMissingRanksAreKeptApart(t *testing.T) {
	const stats = `"stats": {"gc_count": 3}`
	log := file(t, snapshot(0, 0, 1, stats)+snapshot(2, 0, 1, stats)+strings.Replace(snapshot(0, 0, 1, stats), `"a"`, `"b"`, 1))
	all := asJSON(t, "workers", log)
	all.require(t, figures{"total.gc_count": 9, "total.partial": true, "workers.2.worker": "b/rank 0"})
	all.requireWarning(t, "a/rank 1 has no figures")
	asJSON(t, "workers", log, "--job", "b").require(t, figures{"total.gc_count": 3, "total.partial": false})
	requireFailure(t, 1, `no job is named "c"`, "workers", log, "--job", "c")
}

func TestRaysReportTimesAgreeWithTheRunsOwnRecord(t *testing.T) {
	var truth [2]float64
	for line := range strings.Lines(read(t, captures+"ray-2.54.0-ground-truth.jsonl")) {
		if entry := parseJSON(t, line); entry["event"] == "report" {
			truth[int(entry["rank"].(float64))] += entry["seconds"].(float64)
		}
	}
	scrapes := captures + "ray-2.54.0-train-scrapes.jsonl"
	for _, sources := range [][]string{{scrapes}, {scrapes, captures + "ray-2.54.0-[1-4]*", captures + "*export*"}} {
		asJSON(t, append([]string{"workers"}, sources...)...).require(t, figures{
			"workers.0.report_seconds": about{truth[0], truth[0] / 100}, "workers.1.report_seconds": about{truth[1], truth[1] / 100},
			"workers.0.restarts": 1, "workers.0.seconds_per_report": about{truth[0] / 17, 0.01}, "workers.1.seconds_per_report_is_upper_bound": true,
			"workers.2": "(no such item)", "total.gc_count": nil, // the agent's is no worker's
			"coordinators.0.state": "FINISHED", "coordinators.0.group_start_seconds": 65.375, "coordinators.0.group_shutdown_seconds": 0.216,
		})
	}
	asJSON(t, "workers", captures+"ray-2.54.0-[1-4]*").require(t, figures{"workers.0.report_seconds": 4.0656 + 2.284, "coordinators.0.state": "FINISHED"})
	requireText(t, succeed(t, "workers", scrapes), "Cumulative Checkpoint Report Time", "waiting for other ranks")
	reportJob(t, captures+"ray-2.54.0-export-train-state.jsonl").require(t, figures{
		"job": "demo", "disruptions": 1, "state": "completed", "goodput_percent": nil, "total_seconds": 141.193, "attempts.0.cause": "error",
	})
}

func TestARecordedRayJobHasAFullLedger(t *testing.T) {
	const run = "testdata/runs/ray-train"
	got := reportJob(t, run, "--workers")
	got.require(t, figures{
		"productive_steps": 15, "steps_redone": 3, "disruptions": 1, "seconds.productive": about{30, 0.5}, "seconds.checkpoint_restore": about{0.5, 0.2},
		"workers.workers.0.seconds_per_report_is_upper_bound": false, "workers.coordinators.0.state": "FINISHED",
	})
	// The recorder and the scrapes tell of the same time.
	scraped := asJSON(t, "workers", run+"/scrapes.jsonl").at("workers.0.report_seconds").(float64)
	got.require(t, figures{"workers.workers.0.report_seconds": about{scraped, 1}})
}

func TestOurMergeOfSystemDSAgreesWithItsOwn(t *testing.T) {
	const run = "testdata/runs/systemds"
	all := asJSON(t, "workers", run)
	same := figures{"total.partial": false, "total.workers": 2, "warnings.0": "(no such item)", "coordinators.0.restarts": 1, "coordinators.0.federated_put_requests": 60}
	for _, path := range []string{"cache_hits_memory", "cache_hits_hdfs", "heavy_hitters.0.name", "heavy_hitters.0.count"} {
		same["total."+path] = all.at("merged.0." + path)
	}
	same["total.heavy_hitters.0.seconds"] = about{all.at("merged.0.heavy_hitters.0.seconds").(float64), 0.002}
	all.require(t, same)

	alone := asJSON(t, "workers", run+"/coordinator.log")
	alone.require(t, figures{"total.cache_hits_memory": all.at("total.cache_hits_memory"), "total.workers": 0})
	alone.requireWarning(t, "silently leaves out")
	asJSON(t, "workers", run+"/coordinator.log", run+"/worker-8001.log").require(t, figures{"total.partial": true})
}

func TestSystemDSsOwnExamples(t *testing.T) {
	asJSON(t, "workers", testenv.Shared(t, "systemds/systemds-coordinator.txt"), testenv.Shared(t, "systemds/systemds-worker.txt"), testenv.Shared(t, "systemds/systemds-local.txt")).require(t, figures{
		"total.gc_count": 3, "total.jit_seconds": 3.328, "total.cache_hits_memory": 11058, "coordinators.0.jit_seconds": 1.406, "total.heavy_hitters.1.name": "tsmm",
	})
	asJSON(t, "workers", testenv.Shared(t, "systemds/systemds-comma-locale.txt")).require(t, figures{"total.execution_seconds": 0.47})
}

const systemDSWorker = `Federated Worker SystemDS Statistics:
Total execution time:		0.000 sec.
Cache hits (Mem/Li/WB/FS/HDFS):	5/0/3/2/1.
Cache writes (Li/WB/FS/HDFS):	0/7/8/9.
Cache times (ACQr/m, RLS, EXP):	0.250/1.500/0.000/2.000 sec.
Something new (A/B):	1/2.
Total JIT compile time:		1.4 sec.
Total JVM GC count:		6.
Total JVM GC time:		0.5 sec.
Heavy hitter instructions:
 #  Instruction                       Time(s)  Count
 1  ba+*                            1,234.567     12
 2  m_aVeryLongFunctionNameThatGoe      2.000      1
    sOn
 3  -                                   0.001      3
`

func TestSystemDSInEveryVersionAndLocale(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(systemDSWorker) }
	for name, text := range map[string]string{
		"3.4": systemDSWorker, "german": edit("0.250/1.500/0.000/2.000", "0,250/1,500/0,000/2,000", "1,234.567", "1.234,567", " 2.000 ", " 2,000 "),
		"french": edit("1,234.567", "1\u202f234,567"), "swiss": edit("1,234.567", "1’234.567"), "windows": edit("\n", "\r\n"),
		"2.0":      edit("(Mem/Li/WB/FS/HDFS):	5/0/3", "(Mem, WB, FS, HDFS):	5/3", "(Li/WB/FS/HDFS):	0/", "(WB, FS, HDFS):	"),
		"SystemML": edit("SystemDS", "SystemML", "Count\n", "Count  Misc Timers\n", "12\n", "12  rlswr[0.001s,2]\n"),
		"prefixed": "2026-01-01T00:00:01Z " + edit("\n", "\n2026-01-01T00:00:02Z "),
		"late":     strings.Repeat("some output\n", 20000) + systemDSWorker + "Total GC count: 99.\n",
		"again":    edit("	6.", "	4.", "1,234.567", "    1.000") + systemDSWorker,
	} {
		t.Run(name, func(t *testing.T) {
			asJSON(t, "workers", file(t, text)).require(t, figures{
				"total.cache_hits_write_buffer": 3, "total.cache_writes_disk": 8, "total.cache_acquire_modify_seconds": 1.5, "total.something_new_b": 2,
				"total.gc_count": 6, "total.jit_seconds": 1.4, "total.execution_seconds": "(no such field)", "total.partial": false,
				"total.heavy_hitters.0.seconds": 1234.567, "total.heavy_hitters.1.name": "m_aVeryLongFunctionNameThatGoesOn", "total.heavy_hitters.2.name": "-",
			})
		})
	}
	restarted := asJSON(t, "workers", file(t, systemDSWorker+edit("	6.", "	1.")))
	restarted.require(t, figures{"total.gc_count": 7, "workers.0.restarts": 1})
	restarted.requireWarning(t, "the figures fall")

	asJSON(t, "workers", folder(t, map[string]string{
		"1/out.log": systemDSWorker, "2/out.log": edit("3  -  ", "3  +  "), "2/crashed.log": "Exception in thread main\n",
		"3/out.log": systemDSWorker[:130], "notes.txt": "not a worker\n",
	})).require(t, figures{
		"total.workers": 4, "total.partial": true, "total.gc_count": 12, "workers.0.worker": "1/out.log", "workers.2.reachable": false,
		"workers.3.worker": "crashed", "workers.3.gc_count": nil, "total.heavy_hitters_are_lower_bounds": true, "total.heavy_hitters.2.lower_bound": true,
	})
}

func endpoint(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serving(t *testing.T, text string) string {
	return endpoint(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

func TestEachRuntimesMetrics(t *testing.T) {
	for text, want := range map[string]figures{
		"jvm_gc_collection_seconds_count{gc=\"young\"} 10\njvm_gc_collection_seconds_count{gc=\"old\"} 2\njvm_gc_collection_seconds_sum{gc=\"old\",} 1.5\njvm_compilation_time_seconds_total 4": {
			"total.gc_count": 12, "total.gc_seconds": 1.5, "total.jit_seconds": 4,
		},
		"jvm_gc_pause_seconds_sum 2\njvm_gc_concurrent_phase_time_seconds_sum 50\njvm_compilation_time_ms_total{compiler=\"a, b\"} 2.5e3\n": {"total.gc_seconds": 2, "total.jit_seconds": 2.5},
		"python_gc_collections_total{generation=\"0\"} 7\npython_gc_collections_created 1.7e9\nprocess_cpu_seconds_total NaN\n":             {"total.gc_count": 7, "total.gc_seconds": nil, "total.cpu_seconds": "(no such field)"},
		"DCGM_FI_DEV_GPU_UTIL{gpu=\"0\",Hostname=\"n\"} 50\nDCGM_FI_DEV_GPU_UTIL_RATIO{gpu=\"1\",Hostname=\"n\"} 1\nDCGM_FI_DEV_FB_USED{gpu=\"0\",Hostname=\"n\"} 2\ngo_gc_duration_seconds_count 1\n": {
			"workers.1.worker": "n gpu 1", "total.gpu_utilization_ratio": 0.75, "total.gpu_memory_bytes": 2 << 20, "total.gc_count": nil,
		},
	} {
		asJSON(t, "workers", serving(t, text)).require(t, want)
		asJSON(t, "workers", file(t, text)).require(t, want)
	}
	scrapes := ""
	for i, count := range []int{5, 8, 2, 3} {
		scrapes += fmt.Sprintf(`{"t": %d, "exposition": "go_gc_duration_seconds_count %d\n"}`+"\n", 1767225600+i, count)
	}
	asJSON(t, "workers", file(t, scrapes)).require(t, figures{"total.gc_count": 11, "workers.0.restarts": 1})

	goClient := asJSON(t, "workers", endpoint(t, promhttp.HandlerFor(metric.NewProcessRegistry(), promhttp.HandlerOpts{}).ServeHTTP))
	if _, known := goClient.at("total.gc_seconds").(float64); !known {
		t.Error(goClient)
	}
}

func TestEndpointsAreAskedTogetherAndFailuresAreListed(t *testing.T) {
	var all sync.WaitGroup
	args := []string{"workers", "--deadline", "2s", "http://me:secret@" + testenv.FreeAddress(t), serving(t, "<html>"), serving(t, "go_gc_duration_seconds_sum{ 1\n")}
	for range 20 {
		all.Add(1)
		args = append(args, endpoint(t, func(w http.ResponseWriter, _ *http.Request) {
			all.Done()
			all.Wait()
			fmt.Fprintln(w, "go_gc_duration_seconds_count 1")
		}))
	}
	args = append(args, endpoint(t, http.NotFound), endpoint(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), filepath.Join(t.TempDir(), "gone.log"))
	text := succeed(t, append(args, "--format=json")...)
	parseJSON(t, text).require(t, figures{"total.workers": 26, "total.gc_count": 20, "total.partial": true})
	requireText(t, text, "connection refused", "no answer within 2s", "404 Not Found", "no metrics of", "line 1 is cut short", "no such file")
	if strings.Contains(text, "secret") || strings.Count(text, `"reachable": false`) != 6 {
		t.Error(text)
	}
}

func TestRayIsScrapedOnlyOnRequest(t *testing.T) {
	whole := 0
	ray := endpoint(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("name[]") {
			whole++
		}
		fmt.Fprint(w, read(t, captures+"ray-2.54.0-1-before-failure.prom"))
	})
	if r := chiphours("", "workers", ray); r.status != 1 || !strings.Contains(r.stderr, "--scrape-ray") || whole > 0 {
		t.Error(r, whole)
	}
	asJSON(t, "workers", ray, "--scrape-ray").require(t, figures{"workers.0.report_seconds": 4.0656})
}

func TestATraceGivesSelfTime(t *testing.T) {
	span := func(name string, thread int, start, length float64) string {
		return fmt.Sprintf(`{"ph": "X", "cat": "cpu_op", "name": %q, "pid": 1, "tid": %d, "ts": %.3f, "dur": %v}`, name, thread, 7e12+1e6*start, 1e6*length)
	}
	spans := []string{span("mm", 1, 2, 3), span("ProfilerStep#1", 1, 0, 10), span("linear", 1, 2, 4), span("mm", 2, 0, 9), span("ProfilerStep#2", 1, 10, 1), `{"ph": "i", "name": 1}`}
	trace := `{"traceEvents": [` + strings.Join(spans, ",") + `], "distributedInfo": {"rank": 0}}`
	asJSON(t, "workers", file(t, trace), file(t, trace)).require(t, figures{
		"workers.0.worker": "rank 0", "total.heavy_hitters.0.seconds": 12, "total.heavy_hitters.0.count": 2,
		"total.heavy_hitters.1.name": "ProfilerStep", "total.heavy_hitters.1.seconds": 7, "total.heavy_hitters.2.seconds": 1,
	})
	if r := chiphours(trace[:200], "workers", "-"); r.status != 1 || !strings.Contains(r.stderr, "cut short") {
		t.Error(r)
	}

	// Self times add up to the outermost spans.
	const captured = captures + "torch-2.14.1-profiler-trace.json"
	var steps, sum float64
	for _, e := range parseJSON(t, read(t, captured))["traceEvents"].([]any) {
		if name, _ := job(e.(map[string]any))["name"].(string); strings.HasPrefix(name, "ProfilerStep") {
			steps += e.(map[string]any)["dur"].(float64) / 1e6
		}
	}
	for _, row := range asJSON(t, "workers", captured, "--top=999").at("total.heavy_hitters").([]any) {
		sum += row.(map[string]any)["seconds"].(float64)
	}
	job{"sum": sum}.require(t, figures{"sum": about{steps, 1e-7}})
}

func TestTheServerAgreesWithTheCommandsAfterTwoPushes(t *testing.T) {
	server := newServer(t, "--read-token", "reader").start()
	t.Setenv("CHIPHOURS_READ_TOKEN", "reader")
	get := func(route string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.url+route, nil)
		request.Header.Set("Authorization", "Bearer reader")
		recorder := httptest.NewRecorder()
		response, err := http.DefaultClient.Do(request)
		testenv.Must(t, err)
		defer response.Body.Close()
		_, err = recorder.Body.ReadFrom(response.Body)
		testenv.Must(t, err)
		return recorder.Body.String()
	}
	ranks, waits := file(t, fleetOfRanks()), []string{file(t, sacctWaits), file(t, podList), captures + "ray-2.54.0-[1-4]*"}
	for _, name := range []string{"one", "two"} {
		succeed(t, "push", "--server", server.url, ranks, "testdata/runs/ray-train")
		succeed(t, "push", "--server", server.url, "testdata/runs/systemds", "--job", "federated")
		succeed(t, append([]string{"push", "--server", server.url, "--no-ledger"}, waits...)...)
		succeed(t, "push", "--server", server.url, "--no-ledger", "--job", name, waits[0])
	}
	for name, source := range map[string]string{"a": ranks, "ray-demo": "testdata/runs/ray-train", "federated": "testdata/runs/systemds"} {
		want := fmt.Sprint(asJSON(t, "workers", source, "--job", name)["total"])
		if served, asked := parseJSON(t, get("/api/v1/jobs/"+name+"/workers")), asJSON(t, "workers", server.url, "--job", name); fmt.Sprint(served["total"]) != want || fmt.Sprint(asked) != fmt.Sprint(served) {
			t.Errorf("%s:\n%v\n%v\nwant\n%v", name, served, asked, want)
		}
	}
	want := fmt.Sprint(asJSON(t, append([]string{"placement", "--by", "size"}, waits...)...)["groups"])
	if served, asked := parseJSON(t, get("/api/v1/placement?by=size")), asJSON(t, "placement", server.url, "--by", "size"); fmt.Sprint(served["groups"]) != want || fmt.Sprint(asked["groups"]) != want {
		t.Errorf("%v\n%v\nwant\n%v", served, asked, want)
	}
	requireText(t, get("/workers"), "rank 11 spends 4x", "/jobs/federated/workers")
	requireText(t, get("/jobs/a/workers"), "=load &lt;b&gt;")
	requireText(t, get("/jobs/ray-demo"), "Cumulative Checkpoint Report Time")
	requireText(t, get("/placement"), "slurm: gpu")
	requireText(t, get("/metrics"), `statistic="gc",of="max"} 18`, `chiphours_placement_seconds_count{source="slurm",group="gpu"} 3`)

	for _, name := range []string{"one", "two", "placement"} {
		server.delete(name)
	}
	requireText(t, get("/placement"), "No waits are known")
}

func TestPushedWorkersAreNeitherDroppedNorDoubled(t *testing.T) {
	server := newServer(t).start()
	logs := folder(t, map[string]string{"1/w.log": systemDSWorker[:130], "2/w.log": strings.Repeat("output\n", 20000) + systemDSWorker, "2/dead.log": "OutOfMemoryError\n"})
	push := func(path string) job {
		succeed(t, "push", "--server", server.url, "--job", "a", filepath.Join(logs, path))
		return parseJSON(t, server.get("/api/v1/jobs/a/workers"))
	}
	push("1/w.log").require(t, figures{"total.partial": true})
	testenv.Must(t, os.WriteFile(filepath.Join(logs, "1/w.log"), []byte(systemDSWorker), 0o600))
	push("").require(t, figures{"total.workers": 3, "total.partial": true, "total.cache_hits_memory": 10, "workers.0.reachable": true})
	testenv.Must(t, os.WriteFile(filepath.Join(logs, "2/dead.log"), []byte(systemDSWorker[:130]+"\n"+systemDSWorker), 0o600))
	push("2").require(t, figures{"total.workers": 3, "total.partial": false, "total.cache_hits_memory": 15})
}

func TestAProcessIsKnownByMoreThanItsName(t *testing.T) {
	scrape := func(start, cpu int) string {
		return fmt.Sprintf("process_start_time_seconds %d\nprocess_cpu_seconds_total %d\n", 1767225600+start, cpu)
	}
	asJSON(t, "workers", file(t, scrape(0, 100)+scrape(1, 101)+scrape(0, 102)+scrape(500, 200))).require(t, figures{"total.cpu_seconds": 302})
	asJSON(t, "workers", file(t, scrape(0, 100)), file(t, scrape(0, 110))).requireWarning(t, "counted twice")
	url := serving(t, scrape(0, 100))
	asJSON(t, "workers", url, url+"/metrics", url+"/probe?target=a", url+"/probe?target=b").require(t, figures{"total.workers": 3})
	asJSON(t, "workers", file(t, "process_cpu_seconds_total{rank=\"0\"} 1\nprocess_cpu_seconds_total{rank=\"1\"} 9\n")).require(t, figures{"workers.1.cpu_seconds": 9})
}

func TestAKernelKeepsItsTimeAndTheWorldSizeShowsAMissingRank(t *testing.T) {
	asJSON(t, "workers", file(t, `{"distributedInfo": {"rank": 0, "world_size": 2}, "traceEvents": [
{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 1e6, "dur": 5e6}, {"ph": "X", "cat": "kernel", "name": "add", "pid": 0, "tid": 7, "ts": 5e6, "dur": 2e6},
{"ph": "X", "cat": "cuda_sync", "name": "Stream Sync", "pid": 0, "tid": 7, "ts": 2e6, "dur": 6e6}]}`)).require(t, figures{"total.heavy_hitters.0.seconds": 5, "total.partial": true})
}

func TestConcurrentCollectionsAreNoPauses(t *testing.T) {
	asJSON(t, "workers", file(t, `# TYPE jvm_gc_collection_seconds summary
jvm_gc_collection_seconds_count{gc="ZGC Major Cycles"} 100
jvm_gc_collection_seconds_sum{gc="ZGC Major Cycles"} 60
jvm_gc_collection_seconds_count{gc="ZGC Major Pauses"} 300
jvm_gc_collection_seconds_sum{gc="ZGC Major Pauses"} 0.01
`)).require(t, figures{"total.gc_count": 300, "total.gc_seconds": 0.01})
}
