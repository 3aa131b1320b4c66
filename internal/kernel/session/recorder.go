package session

import (
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// A recorder hashes the files and packages that an execution used, as the kernel saw them.
type recorder struct {
	modules   map[string]loadedModule // by path
	usedWhole bool                    // a cell rests on the very text of a module, and not only on its code
	stuck     bool                    // the last try to load the modules again was refused
	packages  map[string]evidence.Package
}

func newRecorder() recorder {
	return recorder{modules: map[string]loadedModule{}, packages: map[string]evidence.Package{}}
}

func (w *recorder) files(doc *document.Document, source string, e *kernel.Execution) []freshness.FileUse {
	facts := e.FileFacts()
	if e.Report.Facts != nil && len(facts.Files)+len(facts.Folders)+len(facts.Modules) == 0 && facts.Native.Level == "" {
		return nil
	}
	at, uses := placeOf(doc), fileUses{}
	at.expect(facts)
	var named []probe.File
	if e.Report.Facts == nil {
		named = at.namedFarAway(source, at.began(e))
	}
	w.noteModules(at.disk, facts)
	code, inputs := w.moduleUses(at, facts, e.Status != kernel.OK)
	trees, written := at.unseenUses(e, named)
	for _, use := range slices.Concat(code, trees) {
		uses[use.Name] = use
	}
	w.usedWhole = w.usedWhole || len(code) > 0 && (facts.ShowsSource || writesModule(doc, code))
	named = slices.DeleteFunc(named, func(f probe.File) bool { return f.Use == "tree" })
	for _, f := range folded(slices.Concat(inputs, facts.Files, named, written, at.madeFolders(facts))) {
		if file := at.pathFor(f); file != "" && f.Use != "module" {
			uses.add(at.disk, file, f)
		}
	}
	return uses.sorted()
}

// expect has another machine's disk fetch at once what is about to be asked of it.
func (p place) expect(facts *probe.Facts) {
	if p.disk.Server() == "" {
		return
	}
	var signatures, tokens []string
	for _, f := range folded(facts.Files) {
		if prefixes[f.Use] == "" {
			tokens = append(tokens, f.Path)
		} else {
			signatures = append(signatures, f.Path)
		}
	}
	p.disk.Expect(signatures, tokens)
}

// writesModule reports whether a cell writes one of the modules, whose whole text then links the two cells.
func writesModule(doc *document.Document, code []freshness.FileUse) bool {
	for _, c := range doc.Cells() {
		writes := doc.Stamps.Of(c).Writes
		if slices.ContainsFunc(code, func(f freshness.FileUse) bool { return writes[freshness.FilePrefix+freshness.PathOf(f.Name)] != "" }) {
			return true
		}
	}
	return false
}

// madeFolders returns the folders in the workspace that an execution made, or made sure of.
func (p place) madeFolders(facts *probe.Facts) (made []probe.File) {
	for _, dir := range facts.Folders {
		if p.inWorkspace(dir) && !below(dir, p.dir) && p.disk.Signature(dir) == freshness.Folder {
			made = append(made, probe.File{Path: dir, Use: "write", Signature: freshness.Folder})
		}
	}
	return made
}

// imported describes packages as they were when this kernel first imported them.
func (w *recorder) imported(disk evidence.Disk, packages []probe.Package) (described []evidence.Package) {
	for _, p := range packages {
		if _, known := w.packages[p.Name]; !known && len(p.Paths) > 0 {
			first := evidence.Package{Name: p.Name, Version: p.Version, File: p.Paths[0], Token: disk.Token(p.Paths[0])}
			if len(p.Paths) > 1 {
				first.Record = p.Paths[1]
			}
			w.packages[p.Name] = first
		}
		described = append(described, w.packages[p.Name])
	}
	return described
}

// adopt takes on the packages that stored values were made with.
func (w *recorder) adopt(packages []evidence.Package) {
	for _, p := range packages {
		if _, known := w.packages[p.Name]; !known {
			w.packages[p.Name] = p
		}
	}
}

// outdated says what the kernel has loaded that has since changed on disk and can't be loaded again, or returns "".
func (w *recorder) outdated(doc *document.Document) string {
	disk := doc.World().Disk()
	if why := w.outdatedModule(disk); why != "" && (w.stuck || w.areWrittenBy(doc)) {
		return why
	}
	for _, name := range slices.Sorted(maps.Keys(w.packages)) {
		if disk.HasChanged(w.packages[name]) {
			return name + " has changed since the kernel imported it"
		}
	}
	return ""
}

func (w *recorder) clone() recorder {
	return recorder{usedWhole: w.usedWhole, modules: maps.Clone(w.modules), packages: maps.Clone(w.packages)}
}
