package document

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
)

// signedByContent is the size up to which hashing a notebook is cheap. That is the surer way, as two writes
// can fall into one tick of the file's clock.
const signedByContent = 8 << 20

func (d *Document) signature(size int, text func() []byte) string {
	if size > signedByContent {
		return evidence.Signature(d.File())
	}
	return blobOf(text()).id()
}

// writtenSize is what the next reading will find.
func (d *Document) writtenSize() int {
	if d.written != nil {
		return len(d.written)
	}
	if info, err := os.Stat(d.File()); err == nil && d.source == fromFile && !d.IsScript() {
		return int(info.Size())
	}
	return len(d.text)
}

type blob struct {
	text []byte
	id   func() string
}

// lastBlob is mostly what the next call reads, and comparing is ten times as fast as hashing.
var lastBlob atomic.Pointer[blob]

func blobOf(text []byte) *blob {
	b := lastBlob.Load()
	if b == nil || !bytes.Equal(b.text, text) {
		b = &blob{text, sync.OnceValue(func() string { return git.BlobID(text) })}
		lastBlob.Store(b)
	}
	return b
}
