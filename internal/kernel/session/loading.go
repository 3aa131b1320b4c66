package session

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

func isUsable(doc *document.Document, c *notebook.Cell, e *cache.Entry) bool {
	return e != nil && doc.Workspace.Cache.DiskMiB > 0 && doc.Workspace.Track && doc.World().Disk().Server() == "" &&
		(e.Definitions == "" || e.Source == freshness.HashSource(c.Source())) && !slices.ContainsFunc(e.Packages, evidence.Disk{}.HasChanged)
}

// StoredValues returns the entry that has the values of a cell's last run, or nil. The caller sees to it that the cell is fresh.
func StoredValues(doc *document.Document, id identity.ID, c *notebook.Cell) *cache.Entry {
	if e := cache.Find(cacheKey(id, c, doc.Stamps.Of(c))); isUsable(doc, c, e) {
		return e
	}
	return nil
}

// cameBack reports whether an execution has loaded an entry's values as they were. The file's checksum vouches for the
// bulk of a large array or frame, and for a value that was too large to be hashed in time.
func cameBack(entry *cache.Entry, e *kernel.Execution) bool {
	facts := e.Report.Facts
	if e.Status != kernel.OK || facts == nil || facts.Blind != "" || len(facts.Settings) != len(entry.Imprint.Settings) {
		return false
	}
	loaded := valuesOf(facts)
	own := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return entry.Writes[name].Type == "" })
	}
	for name, want := range entry.Writes {
		got, there := loaded[name]
		sampled := got.Fingerprint == "" && entry.Samples[name] != ""
		if !there || got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) || !slices.Equal(own(got.Shares), own(want.Shares)) ||
			got.Fingerprint != want.Fingerprint && want.Fingerprint != "" && !sampled {
			return false
		}
	}
	return !slices.ContainsFunc(facts.Writes, func(w probe.Write) bool {
		_, wanted := entry.Writes[w.Name]
		return !wanted && (w.How != probe.Set || !entry.Sets)
	})
}

func (s *Session) fits(entry *cache.Entry) bool {
	return s.Tracking && !s.OnServer() && entry.Interpreter.Path == s.interpreter.Path && entry.Interpreter.Signature == s.interpreter.Signature
}

// identitiesOf returns, by token, what tells an entry's values from those of another run with the same stamp.
func identitiesOf(entry *cache.Entry, stamp *freshness.Stamp) map[string]string {
	identities := map[string]string{}
	for _, name := range entry.Names {
		if value := entry.Writes[name]; value.Fingerprint != "" {
			identities[stamp.Writes[name]] = value.Fingerprint + " " + strings.Join(value.Shares, " ")
		} else if !entry.Steady {
			identities[stamp.Writes[name]] = value.Identity
		}
	}
	return identities
}

// LoadValues loads the values of a fresh cell in place of running it, and reports whether that worked. If not,
// whatever was loaded counts as the work of scratch code.
func (s *Session) LoadValues(ctx context.Context, doc *document.Document, c *notebook.Cell, entry *cache.Entry, options Options) bool {
	stamp, agrees := doc.Stamps.Of(c), false
	own := identitiesOf(entry, stamp)
	s.Inspect(func(ledger *freshness.Ledger) {
		agrees = ledger.Agrees(entry.RestsOn) && (entry.Steady || ledger.Agrees(own))
	})
	if !agrees || !s.fits(entry) || s.declines("it would load stored values") {
		return false
	}
	if !entry.IsIntact() {
		_ = entry.Remove()
		return false
	}
	code := probe.Load(entry.Path(), entry.Stored)
	e := s.prepare(doc, nil, jupyter.Execute{Code: code}, Options{})
	defer e.Forget()
	e.WantFrames(false)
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
	s.ledger.Adopt(freshness.Adoption{
		Imprint: entry.Imprint, Cell: c, Stamp: stamp, Fingerprints: own, RestsOn: entry.RestsOn,
		Loaded:  slices.DeleteFunc(slices.Collect(maps.Keys(valuesOf(run.Facts))), func(name string) bool { return stamp.Writes[name] == "" }),
		IsWhole: !slices.ContainsFunc(entry.LeftOut, func(name string) bool { return !freshness.IsPath(name) }),
	})
	s.recorder.adopt(entry.Packages)
	run.Cell = c
	s.advance(doc.Action, run, result)
	p := s.point
	p.stored, p.loaded, p.restsOn, p.varying, p.Unknown, p.identities = entry, true, entry.RestsOn, nil, nil, map[string]string{}
	for name, value := range entry.Writes {
		p.identities[name] = value.Identity
	}
	if !entry.Steady {
		p.varying = s.dataOf(run.Facts, p.identities)
	}
	return true
}

// replayCode returns the code that does a step again: its own, or that which loads its values from the entry.
func (s *Session) replayCode(p *Point) (code string, entry *cache.Entry) {
	if p.loadsWhole() && s.fits(p.stored) && p.stored.IsIntact() {
		return probe.Load(p.stored.Path(), p.stored.Stored), p.stored
	}
	return p.Source, nil
}

// loadsWhole reports whether loading would leave the kernel as the step did.
func (s *Step) loadsWhole() bool {
	return s.stored.Exists() && (s.loaded || !slices.ContainsFunc(s.stored.LeftOut, func(name string) bool { return !freshness.IsPath(name) }))
}

// An Earlier is a stored run of a cell's present code that its notebook no longer has.
type Earlier struct {
	*cache.Entry
	shown   *cache.Shown
	outputs []notebook.Output
}

// EarlierRuns returns those, among the entries with these keys, that had the very inputs which the kernel holds now.
// Whether the files that one read are still the same is for the verdict to say.
func (s *Session) EarlierRuns(doc *document.Document, id identity.ID, c *notebook.Cell, keys []string) (runs []Earlier) {
	if len(keys) == 0 {
		return nil
	}
	prefix := codePrefix(id, freshness.CodeKey(c.Source()))
	for _, key := range keys {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		run := Earlier{Entry: cache.Find(key)}
		if !isUsable(doc, c, run.Entry) || len(run.LeftOut) > 0 || !s.fits(run.Entry) || !s.hasInputs(run.Entry) {
			continue
		}
		if run.shown = run.Shown(); run.shown != nil && json.Unmarshal(run.shown.Outputs, &run.outputs) == nil {
			runs = append(runs, run)
		}
	}
	return runs
}

func (s *Session) hasInputs(entry *cache.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, want := range entry.Inputs {
		if want == "" || s.identityOf(name) != want {
			return false
		}
	}
	for name, hash := range entry.Run.Variables {
		if hashVariable(s.origin.caller.Env, name) != hash {
			return false
		}
	}
	return true
}

// PutInto gives a cell the run's outputs and stamp. It reports false for a run that used the network, whose answers are old.
func (e Earlier) PutInto(doc *document.Document, c *notebook.Cell) bool {
	doc.Stamps.Restore(c, e.shown.Stamp)
	doc.Stamps.Keep(c)
	return c.SetOutputs(e.outputs, e.shown.Count) == nil && !doc.Stamps.Of(c).UsedNetwork()
}

// NoteEarlier makes a run that has been loaded the cell's last one.
func (s *Session) NoteEarlier(doc *document.Document, c *notebook.Cell, e Earlier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.records[c.ID()]; old != nil {
		old.Forget()
	}
	delete(s.records, c.ID())
	delete(s.outdated, c.ID())
	doc.World().History().Note(c.ID(), e.Run, s.interpreter)
}
