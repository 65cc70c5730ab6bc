package report_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
	"chiphours/internal/segment"
	"chiphours/internal/segment/group"
	"chiphours/internal/segment/merge"
	"chiphours/internal/testenv"
)

const may11 = event.Time(1778486400e9)

// attempt is a segment that runs the steps from first to last. It has no date unless it has an at.
type attempt struct {
	path                string
	first, last, stride int64
	// pace is 10 s a step unless it is given.
	pace time.Duration
	at   event.Time
	// after is how far into its undated file it begins, and line where.
	after time.Duration
	line  uint32
	// seed is added to the losses; NaN leaves them out.
	seed          float64
	done, tracker bool
	segment.Run
}

func (a attempt) segment() *segment.Segment {
	s := &segment.Segment{Identity: segment.Identity{Key: fmt.Sprint(a.path, a.line), Run: a.Run}}
	s.Source = segment.Source{File: a.path, Path: "/" + a.path, FileKey: a.path, Format: "loop", Quality: segment.Reconstructed}
	now := a.at
	if now == 0 {
		now = segment.NoDate.Add(a.after)
		s.Clock = segment.Clock{Undated: true, Wall: true, ZoneUnknown: true, YearGuessed: true}
	}
	if a.tracker {
		s.Format, s.Quality = "tensorboard", segment.Metrics
	}
	if a.pace == 0 {
		a.pace = 10 * time.Second
	}
	detail := &event.Detail{File: a.path, Accelerators: 8}
	add := func(kind event.Kind, step int64) {
		s.Add(event.Event{Time: now, Step: step, Kind: kind, Detail: detail, Line: a.line + uint32(len(s.Events)) + 1})
	}
	add(event.LoopStart, event.NoStep)
	stride := max(a.stride, 1)
	for step := max(a.first, 1) + stride - 1; step <= a.last; step += stride {
		now = now.Add(time.Duration(stride) * a.pace)
		add(event.StepEnd, step)
		if !math.IsNaN(a.seed) {
			s.Series.Add(event.Loss, event.Point{Time: now, Step: step, Value: 3 + 1/math.Sqrt(float64(step)) + a.seed})
		}
	}
	if a.done {
		add(event.JobEnd, event.NoStep)
	}
	return s
}

func logsOf(attempts ...attempt) (segments []*segment.Segment) {
	for _, a := range attempts {
		segments = append(segments, a.segment())
	}
	return segments
}

// record is Slurm's of job 5001, which waited a minute. It is still running if length is zero.
func record(at event.Time, length time.Duration, cause event.Cause) *segment.Segment {
	s := &segment.Segment{Identity: segment.Identity{Key: at.String(), Run: segment.Run{Allocations: []string{"5001"}}}}
	s.Source = segment.Source{File: "sacct.txt", Path: "/sacct.txt", FileKey: "sacct", Format: "sacct", Quality: segment.Scheduler}
	detail := &event.Detail{File: "sacct.txt", Origin: event.Scheduler, Accelerators: 8}
	s.Add(event.Event{Time: at.Add(-time.Minute), Step: event.NoStep, Kind: event.PhaseStart, Phase: event.Queue, Detail: detail})
	s.Add(event.Event{Time: at, Step: event.NoStep, Kind: event.JobStart, Detail: detail})
	if length > 0 {
		ended := &event.Detail{File: "sacct.txt", Origin: event.Scheduler, Cause: cause}
		s.Add(event.Event{Time: at.Add(length), Step: event.NoStep, Kind: event.JobEnd, Detail: ended})
	}
	return s
}

func mergedJobs(segments []*segment.Segment) (jobs []merge.Job, grouped group.Result) {
	var inputs []group.Input
	for _, s := range segments {
		inputs = append(inputs, group.Input{Identity: &s.Identity, Summary: segment.Summarize(s.Events, s.Series)})
	}
	grouped = group.Jobs(inputs)
	for _, job := range grouped.Jobs {
		var members []*segment.Segment
		for _, m := range job.Members {
			members = append(members, segments[m.Index])
		}
		jobs = append(jobs, merge.Segments(members))
	}
	return jobs, grouped
}

func reportOn(segments []*segment.Segment, view ledger.View) *report.Report {
	merged, grouped := mergedJobs(segments)
	var jobs []*report.Job
	for i, job := range merged {
		l := ledger.Compute(slices.Clone(job.Events), nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
		subject := report.Subject{Name: grouped.Jobs[i].Name, Ledger: l, Warnings: job.Warnings}
		jobs = append(jobs, report.NewJob(subject, report.Options{View: view, Price: 2}))
	}
	return report.New(jobs, slices.DeleteFunc([]string{grouped.NearMiss}, func(s string) bool { return s == "" }))
}

// figures are a report's, added over its jobs and rounded to seconds.
type figures struct{ jobs, dated, disruptions, redone, total, productive int }

func figuresOf(r *report.Report) (f figures) {
	var total, productive float64
	for _, j := range r.Jobs {
		f.jobs++
		if j.Start != nil {
			f.dated++
		}
		if j.StepsRedone != nil {
			f.redone += int(*j.StepsRedone)
		}
		f.disruptions += j.Disruptions
		total += j.TotalSeconds
		productive += j.Seconds[ledger.Productive]
	}
	f.total, f.productive = int(math.Round(total)), int(math.Round(productive))
	return f
}

func TestLogsWithNoDate(t *testing.T) {
	const noDate = "the log has no date"
	noLoss := math.NaN()
	slurm, named := segment.Run{Allocations: []string{"5001"}}, segment.Run{Name: "j"}
	hourLater := may11.Add(time.Hour)
	for name, c := range map[string]struct {
		logs    []*segment.Segment
		want    figures
		warning string
	}{
		"alone": {logsOf(attempt{path: "a", last: 60}), figures{1, 0, 0, 0, 600, 600}, noDate},
		"a sweep at one pace": {
			logsOf(attempt{path: "x/1.log", last: 60}, attempt{path: "x/2.log", last: 60, seed: 0.01}),
			figures{2, 0, 0, 0, 1200, 1200}, noDate,
		},
		"a sweep with no losses": {
			logsOf(attempt{path: "x/1.log", last: 60, seed: noLoss}, attempt{path: "x/2.log", last: 60, seed: noLoss}),
			figures{2, 0, 0, 0, 1200, 1200}, noDate,
		},
		"one seed, run twice": {
			logsOf(attempt{path: "x/1.log", last: 60}, attempt{path: "x/2.log", last: 60, pace: 11 * time.Second}),
			figures{2, 0, 0, 0, 1260, 1260}, noDate,
		},
		"a copy": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "y/b", last: 60}), figures{1, 0, 0, 0, 600, 600}, noDate,
		},
		"an earlier copy": {
			logsOf(attempt{path: "x/a", last: 25}, attempt{path: "y/b", last: 60}), figures{1, 0, 0, 0, 600, 600}, noDate,
		},
		"two ranks": {
			logsOf(attempt{path: "x/rank0.log", last: 60}, attempt{path: "x/rank1.log", last: 55, seed: 0.5}),
			figures{1, 0, 0, 0, 600, 600}, noDate,
		},
		"a resume": {
			logsOf(attempt{path: "x/z", last: 44100, stride: 10, pace: time.Second}, attempt{path: "x/a", first: 44001, last: 600000, stride: 10, pace: time.Second}),
			figures{1, 0, 1, 100, 600100, 600000}, noDate,
		},
		"a resume within the time of an echo": {
			logsOf(attempt{path: "x/a", last: 60, pace: time.Second}, attempt{path: "x/b", first: 58, last: 90, pace: time.Second}),
			figures{1, 0, 1, 3, 93, 90}, noDate,
		},
		"a resume in another folder": {
			logsOf(attempt{path: "ann/a", last: 60}, attempt{path: "bo/b", first: 58, last: 90, seed: 0.1}),
			figures{2, 0, 0, 0, 930, 930}, noDate,
		},
		"a resume at another loss": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "x/b", first: 58, last: 90, seed: 9}),
			figures{2, 0, 0, 0, 930, 930}, noDate,
		},
		"a branch off an old checkpoint": {
			logsOf(attempt{path: "x/a", last: 600}, attempt{path: "x/b", first: 101, last: 150, seed: 0.1}),
			figures{2, 0, 0, 0, 6500, 6500}, noDate,
		},
		"a resume of either of two": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "x/b", last: 60, seed: 0.1}, attempt{path: "x/c", first: 58, last: 90, seed: 0.2}),
			figures{3, 0, 0, 0, 1530, 1530}, "no date tells which",
		},
		"a resume of its namesake": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "x/b", last: 60, seed: 0.1}, attempt{path: "x/b_2", first: 58, last: 90, seed: 0.2}),
			figures{2, 0, 1, 3, 1530, 1500}, noDate,
		},
		"a rotated file": {
			logsOf(attempt{path: "x/a.log.1", last: 60}, attempt{path: "x/a.log", first: 61, last: 90}),
			figures{1, 0, 0, 0, 900, 900}, noDate,
		},
		"from scratch under one name": {
			logsOf(attempt{path: "b", last: 20, Run: named}, attempt{path: "a", last: 60, seed: 0.1, Run: named}),
			figures{1, 0, 1, 20, 800, 600}, noDate,
		},
		"two attempts in a file": {
			logsOf(attempt{path: "a", last: 60}, attempt{path: "a", first: 51, last: 90, after: 600 * time.Second, line: 100}),
			figures{1, 0, 1, 10, 1000, 900}, noDate,
		},
		"its tracker": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "tb/e", last: 60, stride: 5, at: may11, tracker: true}),
			figures{1, 1, 0, 0, 600, 600}, "by the steps that it shares with tb/e",
		},
		"its tracker, which saw time that it left out": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "tb/e", last: 60, pace: 12 * time.Second, at: may11, tracker: true}),
			figures{1, 1, 0, 0, 720, 720}, "by the steps that it shares with tb/e",
		},
		"a tracker beside a bar with no loss": {
			logsOf(attempt{path: "x/a", last: 60, seed: noLoss}, attempt{path: "x/tb/e", last: 60, at: may11, tracker: true}),
			figures{1, 1, 0, 0, 600, 600}, "by the steps that it shares with x/tb/e",
		},
		"another run's tracker": {
			logsOf(attempt{path: "x/a", last: 60}, attempt{path: "x/tb/e", last: 60, seed: 2, at: may11, tracker: true}),
			figures{2, 1, 0, 0, 1200, 1200}, noDate,
		},
		"before a dated attempt in its file": {
			logsOf(attempt{path: "nohup.out", last: 60}, attempt{path: "nohup.out", first: 51, last: 90, at: may11, line: 100}),
			figures{1, 1, 1, 10, 1000, 900}, "just before the dated lines",
		},
		"after a dated attempt in its file": {
			logsOf(attempt{path: "nohup.out", last: 60, at: may11}, attempt{path: "nohup.out", last: 30, line: 100}),
			figures{1, 1, 1, 60, 900, 300}, "just after the dated lines",
		},
		"between two dated attempts": {
			logsOf(attempt{path: "x/a", last: 60, at: may11, Run: named}, attempt{path: "x/b", first: 51, last: 90, Run: named},
				attempt{path: "x/c", first: 81, last: 100, at: hourLater, Run: named}),
			figures{1, 1, 2, 20, 3800, 1000}, "just after x/a",
		},
		"too long to lie between them": {
			logsOf(attempt{path: "x/a", last: 60, at: may11, Run: named}, attempt{path: "x/b", first: 51, last: 900, Run: named},
				attempt{path: "x/c", first: 56, last: 100, at: hourLater, Run: named}),
			figures{1, 1, 1, 5, 4050, 1000}, "so it was left out",
		},
		"its Slurm record": {
			append(logsOf(attempt{path: "a", last: 60, Run: slurm}), record(may11, 700*time.Second, event.NoCause)),
			figures{1, 1, 0, 0, 760, 600}, "at the end of the time that sacct.txt shows",
		},
		"the record of a job that still runs": {
			append(logsOf(attempt{path: "a", last: 60, Run: slurm}), record(may11, 0, event.NoCause)),
			figures{1, 1, 0, 0, 660, 600}, "at the start",
		},
		"the records of a requeue": {
			append(logsOf(attempt{path: "a", last: 60, Run: slurm}, attempt{path: "a", first: 51, last: 90, after: 600 * time.Second, line: 100, Run: slurm}),
				record(may11, 700*time.Second, event.Preemption), record(hourLater, 500*time.Second, event.NoCause)),
			figures{1, 1, 1, 10, 4160, 900}, "at the end of the time that sacct.txt shows",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				r := reportOn(c.logs, ledger.View{})
				warnings := strings.Join(render.Warnings(r), "\n")
				if got := figuresOf(r); got != c.want || !testenv.Says(warnings, c.warning) {
					t.Errorf("got %+v, want %+v and the warning %q among\n%s", got, c.want, c.warning, warnings)
				}
				showsNoPlaceholder(t, r)
				slices.Reverse(c.logs)
			}
		})
	}
}

var placeholder = regexp.MustCompile(`(1999|2000|1970|0001)-\d\d-|[^.\d]9[45]\d{7}|no time zone|no year`)

func showsNoPlaceholder(t *testing.T, r *report.Report) {
	t.Helper()
	for _, j := range r.Jobs {
		for record := range j.StepRecords() {
			if j.Steps = append(j.Steps, record); len(j.Steps) == 3 {
				break
			}
		}
	}
	for _, format := range render.Formats {
		var out bytes.Buffer
		options := render.Options{Zone: time.UTC, Explain: true}
		options.Width = 100
		if err := format.Write(&out, r, options); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		if format.Name == "trace" { // its microseconds can be any number
			text, _, _ = strings.Cut(text, "\n")
		}
		if found := placeholder.FindString(text); found != "" {
			t.Errorf("%s shows %q", format.Name, found)
		}
	}
}

func TestAJobWithNoDateIsInNoWindow(t *testing.T) {
	logs := logsOf(attempt{path: "a", last: 60})
	all := event.Interval{Start: segment.NoDate.Add(-time.Hour), End: may11}
	for _, c := range []struct {
		view    ledger.View
		total   float64
		warning string
	}{
		{ledger.View{To: may11}, 0, "none of the job's 10m 00s"},
		{ledger.View{From: all.Start}, 0, "none of the job's 10m 00s"},
		{ledger.View{Exclude: []event.Interval{all}}, 600, "nothing could be excluded"},
	} {
		r := reportOn(logs, c.view)
		if j := r.Jobs[0]; j.TotalSeconds != c.total || !testenv.Says(strings.Join(j.Warnings, "\n"), c.warning) {
			t.Errorf("%+v: %v s, with the warnings %q", c.view, j.TotalSeconds, j.Warnings)
		}
		showsNoPlaceholder(t, r)
	}
}

// exported returns a job as it is read back from its export.
func exported(t *testing.T, job merge.Job, named bool, key string) *segment.Segment {
	t.Helper()
	var lines bytes.Buffer
	to, err := eventfmt.BeginExport(&lines, "j", named, key, job.Events)
	if err == nil {
		err = eventfmt.Write(&lines, to, event.Normalize(slices.Clone(job.Events)), job.Series.Normalized())
	}
	if err != nil || strings.Contains(lines.String(), `"time"`) {
		t.Fatalf("%v; the export is\n%.500s", err, &lines)
	}
	sections, err := eventfmt.ReadBatch(lines.Bytes())
	if err != nil || len(sections) != 1 {
		t.Fatalf("%d sections: %v", len(sections), err)
	}
	return &sections[0].Segment
}

// randomRun returns the logs of a run in a folder of its own, in one file or several and with copies,
// and its true figures.
func randomRun(random *rand.Rand, folder int) (attempts []attempt, want figures) {
	stride := []int64{1, 5, 10}[random.IntN(3)]
	pace := time.Duration(1+random.IntN(3)) * time.Second
	want = figures{jobs: 1, disruptions: random.IntN(4)}
	a := attempt{stride: stride, pace: pace, first: 1}
	for i := range want.disruptions + 1 {
		if i > 0 {
			redone := stride * random.Int64N(3)
			a.after += time.Duration(a.last-a.first+1) * pace
			a.line += 1000
			a.first = a.last + 1 - redone
			want.redone += int(redone)
		}
		if i == 0 || random.IntN(2) == 0 {
			a.path = fmt.Sprintf("%c/%d.log", 'a'+folder, random.Int())
			a.after, a.line = 0, 0
		}
		a.last = a.first - 1 + stride*(10+random.Int64N(50))
		a.seed = float64(folder)/10 + float64(i)/100
		a.done = i == want.disruptions && random.IntN(2) == 0
		attempts = append(attempts, a)
	}
	want.productive = int(a.last) * int(pace.Seconds())
	want.total = want.productive + want.redone*int(pace.Seconds())
	copied := attempts[random.IntN(len(attempts))].path
	for _, a := range attempts {
		if a.path == copied && folder%2 == 0 {
			a.path = "backup/" + a.path
			attempts = append(attempts, a)
		}
	}
	return attempts, want
}

func TestRandomRunsWithNoDate(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var logs []*segment.Segment
		var want figures
		for folder := range 1 + random.IntN(3) {
			attempts, run := randomRun(random, folder)
			logs = append(logs, logsOf(attempts...)...)
			want = figures{
				want.jobs + 1, 0, want.disruptions + run.disruptions, want.redone + run.redone, want.total + run.total, want.productive + run.productive,
			}
		}
		random.Shuffle(len(logs), func(i, k int) { logs[i], logs[k] = logs[k], logs[i] })
		var exports []*segment.Segment
		jobs, grouped := mergedJobs(logs)
		for i, job := range jobs {
			exports = append(exports, exported(t, job, len(jobs) == 1 && seed%2 == 0, logs[grouped.Jobs[i].Members[0].Index].Key))
		}
		for name, segments := range map[string][]*segment.Segment{"logs": logs, "exports": exports, "both": slices.Concat(logs, exports)} {
			if got := figuresOf(reportOn(segments, ledger.View{})); got != want {
				t.Fatalf("seed %d, from the %s: got %+v, want %+v", seed, name, got, want)
			}
		}
	}
}
