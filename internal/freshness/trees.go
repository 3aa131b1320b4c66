package freshness

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Trees is a World that remembers what was below a folder. With any other, a cell whose reads were not all seen is unknown.
type Trees interface {
	// TreeChanges compares a tree or an outline with what it was when it had that token, if that is known here.
	TreeChanges(name, token string) (changes []TreeChange, known bool)
}

// A TreeChange is one path that differs.
type TreeChange struct {
	Path  string // as stamps have it
	How   string // in words
	IsDir bool
}

func isTree(name string) bool {
	return strings.HasPrefix(name, TreePrefix) || strings.HasPrefix(name, OutlinePrefix)
}

// within reports whether a path is a folder, or lies below it. A folder may end in a pattern for its entries.
func within(folder, file string) bool {
	if strings.HasSuffix(folder, "*") {
		folder = path.Dir(folder)
	}
	if strings.Trim(folder, "./") == "" && !path.IsAbs(folder) { // the notebook's folder, or one above it
		return !path.IsAbs(file) && (folder == "." && !strings.HasPrefix(file, "../") || folder != "." && !strings.HasPrefix(file, folder+"/../"))
	}
	return file == folder || strings.HasPrefix(file, folder+"/")
}

// treeChange says how what a cell may have read has changed, or returns "". It leaves out the files that
// the stamp has an entry for, and those that are as the cell itself or one below it has left them.
func (s Subject) treeChange(c *notebook.Cell, stamp *Stamp, name, token string) (file, how string) {
	trees, remembers := s.World.(Trees)
	if !remembers {
		return "", "nbkeel can't check its files here"
	}
	if token == Unlisted {
		return "", "nbkeel could not keep a list of " + Describe(name) + ", which may be too many"
	}
	changes, known := trees.TreeChanges(name, token)
	if !known {
		return "", "only the machine that ran it can check " + Describe(name)
	}
	if len(changes) == 0 {
		return "", ""
	}
	later := writesOf(append(s.stampsOf(s.Notebook.Cells()[c.Index()+1:]), stamp))
	for _, change := range changes {
		if !later.account(s.World, change) && stamp.Reads[FilePrefix+change.Path].Token == "" && !stamp.readsCodeOf(change.Path) {
			return change.Path, fmt.Sprintf("%s %s since", change.Path, change.How)
		}
	}
	return "", ""
}

func (s *Stamp) readsCodeOf(file string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.Reads)), func(name string) bool {
		return strings.HasPrefix(name, CodePrefix) && PathOf(name) == file
	})
}

func (s Subject) stampsOf(cells []*notebook.Cell) (stamps []*Stamp) {
	for _, c := range cells {
		if Runs(c) {
			stamps = append(stamps, s.Stamps.Of(c))
		}
	}
	return stamps
}

// pathWrites are what some cells have left on the disk.
type pathWrites struct {
	tokens  map[string][]string // by name
	folders map[string]bool     // that hold any of it
	filled  []string
}

func writesOf(stamps []*Stamp) pathWrites {
	w := pathWrites{tokens: map[string][]string{}, folders: map[string]bool{}}
	for _, stamp := range stamps {
		for name, token := range stamp.Writes {
			if !IsPath(name) {
				continue
			}
			if w.tokens[name] = append(w.tokens[name], token); strings.HasPrefix(name, FilesPrefix) {
				w.filled = append(w.filled, PathOf(name))
			}
			for dir := PathOf(name); !w.folders[dir]; dir = path.Dir(dir) {
				w.folders[dir] = true
			}
		}
	}
	return w
}

func (w pathWrites) account(world World, change TreeChange) bool {
	name := FilePrefix + change.Path
	return change.IsDir && w.folders[change.Path] || w.tokens[name] != nil && slices.Contains(w.tokens[name], world.Token(name)) ||
		slices.ContainsFunc(w.filled, func(dir string) bool {
			return within(dir, change.Path) && slices.Contains(w.tokens[FilesPrefix+dir], world.Token(FilesPrefix+dir))
		})
}

func (w *walk) checkTree(c *notebook.Cell, name string, read Version, v *Verdict) {
	if file, how := w.treeChange(c, w.Stamps.Of(c), name, read.Token); how != "" {
		v.blame(Unknown, Reason{Kind: File, Name: file, Text: "its reads were not all seen, and " + how})
	}
	if !strings.HasPrefix(name, TreePrefix) {
		return
	}
	var writer *notebook.Cell // the first above that may write there when it runs
	for file, o := range w.origins {
		if o.doubt != nil && strings.HasPrefix(file, FilePrefix) && within(PathOf(name), PathOf(file)) && (writer == nil || o.doubt.Index() < writer.Index()) {
			writer = o.doubt
		}
	}
	if writer != nil {
		v.blame(Unknown, Reason{
			Kind: Upstream, Cell: writer.ID(), Text: "its reads were not all seen, and " + textview.CellName(writer) + " may write a file when it runs",
		})
	}
}

// readTree is for a cell that may have read anything below a folder, and so whatever the cells above have written there.
func (r fileRecording) readTree(f FileUse) {
	r.Stamp.Reads[f.Name] = Version{Token: f.Before}
	if r.Cell == nil {
		return
	}
	if strings.HasPrefix(f.Name, TreePrefix) {
		for name := range r.above {
			if _, read := r.Stamp.Reads[name]; !read && !r.writes(name) && within(PathOf(f.Name), PathOf(name)) {
				r.readFromAbove(name)
			}
		}
	}
	if old := r.old.Reads[f.Name]; old.Token != "" && old.Token != f.Before { // so that running again changes no stamp
		now := Stamp{Reads: r.Stamp.Reads, Writes: r.fileTokens()}
		if _, how := r.treeChange(r.Cell, &now, f.Name, old.Token); how == "" {
			r.Stamp.Reads[f.Name] = old
		}
	}
}

func (r fileRecording) readFromAbove(name string) {
	switch above := r.above[name]; {
	case strings.HasPrefix(name, FilesPrefix):
		r.Stamp.Reads[name] = above
	case strings.HasPrefix(name, FilePrefix) && above.Token != Folder && name != privateFiles:
		r.readFile(FileUse{Name: name, Before: r.World.Token(name)})
	}
}
