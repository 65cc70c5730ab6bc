package render

import (
	"iter"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

// stepRun is one record or several in a row. PerStep is then the mean of the steady ones.
type stepRun struct {
	ledger.Record
	// slowest is the longest step time among the steady ones.
	slowest time.Duration
}

// thinRecords yields the records in a job's window, joined into about limit
// runs if there are more. A run never spans a restart or a rollback.
func thinRecords(j *report.Job, limit int) iter.Seq[stepRun] {
	return func(yield func(stepRun) bool) {
		window := j.Totals.Interval
		count := 0
		for r := range j.Ledger.Records() {
			if r.End > window.Start && r.Start < window.End {
				count++
			}
		}
		var run stepRun
		var joined int
		var net, steady float64
		flush := func() bool {
			joined = 0
			if run.Steady {
				run.PerStep = time.Duration(net / steady)
			}
			return yield(run)
		}
		for r := range j.Ledger.Records() {
			if r.End <= window.Start || r.Start >= window.End {
				continue
			}
			full := joined*limit >= count || r.Attempt != run.Attempt || r.Lost != run.Lost
			if joined > 0 && full && !flush() {
				return
			}
			if joined++; joined == 1 {
				run = stepRun{Record: r}
				net = 0
				steady = 0
			} else {
				run.End = r.End
				run.Steps += r.Steps
				run.Steady = run.Steady || r.Steady
			}
			if r.Steady {
				net += float64(r.PerStep) * float64(r.Steps)
				steady += float64(r.Steps)
				run.slowest = max(run.slowest, r.PerStep)
			}
		}
		if joined > 0 {
			flush()
		}
	}
}

// thinSpans returns the spans of a job's view. If there are more than limit,
// the short ones in each small stretch are added up by category and laid end
// to end, so that every total still holds; it reports whether that happened.
func thinSpans(j *report.Job, limit int) (spans []ledger.Span, thinned bool) {
	count := 0
	for range j.Ledger.Timeline.Within(j.Totals.Interval) {
		count++
	}
	var stretch time.Duration
	if thinned = count > limit; thinned {
		const categoriesPerStretch = 4
		stretch = j.Totals.Length() / time.Duration(max(limit/categoriesPerStretch, 1))
	}
	var pending []ledger.Span
	var from event.Time
	flush := func() {
		for _, s := range pending {
			s.Interval = event.Interval{Start: from, End: from.Add(s.Length())}
			spans = append(spans, s)
			from = s.End
		}
		pending = pending[:0]
	}
	for _, bounds := range j.Totals.Counted {
		for s := range j.Ledger.Timeline.Within(bounds) {
			if s.End.Sub(from) > stretch {
				flush()
				from = s.Start
			}
			pending = addToCategory(pending, s)
		}
		flush()
		from = 0
	}
	return spans, thinned
}

func addToCategory(pending []ledger.Span, s ledger.Span) []ledger.Span {
	for i := range pending {
		if same := &pending[i]; same.Category == s.Category {
			same.End = same.End.Add(s.Length())
			if same.Name != s.Name {
				same.Name = "several"
			}
			return pending
		}
	}
	return append(pending, s)
}
