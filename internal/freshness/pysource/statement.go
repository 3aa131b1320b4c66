package pysource

import "strings"

// visit analyses any syntax, and returns its value if it has one.
func (a *analyser) visit(n *node) value {
	if n.kind < kBlock {
		return a.expression(n)
	}
	switch n.kind {
	case kBlock:
		var last value
		for _, kid := range n.kids {
			last = a.visit(kid)
		}
		return last
	case kStatement:
		return a.statement(n)
	case kAssign:
		return a.assignment(n)
	case kAugment:
		a.augment(n)
	case kImport, kImportFrom, kFuture:
		a.importNames(n)
	case kDelete:
		a.delete(n.kid(0))
	case kReturn, kRaise, kJump:
		a.escape(a.out, a.visitAll(n.kids))
		a.flow.dead, a.flow.jumped = true, a.flow.jumped || n.kind != kRaise
	case kGlobal, kNonlocal:
	case kTypeAlias:
		a.typeAlias(n)
	case kIf:
		a.ifStatement(n)
	case kFor, kWhile:
		a.loop(n)
	case kTry:
		a.try(n)
	case kWith:
		a.with(n)
	case kMatch:
		a.match(n)
	case kDef, kClass:
		a.define(n, nil)
	case kDecorated:
		a.define(n.last(), n.kids[:max(len(n.kids)-1, 0)])
	default:
		a.visitAll(n.kids)
	}
	return nil
}

func (a *analyser) visitAll(nodes []*node) (v value) {
	for _, n := range nodes {
		v = append(v, a.visit(n)...)
	}
	return v
}

func (a *analyser) statement(n *node) value {
	switch only := n.kid(0); {
	case len(n.kids) > 1:
	case only.kind == kCall && n == a.shown:
		return a.call(only, displayed)
	case only.kind == kCall:
		return a.call(only, dropped)
	case only.kind == kName && among(only.text, automagics):
		a.glance(only.text, only.line)
		return nil
	}
	return a.visitAll(n.kids)
}

func (a *analyser) assignment(n *node) value {
	target, source := n.kid(0), n.last()
	if source.kind == kType { // x: int
		if target.kind != kName {
			a.visit(target.kid(0))
		}
		a.annotation(source, a.out != &a.top)
		return nil
	}
	if source.bare().kind == kLambda && target.kind == kName {
		a.function(source.bare(), a.laterFor(target.text, false))
		a.bind(target.text, target.line, nil)
		return nil
	}
	c := a.assigned(target, source)
	v := a.visit(source)
	if source.kind == kSequence && target.kind == kSequence {
		v = v.element()
	}
	a.assign(target, v, &c)
	a.annotation(n.first(kType), a.out != &a.top)
	return v
}

// assign gives a value to a target. c says what sort of change that is, where it is known.
func (a *analyser) assign(target *node, v value, c *change) {
	if c == nil {
		c = &change{}
	}
	switch target.kind {
	case kName:
		c.name = target.text
		a.bindAs(*c, target.line, v)
	case kSequence, kParens, kSplat:
		if target.kind == kSequence {
			v = a.iterate(v, target.line)
		}
		for _, kid := range target.kids {
			a.assign(kid, v, nil)
		}
	case kAttribute, kSubscript:
		a.store(a.assignPart(target, *c), v)
	default:
		a.visit(target)
	}
}

// assignPart writes to an attribute or item, and returns its owner.
func (a *analyser) assignPart(target *node, c change) value {
	owner, named := a.visit(target.kid(0)), target
	if target.kind == kSubscript {
		a.visitAll(target.from(1))
		for named.kind == kSubscript {
			named = named.kid(0)
		}
	}
	a.out.call(Call{Name: a.callName(named), Line: int(target.line), Assigns: true})
	a.mutate(target.kid(0), owner, c)
	return owner
}

// mutate notes a sure change to the object that n gives.
func (a *analyser) mutate(n *node, v value, c change) {
	how := written
	if n.has(func(part *node) bool { return part.kind == kSubscript }) {
		how = handed
	}
	root := n.root()
	if root.kind != kName || a.owner(root.text) != nil {
		a.touch(v, n.line, how)
		return
	}
	c.name = root.text
	a.note(c)
	a.reached(root.text, how)
	if a.flow.certain() && !a.out.class {
		a.out.mutates.add(root.text, n.line)
	} else {
		a.out.mayMutate.add(root.text, n.line)
	}
}

func (a *analyser) augment(n *node) {
	target := n.kid(0).bare()
	c := a.augmented(target, strings.TrimSuffix(n.operator(1), "="), n.last())
	if target.kind != kName {
		owner := a.assignPart(target, c)
		a.reached(target.root().text, handed)
		if v := a.visit(n.last()); n.operator(1) == "+=" {
			a.store(owner, v)
		}
		return
	}
	old := a.visit(target)
	v := a.visit(n.last())
	a.touch(old, n.line, written) // a list or an array changes in place
	if !among(n.operator(1), "+= |=") {
		v = nil
	}
	c.name = target.text
	a.bindAs(c, n.line, append(old, v.copied()...))
}

func (a *analyser) delete(target *node) {
	switch target.kind {
	case kName:
		if !a.flow.settled[target.text] && a.home(target.text) == nil {
			a.readGlobal(target.text, target.line)
		}
		a.unbind(target.text, target.line)
	case kAttribute, kSubscript:
		a.assignPart(target, change{})
	default:
		for _, kid := range target.kids {
			a.delete(kid)
		}
	}
}

// An imported name, and the module or member that it stands for.
type imported struct{ name, full string }

func imports(n *node) (all []imported) {
	names, prefix := n.kids, ""
	switch n.kind {
	case kImportFrom:
		names, prefix = n.from(1), n.kid(0).text
		if !strings.HasSuffix(prefix, ".") {
			prefix += "."
		}
	case kFuture:
		prefix = "__future__."
	}
	for _, name := range names {
		switch name.kind {
		case kAliased:
			all = append(all, imported{name.last().text, prefix + name.kid(0).text})
		case kDotted:
			all = append(all, imported{name.kid(0).text, prefix + name.kid(0).text})
		}
	}
	return all
}

func (a *analyser) importNames(n *node) {
	a.out.anything = a.out.anything || n.last().kind == kWildcard
	for _, i := range imports(n) {
		a.lazy = a.lazy || i.full == "__future__.annotations"
		a.bind(i.name, n.line, nil)
		if s := a.home(i.name); s == nil {
			put(&a.facts.Imports, i.name, i.full)
		} else {
			put(&s.imports, i.name, i.full)
		}
	}
}
