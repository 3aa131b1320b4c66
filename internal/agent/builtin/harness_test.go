package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// The test program is also the MCP server that the agent starts.
func TestMain(m *testing.M) {
	switch os.Getenv("BE_SERVER") {
	case "":
		m.Run()
	case "broken":
		fmt.Fprintln(os.Stderr, "no token was given")
		os.Exit(1)
	default:
		_ = toolServer().Run(context.Background(), &mcp.StdioTransport{})
		os.Exit(0)
	}
}

func toolServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{Instructions: "Read before you edit."})
	add := func(name string, handle func(ctx context.Context, text string) string) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				var in struct{ Text string }
				_ = json.Unmarshal(r.Params.Arguments, &in)
				result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: handle(ctx, in.Text)}}}
				if name == "plot.it" {
					result.Content = append(result.Content, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("PNG")},
						&mcp.ImageContent{MIMEType: "image/svg+xml", Data: []byte("<svg>")})
				}
				return result, nil
			})
	}
	add("echo", func(_ context.Context, text string) string { return text })
	add("plot.it", func(context.Context, string) string { return "plotted" })
	add("hang", func(ctx context.Context, _ string) string { <-ctx.Done(); return "" })
	add("crash", func(context.Context, string) string { os.Exit(1); return "" })
	// gated is answered only once it has had to say that it waits.
	add("gated", func(ctx context.Context, _ string) string {
		dir, _ := os.Getwd()
		caller := &op.Caller{Agent: "keel", Persona: true, Dir: dir, Root: dir}
		verdict, err := approval.Ask(ctx, caller, approval.Proposal{Tool: "write", Effect: op.Write, Title: "write"}, new(time.Duration(0)))
		switch {
		case err != nil:
			return fault.From(err).Text()
		case verdict.Waiting == nil:
			return "written"
		}
		var page textview.Page
		verdict.Waiting.Render(&page)
		_ = verdict.Waiting.Approval.Decide(approval.Answer{Allowed: true, By: "ann"})
		return page.String()
	})
	return server
}

func stdio(name, behaviour string) acp.McpServer {
	self, _ := os.Executable()
	return acp.McpServer{Stdio: &acp.McpServerStdio{Name: name, Command: self, Args: []string{}, Env: []acp.EnvVariable{{Name: "BE_SERVER", Value: behaviour}}}}
}

// A client is the chat's side of an agent on a scripted model.
type client struct {
	t       *testing.T
	model   *modeltest.Server
	conn    *acp.Connection
	session acp.SessionId

	mu     sync.Mutex
	seen   string // the text, with <title> and <status> for each call
	stopAt string // the turn is cancelled when seen ends with this
}

func connect(t *testing.T, server *modeltest.Server) *client {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	m, err := model.Open(nil, "anthropic:claude-haiku-4-5", server.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	agentIn, toAgent := io.Pipe()
	fromAgent, agentOut := io.Pipe()
	served := make(chan error)
	go func() { served <- Serve(context.Background(), m, "Answer in French.", agentIn, agentOut) }()
	t.Cleanup(func() {
		toAgent.Close()
		if err := <-served; err != nil {
			t.Error(err)
		}
		agentOut.Close()
	})
	c := &client{t: t, model: server}
	c.conn = acp.NewConnection(c.handle, toAgent, fromAgent)
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	if _, err := acp.SendRequest[acp.InitializeResponse](c.conn, t.Context(), acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: 1}); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) open(servers ...acp.McpServer) error {
	r, err := acp.SendRequest[acp.NewSessionResponse](c.conn, c.t.Context(), acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: os.Getenv("NBKEEL_HOME"), McpServers: servers})
	c.session = r.SessionId
	return err
}

func start(t *testing.T, turns ...modeltest.Turn) *client {
	c := connect(t, modeltest.New(t, turns...))
	if err := c.open(stdio("nbkeel", "tools")); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	var n acp.SessionNotification
	if err := json.Unmarshal(params, &n); err != nil || method != acp.ClientMethodSessionUpdate {
		c.t.Errorf("the agent sent %s %s: %v", method, params, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch u := n.Update; {
	case u.AgentMessageChunk != nil:
		c.seen += u.AgentMessageChunk.Content.Text.Text
	case u.ToolCall != nil:
		c.seen += "<" + u.ToolCall.Title + ">"
	case u.ToolCallUpdate != nil:
		status, _ := u.ToolCallUpdate.Status.Value()
		c.seen += "<" + string(status) + ">"
	}
	if c.stopAt != "" && strings.HasSuffix(c.seen, c.stopAt) {
		_ = c.conn.SendNotification(ctx, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: n.SessionId})
	}
	return nil, nil
}

func (c *client) try(blocks ...acp.ContentBlock) (acp.PromptResponse, error) {
	return acp.SendRequest[acp.PromptResponse](c.conn, c.t.Context(), acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: c.session, Prompt: blocks})
}

// turn sends a prompt, and checks why the turn ended and what the person saw of it.
func (c *client) turn(stop acp.StopReason, seen string, attached ...acp.ContentBlock) (r acp.PromptResponse, usage model.Usage) {
	c.t.Helper()
	r, err := c.try(append(attached, acp.TextBlock("go"))...)
	if err == nil {
		err = r.Meta.Get(UsageKey, &usage)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || r.StopReason != stop || c.seen != seen {
		c.t.Fatalf("got %q, %q, %v; want %q, %q", r.StopReason, c.seen, err, stop, seen)
	}
	c.seen = ""
	return r, usage
}

// sent checks the model's last request, and returns it.
func (c *client) sent(wants ...string) string {
	c.t.Helper()
	requests := c.model.Requests()
	body := requests[len(requests)-1].Body
	for _, want := range wants {
		if !strings.Contains(body, want) {
			c.t.Errorf("%s\nlacks %s", body, want)
		}
	}
	return body
}

func calls(namesAndInputs ...string) (turn modeltest.Turn) {
	for i := 0; i < len(namesAndInputs); i += 2 {
		turn.Calls = append(turn.Calls, modeltest.Call{Name: namesAndInputs[i], Input: namesAndInputs[i+1]})
	}
	return turn
}
