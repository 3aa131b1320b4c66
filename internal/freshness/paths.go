package freshness

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Prefixes of the names that stand for paths, with what their tokens cover. docs/formats.md has more.
const (
	FilePrefix    = "file:"    // its content, or that it is a folder
	DirPrefix     = "dir:"     // the names in a folder
	ExistsPrefix  = "exists:"  // whether it is a file, a folder or neither
	SizePrefix    = "size:"    // that, and its size
	StatPrefix    = "stat:"    // that, and its time
	CodePrefix    = "code:"    // some functions of a local module, and its top level
	FilesPrefix   = "files:"   // all below a folder, into which a cell wrote too many files to list
	TreePrefix    = "tree:"    // all below a folder, any of which a cell may have read
	OutlinePrefix = "outline:" // the names and sizes there, where its reads were seen but not its other looks
	FinalPrefix   = "final:"   // as a cell left it, for a file that a clean run may not make anew
)

// Tokens that are no hashes.
const (
	Absent = "absent"
	Folder = "folder"
	// Unlisted is the token of a tree that is too large to list, or could not be stored.
	Unlisted = "unlisted"
	// Unreachable is the token of anything on a machine that does not answer.
	Unreachable = "unreachable"
	left        = "left" // of a name with FinalPrefix
)

// IsPath reports whether a name stands for something on the disk.
func IsPath(name string) bool {
	switch name[:strings.IndexByte(name, ':')+1] {
	case FilePrefix, DirPrefix, ExistsPrefix, SizePrefix, StatPrefix, CodePrefix, FilesPrefix, TreePrefix, OutlinePrefix, FinalPrefix:
		return true
	}
	return false
}

func isMetadata(name string) bool {
	return strings.HasPrefix(name, ExistsPrefix) || strings.HasPrefix(name, SizePrefix) || strings.HasPrefix(name, StatPrefix)
}

// PathOf returns the path in such a name, from the notebook's folder and with forward slashes.
func PathOf(name string) string {
	_, file, _ := strings.Cut(name, ":")
	if at := strings.LastIndexByte(file, '#'); at >= 0 && strings.HasPrefix(name, CodePrefix) {
		return file[:at]
	}
	return file
}

// SeenFrom returns the stamp for a copy of its notebook, whose folder has that way to the original's.
func (s Stamp) SeenFrom(way string) Stamp {
	s.Reads, s.Writes, s.private = rebased(s.Reads, way), rebased(s.Writes, way), rebased(s.private, way)
	return s
}

func rebased[V any](byName map[string]V, way string) map[string]V {
	moved := make(map[string]V, len(byName))
	for name, value := range byName {
		if file := PathOf(name); IsPath(name) && !path.IsAbs(file) && !strings.HasPrefix(file, "~/") && !strings.Contains(file, ":/") {
			prefix, rest, _ := strings.Cut(name, ":")
			name = prefix + ":" + path.Join(way, file) + rest[len(file):]
		}
		moved[name] = value
	}
	return moved
}

// A CodeUse says which functions of a module a cell rests on.
type CodeUse struct {
	All      bool
	Called   []string
	Imported []string // which only have to be there
}

// Name returns the name for this use of a module, as in code:util.py#load+?plot.
func (u CodeUse) Name(file string) string {
	words := slices.Clone(u.Called)
	for _, name := range u.Imported {
		words = append(words, "?"+name)
	}
	if u.All {
		words = []string{"*"}
	}
	return CodePrefix + file + "#" + strings.Join(words, "+")
}

// CodeUseOf reverses CodeUse.Name.
func CodeUseOf(name string) (u CodeUse) {
	for word := range strings.SplitSeq(name[strings.LastIndexByte(name, '#')+1:], "+") {
		if imported, is := strings.CutPrefix(word, "?"); is {
			u.Imported = append(u.Imported, imported)
		} else if u.All = u.All || word == "*"; word != "" && word != "*" {
			u.Called = append(u.Called, word)
		}
	}
	return u
}

func describePath(name string) string {
	file := PathOf(name)
	switch name[:strings.IndexByte(name, ':')+1] {
	case DirPrefix:
		return "the listing of " + file
	case ExistsPrefix:
		return "the path " + file
	case SizePrefix:
		return "the size of " + file
	case StatPrefix:
		return "the size and time of " + file
	case FilesPrefix, TreePrefix, OutlinePrefix:
		return "the files in " + map[bool]string{true: "the workspace", false: file}[strings.Trim(file, "./") == ""]
	}
	return "the file " + file
}

// A FileUse is something on the disk that an execution read or wrote.
type FileUse struct {
	Name          string
	Before, After string // tokens: what it read, and what it left; "" for what it didn't do
	Appended      bool   // what was there before is an input only if a cell above left it
	Created       bool
	Database      bool
	Inferred      bool   // the write may have been another program's
	Whole         string // for a part of a file, such as its size or a function: the token of all of it, if that is known
}

// A fileRecording is the part of a recording that deals with paths.
type fileRecording struct {
	*recording
	above map[string]Version // the paths that the cells above write
}

func (r *recording) readFiles() {
	if len(r.Files) == 0 {
		return
	}
	files := fileRecording{r, map[string]Version{}}
	for _, c := range r.Notebook.Cells() {
		if r.Cell == nil || c.Index() >= r.Cell.Index() {
			break
		}
		for name, token := range r.Stamps.Of(c).Writes {
			if IsPath(name) && Runs(c) {
				files.above[name] = Version{Cell: c.ID(), Token: token}
			}
		}
	}
	for _, f := range r.Files {
		if !isTree(f.Name) {
			files.readFile(files.widen(f))
			files.readFolders(f)
		}
	}
	for _, f := range r.Files {
		if isTree(f.Name) {
			files.readTree(f)
		}
	}
}

// widen turns a use of a part of a file into one of the whole, where a cell writes it, as that is what links the two.
func (r fileRecording) widen(f FileUse) FileUse {
	whole := FilePrefix + PathOf(f.Name)
	switch {
	case strings.HasPrefix(f.Name, CodePrefix) && (r.isWritten(whole) || r.writes(whole)):
		return FileUse{Name: whole, Before: f.Whole}
	case isMetadata(f.Name) && r.above[whole].Token != "":
		return FileUse{Name: whole, Before: r.World.Token(whole)}
	}
	return f
}

func (r fileRecording) readFile(f FileUse) {
	if f.Created {
		r.created[f.Name] = r.id
	}
	above := r.above[f.Name]
	if f.Database && (f.After != "" || above.Token == "") {
		r.Stamp.Reads[FinalPrefix+PathOf(f.Name)] = Version{Token: left}
	}
	if f.Before == "" || f.Appended && above.Token == "" { // what a log held before is no input
		return
	}
	read := Version{Token: f.Before}
	if above.Token == f.Before {
		read.Cell = above.Cell
	} else if f.Appended && f.Before != Absent {
		read.Cell = r.id
	} else if creator := r.created[f.Name]; creator != r.id && !r.onlyOpens(creator, f.Name) {
		read.Cell = creator
	}
	r.Stamp.Reads[f.Name] = read
}

// readFolders links a use of a file to the cell that filled a folder above it, or made one that is now missing.
func (r fileRecording) readFolders(f FileUse) {
	for dir, last := PathOf(f.Name), ""; dir != last; dir, last = path.Dir(dir), dir {
		if filled := r.above[FilesPrefix+dir]; filled.Token != "" && f.After == "" {
			r.Stamp.Reads[FilesPrefix+dir] = filled
		}
		if name := FilePrefix + dir; r.above[name].Token == Folder && !r.writes(name) && r.World.Token(name) == Absent {
			r.Stamp.Reads[name] = Version{Token: Absent}
		}
	}
}

// onlyOpens reports whether a cell above connects to a database, as it did when that made the file.
func (r *recording) onlyOpens(cellID, name string) bool {
	c := r.Notebook.Cell(cellID)
	return c != nil && r.Cell != nil && c.Index() < r.Cell.Index() && r.Stamps.Of(c).opensDatabase(name)
}

func (s *Stamp) opensDatabase(name string) bool {
	return strings.HasPrefix(name, FilePrefix) && s.Reads[FinalPrefix+PathOf(name)].Token != ""
}

func (s Subject) isWritten(name string) bool {
	return slices.ContainsFunc(s.Notebook.Cells(), func(c *notebook.Cell) bool { return s.Stamps.Of(c).Writes[name] != "" })
}

func (r *recording) writes(name string) bool {
	return slices.ContainsFunc(r.Files, func(f FileUse) bool { return f.Name == name && f.After != "" })
}

func (r *recording) fileTokens() map[string]string {
	tokens := map[string]string{}
	for _, f := range r.Files {
		if whole := FilePrefix + PathOf(f.Name); isMetadata(f.Name) && f.Before == Folder && r.old.Writes[whole] == Folder && r.isSameCode() {
			tokens[whole] = Folder // it makes the folder only if that is missing
		}
		if f.After == "" {
			continue
		}
		if tokens[f.Name] = f.After; f.Inferred || f.Database {
			tokens[FinalPrefix+PathOf(f.Name)] = left
		}
	}
	return tokens
}

func (r *recording) writeFiles() { maps.Copy(r.Stamp.Writes, r.fileTokens()) }

func (r *recording) writtenFiles() []string { return slices.Collect(maps.Keys(r.fileTokens())) }

// filesAreOld reports whether the execution read and left in its files what the cell's last one did.
func (r *recording) filesAreOld() bool {
	return !slices.ContainsFunc(r.Files, func(f FileUse) bool {
		if isTree(f.Name) {
			return r.Stamp.Reads[f.Name] != r.old.Reads[f.Name]
		}
		return f.After != r.old.Writes[f.Name] || f.Before != "" && !f.Appended && f.Before != r.old.Reads[f.Name].Token
	})
}

// checkFinal doubts a file that holds what no cell has left in it, where the cells that write it may
// only add to it, or may not be its writers at all.
func (w *walk) checkFinal(c *notebook.Cell, name string, v *Verdict) {
	file := FilePrefix + PathOf(name)
	now := w.World.Token(file)
	asRead := w.origins[file].cell == nil && w.Stamps.Of(c).Reads[file].Token == now
	if now != Absent && !asRead && !slices.ContainsFunc(w.stampsOf(w.Notebook.Cells()), func(s *Stamp) bool { return s.Writes[file] == now }) {
		v.blame(Unknown, Reason{Kind: File, Name: PathOf(name), Text: "it used " + Describe(file) + ", which something other than a cell has changed since"})
	}
}

// checkWriter is for a read of a file that a cell above wrote.
func (w *walk) checkWriter(c *notebook.Cell, name string, writer *notebook.Cell, v *Verdict) {
	if final := FinalPrefix + PathOf(name); strings.HasPrefix(name, FilePrefix) && w.origins[final].cell == writer {
		w.checkFinal(c, final, v)
	}
}

// checkUnwritten is for a read of a path that no cell above writes.
func (w *walk) checkUnwritten(c *notebook.Cell, name string, read Version, v *Verdict) {
	if w.Stamps.Of(c).opensDatabase(name) && w.isWritten(name) { // checkFinal sees to it
		return
	}
	if now := w.World.Token(name); now == Unreachable {
		v.blame(Unknown, because(File, nil, name, ", on a server that does not answer"))
	} else if now != read.Token {
		v.blame(Stale, because(File, nil, name, ", which %s", fileChange(read.Token, now)))
	} else if file := w.origins[FilePrefix+PathOf(name)]; file.doubt != nil && !strings.HasPrefix(name, FilePrefix) {
		v.blame(Unknown, because(Upstream, file.doubt, name, ", which %s may change when it runs", textview.CellName(file.doubt)))
	}
}

func fileChange(then, now string) string {
	switch {
	case now == Absent:
		return "is gone"
	case then == Absent:
		return "was not there then"
	}
	return "has changed since"
}

// providePath returns the cells that must run for a cell to find a path as a clean run would leave it.
func (p *planner) providePath(_ *notebook.Cell, need Need, overwritten bool) []*notebook.Cell {
	if need.From != nil && !strings.HasPrefix(need.Name, FinalPrefix) && (overwritten || !p.sound(need.From) || p.World.Token(need.Name) != need.token) {
		return []*notebook.Cell{need.From}
	}
	return nil
}
