package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

// Each case is a folder of logs that was once misread. Its want.json has the flags, the figures, and a pattern that
// must never be printed. A case with no figures must be refused.
func TestLogCases(t *testing.T) { runCases(t, "testdata/cases/*") }

// These are cases too, but of real logs from public repositories, with model-labelled answers.
func TestPublicLogCases(t *testing.T) { runCases(t, testenv.Shared(t, "wild")) }

func runCases(t *testing.T, folders string) {
	t.Helper()
	for _, path := range testenv.Glob(t, filepath.Join(folders, "*", "want.json")) {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			answer := readJSON[struct {
				Args  []string
				Want  map[string]any
				Never string
			}](t, path)
			t.Chdir(filepath.Dir(path))
			r := chiphours("", append([]string{"report", "logs", "--format", "json"}, answer.Args...)...)
			if answer.Never != "" && regexp.MustCompile(answer.Never).MatchString(r.stdout+r.stderr) {
				t.Errorf("it says %q", answer.Never)
			}
			wantStatus := 0
			if answer.Want == nil {
				wantStatus = 1
			}
			if r.status != wantStatus {
				t.Fatalf("exit %d, want %d: %s", r.status, wantStatus, r.stderr)
			}
			for name, want := range answer.Want {
				if got := figureOf(parseJobs(t, r.stdout), name); !meets(got, want) {
					t.Errorf("%s is %v, want %v", name, got, want)
				}
			}
		})
	}
}

// figureOf sums a number over the jobs. Any other value is the first job's.
func figureOf(jobs []job, name string) any {
	if name == "jobs" {
		return float64(len(jobs))
	}
	var figure any
	for _, j := range jobs {
		value := j.at(name)
		if value == "(no such item)" {
			continue
		}
		number, isNumber := value.(float64)
		if sum, summing := figure.(float64); summing && isNumber {
			figure = sum + number
		} else if figure == nil || isNumber {
			figure = value
		}
	}
	return figure
}

// meets takes a number that must be met within 0.5, a range of numbers, a choice of texts, or a value.
func meets(got, want any) bool {
	if number, isNumber := want.(float64); isNumber {
		want = []any{number - 0.5, number + 0.5}
	}
	list, isList := want.([]any)
	if !isList {
		return got == want
	}
	low, isRange := list[0].(float64)
	if !isRange {
		return slices.Contains(list, got)
	}
	number, isNumber := got.(float64)
	return isNumber && low <= number && number <= list[1].(float64)
}

// realSlurm has what sacct says of each job: its GPUs, its seconds from each Start to End, and from each Eligible to Start.
var realSlurm = map[string]struct {
	gpus, held, queued float64
	cause              string
}{
	"requeued": {2, 22 + 36, 1 + 19, "requeued"}, "timelimit": {2, 73, 1, "time_limit"}, "cancelled": {2, 23, 0, "cancelled"},
	"usr1": {1, 40, 3, "error"}, "preempted": {16, 16 + 47, 0 + 9, "preemption"}, "nodefail": {8, 16 + 47, 1 + 23, "node_failure"},
}

func requireRealSlurm(t *testing.T, jobs []job) {
	t.Helper()
	found := 0
	for _, j := range jobs {
		if want, known := realSlurm[j["job"].(string)]; known {
			found++
			// sacct cuts its times to whole seconds, at each end of up to two allocations.
			hours := about{want.gpus * want.held / 3600, want.gpus * 2 / 3600}
			j.require(t, figures{"total_accelerator_hours": hours, "seconds.queue": want.queued, "attempts.0.cause": want.cause})
		}
	}
	if found != len(realSlurm) {
		t.Errorf("%d of the %d jobs were found", found, len(realSlurm))
	}
}

func TestRunsOnARealSlurm(t *testing.T) {
	jobs := reportJobs(t, "testdata/slurm")
	if len(jobs) != 7 {
		t.Errorf("%d jobs, want 7", len(jobs))
	}
	requireRealSlurm(t, jobs)
}

func TestLogsAndOverlappingDumpsPushedApart(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	for _, path := range testenv.Glob(t, "testdata/slurm/*.[lt]*") {
		succeed(t, "push", path, "--server", server.url)
	}
	jobs := parseJobs(t, server.get("/api/v1/jobs"))
	requireRealSlurm(t, jobs)
	if want := reportJobs(t, "testdata/slurm/sacct3.txt", "testdata/slurm/sacct-all.txt"); len(jobs) != len(want) {
		t.Errorf("the server has %d jobs, and Slurm ran %d", len(jobs), len(want))
	}
}

func TestNamesakesStayApartOnAServer(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	titan, attempts := simulate.Frameworks["old torchtitan"], simulate.Play(simulate.Start, simulate.TwoKills[:1])
	for i, cluster := range []string{"east", "west"} {
		log := simulate.Printer{Run: cluster}.Appended(titan, simulate.Play(simulate.Start.Add(time.Duration(i)*time.Hour), healthyRun), 0)
		succeed(t, "push", folder(t, map[string]string{"train.log": log}), "--server", server.url)
		// The same Slurm id, at the very same time.
		log = simulate.Printer{Run: "other " + cluster}.Appended(titan, attempts, 4711)
		succeed(t, "push", folder(t, map[string]string{"slurm-4711.out": log}), "--server", server.url, "--label", "cluster="+cluster)
	}
	jobs := parseJobs(t, server.get("/api/v1/jobs"))
	if len(jobs) != 4 {
		t.Fatalf("%d jobs, want 4", len(jobs))
	}
	for _, j := range jobs {
		parseJSON(t, server.get("/api/v1/jobs/"+j["id"].(string))).require(t, figures{"job": j["job"], "disruptions": 0})
		server.job(j).require(t, figures{"id": j["id"]})
	}
	if status, text := call(t.Context(), http.MethodGet, server.url+"/api/v1/jobs/train", ""); status != http.StatusConflict {
		t.Errorf("a name that two jobs were derived gives %d %s", status, text)
	}
}

func TestExplain(t *testing.T) {
	files := simulate.Printer{}.Files(simulate.Frameworks["megatron"], simulate.Play(simulate.Start, simulate.TwoKills), 5001)
	files["notes.txt"] = "hello\n"
	logs := folder(t, files)
	for _, format := range []string{"text", "markdown", "html", "json"} {
		requireText(t, succeed(t, "report", logs, "--explain", "--format", format),
			"5002.err", "it has the same Slurm id as", "it resumes from the checkpoint folder of", "notes.txt", "no line is in a known format")
	}
	if text := succeed(t, "report", logs); strings.Contains(text, "notes.txt") {
		t.Error(text)
	}
	requireFailure(t, 2, "--explain needs", "report", logs, "--explain", "--format", "csv")
}

func TestWhatCannotBeReadGetsAWarningInEveryFormat(t *testing.T) {
	log := simulate.Printer{}.Appended(simulate.Frameworks["megatron"], simulate.Play(simulate.Start, healthyRun), 1)
	logs := folder(t, map[string]string{"train.log": log, "long.log": strings.Repeat("x", 17<<20), "closed/train.log": log})
	testenv.Must(t, os.Symlink("gone.log", filepath.Join(logs, "dangling.log")))
	want := []string{"long.log", "dangling.log"}
	if os.Geteuid() != 0 { // root may enter anything
		testenv.Must(t, os.Chmod(filepath.Join(logs, "closed"), 0))
		defer os.Chmod(filepath.Join(logs, "closed"), 0o700) //nolint:errcheck,gosec // so that it can be removed
		want = append(want, "closed")
	}
	for _, format := range []string{"text", "json", "csv", "markdown", "html", "trace"} {
		r := chiphours("", "report", logs, "--format", format)
		for _, name := range want {
			if r.status != 0 || !strings.Contains(r.stderr, name+" cannot be read") {
				t.Errorf("%s: exit %d, and no warning of %s in %q", format, r.status, name, r.stderr)
			}
		}
	}
}

func TestOrdinaryOddities(t *testing.T) {
	titan := simulate.Frameworks["torchtitan"]
	log := simulate.Printer{}.Appended(titan, simulate.Play(simulate.Start, simulate.TwoKills), 5001)
	want := reportJob(t, file(t, log))
	settings := `{"job_start_time": 1778486400, "step": 0, "timestamp": "2026-05-11T08:00:00Z"}` + "\n"
	for name, text := range map[string]string{
		"a few NULs":     strings.Repeat("\x00", 100) + log,
		"many NULs":      strings.Repeat("\x00", 20<<20) + log,
		"JSON settings":  settings + log,
		"indented JSON":  "{\n  \"job_start_time\": 1778486400,\n  \"lr\": 0.1\n}\n" + log,
		"a 15 MB line":   strings.Repeat("\x1b[0mx ", 15<<20/6) + "\n" + log,
		"long settings":  `{"vocabulary": "` + strings.Repeat("a ", 100<<10) + `"}` + "\n" + log,
		"a table inside": "step,timestamp\n1,1778486400\n" + log,
	} {
		t.Run(name, func(t *testing.T) { reportJob(t, file(t, text)).requireSameLedger(t, want) })
	}

	t.Run("a clock set back", func(t *testing.T) {
		attempts := simulate.Play(simulate.Start, healthyRun)
		want := reportJob(t, file(t, simulate.Printer{}.Appended(titan, attempts, 1)))
		for i := 70; i < len(attempts[0]); i++ {
			attempts[0][i].At = attempts[0][i].At.Add(-10 * time.Minute)
		}
		reportJob(t, file(t, simulate.Printer{}.Appended(titan, attempts, 1))).requireSameLedger(t, want)
	})

	t.Run("a restart in the repeated hour", func(t *testing.T) {
		zurich, err := time.LoadLocation("Europe/Zurich")
		testenv.Must(t, err)
		// The second attempt begins at 02:04, the second time round.
		attempts := simulate.Play(time.Date(2026, 10, 25, 0, 45, 0, 0, time.UTC), simulate.TwoKills)
		want := reportJob(t, file(t, simulate.Printer{}.Appended(titan, attempts, 5001)))
		local := simulate.Printer{Zone: zurich}
		reportJob(t, file(t, local.Appended(titan, attempts, 5001)), "--timezone", "Europe/Zurich").requireSameLedger(t, want)
		apart := folder(t, local.Files(titan, attempts, 5001))
		reportJob(t, apart, "--timezone", "Europe/Zurich").requireSameLedger(t, want)
		reportJob(t, apart).require(t, figures{"total_seconds": want["total_seconds"], "goodput_percent": want["goodput_percent"]})
	})
}

func TestAProgramThatPrintedOnlyItsStartStillHeldItsAccelerators(t *testing.T) {
	filler := strings.Repeat("  some_setting .......... 1\n", 200)
	log := "START TIME: Mon May 11 08:00:00 CEST 2026\n" + filler + "using world size: 4, data-parallel size: 4\n" + filler +
		"END TIME: Mon May 11 08:30:00 CEST 2026\n"
	reportJob(t, file(t, log)).require(t, figures{"goodput_percent": nil, "total_accelerator_hours": 2})
}

func TestAnExportJoinsItsOwnJobAndNoOther(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	files := map[string]string{"sacct.txt": "JobID|JobName|Start|End|State|AllocTRES\n7|idle|2026-01-01T00:10:00|2026-01-01T02:00:00|COMPLETED|gres/gpu=8\n"}
	for _, run := range []string{"a", "b"} {
		files[run+"/train.log"] = simulate.Printer{Run: run}.Appended(simulate.Frameworks["old torchtitan"], simulate.Play(simulate.Start, healthyRun), 0)
	}
	logs := folder(t, files)
	for name := range files {
		succeed(t, "push", filepath.Join(logs, name), "--server", server.url)
	}
	before, exports := parseJobs(t, server.get("/api/v1/jobs")), map[string]string{}
	for _, j := range before {
		exports[j["id"].(string)+".jsonl"] = server.get("/api/v1/jobs/" + j["id"].(string) + "/events")
	}
	backup := folder(t, exports)
	succeed(t, "push", backup, "--server", server.url)
	if after, alone := parseJobs(t, server.get("/api/v1/jobs")), reportJobs(t, backup); len(before) != 3 || len(after) != 3 || len(alone) != 3 {
		t.Fatalf("%d jobs became %d, and their exports are %d", len(before), len(after), len(alone))
	}
	for _, want := range before {
		parseJSON(t, server.get("/api/v1/jobs/"+want["id"].(string))).requireSameLedger(t, want)
	}
}

func TestEachRunInALogKeepsItsOwnLabels(t *testing.T) {
	t.Parallel()
	server, work := newServer(t).start(), t.TempDir()
	for _, team := range []string{"a", "b"} {
		command := program(t, "run", "--server", server.url, "--label", "team="+team, "--", "true")
		command.Dir = work
		testenv.Must(t, command.Run())
	}
	for _, team := range []string{"a", "b"} {
		if jobs := parseJobs(t, server.get("/api/v1/jobs?label=team="+team)); len(jobs) != 1 {
			t.Errorf("team %s has %d jobs", team, len(jobs))
		}
	}
}

func TestEachClustersDumpGoesToItsOwnLogs(t *testing.T) {
	files := map[string]string{}
	for cluster, gpus := range map[string]int{"east": 8, "west": 64} {
		attempts := simulate.Play(simulate.Start, healthyRun)
		files[cluster+"/slurm-100.out"] = simulate.Printer{Run: cluster}.Appended(simulate.Frameworks["torchtitan"], attempts, 100)
		files[cluster+"/sacct.txt"] = fmt.Sprintf("JobID|Cluster|Start|End|State|AllocTRES\n100|%s|2026-05-11T08:00:00|2026-05-11T08:30:00|COMPLETED|gres/gpu=%d\n", cluster, gpus)
	}
	asJSON(t, "report", folder(t, files)).require(t, figures{"fleet.jobs": 2, "fleet.total_accelerator_hours": (8 + 64) / 2})
}

func TestAJobThatLeftOnlyAnErrorHasItsRecordsHours(t *testing.T) {
	logs := folder(t, map[string]string{
		"train.log":       simulate.Printer{}.Appended(simulate.Frameworks["torchtitan"], simulate.Play(simulate.Start, healthyRun), 1),
		"slurm-500_1.out": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n",
		"sacct.txt":       "JobID|Start|End|State|AllocTRES\n500_1|2026-05-12T08:00:00|2026-05-12T08:30:00|FAILED|gres/gpu=8\n",
	})
	asJSON(t, "report", logs).require(t, figures{"fleet.unknown_goodput_accelerator_hours": 4, "jobs.1.cause": "out_of_memory"})
}

func TestATestAfterTrainingIsNoRestart(t *testing.T) {
	trained := simulate.Play(simulate.Start, healthyRun)[0]
	tested := simulate.Play(simulate.Start.Add(time.Hour), []simulate.Attempt{{Last: 1}})[0]
	logs := folder(t, map[string]string{
		"events.out.tfevents.1": simulate.EventFile(trained, 1, "train_loss", "epoch"), "events.out.tfevents.2": simulate.EventFile(tested, 1, "test_acc", "epoch"),
	})
	asJSON(t, "report", logs).require(t, figures{"jobs.0.disruptions": 0, "jobs.1": "(no such item)", "unused_files.0.reason": "it has only the scalars of an evaluation or a monitor"})
}
