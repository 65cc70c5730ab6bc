package kubernetes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"chiphours/internal/kube"
	"chiphours/internal/kube/api"
	"chiphours/internal/logs/format/envelope"
)

// A run is one life of a container, whose log is being read.
type run struct {
	origin   kube.Origin
	restarts int
	// The collector's mutex guards these. behind counts the restarts since this run.
	life      life
	behind    int
	isDeleted bool

	// reading guards the rest. live is nil once all has been sent.
	reading sync.Mutex
	live    *envelope.Live
	// last is the time of the last line, and atLast how many lines had it.
	last   time.Time
	atLast int
	// hasNews says that there are lines that have not been sent, which is not worth trying before due.
	hasNews, isOver bool
	due             time.Time
}

const (
	// bytesASecond is the most that one container's log is read at, after a burst of one whole file.
	bytesASecond = 1 << 20
	burstBytes   = 10 << 20
	// maxLineBytes is where a line is broken.
	maxLineBytes = 32 << 10
	// statusWithin is how soon after its log ends a container's status is taken to show that.
	statusWithin = 2 * time.Second
	// silentStart is how long a container may print nothing before its first lines are taken to be lost.
	silentStart = 10 * time.Minute
	// maxFailures is how often the log of a run that is over is asked for.
	maxFailures = 5
)

func (r *run) title() string {
	return fmt.Sprintf("%s/%s/%s (restart %d)", r.origin.Namespace, r.origin.Pod, r.origin.Container, r.restarts)
}

// readLog goes on until the run is over, and all of its log that can be had has been read.
func (c *collector) readLog(ctx context.Context, r *run) {
	defer func() {
		r.reading.Lock()
		defer r.reading.Unlock()
		if r.isOver = ctx.Err() == nil; r.isOver {
			r.live.Close()
		}
	}()
	limit := rate.NewLimiter(bytesASecond, burstBytes)
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = statusWithin
	pauses.RandomizationFactor = 0.1
	for failures := 0; ; {
		c.mutex.Lock()
		state := r.life
		behind := r.behind
		isDeleted := r.isDeleted
		c.mutex.Unlock()
		if isDeleted || behind > 1 { // the API has only the last two runs of a pod that still exists
			return
		}
		hasEnded := !state.FinishedAt.IsZero() || behind > 0
		before := r.last
		err := c.stream(ctx, r, state, behind > 0, limit)
		if r.last != before {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		switch failures++; {
		case ctx.Err() != nil, err == nil && hasEnded, apierrors.IsNotFound(err) && !r.last.IsZero():
			return
		case apierrors.IsForbidden(err):
			c.sayf("the logs in %s may not be read, so its jobs have only their pods' records", r.origin.Namespace)
			pause = absentWait
		case err == nil:
			failures = 0
		case failures >= maxFailures:
			c.sayf("the log of %s cannot be read, so its steps may be missed: %v", r.title(), api.WithoutURL(err))
		}
		if hasEnded && failures >= maxFailures {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// stream reads on from the last line. The API takes whole seconds, so it serves some again.
func (c *collector) stream(ctx context.Context, r *run, state life, isPrevious bool, limit *rate.Limiter) error {
	parameters := url.Values{"container": {r.origin.Container}, "timestamps": {"true"}, "follow": {"true"}}
	if isPrevious {
		parameters.Set("previous", "true")
	}
	known := r.last
	repeats := r.atLast
	if !known.IsZero() {
		parameters.Set("sinceTime", known.UTC().Format(time.RFC3339))
	}
	body, err := c.API.Open(ctx, path.Join("/api/v1/namespaces", r.origin.Namespace, "pods", r.origin.Pod, "log"), parameters)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewReaderSize(body, maxLineBytes)
	at := known
	for isFirst := true; ; isFirst = false {
		line, err := lines.ReadSlice('\n')
		isLast := errors.Is(err, io.EOF) && len(line) > 0 && !state.FinishedAt.IsZero()
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !isLast {
			return ignoreEOF(err) // a line that was cut comes again
		}
		stamp, _, _ := bytes.Cut(line, []byte(" "))
		if stamped, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil {
			at = stamped
		}
		if isFirst {
			c.checkContinuity(r, state, known, at)
		}
		switch {
		case !state.FinishedAt.IsZero() && at.Sub(state.FinishedAt) > statusWithin:
			return nil // it has restarted since its status
		case repeats > 0 && at.Before(known):
		case repeats > 0 && at.Equal(known):
			repeats--
		default:
			repeats = 0
			r.add(at, line)
		}
		if err := limit.WaitN(ctx, len(line)); err != nil {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// checkContinuity takes the time of the first line that was served. The API has only the newest of a container's files.
func (c *collector) checkContinuity(r *run, state life, known, first time.Time) {
	from := known
	if known.IsZero() {
		from = state.StartedAt.Add(silentStart)
	}
	if first.After(from) {
		c.sayf("the log of %s may have been rotated while it was not followed, so steps before %s may be missed",
			r.title(), first.UTC().Format(time.RFC3339))
	}
}

func (r *run) add(at time.Time, line []byte) {
	r.reading.Lock()
	defer r.reading.Unlock()
	if !at.Equal(r.last) {
		r.last = at
		r.atLast = 0
	}
	r.atLast++
	r.hasNews = true
	r.live.Add(line)
}

func (c *collector) queueLogs(isLast bool) error {
	c.mutex.Lock()
	var runs []*run
	for uid, ofPod := range c.runs {
		// One that is over stays while the pod's status may still name it.
		c.runs[uid] = slices.DeleteFunc(ofPod, func(r *run) bool { return r.live == nil && (r.isDeleted || r.behind > 1) })
		if runs = append(runs, c.runs[uid]...); len(c.runs[uid]) == 0 {
			delete(c.runs, uid)
		}
	}
	c.mutex.Unlock()
	for _, r := range runs {
		if err := c.queueLog(r, isLast); err != nil {
			return err
		}
	}
	return nil
}

const (
	// restMultiple keeps the results of 500 logs to a quarter of a core, however costly their formats are.
	restMultiple = 2000
	maxRest      = 2 * time.Minute
)

func (c *collector) queueLog(r *run, isLast bool) error {
	r.reading.Lock()
	defer r.reading.Unlock()
	began := time.Now()
	if r.live == nil || !r.isOver && (!r.hasNews || !isLast && began.Before(r.due)) {
		return nil
	}
	r.hasNews = false
	source := fmt.Sprint(r.origin.UID, r.origin.Container, r.restarts)
	if err := c.feed.Follow(source, r.live, !r.isOver); err != nil {
		return err
	}
	r.due = began.Add(min(restMultiple*time.Since(began), maxRest))
	if r.isOver {
		c.feed.Drop(source)
		r.live = nil
	}
	return nil
}
