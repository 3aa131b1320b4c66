package pysource

import "slices"

// A ref is a variable that the value of an expression may share memory with.
type ref struct {
	name    string
	scope   *scope // nil for a global
	shallow bool   // the value is a copy, which shares only the elements
	lazy    bool   // iterating over the value may use the variable up
}

// A value is all that the analysis knows of what an expression gives.
type value []ref

func (v value) each(f func(*ref)) value {
	v = slices.Clone(v)
	for i := range v {
		f(&v[i])
	}
	return v
}

// element is an item of v, held is a container or view of it, and copied a shallow copy.
func (v value) element() value { return v.each(func(r *ref) { r.shallow = false }) }
func (v value) held() value    { return v.each(func(r *ref) { r.lazy = false }) }
func (v value) copied() value  { return v.each(func(r *ref) { r.lazy, r.shallow = false, true }) }

// links has the values that names were given.
type links map[string]value

func (l *links) link(name string, v value) {
	if *l == nil {
		*l = links{}
	}
	all := (*l)[name]
	if all == nil {
		all = value{}
	}
	for _, r := range v {
		// Looking back only a little keeps a huge literal linear; listAliases drops the other repeats.
		if !slices.Contains(all[max(len(all)-16, 0):], r) {
			all = append(all, r)
		}
	}
	(*l)[name] = all
}

// outside replaces the variables of s in v with what they may stand for.
func (s *scope) outside(v value) (out value) {
	seen := map[ref]bool{}
	for todo := slices.Clone(v); len(todo) > 0; todo = todo[1:] {
		r := todo[0]
		switch {
		case seen[r]:
		case r.scope != s:
			out = append(out, r)
		default:
			for _, next := range s.shares[r.name] {
				next.shallow, next.lazy = next.shallow || r.shallow, next.lazy && r.lazy
				todo = append(todo, next)
			}
		}
		seen[r] = true
	}
	return out
}

// globals returns the global variables that v may stand for.
func globals(v value) value {
	for range maxNesting {
		i := slices.IndexFunc(v, func(r ref) bool { return r.scope != nil })
		if i < 0 {
			return v
		}
		v = v[i].scope.outside(v)
	}
	return slices.DeleteFunc(v, func(r ref) bool { return r.scope != nil })
}

// A touch is something that may have changed a variable.
type touch struct {
	name string
	line int32
	how  reach
}

type reach uint8

const (
	iterated reach = iota
	written        // the object itself
	handed         // it or anything in it
)

func (a *analyser) touch(v value, line int32, how reach) {
	for _, r := range v {
		switch {
		case how == iterated && !r.lazy, how == written && r.shallow:
		case r.scope != nil:
			r.scope.touched = append(r.scope.touched, touch{r.name, line, how})
		case how == iterated:
			a.out.iterates.add(r.name, line)
		default:
			a.out.mayMutate.add(r.name, line)
			a.reached(r.name, how)
		}
	}
}

// iterate returns an element of v.
func (a *analyser) iterate(v value, line int32) value {
	a.touch(v, line, iterated)
	return v.element().held()
}

// store notes that the objects of into now hold v.
func (a *analyser) store(into, v value) {
	if len(v) == 0 {
		return
	}
	v = v.copied()
	for _, r := range into[:min(len(into), 16)] {
		if r.scope == nil {
			a.shares.link(r.name, globals(v))
			continue
		}
		r.scope.shares.link(r.name, v)
		a.escape(a.out, v) // self.rows = rows
	}
}

// escape notes that what a function or class gives out may hold v.
func (a *analyser) escape(r *record, v value) {
	if r != nil && r != &a.top && len(v) > 0 {
		a.shares.link(r.name, globals(v).element())
	}
}

// reached remembers that the elements of a global may have changed, which its shallow copies share.
func (a *analyser) reached(name string, how reach) {
	if how == handed {
		put(&a.deep, name, true)
	}
}

// spread carries the changes to names over to those that the same cell made them aliases of.
func (a *analyser) spread(r *record) {
	todo := append(r.mutates.list(), r.mayMutate.list()...)
	seen := map[string]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		use := todo[0]
		for _, to := range a.shares[use.Name] {
			if to.shallow && !a.deep[use.Name] || to.name == use.Name || seen[to.name] {
				continue
			}
			seen[to.name] = true
			if a.deep[use.Name] {
				a.reached(to.name, handed)
			}
			r.mayMutate.add(to.name, int32(use.Line))
			todo = append(todo, Use{to.name, use.Line})
		}
	}
}

// spreadIteration does the same for iterators: after b = a, using b up uses a up.
func (a *analyser) spreadIteration(r *record) {
	for i := 0; i < len(r.iterates.uses); i++ { // the list grows meanwhile
		use := r.iterates.uses[i]
		for _, to := range a.shares[use.Name] {
			if to.lazy {
				r.iterates.add(to.name, int32(use.Line))
			}
		}
	}
}

func (a *analyser) listAliases() {
	for name, v := range a.shares {
		seen := map[string]bool{}
		for _, r := range v {
			if !seen[r.name] {
				seen[r.name] = true
				put(&a.facts.Aliases, name, append(a.facts.Aliases[name], r.name))
			}
		}
	}
}
