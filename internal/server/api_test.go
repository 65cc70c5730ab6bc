package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/server"
)

func TestAJobIsLiveThenSilentThenBack(t *testing.T) {
	s := newSite(t)
	s.send(s.attempt("j", 0, 0, 10))
	s.now = 125
	s.shows("/api/v1/jobs/j", `"state":"unfinished"`, `"total_seconds":120`, `"productive":100`)
	s.shows("/", ">running<")

	s.now = 720
	s.shows("/api/v1/jobs/j", `"total_seconds":120`)
	s.shows(fmt.Sprint("/api/v1/jobs/j?at=", s.start+720), `"stall":590`)
	s.shows("/", "silent for 10m")
	s.shows("/metrics", `chiphours_job_last_step_age_seconds{job_name="j",team="",cluster="",accelerator_type=""} 600`)

	s.now = 24*3600 + 121
	s.shows("/api/v1/jobs?state=silent", `"job":"j"`, `"total_seconds":120`)
	s.shows("/metrics", `state="silent"} 1`)

	s.send(s.attempt("j", s.now, 5, 8))
	s.now += 50
	s.shows("/api/v1/jobs", `"state":"unfinished"`, `"recovery":86401`, `"lost_progress":50`)
	s.shows("/api/v1/jobs/j/disruptions", `"resumed_step":5`)
}

func TestWindowsAndExclusions(t *testing.T) {
	s := newSite(t)
	s.now = 500
	s.send(s.completed("j"))
	for query, want := range map[string]string{
		"":                              `"goodput_percent":80,`,
		fmt.Sprint("to=", s.start+40):   `"goodput_percent":50,`,
		fmt.Sprint("from=", s.start+40): `"goodput_percent":100,`,
		fmt.Sprint("at=", s.start+50):   `"state":"unfinished"`,
		"accelerators=36&price=2":       `"total_cost":2,`,
		"ideal_step_time=8s":            `"max_step_deviation_seconds":2,`,
		fmt.Sprintf("exclude=%d/%d&exclude=%d/%d", s.start, s.start+5, s.start+5, s.start+20): `"excluded_seconds":20,"goodput_percent":100,`,
	} {
		s.shows("/api/v1/jobs/j?"+query, want)
	}
	for _, query := range []string{"from=yesterday", "form=2026-01-01", "to=2026-01-01&from=2026-02-01", "exclude=2026-01-01", "stall_after=soon", "price=-1", "price=NaN"} {
		s.require(http.StatusBadRequest, query[:2], "GET /api/v1/jobs/j?"+query, "")
	}
	s.require(http.StatusNotFound, "no events up to", "GET /api/v1/jobs/j?at=2001-01-01", "")
	s.require(http.StatusNotFound, "no such job", "GET /api/v1/jobs/other", "")
}

func TestPagesOfAListAddUp(t *testing.T) {
	s := newSite(t)
	s.now = 500
	for i := range 7 {
		job := fmt.Sprint("job ", i)
		s.send(s.completed(job) + s.line(job, 1, `"type": "labels", "labels": {"team": "first"}`) + s.line(job, 2, fmt.Sprintf(`"type": "labels", "labels": {"team": "t%d"}`, i%2)))
	}
	type item struct {
		Job, Category string
		Step          int
	}
	collect := func(path, cursor string) (all []item) {
		for next := ""; ; {
			page := get[struct {
				Jobs, Spans, Steps []item
				Next               string
			}](s, path+next)
			all = slices.Concat(all, page.Jobs, page.Spans, page.Steps)
			if page.Next == "" {
				return all
			}
			next = "&" + cursor + "=" + url.QueryEscape(page.Next)
		}
	}
	if got := collect("/api/v1/jobs?limit=2&label=team%3Dt0", "after"); !slices.Equal(got, []item{{Job: "job 0"}, {Job: "job 2"}, {Job: "job 4"}, {Job: "job 6"}}) {
		t.Errorf("jobs: %v", got)
	}
	if got := collect("/api/v1/jobs/job%201/timeline?limit=1", "from"); !slices.Equal(got, []item{{Category: "training_prep"}, {Category: "productive"}}) {
		t.Errorf("spans: %v", got)
	}
	if got := collect("/api/v1/jobs/job%201/steps?limit=3", "from"); len(got) != 7 || got[6].Step != 6 {
		t.Errorf("steps: %v", got)
	}
}

func TestAnyNameCanBeAskedForAndDeleted(t *testing.T) {
	s := newSite(t)
	s.now = 500
	for _, name := range []string{"a/b", "a/events", "100% ?#+", "作业", `"\`} {
		path := "/api/v1/jobs/" + url.PathEscape(name)
		s.send(s.completed(name))
		s.shows(path, `"total_seconds":100`)
		s.shows("/jobs/"+url.PathEscape(name), "80.0%")
		s.requireStatus(http.StatusNoContent, "DELETE "+path, "", asAdmin)
		s.requireStatus(http.StatusNotFound, "GET "+path, "")
		s.send(s.attempt(name, 490, 0, 0))
		s.shows(path, `"total_seconds":20,`)
	}
}

func TestRetention(t *testing.T) {
	for retention, status := range map[time.Duration]int{0: http.StatusOK, 3 * time.Hour: http.StatusOK, time.Hour: http.StatusNotFound} {
		s := newSite(t, func(o *server.Options) { o.Retention = retention })
		s.send(s.completed("j"))
		s.now = 7200
		s.server.Upkeep(t.Context())
		s.requireStatus(status, "GET /api/v1/jobs/j", "")
	}
}

func TestSeriesAreBoundedAndAgeOut(t *testing.T) {
	s := newSite(t)
	s.now = 130
	for i := range 5 {
		s.send(s.completed(fmt.Sprint(i)) + s.line(fmt.Sprint(i), 0, `"type": "labels", "labels": {"team": "a\"b", "run_id": "unbounded"}`))
	}
	const labels = `job_name="4",team="a\"b",cluster="",accelerator_type=""`
	s.shows("/metrics", "chiphours_omitted_jobs 2", "chiphours_job_goodput_ratio{"+labels+"} 0.8\n", "chiphours_job_window_goodput_ratio{"+labels+`,window="1m"} 1`+"\n")
	s.now = 100 + 3601
	if scrape := s.call("GET /metrics", "").Body.String(); strings.Contains(scrape, "job_name=") {
		t.Errorf("jobs that ended long ago are exported:\n%s", scrape)
	}
	s.shows("/api/v1/jobs", `"job":"4"`)
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	s := newSite(t)
	s.now = 500
	paths := get[struct{ Paths map[string]map[string]any }](s, "/api/v1/openapi.json").Paths
	if len(paths) < 7 {
		t.Errorf("only %d paths", len(paths))
	}
	for path, operations := range paths {
		for method := range operations {
			s.send(s.completed("j"))
			if answer := s.call(strings.ToUpper(method)+" "+strings.ReplaceAll(path, "{job}", "j"), s.completed("j"), asAdmin); answer.Code/100 != 2 {
				t.Errorf("%s %s: %d", method, path, answer.Code)
			}
		}
	}
}
