package table_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/table"
)

// lines lets a table be written on one line.
func lines(text string) string { return strings.ReplaceAll(text, " / ", "\n") + "\n" }

func outline(t *testing.T, text string, origin event.Time) string {
	t.Helper()
	result, err := read(t, lines(text), "")
	if err != nil {
		t.Fatal(err)
	}
	var runs []string
	for _, s := range result.Segments {
		if s.Clock.Undated != origin.Undated() {
			t.Errorf("undated is %v", s.Clock.Undated)
		}
		runs = append(runs, formattest.Outline(s, origin))
	}
	return strings.Join(runs, " | ")
}

func TestTablesWithNoDate(t *testing.T) {
	for name, c := range map[string]struct{ table, want string }{
		"an elapsed total": {"step,loss,elapsed / 10,1,5 / 20,1,11", "start@0 from1@0 10@5 20@11"},
		"a total called time, after a slow start": {
			"epoch,time,train/box_loss / 1,28,1 / 2,34,1 / 3,40,1 / 4,46,1", "start@0 from1@0 1@28 2@34 3@40 4@46",
		},
		"durations called elapsed": {
			"epoch,loss,elapsed / 1,1,12 / 2,1,10 / 3,1,11 / 4,1,10", "start@0 from1@0 1@12 2@22 3@33 4@43",
		},
		"one step's time in every tenth": {
			"step,loss,step_time_ms / 10,1,500 / 20,1,9500 / 30,1,500", "start@0 from1@0 10@5 20@19 30@24",
		},
		"durations that ignore the stride": {
			"step,loss,time / 1,1,3 / 2,1,2 / 10,1,2 / 20,1,2 / 30,1,2", "start@0 from1@0 1@3 2@5 10@21 20@41 30@61",
		},
		"times of day through midnight": {
			"step,loss,time / 1,1,23:59:50 / 2,1,00:00:00 / 3,1,00:00:10", "start@0 from1@0 1@10 2@20 3@30",
		},
		"training and validation timed apart": {
			"epoch;loss;train_time;val_time / 1;1;10,5;2 / 2;1;9,5;2",
			"start@0 from1@0 1@10.5 eval@10.5 /eval@12.5 2@22 eval@22 /eval@24",
		},
		"steps within epochs": {
			"epoch,batch,loss,elapsed / 1,1,1,1 / 1,2,1,2 / 2,1,1,3 / 2,2,1,4", "start@0 from1@0 1@1 2@2 3@3 4@4",
		},
		"rows of validation": {
			"mode,step,loss,elapsed / train,1,1,1 / val,1,1,4 / train,2,1,5", "start@0 from1@0 1@1 eval@1 /eval@4 2@5",
		},
		"a first row with no loss": {"step,loss,elapsed / 10,,5 / 20,1,10 / 30,1,15", "start@0 from1@0 20@10 30@15"},
		"a resume": {
			"step,loss,elapsed / 10,1,10 / 20,1,20 / 30,1,30 / 40,1,40 / 30,1,10 / 40,1,20",
			"start@0 from1@0 10@10 20@20 30@30 40@40 start@40 from21@40 30@50 40@60",
		},
		"two runs appended": {
			"step,loss,elapsed / 1,1,1 / 2,1,2 / 3,1,3 / 1,1,1 / 2,1,2",
			"start@0 from1@0 1@1 2@2 3@3 | start@0 from1@0 1@1 2@2",
		},
		"two ranks that lag": {
			"step,loss,elapsed / 1,1,10 / 1,1,11 / 2,1,20 / 3,1,30 / 2,1,29 / 4,1,40 / 3,1,41 / 5,1,50 / 4,1,51",
			"start@0 from1@0 1@10 2@20 3@30 4@40 5@50",
		},
		"a metric in each row": {
			"step,metric,value,elapsed / 1,loss,2,5 / 1,val_acc,1,7 / 2,loss,1,12",
			"start@0 from1@0 1@5 eval@5 /eval@7 2@12",
		},
		"stable-baselines3": {
			"time/iterations,time/total_timesteps,time/time_elapsed,rollout/ep_rew_mean / 1,2048,2,5 / 2,4096,4,6",
			"start@0 from1@0 1@2 2@4",
		},
		"LLaMA-Factory": {
			`{"current_steps": 10, "total_steps": 25, "loss": 1, "elapsed_time": "0:00:20", "remaining_time": "0:09:00"} / ` +
				`{"current_steps": 20, "total_steps": 25, "loss": 1, "elapsed_time": "0:00:40"} / ` +
				`{"current_steps": 20, "total_steps": 25, "eval_loss": 1, "elapsed_time": "0:01:00"} / ` +
				`{"current_steps": 25, "total_steps": 25, "elapsed_time": "0:01:10"}`,
			"start@0 from1@0 10@20 20@40 eval@40 /eval@60 25@70 end@70",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outline(t, c.table, event.NoDate); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestDatedTables(t *testing.T) {
	const origin = event.Time(1770000000e9)
	for name, c := range map[string]struct{ table, want string }{
		"a duration beside the clock": {"step,epoch_time,time / 1,10,1770000010 / 2,10,1770000020", "1@10 2@20"},
		"a clock by any name":         {"epoch,loss,logged_at / 1,1,1770000010 / 2,1,1770000020", "1@10 2@20"},
		"steps within epochs":         {"epoch,step,time / 0,9,1770000000 / 1,0,1770000010", "9@0 10@10"},
		"an evaluation's own row": {
			"step,loss,val_loss,time / 1,1,,1770000010 / 1,,2,1770000015 / 2,1,,1770000025", "1@10 eval@10 /eval@15 2@25",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outline(t, c.table, origin); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func trainerState(summary string) string {
	return `{"best_metric": null, "global_step": 40, / "log_history": [ / ` +
		`{"loss": 4, "step": 10}, / {"loss": 3, "grad_norm": NaN, "step": 20}, / ` +
		`{"eval_loss": 3, "eval_runtime": 8, "step": 20}, / {"loss": 2, "step": 30}, / {"loss": 1, "step": 40} / ` +
		summary + `], "stateful_callbacks": {"TrainerControl": {"args": {"should_log": false}}}}`
}

func TestTrainersState(t *testing.T) {
	for summary, want := range map[string]string{
		`"train_runtime": 48, "train_loss": 2.5, "train_steps_per_second": 0.833`: "" +
			"start@0 from1@0 10@10 20@20 eval@20 /eval@28 30@38 40@48 end@48",
		// Resumed from step 20, as transformers 4 and then 5 sum it up.
		`"train_runtime": 20, "train_loss": 0.75, "train_steps_per_second": 2`: "start@0 from21@0 30@10 40@20 end@20",
		`"train_runtime": 20, "train_loss": 1.5, "train_steps_per_second": 1`:  "start@0 from21@0 30@10 40@20 end@20",
	} {
		if got := outline(t, trainerState(`, {"step": 40, `+summary+`}`), event.NoDate); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", summary, got, want)
		}
	}
}

func TestWhatATableLacksIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"epoch,step,train_loss / 0,49,1":                          "no timestamp, elapsed total or duration",
		"iteration,residual,time / 1,0.5,2 / 2,0.4,4":             "no training loss",
		"step,loss,eta / 1,1,0:10:00":                             "no timestamp, elapsed total or duration",
		"step,loss,time / 10,1,5 / 20,1,4 / 30,1,5 / 40,1,4":      "could time one step, or all the 10",
		"epoch,loss,time / 1,1,10 / 2,1,11":                       "could be an elapsed total or each row's duration",
		"step,loss,time / 1,1,46095.375 / 2,1,46095.382":          "a spreadsheet's numbers of days",
		"epoch,loss,step_time / 1,1,2 / 2,1,2":                    "how many steps an epoch has",
		"step;loss;elapsed / 1;1;1,200 / 2;1;2,400":               "thousands mark or a decimal one",
		"epochs,lr,loss,train_time / 9,1,1,5 / 9,2,1,6 / 9,3,1,5": "no step or epoch that rises",
		trainerState(""): "before training ended",
	} {
		layout := table.Detect([]byte(lines(text)), table.Options{})
		var err error
		if layout.Complete {
			_, err = read(t, lines(text), "")
			if _, harmless := errors.AsType[format.NotALogError](err); !harmless {
				t.Errorf("%q would spoil its folder: %v", text, err)
			}
		} else {
			err = layout.Missing()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEverySeriesIsCaptured(t *testing.T) {
	for _, clock := range []string{`"elapsed": %d`, `"timestamp": 177000000%d`} {
		var text string
		for step, loss := range []string{"2.5", "NaN"} {
			text += fmt.Sprintf(`{"step": %d, `+clock+`, "train": {"loss": %s, "grad_norm": 0.5}, "val": {"loss": 9}, `+
				`"tokens_seen": 100, "tokens_per_sec": 50, "data_time": 0.25}`+"\n", step+1, step+1, loss)
		}
		result, err := read(t, text, "")
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{
			event.Loss: "1=2.5 2=NaN", event.GradNorm: "1=0.5 2=0.5", event.Tokens: "1=100 2=100",
			event.TokensPerSecond: "1=50 2=50", event.DataWait: "1=0.25 2=0.25",
		} {
			if got := formattest.Values(result.Segments[0], name); got != want {
				t.Errorf("%s with %s: got %q, want %q", name, clock, got, want)
			}
		}
	}
}

func TestATableAmongALogsLinesIsLeftToTheLog(t *testing.T) {
	text := "epoch | loss | time\n1 | 0.5 | 3\n" + strings.Repeat("saving the model\n", 10)
	if layout := table.Detect([]byte(text), table.Options{}); layout != nil && layout.Complete {
		t.Error("it was taken for a table")
	}
}
