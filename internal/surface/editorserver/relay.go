package editorserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/nbkeel/nbkeel/internal/document/editor"
)

// relay answers another process's request, most often by passing it to the extension.
func (s *server) relay(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	<-s.ready
	switch request.Method {
	case editor.InputMethod:
		return s.input(ctx, conn, request)
	case editor.CreditMethod:
		return nil, s.credit(ctx, request)
	}
	var params map[string]json.RawMessage
	var file string
	if err := decode(request, &params); err != nil {
		return nil, err
	}
	if request.Method != editor.ReadMethod && request.Method != editor.ChangeMethod || json.Unmarshal(params["file"], &file) != nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "that is no request for a notebook"}
	}
	name, open := s.paths.Load(file)
	if !open {
		return nil, nil
	}
	params["file"], _ = json.Marshal(name)
	var result json.RawMessage
	err := s.extension.Call(ctx, request.Method, params, &result)
	if errors.Is(err, jsonrpc2.ErrClosed) { // the caller takes that for the end of the window
		_ = conn.Close()
	}
	return result, err
}

func (s *server) credit(ctx context.Context, request *jsonrpc2.Request) error {
	var news editor.Credits
	if err := decode(request, &news); err != nil {
		return err
	}
	name, open := s.paths.Load(news.File)
	if !open {
		return nil
	}
	s.credits.note(news, s.person.Who())
	return s.extension.Notify(ctx, "changed", map[string]any{"file": name})
}

// input asks until the person answers or the asker hangs up, as on an interrupt.
func (s *server) input(ctx context.Context, asker *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	asking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		<-asker.DisconnectNotify()
		stop()
	}()
	var answer *string
	err := s.extension.Call(asking, request.Method, request.Params, &answer)
	if asking.Err() != nil {
		_ = s.extension.Notify(ctx, "withdraw", struct{}{})
	}
	return answer, err
}
