package live

import (
	"context"
	"os"

	"github.com/nbkeel/nbkeel/internal/fault"
	"github.com/nbkeel/nbkeel/internal/identity"
	"github.com/nbkeel/nbkeel/internal/session"
	"github.com/nbkeel/nbkeel/internal/view"
)

func (s *slot) name(file string) {
	if s.file, s.key = file, file; s.id.shared {
		s.key += sharedMark
	}
}

// moveTo has the slot and its kernel follow the notebook to where that is now.
func (t *turn) moveTo(ctx context.Context, file string) {
	if file == t.file {
		return
	}
	if t.session == nil {
		t.change(func() { t.name(file) })
		return
	}
	to, target, folder := t.target.At(file), t.target, t.folder
	if target.File() == t.file {
		target = to
	}
	if t.session.Move(ctx, folder, to) {
		folder = session.FolderOf(to)
	}
	t.change(func() {
		t.name(file)
		t.target, t.folder, t.stuck = target, folder, !folder.Has(to)
	})
}

// findNotebook is moveTo for a turn that no caller has named the notebook for. It reports false if the
// notebook can't be found, and another has its name.
func (t *turn) findNotebook() bool {
	if file := identity.Find(t.id.notebook); file != "" {
		t.moveTo(context.Background(), file)
		return true
	}
	_, err := os.Stat(t.file)
	return err != nil || identity.Notebook(t.file) == t.id.notebook
}

// checkFolder refuses a kernel in which the notebook's relative paths would lead to another folder's files.
func (t *turn) checkFolder(name string) error {
	if t.session == nil || !t.stuck {
		return nil
	}
	return fault.New(fault.Refused, "%s has moved, and its kernel can't follow it out of %s", name, t.folder.Path).
		Next("move it back to keep the variables, or start again with: nbkeel kernel restart %s", view.Word(name))
}
