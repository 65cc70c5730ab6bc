package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

// supervised is chiphours run on a Python script, in a folder of its own and with a webhook.
type supervised struct {
	*testenv.Process
	folder, log string

	mutex   sync.Mutex
	notices []map[string]any
}

// prelude gives a script train(first, last), and the number of its attempt from 0.
const prelude = `import os, signal, subprocess, sys, time
attempt = int(os.environ.get("CHIPHOURS_RESTART_COUNT", 0))
def train(first, last, loss=3.1):
    for step in range(first, last + 1):
        time.sleep(0.01)
        print(f"update {step} of 200 | nll {loss - step / 100:.2f}")
def wait_for_peers():
    while True:
        print("heartbeat", time.time())
        time.sleep(0.05)
`

func supervise(t *testing.T, script string, flags ...string) *supervised {
	t.Helper()
	s := &supervised{folder: t.TempDir()}
	s.log = filepath.Join(s.folder, "train.chiphours.log")
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice map[string]any
		if err := json.NewDecoder(r.Body).Decode(&notice); err != nil {
			t.Error(err)
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.notices = append(s.notices, notice)
	}))
	t.Cleanup(hook.Close)
	testenv.Must(t, os.WriteFile(filepath.Join(s.folder, "train.py"), []byte(prelude+script), 0o600))
	command := program(t, slices.Concat([]string{"run", "--notify", hook.URL}, flags, []string{"--", "python3", "train.py"})...)
	command.Dir = s.folder
	command.Env = append(command.Env, "CHIPHOURS_ACCELERATORS=6", "MY_TOKEN=a-secret-of-some-length")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.Process = testenv.Start(t, command)
	return s
}

// requireEnd waits for the exit.
func (s *supervised) requireEnd(t *testing.T, status, events string) {
	t.Helper()
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = syscall.Kill(-s.Cmd.Process.Pid, syscall.SIGKILL) })
	defer giveUp.Stop()
	_ = s.Wait()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var told []string
	for _, notice := range s.notices {
		told = append(told, notice["event"].(string))
	}
	if got := strings.Join(told, " "); ending(s.Cmd) != status || got != events {
		t.Fatalf("%s after the notices %q, want %s after %q", ending(s.Cmd), got, status, events)
	}
}

func (s *supervised) awaitOutput(t *testing.T, text string) {
	t.Helper()
	testenv.Eventually(t, "it prints "+text, func() bool { return testenv.Says(s.Output(), text) })
}

func TestAHangIsNamedStoppedAndRestarted(t *testing.T) {
	t.Parallel()
	s := supervise(t, `
if attempt:
    train(21, 60)
    sys.exit()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
open("orphan", "w").write(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))
train(1, 30)
wait_for_peers()
`, "--hang-after", "2s", "--grace", "0.2s", "--restarts", "3")
	s.requireEnd(t, "exit status 0", "hang restart end")
	hang := s.notices[0]
	if hang["function"] != "wait_for_peers" || !strings.Contains(hang["text"].(string), "wait_for_peers (train.py:") || hang["step"] != 30.0 {
		t.Errorf("the notice is %v", hang)
	}
	stacks, _ := filepath.Glob(filepath.Join(s.folder, "train.chiphours.hangs", "*", "stacks.txt"))
	if len(stacks) != 1 || !strings.Contains(read(t, stacks[0]), "wait_for_peers") {
		t.Errorf("the stacks are in %v", stacks)
	}
	orphan, _ := strconv.Atoi(read(t, filepath.Join(s.folder, "orphan")))
	testenv.Eventually(t, "the orphan is gone", func() bool { return syscall.Kill(orphan, 0) != nil })
	reportJob(t, s.log).require(t, figures{
		"state": "completed", "productive_steps": 60, "steps_redone": 10,
		"attempts.0.failure.kind": "hang", "attempts.1.failure": nil, "supervision.hangs_caught": 1,
	})
}

func TestAJobThatAlwaysHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	s := supervise(t, `
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
train(1, 30)
wait_for_peers()
`, "--hang-after", "2s", "--restarts", "1")
	s.requireEnd(t, "exit status 124", "hang restart hang giving_up end")
}

func TestARankThatCrashedWhileOthersLingerIsTheCause(t *testing.T) {
	t.Parallel()
	s := supervise(t, `
train(1, 30)
subprocess.run([sys.executable, "-c", "raise KeyError('x')"])
wait_for_peers()
`, "--hang-after", "2s")
	s.requireEnd(t, "signal: terminated", "hang end")
	reportJob(t, s.log).require(t, figures{"attempts.0.failure.kind": "exception", "supervision.hangs_caught": 1})
}

func TestAHealthyJobIsNotStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, events string }{
		"a slow start":      {"time.sleep(4); train(1, 30)", "end"},
		"an announced save": {"train(1, 30); print('saving a checkpoint', file=sys.stderr); time.sleep(4); train(31, 40)", "end"},
		"writing files": {`
train(1, 30)
for _ in range(80):
    open("part", "wb").write(bytes(100_000))
    time.sleep(0.05)
train(31, 40)`, "end"},
		"no steps":        {"for _ in range(80): print('working'); time.sleep(0.05)", "end"},
		"after its steps": {"train(171, 200); time.sleep(4)", "end"},
		"a stopped command": {`
train(1, 30)
subprocess.Popen(f"sleep 4; kill -CONT {os.getpid()}", shell=True, executable="bash")
os.kill(os.getpid(), signal.SIGSTOP)
train(31, 40)`, "end"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			supervise(t, c.script, "--hang-after", "1.5s", "--restarts", "1").requireEnd(t, "exit status 0", c.events)
		})
	}
}

func TestWithoutTheFlagAHangIsOnlyReported(t *testing.T) {
	t.Parallel()
	s := supervise(t, "train(1, 30); wait_for_peers()", "--restarts", "2")
	s.awaitOutput(t, "heartbeat")
	testenv.Must(t, s.Cmd.Process.Signal(syscall.SIGTERM))
	s.requireEnd(t, "signal: terminated", "failure end")
}

func TestWhatIsRestarted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, status, events string }{
		"a bug":       {"train(1, 20); raise ValueError(os.environ['MY_TOKEN'])", "exit status 1", "failure restart failure giving_up end"},
		"a lost rank": {"train(1, 20 + attempt); attempt or os.kill(os.getpid(), 9)", "exit status 0", "failure restart end"},
		"a full disk": {"train(1, 20); raise OSError(28, 'No space left on device')", "exit status 1", "failure giving_up end"},
		"a stop":      {"train(1, 20); os.kill(os.getpid(), 15)", "signal: terminated", "failure end"},
		"divergence":  {"train(1, 40); train(41, 80, float('nan'))", "exit status 0", "divergence end"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := supervise(t, c.script, "--restarts", "5")
			s.requireEnd(t, c.status, c.events)
			if told, _ := json.Marshal(s.notices); strings.Contains(string(told)+read(t, s.log), "a-secret") {
				t.Error("a secret is in the notices or the log")
			}
		})
	}
}

func TestTheRecordersStepsAreProgress(t *testing.T) {
	t.Parallel()
	python, err := filepath.Abs("python")
	testenv.Must(t, err)
	s := supervise(t, `
sys.path.insert(0, `+strconv.Quote(python)+`)
import chiphours
with chiphours.Job("a name of its own") as job:
    for step in range(1, 101):
        job.step(step)
        time.sleep(0.06)
    wait_for_peers()
`, "--hang-after", "4s")
	s.requireEnd(t, "signal: terminated", "hang end")
	if step := s.notices[0]["step"]; step != 100.0 {
		t.Errorf("it was stopped after step %v", step)
	}
}
