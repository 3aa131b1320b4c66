package freshness

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// NetworkEffect is the effect of a cell that used the network or a database server.
const NetworkEffect = "network"

// A Network says which answers from the network or from database servers an output rests on.
type Network struct {
	Cells []string  `json:"cells"`           // the IDs of those that asked: the cell itself, or those that it read from
	Hosts []string  `json:"hosts,omitempty"` // known only on the machine that ran them
	Since time.Time `json:"since,omitzero"`  // when the oldest was asked for, if all ran on this machine
}

// A Fetch is this machine's record of a cell's use of the network. Stamps must travel, and so have none of it.
type Fetch struct {
	Source  string    `json:"source"` // the hashes in the stamp that the run left
	Outputs string    `json:"outputs"`
	Hosts   []string  `json:"hosts"`
	Began   time.Time `json:"began"`
}

// A FetchLog is a World that has such records, by cell ID.
type FetchLog interface {
	Fetches() map[string]Fetch
}

// UsedNetwork reports whether the run that a stamp is from used the network or a database server.
func (s *Stamp) UsedNetwork() bool { return slices.Contains(s.Effects, NetworkEffect) }

// Caveat says what a fresh output rests on that may have changed unseen, or returns "".
func (v Verdict) Caveat() string {
	if v.State != Fresh || v.Network == nil {
		return ""
	}
	return v.Network.String()
}

// String is to follow "it".
func (n *Network) String() string {
	text := "rests on the network"
	if len(n.Hosts) > 0 {
		text += ": " + textview.List(n.Hosts)
	}
	if !n.Since.IsZero() {
		text += ", as of " + n.Since.Local().Format("2006-01-02 15:04 MST")
	}
	return text
}

// network gathers what a cell rests on, through its own run and through all that it read.
func (w *walk) network(c *notebook.Cell, stamp *Stamp) (all *Network) {
	if stamp.UsedNetwork() {
		all = w.fetchedBy(c, stamp)
	}
	if w.fetches == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(stamp.Reads)) {
		from := w.origins[name].cell
		if from != nil && name != Everything && w.verdicts[from.Index()].Network != nil && !w.isImport(from, name) {
			all = all.with(w.verdicts[from.Index()].Network)
		}
	}
	return all
}

func (w *walk) fetchedBy(c *notebook.Cell, stamp *Stamp) *Network {
	if w.fetches == nil {
		w.fetches = map[string]Fetch{}
		if log, kept := w.World.(FetchLog); kept {
			maps.Copy(w.fetches, log.Fetches())
		}
	}
	own := &Network{Cells: []string{c.ID()}}
	if fetch := w.fetches[c.ID()]; fetch.Source == stamp.Source && fetch.Outputs == stamp.Outputs {
		own.Hosts, own.Since = fetch.Hosts, fetch.Began
	}
	return own
}

// isImport reports whether a cell binds a name by an import, which no answer has gone into.
func (s Subject) isImport(c *notebook.Cell, name string) bool {
	return s.Sources.facts(s.Notebook, c).Imports[name] != ""
}

// with changes neither, as verdicts share them. It accepts nil.
func (n *Network) with(other *Network) *Network {
	if n == nil || n == other {
		return other
	}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	all := union(n.Hosts, other.Hosts)
	hosts := slices.DeleteFunc(slices.Clone(all), func(host string) bool { // that are also there with a port
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(other, host+":") })
	})
	return &Network{union(n.Cells, other.Cells), hosts, slices.MinFunc([]time.Time{n.Since, other.Since}, time.Time.Compare)}
}

// Fetchers lists the cells that used the network, among some cells and all that those need.
func (g *Graph) Fetchers(cells []*notebook.Cell) (fetchers []*notebook.Cell) {
	var starts []int
	for _, c := range cells {
		if v := g.Verdicts[c.Index()]; v.State != Fresh || v.Network != nil {
			starts = append(starts, c.Index())
		}
	}
	for _, i := range g.upFrom(starts) {
		if c := g.Notebook.Cells()[i]; Runs(c) && g.Stamps.Of(c).UsedNetwork() {
			fetchers = append(fetchers, c)
		}
	}
	return fetchers
}

// KnownValues lists the names that a cell wrote whose values the ledger could tell from new ones.
func (l *Ledger) KnownValues(stamp *Stamp) (names []string) {
	for name, token := range stamp.Writes {
		if l.fingerprints[token] != "" {
			names = append(names, name)
		}
	}
	return names
}

// OutdateReaders is for a cell that has just run on new answers. It marks the cells that read one of its
// values, unless that could be compared with the one before: it was among those known, and can be seen into.
func (s Subject) OutdateReaders(c *notebook.Cell, writes []probe.Write, known []string) (revisions []Revision) {
	for _, w := range writes {
		isSetting := !IsVariable(w.Name) && w.How != probe.Maybe
		if isSetting || w.Fingerprint != "" && slices.Contains(known, w.Name) || s.isImport(c, w.Name) {
			continue
		}
		token := s.Stamps.Of(c).Writes[w.Name]
		for _, reader := range s.Notebook.Cells()[c.Index()+1:] {
			revision := Revision{Reader: reader.ID(), Name: w.Name, Token: token, To: Version{Cell: c.ID(), Token: token + outdated}}
			if token != "" && s.Stamps.Revise(reader, revision) {
				revisions = append(revisions, revision)
			}
		}
	}
	return revisions
}
