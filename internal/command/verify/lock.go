package verify

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/proctree"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/notebook"
)

// lockErrors are those of SQLite, HDF5 and flock for a locked file, which do not say which file it is.
var lockErrors = []string{"OperationalError", "BlockingIOError"}

// blockingLock finds another process's lock on a file that a cell failed on.
func (x *explainer) blockingLock(c *notebook.Cell, ownPID int) (proctree.Lock, bool) {
	e := x.executions[c.ID()]
	if e.Status != kernel.Error || e.MissingName() != "" {
		return proctree.Lock{}, false
	}
	for _, lock := range proctree.Locks() {
		name := filepath.Base(lock.Path)
		names := func(from *notebook.Cell) bool {
			return strings.Contains(from.Source(), strings.TrimSuffix(name, "-shm"))
		}
		switch {
		case lock.Holder.PID == ownPID:
		case strings.Contains(e.Reply.ErrorValue, lock.Path),
			lock.Exclusive && slices.Contains(lockErrors, e.Reply.ErrorName) && x.isNearby(lock.Path) && slices.ContainsFunc(x.lineage(c), names):
			return lock, true
		}
	}
	return proctree.Lock{}, false
}

func (x *explainer) isNearby(path string) bool { return workspace.Contains(x.doc.Workspace.Root, path) }

// describeLock names a lock's holder, and the way on.
func (t *verification) describeLock(lock proctree.Lock) (why, hint string) {
	file := t.call.Name(lock.Path)
	if lock.Notebook == "" {
		return fmt.Sprintf("%s is locked by %s, pid %d", file, lock.Holder.Name, lock.Holder.PID), "close the file in that program, and verify again"
	}
	holder, name := "this notebook's own kernel", t.call.Name(lock.Notebook)
	if workspace.Resolve(lock.Notebook) != t.doc.File() {
		holder = "the kernel of " + name
	}
	stop := t.call.Audience.Say("nbkeel kernel stop "+textview.Word(name), fmt.Sprintf(`kernel_control(path=%q, action="stop")`, name))
	return fmt.Sprintf("%s is locked by %s, pid %d", file, holder, lock.Holder.PID),
		"close the connection in that kernel, or stop the kernel, which drops its variables: " + stop + "\n  then verify again"
}
