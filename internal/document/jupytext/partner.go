package jupytext

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/notebook"
)

var headerFormats = lazyregexp.Regexp(`(?m)^\W*formats:[ \t]*["']?([^"'\r\n]+)`)

// NotebookOf returns the notebook that a text file is paired with, or "" if there is none on the disk. getenv may be nil.
func NotebookOf(file string, getenv func(string) string) string {
	const longestHeader = 8 << 10
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || isNotebook(file) || filepath.Ext(file) == "" {
		return ""
	}
	groups := slices.Concat(findConfig(filepath.Dir(file), getenv).groups, []string{"ipynb,auto"}) // only the notebook may say so
	if f, err := os.Open(file); err == nil {
		head, _ := io.ReadAll(io.LimitReader(f, longestHeader))
		if _ = f.Close(); headerFormats().Match(head) {
			groups = slices.Insert(groups, 0, string(headerFormats().FindSubmatch(head)[1]))
		}
	}
	for _, group := range groups {
		for _, candidate := range notebooksFor(filepath.ToSlash(file), group) {
			if slices.Contains(textFilesOf(candidate, getenv), file) {
				return candidate
			}
		}
	}
	return ""
}

// Partners returns the other files of the pair that a file belongs to.
func Partners(file string, getenv func(string) string) []string {
	if isNotebook(file) {
		return textFilesOf(file, getenv)
	}
	if partner := NotebookOf(file, getenv); partner != "" {
		return []string{partner}
	}
	return nil
}

func isNotebook(file string) bool { return strings.EqualFold(filepath.Ext(file), ".ipynb") }

func notebooksFor(file, group string) (candidates []string) {
	formats := parseFormats(group)
	for _, own := range formats {
		if own.extension == ".auto" {
			own.extension = filepath.Ext(file)
		}
		if s, ok := own.stemOf(file); ok {
			for _, f := range formats {
				if f.extension == ".ipynb" {
					candidates = append(candidates, f.pathOf(s))
				}
			}
		}
	}
	return candidates
}

// textFilesOf goes by the settings alone for a notebook that can't be parsed.
func textFilesOf(file string, getenv func(string) string) []string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(file)
	nb, err := notebook.Parse(text)
	if err != nil {
		nb = notebook.New(notebook.Kernelspec{})
	}
	if pairing := Find(file, nb, getenv); pairing != nil {
		return pairing.Files
	}
	return nil
}
