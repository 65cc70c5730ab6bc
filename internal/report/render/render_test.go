package render_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
	"chiphours/internal/report/render"
	"chiphours/internal/testenv"
)

var epoch = event.FromClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// quarterLost is a job with no accelerator count: 100 s of set-up, and then 30 steps of 10 s.
func quarterLost(name string) *report.Job {
	detail := &event.Detail{}
	events := []event.Event{{Kind: event.JobStart, Time: epoch, Step: event.NoStep, Detail: detail}}
	for step := range int64(30) {
		at := epoch.Add(time.Duration(100+10*step) * time.Second)
		events = append(events, event.Event{Kind: event.StepStart, Time: at, Step: step, Detail: detail})
	}
	events = append(events, event.Event{Kind: event.JobEnd, Time: epoch.Add(400 * time.Second), Step: event.NoStep, Detail: detail})
	subject := report.Subject{Name: name, Ledger: ledger.Compute(events, nil, ledger.Options{}, 0)}
	return report.NewJob(subject, report.Options{})
}

func written(t *testing.T, format string, jobs ...*report.Job) string {
	t.Helper()
	i := slices.IndexFunc(render.Formats, func(f render.Format) bool { return f.Name == format })
	var out strings.Builder
	options := render.Options{Zone: time.FixedZone("", 3600)}
	testenv.Must(t, render.Formats[i].Write(&out, report.New(jobs, nil), options))
	return out.String()
}

func TestPeopleSeeTheirZoneAndProgramsUTC(t *testing.T) {
	for format, wanted := range map[string][]string{
		"text":     {"goodput 75.0%", "2026-01-01 01:00:00"},
		"markdown": {"goodput 75.0%", "2026-01-01 01:00:00"},
		"html":     {"75.0%", "2026-01-01 01:00:00"},
		"json":     {`"goodput_percent": 75,`, "2026-01-01T00:00:00Z"},
		"csv":      {",75,", "2026-01-01T00:00:00Z"},
	} {
		got := written(t, format, quarterLost("job"))
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestACellIsEmptyForUnknownAndZeroForNone(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", quarterLost("=job")))).ReadAll()
	testenv.Must(t, err)
	for title, want := range map[string]string{
		"job": "'=job", "seconds.productive": "300", "seconds.stall": "0", "accelerators": "", "accelerator_hours.stall": "",
	} {
		if got := rows[1][slices.Index(rows[0], title)]; got != want {
			t.Errorf("%s is %q, want %q", title, got, want)
		}
	}
}

func TestATableOfJobsHasNoColumnThatIsUnknownForAll(t *testing.T) {
	got := written(t, "markdown", quarterLost("a"), quarterLost("b"))
	titles := "| Job | Goodput | Effective | Time | Time lost | Disruptions |"
	if !strings.Contains(got, titles) || !strings.Contains(got, "| b | 75.0% | 75.0% | 6m 40s | 1m 40s | 0 |") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAWarningThatJobsShareStandsOnce(t *testing.T) {
	r := &report.Report{
		Jobs:     []*report.Job{{Job: "a", Warnings: []string{"shared"}}, {Job: "b", Warnings: []string{"shared", "own"}}},
		Warnings: []string{"of no job"},
	}
	if got, want := render.Warnings(r), []string{"of no job", "a and 1 more: shared", "b: own"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
