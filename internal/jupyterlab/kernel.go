package jupyterlab

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/coder/websocket"

	"github.com/nbkeel/nbkeel/jupyter"
)

const pingInterval = 10 * time.Second

// Kernel returns the path of the session's kernel in the server's API.
func (o *Open) Kernel() string { return "api/kernels/" + Escape(o.KernelID) }

// State asks whether the session's kernel is now starting, idle, busy or dead.
func (o *Open) State(ctx context.Context) (string, error) {
	var kernel struct {
		State string `json:"execution_state"`
	}
	err := o.Server.Do(ctx, http.MethodGet, o.Kernel(), nil, &kernel)
	return kernel.State, err
}

// Restart restarts the session's kernel.
func (o *Open) Restart(ctx context.Context) error {
	return o.Server.Do(ctx, http.MethodPost, o.Kernel()+"/restart", nil, nil)
}

// Connect opens a connection to the session's kernel, for a client with that id.
func (o *Open) Connect(ctx context.Context, client string) (jupyter.Transport, error) {
	if _, err := o.State(ctx); err != nil {
		return nil, err
	}
	if info, ok := o.sockets(ctx); ok {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // a kernel that was shut down never listens again
		defer cancel()
		transport, err := jupyter.Dial(ctx, info)
		if err != nil {
			return nil, o.Server.unreachable(ctx, err)
		}
		return transport, nil
	}
	conn, err := o.Server.Dial(ctx, o.Kernel()+"/channels?session_id="+client, jupyter.WebSocketProtocol)
	if err != nil {
		return nil, err
	}
	go o.watchLine(conn)
	return jupyter.OverWebSocket(conn), nil
}

// watchLine ends a connection that has fallen silent, as after a laptop's sleep or behind a proxy that has lost the server.
// An answer may also be stuck behind a large output, so each silence doubles the wait.
func (o *Open) watchLine(conn *websocket.Conn) {
	for {
		time.Sleep(pingInterval)
		ctx, cancel := context.WithTimeout(context.Background(), 2*pingInterval<<min(o.silences.Load(), 6))
		err := conn.Ping(ctx)
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			o.silences.Add(1)
		}
		if err != nil {
			_ = conn.CloseNow()
			return
		}
		o.silences.Store(0)
	}
}

// sockets returns the kernel's own address where the server's websocket is better left alone.
// jupyter-server-documents gives all the websockets of a kernel one ZeroMQ identity, so each new one
// cuts off the one before: the person's tab would lose its completions and widgets.
func (o *Open) sockets(ctx context.Context) (info jupyter.ConnectionInfo, ok bool) {
	if o.Server.runtime == "" || Status(o.Server.Do(ctx, http.MethodGet, "api/fileid/index", nil, nil)) != http.StatusMethodNotAllowed {
		return info, false
	}
	var encrypted struct {
		Key string `json:"curve_publickey"`
	}
	text, err := os.ReadFile(filepath.Join(o.Server.runtime, "kernel-"+filepath.Base(o.KernelID)+".json"))
	ok = err == nil && json.Unmarshal(text, &info) == nil && json.Unmarshal(text, &encrypted) == nil && encrypted.Key == ""
	return info, ok
}

// Gone reports whether the server is one of this machine's, and has ended.
func (s *Server) Gone() bool { return s.pid != 0 && !alive(s.pid) }
