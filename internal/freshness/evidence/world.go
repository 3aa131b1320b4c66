package evidence

import (
	"iter"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// A World implements freshness.World for one notebook. It looks at each thing once, until Refresh.
type World struct {
	File string // the notebook's
	Dir  string // what paths in its stamps start from
	// Interpreter returns the Python that the user has named for the notebook, or "".
	Interpreter func() string
	// Basis, if set, is told of each file before it is looked at.
	Basis *Basis
	// Remote returns the machine on which the notebook is to run, or nil for this one. It may be nil.
	Remote func() Remote
	// Cwd and EnvFile are as the settings have them. ReadEnvFile may be nil.
	Cwd, EnvFile string
	ReadEnvFile  func() (map[string]string, error)

	disk     *Disk
	fromFile func() (map[string]string, error)
	asked    *Interpreter
	tokens   map[string]string
	trees    map[string]Tree
	history  *RunLog
	named    *string
}

// Refresh forgets what files held, as code has run.
func (w *World) Refresh() {
	if w.tokens, w.trees = nil, nil; w.disk != nil && w.disk.remote != nil {
		w.disk = new(DiskOf(w.disk.remote.Remote, 0))
	}
}

// Disk returns the disk on which the notebook's files are judged.
func (w *World) Disk() Disk {
	if w.disk == nil {
		if w.disk = new(Disk); w.Remote != nil {
			*w.disk = DiskOf(w.Remote(), 0)
		}
	}
	return *w.disk
}

// UseDisk has the files judged where a running kernel has them, whatever the caller has named.
func (w *World) UseDisk(d Disk) { w.disk, w.tokens, w.trees = &d, nil, nil }

func (w *World) dir() string {
	if place, remote := w.Disk().Place(); remote {
		return place.Dir
	}
	return w.Dir
}

// Reach implements freshness.Distant.
func (w *World) Reach(names iter.Seq[string]) (trouble string) {
	d := w.Disk()
	if d.remote == nil {
		return ""
	}
	w.Basis.Expire()
	var signatures, tokens []string
	for name := range names {
		if path := pathOf(w.dir(), name); strings.HasPrefix(name, freshness.FilePrefix) {
			tokens = append(tokens, path)
		} else {
			signatures = append(signatures, path)
		}
	}
	for _, run := range w.History().Cells {
		for _, p := range run.Packages {
			signatures, tokens = append(signatures, p.Record), append(tokens, p.File)
		}
	}
	d.Place()
	if d.Expect(signatures, tokens); d.Err() != nil {
		return fault.From(d.Err()).Message
	}
	return ""
}

// Token implements freshness.World.
func (w *World) Token(name string) string {
	path, disk := pathOf(w.dir(), name), w.Disk()
	w.Basis.Note(path, path+sqliteLog, path+duckdbLog)
	return w.remember(name, func(string) string {
		switch name[:strings.IndexByte(name, ':')+1] {
		case freshness.DirPrefix:
			return disk.Token(path)
		case freshness.ExistsPrefix, freshness.SizePrefix, freshness.StatPrefix:
			return MetadataToken(name, disk.Signature(path))
		case freshness.CodePrefix:
			return disk.ReadModule(path).TokenFor(freshness.CodeUseOf(name))
		case freshness.FilesPrefix:
			return w.tree(name).Token()
		}
		return disk.FileToken(path)
	})
}

// pathOf returns the file or folder that a name in a stamp stands for.
func pathOf(dir, name string) string {
	path := filepath.FromSlash(freshness.PathOf(name))
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, string(filepath.Separator)) { // a server's paths have no drive
		return filepath.Join(dir, path)
	}
	return path
}

func (w *World) remember(path string, look func(string) string) string {
	if w.tokens == nil {
		w.tokens = map[string]string{}
	}
	if w.tokens[path] == "" {
		w.tokens[path] = look(path)
	}
	return w.tokens[path]
}
