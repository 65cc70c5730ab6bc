package router_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chiphours/internal/router"
	"chiphours/internal/router/config"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/status"
	"chiphours/internal/testenv"
	"chiphours/internal/textio"
)

const (
	chat     = "/v1/chat/completions"
	question = `{"model": "m", "stream": true, "messages": [{"role": "user", "content": "a secret prompt"}]}`
	role     = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
	token    = "data: {\"choices\":[{\"delta\":{\"content\":\"é\"}}]}\n\n"
	done     = "data: [DONE]\n\n"
)

func send(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprint(w, events)
	w.(http.Flusher).Flush()
}

func answer(w http.ResponseWriter, _ *http.Request) { send(w, role+token+done) }

func die(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func refuse(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		http.Error(w, "its own words", code)
	}
}

type backend struct {
	*httptest.Server
	requests     atomic.Int64
	sick, frozen atomic.Bool
	// cards, if set, is the list that /v1/models gives.
	cards atomic.Pointer[string]
	// body and header are the last request's.
	body, header atomic.Value
}

func newBackend(t *testing.T, infer http.HandlerFunc, models ...string) *backend {
	b := &backend{}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/health" && b.frozen.Load():
			<-r.Context().Done()
		case r.URL.Path == "/health" && b.sick.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/metrics":
			fmt.Fprintln(w, "vllm:kv_cache_usage_perc 0.25")
		case r.URL.Path == "/v1/models" && b.cards.Load() != nil:
			fmt.Fprintf(w, `{"data": [%s]}`, *b.cards.Load())
		case r.URL.Path == "/v1/models" && models != nil:
			fmt.Fprintf(w, `{"data": [{"id": "%s", "max_model_len": 9}]}`, strings.Join(models, `"}, {"id": "`))
		case r.URL.Path == "/health" || r.URL.Path == "/v1/models":
			http.NotFound(w, r)
		default:
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			b.body.Store(string(body))
			b.header.Store(r.Header)
			b.requests.Add(1)
			infer(w, r)
		}
	}))
	t.Cleanup(b.Close)
	return b
}

func (b *backend) listing(cards string) *backend {
	b.cards.Store(&cards)
	return b
}

type rig struct {
	*router.Router
	t      *testing.T
	server *httptest.Server
	close  func()
	log    bytes.Buffer
	// settings is the next file for the router to read.
	settings atomic.Pointer[string]
}

func listing(backends ...*backend) string {
	text := "backends:\n"
	for _, b := range backends {
		text += "- " + b.URL + "\n"
	}
	return text
}

// start uses round-robin unless the settings name a policy, so that a test knows whose turn it is.
func start(t *testing.T, settings string, change ...func(*router.Options)) *rig {
	r := &rig{t: t}
	r.settings.Store(&settings)
	options := router.Options{
		MaxBodyBytes: 1 << 20, Retries: 2, Timeout: time.Minute, KeepAliveAfter: time.Minute, CheckEvery: 10 * time.Millisecond, CheckTimeout: 30 * time.Second, EjectFor: time.Hour, AccessLog: &r.log, Log: slog.New(slog.DiscardHandler),
		Configure: func() (c config.Config, changed bool, err error) {
			if text := r.settings.Swap(nil); text != nil {
				c, err = config.Parse([]byte(*text + map[bool]string{false: "\npolicy: round-robin"}[strings.Contains(*text, "policy")]))
				return c, true, err
			}
			return c, false, nil
		},
	}
	for _, apply := range change {
		apply(&options)
	}
	var err error
	r.Router, err = router.New(options)
	testenv.Must(t, err)
	r.server = httptest.NewServer(r)
	r.close = sync.OnceFunc(func() {
		r.server.Close()
		for _, replica := range r.Status().Replicas {
			if replica.InFlight != 0 || replica.PendingTokens != 0 {
				t.Errorf("work is left on %+v", replica)
			}
		}
		r.Close()
	})
	t.Cleanup(r.close)
	return r
}

// open takes pairs of a header's name and value. With no body it is a GET, unless the path begins with a method.
func (r *rig) open(ctx context.Context, path, body string, headers ...string) (*http.Response, error) {
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	if given, rest, hasMethod := strings.Cut(path, " "); hasMethod {
		method, path = given, rest
	}
	request, _ := http.NewRequestWithContext(ctx, method, r.server.URL+path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	return r.server.Client().Do(request)
}

type reply struct {
	*http.Response
	text, replica string
	err           error
}

func (r *rig) ask(path, body string, headers ...string) reply {
	r.t.Helper()
	response, err := r.open(r.t.Context(), path, body, headers...)
	testenv.Must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response, string(text), response.Header.Get(router.ReplicaHeader), err}
}

func (r *rig) expect(got reply, status int, mentions string) {
	r.t.Helper()
	if got.StatusCode != status || !testenv.Says(got.text, mentions) || got.err != nil {
		r.t.Errorf("%d %s (%v), want %d with %q", got.StatusCode, got.text, got.err, status, mentions)
	}
}

func (r *rig) replica(url string) status.Replica {
	all := r.Status().Replicas
	if i := slices.IndexFunc(all, func(s status.Replica) bool { return s.Replica == url }); i >= 0 {
		return all[i]
	}
	return status.Replica{State: "gone"}
}

func (r *rig) awaitState(url, state string) {
	r.t.Helper()
	testenv.Eventually(r.t, url+" is "+state, func() bool { return r.replica(url).State == state })
}

// entries stops the router, and reads its access log.
func (r *rig) entries() (all []slo.Entry) {
	r.close()
	for line := range strings.Lines(r.log.String()) {
		warnings, err := slo.Read(textio.Text{Reader: strings.NewReader(line)}, func(e *slo.Entry, _ int) { all = append(all, *e) })
		if err != nil || warnings != nil || strings.Contains(line, "secret") {
			r.t.Error(line, warnings, err)
		}
	}
	return all
}

// inOrder returns backends whose addresses sort as their handlers are given.
func inOrder(t *testing.T, handlers ...http.HandlerFunc) []*backend {
	var all []*backend
	for range handlers {
		var b *backend
		b = newBackend(t, func(w http.ResponseWriter, r *http.Request) { handlers[slices.Index(all, b)](w, r) })
		all = append(all, b)
	}
	slices.SortFunc(all, func(a, b *backend) int { return strings.Compare(a.URL, b.URL) })
	return all
}
