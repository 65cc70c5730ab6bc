package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestBlockingSavesOfOrbaxV1FromEntriesAlone(t *testing.T) {
	for _, run := range []string{"orbax-v1-every-1", "orbax-v1-every-5"} {
		t.Run(run, func(t *testing.T) {
			path := filepath.Join("testdata/runs", run)
			watch := readJSON[map[string]float64](t, filepath.Join(path, "stopwatch.json"))
			want := figures{
				"goodput_percent":         about{watch["goodput_percent"], 1},
				"checkpoints.0.count":     6.0,
				"checkpoints.0.estimated": 6.0,
			}
			reportJob(t, path).require(t, want)
			reportJob(t, file(t, succeed(t, "events", path))).require(t, want)
		})
	}
}

func TestAWaitForASaveThatOrbaxPrinted(t *testing.T) {
	var log strings.Builder
	at := 0
	for step := range 30 {
		at += 2
		fmt.Fprintf(&log, "2026-01-01T00:%02d:%02dZ step %d/30 loss 2.5\n", at/60, at%60, step+1)
		if step == 15 {
			fmt.Fprintf(&log, "{'step': 16, 'event_type': 'save', 'directory': 'gs://b', 'synchronous': False, "+
				"'checkpoint_manager_blocking_start_time': %d.0, 'checkpoint_manager_blocking_duration_secs': 1.0}\n",
				1767225600+at)
			at += 20
		}
	}
	got := reportJob(t, file(t, log.String()))
	got.require(t, figures{"seconds.checkpoint_save": 20.0, "checkpoints.0.estimated": 1.0})
}

func TestEntriesThatOnlyTheLibrarysTimelineReads(t *testing.T) {
	var log strings.Builder
	add := func(key string, at int, more string) {
		fmt.Fprintf(&log, `{"job_name": "j", %q: %d%s}`+"\n", key, 1767225600+at, more)
	}
	steps := func(from, to, at int) {
		for step := from; step <= to; step++ {
			add("step_start_time", at+10*(step-from), fmt.Sprint(`, "current_step": `, step))
		}
	}
	add("job_start_time", 0, "")
	steps(0, 5, 0)
	add("job_disruption_time", 54, "")
	add("job_start_time", 100, "")
	add("training_prep_start_time", 100, "")
	add("data_iterator_init_start_time", 101, "")
	add("data_iterator_init_end_time", 104, "")
	add("checkpoint_restore_start_time", 105, "")
	add("checkpoint_restore_end_time", 112, "")
	add("training_prep_end_time", 120, "")
	add("compilation_start_time", 120, "")
	add("compilation_end_time", 150, "")
	steps(5, 9, 150)
	add("job_end_time", 200, "")
	reportJob(t, file(t, log.String())).require(t, figures{
		"seconds.productive": 100.0, "seconds.lost_progress": 4.0, "seconds.recovery": 46.0,
		"seconds.training_prep": 10.0, "seconds.checkpoint_restore": 7.0,
		"custom_seconds.compilation": 30.0, "custom_seconds.data_iterator_init": 3.0, "warnings.0": "(no such item)",
	})
}

func TestWaitingForTheLastSaveEarnsNoAdviceToSaveAsynchronously(t *testing.T) {
	var log strings.Builder
	const start = 1767225600
	for step := range 20 {
		at := start + 10*step
		fmt.Fprintf(&log, `{"job_name": "j", "step_count": %d, "step_start_time": %d}`+"\n", step, at)
		if step%10 == 9 {
			fmt.Fprintf(&log, `{"job_name": "j", "step": %d, "event_type": "save", "synchronous": false, `+
				`"checkpoint_manager_blocking_start_time": %d, "checkpoint_manager_blocking_duration_secs": 1}`+"\n", step, at+9)
		}
	}
	fmt.Fprintf(&log, `{"job_name": "j", "job_end_time": %d}`+"\n", start+261)
	got := reportJob(t, file(t, log.String()))
	got.require(t, figures{"seconds.checkpoint_save": 62.0})
	if advice := fmt.Sprint(got["advice"]); strings.Contains(advice, "async_saves") {
		t.Errorf("the advice is %s", advice)
	}
}
