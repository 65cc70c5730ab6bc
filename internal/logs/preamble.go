package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/envelope"
	"chiphours/internal/logs/format/pods"
	"chiphours/internal/logs/format/sacct"
)

// maxPreambleLines allows for a pasted command and a few notices of the program that printed an export.
const maxPreambleLines = 5

// checkPreamble refuses a JSON export that has other text above it. Its lines would be taken for those of a log.
func (f *formats) checkPreamble(text format.Text) error {
	lines := 0
	skipped := 0
	for line := range bytes.Lines(text.Head) {
		opensJSON := line[0] == '{' || bytes.HasPrefix(line, []byte("[{")) || string(bytes.TrimSpace(line)) == "["
		if opensJSON {
			break
		}
		skipped += len(line)
		if lines++; lines > maxPreambleLines {
			return nil
		}
	}
	if len(bytes.TrimSpace(text.Head[:skipped])) == 0 {
		return nil
	}
	text.Head = text.Head[skipped:]
	text.LongHead = text.LongHead[skipped:]
	if !isOneJSONValue(text.LongHead) {
		return nil
	}
	_, isEnvelope, _ := envelope.Detect(text, f.chooseUnwrapped)
	if isEnvelope || pods.Format.Bid(text) == format.Sure || sacct.Detect(text.Head) {
		return fmt.Errorf("it is a JSON export with other text above it; remove all before line %d", lines+1)
	}
	return nil
}

// isOneJSONValue allows for a head that ends within the value, and for the end of a Markdown block after it.
func isOneJSONValue(head []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(head))
	if err := decoder.Decode(new(json.RawMessage)); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	return len(bytes.Trim(head[decoder.InputOffset():], "` \t\r\n")) == 0
}
