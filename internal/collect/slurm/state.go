package slurm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"chiphours/internal/outfile"
)

// state is what a restart goes on from.
type state struct {
	// Records and Events are the times up to which the server has acknowledged those.
	Records time.Time `json:"records"`
	Events  time.Time `json:"events"`
	// Version is the server's, of the waits that it last took.
	Version int64 `json:"version"`
	// Jobs are those whose files have not been read to their end.
	Jobs []job `json:"jobs"`
}

const stateFile = "slurm.json"

func loadState(folder string) (s state, err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return s, err
	}
	path := filepath.Join(folder, stateFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("%s: %w; remove it to start over, which doubles nothing", path, err)
	}
	return s, nil
}

func (c *Collector) saveState() error {
	c.state.Jobs = nil
	for _, f := range c.following {
		c.state.Jobs = append(c.state.Jobs, f.job)
	}
	return outfile.Write(filepath.Join(c.Folder, stateFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(c.state) })
}
