package tfevents

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"chiphours/internal/textio"
)

// A record is a little-endian length, that length's checksum, the payload and
// the payload's checksum.
const (
	lengthBytes   = 8
	checksumBytes = 4
	headerBytes   = lengthBytes + checksumBytes
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCut     = errors.New("the last record is cut short")
	errFraming = errors.New("a record's length fails its checksum, so the rest of the file cannot be read")
	errPayload = errors.New("a record fails its checksum")
)

// checked reports whether the last bytes of data are the masked CRC-32C of the rest.
func checked(data []byte) bool {
	body := data[:len(data)-checksumBytes]
	sum := data[len(data)-checksumBytes:]
	return bits.RotateLeft32(crc32.Checksum(body, castagnoli), -15)+0xa282ead8 == binary.LittleEndian.Uint32(sum)
}

// detect reports whether a file that begins with head is an event file.
func detect(head []byte) bool {
	if len(head) < headerBytes+1 || !checked(head[:headerBytes]) {
		return false
	}
	// Data sets use the same framing, but do not begin with a wall time.
	const wallTimeTag = 0x09
	return head[headerBytes] == wallTimeTag
}

type records struct {
	r      io.Reader
	header [headerBytes]byte
	buffer []byte
}

// next returns a payload that holds until the next call, or nil for one over
// the size limit, which can only be an image, a graph or the like.
func (r *records) next() ([]byte, error) {
	if _, err := io.ReadFull(r.r, r.header[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCut
	} else if err != nil {
		return nil, err
	}
	if !checked(r.header[:]) {
		return nil, errFraming
	}
	length := binary.LittleEndian.Uint64(r.header[:])
	var err error
	if length > textio.MaxLineBytes {
		_, err = io.CopyN(io.Discard, r.r, int64(min(length, 1<<62))+checksumBytes)
		r.buffer = r.buffer[:0]
	} else {
		r.buffer = slices.Grow(r.buffer[:0], int(length)+checksumBytes)[:length+checksumBytes]
		_, err = io.ReadFull(r.r, r.buffer)
	}
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errCut
	case err != nil:
		return nil, fmt.Errorf("reading a record: %w", err)
	case len(r.buffer) == 0:
		return nil, nil
	case !checked(r.buffer):
		return nil, errPayload
	}
	return r.buffer[:length], nil
}
