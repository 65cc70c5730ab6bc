package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"chiphours/bench/must"
	"chiphours/internal/router/replay"
	"chiphours/internal/router/schedule"
)

const (
	// engineSpeed slows the model, so that a small machine can carry many fleets at once.
	engineSpeed = 0.25
	cacheTokens = 300_000
	// The engines' steps are completed at every tick, and the tokens after the first are sent in batches.
	tick       = 20 * time.Millisecond
	batchEvery = 2 * time.Second

	textChunk = `data: {"choices":[{"index":0,"text":" a"}]}` + "\n\n"
	lastChunk = `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,` +
		`"prompt_tokens_details":{"cached_tokens":%d}}}` + "\n\ndata: [DONE]\n\n"
)

// promptFor spells out the i-th request of a trace. Equal blocks are equal text, and its number comes last.
func promptFor(trace []replay.Request, i int) []byte {
	const blockBytes = replay.BlockTokens * schedule.BytesPerToken
	text := make([]byte, 0, (len(trace[i].Prefix)+1)*blockBytes)
	for _, id := range trace[i].Prefix {
		text = append(text, strings.Repeat(fmt.Sprintf("%-8d", id), blockBytes/8)...)
	}
	return fmt.Appendf(text[:trace[i].Prompt*schedule.BytesPerToken], "#%d#", i)
}

// fleet serves replay's model of a replica, with its prefix cache, in real time.
type fleet struct {
	trace   []replay.Request
	began   time.Time
	mutex   sync.Mutex
	engines []*replay.Engine
	urls    []string
}

func startFleet(trace []replay.Request, size int) *fleet {
	f := &fleet{trace: trace, began: time.Now()}
	for range size {
		engine := replay.NewEngine(engineSpeed, cacheTokens)
		mux := http.NewServeMux()
		mux.HandleFunc("POST /v1/completions", func(w http.ResponseWriter, r *http.Request) { f.complete(engine, w, r) })
		mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
			f.mutex.Lock()
			running, waiting := engine.Load()
			f.mutex.Unlock()
			fmt.Fprintf(w, "vllm:num_requests_running %d\nvllm:num_requests_waiting %d\n", running, waiting)
		})
		mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"data":[{"id":"m"}],"model_path":"m","served_model_name":"m"}`)
		})
		listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
		go func() { must.Succeed(http.Serve(listener, mux)) }()
		f.engines = append(f.engines, engine)
		f.urls = append(f.urls, "http://"+listener.Addr().String())
	}
	return f
}

func (f *fleet) advance() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, engine := range f.engines {
		engine.Advance(time.Since(f.began))
	}
}

func (f *fleet) complete(engine *replay.Engine, w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	number := bytes.Split(body.Bytes(), []byte("#"))[1]
	s := &replay.Sequence{Request: &f.trace[must.Get(strconv.Atoi(string(number)))]}
	written := make(chan int, s.Output)
	var sentAt schedule.Time
	s.OnToken = func(now schedule.Time) {
		if s.Written == 1 || s.Written == s.Output || now-sentAt >= batchEvery {
			sentAt = now
			written <- s.Written
		}
	}
	f.mutex.Lock()
	now := time.Since(f.began)
	engine.Advance(now)
	engine.Add(s, now)
	f.mutex.Unlock()

	w.Header().Set("Content-Type", "text/event-stream")
	for sent := 0; sent < s.Output; {
		w.(http.Flusher).Flush()
		count := <-written
		_, _ = io.WriteString(w, strings.Repeat(textChunk, count-sent)) // a client may have given up
		sent = count
	}
	fmt.Fprintf(w, lastChunk, s.Prompt, s.Output, s.Cached)
}
