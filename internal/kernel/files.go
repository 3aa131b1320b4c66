package kernel

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/filewatch"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// PortableVariable with the value 1 makes Linux do as other systems must: it traces no files, and forks no kernel.
const PortableVariable = "NBKEEL_PORTABLE"

// mostInFolder is how many files of one folder are looked at one by one.
const mostInFolder = 2000

// readWhileSaving are the settings that nbkeel and git read as outputs are saved. A cell that names one still reads it.
var readWhileSaving = []string{workspace.SettingsFile, ".gitignore", ".gitattributes", ".pre-commit-config.yaml", "pyproject.toml", "jupytext.toml"}

func (k *Kernel) useWatcher(w *filewatch.Watcher) {
	k.files = w
	go func() {
		<-k.process.Exited()
		w.Close()
	}()
}

// FileFacts returns the facts that hold an execution's files, whether or not a probe has followed it.
func (e *Execution) FileFacts() *probe.Facts {
	if e.Report.Facts != nil {
		return e.Report.Facts
	}
	return &e.Untracked
}

func (k *Kernel) noteDatabases(facts *probe.Facts) {
	if k.Choice.Server != nil {
		return
	}
	for _, f := range facts.Files {
		if f.Use == "database" || f.Changes() && evidence.DatabaseSignature(f.Path) != evidence.Signature(f.Path) {
			k.databases.Store(f.Path, true)
		}
	}
	for _, d := range facts.Databases {
		evidence.NoteData(d.Path, d.Signature, d.Digest)
	}
}

// pendingMerges returns the databases that the kernel's end will rewrite, and their signatures for the probe to check.
func (k *Kernel) pendingMerges() (map[string]evidence.PendingMerge, map[string]string) {
	var paths []string
	for path := range k.databases.Range {
		paths = append(paths, path.(string))
	}
	merges, signatures := evidence.PendingMerges(paths), map[string]string{}
	for path, merge := range merges {
		signatures[path] = merge.Signature
	}
	return merges, signatures
}

// addTraced adds the files that the system saw in use. It names no process, so they count only for
// code that could have used them unseen.
func (e *Execution) addTraced(recording *filewatch.Recording) {
	uses, complete := recording.Stop()
	facts := e.FileFacts()
	if e.Report.Facts == nil {
		facts.Native = probe.Native{Level: probe.Looks, MayWrite: true}
	}
	if facts.Native.Level == "" || e.code.Silent {
		return
	}
	if facts.Native.Traced = complete; e.Status != OK { // perhaps for a missing file
		facts.Native.Level = probe.Looks
	}
	t := tracing{Facts: facts, execution: e, known: map[string][]probe.File{}}
	for _, f := range facts.Files {
		path := workspace.Resolve(f.Path)
		t.known[path] = append(t.known[path], f)
	}
	inFolder := map[string]int{}
	for path := range uses {
		inFolder[filepath.Dir(path)]++
	}
	for _, path := range slices.Sorted(maps.Keys(uses)) {
		if dir := filepath.Dir(path); inFolder[dir] > mostInFolder {
			t.addCrowded(dir, uses[path])
		} else {
			t.add(path, uses[path])
		}
	}
}

// A tracing joins what the system saw to what the probe did.
type tracing struct {
	*probe.Facts
	execution *Execution
	known     map[string][]probe.File // by resolved path
}

func (t *tracing) has(path string, uses ...string) bool {
	return slices.ContainsFunc(t.known[workspace.Resolve(path)], func(f probe.File) bool { return slices.Contains(uses, f.Use) })
}

func (t *tracing) note(f probe.File) {
	path := workspace.Resolve(f.Path)
	t.Files, t.known[path] = append(t.Files, f), append(t.known[path], f)
}

func (t *tracing) add(path string, use filewatch.Use) {
	if database, isLog := evidence.DatabaseOf(path); database != "" {
		t.addDatabase(database, use, isLog || path == database)
		return
	}
	if info, err := os.Stat(path); err == nil && use.Writable && evidence.ChangedSince(info, t.execution.Began) {
		use.Written = true
	}
	now := evidence.Signature(path)
	switch {
	case use.Dir && use.Written && now == freshness.Folder:
		t.addFolder(path)
	case use.Dir && !use.Written:
		t.addListing(path, now)
	case use.Written:
		t.addChange(path, use, now)
	case slices.Contains(readWhileSaving, filepath.Base(path)):
	case !t.has(path, "read", "module", "database", "write", "append") && !t.isModule(path):
		t.note(probe.File{Path: path, Use: "read", Signature: now})
	}
}

// addCrowded lets a folder stand for its files, as a stamp would, without a look at each.
func (t *tracing) addCrowded(dir string, use filewatch.Use) {
	f := probe.File{Path: dir, Use: "tree"}
	if use.Written && t.Native.MayWrite {
		f.Use = "fill"
	}
	if !slices.Contains(t.known[dir], f) {
		t.Files, t.known[dir] = append(t.Files, f), append(t.known[dir], f)
	}
}

func (t *tracing) isModule(path string) bool {
	return slices.ContainsFunc(t.Modules, func(f probe.File) bool { return workspace.Resolve(f.Path) == workspace.Resolve(path) })
}

func (t *tracing) addFolder(path string) {
	if t.Native.MayWrite && !slices.Contains(t.Folders, path) {
		t.Folders = append(t.Folders, path)
	}
}

// addListing leaves out what a doubt about the whole workspace covers, as programs list folders for many reasons.
func (t *tracing) addListing(path, now string) {
	forImports := path == t.execution.kernel.dir || slices.ContainsFunc(t.Native.ImportedFrom, func(dir string) bool { return workspace.Resolve(dir) == path })
	named := slices.ContainsFunc(t.Native.Trees, func(f probe.File) bool {
		return workspace.Resolve(f.Path) == path || strings.HasSuffix(f.Path, "*") && workspace.Resolve(filepath.Dir(f.Path)) == path
	})
	if t.Native.Level == probe.Opens && (!forImports || named) && workspace.IsData(path, true) && !t.has(path, "list") {
		t.note(probe.File{Path: path, Use: "list", Signature: now})
	}
}

func (t *tracing) addChange(path string, use filewatch.Use, now string) {
	before, seenWriting := evidence.Overwritten, false
	for _, f := range t.known[workspace.Resolve(path)] {
		before, seenWriting = f.Signature, seenWriting || f.Changes() && !f.Inferred
	}
	if use.Created {
		before = freshness.Absent
	}
	if seenWriting || t.has(path, "database") || before == freshness.Absent && now == freshness.Absent {
		return
	}
	if use.ReadFirst && now != freshness.Absent && !t.has(path, "read") {
		t.note(probe.File{Path: path, Use: "read", Signature: before})
	}
	if t.Native.MayWrite && !t.has(path, "write") {
		t.note(probe.File{Path: path, Use: "write", Signature: before, Updates: true, Inferred: true})
		if list := &t.Outside.Written; now != freshness.Absent && len(*list) < 200 && !slices.Contains(*list, path) {
			*list = append(*list, path)
		}
	}
}

// addDatabase takes a database and its logs for one file. Readers write to an index beside it, which holds no data.
func (t *tracing) addDatabase(path string, use filewatch.Use, holdsData bool) {
	if t.has(path, "database", "write") {
		return
	}
	if holdsData {
		f := probe.File{Path: path, Use: "database", Signature: evidence.DatabaseSignature(path)}
		if known := t.known[workspace.Resolve(path)]; len(known) > 0 && use.Written {
			f.Signature = known[0].Signature
		} else if use.Written && t.Native.MayWrite {
			f.Signature = evidence.Overwritten
		}
		t.note(f)
	}
}
