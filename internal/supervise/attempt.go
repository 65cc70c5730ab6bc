package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/supervise/watch"
)

// The statuses that a shell gives a command that it cannot start.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128
	// statusHung is timeout's. It stands in for 0 from a command that was stopped for hanging.
	statusHung = 124
)

// restartsVariable tells the command how many attempts came before it.
const restartsVariable = "CHIPHOURS_RESTART_COUNT"

// outcome is how an attempt went.
type outcome struct {
	exit  Exit
	ended time.Time
	// wasSignalled says that this process was told to stop. wasAsked is wider: any sign that the end was someone's wish.
	wasSignalled, wasAsked bool
	// gaveStopStatus says that the command ended as if asked to, by someone who did not tell this process.
	gaveStopStatus bool
	couldNotStart  bool
	// hang is nil unless it was stopped for one.
	hang *hang
}

func (o outcome) isClean() bool { return o.exit.Status == 0 && o.hang == nil }

// runAttempt returns when the command has exited and its output has been passed on.
func (s *supervisor) runAttempt() outcome {
	command := exec.Command(s.args[0], s.args[1:]...)
	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil // a shell would run it
	}
	command.Stdin = s.options.Stdin
	command.Env = s.environment
	if s.options.Restarts > 0 {
		command.Env = append(slices.Clone(command.Env), restartsVariable+"="+strconv.Itoa(s.attempt))
	}
	s.attempt++
	outputs, err := startRelays(s.options, s.log)
	if err != nil {
		s.log.fail(err)
		command.Stdout = s.options.Stdout
		command.Stderr = s.options.Stderr
	} else {
		command.Stdout = outputs.stdout.to
		command.Stderr = outputs.stderr.to
	}

	s.log.note(s.job.startLine())
	var beside *canary
	if s.job.id != "" {
		beside = startCanary()
		defer beside.stop()
	}
	var o outcome
	if err := command.Start(); err != nil {
		s.options.Warn(err.Error())
		o = outcome{exit: Exit{Status: statusCannotRun}, couldNotStart: true}
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			o.exit.Status = statusNotFound
		}
	} else {
		o = s.await(command, outputs, beside)
	}
	o.ended = time.Now()
	if outputs != nil {
		outputs.drain()
	}
	s.log.noteAt(o.ended, o.exitLine(s.job.causeOfSignal(o.ended)))
	o.exit = outputs.withLostOutput(o.exit)
	return o
}

// await passes signals on until the command exits, and the rest of its processes too if it is being stopped.
func (s *supervisor) await(command *exec.Cmd, outputs *relays, beside *canary) (o outcome) {
	over := make(chan struct{})
	endGuard := sync.OnceFunc(func() { close(over) })
	var guarding sync.WaitGroup
	var hung *hang
	if s.options.StopsHangs || s.options.Notify != nil {
		g := &guard{supervisor: s, pid: command.Process.Pid, outputs: outputs, over: over}
		guarding.Go(func() { hung = g.run() })
	}
	done := make(chan struct{})
	go func() {
		_ = command.Wait() // ProcessState says how it went
		endGuard()
		guarding.Wait()
		close(done)
	}()
	var warnedAt time.Time
	for {
		select {
		case received := <-s.signals:
			if received == syscall.SIGPIPE {
				continue // our own write failed; the command gets its own when its pipe closes
			}
			if !sentByTerminal(received) && !beside.reached(command.Process.Pid, received) {
				_ = command.Process.Signal(received) // it may have just exited
			}
			if warnsOfStop(received) {
				warnedAt = time.Now()
				s.excuseSignal()
			}
			if !o.wasSignalled && asksToStop(received) {
				o.wasSignalled = true
				endGuard() // it may save for as long as its scheduler lets it
				s.log.note(fmt.Sprintf("signal %d cause=%s", received, s.job.causeOfSignal(time.Now())))
			}
		case <-done:
			o.hang = hung
			o.exit = exitOf(command.ProcessState)
			if hung != nil && o.exit.Status == 0 {
				o.exit.Status = statusHung
			}
			o.gaveStopStatus = hung == nil && asksToStop(syscall.Signal(o.exit.Status-statusSignalled))
			isOutOfTime := s.job.causeOfSignal(time.Now()) == event.TimeLimit
			o.wasAsked = o.wasSignalled || isOutOfTime || time.Since(warnedAt) < warningLasts
			return o
		}
	}
}

// excuseSignal allows for the save with which a program may answer a warning.
func (s *supervisor) excuseSignal() {
	if s.watcher != nil {
		s.log.note(watch.Busy + " signal=passed")
	}
}

// warningLasts is how long after a warning an exit is taken for the answer to it.
const warningLasts = 10 * time.Minute

func asksToStop(s os.Signal) bool { return slices.Contains(stopping, s) }

// warnsOfStop is for what sbatch --signal sends before a time limit or a preemption, as a rule, and for Ctrl-\.
func warnsOfStop(s os.Signal) bool {
	return s == syscall.SIGUSR1 || s == syscall.SIGUSR2 || s == syscall.SIGQUIT
}

func exitOf(state *os.ProcessState) Exit {
	status, _ := state.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return Exit{Status: statusSignalled + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Status: status.ExitStatus()}
}

func (o outcome) exitLine(causeOfSignal event.Cause) string {
	status := o.exit.Status
	line := fmt.Sprintf("exit status=%d", status)
	killed := status == statusSignalled+int(syscall.SIGKILL) || status == statusSignalled+int(syscall.SIGTERM)
	switch {
	case status == 0:
		return line
	case o.hang == nil && (o.wasSignalled || killed):
		return line + " cause=" + causeOfSignal.String()
	default:
		return line + " cause=" + event.Failure.String()
	}
}
