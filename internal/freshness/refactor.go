package freshness

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// Some edits change a cell's text and can't change what it does. The evidence of its run is then rewritten for the new text.
// Where that is not certain the stamp stays, and the cell is stale as after any edit.

// Carries reports whether a cell's stamp is of its present text, and its outputs do not depend on how that is written.
func (s *Stamps) Carries(c *notebook.Cell) bool {
	stamp := s.Of(c)
	return stamp.Seen && !stamp.Early && stamp.Syntax != "" && stamp.Shown == "" && stamp.IsOf(c.Source()) && stamp.Outputs == s.OutputsHash(c) &&
		!slices.Contains(stamp.Free, allVariables) && stamp.Writes[Everything] == ""
}

func (s *Stamp) clone() Stamp {
	c := *s
	for _, m := range []*map[string]string{&c.Writes, &c.Keys, &c.Links, &c.Shares, &c.Packages} {
		*m = maps.Collect(maps.All(*m))
	}
	c.Reads, c.private = maps.Collect(maps.All(s.Reads)), maps.Collect(maps.All(s.private))
	c.Free, c.Effects = slices.Clone(s.Free), slices.Clone(s.Effects)
	return c
}

// setFor gives a cell a stamp, for its present text and outputs.
func (s *Stamps) setFor(c *notebook.Cell, stamp Stamp) {
	stamp.Source, stamp.Syntax, stamp.Outputs = HashSource(c.Source()), hashSyntax(c.Source(), nil), s.OutputsHash(c)
	s.Set(c, stamp)
}

const renamed = "renamed"

// derived returns a token for a value that no run has reported.
func derived(token, why string) string {
	base := sure(strings.TrimSuffix(token, outdated))
	mark := map[bool]string{true: privateMark}[strings.Contains(base, privateMark)]
	return mark + newHasher().add(base, why).sum() + token[len(base):]
}

// Rename rewrites the stamps of the cells in carried, whose texts have been changed. A kernel's functions would still
// look the old name up, so the values of the cells in withCode get new tokens, and so does all that was made from them.
func (s Subject) Rename(from, to string, carried, withCode map[*notebook.Cell]bool) {
	renewed := map[string]bool{}
	for _, c := range s.Notebook.Cells() {
		if !carried[c] {
			continue
		}
		stamp, tainted := s.Stamps.Of(c).clone(), withCode[c]
		for name, read := range stamp.Reads {
			if IsVariable(name) && renewed[sure(strings.TrimSuffix(read.Token, outdated))] {
				stamp.Reads[name], tainted = Version{read.Cell, derived(read.Token, renamed)}, true
			}
		}
		for name, token := range stamp.Writes {
			if IsVariable(name) && token != deleted && (renewed[sure(token)] || tainted && token == sure(token)) {
				stamp.Writes[name], renewed[sure(token)] = derived(token, renamed), true
			}
		}
		stamp.rename(from, to)
		if stamp.IsOf(c.Source()) {
			s.Stamps.Set(c, stamp)
		} else {
			s.Stamps.setFor(c, stamp)
		}
	}
}

func moveKey[V any](m map[string]V, from, to string) {
	if v, there := m[from]; there {
		delete(m, from)
		m[to] = v
	}
}

func (s *Stamp) rename(from, to string) {
	replace := func(names []string) []string {
		if i := slices.Index(names, from); i >= 0 {
			names[i] = to
		}
		return names
	}
	moveKey(s.Reads, from, to)
	moveKey(s.Writes, from, to)
	moveKey(s.Keys, from, to)
	slices.Sort(replace(s.Free))
	for _, m := range []map[string]string{s.Links, s.Shares} {
		moveKey(m, from, to)
		for name, others := range m {
			m[name] = strings.Join(replace(strings.Fields(others)), " ")
		}
	}
}

// CanSplit reports whether the evidence of a cell can be shared out between two pieces of it. What it did to files
// and to settings can't, as nobody knows which piece did that, and neither can a name that a function binds.
// Of a variable that came and went within the cell there is no evidence.
func (s Subject) CanSplit(c *notebook.Cell) bool {
	stamp, byFunction := s.Stamps.Of(c), map[string]bool{}
	unrecorded := func(use pysource.Use) bool { return stamp.Writes[use.Name] == "" }
	passing := slices.ContainsFunc(s.Sources.facts(s.Notebook, c).Deletes, unrecorded)
	for _, other := range s.Notebook.Cells() {
		if other.Type() != notebook.Code {
			continue
		}
		for _, later := range s.Sources.facts(s.Notebook, other).Later {
			for _, use := range slices.Concat(later.Binds, later.Deletes) {
				byFunction[use.Name] = true
			}
			passing = passing || later.Anything || slices.ContainsFunc(later.Deletes, unrecorded)
		}
	}
	return s.Stamps.Carries(c) && !stamp.UsedNetwork() && !passing &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(stamp.Writes)), func(name string) bool { return IsPath(name) || name == Settings || byFunction[name] })
}

// Split gives two pieces the stamp that they had as one cell. Each is taken to have read all that the whole did, and to have
// written all that its text does not rule out.
func (s Subject) Split(whole Stamp, first, second *notebook.Cell) {
	a, b := whole.clone(), whole.clone()
	before, after := s.Sources.facts(s.Notebook, first), s.Sources.facts(s.Notebook, second)
	firstCalls, secondCalls := !pysource.PieceOf(first.Source()).Silent, !pysource.PieceOf(second.Source()).Silent
	for name, token := range whole.Writes {
		_, existed := whole.Reads[name]
		inFirst := !IsVariable(name) || has(before.Binds, name) || before.Anything || firstCalls && (existed || !has(after.Binds, name)) ||
			has(before.Mutates, name) || has(before.Deletes, name) || existed && len(before.Mutates) > 0
		inSecond := !inFirst || !IsVariable(name) || has(after.Binds, name) || has(after.Deletes, name) || after.Anything ||
			secondCalls || len(after.Mutates)+len(after.MayMutate) > 0
		switch {
		case !inFirst:
			delete(a.Writes, name)
			delete(a.Shares, name)
			delete(a.Links, name)
			continue
		case inSecond && (token != deleted || has(after.Deletes, name)):
			a.Writes[name] = derived(sure(token), first.ID())
		default:
			delete(b.Writes, name)
		}
		delete(b.Keys, name)
		delete(b.Reads, name)
		if b.Free = slices.DeleteFunc(b.Free, func(free string) bool { return free == name }); a.Writes[name] != deleted {
			b.Reads[name] = Version{first.ID(), a.Writes[name]}
		}
	}
	s.Stamps.setFor(first, a)
	s.Stamps.setFor(second, b)
	s.redirect(first.ID(), second)
}

// Join gives a cell the stamp that its own text and that of the cell below had together.
func (s Subject) Join(c *notebook.Cell, first, second Stamp, secondID string) {
	joined := first.clone()
	for name, read := range second.Reads {
		if _, both := first.Reads[name]; both || first.Writes[name] != "" {
			delete(joined.Keys, name)
		} else if joined.Reads[name] = read; second.Keys[name] != "" {
			joined.Keys[name] = second.Keys[name]
		}
	}
	for name := range second.Writes {
		delete(joined.Shares, name)
		delete(joined.Links, name)
	}
	maps.Copy(joined.Writes, second.Writes)
	maps.Copy(joined.Shares, second.Shares)
	maps.Copy(joined.Links, second.Links)
	maps.Copy(joined.Packages, second.Packages)
	maps.Copy(joined.private, second.private)
	free := slices.DeleteFunc(slices.Clone(second.Free), func(name string) bool { return first.Writes[name] != "" })
	joined.Free = slices.Compact(slices.Sorted(slices.Values(append(joined.Free, free...))))
	joined.Effects = slices.Compact(slices.Sorted(slices.Values(append(joined.Effects, second.Effects...))))
	s.Stamps.setFor(c, joined)
	s.redirect(secondID, c)
}

// CanJoin reports whether two cells would do as one what they did apart. The end of a cell shows its figures and its last value.
// A second cell that clears its outputs would clear those of the first, and any code but Python's builtins may do so.
func (s Subject) CanJoin(first, second *notebook.Cell) bool {
	a, b := s.Stamps.Of(first), s.Stamps.Of(second)
	facts := s.Sources.facts(s.Notebook, second)
	mayClear := len(facts.Imports) > 0 ||
		slices.ContainsFunc(facts.Calls, func(call pysource.Call) bool {
			return !call.Assigns && (!call.Harmless || !pysource.IsBuiltin(call.Name))
		}) ||
		slices.ContainsFunc(s.Notebook.Cells(), func(c *notebook.Cell) bool { return strings.Contains(c.Source(), "clear_output") }) ||
		slices.ContainsFunc(second.Outputs(), func(o notebook.Output) bool { return o.Type == notebook.DisplayData })
	return s.Stamps.Carries(first) && s.Stamps.Carries(second) && !a.UsedNetwork() && !b.UsedNetwork() && a.Writes[figureState] == "" &&
		(!mayClear || !first.HasOutputs()) && pysource.PieceOf(first.Source()+"\n"+second.Source()).Whole &&
		!slices.ContainsFunc(first.Outputs(), func(o notebook.Output) bool {
			return o.Type == notebook.ExecuteResult || strings.HasPrefix(o.Data.Text("text/plain"), "<Figure")
		})
}

// redirect has the cells below name the maker of the values that they read from the cell with that ID.
func (s Subject) redirect(id string, maker *notebook.Cell) {
	made := s.Stamps.Of(maker).Writes
	for _, c := range s.Notebook.Cells()[maker.Index()+1:] {
		stamp, moved := s.Stamps.Of(c).clone(), false
		for name, read := range stamp.Reads {
			if read.Cell == id && made[name] != "" {
				stamp.Reads[name], moved = Version{maker.ID(), read.Token}, true
			}
		}
		if moved {
			s.Stamps.Set(c, stamp)
		}
	}
}
