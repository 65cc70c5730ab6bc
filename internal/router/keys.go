package router

import (
	"crypto/sha256"
	"net/http"
	"slices"

	"chiphours/internal/router/tenant"
	"chiphours/internal/router/wire"
	"chiphours/internal/web"
)

// keysOf takes a key as OpenAI's clients send it, as Anthropic's do, or as a browser's password.
func keysOf(request *http.Request) [3]string {
	_, password, _ := request.BasicAuth()
	return [3]string{web.BearerToken(request), request.Header.Get("X-Api-Key"), password}
}

func hasKeyOf(request *http.Request, keys []string) bool {
	for _, given := range keysOf(request) {
		if given != "" && slices.ContainsFunc(keys, func(key string) bool { return web.SameSecret(given, key) }) {
			return true
		}
	}
	return false
}

// tenantsKeys returns the key that a client sent, and all those of its tenant. The clients of --api-key are one tenant.
func (r *Router) tenantsKeys(request *http.Request) (sent tenant.Digest, all []tenant.Digest) {
	if t := r.admission.tenantOf(request); t != nil {
		r.admission.Lock()
		all = t.Keys
		r.admission.Unlock()
	} else {
		for _, key := range r.Keys {
			all = append(all, sha256.Sum256([]byte(key)))
		}
	}
	for _, key := range keysOf(request) {
		if sent = sha256.Sum256([]byte(key)); slices.Contains(all, sent) {
			break
		}
	}
	return sent, all
}

// hasKeys reports whether clients need a key of the router's own.
func (r *Router) hasKeys() bool { return len(r.Keys) > 0 || r.admission.hasTenants() }

// forClients lets in any API key, and any tenant's.
func (r *Router) forClients(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		switch {
		case !r.hasKeys():
			r.serveOpenly(w, request, next)
		case hasKeyOf(request, r.Keys) || r.admission.tenantOf(request) != nil:
			next(w, request)
		default:
			askForKey(w, "send an API key as Authorization: Bearer KEY")
		}
	}
}

// forOperators guards what shows every tenant's use, which a tenant's key therefore does not open.
func (r *Router) forOperators(next http.HandlerFunc) http.HandlerFunc {
	keys := r.Keys
	if r.StatusKey != "" {
		keys = []string{r.StatusKey}
	}
	return func(w http.ResponseWriter, request *http.Request) {
		switch {
		case len(keys) == 0 && !r.hasKeys():
			r.serveOpenly(w, request, next)
		case hasKeyOf(request, keys):
			next(w, request)
		case len(keys) == 0:
			askForKey(w, "with tenants, this needs the router's --status-key")
		default:
			askForKey(w, "send an API key as Authorization: Bearer KEY")
		}
	}
}

func (r *Router) serveOpenly(w http.ResponseWriter, request *http.Request, next http.HandlerFunc) {
	if r.AnyHost || web.IsLocalName(request.Host) {
		next(w, request)
		return
	}
	message := "without a key, the router answers only at localhost or its address; set --api-key, or --allow-unauthenticated"
	(&wire.Error{Status: http.StatusForbidden, Code: "forbidden_host", Message: message}).Write(w)
}

func askForKey(w http.ResponseWriter, message string) {
	w.Header().Set("Www-Authenticate", `Basic realm="chiphours: give any name, and the key as the password"`)
	(&wire.Error{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: message}).Write(w)
}
