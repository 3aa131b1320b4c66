package evidence

import (
	"cmp"
	"sync"

	"github.com/nbkeel/nbkeel/internal/freshness"
)

// Overwritten is the signature, and the token, of a state of a file that is gone and was never seen. It matches nothing.
const Overwritten = "overwritten"

// hashed remembers the tokens that this process has made, as a cell may change a file before what it read there is hashed.
var hashed pastTokens

type pastTokens struct {
	mu     sync.Mutex
	tokens map[[2]string]string // by path and signature; by path alone for the latest
}

func (p *pastTokens) add(path, signature, token string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tokens == nil || len(p.tokens) > 100_000 {
		p.tokens = map[[2]string]string{}
	}
	p.tokens[[2]string{path, signature}], p.tokens[[2]string{path}] = token, token
}

func (p *pastTokens) get(path, signature string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tokens[[2]string{path, signature}]
}

// TokenAt returns what a file held when it had that signature, or Overwritten.
func TokenAt(path, signature string) string {
	switch {
	case signature == freshness.Absent, signature == folder:
		return signature
	case Signature(path) == signature || DatabaseSignature(path) == signature:
		return FileToken(path)
	}
	return cmp.Or(hashed.get(path, signature), Overwritten)
}

// EarlierToken is TokenAt for a file that a cell has changed. With no signature to go by, it is the file's last known token.
func EarlierToken(path, signature string) string {
	switch {
	case signature == Overwritten:
		return cmp.Or(hashed.get(path, ""), Overwritten)
	case signature == Signature(path) && signature != DatabaseSignature(path): // its log is new
		return cmp.Or(hashed.get(path, signature), Overwritten)
	}
	return TokenAt(path, signature)
}

// isKnown reports whether a file has been hashed in its present state.
func isKnown(path string) bool { return hashed.get(path, DatabaseSignature(path)) != "" }
