package sacct

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/format"
)

// header describes parsable output, which has a separator, or the default, which has fixed columns.
type header struct {
	names     []string
	separator string
	columns   [][]int
	// lines is the number of lines up to the first record.
	lines int
}

var (
	dashes = regexp.MustCompile(`-+`)
	ruler  = regexp.MustCompile(`^-+( -+)+ *$`)
)

// findHeader allows for a few lines above it, such as the command itself.
func findHeader(head []byte) *header {
	lines := format.NewLines(bytes.NewReader(head))
	var previous string
	for n := 1; n <= 10 && lines.Next(); n++ {
		line := string(lines.Bytes())
		candidates := []header{{separator: "|"}, {separator: ","}, {separator: ";"}, {separator: "\t"}}
		text := line
		if ruler.MatchString(line) {
			candidates, text = []header{{columns: dashes.FindAllStringIndex(line, -1)}}, previous
		}
		for _, h := range candidates {
			h.names, h.lines = h.split(strings.ToLower(text), nil), n
			hasID := slices.Contains(h.names, "jobid") || slices.Contains(h.names, "jobidraw")
			if hasID && (slices.Contains(h.names, "state") || slices.Contains(h.names, "start")) {
				return &h
			}
		}
		previous = line
	}
	return nil
}

func (h *header) split(line string, cells []string) []string {
	cells = cells[:0]
	if h.separator != "" {
		for cell := range strings.SplitSeq(line, h.separator) {
			cells = append(cells, strings.Trim(cell, ` "`))
		}
	}
	for _, c := range h.columns {
		cells = append(cells, strings.TrimSpace(line[min(c[0], len(line)):min(c[1], len(line))]))
	}
	return cells
}

// read reports whether any AllocTRES was cut short.
func (h *header) read(r io.Reader, add func(Allocation), skipped *format.Skipped) (cutCounts bool, err error) {
	index := map[string]int{}
	for i, name := range h.names {
		index[name] = i + 1
	}
	var cells []string
	cell := func(name string) string {
		if i := index[name]; i > 0 {
			return cells[i-1]
		}
		return ""
	}
	lines := format.NewLines(r)
	for n := 1; lines.Next(); n++ {
		line := string(lines.Bytes())
		if n <= h.lines || strings.TrimSpace(line) == "" || ruler.MatchString(line) {
			continue
		}
		if cells = h.rejoin(h.split(line, cells), index); len(cells) < len(h.names) {
			skipped.Add(lines.Number(), errors.New("the row has fewer fields than the header"))
			continue
		}
		a := Allocation{ID: cell("jobid"), RawID: cell("jobidraw"), Name: cell("jobname"), State: cell("state"), Line: lines.Number()}
		if a.ID == "" {
			a.ID = a.RawID
		}
		if a.ID == "" || a.ID[0] < '0' || a.ID[0] > '9' || strings.Contains(a.ID, ".") {
			continue // a step of a job, or the header again
		}
		if err := a.readTimes(cell); err != nil {
			skipped.Add(lines.Number(), err)
			continue
		}
		if tres := cell("alloctres"); strings.HasSuffix(tres, "+") {
			cutCounts = true
		} else {
			a.Accelerators = countAccelerators(tres)
		}
		add(a)
	}
	return cutCounts, lines.Err()
}

// rejoin puts together a field that held the separator, since sacct escapes nothing.
func (h *header) rejoin(cells []string, index map[string]int) []string {
	surplus, i := len(cells)-len(h.names), index["jobname"]-1
	if h.separator == "," && index["alloctres"] > 0 {
		i = index["alloctres"] - 1
	}
	if surplus <= 0 || i < 0 || index["submitline"] == len(h.names) {
		return cells
	}
	return slices.Replace(cells, i, i+surplus+1, strings.Join(cells[i:i+surplus+1], h.separator))
}

func (a *Allocation) readTimes(cell func(string) string) (err error) {
	for _, field := range [...]struct {
		name string
		into *event.Time
	}{{"submit", &a.Submit}, {"eligible", &a.Eligible}, {"start", &a.Start}, {"end", &a.End}} {
		text := cell(field.name)
		if text == "" || text == "Unknown" || text == "None" {
			continue
		}
		if seconds, notNumber := strconv.ParseUint(text, 10, 63); notNumber == nil {
			*field.into, err = event.FromSeconds(float64(seconds))
		} else if t, notStandard := time.Parse("2006-01-02T15:04:05", strings.Replace(text, " ", "T", 1)); notStandard == nil {
			*field.into, err = event.FromTime(t)
			a.Local = true
		} else {
			err = errors.New("a time is in neither Slurm's standard format nor Unix seconds; unset SLURM_TIME_FORMAT or set it to %s")
		}
		if err != nil {
			return err
		}
	}
	if _, over := a.outcome(); over && a.End == 0 && a.Start != 0 {
		if elapsed, known := parseElapsed(cell("elapsed")); known {
			a.End = a.Start.Add(elapsed)
		}
	}
	return nil
}

var elapsedShape = regexp.MustCompile(`^(?:(\d{1,3})-)?(?:(\d\d?):)?(\d\d):(\d\d)$`)

// parseElapsed reads [D-][HH:]MM:SS.
func parseElapsed(text string) (d time.Duration, known bool) {
	m := elapsedShape.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(m[i+1])
		d += time.Duration(n) * unit
	}
	return d, true
}

// countAccelerators reads a list such as "cpu=8,gres/gpu:h100=4,gres/gpu=4".
func countAccelerators(tres string) int32 {
	var count acceleratorCount
	for item := range strings.SplitSeq(tres, ",") {
		if resource, found := strings.CutPrefix(item, "gres/"); found {
			name, number, _ := strings.Cut(resource, "=")
			n, _ := strconv.ParseInt(number, 10, 32)
			count.add(name, n)
		}
	}
	return count.total()
}
