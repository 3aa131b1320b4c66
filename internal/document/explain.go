package document

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/notebook"
)

// Explain puts a failure to read, edit or save in words for the user.
func (r Ref) Explain(err error) error {
	if _, ok := errors.AsType[*fault.Error](err); ok || err == nil {
		return err
	}
	if parse, ok := errors.AsType[*notebook.ParseError](err); ok {
		return r.explainParse(parse)
	}
	if edit, ok := errors.AsType[*notebook.EditError](err); ok {
		return fault.New(fault.Usage, "%s", edit.Message).Next("correct the edit and try again; %s is unchanged", r.Name)
	}
	cause := err
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno
	}
	switch {
	case errors.Is(err, notebook.ErrOldVersion):
		return fault.New(fault.Usage, "%s is older than format version 4, so it can be read but not changed", r.Name).
			Next("upgrade it first: nbkeel upgrade %s", textview.Word(r.Name))
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Interrupted, "stopped while waiting for %s, which another program has locked", r.Name).
			Next("nothing was changed; try again when that program has finished")
	case errors.Is(err, atomicfile.ErrChanged):
		return fault.New(fault.Conflict, "another program keeps saving %s", r.Name).Next("nothing was changed; try again")
	case errors.Is(err, room.ErrNotTaken):
		return fault.New(fault.IO, "%s is open in JupyterLab, and the link to it keeps dropping", r.Name).
			Next("nothing was changed; look at the server's log, and try again")
	case errors.Is(err, editor.ErrNotTaken):
		return fault.New(fault.Conflict, "%s is open in an editor, where the same cells keep changing", r.Name).Next("nothing was changed; try again")
	case errors.Is(err, fs.ErrNotExist):
		return r.notFound()
	case errors.Is(err, syscall.EISDIR):
		return r.notAFile()
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fault.New(fault.IO, "can't save %s: the disk is full, or your quota on it", r.Name).Next("the file is unchanged; free some space and try again")
	case errors.Is(err, syscall.EROFS):
		return fault.New(fault.IO, "can't save %s: its folder is read-only", r.Name).
			Next("the file is unchanged; work on a copy in a folder that you can write to")
	}
	return fault.New(fault.IO, "can't use %s: %v", r.Name, cause).Next("the file is unchanged; check that you may read and write it and its folder")
}

func (r Ref) notFound() error {
	e := fault.New(fault.NotFound, "there is no notebook %s", r.Name)
	if _, err := os.Stat(r.Path + ".ipynb"); err == nil {
		return e.Next("give its whole name, %s.ipynb", r.Name)
	}
	return e.Next("check the path, or make it: %s", r.makeCall())
}

func (r Ref) makeCall() string {
	return r.Audience.Say("nbkeel new "+textview.Word(r.Name), `notebook_edit(action="new")`)
}

func (r Ref) notAFile() error {
	if info, err := os.Stat(r.Path); err == nil && info.IsDir() {
		list := r.Audience.Say("nbkeel health "+textview.Word(r.Name), fmt.Sprintf("notebook_read(path=%q)", r.Name+"/"))
		return fault.New(fault.Usage, "%s is a folder, not a file", r.Name).Next("name one .ipynb file; to list them: %s", list)
	}
	return fault.New(fault.Usage, "%s is not a file", r.Name).Next("name one .ipynb file")
}

func (r Ref) explainParse(parse *notebook.ParseError) error {
	e := fault.New(fault.BadNotebook, "%s: %v", r.Name, parse)
	switch parse.Cause {
	case notebook.Empty:
		return e.Next("make it a notebook: %s", r.makeCall())
	case notebook.Truncated:
		return e.Next("a save or download was cut short; restore it from git or from .ipynb_checkpoints")
	case notebook.ConflictMarkers:
		return e.Next("finish the merge, or take one side: git checkout --ours (or --theirs) %s", textview.Word(r.Name))
	case notebook.LFSPointer:
		return e.Next("fetch its content: git lfs pull")
	case notebook.WrongEncoding:
		return e.Next("save it as UTF-8, for instance with iconv -f UTF-16 -t UTF-8")
	case notebook.TooManyCells:
		e.Code = fault.Limit
		return e.Next("raise limits.cells in %s", workspace.SettingsFile)
	case notebook.TooDeep:
		e.Code = fault.Limit
		return e.Next("raise limits.json_depth in %s", workspace.SettingsFile)
	case notebook.BadJSON:
		return e.Next("fix that place in a text editor, or restore the file from git")
	}
	return e.Next("check that this is the file that you meant")
}
