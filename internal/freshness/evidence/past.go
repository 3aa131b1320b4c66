package evidence

import (
	"sync"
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
