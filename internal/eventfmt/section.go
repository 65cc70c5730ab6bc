package eventfmt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	json "github.com/goccy/go-json"

	"chiphours/internal/event"
	"chiphours/internal/readings"
	"chiphours/internal/segment"
	"chiphours/internal/textio"
)

// Section is what some lines say under one segment's key or, if they have none, under one job's name.
type Section struct {
	segment.Segment
	Readings readings.Set
	// Described says that a segment line gave its Identity, and Withdrawn that the last one took the segment back.
	Described, Withdrawn bool
	// Orphan is set by a store that knew nothing of its key, where it is not Described.
	Orphan bool
	// StoredAs is set by a store to the version that it gave the section, which rises with each under the same address.
	StoredAs int64
	// FirstLine is where it begins in a batch, whose events have no lines of their own.
	FirstLine int

	// alive is the time of its latest snapshot, and implied counts the heartbeats that were made of snapshots.
	alive   event.Time
	implied int
	// dated and elapsed say which of the two kinds of time its events have had.
	dated, elapsed bool
}

// Len counts the events and readings that its lines gave.
func (s *Section) Len() int { return max(len(s.Events)-s.implied, 0) + s.Readings.Len() }

// Address says whose a line is.
type Address struct {
	// Job is a name that the user gave, unless there is a Segment.
	Job, Segment string
}

// Address returns that of the section's lines.
func (s *Section) Address() Address { return Address{cmp.Or(s.Name, s.NameHint), s.Key} }

const (
	segmentType = "segment"
	// These limit the lists on a segment line.
	maxIDs      = 16
	maxWarnings = 100
)

// segmentLine is a segment.Identity as docs/event-format.md describes it.
type segmentLine struct {
	Version int    `json:"chiphours"`
	Type    string `json:"type"`
	Segment string `json:"segment"`
	Job     string `json:"job,omitempty"`
	Named   bool   `json:"named,omitempty"`
	Retract bool   `json:"retract,omitempty"`

	Cluster       string   `json:"cluster,omitempty"`
	ClusterLabel  string   `json:"cluster_label,omitempty"`
	Allocations   []string `json:"allocations,omitempty"`
	Submitted     instant  `json:"submitted,omitempty"`
	Incidental    bool     `json:"incidental,omitempty"`
	Workload      string   `json:"workload,omitempty"`
	Launches      []string `json:"launches,omitempty"`
	Node          string   `json:"node,omitempty"`
	Rank          *int32   `json:"rank,omitempty"`
	Track         string   `json:"track,omitempty"`
	CheckpointDir string   `json:"checkpoint_dir,omitempty"`
	TotalSteps    int64    `json:"total_steps,omitempty"`
	OneJob        string   `json:"one_job,omitempty"`

	Record *segment.Record `json:"record,omitempty"`
	Kube   *segment.Kube   `json:"kubernetes,omitempty"`

	File    string `json:"file,omitempty"`
	Path    string `json:"path,omitempty"`
	Host    string `json:"host,omitempty"`
	FileKey string `json:"file_key,omitempty"`
	Format  string `json:"format,omitempty"`
	Quality string `json:"quality,omitempty"`

	Undated        bool     `json:"undated,omitempty"`
	WallClock      bool     `json:"wall_clock,omitempty"`
	ZoneUnknown    bool     `json:"zone_unknown,omitempty"`
	YearGuessed    bool     `json:"year_guessed,omitempty"`
	FirstPass      bool     `json:"first_pass,omitempty"`
	OffsetSeconds  *float64 `json:"zone_offset_seconds,omitempty"`
	SetBackSeconds float64  `json:"set_back_seconds,omitempty"`
	Opened         instant  `json:"opened,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	Caveats  []string `json:"caveats,omitempty"`
}

// WriteIdentity writes the line that describes a segment. It replaces any earlier one.
func WriteIdentity(w io.Writer, id *segment.Identity) error {
	line := segmentLine{
		Version: Version, Type: segmentType, Segment: id.Key, Job: cmp.Or(id.Name, id.NameHint), Named: id.Name != "",
		Cluster: id.Cluster, ClusterLabel: id.ClusterLabel, Allocations: id.Allocations, Submitted: instant(id.Submitted),
		Workload: id.Workload, Launches: id.Launches, Node: id.Node, Track: id.Track, Record: id.Record, Kube: id.Kube,
		CheckpointDir: id.CheckpointDir, TotalSteps: id.TotalSteps, OneJob: id.OneJob, Incidental: id.Incidental,
		File: id.File, Path: id.Path, Host: id.Host, FileKey: id.FileKey, Format: id.Format, Quality: id.Quality.String(),
		WallClock: id.Clock.Wall, ZoneUnknown: id.Clock.ZoneUnknown, YearGuessed: id.Clock.YearGuessed, FirstPass: id.Clock.FirstPass,
		Undated: id.Clock.Undated, SetBackSeconds: id.Clock.SetBack.Seconds(), Opened: instant(id.Clock.Opened),
		Warnings: id.Warnings[:min(len(id.Warnings), maxWarnings)], Caveats: id.Caveats[:min(len(id.Caveats), maxWarnings)],
	}
	if id.Ranked {
		line.Rank = &id.Rank
	}
	if id.Clock.Offset != nil {
		line.OffsetSeconds = new(id.Clock.Offset.Seconds())
	}
	return json.NewEncoder(w).Encode(&line)
}

// BeginExport returns the address for the merged events of a job, whose first segment has a key.
// A name that the user did not give must not join it to other jobs, so it goes under a key of its own.
// So does one with no date, whose times fit no others under its name.
func BeginExport(w io.Writer, name string, named bool, key string, events []event.Event) (Address, error) {
	undated := slices.ContainsFunc(events, func(e event.Event) bool { return e.Time.Undated() })
	if named && !undated {
		return Address{Job: name}, nil
	}
	to := Address{Job: name, Segment: segment.ExportKey(key)}
	if !named {
		return to, nil
	}
	identity := segment.Identity{Key: to.Segment, Run: segment.Run{Name: name}, Clock: segment.Clock{Undated: true}}
	return to, WriteIdentity(w, &identity)
}

// WriteWithdrawal writes the line that takes a segment back, with all its events.
func WriteWithdrawal(w io.Writer, key string) error {
	return json.NewEncoder(w).Encode(&segmentLine{Version: Version, Type: segmentType, Segment: key, Retract: true})
}

// ReadIdentity is the inverse of WriteIdentity.
func ReadIdentity(data []byte) (segment.Identity, error) {
	var line segmentLine
	if err := textio.DecodeJSON(data, &line); err != nil {
		return segment.Identity{}, err
	}
	return line.identity()
}

func (line *segmentLine) identity() (id segment.Identity, err error) {
	if err := line.check(); err != nil {
		return id, err
	}
	var t texts
	id.Key = t.name(line.Segment)
	id.Source = segment.Source{
		File: t.keep(line.File, maxPathBytes), Path: t.keep(line.Path, maxPathBytes), Host: t.name(line.Host),
		FileKey: t.name(line.FileKey), Format: textio.Clip(cmp.Or(line.Format, nativeFormat), textio.MaxNameBytes),
	}
	id.Run = segment.Run{
		OneJob: t.name(line.OneJob), Cluster: t.name(line.Cluster), ClusterLabel: t.name(line.ClusterLabel),
		Allocations: t.names(line.Allocations), Submitted: event.Time(line.Submitted), Workload: t.keep(line.Workload, maxIDBytes),
		Launches: t.names(line.Launches), Node: t.name(line.Node), Track: t.name(line.Track),
		CheckpointDir: t.keep(line.CheckpointDir, maxPathBytes), TotalSteps: line.TotalSteps, Incidental: line.Incidental,
	}
	if r := line.Record; r != nil {
		id.Record = &segment.Record{
			Account: t.name(r.Account), User: t.name(r.User), Partition: t.name(r.Partition), QOS: t.name(r.QOS),
			Nodes: t.keep(r.Nodes, segment.MaxNodesBytes), Uncounted: r.Uncounted, NoOutcome: r.NoOutcome,
			Kind: t.name(r.Kind), Queue: t.name(r.Queue), Restarts: r.Restarts,
		}
	}
	if k := line.Kube; k != nil {
		id.Kube = &segment.Kube{
			Namespace: t.name(k.Namespace), Pod: t.name(k.Pod), UID: t.name(k.UID), OwnerUID: t.name(k.OwnerUID),
			Node: t.name(k.Node),
		}
	}
	if line.Named {
		id.Name = t.name(line.Job)
	} else {
		id.NameHint = t.name(line.Job)
	}
	if line.Rank != nil {
		id.Rank = *line.Rank
		id.Ranked = true
	}
	id.Clock = segment.Clock{
		Wall: line.WallClock, ZoneUnknown: line.ZoneUnknown, YearGuessed: line.YearGuessed, FirstPass: line.FirstPass,
		Undated: line.Undated, Opened: event.Time(line.Opened),
	}
	if line.OffsetSeconds != nil {
		id.Clock.Offset = new(time.Duration(*line.OffsetSeconds * float64(time.Second)))
	}
	id.Warnings, id.Caveats = clipAll(line.Warnings), clipAll(line.Caveats)
	var errs [2]error
	id.Clock.SetBack, errs[0] = event.Length(line.SetBackSeconds)
	id.Quality, errs[1] = segment.ParseQuality(line.Quality)
	return id, cmp.Or(t.err, errs[0], errs[1])
}

func (line *segmentLine) check() error {
	const maxOffsetSeconds = 24 * 60 * 60
	switch {
	case line.Segment == "":
		return errors.New("a segment line has no segment key")
	case line.Submitted == badInstant, line.Opened == badInstant:
		return errBadTime
	case line.Rank != nil && *line.Rank < 0, line.TotalSteps < 0:
		return errBadFigure
	case line.OffsetSeconds != nil && math.Abs(*line.OffsetSeconds) > maxOffsetSeconds:
		return errors.New("zone_offset_seconds is over a day")
	case max(len(line.Allocations), len(line.Launches)) > maxIDs, max(len(line.Warnings), len(line.Caveats)) > maxWarnings:
		return fmt.Errorf("a segment has up to %d ids of a kind, and %d warnings", maxIDs, maxWarnings)
	default:
		return nil
	}
}

func clipAll(warnings []string) (clipped []string) {
	for _, warning := range warnings {
		clipped = append(clipped, textio.Clip(warning, textio.MaxWarningBytes))
	}
	return clipped
}

func (d *Decoder) addSegmentLine(data []byte) error {
	id, err := ReadIdentity(data)
	if err != nil {
		return err
	}
	if err := d.turnTo(Address{d.native.Job, id.Key}, nativeFormat); err != nil {
		return err
	}
	if d.section.Withdrawn = d.native.Retract; d.section.Withdrawn {
		d.section.Events = nil
		d.section.Series = nil
		return nil
	}
	d.section.Identity = id
	d.section.Described = true
	d.section.dated, d.section.elapsed = false, false // a growing log may have come to its first date
	return nil
}
