package kernel

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"github.com/nplab/nplab/internal/files"
)

// Install registers the kernel "nplab" with Jupyter, and returns the folder of its
// specification. Jupyter will run the command with a connection file after it. A
// prefix is that of a Python environment; without one, the kernel is the user's.
func Install(prefix string, command ...string) (string, error) {
	root, err := filepath.Join(prefix, "share", "jupyter"), error(nil)
	if prefix == "" {
		root, err = userData()
	}
	if err != nil {
		return "", err
	}
	spec, err := json.MarshalIndent(content{
		"argv": append(command, "{connection_file}"), "display_name": "Go (nplab)", "language": "go", "interrupt_mode": "message",
	}, "", "  ")
	if err != nil {
		return "", err
	}
	folder := filepath.Join(root, "kernels", "nplab")
	return folder, files.Write(filepath.Join(folder, "kernel.json"), append(spec, '\n'))
}

// userData returns the folder that `jupyter --data-dir` prints.
func userData() (string, error) {
	if folder := os.Getenv("JUPYTER_DATA_DIR"); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(home, "Library", "Jupyter"), err
	case "windows":
		return filepath.Join(os.Getenv("APPDATA"), "jupyter"), err
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "jupyter"), err
}
