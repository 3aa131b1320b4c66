package freshness

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// A World answers for what lies outside the notebook.
type World interface {
	// Token returns the hash that a file or a folder's listing has now.
	Token(name string) string
	// EnvironmentChange names what has changed since the cell ran on this machine, and says how.
	EnvironmentChange(cellID string, stamp *Stamp) (name, how string)
}

// Distant is a World whose files may be on another machine.
type Distant interface {
	// Reach is told of the paths that will be asked about. If the machine does not answer, it says why.
	Reach(names iter.Seq[string]) (trouble string)
}

// A Subject is a notebook with all that is needed to judge it.
type Subject struct {
	Notebook *notebook.Notebook
	Stamps   *Stamps
	World    World
	Sources  *Sources
}

// An origin is where a clean run would get a name from, at some point of the walk.
type origin struct {
	cell    *notebook.Cell
	token   string         // "" if the cell's run was not seen, and only its text says that it writes the name
	state   State          // of the cell, as it bears on those below
	doubt   *notebook.Cell // a later cell that is not fresh, and may change the value
	aliases []string
}

// A walk goes down a notebook.
type walk struct {
	Subject
	origins  map[string]origin
	anything *notebook.Cell // the last cell, not fresh, that may bind any name
	verdicts []Verdict
	nodes    []Node           // only if a graph is wanted
	fetches  map[string]Fetch // nil until a cell that used the network is met
	trouble  string           // why the kernel's machine can't be looked at
	skipper
}

// Judge returns the verdict on each cell, by index.
func (s Subject) Judge() []Verdict { return s.walk(false).verdicts }

func (s Subject) walk(graph bool) *walk {
	cells := s.Notebook.Cells()
	w := &walk{Subject: s, origins: map[string]origin{}, verdicts: make([]Verdict, len(cells))}
	if graph {
		w.nodes = make([]Node, len(cells))
	}
	s.Stamps.preload(cells)
	if distant, is := s.World.(Distant); is {
		w.trouble = distant.Reach(s.paths)
	}
	w.prepareSkipping()
	none := []Reason{}
	for i, c := range cells {
		w.verdicts[i].Reasons = none
		if c.Type() == notebook.Code {
			w.visit(c, &w.verdicts[i])
		}
	}
	return w
}

// paths yields the names in the stamps that stand for something on the disk.
func (s Subject) paths(yield func(string) bool) {
	for _, stamp := range s.stampsOf(s.Notebook.Cells()) {
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(stamp.Reads)), maps.Keys(stamp.Writes)) {
			if IsPath(name) && !yield(name) {
				return
			}
		}
	}
}

func (w *walk) visit(c *notebook.Cell, v *Verdict) {
	stamp := w.Stamps.Of(c)
	edited := stamp.Source != "" && !stamp.IsOf(c.Source())
	switch {
	case strings.TrimSpace(c.Source()) == "" && !c.HasOutputs():
		v.State = Fresh
		return
	case !c.HasRun():
		v.State = Unrun
	case stamp.Source == "" || stamp.Outputs != w.Stamps.OutputsHash(c):
		v.State = Unknown
	case edited:
		v.blame(Stale, Reason{Kind: Edited, Cell: c.ID(), Text: "its source changed after it ran"})
		if added := stamp.addedImports(c.Source()); added != nil && stamp.Seen {
			w.visitWithImports(c, stamp, added)
			return
		}
	case !stamp.Seen:
		v.State = Unknown
	case stamp.Early && w.doubtsEarly(c, v):
	default:
		v.State = Fresh
		w.visitSeen(c, stamp, v)
		return
	}
	w.visitUnseen(c, stamp, v, edited)
}

// visitWithImports passes on what a cell made before it gained these imports, as sound as that was.
func (w *walk) visitWithImports(c *notebook.Cell, stamp *Stamp, added []string) {
	before := Verdict{State: Fresh}
	w.visitSeen(c, stamp, &before)
	w.verdicts[c.Index()].Network = before.Network
	for _, name := range added {
		if Runs(c) {
			w.origins[name] = origin{cell: c, state: Stale}
		}
	}
}

// doubtsEarly reports whether a stamp of the first tracker may lack something that the cell's text shows.
func (w *walk) doubtsEarly(c *notebook.Cell, v *Verdict) bool {
	missed := w.predict(c).missedEarly()
	if missed != "" {
		v.blame(Unknown, Reason{Kind: Env, Text: "it ran under an earlier nbkeel, which could not see all that " + missed + " did"})
	}
	return missed != ""
}

// blame adds a reason. One reason to think a cell stale outweighs any doubts.
func (v *Verdict) blame(state State, reason Reason) {
	switch {
	case state == Unknown && v.State == Stale:
		return
	case state == Stale && v.State != Stale:
		v.Reasons = nil
	}
	v.State, v.Reasons = state, append(slices.Clip(v.Reasons), reason)
}

func (w *walk) visitSeen(c *notebook.Cell, stamp *Stamp, v *Verdict) {
	if w.trouble != "" {
		v.blame(Unknown, Reason{Kind: Env, Text: "its files and packages can't be checked, as " + w.trouble})
	}
	w.doubtPrivateReads(stamp)
	v.Network = w.network(c, stamp)
	for _, name := range slices.Sorted(maps.Keys(stamp.Reads)) {
		w.checkRead(c, name, stamp.Reads[name], v)
	}
	for _, name := range w.missed(stamp) {
		w.checkFree(name, v)
	}
	if w.showsOldText(stamp) {
		v.blame(Stale, Reason{Kind: Upstream, Text: "it shows the text of code that has been edited since"})
	}
	if name, how := w.World.EnvironmentChange(c.ID(), stamp); name != "" {
		v.blame(Stale, Reason{Kind: Env, Name: name, Text: how})
	}
	var guess *prediction
	if v.State != Fresh {
		guess = w.predict(c)
	}
	w.addNode(c, stamp, guess, true)
	w.chainPrivateWrites(c, stamp)
	if !Runs(c) {
		return
	}
	if guess != nil { // with other inputs, it may take other paths
		w.castDoubt(c, guess.writes)
		if guess.callsChangedCode {
			w.castDoubt(c, slices.DeleteFunc(guess.mayWrite, guess.isCode))
		} else if v.State == Stale {
			w.castDoubt(c, guess.onOtherPaths())
		}
	}
	w.write(c, stamp, v.State)
}

// missed lists the names that a cell looked for in vain. For one that listed the variables, those
// are all that it did not find.
func (w *walk) missed(stamp *Stamp) []string {
	names := slices.Clip(stamp.Free)
	if stamp.Early && len(stamp.Reads)+len(stamp.Free) > 0 {
		names = append(names, Settings)
	}
	if !slices.Contains(names, allVariables) {
		return names
	}
	for _, name := range slices.Sorted(maps.Keys(w.origins)) {
		if IsVariable(name) && stamp.Reads[name].Token == "" && stamp.Writes[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

func (w *walk) write(c *notebook.Cell, stamp *Stamp, state State) {
	if stamp.Writes[Everything] == "" {
		w.origins[Everything] = origin{cell: c, state: state, token: deleted}
	}
	for name, token := range stamp.Writes {
		if w.origins[name] = (origin{cell: c, token: token, state: state, aliases: strings.Fields(stamp.Shares[name])}); token == deleted && state == Fresh {
			delete(w.origins, name)
		}
	}
	for name, others := range stamp.Shares {
		w.link(name, strings.Fields(others))
	}
}

// link records, on both sides, that a name shares memory with others.
func (w *walk) link(name string, others []string) {
	for _, other := range others {
		for _, pair := range [][2]string{{name, other}, {other, name}} {
			if o, ok := w.origins[pair[0]]; ok && !slices.Contains(o.aliases, pair[1]) {
				o.aliases = append(slices.Clip(o.aliases), pair[1])
				w.origins[pair[0]] = o
			}
		}
	}
}

// visitUnseen goes by the cell's text, as there is no run of that text to go by.
func (w *walk) visitUnseen(c *notebook.Cell, stamp *Stamp, v *Verdict, edited bool) {
	if v.State == Unknown && !edited && w.skips(c) {
		return
	}
	guess := w.predict(c)
	if v.State == Unknown {
		for _, name := range guess.reads {
			w.checkGuess(c, name, v)
		}
	}
	w.addNode(c, stamp, guess, false)
	if !Runs(c) {
		return
	}
	state := v.State
	if edited {
		state = Stale // even if it has since run elsewhere, the cells below read what its old text made
	}
	w.castDoubt(c, guess.mayWrite)
	for name := range stamp.Writes {
		if !IsVariable(name) || guess.anything || slices.Contains(guess.mayWrite, name) {
			guess.writes = append(guess.writes, name)
		}
	}
	for _, name := range append(guess.writes, Everything) {
		o := origin{cell: c, state: state}
		if !slices.Contains(guess.binds, name) {
			o.aliases = w.origins[name].aliases
		}
		w.origins[name] = o
	}
	for name, others := range guess.aliases {
		w.link(name, others)
	}
	if guess.anything {
		w.anything = c
	}
}

func (w *walk) castDoubt(c *notebook.Cell, names []string) {
	for _, name := range names {
		if o, ok := w.origins[name]; ok || IsPath(name) || isState(name) && !strings.HasSuffix(name, "random") {
			o.doubt = c
			w.origins[name] = o
		}
	}
}
