package router

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"time"

	"chiphours/internal/router/engine"
)

const (
	checkTimeout = 5 * time.Second
	// A busy replica can be slow to answer, so it is down only after this many checks in a row.
	downAfter = 2
	// listEvery counts in checks.
	listEvery      = 10
	maxAnswerBytes = 16 << 20
)

// watcher checks one replica's health, and reads its models and metrics.
type watcher struct {
	router  *Router
	replica *replica
	checked chan struct{}

	failures   int
	lastScrape engine.Scrape
}

func (w *watcher) run(ctx context.Context) {
	w.checkHealth(ctx, true)
	close(w.checked)
	// Metrics can stall for seconds under load, which must not delay a health check.
	w.router.workers.Go(func() { w.repeat(ctx, 0, func(int) { w.scrape(ctx) }) })
	w.repeat(ctx, rand.N(w.router.CheckEvery), func(round int) { w.checkHealth(ctx, round%listEvery == listEvery-1) })
}

func (w *watcher) repeat(ctx context.Context, wait time.Duration, do func(round int)) {
	for round := 0; ; round, wait = round+1, w.router.CheckEvery {
		select {
		case <-time.After(wait):
			do(round)
		case <-ctx.Done():
			return
		}
	}
}

// get passes the body to read if the status is 200.
func (w *watcher) get(ctx context.Context, path string, read func(io.Reader) error) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.replica.Name+path, nil)
	if err != nil {
		return 0, err
	}
	w.router.pool.Lock()
	variable := w.replica.backend.APIKeyEnv
	w.router.pool.Unlock()
	if key := w.router.keyFor(variable); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := w.router.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body := http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	if response.StatusCode == http.StatusOK && read != nil {
		err = read(body)
	}
	_, _ = io.CopyN(io.Discard, body, 64<<10) // so that the connection is kept
	return response.StatusCode, err
}

func (r *Router) keyFor(variable string) string {
	if variable == "" {
		return r.BackendKey
	}
	return cmp.Or(os.Getenv(variable), r.BackendKey)
}

// checkHealth takes a replica with no /health for healthy, as long as it answers.
func (w *watcher) checkHealth(ctx context.Context, listModels bool) {
	p, r := w.router.pool, w.replica
	status, err := w.get(ctx, "/health", nil)
	if err == nil && status >= http.StatusInternalServerError {
		err = errors.New("/health answered " + http.StatusText(status))
	}
	p.Lock()
	wasDown := r.trouble != ""
	p.Unlock()
	if err == nil && (listModels || wasDown) {
		w.listModels(ctx)
	}
	p.Lock()
	defer p.Unlock()
	if w.failures++; err == nil {
		w.failures = 0
		p.setTrouble(r, "")
	} else if ctx.Err() == nil && (wasDown || w.failures >= downAfter) {
		p.setTrouble(r, err.Error())
	}
}

// listModels keeps what it knew if there is no answer.
func (w *watcher) listModels(ctx context.Context) {
	var list struct{ Data []json.RawMessage }
	if _, err := w.get(ctx, "/v1/models", func(body io.Reader) error { return json.NewDecoder(body).Decode(&list) }); err != nil || len(list.Data) == 0 {
		return
	}
	listed := map[string]json.RawMessage{}
	for _, item := range list.Data {
		var model struct{ ID string }
		if json.Unmarshal(item, &model) == nil && model.ID != "" {
			listed[model.ID] = item
		}
	}
	p := w.router.pool
	p.Lock()
	defer p.Unlock()
	if !slices.Equal(slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(w.replica.listed))) {
		p.groups = nil
	}
	w.replica.listed = listed
}

func (w *watcher) scrape(ctx context.Context) {
	_, _ = w.get(ctx, "/metrics", func(body io.Reader) error { // what is not read grows old
		scrape, err := engine.Parse(body)
		if p := w.router.pool; err == nil {
			p.Lock()
			defer p.Unlock()
			scrape.Update(&w.replica.Engine, w.lastScrape, p.now())
			w.lastScrape = scrape
		}
		return err
	})
}
