// Package systemds reads the statistics that SystemDS and SystemML print with -stats and -fedStats.
package systemds

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/logs/format"
	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

const source = "systemds"

var title = regexp.MustCompile(`(Federated Worker )?System(?:DS|ML) (Federated )?Statistics:\s*$`)

// Detect reports whether a text that begins with head is surely SystemDS's. Read also finds blocks that come later.
func Detect(head []byte) bool {
	return slices.ContainsFunc([]string{"SystemDS Statistics:", "SystemML Statistics:", "SystemDS Federated Statistics:", "org.apache.sysds.api."},
		func(sign string) bool { return bytes.Contains(head, []byte(sign)) })
}

// Read takes a file for one process's output. It returns no readings if there is no block.
func Read(text format.Text) (result format.Result, err error) {
	var blocks []*block
	var current *block
	lines := textio.NewLines(text)
	for lines.Next() {
		line := lines.Bytes()
		var m []int
		if bytes.Contains(line, []byte("Statistics:")) {
			m = title.FindSubmatchIndex(line)
		}
		if m != nil {
			current = newBlock(string(line[:m[0]]), lines.Number())
			if m[2] >= 0 {
				current.federated = true
			} else if m[4] >= 0 {
				current.Role = workers.Merged
			}
			blocks = append(blocks, current)
		} else if current != nil && !current.take(string(line), lines.Number()) {
			current = nil
		}
	}
	if len(blocks) > 0 {
		set := result.AddReadings("")
		for _, b := range intoLives(blocks, text, &result) {
			b.Hitters = workers.Distinct(b.Hitters)
			set.AddSnapshot(&b.Snapshot)
		}
	}
	if len(blocks) == 0 && lines.Err() == nil {
		return result, format.NotALogError{Reason: errors.New("it has no statistics in a known format")}
	}
	return result, lines.Err()
}

// intoLives says whose each block is. A worker's blocks and the merged ones
// run on from one to the next, while each of a program's own is a new run.
func intoLives(blocks []*block, text format.Text, result *format.Result) []*block {
	coordinates := slices.ContainsFunc(blocks, func(b *block) bool {
		return b.Role == workers.Merged || !b.federated && b.Stats["federated_read_requests"] > 0
	})
	var program *block
	previous := map[workers.Role]*block{}
	restarts := map[workers.Role]int{}
	for i, b := range blocks {
		b.Worker, b.Source, b.Life = text.Label, source, fmt.Sprintf("%06d", i)
		if b.Role == workers.Worker && !b.federated {
			program = b
			if coordinates {
				b.Role = workers.Coordinator
			}
		} else {
			b.leaveToCoordinator(program)
			if last := previous[b.Role]; last != nil && b.fellSince(last) {
				restarts[b.Role]++
				result.Warn("%s:%d: the figures fall, so a worker is taken to have restarted, or to be of SystemDS 3.0 or earlier, which resets them; blocks are added only where they fall", text.File, b.line)
			} else if last != nil {
				b.Life = last.Life
			}
			previous[b.Role] = b
			if b.Role == workers.Merged { // every coordinator of these workers prints the same running totals
				b.Worker, b.Life = "all federated workers", fmt.Sprint(restarts[b.Role])
			}
		}
		if _, whole := b.Stats[workers.GCSeconds]; !whole && b.Error == "" && (b.federated || b.Role == workers.Merged || len(b.Stats) > 1) {
			b.Error = fmt.Sprintf("%s:%d: the block is cut short, or the worker was started without -stats", text.File, b.line)
		} else if b.Error != "" {
			b.Error = text.File + b.Error
		} else if !whole {
			result.Warn("%s:%d has only the execution time; run SystemDS with -stats", text.File, b.line)
		}
	}
	lastError := map[workers.Process]string{} // the last block of a life says whether it is whole
	for _, b := range blocks {
		lastError[b.Process] = b.Error
	}
	for _, b := range blocks {
		b.Error = lastError[b.Process]
	}
	return blocks
}

// leaveToCoordinator takes out what a worker prints as zero for want of a clock, and what a merged block has of the coordinator's own.
func (b *block) leaveToCoordinator(program *block) {
	maps.DeleteFunc(b.Stats, func(name string, value float64) bool {
		if strings.HasPrefix(name, "coordinator_") && program != nil {
			program.Stats[strings.TrimPrefix(name, "coordinator_")] = value
		}
		return strings.HasPrefix(name, "coordinator_") || slices.Contains([]string{"elapsed_seconds", "compilation_seconds", "execution_seconds"}, name)
	})
}

func (b *block) fellSince(last *block) bool {
	for name, before := range last.Stats {
		running := name == workers.JITSeconds || strings.HasPrefix(name, "gc_") || strings.HasPrefix(name, "cache_")
		if now, known := b.Stats[name]; running && known && now < before {
			return true
		}
	}
	return false
}
