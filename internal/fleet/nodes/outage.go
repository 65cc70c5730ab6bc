package nodes

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// A stretch is some time for which a node was down, with its accelerators then.
type stretch struct {
	event.Interval
	accelerators int32
}

// settleOutages makes one of each outage's copies. One that is open lasts to the latest instant of all the records,
// unless the node has had another event or a job since.
func (n *node) settleOutages(latest event.Time) {
	slices.SortStableFunc(n.outages, func(a, b fleet.Outage) int { return cmp.Compare(a.Start, b.Start) })
	distinct := n.outages[:1]
	for _, o := range n.outages[1:] {
		if last := &distinct[len(distinct)-1]; last.Start == o.Start {
			*last = last.Merge(o)
		} else {
			distinct = append(distinct, o)
		}
	}
	n.outages = distinct
	if last := &distinct[len(distinct)-1]; last.IsOpen && n.lastStart <= last.Start {
		last.End = latest
	}
	for _, o := range distinct {
		s := stretch{o.Interval, o.Accelerators}
		if s.accelerators == fleet.UnknownCount {
			s.accelerators = n.accelerators
		}
		n.down = appendApart(n.down, s)
		if natureOf(o) != planned {
			n.broken = appendApart(n.broken, s)
		}
	}
}

// appendApart adds the part of a stretch that comes after all the others.
func appendApart(all []stretch, s stretch) []stretch {
	if len(all) > 0 {
		s.Start = max(s.Start, all[len(all)-1].End)
	}
	if s.Length() == 0 {
		return all
	}
	return append(all, s)
}

func downWithin(bounds event.Interval, stretches []stretch) Down {
	var down Down
	hours := 0.0
	isKnown := true
	for _, s := range stretches {
		if length := s.Clip(bounds).Length(); length > 0 {
			down.Hours += length.Hours()
			hours += length.Hours() * float64(s.accelerators)
			isKnown = isKnown && s.accelerators != fleet.UnknownCount
		}
	}
	if isKnown {
		down.AcceleratorHours = &hours
	}
	return down
}

func (n *node) countOutages(period event.Interval) (count int) {
	for _, o := range n.outages {
		beginsWithin := o.Start >= period.Start && o.Start <= period.End
		if beginsWithin || o.Clip(period).Length() > 0 {
			count++
		}
	}
	return count
}

// A nature is what an outage says of its node's health.
type nature uint8

const (
	planned nature = iota
	// unexplained is for a node that was drained for a reason that names no fault.
	unexplained
	fault
)

var (
	// plannedState finds maintenance, reboots and power saving, which Slurm marks with a word or a last character.
	plannedState  = regexp.MustCompile(`MAINT|BOOT|POW|FUT|[$@^~%#!]`)
	plannedReason = regexp.MustCompile(`maint|upgrad|updat|patch|planned|scheduled|reserv|reboot|install|re-?imag|provision|` +
		`decommission|power(ed|ing)?.?(down|sav)`)
	surpriseReason = regexp.MustCompile(`unexpected|unplanned|unscheduled`)
	faultReason    = regexp.MustCompile(`fail|error|fault|broken|\bbad\b|not responding|health|nhc|xid|ecc|nvlink|link down|` +
		`hardware|missing|\blost\b|fallen off|\blow\b|lower than|thermal|overheat`)
)

func natureOf(o fleet.Outage) nature {
	state := strings.ToUpper(o.State)
	reason := strings.ToLower(o.Reason)
	switch {
	case surpriseReason.MatchString(reason):
		return fault
	case plannedState.MatchString(state) || plannedReason.MatchString(reason):
		return planned
	case strings.Contains(reason, "kill task failed"): // a job's process was stuck, which is seldom the node's doing
		return unexplained
	case !strings.Contains(state, "DR") || strings.Contains(state, "DOWN") || faultReason.MatchString(reason):
		return fault
	default:
		return unexplained
	}
}
