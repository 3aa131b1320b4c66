package session

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	// storedPerSecond is how many bytes are stored for each second that a cell took, which keeps storing to about a tenth of that.
	storedPerSecond = 50 << 20
	// diskFloor is how many bytes storing leaves free.
	diskFloor = 2 << 30
)

func cacheKey(id identity.ID, stamp *freshness.Stamp) string {
	return statedir.Key(string(id) + " " + stamp.ValuesKey())
}

// StoredValues returns the entry that has the values of a cell's last run, or nil. The caller sees to it that the cell is fresh.
func StoredValues(doc *document.Document, id identity.ID, c *notebook.Cell) *cache.Entry {
	if doc.Workspace.Cache.DiskMiB == 0 || !doc.Workspace.Track {
		return nil
	}
	e := cache.Find(cacheKey(id, doc.Stamps.Of(c)))
	if e == nil || e.Definitions != "" && e.Source != freshness.HashSource(c.Source()) || slices.ContainsFunc(e.Packages, evidence.Package.Changed) {
		return nil
	}
	return e
}

// StoreValues stores what the cell that has just run made, if that is worth it and safe. Whatever an earlier run left under
// the same key goes, as the stamp now stands for this one.
func (s *Session) StoreValues(ctx context.Context, doc *document.Document, id identity.ID, c *notebook.Cell, ran Result) {
	step, key := s.Point(), cacheKey(id, &ran.Stamp)
	_ = cache.Find(key).Remove()
	budget := int64(doc.Workspace.Cache.DiskMiB) << 20
	if budget == 0 || ran.Took.Seconds() < doc.Workspace.Cache.MinSeconds || step.Cell != c.ID() || !s.isStorable(step, ran) || cache.Prepare() != nil {
		return
	}
	restsOn, known := step.varyingSources()
	if !known || step.mustNotLast() {
		return
	}
	facts := ran.Report.Facts
	e := cache.Entry{
		Notebook: id, Cell: c.ID(), Seconds: ran.Took.Seconds(), Pickle: rand.Text() + ".pickle", Steady: step.varying == nil,
		RestsOn: restsOn, Source: ran.Stamp.Source, Writes: valuesOf(facts),
		Interpreter: s.interpreter, Packages: slices.Collect(maps.Values(s.recorder.packages)),
	}
	err := s.Ask(ctx, "store", map[string]any{
		"path": e.Path(), "source": c.Source(), "reads": facts.Reads, "writes": slices.Sorted(maps.Keys(e.Writes)),
		"room": min(budget, int64(ran.Took.Seconds()*storedPerSecond)), "floor": diskFloor,
	}, &e.Stored)
	if err != nil || e.Refusal != "" || secret.MayBeIn(e.Path(), s.origin.caller.Env) || cache.Add(key, e, budget) != nil {
		_ = os.Remove(e.Path())
		return
	}
	step.stored = cache.Find(key)
}

// isStorable reports whether variables and random generators are all that a run changed.
func (s *Session) isStorable(step *Point, ran Result) (storable bool) {
	facts := ran.Report.Facts
	if s.Shared() != nil || facts == nil || !ran.Stamp.Seen || ran.Status != kernel.OK || ran.ChangedWidgets || len(step.Effects) > 0 ||
		len(step.Exchanges)+len(facts.Deletes) > 0 || len(facts.Writes) == 0 || len(facts.Writes) != len(ran.Stamp.Writes) ||
		slices.ContainsFunc(facts.Effects, func(effect string) bool { return effect != "random" }) ||
		slices.ContainsFunc(facts.Writes, func(w probe.Write) bool { return !freshness.IsVariable(w.Name) && !probe.IsGenerator(w.Name) }) {
		return false
	}
	s.Inspect(func(ledger *freshness.Ledger) { storable = ledger.Holds(&ran.Stamp) })
	return storable
}

func valuesOf(facts *probe.Facts) map[string]cache.Value {
	values := map[string]cache.Value{}
	for _, w := range facts.Writes {
		values[w.Name] = cache.Value{Type: w.Type, Shape: w.Shape, Fingerprint: w.Fingerprint, Shares: w.Shares}
	}
	return values
}

// cameBack reports whether an execution has loaded an entry's values as they were. One that was too large to be
// hashed in time has its file's checksum to vouch for it.
func cameBack(entry *cache.Entry, e *kernel.Execution) bool {
	facts := e.Report.Facts
	if e.Status != kernel.OK || facts == nil || facts.Blind != "" || len(facts.Settings) > 0 {
		return false
	}
	loaded := valuesOf(facts)
	own := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return entry.Writes[name].Type == "" })
	}
	for name, want := range entry.Writes {
		got, there := loaded[name]
		if !there || got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) || !slices.Equal(own(got.Shares), own(want.Shares)) ||
			got.Fingerprint != want.Fingerprint && want.Fingerprint != "" {
			return false
		}
	}
	return len(loaded) == len(entry.Writes)
}

func (s *Session) fits(entry *cache.Entry) bool {
	return s.Tracking && s.Shared() == nil && entry.Interpreter.Path == s.interpreter.Path && entry.Interpreter.Signature == s.interpreter.Signature
}

// LoadValues loads the values of a fresh cell in place of running it, and reports whether that worked. If not,
// whatever was loaded counts as the work of scratch code.
func (s *Session) LoadValues(ctx context.Context, doc *document.Document, c *notebook.Cell, entry *cache.Entry, options Options) bool {
	agrees := false
	s.Inspect(func(ledger *freshness.Ledger) { agrees = ledger.Agrees(entry.RestsOn) })
	if !agrees || !s.fits(entry) {
		return false
	}
	code := probe.Load(entry.Path(), entry.Stored)
	e := s.prepare(doc, nil, jupyter.Execute{Code: code}, Options{})
	defer e.Forget()
	defer s.keepValues(e, doc.Workspace.Checkpoints, options.Keep)()
	e.Run(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !cameBack(entry, e) {
		if ctx.Err() == nil {
			_ = entry.Remove()
		}
		s.record(doc, nil, code, e)
		return false
	}
	entry.Touch()
	run := s.execution(doc, nil, code, e)
	result := Result{Execution: e, Record: s.ledger.Record(doc.Subject(), run)}
	s.ledger.Adopt(c, doc.Stamps.Of(c), entry.RestsOn)
	s.recorder.adopt(entry.Packages)
	run.Cell = c
	s.advance(doc.Action, run, result)
	s.point.stored, s.point.loaded = entry, true
	s.point.restsOn, s.point.varying, s.point.Unknown = entry.RestsOn, nil, nil
	if !entry.Steady {
		s.point.varying = s.dataOf(run.Facts)
	}
	return true
}

// replayCode returns the code that does a step again: its own, or that which loads its values from the entry.
func (s *Session) replayCode(p *Point) (code string, entry *cache.Entry) {
	if p.stored.Exists() && s.fits(p.stored) {
		return probe.Load(p.stored.Path(), p.stored.Stored), p.stored
	}
	return p.Source, nil
}
