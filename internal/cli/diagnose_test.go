package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// diagnosed returns a line for each failure: its kind, ranks and nodes.
func diagnosed(t *testing.T, paths ...string) string {
	t.Helper()
	var diagnosis struct {
		Failures []struct {
			Kind  string
			Ranks []int
			Nodes []string
		}
	}
	output := succeed(t, append([]string{"diagnose", "--format", "json"}, paths...)...)
	if err := json.Unmarshal([]byte(output), &diagnosis); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, f := range diagnosis.Failures {
		lines = append(lines, fmt.Sprint(f.Kind, " ", f.Ranks, " ", f.Nodes))
	}
	return strings.Join(lines, "\n")
}

// titanSteps returns a launch of 8 GPUs that takes 10 s a step from 10:00.
func titanSteps(from, to int) string {
	start := time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
	line := func(step int, text string) string {
		return "[titan] " + start.Add(time.Duration(step)*10*time.Second).Format("2006-01-02 15:04:05,000") + " - root - INFO - " + text + "\n"
	}
	var log string
	if from == 1 {
		log = line(0, "Starting job: Llama") + line(0, "Building 1-D device mesh with ['dp_shard'], [8]") + line(0, "Training starts at step 1")
	}
	for step := from; step <= to; step++ {
		log += line(step, fmt.Sprintf("step: %d  loss: %.4f  memory: 41.20GiB(52.10%%)", step, 9-float64(step)/100))
	}
	return log
}

// fromRanks prints a line once for each rank.
func fromRanks(line string, ranks ...int) (text string) {
	for _, rank := range ranks {
		text += fmt.Sprintf("[rank%d]: %s\n", rank, line)
	}
	return text
}

const (
	timedOut    = "[E302 10:15:00.000000000 ProcessGroupNCCL.cpp:632] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE)"
	peerLost    = "torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error"
	outOfMemory = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
	traceback   = "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\n    main()\n"
	summary     = "Root Cause (first observed failure):\n[0]:\n  time      : 2026-03-02_10:05:03\n  host      : gpu7.example.org\n" +
		"  rank      : 13 (local_rank: 5)\n  exitcode  : %d (pid: 77)\n"
	lateLimit = "slurmstepd: error: *** JOB 4410 ON gpu1 CANCELLED AT 2026-03-02T14:00:00 DUE TO TIME LIMIT ***\n"
	limit     = "slurmstepd: error: *** JOB 4410 ON gpu1 CANCELLED AT 2026-03-02T10:05:04 DUE TO TIME LIMIT ***\n"
)

func TestTheFirstCauseAndItsCulprits(t *testing.T) {
	steps := titanSteps(1, 30)
	everyRank := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for name, c := range map[string]struct{ after, want string }{
		"a cause among its symptoms": {fromRanks(peerLost, 0, 1) + fromRanks(outOfMemory, 6) + fromRanks(timedOut, 2), "gpu_out_of_memory [6] []"},
		"a cause on every rank":      {fromRanks(outOfMemory, everyRank...), "gpu_out_of_memory [] []"},
		"two exceptions":             {fromRanks("KeyError: 'text'", 4) + fromRanks("RuntimeError: barrier failed", 1), "exception [4] []"},
		"one silent rank":            {fromRanks(timedOut, 0, 1, 2, 3, 4, 6, 7), "hang [5] []"},
		"many silent ranks":          {fromRanks(timedOut, 0, 3), "hang [] []"},
		"every rank waits":           {fromRanks(timedOut, everyRank...), "hang [] []"},
		"errors after a timeout":     {fromRanks(timedOut, 0, 3) + fromRanks("RuntimeError: CUDA error: unspecified launch failure", 3), "hang [] []"},
		"hardware after a timeout":   {fromRanks(timedOut, 0) + fromRanks("RuntimeError: CUDA error: uncorrectable ECC error encountered", 2), "hardware [2] []"},
		"a network error":            {fromRanks("NCCL WARN NET/IB: Got completion from peer 10.0.0.2<5> with status=12", 1), "network [] []"},
		"a segfault":                 {fmt.Sprintf(summary, -11), "segfault [13] [gpu7]"},
		"a kill":                     {fromRanks(peerLost, 8, 9) + fmt.Sprintf(summary, -9), "unknown [13] [gpu7]"},
		"a kill on another node":     {fromRanks(peerLost, 12, 14) + "failed (exitcode: -9) local_rank: 5 (pid: 7) of binary: python\n", "unknown [] []"},
		"a kill for memory": {"0: slurmstepd: error: Detected 1 oom_kill event in StepId=4410.0.\nsrun: error: gpu4: task 3: Out Of Memory\n",
			"host_out_of_memory [] [gpu4]"},
		"a failed node": {"srun: error: Node failure on gpu9\n0: slurmstepd: error: *** JOB 4410 ON gpu1 CANCELLED AT 2026-03-02T10:09:00 DUE TO NODE FAILURE ***\n",
			"hardware [] [gpu9]"},
		"a gradient":             {"RuntimeError: Rank 3, node gpu2, device 3, iteration 31: Unexpected result nan (message='found NaN in local grad norm')\n", "numerical [3] [gpu2]"},
		"a full disk":            {traceback + "OSError: [Errno 28] No space left on device\n", "storage [] []"},
		"Ctrl-C":                 {traceback + "KeyboardInterrupt\n" + traceback + "BrokenPipeError: [Errno 32] Broken pipe\n", "cancelled [] []"},
		"a crash that holds on":  {fromRanks("KeyError: 'text'", 5) + lateLimit, "exception [5] []"},
		"a silent hang":          {lateLimit, "hang [] []"},
		"the time limit":         {limit + traceback + "RuntimeError: DataLoader worker (pid 7) is killed by signal: Terminated.\n", "time_limit [] []"},
		"a traceback, then more": {traceback + "ConnectionError: tracker\n" + titanSteps(31, 40), ""},
		"memory, then more":      {fromRanks(outOfMemory, 1) + titanSteps(31, 40), ""},
		"an ignored exception":   {"Exception ignored in: <function _Loader.__del__>\n" + traceback + "AssertionError: can only test a child process\n", ""},
		"look-alikes":            {"UserWarning: this is deprecated\nNCCL INFO non-fatal async event\n number of nan iterations:   0 |\n    except ValueError:\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := diagnosed(t, file(t, steps+c.after)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRealTorchrunFailures(t *testing.T) {
	for fault, want := range map[string]string{"hang": "hang [3]", "kill": "unknown [1]", "raise": "exception [2]", "none": ""} {
		got, _, _ := strings.Cut(diagnosed(t, "testdata/runs/torchrun-"+fault), "] ")
		if strings.TrimSuffix(want, "]") != got {
			t.Errorf("%s: got %q, want %q", fault, got, want)
		}
	}
}

func TestEachKindOfFileCanShowTheCause(t *testing.T) {
	const record = "JobID|JobName|Submit|Start|End|State|NodeList|FailedNode|AllocTRES\n" +
		"4410|llama|2026-03-02T09:00:00|2026-03-02T09:59:50|2026-03-02T10:15:10|%s|gpu[01-02,07]|%s|gres/gpu=8\n"
	xid := func(clock, node string) string {
		return "2026-03-02T" + clock + " " + node + " kernel: NVRM: Xid (PCI:0000:3b:00): 79, pid=7, GPU has fallen off the bus.\n"
	}
	hung := titanSteps(1, 30) + fromRanks(timedOut, 0, 3)
	failed := fmt.Sprintf(record, "FAILED", "")
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"standard error":     {map[string]string{"4410.out": titanSteps(1, 30), "4410.err": fromRanks("KeyError: 1", 2), "sacct.txt": failed}, "exception [2] []"},
		"the scheduler":      {map[string]string{"4410.out": hung, "sacct.txt": fmt.Sprintf(record, "NODE_FAIL", "gpu02")}, "hardware [] [gpu02]"},
		"a kernel":           {map[string]string{"4410.out": hung, "sacct.txt": failed, "kern.log": xid("10:05:04", "gpu07")}, "hardware [] [gpu07]"},
		"another's kernel":   {map[string]string{"4410.out": hung, "sacct.txt": failed, "kern.log": xid("10:05:04", "gpu03")}, "hang [] []"},
		"a kernel, too soon": {map[string]string{"4410.out": hung, "sacct.txt": failed, "kern.log": xid("10:01:00", "gpu07")}, "hang [] []"},
		"a kernel alone":     {map[string]string{"kern.log": xid("10:05:04", "gpu07")}, "hardware [] [gpu07]"},
		"a lone traceback":   {map[string]string{"paste.txt": traceback + "ValueError: too many values\n"}, "exception [] []"},
		"a lone line":        {map[string]string{"paste.txt": outOfMemory}, "gpu_out_of_memory [] []"},
		"a file for each rank": {map[string]string{"rank0.log": timedOut, "rank1.log": timedOut, "rank2.log": "Segmentation fault", "rank3.log": timedOut},
			"segfault [2] []"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := diagnosed(t, folder(t, c.files)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDumpsNameTheRanksThatStopped(t *testing.T) {
	dumps := "testdata/captures/torch-2.16.0-flight-recorder/pickle"
	if got := diagnosed(t, dumps); got != "hang [2] []" {
		t.Errorf("got %q", got)
	}
	if text := succeed(t, "diagnose", filepath.Join(dumps, "rank_0"), filepath.Join(dumps, "rank_1")); !strings.Contains(text, "partial") {
		t.Errorf("two of four dumps give %s", text)
	}
}

func TestADiagnosisQuotesNoSecrets(t *testing.T) {
	for _, line := range []string{
		"HTTPError: 401 for url: https://ci:%s@example.org/model", "HTTPError: 403 for https://example.org/a?sv=1&sig=%s&b=2",
		"ValueError: bad config {'api_key': '%s'}", "AuthError: Authorization: Bearer %s", "OSError: invalid hf_%s",
		"RuntimeError: ['python', '--wandb-key', '%s'] failed", "KeyError: AWS_SECRET_ACCESS_KEY=%s",
	} {
		const secret = "Zq8vLm2Rt9Xw4Kp7"
		path := file(t, titanSteps(1, 5)+fmt.Sprintf(line, secret)+"\n")
		for _, command := range [][]string{{"diagnose"}, {"report", "--format", "json"}, {"events"}} {
			name, _, _ := strings.Cut(line, ":")
			if text := succeed(t, append(command, path)...); strings.Contains(text, secret) || strings.Contains(text, name+":") != (command[0] == "diagnose") {
				t.Errorf("%s of %q gives %s", command[0], line, text)
			}
		}
	}
}

func TestAFailureSaysWhatItCost(t *testing.T) {
	reportJob(t, file(t, titanSteps(1, 30)+fromRanks("KeyError: 'text'", 5)+lateLimit)).require(t, figures{
		"attempts.0.failure.line": 34, "attempts.0.failure.retry": "no", "attempts.0.cause": "time_limit",
		"attempts.0.failure.lost_seconds": 14100, "attempts.0.failure.lost_accelerator_hours": 8 * 14100.0 / 3600,
	})
}

func TestUsersAddCluesOfTheirOwn(t *testing.T) {
	profile := file(t, `{name: site, companion: true, rules: [{event: clue, sign: storage, match: 'scratch gone on (?P<node>\w+)'}]}`)
	log := file(t, "10:00:01 step 1 loss 3.2\n10:00:02 step 2 loss 3.1\n10:00:03 step 3 loss 3.0\n10:00:04 step 4 loss 2.9\nscratch gone on gpu3\n")
	if got := diagnosed(t, log, "--profile", profile); got != "storage [] [gpu3]" {
		t.Errorf("got %q", got)
	}
	reportJob(t, log, "--profile", profile).require(t, figures{"productive_steps": 4})
}

func TestAJobsLastFailureCostsItsUnsavedStepsToo(t *testing.T) {
	// 64 accelerators stood for 19m 16s after the last step, and 10 minutes of steps were never saved.
	diagnosis := asJSON(t, "diagnose", "examples/cluster-month/sacct.txt", "examples/cluster-month/logs/slurm-1320.out", "--job", "train-llm-1320")
	diagnosis.require(t, figures{"failures.0.lost_accelerator_hours": about{64 * (19*60 + 16 + 600) / 3600.0, 0.01}})
}

func TestDiagnoseSaysWhyADumpWasLeftOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rank_0")
	tooDeep := "\x80\x02}X\x09\x00\x00\x00pg_config]" + strings.Repeat("(]", 40)
	if err := os.WriteFile(path, []byte(tooDeep), 0o600); err != nil {
		t.Fatal(err)
	}
	if r := chiphours("", "diagnose", path); !strings.Contains(r.stderr, "nested deeper than the limit of 32") {
		t.Error(r)
	}
}
