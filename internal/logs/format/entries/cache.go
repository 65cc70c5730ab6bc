package entries

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"chiphours/internal/textio"
)

// The timeline command of ml-goodput-measurement caches a job as one object: its query, every entry's timestamp, and
// then the entries. It is all on one line, so neither the head nor a line need hold an entry.
var (
	cacheHead  = regexp.MustCompile(`^\s*\{\s*"query"\s*:\s*\{[^{}]*"workload_id"`)
	entriesKey = regexp.MustCompile(`"entries"\s*:\s*\[$`)
)

// cachedEntries returns the text of a cache's list of entries, with the same line numbers.
func cachedEntries(cache textio.Text) (textio.Text, error) {
	rest := bufio.NewReader(cache.Reader)
	lines := 0
	var latest []byte
	for !entriesKey.Match(latest) {
		piece, err := rest.ReadSlice('[')
		if errors.Is(err, io.EOF) {
			return cache, errors.New("the timeline's cache is cut short before its entries")
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return cache, err
		}
		lines += bytes.Count(piece, []byte("\n"))
		// The key may lie across two pieces.
		const keyBytes = 64
		latest = append(latest, piece...)
		latest = append(latest[:0], latest[max(len(latest)-keyBytes, 0):]...)
	}
	list := io.MultiReader(bytes.NewReader(bytes.Repeat([]byte("\n"), lines)), rest)
	return textio.Text{Reader: list, File: cache.File, Head: []byte("[{")}, nil
}
