package supervise

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// turn is the byte of a log that is locked during a write.
	turn = gate - 1
	// The pause between tries for it doubles from firstPause to lastPause, since its holder may have been stopped.
	firstPause = 2 * time.Millisecond
	lastPause  = 256 * time.Millisecond
)

// appendInTurn writes under a lock, if it can get one. NFS has no append: a host writes at the end that it last saw,
// over any other host's lines, unless a lock makes it look again.
func appendInTurn(log *os.File, lines []byte) error {
	for pause := firstPause; pause <= lastPause; pause *= 2 {
		err := lock(log, unix.F_WRLCK, turn)
		if err == nil {
			defer lock(log, unix.F_UNLCK, turn) //nolint:errcheck // it ends with the process
		}
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			break
		}
		time.Sleep(pause)
	}
	_, err := log.Write(lines)
	return err
}
