package prom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/readings"
	"chiphours/internal/textio"
)

const formatName = "prometheus"

var (
	declaration = regexp.MustCompile(`(?m)^# (TYPE \S+ (counter|gauge|histogram|summary|untyped|unknown)\s*$)`)
	recording   = regexp.MustCompile(`^\s*\{[^\n]*"exposition"\s*:`)
)

// Detect reports whether a text that begins with head is a scrape, or JSON Lines of scrapes.
func Detect(head []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	if bytes.HasPrefix(first, []byte("#")) || bytes.HasPrefix(first, []byte("HTTP/")) {
		return declaration.Match(head)
	}
	name, _, _ := bytes.Cut(bytes.ReplaceAll(first, []byte("{"), []byte(" ")), []byte(" "))
	return recording.Match(head) || isRead(name) && sampleLine.Match(first)
}

// Names lists the series that are read.
func Names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(runtimeFigures)), PlacementSeries(), TrainNames())
}

var namesRead = func() map[string]bool {
	set := map[string]bool{}
	for _, name := range Names() {
		set[name] = true
	}
	return set
}()

// isRead takes in one family that every Ray node has, to know its scrape by.
func isRead(name []byte) bool {
	return namesRead[string(name)] || bytes.HasPrefix(name, []byte("ray_node_cpu")) || bytes.HasPrefix(name, []byte("ray_gcs_"))
}

// ParseKnown returns the samples that a Folder can use.
func ParseKnown(r io.Reader) ([]Sample, error) { return parse(r, isRead) }

// ErrNoFigures says that a scrape has nothing that is read.
var ErrNoFigures = errors.New("it has no metrics of the JVM, Go, Python, DCGM, Ray, kube-scheduler or Kueue")

// Read reads one scrape, or lines of {"t": SECONDS, "exposition": TEXT}.
func Read(text format.Text) (format.Result, error) {
	f := NewFolder(text.File, text.Label)
	f.written, _ = event.FromTime(text.LastWritten()) // it may not be known
	if !recording.Match(text.Head) {
		samples, err := ParseKnown(text)
		if err != nil {
			return format.Result{}, err
		}
		f.Add(samples, 0)
		return f.Result()
	}
	var skipped textio.Skipped
	lines := textio.NewLines(text)
	for lines.Next() {
		var scrape struct {
			Seconds    float64 `json:"t"`
			Exposition string  `json:"exposition"`
		}
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		decodeErr := textio.DecodeJSON(lines.Bytes(), &scrape)
		samples, parseErr := ParseKnown(strings.NewReader(scrape.Exposition))
		if at, err := event.FromSeconds(scrape.Seconds); cmp.Or(decodeErr, parseErr, err) != nil {
			skipped.Add(lines.Number(), cmp.Or(decodeErr, parseErr, err))
		} else {
			f.Add(samples, at)
		}
	}
	result, err := f.Result()
	result.Warnings = append(result.Warnings, skipped.Warnings(text.File)...)
	return result, cmp.Or(lines.Err(), err)
}

// Folder turns samples into readings.
type Folder struct {
	file, label string
	sets        map[string]*readings.Set
	// IsRay says that a sample was Ray's, and isPython that one was the Python client's.
	IsRay, isPython bool
	// written orders the backlogs of saved scrapes, which have no time of their own.
	written event.Time

	train    map[string]*trainSeries
	restarts map[string]*restarts
	result   format.Result
}

// NewFolder takes the name of the source, and that of a worker whose samples do not name it.
func NewFolder(file, label string) *Folder {
	return &Folder{file: file, label: label, sets: map[string]*readings.Set{}, train: map[string]*trainSeries{}, restarts: map[string]*restarts{}}
}

func (f *Folder) readingsOf(job string) *readings.Set {
	if job = textio.Clip(job, textio.MaxNameBytes); f.sets[job] == nil {
		f.sets[job] = f.result.AddReadings(job)
	}
	return f.sets[job]
}

// Add takes samples that are no earlier than those before. Those with no time get the one given.
func (f *Folder) Add(samples []Sample, at event.Time) {
	type scrapeKey struct {
		at       event.Time
		repeat   int
		instance string
	}
	// A series that comes again at the same time is of a later scrape in the same file.
	scrapes := map[scrapeKey][]Sample{}
	repeats := map[string]int{}
	for _, s := range samples {
		f.IsRay, f.isPython = f.IsRay || strings.HasPrefix(s.Name, "ray_"), f.isPython || strings.HasPrefix(s.Name, "python_")
		s.Time = cmp.Or(s.Time, at)
		if s.Value >= 0 && s.Value <= 1e18 {
			series := fmt.Sprint(s.Name, s.Series(), s.Time)
			key := scrapeKey{s.Time, repeats[series], s.Labels["instance"]}
			if rank := s.Labels["rank"]; rank != "" { // as from a Pushgateway
				key.instance = strings.TrimSpace(key.instance + " rank " + rank)
			}
			scrapes[key], repeats[series] = append(scrapes[key], s), repeats[series]+1
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(scrapes), func(a, b scrapeKey) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.repeat, b.repeat), cmp.Compare(a.instance, b.instance))
	}) {
		s := scrape{samples: scrapes[key], at: key.at, instance: key.instance}
		if i := slices.IndexFunc(s.samples, func(s Sample) bool { return s.Name == startTime }); i >= 0 {
			s.started = s.samples[i].Value
		}
		f.addTrain(s)
		f.addSchedulers(s)
		if !f.IsRay { // there, the runtime's figures are those of Ray's own agent
			f.addRuntime(s)
		}
	}
}

const startTime = "process_start_time_seconds"

// scrape is what one process said at one time.
type scrape struct {
	samples  []Sample
	at       event.Time
	instance string
	// started is zero if not known.
	started float64
}

type restarts struct {
	last, started float64
	life          string
}

// clockSlack is how many seconds a process's start can seem to move, since it is worked out from the machine's boot time.
const clockSlack = 5

// life tells a process's lives apart: by its start or else, in a series of scrapes, by a running total that falls.
func (f *Folder) life(s scrape, series string, total float64) string {
	r := cmp.Or(f.restarts[series], &restarts{})
	if s.started > 0 && (total < r.last || math.Abs(s.started-r.started) > clockSlack) {
		r.life = fmt.Sprintf("%.0f", s.started)
		r.started = s.started
	} else if total < r.last {
		r.life = fmt.Sprint("after ", r.last, " ", int64(s.at))
	}
	r.last, f.restarts[series] = total, r
	return r.life
}

// Result ends the folding.
func (f *Folder) Result() (format.Result, error) {
	if f.isPython && !f.IsRay {
		f.result.Warn("a Python endpoint tells of the process that serves it, which on a Ray node is the agent; for Ray's own metrics, give --prometheus or --scrape-ray")
	}
	if len(f.result.Readings) == 0 && f.IsRay {
		f.result.Warn("%s is a scrape of Ray with no Train or placement samples; Ray shows a Train gauge only to the first scrape after it changes", f.file)
	} else if len(f.result.Readings)+len(f.result.Warnings) == 0 {
		return f.result, ErrNoFigures
	}
	return f.result, nil
}
