package daemon

import (
	"context"
	"errors"
	"os"
	"reflect"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Two methods of an input refine its operation's Place.
type (
	// daemonUser can keep its operation in the process of a caller who waits for the end.
	daemonUser interface{ NeedsDaemon(*op.Caller) bool }
	// daemonStarter is for a DaemonIfRunning operation that may have work for a new daemon.
	daemonStarter interface {
		StartsDaemon(context.Context, *op.Caller) bool
	}
)

// Do has a request done in the daemon, or returns op.ErrNoDaemon if it belongs in this process. When ctx
// ends it asks the daemon to stop the work, and still returns what came of it.
func (c Client) Do(ctx context.Context, r op.Request) (op.Answer, error) {
	place := r.Op.Place
	if in, ok := r.Input.(daemonUser); ok && r.MaxWait == nil && !in.NeedsDaemon(&r.Caller) {
		place = op.Here
	}
	if place == op.Here || place == op.NearRooms {
		return c.nearRooms(ctx, r)
	}
	answer, err := c.send(ctx, r, place != op.DaemonIfRunning)
	if in, ok := r.Input.(daemonStarter); ok && errors.Is(err, op.ErrNoDaemon) && in.StartsDaemon(ctx, &r.Caller) {
		return c.send(ctx, r, true)
	}
	return answer, err
}

// nearRooms has the daemon do a command's work in JupyterLab's rooms, which it stays in afterwards. An MCP
// server stays in them itself.
func (c Client) nearRooms(ctx context.Context, r op.Request) (op.Answer, error) {
	path := edited(r)
	if r.Caller.Audience == textview.Tools || path == "" && r.Op.Place != op.NearRooms || !room.Possible(r.Caller.Getenv) {
		return op.Answer{}, op.ErrNoDaemon
	}
	answer, err := c.send(ctx, r, path == "")
	if path == "" || !errors.Is(err, op.ErrNoDaemon) {
		return answer, err
	}
	switch open, err := jupyterlab.Find(ctx, r.Caller.Getenv, path); {
	case err != nil:
		return op.Answer{}, err
	case open == nil:
		return op.Answer{}, op.ErrNoDaemon
	}
	return c.send(ctx, r, true)
}

// edited returns the notebook that the request is to change, or "".
func edited(r op.Request) string {
	field := reflect.ValueOf(r.Input).Elem().FieldByName("Path")
	if r.Op.Effect != op.Write || !field.IsValid() || field.Type() != reflect.TypeFor[op.Path]() {
		return ""
	}
	if _, err := os.Stat(field.String()); err != nil {
		return ""
	}
	return field.String()
}
