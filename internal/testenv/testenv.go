// Package testenv holds the checks that tests share, and starts the real programs that they run against. Each
// listens on loopback only, and is stopped when its test ends.
package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// The system gives no port of this range to a connection, which could otherwise take one before its server listens.
const firstPort, portCount = 15_000, 15_000

// lastPort begins at random, so that packages which are tested at once keep apart.
var lastPort = func() *atomic.Int32 {
	var last atomic.Int32
	last.Store(rand.Int32N(portCount))
	return &last
}()

// FreeAddress returns a loopback address that nothing listens on, and never the same one twice.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range portCount {
		address := fmt.Sprint("127.0.0.1:", firstPort+lastPort.Add(1)%portCount)
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

// Eventually waits for a condition. The limit only ends a test that has failed; it measures nothing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Process is a program that runs beside a test.
type Process struct {
	*exec.Cmd
	log string
}

// Start shows the program's output if the test fails.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command, filepath.Join(t.TempDir(), "output")}
	log, err := os.Create(p.log)
	Must(t, err)
	defer log.Close()
	command.Stdout = log
	command.Stderr = log
	Must(t, command.Start())
	t.Cleanup(func() {
		p.Stop(os.Kill)
		if t.Failed() {
			output := p.Output()
			t.Logf("%s printed:\n%s", command.Args, output[max(len(output)-2000, 0):])
		}
	})
	return p
}

// Output is what the program has printed so far.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.log) // Start made it
	return string(text)
}

// Stop sends a signal, waits for the exit, and describes it.
func (p *Process) Stop(signal os.Signal) string {
	_, _ = p.Process.Signal(signal), p.Wait() // it may have exited already
	return p.ProcessState.String()
}
