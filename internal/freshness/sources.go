package freshness

import (
	"sync"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// Sources remembers the analyses of cells' texts. The zero value is ready to use.
type Sources struct {
	byText map[string]*pysource.Facts
}

func (s *Sources) facts(nb *notebook.Notebook, c *notebook.Cell) *pysource.Facts {
	if s.byText == nil {
		s.byText = map[string]*pysource.Facts{}
	}
	if s.byText[c.Source()] == nil {
		s.byText[c.Source()] = &pysource.Facts{}
		if pysource.IsPython(nb.Language()) {
			s.byText[c.Source()] = analyse(c.Source())
		}
	}
	return s.byText[c.Source()]
}

// recent outlasts a Sources, as a server reads the same notebook for call after call.
var recent struct {
	sync.Mutex
	byText map[string]func() *pysource.Facts
	bytes  int
}

func analyse(source string) *pysource.Facts {
	recent.Lock()
	if recent.byText == nil || recent.bytes > 1<<19 {
		recent.byText, recent.bytes = map[string]func() *pysource.Facts{}, 0
	}
	facts := recent.byText[source]
	if facts == nil {
		facts = sync.OnceValue(func() *pysource.Facts { return pysource.Analyse(source) })
		recent.byText[source], recent.bytes = facts, recent.bytes+len(source)+200
	}
	recent.Unlock()
	return facts()
}
