package sacct

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/human"
	"chiphours/internal/logs/format"
	"chiphours/internal/readings"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// EventsCommand prints all that is read of nodes' outages and clusters' sizes.
const EventsCommand = "TZ=UTC sacctmgr -P show event All_Clusters Start=FROM format=" + EventColumns

// EventsFormat is that of sacctmgr's events, parsable or in fixed columns.
var EventsFormat = format.Format{
	Holds: format.Allocations | format.NodeEvents, About: "sacctmgr's node events, for chiphours fleet",
	Bid: format.BidIf(func(head []byte) bool { return findEventHeader(head) != nil }), New: format.Whole(readEvents),
}

// eventPlaces says where each field is in a row, from 1; zero is nowhere.
type eventPlaces struct {
	cluster, node, clusterNodes, start, end, duration, state, reason, resources int
}

// placeEventFields knows the headings of old releases too.
func placeEventFields(names []string) eventPlaces {
	of := func(headings ...string) int {
		return slices.IndexFunc(names, func(name string) bool { return slices.Contains(headings, name) }) + 1
	}
	return eventPlaces{
		cluster: of("cluster"), node: of("nodename", "node name"), clusterNodes: of("clusternodes", "cluster nodes"),
		start: of("timestart", "time start", "start"), end: of("timeend", "time end", "end"), duration: of("duration"),
		state: of("state"), reason: of("reason"), resources: of("tres"),
	}
}

func findEventHeader(head []byte) *header {
	return findHeaderWith(head, "node", func(names []string) bool {
		p := placeEventFields(names)
		isOfJobs := slices.Contains(names, "jobid")
		return p.node+p.clusterNodes > 0 && p.start > 0 && p.end > 0 && !isOfJobs
	})
}

// An eventRow is an outage or, with no node, a size. Its times are still as they were written.
type eventRow struct {
	fleet.Outage
	start, end stamp.Stamp
	// duration runs, for an event that is open, up to when sacctmgr ran.
	duration time.Duration
	line     int
}

type eventReader struct {
	text   format.Text
	places eventPlaces
	dates  stamp.Dates
	rows   []eventRow
	// hasAccelerators says that some row has. Slurm lists them only if it is set to.
	hasAccelerators bool
	// cutCells counts the clusters and resources that sacctmgr cut short.
	cutCells int
	unread   unreadDurations
}

func readEvents(text format.Text) (result format.Result, err error) {
	h := findEventHeader(text.Head)
	r := eventReader{text: text, places: placeEventFields(h.names), dates: stamp.Dates{Order: text.DateOrder}}
	var skipped textio.Skipped
	lines := textio.NewLines(text)
	for n := 1; lines.Next(); n++ {
		line := string(lines.Bytes())
		cells := h.split(line, nil)
		isBlank := !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
		isHeader := len(cells) >= r.places.start && strings.EqualFold(cells[r.places.start-1], h.names[r.places.start-1])
		if n <= h.lines || isBlank || isHeader || ruler.MatchString(line) {
			continue
		}
		if cells = r.rejoin(h, cells); len(cells) < len(h.names) {
			skipped.Add(lines.Number(), errors.New("the row has fewer fields than the header"))
		} else if err := r.add(h, cells, lines.Number()); err != nil {
			skipped.Add(lines.Number(), err)
		}
	}
	if err := cmp.Or(lines.Err(), r.date(&skipped)); err != nil {
		return result, err
	}
	result.Warnings = skipped.Warnings(text.File)
	r.unread.warn(&result, text.File, "the latest hours")
	if r.cutCells > 0 {
		result.Warn("%s: sacctmgr cut %s short, so some clusters or accelerators are not known; print them whole with: %s",
			text.File, human.Plural(r.cutCells, "field"), EventsCommand)
	}
	switch set := r.set(); {
	case text.Wants.Has(format.Allocations):
		result.Outages = set.Outages()
		result.Sizes = set.Sizes()
	case set.Len() > 0:
		result.Readings = []*format.Readings{{Set: set}}
	}
	return result, nil
}

// rejoin puts together the fields that held the separator, since sacctmgr escapes nothing.
func (r *eventReader) rejoin(h *header, cells []string) []string {
	join := func(place, surplus int) {
		cells = slices.Replace(cells, place-1, place+surplus, strings.Join(cells[place-1:place+surplus], h.separator))
	}
	if first := slices.IndexFunc(cells, isResource); first >= 0 && h.separator == "," {
		for len(cells) > max(len(h.names), first+1) && isResource(cells[first+1]) {
			join(first+1, 1)
		}
	}
	if surplus := len(cells) - len(h.names); surplus > 0 && r.places.reason > 0 {
		join(r.places.reason, surplus)
	}
	return cells
}

func isResource(cell string) bool { return strings.Contains(cell, "=") && !strings.Contains(cell, " ") }

func (r *eventReader) add(h *header, cells row, line int) (err error) {
	p := &r.places
	e := eventRow{line: line, Outage: fleet.Outage{
		Cluster:      eventName(cmp.Or(r.text.ClusterLabel, r.whole(cells.at(p.cluster)))),
		Node:         eventName(cells.at(p.node)),
		State:        eventName(cells.at(p.state)),
		Reason:       eventName(cells.at(p.reason)),
		Accelerators: fleet.UnknownCount,
	}}
	if strings.HasSuffix(e.Node, "+") {
		return errors.New("sacctmgr cut the node's name short; print it with -P")
	}
	if p.node == 0 && cells.at(p.clusterNodes) == "" {
		return errors.New("the event is a node's, but NodeName was not printed")
	}
	if cards, isWhole := countAccelerators(r.whole(cells.at(p.resources))); isWhole {
		e.Accelerators = int32(cards.Whole())
		r.hasAccelerators = r.hasAccelerators || e.Accelerators > 0
	}
	if e.start, err = eventStamp(cells.at(p.start)); err != nil {
		return err
	}
	if e.end, err = eventStamp(cells.at(p.end)); err != nil {
		return err
	}
	if e.start.IsZero() {
		return errors.New("the event has no start")
	}
	e.IsOpen = e.end.IsZero()
	if duration := cells.at(p.duration); e.IsOpen && duration != "" {
		var known bool
		if e.duration, known = h.parseDuration(duration); !known {
			r.unread.add(line)
		}
	}
	r.rows = append(r.rows, e)
	return nil
}

func eventName(cell string) string { return textio.Clip(cell, textio.MaxNameBytes) }

// whole is empty for a cell that was cut short.
func (r *eventReader) whole(cell string) string {
	if strings.HasSuffix(cell, "+") {
		r.cutCells++
		return ""
	}
	return cell
}

func eventStamp(cell string) (stamp.Stamp, error) {
	if !isTime(cell) {
		return stamp.Stamp{}, nil
	}
	return parseTime(cell)
}

// date gives the rows their intervals, and drops those that end before they start.
func (r *eventReader) date(skipped *textio.Skipped) error {
	for _, e := range r.rows {
		for _, s := range []stamp.Stamp{e.start, e.end} {
			if !s.EndsInYear() {
				continue
			}
			if err := r.dates.Note(s, e.line); err != nil {
				return err
			}
		}
	}
	order, err := r.dates.Settle()
	if err != nil {
		return err
	}
	dated := r.rows[:0]
	for _, e := range r.rows {
		e.Interval = e.interval(order, r.text.Zone)
		if e.End < e.Start {
			skipped.Add(e.line, errors.New("the event ends before it starts"))
		} else {
			dated = append(dated, e)
		}
	}
	r.rows = dated
	return nil
}

func (e *eventRow) interval(order stamp.Order, zone *time.Location) event.Interval {
	var points []stamp.Point
	for _, s := range []stamp.Stamp{e.start, e.end} {
		at := s.Time()
		if order == stamp.DayFirst {
			at = at.Add(s.IfDayFirst())
		}
		if !s.IsZero() {
			points = append(points, stamp.Point{Time: at, Step: event.NoStep, Line: uint32(e.line)})
		}
	}
	if e.start.Exact == 0 {
		stamp.WallClock{Zone: zone}.Convert(points)
	}
	interval := event.Interval{Start: points[0].Time, End: points[len(points)-1].Time}
	if e.IsOpen {
		interval.End = interval.Start.Add(e.duration)
	}
	return interval
}

// set lets the outages that are open last to the latest instant in the dump, which stands for when it was made.
func (r *eventReader) set() *readings.Set {
	var latest event.Time
	for _, e := range r.rows {
		latest = max(latest, e.End)
	}
	set := &readings.Set{}
	for _, e := range r.rows {
		if !r.hasAccelerators {
			e.Accelerators = fleet.UnknownCount
		}
		switch {
		case e.Node != "" && e.IsOpen:
			e.End = latest
			set.AddOutage(e.Outage)
		case e.Node != "":
			set.AddOutage(e.Outage)
		case e.Accelerators == fleet.UnknownCount:
		case e.IsOpen:
			set.AddSize(fleet.Size{Cluster: e.Cluster, Interval: event.Interval{Start: e.Start, End: event.Forever}, Accelerators: e.Accelerators})
		default:
			set.AddSize(fleet.Size{Cluster: e.Cluster, Interval: e.Interval, Accelerators: e.Accelerators})
		}
	}
	return set
}
