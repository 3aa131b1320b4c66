package session

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// mostFiles is how many reads a stamp lists, and how many writes. Beyond that, folders stand for their files.
const mostFiles = 256

// A place is where a notebook's paths start from, on its kernel's machine.
type place struct {
	disk            evidence.Disk
	dir, root, file string // with links followed, as the kernel's own folder has
	script          string // that holds its cells, which nbkeel reads at each save
	namedDir, home  string
	ahead           time.Duration // of this machine's clock
}

func placeOf(doc *document.Document) place {
	disk := doc.World().Disk()
	if there, remote := disk.Place(); remote {
		return place{disk: disk, dir: there.Dir, root: there.Root, namedDir: there.Dir, home: there.Home, ahead: there.Ahead}
	}
	home, _ := os.UserHomeDir()
	return place{
		dir: workspace.Resolve(doc.Dir()), root: workspace.Resolve(doc.Workspace.Root), file: doc.File(), script: doc.ScriptFile(),
		namedDir: doc.Dir(), home: home,
	}
}

func below(dir, file string) bool {
	rest, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(rest)
}

func (p place) inWorkspace(file string) bool {
	return below(p.root, file) || p.holds(file)
}

// holds is inWorkspace, but false for a link that leads out of it.
func (p place) holds(file string) bool {
	if p.disk.Server() != "" {
		return below(p.root, file)
	}
	return workspace.Contains(p.root, file)
}

var temporaryName = lazyregexp.Regexp(`(^|/)(tmp[a-z0-9_]{8}|joblib_|pymp-)`)

// pathFor gives a path as stamps have it: relative to the notebook, unless the code itself named a
// fixed place outside the workspace. It is "" for one that is left out.
func (p place) pathFor(f probe.File) string {
	file := f.Path
	if rest, err := filepath.Rel(p.namedDir, file); err == nil && filepath.IsLocal(rest) {
		file = filepath.Join(p.dir, rest)
	}
	if file == p.file || file == p.script {
		return ""
	}
	if rel, err := filepath.Rel(p.dir, file); err == nil && (!f.Absolute || p.holds(file)) {
		file = rel
	} else if rest, inTemp := strings.CutPrefix(file, os.TempDir()); inTemp && temporaryName().MatchString(filepath.ToSlash(rest)) {
		return ""
	}
	return filepath.ToSlash(file)
}

// fold keeps a list of uses short, by putting folders in the place of what is in them. It takes the deepest first.
func fold(files []probe.File, use string) []probe.File {
	depth := 0
	for _, f := range files {
		depth = max(depth, strings.Count(f.Path, string(filepath.Separator)))
	}
	for ; len(files) > mostFiles && depth > 1; depth-- {
		groups := map[string][]probe.File{}
		for _, f := range files {
			parts := strings.Split(f.Path, string(filepath.Separator))
			dir := strings.Join(parts[:min(depth, len(parts))], string(filepath.Separator))
			groups[dir] = append(groups[dir], f)
		}
		excess := len(files) - mostFiles
		files = nil
		for _, dir := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
			return cmp.Or(len(groups[b])-len(groups[a]), strings.Compare(a, b))
		}) {
			if group := groups[dir]; len(group) > 1 && excess > 0 {
				files, excess = append(files, probe.File{Path: dir, Use: use, Absolute: group[0].Absolute}), excess-len(group)+1
			} else {
				files = append(files, group...)
			}
		}
	}
	return withoutCovered(files, use)
}

// withoutCovered drops the uses below a folder that stands for its files.
func withoutCovered(files []probe.File, use string) []probe.File {
	folded := map[string]bool{}
	for _, f := range files {
		folded[f.Path] = folded[f.Path] || f.Use == use
	}
	return slices.DeleteFunc(files, func(f probe.File) bool {
		for dir, last := filepath.Dir(f.Path), f.Path; dir != last; dir, last = filepath.Dir(dir), dir {
			if folded[dir] {
				return true
			}
		}
		return false
	})
}

// folded returns the uses with the reads first, and both reads and writes few enough for a stamp.
func folded(files []probe.File) []probe.File {
	var reads, writes, kept []probe.File
	for _, f := range files {
		switch {
		case f.Use == "module" || f.Use == "database":
			kept = append(kept, f)
		case f.Changes() || f.Use == "fill":
			writes = append(writes, f)
		default:
			reads = append(reads, f)
		}
	}
	return slices.Concat(fold(reads, "tree"), kept, fold(writes, "fill"))
}

// fileUses are one execution's, by name.
type fileUses map[string]freshness.FileUse

var prefixes = map[string]string{
	"list": freshness.DirPrefix, "exists": freshness.ExistsPrefix, "size": freshness.SizePrefix, "stat": freshness.StatPrefix,
	"tree": freshness.TreePrefix, "fill": freshness.FilesPrefix,
}

func (u fileUses) add(disk evidence.Disk, file string, f probe.File) {
	name := cmp.Or(prefixes[f.Use], freshness.FilePrefix) + file
	use := u[name]
	switch use.Name = name; f.Use {
	case "write", "append":
		if (f.Use == "append" || f.Updates) && use.Before == "" {
			use.Before, use.Appended = disk.EarlierToken(f.Path, f.Signature), true
		}
		use.After, use.Created, use.Inferred = disk.FileToken(f.Path), use.Created || f.Signature == freshness.Absent, f.Inferred
	case "database":
		use.Before, use.Database = disk.EarlierToken(f.Path, f.Signature), true
		if now := disk.FileToken(f.Path); now != use.Before || disk.Rewritten(f.Path, f.Signature) {
			use.After, use.Created, use.Appended = now, f.Signature == freshness.Absent, true
		}
	case "exists", "size", "stat":
		use.Before = evidence.MetadataToken(name, f.Signature)
	case "list":
		if use.Before = f.Signature; f.Signature != freshness.Absent {
			use.Before = disk.Token(f.Path)
		}
	case "tree":
		use.Before = disk.ReadTree(f.Path).Store()
	case "fill":
		use.After = disk.ReadTree(f.Path).Token()
	default:
		use.Before = disk.TokenAt(f.Path, f.Signature)
	}
	if u[name] = use; use.Created && use.After == freshness.Absent && (use.Before == "" || use.Appended && !f.Updates) { // made and removed again
		delete(u, name)
	}
}

// sorted leaves out the looks at metadata that another use covers, and those at the execution's own results.
func (u fileUses) sorted() (uses []freshness.FileUse) {
	results := map[string]bool{}
	for name, use := range u {
		for file := freshness.PathOf(name); use.After != "" && !results[file]; file = path.Dir(file) {
			results[file] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u)) {
		file := freshness.PathOf(name)
		_, read := u[freshness.FilePrefix+file]
		_, listed := u[freshness.DirPrefix+file]
		_, inListing := u[freshness.DirPrefix+path.Dir(file)]
		switch strings.TrimSuffix(name, file) {
		case freshness.ExistsPrefix:
			if read || listed || inListing || results[file] {
				continue
			}
		case freshness.SizePrefix:
			if read || listed || results[file] {
				continue
			}
		case freshness.StatPrefix:
			if results[file] {
				continue
			}
		case freshness.DirPrefix:
			if u[freshness.FilePrefix+file].After == freshness.Absent { // it was listed to be removed
				continue
			}
		}
		uses = append(uses, u[name])
	}
	return uses
}
