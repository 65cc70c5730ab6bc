package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"chiphours/internal/eventfmt"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/logs/source"
	"chiphours/internal/query"
	"chiphours/internal/readings"
	"chiphours/internal/router/slo"
	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

// FuzzReport sends any bytes through detection, every reader, stitching and the ledger.
func FuzzReport(f *testing.F) {
	attempts := simulate.Play(simulate.Start, []simulate.Attempt{{Last: 3, Hang: 0, Reason: "TIME LIMIT"}, {Last: 3}})
	for _, lines := range simulate.Frameworks {
		f.Add(simulate.Printer{}.Appended(lines, attempts, 5001))
	}
	f.Add(simulate.EventFile(attempts[0], 1, "loss"))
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
		// Each further format reads the log again, so an input gets only one.
		formats := []string{"text", "html", "csv", "markdown", "trace"}
		if other := formats[len(log)%len(formats)]; chiphours(log, "report", "-", "--format", other).status != 0 {
			t.Errorf("the %s report failed", other)
		}
	})
}

// FuzzReadings also requires that whatever is read can be stored and read back.
func FuzzReadings(f *testing.F) {
	for _, seed := range []string{
		systemDSWorker, schedulerScrape, podList, sacctWaits, snapshot(0, 0, 1, `"stats": {"a": 1}, "heavy_hitters": [{"name": "a", "seconds": 1}], "states": [{"state": "A"}]`),
		`{"t": 1767225600, "exposition": "ray_train_report_total_blocked_time_s{ray_train_worker_world_rank=\"0\"} 1\nDCGM_FI_DEV_FB_USED{gpu=\"0\"} 1\n"}`,
		`{"traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 5}, {"ph": "X", "name": "b", "ts": 2, "dur": 1}], "host_name": "h"}`,
		`{"timestamp": 1767225600, "source_type": "EXPORT_TRAIN_RUN", "event_data": {"id": "1", "name": "a", "status": "RUNNING"}}`,
		`{"chiphours": 1, "type": "placement_histogram", "id": "a", "bounds_ms": [1], "counts": [1, 2], "sum_ms": 3}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, command := range []string{"workers", "placement"} {
			asText, asJSON := chiphours(text, command, "-"), chiphours(text, command, "-", "--format=json")
			if asText.status != asJSON.status || asJSON.status == 0 && !json.Valid([]byte(asJSON.stdout)) {
				t.Fatal(asText, asJSON)
			}
		}
		options := logs.Options{Settings: format.Settings{Wants: format.Workers | format.Waits}, Stdin: strings.NewReader(text)}
		for _, set := range logs.TakeByName(logs.NewReader([]string{source.Stdin}, options).Read().Readings()) {
			var lines bytes.Buffer
			if err := errors.Join(eventfmt.WriteReadings(&lines, eventfmt.Address{}, set), eventfmt.ReadStored(lines.Bytes(), &readings.Set{})); err != nil {
				t.Fatal(err, lines.String())
			}
		}
	})
}

// FuzzSettings sends any text to the readers of what users type.
func FuzzSettings(f *testing.F) {
	for _, path := range testenv.Glob(f, "internal/logs/format/textlog/profiles/*.yaml") {
		text, _ := os.ReadFile(path)
		f.Add(string(text))
	}
	for _, seed := range []string{"1d2h", "2026-01-01T00:00:00Z/1767225700", "ttft=1s,tpot=5ms", "team=a"} {
		f.Add(seed)
	}
	log := simulate.Printer{}.Appended(simulate.Frameworks["megatron"], simulate.Play(simulate.Start, []simulate.Attempt{{Last: 21}}), 5001)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := query.Duration(text); err == nil && d < 0 {
			t.Error(d)
		}
		if i, err := query.Interval(text, time.UTC); err == nil && i.Length() <= 0 {
			t.Error(i)
		}
		if bounds, again := new(slo.SLO), new(slo.SLO); bounds.Set(text) == nil && (again.Set(bounds.String()) != nil || *again != *bounds) {
			t.Error(bounds, again)
		}
		if profile, err := textlog.ParseProfile(strings.NewReader(text)); err == nil {
			reader := textlog.NewReader([]*textlog.Profile{profile})
			_, _ = formattest.Read(reader.Format(), formattest.Text("a.log", log+text, format.Settings{})) // it must not panic
		}
	})
}
