// Package versions owns the operations on versions of a notebook: diff and merge, for people and
// as git's drivers.
package versions

import (
	"bytes"
	"os"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// Ops returns the operations.
func Ops() []*op.Op { return []*op.Op{diffOp(), mergeOp(), diffDriverOp(), mergeDriverOp()} }

// A version is a notebook as it is in a file or a revision.
type version struct {
	name string
	doc  *document.Document // nil if there is no such notebook
}

func (v version) notebook() *notebook.Notebook {
	if v.doc == nil {
		return nil
	}
	return v.doc.Notebook
}

func (v version) verdicts() []freshness.Verdict {
	if v.doc == nil {
		return nil
	}
	return v.doc.Judge()
}

// open reads a file. An empty one, or the null device, stands for no notebook, as it does for git.
func open(call *op.Call, path op.Path) (version, error) {
	v := version{name: call.Name(string(path))}
	info, err := os.Stat(string(path))
	if err == nil && (string(path) == os.DevNull || info.Mode().IsRegular() && info.Size() == 0) {
		return v, nil
	}
	v.doc, err = call.Open(path)
	return v, err
}

// parse reads text as a version of the notebook at ref, so that its stamps are judged by the files round that.
func parse(ref document.Ref, name string, text []byte) (v version, err error) {
	if v.name, ref.Name = name, name; len(bytes.TrimSpace(text)) > 0 {
		v.doc, err = ref.Parse(text)
	}
	return v, err
}
