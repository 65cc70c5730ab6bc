package supervise

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// canaryWait is how much later than this process a canary may get a signal that is sent to all.
const canaryWait = 200 * time.Millisecond

// A canary is an idle process that dies of any signal. Slurm sends some signals to every process of a job, and others
// to the first alone. The canary tells which, so that the command gets each once: a second SIGTERM can cut a save short.
// A nil canary sees nothing.
type canary struct {
	// input keeps it alive, and so it never outlives this process.
	input io.Closer
	death chan syscall.Signal
}

// startCanary returns nil if it cannot, which only means that a signal may come twice.
func startCanary() *canary {
	process := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat")
	input, err := process.StdinPipe()
	if err != nil || process.Start() != nil {
		return nil
	}
	death := make(chan syscall.Signal, 1)
	go func() {
		_ = process.Wait() // ProcessState says how it went
		status, _ := process.ProcessState.Sys().(syscall.WaitStatus)
		death <- status.Signal()
	}()
	return &canary{input: input, death: death}
}

// reached reports whether a signal that this process got has also gone to the process pid.
func (c *canary) reached(pid int, s os.Signal) bool {
	if c == nil || s == syscall.SIGCONT || s == syscall.SIGWINCH { // neither kills, nor harms when repeated
		return false
	}
	select {
	case killer := <-c.death:
		if next := startCanary(); next != nil {
			*c = *next
		}
		// Some sites track a job by its process group, which the command may have left.
		group, err := syscall.Getpgid(pid)
		return killer == s && err == nil && group == syscall.Getpgrp()
	case <-time.After(canaryWait):
		return false
	}
}

func (c *canary) stop() {
	if c != nil {
		_ = c.input.Close() // it may have died
	}
}
