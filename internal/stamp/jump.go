package stamp

import (
	"fmt"
	"time"

	"chiphours/internal/event"
)

// Point is a dated line of a file.
type Point struct {
	Time event.Time
	// Step is event.NoStep unless the line marks one.
	Step int64
	Line uint32
	// Starts says that only a new attempt writes the line.
	Starts bool
}

// echoWithin is how far apart two ranks may log the same step.
const echoWithin = 30 * time.Second

func (p Point) repeats(other Point) bool {
	return p.Step == other.Step && p.Time.Sub(other.Time).Abs() <= echoWithin
}

// Jump is a place where a file's clock went back.
type Jump struct {
	Line uint32
	// By is how far the times from there on were moved forward.
	By time.Duration
	// SummerTime says that the jump was taken for the end of summer time.
	SummerTime bool

	// at is what the clock was set to, and step the first that it then dated.
	at   event.Time
	step int64
}

// Jumps are those of one file.
type Jumps []Jump

// Total is how far the file's clock had been moved by its end.
func (jumps Jumps) Total() (total time.Duration) {
	for _, jump := range jumps {
		total += jump.By
	}
	return total
}

// maxListed is how many jumps get a warning of their own.
const maxListed = 3

// Warnings tells the user what was moved.
func (jumps Jumps) Warnings(file string) (warnings []string) {
	for _, jump := range jumps[:min(len(jumps), maxListed)] {
		what := "an hour, which is taken for the end of summer time"
		if !jump.SummerTime {
			what = fmt.Sprintf("%v while the steps go on, so the later times were moved forward by that much",
				jump.By.Round(time.Millisecond))
		}
		warnings = append(warnings, fmt.Sprintf("%s:%d: the clock goes back %s", file, jump.Line, what))
	}
	if more := len(jumps) - maxListed; more > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: the clock goes back in other places too (%d)", file, more))
	}
	return warnings
}
