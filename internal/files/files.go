// Package files writes files so that a crash leaves the old content or the new.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// Write replaces a file atomically, and makes its folder if need be.
func Write(path string, data []byte) error {
	old, err := os.Stat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	if err == nil && isNew {
		err = os.Chmod(path, 0o644) // Temporary files start out private.
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
