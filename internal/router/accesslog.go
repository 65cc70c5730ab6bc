package router

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	json "github.com/goccy/go-json"

	"chiphours/internal/router/slo"
)

const (
	flushEvery = 100 * time.Millisecond
	// maxUnwritten bounds the lines that wait for a disk that is stuck. Requests never do.
	maxUnwritten = 64 << 20
)

// accessLog writes whole lines, so that several routers can append to one file.
type accessLog struct {
	out io.Writer
	log *slog.Logger

	sync.Mutex
	lines   []byte
	dropped int
}

func newAccessLog(out io.Writer, log *slog.Logger) *accessLog { return &accessLog{out: out, log: log} }

func (l *accessLog) add(e *slo.Entry) {
	if l.out == nil {
		return
	}
	e.Time = e.Time.UTC()
	// This runs for every request, and goccy takes 0.5 µs where encoding/json takes 1.4.
	line, _ := json.Marshal(e) // it has only finite numbers
	l.Lock()
	defer l.Unlock()
	if len(l.lines) > maxUnwritten {
		l.dropped++
		return
	}
	l.lines = append(append(l.lines, line...), '\n')
}

func (l *accessLog) flushUntil(ctx context.Context) {
	var spare []byte
	failing := false
	for ticks := time.Tick(flushEvery); l.out != nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
		last := ctx.Err() != nil
		l.Lock()
		lines := l.lines
		dropped := l.dropped
		l.lines = spare[:0]
		l.dropped = 0
		l.Unlock()
		spare = lines
		if len(lines) > 0 {
			_, err := l.out.Write(lines)
			if err != nil && !failing || dropped > 0 {
				l.log.Error("the access log is losing lines", "error", err, "dropped", dropped)
			}
			failing = err != nil
		}
		if last {
			return
		}
	}
}
