package session

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// Reload brings the kernel's local modules up to date, and names the files that had changed. Functions get their new code
// in place. With mayForget, any other change has the kernel forget the modules, so that the cells which import them must
// run again. What can't be done so is left for Outdated to report.
func (s *Session) Reload(ctx context.Context, doc *document.Document, mayForget bool) (files []string) {
	if s == nil || s.Ended() || !s.Tracking || s.lender != nil {
		return nil
	}
	s.mu.Lock()
	changed, functions := s.recorder.changedModules(s.disk())
	if token, _ := s.ledger.Fingerprint(modulesState); token != "" && mayForget && s.recorder.outdatedModule(s.disk()) != "" {
		functions = nil // the old ones may have left something in the modules' globals
	}
	written := s.recorder.areWrittenBy(doc)
	s.mu.Unlock()
	if len(changed) == 0 || written {
		return nil
	}
	var outcome struct {
		Refusal   string
		Forgotten bool
		Holders   []string
	}
	err := s.Ask(ctx, "reload", map[string]any{"functions": functions, "forget": mayForget}, &outcome)
	s.mu.Lock()
	defer s.mu.Unlock()
	refused := err != nil || outcome.Refusal != ""
	if s.recorder.stuck = refused && mayForget; refused {
		return nil
	}
	for path, now := range changed {
		files, s.recorder.modules[path] = append(files, filepath.Base(path)), now
	}
	if outcome.Forgotten {
		s.forgetModules(outcome.Holders)
	}
	slices.Sort(files)
	return files
}

// modulesState is the name for the globals of the local modules.
const modulesState = "@modules"

// forgetModules needs s.mu.
func (s *Session) forgetModules(holders []string) {
	clear(s.recorder.modules)
	s.recorder.usedWhole = false
	s.ledger.Forget(modulesState)
	for _, name := range holders {
		s.ledger.Doubt(name)
	}
	s.point = s.Timeline.add(s.point, Step{Source: "pass", Writes: holders}, s.ledger.Snapshot())
}

func (s *Session) modulesHaveChanged() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recorder.outdatedModule(s.disk()) != ""
}

// changedModules returns those whose files or inputs have changed, as they are now, by path. If nothing else than
// plain functions has changed in any, it also lists those.
func (w *recorder) changedModules(disk evidence.Disk) (changed map[string]loadedModule, functions map[string][]string) {
	changed, functions = map[string]loadedModule{}, map[string][]string{}
	for path, m := range w.modules {
		now := loadedModule{signature: disk.Signature(path), Module: disk.ReadModule(path), inputs: m.inputs}
		outdatedInput := slices.ContainsFunc(m.inputs, func(f probe.File) bool { return isOutdated(disk, f) })
		if now.Token == m.Token && !outdatedInput || disk.Err() != nil {
			continue
		}
		top := freshness.CodeUse{}
		if changed[path] = now; outdatedInput || now.Parts == nil || m.Parts == nil || now.TokenFor(top) != m.TokenFor(top) {
			functions = nil
		} else if functions != nil {
			functions[path] = append([]string{}, now.Parts.Functions()...)
		}
	}
	return changed, functions
}

// areWrittenBy reports whether a cell writes one of the modules. A clean run then has the text that was there at the import.
func (w *recorder) areWrittenBy(doc *document.Document) bool {
	var code []freshness.FileUse
	for path := range w.modules {
		code = append(code, freshness.FileUse{Name: freshness.FilePrefix + placeOf(doc).pathFor(probe.File{Path: path})})
	}
	return len(code) > 0 && writesModule(doc, code)
}
