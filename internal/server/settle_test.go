package server_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/server"
	"chiphours/internal/server/store"
	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
)

// settle runs the upkeep, and requires that so many segments are left awake.
func (s *site) settle(awake int) {
	s.Helper()
	s.server.Upkeep(s.Context())
	var c store.Catalogue
	_, err := s.store.Refresh(s.Context(), &c)
	if err != nil || len(c.Segments) != awake {
		s.Fatalf("%d segments are awake, want %d: %v", len(c.Segments), awake, err)
	}
}

func (s *site) text(path string) string {
	s.Helper()
	return s.requireStatus(http.StatusOK, "GET "+path, "").Body.String()
}

// derived sends lines in a segment, under a name that joins nothing.
func (s *site) derived(key, name, evidence, lines string) {
	s.Helper()
	described := fmt.Sprintf(`{"chiphours": 1, "type": "segment", "segment": %q, "job": %q%s}`+"\n", key, name, evidence)
	s.send(described + strings.ReplaceAll(lines, `"job": "`+name+`"`, `"segment": "`+key+`"`))
}

func (s *site) names(query string) (names []string) {
	s.Helper()
	for after := new(""); after != nil; {
		page := get[struct {
			Jobs []struct{ Job string }
			Next *string
		}](s, "/api/v1/jobs?limit=70&after="+*after+query)
		for _, j := range page.Jobs {
			names = append(names, j.Job)
		}
		after = page.Next
	}
	return names
}

func TestSettlingChangesNoAnswer(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("done") + s.statistics("done", 50) + s.attempt("running", 900, 0, 3))
	s.send(s.line("waits", 0, `"type": "placement", "source": "slurm", "id": "7", "seconds": 5`))
	s.derived("a", "train", `, "path": "/a/train.log", "file": "train.log", "allocations": ["7"]`, s.completed("train"))
	s.derived("b", "train", `, "path": "/a/train.err", "file": "train.err", "allocations": ["7"]`, s.line("train", 100, `"type": "job_end"`))
	s.now = 1000
	answers := func() (all []string) {
		for _, path := range strings.Fields("jobs jobs/done jobs/id-5 jobs/train/events jobs/done/workers placement readings fleet?by=size") {
			all = append(all, s.text("/api/v1/"+path))
		}
		isOwn := func(line string) bool { return !strings.HasPrefix(line, "chiphours_job") }
		return append(all, slices.DeleteFunc(strings.Split(s.text("/metrics"), "\n"), isOwn)...)
	}
	want := answers()
	s.settle(1)
	for range 2 {
		got := answers()
		for _, answer := range want {
			if !slices.Contains(got, answer) || len(got) != len(want) {
				t.Fatalf("%d answers, want %d with\n%s", len(got), len(want), answer)
			}
		}
		s.restart()
	}
}

func TestSettledJobsAreListedInPagesDeletedAndExpired(t *testing.T) {
	s := newSite(t, func(o *server.Options) { o.Retention = 2 * time.Hour })
	var lines strings.Builder
	var all, running, labelled []string
	for i := range 300 {
		name := fmt.Sprintf("job-%03d", i)
		all = append(all, name)
		if i%50 == 0 {
			running = append(running, name)
			lines.WriteString(s.attempt(name, 0, 0, 3))
		} else {
			lines.WriteString(s.completed(name))
		}
		if i%25 == 0 {
			labelled = append(labelled, name)
			lines.WriteString(s.line(name, 0, `"type": "labels", "labels": {"team": "vision"}`))
		}
	}
	s.send(lines.String())
	s.now = 1000
	s.settle(len(running))
	for query, want := range map[string][]string{"": all, "&state=unfinished": running, "&label=team=vision": labelled} {
		if got := s.names(query); !slices.Equal(got, want) {
			t.Errorf("%q lists %v", query, got)
		}
	}
	s.shows("/metrics", "chiphours_omitted_jobs 297")

	s.requireStatus(http.StatusNoContent, "DELETE /api/v1/jobs/job-001", "", asAdmin)
	s.requireStatus(http.StatusNotFound, "GET /api/v1/jobs/id-2", "")
	s.shows("/api/v1/fleet", `"total":{"jobs":299,`)
	s.now = 3 * 3600
	s.settle(0)
	s.shows("/api/v1/fleet", `"total":{"jobs":0,`)
	s.shows("/api/v1/jobs", `"jobs":[]`)
}

func TestALateSegmentFindsItsSettledJobAmongMany(t *testing.T) {
	s := newSite(t)
	s.start -= 100 * 3600
	s.now = 101 * 3600
	log := func(number int) string {
		return fmt.Sprintf(`, "path": "/logs/%d/out", "file": "out", "allocations": ["%d"]`, number%10, number)
	}
	for i := range 200 {
		at := 1000 * i
		s.derived(fmt.Sprint("log", i), "train", log(i), s.attempt("train", at, 0, 7)+s.line("train", at+100, `"type": "job_end"`))
	}
	killed := s.attempt("long", 500, 0, 30) + s.line("long", 830, `"type": "job_end", "cause": "time_limit"`)
	s.derived("first", "long", `, "path": "/long/1.out", "file": "1.out"`, killed)
	s.settle(0)

	s.restart()
	record := s.line("train", 50_000, `"type": "job_start", "origin": "scheduler", "accelerators": 8`) +
		s.line("train", 50_100, `"type": "job_end", "origin": "scheduler"`)
	s.derived("record", "train", `, "quality": "scheduler", "allocations": ["50"], "record": {"account": "vision"}`, record)
	resumed := s.attempt("long", 150_500, 25, 40) + s.line("long", 150_700, `"type": "job_end"`)
	s.derived("second", "long", `, "path": "/long/2.out", "file": "2.out"`, resumed)
	for range 2 {
		s.shows("/api/v1/jobs/id-202", `"id":"id-51","job":"train-50"`)
		s.shows("/api/v1/jobs/long", `"id":"id-201"`, `"disruptions":1,`)
		s.shows("/api/v1/fleet?by=account", `{"account":"vision"},"jobs":1,`)
		s.require(http.StatusConflict, "over 20 jobs", "GET /api/v1/jobs/train", "")
		if names := s.names(""); len(names) != 201 {
			t.Errorf("there are %d jobs", len(names))
		}
		s.settle(0)
	}
}

func TestASettledJobGivesWayToANamesake(t *testing.T) {
	s := newSite(t)
	s.now = 1000
	s.derived("a", "train", `, "allocations": ["1"]`, s.completed("train"))
	s.settle(0)
	s.derived("b", "train", `, "allocations": ["2"]`, s.completed("train"))
	for range 2 {
		s.require(http.StatusConflict, "2 jobs", "GET /api/v1/jobs/train", "")
		s.shows("/api/v1/jobs/train-1", `"id":"id-1"`)
		s.settle(0)
	}
	s.send(s.completed("train-1"))
	for range 2 {
		s.shows("/api/v1/jobs/train-1", `"id":"id-3"`)
		if names := s.names(""); len(slices.Compact(names)) != 3 {
			t.Errorf("the jobs are %q", names)
		}
		s.settle(0)
	}
}

func TestSummariesAreRedoneForAnotherReleaseAndAfterDamage(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("one") + s.completed("two"))
	s.now = 1000
	s.settle(0)
	want := s.text("/api/v1/fleet")
	earlier := s.server

	s.release = "next"
	s.restart()
	s.shows("/api/v1/fleet", "2 finished jobs were worked out by another release")
	s.settle(0)
	earlier.Upkeep(t.Context())
	s.shows("/api/v1/fleet", want)

	db, err := sql.Open("sqlite", filepath.Join(s.folder, sqlite.FileName))
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	_, err = db.Exec("UPDATE chiphours_pages SET data = substr(data, 1, 40)")
	testenv.Must(t, err)
	s.restart()
	s.shows("/api/v1/fleet", "some finished jobs are missing")
	s.shows("/api/v1/jobs/one", `"goodput_percent":80`)
	s.settle(0)
	s.shows("/api/v1/fleet", want)
}
