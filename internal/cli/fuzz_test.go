package cli_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

// FuzzReport sends any bytes through detection, every reader, stitching and the ledger.
func FuzzReport(f *testing.F) {
	attempts := play(simulationStart, []life{{3, 0, "TIME LIMIT"}, {last: 21}})
	for _, lines := range frameworks {
		f.Add(printer{}.appended(lines, attempts, 5001))
	}
	f.Add(eventFile(attempts[0], 1, "loss"))
	f.Add(steady("a", 8, 10, 3))
	f.Add(`[{"insertId": "a", "jsonPayload": {"step_count": 1, "step_start_time": 1767225600}}, {"event_type": "save", "step": 1, "checkpoint_manager_blocking_duration_secs": 2}]`)
	f.Add("Title\nstep;date;time\n1.000;13/01/2026;1:00:00,5 PM\n1.001;13/01/2026;1:00:01,5 PM\n")
	f.Add(`{"step": 1, "timestamp": 1767225600}` + "\n" + `{"step": "2", "timestamp": "2026-01-01T00:00:09Z"}`)
	f.Add("JobID|Submit|Start|End|State|AllocTRES\n1|2026-01-01T00:00:00|2026-01-01T00:01:00|Unknown|PENDING|gres/gpu=1\n")
	f.Add("JobID  State \n------ ----- \n1      FAIL+ \n")
	f.Add(`{"meta": {"slurm": {}}, "jobs": [{"job_id": 1, "state": {"current": "FAILED"}, "time": {"start": 1767225600, "end": {"number": 1767225700}}}]}`)
	f.Add(`:::MLLOG {"time_ms": 1767225600000, "key": "run_start"}` + "\n" + `:::MLLOG {"time_ms": 1767225690000, "key": "block_stop"}`)
	f.Add("2026-01-01T00:00:00Z chiphours-run v1 start job=a\nTotal optimization steps = 8\n 12%| | 1/8 [00:01<00:07, 1it/s]\nSaving model checkpoint to a/checkpoint-1\n")
	f.Fuzz(func(t *testing.T, log string) {
		r := chiphours(log, "report", "-", "--format", "json")
		if r.status == 1 && strings.HasPrefix(r.stderr, "chiphours: ") {
			return
		}
		var report struct {
			Jobs []struct {
				Total   float64            `json:"total_seconds"`
				Seconds map[string]float64 `json:"seconds"`
			}
		}
		if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || r.status != 0 {
			t.Fatalf("exit %d: %v", r.status, err)
		}
		for _, j := range report.Jobs {
			rest := j.Total
			for _, seconds := range j.Seconds {
				rest -= math.Abs(seconds)
			}
			if math.Abs(rest) > 0.001 {
				t.Errorf("%v does not add up to %v", j.Seconds, j.Total)
			}
		}
		for _, format := range []string{"text", "html"} {
			if chiphours(log, "report", "-", "--format", format).status != 0 {
				t.Errorf("the %s report failed", format)
			}
		}
	})
}
