package server_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"chiphours/internal/ledger"
	"chiphours/internal/server"
	"chiphours/internal/server/live"
	"chiphours/internal/server/metrics"
	"chiphours/internal/server/store"
	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
)

// site is a server on a fake clock. Its times are in seconds from start.
type site struct {
	*testing.T
	server  *server.Server
	store   *store.Store
	options server.Options
	folder  string
	start   int64
	now     int
	// release is that of the next server.
	release string
}

func newSite(t *testing.T, configure ...func(*server.Options)) *site {
	// The store dates its writes by the real clock.
	s := &site{T: t, folder: t.TempDir(), start: time.Now().Unix()}
	var err error
	s.store, err = sqlite.Open(t.Context(), s.folder)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.store.Close()) })
	s.options = server.Options{Log: slog.New(slog.DiscardHandler), Metrics: metrics.Options{Windows: []time.Duration{time.Minute}, Keep: time.Hour, MaxJobs: 3}}
	s.options.Access.AdminToken = "admin"
	for _, change := range configure {
		change(&s.options)
	}
	s.restart()
	return s
}

// restart makes a new server on the same store.
func (s *site) restart() {
	f := live.New(s.store, ledger.Options{StallAfter: ledger.DefaultStallAfter, SilentAfter: 24 * time.Hour}, 0)
	f.Now = func() time.Time { return time.Unix(s.start+int64(s.now), 0) }
	f.Version = s.release
	s.server = server.New(s.store, f, s.options)
}

func (s *site) line(job string, at int, fields string) string {
	name, _ := json.Marshal(job)
	return fmt.Sprintf(`{"chiphours": 1, "job": %s, "time": %d, %s}`+"\n", name, s.start+int64(at), fields)
}

// attempt starts at a time, and 20 s later begins steps of 10 s from first to last.
func (s *site) attempt(job string, at, first, last int) string {
	lines := s.line(job, at, `"type": "job_start", "accelerators": 8`) + s.line(job, at, `"type": "phase", "phase": "training_prep", "seconds": 20`)
	for step := first; step <= last; step++ {
		lines += s.line(job, at+20+10*(step-first), fmt.Sprintf(`"type": "step_start", "step": %d`, step))
	}
	return lines
}

// completed is 80 s of steps in 100 s.
func (s *site) completed(job string) string {
	return s.attempt(job, 0, 0, 7) + s.line(job, 100, `"type": "job_end"`)
}

// call takes a request line such as "GET /", and headers such as "Accept: text/html".
func (s *site) call(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	answer := httptest.NewRecorder()
	s.server.ServeHTTP(answer, request)
	return answer
}

func (s *site) requireStatus(status int, line, body string, headers ...string) *httptest.ResponseRecorder {
	s.Helper()
	answer := s.call(line, body, headers...)
	if answer.Code != status {
		s.Errorf("%s: %d %.600s\nwant %d", line, answer.Code, answer.Body, status)
	}
	return answer
}

func (s *site) require(status int, mentions, line, body string, headers ...string) *httptest.ResponseRecorder {
	s.Helper()
	answer := s.call(line, body, headers...)
	if answer.Code != status || !testenv.Says(answer.Body.String(), mentions) {
		s.Errorf("%s: %d %.600s\nwant %d with %s", line, answer.Code, answer.Body, status, mentions)
	}
	return answer
}

const (
	ingest  = "POST /api/v1/events"
	asAdmin = "Authorization: Bearer admin"
)

func (s *site) send(lines string) {
	s.Helper()
	s.require(http.StatusOK, `"events"`, ingest, lines)
}

// shows requires that an answer holds each of the texts.
func (s *site) shows(path string, texts ...string) {
	s.Helper()
	for _, text := range texts {
		s.require(http.StatusOK, text, "GET "+path, "")
	}
}

func get[T any](s *site, path string) (value T) {
	s.Helper()
	testenv.Must(s, json.Unmarshal(s.requireStatus(http.StatusOK, "GET "+path, "").Body.Bytes(), &value))
	return value
}
