package recall

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/notebook"
)

// A past gathers what one caller may recall of a workspace. Files go by their names in the audit log.
type past struct {
	call     *op.Call
	root     string
	only     string // a notebook or a folder; "" is all
	readable map[string]bool
	memories []*Hit
}

func (p *past) gather(ctx context.Context) error {
	records, err := audit.Read(p.root)
	if err != nil {
		return err
	}
	p.addChats(records)
	names := p.notebooks(records)
	records = slices.DeleteFunc(records, func(r audit.Record) bool { return len(r.Paths) == 0 || !p.shows(r.Paths...) })
	p.addDenials(records)
	for _, m := range failures(records) {
		if p.shows(m.Path) {
			p.add(m)
		}
	}
	for _, name := range names {
		if ctx.Err() == nil && p.shows(name) {
			p.addCells(name)
		}
	}
	return ctx.Err()
}

// add redacts again, for the sake of credentials that were stored later.
func (p *past) add(m *Hit) {
	if m.Text, m.Error = secret.Redact(m.Text), secret.Redact(m.Error); m.Fix != nil {
		m.Fix.Change = secret.Redact(m.Fix.Change)
	}
	if m.Path != "" {
		m.Path = p.call.Name(audit.File(p.root, m.Path))
	}
	p.memories = append(p.memories, m)
}

func (p *past) hides(name string) bool {
	if _, known := p.readable[name]; !known {
		p.readable[name] = approval.MayRead(p.call, "recall", audit.File(p.root, name))
	}
	return !p.readable[name]
}

func (p *past) wants(name string) bool {
	return p.only == "" || p.only == "." || name == p.only || strings.HasPrefix(name, p.only+"/")
}

func (p *past) shows(names ...string) bool {
	return slices.ContainsFunc(names, p.wants) && !slices.ContainsFunc(names, p.hides)
}

// notebooks lists those that are there, and those that only the audit log still knows.
func (p *past) notebooks(records []audit.Record) []string {
	names := map[string]bool{}
	found, _ := workspace.Notebooks([]string{p.root}, p.root)
	for _, path := range found {
		names[audit.Name(p.root, path)] = true
	}
	for _, r := range records {
		for _, name := range r.Paths {
			if strings.HasSuffix(strings.ToLower(name), ".ipynb") {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// addChats leaves out the whole of a chat that has seen a hidden file, as any of its turns may quote it.
func (p *past) addChats(records []audit.Record) {
	hidden := map[string]bool{}
	for _, r := range records {
		paths := r.Paths
		if len(paths) == 0 && r.Who != p.call.Agent && (r.Op == "search" || r.Op == "check" || r.Op == "recall") { // they read the whole workspace
			paths = []string{"."}
		}
		if r.Chat != "" && r.Decision != audit.Denied && slices.ContainsFunc(paths, p.hides) {
			hidden[r.Chat] = true
		}
	}
	for _, t := range audit.Turns(records) {
		m, wanted := &Hit{Kind: chat, Chat: t.Chat, Who: t.Agent, Time: t.Records[0].Time}, p.wants("")
		replied := false
		for _, r := range t.Records {
			if wanted = wanted || slices.ContainsFunc(r.Paths, p.wants); r.Op == audit.Prompt || r.Op == audit.Reply {
				m.Text, replied = m.Text+r.Op+": "+r.Text+"\n", replied || r.Op == audit.Reply
			}
		}
		asking := t.Chat == p.call.Chat && !replied // the prompt that led to this search
		if m.Text != "" && wanted && !hidden[t.Chat] && !asking {
			p.add(m)
		}
	}
}

func (p *past) addDenials(records []audit.Record) {
	for _, r := range records {
		if r.Decision == audit.Denied && r.By != "" {
			p.add(&Hit{Kind: denial, Path: r.Paths[0], Who: r.Who, Time: r.Time, Text: r.Op + " " + r.Text, Error: r.Error})
		}
	}
}

// addCells adds a notebook's cells, and each other text that its undo history has. It reads the file and
// doesn't Open it, which would join rooms and count as the agent's having seen it.
func (p *past) addCells(name string) {
	ref, err := p.call.Notebook(op.Path(audit.File(p.root, name)))
	if err != nil {
		return
	}
	seen := map[string]bool{}
	add := func(c *notebook.Cell, m Hit) {
		if m.Path, m.Text = name, c.Source(); !seen[c.Rev()] && m.Text != "" {
			p.add(&m)
		}
		seen[c.Rev()] = true
	}
	for _, c := range stored(ref) {
		add(c, Hit{Kind: cell, Cell: c.ID()})
	}
	undoLog := ref.UndoHistory()
	for _, e := range slices.Backward(undoLog.Saves()) {
		for _, change := range e.Changes {
			var versions []history.Change
			if change.After != nil && !seen[change.After.Source] {
				versions = append(versions, change.Inverse(nil))
			}
			if change.Index >= 0 && e.Op != "run" { // a run changes no text, and its cells are large
				versions = append(versions, change)
			}
			for _, version := range versions {
				if before, err := undoLog.Before(version); err == nil {
					if c, err := document.Earlier(before); err == nil {
						add(c, Hit{Kind: earlier, Cell: change.Cell, Time: e.Time})
					}
				}
			}
		}
	}
}

func stored(ref document.Ref) []*notebook.Cell {
	info, err := os.Stat(ref.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > int64(ref.Workspace.Limits.NotebookMiB)<<20 {
		return nil
	}
	text, _ := os.ReadFile(ref.Path)
	doc, err := ref.Parse(text)
	if err != nil {
		return nil
	}
	return doc.Cells()
}
