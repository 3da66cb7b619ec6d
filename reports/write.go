package reports

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nplab/nplab/internal/files"
)

// Write saves the table in a folder, in every format, under its name.
func (t Table) Write(dir string) error {
	if t.Name == "" || strings.ContainsAny(t.Name, `/\`) {
		return fmt.Errorf("reports: %q cannot name a file; give the table a plain Name", t.Name)
	}
	for extension, format := range tableFormats {
		if err := files.Write(filepath.Join(dir, t.Name+"."+extension), []byte(format(t))); err != nil {
			return err
		}
	}
	return nil
}
