package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/percent"
	"github.com/nbkeel/nbkeel/notebook"
)

// A script with no pair is the truth. Its shadow only adds ids, outputs and stamps to the cells that match.

func (r Ref) shadowPath() string {
	return identity.ShadowFile(workspace.Resolve(r.Workspace.Root), r.File())
}

// parseLone reads a script as a notebook. It returns nil for one that has no cells marked, and never had.
func (r Ref) parseLone(text []byte, modified time.Time) (*Document, error) {
	s, err := r.readScript(r.Path, r.Name, text, percent.Options{})
	if err != nil {
		return nil, err
	}
	identity.Notebook(r.File()) // which brings the shadow along, if the script has been renamed
	s.lone = true
	s.stored, err = os.ReadFile(r.shadowPath())
	known := !errors.Is(err, fs.ErrNotExist)
	switch blank := len(bytes.TrimSpace(text)) == 0; {
	case !s.IsPercent() && (!known && !blank || s.NamesFormat()), isMarimo(text):
		return nil, nil
	case known && err != nil:
		return nil, fault.New(fault.IO, "can't read the outputs of %s: %v", r.Name, err).Next("check that you may read that file, or delete it")
	}
	doc, err := r.parseShadow(s, known)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 && len(doc.Cells()) > 0 && time.Since(modified).Abs() < savingTime {
		return nil, atomicfile.ErrChanged // an editor that writes in place empties it first
	}
	doc.script = s
	usual, _ := percent.UsualKernel(r.Path)
	return doc.takeIn(s.Cells(), cmp.Or(s.Kernel(), usual))
}

func (r Ref) parseShadow(s *script, known bool) (*Document, error) {
	if known {
		doc, err := r.parseWithinLimit(s.stored)
		if err == nil || fault.Is(r.Explain(err), fault.Limit) {
			return doc, err
		}
		s.damaged = true
		r.warn(fmt.Sprintf("the stored outputs of %s are damaged, so its cells are unrun\n  the next save moves them to %s", r.Name, r.shadowPath()+damaged))
	}
	return r.parse(notebook.New(notebook.Kernelspec{}).Bytes())
}

// writeLone writes the script first, as only that can be refused for another program's save.
func (h *hold) writeLone(doc *Document) error {
	s, shadow := doc.script, doc.shadowPath()
	text, err := s.textFor(doc.Notebook)
	if err != nil {
		return unchanged(err)
	}
	if _, err := doc.Workspace.Store(filepath.Base(filepath.Dir(shadow))); err != nil {
		return fault.New(fault.IO, "can't keep the outputs of %s: %v", doc.Name, err).Next("nothing was changed; check that you may write there")
	}
	if text != nil {
		if err := h.file.Replace(bytes.NewReader(text)); err != nil {
			return err
		}
		s.text = text
	}
	if s.damaged {
		_ = os.Rename(shadow, shadow+damaged)
	}
	if err = atomicfile.Write(shadow, doc); err == nil {
		_ = os.Chmod(shadow, h.file.Info.Mode().Perm()&0o666) // it has the script's text, so it is as private
	} else if text != nil {
		doc.warn(fmt.Sprintf("%s is saved, but its ids and outputs are not: %v\n  check that .nbkeel can be written and its disk has room", doc.Name, err))
		return nil
	}
	return err
}
