package pysource

import (
	"strings"
	"sync"

	sitter "github.com/tree-sitter/go-tree-sitter"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

// maxDepth bounds the recursion of all that walks a tree. CPython gives up sooner.
const maxDepth = 3000

// chunk bounds what the binding copies each time that the parser steps back.
const chunk = 4096

type grammar struct {
	language *sitter.Language
	kinds    []kind // by tree-sitter's id
	// idle holds parsers for reuse. A sync.Pool would drop them without freeing their C memory.
	idle chan *sitter.Parser
}

var (
	grammarOnce sync.Once
	theGrammar  grammar
)

func loadGrammar() {
	allocateInC()
	language, named := sitter.NewLanguage(python.Language()), grammarKinds()
	kinds := make([]kind, language.NodeKindCount())
	for id := range kinds {
		kinds[id] = kSkip
		if language.NodeKindIsNamed(uint16(id)) {
			kinds[id] = named[language.NodeKindForId(uint16(id))]
		}
	}
	theGrammar = grammar{language, kinds, make(chan *sitter.Parser, 8)}
}

func (g *grammar) borrow() *sitter.Parser {
	select {
	case parser := <-g.idle:
		return parser
	default:
		parser := sitter.NewParser()
		_ = parser.SetLanguage(g.language) // fails only on versions that no test would pass with
		return parser
	}
}

func (g *grammar) release(parser *sitter.Parser) {
	select {
	case g.idle <- parser:
	default:
		parser.Close()
	}
}

// withTree calls use with tree-sitter's tree of plain Python, and reports whether all of that was understood.
func withTree(code string, use func(root *sitter.Node)) bool {
	grammarOnce.Do(loadGrammar)
	parser, text := theGrammar.borrow(), []byte(code)
	defer theGrammar.release(parser)
	tree := parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return text[min(at, len(text)):min(at+chunk, len(text))]
	}, nil, nil)
	if tree == nil {
		return false
	}
	defer tree.Close()
	use(tree.RootNode())
	return !tree.RootNode().HasError()
}

// parse returns the tree of plain Python that starts at a line, and whether all of it was understood.
func parse(code string, line int32) (*node, bool) {
	tree, c := &absent, copier{code: code, line: line}
	ok := withTree(code, func(root *sitter.Node) {
		c.cursor = root.Walk()
		defer c.cursor.Close()
		c.copy(0)
		tree = c.open[0]
	})
	return tree, ok && !c.cut
}

// A copier turns tree-sitter's tree into nodes in one walk, as each question to it is a call into C.
type copier struct {
	cursor *sitter.TreeCursor
	code   string
	at     int // the offset that line is the line of
	line   int32
	open   []*node // those whose parent is not finished
	spare  []node
	cut    bool
}

func (c *copier) copy(depth int) {
	from, k := c.cursor.Node(), kOther
	if id := int(from.KindId()); id < len(theGrammar.kinds) {
		k = theGrammar.kinds[id]
	}
	if k == kSkip {
		return
	}
	n := c.add(k, int(from.StartByte()), int(from.EndByte()))
	c.cut = c.cut || depth == maxDepth
	if k == kName || k == kNumber || k == kStringStart || k == kStringContent || depth == maxDepth || !c.cursor.GotoFirstChild() {
		return
	}
	mark := len(c.open)
	for more := true; more; more = c.cursor.GotoNextSibling() {
		c.copy(depth + 1)
	}
	c.cursor.GotoParent()
	n.kids = append(n.kids, c.open[mark:]...)
	c.open = c.open[:mark]
}

func (c *copier) add(k kind, start, end int) *node {
	end = min(end, len(c.code))
	start = min(start, end)
	if start > c.at {
		c.line += int32(strings.Count(c.code[c.at:start], "\n"))
		c.at = start
	}
	if len(c.spare) == 0 {
		c.spare = make([]node, min(8+len(c.code)/4, 512))
	}
	n := &c.spare[0]
	c.spare = c.spare[1:]
	*n = node{kind: k, line: c.line, start: int32(start), text: c.code[start:end]}
	c.open = append(c.open, n)
	return n
}
