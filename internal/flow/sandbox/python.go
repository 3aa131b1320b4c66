package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// PythonRuntime lists what an interpreter needs to read: the programs and libraries of its environment and
// of the installation behind that. It goes by the files alone and takes no whole folder on their word,
// since a virtual environment may have come with a cloned repository.
func PythonRuntime(python string) []string {
	prefix := filepath.Dir(filepath.Dir(python))
	prefixes := []string{prefix}
	if target, err := filepath.EvalSymlinks(python); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(target)))
	}
	config, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	for line := range strings.Lines(string(config)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			prefixes = append(prefixes, filepath.Dir(strings.TrimSpace(value)))
		}
	}
	paths := []string{python}
	for _, prefix := range prefixes {
		paths = append(paths, partsOf(prefix)...)
	}
	return paths
}

// partsOf returns nothing for a folder that holds no Python.
func partsOf(prefix string) (parts []string) {
	resolved, err := filepath.EvalSymlinks(prefix)
	if found, _ := fs.Glob(os.DirFS(prefix), "lib*/py*3*"); err != nil || len(found) == 0 || !filepath.IsAbs(prefix) {
		return nil
	}
	for _, name := range []string{"bin", "lib", "lib64", "ssl", "pyvenv.cfg", "share/zoneinfo", "share/proj", "share/gdal"} {
		part := filepath.Join(prefix, name)
		if target, _ := filepath.EvalSymlinks(part); strings.HasPrefix(target, resolved+string(filepath.Separator)) {
			parts = append(parts, part)
		}
	}
	return parts
}
