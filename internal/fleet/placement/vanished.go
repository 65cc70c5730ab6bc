package placement

import (
	"time"

	"chiphours/internal/event"
)

// A pod that is deleted between two dumps leaves no record of its end. It is known to have gone only because later
// records of its namespace lack it.

// vanishedAfter is more than the lag between the records of one dump, or of a collector.
const vanishedAfter = time.Hour

type namespace struct{ source, cluster, name string }

// sightings has the latest instant that each namespace's waits show.
type sightings map[namespace]event.Time

func (w Wait) namespace() namespace { return namespace{w.Source, w.Cluster, w.Namespace} }

func sightingsOf(waits []Wait) sightings {
	latest := sightings{}
	for _, w := range waits {
		if w.Namespace != "" {
			latest[w.namespace()] = max(latest[w.namespace()], w.Until)
		}
	}
	return latest
}

func (s sightings) hasVanished(w Wait) bool {
	return w.Outcome == Waiting && w.Namespace != "" && s[w.namespace()].Sub(w.Until) > vanishedAfter
}
