package router

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"chiphours/internal/router/upstream"
	"chiphours/internal/router/wire"
)

const (
	// maxBuffered bounds the memory of all the bodies that are held at once, unless --max-body is over a quarter of it.
	maxBuffered = 512 << 20
	bodyTimeout = time.Minute
	// firstRoom is all that a length which is only claimed gets in advance.
	firstRoom = 64 << 10
)

var errBusy = &wire.Error{Status: http.StatusServiceUnavailable, Code: "router_busy", Message: "too many large requests are waiting; try again", RetryAfter: 1}

func (x *exchange) tooLarge() *wire.Error {
	return &wire.Error{Status: http.StatusRequestEntityTooLarge, Code: "request_too_large", Message: fmt.Sprintf("the body is over the limit of %d bytes, which --max-body sets", x.MaxBodyBytes)}
}

// readBody holds the whole body, because it may have to be sent to a second replica.
func (x *exchange) readBody() *wire.Error {
	if x.inbound.ContentLength > x.MaxBodyBytes {
		return x.tooLarge()
	} else if encoding := x.inbound.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return &wire.Error{Status: http.StatusUnsupportedMediaType, Code: "unsupported_encoding", Message: "the body cannot be compressed"}
	}
	_ = x.control.SetReadDeadline(time.Now().Add(bodyTimeout)) // every connection has deadlines
	for {
		if len(x.body) == cap(x.body) && !x.growBody() {
			return errBusy
		}
		n, err := x.inbound.Body.Read(x.body[len(x.body):cap(x.body)])
		switch x.body = x.body[:len(x.body)+n]; {
		case int64(len(x.body)) > x.MaxBodyBytes:
			return x.tooLarge()
		case errors.Is(err, io.EOF):
			_ = x.control.SetReadDeadline(time.Time{})
			return nil
		case err != nil:
			return badRequest("the body was cut short, or took over a minute to arrive")
		}
	}
}

// growBody reports false if the router has no more room. The last byte of room is for seeing the end.
func (x *exchange) growBody() bool {
	size := min(max(4*int64(len(x.body)), 4<<10), x.MaxBodyBytes+1)
	if claimed := x.inbound.ContentLength; claimed >= 0 {
		size = min(max(size, firstRoom), claimed+1)
	}
	more := size - int64(cap(x.body))
	if x.buffered.Add(more) > max(maxBuffered, 4*x.MaxBodyBytes) {
		x.buffered.Add(-more)
		return false
	}
	x.body = append(make([]byte, 0, size), x.body...)
	return true
}

// bodyReader is kept by the transport until the answer ends, so a large one lets go of what it has sent.
// A small one is of the type that the transport sends in one write with the headers.
func (x *exchange) bodyReader(b booking) io.Reader {
	switch head, rest := x.bodyFor(b); {
	case len(head)+len(rest) > upstream.SmallBody:
		return &net.Buffers{head, rest}
	case head != nil:
		return bytes.NewReader(append(head, rest...))
	default:
		return bytes.NewReader(rest)
	}
}

// parseBody reads the model from the query of a request that has no body.
func (x *exchange) parseBody() (wire.Request, error) {
	if x.inbound.Method != http.MethodPost {
		return wire.Request{Model: x.inbound.URL.Query().Get("model"), Choices: 1}, nil
	}
	if boundary := x.formBoundary(); boundary != "" {
		return wire.ParseForm(x.body, boundary)
	}
	return wire.ParseRequest(x.body)
}

func (x *exchange) formBoundary() string {
	if !x.route.isMedia {
		return ""
	}
	return wire.FormBoundary(x.inbound.Header.Get("Content-Type"))
}

// rename puts a model in place of its alias, which a replica would not know.
func (x *exchange) rename(model string) (err error) {
	var renamed []byte
	if boundary := x.formBoundary(); boundary != "" {
		renamed, err = wire.FormWithModel(x.body, boundary, model)
	} else if len(x.body) > 0 {
		renamed = wire.WithField(x.body, "model", model)
	}
	x.replaceBody(renamed)
	return err
}

func (x *exchange) replaceBody(body []byte) {
	x.buffered.Add(int64(cap(body) - cap(x.body)))
	x.body = body
}

func (x *exchange) dropBody() {
	x.buffered.Add(-int64(cap(x.body)))
	x.body = nil
}
