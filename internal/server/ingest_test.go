package server_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/server"
	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
)

func zipped(text string) string {
	var data bytes.Buffer
	w, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return data.String()
}

func TestLateAndRepeatedBatchesChangeNothing(t *testing.T) {
	s := newSite(t)
	s.now = 2000
	log := func(job string) string {
		return s.attempt(job, 0, 0, 60) + s.line(job, 425, `"type": "checkpoint_save", "step": 40, "seconds": 2`) + s.attempt(job, 1000, 41, 90)
	}
	s.require(http.StatusOK, `{"events":118,`, ingest, zipped(log("orderly")), "Content-Encoding: gzip")
	lines := slices.Collect(strings.Lines(log("shuffled") + log("shuffled")))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for batch := range slices.Chunk(lines, 3) {
		s.send(strings.Join(batch, ""))
		s.call("GET /api/v1/jobs/shuffled", "") // so that each batch meets a ledger already in memory
	}
	s.shows("/api/v1/jobs/orderly", `"steps_redone":19`)
	renamed := strings.NewReplacer("orderly", "shuffled", "id-1", "id-2")
	for _, route := range []string{"", "/timeline", "/steps", "/events"} {
		s.shows("/api/v1/jobs/shuffled"+route, renamed.Replace(s.call("GET /api/v1/jobs/orderly"+route, "").Body.String()))
	}
}

func TestRecorderAndOrbaxEntriesAreTaken(t *testing.T) {
	s := newSite(t)
	s.now = 100
	save := fmt.Sprintf(`{"step": 0, "event_type": "save", "directory": "gs://b", "checkpoint_manager_blocking_start_time": %d, "checkpoint_manager_blocking_duration_secs": 3}`, s.start+5)
	s.require(http.StatusBadRequest, "line 1: the entry names no job", ingest, save)
	s.requireStatus(http.StatusOK, ingest+"?job=j", save)
	s.send(fmt.Sprintf("\ufeff"+`{"job_name": "j", "job_start_time": %d}`+"\r\n\r\n"+`{"jsonPayload": {"job_name": "j", "job_end_time": %d.0}}`, s.start, s.start+50))
	s.shows("/api/v1/jobs/j", `"total_seconds":50`, `"checkpoint_save":3`)
}

func TestABadBatchIsRefusedWhole(t *testing.T) {
	s := newSite(t)
	good := s.line("j", 0, `"type": "job_start"`)
	var labels, jobs []string
	for i := range server.MaxBatchJobs {
		labels, jobs = append(labels, fmt.Sprintf(`"k%d": "v"`, i)), append(jobs, s.line(fmt.Sprint(i), 0, `"type": "job_start"`))
	}
	for bad, mentions := range map[string]string{
		good[:30]: "not valid JSON", `[1]`: "", `{"hello": 1}`: "not a known entry", `{"chiphours": 2}`: "event format 2",
		s.line("j", 0, `"type": "lunch"`):                                                  "unknown event type",
		s.line("j", 0, `"type": "step_start", "step": "7"`):                                "field step has the wrong type",
		s.line("j", 1e12, `"type": "job_end"`):                                             "time ",
		s.line("..", 0, `"type": "job_end"`):                                               "a job's name",
		s.line(strings.Repeat("n", 257), 0, `"type": "job_end"`):                           "a name is longer than 256",
		s.line("j", 0, `"type": "labels", "labels": {"9 lives": "x"}`):                     "a label's key",
		s.line("j", 0, `"type": "labels", "labels": {`+strings.Join(labels[:33], ",")+`}`): "there are more than 32 labels",
		`{"chiphours": 1, "x": ` + strings.Repeat("[", 1<<20):                              "",
	} {
		s.require(http.StatusBadRequest, "line 3: "+mentions, ingest, good+"\n"+bad+"\n"+good)
	}
	tooLarge := good + strings.Repeat("\n", server.MaxBatchBytes)
	s.require(http.StatusRequestEntityTooLarge, "32 MiB", ingest, tooLarge)
	s.require(http.StatusRequestEntityTooLarge, "32 MiB", ingest, zipped(tooLarge), "Content-Encoding: gzip")
	s.require(http.StatusRequestEntityTooLarge, "5000 jobs", ingest, good+strings.Join(jobs, ""))
	s.require(http.StatusBadRequest, "cannot be read", ingest, zipped(good)[:len(zipped(good))-3], "Content-Encoding: gzip")
	s.require(http.StatusUnsupportedMediaType, "gzip", ingest, good, "Content-Encoding: br")
	s.shows("/api/v1/jobs", `"jobs":[]`)
}

func TestALostStoreGives503(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("j"))
	s.shows("/metrics", "chiphours_store_up 1", `job_name="j"`)
	db, err := sql.Open("sqlite", filepath.Join(s.folder, sqlite.FileName))
	testenv.Must(t, err)
	_, err = db.Exec(`ALTER TABLE chiphours_catalogue RENAME TO lost`)
	testenv.Must(t, errors.Join(err, db.Close()))
	for _, line := range []string{ingest, "GET /healthz", "GET /api/v1/jobs", "GET /api/v1/jobs/j", "GET /api/v1/jobs/j/events", "DELETE /api/v1/jobs/j", "GET /"} {
		if s.require(http.StatusServiceUnavailable, "not available", line, s.completed("j"), asAdmin).Header().Get("Retry-After") == "" {
			t.Errorf("%s: no Retry-After", line)
		}
	}
	if scrape := s.require(http.StatusOK, "chiphours_store_up 0", "GET /metrics", ""); strings.Contains(scrape.Body.String(), "job_name=") {
		t.Error("figures that may be old were exported")
	}
}

func TestARetractionTakesAnEventBackInAnyOrder(t *testing.T) {
	s := newSite(t)
	s.now = 200
	for i, order := range [][]string{{"", `, "retract": true`}, {`, "retract": true`, ""}} {
		job := fmt.Sprint(i)
		s.send(s.completed(job))
		for _, extra := range order {
			s.send(s.line(job, 30, `"type": "checkpoint_save", "step": 0, "seconds": 4`+extra))
			s.call("GET /api/v1/jobs/"+job, "")
		}
		s.shows("/api/v1/jobs/"+job, `"goodput_percent":80,`)
		if strings.Contains(s.call("GET /api/v1/jobs/"+job+"/events", "").Body.String(), "checkpoint") {
			t.Error("the export has the retracted event")
		}
	}
}
