package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/source"
	"chiphours/internal/segment"
	"chiphours/internal/segment/merge"
	"chiphours/internal/supervise/policy"
	"chiphours/internal/testenv"
	"chiphours/internal/textio"
)

// replay gives the policy the steps and lines of real logs. A line is given the time of the event before it, which is the
// earliest that it can have had.
type replay struct {
	t          *testing.T
	files      map[string]bool
	attempts   int
	length     time.Duration
	stallKills int
	// delays are those of a hang spliced in after each step, weighted by the time until the next.
	delays []delay
}

type delay struct{ length, weight time.Duration }

// never is the delay of a hang that is only warned of.
const never = 1000 * time.Hour

// CHIPHOURS_REPLAY may hold a pattern for other folders of logs.
func TestNoHealthyRealJobIsStopped(t *testing.T) {
	patterns := []string{os.Getenv("CHIPHOURS_REPLAY")}
	if patterns[0] == "" {
		data := testenv.Shared(t, "")
		patterns = []string{data + "/logs/*", data + "/wild/*", data + "/slurm", data + "/cases/*/*"}
	}
	r := &replay{t: t, files: map[string]bool{}}
	for _, pattern := range patterns {
		for _, folder := range testenv.Glob(t, pattern) {
			options := logs.Options{Settings: format.Settings{Wants: format.Events}}
			for _, job := range logs.NewReader([]string{folder}, options).Read().Jobs {
				r.job(job)
			}
		}
	}
	if len(r.files) == 0 {
		t.Fatal("no log was replayed")
	}
	t.Logf("%d logs, %d attempts, %.0f hours; stopped in a stall that ended by itself: %d",
		len(r.files), r.attempts, r.length.Hours(), r.stallKills)
	t.Logf("a spliced hang is caught after: %s", r.quantiles(0.25, 0.5, 0.75, 0.9))
}

func (r *replay) job(job *logs.Job) {
	texts := map[string][]draws{}
	var segments []*segment.Segment
	var suspended time.Duration
	for _, m := range job.Members {
		for _, e := range m.Events {
			suspended = max(suspended, e.Suspended)
		}
		if isText := slices.Contains([]string{".log", ".txt", ".out", ".err", ".gz", ".zst", ""}, filepath.Ext(m.File)); isText {
			segments = append(segments, m.Segment)
			if texts[m.File] == nil {
				texts[m.File] = r.linesOf(m.From.Path)
			}
		}
	}
	merged := merge.Segments(segments)
	l := ledger.Compute(merged.Events, merged.Series, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
	if l == nil || l.LastStep == 0 {
		return
	}
	events := slices.DeleteFunc(slices.Clone(merged.Events), func(e event.Event) bool { return e.Time == 0 || texts[e.File] == nil })
	slices.SortStableFunc(events, func(a, b event.Event) int { return int(a.Time.Sub(b.Time)) })
	p := policy.NewProgress(0)
	read := map[string]uint32{}
	for _, a := range l.Attempts {
		r.attempts++
		r.length += a.Length()
		p.Start(a.Start)
		now := a.Start
		var spliced policy.Verdict
		for ; len(events) > 0 && events[0].Time <= a.End; events = events[1:] {
			e := events[0]
			lines := texts[e.File]
			if !e.IsStep() || e.Time < a.Start || e.Line == 0 || int(e.Line) > len(lines) {
				continue
			}
			r.files[e.File] = true
			for n := read[e.File] + 1; n < e.Line; n++ {
				for _, text := range lines[n-1] {
					p.Line(now, text)
				}
			}
			read[e.File] = max(read[e.File], e.Line)
			// A supervisor sees for itself that it was suspended. Here only the scheduler's record shows it.
			if suspended > 0 && e.Time.Sub(now) >= suspended {
				p.Excuse(e.Time)
			}
			r.check(l, p.Verdict(), e)
			if spliced.Since != 0 {
				r.splice(spliced, e.Time.Sub(now))
			}
			now = e.Time
			shares := slices.ContainsFunc(events[1:min(len(events), 8)], func(next event.Event) bool { return next.IsStep() && next.Line == e.Line })
			p.Step(now, e.NextStep(), lines[e.Line-1].of(shares))
			spliced = p.Verdict()
		}
	}
}

// draws are the parts of a line between carriage returns.
type draws [][]byte

// of returns the last, or else the first for a step that shares its line with later ones.
func (d draws) of(shares bool) []byte {
	if len(d) == 0 {
		return nil
	} else if shares {
		return d[0]
	}
	return d[len(d)-1]
}

func (r *replay) linesOf(path string) (all []draws) {
	err := source.Each([]string{path}, nil, func(text textio.Text) error {
		for lines := textio.NewLines(text); lines.Next(); {
			all = append(all, make([]draws, lines.Number()-len(all))...)
			if line := lines.Bytes(); len(line) > 0 {
				all[len(all)-1] = append(all[len(all)-1], withoutColour(slices.Clone(line)))
			}
		}
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return all
}

func (r *replay) check(l *ledger.Ledger, v policy.Verdict, step event.Event) {
	switch gap := (event.Interval{Start: v.Since, End: step.Time}); {
	case !v.MayStop() || step.Time <= v.Deadline:
	case l.Timeline.Sum(gap)[ledger.Stall] > 0:
		r.stallKills++
		r.t.Logf("%s:%d: stopped (%s) after %s of a stall of %s", step.File, step.Line, v.State, v.Deadline.Sub(v.Since), gap.Length())
	default:
		r.t.Errorf("%s:%d: stopped (%s) after %s, but step %d came after %s",
			step.File, step.Line, v.State, v.Deadline.Sub(v.Since), step.Step, gap.Length())
	}
}

func (r *replay) splice(v policy.Verdict, weight time.Duration) {
	d := delay{never, weight}
	if v.MayStop() {
		d.length = v.Deadline.Sub(v.Since)
	}
	r.delays = append(r.delays, d)
}

func (r *replay) quantiles(shares ...float64) (text string) {
	slices.SortFunc(r.delays, func(a, b delay) int { return int(a.length - b.length) })
	var total, passed, early time.Duration
	for _, d := range r.delays {
		total += d.weight
		if d.length < 10*time.Minute {
			early += d.weight
		}
	}
	for _, d := range r.delays {
		for passed += d.weight; len(shares) > 0 && passed.Seconds() >= shares[0]*total.Seconds(); shares = shares[1:] {
			text += fmt.Sprintf("%s at %.0f%%, ", d.length.Round(time.Second), 100*shares[0])
		}
	}
	return text + fmt.Sprintf("and within 10 minutes for %.0f%% of the time", 100*early.Seconds()/total.Seconds())
}
