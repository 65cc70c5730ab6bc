package envelope

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"chiphours/internal/kube"
	"chiphours/internal/textio"
)

// lineParser reports whether a line is a record of its envelope.
type lineParser func(known *senders, line []byte) (record, bool)

// readLines takes a line that is no record for more of the message before it.
func readLines(parse lineParser) func(*decoder) error {
	return func(d *decoder) error {
		lines := textio.NewWholeLines(d.text)
		if !bytes.Contains(d.text.LongHead, []byte("\n")) { // its lines may end with CR
			lines = textio.NewLines(d.text)
		}
		for lines.Next() {
			line := lines.Bytes()
			var err error
			if r, isRecord := parse(&d.senders, line); isRecord {
				err = d.take(r, lines.Number())
			} else {
				err = d.takeMore(line, lines.Number())
			}
			if err != nil {
				return err
			}
		}
		return lines.Err()
	}
}

func parseBareLine(_ *senders, line []byte) (record, bool) { return record{text: line}, true }

// parseRuntimeLine reads what containerd and CRI-O write: TIME stdout F TEXT, with P where the line goes on.
func parseRuntimeLine(_ *senders, line []byte) (r record, fits bool) {
	if r.at, line = cutTime(line); r.at == 0 {
		return r, false
	}
	output, line, _ := bytes.Cut(line, []byte(" "))
	tags, text, _ := bytes.Cut(line, []byte(" "))
	tag, _, _ := bytes.Cut(tags, []byte(":"))
	r.text = text
	r.stderr = string(output) == "stderr"
	r.partial = string(tag) == "P"
	return r, (r.stderr || string(output) == "stdout") && (r.partial || string(tag) == "F")
}

var inNanoseconds = regexp.MustCompile(`^[\dT:-]+\.\d{7}`)

// isRuntimes tells a runtime's file from the log of chiphours run, which has the same form and coarser times.
func isRuntimes(lines [][]byte, path string) bool {
	return mostly(lines, parseRuntimeLine) && (slices.ContainsFunc(lines, inNanoseconds.Match) || originOfPath(path) != nil)
}

// parseKubectlLine reads [pod/POD/CONTAINER] TIME TEXT, where the time comes only with --timestamps.
func parseKubectlLine(known *senders, line []byte) (r record, fits bool) {
	line, fits = bytes.CutPrefix(line, []byte("[pod/"))
	if !fits {
		return r, false
	}
	name, line, isClosed := bytes.Cut(line, []byte("]"))
	pod, container, _ := bytes.Cut(name, []byte("/"))
	if !isClosed || len(pod) == 0 {
		return r, false
	}
	r.from = known.of(func() *sender { return ofContainer(kube.Origin{Pod: string(pod), Container: string(container)}) }, name)
	r.at, r.text = cutTime(bytes.TrimPrefix(line, []byte(" ")))
	r.isOneLine = true
	return r, true
}

const labelPattern = `([\w.]+)=("(?:[^"\\]|\\.)*")`

var (
	label    = regexp.MustCompile(labelPattern)
	labelSet = regexp.MustCompile(`^\{(?:` + labelPattern + `(?:, )?)*\}$`)
	// noLabels marks a text that is no set of labels.
	noLabels = &sender{}
)

// parseLogcliLine reads TIME {LABELS} TEXT. The labels are padded to one width.
func parseLogcliLine(known *senders, line []byte) (r record, fits bool) {
	r.at, line = cutTime(withoutColour(line))
	if r.at == 0 || !bytes.HasPrefix(line, []byte("{")) {
		return r, false
	}
	length := len("{}")
	if !bytes.HasPrefix(line, []byte("{}")) {
		length = bytes.Index(line, []byte(`"}`)) + len(`"}`)
	}
	labels := line[:length]
	r.from = known.of(func() *sender { return ofLogcliLabels(labels) }, labels)
	r.text = bytes.TrimLeft(line[length:], " ")
	return r, r.from != noLabels
}

func ofLogcliLabels(text []byte) *sender {
	if !labelSet.Match(text) {
		return noLabels
	}
	labels := map[string]string{}
	for _, m := range label.FindAllStringSubmatch(string(text), -1) {
		labels[m[1]], _ = strconv.Unquote(m[2]) // a value that cannot be read is as good as none
	}
	return ofLokiLabels(labels)
}

// withoutColour is for the output of a command that took its file for a terminal.
func withoutColour(line []byte) []byte {
	if len(line) == 0 || line[0] != ansi.ESC {
		return line
	}
	return []byte(ansi.Strip(string(line)))
}

// tagged matches what comes before a shipper's record: TAG: [TIME, in Fluent Bit's files, or else a time and
// perhaps a tag or a stream's name, as from Fluentd and aws logs tail.
var tagged = regexp.MustCompile(`^(?:(\S+): \[([\d.]+), |(2\d{3}-\S+)[ \t](?:(\S+)[ \t])?)$`)

func parseTaggedLine(known *senders, line []byte) (r record, fits bool) {
	line = withoutColour(line)
	start := bytes.Index(line, []byte(`{"`))
	if start <= 0 {
		return r, false
	}
	m := tagged.FindSubmatch(line[:start])
	if m == nil {
		return r, false
	}
	r.text = line[start:]
	tag := m[4]
	written := m[3]
	if m[1] != nil {
		tag = m[1]
		written = m[2]
		r.text = bytes.TrimSuffix(r.text, []byte("]"))
	}
	r.at = instant(written)
	r.from = known.of(func() *sender { return ofStream(string(tag)) }, tag)
	var fields jsonRecord
	if textio.DecodeJSON(r.text, &fields) != nil {
		return r, false
	}
	// Outside a container, Fluent Bit's record of a file's line has nothing else in it.
	isFilesLine := m[1] != nil && isString(fields.Log)
	return fields.shipped(known).within(r), isFilesLine || fields.kind() == shipped
}

// tailTimeEnd is how aws logs tail ends a time: CloudWatch keeps milliseconds, in UTC.
const tailTimeEnd = "000+00:00"

// parseTailLine reads TIME STREAM TEXT.
func parseTailLine(known *senders, line []byte) (r record, fits bool) {
	const timeBytes = len("2006-01-02T15:04:05.000" + tailTimeEnd)
	line = withoutColour(line)
	if len(line) <= timeBytes || !bytes.HasSuffix(line[:timeBytes], []byte(tailTimeEnd)) {
		return r, false
	}
	r.at, line = cutTime(line)
	name, text, _ := bytes.Cut(line, []byte(" "))
	r.text = text
	r.from = known.of(func() *sender { return ofStream(string(name)) }, name)
	return r, r.at != 0 && r.from != nil
}

var streamName = regexp.MustCompile(`^\w[^:=*]*[/._-][^:=*]*$`)

// isTail asks for names of streams that no program's first word would pass for, such as a level or a step.
func isTail(lines [][]byte) bool {
	var known senders
	names := map[*sender]bool{}
	fitting := 0
	for _, line := range lines {
		r, fits := parseTailLine(&known, line)
		if !fits {
			continue
		}
		if r.from.origin == nil && !streamName.MatchString(r.from.name) {
			return false
		}
		names[r.from] = true
		fitting++
	}
	return len(names) < fitting && 2*fitting >= len(lines)
}
