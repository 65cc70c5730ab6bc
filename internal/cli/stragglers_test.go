package cli_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"chiphours/internal/testenv"
)

func TestPublishedStragglerTraces(t *testing.T) {
	for name, c := range map[string]struct {
		slowdown float64
		want     figures
	}{
		"one-slow-worker": {1.973, figures{"pace.stragglers.0.rank": 0, "pace.stragglers.1": "(no such item)"}},
		"long-last-stage": {1.179, figures{
			"pace.stragglers.0": "(no such item)", "pace.imbalance.slow_group.ranks.0": 6, "pace.imbalance.slow_group.ranks.1": 7,
		}},
	} {
		j := reportJob(t, testenv.Shared(t, "stragglers/"+name+".jsonl"))
		j.require(t, c.want)
		total := j["total_seconds"].(float64)
		if slowdown := total / (total - j.at("pace.straggler_seconds").(float64)); !testenv.Within(slowdown/c.slowdown-1, 0.1) {
			t.Errorf("%s: the slowdown is %g, and %g was published", name, slowdown, c.slowdown)
		}
	}
}

// unevenSteps has steps of 3 s, in which rank 2 of 4 works for 3 s and the others for 1 s.
func unevenSteps(from, to int) string {
	var text strings.Builder
	for step := from; step < to; step++ {
		head := fmt.Sprintf(`{"chiphours":1,"job":"uneven","step":%d,"time":%d,`, step, 1767225600+3*step)
		text.WriteString(head + `"type":"step_start"}` + "\n")
		for rank, seconds := range []int{1, 1, 3, 1} {
			fmt.Fprintf(&text, head+`"type":"rank_work","rank":%d,"node":"n%[1]d","seconds":%d}`+"\n", rank, seconds)
		}
	}
	return text.String()
}

func TestStragglersInEveryFormat(t *testing.T) {
	path := file(t, unevenSteps(0, 21))
	reportJob(t, path).require(t, figures{
		"pace.straggler_seconds": 30, "pace.stragglers.0.node": "n2",
		"advice.0.kind": "cure_straggler", "advice.0.saved_seconds": 30,
	})
	for format, want := range map[string]string{
		"text": "rank 2 on n2", "markdown": "rank 2 on n2", "csv": "pace.straggler_seconds", "html": `class="band heat-4"`,
	} {
		if got := succeed(t, "report", path, "--format", format); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("%s lacks %s", format, want)
		}
	}
}

func TestTheServerFindsTheStragglersOfReport(t *testing.T) {
	t.Parallel()
	server := newServer(t, "--metrics-keep", "36500d").start()
	early := file(t, unevenSteps(0, 10))
	late := file(t, unevenSteps(5, 21))
	for _, paths := range [][]string{{late}, {late, early}} {
		succeed(t, "push", paths[len(paths)-1], "--server", server.url)
		want := reportJob(t, paths...)
		exported := reportJob(t, file(t, server.get("/api/v1/jobs/uneven/events")))
		for _, got := range []job{server.job(want), exported} {
			if !reflect.DeepEqual(got["pace"], want["pace"]) {
				t.Errorf("got %v, want %v", got["pace"], want["pace"])
			}
		}
	}
	if !strings.Contains(server.get("/jobs/uneven"), "heat-4") {
		t.Error("the page has no heat map")
	}
	if metrics := server.get("/metrics"); !strings.Contains(metrics, "chiphours_job_straggler_seconds{") {
		t.Error("the metric is missing")
	}
}

func TestWorkWithoutItsRankOrStepsIsSkipped(t *testing.T) {
	for _, fields := range []string{`"step":1,"seconds":1`, `"rank":0,"step":1,"steps":0,"seconds":1`, `"rank":0,"step":1`} {
		line := `{"chiphours":1,"job":"uneven","type":"rank_work","time":1767225600,` + fields + "}\n"
		reportJob(t, file(t, unevenSteps(0, 3)+line)).requireWarning(t, "rank_work needs")
	}
}

func TestWorkersShowsTheWorstOfMany(t *testing.T) {
	var scrape strings.Builder
	for gpu := range 64 {
		busy, xid := 97, 0
		if gpu == 50 {
			busy, xid = 0, 79
		}
		labels := fmt.Sprintf(`{gpu="%d",Hostname="n%d"}`, gpu%8, gpu/8)
		fmt.Fprintf(&scrape, "DCGM_FI_DEV_GPU_UTIL%s %d\nDCGM_FI_DEV_XID_ERRORS%[1]s %[3]d\n", labels, busy, xid)
	}
	text := succeed(t, "workers", file(t, scrape.String()))
	lead, table, _ := strings.Cut(text, "Each worker, worst first\n")
	firstRow := strings.Split(table, "\n")[1]
	if !strings.Contains(lead, "\nn6 gpu 2 has had Xid 79.\nn6 gpu 2 has far less") || !strings.HasPrefix(firstRow, "n6 gpu 2") {
		t.Error(text)
	}
}

func TestWorkersTellsAHungRankFromOneThatWasStopped(t *testing.T) {
	for name, isBehind := range map[string]bool{"hung": true, "killed": false} {
		text := succeed(t, "workers", testenv.Shared(t, "cases/diagnosis/torchrun-rank-"+name+"/logs/chiphours-logs"))
		if strings.HasPrefix(text, "4 workers\nrank 3 is behind") != isBehind {
			t.Errorf("%s: %s", name, text)
		}
	}
}

// In the real runs, every rank sleeps for 0.4 s in a step, and the slow one for 0.6 s.
func TestRealRanksOnGloo(t *testing.T) {
	const none = "(no such item)"
	reportJob(t, "testdata/runs/ranks-slow").require(t, figures{
		"pace.stragglers.0.rank": 2, "pace.stragglers.1": none, "pace.straggler_seconds": about{22 * 0.15, 0.3},
	})
	reportJob(t, "testdata/captures/torch-2.16.0-slow-rank", "--workers").require(t, figures{
		"pace.stragglers.0.rank": 2, "pace.straggler_seconds": about{3 * 0.15, 0.04}, "workers.outliers.0.worker": "rank 2",
	})
	reportJob(t, "testdata/runs/ranks-starved").require(t, figures{"pace.data_wait_seconds": about{24 * 0.4, 0.5}})
	for name, want := range map[string]string{"slow": "Curing rank 2", "starved": "data wait", "healthy": "show no failure.\n"} {
		if got := succeed(t, "diagnose", "testdata/runs/ranks-"+name); !strings.Contains(got, want) || name == "healthy" && !strings.HasSuffix(got, want) {
			t.Errorf("the diagnosis of the %s run is %s", name, got)
		}
	}
	healthy := reportJob(t, "testdata/runs/ranks-healthy")
	healthy.require(t, figures{"effective_goodput_percent": healthy["goodput_percent"]})
	for _, name := range []string{"healthy", "starved"} {
		reportJob(t, "testdata/runs/ranks-"+name, "--workers").require(t, figures{
			"pace.stragglers.0": none, "pace.straggler_seconds": about{0, 0.1}, "workers.outliers.0": none,
		})
	}
}
