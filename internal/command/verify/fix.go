package verify

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// maxFixes bounds the clean runs that one notebook is given.
const maxFixes = 10

// fix fixes missing names one at a time, in a copy, for as long as each clean run gets further. The
// copy takes the file's place only if it passes.
func (t *verification) fix(ctx context.Context) error {
	t.result.FixTried = true
	first, original := *t.result, t.doc.Bytes()
	var fixes []string
	for len(fixes) < maxFixes && ctx.Err() == nil {
		done, err := t.fixFailure()
		if err != nil || done == "" {
			break
		}
		fixes = append(fixes, done)
		t.call.Progress(t.result.Path + ": trying again: " + done)
		t.retire()
		if err := t.attempt(ctx); err != nil {
			return err
		}
		if t.result.Verdict != Failed {
			break
		}
	}
	if len(fixes) == 0 {
		return nil
	}
	if !t.passesWithFixes() {
		warning := "nothing was changed, as a clean run still fails with this fix: " + strings.Join(fixes, "; ") + t.remaining()
		if t.result.Verdict == Differs {
			warning = "nothing was changed, as a clean run gives other outputs with this fix: " + strings.Join(fixes, "; ") + t.remaining() +
				"\n  to keep the fix and those outputs, add " + t.call.Audience.Say("--write", "write=true")
		}
		*t.result = first
		t.result.Warnings = append(t.result.Warnings, warning)
		return nil
	}
	t.result.Fixes = fixes
	return t.doc.Update(func(doc *document.Document) error {
		if !bytes.Equal(doc.Bytes(), original) {
			return fault.New(fault.Conflict, "%s changed while it was being fixed", doc.Name).Next("nothing was written; verify it again")
		}
		doc.Become(t.doc)
		return nil
	})
}

// remaining says what went wrong in the last try. It gives no indexes, as the fixes have shifted them.
func (t *verification) remaining() string {
	var differing []string
	for _, c := range t.result.Cells {
		if c.Verdict == Failed {
			return fmt.Sprintf("\n  it then fails in cell %s: %s", c.ID, textview.Shorten(c.Problem, 200))
		}
		if c.Verdict == Differs {
			differing = append(differing, c.ID)
		}
	}
	if differing == nil {
		return ""
	}
	return "\n  these then differ: " + textview.List(differing)
}

// passesWithFixes lets a cell differ if what it had stored was the error.
func (t *verification) passesWithFixes() bool {
	if t.result.Verdict == Differs && !t.in.Write {
		return !slices.ContainsFunc(t.result.Cells, func(c Cell) bool {
			return c.Verdict == Differs && !slices.ContainsFunc(t.doc.Cell(c.ID).Outputs(), func(o notebook.Output) bool { return o.Type == notebook.Error })
		})
	}
	return t.result.Verdict == Reproduced || t.result.Verdict == Differs
}

// fixFailure makes the one change that the last run's failure calls for, and says what it was.
func (t *verification) fixFailure() (string, error) {
	at := slices.IndexFunc(t.result.Cells, func(c Cell) bool { return c.Verdict == Failed })
	if at < 0 {
		return "", nil
	}
	failed := t.doc.Cell(t.result.Cells[at].ID)
	variable := t.executions[failed].MissingName()
	if variable == "" {
		return "", nil
	}
	if below := bindersBelow(t.doc, failed, variable); len(below) > 0 {
		maker := below[0]
		if stored := t.stored.Cell(failed.ID()); stored != nil {
			if read := t.doc.Cell(t.stored.Stamps.Of(stored).Reads[variable].Cell); slices.Contains(below, read) {
				maker = read
			}
		}
		done := fmt.Sprintf("moved %s above %s, which needs `%s`", textview.CellName(maker), textview.CellName(failed), variable)
		return done, maker.MoveTo(failed.Index())
	}
	history := t.doc.EarlierSources()
	if stored := t.stored.Cell(failed.ID()); stored != nil {
		// The code that the stored output came from goes before newer code that makes the same name.
		if read, known := t.stored.Stamps.Of(stored).Reads[variable]; known {
			history = append(slices.DeleteFunc(slices.Clone(history), func(s document.Source) bool { return s.Cell != read.Cell }), history...)
		}
	}
	for _, old := range history {
		if text := t.definition(old, variable); text != "" {
			return t.restore(old, text, failed, variable)
		}
	}
	return "", nil
}

// definition returns what to bring back of some old code: all of a deleted cell, and otherwise only
// the statements that make the variable.
func (t *verification) definition(old document.Source, variable string) string {
	switch {
	case !pysource.Binds(old.Text, variable):
		return ""
	case old.Cell != "" && t.doc.Cell(old.Cell) == nil:
		return old.Text
	}
	kept := slices.DeleteFunc(statements(old.Text), func(statement string) bool { return !pysource.Binds(statement, variable) })
	return strings.TrimSpace(strings.Join(kept, ""))
}

func (t *verification) restore(old document.Source, text string, failed *notebook.Cell, variable string) (string, error) {
	at := failed.Index()
	for _, anchor := range []*notebook.Cell{t.doc.Cell(old.After), t.doc.Cell(old.Cell)} {
		if anchor != nil && anchor.Index() < failed.Index() {
			at = anchor.Index() + 1
		}
	}
	cell, err := t.doc.Insert(at, notebook.Code, text)
	if err != nil {
		return "", err
	}
	t.doc.Stamps.Keep(cell)
	return fmt.Sprintf("brought back the definition of `%s` as %s", variable, textview.CellName(cell)), nil
}
