package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/human"
)

// warnings say what the figures leave out, or take for idle without knowing.
func (t *Tally) warnings(r *Review) []string {
	warnings := []string{}
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	date := func(at event.Time) string { return at.UTC().In(t.query.Zone).Format(time.DateTime) }
	total := r.Total
	if total.UncountedJobs > 0 {
		warn("%s with no count of accelerators added no hours", human.Plural(total.UncountedJobs, "job"))
	}
	if t.unrecorded.jobs > 0 {
		warn("%s with logs (%s accelerator-hours) fit none of the scheduler's records and may be among them, so they are not added; "+
			"if they ran elsewhere, give them a cluster label", human.Plural(t.unrecorded.jobs, "job"), human.Amount(t.unrecorded.allocated()))
	}
	if total.Unpriced > 0 {
		warn("%s accelerator-hours are of a type with no price, and are in no cost", human.Amount(total.Unpriced))
	}
	if total.Capacity != nil && total.Allocated != nil && total.Idle == nil {
		warn("more was allocated than the capacity holds, so idle hours are not known; check the capacity")
	}
	if t.query.Capacity == 0 && t.sizesBeginAfter(t.period.Start) {
		warn("the node events begin after the period does, so its capacity is not known; print them from its start")
	}
	if t.hasOnlySizes() {
		warn("the cluster's size is known, but none of its jobs; add its pods or its sacct records, " +
			"or give a period for the capacity alone")
	}
	if unsized, jobless := t.unmatchedClusters(); len(unsized) > 0 {
		warn("no size is given for the cluster %q, which has jobs, so the capacity is not known", unsized[0])
	} else if len(jobless) > 0 && total.Idle != nil {
		warn("the cluster %q has a size and no jobs, so all of it counts as idle; add its records, or leave out its events", jobless[0])
	}
	if total.DownNodeHours != nil && total.Down == nil && total.Idle != nil {
		warn("the accelerators of the nodes that were down are not known, so those hours count as idle; print the events with their TRES")
	}
	if span := t.extent.Span; span.Start != 0 && t.period.Length() > 0 {
		slack := max(t.period.Length()/partlyCovered/partlyCovered, time.Hour)
		end := min(t.period.End, max(t.query.Now, span.End))
		if t.query.Now == 0 {
			end = t.period.End
		}
		if span.Start.Sub(t.period.Start) > slack || end.Sub(span.End) > slack {
			warn("the records run only from %s to %s; the rest of the period has no jobs", date(span.Start), date(span.End))
		}
	}
	if t.activity != nil && total.Sampled == 0 && total.Jobs > 0 {
		warn("DCGM's series name none of these jobs or their pods, and no job held the whole of a node that they name")
	}
	if t.uncompared.Length() > 0 {
		warn("the records cover only a part of the period before, so it is not compared; that needs them from %s", date(t.uncompared.Start))
	}
	for _, grouping := range t.query.By {
		isGiven := func(g Group) bool { return g.Key[grouping] != nil }
		switch label, isLabel := LabelOf(grouping); {
		case len(r.Groups) == 0 || slices.ContainsFunc(r.Groups, isGiven):
		case isLabel:
			warn("no job has the label %q; the other groupings are %s", label, strings.Join(Groupings, ", "))
		default:
			warn("no record gives its %s", strings.ReplaceAll(grouping, "_", " "))
		}
	}
	return warnings
}
