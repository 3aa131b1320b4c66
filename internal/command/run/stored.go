package run

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// withStored has a graph's plans load the cells whose values are on disk, other than those that must run.
func withStored(graph *freshness.Graph, doc *document.Document, s *slot, mustRun []*notebook.Cell) *freshness.Graph {
	if s.isShared() { // its disk may be another machine's
		return graph
	}
	id := s.id.notebook
	if id == "" { // it has no kernel
		id = identity.Notebook(doc.File())
	}
	found := map[*notebook.Cell]*cache.Entry{}
	return graph.WithStored(func(c *notebook.Cell) ([]string, bool) {
		if _, looked := found[c]; !looked && !slices.Contains(mustRun, c) {
			found[c] = session.StoredValues(doc, id, c)
		}
		if found[c] == nil {
			return nil, false
		}
		return found[c].Needs, true
	})
}

// load takes a step's values from the disk. If it reports false, the plan no longer holds, as that left out what the cell needs to run.
func (r *run) load(ctx context.Context, s *session.Session, c *notebook.Cell) bool {
	entry := session.StoredValues(r.doc, r.id.notebook, c)
	if entry == nil || r.doc.Judge()[c.Index()].State != freshness.Fresh || !s.LoadValues(ctx, r.doc, c, entry, r.optionsFor(c)) {
		r.unloadable = append(r.unloadable, c)
		return false
	}
	r.result.Loaded, r.result.Spared = append(r.result.Loaded, c.ID()), r.result.Spared+entry.Seconds
	return true
}

func (r *Ran) renderLoaded(p *textview.Page) {
	if len(r.Loaded) > 0 {
		p.Line("loaded from disk, in place of %.0f s of running: %s", r.Spared, cellList(r.Loaded))
	}
}
