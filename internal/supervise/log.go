package supervise

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"chiphours/internal/supervise/watch"
)

// log appends lines in the background, so that a slow or failed disk never
// holds the command up. It is safe for concurrent use.
type log struct {
	prefix string
	warn   func(string)
	// secrets are hidden by whoever gives a line, who knows what was cut from it.
	secrets            secrets
	hasWarned, hasGaps atomic.Bool
	// path is nil until the file has been chosen.
	path atomic.Pointer[string]

	mutex   sync.Mutex
	waiting []byte
	// stamp is the text of the time stamped, which the lines of one read share.
	stamp   []byte
	stamped time.Time
	// wake says that something waits, and hurry that it should not wait for a batch.
	wake, hurry chan struct{}
	done        chan struct{}
	// quiet fires when no line has come for aliveEvery. It is nil in all but a job's first task.
	quiet  *time.Timer
	closed bool
}

const (
	// maxWaiting bounds the output that is held for a slow disk; more is left out of the log.
	maxWaiting = 32 << 20
	// aliveEvery is how often a silent command is noted as alive, so that a hang counts while it lasts.
	aliveEvery = 15 * time.Second
	// closeWait is how long the exit waits for the disk.
	closeWait = 5 * time.Second
	// batchEvery is the longest that a line waits for others, unless batchBytes have gathered.
	batchEvery = 200 * time.Millisecond
	batchBytes = 256 << 10
	// logMode is for the owner alone, since output can hold secrets that no mask knows. An existing log keeps its mode.
	logMode = 0o600
	// stampLayout, with the stream's name and an F after it, is the format of container runtimes' logs.
	stampLayout = "2006-01-02T15:04:05.000000Z"
	ownLines    = watch.OwnLines
)

// openLog returns at once. Even the choice of the file is made in the background.
func openLog(j job, options Options) *log {
	l := &log{
		prefix: j.prefix, warn: options.Warn, secrets: ownSecrets(),
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), done: make(chan struct{}),
	}
	if j.isFirstTask() {
		l.quiet = time.AfterFunc(aliveEvery, func() { l.note("alive") })
	}
	go func() {
		defer close(l.done)
		path, claimed := j.chooseLog(options.Log)
		defer claimed.Close()
		l.path.Store(&path)
		if j.isFirstTask() {
			if first := j.logName(1); options.Log == "" && path != first {
				l.warn(fmt.Sprintf("another run is writing to %s, so this one's log is %s", first, path))
			}
			options.LogChosen(path, j.launch)
		}
		l.write(path)
	}()
	return l
}

func (l *log) fail(err error) {
	l.leaveOut()
	if !l.hasWarned.Swap(true) {
		l.warn(fmt.Sprintf("the log will be incomplete, but the command goes on: %v", err))
	}
}

// leaveOut records, with no warning, that some output is not in the log.
func (l *log) leaveOut() { l.hasGaps.Store(true) }

// isWhole is false once a line has been left out or a write has failed.
func (l *log) isWhole() bool { return !l.hasGaps.Load() }

// line logs a line of the command's output.
func (l *log) line(at time.Time, stream string, text []byte) {
	if !l.add(at, stream+" F ", text, maxWaiting) {
		l.fail(fmt.Errorf("the disk is over %d MiB behind", maxWaiting>>20))
	}
}

// note logs a line of our own, unmasked. It is written at once, since a kill may follow.
func (l *log) note(text string) { l.noteAt(time.Now(), text) }

func (l *log) noteAt(at time.Time, text string) {
	l.add(at, "", []byte(ownLines+text), 2*maxWaiting)
	nudge(l.hurry)
}

func (l *log) add(at time.Time, stream string, text []byte, limit int) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.closed || len(l.waiting) > limit {
		return false
	}
	if !at.Equal(l.stamped) {
		l.stamped = at
		l.stamp = append(at.UTC().AppendFormat(l.stamp[:0], stampLayout), ' ')
		if l.quiet != nil {
			l.quiet.Reset(aliveEvery)
		}
	}
	l.waiting = append(l.waiting, l.stamp...)
	l.waiting = append(l.waiting, stream...)
	l.waiting = append(l.waiting, l.prefix...)
	l.waiting = append(l.waiting, text...)
	l.waiting = append(l.waiting, '\n')
	nudge(l.wake)
	if len(l.waiting) >= batchBytes {
		nudge(l.hurry)
	}
	return true
}

func nudge(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// write appends whole lines with each call, so that several tasks can share the file.
func (l *log) write(path string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // opening the file reports any failure
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, logMode)
	if err != nil {
		l.fail(err)
	} else {
		defer file.Close()
	}
	var batch []byte
	torn := err == nil && endsMidLine(file)
	for range l.wake {
		l.mutex.Lock()
		batch, l.waiting = l.waiting, batch[:0]
		isClosed := l.closed
		l.mutex.Unlock()
		if file == nil || len(batch) == 0 {
			continue
		}
		if torn {
			batch = append([]byte("\n"), batch...)
		}
		err := appendInTurn(file, batch)
		if torn = err != nil; torn {
			l.fail(err)
		}
		if isClosed {
			return
		}
		select {
		case <-l.hurry:
		case <-time.After(batchEvery):
		}
	}
}

// endsMidLine reports whether an earlier attempt was killed while it wrote.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// close must come after the last line.
func (l *log) close() {
	l.mutex.Lock()
	l.closed = true
	close(l.wake)
	l.mutex.Unlock()
	nudge(l.hurry)
	select {
	case <-l.done:
	case <-time.After(closeWait):
		l.fail(os.ErrDeadlineExceeded)
	}
}
