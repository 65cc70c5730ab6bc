package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/eventfmt"
	"chiphours/internal/readings"
	"chiphours/internal/segment/merge"
	"chiphours/internal/server/live"
	"chiphours/internal/server/store"
)

// export writes a job's merged events, once each and in order, and its readings.
func (s *Server) export(w http.ResponseWriter, r *http.Request) {
	job, err := s.fleet.Find(r.Context(), r.PathValue("job"))
	if err != nil {
		s.problemFor(err).write(w)
		return
	}
	segments := job.Segments()
	merged, mergeErr := s.fleet.Merged(r.Context(), segments)
	set, err := s.readingsOf(r.Context(), segments)
	if err := errors.Join(mergeErr, err); err != nil {
		s.problemFor(job.Blame(err)).write(w)
		return
	}
	events := slices.Concat(merged.Events, merge.Annotations(merged.Events, event.Warning, merged.Warnings...))
	events = event.Standing(event.Normalize(events))
	w.Header().Set("Content-Type", eventsType)
	to, err := eventfmt.BeginExport(w, job.Name, job.Named, segments[0].Identity.Key, events)
	if err == nil && eventfmt.Write(w, to, events, merged.Series.Normalized()) == nil {
		_ = eventfmt.WriteReadings(w, to, set) // the client has gone
	}
}

func (s *Server) readingsOf(ctx context.Context, segments []*store.Segment) (*readings.Set, error) {
	var set readings.Set
	for _, entry := range segments {
		if err := s.store.Readings(ctx, entry, 0, &set); err != nil {
			return nil, err
		}
	}
	return &set, nil
}

func (s *Server) exportReadings(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", eventsType)
	hasBegun := false
	err := s.eachToExport(r.Context(), r.URL.Query().Get("job"), func(job *live.Job) bool {
		hasBegun = true
		if s.writeReadings(r.Context(), w, job) != nil {
			panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
		}
		return true
	})
	if err != nil && hasBegun {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		s.problemFor(err).write(w)
	}
}

func (s *Server) writeReadings(ctx context.Context, w io.Writer, job *live.Job) error {
	to := eventfmt.Address{Job: job.Name}
	set, err := s.readingsOf(ctx, job.Segments())
	if damaged, is := errors.AsType[*live.DamagedError](job.Blame(err)); is {
		warning := event.Event{Time: event.FromClock(job.Written()), Step: event.NoStep, Kind: event.Warning}
		warning.Detail = &event.Detail{Value: damaged.Error()}
		return eventfmt.Write(w, to, []event.Event{warning}, nil)
	} else if err != nil {
		return err
	}
	return eventfmt.WriteReadings(w, to, set)
}

// eachToExport passes on all the jobs that have readings if only is empty.
func (s *Server) eachToExport(ctx context.Context, only string, use func(*live.Job) bool) error {
	if only == "" {
		return s.fleet.Each(ctx, live.Filter{WithReadings: true}, use)
	}
	job, err := s.fleet.Find(ctx, only)
	if err == nil {
		use(job)
	} else if !errors.Is(err, live.ErrNotFound) {
		return err
	}
	return nil
}
