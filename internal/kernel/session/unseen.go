package session

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

// unseenUses stands in for what native code and other processes did where nothing could see it. The
// execution may have read any file in the trees that it returns, and is taken to have written those
// that changed while it ran.
func (p place) unseenUses(e *kernel.Execution, named []probe.File) (trees []freshness.FileUse, written []probe.File) {
	facts := e.FileFacts()
	native := facts.Native
	if native.Level == "" && e.Report.Facts != nil {
		return nil, nil
	}
	folders := slices.DeleteFunc(slices.Concat(native.Trees, named), func(f probe.File) bool { return f.Use != "tree" || p.inWorkspace(f.Path) })
	if !native.Traced {
		folders = append(folders, probe.File{Path: p.root})
	} else if native.Level == probe.Looks {
		name := freshness.OutlinePrefix + p.pathFor(probe.File{Path: p.root})
		trees = append(trees, freshness.FileUse{Name: name, Before: p.disk.ReadTree(p.root).Store()})
	}
	seen := map[string]bool{}
	for _, f := range facts.Files {
		seen[f.Path] = seen[f.Path] || f.Changes() || f.Use == "database"
	}
	for _, f := range folders {
		dir := p.pathFor(f)
		if dir == "" {
			continue
		}
		tree := p.disk.ReadTree(f.Path)
		trees = append(trees, freshness.FileUse{Name: freshness.TreePrefix + dir, Before: tree.Store()})
		if native.MayWrite || e.Report.Facts == nil {
			written = append(written, p.writesIn(tree, p.began(e), f.Absolute, seen)...)
		}
	}
	return trees, written
}

// began allows for code that a person ran in a shared kernel, whose start nbkeel did not see.
func (p place) began(e *kernel.Execution) time.Time {
	if seconds := e.FileFacts().Native.Began; seconds > 0 {
		return time.UnixMicro(int64(seconds * 1e6))
	}
	if e.Began.IsZero() {
		return time.Now().Add(p.ahead - e.Took)
	}
	return e.Began.Add(p.ahead)
}

func (p place) writesIn(tree evidence.Tree, since time.Time, absolute bool, seen map[string]bool) (written []probe.File) {
	for _, file := range tree.ChangedSince(since) {
		f := probe.File{Path: file, Use: "write", Signature: evidence.Overwritten, Absolute: absolute, Updates: true, Inferred: true}
		if database := p.disk.DatabaseOf(file); database != "" {
			f.Path, f.Use = database, "database"
		}
		if !seen[f.Path] {
			seen[f.Path], written = true, append(written, f)
		}
	}
	return written
}

var (
	farPath    = lazyregexp.Regexp(`['"]((?:/|~/|\.\./|[A-Za-z]:[\\/])[^'"\n]+)['"]|(?:^|[\s=<>(])((?:/|~/|\.\./)[^\s'"<>|;,()]+)`)
	systemPath = lazyregexp.Regexp(`^/((proc|sys|dev/fd|(usr/(local/)?)?(s?bin|lib\w*))(/|$)|(dev(/\w+)?|etc|usr|(var/)?tmp|)$)`)
	variable   = lazyregexp.Regexp(`[$*?{\[].*`)
)

// namedFarAway returns the uses of the paths outside the workspace that code in any language names.
func (p place) namedFarAway(source string, since time.Time) (files []probe.File) {
	found := map[string]probe.File{}
	for _, match := range farPath().FindAllStringSubmatch(source, mostFiles) {
		word := match[1] + match[2]
		if rest, inHome := strings.CutPrefix(word, "~/"); inHome {
			word = filepath.Join(p.home, rest)
		}
		f := probe.File{Path: filepath.Clean(variable().ReplaceAllString(word, "*")), Use: "tree", Absolute: filepath.IsAbs(word)}
		if !f.Absolute {
			f.Path = filepath.Join(p.dir, f.Path)
		}
		signature := p.disk.Signature(strings.TrimSuffix(f.Path, "*"))
		switch dir := strings.TrimSuffix(f.Path, string(filepath.Separator)+"*"); {
		case dir == p.home || systemPath().MatchString(dir) || p.inWorkspace(f.Path) || p.disk.Signature(filepath.Dir(f.Path)) != freshness.Folder:
			continue
		case strings.HasSuffix(f.Path, "*") || signature == freshness.Folder:
		case p.disk.ChangedSince(f.Path, since):
			f.Use, f.Signature, f.Updates, f.Inferred = "write", evidence.Overwritten, true, true
		case signature != freshness.Absent || filepath.Dir(f.Path) != string(filepath.Separator):
			f.Use, f.Signature = "read", signature
		default:
			continue
		}
		found[f.Path] = f
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		files = append(files, found[path])
	}
	return files
}
