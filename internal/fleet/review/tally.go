package review

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/nodes"
)

// A Tally adds jobs up, in any order. Its memory follows the groups, and not the jobs.
type Tally struct {
	query  Query
	extent Extent
	// period is the query's with no open side. before is empty if there is no period to compare it with.
	period, before event.Interval
	// uncompared is the period before if the records begin well into it, so that a change from it would be false.
	uncompared event.Interval

	// calendar is that of the grouping by time, or else has the whole period as one.
	calendar, trendCalendar calendar
	byEnding                bool
	classes                 map[*fleet.Class]*classInfo
	lastClass               *fleet.Class
	lastInfo                *classInfo
	keys                    map[key]int
	clusters                map[string]bool

	total, totalBefore sums
	trend              []sums
	groups             map[groupKey]*sums
	// own has the part in the period of the job that is being added.
	own sums
	// serial counts the jobs.
	serial int

	// activity is nil unless Sample has been called.
	activity *fleet.Activity

	lists
	roster *rosterTally
	nodes  *nodes.Tally
	// nodeSizes are by cluster and name, with a slash between.
	nodeSizes map[string]fleet.Size
	// unrecorded is what was left out, since it may be counted already.
	unrecorded sums
	err        error
}

// key has a value for each grouping that is not by time or ending.
type key [maxGroupings]string

type groupKey struct {
	key int
	// unit is an index into the calendar, or inPeriodBefore.
	unit   int
	ending fleet.Ending
}

const inPeriodBefore = -1

// classInfo is what is worked out once for each class.
type classInfo struct {
	key          int
	cards, price float64
	isPriced     bool
	isCounted    bool
	isSelected   bool
	// group is the last that was added to, which the next job of the class most likely has too.
	groupKey groupKey
	group    *sums
}

const (
	// maxGroups is more than a table can be read with.
	maxGroups = 500_000
	// maxClasses bounds the memory for jobs that do not share their classes.
	maxClasses = 1 << 18
)

// ErrTooManyGroups is for a query with over half a million.
var ErrTooManyGroups = errors.New("that makes over 500,000 groups; ask for a shorter period or fewer groupings")

// NewTally fails for a period that is empty.
func NewTally(q Query, extent Extent) (*Tally, error) {
	q.Zone = cmp.Or(q.Zone, time.UTC)
	t := &Tally{
		query: q, extent: extent, byEnding: slices.Contains(q.By, "ending"),
		classes: map[*fleet.Class]*classInfo{}, keys: map[key]int{}, groups: map[groupKey]*sums{}, clusters: map[string]bool{},
	}
	if q.Period.End != 0 && q.Period.End <= q.Period.Start {
		return nil, errors.New("the period must end after it starts")
	}
	t.roster = newRosterTally(q.Roster)
	t.extent.Sizes, t.nodeSizes = splitSizes(extent.Sizes)
	t.period = t.closedPeriod()
	t.before = t.periodBefore()
	t.calendar = calendar{bounds: []event.Time{t.period.Start, t.period.End}}
	if i := slices.IndexFunc(q.By, isCalendar); i >= 0 {
		t.calendar = newCalendar(fleet.Unit(q.By[i]), t.period, q.Zone)
	}
	t.trendCalendar = newCalendar(trendUnit(t.period), t.period, q.Zone)
	t.trend = make([]sums, t.trendCalendar.len())
	t.nodes = nodes.NewTally(t.period, extent.Outages, extent.Span.End)
	return t, nil
}

// Needs returns the time outside which jobs make no difference.
func (t *Tally) Needs() event.Interval {
	return event.Interval{Start: cmp.Or(t.before.Start, t.period.Start), End: t.period.End}
}

// Add keeps nothing of the job but its classes, so the caller may use it again.
func (t *Tally) Add(job *fleet.Job) {
	t.serial++
	job = t.withNodeTypes(job)
	if job.Unrecorded && t.isAmongRecords(job) {
		for i := range job.Allocations {
			if a := &job.Allocations[i]; t.infoOf(a.Class).isSelected && touches(a.Interval, t.period) {
				t.unrecorded.addAllocation(t.serial, a, a.Clip(t.period), t.infoOf(a.Class))
			}
		}
		t.enrollUnrecorded(job)
		return
	}
	own := &t.own
	*own = sums{uses: own.uses[:0]}
	isSelected := false
	for i := range job.Allocations {
		a := &job.Allocations[i]
		if info := t.infoOf(a.Class); info.isSelected {
			isSelected = true
			t.spread(a.Interval, a, own, func(s *sums, part event.Interval) { s.addAllocation(t.serial, a, part, info) })
		}
	}
	if !isSelected {
		t.enroll(job, own) // it may have no date
		return
	}
	if job.Logged != nil {
		t.addPieces(job, own)
	}
	if t.activity != nil {
		t.addSamples(job, own)
	}
	t.enroll(job, own)
	if own.jobs > 0 {
		t.list(job, own)
	}
	t.nodes.Add(job)
}

// isAmongRecords reports whether a scheduler's records cover some of a job's time.
func (t *Tally) isAmongRecords(job *fleet.Job) bool {
	recorded := event.Interval{Start: t.extent.Span.Start, End: t.extent.Recorded.End}
	return recorded.End != 0 && slices.ContainsFunc(job.Allocations, func(a fleet.Allocation) bool {
		mayBeOfUnnamed := a.ID != "" && slices.Contains(t.extent.Clusters, "")
		isElsewhere := a.Cluster != "" && !slices.Contains(t.extent.Clusters, a.Cluster) && !mayBeOfUnnamed
		return touches(a.Interval, recorded) && !isElsewhere
	})
}

func (t *Tally) addPieces(job *fleet.Job, own *sums) {
	for _, piece := range job.Logged.Pieces {
		a := &job.Allocations[piece.Allocation]
		if info := t.infoOf(a.Class); info.isSelected && piece.Length() > 0 {
			t.spread(piece.Interval, a, own, func(s *sums, part event.Interval) {
				s.addUses(job.Logged.Uses, piece.Hours, float64(part.Length())/float64(piece.Length()), info)
			})
		}
	}
}

// touches takes an instant for a part of the period that it begins.
func touches(i, period event.Interval) bool {
	return i.Start < period.End && (i.End > period.Start || i.Start == period.Start)
}

// spread gives each sum that some of an allocation's time belongs to its part.
func (t *Tally) spread(bounds event.Interval, a *fleet.Allocation, own *sums, add func(*sums, event.Interval)) {
	info := t.infoOf(a.Class)
	group := groupKey{key: info.key}
	if t.byEnding {
		group.ending = a.Ending
	}
	if touches(bounds, t.before) {
		add(&t.totalBefore, bounds.Clip(t.before))
		if t.calendar.unit == "" && len(t.query.By) > 0 {
			group.unit = inPeriodBefore
			add(t.group(group), bounds.Clip(t.before))
		}
	}
	if !touches(bounds, t.period) {
		return
	}
	bounds = bounds.Clip(t.period)
	add(&t.total, bounds)
	add(own, bounds)
	for i, part := range t.trendCalendar.split(bounds) {
		add(&t.trend[i], part)
	}
	if len(t.query.By) > 0 {
		for i, part := range t.calendar.split(bounds) {
			if group.unit = i; info.group == nil || info.groupKey != group {
				info.groupKey = group
				info.group = t.group(group)
			}
			add(info.group, part)
		}
	}
}

func (t *Tally) group(k groupKey) *sums {
	s := t.groups[k]
	if s == nil {
		s = &sums{}
		if len(t.groups) < maxGroups {
			t.groups[k] = s
		} else {
			t.err = ErrTooManyGroups
		}
	}
	return s
}

// infoOf is asked several times in a row for each job.
func (t *Tally) infoOf(class *fleet.Class) *classInfo {
	if class != t.lastClass {
		t.lastClass = class
		t.lastInfo = t.findInfo(class)
	}
	return t.lastInfo
}

func (t *Tally) findInfo(class *fleet.Class) *classInfo {
	if info := t.classes[class]; info != nil {
		return info
	}
	if len(t.classes) >= maxClasses {
		clear(t.classes)
	}
	labels := class.Labels.Map()
	t.clusters[valueOf(class, labels, "cluster")] = true
	info := &classInfo{cards: class.Cards(), isCounted: class.Accelerators != fleet.UnknownCount, isSelected: true}
	info.price, info.isPriced = t.query.Prices.Of(class)
	for name, value := range t.query.Labels {
		info.isSelected = info.isSelected && labels[name] == value
	}
	var k key
	for i, grouping := range t.query.By {
		k[i] = valueOf(class, labels, grouping)
	}
	index, known := t.keys[k]
	if !known {
		index = len(t.keys)
		t.keys[k] = index
	}
	info.key = index
	t.classes[class] = info
	return info
}

// valueOf takes a label of the same name for what no scheduler gives.
func valueOf(class *fleet.Class, labels map[string]string, grouping string) string {
	if label, isLabel := LabelOf(grouping); isLabel {
		return labels[label]
	}
	switch grouping {
	case "account":
		return cmp.Or(class.Account, labels[grouping])
	case "user":
		return cmp.Or(class.User, labels[grouping])
	case "partition":
		return cmp.Or(class.Partition, labels[grouping])
	case "namespace":
		return cmp.Or(class.Namespace, labels[grouping])
	case "queue":
		return cmp.Or(class.Queue, labels[grouping])
	case "qos":
		return cmp.Or(class.QOS, labels[grouping])
	case "cluster":
		return cmp.Or(class.Cluster, labels[grouping])
	case "accelerator_type":
		return cmp.Or(class.Model, labels[grouping])
	case "size":
		size := int(math.Ceil(class.Cards()))
		if class.Accelerators == fleet.UnknownCount {
			size = fleet.UnknownCount
		}
		name, _ := fleet.SizeClass(size)
		return name
	default:
		return ""
	}
}

// Review is for after the last Add.
func (t *Tally) Review() (*Review, error) {
	if t.err != nil {
		return nil, t.err
	}
	r := &Review{By: append([]string{}, t.query.By...), TrendBy: string(t.trendCalendar.unit), Trend: []Period{}}
	if t.period.Length() > 0 {
		r.From = new(t.period.Start.UTC())
		r.To = new(t.period.End.UTC())
	}
	r.Total = t.withCapacity(&t.total, t.period, nil)
	if t.before.Length() > 0 {
		r.Previous = &Period{t.before.Start.UTC(), t.before.End.UTC(), t.withCapacity(&t.totalBefore, t.before, nil)}
	}
	for i := range t.trend {
		bounds := t.trendCalendar.at(i)
		r.Trend = append(r.Trend, Period{bounds.Start.UTC(), bounds.End.UTC(), t.withCapacity(&t.trend[i], bounds, nil)})
	}
	r.Groups = t.groupsInOrder()
	t.finishLists(r)
	r.Roster = t.roster.roster()
	r.Findings = t.nodes.Findings()
	r.Warnings = append(t.warnings(r), r.Findings.Warnings...)
	return r, nil
}

func (t *Tally) groupsInOrder() []Group {
	keys := make([]key, len(t.keys))
	for k, index := range t.keys {
		keys[index] = k
	}
	// A group that had hours only in the period before is a change worth seeing, and so is a day with none.
	for _, k := range slices.Collect(maps.Keys(t.groups)) {
		if k.unit == inPeriodBefore {
			k.unit = 0
			t.group(k)
		}
	}
	if len(t.query.By) == 1 && t.calendar.unit != "" {
		keys = []key{{}}
		for unit := range t.calendar.len() {
			t.group(groupKey{unit: unit})
		}
	}
	order := slices.DeleteFunc(slices.Collect(maps.Keys(t.groups)), func(k groupKey) bool { return k.unit == inPeriodBefore })
	slices.SortFunc(order, func(a, b groupKey) int {
		byHours := cmp.Compare(tidy(t.groups[b].allocated()), tidy(t.groups[a].allocated()))
		return cmp.Or(a.unit-b.unit, byHours, slices.Compare(keys[a.key][:], keys[b.key][:]), cmp.Compare(a.ending, b.ending))
	})
	groups := make([]Group, len(order))
	for i, k := range order {
		groups[i] = t.groupOf(k, keys[k.key])
	}
	return groups
}

func (t *Tally) groupOf(k groupKey, values key) Group {
	g := Group{Key: map[string]*string{}}
	// Only time and a cluster have a capacity of their own.
	hasCapacity := true
	var cluster *string
	for i, grouping := range t.query.By {
		value := values[i]
		switch {
		case isCalendar(grouping):
			value = t.calendar.name(k.unit, t.query.Zone)
		case grouping == "cluster":
			cluster = &value
		case grouping == "ending":
			value = k.ending.String()
			hasCapacity = false
		default:
			hasCapacity = false
		}
		g.Key[grouping] = unlessEmpty(value)
	}
	figuresOf := func(s *sums, bounds event.Interval) Figures {
		if hasCapacity {
			return t.withCapacity(s, bounds, cluster)
		}
		return s.figures(t.query.Prices)
	}
	g.Figures = figuresOf(t.groups[k], t.calendar.at(k.unit))
	if t.before.Length() > 0 && t.calendar.unit == "" {
		k.unit = inPeriodBefore
		g.Previous = new(figuresOf(cmp.Or(t.groups[k], &sums{}), t.before))
	}
	return g
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
