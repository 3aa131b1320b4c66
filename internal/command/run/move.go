package run

import (
	"context"
	"maps"
	"os"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
)

func (s *slot) name(file string) {
	s.key = file + s.id.mark
	s.file = strings.TrimSuffix(s.key, sharedMark)
}

// find, remove and rename need the pool's mutex. A slot is found by its ID, as its key may be out of date.
func (p *Pool) find(id slotID) *slot {
	for _, s := range p.slots {
		if s.id == id {
			return s
		}
	}
	return nil
}

func (p *Pool) remove(s *slot) {
	maps.DeleteFunc(p.slots, func(_ string, other *slot) bool { return other == s })
}

func (p *Pool) rename(s *slot, file string) {
	if p.slots == nil {
		p.slots = map[string]*slot{}
	}
	p.remove(s)
	s.name(file)
	if other := p.slots[s.key]; other != nil { // its notebook has left, and has not been asked for since
		p.slots[string(other.id.notebook)+other.id.mark] = other
	}
	p.slots[s.key] = s
}

func (s *slot) isForCopy() bool { return strings.HasPrefix(s.id.mark, copyMark) }

// moveTo has the slot and its kernel follow the notebook to where that is now.
func (t *turn) moveTo(ctx context.Context, file string) {
	if file == t.notebookFile() {
		return
	}
	if t.session == nil || t.isForCopy() {
		t.change(func() { t.pool.rename(t.slot, file) })
		return
	}
	to, folder := t.target.At(file), t.folder
	if t.session.Move(ctx, folder, to) {
		folder = session.FolderOf(to)
	}
	t.change(func() {
		t.pool.rename(t.slot, file)
		t.target, t.folder, t.stuck = to, folder, !folder.Has(to)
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
	return t.isForCopy() || err != nil || identity.Notebook(t.file) == t.id.notebook
}

// checkFolder refuses a kernel in which the notebook's relative paths would lead to another folder's files.
func (t *turn) checkFolder(name string) error {
	if t.session == nil || !t.stuck {
		return nil
	}
	return fault.New(fault.Refused, "%s has moved, and its kernel can't follow it out of %s", name, t.folder.Path).
		Next("move it back to keep the variables, or start again with: nbkeel kernel restart %s", textview.Word(name))
}
