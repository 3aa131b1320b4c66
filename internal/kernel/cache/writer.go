package cache

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hash"
	"hash/crc32"
	"os"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
)

// patience is how long a reader waits for an entry that this process is writing.
const patience = 30 * time.Second

// writing has a channel for each such entry, by key. It is closed at the end.
var writing sync.Map

func await(key string) {
	if done, is := writing.Load(key); is {
		select {
		case <-done.(chan struct{}):
		case <-time.After(patience):
		}
	}
}

func keysBeingWritten() (keys []string) {
	for key := range writing.Range {
		keys = append(keys, key.(string))
	}
	return keys
}

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// A Writer takes the pickle of a new entry.
type Writer struct {
	entry  *Entry
	file   *os.File
	sum    hash.Hash32
	budget int64
	done   chan struct{}
}

// Create begins an entry, which has the whole store's budget in bytes. The caller must call Finish.
func Create(key string, e *Entry, budget int64) (*Writer, error) {
	file, err := os.OpenFile(e.Path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // never written again, as kernels map it
	if err != nil {
		return nil, err
	}
	e.Version, e.key = version, key
	w := &Writer{entry: e, file: file, sum: newChecksum(), budget: budget, done: make(chan struct{})}
	writing.Store(key, w.done)
	return w, nil
}

func (w *Writer) Write(data []byte) (int, error) {
	if w.entry.Bytes += int64(len(data)); w.entry.Bytes > w.budget {
		return 0, errors.New("the values are larger than the store")
	}
	_, _ = w.sum.Write(data)
	return w.file.Write(data)
}

// Finish records the entry or, after a failure, removes what there is of it. shown may be nil.
func (w *Writer) Finish(shown *Shown, failure error) {
	e := w.entry
	defer close(w.done)
	defer writing.CompareAndDelete(e.key, w.done)
	e.Checksum, failure = w.sum.Sum32(), cmp.Or(failure, w.file.Close())
	if latest, _ := writing.Load(e.key); failure == nil && latest == w.done {
		if text, err := json.Marshal(shown); shown != nil && err == nil {
			_ = os.WriteFile(e.shownPath(), text, 0o600)
		}
		if text, _ := json.Marshal(e); atomicfile.Write(recordPath(e.key), bytes.NewReader(text)) == nil {
			prune(w.budget)
			return
		}
	}
	_, _ = os.Remove(e.Path()), os.Remove(e.shownPath())
}
