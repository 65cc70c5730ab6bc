package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"chiphours/bench/must"
)

const (
	// prefillPerByte makes a prompt of 2 kB take 40 ms.
	prefillPerByte = 20 * time.Microsecond
	tokenEvery     = 20 * time.Millisecond
	chunk          = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1767225600,"model":"m",` +
		`"choices":[{"index":0,"delta":{"content":" token"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
)

// backend is a simulated replica. It prefills one prompt at a time, in order, and then paces the tokens.
type backend struct {
	// slowness is zero for one that answers at once.
	slowness time.Duration
	mutex    sync.Mutex
	freeAt   time.Time
}

func startBackends(slowness ...time.Duration) (urls []string) {
	for _, factor := range slowness {
		listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
		go func() { must.Succeed(http.Serve(listener, &backend{slowness: factor})) }()
		urls = append(urls, "http://"+listener.Addr().String())
	}
	return urls
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	tokens, _ := strconv.Atoi(r.Header.Get("X-Tokens"))
	if tokens == 0 {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"data":[{"id":"m"}],"choices":[{"message":{"content":"token"}}],"usage":{"prompt_tokens":500,"completion_tokens":1}}`)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.(http.Flusher).Flush()
	b.mutex.Lock()
	next := time.Now().Add(max(time.Until(b.freeAt), 0) + time.Duration(size)*prefillPerByte*b.slowness)
	b.freeAt = next
	b.mutex.Unlock()
	for range tokens {
		time.Sleep(time.Until(next))
		fmt.Fprint(w, chunk)
		w.(http.Flusher).Flush()
		next = next.Add(tokenEvery * max(b.slowness, 1))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
