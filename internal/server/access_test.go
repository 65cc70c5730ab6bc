package server_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"chiphours/internal/server"
)

func guarded(t *testing.T) *site {
	return newSite(t, func(o *server.Options) {
		o.Access = server.Access{ReadToken: "reader", WriteToken: "writer", AdminToken: "admin"}
	})
}

func TestEachTokenOpensOnlyItsSide(t *testing.T) {
	s := guarded(t)
	s.now = 500
	for _, line := range []string{ingest, "GET /", "GET /jobs/j", "GET /metrics", "GET /api/v1/jobs", "GET /api/v1/jobs/j/events", "GET /api/v1/openapi.json"} {
		right, wrong := "writer", "reader"
		if strings.HasPrefix(line, "GET") {
			right, wrong = wrong, right
		}
		s.require(http.StatusUnauthorized, "Bearer", line, "")
		s.require(http.StatusUnauthorized, "Bearer", line, "", "Authorization: Bearer guess")
		s.require(http.StatusForbidden, "token", line, "", "Authorization: Bearer "+wrong)
		s.require(http.StatusForbidden, "token", line, "", asAdmin)
		if answer := s.call(line, s.completed("j"), "Authorization: bearer "+right); answer.Code/100 != 2 {
			t.Errorf("%s: %d with the right token", line, answer.Code)
		}
	}
	s.shows("/healthz", "ok")
}

func TestOnlyTheAdminTokenDeletes(t *testing.T) {
	const deletion, asWriter = "DELETE /api/v1/jobs/j", "Authorization: Bearer writer"
	for name, test := range map[string]struct {
		access server.Access
		// statuses are by the token that is sent, if any.
		statuses map[string]int
	}{
		"no tokens":        {server.Access{}, map[string]int{"": 403, "admin": 403}},
		"open to any host": {server.Access{AnyHost: true}, map[string]int{"": 403}},
		"no admin token":   {server.Access{ReadToken: "reader", WriteToken: "writer"}, map[string]int{"": 403, "writer": 403}},
		"only that":        {server.Access{AdminToken: "admin"}, map[string]int{"": 401, "admin": 204}},
		"all three": {
			server.Access{ReadToken: "reader", WriteToken: "writer", AdminToken: "admin"},
			map[string]int{"": 401, "guess": 401, "reader": 403, "writer": 403, "admin": 204},
		},
	} {
		for token, status := range test.statuses {
			t.Run(name+"/"+token, func(t *testing.T) {
				var log strings.Builder
				s := newSite(t, func(o *server.Options) {
					o.Access = test.access
					o.Log = slog.New(slog.NewTextHandler(&log, nil))
				})
				s.requireStatus(http.StatusOK, ingest, s.completed("j"), asWriter)
				s.requireStatus(status, deletion, "", "Authorization: Bearer "+token)
				after, logged := http.StatusOK, `"refused to delete" path=/api/v1/jobs/j from=192.0.2.1`
				if status == http.StatusNoContent {
					after, logged = http.StatusNotFound, `"deleted a job" job=j id=id-1 from=192.0.2.1`
				}
				s.requireStatus(after, "GET /api/v1/jobs/j", "", "Authorization: Bearer reader")
				if !strings.Contains(log.String(), logged) {
					t.Errorf("the log has %s", &log)
				}
			})
		}
	}
}

// A sender corrects itself by the key of its segment, so only a job's export may show that key.
func TestTakingASegmentBackNeedsItsKeyAndIsLogged(t *testing.T) {
	var log strings.Builder
	s := newSite(t, func(o *server.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	const key = "known-to-its-sender"
	s.send(strings.ReplaceAll(s.completed("j"), `"type"`, `"segment": "`+key+`", "type"`))
	s.send(s.completed("named"))
	for _, path := range []string{"/", "/jobs/j", "/api/v1/jobs", "/api/v1/readings", "/metrics"} {
		if strings.Contains(s.call("GET "+path, "").Body.String(), key) {
			t.Errorf("%s shows the key", path)
		}
	}
	withdraw := func(key string) {
		s.send(`{"chiphours": 1, "type": "segment", "job": "j", "segment": "` + key + `", "retract": true}`)
	}
	for _, other := range []string{"j", "id-1", "named", "job:named"} {
		withdraw(other)
	}
	s.shows("/api/v1/jobs", `"job":"j"`, `"job":"named"`)
	withdraw(key)
	s.requireStatus(http.StatusNotFound, "GET /api/v1/jobs/j", "")
	if !strings.Contains(log.String(), `"a sender took a segment back" segment=`+key+" from=") {
		t.Errorf("the log has %s", &log)
	}
}

func TestATokenInTheURLIsNotEchoed(t *testing.T) {
	s := guarded(t)
	for _, path := range []string{"/", "/jobs/j", "/api/v1/jobs", "/nowhere"} {
		for _, header := range []string{"Accept: text/html", "Accept: */*", "Authorization: Bearer reader"} {
			if answer := s.call("GET "+path+"?by=team&token=hunter2", "", header); strings.Contains(answer.Body.String(), "hunter2") {
				t.Errorf("%s with %s echoes it", path, header)
			}
		}
	}
	s.require(http.StatusUnauthorized, `value="/?by=team"`, "GET /?by=team&token=hunter2", "", "Accept: text/html")
}

func TestASignInReadsForAWeekAndNeverWrites(t *testing.T) {
	s := guarded(t)
	const form = "Content-Type: application/x-www-form-urlencoded"
	s.require(http.StatusUnauthorized, `name="token"`, "GET /jobs/j", "", "Accept: text/html")
	s.require(http.StatusUnauthorized, "not this server", "POST /sign-in", "token=writer", form)
	var cookie string
	for next, want := range map[string]string{"/jobs/a%252Fb": "/jobs/a%2Fb", "/%3Fby%3Dteam": "/?by=team", "//example.com/": "/", "https://example.com/jobs/j": "/jobs/j"} {
		answer := s.requireStatus(http.StatusSeeOther, "POST /sign-in", "token=reader&next="+next, form)
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("%s leads to %s", next, got)
		}
		cookie, _, _ = strings.Cut("Cookie: "+answer.Header().Get("Set-Cookie"), ";")
	}
	s.require(http.StatusOK, "No jobs yet", "GET /", "", cookie)
	s.requireStatus(http.StatusUnauthorized, ingest, s.completed("j"), cookie)
	s.requireStatus(http.StatusUnauthorized, "GET /", "", strings.Replace(cookie, "=", "=9", 1))
	s.now = 8 * 24 * 3600
	s.requireStatus(http.StatusUnauthorized, "GET /", "", cookie)
}

func TestAWebPageCannotUseAnOpenServer(t *testing.T) {
	s := newSite(t)
	s.requireStatus(http.StatusForbidden, ingest, s.completed("j"), "Sec-Fetch-Site: cross-site")
	s.require(http.StatusForbidden, "localhost", "GET /api/v1/jobs", "", "Host: example.com")
	s.require(http.StatusOK, `"jobs":[]`, "GET /api/v1/jobs", "", "Host: [::1]:9480")
}
