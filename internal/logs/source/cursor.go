package source

import (
	"hash/crc64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"chiphours/internal/segment"
)

// Cursor is a place in a file, with a fingerprint of what lies before it. It
// tells a file that has grown, or been rotated, from one that was overwritten.
type Cursor struct {
	Offset      int64  `json:"offset"`
	Fingerprint uint64 `json:"fingerprint"`
}

const fingerprintBytes = 4096

var fingerprints = crc64.MakeTable(crc64.ECMA)

// cursorAt is zero if the file is too short.
func cursorAt(file io.ReaderAt, offset int64) Cursor {
	var buffer [fingerprintBytes]byte
	before := buffer[:min(offset, fingerprintBytes)]
	if _, err := file.ReadAt(before, offset-int64(len(before))); err != nil {
		return Cursor{}
	}
	return Cursor{offset, crc64.Checksum(before, fingerprints)}
}

// HeldBy reports whether a file still has what was read up to the cursor. None has a cursor that has read nothing.
func (c Cursor) HeldBy(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return c.Offset > 0 && cursorAt(file, c.Offset) == c
}

// rotatedParts lists the files beside a path that it may have been rotated to.
func rotatedParts(path string) (parts []File) {
	folder := filepath.Dir(path)
	name := filepath.Base(segment.Unrotated(path))
	entries, _ := os.ReadDir(folder) // a folder that is gone holds nothing
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), name) || segment.Unrotated(entry.Name()) != name {
			continue
		}
		rotated := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(rotated); err == nil && info.Mode().IsRegular() {
			parts = append(parts, File{Path: rotated, Info: info})
		}
	}
	return parts
}

// FindRotated looks beside a path for the file that it was rotated to, by renaming or by copying.
func (c Cursor) FindRotated(path string) (File, bool) {
	for _, part := range rotatedParts(path) {
		if c.HeldBy(part.Path) {
			return part, true
		}
	}
	return File{}, false
}

// FindCompressed looks beside a file that is gone for the first compressed part that is no older than it was.
func FindCompressed(gone File) (first File, found bool) {
	for _, part := range rotatedParts(gone.Path) {
		written := part.Info.ModTime()
		compressed := strings.HasSuffix(part.Path, ".gz") || strings.HasSuffix(part.Path, ".zst")
		// A compressor may keep its file's time, in whole seconds.
		if !compressed || written.Before(gone.Info.ModTime().Truncate(time.Second)) {
			continue
		}
		if !found || written.Before(first.Info.ModTime()) {
			first = part
			found = true
		}
	}
	return first, found
}
