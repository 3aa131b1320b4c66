package jupytext

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

const (
	projectFile = "pyproject.toml"
	// usualFormats stands in for settings that can't be read, so that a file beside the notebook is still protected.
	usualFormats = "ipynb,auto,md,Rmd,qmd"
)

// A config is what nbkeel needs of jupytext's settings.
type config struct {
	groups     []string // lists of formats, of which the first that fits a notebook counts
	filter     string
	bareMagics bool
}

// findConfig looks where jupytext does: in a folder, in those above it, and then among the user's settings.
func findConfig(dir string, getenv func(string) string) config {
	if getenv == nil {
		getenv = os.Getenv
	}
	ceilings := filepath.SplitList(getenv("JUPYTEXT_CEILING_DIRECTORIES"))
	for ; ; dir = filepath.Dir(dir) {
		if c, found := configIn(dir); found || slices.Contains(ceilings, dir) {
			return c
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	dirs := filepath.SplitList(cmp.Or(getenv("XDG_CONFIG_HOME"), getenv("USERPROFILE")))
	if home := getenv("HOME"); len(dirs) == 0 && home != "" {
		dirs = []string{filepath.Join(home, ".config"), home}
	}
	shared := filepath.SplitList(cmp.Or(getenv("XDG_CONFIG_DIRS"), getenv("ALLUSERSPROFILE"), "/usr/local/share:/usr/share"))
	for _, dir := range append(dirs, shared...) {
		for _, dir := range []string{filepath.Join(dir, "jupytext"), dir} {
			if c, found := configIn(dir); found {
				return c
			}
		}
	}
	return config{}
}

func configIn(dir string) (config, bool) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return config{}, false
	}
	for _, name := range []string{
		"jupytext", "jupytext.toml", "jupytext.yml", "jupytext.yaml", "jupytext.json",
		".jupytext", ".jupytext.toml", ".jupytext.yml", ".jupytext.yaml", ".jupytext.json", ".jupytext.py", projectFile,
	} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := os.ReadFile(path)
		if c, found := parseConfig(name, text); found {
			return c, true
		}
	}
	return config{}, false
}

var pythonFormats = lazyregexp.Regexp(`(?m)^[^#\n]*formats\s*=\s*["']([^"'\n]*)["']`)

// parseConfig reports false for a pyproject.toml that says nothing of jupytext.
func parseConfig(name string, text []byte) (c config, found bool) {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if name == projectFile && !bytes.Contains(text, []byte("jupytext")) {
		return c, false
	}
	if bytes.Contains(text, []byte("cell_metadata_filter")) {
		c.filter = "-all" // unless it can be read
	}
	var settings map[string]any
	var err error
	switch filepath.Ext(name) {
	case ".py":
		if c.groups = []string{usualFormats}; pythonFormats().Match(text) {
			c.groups = append(groupsOf(string(pythonFormats().FindSubmatch(text)[1])), usualFormats)
		}
		return c, true
	case ".yml", ".yaml", ".json":
		err = yaml.Unmarshal(text, &settings)
	default:
		err = toml.Unmarshal(text, &settings)
	}
	if err != nil {
		c.groups = []string{usualFormats}
		return c, name != projectFile || bytes.Contains(text, []byte("tool.jupytext"))
	}
	if name == projectFile {
		tool, _ := settings["tool"].(map[string]any)
		if settings, found = tool["jupytext"].(map[string]any); !found {
			return config{}, false
		}
	}
	if filter, ok := settings["cell_metadata_filter"].(string); ok {
		c.filter = filter
	}
	c.bareMagics = settings["comment_magics"] == false
	if c.groups = groupsOf(settings["formats"]); c.groups == nil {
		c.groups = groupsOf(settings["default_jupytext_formats"])
	}
	return c, true
}

// groupsOf reads the setting "formats": text with semicolons, a table from folders to formats, or a list of those.
func groupsOf(setting any) (groups []string) {
	switch setting := setting.(type) {
	case string:
		groups = strings.FieldsFunc(setting, func(r rune) bool { return r == ';' })
	case []any:
		for _, item := range setting {
			groups = append(groups, groupsOf(item)...)
		}
	case map[string]any:
		var formats []string
		for _, folder := range slices.Sorted(maps.Keys(setting)) {
			format, _ := setting[folder].(string)
			if folder != "" {
				format = strings.TrimSuffix(folder, "/") + "///" + format
			}
			formats = append(formats, format)
		}
		groups = []string{strings.Join(formats, ",")}
	}
	return groups
}
