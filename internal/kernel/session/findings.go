package session

import (
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
	"github.com/nbkeel/nbkeel/notebook"
)

// Notice returns what the data checks find in an execution of a cell, or of scratch code if that is nil.
// With keep, they also go into the workspace's log.
func (r Result) Notice(ref document.Ref, cell *notebook.Cell, keep bool) []datacheck.Finding {
	facts := r.Report.Facts
	if facts == nil || facts.Frames == nil || !ref.Workspace.DataChecks {
		return nil
	}
	path, err := filepath.Rel(workspace.Resolve(ref.Workspace.Root), ref.File())
	if err != nil {
		path = ref.File()
	}
	id := ""
	if cell != nil {
		id = cell.ID()
	}
	findings := datacheck.Find(filepath.ToSlash(path), id, facts.Frames)
	if keep {
		_ = datacheck.Add(ref.Workspace.Root, findings...) // a run does not fail for want of the log
	}
	return findings
}
