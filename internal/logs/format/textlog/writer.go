package textlog

import (
	"bytes"
	"strconv"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/logs/format/textlog/pattern"
	"chiphours/internal/textio"
)

// prefix is something that a launcher or log collector puts before a line.
type prefix struct {
	// begins lists the bytes that it can begin with, and holds is text that it has. They spare most lines the pattern.
	begins, holds string
	pattern       *pattern.Pattern
	// names says what the pattern's group is. A prefix with no group names no writer.
	names role
}

type role uint8

const (
	nobody role = iota
	// task is srun's number, which is the rank unless the task starts several processes.
	task
	globalRank
	localRank
	host
	// process tells writers apart, and says no more.
	process
)

const lowerCase = "abcdefghijklmnopqrstuvwxyz"

var prefixes = []prefix{
	// kubectl --timestamps, container runtimes, chiphours run, home-made stampers
	{"2[", "T", pattern.MustCompile(`^\[?\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)\]? (?:std(?:out|err) [FP] )?`), nobody},
	{"[", "[+", pattern.MustCompile(`^\[\+ *[\d.]+\] `), nobody},
	// srun --label
	{" 0123456789", ": ", pattern.MustCompile(`^ *(\d+): `), task},
	// PyTorch, and torchrun
	{"[", "[rank", pattern.MustCompile(`^\[rank(\d+)\]: ?`), globalRank},
	{"[", "[default", pattern.MustCompile(`^\[default(\d+)\]: ?`), localRank},
	// kubectl logs --prefix
	{"[", "[pod/", pattern.MustCompile(`^\[pod/([^\]]+)\] `), process},
	// Ray, SkyPilot
	{"(", "pid=", pattern.MustCompile(`^\(([^()]*pid=\d+[^()]*)\) `), process},
	// NeMo-Run's task, and the host name that pdsh gives
	{lowerCase, "/", pattern.MustCompile(`^([\w.-]+/\d+) `), process},
	{lowerCase, ": ", pattern.MustCompile(`^([a-z][a-z.-]*\d[\w.-]*): `), host},
}

const (
	maxPrefixes = 8
	// maxPrefixBytes bounds the search for one prefix.
	maxPrefixBytes = 300
	// maxWriters bounds those that one file tells apart. Any more count as one.
	maxWriters = 1 << 17
)

// writer is a rank or host that prints to a file, as its prefixes show it.
type writer struct {
	node   string
	rank   int32
	ranked bool
	// last is the last step that it has printed in the attempt; its line is zero if there is none.
	last lastStep
}

type lastStep struct {
	writer *writer
	step   int64
	line   uint32
}

// describe adds to a detail who wrote it. The writer may be nil.
func (w *writer) describe(detail event.Detail) event.Detail {
	if w != nil {
		detail.Node = w.node
		detail.Rank = w.rank
		detail.Ranked = w.ranked
	}
	return detail
}

// writers keeps one writer for each set of prefixes. Its zero value is ready for use.
type writers struct {
	byPrefixes map[string]*writer
	others     writer
	scratch    []byte
}

// split returns the message of a line, and who wrote it; nil if no prefix says.
func (all *writers) split(line []byte) (message []byte, by *writer) {
	message = line
	all.scratch = all.scratch[:0]
	for range maxPrefixes {
		p, length := findPrefix(message)
		if p == nil {
			break
		}
		if p.names != nobody {
			all.scratch = append(all.scratch, bytes.TrimSpace(message[:length])...)
		}
		message = message[length:]
	}
	if len(all.scratch) == 0 {
		return message, nil
	}
	if by = all.byPrefixes[string(all.scratch)]; by != nil {
		return message, by
	}
	if len(all.byPrefixes) >= maxWriters {
		return message, &all.others
	}
	if all.byPrefixes == nil {
		all.byPrefixes = map[string]*writer{}
	}
	by = newWriter(line)
	all.byPrefixes[string(all.scratch)] = by
	return message, by
}

// withoutPrefixes returns the message of a line.
func withoutPrefixes(line []byte) []byte {
	for range maxPrefixes {
		p, length := findPrefix(line)
		if p == nil {
			break
		}
		line = line[length:]
	}
	return line
}

// newWriter takes the rank from the innermost prefix that gives one.
func newWriter(line []byte) *writer {
	w := &writer{}
	for range maxPrefixes {
		p, length := findPrefix(line)
		if p == nil {
			break
		}
		var name string
		if p.names != nobody {
			name = string(p.pattern.FindSubmatch(line[:length])[1])
		}
		switch p.names {
		case task, globalRank:
			rank, err := strconv.ParseInt(name, 10, 32)
			w.rank = int32(rank)
			w.ranked = err == nil
		case localRank:
			w.ranked = false
		case host:
			w.node = textio.Clip(name, textio.MaxNameBytes)
		case nobody, process:
		}
		line = line[length:]
	}
	if !w.ranked {
		w.rank = 0
	}
	return w
}

func findPrefix(line []byte) (found *prefix, length int) {
	line = line[:min(len(line), maxPrefixBytes)]
	for i := range prefixes {
		p := &prefixes[i]
		if len(line) == 0 || strings.IndexByte(p.begins, line[0]) < 0 || !bytes.Contains(line, []byte(p.holds)) {
			continue
		}
		var indexes [4]int
		if match := p.pattern.Find(line, indexes[:0]); match != nil {
			return p, match[1]
		}
	}
	return nil, 0
}
