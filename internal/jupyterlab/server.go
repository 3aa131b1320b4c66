// Package jupyterlab finds the Jupyter servers that have a notebook open, and talks to them.
package jupyterlab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// A Server is a running Jupyter server. It is safe for concurrent use.
type Server struct {
	URL  string // its base, which ends in a slash and holds no token
	Root string // the folder that it serves, or "" if that is not known
	// Folder is the one that its address names, from its root. It stands for the workspace, if the server lacks that.
	Folder string
	Named  bool // the caller named it, so it is a failure if it does not answer

	pid     int
	runtime string // the folder in which it was found
	token   string
	socket  string // a Unix socket to reach it by, in place of the URL's host
}

func (s *Server) String() string { return s.URL }

// Place names the server and its Folder.
func (s *Server) Place() string {
	if s.Folder == "" {
		return s.URL
	}
	return s.URL + "lab/tree/" + s.Folder
}

// GoString keeps the token out of %#v.
func (s *Server) GoString() string { return s.URL }

// Escape writes the path of a file on a server as a part of a URL.
func Escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// Do sends a request to a path under the server's base, such as "api/sessions", which may have a query
// and must be escaped. The body and the answer are JSON, and either may be nil. A *[]byte takes
// the answer as it is.
func (s *Server) Do(ctx context.Context, method, path string, body, into any) error {
	var text []byte
	if body != nil {
		var err error
		if text, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.address(path), bytes.NewReader(text))
	if err != nil {
		return s.unreachable(ctx, err)
	}
	request.Header = s.header()
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client().Do(request)
	if err != nil {
		return s.unreachable(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return s.refusal(response, path)
	}
	if text, err = io.ReadAll(response.Body); err != nil {
		return s.unreachable(ctx, err)
	}
	if raw, ok := into.(*[]byte); ok {
		*raw = text
	} else if into != nil && json.Unmarshal(text, into) != nil {
		return fault.New(fault.IO, "%s did not answer as a Jupyter server does", s).Next("give --server the address that JupyterLab has in the browser")
	}
	return nil
}

// Dial opens a websocket, with no limit on the size of a message. ctx bounds only the opening.
func (s *Server) Dial(ctx context.Context, path string, subprotocols ...string) (*websocket.Conn, error) {
	conn, response, err := websocket.Dial(ctx, s.address(path), &websocket.DialOptions{
		HTTPClient: s.client(), HTTPHeader: s.header(), Subprotocols: subprotocols,
	})
	switch {
	case err == nil:
		conn.SetReadLimit(-1)
		return conn, nil
	case response != nil && response.StatusCode >= 300:
		return nil, s.refusal(response, path)
	}
	return nil, s.unreachable(ctx, err)
}

func (s *Server) address(path string) string { return s.URL + strings.TrimPrefix(path, "/") }

func (s *Server) header() http.Header {
	if s.token != "" {
		return http.Header{"Authorization": {"token " + s.token}}
	}
	// A server with no token wants a cookie and a header that agree, which another site's page can't send.
	return http.Header{"Cookie": {"_xsrf=nbkeel"}, "X-Xsrftoken": {"nbkeel"}}
}

// clients has one client for each way of connecting, so that connections are used again.
var clients sync.Map

func (s *Server) client() *http.Client {
	type way struct {
		socket  string
		proxied bool
	}
	key := way{s.socket, s.Root == ""}
	if client, ok := clients.Load(key); ok {
		return client.(*http.Client)
	}
	dialer := &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 15 * time.Second}
	transport := &http.Transport{IdleConnTimeout: 30 * time.Second}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if key.socket != "" {
			network, address = "unix", key.socket
		}
		conn, err := dialer.DialContext(ctx, network, address)
		return prompt(conn), err
	}
	if key.proxied {
		transport.Proxy = http.ProxyFromEnvironment
	}
	// A redirect leads to a login page, or takes the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, _ := clients.LoadOrStore(key, &http.Client{Transport: transport, CheckRedirect: stay})
	return client.(*http.Client)
}

// A statusError is a server's answer that it will not do something.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// Status returns the HTTP status with which a server turned a request down, or 0 for any other error.
func Status(err error) int {
	refusal, _ := errors.AsType[statusError](err)
	return refusal.status
}

func (s *Server) refusal(response *http.Response, path string) error {
	var said struct{ Message string }
	if response.Body != nil {
		_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&said)
	}
	if s.token != "" {
		said.Message = strings.ReplaceAll(said.Message, s.token, "...")
	}
	path, _, _ = strings.Cut(path, "?")
	failure := fault.New(fault.IO, "the Jupyter server at %s answered %d to %s: %s", s, response.StatusCode,
		path, cmp.Or(said.Message, http.StatusText(response.StatusCode))).
		Next("look at the server's log; %s=off works without the server", ServerVariable)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status < 400:
		failure = fault.New(fault.Refused, "the Jupyter server at %s did not let nbkeel in (%d)", s, status).
			Next("check the address, and give its token with --token or in %s", TokenVariable)
	case status == http.StatusNotFound:
		failure.Code = fault.NotFound
	}
	return statusError{failure, response.StatusCode}
}

func (s *Server) unreachable(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	if ctx.Err() != nil {
		err = errors.New("it took too long")
	}
	return fault.New(fault.IO, "the Jupyter server at %s does not answer: %v", s, err).
		Next("check that it is running; %s=off works without it", ServerVariable)
}
