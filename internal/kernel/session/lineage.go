package session

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// Stored values must go with whatever is made again beside them. If the split of some data into two parts is drawn
// anew, a model that was fitted on the old first part does not go with the new second one.

// A made identifies one value.
type made struct{ token, fingerprint string }

func isSteady(facts *probe.Facts) bool {
	d := facts.Determinism
	return len(facts.Effects) == 0 && d != nil && len(d.Doubts) == 0 && !d.Timer && d.Clock+d.Entropy == ""
}

// identityOf tells a value in the kernel from any other that has had its token, or is "". It needs s.mu.
func (s *Session) identityOf(name string) string {
	token, fingerprint := s.ledger.Fingerprint(name)
	if fingerprint != "" || !freshness.IsVariable(name) {
		return token + " " + fingerprint
	}
	for p := s.point; p != nil; p = p.Parent {
		if slices.Contains(p.Writes, name) && p.identities[name] != "" {
			return token + " " + p.identities[name]
		} else if slices.Contains(p.Writes, name) {
			break
		}
	}
	return ""
}

// inputsBefore returns the identity of all that an execution read in the kernel. It is called before that is recorded, and needs s.mu.
func (s *Session) inputsBefore(facts *probe.Facts) map[string]string {
	inputs := map[string]string{}
	if facts == nil {
		return inputs
	}
	names := slices.Clone(facts.Reads)
	for _, w := range facts.Writes {
		if w.How != probe.Bound {
			names = append(names, w.Name)
		}
	}
	for _, name := range names {
		if token, _ := s.ledger.Fingerprint(name); token != "" {
			inputs[name] = s.identityOf(name)
		}
	}
	return inputs
}

// standIns gives an identity to each value of a step that has no fingerprint. It follows from the inputs if the value does.
func standIns(step *Step, facts *probe.Facts, variables map[string]string) map[string]string {
	identities, identity := map[string]string{}, ""
	for _, w := range facts.Writes {
		if w.Fingerprint != "" {
			continue
		}
		if identity == "" && isSteady(facts) && len(step.Exchanges) == 0 && !slices.Contains(slices.Collect(maps.Values(step.inputs)), "") {
			identity = statedir.Key(fmt.Sprint(step.inputs, variables))
		}
		identity = cmp.Or(identity, rand.Text())
		identities[w.Name] = identity
	}
	return identities
}

// dataOf returns what an execution has just written, other than imports, definitions and constants. It needs s.mu.
func (s *Session) dataOf(facts *probe.Facts, identities map[string]string) map[string]made {
	data := map[string]made{}
	for _, w := range facts.Writes {
		if w.Type != "module" && (w.How != probe.Bound || !slices.Contains(facts.Defined, w.Name)) {
			token, fingerprint := s.ledger.Fingerprint(w.Name)
			data[w.Name] = made{token, cmp.Or(fingerprint, identities[w.Name])}
		}
	}
	return data
}

// sources yields the steps that wrote what this one read, directly or not, each with the names that count.
func (p *Point) sources() iter.Seq2[*Point, []string] {
	return func(yield func(*Point, []string) bool) {
		wanted := map[string]bool{freshness.Everything: true}
		for q := p; q != nil; q = q.Parent {
			names := slices.DeleteFunc(slices.Clone(q.Writes), func(name string) bool { return !wanted[name] })
			if q != p && len(names) == 0 {
				continue
			}
			if q != p && !yield(q, names) {
				return
			}
			for _, name := range q.Binds {
				delete(wanted, name)
			}
			for _, name := range q.Reads {
				wanted[name] = true
			}
		}
	}
}

// varyingSources returns the fingerprints, by token, of the values behind a step that may come out otherwise another time.
// It reports false if one of them could not be compared then.
func (p *Point) varyingSources() (fingerprints map[string]string, ok bool) {
	fingerprints = map[string]string{}
	for source, names := range p.sources() {
		maps.Copy(fingerprints, source.restsOn)
		for _, name := range names {
			value, varies := source.varying[name]
			if name == freshness.Everything || varies && value.fingerprint == "" {
				return nil, false
			}
			if varies {
				fingerprints[value.token] = value.fingerprint
			}
		}
	}
	return fingerprints, true
}

// mustNotLast reports whether a step's values may hold a credential, in any form, or go by the date.
func (p *Point) mustNotLast() bool {
	for source := range p.sources() {
		if len(source.credentials) > 0 || source.dated {
			return true
		}
	}
	return len(p.credentials) > 0 || p.dated
}
