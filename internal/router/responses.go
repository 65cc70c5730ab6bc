package router

import (
	"net/http"
	"regexp"
	"sync"

	"chiphours/internal/router/wire"
)

// responseID is all that may stand in the path to a replica, where a slash or two dots could lead to another route.
var responseID = regexp.MustCompile(`^\w[\w.:=-]{0,255}$`)

var errNoResponse = &wire.Error{
	Status: http.StatusNotFound, Code: "not_found", Message: "that is no id of a response of yours",
}

// seek makes the request go to the replica that has stored a response. If that is not known, each is asked in turn.
// It returns the engine's id for the client's, unless the response is another tenant's.
func (x *exchange) seek(id string) (engines string, isOwn bool) {
	x.stored = id
	x.owner = x.responses.owner(id)
	if !x.admission.hasTenants() {
		return id, true
	}
	_, all := x.tenantsKeys(x.inbound)
	return unseal(id, all)
}

// sealIDs keeps the engine's ids of responses from a tenant.
func (x *exchange) sealIDs(response *http.Response) {
	if x.route.api != wire.Responses || !x.admission.hasTenants() {
		return
	}
	sent, _ := x.tenantsKeys(x.inbound)
	response.Body = wire.WithIDs(response.Body, func(id string) string { return seal(id, sent) })
	delete(response.Header, "Content-Length")
}

// maxResponses is how many are remembered at least, and half of how many at most.
const maxResponses = 200_000

// responseOwners says which replica has stored each recent response, which saves asking them all.
// Its zero value is ready for use.
type responseOwners struct {
	sync.Mutex
	recent, old map[string]*replica
}

func (o *responseOwners) remember(id string, owner *replica) {
	o.Lock()
	defer o.Unlock()
	if o.recent == nil || len(o.recent) >= maxResponses {
		o.recent, o.old = map[string]*replica{}, o.recent
	}
	o.recent[id] = owner
}

func (o *responseOwners) owner(id string) *replica {
	o.Lock()
	defer o.Unlock()
	if owner := o.recent[id]; owner != nil {
		return owner
	}
	return o.old[id]
}
