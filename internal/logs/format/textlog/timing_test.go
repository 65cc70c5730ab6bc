package textlog_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/textlog"
)

// bookLog returns the ledger of a log, read with the built-in profiles and any others.
func bookLog(t *testing.T, log string, profiles ...string) *ledger.Ledger {
	t.Helper()
	var parsed []*textlog.Profile
	for _, text := range profiles {
		profile, err := textlog.ParseProfile(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, profile)
	}
	result, err := formattest.Read(textlog.NewReader(parsed).Format(), formattest.Text("a.log", log, format.Settings{}))
	if err != nil {
		t.Fatal(err)
	}
	var events []event.Event
	for _, s := range result.Segments {
		events = append(events, s.Events...)
	}
	return ledger.Compute(events, nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
}

// booked holds the seconds of each category.
type booked map[ledger.Category]float64

// requireBooked checks every category: one that is not named must be empty.
func requireBooked(t *testing.T, l *ledger.Ledger, want booked) {
	t.Helper()
	for category, length := range l.Timeline.Sum(l.Interval) {
		if c := ledger.Category(category); math.Abs(length.Seconds()-want[c]) > 0.1 {
			t.Errorf("%v is %v, want %v s", c, length, want[c])
		}
	}
}

func requireSaves(t *testing.T, l *ledger.Ledger, count int, async bool) {
	t.Helper()
	saves := 0
	for _, c := range l.Checkpoints {
		if c.Kind != event.Save {
			continue
		}
		saves++
		if c.Async != async {
			t.Errorf("the save of step %d has async %v", c.Step, c.Async)
		}
	}
	if saves != count {
		t.Errorf("%d saves, want %d", saves, count)
	}
}

var morning = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

// printer writes a log as its clock moves.
type printer struct {
	text []byte
	now  time.Time
}

// print adds a line, in which {t} is the time.
func (p *printer) print(format string, args ...any) {
	p.text = fmt.Appendf(p.text, strings.ReplaceAll(format, "{t}", p.now.Format(time.DateTime))+"\n", args...)
}

func (p *printer) String() string       { return string(p.text) }
func (p *printer) Reset()               { p.text = nil }
func (p *printer) pass(d time.Duration) { p.now = p.now.Add(d) }

func (p *printer) waitUntil(at time.Time) {
	if at.After(p.now) {
		p.now = at
	}
}
