package supervise

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chiphours/internal/testenv"
)

func TestWritersOfOneLogTakeTurnsButNeverWaitForLong(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	open := func() *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
		testenv.Must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	ours, theirs := open(), open()
	testenv.Must(t, appendInTurn(ours, []byte("first\n")))

	// A descriptor's lock stands in for another process's. It can be had only if ours was given back.
	held := unix.Flock_t{Type: unix.F_WRLCK, Start: turn, Len: 1}
	testenv.Must(t, unix.FcntlFlock(theirs.Fd(), unix.F_OFD_SETLK, &held))
	began := time.Now()
	testenv.Must(t, appendInTurn(ours, []byte("second\n")))
	if text, _ := os.ReadFile(path); time.Since(began) < lastPause || string(text) != "first\nsecond\n" {
		t.Errorf("after %v, the log holds %q", time.Since(began), text)
	}
}
