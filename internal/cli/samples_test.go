package cli_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

func checkCases(t *testing.T, folder string) {
	for _, path := range testenv.Glob(t, filepath.Join(folder, "*.want.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			answer := readJSON[job](t, path)
			args := []string{strings.Replace(path, ".want.json", ".jsonl", 1)}
			for _, arg := range answer["args"].([]any) {
				args = append(args, arg.(string))
			}
			got, want := reportJob(t, args...), figures{}
			for category := range got["seconds"].(map[string]any) {
				seconds, _ := answer.at("seconds." + category).(float64)
				want["seconds."+category] = about{seconds, 0.06}
			}
			for _, name := range []string{"disruptions", "ideal_step_seconds", "max_step_deviation_seconds", "stepping_slice_efficiency"} {
				if value, given := answer[name]; given {
					want[name] = value
				}
			}
			got.require(t, want)
		})
	}
}

func TestWorkedCases(t *testing.T) { checkCases(t, "testdata/ledger") }

func TestCasesOfMLGoodputMeasurement(t *testing.T) { checkCases(t, testenv.Shared(t, "peer-tests")) }

func TestRealRunsAgreeWithTheirOwnStopwatch(t *testing.T) {
	for _, run := range []string{"hf-trainer", "tensorboard-only", "recorded-jax", "recorded-trainer", "recorded-lightning", "recorded-torchrun"} {
		t.Run(run, func(t *testing.T) {
			path := filepath.Join("testdata/runs", run)
			watch, got := readJSON[map[string]float64](t, filepath.Join(path, "stopwatch.json")), reportJob(t, path)
			halfAPoint := got["total_seconds"].(float64) / 200
			got.require(t, figures{
				"productive_steps": watch["productive_steps"], "disruptions": watch["disruptions"],
				"seconds.productive":      about{watch["productive_seconds"], halfAPoint},
				"seconds.checkpoint_save": about{watch["checkpoint_save_seconds"], halfAPoint},
			})
			if goodput, recorded := watch["goodput_percent"]; recorded { // they log step starts, so nothing shows that the last was done
				got.require(t, figures{"goodput_percent": about{goodput, 1}, "steps_redone": about{watch["steps_redone"], 1}})
			} else {
				got.require(t, figures{"steps_redone": watch["steps_redone"], "seconds.lost_progress": about{watch["lost_progress_seconds"], halfAPoint}})
			}
		})
	}
}

func TestTrackersAgreeWithTheirOwnStopwatch(t *testing.T) {
	for _, run := range []string{"wandb", "mlflow-files", "mlflow-sqlite", "lightning-csv"} {
		t.Run(run, func(t *testing.T) {
			path := filepath.Join("testdata/runs", run)
			watch := readJSON[map[string]float64](t, filepath.Join(path, "stopwatch.json"))
			got := reportJob(t, path)
			got.require(t, figures{
				"productive_steps": watch["productive_steps"],
				"steps_redone":     watch["steps_redone"],
				"disruptions":      watch["disruptions"],
				"goodput_percent":  about{watch["goodput_percent"], 2},
			})
			server := newServer(t).start()
			succeed(t, "push", path, "--server", server.url)
			server.job(got).require(t, figures{"goodput_percent": got["goodput_percent"]})
		})
	}
}

func TestPublicLogsAgreeWithTheirFacts(t *testing.T) {
	// Each sample has pairs of a path in the report and a key of its facts.json, and what else must hold.
	for sample, c := range map[string]struct {
		facts   map[string]string
		others  figures
		warning string
	}{
		"megatron/slurm-timelimit-40gpu": {
			facts: map[string]string{
				"productive_steps": "step_lines", "max_productive_step": "last_step", "accelerators": "world_size", "steps_unsaved": "steps_after_last_checkpoint",
				"seconds.checkpoint_save": "checkpoint_blocking_seconds_total", "checkpoints.0.count": "checkpoint_saves_started", "disruptions": "restarts_inside_files",
			},
			others: figures{"cause": "time_limit", "start": "2026-04-15T09:16:53Z", "end": "2026-04-15T09:31:51Z", "seconds.checkpoint_restore": 0, "ideal_step_seconds": about{2.17, 0.03}},
		},
		"megatron/bigscience-2021-untimed": {
			facts:   map[string]string{"productive_steps": "last_step", "accelerators": "world_size"},
			others:  figures{"cause": "cancelled", "end": "2021-05-23T08:45:57Z", "ideal_step_seconds": about{1.3806, 0.002}},
			warning: "no timestamps",
		},
		"megatron/deepspeed-host-prefix": {
			facts:   map[string]string{"productive_steps": "last_step", "accelerators": "world_size"},
			others:  figures{"cause": "error", "seconds.checkpoint_save": about{2.3, 0.1}, "checkpoints.0": "(no such item)", "ideal_step_seconds": about{75.25, 0.3}},
			warning: "no timestamps",
		},
		"megatron/progress-start-only": {
			facts: map[string]string{"accelerators": "gpus"}, others: figures{"goodput_percent": nil}, warning: "no training steps",
		},
		"torchtitan/four-ranks-fork": {
			facts: map[string]string{
				"productive_steps": "last_step", "steps_redone": "steps_redone", "disruptions": "restarts_reaching_training",
				"seconds.checkpoint_restore": "restore_seconds_total", "seconds.checkpoint_save": "checkpoint_blocking_seconds_total",
			},
			others:  figures{"start": "2025-10-26T05:32:14.852Z", "cause": "disk_full", "accelerators": 4, "steps_unsaved": 100, "ideal_step_seconds": about{8.36, 0.01}},
			warning: "no time zone",
		},
		"mllog/nemo-llama405b-512gpu": {
			facts: map[string]string{
				"productive_steps": "train_step_records", "seconds.custom": "eval_seconds_total", "seconds.training_prep": "init_seconds_from_earliest_start", "disruptions": "restarts",
			},
			others: figures{"state": "completed", "start": "2025-04-27T07:40:40.24Z", "end": "2025-04-27T09:38:38.875Z", "ideal_step_seconds": about{19.43, 0.05}},
		},
		"mllog/maxtext-gpt3-v5p": {
			facts:   map[string]string{"productive_steps": "block_stops", "seconds.training_prep": "init_seconds_from_earliest_start"},
			others:  figures{"state": "completed", "start": "2024-02-29T05:14:38.851Z"},
			warning: "no step records",
		},
	} {
		t.Run(sample, func(t *testing.T) {
			path := testenv.Shared(t, "logs/"+sample)
			facts, got := readJSON[job](t, filepath.Join(path, "facts.json")), reportJob(t, path)
			for field, key := range c.facts {
				c.others[field] = facts[key]
			}
			got.require(t, c.others)
			got.requireWarning(t, c.warning)
		})
	}
}

func TestSacctAloneGivesQueueTimeButNoGoodput(t *testing.T) {
	path := testenv.Shared(t, "logs/sacct/parsable-with-steps")
	facts, jobs := readJSON[job](t, filepath.Join(path, "facts.json"))["jobs"].([]any), reportJobs(t, path)
	if len(jobs) != len(facts) {
		t.Fatalf("%d jobs, want %d", len(jobs), len(facts))
	}
	for i, got := range jobs {
		want := facts[i].(map[string]any)
		elapsed, _ := time.Parse(time.TimeOnly, want["elapsed"].(string))
		got.require(t, figures{
			"start": want["submit"].(string) + "Z", "seconds.queue": want["queue_seconds"], "cause": "cancelled", "goodput_percent": nil,
			"seconds.other": 3600*elapsed.Hour() + 60*elapsed.Minute() + elapsed.Second(),
		})
	}
}

func TestAFolderOfUnrelatedPublicLogsGivesAJobForEach(t *testing.T) {
	if jobs := reportJobs(t, testenv.Shared(t, "logs")); len(jobs) != 7 {
		t.Errorf("%d jobs, want 7", len(jobs))
	}
}
