package statedir

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
)

// rescueFolders lists the folders for work that can't be saved in its place. The home may be on the same full disk.
func rescueFolders() []string {
	return []string{filepath.Join(Root(), "rescued"), filepath.Join(os.TempDir(), fmt.Sprintf("nbkeel-%d-rescued", os.Getuid()))}
}

// Rescue writes such work to the first folder that takes it, and returns the file, or "" if none does.
func Rescue(name string, content io.WriterTo) string {
	for _, dir := range rescueFolders() {
		if _, err := private(dir); err == nil && atomicfile.Write(filepath.Join(dir, name), content) == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Rescued returns the files that Rescue has written under a name.
func Rescued(name string) (paths []string) {
	for _, dir := range rescueFolders() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && restrict(dir) == nil {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
