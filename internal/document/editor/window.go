package editor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/localsocket"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// replyTimeout allows for an editor that saves a large notebook, or whose other extensions keep it busy.
const replyTimeout = 30 * time.Second

// errGone reports a window that has ended.
var errGone = errors.New("the editor has closed")

// Read returns what an editor has of a notebook, or nil if none has it open. Content.Notebook is there only if it is Dirty.
func Read(file string) (*Content, error) {
	return ask(Query{File: file})
}

// Elsewhere reports whether another window than this process's has unsaved changes to the notebook.
func Elsewhere(file string) (bool, error) {
	if len(claimsOn(file)) < 2 {
		return false, nil
	}
	content, err := Read(file)
	return content != nil && content.unsaved() == personsWork && content.Window != ThisWindow(), err
}

// What a window may have unsaved, the least first.
const (
	nothing = iota
	ownWork
	personsWork
)

func (c *Content) unsaved() int {
	switch {
	case !c.Dirty:
		return nothing
	case c.Ours:
		return ownWork
	}
	return personsWork
}

// ask picks, among the windows that have the notebook, the one with unsaved changes, or else the one last used.
func ask(query Query) (content *Content, err error) {
	for _, claim := range claimsOn(query.File) {
		var found *Content
		switch err := call(claim, ReadMethod, query, &found); {
		case errors.Is(err, errGone):
		case err != nil:
			return nil, fault.New(fault.IO, "%s is open in an editor that does not answer: %v", query.File, err).
				Next("nothing was changed; close the notebook there or reload that window, and try again")
		case found == nil:
		case content != nil && content.unsaved() == personsWork && found.unsaved() == personsWork:
			return nil, fault.New(fault.Conflict, "%s has unsaved changes in two windows", query.File).Next("save or revert it in one of them")
		case content == nil || cmp.Or(found.unsaved()-content.unsaved(), cmp.Compare(found.Focused, content.Focused)) > 0:
			content, found.Window, found.claim = found, Window(filepath.Ext(claim)), claim
		}
	}
	return content, nil
}

// Announce tells each window that has the notebook open. One that does not answer soon goes without.
func (c Credits) Announce() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, claim := range claimsOn(c.File) {
		_ = callUntil(ctx, claim, CreditMethod, c, nil)
	}
}

// Input asks the person at the window, for as long as they take or until ctx ends.
func (w Window) Input(ctx context.Context, prompt string, password bool) (string, bool) {
	var answer *string
	dir, err := statedir.Sockets()
	if err != nil || callUntil(ctx, filepath.Join(dir, socketName+string(w)), InputMethod, Prompt{prompt, password}, &answer) != nil || answer == nil {
		return "", false
	}
	return *answer, true
}

// call makes one request. It is never cut short, as a save must outlast an interrupted run.
func call(claim, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	return callUntil(ctx, claim, method, params, result)
}

func callUntil(ctx context.Context, claim, method string, params, result any) error {
	socket, err := localsocket.Dial(socketOf(claim), 0)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		_, _ = os.Remove(claim), os.Remove(socketOf(claim))
		return errGone
	} else if err != nil {
		return err
	}
	conn := Connect(ctx, socket, jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
		return nil, errors.ErrUnsupported
	}))
	defer conn.Close()
	if err = conn.Call(ctx, method, params, result); errors.Is(err, jsonrpc2.ErrClosed) && ctx.Err() == nil {
		return errGone
	}
	return err
}
