package cli_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The simulated job has 100 steps of 10 s, from step 1. An attempt takes 40 s to
// set up, of which 5 s are a restore, and its first step takes 15 s more. A save
// of 4 s follows every 20th step.
const (
	totalSteps = 100
	saveEvery  = 20
)

var simulationStart = time.Date(2026, 5, 11, 8, 0, 0, 0, time.UTC)

// life is one simulated attempt.
type life struct {
	// last is the last step that it finishes; zero if it dies in its set-up.
	last int
	// hang is the time from then until Slurm ends it for the reason given.
	hang   time.Duration
	reason string
}

// twoKills redoes steps 41-50 and 61-75, and hangs for half an hour before its second kill.
var twoKills = []life{{50, time.Second, "TIME LIMIT"}, {75, 30 * time.Minute, "PREEMPTION"}, {last: totalSteps}}

// moment is something that a framework may print a line for.
type moment struct {
	what string
	at   time.Time
	// step is the one that ended, was saved or was restored; at the loop, the first to run.
	step    int
	seconds float64
	reason  string
}

// play returns the moments of each attempt. Attempts are ten minutes apart.
func play(start time.Time, lives []life) (attempts [][]moment) {
	now, saved := start, 0
	for _, l := range lives {
		var moments []moment
		add := func(what string, seconds float64, step int) {
			now = now.Add(time.Duration(seconds * float64(time.Second)))
			moments = append(moments, moment{what, now, step, seconds, l.reason})
		}
		add("start", 0, 0)
		now = now.Add(35 * time.Second)
		if saved > 0 {
			add("restoring", 0, saved)
			add("restored", 5, saved)
		} else {
			add("fresh", 5, 0)
		}
		for step, first := saved+1, saved+1; step <= l.last; step++ {
			if step == first {
				add("loop", 0, step)
				add("step", 25, step)
			} else {
				add("step", 10, step)
			}
			if step%saveEvery == 0 {
				add("saving", 0, step)
				add("saved", 4, step)
				saved = step
			}
		}
		if l.reason == "" {
			add("done", 0, 0)
		} else {
			add("killed", l.hang.Seconds(), 0)
		}
		attempts, now = append(attempts, moments), now.Add(10*time.Minute)
	}
	return attempts
}

// framework maps what happens to the lines that are printed for it. In them,
// {t} is the wall clock, {absl} absl's header, {from} the Unix time at which the
// moment began, {s} and {ms} its length, and {n} and {n0} its step from 1 and from 0.
type framework map[string]string

const slurmNotice = "slurmstepd: error: *** JOB {id} ON node1 CANCELLED AT {iso} DUE TO {reason} ***"

var frameworks = map[string]framework{
	"megatron": {
		"start":     "using world size: 8, data-parallel size: 8\n  save ............ /ckpt/{run}\n[after megatron is initialized] datetime: {t}",
		"fresh":     "    load-checkpoint ................: (58.65, 58.85)\n    will not load any checkpoints and will start from random",
		"restoring": " loading distributed checkpoint from /ckpt/{run} at iteration {n}",
		"restored":  "  successfully loaded checkpoint from /ckpt/{run} [ t 1/1, p 1/1 ] at iteration {n}\n    load-checkpoint ................: (1.00, {ms})\n[after model, optimizer, and learning rate scheduler are built] datetime: {t}",
		"loop":      "[before the start of training step] datetime: {t} ",
		"step":      " [{t}] iteration {n}/     100 | consumed samples: 80 | elapsed time per iteration (ms): {ms} | lm loss: 1.0E+00 |",
		"saving":    "[Rank 0] (before save_checkpoint for iteration {n}) memory\n[{t}] saving checkpoint at iteration {n} to /ckpt/{run} in torch_dist format",
		"saved":     "  [{t}] successfully saved checkpoint from iteration {n} to /ckpt/{run}\n  successfully deleted checkpoint from iteration 7\n    save-checkpoint ................: (1.00, {ms})",
		"done":      "[after training is done] datetime: {t}",
	},
	"old megatron": {
		"start":    "using world size: 8, data-parallel-size: 8\n[after megatron is initialized] datetime: {t}",
		"fresh":    "    will not load any checkpoints and will start from random\ntime (ms) | load-checkpoint: 0.35",
		"restored": "  successfully loaded checkpoint from /ckpt/{run} at iteration {n}\ntime (ms) | load-checkpoint: {ms}",
		"loop":     "[before the start of training step] datetime: {t}",
		"step":     " iteration {n}/     100 | consumed samples: 80 | elapsed time per iteration (ms): {ms} | lm loss: 1.0E+00 |",
		"saving":   "saving checkpoint at iteration {n} to /ckpt/{run}",
		"saved":    "  successfully saved checkpoint at iteration {n} to /ckpt/{run}\ntime (ms) | save-checkpoint: {ms}",
		"done":     "[after training is done] datetime: {t}",
	},
	"torchtitan": {
		"start":     "[titan] {t} - root - INFO - Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=4, cp=1, tp=1, ep=2\n[titan] {t} - root - INFO - Checkpoints will be loaded from and saved to /ckpt/{run}",
		"restoring": "[titan] {t} - root - INFO - Loading the checkpoint from /ckpt/{run}/step-{n}.",
		"restored":  "[titan] {t} - root - INFO - Finished loading the checkpoint in {s} seconds.",
		"loop":      "[titan] {t} - root - INFO - Training starts at step {n}",
		"step":      "[titan] {t} - root - INFO - \x1b[31mstep: {n}  \x1b[38;2;180;60;0mloss:  7.1  grad_norm: 1.0  tps: 1,093\x1b[39m",
		"saving":    "[titan] {t} - root - INFO - Saving the checkpoint.",
		"saved":     "[titan] {t} - root - INFO - Finished saving the checkpoint in {s} seconds.",
		"done":      "[titan] {t} - root - INFO - Training completed",
	},
	"old torchtitan": {
		"start":     "{t} - root - INFO - Starting job: Llama\n{t} - root - INFO - Building 2-D device mesh with ['dp_shard', 'tp'], [4, 2]",
		"restoring": "{t} - root - INFO - Loading the checkpoint at step {n}.",
		"restored":  "{t} - root - INFO - Finished loading the checkpoint in {s} seconds.",
		"loop":      "{t} - root - INFO - Training starts at step {n}, with local batch size 8",
		"step":      "{t} - root - INFO - step: {n}  loss:  7.1  memory: 1GiB",
		"saving":    "{t} - root - INFO - Saving the checkpoint (or staging if async is enabled).",
		"saved":     "{t} - root - INFO - Finished saving the checkpoint (or staging if async is enabled)in {s} seconds.",
		"done":      "{t} - root - INFO - Training completed",
	},
	"maxtext": {
		"start":     "{absl} max_utils.py:1] System Information: Jax Version: 0.9.0\n{absl} pyconfig.py:1] Config param steps: 100\n{absl} max_utils.py:1] Num_devices: 8, shape (1, 8)",
		"fresh":     "{absl} checkpointing.py:1] No existing checkpoints found, not restoring checkpoint.",
		"restoring": "{absl} checkpointing.py:1] restoring from this run's directory step {n0}",
		"restored":  "{absl} standard_logger.py:34] {'step': {n0}, 'event_type': 'restore', 'directory': 'gs://b/{run}', 'checkpointer_start_time': None, 'checkpoint_manager_start_time': {from}, 'checkpoint_manager_duration_secs': {s}}",
		"step":      "{absl} metric_logger.py:1] completed step: {n0}, seconds: {s}, TFLOP/s/device: 1.0, loss: 7.1",
		"saved":     "{absl} standard_logger.py:34] {'step': {n0}, 'event_type': 'save', 'directory': 'gs://b/{run}', 'reached_preemption': False, 'synchronous': False, 'time_between_consecutive_saves_sec': None, 'checkpoint_manager_blocking_start_time': {from}, 'checkpoint_manager_blocking_duration_secs': {s}}\n{absl} checkpointing.py:1] Started an asynchronous checkpoint save for step {n0}",
	},
	"nemo": {
		"start":    "[NeMo I {t} nemo_logger:145] Experiments will be logged at /ckpt/{run}\nAll distributed processes registered. Starting with 8 processes",
		"fresh":    "[NeMo I {t} utils:1] Building the data sets",
		"restored": "[NeMo I {t} pl:1] Global Checkpoint Load : Rank : 0 : Start time : {from}s : Time spent in load_checkpoint: {s}s",
		"step":     "Training epoch 0, iteration 3/99 | lr: 1e-4 | global_batch_size: 8 | global_step: {n0} | reduced_train_loss: 7.1 | train_step_timing in s: {s}",
		"saved":    "[NeMo I {t} pl:1] Global Checkpoint Save : Rank: 0 : Iteration: {n} : Start time: {from}s : Save duration: {s}s",
		"done":     "`Trainer.fit` stopped: `max_steps=100` reached.",
	},
}

// printer says how lines reach a file.
type printer struct {
	zone *time.Location
	run  string
	// wrap turns one line of the framework's into what the file holds.
	wrap func(line string, at time.Time) string
}

func (p printer) print(f framework, moments []moment, id int) (stdout, stderr string) {
	var out strings.Builder
	for _, m := range moments {
		wall := m.at
		if p.zone != nil {
			wall = wall.In(p.zone)
		}
		fields := strings.NewReplacer(
			"{t}", wall.Format("2006-01-02 15:04:05.000"), "{iso}", wall.Format("2006-01-02T15:04:05"), "{absl}", wall.Format("I0102 15:04:05.000000 1401"),
			"{from}", fmt.Sprintf("%.3f", float64(m.at.Unix())-m.seconds), "{s}", fmt.Sprintf("%.2f", m.seconds), "{ms}", fmt.Sprintf("%.1f", 1000*m.seconds),
			"{n}", fmt.Sprint(m.step), "{n0}", fmt.Sprint(m.step-1), "{id}", fmt.Sprint(id), "{reason}", m.reason, "{run}", p.run,
		)
		if m.what == "killed" {
			stderr = fields.Replace(slurmNotice) + "\n"
		}
		for line := range strings.Lines(fields.Replace(f[m.what])) {
			line = strings.TrimSuffix(line, "\n")
			if p.wrap != nil {
				line = p.wrap(line, m.at)
			}
			out.WriteString(line + "\n")
		}
	}
	return out.String(), stderr
}

// appended prints all the attempts into one text.
func (p printer) appended(f framework, attempts [][]moment, id int) (text string) {
	for _, moments := range attempts {
		stdout, stderr := p.print(f, moments, id)
		text += stdout + stderr
	}
	return text
}

// files prints each attempt as a Slurm job of its own, numbered from id.
func (p printer) files(f framework, attempts [][]moment, id int) map[string]string {
	files := map[string]string{}
	for i, moments := range attempts {
		files[fmt.Sprintf("%d.out", id+i)], files[fmt.Sprintf("%d.err", id+i)] = p.print(f, moments, id+i)
	}
	return files
}

// eventFile is what TensorBoard writes for an attempt, opened 33 s after its start.
func eventFile(moments []moment, stride int, tags ...string) string {
	var file []byte
	frame := func(data []byte) {
		sum := bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
		file = binary.LittleEndian.AppendUint32(append(file, data...), sum)
	}
	field := func(message []byte, number protowire.Number, data []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), data)
	}
	record := func(at time.Time, step int, number protowire.Number, body []byte) {
		event := protowire.AppendFixed64([]byte{0x09}, math.Float64bits(float64(at.Unix())))
		event = field(protowire.AppendVarint(append(event, 0x10), uint64(step)), number, body)
		frame(binary.LittleEndian.AppendUint64(nil, uint64(len(event))))
		frame(event)
	}
	record(moments[0].at.Add(33*time.Second), 0, 3, []byte("brain.Event:2"))
	for _, m := range moments {
		for _, tag := range tags {
			step := m.step
			if strings.HasSuffix(tag, "samples") {
				step *= 80
			}
			if m.what == "step" && m.step%stride == 0 {
				record(m.at, step, 5, field(nil, 1, append(field(nil, 1, []byte(tag)), 0x15, 0, 0, 0x80, 0x3f)))
			}
		}
	}
	return string(file)
}
