package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"chiphours/internal/testenv"
)

func TestALowGoodputExitsWithThreeAfterItsReport(t *testing.T) {
	stepless := file(t, `{"chiphours": 1, "job": "idle", "time": 1767225600, "type": "job_start"}
{"chiphours": 1, "job": "idle", "time": 1767225600, "type": "steps_unknown"}
{"chiphours": 1, "job": "idle", "time": 1767225660, "type": "job_end", "cause": "error"}`)
	// The example's goodput is 61.5%.
	for _, c := range []struct {
		args     string
		status   int
		mentions string
	}{
		{"--min-goodput 61", 0, ""},
		{"--min-goodput 0", 0, ""},
		{"--min-goodput 62%", 3, "mlp-demo: its goodput of 61."},
		{"--min-goodput 50 --min-effective-goodput 62", 3, "mlp-demo: its effective goodput of "},
		{"--min-effective-goodput 50", 0, ""},
		{"--min-goodput 50 " + stepless, 3, "idle: its goodput is not known"},
		{"--min-goodput 50 --job mlp-demo " + stepless, 0, ""},
	} {
		r := chiphours("", append([]string{"report", example, "--format", "json"}, strings.Fields(c.args)...)...)
		if r.status != c.status || !testenv.Says(r.stderr, c.mentions) || len(parseJobs(t, r.stdout)) == 0 {
			t.Errorf("%s: exit %d, %q", c.args, r.status, r.stderr)
		}
	}

	page := filepath.Join(t.TempDir(), "report.html")
	requireFailure(t, 3, "is under 99%", "report", example, "--min-goodput", "99", "-o", page)
	if !strings.Contains(read(t, page), "mlp-demo") {
		t.Error("the page was not written")
	}
	requireFailure(t, 1, "absent", "report", "absent", "--min-goodput", "99")
	requireFailure(t, 2, "write 90%", "report", example, "--min-goodput", "0.9")
	for _, bad := range []string{"101", "-1", "NaN", "high", ""} {
		requireFailure(t, 2, "want a percentage", "report", example, "--min-goodput", bad)
	}
}
