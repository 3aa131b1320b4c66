package pysource

// A useList keeps each name once, in the order of first use.
type useList struct {
	uses []Use
	in   map[string]bool // false for a name that was taken out again
}

func (l *useList) add(name string, line int32) {
	if name == "" { // the parser makes one up to fix a broken cell
		return
	}
	if l.in == nil {
		l.in = map[string]bool{}
	}
	if _, listed := l.in[name]; !listed {
		l.uses = append(l.uses, Use{name, int(line)})
	}
	l.in[name] = true
}

func (l *useList) remove(name string) {
	if l.in[name] {
		l.in[name] = false
	}
}

// list returns the uses whose names are in none of the other lists.
func (l *useList) list(others ...*useList) (uses []Use) {
next:
	for _, use := range l.uses {
		for _, other := range others {
			if other.in[use.Name] {
				continue next
			}
		}
		if l.in[use.Name] {
			uses = append(uses, use)
		}
	}
	return uses
}

// A record gathers the Effects of the cell, or of one of its functions or classes.
type record struct {
	reads, needs, binds, deletes useList
	mutates, mayMutate, iterates useList
	calls                        []Call
	anything                     bool

	name    string // of the function or class
	class   bool
	applied int // the analyser's epoch when the cell last took on these effects
	copied  int // how many of the calls it has taken on
}

func (r *record) call(c Call) {
	if c.Name != "" {
		r.calls = append(r.calls, c)
	}
}

func (r *record) effects() Effects {
	iterates := r.iterates.list(&r.mutates, &r.mayMutate)
	return Effects{
		Reads: r.reads.list(), Needs: r.needs.list(), Binds: r.binds.list(), Deletes: r.deletes.list(),
		Mutates: r.mutates.list(), MayMutate: append(r.mayMutate.list(&r.mutates), iterates...), Iterates: iterates,
		Calls: r.calls, Anything: r.anything,
	}
}

// applyBudget bounds the work of following calls, which can grow as the square of a cell's size.
const applyBudget = 200_000

// apply gives the cell the effects of a function that it has defined and now uses.
func (a *analyser) apply(name string) {
	r := a.later[name]
	if r == nil || r.applied == a.epoch || a.work > applyBudget {
		return
	}
	r.applied = a.epoch
	a.work += 1 + len(r.reads.uses) + len(r.binds.uses)
	a.takeOn(r)
	for _, use := range r.reads.uses {
		a.apply(use.Name)
	}
}

func (a *analyser) takeOn(r *record) {
	out := a.out
	for _, use := range r.reads.uses {
		if !a.flow.settled[use.Name] {
			out.reads.add(use.Name, int32(use.Line))
		}
	}
	for _, pair := range [...][2]*useList{
		{&r.binds, &out.binds}, {&r.deletes, &out.deletes}, {&r.iterates, &out.iterates},
		{&r.mutates, &out.mayMutate}, {&r.mayMutate, &out.mayMutate},
	} {
		for _, use := range pair[0].list() {
			pair[1].add(use.Name, int32(use.Line))
			if pair[0] != &r.iterates {
				a.note(change{name: use.Name})
			}
		}
	}
	for _, c := range r.calls[r.copied:] {
		c.Via = r.name
		out.calls = append(out.calls, c)
	}
	r.copied = len(r.calls)
	out.anything = out.anything || r.anything
}
