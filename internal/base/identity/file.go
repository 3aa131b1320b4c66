package identity

import (
	"os"
	"sync"

	"github.com/nbkeel/nbkeel/notebook"
)

// largestRead is the size up to which a notebook is read only to tell which one it is.
const largestRead = 64 << 20

// A file is what is at a notebook's path now.
type file struct {
	path string
	stat
	exists  bool
	content func() sketch // empty if it is not readable
	// readable is false for a notebook that is too large, half saved or in a merge conflict.
	readable func() bool
}

func (g *registry) file(path string) *file {
	if g.files[path] == nil {
		s, kind, err := statOf(path)
		f := &file{path: path, stat: s, exists: err == nil && kind.IsRegular()}
		read := sync.OnceValues(f.read)
		f.content = func() sketch { content, _ := read(); return content }
		f.readable = func() bool { _, ok := read(); return ok }
		g.files[path] = f
	}
	return g.files[path]
}

func (f *file) read() (sketch, bool) {
	if !f.exists || f.Size > largestRead {
		return sketch{}, false
	}
	text, _ := os.ReadFile(f.path)
	nb, err := notebook.Parse(text)
	switch {
	case err == nil:
		return sketchOf(nb), true
	case IsNotebook(f.path):
		return sketch{}, false
	}
	return sketchOfScript(string(text)), true
}

// lastSeen keeps the earlier content of a file that can't be read.
func (f *file) lastSeen(earlier lastSeen) lastSeen {
	if f.same(earlier.stat) && f.hasTimeOf(earlier.stat) || !f.readable() {
		return lastSeen{stat: f.stat, Content: earlier.Content}
	}
	return lastSeen{stat: f.stat, Content: f.content()}
}

// hasTimeOf compares to the microsecond, which is all that some programs carry over.
func (f *file) hasTimeOf(s stat) bool { return f.Size == s.Size && f.Modified/1000 == s.Modified/1000 }
