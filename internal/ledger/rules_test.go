package ledger_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

var word = regexp.MustCompile(`^([+-]?[a-z_]+)(?::(\d+)(?:-(\d+))?(?:/(\d+))?)?@([\d.]+|\?)(?:\+([\d.]+|\?|~))?((?:,\w+=?\w*)*)$`)

// parse reads a timeline of words such as these, with times in seconds:
//
//	start@0 end@90,time_limit     job starts and ends, with a cause or an origin
//	steps:0-8/2@10 ends:1-9@20    steps of 10 s: their starts or their ends, from-to/stride
//	async:0-20@0                  the same, dispatched ten at a time
//	+custom@5 -custom@8           a phase's start and end
//	save:4@50+20 restore:4@?+9    a checkpoint; ? is unknown, and +~ is to be estimated
//	loop:5@0 pause@30 slices:2@0  a loop start, an untimed evaluation, and slices of 4
//
//	alive@90 last:7@90            signs of life: a heartbeat, and a rank's last step
//
// After a comma come rank=N, gpus=N, sevenths=N of a card, suspended=SECONDS, writer=NAME, in=ALLOCATION and released.
// A save that may have been waited for is doubtful, and may have since=SECONDS from the previous one's end.
func parse(t testing.TB, timeline string) (events []event.Event) {
	for text := range strings.FieldsSeq(timeline) {
		m := word.FindStringSubmatch(text)
		if m == nil {
			t.Fatalf("cannot read %q", text)
		}
		number := func(i int, otherwise float64) float64 {
			if n, err := strconv.ParseFloat(m[i], 64); err == nil {
				return n
			}
			return otherwise
		}
		seconds := func(s float64) time.Duration { return time.Duration(math.Round(s*1e3)) * time.Millisecond }
		e := event.Event{Step: int64(number(2, event.NoStep)), Detail: attributes(t, m[7])}
		if m[5] != "?" {
			e.Time = epoch.Add(seconds(number(5, 0)))
		}
		kinds := map[string]event.Kind{
			"start": event.JobStart, "end": event.JobEnd, "fault": event.Fault, "loop": event.LoopStart, "pause": event.Pause, "slices": event.SliceCount,
			"save": event.Save, "restore": event.Restore, "steps": event.StepStart, "async": event.StepStart, "ends": event.StepEnd,
			"alive": event.Heartbeat, "last": event.LastStep,
		}
		e.Kind = kinds[m[1]]
		switch {
		case e.IsStep():
			for first, step := e, e.Step; step <= int64(number(3, float64(first.Step))); step += int64(number(4, 1)) {
				done := float64(step - first.Step)
				if m[1] == "async" {
					done = done - math.Mod(done, 10) + math.Mod(done, 10)/2000
				}
				next := first
				next.Step, next.Time = step, first.Time.Add(seconds(10*done))
				events = append(events, next)
			}
			continue
		case m[1][0] == '+' || m[1][0] == '-':
			e.Phase, _ = event.ParsePhase(m[1][1:])
			if m[1][0] == '+' {
				e.Kind = event.PhaseStart
			}
		case e.Kind == event.Pause:
			e.Phase = event.Custom
		case e.Kind == event.SliceCount:
			e.Slices, e.Step = event.Slices{Active: int32(e.Step), Available: int32(e.Step), Total: 4}, event.NoStep
		case m[6] == "~":
			e.Timing = event.Estimated
		case m[6] != "" && m[6] != "?":
			e.Timing, e.Duration = event.Measured, seconds(number(6, 0))
		}
		events = append(events, e)
	}
	return events
}

func attributes(t testing.TB, list string) *event.Detail {
	d := &event.Detail{}
	for _, item := range strings.Split(list, ",")[1:] {
		name, value, _ := strings.Cut(item, "=")
		n, _ := strconv.Atoi(value)
		cause, notCause := event.ParseCause(name)
		origin, notOrigin := event.ParseOrigin(name)
		switch {
		case notCause == nil:
			d.Cause = cause
		case notOrigin == nil:
			d.Origin = origin
		case name == "rank":
			d.Rank, d.Ranked = int32(n), true
		case name == "writer":
			d.Writer = value
		case name == "in":
			d.Allocation = value
		case name == "released":
			d.Released = true
		case name == "doubtful":
			d.Async = true
			d.MayWait = true
		case name == "since":
			d.SincePrevious = time.Duration(n) * time.Second
		case name == "sevenths":
			d.CardShare = float64(n) / 7
		case name == "suspended":
			d.Suspended = time.Duration(n) * time.Second
		case name == "gpus":
			d.Accelerators = int32(n)
		default:
			t.Fatalf("unknown attribute %q", item)
		}
	}
	return d
}

// describe lists the seconds of every category that has any, and then the other figures.
func describe(l *ledger.Ledger) (seconds string, figures []string) {
	totals := l.Totals(ledger.View{})
	var parts []string
	var hours float64
	for c := range ledger.CategoryCount {
		if totals.Time[c] > 0 {
			parts = append(parts, fmt.Sprintf("%v=%g", c, totals.Time[c].Seconds()))
		}
		if totals.AcceleratorHours != nil {
			hours += totals.AcceleratorHours[c]
		}
	}
	count := func(n *int64) string {
		if n == nil {
			return "?"
		}
		return fmt.Sprint(*n)
	}
	figures = []string{
		string(l.State), fmt.Sprint("disruptions=", len(l.Disruptions)), "unsaved=" + count(l.StepsUnsaved), fmt.Sprint("ideal=", l.IdealStepTime()),
		fmt.Sprint("steps=", totals.ProductiveSteps), "max=" + count(totals.MaxProductiveStep), fmt.Sprintf("gpu_seconds=%.0f", hours*3600),
		fmt.Sprint("allocated=", totals.Allocated.Seconds()), fmt.Sprint("checkpoints=", len(l.Checkpoints)), fmt.Sprint("warnings=", len(l.Warnings)),
	}
	for _, a := range l.Attempts {
		figures = append(figures, "cause="+a.Cause.String())
	}
	for _, d := range l.Disruptions {
		figures = append(figures, "redone="+count(d.StepsRedone)+map[bool]string{true: "+"}[d.RedoneIsLowerBound])
	}
	return strings.Join(parts, " "), figures
}

// rule is a timeline, the seconds of every category in its ledger, and some of the other figures.
type rule struct{ name, timeline, seconds, figures string }

func TestRules(t *testing.T) {
	checkRules(t, []rule{
		{"step ends begin at the loop start", "start@0 loop:1@20 ends:1-10@60 end@155", "program_startup=30 productive=100 other=25", "steps=10 max=10 completed"},
		{"step ends begin where the restore does", "start@0 ends:1-30@10 start@900 restore:24@900+30 ends:25-30@940 end@990", "checkpoint_restore=30 productive=300 lost_progress=60 recovery=600", "redone=6"},
		{"step ends with no marker get the usual time", "start@0 ends:10-50/10@130 end@530", "productive=500 other=30", "steps=50"},
		{"step ends that count from zero", "start@0 ends:9-49/10@100 end@500", "productive=500", "steps=50 max=49"},
		{"a first line off the stride is the first step", "start@0 ends:10-50/10@100 start@1000 ends:51@1010 ends:60-90/10@1100 end@1400", "productive=900 recovery=500", "redone=?"},
		{"a stride hides whether steps were redone", "start@0 ends:50-200/50@500 start@3000 ends:250-400/50@3500", "productive=4000 recovery=1000", "redone=?"},
		{"a stride makes the steps redone a lower bound", "start@0 steps:0-50/10@0 start@1000 steps:35-75/10@1000 end@1500", "productive=850 lost_progress=150 recovery=500", "redone=15+"},
		{"an attempt dies before its first line", "start@0 loop:1@0 ends:1-9@10 save:5@50+0 start@200 loop:6@200 end@206,error start@300 loop:6@300 ends:6-9@310 end@340", "productive=90 lost_progress=46 recovery=204", "disruptions=2 redone=4 redone=0"},
		{"a step's start and end are one boundary", "steps:0@0,rank=0 ends:0@0,rank=0 steps:1-3@0,rank=0 ends:1-3@10,rank=0 end@30", "productive=30", "disruptions=0 steps=4"},

		{"a hang before a kill is a stall", "start@0 steps:0-10@0 save:4@50+0 end@1900,time_limit", "stall=1790 productive=100 lost_progress=10", "interrupted cause=time_limit unsaved=5"},
		{"a step may follow the notice", "start@0 ends:1-10@10 end@95,time_limit", "productive=100", "interrupted unsaved=?"},
		{"an error that was survived names nothing", "start@0 steps:0-10@0 fault@45,out_of_memory start@700 steps:10-12@700", "productive=120 recovery=600", "cause= unfinished"},
		{"the most telling cause is named", "start@0 steps:0-10@0 fault@101,out_of_memory fault@102,collective_timeout end@103,error", "productive=100 lost_progress=3", "cause=out_of_memory"},
		{"a graceful stop is no rerun", "start@0 steps:0-9@0 fault@95,preemption end@100 start@700 steps:0-9@700 end@800", "productive=100 lost_progress=100 recovery=600", "disruptions=1 cause=preemption"},
		{"a launch with nothing to do lies between runs", "start@0 steps:0-9@0 end@100 start@200 end@210 start@5000 steps:0-9@5000 end@5100", "productive=200 other=10", "disruptions=0"},
		{"an end and the next start share a second", "start@0 steps:0-10@0 end@105,preemption start@105 steps:10-12@110", "productive=120 lost_progress=5 other=5", "cause=preemption unfinished"},
		{"an attempt ends in the second it starts", "start@0 steps:0-10@0 start@700 end@700,error start@1000 steps:10-12@1000", "productive=120 recovery=900", "disruptions=2"},
		{"a restart is dated back to its set-up", "start@0,gpus=8 steps:0-10@0 +accelerator_init@700,gpus=16 -accelerator_init@720 steps:5-7@720", "accelerator_init=20 productive=70 lost_progress=50 recovery=600", "gpu_seconds=6240"},
		{"a phase cut off by a crash stops there", "start@0 steps:0-10@0 +custom@105 +accelerator_init@700 -accelerator_init@720 +custom@720 -custom@750 steps:5-7@750", "custom=30 accelerator_init=20 productive=70 lost_progress=55 recovery=595", ""},
		{"a phase of no length", "start@0 +training_prep@5 -training_prep@5 steps:0-3@50", "productive=30 other=50", ""},
		{"a change of pace is no stall", "start@0 steps:0-29@0 steps:30@300 steps:31@400 steps:32@500 steps:33@600 steps:34@700 steps:35@800 steps:36@900 steps:37@1000 steps:38@1100 steps:39@1200 steps:40@1300 steps:41@1400 steps:42@1500", "productive=1500", ""},

		{"one start from each observation", "start@0,scheduler start@40,launcher start@100 start@200,metrics_writer steps:0-3@300", "productive=30 other=300", "disruptions=0"},
		{"hosts start one after another", "start@0 start@20 start@40 steps:0-3@50", "productive=30 other=50", "disruptions=0"},
		{"another rank is first in a crash loop", "start@0,rank=0 start@1,rank=1 start@600,rank=1 start@601,rank=0 steps:0-3@610,rank=0", "productive=30 recovery=599 other=11", "disruptions=1"},
		{"another rank shows the restart", "steps:0-10@0,rank=0 steps:0-9@1,rank=1 steps:5-8@700,rank=1", "productive=80 lost_progress=50 recovery=600", "disruptions=1"},
		{"a rank takes over from a silent one", "steps:0-5@0,rank=0 steps:0-20@0,rank=1", "productive=200", "disruptions=0 steps=20"},
		{"ranks overlap in a phase", "+accelerator_init@0,rank=0 -accelerator_init@50,rank=0 +accelerator_init@40,rank=1 +accelerator_init@55,rank=2 -accelerator_init@60,rank=2 -accelerator_init@200,rank=1 steps:0-3@200,rank=0", "accelerator_init=200 productive=30", ""},
		{"a host lags into an elastic restart", "steps:0-10@0 +elastic_reinit@101 steps:10@103 -elastic_reinit@160 steps:5-7@160", "elastic_reinit=59 productive=70 lost_progress=50 recovery=1", "disruptions=1"},
		{"a job start ends an elastic wait", "start@0 steps:0-10@0 +elastic_slice_down@100 -elastic_slice_down@200 start@700 steps:10-12@700", "elastic_slice_down=100 productive=120 recovery=500", "disruptions=1 cause=slice_down"},
		{"a second failure during a re-init", "start@0 steps:0-10@0 +elastic_reinit@100 +elastic_slice_down@150 -elastic_slice_down@200 steps:10-12@200", "elastic_slice_down=50 productive=120 recovery=50", "disruptions=2"},

		{"a short attempt borrows the dispatch cycle", "start@0 async:0-50@0 start@1000 async:50-64@1000 end@1150", "productive=650 recovery=500", "ideal=10s max=64"},
		{"a hang among dispatch cycles", "start@0 async:0-39@0 async:40-80@1400", "stall=1000 productive=800", "ideal=10s"},

		{"an undated save ends its step", "start@0 steps:0-4@0 steps:5-9@70 save:4@?+20 end@120", "checkpoint_save=20 productive=100", "warnings=1"},
		{"an undated save of the last step", "start@0 steps:0-10@0 save:10@?+20 start@700 steps:11-13@700", "checkpoint_save=20 productive=130 recovery=570", ""},
		{"an undated restore precedes the first step", "start@0 steps:0-10@0 start@700 restore:4@?+30 steps:5-7@750", "checkpoint_restore=30 productive=70 lost_progress=50 recovery=600 other=20", ""},
		{"a null duration is unknown", "start@0 steps:0-4@0 steps:5-9@70 save:4@50+? end@120", "productive=120", "warnings=1 checkpoints=1 unsaved=0"},
		{"an untimed save is estimated", "start@0 ends:1-5@10 save:5@50+~ ends:6-12@160 end@220", "checkpoint_save=100 productive=120", "ideal=10s warnings=1"},
		{"an untimed evaluation is estimated", "start@0 ends:1-5@10 pause@75 ends:6-12@85 end@145", "custom=25 productive=120", ""},
		{"hosts report one save", "start@0 steps:0-4@0 save:4@50+15 save:4@51+19 steps:5-6@70", "checkpoint_save=20 productive=60", "checkpoints=1"},

		{"the queue holds no accelerators", "+queue@0 -queue@100 start@100,scheduler,gpus=8 steps:0-10@100 end@200,scheduler,preemption +queue@250 -queue@500 start@500,scheduler,gpus=4 steps:10-19@500 end@600,scheduler", "productive=200 queue=350 recovery=50", "gpu_seconds=1200 allocated=200"},
		{"a requeued job is not over", "start@0,scheduler steps:0-10@0 end@100,scheduler,preemption +queue@110 slices:0@400", "productive=100 queue=290 recovery=10", "unfinished"},
		{"accelerators follow the slices", "slices:4@0 start@0,gpus=16 steps:0-9@0 slices:1@50 end@100", "productive=100", "gpu_seconds=1000"},
	})
}

func checkRules(t *testing.T, rules []rule) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			seconds, figures := describe(compute(t, parse(t, c.timeline), 0))
			if seconds != c.seconds {
				t.Errorf("got  %s\nwant %s", seconds, c.seconds)
			}
			for want := range strings.FieldsSeq(c.figures) {
				if !slices.Contains(figures, want) {
					t.Errorf("no %s in %v", want, figures)
				}
			}
		})
	}
}
