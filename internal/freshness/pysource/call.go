package pysource

import (
	"slices"
	"strings"
)

// A fate is what becomes of the result of a call.
type fate uint8

const (
	used fate = iota
	displayed
	dropped
)

// A site is one call.
type site struct {
	Call
	node       *node
	method     string // the last part of its name
	library    string // its full name, if it is a builtin or comes from a known module
	receiver   value
	positional []*node
	keywords   map[string]*node
	first      value // its first argument
	args       value // all of them
	targets    value // those given as out= or ax=
}

// callName is the dotted name of n, in which a local variable counts as an unnamed value.
func (a *analyser) callName(n *node) string {
	name := n.dotted()
	root, rest, dotted := strings.Cut(name, ".")
	s := a.owner(root)
	switch {
	case s == nil:
		return name
	case s.imports[root] != "":
		return strings.TrimSuffix(s.imports[root]+"."+rest, ".")
	case dotted:
		return "." + LastPart(name)
	}
	return ""
}

// libraryName returns numpy.mean for np.mean, and nothing for the method of an object.
func (a *analyser) libraryName(name string) string {
	root, rest, dotted := strings.Cut(name, ".")
	full := a.facts.Imports[root]
	if full == "" && !a.top.binds.in[root] {
		if full = usualModule(root); !dotted {
			return name
		}
	}
	if full != "" && dotted {
		return full + "." + rest
	}
	return full
}

func (a *analyser) call(n *node, f fate) value {
	callee := n.kid(0).bare()
	s := &site{node: n, Call: Call{Name: a.callName(callee), Line: int(n.line), Dropped: f != used}}
	s.library = a.libraryName(s.Name)
	if callee.kind == kAttribute {
		s.method, s.Line = callee.last().text, int(callee.last().line)
		s.receiver = a.visit(callee.kid(0))
	} else {
		s.receiver = a.visit(callee)
	}
	a.arguments(s)
	a.dynamic(s)
	v := a.outcome(s, f)
	a.out.call(s.Call)
	return v
}

func (a *analyser) arguments(s *site) {
	args := s.node.kid(1).kids
	if s.node.kid(1).kind == kGenerator {
		args = s.node.from(1)
	}
	s.Bare = len(args) == 0
	var lambdas []*node
	for _, arg := range args {
		given, keyword := arg, ""
		switch arg.kind {
		case kKeyword:
			given, keyword = arg.last(), arg.kid(0).text
			s.Keywords = append(s.Keywords, keyword)
			put(&s.keywords, keyword, given)
		case kSplat, kDictSplat:
			s.Spreads = true
		default:
			s.positional = append(s.positional, arg)
		}
		if text, whole := given.literal(); whole {
			s.Strings = append(s.Strings, text)
		}
		if given.kind == kLambda {
			lambdas = append(lambdas, given)
			continue
		}
		v := a.visit(given)
		if arg == args[0] {
			s.first = v
		}
		if among(keyword, "out ax axes file buf") {
			s.targets = append(s.targets, v...)
		}
		s.args = append(s.args, v...)
	}
	s.Args = len(s.positional)
	a.callbacks(s, lambdas)
}

// callbacks analyses the lambdas of a call, which may be handed anything else in it.
func (a *analyser) callbacks(s *site, lambdas []*node) {
	if lambdas == nil {
		return
	}
	outer := a.given
	a.given = s.args.element().held()
	if s.method != "" && s.library == "" {
		a.given = append(a.given, s.receiver.element().held()...)
	}
	for _, lambda := range lambdas {
		s.args = append(s.args, a.function(lambda, nil).held()...)
	}
	a.given = outer
}

// dynamic covers the calls that reach variables by their names.
func (a *analyser) dynamic(s *site) {
	line := int32(s.Line)
	switch {
	case among(s.library, "exec execfile globals"), among(s.library, "locals vars") && s.Bare && a.scope == nil,
		among(s.method, "run_line_magic run_cell_magic run_cell magic") && s.library == "" && !quietMagic(s):
		a.out.anything = true
	case s.library == "eval":
		if len(s.Strings) == 0 {
			a.out.anything = true
			return
		}
		a.embedded(s.Strings[0], line)
	case s.method == "query" || s.method == "eval":
		for _, arg := range s.node.kid(1).kids {
			a.marked(arg.text, '@', line)
		}
	}
}

// quietMagic recognises what converters make of %matplotlib inline.
func quietMagic(s *site) bool {
	return len(s.Strings) > 0 && among(nameAt(s.Strings[0]), "matplotlib config load_ext autoreload")
}

// outcome notes what a call may change, and returns its value.
func (a *analyser) outcome(s *site, f fate) value {
	line := int32(s.Line)
	a.touch(s.targets, line, handed)
	if a.surelyChanges(s, f) {
		return append(s.receiver, s.first...).element()
	}
	t := s.traits()
	if t&iterates != 0 {
		a.iterate(s.args, line)
	}
	receiver := s.receiver
	if t&looks == 0 {
		a.changesReceiver(s, t)
	} else if s.library != "" {
		receiver = nil
	}
	if t&(looks|sparesArguments) == 0 {
		a.touch(s.args, line, handed)
	}
	s.Harmless = t&looks != 0 && t&acts == 0 && len(s.targets) == 0
	all := slices.Concat(receiver, s.args)
	switch {
	case t&wraps != 0:
		return all
	case t&views != 0, s.keywords["copy"] != nil, s.keywords["deep"] != nil && s.keywords["deep"].text != "True":
		return all.element().held()
	case t&copies != 0:
		return all.copied()
	case t&looks != 0:
		return nil
	case s.library != "" && s.method != "":
		return s.args.element()
	case s.method == "":
		return append(receiver.held(), s.args.element()...)
	}
	return all.element()
}

func (a *analyser) changesReceiver(s *site, t traits) {
	line := int32(s.Line)
	if s.method == "" {
		// Calling an object may change it. What calling a function does is in Later.
		if name := s.node.kid(0).bare(); name.kind != kName || a.later[name.text] == nil && !IsBuiltin(name.text) {
			a.touch(s.receiver, line, written)
		}
		return
	}
	if t&sparesArguments != 0 && !s.node.kid(0).has(func(n *node) bool { return n.kind == kSubscript }) {
		a.touch(s.receiver, line, written)
	} else {
		a.touch(s.receiver, line, handed)
	}
	if s.library == "" {
		if t&sparesArguments == 0 || among(s.method, "append add setdefault") {
			a.store(s.receiver, s.args)
		}
		for _, r := range s.receiver {
			if r.scope == nil {
				a.note(change{name: r.name})
			}
		}
	}
}

// surelyChanges handles the calls that are certain to change an object.
func (a *analyser) surelyChanges(s *site, f fate) bool {
	switch {
	case s.Args > 0 && among(s.library, "next setattr delattr random.shuffle numpy.random.shuffle heapq.heappush heapq.heappop"):
		c := change{line: s.Line}
		if s.library == "next" {
			c.sort, c.operator = grows, "next"
		}
		a.mutate(s.positional[0], s.first, c)
		if LastPart(s.library) == "shuffle" {
			a.touch(s.receiver, int32(s.Line), written)
		}
		a.store(s.first, s.args[len(s.first):])
		s.receiver = nil
		return true
	case s.library != "" || s.method == "":
		return false
	case s.keywords["inplace"] != nil && s.keywords["inplace"].text == "True",
		among(s.method, "pop popitem popleft"),
		f != used && among(s.method, "append appendleft extend insert remove sort reverse clear update discard"),
		f == dropped && s.method == "add": // a table's add gives a sum, which the last line may be there to show
		owner := s.node.kid(0).bare().kid(0)
		a.mutate(owner, s.receiver, a.inPlace(s, owner))
		a.store(s.receiver, s.args)
		if among(s.method, "extend update") {
			a.iterate(s.args, int32(s.Line))
		}
		return true
	}
	return false
}
