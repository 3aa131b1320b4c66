package pysource

import "strings"

// plainAttributes describe a table or array. Nothing reaches the data through them.
const plainAttributes = `shape size ndim dtype dtypes empty name __name__ __version__ __doc__`

// viewAttributes are part of a table or array, and no iterator.
const viewAttributes = `columns index values T loc iloc str dt`

func (a *analyser) expression(n *node) value {
	switch n.kind {
	case kName:
		if m, ok := a.masked(n.text); ok {
			return a.magic(m, nil, n.line)
		}
		return a.read(n.text, n.line)
	case kString:
		a.stringLiteral(n)
	case kAttribute, kMemberType:
		return attribute(a.visit(n.kid(0)), n.last().text)
	case kSubscript:
		v := a.visit(n.kid(0))
		a.visitAll(n.from(1))
		return v.element()
	case kCall:
		return a.call(n, used)
	case kKeyword:
		return a.visit(n.last())
	case kSplat:
		return a.iterate(a.visitAll(n.kids), n.line)
	case kSequence, kCollection:
		return a.visitAll(n.kids).copied()
	case kParens, kPair, kDictSplat:
		return a.visitAll(n.kids)
	case kBinary:
		return a.binary(n)
	case kBoolean:
		v := a.visit(n.kid(0))
		a.maybe(func() { v = append(v, a.visit(n.kid(1))...) })
		return v
	case kTernary:
		return a.ternary(n)
	case kComparison:
		a.comparison(n)
	case kWalrus:
		v := a.visit(n.last())
		a.bind(n.kid(0).text, n.line, v)
		return v
	case kAs: // where the grammar binds it too tightly: with a if c else b as f
		v := a.visit(n.kid(0))
		a.assign(n.last(), v, nil)
		return v
	case kLambda:
		return a.storedLambda(n)
	case kComprehension, kGenerator:
		return a.comprehension(n)
	case kAwait:
		v := a.visitAll(n.kids)
		a.touch(v, n.line, written)
		return v
	case kYield:
		v := a.visitAll(n.kids)
		if strings.HasPrefix(n.text, "yield from") {
			a.iterate(v, n.line)
		}
		a.escape(a.out, v)
	default:
		a.visitAll(n.kids)
	}
	return nil
}

func attribute(owner value, name string) value {
	switch {
	case among(name, plainAttributes):
		return nil
	case among(name, viewAttributes):
		return owner.held()
	}
	return owner
}

func (a *analyser) stringLiteral(n *node) {
	if text, whole := n.literal(); whole || text != "" {
		a.facts.Strings = append(a.facts.Strings, Use{text, int(n.line)})
	}
	a.visitAll(n.from(1))
}

// binary takes arithmetic to give a new value, but joined or repeated lists share their elements.
func (a *analyser) binary(n *node) value {
	v := a.visitAll(n.kids)
	left, right := n.kid(0).kind, n.kid(1).kind
	switch n.operator(1) {
	case "+", "|":
		if left != kNumber && right != kNumber && left != kString && right != kString {
			return v.each(func(r *ref) { r.lazy, r.shallow = false, true })
		}
	case "*":
		if left == kSequence || right == kSequence {
			return v.copied()
		}
	}
	return nil
}

func (a *analyser) ternary(n *node) (v value) {
	a.visit(n.kid(1))
	if asksForNames(n.kid(1)) {
		a.soft++
		defer func() { a.soft-- }()
	}
	a.join([]path{
		a.maybe(func() { v = a.visit(n.kid(0)) }),
		a.maybe(func() { v = append(v, a.visit(n.kid(2))...) }),
	})
	return v
}

func (a *analyser) comparison(n *node) {
	for i, kid := range n.kids {
		if v := a.visit(kid); strings.HasSuffix(n.operator(i), "in") {
			a.iterate(v, kid.line)
		}
	}
}

func (a *analyser) comprehension(n *node) (v value) {
	s, first := &scope{comprehension: true}, n.first(kForClause)
	for _, clause := range n.from(1) {
		if clause.kind == kForClause {
			s.declareTarget(clause.kid(0))
		}
	}
	source := a.visitAll(first.from(1)) // the only part that is evaluated outside
	a.within(s, func() {
		a.maybe(func() {
			for _, clause := range n.from(1) {
				switch {
				case clause == first:
					a.assign(clause.kid(0), a.iterate(source, clause.line), nil)
				case clause.kind == kForClause:
					a.assign(clause.kid(0), a.iterate(a.visitAll(clause.from(1)), clause.line), nil)
				default:
					a.visit(clause)
				}
			}
			v = s.outside(a.visit(n.kid(0))).copied()
		})
	})
	if n.kind == kGenerator {
		return append(v, source.each(func(r *ref) { r.shallow = true })...)
	}
	return v
}
