package pysource

import (
	"slices"
	"strings"
)

// A change is one thing that the cell does to a global, seen for what a second run would make of it.
type change struct {
	name     string
	line     int
	sort     changeSort
	operator string   // of a change that grows: two different ones may cancel out
	key      string   // the one column, item or attribute that it sets, if that is a constant
	inputs   []string // the other keys of the same name that it is computed from
	uses     []string // the other names that it is computed from
}

type changeSort uint8

const (
	unclear changeSort = iota
	grows              // it goes further each time
	settles            // a second time makes no difference
)

func (a *analyser) note(c change) {
	if a.out != &a.top || len(a.changes[c.name]) > maxChanges {
		return
	}
	if !a.flow.certain() || c.sort == settles && a.flow.loops > 0 {
		c.sort = unclear
	}
	put(&a.changes, c.name, append(a.changes[c.name], c))
}

// maxChanges bounds the comparing of each change to a name with each other.
const maxChanges = 200

func (a *analyser) judgeChanges() {
	if a.top.anything || a.facts.Broken {
		return
	}
	for _, use := range a.top.reads.uses {
		changes := a.changes[use.Name]
		if len(changes) == 0 || len(changes) > maxChanges {
			continue
		}
		if c, ok := growing(changes); ok {
			a.facts.SelfApplies = append(a.facts.SelfApplies, Use{use.Name, c.line})
			put(&a.facts.Steps, use.Name, c.operator)
		} else if !a.top.mayMutate.in[use.Name] && a.settling(changes) {
			a.facts.Idempotent = append(a.facts.Idempotent, use.Name)
		}
	}
}

// growing finds a change that grows, and that no other can undo.
func growing(changes []change) (change, bool) {
	for _, c := range changes {
		undoes := func(other change) bool {
			apart := c.key != "" && other.key != "" && c.key != other.key
			return !apart && (other.sort != grows || other.operator != c.operator)
		}
		if c.sort == grows && !slices.ContainsFunc(changes, undoes) {
			return c, true
		}
	}
	return change{}, false
}

// settling reports whether all the changes settle, and none alters what an earlier one was computed from.
func (a *analyser) settling(changes []change) bool {
	for i, c := range changes {
		if c.sort != settles || c.key == "" && len(changes) > 1 {
			return false
		}
		for _, later := range changes[i+1:] {
			if later.key == c.key || slices.Contains(c.inputs, later.key) {
				return false
			}
		}
		for _, name := range c.uses {
			if a.changes[name] != nil || a.top.mayMutate.in[name] || a.top.iterates.in[name] {
				return false
			}
		}
	}
	return true
}

// keyOf returns the constant key of df["k"] or df.k.
func keyOf(n *node) string {
	switch index := n.last(); {
	case n.kid(0).kind != kName || len(n.kids) != 2:
	case n.kind == kAttribute && !among(index.text, viewAttributes) && !among(index.text, plainAttributes):
		return index.text
	case n.kind == kSubscript && index.kind == kString:
		if text, whole := index.literal(); whole {
			return text
		}
	}
	return ""
}

func same(x, y *node) bool {
	x, y = x.bare(), y.bare()
	return x.text == y.text || keyOf(x) != "" && keyOf(x) == keyOf(y) && x.kid(0).text == y.kid(0).text
}

// assigned classifies target = source. It must be called before either is visited.
func (a *analyser) assigned(target, source *node) change {
	c := change{line: int(target.line), key: keyOf(target)}
	if a.out != &a.top || target.root().kind != kName || len(source.text) > maxExpression {
		return c
	}
	if c.operator = a.growth(target, source.bare()); c.operator != "" {
		c.sort = grows
	} else if a.settlesOn(target, source.bare(), &c) {
		c.sort = settles
	}
	return c
}

// maxExpression is the longest expression, in bytes, that is classified.
const maxExpression = 2000

func (a *analyser) augmented(target *node, operator string, operand *node) change {
	c := change{line: int(target.line), key: keyOf(target), operator: operator}
	if a.out == &a.top && a.moves(target, operator, operand) {
		c.sort = grows
	}
	return c
}

// moves reports whether applying an operator to the target gives something else each time.
// That is not so of x * 1 or x - x.mean().
func (a *analyser) moves(target *node, operator string, operand *node) bool {
	neutral := "1 1.0 0 0.0"
	if operator == "+" || operator == "-" {
		neutral = `0 0.0 "" '' [] ()`
	}
	if operator == "-" && target.kind == kName && !isArithmetic(operand.bare()) {
		return false // it may be a difference of sets
	}
	return among(operator, "+ - * / ** <<") && !among(operand.text, neutral) && !a.dependsOn(operand, target)
}

func isArithmetic(n *node) bool {
	return n.kind == kNumber || n.kind == kBinary && among(n.operator(1), "+ * /")
}

// dependsOn reports whether n may be computed from the target, directly or through a name that the cell bound.
func (a *analyser) dependsOn(n, target *node) bool {
	root := target.root().text
	switch {
	case keyOf(n) != "" && keyOf(target) != "" && n.kid(0).text == root && n.kind == kSubscript:
		return keyOf(n) == keyOf(target) || a.changes[root] != nil
	case n.kind == kName:
		return n.text == root || a.top.binds.in[n.text] && a.top.reads.in[root]
	}
	return slices.ContainsFunc(n.kids, func(kid *node) bool { return a.dependsOn(kid, target) })
}

// growth returns the operator by which source takes the target further, if it does.
func (a *analyser) growth(target, source *node) string {
	feeds := func(n *node) bool { return same(n, target) || a.growth(target, n.bare()) != "" }
	switch source.kind {
	case kBinary:
		operator, left, right := source.operator(1), source.kid(0), source.kid(1)
		if a.moves(target, operator, right) && feeds(left) || among(operator, "+ *") && a.moves(target, operator, left) && feeds(right) {
			return operator
		}
	case kSubscript:
		if index := strings.ReplaceAll(source.last().text, " ", ""); among(index, "1: :-1") && same(source.kid(0), target) {
			return index
		}
	case kCall:
		callee, first := source.kid(0), source.kid(1).kid(0)
		name := a.libraryName(callee.dotted())
		switch {
		case among(name, "numpy.log numpy.log1p numpy.log2 numpy.log10 numpy.exp numpy.sqrt numpy.append numpy.cumsum math.log math.sqrt") && feeds(first),
			among(name, "pandas.concat numpy.concatenate numpy.vstack numpy.hstack") && len(first.kids) > 1 &&
				slices.ContainsFunc(first.kids, func(n *node) bool {
					return n.text == target.text
				}) && first.kind == kSequence,
			callee.kind == kAttribute && among(callee.last().text, "cumsum diff shift pct_change append") && same(callee.kid(0), target):
			return LastPart(callee.dotted())
		}
	}
	return ""
}

// settlingMethods give the same when applied to their own result.
const settlingMethods = `dropna drop_duplicates fillna ffill bfill astype copy abs round clip strip lstrip rstrip lower upper
sort clear discard`

// settlesOn reports whether target = source does nothing new the second time, and notes in c what that rests on.
func (a *analyser) settlesOn(target, source *node, c *change) bool {
	if target.kind != kName && c.key == "" {
		return false
	}
	switch callee, args := source.kid(0), source.kid(1); {
	case source.kind == kCall && callee.kind == kAttribute && among(callee.last().text, settlingMethods):
		owner := callee.kid(0)
		if owner.kind == kAttribute && owner.last().text == "str" {
			owner = owner.kid(0)
		}
		if same(owner, target) {
			return !strings.Contains(args.text, "limit") && !strings.Contains(args.text, "inplace") && a.steady(args, target, c)
		}
	case source.kind == kCall && len(args.kids) == 1 && same(args.kid(0), target):
		return among(a.libraryName(callee.dotted()), "sorted list tuple set int float str abs pandas.to_datetime pandas.to_numeric numpy.array numpy.asarray")
	case source.kind == kSubscript && target.kind == kName && same(callee, target) && args.kind == kComparison:
		// df = df[df["a"] > 0] keeps its rows, unless the test looks at them all, as df["a"].mean() does.
		return !args.has(func(n *node) bool { return n.kind == kCall }) && a.steady(args, target, c)
	}
	return c.key != "" && a.steady(source, target, c)
}

// steady reports whether n gives the same after the target is set, if the keys and names that it adds to c do.
func (a *analyser) steady(n, target *node, c *change) bool {
	root, kids := target.root().text, n.kids
	switch n.kind {
	case kName:
		c.uses = append(c.uses, n.text)
		return n.text != root
	case kAttribute, kSubscript:
		if key := keyOf(n); key != "" && n.kid(0).text == root {
			c.inputs = append(c.inputs, key)
			return key != c.key
		}
		if n.kind == kAttribute {
			kids = kids[:min(len(kids), 1)]
		}
	case kKeyword:
		kids = n.from(1)
	case kCall:
		callee := n.kid(0)
		name := a.libraryName(callee.dotted())
		if name == "" && callee.kind == kAttribute && callee.kid(0).text != root {
			name = "." + callee.last().text
		}
		if t := known()[name]; t&looks == 0 || t&(acts|callsBack) != 0 {
			return false
		}
	case kLambda, kWalrus, kAwait, kYield, kAssign:
		return false
	}
	return !slices.ContainsFunc(kids, func(kid *node) bool { return !a.steady(kid, target, c) })
}

// inPlace classifies a method that surely changes its owner.
func (a *analyser) inPlace(s *site, owner *node) change {
	c := change{line: s.Line, key: keyOf(owner), operator: s.method}
	args := s.node.kid(1)
	switch {
	case among(s.method, "append appendleft insert popitem popleft"), s.method == "pop" && len(s.Strings) == 0 && s.Args < 2,
		s.method == "extend" && args.text != "([])" && !args.has(func(n *node) bool { return n.text == owner.root().text }):
		c.sort = grows
	case among(s.method, settlingMethods) && s.keywords["limit"] == nil && (owner.kind == kName || c.key != "") && a.steady(args, owner, &c):
		c.sort = settles
	}
	return c
}
