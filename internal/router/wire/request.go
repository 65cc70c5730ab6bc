// Package wire looks into the requests and answers of OpenAI's and Anthropic's APIs. It changes single fields only.
package wire

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"chiphours/internal/router/schedule"
)

// Request is what routing needs of a body.
type Request struct {
	// Model is empty if the request names none.
	Model  string
	Stream bool
	// Choices is how many answers are interleaved in the one stream.
	Choices int
	// Previous is the response that this one goes on from, which only its own replica has.
	Previous string
	// CacheKey is OpenAI's prompt_cache_key. Prompts that differ in Salt share no cache.
	CacheKey, Salt string
	// HasSalt says that the body has a SaltField, if only a null one.
	HasSalt bool
	// Prompt is the text that the model reads, in the order that it reads it. Tokens is an estimate.
	Prompt []byte
	Tokens int
	// IsFollowUp says that the prompt holds an earlier answer.
	IsFollowUp bool
}

var (
	errNotObject = errors.New("the body must be one valid JSON object")
	errBadModel  = errors.New("model must be a string of up to 1024 bytes")
	decoders     = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

	promptFields = []string{"tools", "instructions", "system", "messages", "input", "prompt", "text", "input_ids"}
)

// SaltField is known to vLLM and SGLang.
const SaltField = "cache_salt"

const maxNameBytes = 1024

// ParseRequest returns errors that are fit for the client.
func ParseRequest(body []byte) (r Request, err error) {
	d := decoders.Get().(*jsontext.Decoder)
	d.Reset(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	defer func() {
		d.Reset(bytes.NewBuffer(nil)) // it must not keep the body
		decoders.Put(d)
	}()
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return r, errNotObject
	}
	var parts [8][]byte
	prompts := 1
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return r, errNotObject
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil {
			return r, errNotObject
		}
		switch end := int(d.InputOffset()); name {
		case "model":
			r.Model = shortString(value)
			if r.Model == "" && value.Kind() != 'n' && string(value) != `""` {
				return r, errBadModel
			}
		case "previous_response_id":
			r.Previous = shortString(value)
		case "prompt_cache_key":
			r.CacheKey = shortString(value)
		case SaltField:
			r.HasSalt = true
			if value.Kind() != 'n' { // SGLang also takes a list
				r.Salt = cmp.Or(shortString(value), string(value))
			}
		case "n":
			r.Choices = count(value)
		case "stream":
			r.Stream = value.Kind() == 't'
		default:
			isFormat := name == "text" && value.Kind() == '{' // in the Responses API
			if i := slices.Index(promptFields, name); i >= 0 && !isFormat {
				parts[i] = body[end-len(value) : end : end]
			}
			if name == "prompt" {
				prompts = countPrompts(value)
			}
		}
	}
	if _, err := d.ReadToken(); err != nil || len(bytes.TrimSpace(body[d.InputOffset():])) > 0 {
		return r, errNotObject
	}
	r.Choices = min(max(r.Choices, 1)*prompts, math.MaxInt32)
	r.Prompt = decodePrompt(d, parts[:])
	r.IsFollowUp = bytes.Contains(r.Prompt, []byte(messageStart+"assistant\n"))
	r.Tokens = len(r.Prompt) / schedule.BytesPerToken
	return r, nil
}

// countPrompts takes a list of texts or of lists for several, and a list of numbers for the tokens of one.
func countPrompts(value jsontext.Value) (n int) {
	if value.Kind() != '[' {
		return 1
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(value[:len(value):len(value)]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := d.ReadToken()
	for ; err == nil && (d.PeekKind() == '"' || d.PeekKind() == '['); n++ {
		err = d.SkipValue()
	}
	return max(n, 1)
}

func shortString(value jsontext.Value) string {
	if value.Kind() != '"' || len(value) > maxNameBytes {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, value) // it only replaces bad UTF-8
	return string(text)
}
