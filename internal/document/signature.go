package document

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
)

// signedByContent reports whether hashing the notebook is cheap. That is the surer way, as two writes
// can fall into one tick of the file's clock.
func (d *Document) signedByContent() bool { return len(d.text) <= 8<<20 }

func (d *Document) signature(text func() []byte) string {
	if !d.signedByContent() {
		return evidence.Signature(d.File())
	}
	return blobOf(text()).id()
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
