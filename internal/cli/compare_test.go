package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

// megatronRun is the usual simulated job on 8 GPUs, killed twice, at some step time.
func megatronRun(t *testing.T, step time.Duration) string {
	j := simulate.Job{
		Start: simulate.Start, StepTime: step, Gap: 10 * time.Minute,
		Total: simulate.TotalSteps, SaveEvery: simulate.SaveEvery, Attempts: simulate.TwoKills,
	}
	return folder(t, simulate.Printer{Run: "llama"}.Files(simulate.Frameworks["megatron"], j.Play(), 5001))
}

func TestCompareGatesOnSlowerStepsThoughTheyRaiseGoodput(t *testing.T) {
	before, slower := megatronRun(t, 10*time.Second), megatronRun(t, 12*time.Second)
	r := chiphours("", "compare", before, before, slower, "--max-regression", "5%", "--price", "2", "--format", "json")
	if r.status != 3 || !strings.Contains(r.stderr, slower+" fails the gate. Its regression of 20% is over") {
		t.Errorf("exit %d: %s", r.status, r.stderr)
	}
	var result job
	testenv.Must(t, json.Unmarshal([]byte(r.stdout), &result))
	result.require(t, figures{
		"before.productive_steps": 100, "max_regression_percent": 5,
		"comparisons.0.verdict": "within_noise", "comparisons.0.passed": true,
		"comparisons.0.seconds.total.change_percent": 0,
		"comparisons.1.verdict":                      "worse", "comparisons.1.passed": false, "comparisons.1.step_seconds.after": 12,
		"comparisons.1.seconds.total.after":    reportJob(t, slower)["total_seconds"],
		"comparisons.1.cost.after":             reportJob(t, slower, "--price", "2")["total_cost"],
		"comparisons.1.goodput_percent.before": reportJob(t, before)["goodput_percent"],
	})

	for _, format := range []string{"text", "markdown", "html"} {
		got := strings.Join(strings.Fields(succeed(t, "compare", before, slower, "--format", format)), " ")
		for _, want := range []string{"goodput is higher, but its steps", "mean time to recover", "3m 20s"} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
	got := succeed(t, "compare", before, slower, "--format", "csv")
	if !strings.Contains(got, ",step_seconds,10,12,20,") {
		t.Errorf("got %s", got)
	}
	succeed(t, "compare", before, slower, "--max-regression", "25")
	succeed(t, "compare", slower, before, "--max-regression", "0")
}

func TestEveryRealRunIsLikeItsOwnEvents(t *testing.T) {
	runs := testenv.Glob(t, "testdata/runs/recorded-*")
	for _, run := range append(runs, example, "testdata/runs/hf-trainer", "testdata/runs/console-trainer") {
		baseline := filepath.Join(t.TempDir(), "baseline.jsonl")
		succeed(t, "events", run, "-o", baseline)
		asJSON(t, "compare", baseline, run, "--max-regression", "0").require(t, figures{
			"comparisons.0.verdict": "within_noise", "comparisons.0.seconds.total.change_percent": 0,
			"comparisons.0.seconds.total.after": reportJob(t, run)["total_seconds"],
		})
	}
}

func TestCompareSaysWhyItCannot(t *testing.T) {
	two := folder(t, map[string]string{"a.jsonl": steady("a", 8, 10, 10), "b.jsonl": steady("b", 8, 10, 10)})
	stepless := file(t, "JobID|JobName|Start|End|State|AllocTRES\n"+
		"7|idle|2026-01-01T00:10:00|2026-01-01T02:00:00|FAILED|gres/gpu=8\n")
	for path, mentions := range map[string]string{
		two:                              "it holds 2 jobs",
		stepless:                         "show no training steps",
		file(t, steady("a", 8, 3, 3)):    "run it for longer",
		"testdata/golden/report.json":    "it is a result of chiphours",
		file(t, "nothing to see here\n"): "no usable events",
		"absent":                         "no such file",
	} {
		requireFailure(t, 1, "cannot compare "+path+": ", "compare", example, path, "--max-regression", "5")
		requireFailure(t, 1, mentions, "compare", path, example)
	}
	succeed(t, "compare", two, two, "--job", "a")
	requireFailure(t, 2, "two runs or more", "compare", example)
	requireFailure(t, 2, "write 5%", "compare", example, example, "--max-regression", "0.05")
	requireFailure(t, 2, "--accelerators", "compare", example, example, "--accelerators", "-1")
}

func TestCompareReplacesItsOwnResultButNoLog(t *testing.T) {
	logs := megatronRun(t, 10*time.Second)
	for _, name := range []string{"c.txt", "c.md", "c.json", "c.csv", "c.html"} {
		for range 2 {
			succeed(t, "compare", logs, logs, "-o", filepath.Join(logs, name))
		}
	}
	requireRefusal(t, filepath.Join(logs, "5001.out"), "compare", example, logs)
}

func TestCompareDoesNotWarnOfAZoneThatItNeverShows(t *testing.T) {
	const before, after = "examples/two-changes/before.log", "examples/two-changes/faster-saves.log"
	reportJob(t, before).requireWarning(t, "no time zone")
	asJSON(t, "compare", before, after).require(t, figures{"warnings.0": "(no such item)"})
}
