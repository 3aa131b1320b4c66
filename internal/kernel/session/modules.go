package session

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// A loadedModule is a local module as the kernel has it, whatever has become of its file.
type loadedModule struct {
	evidence.Module
	signature string
	inputs    []probe.File // what was read while it was imported
}

// noteModules looks at the modules that an execution has loaded.
func (w *recorder) noteModules(disk evidence.Disk, facts *probe.Facts) {
	for _, f := range slices.Concat(facts.Modules, facts.Files) {
		if m, known := w.modules[f.Path]; f.Use != "module" || known && m.signature == f.Signature && !slices.Contains(facts.Modules, f) {
			continue
		}
		m := loadedModule{Module: disk.ReadModule(f.Path), signature: f.Signature}
		if disk.Signature(f.Path) != f.Signature {
			m.Module = evidence.Module{Token: disk.TokenAt(f.Path, f.Signature)}
		}
		if facts.ModuleUse != nil && facts.ModuleUse.OnlyImports {
			m.inputs = slices.DeleteFunc(slices.Clone(facts.Files), func(f probe.File) bool {
				return f.Use != "read" || slices.ContainsFunc(facts.Files, func(other probe.File) bool { return other.Path == f.Path && other.Changes() })
			})
		}
		w.modules[f.Path] = m
	}
}

// moduleUses returns what an execution rests on in each local module that it used, and the files that those read as they loaded.
func (w *recorder) moduleUses(at place, facts *probe.Facts, failed bool) (uses []freshness.FileUse, inputs []probe.File) {
	files := slices.DeleteFunc(slices.Clone(facts.Files), func(f probe.File) bool { return f.Use != "module" })
	if len(files) == 0 {
		return nil, nil
	}
	use := facts.ModuleUse
	whole := use == nil || use.Whole || failed || facts.ShowsSource ||
		slices.ContainsFunc(files, func(f probe.File) bool { return w.modules[f.Path].Parts == nil })
	var words []string
	if !whole {
		words = w.wordsReached(files, use.Called)
	}
	for _, f := range files {
		m, file := w.modules[f.Path], at.pathFor(f)
		if inputs = append(inputs, m.inputs...); file == "" {
			continue
		}
		code := freshness.CodeUse{All: whole}
		if m.Parts == nil || facts.ShowsSource {
			uses = append(uses, freshness.FileUse{Name: freshness.FilePrefix + file, Before: m.Token})
			continue
		}
		for _, name := range m.Parts.Functions() {
			if _, called := slices.BinarySearch(words, name); called {
				code.Called = append(code.Called, name)
			} else if !whole && slices.Contains(use.Imported, name) {
				code.Imported = append(code.Imported, name)
			}
		}
		uses = append(uses, freshness.FileUse{Name: code.Name(file), Before: m.TokenFor(code), Whole: m.Token})
	}
	return uses, inputs
}

// wordsReached follows names from one module into another.
func (w *recorder) wordsReached(files []probe.File, words []string) []string {
	for size := -1; size != len(words); {
		size = len(words)
		for _, f := range files {
			words = slices.Sorted(maps.Keys(w.modules[f.Path].Parts.Words(words)))
		}
	}
	return words
}

func isOutdated(disk evidence.Disk, f probe.File) bool {
	return disk.TokenAt(f.Path, f.Signature) != disk.FileToken(f.Path) && disk.Err() == nil
}

// outdatedModule names a module that the kernel would now load otherwise, or returns "".
func (w *recorder) outdatedModule(disk evidence.Disk) string {
	all := freshness.CodeUse{All: true}
	for _, path := range slices.Sorted(maps.Keys(w.modules)) {
		m := w.modules[path]
		if now := disk.ReadModule(path); now.Token != m.Token && disk.Err() == nil && (w.usedWhole || now.TokenFor(all) != m.TokenFor(all)) {
			return filepath.Base(path) + " has changed since the kernel imported it"
		}
		for _, f := range m.inputs {
			if isOutdated(disk, f) {
				return filepath.Base(f.Path) + " has changed since " + filepath.Base(path) + " read it"
			}
		}
	}
	return ""
}
