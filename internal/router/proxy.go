package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/wire"
	"chiphours/internal/textio"
)

// ReplicaHeader names the replica that answered.
const ReplicaHeader = "X-Chiphours-Replica"

// statusClientLeft is nginx's, for the log.
const statusClientLeft = 499

// errClientLeft reaches a client that has closed only its sending side. That cannot be told from one that has gone.
var errClientLeft = &wire.Error{
	Status: statusClientLeft, Code: "client_closed", Message: "the client closed the connection, or its own half of it",
}

// exchange is one client's request, through all its attempts.
type exchange struct {
	*Router
	writer  http.ResponseWriter
	control *http.ResponseController
	inbound *http.Request
	demand

	// path and body are what a replica is sent.
	path string
	body []byte
	// salt is the tenant's, if the body has no field for it yet.
	salt    string
	request schedule.Request
	choices int
	pass    pass
	// placedAt is when it went to its last replica.
	placedAt time.Time
	entry    slo.Entry
	// isOpen says that the client has been sent the headers of a stream, and keep-alive comments.
	isOpen bool
}

func (r *Router) proxy(w http.ResponseWriter, inbound *http.Request, to route) {
	r.handling.Add(1)
	defer r.handling.Done()
	x := &exchange{Router: r, writer: w, control: http.NewResponseController(w), inbound: inbound, demand: demand{route: to}, choices: 1}
	_, path, _ := strings.Cut(to.pattern, " ")
	x.entry = slo.Entry{Version: slo.Version, Time: time.Now(), Route: path, Outcome: slo.Failed}
	defer x.record()
	defer x.dropBody()
	x.path = inbound.URL.Path
	x.identify()
	refusal := x.receive()
	if refusal == nil {
		refusal = x.admit()
	}
	if refusal == nil {
		refusal = x.dispatch()
	}
	switch {
	case refusal == nil:
	case inbound.Context().Err() != nil:
		x.entry.Status = statusClientLeft
		x.entry.Outcome = slo.Cancelled
		x.refuse(errClientLeft)
	default:
		x.entry.Status, x.entry.Outcome = refusal.Status, outcomeOf(refusal.Status)
		x.refuse(refusal)
	}
}

func outcomeOf(status int) slo.Outcome {
	switch {
	case status == http.StatusTooManyRequests:
		return slo.Shed
	case status >= http.StatusInternalServerError:
		return slo.Failed
	case status >= http.StatusBadRequest:
		return slo.Rejected
	default:
		return slo.OK
	}
}

func badRequest(message string) *wire.Error {
	return &wire.Error{Status: http.StatusBadRequest, Code: "invalid_request", Message: message}
}

func (x *exchange) receive() *wire.Error {
	if refusal := x.readBody(); refusal != nil {
		return refusal
	}
	if id := x.inbound.PathValue("id"); id != "" {
		engines, isOwn := x.seek(id)
		if !isOwn || !responseID.MatchString(engines) {
			return errNoResponse
		}
		x.path = strings.Replace(x.path, "/responses/"+id, "/responses/"+engines, 1)
		x.request.Unmeasured = true
		return nil
	}
	parsed, err := x.parseBody()
	if err != nil {
		return badRequest(err.Error())
	}
	x.pool.Lock()
	layout := x.pool.policy.Layout
	model, isAlias := x.pool.aliases[parsed.Model]
	x.pool.Unlock()
	if isAlias {
		parsed.Model = model
		if err := x.rename(model); err != nil {
			return badRequest(err.Error())
		}
	}
	x.request = schedule.Request{Model: parsed.Model, Streams: parsed.Stream, Unmeasured: !x.route.hasPrompt}
	salt := x.saltCache(&parsed)
	if x.route.hasPrompt {
		x.request.Tokens, x.request.Blocks = parsed.Tokens, layout.Cut(parsed.Model+salt, parsed.Prompt)
		x.request.IsFollowUp = parsed.IsFollowUp
		x.request.Session = parsed.Session(x.inbound.Header)
	}
	x.entry.Model = textio.Clip(parsed.Model, textio.MaxNameBytes)
	x.entry.Stream = parsed.Stream
	x.entry.PromptTokens = &x.request.Tokens
	x.entry.TokensEstimated = true
	x.choices = parsed.Choices
	if !x.route.hasPrompt {
		x.entry.PromptTokens = nil
	}
	if parsed.Previous != "" && x.route.api == wire.Responses {
		engines, isOwn := x.seek(parsed.Previous)
		if !isOwn {
			return errNoResponse
		}
		if engines != parsed.Previous {
			x.replaceBody(wire.WithField(x.body, "previous_response_id", engines))
		}
	}
	return nil
}

// dispatch chooses afresh for each attempt. It returns nil once a replica's answer has been sent.
func (x *exchange) dispatch() *wire.Error {
	var err error
	for x.inbound.Context().Err() == nil {
		var b booking
		if b, err = x.pool.book(x.inbound.Context(), &x.request, &x.demand, x.firstCheckTime()); err != nil {
			break
		}
		x.entry.Attempts = len(x.failures) + 1
		x.entry.Replica = b.replica.Name
		x.entry.Host = b.replica.host
		x.entry.Model = cmp.Or(b.group.name, x.entry.Model)
		x.placedAt = time.Now()
		x.entry.Accelerators = b.accelerators
		if len(x.failures) == 0 {
			x.entry.PlacementMS = slo.Milliseconds(x.placedAt.Sub(x.entry.Time))
		} else {
			x.metrics.Retries.Inc()
		}
		f := x.attempt(b)
		if f == nil {
			return nil
		}
		x.failures = append(x.failures, *f)
		if x.stored == "" && (len(x.failures) > x.Retries || x.isSettled()) {
			break
		}
	}
	if x.inbound.Context().Err() != nil {
		return errClientLeft
	}
	if x.stored == "" {
		x.pool.giveUp(x.failures)
	}
	if f := x.bestRefusal(); f != nil {
		x.sendHeld(f)
		return nil
	}
	return x.errorFor(err)
}

// firstCheckTime is the longest that a new replica's health and models take to be read.
func (r *Router) firstCheckTime() time.Duration { return 2 * r.CheckTimeout / slowDivisor }

// errorFor takes the error of the last booking, if that failed.
func (x *exchange) errorFor(err error) *wire.Error {
	if shed, isShed := errors.AsType[*schedule.ShedError](err); isShed {
		wait := int(min(math.Ceil((shed.Expected - shed.Limit).Seconds()), 60))
		return &wire.Error{Status: http.StatusTooManyRequests, Code: "slo_unattainable", Message: shed.Error(), RetryAfter: wait}
	}
	if known, isUnknown := errors.AsType[unknownModelError](err); isUnknown {
		names := []string(known[:min(len(known), 20)])
		if x.request.Model == "" {
			return badRequest(fmt.Sprintf("model must be given, since the replicas serve different ones: %q", names))
		}
		message := fmt.Sprintf("no replica serves the model %q; there are %q", x.entry.Model, names)
		return &wire.Error{Status: http.StatusNotFound, Code: "model_not_found", Message: message}
	}
	message := schedule.ErrNoReplica.Error()
	if len(x.failures) > 0 {
		switch last := x.failures[len(x.failures)-1].err; {
		case errors.Is(last, errSilent):
			message = "the replica sent no token for " + x.Timeout.String()
			return &wire.Error{Status: http.StatusGatewayTimeout, Code: "timeout", Message: message}
		case errors.Is(last, errNoAnswer):
			return &wire.Error{Status: http.StatusBadGateway, Code: "bad_answer", Message: last.Error()}
		}
		message = fmt.Sprintf("no replica answered; %d were tried", len(x.failures))
	}
	return &wire.Error{Status: http.StatusServiceUnavailable, Code: "no_replica", Message: message, RetryAfter: 1}
}

// attempt returns a failure only if the client has none of the answer. It releases the booking, on every path.
func (x *exchange) attempt(b booking) (f *failure) {
	ctx, cancel := context.WithCancelCause(x.inbound.Context())
	defer cancel(nil)
	a := &relay{exchange: x, booking: b, verdict: failed, silence: time.AfterFunc(x.Timeout, func() { cancel(errSilent) })}
	before := x.demand
	unwatch := context.AfterFunc(b.hung, func() {
		mayMove := len(before.failures) < x.Retries && before.owner == nil
		if mayMove && a.awaitMove(ctx, &before) {
			cancel(errSilent)
		}
	})
	defer func() {
		a.silence.Stop()
		unwatch()
		if x.inbound.Context().Err() != nil && !a.outcome.Complete {
			a.outcome.Abandoned = true
			a.verdict = inconclusive
		} else if f != nil && f.fault == lost && context.Cause(ctx) != nil {
			f.err = errSilent
		}
		x.pool.release(b, a.outcome, a.verdict)
	}()
	response, err := x.transport.RoundTrip(x.outbound(ctx, b))
	if failure, isNet := errors.AsType[*net.OpError](err); isNet && failure.Op == "dial" && ctx.Err() == nil {
		x.pool.Lock()
		x.pool.setTrouble(b.replica, failure.Error())
		x.pool.Unlock()
	}
	if err != nil {
		return a.lost(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return a.hold(response)
	}
	x.sealIDs(response)
	return a.stream(response)
}

// awaitMove reports whether, before the answer began, a time came when its replica was down and another was up.
func (a *relay) awaitMove(ctx context.Context, d *demand) bool {
	for ctx.Err() == nil && !a.committed.Load() {
		if a.pool.hasBetter(a.booking, d) {
			return true
		}
		select {
		case <-time.After(a.CheckEvery):
		case <-ctx.Done():
		}
	}
	return false
}

// hopByHop are the headers that concern one connection.
var hopByHop = []string{"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

// copyHeaders leaves out those that allow origins, which is the router's to do.
func copyHeaders(to, from http.Header) {
	for name, values := range from {
		if !slices.Contains(hopByHop, name) && !strings.HasPrefix(name, "Access-Control-") {
			to[name] = values
		}
	}
	for _, list := range from["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			to.Del(strings.TrimSpace(name))
		}
	}
}

func (x *exchange) outbound(ctx context.Context, b booking) *http.Request {
	target := *b.replica.base
	target.Path += x.path
	target.RawQuery = x.inbound.URL.RawQuery
	header := make(http.Header, len(x.inbound.Header)+1)
	copyHeaders(header, x.inbound.Header)
	delete(header, "Accept-Encoding") // a compressed answer could not be watched
	delete(header, "Expect")
	delete(header, "Origin")
	key := x.keyFor(b.keyVariable)
	if key != "" || x.hasKeys() {
		delete(header, "Authorization")
		delete(header, "X-Api-Key")
	}
	if key != "" {
		header["Authorization"] = []string{"Bearer " + key}
		if x.route.api == wire.Messages {
			header["X-Api-Key"] = []string{key}
		}
	}
	head, rest := x.bodyFor(b)
	out := http.Request{Method: x.inbound.Method, URL: &target, Header: header, ContentLength: int64(len(head) + len(rest))}
	if len(x.body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(x.bodyReader(b)), nil }
		out.Body, _ = out.GetBody()
	}
	return out.WithContext(ctx)
}
