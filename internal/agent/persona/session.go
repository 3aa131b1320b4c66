package persona

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Options say how a persona is started.
type Options struct {
	Caller  op.Caller // from Persona.Caller
	Version string
	Tools   bool     // without it, the persona gets no tool, no file and no permission
	Servers []string // the user's MCP servers, by name
	Resume  string   // the ID of an earlier session, to load if the agent can
}

// A Session is a running persona and one conversation with it. It has one turn at a time.
type Session struct {
	Persona
	ID       string
	Loaded   bool // the agent remembers the earlier session
	Pictures bool // a prompt may hold them

	options Options
	program string // what the agent calls itself
	proc    *process
	conn    *acp.Connection
	broken  context.Context // its cause says why the agent can't be used any more
	fail    context.CancelCauseFunc
	busy    atomic.Int32 // how many of the agent's messages are being dealt with

	mu       sync.Mutex
	turn     *turn
	heard    time.Time
	nonsense string  // the agent's last line, if that was not ACP
	spent    float64 // in US dollars, as the agent last told
}

// Start starts a persona and opens a session.
func Start(ctx context.Context, p Persona, options Options) (_ *Session, err error) {
	s := &Session{Persona: p, options: options, heard: time.Now()}
	if err := s.launch(ctx); err != nil {
		return nil, err
	}
	s.broken, s.fail = context.WithCancelCause(context.Background())
	rest, pass := io.Pipe()
	s.conn = acp.NewConnection(s.handle, s.proc.in, rest)
	s.conn.SetLogger(slog.New(slog.DiscardHandler))
	go s.listen(pass)
	if err := s.open(ctx); err != nil {
		s.proc.stop(0)
		return nil, err
	}
	return s, nil
}

func (s *Session) launch(ctx context.Context) (err error) {
	caller := &s.options.Caller
	if !s.options.Tools { // it may have a shell of its own, and nbkeel in it
		caller.Env, caller.ReadOnly = append(slices.Clone(caller.Env), op.ReadOnlyVariable+"=1"), true
	}
	if s.Model != "" {
		s.proc, err = startBuiltin(s.Persona, caller)
		return err
	}
	if account := caller.Budget.Account(); account != nil { // a program makes its own requests, which nothing here can bound
		reservation, err := account.Reserve(ctx, budget.Quote{Name: s.Name, Unbounded: true})
		if err != nil {
			return err
		}
		reservation.Settle(budget.Receipt{Cost: new(0.0)})
	}
	var withdraw func()
	if caller.Env, withdraw, err = secret.HandOver(caller.Env); err != nil {
		return err
	}
	if s.proc, err = startProgram(s.Persona, caller, withdraw); err != nil {
		withdraw()
	}
	return err
}

func (s *Session) open(ctx context.Context) error {
	maxWait := min(s.maxWait(), time.Minute)
	hello, err := request[acp.InitializeResponse](ctx, s, maxWait, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "nbkeel", Version: cmp.Or(s.options.Version, "0")},
		ClientCapabilities: acp.ClientCapabilities{Fs: acp.FileSystemCapabilities{ReadTextFile: s.options.Tools, WriteTextFile: s.options.Tools}},
	})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return fault.New(fault.Died, "%s speaks version %d of ACP, and nbkeel version %d", s.Name, hello.ProtocolVersion, acp.ProtocolVersionNumber).
			Next("update the older of the two")
	}
	s.program = cmp.Or(hello.AgentInfo, &acp.Implementation{}).Name
	s.Pictures = hello.AgentCapabilities.PromptCapabilities.Image
	root := s.options.Caller.Root
	servers, err := s.servers()
	if err != nil {
		return err
	}
	if s.options.Resume != "" && hello.AgentCapabilities.LoadSession {
		_, err := request[json.RawMessage](ctx, s, maxWait, acp.AgentMethodSessionLoad, acp.LoadSessionRequest{
			Cwd: root, McpServers: servers, SessionId: acp.SessionId(s.options.Resume),
		})
		if err == nil {
			s.ID, s.Loaded = s.options.Resume, true
		}
		if err == nil || s.Broken() || ctx.Err() != nil { // otherwise it has only forgotten
			return err
		}
	}
	session, err := request[struct {
		ID string `json:"sessionId"`
	}](ctx, s, maxWait, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: root, McpServers: servers})
	if s.ID = session.ID; err == nil && s.ID == "" {
		return s.notACP("it opened a session with no ID")
	}
	return err
}

func (s *Session) maxWait() time.Duration {
	return op.Seconds(s.options.Caller.Limits().PersonaSeconds)
}

// Broken reports whether the agent has ended, or has been given up on.
func (s *Session) Broken() bool { return s.broken.Err() != nil }

// Close ends the agent and all that it started.
func (s *Session) Close() {
	if s.Broken() {
		s.proc.stop(0)
		return
	}
	s.proc.stop(2 * time.Second)
}
