package evidence

import (
	"os"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// A Module is a local module's file at one moment.
type Module struct {
	Token string           // of the file
	Parts *pysource.Module // nil if it can't be split
}

// modules spares parsing a file again for each cell and each verdict.
var modules struct {
	sync.Mutex
	byPath map[string]Module
}

// ReadText returns the content of a plain file that is under 1 MiB.
func (d Disk) ReadText(path string) (text []byte, ok bool) {
	if d.remote != nil {
		if found := d.remote.text(path); found != nil {
			return []byte(*found), true
		}
		return nil, false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() >= cachedFrom {
		return nil, false
	}
	text, err := os.ReadFile(path)
	return text, err == nil
}

// ReadModule looks at a module's file.
func (d Disk) ReadModule(path string) Module {
	text, ok := d.ReadText(path)
	if !ok {
		return Module{Token: d.Token(path)}
	}
	modules.Lock()
	defer modules.Unlock()
	if modules.byPath == nil || len(modules.byPath) > 1000 {
		modules.byPath = map[string]Module{}
	}
	if token := hashOf(text); modules.byPath[path].Token != token {
		modules.byPath[path] = Module{token, pysource.SplitModule(strings.ReplaceAll(string(text), "\r\n", "\n"))}
	}
	return modules.byPath[path]
}

// TokenFor hashes the code that a use of some of the module's functions rests on.
func (m Module) TokenFor(use freshness.CodeUse) string {
	switch {
	case m.Parts == nil:
		return m.Token
	case use.All:
		use.Called = m.Parts.Functions()
	}
	return hashOf([]byte(m.Parts.Code(use.Called, use.Imported)))
}
