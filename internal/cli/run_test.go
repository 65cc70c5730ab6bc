package cli_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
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

func TestRunDoesNotWaitForWhatTheCommandLeftBehind(t *testing.T) {
	command := wrapped(t, filepath.Join(t.TempDir(), "job.log"), "sleep 600 & echo done")
	stdout, err := command.Output()
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	if err != nil || string(stdout) != "done\n" {
		t.Errorf("%v, %q", err, stdout)
	}
}

func TestRunOfAMissingCommand(t *testing.T) {
	requireFailure(t, 127, "not found", "run", "--log", filepath.Join(t.TempDir(), "job.log"), "--", "no-such-command")
}
