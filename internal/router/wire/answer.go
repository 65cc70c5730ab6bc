package wire

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
)

// API is the shape of a route's streamed events.
type API uint8

// The shapes.
const (
	// Chat also covers completions.
	Chat API = iota
	Responses
	Messages
)

// Watcher follows an answer as it passes, in pieces that may be cut anywhere.
type Watcher struct {
	API API
	// IsStream says that the answer is server-sent events.
	IsStream bool
	// Choices is how many must finish; zero is one.
	Choices int

	// Chunks counts the events that held output. A role, a ping or usage alone is none.
	Chunks int
	// Events counts those that were no ping.
	Events int
	// Begun says that a stream has sent output, or shown other work that is the client's to see at once.
	Begun bool
	// Longest counts those of the choice that has most.
	Longest int
	// PromptTokens and OutputTokens are from the usage; zero if there was none.
	PromptTokens, OutputTokens int
	// Cached is how many of the prompt's tokens the engine had in its cache; nil if it did not say.
	Cached *int
	// Ended says that a stream has said that it is complete, and Failed that it has sent an error.
	Ended, Failed bool
	// Status is the HTTP status that a failure stands for.
	Status int
	// ResponseID is that of a stored response.
	ResponseID string

	// held is the start of a stream's line, or else the end of the body so far.
	held      []byte
	hasOutput bool
	afterCR   bool
	closed    bool
	finished  int
	// isPing and mayBeError are of the text that was last scanned.
	isPing, mayBeError bool
	// choice is the event's first index, plus one, and byChoice counts each one's chunks. Both are kept only for several choices.
	choice   int
	byChoice map[int]int
	// These are the parts of a prompt that Anthropic's usage counts apart.
	uncached, cacheRead, cacheWritten int
}

// maxHeld is how much of each end of a longer line or body is looked at.
const maxHeld = 16 << 10

// Write takes the next piece.
func (w *Watcher) Write(piece []byte) {
	if !w.IsStream {
		if w.held == nil && w.API == Responses {
			w.scan(piece[:min(len(piece), maxHeld)])
		}
		w.hold(piece, 0)
		return
	}
	for len(piece) > 0 {
		if w.afterCR && piece[0] == '\n' {
			piece = piece[1:]
		}
		end := bytes.IndexByte(piece, '\n')
		if end < 0 {
			end = len(piece)
		}
		if cr := bytes.IndexByte(piece[:min(end, maxHeld)], '\r'); cr >= 0 {
			end = cr
		}
		w.afterCR = end < len(piece) && piece[end] == '\r'
		if end == len(piece) {
			w.hold(piece, maxHeld)
			return
		}
		line := piece[:end]
		if len(w.held) > 0 {
			w.hold(line, maxHeld)
			line = w.held
		}
		w.line(line)
		piece = piece[end+1:]
		w.held = w.held[:0]
	}
}

// hold keeps the first so many bytes, and the last maxHeld.
func (w *Watcher) hold(piece []byte, first int) {
	if w.held = append(w.held, piece...); len(w.held) > first+2*maxHeld {
		w.held = append(w.held[:first], w.held[len(w.held)-maxHeld:]...)
	}
}

// Close takes in what is left at the end of the body.
// Only its first call does anything.
func (w *Watcher) Close() {
	if w.closed {
		return
	}
	w.closed = true
	if !w.IsStream {
		w.scan(w.held)
		w.checkError(w.held)
		w.Ended = true
		return
	}
	w.line(w.held)
	w.line(nil)
}

func (w *Watcher) line(line []byte) {
	if data, isData := bytes.CutPrefix(line, []byte("data:")); isData {
		w.scan(data)
		w.checkError(data)
		if len(data) < 16 && string(bytes.TrimSpace(data)) == "[DONE]" {
			w.Ended = true
		} else if !w.isPing {
			w.Events++
		}
	} else if len(line) == 0 {
		if w.hasOutput {
			w.countChunk()
		}
		w.hasOutput = false
		w.choice = 0
	} else if data, isError := bytes.CutPrefix(line, []byte("error:")); isError { // llama.cpp's own
		w.fail(statusOf(data))
	}
}

// fail keeps the status of the first failure.
func (w *Watcher) fail(status int) {
	w.Failed = true
	w.Status = cmp.Or(w.Status, status)
}

// checkError decodes what a scan has made suspect, since the word may be a client's own, in its tools or metadata.
func (w *Watcher) checkError(data []byte) {
	if !w.mayBeError {
		return
	}
	if status, isError := errorIn(data); isError {
		w.fail(status)
	}
}

func (w *Watcher) countChunk() {
	w.Chunks++
	w.Begun = true
	if w.choice == 0 {
		w.Longest = max(w.Longest, (w.Chunks-1)/max(w.Choices, 1)+1)
		return
	} else if w.byChoice == nil {
		w.byChoice = map[int]int{}
	}
	w.byChoice[w.choice]++
	w.Longest = max(w.Longest, w.byChoice[w.choice])
}

// scan looks at each key and the start of its value, which is far cheaper than decoding. Inside a string a quote is escaped, so no text can pass for a key.
func (w *Watcher) scan(data []byte) {
	w.isPing = false
	w.mayBeError = false
	for {
		colon := bytes.IndexByte(data, ':')
		if colon < 0 {
			return
		}
		before := bytes.TrimRight(data[:colon], " ")
		if data = data[colon+1:]; len(data) > 0 && data[0] <= ' ' {
			data = bytes.TrimLeft(data, " \t\r\n")
		}
		if n := len(before) - 1; n > 0 && before[n] == '"' && len(data) > 1 {
			w.field(before[bytes.LastIndexByte(before[:n], '"')+1:n], data)
		}
	}
}

func (w *Watcher) field(key, value []byte) {
	isText := value[0] == '"' && value[1] != '"'
	switch string(key) {
	case "content", "reasoning_content", "reasoning", "refusal", "arguments", "name":
		w.hasOutput = w.hasOutput || isText && w.API == Chat
	case "text":
		w.hasOutput = w.hasOutput || isText && w.API != Responses
	case "thinking", "partial_json", "delta":
		w.hasOutput = w.hasOutput || isText
	case "index":
		if w.Choices > 1 && w.choice == 0 {
			w.choice = min(count(value), w.Choices) + 1
		}
	case "finish_reason":
		if reason := string(text(value)); reason == "abort" || reason == "error" { // vLLM and SGLang send these with status 200
			w.fail(http.StatusInternalServerError)
		} else if isText {
			w.finished++
			w.Ended = w.Ended || w.finished >= w.Choices
		}
	case "error":
		w.mayBeError = w.mayBeError || value[0] == '{' || isText
	case "stop": // llama.cpp's /completion
		w.Ended = w.Ended || w.API == Chat && value[0] == 't'
	case "prompt_progress", "token_ids", "output_ids", "audio": // what comes in place of text
		isEmpty := value[0] == 'n' || value[1] == ']'
		w.Begun = w.Begun || w.API == Chat && !isEmpty
	case "type", "object":
		w.kind(text(value))
	case "id":
		if w.API == Responses && w.ResponseID == "" {
			w.ResponseID = string(text(value))
		}
	case "prompt_tokens", "input_tokens", "tokens_evaluated":
		w.countPrompt(&w.uncached, value)
	case "cache_read_input_tokens":
		w.countPrompt(&w.cacheRead, value)
		w.countCached(value)
	case "cached_tokens", "cache_n": // the second is in llama.cpp's timings
		w.countCached(value)
	case "cache_creation_input_tokens":
		w.countPrompt(&w.cacheWritten, value)
	case "completion_tokens", "output_tokens", "tokens_predicted":
		w.OutputTokens = max(w.OutputTokens, count(value))
	}
}

func (w *Watcher) kind(name []byte) {
	switch string(name) {
	case "error", "response.failed", "abort":
		w.mayBeError = true
	case "message_stop", "response.completed", "response.incomplete", "transcript.text.done", "speech.audio.done":
		w.Ended = true
	case "ping", "keepalive":
		w.isPing = true
	default: // a tool that the engine itself runs must not be run twice
		w.Begun = w.Begun || w.API == Responses && bytes.HasSuffix(name, []byte("_call.in_progress"))
	}
}

func (w *Watcher) countPrompt(part *int, value []byte) {
	*part = max(*part, count(value))
	if w.API == Messages {
		w.PromptTokens = w.uncached + w.cacheRead + w.cacheWritten
	} else {
		w.PromptTokens = w.uncached
	}
}

// countCached keeps the largest count, since a stream may begin with a usage of zeros. A null is no count.
func (w *Watcher) countCached(value []byte) {
	if value[0] < '0' || value[0] > '9' {
		return
	}
	if n := count(value); w.Cached == nil || n > *w.Cached {
		w.Cached = new(n)
	}
}

// text is nil for what is no short string.
func text(value []byte) []byte {
	if end := bytes.IndexByte(value[1:min(len(value), 256)], '"'); value[0] == '"' && end > 0 {
		return value[1 : end+1]
	}
	return nil
}

func count(value []byte) int {
	n, _ := strconv.ParseInt(string(value[:len(value)-len(bytes.TrimLeft(value, "0123456789"))]), 10, 32)
	return int(n)
}
