// Package jupytext finds the text files that jupytext pairs with a notebook, and tells whether they
// hold anything that the notebook lacks. It never runs jupytext, whose settings can be a program.
package jupytext

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Pairing is a notebook's text files.
type Pairing struct {
	Files []string // some may not have been written yet
	// Filter is jupytext's cell_metadata_filter, which may keep some of the cells' metadata out of the files.
	Filter     string
	BareMagics bool // they are not made comments
}

// Find returns the pairing of the notebook at an absolute path, or nil if it has none. getenv may be nil.
func Find(file string, nb *notebook.Notebook, getenv func(string) string) *Pairing {
	own, config := rawjson.Decode(nb.Metadata("jupytext")), findConfig(filepath.Dir(file), getenv)
	groups := config.groups
	if formats := cmp.Or(own.Get("formats").Text(), rawjson.Text(nb.Metadata("jupytext_formats"))); formats != "" {
		groups = []string{formats}
	}
	for _, group := range groups {
		if files := pairedFiles(filepath.ToSlash(file), group, nb); files != nil {
			return &Pairing{
				Files: files, Filter: cmp.Or(config.filter, own.Get("cell_metadata_filter").Text()),
				BareMagics: config.bareMagics || string(own.Get("comment_magics").Bytes()) == "false" || strings.Contains(group, ":hydrogen"),
			}
		}
	}
	return nil
}

// A format says how the name of one file of a pair is made: ROOT/.../DIR/PREFIX + name + SUFFIX + EXTENSION.
type format struct{ root, dir, prefix, suffix, extension string }

// parseFormat reads text such as "scripts///.pct.py:percent".
func parseFormat(text string) (f format) {
	text = strings.TrimSpace(text)
	names := map[string]string{
		"notebook": "ipynb", "rmarkdown": "Rmd", "quarto": "qmd", "marimo": "py", "markdown": "md",
		"myst": "md", "pandoc": "md", "script": "auto", "c++": "cpp",
	}
	text = cmp.Or(names[strings.ToLower(text)], text)
	if at := strings.LastIndexByte(text, '/'); at > 0 {
		place := text[:at]
		if text = text[at+1:]; strings.Contains(place, "//") {
			at := strings.LastIndex(place, "//")
			f.root, place = strings.Trim(place[:at], "/"), place[at+2:]
		}
		f.dir, f.prefix = path.Split(place)
	}
	text, _, _ = strings.Cut(text, ":")
	if f.extension = path.Ext(text); f.extension == "" {
		f.extension = "." + text
	} else {
		f.suffix = strings.TrimSuffix(text, f.extension)
	}
	return f
}

func parseFormats(group string) (formats []format) {
	for text := range strings.FieldsFuncSeq(group, func(r rune) bool { return r == ',' }) {
		formats = append(formats, parseFormat(text))
	}
	return formats
}

// A stem is what the files of a pair share of their paths: the parts before and after the root, and the name.
type stem struct{ above, below, name string }

// stemOf takes this format's parts out of a path with slashes, if it has them.
func (f format) stemOf(file string) (s stem, ok bool) {
	dir, name := path.Split(file)
	name, hasEnd := strings.CutSuffix(name, f.suffix+f.extension)
	name, hasStart := strings.CutPrefix(name, f.prefix)
	var passed []string
	for _, folder := range slices.Backward(strings.FieldsFunc(f.dir, func(r rune) bool { return r == '/' })) {
		var found bool
		if folder == ".." && len(passed) > 0 {
			dir, passed = dir+passed[len(passed)-1]+"/", passed[:len(passed)-1]
		} else if dir, found = strings.CutSuffix(dir, "/"+folder+"/"); found {
			dir, passed = dir+"/", append(passed, folder)
		} else {
			return s, false
		}
	}
	if f.root == "" {
		return stem{above: dir, name: name}, hasEnd && hasStart
	}
	at := strings.LastIndex(dir, "/"+f.root+"/")
	if at < 0 {
		return s, false
	}
	return stem{dir[:at+1], dir[at+len(f.root)+2:], name}, hasEnd && hasStart
}

func (f format) pathOf(s stem) string {
	return filepath.FromSlash(path.Join(s.above, f.root, s.below, f.dir, f.prefix+s.name+f.suffix+f.extension))
}

// pairedFiles returns the other files that a list of formats gives a notebook, or nil if it does not fit.
func pairedFiles(file, group string, nb *notebook.Notebook) (files []string) {
	formats := parseFormats(group)
	for _, own := range formats {
		s, ok := own.stemOf(file)
		if !ok {
			continue
		}
		for _, f := range formats {
			if f.extension == ".auto" {
				files = append(files, f.scripts(s, nb)...)
			} else if f.extension != ".ipynb" {
				files = append(files, f.pathOf(s))
			}
		}
		return files
	}
	return nil
}

// scripts resolves the extension "auto", which is that of the notebook's language.
func (f format) scripts(s stem, nb *notebook.Notebook) []string {
	known := map[string]string{"": ".py", "python": ".py", "r": ".R", "julia": ".jl", "bash": ".sh"}
	if f.extension = cmp.Or(known[nb.Language()], rawjson.Decode(nb.Metadata("language_info")).Get("file_extension").Text()); f.extension != "" {
		return []string{f.pathOf(s)}
	}
	dir, name := filepath.Split(f.pathOf(s))
	files := []string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); entry.Name() == name+extension && extension != ".ipynb" {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return append(files, filepath.Join(dir, name))
}
