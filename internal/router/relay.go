package router

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"chiphours/internal/router/schedule"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/wire"
)

// relay passes one replica's answer on.
type relay struct {
	*exchange
	booking booking
	silence *time.Timer
	// committed says that the request can no longer be moved to another replica if this one hangs.
	committed atomic.Bool
	outcome   schedule.Outcome
	verdict   verdict

	watcher wire.Watcher
	// The first and last output came at these times. The scheduler knows of told chunks of the longest choice, up to toldAt.
	firstAt, lastAt, toldAt time.Time
	told, size              int
	// chunks and events are the watcher's counts when they were last looked at.
	chunks, events int
}

func (x *exchange) begin(replica string, status int, header http.Header) {
	x.dropBody()
	x.entry.Replica, x.entry.Status, x.entry.Outcome = replica, status, outcomeOf(status)
	if x.isOpen {
		return
	}
	copyHeaders(x.writer.Header(), header)
	x.writer.Header()[ReplicaHeader] = []string{replica}
	if header["Content-Type"] == nil {
		x.writer.Header()["Content-Type"] = nil // none is to be guessed
	}
	x.writer.WriteHeader(status)
}

// A stream holds its buffer for as long as it lasts, so the buffer is small.
const bufferBytes = 16 << 10

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// stream sends the headers only once the answer has begun.
func (a *relay) stream(response *http.Response) *failure {
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	a.watcher = wire.Watcher{API: a.route.api, Choices: a.choices, IsStream: mediaType(response.Header) == eventStream}
	piece, readErr := a.readOpening(response, buffer[:])
	if f := a.checkOpening(response, piece, readErr); f != nil {
		return f
	}
	a.commit(response)
	var extended time.Time
	for {
		now := time.Now()
		// Pings and comments are no progress.
		hasMoved := !a.watcher.IsStream || a.watcher.Events > a.events
		if a.events = a.watcher.Events; hasMoved && now.Sub(extended) > a.Timeout/100 || extended.IsZero() {
			extended = now
			a.silence.Reset(a.Timeout)
			_ = a.control.SetWriteDeadline(now.Add(a.Timeout)) // every connection has deadlines
		}
		a.size += len(piece)
		a.noteOutput(now)
		if errors.Is(readErr, io.EOF) {
			// The place is given back before the client has the end, which it may answer with its next request at once.
			a.finish(true)
			a.pool.release(a.booking, a.outcome, a.verdict)
			a.verdict = inconclusive
		}
		_, writeErr := a.writer.Write(piece)
		if writeErr == nil && readErr == nil {
			writeErr = a.control.Flush()
		}
		switch {
		case errors.Is(readErr, io.EOF):
			_ = a.control.SetWriteDeadline(time.Time{})
			return nil
		case writeErr != nil || readErr != nil:
			a.breakOff(writeErr != nil || a.inbound.Context().Err() != nil)
		}
		var n int
		n, readErr = response.Body.Read(buffer[:])
		piece = buffer[:n]
		a.watcher.Write(piece)
	}
}

// commit gives the request to this replica for good, which shows that those before it could have answered too.
func (a *relay) commit(response *http.Response) {
	a.committed.Store(true)
	a.verdict = brokeOff
	if a.stored != "" {
		a.responses.remember(a.stored, a.booking.replica)
	} else if len(a.failures) > 0 {
		a.pool.blame(a.failures)
	}
	a.failures = nil
	if id := a.watcher.ResponseID; id != "" && a.route.infers {
		a.responses.remember(id, a.booking.replica)
	}
	a.begin(a.booking.replica.Name, response.StatusCode, response.Header)
}

// breakOff closes the client's connection, so that it cannot take a part for the whole. It does not return.
func (a *relay) breakOff(clientLeft bool) {
	// Many clients hang up once they have the last event.
	a.finish(false)
	if clientLeft && !a.outcome.Complete && !a.watcher.Failed {
		a.entry.Outcome = slo.Cancelled
		a.outcome.Abandoned = true
		a.verdict = inconclusive
	}
	_ = a.control.Flush() // what did come is the client's
	panic(http.ErrAbortHandler)
}

func (a *relay) noteOutput(now time.Time) {
	w := &a.watcher
	if w.Chunks == a.chunks {
		return
	}
	isFirst := a.chunks == 0
	a.chunks = w.Chunks
	a.lastAt = now
	if isFirst {
		a.firstAt = now
		a.toldAt = now
		a.told = w.Longest
		a.pool.Lock()
		a.booking.FirstToken(a.pool.now())
		a.pool.Unlock()
	} else if now.Sub(a.toldAt) >= schedule.ProgressEvery {
		a.tellProgress()
	}
}

func (a *relay) tellProgress() {
	if a.watcher.Longest > a.told {
		a.pool.Lock()
		defer a.pool.Unlock()
		a.booking.Progress(a.watcher.Longest-a.told, a.lastAt.Sub(a.toldAt), a.pool.now())
		a.told = a.watcher.Longest
		a.toldAt = a.lastAt
	}
}

// finish works out the answer's figures. whole says that its body was read to the end.
func (a *relay) finish(whole bool) {
	w := &a.watcher
	e := &a.entry
	if whole {
		w.Close()
	}
	a.tellProgress()
	e.CachedTokens = w.Cached
	tokens := w.OutputTokens
	if e.TokensEstimated = w.PromptTokens == 0; !e.TokensEstimated {
		e.PromptTokens = &w.PromptTokens
	}
	if tokens == 0 && w.IsStream || !w.Ended { // the usage of a stream that was cut is of its beginning
		tokens = max(tokens, w.Chunks)
		e.TokensEstimated = true
	}
	if tokens > 0 || !e.TokensEstimated {
		e.OutputTokens = &tokens
	}
	if !a.firstAt.IsZero() {
		a.measureStream(tokens * w.Longest / w.Chunks)
	} else if e.OutputTokens == nil {
		tokens = a.size / schedule.BytesPerToken
	}
	if a.outcome = (schedule.Outcome{Complete: w.Ended && !w.Failed, OutputTokens: tokens / a.choices}); a.outcome.Complete {
		a.verdict = served
		a.outcome.PromptTokens = w.PromptTokens
		a.outcome.Cached = w.Cached
		a.outcome.MayOmitZero = w.API == wire.Chat && a.route.hasPrompt
		return
	}
	e.Outcome = slo.Failed
	if w.Failed && w.Status < http.StatusInternalServerError { // the engine says that the request is at fault
		a.verdict = inconclusive
	}
}

// measureStream takes the tokens of the longest choice.
func (a *relay) measureStream(tokens int) {
	var tpot time.Duration
	if tokens > 1 {
		tpot = a.lastAt.Sub(a.firstAt) / time.Duration(tokens-1)
	}
	// In a stream that did not end, the next token had taken this long at least.
	if withNext := time.Since(a.firstAt) / time.Duration(max(tokens, 1)); !a.watcher.Ended && withNext > tpot {
		tpot = withNext
		a.pool.Lock()
		a.booking.Progress(1, time.Since(a.lastAt), a.pool.now())
		a.pool.Unlock()
	}
	a.entry.TTFTMS = slo.Milliseconds(a.firstAt.Sub(a.entry.Time))
	if tpot > 0 {
		a.entry.TPOTMS = slo.Milliseconds(tpot)
	}
}
