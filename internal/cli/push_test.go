package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

func TestPushedLogsGiveTheLedgerOfReport(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	cases := testenv.Glob(t, "testdata/ledger/*.jsonl")
	runs := testenv.Glob(t, "testdata/runs/*")
	runs = slices.DeleteFunc(runs, func(path string) bool {
		return slices.Contains([]string{"console-lightning-rich", "kubernetes", "scripts", "systemds"}, filepath.Base(path))
	})
	stepless := file(t, "JobID|JobName|Submit|Start|End|State|AllocTRES\n7|idle|2026-01-01T00:00:00|2026-01-01T00:10:00|2026-01-01T02:00:00|COMPLETED|gres/gpu=8\n")
	for _, path := range slices.Concat(cases, runs, []string{example, stepless}) {
		t.Run(path, func(t *testing.T) {
			succeed(t, "push", path, "--server", server.url, "--label", "team=a,b=c")
			succeed(t, "push", path, "--server", server.url)
			for _, want := range reportJobs(t, path) {
				got := server.job(want)
				got.requireSameLedger(t, want)
				got.require(t, figures{"labels.team": "a,b=c", "goodput_percent": want["goodput_percent"]})
				route := "/api/v1/jobs/" + want["job"].(string)
				reportJob(t, file(t, server.get(route+"/events"))).requireSameLedger(t, want)
				server.delete(want["job"].(string))
			}
		})
	}
}

var midInterval = regexp.MustCompile(`(iteration|step:) \d?[3-8]\b`)

// A line can change what earlier ones meant, so the server must end up with the last reading alone.
func TestPushingALogAsItGrowsGivesItsFinalLedger(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	for name, f := range simulate.Frameworks {
		t.Run(name, func(t *testing.T) {
			path, text := file(t, ""), ""
			whole := simulate.Printer{}.Appended(f, simulate.Play(simulate.Start, simulate.TwoKills), 5001)
			for line := range strings.Lines(whole) {
				// Lines of one step among others add nothing to the test.
				text += line
				if !midInterval.MatchString(line) {
					testenv.Must(t, os.WriteFile(path, []byte(text[:len(text)-3]), 0o600))
					chiphours("", "push", path, "--job", name, "--server", server.url)
				}
			}
			testenv.Must(t, os.WriteFile(path, []byte(text), 0o600))
			succeed(t, "push", path, "--job", name, "--server", server.url)
			want := reportJob(t, path, "--job", name)
			server.job(want).requireSameLedger(t, want)
		})
	}
}

func TestPushingAgainReplacesOnlyWhatTheSameFilesSaid(t *testing.T) {
	t.Parallel()
	server, attempts := newServer(t).start(), simulate.Play(simulate.Start, simulate.TwoKills)
	push := func(args ...string) { succeed(t, append([]string{"push", "--server", server.url}, args...)...) }
	log := func(attempts [][]simulate.Moment) string {
		return simulate.Printer{}.Appended(simulate.Frameworks["megatron"], attempts, 5001)
	}

	whole := file(t, log(attempts))
	push(whole)
	for _, zone := range []string{"UTC", "+02:00", "UTC"} {
		push(whole, "--job", "j", "--timezone", zone)
	}
	want := reportJob(t, whole, "--job", "j")
	server.job(want).require(t, truthOfTwoKills)
	if jobs := parseJobs(t, server.get("/api/v1/jobs")); len(jobs) != 1 || jobs[0]["end"] != want["end"] {
		t.Errorf("the server has %v", jobs)
	}

	overwritten := file(t, "")
	for i := range attempts {
		testenv.Must(t, os.WriteFile(overwritten, []byte(log(attempts[i:i+1])), 0o600))
		push(overwritten, "--job", "overwritten")
	}
	server.job(reportJob(t, whole, "--job", "overwritten")).require(t, truthOfTwoKills)

	two := file(t, steady("a", 8, 10, 9)+steady("b", 8, 10, 9))
	push(two)
	push(two, "--job", "a")
	server.job(reportJob(t, two, "--job", "b")).require(t, figures{"goodput_percent": 90})
}

func TestFollowResumesAfterAnOutageOnEitherSide(t *testing.T) {
	t.Parallel()
	server, logs := newServer(t), t.TempDir()
	follow := func() *testenv.Process {
		return testenv.Start(t, program(t, "push", logs, "--follow", "--one-job", "--job", "j", "--server", server.url))
	}
	attempts := simulate.Play(simulate.Start, simulate.TwoKills)
	write := func(i int) {
		text := simulate.Printer{}.Appended(simulate.Frameworks["megatron"], attempts[i:i+1], 5001+i)
		testenv.Must(t, os.WriteFile(filepath.Join(logs, fmt.Sprintf("slurm-%d.out", 5001+i)), []byte(text), 0o600))
	}
	caughtUp := func() {
		want := reportJob(t, logs, "--one-job", "--job", "j")
		testenv.Eventually(t, "the server has caught up", func() bool { return fmt.Sprint(server.job(want)["seconds"]) == fmt.Sprint(want["seconds"]) })
	}
	follower := follow()
	write(0)
	testenv.Eventually(t, "push finds the server down", func() bool { return strings.Contains(follower.Output(), "trying again") })
	server.start()
	caughtUp()

	follower.Stop(os.Kill)
	write(1)
	follower = follow()
	caughtUp()

	server.Stop(os.Kill)
	write(2)
	server.start()
	if how := follower.Stop(syscall.SIGTERM); how != "exit status 0" {
		t.Error(how)
	}
	server.job(reportJob(t, logs, "--one-job", "--job", "j")).require(t, truthOfTwoKills)
}

func TestPushGivesUpWithAReason(t *testing.T) {
	requireFailure(t, 2, "--server", "push", example)
	requireFailure(t, 2, "--label", "push", example, "--server", "http://127.0.0.1:1", "--label", "team")
	requireFailure(t, 1, "refused", "push", example, "--server", "http://"+testenv.FreeAddress(t), "--retry-for", "200ms")
}

func TestRunSendsItsJob(t *testing.T) {
	t.Parallel()
	server, log := newServer(t).start(), filepath.Join(t.TempDir(), "job.log")
	command := program(t, "run", "--job", "j", "--log", log, "--server", server.url, "--label", "team=t", "--", "sh", "-c", "echo hello; exit 3")
	if output, _ := command.CombinedOutput(); string(output) != "hello\n" || ending(command) != "exit status 3" {
		t.Errorf("%q, %s", output, ending(command))
	}
	server.job(reportJob(t, log)).require(t, figures{"cause": "error", "labels.team": "t"})
}

func TestUnknownGoodputIsNoLossInTheMetrics(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	log := file(t, fmt.Sprintf("JobID|JobName|Start|End|State|AllocTRES\n7|idle|%d|Unknown|RUNNING|gres/gpu=8\n", time.Now().Unix()-60))
	succeed(t, "push", log, "--server", server.url)
	metrics := server.get("/metrics")
	requireText(t, metrics, `chiphours_job_elapsed_seconds{`)
	if strings.Contains(metrics, "category=") || strings.Contains(metrics, "goodput_ratio{") {
		t.Error(metrics)
	}
	reportJob(t, file(t, succeed(t, "events", log))).require(t, figures{"goodput_percent": nil})
}

func TestLabelsReachAJobThatHasOnlyWorkers(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	succeed(t, "push", file(t, `{"chiphours": 1, "job": "j", "type": "worker_stats", "rank": 0, "stats": {"gc_seconds": 1}}`), "--server", server.url, "--label", "team=vision")
	requireText(t, server.get("/metrics"), `team="vision"`)
}

func TestTheReadersWarningsReachTheServer(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	log := file(t, "step,timestamp\n1,2026-01-01 02:00:10\n2,2026-01-01 02:00:20\n")
	requireText(t, chiphours("", "push", log, "--job=j", "--server", server.url).stderr, `events of ["j"]`)
	requireText(t, server.get("/api/v1/jobs/j"), "a step table shows no starts", "no time zone")
	succeed(t, "push", log, "--job=j", "--server", server.url, "--timezone=UTC")
	if job := server.get("/api/v1/jobs/j"); strings.Contains(job, "no time zone") {
		t.Error(job)
	}
}
