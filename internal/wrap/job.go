package wrap

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/format"
	"chiphours/internal/human"
)

// job is what the command line and Slurm's environment say about the run.
type job struct {
	name, id     string
	accelerators int
	// prefix tells apart the tasks that share a log, as srun --label does.
	prefix string
	// timeLimit is zero if not known.
	timeLimit time.Time
}

func describeJob(args []string, name string, getenv func(string) string) job {
	number := func(variable string) int {
		n, _ := strconv.Atoi(getenv(variable))
		return max(n, 0)
	}
	script := args[max(slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ".py") }), 0)]
	script = strings.TrimSuffix(filepath.Base(script), filepath.Ext(script))
	name = cmp.Or(name, getenv("CHIPHOURS_JOB"), strings.TrimSuffix(getenv("SLURM_JOB_NAME"), ".sh"), script, "job")
	j := job{
		name:         strings.ToValidUTF8(human.Printable(name)[:min(len(name), format.MaxNameBytes)], ""),
		accelerators: cmp.Or(number("SLURM_GPUS"), number("SLURM_GPUS_ON_NODE")*max(number("SLURM_JOB_NUM_NODES"), 1)),
	}
	if id := number("SLURM_JOB_ID"); id > 0 {
		j.id = strconv.Itoa(id)
	}
	if number("SLURM_STEP_NUM_TASKS") > 1 {
		j.prefix = fmt.Sprintf("%d: ", number("SLURM_PROCID"))
	}
	if end := number("SLURM_JOB_END_TIME"); end > 0 {
		j.timeLimit = time.Unix(int64(end), 0)
	}
	return j
}

// Log returns the file that Run will append to, and whether this is the first of the tasks that may share it.
func Log(args []string, options Options) (path string, firstTask bool) {
	j := describeJob(args, options.Job, os.Getenv)
	return j.logPath(options.Log), j.prefix == "" || j.prefix == "0: "
}

var unsafeInFileName = regexp.MustCompile(`^\.|[^\pL\pN._-]`)

func (j job) logPath(given string) string {
	name := unsafeInFileName.ReplaceAllString(j.name, "_")
	return cmp.Or(given, strings.ToValidUTF8(name[:min(len(name), 200)], "")+".chiphours.log")
}

// startLine ends with the name, which may hold anything but a line break.
func (j job) startLine() string {
	line := "start "
	if j.id != "" {
		line += "job_id=" + j.id + " "
	}
	if j.accelerators > 0 {
		line += fmt.Sprintf("accelerators=%d ", j.accelerators)
	}
	return line + "job=" + j.name
}

// causeOfSignal tells Slurm's time limit from other signals by when it comes.
func (j job) causeOfSignal(at time.Time) event.Cause {
	if !j.timeLimit.IsZero() && at.Sub(j.timeLimit).Abs() < 2*time.Minute {
		return event.TimeLimit
	}
	return event.Signal
}
