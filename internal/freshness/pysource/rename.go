package pysource

import (
	"slices"
	"strings"
	"unicode"
)

// A Renaming is what giving a global another name does to one cell.
type Renaming struct {
	Source    string // the new text
	Changed   int    // places
	Undecided []int  // the lines, from 1, where the name stands in text that may be code
	Clash     int    // a line on which the new name is a global already, or would hide the old one; or 0
	Defines   bool   // a def or class gives the old name, so the value knows it
	Passes    bool   // other code gets the value or its instances, and may ask for that name
	InCode    bool   // a function or the like has it, and looks it up later
	Shows     bool   // an f-string prints it
}

// IsIdentifier reports whether a variable may have that name.
func IsIdentifier(name string) bool {
	const keywords = `False None True and as assert async await break class continue def del elif else except finally for from global if import in
is lambda nonlocal not or pass raise return try while with yield`
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != "" && !among(name, keywords)
}

// Rename follows Python's scopes. It leaves attributes, keywords of calls, comments and strings alone.
func Rename(source, from, to string) Renaming {
	if len(WordsAt(source, from))+len(WordsAt(source, to)) == 0 {
		return Renaming{Source: source}
	}
	r := &renamer{source: source, from: from, to: to, edits: map[int]string{}}
	r.cell(0, len(source), nil, 0)
	var out strings.Builder
	done := 0
	for _, at := range WordsAt(source, from) {
		if text, edited := r.edits[at]; edited {
			out.WriteString(source[done:at] + text)
			done = at + len(from)
		}
	}
	r.Source, r.Changed = out.String()+source[done:], len(r.edits)
	slices.Sort(r.Undecided)
	r.Undecided = slices.Compact(r.Undecided)
	return r.Renaming
}

// WordsAt returns the offsets at which a name stands as a whole word.
func WordsAt(text, name string) (offsets []int) {
	inName := func(c byte) bool {
		return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	for at := 0; name != ""; at += len(name) {
		i := strings.Index(text[at:], name)
		if i < 0 {
			break
		}
		at += i
		if end := at + len(name); (at == 0 || !inName(text[at-1])) && (end == len(text) || !inName(text[end])) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

type renamer struct {
	Renaming
	source, from, to string
	edits            map[int]string // what replaces the name, by its offset
	base             int            // the offset of the code whose tree is being walked
	inert            bool           // a string here is only shown, or is a key
}

func (r *renamer) lineAt(offset int) int { return strings.Count(r.source[:offset], "\n") + 1 }

// doubt lists the places in a stretch where the name stands, and is not renamed.
func (r *renamer) doubt(start, end int) {
	for _, at := range WordsAt(r.source[start:end], r.from) {
		if _, edited := r.edits[start+at]; !edited {
			r.Undecided = append(r.Undecided, r.lineAt(start+at))
		}
	}
}

// python renames in code of the same length as a stretch of the source, and reports whether that parsed.
func (r *renamer) python(code string, start int, s *scope) bool {
	tree, ok := parse(code, 1)
	if ok {
		outer := r.base
		r.base = start
		r.visit(tree, s)
		r.base = outer
	}
	return ok
}

// isGlobal resolves a name. A class's names are not seen from the functions in it.
func isGlobal(name string, from *scope) bool {
	for s := from; s != nil; s = s.parent {
		if local, known := s.locals[name]; known && (s == from || s.class == "") {
			return !local
		}
	}
	return true
}

func (r *renamer) name(n *node, s *scope, replacement string) {
	at := r.base + int(n.start)
	switch {
	case n.text == r.to && isGlobal(r.to, s), n.text == r.from && isGlobal(r.from, s) && !isGlobal(r.to, s):
		r.Clash = r.lineAt(at)
	case n.text == r.from && isGlobal(r.from, s):
		r.edits[at], r.InCode = replacement, r.InCode || s != nil
	}
}

func (r *renamer) visitAll(nodes []*node, s *scope) {
	for _, n := range nodes {
		r.visit(n, s)
	}
}

func (r *renamer) visit(n *node, s *scope) {
	switch n.kind {
	case kName:
		r.Passes = r.Passes || n.text == r.from && isGlobal(r.from, s)
		r.name(n, s, r.to)
	case kDecorated:
		defined := r.Defines
		r.visitAll(n.kids, s)
		r.Passes = r.Passes || r.Defines && !defined
	case kAttribute, kMemberType, kDotted:
		r.visit(n.kid(0), s)
	case kKeyword, kKeywordPattern:
		r.visitText(n.from(1), s, r.inert || among(n.kid(0).text, "title label xlabel ylabel name"))
	case kImport, kImportFrom, kFuture:
		r.imports(n, s)
	case kDef, kLambda:
		r.function(n, s)
	case kClass:
		r.class(n, s)
	case kComprehension, kGenerator:
		r.comprehension(n, s)
	case kString:
		r.text(n, s)
	case kCall:
		if n.kid(0).kind == kName {
			r.name(n.kid(0), s, r.to)
		} else {
			r.visit(n.kid(0), s)
		}
		r.visitText(n.from(1), s, among(LastPart(n.kid(0).dotted()), "print title xlabel ylabel set_title set_xlabel set_ylabel suptitle col alias"))
	case kSubscript:
		r.visit(n.kid(0), s)
		r.visitText(n.from(1), s, n.kid(0).root().kind == kName)
	case kPair:
		r.visitText(n.kids[:min(len(n.kids), 1)], s, true)
		r.visitAll(n.from(1), s)
	case kStatement:
		r.visitText(n.kids, s, n.kid(0).kind == kString)
	default:
		r.visitAll(n.kids, s)
	}
}

// visitText says whether the strings among some nodes can't be code.
func (r *renamer) visitText(nodes []*node, s *scope, inert bool) {
	outer := r.inert
	r.inert = inert
	r.visitAll(nodes, s)
	r.inert = outer
}

func (r *renamer) text(n *node, s *scope) {
	for _, part := range n.from(1) {
		start, before := r.base+int(part.start), len(r.edits)
		if part.kind != kStringContent {
			r.visitText(part.kids, s, false)
			after := part.text[min(int(part.kid(0).start-part.start)+len(part.kid(0).text), len(part.text)):]
			r.Shows = r.Shows || len(r.edits) > before && strings.HasPrefix(strings.TrimSpace(after), "=")
		} else if !r.inert {
			r.doubt(start, start+len(part.text))
		}
	}
}

func (r *renamer) imports(n *node, s *scope) {
	names := n.kids
	if n.kind == kImportFrom {
		names = n.from(1)
	}
	for _, name := range names {
		switch start := r.base + int(name.start); {
		case name.kind == kAliased:
			r.visit(name.last(), s)
		case len(name.kids) == 1:
			r.name(name.kid(0), s, r.from+" as "+r.to)
		case name.kid(0).text == r.from && isGlobal(r.from, s): // import a.b has no form that gives a another name
			r.Clash = r.lineAt(start)
		default:
			r.visit(name, s)
		}
	}
}

func (r *renamer) define(n *node, s *scope) {
	if n.kid(0).text == r.from && isGlobal(r.from, s) {
		r.Defines, r.Passes = true, r.Passes || n.kind == kClass
	}
	r.name(n.kid(0), s, r.to)
}

// generic returns the scope of a definition's type parameters.
func generic(n *node, s *scope) *scope {
	if len(n.first(kTypeParameters).kids) == 0 {
		return s
	}
	inner := &scope{parent: s}
	for _, p := range n.first(kTypeParameters).kids {
		inner.add(nameAt(strings.TrimLeft(p.text, "*")))
	}
	return inner
}

func (r *renamer) function(n *node, s *scope) {
	if n.kind == kDef {
		r.define(n, s)
		s = generic(n, s)
		r.visit(n.first(kType), s)
	}
	inner := &scope{parent: s}
	for _, p := range n.first(kParameters).kids {
		if p.kind == kDefault || p.kind == kTyped {
			r.visitAll(p.from(1), s)
			p = p.kid(0)
		}
		inner.declareTarget(p)
	}
	inner.declare(n.last())
	r.visitText([]*node{n.last()}, inner, false)
}

// class reads a name as a global until a statement of its body has bound it.
func (r *renamer) class(n *node, s *scope) {
	r.define(n, s)
	s = generic(n, s)
	r.visitAll(n.kids[min(1, len(n.kids)):max(len(n.kids)-1, min(1, len(n.kids)))], s)
	inner := &scope{parent: s, class: "class"}
	for _, statement := range n.last().kids {
		if assignment := statement.kid(0); statement.kind == kStatement && assignment.kind == kAssign && assignment.last().kind != kAssign {
			r.visitAll(assignment.from(1), inner)
			inner.declare(statement)
			r.visit(assignment.kid(0), inner)
			continue
		}
		wasGlobal, start := isGlobal(r.from, inner), r.base+int(statement.start)
		inner.declare(statement)
		if r.visit(statement, inner); wasGlobal && !isGlobal(r.from, inner) && statement.kind != kDef && statement.kind != kDecorated {
			r.doubt(start, start+len(statement.text))
		}
	}
}

// comprehension has its first iterable in the scope round it.
func (r *renamer) comprehension(n *node, s *scope) {
	inner := &scope{parent: s}
	for _, kid := range n.kids {
		if kid.kind == kForClause {
			inner.declareTarget(kid.kid(0))
		}
	}
	for _, kid := range n.kids {
		if kid == n.first(kForClause) {
			r.visit(kid.kid(0), inner)
			r.visitAll(kid.from(1), s)
		} else {
			r.visit(kid, inner)
		}
	}
}
