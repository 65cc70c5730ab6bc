package ledger_test

import (
	"slices"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/ledger/advice"
)

func TestSignsOfLife(t *testing.T) {
	checkRules(t, []rule{
		{
			"a heartbeat shows a live hang",
			"start@0 steps:0-10@0 alive@1000",
			"stall=890 productive=100 other=10", "unfinished",
		},
		{
			"a rank's last step does too",
			"start@0 steps:0-10@0 last:3@1000,rank=1",
			"stall=890 productive=100 other=10", "disruptions=0",
		},
		{
			"they are no events of an attempt",
			"start@0 steps:0-10@0 alive@500 start@700 steps:10-12@700",
			"productive=120 recovery=600", "",
		},
		{
			"they move neither the start nor the end",
			"alive@0 start@50 steps:0-9@50 end@150 alive@900",
			"productive=100", "completed",
		},
		{
			"a heartbeat extends a wait in the queue",
			"+queue@0 alive@500",
			"queue=500", "unfinished",
		},
	})
}

func TestSignsOfLifeStartNoJob(t *testing.T) {
	if l := compute(t, parse(t, "alive@? alive@0 last:3@10"), 0); l != nil {
		t.Errorf("got a ledger of %v", l.Length())
	}
}

func TestSilenceChangesNoTotal(t *testing.T) {
	const hung = "stall=890 productive=100 other=10"
	book := ledger.NewBook(ledger.Options{StallAfter: time.Minute, SilentAfter: time.Hour})
	for _, c := range []struct {
		add     string
		now     time.Duration
		state   ledger.State
		seconds string
	}{
		{"start@0 steps:0-10@0", 50 * time.Second, ledger.Unfinished, "productive=100"}, // its clock is ahead
		{"", 1000 * time.Second, ledger.Unfinished, "productive=100"},
		{"alive@1000", 4000 * time.Second, ledger.Unfinished, hung},
		{"", 9000 * time.Second, ledger.Silent, hung},
		{"start@9000", 9000 * time.Second, ledger.Unfinished, "productive=100 recovery=8900"},
	} {
		book.Add(parse(t, c.add))
		l := book.Latest(epoch.Add(c.now))
		if seconds, _ := describe(l); l.State != c.state || seconds != c.seconds {
			t.Errorf("at %v: %s with %s, want %s with %s", c.now, l.State, seconds, c.state, c.seconds)
		}
	}
}

// crashLoops returns jobs of many attempts. Each is the words of one attempt, played again and again.
func crashLoops(t testing.TB, attempts int) map[string][]event.Event {
	jobs := map[string][]event.Event{}
	for name, loop := range map[string]struct {
		words   string
		advance int64
	}{
		"starts":       {"start@0,gpus=8,in=1 steps:0-3@0 save:1@20+1 end@35,error", 2},
		"falls":        {"steps:0-3@0", 1},
		"one step":     {"steps:5@0", 0},
		"reruns":       {"start@0 steps:0-3@0 end@38", 0},
		"undated":      {"start@0 restore:0@?+1 steps:1-4@2 save:2@?+1", 2},
		"same undated": {"start@0 restore:0@?+1 steps:1-4@2", 0},
	} {
		attempt := parse(t, loop.words)
		for i := range attempts {
			for _, e := range attempt {
				if e.Time != 0 {
					e.Time = e.Time.Add(time.Duration(i) * 39 * time.Second)
				} else { // or they would be repeats of one entry
					e.Detail = &event.Detail{Timing: e.Timing, Duration: e.Duration + time.Duration(i)*time.Microsecond}
				}
				if e.Step != event.NoStep {
					e.Step += int64(i) * loop.advance
				}
				jobs[name] = append(jobs[name], e)
			}
		}
	}
	return jobs
}

func TestCrashLoopsKeepTheirAttemptsAndFewWarnings(t *testing.T) {
	const attempts = 500
	for name, events := range crashLoops(t, attempts) {
		if l := compute(t, events, 0); len(l.Attempts) != attempts || len(l.Warnings) > 25 {
			t.Errorf("%s: %d attempts and %d warnings", name, len(l.Attempts), len(l.Warnings))
		}
	}
}

func BenchmarkHundredThousandRestarts(b *testing.B) {
	for name, events := range crashLoops(b, 100_000) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				l := ledger.Compute(slices.Clone(events), nil, options, 0)
				advice.For(l, l.Totals(ledger.View{}), 0)
			}
		})
	}
}
