package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chiphours/internal/logs/format"
	"chiphours/internal/textio"
)

const (
	// headBytes is how much of a file decides its format.
	headBytes = 64 << 10
	// maxZstdWindow admits zstd --long, and bounds the memory that a file can ask for.
	maxZstdWindow = 128 << 20
)

// Each passes the text of every file under the paths to read, in turn. It fails if there is none.
func Each(paths []string, stdin io.Reader, read func(textio.Text) error) error {
	found := Find(paths)
	if err := found.Err(); err != nil {
		return err
	}
	for _, skipped := range found.Skipped {
		if skipped.Faulty {
			return fmt.Errorf("%s: %w", skipped.Path, skipped.Reason)
		}
	}
	if len(found.Files) == 0 {
		return fmt.Errorf("there is no file in %s", strings.Join(paths, ", "))
	}
	for _, f := range found.Files {
		feed := NewFeed(f, stdin, io.Discard)
		text, err := feed.Text()
		if err == nil {
			err = read(text.Text)
		}
		feed.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name(), err)
		}
	}
	return nil
}

// Host returns the name of this machine.
var Host = sync.OnceValue(func() string {
	name, _ := os.Hostname() // paths must do without it
	return name
})

// Text opens the feed's file, and reads its head.
func (f *Feed) Text() (format.Text, error) {
	text := format.Text{Host: Host(), Written: f.lastWritten}
	text.File = f.file.Name()
	if err := f.open(); err != nil {
		return text, err
	}
	room := headBytes
	if f.file.IsRegular() {
		text.Path, _ = filepath.Abs(f.file.Path) // with no working folder, it could not have been opened
		text.Size = f.file.Info.Size()
		room = int(min(text.Size+1, headBytes))
	}
	plain, err := f.decompress(bufio.NewReaderSize(f, room))
	if err != nil {
		return text, err
	}
	text.Compressed = f.compressed
	skipNULs(plain)
	decoded := transform.NewReader(plain, unicode.BOMOverride(transform.Nop))

	head := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
	_, err = io.CopyN(head, decoded, headBytes)
	length := head.Len()
	// A binary file's first line may be all of it.
	for more := err == nil && !IsBinary(head.Bytes()); more; {
		from := head.Len()
		_, err = io.CopyN(head, decoded, bytes.MinRead)
		more = err == nil && !bytes.ContainsAny(head.Bytes()[from:], "\r\n") && head.Len() <= textio.MaxLineBytes+headBytes
	}
	text.LongHead = head.Bytes()
	text.Head = text.LongHead[:length]
	text.Reader = io.MultiReader(bytes.NewReader(text.LongHead), decoded) // which repeats any error
	return text, nil
}

func (f *Feed) decompress(raw *bufio.Reader) (*bufio.Reader, error) {
	magic, _ := raw.Peek(4) // a shorter file is not compressed
	var unzipped io.Reader
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b, 0x08}):
		zipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, textio.ErrCutShort
		}
		unzipped = zipped
	case bytes.HasPrefix(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		zipped, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		unzipped = zipped
		f.decompressor = zipped
	default:
		return raw, nil
	}
	f.compressed = true
	return bufio.NewReaderSize(cutShort{unzipped}, headBytes), nil
}

// leastHole is the fewest NULs that are a hole, and no part of a binary format's header.
const leastHole = 16

// skipNULs passes over the hole that a log begins with when logrotate has truncated it under its writer.
func skipNULs(r *bufio.Reader) {
	if start, _ := r.Peek(leastHole); len(start) < leastHole || len(bytes.TrimLeft(start, "\x00")) > 0 {
		return
	}
	for {
		buffered, _ := r.Peek(max(r.Buffered(), 1)) // an error comes again with the next read
		zeros := len(buffered) - len(bytes.TrimLeft(buffered, "\x00"))
		if zeros == 0 {
			return
		}
		_, _ = r.Discard(zeros) // they are buffered
	}
}

// IsBinary allows for the odd control character, and for the run of NULs that a crash can leave in a log.
func IsBinary(head []byte) bool {
	if bytes.IndexByte(head[:min(len(head), leastHole)], 0) >= 0 {
		return true
	}
	controls := 0
	for _, c := range head {
		if c > 0 && c < '\a' || c > '\r' && c < 0x1a {
			controls++
		}
	}
	return controls > 2+len(head)/100
}

// cutShort reports damage to compressed data as such, since what came before it is still good.
type cutShort struct{ io.Reader }

func (c cutShort) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = textio.ErrCutShort
	}
	return n, err
}
