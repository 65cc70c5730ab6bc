package textlog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/stamp"
	"chiphours/internal/testenv"
)

func TestClocksOfTextLogs(t *testing.T) {
	profile, err := textlog.ParseProfile(strings.NewReader(
		`{name: fork, rules: [{event: step_end, match: 'finished step (?P<step>\d+)'}]}`))
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2026, 2, 3, 10, 0, 0, 0, time.UTC)
	const dayFirst = "02/01/2006 15:04:05"
	for name, c := range map[string]struct {
		layout  string
		order   stamp.Order
		setBack time.Duration
		warning string
		undated bool
	}{
		"set back":          {layout: time.DateTime, setBack: 10 * time.Minute, warning: "a.log:51: the clock"},
		"a given order":     {layout: dayFirst, order: stamp.DayFirst},
		"a collector's too": {layout: time.RFC3339 + " " + dayFirst},
		"no order":          {layout: dayFirst, warning: "--date-order", undated: true},
		"30 February":       {layout: "2006-01-3X 15:04:05", warning: "not in the calendar", undated: true},
	} {
		var log string
		for step := range 100 {
			at := start.Add(time.Duration(step)*10*time.Second - time.Duration(step/50)*c.setBack)
			written := strings.Replace(at.Format(c.layout), "10X", "30", 1)
			log += fmt.Sprintf("%s \x1b]0;title\afinished \x1b[1;32mstep\x1b(B\x1b[m %d\n", written, step)
		}
		text := formattest.Text("a.log", log, format.Settings{DateOrder: c.order})
		result, err := formattest.Read(textlog.NewReader([]*textlog.Profile{profile}).Format(), text)
		warnings := strings.Join(result.Warnings, "\n")
		if err != nil || !testenv.Says(warnings, c.warning) {
			t.Errorf("%s: got %q, %v", name, warnings, err)
		}
		if c.undated {
			if len(result.Segments) > 0 && !result.Segments[0].Clock.Undated {
				t.Errorf("%s: the steps were dated", name)
			}
			continue
		}
		s := result.Segments[0]
		last := s.Events[len(s.Events)-1]
		if last.Time != event.FromClock(start.Add(990*time.Second)) || s.Clock.SetBack != c.setBack {
			t.Errorf("%s: ends at %v, set back by %v", name, last.Time, s.Clock.SetBack)
		}
	}
}
