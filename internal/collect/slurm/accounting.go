package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/sacct"
)

const (
	// window is the most that one query covers, and rest the pause between two, so that catching up is gentle.
	window = 24 * time.Hour
	rest   = time.Second
	// overlap is for records that reach the database a little late.
	overlap = 10 * time.Minute
	// The controller holds records back while the database is down, so each sweepEvery a query reaches sweepBack.
	sweepEvery = 6 * time.Hour
	sweepBack  = 48 * time.Hour
	// eventsEvery is how many polls there are to one of the node events.
	eventsEvery = 10

	timeLayout = "2006-01-02T15:04:05"
)

// from is where to go on from, after some time has been acknowledged.
func (c *Collector) from(acknowledged time.Time) time.Time {
	if acknowledged.IsZero() {
		return time.Now().Add(-c.Back)
	}
	return acknowledged.Add(-overlap)
}

// sendRecords catches up a window at a time, and remembers each.
func (c *Collector) sendRecords(ctx context.Context) error {
	if err := c.learnColumns(ctx); err != nil {
		return err
	}
	from := c.from(c.state.Records)
	isSweep := time.Since(c.swept) > sweepEvery
	if isSweep && !c.state.Records.IsZero() {
		from = from.Add(-sweepBack)
	}
	for {
		now := time.Now()
		to := from.Add(window)
		isLast := to.After(now)
		if isLast {
			to = now
		}
		// Without an end, the last window also has what begins while sacct runs.
		args := []string{"-a", "-X", "-D", "-P", "-o", c.columns, "-S", from.UTC().Format(timeLayout)}
		if !isLast {
			args = append(args, "-E", to.UTC().Format(timeLayout))
		}
		dump, err := command(ctx, "sacct", args...)
		if err == nil {
			err = c.send(ctx, "sacct.txt", dump, now)
		}
		if err != nil {
			return err
		}
		if to.After(c.state.Records) {
			c.state.Records = to
		}
		if isLast && isSweep {
			c.swept = now
		}
		if err := c.saveState(); err != nil || isLast {
			return err
		}
		from = to
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(rest, c.Every)):
		}
	}
}

func (c *Collector) learnColumns(ctx context.Context) error {
	if c.columns != "" {
		return nil
	}
	known, err := command(ctx, "sacct", "--helpformat")
	if err != nil {
		return err
	}
	resources, err := command(ctx, "sacctmgr", "-nP", "show", "tres", "format=Type,Name")
	if err != nil {
		return err
	}
	if c.countsGPUs = bytes.Contains(resources, []byte("gres|gpu")); !c.countsGPUs {
		c.say("Slurm's accounting has no GPUs, so its jobs have no hours; add gres/gpu to AccountingStorageTRES")
	}
	c.columns = sacct.Columns
	if bytes.Contains(known, []byte("FailedNode")) {
		c.columns = "FailedNode," + c.columns
	}
	return nil
}

// sendEvents also sends the cluster's size.
func (c *Collector) sendEvents(ctx context.Context) error {
	now := time.Now()
	if now.Sub(c.askedEvents) < eventsEvery*c.Every {
		return nil
	}
	start := "Start=" + c.from(c.state.Events).UTC().Format(timeLayout)
	dump, err := command(ctx, "sacctmgr", "-P", "show", "event", start, "format="+sacct.EventColumns)
	if err == nil {
		err = c.send(ctx, "events.txt", dump, now)
	}
	if err != nil {
		return err
	}
	c.askedEvents = now
	c.state.Events = now
	return c.saveState()
}

// send keeps each kind of dump under one name, so that push remembers what it has sent of the last.
func (c *Collector) send(ctx context.Context, name string, dump []byte, asked time.Time) error {
	if bytes.Count(dump, []byte("\n")) < 2 {
		return nil // it has only its header
	}
	path := filepath.Join(c.Folder, name)
	if err := os.WriteFile(path, dump, 0o600); err != nil {
		return err
	}
	options := logs.Options{Settings: c.Reading.Settings, LastingLabels: true}
	options.Wants = format.Events | format.Waits | format.NodeEvents
	options.Zone = time.UTC
	options.Dump = format.Dump{At: event.FromClock(asked.Truncate(time.Second)), CountsAccelerators: c.countsGPUs}
	mirror := c.NewMirror()
	mirror.Warn = c.say
	mirror.WarnOfLogs = c.say
	if err := mirror.Once(ctx, logs.NewReader([]string{path}, options)); err != nil {
		return err
	}
	return c.noteVersion(mirror.WaitsVersion())
}

var errLost = errors.New("the server has lost records that it had taken, so those of --since are sent again")

// noteVersion starts over, and returns errLost, if the server's store is a new one or a backup.
func (c *Collector) noteVersion(version int64) error {
	before := c.state.Version
	c.state.Version = cmp.Or(version, before)
	if version == 0 || version > before {
		return nil
	}
	c.state.Records = time.Time{}
	c.state.Events = time.Time{}
	c.askedEvents = time.Time{}
	return cmp.Or(c.saveState(), errLost)
}
