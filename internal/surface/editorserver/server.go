// Package editorserver serves one window of an editor, whose extension shows and carries, and decides nothing.
//
// The extension sends hello, then the notifications open and close for each notebook, and the requests view, join and do.
// It answers ask, and the requests of package editor, which come from any nbkeel process. It is notified with tell, with
// changed when a notebook's view is out of date, and with withdraw when a cell no longer waits for input.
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
	root       string
	credits    credits
	extension  *jsonrpc2.Conn
	listener   *editor.Listener
	ready      chan struct{} // closed once those two are set
	paths      sync.Map      // from the file of each open notebook to its name in the editor
}

// Serve works for the extension at the other end of in and out, until that ends or ctx does. With a root, the extension
// names files as a Jupyter server does: from that folder, and never leading out of it but through a link.
func Serve(ctx context.Context, dispatcher *op.Dispatcher, person op.Caller, root string, in io.Reader, out io.Writer) (err error) {
	person.Window = editor.ThisWindow()
	s := &server{dispatcher: dispatcher, person: person, root: root, credits: credits{cells: map[cellKey]credit{}}, ready: make(chan struct{})}
	if s.listener, err = editor.Listen(ctx, jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(s.relay))); err != nil {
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
	File     string   `json:"file"` // as the editor names it
	Path     string   `json:"-"`    // the same on this machine; it may lead through links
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
	if m.Path = m.File; s.root != "" && request.Method != "hello" {
		if !filepath.IsLocal(filepath.FromSlash(m.File)) {
			return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: m.File + " is outside the server's root"}
		}
		m.Path = filepath.Join(s.root, filepath.FromSlash(m.File))
	}
	switch file := workspace.Resolve(m.Path); request.Method {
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
		s.paths.Range(func(file, name any) bool { // it may have been a link that has gone
			if name == m.File {
				s.paths.Delete(file)
				s.listener.Release(file.(string))
			}
			return true
		})
	case "view":
		return s.view(ctx, m), nil
	case "join":
		s.join(ctx, m)
	case "do":
		return s.do(ctx, m), nil
	default:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "there is no method " + request.Method}
	}
	return nil, nil
}

// request asks as the person would in the notebook's folder.
func (s *server) request(name, file string, input any) op.Request {
	caller := s.person
	caller.Dir = filepath.Dir(file)
	return s.dispatcher.Request(name, input, caller)
}
