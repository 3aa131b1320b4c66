// Package builtin is the built-in persona: an ACP agent that needs only a model. It asks for no permission,
// as the dispatcher does that inside each call of nbkeel's tools.
//
// Being an ACP agent like the others gives the chat one code path, and the approval rules no exception.
package builtin

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// UsageKey is where a turn's model.Usage stands: in the _meta of its response, or in the data of its error.
const UsageKey = "nbkeel/usage"

const (
	role = "You help a person with their Jupyter notebooks. Be brief, and say so when you have not checked something."

	codeInternal = -32603
)

// Serve speaks ACP until the input or the context ends, and then stops the MCP servers that it started.
// The system prompt may be empty.
func Serve(ctx context.Context, m *model.Model, system string, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	a := &agent{life: ctx, model: m, system: system, sessions: map[acp.SessionId]*session{}}
	a.mu.Lock() // requests may come before the connection is returned
	a.conn = acp.NewAgentSideConnection(a, out, in)
	a.conn.SetLogger(slog.New(slog.DiscardHandler))
	a.mu.Unlock()
	select {
	case <-a.conn.Done():
	case <-ctx.Done():
	}
	a.mu.Lock()
	stop()
	a.mu.Unlock()
	a.running.Wait()
	return nil
}

type agent struct {
	life    context.Context
	model   *model.Model
	system  string
	running sync.WaitGroup // the sessions whose servers have not stopped

	mu       sync.Mutex
	conn     *acp.AgentSideConnection
	sessions map[acp.SessionId]*session
}

// A session is one conversation.
type session struct {
	life   context.Context
	end    context.CancelFunc
	system string

	mu      sync.Mutex // held for a whole turn
	tools   *toolbox
	history []model.Message
}

func (a *agent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: acp.ProtocolVersionNumber, AuthMethods: []acp.AuthMethod{},
		AgentCapabilities: acp.AgentCapabilities{
			PromptCapabilities: acp.PromptCapabilities{EmbeddedContext: true, Image: true},
		},
	}, nil
}

func (a *agent) NewSession(_ context.Context, r acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	s, id := &session{}, acp.SessionId(rand.Text())
	a.mu.Lock()
	if err := a.life.Err(); err != nil {
		a.mu.Unlock()
		return acp.NewSessionResponse{}, err
	}
	s.life, s.end = context.WithCancel(a.life)
	a.sessions[id] = s
	a.running.Add(1)
	a.mu.Unlock()

	var err error
	s.tools, err = openToolbox(s.life, r.Cwd, r.McpServers)
	context.AfterFunc(s.life, func() {
		defer a.running.Done()
		a.mu.Lock()
		delete(a.sessions, id)
		a.mu.Unlock()
		s.tools.close()
	})
	if err != nil {
		s.end()
		return acp.NewSessionResponse{}, wireError(err, model.Usage{})
	}
	s.system = strings.TrimSpace(strings.Join([]string{role + " The working folder is " + r.Cwd + ".", s.tools.instructions, a.system}, "\n\n"))
	return acp.NewSessionResponse{SessionId: id}, nil
}

func (a *agent) Prompt(ctx context.Context, r acp.PromptRequest) (acp.PromptResponse, error) {
	a.mu.Lock()
	s, conn := a.sessions[r.SessionId], a.conn
	a.mu.Unlock()
	if s == nil {
		return acp.PromptResponse{}, wireError(fault.New(fault.NotFound, "there is no session %q", r.SessionId).
			Next("start one with session/new"), model.Usage{})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &turn{session: s, model: a.model, tell: func(update acp.SessionUpdate) {
		// A cancelled turn still says how its calls ended. If the client has gone, so does the session.
		_ = conn.SessionUpdate(s.life, acp.SessionNotification{SessionId: r.SessionId, Update: update})
	}}
	reason, err := t.run(ctx, promptMessage(r.Prompt))
	if ctx.Err() != nil {
		reason, err = acp.StopReasonCancelled, nil
	}
	if err != nil {
		return acp.PromptResponse{}, wireError(err, t.usage)
	}
	response := acp.PromptResponse{StopReason: reason}
	if u := t.usage; !u.Uncounted { // ACP's fields have no way to say "at least"
		response.Usage = &acp.Usage{
			InputTokens: int64(u.InputTokens), OutputTokens: int64(u.OutputTokens), TotalTokens: int64(u.Tokens()),
			CachedReadTokens: new(int64(u.CacheReadTokens)), CachedWriteTokens: new(int64(u.CacheWriteTokens)),
		}
	}
	response.Meta, err = acp.NewMeta(map[string]any{UsageKey: t.usage})
	return response, err
}

// wireError carries the next step, and what the turn took before it failed.
func wireError(err error, usage model.Usage) error {
	f := fault.From(err)
	return acp.NewRequestError(codeInternal, string(f.Code), map[string]any{"message": f.Message, "hint": f.Hint, UsageKey: usage})
}

// Cancel has nothing left to do: the SDK has cancelled the prompt's context.
func (*agent) Cancel(context.Context, acp.CancelNotification) error { return nil }
