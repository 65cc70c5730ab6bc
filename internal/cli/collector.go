package cli

import (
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
