package wire

import (
	"encoding/json"
	"net/http"
	"strconv"
)

// Error is one of the router's own.
type Error struct {
	Status        int
	Code, Message string
	// RetryAfter is in seconds; zero leaves the header out.
	RetryAfter int
}

// Write sends it in OpenAI's shape. The outer type is the one that Anthropic's clients look for.
func (e *Error) Write(w http.ResponseWriter) {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusUnauthorized:
		kind = "authentication_error"
	case e.Status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case e.Status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	w.Header().Set("Content-Type", "application/json")
	if e.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(e.RetryAfter))
	}
	w.WriteHeader(e.Status)
	_ = json.NewEncoder(w).Encode(map[string]any{ // the client has gone
		"type": "error", "error": map[string]any{"message": e.Message, "type": kind, "param": nil, "code": e.Code},
	})
}
