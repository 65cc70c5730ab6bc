package wire

import (
	"bytes"
	"io"
	"mime/multipart"

	"github.com/go-json-experiment/json/jsontext"
)

// WithField returns a copy of a body that ParseRequest has taken, in which only the value of one field differs.
func WithField(body []byte, field, text string) []byte {
	d := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	renamed := make([]byte, 0, len(body)+len(text))
	copied := 0
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() == '"' {
		name, _ := d.ReadToken()
		isField := name.String() == field
		var value jsontext.Value
		if value, err = d.ReadValue(); isField && err == nil {
			end := int(d.InputOffset())
			renamed = append(renamed, body[copied:end-len(value)]...)
			renamed, _ = jsontext.AppendQuote(renamed, text) // it only replaces bad UTF-8
			copied = end
		}
	}
	return append(renamed, body[copied:]...)
}

// WithFirstField adds a field to a body that ParseRequest has taken, without a copy. The new body is head and then rest.
func WithFirstField(body []byte, field, text string) (head, rest []byte) {
	_, rest, _ = bytes.Cut(body, []byte("{"))
	head, _ = jsontext.AppendQuote([]byte("{"), field) // it only replaces bad UTF-8
	head, _ = jsontext.AppendQuote(append(head, ':'), text)
	if bytes.TrimSpace(rest)[0] != '}' {
		head = append(head, ',')
	}
	return head, rest
}

// FormWithModel replaces the model in a form that ParseForm has taken.
func FormWithModel(body []byte, boundary, model string) ([]byte, error) {
	renamed := bytes.NewBuffer(make([]byte, 0, len(body)+len(model)))
	writer := multipart.NewWriter(renamed)
	if writer.SetBoundary(boundary) != nil {
		return nil, errNotForm
	}
	// The form has been read once, and writes to memory do not fail.
	_ = eachPart(body, boundary, func(part *multipart.Part) error {
		to, _ := writer.CreatePart(part.Header)
		if part.FormName() == "model" {
			_, _ = io.WriteString(to, model)
		} else {
			_, _ = io.Copy(to, part)
		}
		return nil
	})
	_ = writer.Close()
	return renamed.Bytes(), nil
}
