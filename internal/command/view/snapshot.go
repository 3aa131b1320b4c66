package view

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/op"
)

// sightLife is how long a notebook stays in memory after it was last looked at.
const sightLife = time.Minute

// A snapshot is a notebook as it was last read and judged. A page asks for it every second, and again for each picture.
type snapshot struct {
	mu     sync.Mutex // a document is not safe for concurrent use
	expiry *time.Timer

	reading string // differs each time that the notebook is read
	saved   string // the file's signature
	doc     *document.Document
	graph   *freshness.Graph
	watch   *document.Watch
	notes   []string
}

// withSnapshot calls look with the notebook as it is now, and reads it only if anything that it rests on has changed.
func (v *viewer) withSnapshot(call *op.Call, ref document.Ref, kernel run.KernelView, look func(*snapshot) error) error {
	key := sha256.Sum256(fmt.Append(nil, ref.Path, call.Dir, call.Root, call.Env))
	kept, _ := v.sights.LoadOrStore(key, &snapshot{})
	seen := kept.(*snapshot)
	seen.mu.Lock()
	defer seen.mu.Unlock()
	if seen.expiry == nil {
		seen.expiry = time.AfterFunc(sightLife, func() { v.sights.CompareAndDelete(key, seen) })
	}
	seen.expiry.Reset(sightLife)
	if seen.doc == nil || !seen.watch.Holds() || kernel.Shared() {
		if err := seen.read(ref, kernel); err != nil {
			return err
		}
	}
	return look(seen)
}

func (seen *snapshot) read(ref document.Ref, kernel run.KernelView) (err error) {
	if saved := evidence.Signature(ref.Path); saved != seen.saved {
		seen.saved, seen.notes = saved, nil
	}
	ref.Reader, ref.Warn = nil, func(note string) { seen.notes = []string{note} }
	seen.reading, seen.doc, seen.graph = rand.Text(), nil, nil // let go of the old one first, as it may be large
	if seen.doc, seen.watch, err = ref.Watch(); err != nil {
		seen.doc = nil
		return err
	}
	kernel.Overlay(seen.doc)
	seen.graph = seen.doc.Subject().Graph()
	return nil
}
