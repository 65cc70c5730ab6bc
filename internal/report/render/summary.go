package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"chiphours/internal/diagnose/pace"
	"chiphours/internal/human"
	"chiphours/internal/ledger"
	"chiphours/internal/page"
	"chiphours/internal/report"
)

// summary words one job.
type summary struct {
	*report.Job
	zone *time.Location
	now  time.Time
}

func (s summary) clock(t time.Time) string { return t.In(s.zone).Format(time.DateTime) }

// Goodput is the headline figure.
func (s summary) Goodput() string {
	if s.GoodputPercent == nil {
		return "not known"
	}
	return human.Percent(*s.GoodputPercent)
}

// Period says when the job ran.
func (s summary) Period() string {
	if s.Undated {
		return "date unknown"
	}
	end := s.End.In(s.zone).Format("2006-01-02 15:04:05 MST")
	if start := s.clock(*s.Start); start[:len(time.DateOnly)] == end[:len(time.DateOnly)] {
		end = end[len(time.DateOnly)+1:]
	}
	return s.clock(*s.Start) + " to " + end
}

func causeWords(cause string) string { return strings.ReplaceAll(cause, "_", " ") }

// Outcome says how the job stands.
func (s summary) Outcome() string {
	var quiet time.Duration
	if !s.now.IsZero() {
		quiet = s.now.Sub(s.Heard)
	} else if s.Ledger != nil {
		quiet = s.Ledger.End.Sub(s.Ledger.LastEvent)
	}
	switch {
	case s.Hung:
		return "hung: alive, but not stepping"
	case s.State == ledger.Unfinished && s.Cause != nil:
		return "no end recorded, last sign: " + causeWords(*s.Cause)
	case s.State == ledger.Unfinished && quiet > quietAfter:
		return "no end recorded, silent for " + human.Duration(quiet)
	case s.State == ledger.Unfinished:
		return "no end recorded"
	case s.State == ledger.Silent:
		return "silent since " + s.clock(s.Heard)
	case s.Cause != nil:
		return "interrupted: " + causeWords(*s.Cause)
	default:
		return string(s.State)
	}
}

// Facts are the short statements that go under the headline.
func (s summary) Facts() []string {
	facts := []string{s.Outcome()}
	if s.ProductiveSteps != nil {
		unit := "step"
		if s.Ledger.CountsEpochs() {
			unit = "epoch"
		}
		steps := human.Plural(*s.ProductiveSteps, unit)
		if s.StepsUnsaved != nil && *s.StepsUnsaved > 0 {
			steps += ", " + human.Count(*s.StepsUnsaved) + " unsaved"
		}
		facts = append(facts, steps)
	}
	facts = append(facts, human.Plural(s.Disruptions, "disruption"))
	if s.Accelerators != nil {
		held := human.Plural(*s.Accelerators, "accelerator")
		if s.CardShare != nil {
			held += fmt.Sprintf(" (%.0f%% of a card each)", 100**s.CardShare)
		}
		facts = append(facts, held)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		facts = append(facts, key+"="+s.Labels[key])
	}
	return facts
}

// share is one row of the breakdown.
type share struct {
	Label, Meaning string
	Family         *family
	Seconds        float64
	Percent        float64
	// Inside says that it is a part of productive time.
	Inside      bool
	hours, cost *float64
}

// maxCustomRows is how many custom names get a row each.
const maxCustomRows = 5

// Shares lists productive time, the losses inside it, and then the others, the largest first.
func (s summary) Shares() (shares []share) {
	add := func(c ledger.Category, label string, seconds float64) {
		row := share{Label: label, Meaning: categories[c].meaning, Family: categories[c].family, Seconds: seconds}
		part := 0.0
		if seconds > 0 {
			row.Percent = 100 * seconds / s.TotalSeconds
			part = seconds / s.Seconds[c]
		}
		if s.AcceleratorHours != nil {
			row.hours = new(s.AcceleratorHours[c] * part)
		}
		if s.Cost != nil {
			row.cost = new(s.Cost[c] * part)
		}
		shares = append(shares, row)
	}
	for c := range ledger.CategoryCount {
		switch {
		case c == ledger.Custom && len(s.CustomSeconds) <= maxCustomRows:
			for _, name := range slices.Sorted(maps.Keys(s.CustomSeconds)) {
				add(c, "custom: "+name, s.CustomSeconds[name])
			}
		case s.Spent(c) || c == ledger.Productive && s.GoodputPercent != nil:
			add(c, categories[c].label, s.Seconds[c])
		}
	}
	slices.SortStableFunc(shares, func(a, b share) int {
		if a.Family == productive {
			return -1
		} else if b.Family == productive {
			return 1
		}
		return cmp.Compare(b.Seconds, a.Seconds)
	})
	if s.GoodputPercent == nil {
		return shares
	}
	return slices.Insert(shares, 1, s.paceShares()...)
}

// LargestLoss is by accelerator-hours, where those are known. It is nil if nothing was lost, or nothing is known.
func (s summary) LargestLoss() *share {
	shares := s.Shares()
	if len(shares) < 2 || s.GoodputPercent == nil {
		return nil
	}
	none := new(0.0)
	return new(slices.MaxFunc(shares[1:], func(a, b share) int {
		return cmp.Or(cmp.Compare(*cmp.Or(a.hours, none), *cmp.Or(b.hours, none)), cmp.Compare(a.Seconds, b.Seconds))
	}))
}

// Extent words the size of a share in every unit that is known.
func (row share) Extent() string {
	return amounts(&row.Seconds, row.hours, row.cost)
}

func amounts(seconds, hours, cost *float64) string {
	text := page.Known(seconds, human.Seconds)
	if hours != nil {
		text += ", " + human.Amount(*hours) + " accelerator-hours"
	}
	if cost != nil {
		text += ", cost " + human.Amount(*cost)
	}
	return text
}

// Breakdown has a row for each of Shares, and then the total.
func (s summary) Breakdown() page.Grid {
	g := page.NewGrid("Where the time went", ">Time", ">Share", ">Accel-hours", ">Cost")
	width := 3
	if s.Cost != nil {
		width = 5
	} else if s.AcceleratorHours != nil {
		width = 4
	}
	g.Columns = g.Columns[:width]
	total := share{Label: "total", Seconds: s.TotalSeconds, Percent: 100, hours: s.TotalAcceleratorHours, cost: s.TotalCost}
	for _, row := range append(s.Shares(), total) {
		if row.Inside {
			row.Label = "· of which " + row.Label
		}
		g.Rows = append(g.Rows, []string{
			row.Label, human.Seconds(row.Seconds), human.Percent(row.Percent), page.Known(row.hours, human.Amount), page.Known(row.cost, human.Amount),
		}[:width])
	}
	return g
}

func redone(steps *int64, lowerBound bool) string {
	if lowerBound {
		return "≥" + page.Known(steps, human.Count)
	}
	return page.Known(steps, human.Count)
}

// CheckpointGrid marks estimated times with a tilde.
func (s summary) CheckpointGrid() page.Grid {
	g := page.NewGrid("Checkpoints", ">Count", ">Cumulative", ">Median", ">Maximum")
	for _, c := range s.Checkpoints {
		count := human.Count(c.Count)
		if c.Untimed > 0 && c.Untimed < c.Count {
			count += fmt.Sprintf(" (%d untimed)", c.Untimed)
		}
		length := human.Seconds
		if c.Estimated > 0 {
			length = func(seconds float64) string { return "~" + human.Seconds(seconds) }
		}
		g.Rows = append(g.Rows, []string{
			c.Operation + ", " + c.Tier, count, page.Known(c.CumulativeSeconds, length), page.Known(c.MedianSeconds, length), page.Known(c.MaxSeconds, length),
		})
	}
	return g
}

// detail is a labelled sentence.
type detail struct{ Label, Text string }

var recoveryAssumptions = map[string]string{
	"held":     "counted as held during recovery, since nothing shows them released",
	"released": "counted as released during recovery, as the scheduler or a new allocation shows",
	"mixed":    "counted as held during recovery, except where the scheduler or a new allocation shows them released",
}

// Details are the figures that not every job has.
func (s summary) Details() (details []detail) {
	add := func(label, format string, args ...any) {
		details = append(details, detail{label, fmt.Sprintf(format, args...)})
	}
	if failure := s.lastFailure(); failure != "" {
		add("Failure", "%s", failure)
	}
	if s.Supervision != nil {
		add("Supervision", "%s", supervisionText(s.Supervision))
	}
	details = append(details, s.paceDetails()...)
	if s.IdealStepSeconds != nil {
		add("Step time", "ideal %s; deviation mean %s, maximum %s", human.Seconds(*s.IdealStepSeconds),
			page.Known(s.MeanStepDeviationSeconds, human.Seconds), page.Known(s.MaxStepDeviationSeconds, human.Seconds))
	}
	details = append(details, throughputDetails(s.Throughput)...)
	if text := stragglerText(&s.Pace); text != "" {
		add("Stragglers", "%s", text)
	}
	if s.RuntimeGoodputPercent != nil {
		add("Goodput", "scheduling %s × runtime %s = %s", page.Known(s.SchedulingGoodputPercent, human.Percent), human.Percent(*s.RuntimeGoodputPercent), s.Goodput())
	}
	if s.SteppingSliceEfficiency != nil {
		add("Slices", "efficiency %s stepping, %s available", human.Percent(100**s.SteppingSliceEfficiency), human.Percent(100**s.AvailableSliceEfficiency))
	}
	if s.AsyncDataLoadingSeconds > 0 && s.PaceTotals.Losses[pace.DataWait].Time == 0 {
		add("Data loading", "%s more is taken to overlap steps (see --blocking-data-loading)", human.Seconds(s.AsyncDataLoadingSeconds))
	}
	if s.ExcludedSeconds > 0 {
		add("Excluded", "%s, which is in no figure above", human.Seconds(s.ExcludedSeconds))
	}
	switch {
	case s.RecoveryAccelerators != nil:
		add("Accelerators", "%s", recoveryAssumptions[*s.RecoveryAccelerators])
	case s.HeldNone():
		add("Accelerators", "none, by the scheduler's record")
	case s.AcceleratorHours == nil && !s.now.IsZero():
		add("Accelerators", "not in the logs; give their number above, or with push --accelerators N")
	case s.AcceleratorHours == nil:
		add("Accelerators", "not in the logs; %s adds accelerator-hours", s.HowToCount())
	}
	return details
}

// saving words what a piece of advice would have saved, or is empty.
func saving(a report.Advice) string {
	if a.SavedSeconds == nil {
		return ""
	}
	return amounts(a.SavedSeconds, a.SavedAcceleratorHours, a.SavedCost)
}

// Yield says how much of the whole was productive.
func (s summary) Yield() string {
	if s.GoodputPercent == nil {
		return "The logs show no training steps in this time."
	}
	text := human.Seconds(s.Seconds[ledger.Productive]) + " of " + human.Seconds(s.TotalSeconds) + " went into steps that were kept"
	if s.AcceleratorHours != nil {
		lost := max(*s.TotalAcceleratorHours-s.AcceleratorHours[ledger.Productive], 0)
		text += fmt.Sprintf("; %s of %s accelerator-hours did not", human.Amount(lost), human.Amount(*s.TotalAcceleratorHours))
	}
	return text
}
