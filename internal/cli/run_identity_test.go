package cli_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

// trainScript prints the steps from $1 to $2 and ends, with status $3, when its input does.
const trainScript = `echo ready
for n in $(seq $1 $2); do sleep 0.01; echo " iteration $n/ 99 | elapsed time per iteration (ms): 10.0 |"; done
cat
exit ${3:-0}`

// unnamedRun is chiphours run on the folder's train.sh, with no --job and no --log.
func unnamedRun(t *testing.T, dir, arguments string, variables ...string) *exec.Cmd {
	t.Helper()
	command := program(t, append([]string{"run", "--", "sh", "train.sh"}, strings.Fields(arguments)...)...)
	command.Dir = dir
	command.Env = append(command.Env, variables...)
	return command
}

// startsIn counts the runs that have begun to write to each log.
func startsIn(t *testing.T, dir string) (counts map[string]int, total int) {
	counts = map[string]int{}
	logs, _ := filepath.Glob(dir + "/*.chiphours.log")
	for _, log := range logs {
		n := strings.Count(read(t, log), "chiphours-run v1 start")
		counts[strings.TrimSuffix(filepath.Base(log), ".chiphours.log")] = n
		total += n
	}
	return counts, total
}

// awaitStarts waits for as many starts as are wanted in all, and then requires them to be in the right logs.
func awaitStarts(t *testing.T, dir string, want map[string]int) {
	t.Helper()
	wantTotal := 0
	for _, n := range want {
		wantTotal += n
	}
	testenv.Eventually(t, "the runs have started", func() bool {
		_, total := startsIn(t, dir)
		return total >= wantTotal
	})
	if got, _ := startsIn(t, dir); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("the logs hold %v starts, want %v", got, want)
	}
}

// finish lets the runs end, and returns what they printed on standard error.
func finish(t *testing.T, runs ...piped) (stderr string) {
	t.Helper()
	for _, run := range runs {
		testenv.Must(t, run.stdin.Close())
		testenv.Must(t, run.Wait())
		text, _ := io.ReadAll(run.stderr)
		stderr += string(text)
	}
	return stderr
}

func TestUnrelatedRunsAtOnceTakeALogEach(t *testing.T) {
	dir := folder(t, map[string]string{"train.sh": trainScript})
	var runs []piped
	for range 4 {
		runs = append(runs, startPiped(t, unnamedRun(t, dir, "1 2")))
	}
	awaitStarts(t, dir, map[string]int{"train": 1, "train-2": 1, "train-3": 1, "train-4": 1})
	stderr := finish(t, runs...)
	requireText(t, stderr, "train-2.chiphours.log", "train-3.chiphours.log", "train-4.chiphours.log")
	if strings.Count(stderr, "\n") != 3 {
		t.Error(stderr)
	}

	if stderr := finish(t, startPiped(t, unnamedRun(t, dir, "1 2"))); stderr != "" {
		t.Error(stderr)
	}
	awaitStarts(t, dir, map[string]int{"train": 2, "train-2": 1, "train-3": 1, "train-4": 1})
}

func TestTheTasksOfASlurmJobShareALog(t *testing.T) {
	dir := folder(t, map[string]string{"train.sh": trainScript})
	task := func(job, rank int) piped {
		id := fmt.Sprint("SLURM_JOB_ID=", job)
		return startPiped(t, unnamedRun(t, dir, "1 2", id, "SLURM_STEP_NUM_TASKS=3", fmt.Sprint("SLURM_PROCID=", rank)))
	}
	first := []piped{task(7, 0), task(7, 1), task(7, 2)}
	awaitStarts(t, dir, map[string]int{"train": 3})
	second := []piped{task(8, 0), task(8, 1)}
	awaitStarts(t, dir, map[string]int{"train": 3, "train-2": 2})
	finish(t, first...)
	// A late task joins its fellows, though the first log is free by now.
	second = append(second, task(8, 2))
	awaitStarts(t, dir, map[string]int{"train": 3, "train-2": 3})
	if stderr := finish(t, second...); strings.Count(stderr, "\n") != 1 {
		t.Error(stderr)
	}
}

func requireSteps(t *testing.T, jobs []job, want ...float64) {
	t.Helper()
	var got []float64
	for _, j := range jobs {
		steps, _ := j["productive_steps"].(float64)
		got = append(got, steps)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the jobs have %v steps, want %v", got, want)
	}
}

func TestTwoRunsOfOneScriptAtOnceAreTwoJobs(t *testing.T) {
	dir := folder(t, map[string]string{"train.sh": trainScript})
	server := newServer(t).start()
	one := startPiped(t, unnamedRun(t, dir, "1 10", "CHIPHOURS_SERVER="+server.url))
	other := startPiped(t, unnamedRun(t, dir, "1 20", "CHIPHOURS_SERVER="+server.url))
	awaitStarts(t, dir, map[string]int{"train": 1, "train-2": 1})
	finish(t, one, other)
	requireSteps(t, reportJobs(t, dir), 10, 20)
	requireSteps(t, parseJobs(t, server.get("/api/v1/jobs")), 10, 20)
}

func TestAResumedRunWithADerivedNameIsOneJob(t *testing.T) {
	dir := folder(t, map[string]string{"train.sh": trainScript})
	server := newServer(t).start()
	_ = unnamedRun(t, dir, "1 12 1", "CHIPHOURS_SERVER="+server.url).Run()
	testenv.Must(t, unnamedRun(t, dir, "11 20", "CHIPHOURS_SERVER="+server.url).Run())
	reportJob(t, dir).require(t, figures{"job": "train", "productive_steps": 20, "disruptions": 1})
	requireSteps(t, parseJobs(t, server.get("/api/v1/jobs")), 20)
}

func TestRunningAFinishedScriptAgainIsNoNextEpoch(t *testing.T) {
	for name, c := range map[string]struct {
		line   string
		epochs int
	}{
		"no epochs":          {"step %[2]d/30 loss %.3[3]f", 1},
		"one named epoch":    {"epoch %d step %d/30 loss %.3f", 1},
		"two named epochs":   {"epoch %d step %d/30 loss %.3f", 2},
		"two unnamed epochs": {"step %[2]d/30 loss %.3[3]f", 2},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			now := time.Date(2026, 5, 4, 9, 0, 0, 0, time.UTC)
			after := func(wait time.Duration, line string) {
				now = now.Add(wait)
				fmt.Fprintln(&log, now.Format("2006-01-02T15:04:05.000000Z"), line)
			}
			for _, launch := range []string{"FIRST", "SECOND"} {
				after(time.Hour, "chiphours-run v1 start launch="+launch+" derived=1 job=train")
				for n := range 30 * c.epochs {
					after(time.Second, "stdout F "+fmt.Sprintf(c.line, n/30+1, n%30+1, 10/float64(n+3)))
				}
				after(0, "chiphours-run v1 exit status=0")
			}
			jobs := reportJobs(t, file(t, log.String()))
			if len(jobs) != 2 {
				t.Fatalf("%d jobs, want 2", len(jobs))
			}
			for _, j := range jobs {
				j.require(t, figures{"total_seconds": 30 * c.epochs, "max_productive_step": 30 * c.epochs, "disruptions": 0})
			}
		})
	}
}
