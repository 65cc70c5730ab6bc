// Package slurm keeps a server up to date with a Slurm cluster. It runs Slurm's own commands, and reads what they print
// as push would.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"chiphours/internal/logs"
	"chiphours/internal/push"
)

// A Collector polls one cluster's accounting and controller.
type Collector struct {
	// NewMirror returns one that has sent nothing yet.
	NewMirror func() *push.Mirror
	// Reading is for the jobs' output files.
	Reading logs.Options
	// Folder keeps what it must know after a restart.
	Folder string
	// Every is the pause between polls of Slurm, and Back how far the very first reaches.
	Every, Back time.Duration
	// NoLogs leaves the jobs' files alone.
	NoLogs bool
	// Warn is given each text once.
	Warn func(string)

	state state
	// columns are sacct's, and countsGPUs says that the accounting has them.
	columns    string
	countsGPUs bool
	// swept and askedEvents are when those were last done.
	swept, askedEvents time.Time
	following          map[string]*followed
	// finished holds the attempts that have been read to their end, while the controller still lists them.
	finished map[string]bool
	said     map[string]bool
}

const (
	// readEvery is the pause between looks at the output files.
	readEvery = 2 * time.Second
	// commandWait is how long one of Slurm's commands may take.
	commandWait = 5 * time.Minute
	maxSaid     = 10_000
)

// Run polls until ctx ends. It waits out any outage of Slurm or the server, and fails only for what a retry cannot mend.
func (c *Collector) Run(ctx context.Context) error {
	if err := c.open(); err != nil {
		return err
	}
	var polled time.Time
	for {
		var err error
		if time.Since(polled) >= c.Every {
			polled = time.Now()
			err = c.poll(ctx)
		}
		if err = errors.Join(c.survive(err), c.survive(c.readOutputs(ctx))); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(readEvery, c.Every)):
		}
	}
}

// Once sends what there is now. Any trouble is its error.
func (c *Collector) Once(ctx context.Context) error {
	if err := c.open(); err != nil {
		return err
	}
	return errors.Join(c.poll(ctx), c.readOutputs(ctx))
}

func (c *Collector) open() (err error) {
	if _, err := exec.LookPath("sacct"); err != nil {
		return fmt.Errorf("%w; run this on a machine that has Slurm's commands", err)
	}
	c.following = map[string]*followed{}
	c.finished = map[string]bool{}
	if c.state, err = loadState(c.Folder); err != nil {
		return err
	}
	for _, j := range c.state.Jobs {
		if !c.NoLogs {
			c.follow(j)
		}
	}
	return nil
}

// poll lets no part's failure stop the others.
func (c *Collector) poll(ctx context.Context) error {
	var outputs error
	if !c.NoLogs {
		outputs = c.findOutputs(ctx)
	}
	accounting := errors.Join(c.sendRecords(ctx), c.sendEvents(ctx))
	if errors.Is(accounting, errLost) {
		c.say(errLost.Error())
		accounting = errors.Join(c.sendRecords(ctx), c.sendEvents(ctx))
	}
	return errors.Join(outputs, accounting)
}

// survive turns what may pass into warnings, and returns the rest.
func (c *Collector) survive(err error) error {
	if several, are := err.(interface{ Unwrap() []error }); are { //nolint:errorlint // only a join is taken apart
		var rest []error
		for _, one := range several.Unwrap() {
			rest = append(rest, c.survive(one))
		}
		return errors.Join(rest...)
	}
	if err == nil || push.IsRejection(err) {
		return err
	}
	c.say(err.Error() + "; trying again")
	return nil
}

func (c *Collector) say(text string) {
	if c.said == nil || len(c.said) > maxSaid {
		c.said = map[string]bool{}
	}
	if !c.said[text] {
		c.said[text] = true
		c.Warn(text)
	}
}

// command takes and prints times in UTC, whatever the user's own settings are.
func command(ctx context.Context, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandWait)
	defer cancel()
	process := exec.CommandContext(ctx, name, args...)
	process.Env = append(os.Environ(), "TZ=UTC", "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0")
	output, err := process.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		reason, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		return nil, fmt.Errorf("%s: %w: %s", name, err, reason)
	}
	return output, err
}
