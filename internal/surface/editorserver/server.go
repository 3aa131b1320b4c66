// Package editorserver serves one window of an editor, whose extension shows and carries, and decides nothing.
//
// The extension sends hello, then the notifications open and close for each notebook, and the requests view and do.
// It answers ask and tell, and the requests of package editor, which come from any nbkeel process.
package editorserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/op"
)

type server struct {
	dispatcher *op.Dispatcher
	person     op.Caller
	extension  *jsonrpc2.Conn
	listener   *editor.Listener
	ready      chan struct{} // closed once those two are set
	paths      sync.Map      // from the file of each open notebook to its path in the editor, which may lead through links
}

// Serve works for the extension at the other end of in and out, until that ends or ctx does.
func Serve(ctx context.Context, dispatcher *op.Dispatcher, person op.Caller, in io.Reader, out io.Writer) (err error) {
	s := &server{dispatcher: dispatcher, person: person, ready: make(chan struct{})}
	if s.listener, err = editor.Listen(ctx, jsonrpc2.HandlerWithError(s.relay)); err != nil {
		return err
	}
	defer s.listener.Close()
	s.extension = editor.Connect(ctx, stdio{io.NopCloser(in), out}, s)
	close(s.ready)
	go s.offerApprovals(ctx)
	select {
	case <-ctx.Done():
	case <-s.extension.DisconnectNotify():
	}
	return nil
}

type stdio struct {
	io.ReadCloser
	io.Writer
}

// Handle takes notifications in their order, and requests side by side: those wait for the extension's own answers.
func (s *server) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	<-s.ready
	if handler := jsonrpc2.HandlerWithError(s.answer); request.Notif {
		handler.Handle(ctx, conn, request)
	} else {
		go handler.Handle(ctx, conn, request)
	}
}

// A message is what the extension sends with any method.
type message struct {
	Protocol int      `json:"protocol"`
	File     string   `json:"file"`
	Action   string   `json:"action"`
	Cells    []string `json:"cells"` // their IDs, from a view
	Python   string   `json:"python"`
}

func decode(request *jsonrpc2.Request, into any) error {
	if request.Params == nil {
		return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: request.Method + " needs parameters"}
	}
	return json.Unmarshal(*request.Params, into)
}

func (s *server) answer(ctx context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	var m message
	if err := decode(request, &m); err != nil {
		return nil, err
	}
	switch file := workspace.Resolve(m.File); request.Method {
	case "hello":
		if m.Protocol != editor.Protocol {
			return nil, errors.New("the extension and the program are of different releases; update the older one")
		}
	case "open":
		s.paths.Store(file, m.File)
		if err := s.listener.Claim(file); err != nil {
			s.tell(ctx, failure, "Agents can't see this notebook's unsaved text: "+fault.From(err).Text())
		}
	case "close":
		s.paths.Range(func(file, path any) bool { // it may have been a link that has gone
			if path == m.File {
				s.paths.Delete(file)
				s.listener.Release(file.(string))
			}
			return true
		})
	case "view":
		return s.view(ctx, m), nil
	case "do":
		return s.do(ctx, m), nil
	default:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "there is no method " + request.Method}
	}
	return nil, nil
}

// relay passes another process's request to the extension.
func (s *server) relay(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	<-s.ready
	var params map[string]json.RawMessage
	var file, who string
	if err := decode(request, &params); err != nil {
		return nil, err
	}
	if request.Method != editor.ReadMethod && request.Method != editor.ChangeMethod || json.Unmarshal(params["file"], &file) != nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "that is no request for a notebook"}
	}
	path, open := s.paths.Load(file)
	if !open {
		return nil, nil
	}
	params["file"], _ = json.Marshal(path)
	if json.Unmarshal(params["who"], &who) == nil && who == s.person.Who() { // their own work needs no name
		delete(params, "who")
	}
	var result json.RawMessage
	err := s.extension.Call(ctx, request.Method, params, &result)
	if errors.Is(err, jsonrpc2.ErrClosed) { // the caller takes that for the end of the window
		_ = conn.Close()
	}
	return result, err
}

// request asks as the person would in the notebook's folder.
func (s *server) request(name, file string, input any) op.Request {
	caller := s.person
	caller.Dir = filepath.Dir(file)
	return s.dispatcher.Request(name, input, caller)
}
