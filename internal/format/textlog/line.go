package textlog

import (
	"bytes"
	"hash/maphash"
	"regexp"
)

const escape = 0x1b

// stripControls removes terminal sequences (colour, cursor moves) in place.
func stripControls(line []byte) []byte {
	i := bytes.IndexByte(line, escape)
	if i < 0 {
		return line
	}
	out := line[:i]
	for ; i < len(line); i++ {
		if line[i] != escape || i+1 == len(line) || line[i+1] != '[' {
			out = append(out, line[i])
			continue
		}
		for i += 2; i < len(line) && (line[i] < '@' || line[i] > '~'); {
			i++
		}
	}
	return out
}

// prefix matches one thing that a launcher or log collector puts before a
// line. Its group holds those that say who wrote the line.
var prefix = regexp.MustCompile(`^(?:(` +
	` *\d+: ` + // srun --label
	`|(?:[\w.-]+/\d+ )?\[(?:rank|default)\d+\]: ?` + // torchrun, after NeMo-Run
	`|\[pod/[^\]]+\] ` + // kubectl logs --prefix
	`|\([^()]*pid=\d+[^()]*\) ` + // Ray, SkyPilot
	`|[a-z][a-z.-]*\d[\w.-]*: ` + // a host name, from pdsh
	`)|\[?\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)\]? (?:std(?:out|err) [FP] )?` + // kubectl --timestamps, CRI, chiphours run
	`|\[\+ *[\d.]+\] )`) // a relative stamp

// maxPrefixBytes bounds the search for one prefix.
const maxPrefixBytes = 300

var writerSeed = maphash.MakeSeed()

// splitPrefixes returns the message of a line, and a number for who wrote it.
func splitPrefixes(line []byte) (message []byte, writer uint64) {
	for range 8 {
		found := prefix.FindSubmatchIndex(line[:min(len(line), maxPrefixBytes)])
		if found == nil {
			break
		}
		if found[2] >= 0 {
			writer = 31*writer + maphash.Bytes(writerSeed, bytes.TrimSpace(line[found[2]:found[3]]))
		}
		line = line[found[1]:]
	}
	return line, writer
}

// recent keeps the beginnings of the latest lines, so that a line with no
// timestamp can borrow one without every line having to be parsed.
type recent struct {
	heads [32]struct {
		text   [headBytes]byte
		length int
	}
	// count is the number of lines added since the last call of stamp.
	count int
}

// headBytes is how far into a line its own timestamp is expected to end.
const headBytes = 96

func (r *recent) add(line []byte) {
	head := &r.heads[r.count%len(r.heads)]
	head.length = copy(head.text[:], line)
	r.count++
}

// stamp returns the latest timestamp on the lines since it was last called.
func (r *recent) stamp() (s stamp) {
	for i := r.count - 1; i >= max(r.count-len(r.heads), 0) && s.none(); i-- {
		head := &r.heads[i%len(r.heads)]
		s = findStamp(head.text[:head.length])
	}
	r.count = 0
	return s
}
