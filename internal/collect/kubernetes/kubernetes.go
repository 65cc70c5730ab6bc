// Package kubernetes keeps a server up to date with a cluster. It watches pods, their owners and nodes, and follows the
// logs of the pods that hold accelerators. It keeps no state: what it sends again after a restart changes nothing.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"chiphours/internal/event"
	"chiphours/internal/kube/api"
	"chiphours/internal/kube/objects"
	"chiphours/internal/logs"
	"chiphours/internal/push"
	"chiphours/internal/readings"
	"chiphours/internal/segment"
)

// Options say what to collect.
type Options struct {
	API *api.Client
	// Namespaces are all if there are none.
	Namespaces []string
	// Selector, if set, chooses the pods whose logs are read, in place of those that hold accelerators.
	Selector labels.Selector
	NoLogs   bool
	Reading  logs.Options
	Mirror   *push.Mirror
	// Every is the pause between two sendings.
	Every time.Duration
	// Warn is given each text once, on any goroutine.
	Warn func(string)
}

type collector struct {
	Options
	reader  *logs.Reader
	feed    *push.Feed
	running sync.WaitGroup

	// mutex guards the rest.
	mutex   sync.Mutex
	tracker *objects.Tracker
	// unseenSince has, for each watch of pods that is broken, when it last worked.
	unseenSince map[*watch]time.Time
	// runs are by their pod's UID.
	runs map[string][]*run
	// changes counts what the tracker has taken.
	changes int

	saying sync.Mutex
	said   map[string]bool

	// These are the sender's own: what it last told of the objects.
	toldChanges int
	toldAsOf    event.Time
	told        map[string]bool
	// hasLost says that the server has lost something that it had taken.
	hasLost bool
}

const (
	// windowBytes is how much of a container's log a format is inferred from. There may be hundreds at once.
	windowBytes = 256 << 10
	// beatsEvery is how many sendings there are to one word that all which ran still does.
	beatsEvery = 4
	// lastRound is how long the last sending may take. Kubernetes allows 30 s by default.
	lastRound = 20 * time.Second
	maxSaid   = 10_000
)

// Run collects until ctx ends. It waits out any outage, and fails only for what a retry cannot mend.
func Run(ctx context.Context, options Options) error {
	options.Reading.WindowBytes = windowBytes
	for {
		if err := collect(ctx, options); !errors.Is(err, errLost) {
			return err
		}
		options.Warn(errLost.Error())
		select {
		case <-ctx.Done():
			return nil
		default:
		}
	}
}

// errLost asks for a fresh start, since the steps that the server had taken are no longer held here.
var errLost = errors.New("the server has lost some jobs, so all objects and logs are read again")

func collect(ctx context.Context, options Options) error {
	c := &collector{
		Options: options, reader: logs.NewReader(nil, options.Reading), feed: push.NewFeed(options.Mirror),
		unseenSince: map[*watch]time.Time{}, runs: map[string][]*run{}, said: map[string]bool{},
		tracker: objects.NewTracker(objects.Options{Source: segment.Source{File: "kubernetes"}, ClusterLabel: options.Reading.ClusterLabel}),
	}
	c.Mirror.Warn = c.say
	c.Mirror.Patience = time.Second
	ctx, stop := context.WithCancel(ctx)
	defer c.running.Wait()
	defer stop()
	c.startWatches(ctx)
	for {
		select {
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRound)
			defer cancel()
			c.running.Wait()
			return c.send(last, true)
		case <-time.After(c.Every):
		}
		if err := c.send(ctx, false); push.IsRejection(err) || errors.Is(err, errLost) {
			return err
		} else if err != nil && ctx.Err() == nil {
			c.say(err.Error() + "; trying again")
		}
	}
}

func (c *collector) say(text string) {
	c.saying.Lock()
	defer c.saying.Unlock()
	if len(c.said) > maxSaid {
		clear(c.said)
	}
	if !c.said[text] {
		c.said[text] = true
		c.Warn(text)
	}
}

func (c *collector) sayf(format string, args ...any) { c.say(fmt.Sprintf(format, args...)) }

// send queues nothing while the server is down. The tracker and the readers keep what happens meanwhile.
func (c *collector) send(ctx context.Context, isLast bool) error {
	hasLost, err := c.feed.Flush(ctx)
	if err != nil {
		return err
	}
	if hasLost {
		c.hasLost = true
		c.toldAsOf = 0
	}
	if err := c.queueObjects(); err != nil {
		return err
	}
	if err := c.queueLogs(isLast); err != nil {
		return err
	}
	hasLost, err = c.feed.Flush(ctx)
	if hasLost {
		c.hasLost = true
		c.toldAsOf = 0
	} else if c.hasLost && err == nil { // what only the tracker knew is safe again
		return errLost
	}
	return err
}

func (c *collector) queueObjects() error {
	c.mutex.Lock()
	seen := time.Now()
	for _, since := range c.unseenSince {
		if since.Before(seen) {
			seen = since
		}
	}
	asOf := event.FromClock(seen.Truncate(beatsEvery * c.Every).Truncate(time.Second))
	if c.changes == c.toldChanges && asOf == c.toldAsOf {
		c.mutex.Unlock()
		return nil
	}
	c.toldChanges = c.changes
	c.toldAsOf = asOf
	told := c.tracker.Tell(asOf)
	c.tracker.Forget() // the feed holds what the server has not acknowledged
	c.mutex.Unlock()

	for _, warning := range told.Warnings {
		c.say(warning)
	}
	sources := map[string]bool{}
	for _, s := range told.Segments {
		source := s.Record.Kind + " " + s.Kube.UID
		sources[source] = true
		delete(c.told, source)
		if err := c.feed.Update(source, []*segment.Segment{s}, false); err != nil {
			return err
		}
	}
	for source := range c.told {
		c.feed.Drop(source)
	}
	c.told = sources
	var set readings.Set
	for _, wait := range told.Waits {
		set.AddWait(wait)
	}
	for _, size := range told.Sizes {
		set.AddSize(size)
	}
	for _, outage := range told.Outages {
		set.AddOutage(outage)
	}
	return c.feed.UpdateReadings(&set)
}
