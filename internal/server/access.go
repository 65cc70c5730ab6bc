package server

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/textio"
	"chiphours/internal/web"
)

// Access says who may do what. No token gives another's rights: training jobs need not read or delete one another.
type Access struct {
	// If one of these is empty, that side is open.
	ReadToken, WriteToken string
	// AdminToken allows deleting. If it is empty, nobody may.
	AdminToken string
	// AnyHost answers requests that have no token under any host name. Otherwise
	// only localhost and addresses are, so that a web page cannot reach a server
	// on loopback by pointing a name of its own at it.
	AnyHost bool
}

const (
	signInPath  = "/sign-in"
	cookieName  = "chiphours_session"
	sessionLife = 7 * 24 * time.Hour
)

// session is a cookie's value. It holds no token, and any server with the same one accepts it.
func (a Access) session(expires int64) string {
	text := strconv.FormatInt(expires, 10)
	mac := hmac.New(sha256.New, []byte(a.ReadToken))
	mac.Write([]byte("session until " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s *Server) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return false
	}
	text, _, _ := strings.Cut(cookie.Value, ".")
	expires, _ := strconv.ParseInt(text, 10, 64)
	return expires > s.fleet.Now().Unix() && web.SameSecret(cookie.Value, s.Access.session(expires))
}

// refusal is nil if the request may go on.
func (s *Server) refusal(r *http.Request) *problem {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	needed := s.Access.WriteToken
	side := "write"
	if reads {
		needed = s.Access.ReadToken
		side = "read"
	}
	given := web.BearerToken(r)
	switch {
	case r.Method == http.MethodDelete:
		return s.refusalToDelete(r)
	case r.URL.Path == healthPath || r.URL.Path == readyPath || r.URL.Path == signInPath || r.URL.Path == signOutPath:
	case needed == "" && !s.Access.AnyHost && !web.IsLocalName(r.Host):
		return newProblem(http.StatusForbidden, "without a token, the server answers only at localhost or its address; set tokens, or --allow-unauthenticated")
	case needed == "" || web.SameSecret(given, needed) || reads && s.signedIn(r):
	case s.Access.knows(given):
		return newProblem(http.StatusForbidden, "this needs the "+side+" token")
	default:
		return newProblem(http.StatusUnauthorized, "send the "+side+" token as Authorization: Bearer TOKEN")
	}
	return nil
}

// knows reports whether a token is any of the server's.
func (a Access) knows(token string) bool {
	matches := func(own string) bool { return own != "" && web.SameSecret(token, own) }
	return slices.ContainsFunc([]string{a.ReadToken, a.WriteToken, a.AdminToken}, matches)
}

func (s *Server) refusalToDelete(r *http.Request) (p *problem) {
	switch given := web.BearerToken(r); {
	case s.Access.AdminToken == "":
		p = newProblem(http.StatusForbidden, "deleting needs the admin token, and this server has none; start it with --admin-token")
	case web.SameSecret(given, s.Access.AdminToken):
		return nil
	case s.Access.knows(given):
		p = newProblem(http.StatusForbidden, "this needs the admin token")
	default:
		p = newProblem(http.StatusUnauthorized, "send the admin token as Authorization: Bearer TOKEN")
	}
	s.Log.Warn("refused to delete", "path", textio.Clip(r.URL.Path, 2*textio.MaxNameBytes), "from", r.RemoteAddr)
	return p
}

// isSecret takes a parameter as NAME=VALUE.
func isSecret(pair string) bool { return textio.WithoutURLSecrets("?"+pair) != "?"+pair }

// returnAddress is where a sign-in leads. It is written into the page, so it lacks any token that the request tried.
func returnAddress(asked *url.URL) string {
	pairs := slices.DeleteFunc(strings.Split(asked.RawQuery, "&"), isSecret)
	return (&url.URL{Path: asked.Path, RawPath: asked.RawPath, RawQuery: strings.Join(pairs, "&")}).String()
}

// guard comes before every route.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set(web.VersionHeader, s.Version)
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Cache-Control", "no-store")
		switch p := s.refusal(r); {
		case p == nil:
			// A database that has stopped answering must not hold requests for ever.
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			next.ServeHTTP(w, r.WithContext(ctx))
		case p.Status == http.StatusUnauthorized && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
			s.signInPage(w, returnAddress(r.URL), false)
		default:
			p.write(w)
		}
	}))
}

const maxFormBytes = 16 << 10

// localPage matches no path that a browser would take for another host.
var localPage = regexp.MustCompile(`^/($|[a-z])`)

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	next := "/"
	if wanted, err := url.Parse(r.PostFormValue("next")); err == nil && localPage.MatchString(wanted.Path) {
		next = returnAddress(wanted)
	}
	if s.Access.ReadToken == "" || !web.SameSecret(r.PostFormValue("token"), s.Access.ReadToken) {
		s.Log.Warn("a sign-in failed", "from", r.RemoteAddr)
		s.signInPage(w, next, true)
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: s.Access.session(s.fleet.Now().Add(sessionLife).Unix()), Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	w.Header().Set("Location", next)
	w.WriteHeader(http.StatusSeeOther)
}
