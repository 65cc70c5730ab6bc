package server_test

import (
	"net/http"
	"strings"
	"testing"

	"chiphours/internal/server"
)

func guarded(t *testing.T) *site {
	return newSite(t, func(o *server.Options) { o.Access = server.Access{ReadToken: "reader", WriteToken: "writer"} })
}

func TestEachTokenOpensOnlyItsSide(t *testing.T) {
	s := guarded(t)
	s.now = 500
	for _, line := range []string{ingest, "GET /", "GET /jobs/j", "GET /metrics", "GET /api/v1/jobs", "GET /api/v1/jobs/j/events", "GET /api/v1/openapi.json", "DELETE /api/v1/jobs/j"} {
		right, wrong := "writer", "reader"
		if strings.HasPrefix(line, "GET") {
			right, wrong = wrong, right
		}
		s.require(http.StatusUnauthorized, "Bearer", line, "")
		s.require(http.StatusUnauthorized, "Bearer", line, "", "Authorization: Bearer guess")
		s.require(http.StatusForbidden, "token", line, "", "Authorization: Bearer "+wrong)
		if answer := s.call(line, s.completed("j"), "Authorization: bearer "+right); answer.Code/100 != 2 {
			t.Errorf("%s: %d with the right token", line, answer.Code)
		}
	}
	s.shows("/healthz", "ok")
}

func TestASignInReadsForAWeekAndNeverWrites(t *testing.T) {
	s := guarded(t)
	const form = "Content-Type: application/x-www-form-urlencoded"
	s.require(http.StatusUnauthorized, `name="token"`, "GET /jobs/j", "", "Accept: text/html")
	s.require(http.StatusUnauthorized, "not this server", "POST /sign-in", "token=writer", form)
	var cookie string
	for next, want := range map[string]string{"/jobs/a%252Fb": "/jobs/a%2Fb", "/%3Fby%3Dteam": "/?by=team", "//example.com/": "/", "https://example.com/jobs/j": "/jobs/j"} {
		answer := s.require(http.StatusSeeOther, "", "POST /sign-in", "token=reader&next="+next, form)
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("%s leads to %s", next, got)
		}
		cookie, _, _ = strings.Cut("Cookie: "+answer.Header().Get("Set-Cookie"), ";")
	}
	s.require(http.StatusOK, "No jobs yet", "GET /", "", cookie)
	s.require(http.StatusUnauthorized, "", ingest, s.completed("j"), cookie)
	s.require(http.StatusUnauthorized, "", "GET /", "", strings.Replace(cookie, "=", "=9", 1))
	s.now = 8 * 24 * 3600
	s.require(http.StatusUnauthorized, "", "GET /", "", cookie)
}

func TestAWebPageCannotUseAnOpenServer(t *testing.T) {
	s := newSite(t)
	s.require(http.StatusForbidden, "", ingest, s.completed("j"), "Sec-Fetch-Site: cross-site")
	s.require(http.StatusForbidden, "localhost", "GET /api/v1/jobs", "", "Host: example.com")
	s.require(http.StatusOK, `"jobs":[]`, "GET /api/v1/jobs", "", "Host: [::1]:9480")
}
