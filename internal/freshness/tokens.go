package freshness

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// Stamps hold tokens and not fingerprints, because a fingerprint differs between processes and could give a weak secret away.
// When a run gives the same fingerprint, the value keeps its token. When the same inputs give another value, the token stays
// too, so that stamps don't churn, and the readers' stamps are marked instead.

// writeAll gives each value that an execution left its token.
func (r *recording) writeAll(settings []applied) {
	from := r.settlePrivacy()
	repeat := r.Stamp.Seen && r.old.Seen && lineage(r.Stamp.code().String(), r.Stamp.Reads) == lineage(r.old.code().String(), r.old.Reads)
	keep := !repeat && r.oldStampHolds() && r.ranOnWrongInputs()
	shaken := r.wasShaken()
	for _, w := range r.Facts.Writes {
		if w.How != probe.Unsure || r.Cell != nil {
			r.hold(w, r.tokenFor(w, from, repeat, shaken))
		}
	}
	r.detachSharers()
	r.writeSettings(settings, from.mark)
	for _, name := range r.Facts.Deletes {
		r.Changes = append(r.Changes, Change{Name: name, Old: r.held[name].outline})
		r.Stamp.Writes[name] = deleted
		delete(r.held, name)
	}
	r.writeFiles()
	slices.SortFunc(r.Changes, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	if keep {
		r.Stamp = *r.old
		r.Stamps.markPrivate(&r.Stamp)
	}
	// The same code on the same variables can give new tokens, as when another program's use of a file was taken for the cell's.
	r.Replan = r.Replan || r.old.Seen && r.isSameCode() && r.readSameVariables() && !maps.Equal(r.Stamp.Writes, r.old.Writes)
	r.Stamp.version1, r.Stamp.recorded = false, true
}

func (r *recording) readSameVariables() bool {
	for name, read := range r.Stamp.Reads {
		if !IsPath(name) && r.old.Reads[name].Token != read.Token {
			return false
		}
	}
	return true
}

// A seed is what an execution's new tokens are made from.
type seed struct{ mark, lineage string }

// settlePrivacy finds the private files of the execution. Its tokens follow from its reads as they are
// stored, so that they confirm no guess at those files, and older tokens that could are not used again.
func (r *recording) settlePrivacy() seed {
	r.Stamps.markPrivate(&r.Stamp, r.writtenFiles()...)
	reads := r.Stamps.encrypted(&r.Stamp).Reads
	from := seed{tokenMark(reads), lineage(r.Stamp.code().String(), reads)}
	if r.old.lacksMark(from.mark) {
		r.old = &Stamp{}
		for name, token := range r.Stamp.Writes { // options that were set again
			if !strings.Contains(token, from.mark) {
				r.Stamp.Writes[name] = from.mark + newHasher().add(r.salt(), from.lineage, name).sum()
				h := r.held[name]
				h.Version = Version{Cell: r.id, Token: r.Stamp.Writes[name]}
				r.held[name] = h
			}
		}
	}
	return from
}

func fingerprint(w probe.Write) string {
	if w.Fingerprint == "" {
		return ""
	}
	return w.Fingerprint + " " + strings.Join(w.Shares, " ") // b = a and b = a.copy() are not the same
}

func (r *recording) sameAsBefore(w probe.Write) bool {
	known := r.fingerprints[r.old.Writes[w.Name]]
	if now := fingerprint(w); known == now || now == "" || known == "" {
		return known == now && now != ""
	}
	// The cell's own variables are rebound, so they share nothing with those made from them further down.
	digest, shares, _ := strings.Cut(known, " ")
	above := slices.DeleteFunc(slices.Clone(w.Shares), r.madeBelow)
	return digest == w.Fingerprint && shares == strings.Join(above, " ")
}

func (r *recording) madeBelow(name string) bool {
	maker := r.Notebook.Cell(r.held[name].Cell)
	return r.Cell != nil && maker != nil && maker.Index() > r.Cell.Index() && r.written(name) == nil
}

func (r *recording) ranOnWrongInputs() bool {
	for name, read := range r.Stamp.Reads {
		if above := r.expected(name); read.Token != above.Token && (above.Token != "" || !IsPath(name) || read.Cell != "") {
			return true
		}
	}
	return slices.ContainsFunc(r.Stamp.Free, func(name string) bool { return r.expected(name).Token != "" })
}

// oldStampHolds reports whether a cell that ran on the wrong inputs gave just what it had given on
// the right ones, as dropna does the second time. Its old stamp is then still the truth.
func (r *recording) oldStampHolds() bool {
	if !r.Stamp.Seen || !r.old.Seen || r.old.Early || r.old.Shown != r.Stamp.Shown || r.old.Source != r.Stamp.Source || r.old.Outputs != r.Stamp.Outputs {
		return false
	}
	for _, w := range r.Facts.Writes {
		if w.How != probe.Maybe && (r.old.Writes[w.Name] == "" || (w.Fingerprint != "" || w.How == probe.Changed) && !r.sameAsBefore(w)) {
			return false
		}
	}
	if !r.filesAreOld() {
		return false
	}
	for name, read := range r.old.Reads {
		if !IsPath(name) && read.Token != r.expected(name).Token {
			return false
		}
	}
	return !slices.ContainsFunc(r.old.Free, func(name string) bool { return r.expected(name).Token != "" })
}

// wasShaken reports whether the same inputs may now give other values.
func (r *recording) wasShaken() bool {
	changed, _ := r.World.EnvironmentChange(r.id, r.old)
	return changed != "" || slices.ContainsFunc(slices.Collect(maps.Values(r.old.Reads)), Version.IsOutdated)
}

// tokenFor keeps a value's old token if it is the same value, so that the cells that read it stay
// fresh. It also keeps it if it has the same lineage, so that running again changes no stamp; where
// the value is then not the same, it is the cells that read the old one that get marked.
func (r *recording) tokenFor(w probe.Write, from seed, repeat, shaken bool) string {
	old, token := r.old.Writes[w.Name], from.mark+newHasher().add(r.salt(), from.lineage, w.Name).sum()
	if w.How == probe.Maybe && (w.Name != Everything || r.Cell == nil) {
		return sure(r.held[w.Name].Token) + doubtMark + token[:8]
	}
	if r.Stamp.Seen && r.sameAsBefore(w) {
		r.Replan = r.Replan || !repeat || shaken
		return old
	}
	if repeat && old != "" && old != deleted {
		token = old
	}
	compared := r.fingerprints[token] != "" && (w.Fingerprint != "" || r.fingerprints[token+restedOnMark] != "")
	if token == old && (compared || shaken || r.cameFromOutside(w)) {
		r.outdate(w, token)
	}
	return token
}

// cameFromOutside reports whether a value that can't be compared with the last one is likely to differ.
func (r *recording) cameFromOutside(w probe.Write) bool {
	if r.Stamp.UsedNetwork() && IsVariable(w.Name) && !r.isImport(r.Cell, w.Name) {
		return true
	}
	return len(r.Facts.Effects) > 0 && w.Fingerprint == "" && r.ran[r.id].source != ""
}

// outdate marks the cells that read a token which now stands for another value.
func (r *recording) outdate(w probe.Write, token string) {
	for _, c := range r.Notebook.Cells()[r.Cell.Index()+1:] {
		if read := r.Stamps.Of(c).Reads[w.Name]; read.Token == token && !r.readsSameKeys(c, w) {
			r.revise(c, Revision{Name: w.Name, Token: token, To: Version{Cell: read.Cell, Token: token + outdated}})
			r.Replan = true
		}
	}
}

func (r *recording) hold(w probe.Write, token string) {
	before := r.held[w.Name]
	r.carryReaders(w, token)
	now := holding{Version: Version{Cell: r.id, Token: token}, changer: r.id, outline: w.Variable, shares: w.Shares}
	if w.How == probe.Maybe && w.Name != Everything {
		now.changer = before.changer
	}
	digest, _, _ := strings.Cut(r.fingerprints[before.Token], " ")
	if IsVariable(w.Name) && w.How != probe.Maybe && (digest != w.Fingerprint || digest == "") {
		r.Changes = append(r.Changes, Change{Name: w.Name, Old: before.outline, New: w.Variable, How: w.How, Before: digest, After: w.Fingerprint})
	}
	if !r.sameAsBefore(w) || token != r.old.Writes[w.Name] {
		r.fingerprints[token] = fingerprint(w)
	}
	r.keepParts(token, w.Parts)
	r.held[w.Name], r.Stamp.Writes[w.Name] = now, token
	if w.How == probe.Set {
		r.noteOptions(w)
		delete(r.fingerprints, token) // it covers only the options that changed
	}
	if shares := slices.DeleteFunc(slices.Clone(w.Shares), r.madeBelow); len(shares) > 0 {
		r.Stamp.Shares[w.Name] = strings.Join(shares, " ")
	}
	if len(w.Links) > 0 {
		r.Stamp.Links[w.Name] = strings.Join(w.Links, " ")
	}
}

// detachSharers doubts the variables, made further down, that were tied to an object which this cell
// has now replaced: after `a = []` runs again, an earlier `b = a` is no longer an alias of it.
func (r *recording) detachSharers() {
	for _, w := range r.Facts.Writes {
		if w.How != probe.Bound || r.old.Writes[w.Name] == "" {
			continue
		}
		for name, h := range r.held {
			if slices.Contains(h.shares, w.Name) && !slices.Contains(w.Shares, name) && r.madeBelow(name) {
				h.Token, h.shares = sure(h.Token)+doubtMark+"0", nil
				r.held[name], r.Replan = h, true
			}
		}
	}
}
