package freshness

import (
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// A skipper spares the parsing of cells that ran elsewhere, where it could change no verdict. Most
// notebooks that nbkeel meets are of such cells alone, and every read and edit judges them.
type skipper struct {
	lastNeeded int  // the index up to which every cell is parsed
	mayBeDirty bool // some cell may be stale or unrun
}

func (w *walk) prepareSkipping() {
	w.lastNeeded = -1
	highest, mayBeDirty := 0, false
	for _, c := range w.Notebook.Cells() {
		if !Runs(c) {
			continue
		}
		stamp, count := w.Stamps.Of(c), c.ExecutionCount()
		if stamp.Seen || count > 0 && count < highest || w.nodes != nil {
			w.lastNeeded = c.Index()
		}
		highest, mayBeDirty = max(highest, count), mayBeDirty || stamp.Source != "" || !c.HasRun()
	}
	w.mayBeDirty = mayBeDirty || w.lastNeeded >= 0
}

func (w *walk) skips(c *notebook.Cell) bool {
	source := c.Source()
	switch {
	case c.Index() <= w.lastNeeded:
		return false
	case !w.mayBeDirty:
		return true
	case !pysource.IsPython(w.Notebook.Language()) || definesCode(source):
		return false
	}
	for word := range strings.FieldsFuncSeq(source, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if o := w.origins[word]; o.cell != nil && (o.state == Stale || o.state == Unrun || definesCode(o.cell.Source())) {
			return false
		}
	}
	return true
}

func definesCode(source string) bool {
	return strings.Contains(source, "def ") || strings.Contains(source, "lambda") || strings.Contains(source, "class ")
}
