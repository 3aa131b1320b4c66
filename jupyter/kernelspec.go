package jupyter

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Kernelspec says how to start an installed kernel.
type Kernelspec struct {
	Name          string            `json:"-"`
	Dir           string            `json:"-"` // the folder of its kernel.json
	Argv          []string          `json:"argv"`
	DisplayName   string            `json:"display_name"`
	Language      string            `json:"language"`
	Env           map[string]string `json:"env,omitempty"`
	InterruptMode string            `json:"interrupt_mode,omitempty"` // signal (the default) or message
	Metadata      json.RawMessage   `json:"metadata,omitempty"`
}

// Provisioner returns the name of the Jupyter plug-in that is to start the kernel, or "" if any program may start it.
func (k Kernelspec) Provisioner() string {
	var metadata struct {
		Provisioner struct {
			Name string `json:"provisioner_name"`
		} `json:"kernel_provisioner"`
	}
	if _ = json.Unmarshal(k.Metadata, &metadata); metadata.Provisioner.Name == "local-provisioner" {
		return ""
	}
	return metadata.Provisioner.Name
}

// DataDirs returns the folders in which Jupyter looks for kernelspecs, the most specific first.
// prefixes are Python environments, such as a project's .venv.
func DataDirs(getenv func(string) string, prefixes ...string) []string {
	dirs := filepath.SplitList(getenv("JUPYTER_PATH"))
	for _, prefix := range prefixes {
		dirs = append(dirs, filepath.Join(prefix, "share", "jupyter"))
	}
	dirs = append(dirs, userDataDir(runtime.GOOS, getenv))
	switch {
	case !usesPlatformDirs(getenv) || runtime.GOOS == "windows":
	case runtime.GOOS == "darwin":
		return append(dirs, "/Library/Application Support/Jupyter", "/opt/homebrew/share/jupyter")
	case getenv("XDG_DATA_DIRS") != "":
		for _, dir := range filepath.SplitList(getenv("XDG_DATA_DIRS")) {
			dirs = append(dirs, filepath.Join(dir, "jupyter"))
		}
		return dirs
	}
	if runtime.GOOS == "windows" {
		return append(dirs, filepath.Join(getenv("PROGRAMDATA"), "jupyter"))
	}
	return append(dirs, "/usr/local/share/jupyter", "/usr/share/jupyter")
}

// RuntimeDir returns the folder in which running servers and kernels keep their addresses.
func RuntimeDir(getenv func(string) string) string {
	if dir := getenv("JUPYTER_RUNTIME_DIR"); dir != "" {
		return dir
	}
	return filepath.Join(userDataDir(runtime.GOOS, getenv), "runtime")
}

func usesPlatformDirs(getenv func(string) string) bool {
	return !slices.Contains([]string{"", "no", "n", "false", "off", "0", "0.0"}, strings.ToLower(getenv("JUPYTER_PLATFORM_DIRS")))
}

func userDataDir(system string, getenv func(string) string) string {
	switch platform := usesPlatformDirs(getenv); {
	case getenv("JUPYTER_DATA_DIR") != "":
		return getenv("JUPYTER_DATA_DIR")
	case system == "windows" && platform:
		return filepath.Join(getenv("LOCALAPPDATA"), "Jupyter")
	case system == "windows":
		return filepath.Join(getenv("APPDATA"), "jupyter")
	case system == "darwin" && !platform:
		return filepath.Join(getenv("HOME"), "Library", "Jupyter")
	case system == "darwin" && getenv("XDG_DATA_HOME") == "":
		return filepath.Join(getenv("HOME"), "Library", "Application Support", "Jupyter")
	case getenv("XDG_DATA_HOME") != "":
		return filepath.Join(getenv("XDG_DATA_HOME"), "jupyter")
	}
	return filepath.Join(getenv("HOME"), ".local", "share", "jupyter")
}

// Kernelspecs lists the usable kernelspecs in the data folders. The first of each name counts, and
// names are in lower case.
func Kernelspecs(dataDirs []string) []Kernelspec {
	var specs []Kernelspec
	for _, dataDir := range dataDirs {
		entries, _ := os.ReadDir(filepath.Join(dataDir, "kernels"))
		for _, entry := range entries {
			spec := Kernelspec{Name: strings.ToLower(entry.Name()), Dir: filepath.Join(dataDir, "kernels", entry.Name())}
			text, err := os.ReadFile(filepath.Join(spec.Dir, "kernel.json"))
			if err != nil || json.Unmarshal(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), &spec) != nil || len(spec.Argv) == 0 {
				continue
			}
			if !slices.ContainsFunc(specs, func(s Kernelspec) bool { return s.Name == spec.Name }) {
				specs = append(specs, spec)
			}
		}
	}
	return specs
}
