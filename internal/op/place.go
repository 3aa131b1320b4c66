package op

import (
	"context"
	"errors"
	"os"
	"reflect"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
)

// nearRooms has the daemon do a command's work in JupyterLab's rooms, which it stays in afterwards. It
// returns ErrNoDaemon for work that belongs in this process, as an MCP server's does.
func (d *Dispatcher) nearRooms(ctx context.Context, request Request) (Answer, error) {
	edited := request.edited()
	if request.Caller.Audience == textview.Tools || edited == "" && request.Op.Place != NearRooms || !room.Possible(request.Caller.Getenv) {
		return Answer{}, ErrNoDaemon
	}
	answer, err := d.Remote(ctx, request, edited == "")
	if edited == "" || !errors.Is(err, ErrNoDaemon) {
		return answer, err
	}
	switch open, err := jupyterlab.Find(ctx, request.Caller.Getenv, edited); {
	case err != nil:
		return Answer{}, err
	case open == nil:
		return Answer{}, ErrNoDaemon
	}
	return d.Remote(ctx, request, true)
}

// edited returns the notebook that the request is to change, or "".
func (r Request) edited() string {
	field := reflect.ValueOf(r.Input).Elem().FieldByName("Path")
	if r.Op.Effect != Write || !field.IsValid() || field.Type() != reflect.TypeFor[Path]() {
		return ""
	}
	if _, err := os.Stat(field.String()); err != nil {
		return ""
	}
	return field.String()
}
