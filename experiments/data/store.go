package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nplab/nplab/internal/download"
	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/progress"
)

// Store is the folder of the real data sets. The zero value is the default one.
type Store struct {
	// Dir defaults to $NPLAB_DATA, and then to nplab in the user's cache folder.
	Dir string
	// Offline turns downloads off, as does setting $NPLAB_OFFLINE.
	Offline bool
	// Patience is how long a mirror may stay silent. Zero means 10 s.
	Patience time.Duration
	// Progress, if set, shows downloads.
	Progress io.Writer
}

// ErrMissing is in the error for a data set that is not there and cannot be had.
// A file that is there but damaged gives another.
var ErrMissing = errors.New("missing")

// Remote is a file that can be downloaded.
type Remote struct {
	Name   string   // Its path in a store, with forward slashes.
	URLs   []string // Its mirrors, best first. There is at least one.
	SHA256 string   // In hexadecimal. Empty for a file that is revised in place.
}

// Path returns where a file lies in the store, whether it is there or not.
func (s Store) Path(name string) string {
	dir := cmp.Or(s.Dir, os.Getenv("NPLAB_DATA"))
	if dir == "" {
		cache, _ := os.UserCacheDir() // Without one, the working folder serves.
		dir = filepath.Join(cache, "nplab")
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// Fetch returns the path of a file, which it first downloads if it is absent. Only
// a whole download with the right checksum is kept. A file that is there already
// may be any copy, and is left to its reader to check.
func (s Store) Fetch(ctx context.Context, r Remote) (string, error) {
	path := s.Path(r.Name)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	err := errors.New("downloads are off")
	if !s.Offline && os.Getenv("NPLAB_OFFLINE") == "" {
		if s.Progress != nil {
			_, _ = fmt.Fprintln(s.Progress, "Downloading", r.Name) // Progress is not worth failing for.
		}
		err = progress.Follow(s.Progress, r.Name, func(report func(float64)) error {
			content, err := download.Request{URLs: r.URLs, SHA256: r.SHA256, Patience: cmp.Or(s.Patience, 10*time.Second), Progress: report}.Get(ctx)
			if err != nil {
				return err
			}
			return files.Write(path, content)
		})
	}
	if err == nil || ctx.Err() != nil {
		return path, ctx.Err()
	}
	return path, fmt.Errorf("%s is %w (%v); save %s there", path, ErrMissing, err, r.URLs[0]) //nolint:errorlint // Callers need only know that it is missing.
}
