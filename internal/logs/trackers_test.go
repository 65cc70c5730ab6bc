package logs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/ledger"
	"chiphours/internal/testenv"
)

func TestAWandBFolderIsOneJobAndCountsOnce(t *testing.T) {
	recorded := testenv.Glob(t, "../../testdata/runs/wandb/*/*.wandb.gz")
	data, err := os.ReadFile(recorded[0])
	must(t, err)
	var printed string
	for step := range 50 {
		printed += fmt.Sprintf("iter %d: loss 2.%02d, time 900.00ms\n", step, 99-step)
	}
	const run = "wandb/run-20260302_100000-id7/"
	root := folder(t, map[string]string{
		run + "run-id7.wandb.gz":         string(data),
		run + "files/output.log":         printed,
		run + "files/wandb-summary.json": `{"loss": 1, "_step": 9, "_timestamp": 1770000100, "_runtime": 100}`,
		run + "logs/debug.log":           printed,
	})
	must(t, os.Symlink(filepath.Base(run), filepath.Join(root, "wandb/latest-run")))
	jobs := reader(root).Read().Jobs
	if len(jobs) != 1 || !slices.Equal(filesOf(jobs[0], root), []string{run + "run-id7.wandb.gz"}) {
		t.Errorf("got %s", describe(reader(root).Read(), root))
	}

	// Without the .wandb file, the summary dates the output.
	must(t, os.Remove(filepath.Join(root, run, "run-id7.wandb.gz")))
	jobs = reader(root).Read().Jobs
	if len(jobs) != 1 || len(jobs[0].Members) != 2 || ledgerOf(jobs[0]).Length() != 100*time.Second {
		t.Errorf("got %s", describe(reader(root).Read(), root))
	}
	if jobs = reader(filepath.Join(root, run, "files/output.log")).Read().Jobs; jobs[0].Name != filepath.Base(run) {
		t.Errorf("its output alone is called %s", jobs[0].Name)
	}
}

func TestAFollowedMLflowRunShowsItsNewStepsAndItsEnd(t *testing.T) {
	root := folder(t, map[string]string{
		"0/a1/meta.yaml":    "start_time: 1770000000000\nend_time: null\nstatus: 1\n",
		"0/a1/metrics/loss": "1770000010000 2 1\n1770000020000 1 2\n",
		"0/a1/params/lr":    "0.1",
	})
	following := reader(root)
	for _, c := range []struct {
		file, content string
		length        time.Duration
	}{
		{"params/seed", "1", 20 * time.Second},
		{"metrics/loss", "1770000010000 2 1\n1770000020000 1 2\n1770000030000 1 3\n", 30 * time.Second},
		{"meta.yaml", "start_time: 1770000000000\nend_time: 1770000035000\nstatus: 3\n", 35 * time.Second},
	} {
		must(t, os.WriteFile(filepath.Join(root, "0/a1", c.file), []byte(c.content), 0o600))
		contents := following.Poll()
		if len(contents.Jobs) != 1 || len(contents.Unused) != 0 {
			t.Fatalf("after %s: %d jobs; unused: %v", c.file, len(contents.Jobs), contents.Unused)
		}
		if got := ledgerOf(contents.Jobs[0]).Length().Round(time.Second); got != c.length {
			t.Errorf("after %s it has lasted %v, want %v", c.file, got, c.length)
		}
	}
}

func TestLLaMAFactorysLogAndItsTrainersStateAreOneRun(t *testing.T) {
	var log string
	var history []string
	for step := 10; step <= 100; step += 10 {
		loss := 2 - float64(step)/100
		log += fmt.Sprintf(`{"current_steps": %d, "total_steps": 100, "loss": %g, "elapsed_time": "0:%02d:00"}`+"\n",
			step, loss, step/10)
		history = append(history, fmt.Sprintf(`{"step": %d, "loss": %g}`, step, loss))
	}
	const state = `{"log_history": [%s]}`
	root := folder(t, map[string]string{
		"trainer_log.jsonl":                log,
		"trainer_state.json":               fmt.Sprintf(state, strings.Join(history, ",")+`, {"step": 100, "train_runtime": 601}`),
		"checkpoint-50/trainer_state.json": fmt.Sprintf(state, strings.Join(history[:5], ",")),
	})
	contents := reader(root).Read()
	if len(contents.Jobs) != 1 || len(contents.Jobs[0].Members) != 2 {
		t.Fatalf("got %s", describe(contents, root))
	}
	l := ledgerOf(contents.Jobs[0])
	if got := l.Timeline.Sum(l.Interval)[ledger.Productive]; (got - 10*time.Minute).Abs() > time.Second {
		t.Errorf("productive for %v", got)
	}
}
