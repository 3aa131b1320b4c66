package session

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// Person is who the timeline says ran what nbkeel did not.
const Person = "a person in JupyterLab"

// Join joins a person's kernel. ref is where what they run is looked up, long after the call has ended.
func Join(ctx context.Context, call *op.Call, ref document.Ref, open *jupyterlab.Open) (*Session, error) {
	k, err := kernel.Join(ctx, open, ref.Workspace)
	if err != nil {
		return nil, err
	}
	k.SupplyPerson(supplier(call.Getenv))
	timeline := newTimeline()
	timeline.shared = true
	o := &origin{caller: call.Caller, search: Search(call, ref, interpreter.Flags{}), track: k.Tracking, notebook: identity.KeepNotebook(ref.File())}
	s := newSession(k, o, timeline, timeline.root)
	k.AnswerPerson(s.personsResponder)
	if s.interpreter.Pinned, s.interpreter.Joined = true, true; k.Python() != "" {
		s.interpreter.Path, s.interpreter.Signature = k.Python(), evidence.Signature(k.Python())
	}
	s.CatchUp()
	return s, nil
}

// chooseForCopy picks the kernel in which a shared one's steps are replayed for a trial.
func (s *Session) chooseForCopy() (interpreter.Choice, error) {
	search := s.origin.search
	doc, err := search.Ref.Open()
	if err != nil {
		return interpreter.Choice{}, err
	}
	if _, err := os.Stat(s.Choice.Python); err == nil {
		search.Python = s.Choice.Python
	}
	return search.Choose(doc.Notebook)
}

// HoldsTheirWork reports whether a shared kernel holds or is running anything that is not nbkeel's.
func (s *Session) HoldsTheirWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps, _ := s.point.Since(s.Timeline.root)
	return s.Busy() || slices.ContainsFunc(steps, func(p *Point) bool { return p.Who == Person && !p.Unseen }) ||
		slices.ContainsFunc(append(s.ledger.Variables(), freshness.Everything), s.ledger.Inherited)
}

// CatchUp records what others have run in a shared kernel. While nbkeel's own code runs it does
// nothing, as the end of that sees to it.
func (s *Session) CatchUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running && s.lender == nil {
		s.catchUp(nil)
	}
}

// catchUp needs s.mu.
func (s *Session) catchUp(before *kernel.Execution) {
	var doc *document.Document
	for _, seen := range s.OthersExecutions(before) {
		if doc == nil && !seen.Missed && s.Shared() != nil { // in a kernel of nbkeel's own, what others run is no cell's
			doc = s.present()
		}
		if seen.Missed || doc == nil {
			s.inherit(s.leftBy(seen))
			continue
		}
		cell, sure := cellOf(doc, seen)
		for wait := 0; !sure && s.live && wait < 10; wait++ { // the room or the editor is about to tell
			time.Sleep(100 * time.Millisecond)
			if now := s.present(); now != nil {
				doc = now
				cell, sure = cellOf(doc, seen)
			}
		}
		s.recordRun(doc, cell, seen)
	}
	if doc != nil {
		doc.World().SaveHistory(func(id string) bool { return doc.Cell(id) != nil })
	}
}

// present returns the notebook with the stamp of each cell's latest run, saved or not. It returns nil
// if the notebook can't be read.
func (s *Session) present() *document.Document {
	doc, err := s.sharedRef().Open()
	if err != nil {
		return nil
	}
	doc.Action.Who, s.live = Person, doc.Live()
	for _, c := range doc.Cells() {
		if pending, ok := s.pending[c.ID()]; ok {
			doc.Stamps.Set(c, pending.stamp)
		} else if r := s.records[c.ID()]; r != nil && r.ended && !r.saved.ended {
			doc.Stamps.Set(c, r.stamp)
		}
	}
	s.markOutdated(doc)
	return doc
}

// leftBy returns what the kernel holds after something that can't be recorded.
func (s *Session) leftBy(seen kernel.OthersExecution) map[string]string {
	if !s.Tracking {
		return map[string]string{freshness.Everything: ""}
	}
	if seen.Missed {
		return seen.Held
	}
	held := map[string]string{}
	for _, name := range s.ledger.Variables() {
		_, outline := s.ledger.Held(name)
		held[name] = outline.Type
	}
	if facts := seen.Report.Facts; facts != nil {
		for _, w := range facts.Writes {
			held[w.Name] = w.Type
		}
	}
	return held
}

func (s *Session) inherit(held map[string]string) {
	s.ledger.Inherit(held, rand.Text()[:8])
	names := slices.Sorted(maps.Keys(held))
	s.unseen = s.unseen || !s.Tracking
	s.point = s.Timeline.add(s.point, Step{Unseen: true, Who: Person, Writes: names, Binds: names}, s.ledger.Snapshot())
}

// cellOf finds the cell that someone ran, or nil for scratch code. A server that runs cells itself tells
// the kernel no id, and then cells of one text differ only by the count that they are about to get.
func cellOf(doc *document.Document, seen kernel.OthersExecution) (cell *notebook.Cell, sure bool) {
	if c := doc.Cell(seen.Cell); c != nil && c.Type() == notebook.Code {
		return c, true
	}
	source := freshness.HashSource(seen.Source)
	outputs, count, _ := seen.Outputs()
	var same, counted []*notebook.Cell
	for _, c := range doc.Cells() {
		if c.Type() != notebook.Code || seen.Cell != "" && c.ID() == c.StoredID() {
			continue
		}
		if freshness.HashSource(c.Source()) == source {
			same = append(same, c)
		}
		if doc.Live() && count > 0 && c.ExecutionCount() == count {
			counted = append(counted, c)
		}
	}
	both := slices.DeleteFunc(slices.Clone(counted), func(c *notebook.Cell) bool { return !slices.Contains(same, c) })
	switch {
	case len(same) == 1:
		return same[0], true
	case len(both) == 1:
		return both[0], true
	case len(same) > 1:
		return nil, false
	case len(counted) == 1 && len(outputs) > 0 && doc.Stamps.OutputsHash(counted[0]) == freshness.HashOutputs(outputs):
		return counted[0], true // it was edited while it ran
	case seen.Cell != "": // a new cell that has not been saved
		cell, _ = doc.InsertJSON(len(doc.Cells()), seen.Cell, []byte(`{"cell_type":"code","metadata":{},"source":"","outputs":[],"execution_count":null}`))
	}
	return cell, true
}

func (s *Session) recordRun(doc *document.Document, cell *notebook.Cell, seen kernel.OthersExecution) {
	result := s.record(doc, cell, seen.Source, seen.Execution)
	result.Notice(doc.Ref, cell, true)
	if cell == nil {
		s.unseen = s.unseen || !s.Tracking
		s.noteRun("", true)
		return
	}
	id := cell.ID()
	if old := s.records[id]; old != nil && old.ended { // what it may yet put out must not replace the person's outputs
		old.Forget()
		delete(s.records, id)
	}
	s.noteCell(doc, id, &result, true)
	keepFetches(doc, map[string]record{id: {Execution: seen.Execution, stamp: result.Stamp, ended: true, hash: result.Stamp.Outputs}})
	s.pending[id] = pendingStamp{result.Stamp, seen.Reply.ExecutionCount}
}
