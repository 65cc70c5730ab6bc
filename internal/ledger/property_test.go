package ledger_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/testenv"
)

// TestMain seeds the properties; -rapid.seed=0 draws fresh cases.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "500") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

var options = ledger.Options{StallAfter: ledger.DefaultStallAfter}

// validate checks what must hold of every ledger.
func validate(t rapid.TB, l *ledger.Ledger) {
	t.Helper()
	at := l.Start
	var between time.Duration
	for _, s := range l.Timeline {
		if s.Start != at || s.End <= s.Start {
			t.Fatalf("span %v follows %v", s, at)
		}
		at = s.End
		if s.Category == ledger.BetweenRuns {
			between += s.Length()
		}
	}
	totals := l.Totals(ledger.View{})
	var sum time.Duration
	for _, d := range totals.Time {
		sum += d
	}
	if at != l.End || sum != totals.Total || sum+between != l.Length() {
		t.Fatalf("spans end at %v and sum to %v + %v; the job ends at %v and lasts %v", at, sum, between, l.End, l.Length())
	}
	for r := range l.Records() {
		if kept := l.Timeline.Sum(r.Interval)[ledger.Productive]; r.Lost && kept > 0 {
			t.Fatalf("the lost record %+v has %v of productive time", r, kept)
		}
	}
	var blamed time.Duration
	for _, d := range l.Disruptions {
		blamed += d.LostWork
	}
	if blamed > totals.Time[ledger.LostProgress] {
		t.Fatalf("disruptions are blamed for %v of %v lost", blamed, totals.Time[ledger.LostProgress])
	}
}

func compute(t rapid.TB, events []event.Event, at event.Time) *ledger.Ledger {
	t.Helper()
	l := ledger.Compute(slices.Clone(events), nil, options, at)
	if l != nil {
		validate(t, l)
	}
	return l
}

func requireSame(t rapid.TB, got, want *ledger.Ledger) {
	t.Helper()
	if got == nil || want == nil {
		if got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
		return
	}
	view := func(l *ledger.Ledger) []any {
		return []any{
			l.Interval, l.LastEvent, l.State, l.Timeline, l.Attempts, l.StepsUnsaved, l.Warnings,
			l.IdealStepTime(), l.Totals(ledger.View{}), slices.Collect(l.Records()),
		}
	}
	for i, figure := range view(got) {
		if !reflect.DeepEqual(figure, view(want)[i]) {
			t.Fatalf("got  %+v\nwant %+v", figure, view(want)[i])
		}
	}
}

func TestLedgerMatchesTheTruthOfSimulatedJobs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulate(t)
		l := compute(t, s.events, 0)
		totals := l.Totals(ledger.View{})
		for c := range ledger.CategoryCount {
			if totals.Time[c] != s.truth[c] {
				t.Errorf("%v is %v, want %v", c, totals.Time[c], s.truth[c])
			}
		}
		held := totals.Total - totals.Time[ledger.ElasticSliceDown] - s.released
		if totals.Allocated != held {
			t.Errorf("allocated for %v, want %v", totals.Allocated, held)
		}
		var redone int64
		for _, d := range totals.Disruptions {
			if d.StepsRedone != nil {
				redone += *d.StepsRedone
			}
		}
		if int64(len(totals.Disruptions)) != s.disruptions || redone != s.redone || l.IdealStepTime() != s.stepTime {
			t.Errorf("%d disruptions, %d steps redone, ideal %v; want %d, %d, %v", len(totals.Disruptions), redone, l.IdealStepTime(), s.disruptions, s.redone, s.stepTime)
		}
	})
}

func TestOrderAndRepetitionChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := anyJob(t)
		repeated := slices.Concat(events, rapid.SliceOf(rapid.SampledFrom(events)).Draw(t, "repeats"))
		requireSame(t, compute(t, shuffled(repeated, rapid.Uint64().Draw(t, "order")), 0), compute(t, events, 0))
	})
}

func shuffled(events []event.Event, seed uint64) []event.Event {
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// instant draws a time in a ledger, often one at which something happened.
func instant(t *rapid.T, l *ledger.Ledger) event.Time {
	if len(l.Timeline) > 0 && rapid.Bool().Draw(t, "onEdge") {
		return rapid.SampledFrom(l.Timeline).Draw(t, "span").End
	}
	return l.Start + event.Time(rapid.Int64Range(0, l.Length().Microseconds()).Draw(t, "offset"))*1000
}

func TestAWindowsDeviationIsThatOfItsRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := compute(t, anyJob(t), 0)
		if l == nil {
			return
		}
		totals, largest := l.Totals(ledger.View{From: instant(t, l), To: instant(t, l)}), time.Duration(-1)
		for r := range l.Records() {
			if r.Steady && slices.ContainsFunc(totals.Counted, func(i event.Interval) bool { return r.Start >= i.Start && r.Start < i.End }) {
				largest = max(largest, (r.PerStep - l.IdealStepTime()).Abs())
			}
		}
		if got := *cmp.Or(totals.MaxDeviation, new(time.Duration(-1))); got != largest {
			t.Fatalf("got %v, want %v", got, largest)
		}
	})
}

func TestRevisionsInAnyOrderLeaveTheLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var told, standing []event.Event
		for _, e := range event.Normalize(anyJob(t)) {
			turns := rapid.IntRange(1, 4).Draw(t, "turns")
			if turns%2 == 1 {
				standing = append(standing, e)
			}
			for turn := range turns {
				e.Revision, e.Retracted = uint8(turn/2), turn%2 == 1
				told = append(told, e)
			}
		}
		book := ledger.NewBook(options)
		for part := range slices.Chunk(shuffled(told, 1), len(told)/8+1) {
			book.Add(slices.Clone(part))
			book.At(0)
		}
		requireSame(t, book.At(0), compute(t, standing, 0))
	})
}

func TestAdjacentWindowsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := compute(t, anyJob(t), 0)
		cut := instant(t, l)
		whole, before, after := l.Totals(ledger.View{}), l.Totals(ledger.View{To: cut}), l.Totals(ledger.View{From: cut})
		for c := range ledger.CategoryCount {
			if before.Time[c]+after.Time[c] != whole.Time[c] {
				t.Errorf("%v: %v + %v is not %v", c, before.Time[c], after.Time[c], whole.Time[c])
			}
			if whole.AcceleratorHours != nil && !testenv.Within(before.AcceleratorHours[c]+after.AcceleratorHours[c]-whole.AcceleratorHours[c], 1e-9) {
				t.Errorf("%v: the accelerator-hours do not add up", c)
			}
		}
		if len(before.Disruptions)+len(after.Disruptions) != len(whole.Disruptions) || len(before.Checkpoints)+len(after.Checkpoints) != len(whole.Checkpoints) {
			t.Errorf("the disruptions or the checkpoints do not add up")
		}
	})
}

func TestAnExclusionLeavesWhatAWindowWouldNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := compute(t, anyJob(t), 0)
		a, b := instant(t, l), instant(t, l)
		cut := event.Interval{Start: min(a, b), End: max(a, b)}
		whole, inside := l.Totals(ledger.View{}), l.Totals(ledger.View{From: cut.Start, To: cut.End})
		outside := l.Totals(ledger.View{Exclude: []event.Interval{cut, cut}})
		for c := range ledger.CategoryCount {
			if inside.Time[c]+outside.Time[c] != whole.Time[c] {
				t.Errorf("%v: %v + %v is not %v", c, inside.Time[c], outside.Time[c], whole.Time[c])
			}
		}
		if len(outside.Disruptions) != len(whole.Disruptions) {
			t.Errorf("an exclusion removed a disruption")
		}
	})
}

func TestAddingInPiecesEqualsAddingAtOnce(t *testing.T) {
	// Frequent snapshots make these short jobs rewind to the middle, as long ones do.
	defer ledger.SetSnapshotEvery(7)()
	rapid.Check(t, func(t *rapid.T) {
		events := anyJob(t)
		for range rapid.IntRange(0, 5).Draw(t, "late") {
			i, j := rapid.IntRange(0, len(events)-1).Draw(t, "i"), rapid.IntRange(0, len(events)-1).Draw(t, "j")
			events[i], events[j] = events[j], events[i]
		}
		book := ledger.NewBook(options)
		for added := 0; added < len(events); {
			n := min(rapid.IntRange(1, 60).Draw(t, "piece"), len(events)-added)
			book.Add(slices.Clone(events[added : added+n]))
			added += n
			at := event.Time(0)
			if rapid.Bool().Draw(t, "asOf") {
				at = events[rapid.IntRange(0, len(events)-1).Draw(t, "at")].Time
			}
			requireSame(t, book.At(at), compute(t, events[:added], at))
		}
	})
}

func TestLaterEventsAreUnseen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := anyJob(t)
		at := instant(t, compute(t, events, 0))
		earlier := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.Time > at })
		requireSame(t, compute(t, events, at), compute(t, earlier, at))
	})
}

func TestAsynchronousDispatchIsTheSameStepByStep(t *testing.T) {
	defer ledger.SetSnapshotEvery(7)()
	events := parse(t, "start@0 async:0-55@0 start@1000 async:35-84@1000 end@1500")
	book := ledger.NewBook(options)
	for i := range events {
		book.Add(slices.Clone(events[i : i+1]))
		requireSame(t, book.At(0), compute(t, events[:i+1], 0))
	}
}

func TestTimePassingChangesOnlyTheState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := anyJob(t)
		want := compute(t, events, 0)
		book := ledger.NewBook(ledger.Options{StallAfter: options.StallAfter, SilentAfter: time.Hour})
		book.Add(events)
		now := want.LastEvent.Add(time.Duration(rapid.IntRange(-3, 3).Draw(t, "hours")) * time.Hour)
		got := book.Latest(now)
		if got.State == ledger.Silent && now.Sub(got.LastEvent) > time.Hour {
			got.State = ledger.Unfinished
		}
		requireSame(t, got, want)
	})
}

func TestSignsOfLifeOnlyMoveTheQueryTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := anyJob(t)
		got := compute(t, events, 0)
		others := slices.DeleteFunc(events, func(e event.Event) bool { return e.Kind.IsSignOfLife() })
		want := compute(t, others, got.LastEvent)
		want.LastEvent = got.LastEvent
		requireSame(t, got, want)
	})
}

func TestALaggingHostIsNoRestart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stepTime := time.Duration(rapid.IntRange(100, 5000).Draw(t, "milliseconds")) * time.Millisecond
		lag := time.Duration(rapid.IntRange(1, 25_000).Draw(t, "lag")) * time.Millisecond
		stride := rapid.SampledFrom([]int64{1, 10}).Draw(t, "stride")
		hosts := rapid.IntRange(2, 4).Draw(t, "hosts")
		var events []event.Event
		now := epoch
		for step := range int64(300) {
			for host := range hosts {
				at := now.Add(lag * time.Duration(host) / time.Duration(hosts-1))
				events = append(events, event.Event{
					Time: at - at%1000, Step: step * stride, Detail: &event.Detail{}, Kind: event.StepStart,
				})
			}
			now = now.Add(stepTime)
			if step < 10 {
				now = now.Add(stepTime * time.Duration(rapid.IntRange(0, 3).Draw(t, "delay")))
			}
		}
		if l := compute(t, events, 0); len(l.Disruptions) > 0 {
			t.Fatalf("%d disruptions, the first at %v", len(l.Disruptions), l.Disruptions[0].At.Sub(epoch))
		}
	})
}
