package interpreter

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// poetryEnvironment returns the environment that Poetry keeps for a project, or "". Poetry names it NAME-HASH-pyVERSION,
// where the hash is of the project's folder. Of several, the one chosen by `poetry env use` counts, or else the newest.
func (s Search) poetryEnvironment(project string) (prefix string) {
	folder := workspace.Resolve(project)
	if runtime.GOOS == "windows" {
		folder = strings.ToLower(folder)
	}
	sum := sha256.Sum256([]byte(folder))
	mark, all := "-"+base64.URLEncoding.EncodeToString(sum[:6])+"-py", s.poetryFolder(project)
	entries, _ := os.ReadDir(all)
	var newest time.Time
	for _, entry := range entries {
		name, version, found := strings.Cut(entry.Name(), mark)
		if !found {
			continue
		}
		var chosen map[string]struct{ Minor string }
		if readTOML(filepath.Join(all, "envs.toml"), &chosen); chosen[name+strings.TrimSuffix(mark, "-py")].Minor == version {
			return filepath.Join(all, entry.Name())
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(newest) {
			prefix, newest = filepath.Join(all, entry.Name()), info.ModTime()
		}
	}
	return prefix
}

// poetryFolder returns the setting virtualenvs.path.
func (s Search) poetryFolder(project string) string {
	config := filepath.Join(cmp.Or(s.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.home(), ".config")), "pypoetry")
	cache := filepath.Join(cmp.Or(s.Getenv("XDG_CACHE_HOME"), filepath.Join(s.home(), ".cache")), "pypoetry")
	switch library := filepath.Join(s.home(), "Library"); runtime.GOOS {
	case "darwin":
		config, cache = filepath.Join(library, "Application Support", "pypoetry"), filepath.Join(library, "Caches", "pypoetry")
	case "windows":
		config, cache = filepath.Join(s.Getenv("APPDATA"), "pypoetry"), filepath.Join(s.Getenv("LOCALAPPDATA"), "pypoetry", "Cache")
	}
	var settings struct {
		Cache       string `toml:"cache-dir"`
		Virtualenvs struct{ Path string }
	}
	readTOML(filepath.Join(cmp.Or(s.Getenv("POETRY_CONFIG_DIR"), config), "config.toml"), &settings)
	readTOML(filepath.Join(project, "poetry.toml"), &settings)
	path := cmp.Or(s.Getenv("POETRY_VIRTUALENVS_PATH"), settings.Virtualenvs.Path, "{cache-dir}/virtualenvs")
	return s.absolute(strings.ReplaceAll(path, "{cache-dir}", cmp.Or(s.Getenv("POETRY_CACHE_DIR"), settings.Cache, cache)), project)
}

// readTOML leaves a file that it can't read to the tool that owns it.
func readTOML(path string, into any) {
	text, _ := os.ReadFile(path)
	_ = toml.Unmarshal(text, into)
}
