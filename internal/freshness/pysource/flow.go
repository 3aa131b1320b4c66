package pysource

import "slices"

// A flow is what holds on every path to the present point of the code.
type flow struct {
	settled map[string]bool // the names that the code has bound or deleted
	trail   []string        // the same in order, so that a branch can be taken back
	dead    bool            // no path gets here
	doubt   int             // how many conditions this point is under
	jumped  bool            // an earlier break, continue or return may skip this point
	loops   int
	carried []string // names needed under a condition in a loop, which an earlier turn may have bound
}

func (f *flow) certain() bool { return f.doubt == 0 && !f.jumped && !f.dead }

func (f *flow) settle(name string) {
	if !f.settled[name] {
		put(&f.settled, name, true)
		f.trail = append(f.trail, name)
	}
}

// A path is what one branch settled.
type path struct {
	names []string
	dead  bool
}

// branch runs f, and takes back what it settled.
func (a *analyser) branch(f func()) path {
	mark, dead := len(a.flow.trail), a.flow.dead
	f()
	p := path{slices.Clone(a.flow.trail[mark:]), a.flow.dead}
	for _, name := range p.names {
		delete(a.flow.settled, name)
		a.epoch++
	}
	a.flow.trail, a.flow.dead = a.flow.trail[:mark], dead
	return p
}

// maybe is a branch that may not be taken.
func (a *analyser) maybe(f func()) path {
	a.flow.doubt++
	defer func() { a.flow.doubt-- }()
	return a.branch(f)
}

// aside is a branch whose jumps don't reach the code round it.
func (a *analyser) aside(f func()) {
	jumped := a.flow.jumped
	a.maybe(f)
	a.flow.jumped = jumped
}

// join settles what all the paths that go on have settled.
func (a *analyser) join(paths []path) {
	paths = slices.DeleteFunc(paths, func(p path) bool { return p.dead })
	a.flow.dead = a.flow.dead || len(paths) == 0
	counts := map[string]int{}
	for _, p := range paths {
		for _, name := range p.names {
			if counts[name]++; counts[name] == len(paths) {
				a.flow.settle(name)
			}
		}
	}
}

func (a *analyser) need(name string, line int32) {
	if a.flow.loops > 0 && !a.flow.certain() && !a.out.needs.in[name] {
		a.flow.carried = append(a.flow.carried, name)
	}
	a.out.needs.add(name, line)
}

func (a *analyser) ifStatement(n *node) {
	a.visit(n.kid(0))
	body := func(block *node) {
		if asksForNames(n.kid(0)) {
			a.softly(func() { a.visit(block) })
		} else {
			a.visit(block)
		}
	}
	paths := []path{a.maybe(func() { body(n.kid(1)) })}
	for _, clause := range n.from(2) {
		paths = append(paths, a.maybe(func() { body(clause) }))
	}
	if n.last().kind != kElse {
		paths = append(paths, path{})
	}
	a.join(paths)
}

// asksForNames recognises `if "x" in globals()`.
func asksForNames(condition *node) bool {
	return condition.has(func(n *node) bool { return n.kind == kCall && among(n.kid(0).text, "globals locals dir vars") })
}

func (a *analyser) loop(n *node) {
	jumped, mark := a.flow.jumped, len(a.flow.carried)
	body := n.first(kBlock)
	if n.kind == kFor {
		a.assign(n.kid(0), a.iterate(a.visit(n.kid(1)), n.line), nil)
		a.flow.loops++
		a.branch(func() { a.visit(body) })
	} else {
		a.visit(n.kid(0))
		a.flow.loops++
		a.maybe(func() { a.visit(body) })
	}
	a.flow.loops--
	for _, name := range a.flow.carried[mark:] {
		if a.out.binds.in[name] {
			a.out.needs.remove(name)
		}
	}
	if a.flow.loops == 0 {
		a.flow.carried = a.flow.carried[:mark]
	}
	a.flow.jumped = jumped || a.flow.jumped && a.out != &a.top // in a function it may have been a return
	a.maybe(func() { a.visit(n.first(kElse)) })
}

func (a *analyser) try(n *node) {
	guarded := slices.ContainsFunc(n.kids, catchesNameError)
	paths := []path{a.maybe(func() {
		if guarded {
			a.softly(func() { a.visit(n.kid(0)) })
		} else {
			a.visit(n.kid(0))
		}
		a.visit(n.first(kElse))
	})}
	for _, clause := range n.from(1) {
		if clause.kind == kExcept {
			paths = append(paths, a.handler(clause))
		}
	}
	// The finally clause also runs when the rest was cut short.
	final := a.branch(func() { a.visit(n.first(kFinally)) })
	a.join(paths)
	a.join([]path{final})
}

func catchesNameError(clause *node) bool {
	return clause.kind == kExcept && (len(clause.kids) == 1 || clause.kid(0).has(func(n *node) bool {
		return n.kind == kName && among(n.text, "NameError Exception BaseException")
	}))
}

func (a *analyser) handler(clause *node) path {
	caught, name := clause.kid(0), &absent
	switch {
	case caught.kind == kAs:
		caught, name = caught.kid(0), caught.last().bare()
	case len(clause.kids) == 3:
		name = clause.kid(1)
	case len(clause.kids) == 1:
		caught = &absent
	}
	return a.maybe(func() {
		a.visit(caught)
		if name.kind == kName {
			a.unbind(name.text, name.line) // which settles it for the body too
		}
		a.visit(clause.last())
	})
}

func (a *analyser) with(n *node) {
	swallows := false
	for _, item := range n.kid(0).kids {
		items := []*node{item.bare()}
		if items[0].kind == kSequence {
			items = items[0].kids
		}
		for _, item := range items {
			manager, target := item, &absent
			if item.kind == kAs {
				manager, target = item.kid(0), item.last()
			}
			swallows = swallows || manager.kind == kCall && among(LastPart(manager.kid(0).dotted()), "suppress raises assertRaises")
			v := a.visit(manager)
			a.touch(v, item.line, written)
			a.assign(target, v, nil)
		}
	}
	if swallows {
		a.softly(func() { a.maybe(func() { a.visit(n.last()) }) })
		return
	}
	a.visit(n.last())
}

func (a *analyser) match(n *node) {
	var subject value
	for _, kid := range n.kids[:max(len(n.kids)-1, 0)] {
		subject = append(subject, a.visit(kid)...)
	}
	var paths []path
	covered := false
	for _, clause := range n.last().kids {
		covered = covered || len(clause.kids) == 2 && isName(clause.kid(0).text) && clause.kid(0).kid(0).kind != kConstant
		paths = append(paths, a.maybe(func() {
			for _, pattern := range patterns(clause) {
				walkPattern(pattern,
					func(name *node) { a.bind(name.text, name.line, subject.element()) },
					func(name *node) { a.read(name.text, name.line) })
			}
			a.visitAll(clause.from(len(patterns(clause))))
		}))
	}
	if !covered {
		paths = append(paths, path{})
	}
	a.join(paths)
}

// patterns returns the children of a case that come before its guard and body.
func patterns(clause *node) []*node {
	end := slices.IndexFunc(clause.kids, func(n *node) bool { return n.kind == kBlock || nameAt(n.text) == "if" })
	return clause.kids[:max(end, 0)]
}

func walkPattern(n *node, capture, read func(*node)) {
	kids := n.kids
	switch {
	case n.kind == kName && n.text != "_":
		capture(n)
	case n.kind == kDotted && len(kids) > 1:
		read(n.kid(0))
		return
	case n.kind == kClassPattern:
		read(n.kid(0).kid(0))
		kids = n.from(1)
	case n.kind == kKeywordPattern:
		kids = n.from(1)
	}
	for _, kid := range kids {
		walkPattern(kid, capture, read)
	}
}
