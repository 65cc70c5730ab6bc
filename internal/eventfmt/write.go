package eventfmt

import (
	"bufio"
	"cmp"
	"io"
	"strconv"

	json "github.com/goccy/go-json"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/readings"
	"chiphours/internal/workers"
)

// writtenEvent is nativeEvent with absent fields left out.
type writtenEvent struct {
	Version      int               `json:"chiphours"`
	Job          string            `json:"job"`
	Segment      string            `json:"segment,omitempty"`
	Time         json.Number       `json:"time,omitempty"`
	Elapsed      *float64          `json:"elapsed,omitempty"`
	Type         string            `json:"type"`
	Step         *int64            `json:"step,omitempty"`
	Steps        int32             `json:"steps,omitempty"`
	Values       map[string]value  `json:"values,omitempty"`
	Phase        string            `json:"phase,omitempty"`
	Name         string            `json:"name,omitempty"`
	Text         string            `json:"text,omitempty"`
	Seconds      *float64          `json:"seconds,omitempty"`
	Estimate     bool              `json:"estimate,omitempty"`
	Async        bool              `json:"async,omitempty"`
	MayWait      bool              `json:"may_wait,omitempty"`
	SincePrev    float64           `json:"since_previous_seconds,omitempty"`
	Tier         string            `json:"tier,omitempty"`
	Cause        string            `json:"cause,omitempty"`
	Origin       string            `json:"origin,omitempty"`
	Rank         *int32            `json:"rank,omitempty"`
	Writer       string            `json:"writer,omitempty"`
	Node         string            `json:"node,omitempty"`
	Allocation   string            `json:"allocation,omitempty"`
	Released     bool              `json:"released,omitempty"`
	Accelerators int32             `json:"accelerators,omitempty"`
	CardShare    float64           `json:"card_share,omitempty"`
	Model        string            `json:"accelerator_model,omitempty"`
	Suspended    float64           `json:"suspended_seconds,omitempty"`
	Active       *int32            `json:"active_slices,omitempty"`
	Available    *int32            `json:"available_slices,omitempty"`
	Total        *int32            `json:"total_slices,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	GivenCount   json.Number       `json:"given_accelerators,omitempty"`
	Revision     uint8             `json:"revision,omitempty"`
	Retract      bool              `json:"retract,omitempty"`
	File         string            `json:"file,omitempty"`
	Line         uint32            `json:"line,omitempty"`
}

// Write writes events in the chiphours event format, each step with its values in a normalized series.
func Write(w io.Writer, to Address, events []event.Event, series event.Series) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	values := map[string]value{}
	for i := range events {
		e := &events[i]
		line := written(to, e)
		if e.IsStep() && !e.Retracted && len(series) > 0 {
			clear(values)
			for name := range series {
				if number, found := series.At(name, *e); found {
					values[name] = value{number: number}
				}
			}
			line.Values = values
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func written(to Address, e *event.Event) *writtenEvent {
	w := &writtenEvent{
		Version: Version, Job: to.Job, Segment: to.Segment, Type: e.Kind.String(), Phase: e.Phase.String(), Name: e.Name,
		Estimate: e.Timing == event.Estimated, Cause: e.Cause.String(), Accelerators: e.Accelerators,
		Async: e.Async, File: e.File, Line: e.Line, Revision: e.Revision, Retract: e.Retracted,
		Writer: e.Writer, Node: e.Node, Allocation: e.Allocation, Released: e.Released,
		CardShare: e.CardShare, Model: e.Model, Suspended: e.Suspended.Seconds(), Steps: e.Steps,
		MayWait: e.MayWait, SincePrev: float64(e.SincePrevious.Microseconds()) / 1e6,
	}
	if e.Time.Undated() && to.Segment != "" {
		w.Elapsed = new(float64(e.Time.Sub(event.NoDate).Microseconds()) / 1e6)
	} else if e.Time != 0 {
		w.Time = json.Number(formatTime(e.Time))
	}
	if e.Step != event.NoStep {
		w.Step = &e.Step
	}
	if e.Timing == event.Measured {
		w.Seconds = new(float64(e.Duration.Microseconds()) / 1e6)
	}
	if e.Kind == event.Save || e.Kind == event.Restore {
		w.Tier = e.Tier.String()
	}
	if e.Origin != event.Program {
		w.Origin = e.Origin.String()
	}
	if e.Kind == event.Label && e.Name == event.GivenCount {
		w.Name = ""
		w.GivenCount = json.Number(e.Value)
	} else if e.Kind == event.Label {
		w.Name, w.Labels = "", map[string]string{e.Name: e.Value}
	}
	if e.Kind == event.Warning || e.Kind == event.Clue {
		w.Text = e.Value
	}
	if e.Ranked {
		w.Rank = &e.Rank
	}
	if e.Kind == event.SliceCount {
		w.Active = &e.Slices.Active
		w.Available = &e.Slices.Available
		w.Total = &e.Slices.Total
	}
	return w
}

func formatTime(t event.Time) string { return strconv.FormatFloat(t.Seconds(), 'f', -1, 64) }

// WriteReadings writes readings in the chiphours event format.
func WriteReadings(w io.Writer, to Address, set *readings.Set) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var err error
	write := func(line any) { err = cmp.Or(err, encoder.Encode(line)) }
	for _, s := range set.Snapshots() {
		write(snapshotLine(to, s))
	}
	for _, h := range set.Histograms() {
		line := newPlacementLine(readingFields{Version, to.Job, to.Segment, histogramType, instant(h.Time), h.Source}, h.ID, h.Class)
		line.BoundsMS = h.BoundsMS
		line.Counts = h.Counts
		line.SumMS = h.SumMS
		line.Waiting = h.Backlog
		write(line)
	}
	for _, wait := range set.Waits() {
		line := newPlacementLine(readingFields{Version, to.Job, to.Segment, waitType, instant(wait.Ready), wait.Source}, wait.ID, *wait.Class)
		line.Seconds = new(float64(wait.Until.Sub(wait.Ready).Microseconds()) / 1e6)
		line.Outcome = outcomes[wait.Outcome]
		write(line)
	}
	for _, outage := range set.Outages() {
		write(outageLine(to, outage))
	}
	for _, size := range set.Sizes() {
		write(sizeLine(to, size))
	}
	return cmp.Or(err, out.Flush())
}

func snapshotLine(to Address, s *workers.Snapshot) any {
	f := snapshotFields{
		Source: s.Source, Worker: s.Worker, Role: string(s.Role), Host: s.Host, WorldSize: uint32(s.WorldSize), Life: s.Life,
		Stats: map[string]*float64{}, Hitters: s.Hitters, Cut: s.Cut, Error: s.Error,
	}
	for name, value := range s.Stats {
		f.Stats[name] = &value
	}
	for _, state := range s.States {
		f.States = append(f.States, stateField{instant(state.Time), state.Name})
	}
	return &struct {
		Version int     `json:"chiphours"`
		Job     string  `json:"job"`
		Segment string  `json:"segment,omitempty"`
		Type    string  `json:"type"`
		Time    instant `json:"time,omitempty"`
		snapshotFields
	}{Version, to.Job, to.Segment, snapshotType, instant(s.Time), f}
}

func newPlacementLine(fields readingFields, id string, class placement.Class) *placementLine {
	line := &placementLine{
		readingFields: fields, ID: id, Workload: class.Type, Partition: class.Partition,
		Cluster: class.Cluster, Account: class.Account, User: class.User, QOS: class.QOS, Model: class.Model,
		Namespace: class.Namespace, Queue: class.Queue,
	}
	if class.Accelerators != placement.UnknownSize {
		line.Accelerators = new(int32(class.Accelerators))
	}
	return line
}
