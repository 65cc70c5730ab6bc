package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const browser = "Accept: text/html"

func TestAJobsPageTakesAPeriodACountAndAPrice(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("j") + s.line("j", 0, `"type": "labels", "labels": {"team": "=ads"}`))
	s.now = 200
	s.shows("/jobs/j?accelerators=3600&price=2", "3,600 accelerators", ">200.00<", `name="accelerators" min="1" value="3600"`)
	s.shows("/jobs/j?accelerators=&price=", "8 accelerators")
	s.shows(fmt.Sprint("/jobs/j?format=json&from=", s.start+20), `"total_seconds": 80,`)
	s.shows("/jobs/j?format=csv", ",labels.team\n", ",'=ads\n")
	for text, mentions := range map[string]string{
		"accelerators=-1": "not a count", "accelerators=1.5": "not a count", "price=2,50": "not a price", "price=NaN": "not a price",
		"format=xml": "html, csv or json", "period=soon": "last-month",
	} {
		s.require(http.StatusBadRequest, mentions, "GET /jobs/j?"+text, "")
	}
}

func TestEveryPageHasAPeriodThatItsLinksKeep(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("j"))
	for _, path := range []string{"/", "/jobs/j", "/workers", "/jobs/j/workers", "/placement"} {
		s.shows(path+"?period=7d&zoom=1/2&jobs.sort=job",
			`href="/placement?period=7d"`, `aria-current="true">7 days`, `href="`+path+`?jobs.sort=job&amp;period=last-month"`)
		s.shows(path+"?from=2026-04-01&through=2026-04-30", `aria-current="true">April 2026`, `name="through" value="2026-04-30"`)
		s.require(http.StatusBadRequest, "All time", "GET "+path+"?from=soon", "")
	}
}

func TestABrowserThatIsLostIsLedBack(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/nowhere", "/jobs/nobody", "/jobs/"} {
		s.require(http.StatusNotFound, `<a href="/workers">Workers</a>`, "GET "+path, "", browser)
	}
	s.requireStatus(http.StatusMethodNotAllowed, "GET /api/v1/events", "")
}

func TestSigningOutDropsTheCookie(t *testing.T) {
	s := guarded(t)
	s.require(http.StatusOK, `action="/sign-out"`, "GET /", "", "Authorization: Bearer reader")
	cookies := s.requireStatus(http.StatusSeeOther, "POST /sign-out", "").Result().Cookies()
	if len(cookies) != 1 || cookies[0].Name != "chiphours_session" || cookies[0].MaxAge >= 0 {
		t.Errorf("the cookies are %v", cookies)
	}
	s.requireStatus(http.StatusForbidden, "POST /sign-out", "", "Sec-Fetch-Site: cross-site")
	if strings.Contains(newSite(t).call("GET /", "").Body.String(), "Sign out") {
		t.Error("a server with no read token offers to sign out")
	}
}

func TestADisruptionCostsTheAcceleratorsThatWereHeldAtTheTime(t *testing.T) {
	s := newSite(t)
	grown := strings.Replace(s.attempt("j", 200, 5, 15), `"accelerators": 8`, `"accelerators": 36`, 1)
	s.send(s.attempt("j", 0, 0, 10) + grown)
	s.now = 400
	// On 8, 50 s of steps are lost and it is down for 80 s. Then 36 start up for 20 s.
	s.shows("/api/v1/jobs/j/disruptions?price=9", `"lost_seconds":150,`, `"lost_accelerator_hours":0.488888889,`, `"lost_cost":4.4,`)
}
