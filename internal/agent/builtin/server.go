package builtin

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/procgroup"
	"github.com/nbkeel/nbkeel/internal/base/secret"
)

const startTimeout = time.Minute

// A server is an MCP server that a session names. It is always a program, as the user's own come through nbkeel's proxy.
type server struct {
	spec         *acp.McpServerStdio
	dir          string
	instructions string

	mu     sync.Mutex
	conn   *mcp.ClientSession
	ended  chan struct{} // closed when conn has
	closed bool
}

func (s *server) list(ctx context.Context) (tools []*mcp.Tool, err error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	about := conn.InitializeResult()
	if s.instructions = about.Instructions; about.Capabilities == nil || about.Capabilities.Tools == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for t, err := range conn.Tools(ctx, nil) {
		if err != nil {
			return nil, s.unusable(err.Error())
		}
		tools = append(tools, t)
	}
	return tools, nil
}

// connect starts the server unless it is running.
func (s *server) connect(ctx context.Context) (*mcp.ClientSession, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, context.Canceled
	}
	if s.conn != nil {
		select {
		case <-s.ended:
		default:
			return s.conn, nil
		}
	}
	var said ansi.Tail
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	conn, err := mcp.NewClient(&mcp.Implementation{Name: "nbkeel", Version: "1"}, nil).Connect(ctx, s.transport(&said), nil)
	if err != nil {
		return nil, s.unusable(cmp.Or(lastWords(&said), err.Error()))
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = conn.Wait()
	}()
	s.conn, s.ended = conn, ended
	return conn, nil
}

func (s *server) unusable(why string) error {
	return fault.New(fault.IO, "the MCP server %s did not start: %s", s.spec.Name, secret.Redact(why)).Next("check its settings, and that it starts by itself")
}

func (s *server) transport(stderr *ansi.Tail) mcp.Transport {
	cmd := exec.Command(s.spec.Command, s.spec.Args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = s.dir, stderr, time.Second, procgroup.New()
	cmd.Env = os.Environ()
	for _, v := range s.spec.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	return &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}
}

// drop forgets a connection that has broken, so that the next call makes a new one.
func (s *server) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, s.conn = s.conn.Close(), nil
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.conn != nil {
		_ = s.conn.Close()
	}
}

// lastWords returns the end of a program's standard error, in one line.
func lastWords(stderr *ansi.Tail) string {
	words := strings.Fields(secret.Redact(stderr.String()))
	return strings.Join(words[max(0, len(words)-50):], " ")
}
