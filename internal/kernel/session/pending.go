package session

import (
	"errors"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// A pendingStamp is for a cell that a person ran. Their editor stores the outputs, so the stamp waits
// until the notebook has those.
type pendingStamp struct {
	stamp freshness.Stamp
	count int
}

func (p pendingStamp) fits(doc *document.Document, c *notebook.Cell) bool {
	return c != nil && c.Type() == notebook.Code && doc.Stamps.OutputsHash(c) == p.stamp.Outputs &&
		(freshness.HashSource(c.Source()) == p.stamp.Source || c.ExecutionCount() == p.count && p.count > 0)
}

// Read opens a notebook with its Overlay, in one step, so that no stamp is stored and let go of in
// between. It accepts a nil session.
func (s *Session) Read(ref document.Ref) (*document.Document, error) {
	if s == nil || s.Shared() == nil {
		doc, err := ref.Open()
		if err == nil {
			s.lendDisk(doc)
		}
		return doc, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	doc, err := ref.Open()
	if err == nil {
		s.lendTo(doc)
	}
	return doc, err
}

// Overlay gives a document the stamps of what a person has run, where those are not stored yet.
// It accepts a nil session.
func (s *Session) Overlay(doc *document.Document) {
	if s == nil || s.Shared() == nil {
		s.lendDisk(doc)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lendTo(doc)
}

func (s *Session) lendTo(doc *document.Document) {
	s.lendDisk(doc)
	s.overlay(doc)
	s.markOutdated(doc)
}

// overlay returns the cells whose pending stamps fit.
func (s *Session) overlay(doc *document.Document) (ids []string) {
	for id, pending := range s.pending {
		if c := doc.Cell(id); pending.fits(doc, c) {
			doc.Stamps.Set(c, pending.stamp)
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *Session) markOutdated(doc *document.Document) {
	for id, marks := range s.outdated {
		for _, o := range marks {
			if cell := doc.Cell(id); cell != nil {
				doc.Stamps.Revise(cell, o)
			}
		}
	}
}

// settle lets go of the stamps and marks that a save has stored. A stamp that still waits keeps its marks.
func (s *Session) settle(stored []string) {
	for _, id := range stored {
		delete(s.pending, id)
	}
	maps.DeleteFunc(s.outdated, func(id string, _ []freshness.Revision) bool {
		_, waits := s.pending[id]
		return !waits
	})
}

// ShareStamps stores the pending stamps in the notebook's room or editor, and reports whether any are left for
// another try. It never writes a file: the person's editor would take that for a conflict.
func (s *Session) ShareStamps() (left bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.live || len(s.pending) == 0 {
		return false
	}
	var stored []string
	err := s.sharedRef().Update(func(doc *document.Document) error {
		if s.live = doc.Live(); !s.live {
			return errors.ErrUnsupported
		}
		stored = s.overlay(doc)
		s.markOutdated(doc)
		return nil
	})
	if err == nil && !s.running && !slices.ContainsFunc(slices.Collect(maps.Values(s.records)), func(r *record) bool { return !r.saved.ended }) {
		s.settle(stored)
	}
	return len(s.pending) > 0
}

// TakeOver takes over the pending stamps of the session before a restart, as the outputs are still there.
// It accepts nil.
func (s *Session) TakeOver(old *Session) {
	if old == nil {
		return
	}
	old.mu.Lock()
	defer old.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, pending := range old.pending {
		if _, newer := s.pending[id]; !newer {
			s.pending[id], s.outdated[id] = pending, old.outdated[id]
		}
	}
	for id, marks := range old.outdated {
		if _, newer := s.pending[id]; !newer {
			s.outdated[id] = marks
		}
	}
}

// keptRuns is how many of a shared kernel's latest executions are remembered.
const keptRuns = 1000

// A Run is one execution in a shared kernel.
type Run struct {
	Cell        string // "" for scratch code
	PersonsRuns bool
}

func (s *Session) noteRun(cellID string, personsResponder bool) {
	if s.Shared() != nil {
		s.runs = append(s.runs[max(len(s.runs)-keptRuns+1, 0):], Run{cellID, personsResponder})
	}
}

// Runs lists the cells that have run in a shared kernel since nbkeel joined it, and the person's
// scratch code, in order.
func (s *Session) Runs() []Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.runs)
}
