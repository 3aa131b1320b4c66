package freshness

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// Stamps have no token for each column, as that would make them long. When a value changes and the keys that a cell read have
// not, the ledger moves that cell's stamp on to the new token.

// A cell that reads only some keys of a dict or columns of a frame does not depend on the others. Stamps have one
// token for the whole value and no hash of a part. So the ledger, which has those, moves such a reader on to the new token.

// parts has the fingerprint of each key or column, in order. The key "" stands for what all share.
type parts [][2]string

// partsMark follows a token, for the entry among the fingerprints that has its parts.
const partsMark = "[]"

func (l *Ledger) partsOf(token string) (found parts) {
	for pair := range strings.SplitSeq(l.fingerprints[token+partsMark], "\x01") {
		if key, digest, ok := strings.Cut(pair, "\x00"); ok {
			found = append(found, [2]string{key, digest})
		}
	}
	return found
}

func (l *Ledger) keepParts(token string, p parts) {
	pairs := make([]string, len(p))
	for i, pair := range p {
		pairs[i] = pair[0] + "\x00" + pair[1]
	}
	if delete(l.fingerprints, token+partsMark); len(p) > 0 {
		l.fingerprints[token+partsMark] = strings.Join(pairs, "\x01")
	}
}

func (p parts) keys() (keys []string) {
	for _, pair := range p {
		keys = append(keys, pair[0])
	}
	return keys
}

func (p parts) of(key string) string {
	if i := slices.IndexFunc(p, func(pair [2]string) bool { return pair[0] == key }); i >= 0 {
		return p[i][1]
	}
	return Absent
}

// agree reports whether two values are known to be the same in these keys.
func (p parts) agree(other parts, keys []string) bool {
	return len(p) > 0 && len(other) > 0 && !slices.ContainsFunc(append([]string{""}, keys...), func(key string) bool {
		return p.of(key) == "" || p.of(key) != other.of(key)
	})
}

// readKeys takes a value for the one that a clean run would give, if it is that as far as the cell used it.
func (r *recording) readKeys(name string, keys probe.Keys) {
	held, above, w := r.Stamp.Reads[name], r.expected(name), r.written(name)
	if held.Token == "" || slices.ContainsFunc(keys.Read, func(key string) bool {
		return strings.ContainsAny(key, "\x00\x01\t") || strings.HasSuffix(key, " ")
	}) {
		return
	}
	if w == nil {
		r.Stamp.Keys[name] = strings.Join(keys.Read, "\t")
	}
	want := r.partsOf(above.Token)
	if held.Token != above.Token && r.partsOf(held.Token).agree(want, keys.Read) &&
		(w == nil || w.How == probe.Bound || isAssignedFrom(w.Parts, want, keys.Assigned)) {
		r.read(name, above)
	}
}

// isAssignedFrom reports whether a value is what assigning these keys, in this order, makes of another.
func isAssignedFrom(after, before parts, assigned []string) bool {
	order := before.keys()
	for _, key := range assigned {
		if !slices.Contains(order, key) {
			order = append(order, key)
		}
	}
	return slices.Equal(after.keys(), order) &&
		after.agree(before, slices.DeleteFunc(order, func(key string) bool { return slices.Contains(assigned, key) }))
}

func (s *Stamp) keysOf(name string) []string {
	if s.Keys[name] == "" {
		return nil
	}
	return strings.Split(s.Keys[name], "\t")
}

// readsSameKeys reports whether a cell read only keys in which a new value is the same as the one that it read.
func (r *recording) readsSameKeys(c *notebook.Cell, w probe.Write) bool {
	stamp := r.Stamps.Of(c)
	return stamp.keysOf(w.Name) != nil && r.partsOf(stamp.Reads[w.Name].Token).agree(w.Parts, stamp.keysOf(w.Name))
}

// carryReaders moves the readers of unchanged keys on to a new token, down to the next cell that writes the value.
func (r *recording) carryReaders(w probe.Write, token string) {
	if r.Cell == nil || !r.Stamp.Seen || len(w.Parts) == 0 {
		return
	}
	for _, c := range r.Notebook.Cells()[r.Cell.Index()+1:] {
		stamp := r.Stamps.Of(c)
		if stamp.Writes[w.Name] != "" {
			return
		}
		if read := stamp.Reads[w.Name].Token; read != token && r.readsSameKeys(c, w) {
			r.revise(c, Revision{Name: w.Name, Token: read, To: Version{Cell: r.id, Token: token}})
			r.Replan = true
		}
	}
}

// A Revision changes what a cell's stamp says that it read.
type Revision struct {
	Reader      string // the cell's ID
	Name, Token string
	To          Version
}

func (r *recording) revise(c *notebook.Cell, revision Revision) {
	if revision.Reader = c.ID(); r.Stamps.Revise(c, revision) {
		r.Revisions = append(r.Revisions, revision)
	}
}

// Revise reports whether the cell had read that token.
func (s *Stamps) Revise(c *notebook.Cell, revision Revision) bool {
	stamp := *s.Of(c)
	if stamp.Reads[revision.Name].Token != revision.Token {
		return false
	}
	stamp.Reads = maps.Clone(stamp.Reads)
	stamp.Reads[revision.Name] = revision.To
	s.Set(c, stamp)
	return true
}
