// Package server is the HTTP side of chiphours serve: ingest, the API, the pages and the metrics.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"chiphours/internal/fleet"
	"chiphours/internal/metrics"
	"chiphours/internal/store"
	"chiphours/internal/web"
)

// Options configure a Server.
type Options struct {
	Access  Access
	Metrics metrics.Options
	// Retention is how long a job is kept after its last write; zero is for ever.
	Retention time.Duration
	Version   string
	Log       *slog.Logger
}

// Server is an http.Handler.
type Server struct {
	http.Handler
	Options
	store    *store.Store
	fleet    *fleet.Fleet
	registry *metrics.Registry
	// buffered counts the bytes of the batches being received.
	buffered atomic.Int64
}

// New leaves the store for its caller to close.
func New(st *store.Store, f *fleet.Fleet, options Options) *Server {
	s := &Server{Options: options, store: st, fleet: f, registry: metrics.NewRegistry(f, options.Metrics, options.Log)}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/v1/events", s.ingest)
	routes.HandleFunc("GET /api/v1/jobs/{job}/events", s.export)
	s.registerAPI(routes)
	s.registerPages(routes)
	routes.HandleFunc("GET /healthz", s.health)
	routes.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	s.Handler = s.guard(routes)
	return s
}

// A client that is slower than these is cut off, so that none can hold the server.
const (
	requestTimeout = 60 * time.Second
	answerTimeout  = 5 * time.Minute

	shutdownTimeout = 20 * time.Second
	upkeepEvery     = time.Minute
)

// Serve returns once ctx is done and the requests under way have been answered.
func (s *Server) Serve(ctx context.Context, listener net.Listener, options web.Options) error {
	ctx, stop := context.WithCancel(ctx)
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	defer stop()
	upkeep.Go(func() {
		for ticks := time.Tick(upkeepEvery); ctx.Err() == nil; {
			s.Upkeep(ctx)
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	options.Grace = shutdownTimeout
	return web.Serve(ctx, &http.Server{Handler: s, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout}, listener, options)
}

// Upkeep applies the retention and frees memory.
func (s *Server) Upkeep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, upkeepEvery)
	defer cancel()
	var deleted int64
	var err error
	if s.Retention > 0 {
		if deleted, err = s.store.DeleteIdle(ctx, s.fleet.Now().Add(-s.Retention)); deleted > 0 {
			s.Log.Info("deleted jobs past their retention", "jobs", deleted)
		}
	}
	if err = errors.Join(err, s.fleet.Sweep(ctx)); err != nil && !errors.Is(err, context.Canceled) {
		s.Log.Error("upkeep failed", "error", err)
	}
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.store.Ping(r.Context()); err != nil {
		s.problemFor(err).write(w)
		return
	}
	_, _ = w.Write([]byte("ok\n")) // the client has gone
}

// problem is an error as RFC 9457 lays it out.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func newProblem(status int, detail string) *problem {
	return &problem{http.StatusText(status), status, detail}
}

func (p *problem) Error() string { return p.Detail }

// GetStatus, GetHeaders and ContentType let the API's framework send it.
func (p *problem) GetStatus() int { return p.Status }

func (p *problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"2"}}
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	default:
		return nil
	}
}

func (p *problem) ContentType(string) string { return "application/problem+json" }

func (p *problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}

// problemFor keeps the store's own words, which can name hosts and users, for the log.
func (s *Server) problemFor(err error) *problem {
	if p, known := errors.AsType[*problem](err); known {
		return p
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, fleet.ErrNotStarted) {
		return newProblem(http.StatusNotFound, err.Error())
	}
	if !errors.Is(err, context.Canceled) {
		s.Log.Error("the store failed", "error", err)
	}
	return newProblem(http.StatusServiceUnavailable, "the store is not available; try again")
}
