package pysource

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// A Piece is what some lines of a cell would do as a cell of their own.
type Piece struct {
	Whole  bool // they are whole statements of plain Python
	Silent bool // they call nothing, so they print nothing
	Shows  bool // they end in an expression, whose value may be shown
}

// PieceOf reads some lines.
func PieceOf(source string) Piece {
	tree, ok := parse(source, 1)
	last := tree.last()
	p := Piece{Whole: ok && len(tree.kids) > 0 && tree.kid(0).start == int32(len(source)-len(fromLineOf(source, int(tree.kid(0).start))))}
	p.Shows = last.kind == kStatement && last.kid(0).kind != kAssign && last.kid(0).kind != kAugment &&
		(last.kid(0).kind != kCall || !among(last.kid(0).kid(0).dotted(), "print display plt.show"))
	p.Silent = !tree.has(func(n *node) bool {
		if n.kind == kImport || n.kind == kImportFrom {
			return slices.ContainsFunc(imports(n), func(i imported) bool { return !probe.InertImport(i.full) })
		}
		return n.kind == kCall || n.kind == kDecorated || n.kind == kWith || n.kind == kAwait
	})
	return p
}

// fromLineOf returns the text from the start of the line that has an offset.
func fromLineOf(text string, offset int) string {
	return text[strings.LastIndexByte(text[:offset], '\n')+1:]
}
