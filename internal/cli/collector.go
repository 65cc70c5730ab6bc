package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// tuneCollector sets how far the heap grows between collections, unless GOGC does. Until release is called, a
// ballast keeps a small heap from being collected all the time. It is never touched, and so takes no memory itself.
func tuneCollector(percent, ballastBytes int) (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	debug.SetGCPercent(percent)
	ballast := make([]byte, ballastBytes)
	return func() { runtime.KeepAlive(ballast) }
}

// delayCollector puts off the first collection until the process holds so much memory, unless GOGC or GOMEMLIMIT
// is set. A command that keeps nearly all that it reads would only scan it again and again.
func delayCollector(limitBytes int64) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(limitBytes)
	runtime.AddCleanup(new(*byte), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(math.MaxInt64)
	}, 100)
}
