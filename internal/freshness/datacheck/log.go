package datacheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const (
	logFolder = "findings"
	logLength = 200
)

// A log is the latest findings in a workspace.
type log struct {
	Dropped  int64     `json:"dropped"` // how many came before these
	Findings []Finding `json:"findings"`
}

func logPath(root string) string {
	return filepath.Join(statedir.Root(), logFolder, identity.Workspace(workspace.Resolve(root)).Short()+".json")
}

// readLog takes a missing or damaged file for an empty log.
func readLog(path string) (l log) {
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &l) != nil {
		return log{}
	}
	return l
}

// Since returns the findings in the workspace at root from a cursor on, and the cursor that follows
// them. A cursor of -1 gives none, and the present end. A thing that was found again is there again.
func Since(root string, cursor int64) (findings []Finding, next int64) {
	l := readLog(logPath(root))
	next = l.Dropped + int64(len(l.Findings))
	switch {
	case cursor < 0 || cursor == next:
		return nil, next
	case cursor > next: // the log was deleted, and has begun again
		return l.Findings, next
	}
	return l.Findings[max(cursor-l.Dropped, 0):], next
}

// Add appends to the log of the workspace at root, which keeps only its latest findings.
func Add(root string, findings ...Finding) error {
	if len(findings) == 0 {
		return nil
	}
	if _, err := statedir.Dir(logFolder); err != nil {
		return err
	}
	identity.KeepWorkspace(workspace.Resolve(root))
	path := logPath(root)
	file, err := atomicfile.Lock(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = atomicfile.Create(path, &bytes.Buffer{}); err == nil || errors.Is(err, fs.ErrExist) {
			file, err = atomicfile.Lock(path)
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	l := readLog(path)
	l.Findings = append(l.Findings, findings...)
	over := max(len(l.Findings)-logLength, 0)
	text, err := json.Marshal(log{l.Dropped + int64(over), l.Findings[over:]})
	if err != nil {
		return err
	}
	return file.Replace(bytes.NewReader(text))
}
