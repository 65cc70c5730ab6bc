package server_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/testenv"
)

// withJobs has run-01 to run-60, one every 1,000 s. Each has 80 s of steps in 100 s, on as many accelerators as its number.
func withJobs(t *testing.T) *site {
	s := newSite(t)
	var lines strings.Builder
	for n := 1; n <= 60; n++ {
		name := fmt.Sprintf("run-%02d", n)
		lines.WriteString(strings.Replace(s.attempt(name, 1000*n, 0, 7), `"accelerators": 8`, fmt.Sprint(`"accelerators": `, n), 1))
		lines.WriteString(s.line(name, 1000*n+100, `"type": "job_end"`))
		if n%20 == 0 {
			lines.WriteString(s.line(name, 1000*n, `"type": "labels", "labels": {"team": "=ads"}`))
		}
	}
	s.send(lines.String())
	s.now = 61_000
	return s
}

var listedName = regexp.MustCompile(`<td class="first"><a href="/jobs/[^"]*">([^<]*)`)

// lists takes the number of rows in the first page's list of jobs, and its first names.
func (s *site) lists(query string, count int, first ...string) {
	s.Helper()
	_, list, _ := strings.Cut(s.requireStatus(http.StatusOK, "GET /?"+query, "").Body.String(), `id="jobs"`)
	var names []string
	for _, match := range listedName.FindAllStringSubmatch(list, -1) {
		names = append(names, match[1])
	}
	if len(names) != count || !slices.Equal(names[:len(first)], first) {
		s.Errorf("%s lists %q, want %d from %q", query, names, count, first)
	}
}

func TestTheServerSearchesSortsAndPagesTheListOfJobs(t *testing.T) {
	s := withJobs(t)
	s.lists("", 25, "run-60", "run-59")
	s.lists("jobs.page=3", 10, "run-10")
	s.lists("jobs.page=4", 0)
	s.lists("jobs.sort=job&jobs.page=2", 25, "run-26")
	s.lists("jobs.sort=end", 25, "run-01")
	s.lists("jobs.search=RUN+team%3D%3Dads", 3, "run-60", "run-40", "run-20")
	s.lists("label=team=%3Dads&jobs.sort=hours", 3, "run-20")
	s.lists(fmt.Sprintf("from=%d&to=%d", s.start+2000, s.start+4000), 2, "run-03", "run-02")
	s.shows("/?jobs.page=2&by=team", "26 to 50 of 60", `href="/?by=team&amp;jobs.page=3#jobs"`, `href="/?by=team&amp;jobs.sort=lost#jobs"`)
	s.shows("/?jobs.search=nothing", "No job matches")
	for _, query := range []string{"jobs.page=0", "jobs.page=401", "jobs.sort=colour", "label=team", "by=day,week", "timezone=Mars"} {
		name, _, _ := strings.Cut(query, "=")
		s.require(http.StatusBadRequest, `class="lead">`+name, "GET /?"+query, "")
	}
}

func TestTheFirstPageIsTheReviewOfAPeriod(t *testing.T) {
	s := withJobs(t)
	s.shows("/?by=team", "60 jobs held 50.83 accelerator-hours", `<a href="/?label=team%3D%3Dads">=ads</a>`, `aria-current="true">team<`)
	s.shows("/?label=team=%3Dads", "3 jobs held 3.33 accelerator-hours", "team==ads ×")
	s.shows("/?by=team&format=csv", "\n'=ads,")

	// Of run-36, this has 20 s of start-up and 30 s of steps.
	period := fmt.Sprintf("from=%d&to=%d", s.start+36_000, s.start+36_050)
	s.shows("/?"+period, "1 job held 0.50 accelerator-hours", "?"+strings.ReplaceAll(period, "&", "&amp;")+`">run-36`)
	s.shows("/?month=2026-04&timezone=%2B02:00&format=json", `"from": "2026-03-31T22:00:00Z"`)
}

func TestTheListOfJobsExportsWithLabels(t *testing.T) {
	s := withJobs(t)
	records, err := csv.NewReader(s.requireStatus(http.StatusOK, "GET /jobs.csv?price=9&jobs.page=2", "").Body).ReadAll()
	testenv.Must(t, err)
	for title, want := range map[string]string{
		"job": "run-60", "allocated_accelerator_hours": "1.666667", "lost_cost": "3", "goodput_percent": "80", "labels.team": "'=ads",
	} {
		if i := slices.Index(records[0], title); i < 0 || len(records) != 61 || records[1][i] != want {
			t.Errorf("%s should be %s in %q, of %d", title, want, records[:2], len(records))
		}
	}
}

func TestAJobWithNoAcceleratorCountIsListedWithItsGoodput(t *testing.T) {
	s := newSite(t)
	s.send(strings.Replace(s.completed("team/a"), `, "accelerators": 8`, "", 1))
	s.now = 200
	s.lists("", 1, "team/a")
	s.shows("/", `data-title="Goodput">80.0%`)
}

func TestThePagesPointOutAHungJob(t *testing.T) {
	s := newSite(t)
	s.follow(s.attempt("stuck", -1000, 0, 8) + s.line("stuck", 0, heartbeat))
	s.follow(s.attempt("fine", -100, 0, 8))
	s.shows("/", "Hung now: 1 job.", `data-title="State">hung<`, `data-title="State">running<`)
	s.shows("/jobs/stuck", "hung: alive, but not stepping")
}
