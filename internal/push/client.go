package push

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/klauspost/compress/gzip"

	"chiphours/internal/textio"
)

// Client talks to one server.
type Client struct {
	url, token string
	http       *http.Client
	versions   versions
}

const (
	requestTimeout = time.Minute
	maxAnswerBytes = 8 << 20
	firstPause     = 100 * time.Millisecond
	longestPause   = 30 * time.Second
)

// NewClient takes the server's address, and its write token if it has one.
func NewClient(server, token string) (*Client, error) {
	base, err := url.Parse(server)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("want a URL such as http://127.0.0.1:9480")
	}
	// A redirect would turn the POST into a GET, whose success is no acknowledgement.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: stay}
	return &Client{url: base.JoinPath("api/v1/events").String(), token: token, http: client, versions: newVersions()}, nil
}

// outageError is a failure that may pass.
type outageError struct {
	error
	retryAfter int
}

// refusalError is the server's objection to what a batch holds.
type refusalError struct{ error }

// rejectionError is the server's answer to any batch, such as to one with a wrong token.
type rejectionError struct{ error }

// IsRejection reports whether sending can only succeed with other settings.
func IsRejection(err error) bool {
	_, is := errors.AsType[rejectionError](err)
	return is
}

// IsOutage reports whether the server may take the same batch later.
func IsOutage(err error) bool {
	_, is := errors.AsType[outageError](err)
	return is
}

// send returns nil once the server has acknowledged the lines. It tries again
// for as long as patience, and calls waiting at the first failure.
func (c *Client) send(ctx context.Context, lines []byte, patience time.Duration, waiting func(error)) error {
	var body bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // the level is valid
	if _, err := zipped.Write(lines); errors.Join(err, zipped.Close()) != nil {
		return errors.New("cannot compress a batch")
	}
	var last error
	try := func() (struct{}, error) {
		first := last == nil
		last = c.post(ctx, body.Bytes())
		down, passing := errors.AsType[outageError](last)
		if !passing || patience == 0 || ctx.Err() != nil {
			return struct{}{}, backoff.Permanent(last)
		}
		if first {
			waiting(last)
		}
		if down.retryAfter > 0 {
			return struct{}{}, backoff.RetryAfter(min(down.retryAfter, int(longestPause.Seconds())))
		}
		return struct{}{}, last
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	pauses.MaxInterval = min(longestPause, patience/4)
	_, _ = backoff.Retry(ctx, try, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience)) // last says why
	return last
}

func (c *Client) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/jsonl")
	request.Header.Set("Content-Encoding", "gzip")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if wrapped, is := errors.AsType[*url.Error](err); is {
		wrapped.URL = textio.WithoutURLSecrets(wrapped.URL)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return rejectionError{err}
	} else if err != nil {
		return outageError{error: err}
	}
	defer response.Body.Close()
	var answer struct {
		Detail string
		receipt
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) // a proxy's answer is no JSON
	c.versions.note(answer.receipt)
	err = fmt.Errorf("the server answered %s %s", response.Status, answer.Detail)
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return outageError{err, seconds}
	case status == http.StatusBadRequest && answer.Detail != "":
		return refusalError{err}
	default:
		return rejectionError{err}
	}
}
