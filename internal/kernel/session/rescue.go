package session

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/document"
)

// A rescue is the copy of a notebook that has the outputs which Save could not store.
type rescue struct {
	name     string
	path     string // "" if no copy could be written
	progress map[*record]progress
}

// SaveFailed reports whether the last Save failed, and names the copy that has its outputs, if there is one.
func (s *Session) SaveFailed() (copied string, saveFailed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rescue == nil {
		return "", false
	}
	return s.rescue.path, true
}

// keepCopy brings the copy up to date. It needs s.mu.
func (s *Session) keepCopy(ref document.Ref, open func() (*document.Document, error)) {
	now, news := map[*record]progress{}, false
	for _, r := range s.records {
		if now[r] = r.progress(); now[r] != r.saved {
			news = news || s.rescue == nil || s.rescue.path == "" || s.rescue.progress[r] != now[r]
		}
	}
	if !news {
		return
	}
	if s.rescue == nil {
		s.rescue = &rescue{name: strings.TrimSuffix(filepath.Base(ref.Path), ".ipynb") + time.Now().Format("-20060102-150405.000000") + ".ipynb"}
	}
	s.rescue.path, s.rescue.progress = "", now
	doc, err := open()
	if err != nil && s.ranIn != nil { // the file has gone, or is no notebook now
		doc, err = s.ranIn.Copy()
	}
	if err != nil {
		return
	}
	if _, err := s.storeOutputs(doc); err == nil && doc.StampCells() == nil {
		s.rescue.path = statedir.Rescue(s.rescue.name, doc)
	}
}

// dropCopy follows a save that has stored all that the copy has. It needs s.mu.
func (s *Session) dropCopy() {
	if s.rescue != nil {
		for _, path := range statedir.Rescued(s.rescue.name) {
			_ = os.Remove(path)
		}
	}
	if s.rescue = nil; !s.running {
		s.ranIn = nil
	}
}
