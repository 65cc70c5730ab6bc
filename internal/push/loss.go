package push

import (
	"cmp"
	"slices"

	"chiphours/internal/eventfmt"
	"chiphours/internal/logs"
)

// This file notices that the server has lost or deleted a job that is being followed, and has it sent whole again.

// receipt is what the server says of a batch that it has stored.
type receipt struct {
	// Unknown are the segments that the server had never been told of.
	Unknown []string `json:"unknown_segments"`
	Stored  []struct {
		Job, Segment string
		Version      int64
	}
}

// versions follows the server's version of each segment, and of what is sent under each name alone.
// A version rises with every batch, so one that does not shows that earlier batches are gone.
type versions struct {
	// An address here has either a Job or a Segment.
	latest map[eventfmt.Address]int64
	lost   map[eventfmt.Address]bool
}

func newVersions() versions {
	return versions{map[eventfmt.Address]int64{}, map[eventfmt.Address]bool{}}
}

func (v *versions) note(r receipt) {
	for _, key := range r.Unknown {
		v.lost[eventfmt.Address{Segment: key}] = true
	}
	for _, stored := range r.Stored {
		at := eventfmt.Address{Job: stored.Job, Segment: stored.Segment}
		if stored.Version <= v.latest[at] {
			v.lost[at] = true
		}
		v.latest[at] = stored.Version
	}
}

// WaitsVersion is the server's version of the cluster's waits after this mirror last sent some, or zero.
// It rises with every batch for as long as the server keeps its store.
func (m *Mirror) WaitsVersion() int64 {
	return m.Client.versions.latest[eventfmt.Address{Job: placementJob}]
}

// resendLost has all of each job that has lost a part sent at the next update, with its labels and readings.
func (m *Mirror) resendLost() {
	seen := &m.Client.versions
	if len(seen.lost) == 0 {
		return
	}
	for _, job := range m.jobs {
		parts := []eventfmt.Address{{Job: cmp.Or(m.Job, job.Name)}}
		for _, member := range job.Members {
			parts = append(parts, eventfmt.Address{Segment: member.Key})
		}
		if slices.ContainsFunc(parts, func(part eventfmt.Address) bool { return seen.lost[part] }) {
			for _, part := range parts {
				seen.lost[part] = true
			}
		}
	}
	keys := map[string]bool{}
	for part := range seen.lost {
		keys[part.Segment] = true
		delete(m.labelledNames, part.Job)
		delete(seen.latest, part)
	}
	for _, file := range m.files {
		file.resend(keys)
	}
	clear(seen.lost)
	m.polled = nil
	m.readings = nil
}

// recall is for a job that has a new segment, whose receipt could show no loss. It describes an earlier one again.
func (m *Mirror) recall(job *logs.Job) {
	for _, member := range job.Members {
		if line := m.copyOf(member).identity; line != nil {
			m.outbox.parcels = append(m.outbox.parcels, parcel{from: member.File, line: line})
			return
		}
	}
}
