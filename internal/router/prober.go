package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"time"

	"chiphours/internal/router/engine"
	"chiphours/internal/router/schedule"
)

const (
	// A check that takes over a sixth of the CheckTimeout is slow.
	slowDivisor = 6
	// A check can fail by chance, so a replica is down only after this many in a row.
	downAfter = 2
	// listEvery counts in checks.
	listEvery      = 10
	maxAnswerBytes = 16 << 20
)

// prober checks one replica's health, and reads its models and metrics.
type prober struct {
	router  *Router
	replica *replica
	checked chan struct{}

	failures int
	// silentSince is when the first of the latest checks that timed out began, or zero.
	silentSince schedule.Time
	lastScrape  engine.Scrape
}

func (pr *prober) run(ctx context.Context) {
	pr.checkHealth(ctx, pr.soon(), true)
	close(pr.checked)
	// Metrics can stall for seconds under load, which must not delay a health check.
	pr.router.workers.Go(func() { pr.repeat(ctx, 0, func(int) { pr.scrape(ctx) }) })
	pr.repeat(ctx, rand.N(pr.router.CheckEvery), func(round int) { pr.checkHealth(ctx, pr.router.CheckTimeout, round%listEvery == listEvery-1) })
}

func (pr *prober) repeat(ctx context.Context, wait time.Duration, do func(round int)) {
	for round := 0; ; round, wait = round+1, pr.router.CheckEvery {
		select {
		case <-time.After(wait):
			do(round)
		case <-ctx.Done():
			return
		}
	}
}

func (pr *prober) soon() time.Duration { return pr.router.CheckTimeout / slowDivisor }

// get passes the body to read if the status is 200.
func (pr *prober) get(ctx context.Context, path string, timeout time.Duration, read func(io.Reader) error) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, pr.replica.Name+path, nil)
	if err != nil {
		return 0, err
	}
	pr.router.pool.Lock()
	variable := pr.replica.backend.APIKeyEnv
	pr.router.pool.Unlock()
	if key := pr.router.keyFor(variable); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := pr.router.transport.RoundTrip(request)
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

// checkHealth takes a replica with no /health for healthy, as long as it answers. SGLang's waits
// up to 20 s for a token when it is busy, so a replica whose check is only slow is avoided, but not down.
func (pr *prober) checkHealth(ctx context.Context, timeout time.Duration, listModels bool) {
	p := pr.router.pool
	r := pr.replica
	p.Lock()
	began := p.now()
	r.slowFrom = began + pr.soon()
	p.Unlock()
	status, err := pr.get(ctx, "/health", timeout, nil)
	if err == nil && status >= http.StatusInternalServerError {
		err = errors.New("/health answered " + http.StatusText(status))
	}
	p.Lock()
	wasDown := r.trouble != ""
	r.slowFrom = 0
	p.Unlock()
	if err == nil && (listModels || wasDown) {
		pr.listModels(ctx)
	}
	p.Lock()
	defer p.Unlock()
	pr.failures++
	if errors.Is(err, context.DeadlineExceeded) {
		pr.silentSince = cmp.Or(pr.silentSince, began)
	} else {
		pr.silentSince = 0
	}
	switch {
	case err == nil:
		pr.failures = 0
		p.setTrouble(r, "")
	case ctx.Err() != nil:
	case pr.silentSince != 0 && p.now()-pr.silentSince >= pr.router.CheckTimeout:
		p.setTrouble(r, "/health gave no answer within "+pr.router.CheckTimeout.String())
		r.declareHung()
	case wasDown || pr.failures >= downAfter:
		p.setTrouble(r, err.Error())
	}
}

// listModels keeps what it knew if there is no answer.
func (pr *prober) listModels(ctx context.Context) {
	var listed map[string]engine.Model
	read := func(body io.Reader) (err error) {
		listed, err = engine.ParseModels(body)
		return err
	}
	if _, err := pr.get(ctx, "/v1/models", pr.soon(), read); err != nil || len(listed) == 0 {
		return
	}
	limit := 0 // an adapter gives none, and has its base's
	takesSalt := false
	for _, model := range listed {
		takesSalt = takesSalt || model.TakesSalt
		limit = max(limit, model.ContextLimit)
	}
	p := pr.router.pool
	r := pr.replica
	p.Lock()
	defer p.Unlock()
	hasSameNames := slices.Equal(slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(r.listed)))
	if !hasSameNames || limit != r.contextLimit {
		p.groups = nil
	}
	r.listed = listed
	r.contextLimit = limit
	r.takesSalt = takesSalt
}

func (pr *prober) scrape(ctx context.Context) {
	_, _ = pr.get(ctx, "/metrics", pr.soon(), func(body io.Reader) error { // what is not read grows old
		scrape, err := engine.Parse(body)
		if p := pr.router.pool; err == nil {
			p.Lock()
			defer p.Unlock()
			scrape.Update(&pr.replica.Engine, pr.lastScrape, p.now())
			p.scheduler.Scraped(&pr.replica.Replica, p.now())
			pr.lastScrape = scrape
		}
		return err
	})
}
