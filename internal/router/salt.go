package router

import (
	"encoding/hex"
	"net/http"

	"chiphours/internal/router/wire"
)

// An engine answers sooner, and counts cached tokens, when anyone has sent the same opening before. So that one tenant
// cannot test guesses at another's prompts, each gets a secret cache_salt. It comes from a key, so all routers agree.

// saltCache returns the salt of a request's cache: the client's own, unless its tenant is kept apart.
func (x *exchange) saltCache(parsed *wire.Request) string {
	hasCache := x.route.infers && !x.route.isMedia && x.inbound.Method == http.MethodPost
	if !hasCache || !x.admission.hasTenants() || x.admission.sharesCache(x.inbound) {
		return parsed.Salt
	}
	key, all := x.tenantsKeys(x.inbound)
	if len(all) > 0 { // a reload may have just removed its tenant
		key = all[0]
	}
	salt := hex.EncodeToString(macOf(key, "salt", parsed.Salt))
	if parsed.HasSalt {
		x.replaceBody(wire.WithField(x.body, wire.SaltField, salt))
	} else {
		x.salt = salt
	}
	return salt
}

// bodyFor gives the body in pieces. The salt is added only for an engine that knows it, since some refuse unknown fields.
func (x *exchange) bodyFor(b booking) (head, rest []byte) {
	if x.salt == "" || !b.takesSalt {
		return nil, x.body
	}
	return wire.WithFirstField(x.body, wire.SaltField, x.salt)
}
