package pysource

import (
	"maps"
	"slices"
	"strings"
)

// An analyser walks one cell in the order that Python would run it.
type analyser struct {
	facts  *Facts
	magics []magic
	top    record
	later  map[string]*record
	out    *record // where effects go now
	scope  *scope  // nil at the top level
	flow   flow

	methods *record         // where the bodies of methods go, in a class at the top level
	shares  links           // of global names
	deep    map[string]bool // the globals whose elements may have changed
	changes map[string][]change
	gone    useList
	shown   *node // the last statement, whose value IPython displays
	given   value // what a lambda among the present arguments may be called with

	soft    int  // above 0, a missing name is no error
	lazy    bool // annotations are not evaluated
	nesting int
	epoch   int // moves on whenever apply could give a different answer
	work    int
}

// Analyse reads one cell. It is safe for concurrent use.
func Analyse(source string) *Facts {
	a := &analyser{facts: &Facts{}, epoch: 1}
	a.out = &a.top
	if lines := tidy(withoutCredentials(source)); lines != nil {
		a.cell(lines, 1)
	}
	return a.finish()
}

func (a *analyser) finish() *Facts {
	f := a.facts
	a.flow = flow{}
	for _, name := range slices.Sorted(maps.Keys(a.later)) {
		r := a.later[name]
		if a.work > applyBudget {
			a.takeOn(r)
		}
		put(&f.Later, name, r.effects())
		if r.class {
			f.Classes = append(f.Classes, name)
		}
	}
	for _, use := range a.gone.list() {
		f.Gone = append(f.Gone, use.Name)
	}
	a.spread(&a.top)
	a.spreadIteration(&a.top)
	a.listAliases()
	a.judgeChanges()
	f.Effects = a.top.effects()
	return f
}

func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}

// Binds reports whether code gives a variable a value.
func Binds(source, variable string) bool {
	return strings.Contains(source, variable) && slices.ContainsFunc(Analyse(source).Binds, func(u Use) bool { return u.Name == variable })
}
