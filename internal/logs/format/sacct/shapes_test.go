package sacct_test

import (
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/sacct"
	"chiphours/internal/testenv"
)

func readAll(t *testing.T, text string) format.Result {
	t.Helper()
	result, err := sacct.Read(formattest.Text("sacct.txt", text, format.Settings{}))
	if err != nil || !sacct.Detect([]byte(text)) {
		t.Fatalf("not read: %v\n%s", err, text)
	}
	return result
}

func TestAnyDelimiterIndentOrLineBreakGivesTheSameRecords(t *testing.T) {
	const (
		header = "JobID|Comment|State|SubmitLine|Start|End|AllocTRES\n"
		times  = "|2026-02-03T10:00:00|2026-02-03T11:00:00|"
		first  = "7|ok|FAILED|sbatch a.sh" + times + "cpu=1,gres/gpu=2\n"
		second = "8||COMPLETED|sbatch b.sh" + times + "cpu=1,gres/gpu=4\n"
		plain  = header + first + second
		want   = "[7] 2×0.000 0s ended error; [8] 4×0.000 0s ended"
	)
	for name, c := range map[string]struct {
		text    string
		skipped bool
	}{
		"two bytes":          {text: strings.ReplaceAll(plain, "|", "|#")},
		"a repeated byte":    {text: strings.ReplaceAll(plain, "|", ";;")},
		"another byte":       {text: strings.ReplaceAll(plain, "|", "^")},
		"a wide character":   {text: strings.ReplaceAll(plain, "|", "¦")},
		"a script":           {text: strings.Replace(plain, "a.sh", "--wrap=\ncd a\n\necho $SLURM_JOBID\n", 1)},
		"two texts":          {text: strings.Replace(strings.Replace(plain, "a.sh", "a\nb", 1), "ok", "o\nk", 1)},
		"a row that was cut": {text: header + first + "9||FAILED|sbat\n" + second, skipped: true},
		"a cut last row":     {text: plain + "9||FAILED|sbat\n", skipped: true},
		"indented": {text: "  JobID     State               Start  AllocTRES  Elapsed\n" +
			"  ----- --------- ------------------- ---------- --------\n" +
			"  7        FAILED 2026-02-03T10:00:00 gres/gpu=2 01:00:00\n" +
			"  8     COMPLETED 2026-02-03T10:00:00 gres/gpu=4 01:00:00\n"},
	} {
		warnings := readAll(t, c.text).Warnings
		if got := describeRecords(t, c.text); got != want || (len(warnings) > 0) != c.skipped {
			t.Errorf("%s: %s, %q", name, got, warnings)
		}
	}
}

func TestElapsedDatesAJobInJSON(t *testing.T) {
	const eligible = 1796119200
	job := func(state string, start, end, elapsed int) string {
		if end != 0 {
			end += eligible
		}
		return fmt.Sprintf(`{"job_id": %d, "derived_exit_code": 0, "state": {"current": %q},
			"time": {"eligible": %d, "start": %d, "end": %d, "elapsed": %d, "suspended": 0, "limit": 120},
			"tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 2}]}}`,
			elapsed, state, eligible, eligible+start, end, elapsed)
	}
	for name, c := range map[string]struct {
		jobs string
		// start and end are the first job's, in seconds since it was eligible.
		start, end float64
		warning    string
	}{
		"running":              {job("RUNNING", 60, 0, 3600), 60, 3660, ""},
		"failed, with no end":  {job("NODE_FAIL", 60, 0, 3600), 60, 3660, ""},
		"started at once":      {job("COMPLETED", 0, 3600, 3600), 0, 3600, ""},
		"Eligible for Start":   {job("TIMEOUT", 0, 9000, 7200), 1800, 9000, ""},
		"and one that runs":    {job("TIMEOUT", 0, 9000, 7200) + "," + job("RUNNING", 0, 0, 5), 1800, 9000, "21.08"},
		"for years":            {job("RUNNING", 60, 0, 90000000), 60, 90000060, "runawayjobs"},
		"far beyond its limit": {job("RUNNING", 60, 0, 200000), 60, 200060, "runawayjobs"},
	} {
		result := readAll(t, `{"jobs": [`+c.jobs+"]}")
		var start, end float64
		for _, e := range result.Segments[0].Events {
			end = float64(e.Time.UTC().Unix() - eligible)
			if e.Kind == event.JobStart {
				start = end
			}
		}
		warnings := strings.Join(result.Warnings, "")
		isWarned := testenv.Says(warnings, c.warning)
		if start != c.start || end != c.end || !isWarned {
			t.Errorf("%s: %v to %v, %q", name, start, end, warnings)
		}
	}
}

func TestARunawayJobInTextIsPointedOut(t *testing.T) {
	for limit, want := range map[string]bool{"1-00:00:00": true, "14-00:00:00": false, "UNLIMITED": false} {
		text := "JobID|State|Start|Elapsed|Timelimit|AllocTRES\n" +
			"7|RUNNING|2026-02-03T10:00:00|9-00:00:00|" + limit + "|gres/gpu=1\n"
		if warnings := fmt.Sprint(readAll(t, text).Warnings); strings.Contains(warnings, "runawayjobs") != want {
			t.Errorf("%s: %s", limit, warnings)
		}
	}
}

func TestWhatIsNearlySacctsIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"Submit|ReqCPUS|State\n2026-02-03T10:00:00|4|FAILED\n":              "no column named JobID",
		"JobID|AllocTRES\n7|cpu=1\n":                                        "no column named Start or State",
		" AllocTRES  Elapsed\n---------- --------\n     cpu=1 00:01:00\n":   "no column named JobID",
		"Job number,Began,Resources\n7,today,\"cpu=8,gres/gpu=1,node=1\"\n": "sacct's own names",
		"JobId=7\n   AllocTRES=cpu=8,mem=9G,node=1,billing=8,gres/gpu=1\n":  "<nil>",
		"a\nb\nc\nResources: billing=8,cpu=8\n":                             "<nil>",
		"step,loss,state\n1,0.5,ok\n":                                       "<nil>",
	} {
		if got := fmt.Sprint(sacct.Explain([]byte(text))); !strings.Contains(got, want) || sacct.Detect([]byte(text)) {
			t.Errorf("%q: %s", text, got)
		}
	}
}
