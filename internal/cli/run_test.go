package cli_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chiphours/internal/testenv"
)

// wrapped returns chiphours run, as a process of its own, on a shell script.
func wrapped(t *testing.T, log, script string) *exec.Cmd {
	t.Helper()
	command := program(t, "run", "--job", "my job", "--log", log, "--", "sh", "-c", script)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

func ending(command *exec.Cmd) string { return command.ProcessState.String() }

func TestRunPassesEverythingThrough(t *testing.T) {
	log := filepath.Join(t.TempDir(), "new", "job.log")
	input := "a\r\n\x00\xff\x1b[31m" + strings.Repeat("long", 1<<20) + "\rno newline"
	command := wrapped(t, log, `cat; printf 'unbuffered=%s' "$PYTHONUNBUFFERED" >&2; exit 7`)
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	_ = command.Run()
	if stdout.String() != input || stderr.String() != "unbuffered=1" || ending(command) != "exit status 7" {
		t.Errorf("%d bytes of %d, stderr %q, %s", stdout.Len(), len(input), stderr.String(), ending(command))
	}
	reportJob(t, log).require(t, figures{"job": "my job", "cause": "error", "goodput_percent": nil})
}

func TestRunPassesSignalsOn(t *testing.T) {
	for _, c := range []struct {
		signal                syscall.Signal
		script, ending, cause string
	}{
		{syscall.SIGTERM, "echo ready; exec sleep 30", "signal: terminated", "time_limit"},
		{syscall.SIGTERM, "trap 'exit 0' TERM; echo ready; while :; do sleep 0.01; done", "exit status 0", "time_limit"},
		{syscall.SIGUSR1, "trap 'exit 3' USR1; echo ready; while :; do sleep 0.01; done", "exit status 3", "error"},
		{syscall.SIGINT, "trap 'kill -9 $$' INT; echo ready; while :; do sleep 0.01; done", "signal: killed", "time_limit"},
	} {
		log := filepath.Join(t.TempDir(), "job.log")
		command := wrapped(t, log, c.script)
		command.Env = append(command.Env, fmt.Sprint("SLURM_JOB_END_TIME=", time.Now().Unix()), "SLURM_GPUS_ON_NODE=4", "SLURM_JOB_NUM_NODES=3")
		stdout, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil || command.Process.Signal(c.signal) != nil {
			t.Fatal(err)
		}
		_ = command.Wait()
		if ending(command) != c.ending {
			t.Errorf("%s: %s, want %s", c.script, ending(command), c.ending)
		}
		reportJob(t, log).require(t, figures{"state": "interrupted", "cause": c.cause, "accelerators": 12})
	}
}

func TestUnderSlurmTheCommandGetsEachSignalOnce(t *testing.T) {
	t.Parallel()
	const script = `exec python3 -c '
import signal, sys
wanted = {signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (got := signal.sigwaitinfo(wanted)).si_signo != signal.SIGUSR2:
    print(signal.Signals(got.si_signo).name, got.si_pid, flush=True)'`
	command := wrapped(t, filepath.Join(t.TempDir(), "job.log"), script)
	command.Env = append(command.Env, "SLURM_JOB_ID=7")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, _ := command.StdoutPipe()
	testenv.Must(t, command.Start())
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	first, all := command.Process.Pid, -command.Process.Pid
	for _, c := range []struct {
		to, from int
		name     string
	}{{all, os.Getpid(), "SIGUSR1"}, {first, first, "SIGUSR1"}, {all, os.Getpid(), "SIGTERM"}} {
		testenv.Must(t, syscall.Kill(c.to, unix.SignalNum(c.name)))
		if want := fmt.Sprint(c.name, " ", c.from); !lines.Scan() || lines.Text() != want {
			t.Errorf("got %q, want %q", lines.Text(), want)
		}
		time.Sleep(300 * time.Millisecond) // for a second one to come, and so that two of a kind do not merge
	}
	testenv.Must(t, command.Process.Signal(syscall.SIGUSR2))
	for lines.Scan() {
		t.Errorf("it also got %s", lines.Text())
	}
	testenv.Must(t, command.Wait())
}

func TestRunDatesALogWithNoClockAcrossRestarts(t *testing.T) {
	log := filepath.Join(t.TempDir(), "job.log")
	const steps = `for n in %s; do sleep 0.02; echo " iteration $n/ 9 | elapsed time per iteration (ms): 1.0 |"; done; %s`
	_ = wrapped(t, log, fmt.Sprintf(steps, "1 2 3 4 5", "echo CUDA out of memory >&2; exit 1")).Run()
	if err := wrapped(t, log, fmt.Sprintf(steps, "4 5 6 7", "")).Run(); err != nil {
		t.Fatal(err)
	}
	reportJob(t, log).require(t, figures{
		"state": "completed", "productive_steps": 7, "steps_redone": 2, "disruption_details.0.cause": "out_of_memory", "warnings.0": "(no such item)",
	})
}

func TestRunGoesOnWithoutItsLog(t *testing.T) {
	for _, log := range []string{filepath.Join(file(t, ""), "under-a-file"), "/dev/full"} {
		command := wrapped(t, log, "echo one; echo two")
		var stderr bytes.Buffer
		command.Stderr = &stderr
		if stdout, err := command.Output(); err != nil || string(stdout) != "one\ntwo\n" || strings.Count(stderr.String(), "warning") != 1 {
			t.Errorf("%s: %v, %q, %q", log, err, stdout, stderr.String())
		}
	}
}

// piped is chiphours run with pipes of the test's own, which stay open when it exits.
type piped struct {
	*exec.Cmd
	stdin          *os.File
	stdout, stderr *os.File
}

func startPiped(t *testing.T, command *exec.Cmd) piped {
	t.Helper()
	pipe := func() (reader, writer *os.File) {
		reader, writer, err := os.Pipe()
		testenv.Must(t, err)
		testenv.Must(t, reader.SetDeadline(time.Now().Add(30*time.Second)))
		t.Cleanup(func() { _ = errors.Join(reader.Close(), writer.Close()) })
		return reader, writer
	}
	theirStdin, stdin := pipe()
	stdout, theirStdout := pipe()
	stderr, theirStderr := pipe()
	command.Stdin = theirStdin
	command.Stdout = theirStdout
	command.Stderr = theirStderr
	testenv.Must(t, command.Start())
	testenv.Must(t, errors.Join(theirStdin.Close(), theirStdout.Close(), theirStderr.Close()))
	return piped{command, stdin, stdout, stderr}
}

func requireNext(t *testing.T, output io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(output, got); err != nil || string(got) != want {
		t.Fatalf("read %q, want %q: %v", got, want, err)
	}
}

func requireRest(t *testing.T, output io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(output); err != nil || string(got) != want {
		t.Fatalf("read %d bytes, %.80q, want %.80q: %v", len(got), got, want, err)
	}
}

func TestWhatOutlivesTheCommandKeepsItsOutput(t *testing.T) {
	// The upload goes on when its input ends, which is after run has exited.
	const script = `exec 3<&0; (read go <&3; echo uploading; echo warning >&2; echo uploaded) & echo done; exit 3`
	log := filepath.Join(t.TempDir(), "job.log")
	run := startPiped(t, wrapped(t, log, script))
	if _ = run.Wait(); ending(run.Cmd) != "exit status 3" {
		t.Error(ending(run.Cmd))
	}
	testenv.Must(t, run.stdin.Close())
	requireRest(t, run.stdout, "done\nuploading\nuploaded\n")
	requireRest(t, run.stderr, "warning\n")
	reportJob(t, log).require(t, figures{"cause": "error"})
}

func TestNoOutputIsLostOrReorderedWhenRunExits(t *testing.T) {
	const script = `(n=0; while [ $n -lt 60 ]; do n=$((n+1)); echo $n; sleep 0.01; done) &`
	var want strings.Builder
	for n := range 60 {
		fmt.Fprintln(&want, n+1)
	}
	run := startPiped(t, wrapped(t, filepath.Join(t.TempDir(), "job.log"), script))
	testenv.Must(t, run.Wait())
	requireRest(t, run.stdout, want.String())
}

func TestAnOutputEndsWithItsLastWriter(t *testing.T) {
	run := startPiped(t, wrapped(t, filepath.Join(t.TempDir(), "job.log"), `exec 3<&0; cat <&3 >/dev/null & echo done`))
	requireRest(t, run.stdout, "done\n")
	testenv.Must(t, run.Wait())
}

func TestRunLogsAllOutputBehindASlowReader(t *testing.T) {
	log := filepath.Join(t.TempDir(), "job.log")
	run := startPiped(t, wrapped(t, log, `yes | head -c 70000; sleep 0.1; echo last; echo exiting >&2`))
	requireNext(t, run.stderr, "exiting\n")
	time.Sleep(500 * time.Millisecond)
	requireRest(t, run.stdout, strings.Repeat("y\n", 35000)+"last\n")
	testenv.Must(t, run.Wait())
	requireText(t, read(t, log), "stdout F last")
}

func TestTheCommandSurvivesTheDeathOfRun(t *testing.T) {
	run := startPiped(t, wrapped(t, filepath.Join(t.TempDir(), "job.log"), `echo ready; read go; echo one; echo two`))
	requireNext(t, run.stdout, "ready\n")
	testenv.Must(t, run.Process.Kill())
	_ = run.Wait()
	testenv.Must(t, run.stdin.Close())
	requireRest(t, run.stdout, "one\ntwo\n")
}

func TestTheCommandLearnsThatNobodyReads(t *testing.T) {
	run := startPiped(t, wrapped(t, filepath.Join(t.TempDir(), "job.log"), `exec yes`))
	requireNext(t, run.stdout, "y\n")
	testenv.Must(t, run.stdout.Close())
	requireRest(t, run.stderr, "")
	if _ = run.Wait(); ending(run.Cmd) != "exit status 141" {
		t.Error(ending(run.Cmd))
	}
}

func TestRunOfAMissingCommand(t *testing.T) {
	requireFailure(t, 127, "not found", "run", "--log", filepath.Join(t.TempDir(), "job.log"), "--", "no-such-command")
}
