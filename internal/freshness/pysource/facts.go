// Package pysource says what a cell of Python would read and change, from its text alone.
// It understands IPython's magics and shell lines, and does no I/O.
package pysource

import (
	"maps"
	"slices"
	"strings"
)

// A Use is a global name at a line of the cell, counted from 1.
type Use struct {
	Name string
	Line int
}

// Effects are what running some code does to global names. Each list has a name once, at its first use.
type Effects struct {
	Reads   []Use // before the code has surely bound them itself; builtins too
	Binds   []Use // on any path
	Deletes []Use
	Mutates []Use // surely changed in place: a.b = 1, a[i] += 1, a.append(1), a.drop(inplace=True), next(a)
	// MayMutate has the names that are the receiver or an argument of a call that isn't known to leave
	// them alone, or are iterated over.
	MayMutate []Use
	// Calls has each call and each assignment to an attribute or item, by its dotted name as written:
	// np.random.seed, pd.options.display.max_rows, os.environ. Calls of methods of an unnamed value are
	// ".name", magics "%name" and shell lines "!".
	Calls    []Call
	Anything bool // it may bind any name: import *, exec, %run, globals()
	// Iterates has those of MayMutate that are only iterated over, which changes an iterator but not a list.
	Iterates []Use
	// Needs has those of Reads whose absence is a NameError: not $x in a shell line, a name that the code
	// may have bound itself, one under `except NameError`, or one that only a function of Later reads.
	Needs []Use
}

// A Call is one entry of Effects.Calls.
type Call struct {
	Name     string
	Line     int
	Assigns  bool     // an assignment, not a call
	Dropped  bool     // nothing is done with its value, or it is a decorator
	Harmless bool     // known to change nothing, and to draw no random number: len, print, df.head
	Strings  []string // its arguments that are string literals
	Keywords []string // the names of its keyword arguments
	Bare     bool     // it has no arguments
	Via      string   // the function or class, defined and used by the cell, whose body has it
	Args     int      // how many positional arguments it has
	Spreads  bool     // it has *args or **kwargs, so Args and Keywords are incomplete
}

// Facts are all that is known of one cell. Its Effects are those of running the cell itself, with those
// of the functions that it both defines and uses.
type Facts struct {
	Effects
	// Later has, for each name bound to a function, lambda or class, the effects of calling it or any
	// of its methods.
	Later map[string]Effects
	// Imports has the module or member that each imported name stands for: np is numpy, and seed is
	// numpy.random.seed.
	Imports map[string]string
	// Aliases has, for each bound name, the global names whose value it may share memory with or be
	// an instance of: b = a, v = a[1:], for row in rows, d = {"k": a}, m = Model(a).
	// A name that is filled with others (a.append(b)) has them too, and a function has what it may return.
	Aliases map[string][]string
	// Gone has the names that are deleted whenever the cell ends well.
	Gone    []string
	Classes []string // the names in Later that are classes
	// SelfApplies has the names that each further run of the cell surely changes further:
	// x += 1, df["p"] = df["p"] * 1.1, rows.append(r), where the cell did not first make them anew.
	SelfApplies []Use
	// Steps has the operator or function by which each of SelfApplies goes further: *, append, next.
	Steps map[string]string
	// Idempotent has the names that the cell reads and changes, but surely not again on a second run:
	// df = df.dropna(), v.sort(), df["c"] = df["a"] * 2.
	Idempotent []string
	Strings    []Use // each string literal, with its value as the Name
	Broken     bool  // it did not parse, so the rest is a best effort
	Foreign    bool  // a cell magic such as %%bash, whose body is not Python
}

// AllCalls returns the cell's own calls, and then those in its functions and classes, which any later cell may reach.
func (f *Facts) AllCalls() []Call {
	calls := slices.Clone(f.Calls)
	for _, name := range slices.Sorted(maps.Keys(f.Later)) {
		calls = append(calls, f.Later[name].Calls...)
	}
	return calls
}

// IsPython reports whether a language, as notebook.Language gives it, is Python. One with no name is taken to be.
func IsPython(language string) bool { return language == "" || strings.Contains(language, "python") }
