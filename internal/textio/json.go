package textio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	json "github.com/goccy/go-json"
)

// Records is a sequence of JSON texts with their line numbers.
type Records interface {
	Next() bool
	// Bytes is overwritten by Next.
	Bytes() []byte
	Number() int
	Err() error
}

var spreadJSON = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{\s*[\r\n])`)

// NewJSONRecords reads JSON Lines or, if head shows one, an array or a series of indented objects.
func NewJSONRecords(r io.Reader, head []byte) Records {
	if !spreadJSON.Match(head) {
		return NewLines(r)
	}
	return NewJSONObjects(r)
}

// NewJSONObjects yields each outermost object of r, passing over whatever lies between them.
func NewJSONObjects(r io.Reader) Records {
	o := &objects{Scanner: bufio.NewScanner(r), next: 1}
	o.Buffer(make([]byte, firstBufferBytes), MaxLineBytes)
	o.Split(o.split)
	return o
}

// objects only finds where objects end, so that one bad or cut record, or one
// NaN, costs no others, as it would in a streaming decoder.
type objects struct {
	*bufio.Scanner
	number, next int
	// The search for the end of the current object resumes from here.
	offset, depth int
	inString      bool
}

func (o *objects) Next() bool  { return o.Scan() }
func (o *objects) Number() int { return o.number }
func (o *objects) Err() error  { return scanError(o.Scanner.Err(), o.next) }

func (o *objects) split(data []byte, atEOF bool) (int, []byte, error) {
	start := bytes.IndexByte(data, '{')
	if start < 0 {
		o.next += bytes.Count(data, []byte("\n"))
		return len(data), nil, nil
	}
	end := o.findEnd(data[start:])
	if end < 0 && !atEOF {
		return 0, nil, nil
	} else if end < 0 {
		end = len(data) - start
	}
	object := data[start : start+end]
	o.number = o.next + bytes.Count(data[:start], []byte("\n"))
	o.next = o.number + bytes.Count(object, []byte("\n"))
	o.offset = 0
	o.depth = 0
	o.inString = false
	return start + end, object, nil
}

func (o *objects) findEnd(data []byte) int {
	for ; o.offset < len(data); o.offset++ {
		switch c := data[o.offset]; {
		case c == '"':
			o.inString = !o.inString
		case o.inString && c == '\\':
			o.offset++
		case o.inString:
		case c == '{':
			o.depth++
		case c == '}':
			if o.depth--; o.depth == 0 {
				return o.offset + 1
			}
		}
	}
	return -1
}

// ErrNotJSON is the reason given for a record that is cut short or is no JSON.
var ErrNotJSON = errors.New("not valid JSON, or cut short")

var (
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	noCopy            = json.DecodeNoCopyString()
)

// DecodeJSON decodes one record, taking Python's NaN and Infinity for null.
// Strings in v may point into data. Its errors never quote data.
func DecodeJSON(data []byte, v any) error {
	err := json.UnmarshalWithOption(data, v, noCopy)
	if err == nil {
		return nil
	}
	if bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
		finite := stringOrNonFinite.ReplaceAllFunc(data, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return []byte("null")
		})
		if err = json.Unmarshal(finite, v); err == nil {
			return nil
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" && json.Valid(data) {
		return errors.New("field " + wrong.Field + " has the wrong type")
	}
	return ErrNotJSON
}
