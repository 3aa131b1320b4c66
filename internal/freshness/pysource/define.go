package pysource

// inertDecorators don't call what they decorate.
const inertDecorators = `property setter getter deleter staticmethod classmethod abstractmethod cached_property wraps
cache lru_cache contextmanager asynccontextmanager dataclass total_ordering singledispatch register overload override
final unique jit njit vectorize function no_grad inference_mode fixture delayed remote`

// laterFor returns the record for a function or class that is about to be bound to a name. It returns nil
// where the name is no global of the cell: the effects then belong to the code round it.
func (a *analyser) laterFor(name string, class bool) *record {
	if a.out != &a.top {
		return nil
	}
	if a.scope != nil {
		return a.methods
	}
	if a.later[name] == nil {
		put(&a.later, name, &record{name: name})
	}
	a.epoch++
	r := a.later[name]
	r.class = r.class || class
	return r
}

func (a *analyser) define(n *node, decorators []*node) {
	name := n.kid(0).text
	r := a.laterFor(name, n.kind == kClass)
	var wrappers value
	eager := false
	for _, decorator := range decorators {
		wrappers = append(wrappers, a.decorator(decorator.kid(0))...)
		eager = eager || n.kind == kDef && !among(LastPart(calleeOf(decorator.kid(0)).dotted()), inertDecorators)
	}
	a.generic(n.first(kTypeParameters), func() {
		if n.kind == kClass {
			wrappers = append(wrappers, a.class(n, r)...)
		} else {
			a.function(n, r)
		}
	})
	if r != nil {
		// Calling it runs the code of its decorators and bases too.
		for _, w := range globals(wrappers) {
			r.reads.add(w.name, n.line)
		}
	}
	a.bind(name, n.kid(0).line, wrappers)
	if eager && r != nil && a.scope == nil {
		a.apply(name)
	}
}

func calleeOf(n *node) *node {
	if n.kind == kCall {
		return n.kid(0)
	}
	return n
}

func (a *analyser) decorator(n *node) value {
	var v value
	if n.kind == kCall {
		v = a.call(n, dropped)
	} else {
		v = a.visit(n)
	}
	if name := a.callName(n); n.kind != kCall {
		inert := among(LastPart(name), inertDecorators) && LastPart(name) != "register"
		a.out.call(Call{Name: name, Line: int(n.line), Args: 1, Harmless: inert, Dropped: true})
		if !inert && n.kind == kAttribute {
			a.touch(v, n.line, handed)
		}
	}
	return v
}

// generic runs f where the type parameters of a definition, if it has any, are in scope.
func (a *analyser) generic(parameters *node, f func()) {
	if len(parameters.kids) == 0 {
		f()
		return
	}
	s := &scope{}
	for _, p := range parameters.kids {
		p.has(func(n *node) bool {
			if n.kind == kName {
				s.add(n.text)
			}
			return n.kind == kName
		})
	}
	a.within(s, func() {
		a.annotation(parameters, true)
		f()
	})
}

func (a *analyser) typeAlias(n *node) {
	name := nameAt(n.kid(0).text)
	if name == "" {
		// The grammar takes `type(x).y = 1` for an alias.
		a.read("type", n.line)
		a.visitAll(n.kids)
		return
	}
	a.generic(n.kid(0).kid(0).first(kTypeParameters), func() { a.annotation(n.last(), true) })
	a.bind(name, n.line, nil)
}

func (a *analyser) annotation(n *node, unevaluated bool) {
	switch {
	case a.lazy:
	case unevaluated:
		a.softly(func() { a.visit(n) })
	default:
		a.visit(n)
	}
}

// class runs the body of a class, and returns its bases.
func (a *analyser) class(n *node, r *record) (bases value) {
	for _, kid := range n.from(1) {
		if kid.kind == kOther {
			bases = a.visitAll(kid.kids)
		}
	}
	outer := a.methods
	a.methods = r
	a.within(a.classScope(n.last()), func() { a.visit(n.last()) })
	a.methods = outer
	return bases
}

// function analyses a def or lambda, and returns what a lambda gives. The effects of the body go to r,
// or with no r to the code round it, as something that may happen.
func (a *analyser) function(n *node, r *record) (result value) {
	s := &scope{}
	for _, p := range n.first(kParameters).kids {
		a.parameter(p, s)
	}
	if n.kind == kDef {
		a.annotation(n.first(kType), false)
	}
	s.declare(n.last())
	body := func() {
		a.within(s, func() {
			if result = s.outside(a.visit(n.last())); n.kind == kLambda {
				a.escape(r, result)
			}
		})
	}
	if r == nil {
		a.aside(body)
		return result
	}
	out, outer, given := a.out, a.flow, a.given
	a.out, a.flow, a.given = r, flow{}, nil
	body()
	a.out, a.flow, a.given = out, outer, given
	a.epoch++
	return nil
}

// storedLambda covers one that is kept, in a list for instance, and may be called only when its names exist.
func (a *analyser) storedLambda(n *node) (v value) {
	a.softly(func() { v = a.function(n, nil) })
	return v
}

func (a *analyser) parameter(p *node, s *scope) {
	name, v := p, a.given
	if p.kind == kDefault || p.kind == kTyped {
		name = p.kid(0)
		a.annotation(p.first(kType), false)
	}
	if p.kind == kDefault {
		v = a.visit(p.last())
	}
	s.declareTarget(name)
	s.shares.link(name.text, v)
}
