package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	// storedPerSecond is how many bytes are stored for each second that a cell took, so that loading is several times as quick.
	storedPerSecond = 200 << 20
	// storingShare is the part of a cell's time for which pickling may hold the kernel up. Arrays and columns take none.
	storingShare = 0.1
	// diskFloor is how many bytes storing leaves free.
	diskFloor = 2 << 30
	// storedAtOnce is the size up to which values are on the disk before the run goes on.
	storedAtOnce = 8 << 20
	// mostShown is how many bytes of outputs are stored with the values.
	mostShown = 8 << 20
)

// codePrefix starts the keys of all the entries for some code in a notebook.
func codePrefix(id identity.ID, codeKey string) string {
	return statedir.Key(string(id)+" "+codeKey) + "-"
}

func cacheKey(id identity.ID, c *notebook.Cell, stamp *freshness.Stamp) string {
	code := stamp.Syntax
	if code == "" {
		code = freshness.CodeKey(c.Source())
	}
	return codePrefix(id, code) + stamp.ValuesKey()
}

// StoreValues stores what the cell that has just run made, if that is worth it and safe. Large values are written in the
// background. Whatever an earlier run left under the same key goes, as the stamp now stands for this one.
func (s *Session) StoreValues(ctx context.Context, doc *document.Document, id identity.ID, c *notebook.Cell, ran Result) {
	if !s.Tracking {
		return
	}
	step, key := s.Point(), cacheKey(id, c, &ran.Stamp)
	_ = cache.Find(key).Remove()
	budget, took := int64(doc.Workspace.Cache.DiskMiB)<<20, ran.Took.Seconds()
	if budget == 0 || took < doc.Workspace.Cache.MinSeconds || step.Cell != c.ID() || !s.isStorable(doc, step, ran) || cache.Prepare() != nil {
		return
	}
	restsOn, known := step.varyingSources()
	if !known || step.mustNotLast() {
		return
	}
	facts := ran.Report.Facts
	e := &cache.Entry{
		Notebook: id, Cell: c.ID(), Seconds: took, Pickle: rand.Text() + ".pickle", Steady: step.varying == nil,
		RestsOn: restsOn, Inputs: step.inputs, Source: ran.Stamp.Source, Writes: valuesOf(facts), Run: ran.history,
		Interpreter: s.interpreter, Packages: slices.Collect(maps.Values(s.recorder.packages)),
	}
	if s.Ask(ctx, "store", map[string]any{
		"path": e.Path(), "source": c.Source(), "reads": facts.Reads, "writes": slices.Sorted(maps.Keys(e.Writes)),
		"limits": map[string]any{
			"bytes": min(budget, int64(took*storedPerSecond)), "seconds": took * storingShare, "memory": spareMemory() / 3, "disk_floor": diskFloor,
		},
	}, &e.Stored) != nil || e.Refusal != "" {
		return
	}
	s.describeEntry(e, c, step, ran)
	var file *cache.Writer
	if e.Sets || len(facts.Settings) == 0 {
		file, _ = cache.Create(key, e, budget)
	}
	if file == nil {
		s.Pull(e.Path(), nil, func(error) {})
		return
	}
	shown, barrier := shownBy(doc, c, ran), secret.NewBarrier(file, s.origin.caller.Env)
	s.Pull(e.Path(), barrier, func(err error) {
		if err == nil {
			err = barrier.Flush()
		}
		file.Finish(shown, err)
	})
	if step.stored = e; e.Size <= storedAtOnce {
		e.Exists()
	}
}

// describeEntry tells what loading will bring back from what it won't.
func (s *Session) describeEntry(e *cache.Entry, c *notebook.Cell, step *Point, ran Result) {
	ways := map[string]probe.How{}
	for _, w := range ran.Report.Facts.Writes {
		ways[w.Name] = w.How
	}
	for _, name := range slices.Sorted(maps.Keys(ran.Stamp.Writes)) {
		isSetting := !freshness.IsVariable(name) && !freshness.IsPath(name) && (ways[name] == "" || ways[name] == probe.Set || name == "@backend")
		if !slices.Contains(e.Names, name) && !slices.Contains(e.Defined, name) && !probe.IsGenerator(name) && (!isSetting || !e.Sets) {
			e.LeftOut = append(e.LeftOut, name)
			delete(e.Writes, name)
		} else if value, written := e.Writes[name]; written {
			value.Identity = step.identities[name]
			e.Writes[name] = value
		}
	}
	s.Inspect(func(ledger *freshness.Ledger) { e.Imprint = ledger.ImprintOf(c, e.Names) })
}

func shownBy(doc *document.Document, c *notebook.Cell, ran Result) *cache.Shown {
	outputs, count, _ := ran.Outputs()
	text, err := json.Marshal(outputs)
	if err != nil || len(text) > mostShown {
		return nil
	}
	return &cache.Shown{Stamp: doc.Stamps.Encode(c), Outputs: text, Count: count}
}

// isStorable reports whether a later kernel could do without a run, for as long as it needs none of what is left out.
// It can't if the run started a program that may be gone by then, or wrote a file that no stamp follows.
func (s *Session) isStorable(doc *document.Document, step *Point, ran Result) (storable bool) {
	facts, at := ran.Report.Facts, placeOf(doc)
	if s.OnServer() || facts == nil || !ran.Stamp.Seen || ran.Status != kernel.OK {
		return false
	}
	started := slices.Contains(facts.Effects, "subprocess") || slices.Contains(facts.Outside.Unknown, "a thread that goes on")
	if len(step.Exchanges)+len(facts.Deletes) > 0 || len(facts.Writes) == 0 || started && !slices.Contains(facts.Outside.Others, "worker processes") ||
		slices.ContainsFunc(facts.Outside.Written, func(path string) bool { return at.pathFor(probe.File{Path: path, Absolute: true}) == "" }) {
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
