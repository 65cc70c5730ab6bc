package wire

import (
	"bytes"
	"io"
	"regexp"
	"slices"
)

// idMember matches a response's id as a member's value. Inside a string a quote is escaped, so no text can pass for one.
var idMember = regexp.MustCompile(`("(?:id|response_id|previous_response_id)" *: *")(resp_[\w.:=-]{1,128})"`)

// maxMember is more than the length of any such member, with its indentation.
const maxMember = 512

// idReader replaces the ids of responses in an answer, wherever its pieces are cut.
type idReader struct {
	io.ReadCloser
	replace func(id string) string
	// held may be the start of a member, and ready has been replaced in.
	held, ready []byte
	err         error
}

// WithIDs returns an answer of the Responses API with each id of a response replaced. It delays no whole line.
func WithIDs(answer io.ReadCloser, replace func(id string) string) io.ReadCloser {
	return &idReader{ReadCloser: answer, replace: replace}
}

func (r *idReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.ReadCloser.Read(p)
		r.take(p[:n])
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	if len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

func (r *idReader) take(piece []byte) {
	text := slices.Concat(r.held, piece)
	whole := bytes.LastIndexAny(text, ",{}\r\n") + 1
	if r.err != nil || len(text)-whole > maxMember {
		whole = len(text)
	}
	r.held = text[whole:]
	r.ready = text[:whole]
	if !bytes.Contains(r.ready, []byte(`"resp_`)) {
		return
	}
	r.ready = idMember.ReplaceAllFunc(r.ready, func(member []byte) []byte {
		parts := idMember.FindSubmatch(member)
		return []byte(string(parts[1]) + r.replace(string(parts[2])) + `"`)
	})
}
