package freshness

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

func has(uses []pysource.Use, name string) bool {
	return slices.ContainsFunc(uses, func(u pysource.Use) bool { return u.Name == name })
}

// A prediction is what a cell's text says that it would do at its place in the notebook, with the
// functions that it may call.
type prediction struct {
	reads            []string
	mayRead          []string // what only the words of its strings, or the names of its calls, suggest
	called           []string // the full names of its calls, and the imported names that they start with
	late             []string // those of the reads that come from functions
	binds            []string
	writes           []string // the binds, and what it surely changes
	mayWrite         []string
	aliases          map[string][]string
	anything         bool
	callsCode        bool // it uses a function or class of the notebook's
	callsChangedCode bool // it uses a function or class that is not as it was when the cell ran

	walk *walk
	cell *notebook.Cell
	own  *pysource.Facts
	seen map[string]bool
}

func (w *walk) predict(c *notebook.Cell) *prediction {
	own := w.Sources.facts(w.Notebook, c)
	p := &prediction{walk: w, cell: c, own: own, seen: map[string]bool{}, aliases: own.Aliases}
	if !pysource.IsPython(w.Notebook.Language()) || w.Stamps.Of(c).Writes[Everything] != "" {
		p.reads = []string{Everything}
	}
	p.add(own.Effects, false)
	for name, later := range own.Later {
		if strings.Count(c.Source(), name) > 1 {
			p.add(later, true)
		}
	}
	p.addLibraries()
	slices.Sort(p.reads)
	p.reads = slices.Compact(p.reads)
	return p
}

func (p *prediction) add(e pysource.Effects, late bool) {
	p.anything = p.anything || e.Anything
	for _, u := range e.Reads {
		if late && has(p.own.Binds, u.Name) && !has(p.own.Reads, u.Name) {
			continue
		}
		if p.reads = append(p.reads, u.Name); late {
			p.late = append(p.late, u.Name)
		}
		p.follow(u.Name, p.walk.origins[u.Name].cell)
	}
	for _, u := range slices.Concat(e.Binds, e.Deletes) {
		p.binds, p.writes = append(p.binds, u.Name), append(p.writes, u.Name)
		if has(e.Reads, u.Name) && !late { // xs += [1] changes the list itself
			p.mayWrite = append(p.mayWrite, p.augmented(u.Name)...)
		}
	}
	for _, u := range e.Mutates {
		p.writes = append(p.writes, p.withAliases(u.Name)...)
	}
	for _, u := range e.MayMutate {
		p.mayWrite = append(p.mayWrite, p.withAliases(u.Name)...)
	}
	for _, call := range e.Calls {
		p.addCall(call)
	}
}

// onOtherPaths returns what the cell, given other inputs, may change though its last run did not.
func (p *prediction) onOtherPaths() []string {
	if !p.callsCode && !branch().MatchString(p.cell.Source()) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.mayWrite), func(name string) bool {
		return isState(name) || has(p.own.Iterates, name) || IsVariable(name) && p.isCode(name)
	})
}

// follow adds the effects of a name that is a function, a class or an instance.
func (p *prediction) follow(name string, maker *notebook.Cell) {
	if maker == nil || p.seen[name] {
		return
	}
	p.seen[name] = true
	w := p.walk
	facts := w.Sources.facts(w.Notebook, maker)
	if later, ok := facts.Later[name]; ok {
		p.callsCode = true
		p.callsChangedCode = p.callsChangedCode || w.origins[name].token != w.Stamps.Of(p.cell).Reads[name].Token
		p.add(later, true)
	}
	for _, other := range slices.Concat(facts.Aliases[name], w.origins[name].aliases) {
		if from := w.origins[other].cell; from != nil && definesCode(from.Source()) {
			p.follow(other, from)
		}
	}
}

// imported returns what a name stands for if an import bound it, or "".
func (p *prediction) imported(name string) string {
	if module := p.own.Imports[name]; module != "" {
		return module
	}
	if maker := p.walk.origins[name].cell; maker != nil && strings.Contains(maker.Source(), "import") {
		return p.walk.Sources.facts(p.walk.Notebook, maker).Imports[name]
	}
	return ""
}

// withAliases returns the variables that change when one is changed in place. A module's changes
// are state, and not a variable's.
func (p *prediction) withAliases(name string) []string {
	if p.imported(name) != "" {
		return nil
	}
	names := []string{name}
	for i := 0; i < len(names); i++ {
		others := p.own.Aliases[names[i]]
		if !has(p.own.Binds, names[i]) || has(p.own.Reads, names[i]) {
			for _, other := range p.walk.origins[names[i]].aliases {
				if slices.Contains(p.walk.origins[other].aliases, names[i]) { // else it has since been bound anew
					others = append(slices.Clip(others), other)
				}
			}
		}
		for _, other := range others {
			if !slices.Contains(names, other) && p.imported(other) == "" && !p.isCode(other) {
				names = append(names, other)
			}
		}
	}
	return names
}

// augmented returns the aliases of a name, if the cell has an assignment such as name += x.
func (p *prediction) augmented(name string) []string {
	if found, _ := regexp.MatchString(`\b`+regexp.QuoteMeta(name)+`\s*([-+*/%&|^@]|//|\*\*|<<|>>)=`, p.cell.Source()); found {
		return slices.DeleteFunc(p.withAliases(name), func(other string) bool { return other == name })
	}
	return nil
}

func (p *prediction) isCode(name string) bool {
	facts := p.own
	if maker := p.walk.origins[name].cell; maker != nil && !has(facts.Binds, name) {
		facts = p.walk.Sources.facts(p.walk.Notebook, maker)
	}
	_, is := facts.Later[name]
	return is
}

func (p *prediction) addCall(call pysource.Call) {
	root, rest, _ := strings.Cut(call.Name, ".")
	name, module := call.Name, p.imported(root)
	if module != "" {
		name = strings.TrimSuffix(module+"."+rest, ".")
		p.addLibraryCall(name, call)
		p.called = append(p.called, root)
	} else if magic, isMagic := strings.CutPrefix(name, "%"); isMagic {
		p.addMagic(magic)
	}
	if p.called = append(p.called, name); mayDraw().MatchString(name) {
		p.mayRead = append(p.mayRead, "@random", "@numpy.random")
	}
	p.writes = append(p.writes, stateSetBy(name)...)
	if generator := generatorOf(name); generator != "" && !strings.HasSuffix(name, "seed") {
		if p.reads = append(p.reads, generator); p.walk.origins[generator].cell != nil {
			p.writes = append(p.writes, generator)
		}
	} else if generator != "" {
		p.writes = append(p.writes, generator)
	}
	if !call.Harmless && !call.Assigns {
		p.mayWrite = append(p.mayWrite, "@random", "@numpy.random", "@torch.random", modulesState)
	}
	p.addFiles(name, call)
	p.addAI(call)
}

func (p *prediction) addFiles(name string, call pysource.Call) {
	writes := name == "!" || name == "open" && len(call.Strings) > 1 && strings.ContainsAny(call.Strings[1], "wax+")
	for _, word := range []string{"to_", "save", "write", "dump", "remove", "unlink", "rename", "copy", "move"} {
		writes = writes || strings.Contains(pysource.LastPart(name), word)
	}
	for _, text := range call.Strings {
		for word := range strings.FieldsSeq(text) {
			if file := FilePrefix + path.Clean(word); writes {
				p.mayWrite = append(p.mayWrite, file)
			} else if p.walk.origins[file].cell != nil {
				p.reads = append(p.reads, file)
			}
		}
	}
	if writes && len(call.Strings) == 0 { // to a file that is named elsewhere
		for _, text := range p.own.Strings {
			p.mayWrite = append(p.mayWrite, FilePrefix+path.Clean(text.Name))
		}
	}
}

// generatorOf returns the global random generator that a function seeds or draws from.
func generatorOf(function string) string {
	module, last := path.Split(strings.ReplaceAll(function, ".", "/"))
	switch {
	case last == "default_rng" || last == "" || last[0] < 'a':
		return ""
	case module == "random/":
		return "@random"
	case module == "numpy/random/":
		return "@numpy.random"
	case module == "torch/" && (last == "manual_seed" || strings.HasPrefix(last, "rand")):
		return "@torch.random"
	}
	return ""
}

// stateSetBy returns the state that a call or an assignment is known to set.
func stateSetBy(name string) []string {
	for _, rule := range [...][2]string{
		{"pandas.set_option pandas.reset_option pandas.options", "@pandas.display"},
		{"pandas.options.mode pandas.options.future", "@pandas"},
		{"numpy.set_printoptions %precision", "@numpy.display"},
		{"numpy.seterr", "@numpy"},
		{"sympy.init_printing %precision", "@display"},
		{"matplotlib.rc matplotlib.style matplotlib.pyplot.rc matplotlib.pyplot.style.use seaborn.set", "@matplotlib"},
		{"sklearn.set_config", "@sklearn"},
		{"decimal.getcontext decimal.setcontext", "@decimal"},
		{"os.environ.update os.environ.setdefault os.environ.pop os.putenv dotenv.load_dotenv %env %set_env", "@environ"},
		{"os.chdir %cd", "@cwd"},
	} {
		for prefix := range strings.FieldsSeq(rule[0]) {
			if strings.HasPrefix(name, prefix) || name == "os.environ" && rule[1] == "@environ" {
				return []string{rule[1]}
			}
		}
	}
	return nil
}
