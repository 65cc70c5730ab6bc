package ledger_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// valuedRun makes steps of 10 s from a text with a letter for each. A digit restarts after so many steps.
//
//	.  both are finite            n  the loss is NaN           g  the gradient is, with no loss
//	-  neither is logged          z  the same, with a loss of 0    o  the same, with a finite loss
func valuedRun(text string) (events []event.Event, series event.Series) {
	nan := math.NaN()
	at := event.Time(1_772_445_600e9)
	add := func(kind event.Kind, step int64) {
		events = append(events, event.Event{Time: at, Kind: kind, Step: step, Detail: &event.Detail{}})
	}
	step := int64(1)
	add(event.JobStart, step)
	add(event.LoopStart, step)
	for _, letter := range text {
		if letter >= '0' && letter <= '9' {
			step = int64(letter-'0') + 1
			at = at.Add(time.Minute)
			add(event.JobStart, step)
			add(event.LoopStart, step)
			continue
		}
		at = at.Add(10 * time.Second)
		add(event.StepEnd, step)
		if loss, logged := map[rune]float64{'.': 2, 'n': nan, 'z': 0, 'o': 2}[letter]; logged {
			series.Add(event.Loss, event.Point{Time: at, Step: step, Value: loss})
		}
		if gradient, logged := map[rune]float64{'.': 1, 'g': nan, 'z': nan, 'o': math.Inf(1)}[letter]; logged {
			series.Add(event.GradNorm, event.Point{Time: at, Step: step, Value: gradient})
		}
		step++
	}
	return events, series
}

var divergences = map[string]struct{ diverged, productive int }{
	"........":                       {0, 8},
	".....nnn":                       {3, 5},
	"nnnn":                           {4, 0},
	"..nn....":                       {0, 8},
	"..n..nnn":                       {3, 5},
	"....n--n--":                     {6, 4},
	"......gg":                       {0, 8},
	".....ggg":                       {3, 5},
	".....zzz":                       {3, 5},
	"....ggnn":                       {4, 4},
	"....ooooo":                      {0, 9},
	"...." + strings.Repeat("o", 10): {10, 4},
	strings.Repeat("o", 12):          {0, 12},
	strings.Repeat("o", 12) + "nn":   {2, 12},
	".....nnn4....":                  {0, 8},
	".....nnn7nn":                    {4, 5},
	".....nnn4":                      {0, 4},
}

func TestStepsDivergeOnlyForGood(t *testing.T) {
	for text, want := range divergences {
		events, series := valuedRun(text)
		l := ledger.Compute(events, series, ledger.Options{StallAfter: time.Minute}, 0)
		got := l.Totals(ledger.View{})
		if got.Time[ledger.Diverged] != time.Duration(want.diverged)*10*time.Second ||
			got.Time[ledger.Productive] != time.Duration(want.productive)*10*time.Second {
			t.Errorf("%s: %v diverged and %v is productive, want %+v steps", text, got.Time[ledger.Diverged], got.Time[ledger.Productive], want)
		}
		if got.ProductiveSteps != int64(want.productive) || (l.Divergence != nil) != (want.diverged > 0) {
			t.Errorf("%s: %d productive steps and the divergence %+v", text, got.ProductiveSteps, l.Divergence)
		}
	}
}

func TestValuesCountInAnyOrderAndOnlyWithTheirSteps(t *testing.T) {
	events, series := valuedRun("..nn..nnn")
	last := events[len(events)-1].Time
	fourth := last.Add(-50 * time.Second)
	book := ledger.NewBook(ledger.Options{StallAfter: time.Minute})
	book.Add(events)
	losses := series[event.Loss]
	stray := event.Point{Time: last.Add(-time.Second), Step: 9, Value: 1}
	for _, some := range [][]event.Point{losses[5:], losses[:6], {stray}} {
		book.AddSeries(event.Series{event.Loss: some})
	}
	for at, want := range map[event.Time]time.Duration{0: 30 * time.Second, fourth: 20 * time.Second} {
		if got := book.At(at).Totals(ledger.View{}).Time[ledger.Diverged]; got != want {
			t.Errorf("at %v, %v diverged, want %v", at, got, want)
		}
	}
}
