package eventfmt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/readings"
	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

// The types of the lines that are readings, not events.
const (
	snapshotType  = "worker_stats"
	waitType      = "placement"
	histogramType = "placement_histogram"

	// RecorderSource is the source of a reading that names none.
	RecorderSource = "chiphours"
)

// Limits on one line.
const (
	maxStats   = 500
	maxBounds  = 200
	maxIDBytes = 2048
	maxFigure  = 1e21
)

// instant is a time that may be absent.
type instant event.Time

func (t *instant) UnmarshalJSON(raw []byte) error {
	*t = 0
	if string(raw) != "null" {
		at, err := parseTime(raw)
		*t = instant(at)
		if err != nil {
			*t = badInstant
		}
	}
	return nil
}

const badInstant = -1

func (t instant) MarshalJSON() ([]byte, error) { return []byte(formatTime(event.Time(t))), nil }

// readingFields are the fields of every reading.
type readingFields struct {
	Version int     `json:"chiphours"`
	Job     string  `json:"job"`
	Segment string  `json:"segment,omitempty"`
	Type    string  `json:"type"`
	Time    instant `json:"time,omitempty"`
	Source  string  `json:"source,omitempty"`
}

type stateField struct {
	Time  instant `json:"time,omitempty"`
	State string  `json:"state"`
}

// snapshotFields are the fields of a worker_stats line that no event has.
type snapshotFields struct {
	Source    string              `json:"source,omitempty"`
	Worker    string              `json:"worker,omitempty"`
	Role      string              `json:"role,omitempty"`
	Host      string              `json:"host,omitempty"`
	WorldSize uint32              `json:"world_size,omitempty"`
	Since     instant             `json:"since,omitempty"`
	Life      string              `json:"life,omitempty"`
	Stats     map[string]*float64 `json:"stats,omitempty"`
	Hitters   []workers.Hitter    `json:"heavy_hitters,omitempty"`
	Cut       bool                `json:"heavy_hitters_cut,omitempty"`
	States    []stateField        `json:"states,omitempty"`
	Error     string              `json:"error,omitempty"`
}

type placementLine struct {
	readingFields
	ID           string `json:"id,omitempty"`
	Workload     string `json:"workload,omitempty"`
	Partition    string `json:"partition,omitempty"`
	Cluster      string `json:"cluster,omitempty"`
	Account      string `json:"account,omitempty"`
	User         string `json:"user,omitempty"`
	QOS          string `json:"qos,omitempty"`
	Namespace    string `json:"namespace,omitempty"`
	Queue        string `json:"queue,omitempty"`
	Model        string `json:"accelerator_type,omitempty"`
	Accelerators *int32 `json:"accelerators,omitempty"`

	Seconds *float64 `json:"seconds,omitempty"`
	Outcome string   `json:"outcome,omitempty"`

	BoundsMS []float64 `json:"bounds_ms,omitempty"`
	Counts   []float64 `json:"counts,omitempty"`
	SumMS    *float64  `json:"sum_ms,omitempty"`
	Waiting  *float64  `json:"waiting,omitempty"`
}

var outcomes = []string{placement.Held: "held", placement.Waiting: "waiting", placement.Abandoned: "abandoned", placement.Placed: "placed"}

var (
	errBadTime   = errors.New("a time must be Unix seconds, or RFC 3339 with a zone, in the years 2000 to 2099")
	errBadFigure = errors.New("a figure is negative, or over 10^21")
	errLongText  = fmt.Errorf("a name is longer than %d bytes, or an id or error longer than %d", textio.MaxNameBytes, maxIDBytes)
)

func isFigure(n float64) bool { return n >= 0 && n <= maxFigure }

// texts makes the texts of a line fit to keep, and notes one that is too long.
type texts struct{ err error }

func (t *texts) keep(text string, limit int) string {
	if text == "" {
		return ""
	}
	if len(text) > limit {
		t.err = errLongText
	}
	return textio.Clip(text, limit)
}

func (t *texts) name(text string) string { return t.keep(text, textio.MaxNameBytes) }

func (t *texts) names(list []string) (kept []string) {
	for _, text := range list {
		kept = append(kept, t.name(text))
	}
	return kept
}

func (d *Decoder) addSnapshot() error {
	n := &d.native
	f := &n.snapshotFields
	var at instant
	if len(n.Time) > 0 {
		_ = at.UnmarshalJSON(n.Time) // it marks a bad time
	}
	if at == badInstant || f.Since == badInstant {
		return errBadTime
	} else if len(f.Stats) > maxStats && !d.merged {
		return fmt.Errorf("there are more than %d statistics", maxStats)
	}
	var t texts
	s := &workers.Snapshot{
		Process: workers.Process{Worker: t.name(f.Worker), Role: workers.Role(t.name(f.Role)), Source: t.name(cmp.Or(f.Source, RecorderSource)), Life: t.name(f.Life)},
		Host:    t.name(f.Host), WorldSize: int(f.WorldSize), Time: event.Time(at), Stats: map[string]float64{}, Hitters: f.Hitters, Cut: f.Cut, Error: t.keep(f.Error, maxIDBytes),
	}
	rank, err := count(n.Rank)
	if present(n.Rank) && s.Worker == "" {
		s.Worker = fmt.Sprintf("rank %d", rank)
	}
	if f.Since != 0 && s.Life == "" {
		s.Life = formatTime(event.Time(f.Since))
	}
	s.Worker, s.Role = cmp.Or(s.Worker, s.Host), cmp.Or(s.Role, workers.Worker)
	if s.Worker == "" {
		return errors.New("worker_stats needs a worker, a rank or a host")
	} else if !slices.Contains([]workers.Role{workers.Worker, workers.Coordinator, workers.Merged}, s.Role) {
		return errors.New("role must be worker, coordinator or merged")
	}
	for _, state := range f.States {
		s.States = append(s.States, workers.State{Time: event.Time(state.Time), Name: t.name(state.State)})
		if state.Time == badInstant {
			return errBadTime
		}
	}
	if err := cmp.Or(err, t.err, copyStats(s.Stats, f.Stats), d.checkHitters(s.Hitters), d.turnTo(n.address(), nativeFormat)); err != nil {
		return err
	}
	d.section.Readings.AddSnapshot(s)
	// Only the recorder's snapshots come from the job itself, and so show that it is alive.
	if s.Source != RecorderSource || s.Time <= d.section.alive || d.merged {
		return nil
	}
	d.section.alive = s.Time
	d.section.implied++
	return d.add(n.address(), nativeFormat, event.Event{Time: s.Time, Step: event.NoStep, Kind: event.Heartbeat}, event.Detail{})
}

func copyStats(into map[string]float64, stats map[string]*float64) error {
	for name, value := range stats {
		if err := workers.CheckName(name); err != nil {
			return err
		} else if value != nil && !isFigure(*value) {
			return errBadFigure
		} else if value != nil {
			into[strings.Clone(name)] = *value
		}
	}
	return nil
}

// hitterName is the one copy of a name, and the last table that had it.
type hitterName struct {
	text  string
	table int
}

// checkHitters also points each name at its shared copy.
func (d *Decoder) checkHitters(table []workers.Hitter) error {
	d.tables++
	if d.hitterNames == nil {
		d.hitterNames = map[string]*hitterName{}
	}
	for i := range table {
		h := &table[i]
		known := d.hitterNames[h.Name]
		if known == nil {
			if len(h.Name) > maxIDBytes {
				return fmt.Errorf("a heavy hitter's name is longer than %d bytes", maxIDBytes)
			}
			name := textio.Clip(h.Name, maxIDBytes)
			known = cmp.Or(d.hitterNames[name], &hitterName{text: name})
			d.hitterNames[name] = known
		}
		if known.table == d.tables {
			return errors.New("heavy_hitters has a name twice")
		} else if !isFigure(h.Seconds) || !isFigure(h.Count) {
			return errBadFigure
		}
		h.Name = known.text
		known.table = d.tables
	}
	return nil
}

func (d *Decoder) addPlacement(data []byte) error {
	var line placementLine
	if err := textio.DecodeJSON(data, &line); err != nil {
		return err
	}
	var t texts
	class := placement.Class{
		Source: t.name(cmp.Or(line.Source, RecorderSource)), Type: t.name(line.Workload), Partition: t.name(line.Partition),
		Cluster: t.name(line.Cluster), Account: t.name(line.Account), User: t.name(line.User), QOS: t.name(line.QOS),
		Model: t.name(line.Model), Namespace: t.name(line.Namespace), Queue: t.name(line.Queue),
		Accelerators: int(*cmp.Or(line.Accelerators, new(int32(placement.UnknownSize)))),
	}
	id := t.keep(line.ID, maxIDBytes)
	switch {
	case t.err != nil:
		return t.err
	case line.Time == badInstant:
		return errBadTime
	case line.Accelerators != nil && *line.Accelerators < 0:
		return errBadFigure
	case line.Type == histogramType:
		return d.addHistogram(&line, &placement.Histogram{Class: class, ID: id})
	}
	outcome := slices.Index(outcomes, cmp.Or(line.Outcome, outcomes[placement.Placed]))
	length, err := event.Length(*cmp.Or(line.Seconds, &absent))
	if outcome < 0 || err != nil || line.Time == 0 {
		return errors.New("a placement needs its time, seconds from zero to a year, and an outcome of placed, waiting, abandoned or held")
	} else if err := d.turnTo(Address{line.Job, line.Segment}, nativeFormat); err != nil {
		return err
	}
	ready := event.Time(line.Time)
	if id == "" {
		id = formatTime(ready) + " " + class.Type + " " + class.Partition
	}
	d.section.Readings.AddWait(placement.Wait{Class: d.classes.Share(class), ID: id, Outcome: placement.Outcome(outcome), Ready: ready, Until: ready.Add(length)})
	return nil
}

func (d *Decoder) addHistogram(line *placementLine, h *placement.Histogram) error {
	h.Time = event.Time(line.Time)
	h.BoundsMS = line.BoundsMS
	h.Counts = line.Counts
	h.SumMS = line.SumMS
	h.Backlog = line.Waiting
	figures := append(slices.Concat(h.BoundsMS, h.Counts), *cmp.Or(h.SumMS, new(0.0)), *cmp.Or(h.Backlog, new(0.0)))
	switch {
	case slices.ContainsFunc(figures, func(n float64) bool { return !isFigure(n) }):
		return errBadFigure
	case h.ID == "" || len(h.BoundsMS) > maxBounds || len(h.Counts) != len(h.BoundsMS)+1 && len(h.Counts)+len(h.BoundsMS) > 0 ||
		!slices.IsSorted(h.Counts) || !slices.IsSorted(h.BoundsMS) || len(slices.Compact(slices.Clone(h.BoundsMS))) < len(h.BoundsMS):
		return fmt.Errorf("a placement_histogram needs an id, up to %d rising bounds_ms, and one more of cumulative counts", maxBounds)
	}
	if err := d.turnTo(Address{line.Job, line.Segment}, nativeFormat); err != nil {
		return err
	}
	d.section.Readings.AddHistogram(h)
	return nil
}

// ReadStored adds what WriteReadings wrote to a set. Merging can have taken its lines past the limits.
func ReadStored(lines []byte, into *readings.Set) error {
	d := Decoder{section: &Section{}, wasNative: true, merged: true}
	for line := range bytes.Lines(lines) {
		if err := d.record(line); err != nil {
			return err
		}
	}
	into.Take(&d.section.Readings)
	return nil
}
