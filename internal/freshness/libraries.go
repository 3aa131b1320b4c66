package freshness

import (
	"slices"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// This is what a cell's text says of libraries' state, by the rules that the probe goes by when it runs.

// addLibraryCall takes a call or an assignment by its full name, which starts with an imported module.
func (p *prediction) addLibraryCall(name string, call pysource.Call) {
	library, described := probe.LibraryOf(name)
	p.goesBy(library)
	if !described || library.Stateful(name) {
		p.mayWrite = append(p.mayWrite, statePrefix+library.Name)
	}
	if !described && call.Assigns {
		p.writes = append(p.writes, modulesState)
	}
	switch {
	case library.Watches(name) && (call.Assigns || !call.Harmless):
		if stateSetBy(name) == nil {
			p.mayWrite = append(p.mayWrite, library.Options()...)
		}
	case library.Sets(name, call.Assigns, call.Dropped && !call.Harmless):
		p.mayWrite = append(p.mayWrite, Settings)
	}
}

func (p *prediction) goesBy(library probe.Library) {
	for _, name := range append(library.Uses(), library.Name) {
		p.reads = append(p.reads, statePrefix+name, statePrefix+name+".display")
	}
}

func (p *prediction) addMagic(name string) {
	if !probe.InertMagic(name) {
		p.mayWrite = append(p.mayWrite, Settings)
	}
	if library, described := probe.LibraryOf(name); described && library.Stateful(name) {
		p.reads, p.mayWrite = append(p.reads, statePrefix+name), append(p.mayWrite, statePrefix+name)
	}
}

// addLibraries adds what the cell has to do with libraries beyond its calls.
func (p *prediction) addLibraries() {
	for _, module := range p.own.Imports {
		if !probe.InertImport(module) {
			p.mayWrite = append(p.mayWrite, Settings)
		}
	}
	variables := slices.Clone(p.reads)
	if len(variables)+len(p.own.Calls) > 0 {
		p.reads = append(p.reads, Settings, "@environ", "@logging", "@display", folderState)
	}
	for _, name := range variables { // a value goes by the libraries that made it
		if maker := p.walk.origins[name].cell; maker != nil && IsVariable(name) && p.imported(name) == "" {
			p.followLibraries(p.walk.Stamps.Of(maker))
		}
	}
	if slices.ContainsFunc(p.own.Calls, func(call pysource.Call) bool { return !call.Harmless }) {
		p.addWordsOfStrings()
	}
}

func (p *prediction) followLibraries(maker *Stamp) {
	names := slices.Clone(maker.Free)
	for name := range maker.Reads {
		names = append(names, name)
	}
	for _, name := range names {
		if library, isState := strings.CutPrefix(name, statePrefix); isState && !strings.HasSuffix(name, "random") &&
			name != figureState && name != allVariables {
			p.reads = append(p.reads, name, name+".display")
			if _, described := probe.LibraryOf(library); !described && strings.Contains(maker.Writes[name], doubtMark) {
				p.mayWrite = append(p.mayWrite, name)
			}
		}
	}
}

// addWordsOfStrings notes the variables that a formula, a query or a template may name.
func (p *prediction) addWordsOfStrings() {
	for _, text := range p.own.Strings {
		for word := range strings.FieldsFuncSeq(text.Name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if p.walk.origins[word].cell != nil && !slices.Contains(p.reads, word) {
				p.mayRead = append(p.mayRead, word)
			}
		}
	}
}

// mayDraw finds the calls that often draw from a global generator.
var mayDraw = lazyregexp.Regexp(`(^|\.)(sample|shuffle|permutation|choice|rvs|rand\w*|fit\w*|train_test_split|make_\w+|\w+plot)$`)

// The first tracker took these for all that there is to know. Its stamps hold only for cells that keep to them.
const (
	earlyLibraries = "numpy pandas matplotlib seaborn sklearn scipy sympy IPython"
	earlyMagics    = "%time %timeit %capture %matplotlib %pinfo %who %whos %precision"
)

var earlyUnseen = lazyregexp.Regexp(`(^|\.)(subprocess|multiprocessing|concurrent|ctypes|sqlite3|dbm|shelve|glob|shutil|socket|urllib|http|importlib|getpass|` +
	`stat|getsize|getmtime|exists|is_?(file|dir)|i?r?glob|iterdir|listdir|scandir|walk|system|popen|environ|getenv|` +
	`read_(parquet|feather|orc|hdf|sql\w*)|fromfile|memmap|query|eval|fetch_\w+)($|\.)`)

// missedEarly names something in a cell's text whose inputs or effects the first tracker could have missed, or returns "".
func (p *prediction) missedEarly() string {
	if p.own.Broken || p.own.Foreign || p.anything || !pysource.IsPython(p.walk.Notebook.Language()) {
		return "its code"
	}
	if slices.Contains(p.mayWrite, Settings) {
		return "a library's settings"
	}
	for _, name := range slices.Concat(p.called, p.reads) {
		module := p.imported(name)
		if library, described := probe.LibraryOf(module); module != "" &&
			(!described || !library.Standard && !slices.Contains(strings.Fields(earlyLibraries), library.Name)) {
			return library.Name
		}
		if name == "!" || strings.HasPrefix(name, "%") && !slices.Contains(strings.Fields(earlyMagics), name) || earlyUnseen().MatchString(module) {
			return name
		}
	}
	if i := slices.IndexFunc(p.called, earlyUnseen().MatchString); i >= 0 {
		return strings.TrimPrefix(p.called[i], ".")
	}
	if strings.Contains(p.cell.Source(), "n_jobs") {
		return "worker processes"
	}
	return ""
}
