package cli_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"chiphours/internal/simulate"
)

func under(prefix string, files map[string]string) map[string]string {
	moved := map[string]string{}
	for name, text := range files {
		moved[prefix+name] = text
	}
	return moved
}

func together(all ...map[string]string) map[string]string {
	files := map[string]string{}
	for _, some := range all {
		maps.Copy(files, some)
	}
	return files
}

var healthyRun = []simulate.Attempt{{Last: simulate.TotalSteps}}

func TestUnrelatedRunsAreSeveralJobs(t *testing.T) {
	megatron, titan := simulate.Frameworks["megatron"], simulate.Frameworks["old torchtitan"]
	later := func(d time.Duration, lives []simulate.Attempt) [][]simulate.Moment {
		return simulate.Play(simulate.Start.Add(d), lives)
	}
	a, b := simulate.Printer{Run: "a"}, simulate.Printer{Run: "b"}
	for name, c := range map[string]struct {
		files       map[string]string
		disruptions int
	}{
		"interleaved chains in one folder": {together(a.Files(megatron, later(0, simulate.TwoKills), 5001), b.Files(megatron, later(5*time.Minute, simulate.TwoKills), 6001)), 2},
		"a sweep at one pace":              {map[string]string{"a/train.log": a.Appended(titan, later(0, healthyRun), 1), "b/train.log": b.Appended(titan, later(0, healthyRun), 2)}, 0},
		"one after another in one file":    {map[string]string{"train.log": a.Appended(titan, later(0, healthyRun), 1) + b.Appended(titan, later(time.Hour, healthyRun), 2)}, 0},
		"a killed run and then another":    {together(a.Files(megatron, later(0, simulate.TwoKills[:1]), 5001), b.Files(megatron, later(time.Hour, healthyRun), 6001)), 0},
		"event files in two folders": {map[string]string{
			"a/events.out.tfevents.1": simulate.EventFile(later(0, healthyRun)[0], 1, "loss"), "b/events.out.tfevents.2": simulate.EventFile(later(time.Hour, healthyRun)[0], 1, "loss"),
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			jobs := reportJobs(t, folder(t, c.files))
			if len(jobs) != 2 || jobs[0]["job"] == jobs[1]["job"] {
				t.Fatalf("want two jobs with a name each: %v", jobs)
			}
			for _, j := range jobs {
				j.require(t, figures{"disruptions": c.disruptions})
			}
		})
	}
}

func TestTwoLiveWritersInOneFile(t *testing.T) {
	var log string
	for i := 1; i <= 30; i++ {
		for writer, step := range []int{i, 5000 + i} {
			at := simulate.Start.Add(time.Duration(60*i+30*writer) * time.Second)
			log += fmt.Sprintf("%s - root - INFO - step: %d  loss: 1.0  memory: 1GiB\n", at.Format(time.DateTime), step)
		}
	}
	jobs := reportJobs(t, file(t, log))
	if len(jobs) != 2 {
		t.Fatalf("%d jobs, want 2", len(jobs))
	}
	jobs[1].require(t, figures{"disruptions": 0, "ideal_step_seconds": 60})
	jobs[1].requireWarning(t, "two runs at once")
}

func TestOneRunInManyShapesIsOneJob(t *testing.T) {
	attempts := simulate.Play(simulate.Start, simulate.TwoKills)
	log := simulate.Printer{}.Appended(simulate.Frameworks["torchtitan"], attempts, 5001)
	cut := strings.Index(log, "step: 30 ")
	cut = strings.LastIndex(log[:cut], "\n") + 1
	table := "step,timestamp\n"
	for _, moments := range attempts {
		for _, m := range moments {
			if m.What == "step" {
				table += fmt.Sprintf("%d,%d\n", m.Step, m.At.Unix())
			}
		}
	}
	for name, files := range map[string]map[string]string{
		"rotated":              {"train.log.1": log[:cut], "train.log": log[cut:]},
		"copied by a tracker":  {"train.log": log, "wandb/run-1/files/output.log": log},
		"a file for each rank": {"rank0.log": log, "rank1.log": log},
		"beside its table":     {"train.log": log, "history.csv": table},
		"among other files": {
			"train.log": log, "notes.md": log[:cut], "notes.txt": "step 3, time 4\n", "model.safetensors": "\x20\x00\x00\x00\x00\x00\x00\x00{}",
			"data.jsonl": strings.Repeat(`{"text": "Training starts at step 5"}`+"\n", 3000), "empty": "",
		},
	} {
		t.Run(name, func(t *testing.T) { reportJob(t, folder(t, files)).require(t, truthOfTwoKills) })
	}
}

// inTwoFolders has a job's first attempt save to one checkpoint folder, and its others, after a wait, to another.
func inTwoFolders(t *testing.T, wait time.Duration) string {
	titan := simulate.Frameworks["torchtitan"]
	first := simulate.Play(simulate.Start, simulate.TwoKills)[:1]
	others := simulate.Play(simulate.Start.Add(wait), simulate.TwoKills)[1:]
	return folder(t, together(
		under("first/", simulate.Printer{Run: "a"}.Files(titan, first, 5001)),
		under("second/", simulate.Printer{Run: "b"}.Files(titan, others, 5002))))
}

func TestAResumeIntoAnotherCheckpointFolderIsTheSameJob(t *testing.T) {
	reportJob(t, inTwoFolders(t, 0)).require(t, truthOfTwoKills)
}

func TestJobFlags(t *testing.T) {
	logs := inTwoFolders(t, 72*time.Hour)
	reportJob(t, logs, "--job", "second").require(t, figures{"job": "second", "disruptions": 1})
	requireFailure(t, 1, "--one-job", "report", logs, "--job", "llama")
	reportJob(t, logs, "--one-job", "--job", "llama").require(t, figures{"job": "llama", "disruptions": 2})
}

// allocations gives each attempt a wait of five minutes in the queue, after five of waiting to be eligible.
func allocations(ids []int, row func(id int, submit, eligible, start, end time.Time, state string) string) (rows string) {
	for i, moments := range simulate.Play(simulate.Start, simulate.TwoKills) {
		start, end := moments[0].At, moments[len(moments)-1].At
		rows += row(ids[i], start.Add(-10*time.Minute), start.Add(-5*time.Minute), start, end, []string{"TIMEOUT", "PREEMPTED", "COMPLETED"}[i])
	}
	return rows
}

func TestSlurmAccounting(t *testing.T) {
	const tres, stamp = "billing=64,cpu=64,gres/gpu:h100=16,gres/gpu=16,node=2", "2006-01-02T15:04:05"
	parsable := func(ids []int, zone *time.Location) string {
		return "JobID|JobName|Submit|Eligible|Start|End|State|AllocTRES\n4000|other|Unknown|Unknown|2026-05-01T00:00:00|2026-05-20T00:00:00|COMPLETED|gres/gpu=99\n" +
			allocations(ids, func(id int, submit, eligible, start, end time.Time, state string) string {
				times := strings.Join([]string{submit.In(zone).Format(stamp), eligible.In(zone).Format(stamp), start.In(zone).Format(stamp), end.In(zone).Format(stamp)}, "|")
				return fmt.Sprintf("%d|a|b|%s|%s|%s\n%d.batch|batch|%s|CANCELLED|cpu=1\n", id, times, state, tres, id, times)
			})
	}
	fixed := func(ids []int) string {
		const layout = "%-12v %-19v %-19v %-19v %10.10v %60v \n"
		return fmt.Sprintf(layout, "JobID", "Eligible", "Start", "End", "State", "AllocTRES") +
			fmt.Sprintf(layout, strings.Repeat("-", 12), strings.Repeat("-", 19), strings.Repeat("-", 19), strings.Repeat("-", 19), strings.Repeat("-", 10), strings.Repeat("-", 60)) +
			allocations(ids, func(id int, _, eligible, start, end time.Time, state string) string {
				return fmt.Sprintf(layout, id, eligible.Format(stamp), start.Format(stamp), end.Format(stamp), state, tres)
			})
	}
	asJSON := func(ids []int) string {
		return `{"meta": {"slurm": {}}, "jobs": [` + strings.TrimSuffix(allocations(ids, func(id int, submit, eligible, start, end time.Time, state string) string {
			return fmt.Sprintf(`{"job_id": %d, "name": "a", "state": {"current": [%q]}, "array": {"job_id": 0, "task_id": {"set": false, "number": 0}},
				"time": {"submission": %d, "eligible": %d, "start": {"set": true, "number": %d}, "end": %d},
				"tres": {"allocated": [{"type": "cpu", "name": "", "count": 64}, {"type": "gres", "name": "gpu:h100", "count": 16}]}},`,
				id, state, submit.Unix(), eligible.Unix(), start.Unix(), end.Unix())
		}), ",") + "]}"
	}
	chain, requeued, west := []int{5001, 5002, 5003}, []int{5001, 5001, 5001}, time.FixedZone("", -7*3600)
	attempts, megatron := simulate.Play(simulate.Start, simulate.TwoKills), simulate.Frameworks["megatron"]
	var silent string // a log that names neither its jobs nor why they ended
	for _, moments := range attempts {
		stdout, _ := simulate.Printer{}.Print(megatron, moments, 0)
		silent += stdout
	}
	for name, files := range map[string]map[string]string{
		"parsable, a chain":         together(simulate.Printer{}.Files(megatron, attempts, 5001), map[string]string{"sacct": parsable(chain, time.UTC)}),
		"parsable, requeued":        {"slurm-5001.out": silent, "sacct": parsable(requeued, time.UTC)},
		"matched by time":           {"train.log": silent, "sacct": parsable(chain, time.UTC)},
		"in another zone":           {"slurm-5001.out": silent, "sacct": parsable(requeued, west)},
		"fixed columns":             {"train-5001.log": silent, "sacct": fixed(requeued)},
		"JSON beside a local clock": {"slurm-5001.out": simulate.Printer{Zone: west}.Appended(megatron, attempts, 5001), "sacct": asJSON(requeued)},
	} {
		t.Run(name, func(t *testing.T) {
			reportJob(t, folder(t, files), "--price", "2").require(t, figures{
				"start": "2026-05-11T07:55:00Z", "seconds.queue": 900, "seconds.recovery": 600, "seconds.stall": 1790, "seconds.productive": 1000,
				"disruptions": 2, "disruption_details.0.cause": "time_limit", "disruption_details.1.cause": "preemption", "state": "completed",
				"accelerators": 16, "accelerator_hours.queue": 0, "accelerator_hours.recovery": 0, "recovery_accelerators": "released", "total_cost": 2 * 16 * 3236 / 3600.0,
				"scheduling_goodput_percent": 100 * 3236 / 4736.0, "runtime_goodput_percent": 100 * 1000 / 3236.0, "goodput_percent": 100 * 1000 / 4736.0,
			})
		})
	}
	t.Run("the default columns give only causes", func(t *testing.T) {
		sacct := "JobID             State \n------------ ---------- \n5001            TIMEOUT \n5001         OUT_OF_ME+ \n5001          COMPLETED \n"
		got := reportJob(t, folder(t, map[string]string{"slurm-5001.out": silent, "sacct": sacct}))
		got.require(t, figures{"disruption_details.1.cause": "out_of_memory", "state": "completed", "scheduling_goodput_percent": nil, "recovery_accelerators": "held"})
		got.requireWarning(t, "no queue time")
	})
	requireFailure(t, 1, "has no header", "report", file(t, "5001|a|COMPLETED|0:0\n"))
}

const requeuedRecords = "JobID|Submit|Start|End|State\n100|1767225600|1767225600|1767226600|PREEMPTED\n100|1767226600|1767226700|1767226800|COMPLETED\n"

func stepsFrom(job string, first, count int, at, every float64) (log string) {
	for i := range count {
		log += fmt.Sprintf(`{"chiphours": 1, "job": %q, "type": "step_start", "step": %d, "time": %f}`+"\n", job, first+i, at+float64(i)*every)
	}
	return log
}

func TestAnOverwrittenLogIsDoubted(t *testing.T) {
	start := `{"chiphours": 1, "job": "j", "type": "job_start", "step": %d, "time": 1767226701}` + "\n"
	report := func(first int) job {
		return reportJob(t, folder(t, map[string]string{"slurm-100.out": fmt.Sprintf(start, first) + stepsFrom("j", first, 9, 1767226710, 10), "sacct.txt": requeuedRecords}))
	}
	resumed := report(51)
	resumed.require(t, figures{"steps_redone": nil})
	resumed.requireWarning(t, "attempt 1 has no log")
	report(0).require(t, figures{"steps_redone": 0, "warnings.0": "(no such item)"})
}

func TestTwoRunsUnderOneNameAreDoubted(t *testing.T) {
	logs := folder(t, map[string]string{"small/log.jsonl": stepsFrom("train", 0, 40, 1767225600, 60), "large/log.jsonl": stepsFrom("train", 0, 20, 1767226210, 60)})
	both := reportJob(t, logs)
	both.requireWarning(t, "if they are two runs")
	both.requireWarning(t, "if two runs share this job's name")
}

func TestAZoneIsNotBorrowedFromAnUnrelatedRun(t *testing.T) {
	table := func(day string) string {
		return "step,timestamp\n1," + day + " 02:00:10\n2," + day + " 02:00:20\n3," + day + " 02:00:30\n"
	}
	logs := folder(t, map[string]string{"new/steps.csv": table("2026-01-01"), "new/events.jsonl": stepsFrom("new", 1, 4, 1767225600, 10), "old/steps.csv": table("2024-06-01")})
	reportJob(t, logs, "--job", "new").require(t, figures{"start": "2026-01-01T00:00:00Z"})
	old := reportJob(t, logs, "--job", "steps")
	old.require(t, figures{"start": "2024-06-01T02:00:10Z"})
	old.requireWarning(t, "no time zone")
}

func TestEachAttemptOfAWrapperJoinsTheProgramThatItRan(t *testing.T) {
	var wrapper, program string
	for attempt := range 2 {
		at := time.Date(2026, 1, 1, attempt, 0, 0, 0, time.UTC)
		for i, line := range []string{"start job=train", "exit status=1 cause=error"} {
			wrapper += at.Add(time.Duration(i)*time.Minute).Format(time.RFC3339Nano) + " chiphours-run v1 " + line + "\n"
		}
		program += stepsFrom("own-name", 0, 5, float64(at.Unix()+5), 10)
	}
	reportJob(t, folder(t, map[string]string{"train.chiphours.log": wrapper, "chiphours-logs/own-name/0.jsonl": program})).require(t, figures{"disruptions": 1, "total_seconds": 3660})
}
