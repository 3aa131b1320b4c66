package pysource

import "strconv"

// A scope is that of a function, class or comprehension.
type scope struct {
	parent        *scope
	locals        map[string]bool // false for a name that is declared global
	class         string          // for a class, the prefix of its names in the flow
	imports       map[string]string
	comprehension bool
	open          bool // its code comes from a magic, and is declared as it is parsed
	// What its names may share memory with, and which of them were changed. They are matched up at its end,
	// as a loop can change a name above the line that makes it an alias.
	shares  links
	touched []touch
}

// declare finds the names that code makes local.
func (s *scope) declare(n *node) {
	switch n.kind {
	case kGlobal:
		for _, name := range n.kids {
			put(&s.locals, name.text, false)
		}
	case kAssign, kAugment, kFor, kWalrus:
		s.declareTarget(n.kid(0))
	case kAs:
		s.declareTarget(n.last())
	case kExcept:
		if len(n.kids) == 3 {
			s.declareTarget(n.kid(1))
		}
	case kDelete, kNonlocal:
		for _, kid := range n.kids {
			s.declareTarget(kid)
		}
	case kTypeAlias:
		s.add(nameAt(n.kid(0).text))
	case kImport, kImportFrom:
		for _, imported := range imports(n) {
			s.add(imported.name)
		}
	case kCase:
		for _, pattern := range patterns(n) {
			walkPattern(pattern, s.declareTarget, func(*node) {})
		}
	case kDef, kClass:
		s.add(n.kid(0).text)
		return
	case kLambda:
		return
	}
	for _, kid := range n.kids {
		s.declare(kid)
	}
}

func (s *scope) declareTarget(n *node) {
	switch n.kind {
	case kName:
		s.add(n.text)
	case kSequence, kParens, kSplat, kDictSplat:
		for _, kid := range n.kids {
			s.declareTarget(kid)
		}
	}
}

func (s *scope) add(name string) {
	if _, known := s.locals[name]; !known {
		put(&s.locals, name, true)
	}
}

// within runs f in a new scope.
func (a *analyser) within(s *scope, f func()) {
	s.parent, a.scope = a.scope, s
	f()
	a.scope = s.parent
	for _, t := range s.touched {
		a.touch(s.outside(value{{name: t.name, scope: s, lazy: true}}), t.line, t.how)
	}
}

func (a *analyser) classScope(body *node) *scope {
	a.epoch++
	s := &scope{class: strconv.Itoa(a.epoch) + " "}
	s.declare(body)
	return s
}

// owner returns the scope that a name is read from, or nil for a global.
func (a *analyser) owner(name string) *scope {
	for s := a.scope; s != nil; s = s.parent {
		local, known := s.locals[name]
		switch {
		case s.class != "" && s != a.scope:
			if name == "__class__" {
				return s
			}
		case !known:
		case !local, s.class != "" && !a.flow.settled[s.class+name]:
			return nil
		default:
			return s
		}
	}
	return nil
}

// home returns the scope that a name is bound in, or nil for a global.
func (a *analyser) home(name string) *scope {
	s := a.scope
	for s != nil && s.comprehension && !s.locals[name] {
		s = s.parent
	}
	if s != nil {
		if local, known := s.locals[name]; known && !local {
			return nil
		}
	}
	return s
}

func (a *analyser) read(name string, line int32) value {
	if name == "" {
		return nil
	}
	s := a.owner(name)
	if s == nil {
		a.readGlobal(name, line)
	}
	return value{{name: name, scope: s, lazy: true}}
}

func (a *analyser) readGlobal(name string, line int32) {
	if !a.flow.settled[name] {
		a.out.reads.add(name, line)
		inClass := a.scope != nil && a.scope.class != "" && a.scope.shares[name] != nil
		if a.soft == 0 && !a.out.binds.in[name] && !inClass {
			a.need(name, line)
		}
	}
	if a.out == &a.top {
		a.apply(name)
	}
}

// glance reads a name that need not exist.
func (a *analyser) glance(name string, line int32) {
	a.softly(func() { a.read(name, line) })
}

func (a *analyser) softly(f func()) {
	a.soft++
	f()
	a.soft--
}

func (a *analyser) bind(name string, line int32, v value) {
	a.bindAs(change{name: name}, line, v)
}

func (a *analyser) bindAs(c change, line int32, v value) {
	if c.name == "" {
		return
	}
	if s := a.home(c.name); s != nil {
		s.shares.link(c.name, v)
		if s.class != "" {
			a.flow.settle(s.class + c.name)
			a.escape(a.methods, v)
		}
		return
	}
	a.out.binds.add(c.name, line)
	a.flow.settle(c.name)
	a.shares.link(c.name, globals(v))
	a.note(c)
	if a.flow.certain() {
		a.out.deletes.remove(c.name)
	}
	if a.out == &a.top {
		a.gone.remove(c.name)
	}
}

func (a *analyser) unbind(name string, line int32) {
	if name == "" || a.home(name) != nil {
		return
	}
	a.out.deletes.add(name, line)
	a.flow.settle(name)
	a.note(change{name: name})
	if a.out == &a.top && a.flow.certain() {
		a.gone.add(name, line)
	}
}
