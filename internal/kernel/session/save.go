package session

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/notebook"
)

func (r *record) progress() progress { return progress{r.Version(), r.ended} }

// Unsaved reports whether there are outputs that Save has not stored.
func (s *Session) Unsaved() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.records {
		if r.progress() != r.saved {
			return true
		}
	}
	return false
}

// Save stores the outputs that are new into the notebook as it is now, which may have been edited or
// renamed since the cells ran. It returns that notebook. If it fails, it keeps them in a copy, which SaveFailed names.
func (s *Session) Save(ref document.Ref) (saved *document.Document, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var stored map[string]record
	var fitted []string
	if s.ranIn != nil && s.ranIn.Path == ref.Path {
		if ref, err = s.ranIn.Follow(ref); err != nil {
			s.keepCopy(ref, s.ranIn.Copy)
			return nil, err
		}
	}
	err = ref.Update(func(doc *document.Document) (err error) {
		saved = doc
		s.lendDisk(doc)
		stored, err = s.storeOutputs(doc)
		fitted = s.overlay(doc)
		s.markOutdated(doc)
		return errors.Join(err, s.storeMetadata(doc))
	})
	if err != nil {
		s.keepCopy(ref, ref.Open)
		return nil, err
	}
	s.dropCopy()
	s.settle(fitted)
	s.keepHistory(saved, stored)
	for id, r := range stored {
		s.records[id].saved, s.records[id].hash = r.saved, r.hash
	}
	return saved, nil
}

// storeOutputs puts the new outputs into doc, and returns their records as they will be once that is saved.
func (s *Session) storeOutputs(doc *document.Document) (stored map[string]record, err error) {
	stored = map[string]record{}
	for _, id := range slices.Sorted(maps.Keys(s.records)) {
		r := *s.records[id]
		if r.progress() == r.saved {
			continue
		}
		if cell := doc.Cell(id); cell != nil && cell.Type() == notebook.Code {
			if s.fromCopy != "" {
				r.stamp = r.stamp.SeenFrom(s.fromCopy)
			}
			err = errors.Join(err, r.store(doc, cell))
		} else {
			r.saved = r.progress()
		}
		stored[id] = r
	}
	return stored, err
}

func (s *Session) keepHistory(doc *document.Document, stored map[string]record) {
	world, noted := doc.World(), false
	defer keepFetches(doc, stored)
	for id, r := range stored {
		if !r.ended {
			continue
		}
		r.history.Outputs, noted = r.hash, true
		world.History().Note(id, r.history, s.interpreter)
	}
	if noted {
		world.SaveHistory(func(id string) bool { return doc.Cell(id) != nil })
	}
}

func (r *record) store(doc *document.Document, cell *notebook.Cell) error {
	outputs, count, version := r.Outputs()
	late := r.saved.ended
	r.saved = progress{version, r.ended}
	stamp := r.stamp
	if late {
		// A thread or a later cell changed a display. That must not undo what was done to the cell since.
		if stamp = *doc.Stamps.Of(cell); doc.Stamps.OutputsHash(cell) != r.hash || cell.ExecutionCount() != count {
			return nil
		}
	}
	if doc.ShowRunning(cell, !r.ended) {
		count = 0
	}
	r.hash = freshness.HashOutputs(outputs)
	stamp.Outputs = r.hash
	doc.Stamps.Set(cell, stamp)
	return cell.SetOutputs(outputs, count)
}

func (s *Session) storeMetadata(doc *document.Document) (err error) {
	if doc.Changed() && doc.Metadata("language_info") == nil && s.Language() != "" {
		err = doc.SetMetadata("language_info", s.LanguageInfo)
	}
	all := func() (outputs []notebook.Output) {
		for _, c := range doc.Cells() {
			outputs = append(outputs, c.Outputs()...)
		}
		return outputs
	}
	if state, has := s.Widgets(all, doc.Metadata("widgets")); has {
		err = errors.Join(err, doc.SetMetadata("widgets", state))
	}
	return err
}

// Detach forgets the cells' runs, so that nothing more of them is saved.
func (s *Session) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.records {
		r.Forget()
	}
	clear(s.records)
	s.rescue, s.ranIn = nil, nil // a copy that was kept stays
	s.settle(nil)
}

// SaveInCopy has the paths in stamps start from the folder of a copy of the notebook, as the kernel's machine has it.
func (s *Session) SaveInCopy(original, target document.Ref) {
	folder := func(ref document.Ref) string {
		if !s.OnServer() {
			return filepath.Dir(ref.File())
		}
		place, _ := evidence.DiskOf(ref.DiskOn(s.Choice.Server), 0).Place()
		return place.Dir
	}
	if way, err := filepath.Rel(folder(target), folder(original)); err == nil && way != "." {
		s.fromCopy = filepath.ToSlash(way)
	}
}
