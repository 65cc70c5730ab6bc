package push

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"chiphours/internal/event"
	"chiphours/internal/event/block"
	"chiphours/internal/logs/source"
	"chiphours/internal/outfile"
	"chiphours/internal/segment"
)

// memo is what one server has been told from one file. It lives in the user's cache, and is appended to.
// If it is lost, events are still sent, but earlier ones are not corrected.
type memo struct {
	// path is empty for a file that cannot be read again, such as a pipe.
	path string
	// size is the memo's, and compactSize what that was when it was last rewritten.
	size, compactSize int
}

// record is one line of a memo.
type record struct {
	// Cursor is how far the file had been read.
	Cursor source.Cursor `json:"cursor"`
	// Blocks holds the events that were sent, by the key of their segment.
	Blocks    map[string][]byte `json:"blocks,omitempty"`
	Withdrawn []string          `json:"withdrawn,omitempty"`
}

// memoPath stays the same when a file is renamed in rotation.
func memoPath(server string, file source.File) string {
	cache, err := os.UserCacheDir()
	if err != nil || !file.IsRegular() {
		return ""
	}
	absolute, _ := filepath.Abs(file.Path) // with no working folder, the file could not have been read
	name := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d", server, segment.Unrotated(absolute), file.ID().Inode))
	return filepath.Join(cache, "chiphours", "push", fmt.Sprintf("%x.jsonl", name))
}

// moveTo follows a file that was rotated by copying.
func (m *memo) moveTo(path string) {
	if path != m.path && path != "" {
		_ = os.Rename(m.path, path) // there may be none yet
		m.path = path
	}
}

// load returns the events that were told, by key and normalized. It returns none
// unless the file still holds what it did: what an overwritten file held did happen.
func (m *memo) load(file string) map[string][]event.Event {
	told, cursor := m.read()
	if len(told) > 0 && !cursor.HeldBy(file) {
		_ = os.Remove(m.path) // if it stays, it is passed over again
		m.size = 0
		clear(told)
	}
	m.compactSize = m.size
	return told
}

func (m *memo) read() (told map[string][]event.Event, cursor source.Cursor) {
	told = map[string][]event.Event{}
	data, _ := os.ReadFile(m.path) // there is none at first
	m.size = len(data)
	var decoder block.Decoder
	for line := range bytes.Lines(data) {
		var r record
		if json.Unmarshal(line, &r) != nil {
			continue // a crash cut it short, before its events were sent
		}
		cursor = r.Cursor
		for key, data := range r.Blocks {
			events := told[key]
			if len(data) > 0 {
				events, _ = decoder.Append(events, data) // a damaged block is as good as lost
			}
			told[key] = events
		}
		for _, key := range r.Withdrawn {
			delete(told, key)
		}
	}
	for key, events := range told {
		told[key] = lastRevisions(event.Normalize(events))
	}
	return told, cursor
}

// compactAfter is how much a memo must have grown, besides doubling, to be rewritten.
const compactAfter = 1 << 20

// add comes before the sending, since the server may store a batch and fail to say so.
func (m *memo) add(r record) error {
	if m.path == "" || len(r.Blocks)+len(r.Withdrawn) == 0 {
		return nil
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(m.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The line ending comes first, so that a line that was cut short spoils no other.
	n, err := file.Write(append([]byte("\n"), line...))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if m.size == 0 {
		m.compactSize = n
	}
	if m.size += n; m.size > 2*m.compactSize+compactAfter {
		return m.compact()
	}
	return nil
}

func (m *memo) compact() error {
	told, cursor := m.read()
	whole := record{Cursor: cursor, Blocks: map[string][]byte{}}
	for key, events := range told {
		whole.note(key, events)
	}
	line, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	m.size = len(line)
	m.compactSize = len(line)
	return outfile.Write(m.path, func(w io.Writer) error {
		_, err := w.Write(line)
		return err
	})
}

// note adds a segment, and those of its events that the memo does not have yet.
func (r *record) note(key string, events []event.Event) {
	if r.Blocks == nil {
		r.Blocks = map[string][]byte{}
	}
	r.Blocks[key] = nil
	if len(events) > 0 {
		r.Blocks[key] = block.Encode(events, nil)
	}
}
