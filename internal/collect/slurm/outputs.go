package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/push"
)

// job is one that has held accelerators, as the controller shows it.
type job struct {
	ID    string     `json:"id"`
	Owner uint32     `json:"owner"`
	Start event.Time `json:"start"`
	// Paths are its standard output and error.
	Paths []string `json:"paths"`

	isOver bool
}

// followed is a job whose files are being read.
type followed struct {
	job
	// reading are those of its paths that the reader has.
	reading []string
	reader  *logs.Reader
	mirror  *push.Mirror
}

var (
	recordStart = regexp.MustCompile(`(?m)^JobId=`)
	owner       = regexp.MustCompile(`(?m)^ +UserId=\S*\((\d+)\)`)
	jobState    = regexp.MustCompile(`(?m)^ +JobState=(\w+)`)
	startTime   = regexp.MustCompile(`(?m)^ +StartTime=(\d+) `)
	hasGPUs     = regexp.MustCompile(`(?m)^ +(?:(?:Alloc)?TRES|TresPer\w+)=\S*gres[/:](?:gpu|tpu|npu)`)
	batchHost   = regexp.MustCompile(`(?m)^ +BatchHost=([\w-]+)`)
	// nodePattern is what scontrol leaves in a file's name: the node, and the numbers of the node and the task.
	nodePattern = regexp.MustCompile(`%%|%\d?[Nnt]`)
	outputPath  = regexp.MustCompile(`(?m)^ +Std(?:Out|Err)=(/.*)$`)
)

// parseJobs reads scontrol show job, and leaves out those that wait or have no accelerators.
func parseJobs(text string) (jobs []job) {
	for _, record := range recordStart.Split(text, -1)[1:] {
		first := func(pattern *regexp.Regexp) string {
			if match := pattern.FindStringSubmatch(record); match != nil {
				return match[1]
			}
			return ""
		}
		state := first(jobState)
		uid, ownerErr := strconv.ParseUint(first(owner), 10, 32)
		start, startErr := strconv.ParseUint(first(startTime), 10, 32)
		if state == "PENDING" || errors.Join(ownerErr, startErr) != nil || !hasGPUs.MatchString(record) {
			continue
		}
		j := job{Owner: uint32(uid), Start: event.FromClock(time.Unix(int64(start), 0))}
		j.ID, _, _ = strings.Cut(record, " ")
		j.isOver = !slices.Contains([]string{"RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "STOPPED"}, state)
		for _, match := range outputPath.FindAllStringSubmatch(record, -1) {
			if path := onHost(match[1], first(batchHost)); !slices.Contains(j.Paths, path) && path != os.DevNull {
				j.Paths = append(j.Paths, path)
			}
		}
		if len(j.Paths) > 0 {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// onHost fills in a path as Slurm does for a batch script, which is the first task on the first node.
func onHost(path, host string) string {
	return nodePattern.ReplaceAllStringFunc(path, func(pattern string) string {
		switch {
		case pattern == "%%":
			return "%"
		case strings.HasSuffix(pattern, "N"):
			return host
		default:
			width, _ := strconv.Atoi(pattern[1 : len(pattern)-1]) // there may be none
			return strings.Repeat("0", max(width, 1))
		}
	})
}

// findOutputs asks the controller once for all its jobs. It remembers those that have ended for some minutes.
func (c *Collector) findOutputs(ctx context.Context) error {
	text, err := command(ctx, "scontrol", "--all", "show", "job")
	if err != nil {
		return err
	}
	for _, f := range c.following {
		f.isOver = true
	}
	finished := map[string]bool{}
	for _, j := range parseJobs(string(text)) {
		if c.finished[j.attempt()] {
			finished[j.attempt()] = true
		} else {
			c.follow(j)
		}
	}
	c.finished = finished
	return c.saveState()
}

// attempt tells a requeued job's apart.
func (j job) attempt() string { return j.ID + " " + j.Start.String() }

func (c *Collector) follow(j job) {
	if f := c.following[j.ID]; f != nil && f.attempt() == j.attempt() {
		f.isOver = j.isOver
		return
	}
	mirror := c.NewMirror()
	mirror.Patience = time.Second
	mirror.Warn = c.say
	mirror.WarnOfLogs = func(string) {} // the server shows a job's warnings with it, and many jobs are no training
	c.following[j.ID] = &followed{job: j, mirror: mirror}
}

// readOutputs stops at an outage of the server, since the files will still be there.
func (c *Collector) readOutputs(ctx context.Context) error {
	for id, f := range c.following {
		if paths := c.readable(f); !slices.Equal(paths, f.reading) {
			options := c.Reading
			options.Wants = format.Events | format.Workers
			options.Allocation = logs.Allocation{ID: f.ID, Start: f.Start}
			f.reading = paths
			f.reader = logs.NewReader(paths, options)
		}
		var err error
		switch {
		case len(f.reading) == 0:
		case f.isOver:
			err = f.mirror.Finish(ctx, f.reader)
		default:
			err = f.mirror.Poll(ctx, f.reader)
		}
		if push.IsOutage(err) || push.IsRejection(err) || ctx.Err() != nil {
			return err
		}
		if f.isOver { // any other error says that it was no training
			delete(c.following, id)
			c.finished[f.attempt()] = true
		}
	}
	return nil
}

// readable returns the paths that are the job's owner's own files. A user chooses them, and the collector may be
// able to read more than that user can.
func (c *Collector) readable(f *followed) (paths []string) {
	for _, path := range f.Paths {
		err := checkFile(path, f.Owner)
		switch {
		case err == nil:
			paths = append(paths, path)
		case errors.Is(err, fs.ErrPermission):
			c.say(fmt.Sprintf("the output of user %d's jobs may not be read, so they have only Slurm's records", f.Owner))
		case f.isOver || !errors.Is(err, fs.ErrNotExist):
			c.say(fmt.Sprintf("job %s has only Slurm's records: %v", f.ID, err))
		}
	}
	return paths
}

func checkFile(path string, owner uint32) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if status, _ := info.Sys().(*syscall.Stat_t); !info.Mode().IsRegular() || status == nil || status.Uid != owner {
		return fmt.Errorf("%s is not a plain file of the job's owner", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}
