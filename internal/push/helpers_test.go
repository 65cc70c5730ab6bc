package push_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/ledger"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/push"
	"chiphours/internal/report"
	"chiphours/internal/segment/merge"
	"chiphours/internal/server"
	"chiphours/internal/server/live"
	"chiphours/internal/server/store/sqlite"
)

// TestMain seeds the properties; -rapid.seed=0 draws fresh cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"seed": "1", "checks": "30", "nofailfile": "true", "shrinktime": "0s"} {
		if flag.Set("rapid."+name, value) != nil {
			os.Exit(2)
		}
	}
	cache, err := os.MkdirTemp("", "push")
	if err != nil || os.Setenv("XDG_CACHE_HOME", cache) != nil {
		panic(err)
	}
	defer os.RemoveAll(cache) //nolint:errcheck // it is temporary
	m.Run()
}

// failer is a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Cleanup(func())
	Context() context.Context
}

var accounting = ledger.Options{StallAfter: ledger.DefaultStallAfter}

// site is a real server in this process, and a folder for logs.
type site struct {
	failer
	url, root string
	fleet     *live.Fleet
	// refuse has the batches that hold it answered with 400.
	refuse string
	down   bool
	// mute has the next answer lost, after its batch has been stored.
	mute     bool
	warnings []string
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t failer) *site {
	s := &site{failer: t}
	folder, err := os.MkdirTemp("", "push")
	s.must(err)
	s.root = folder + "/logs"
	s.must(os.Mkdir(s.root, 0o750))
	stored, err := sqlite.Open(t.Context(), folder+"/data")
	s.must(err)
	s.fleet = live.New(stored, accounting, 0)
	handler := server.New(stored, s.fleet, server.Options{
		Log: slog.New(slog.DiscardHandler), Access: server.Access{AdminToken: "admin"},
	})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.Method == http.MethodPost {
			unzipped, _ := gzip.NewReader(r.Body)
			lines, _ := io.ReadAll(unzipped)
			if s.refuse != "" && bytes.Contains(lines, []byte(s.refuse)) {
				lines = []byte("no JSON")
			}
			r.Header.Del("Content-Encoding")
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(lines)), int64(len(lines))
		}
		if s.mute {
			s.mute = false
			handler.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	s.url = listener.URL
	t.Cleanup(func() {
		listener.Close()
		s.must(errors.Join(stored.Close(), os.RemoveAll(folder)))
	})
	return s
}

// settle has every job settled, as if no more had come for long.
func (s *site) settle() {
	s.fleet.Options.SilentAfter = time.Hour
	s.fleet.Now = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	s.must(s.fleet.Settle(s.Context()))
	s.fleet.Options = accounting
	s.fleet.Now = time.Now
}

func (s *site) mirror() *push.Mirror {
	client, err := push.NewClient(s.url, "")
	s.must(err)
	note := func(text string) { s.warnings = append(s.warnings, text) }
	return &push.Mirror{Client: client, Patience: time.Second, Warn: note, WarnOfLogs: note}
}

func reader(paths ...string) *logs.Reader {
	return logs.NewReader(paths, logs.Options{Settings: format.Settings{Wants: format.Events}})
}

// figures is a job's JSON.
type figures map[string]any

func (f figures) String() (text string) {
	for _, field := range strings.Fields("start end state disruptions productive_steps total_accelerator_hours seconds") {
		text += fmt.Sprint(f[field], " ")
	}
	return text + "\n"
}

// rankSkew is the most, in seconds, by which the simulated ranks differ over a job. A server may have the steps of any of them.
const rankSkew = 0.1

func (f figures) agrees(other figures) bool {
	for _, field := range strings.Fields("start state disruptions productive_steps checkpoints") {
		if fmt.Sprint(f[field]) != fmt.Sprint(other[field]) {
			return false
		}
	}
	near := func(a, b any) bool {
		return a == b || a != nil && b != nil && math.Abs(a.(float64)-b.(float64)) < rankSkew
	}
	return maps.EqualFunc(f["seconds"].(map[string]any), other["seconds"].(map[string]any), near) &&
		near(f["total_seconds"], other["total_seconds"]) && near(f["total_accelerator_hours"], other["total_accelerator_hours"])
}

func (s *site) delete(job string) {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), http.MethodDelete, s.url+"/api/v1/jobs/"+job, nil)
	request.Header.Set("Authorization", "Bearer admin")
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	s.must(response.Body.Close())
	if response.StatusCode != http.StatusNoContent {
		s.Fatal(response.Status)
	}
}

// stored returns the server's jobs.
func (s *site) stored() []figures {
	request, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, s.url+"/api/v1/jobs", nil)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	var list struct{ Jobs []figures }
	s.must(json.NewDecoder(response.Body).Decode(&list))
	return list.Jobs
}

// requireReportOf checks that the server has just the jobs that a report of some paths has.
func (s *site) requireReportOf(paths ...string) {
	s.Helper()
	jobs, extra := reader(paths...).Read().Jobs, s.stored()
	var lacking []figures
	for _, job := range jobs {
		l := ledger.Compute(merge.Segments(job.Segments()).Events, nil, accounting, 0)
		text, err := json.Marshal(report.NewJob(report.Subject{Ledger: l}, report.Options{}))
		var want figures
		s.must(errors.Join(err, json.Unmarshal(text, &want)))
		if i := slices.IndexFunc(extra, want.agrees); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			lacking = append(lacking, want)
		}
	}
	if len(extra)+len(lacking) > 0 || len(jobs) == 0 {
		s.Fatalf("of %d jobs, the server has:\n%v\nand lacks:\n%v", len(jobs), extra, lacking)
	}
}
