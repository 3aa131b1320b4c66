// Package mcpserver serves the registry's operations to agents as MCP tools.
package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// The sets of tools.
const (
	Notebooks = "notebooks"
	Flows     = "flows"
)

// Serve speaks MCP on standard input and output until the client leaves. With no sets named, it serves Notebooks.
// A caller with no Root is given the one that the client names.
func Serve(ctx context.Context, dispatcher *op.Dispatcher, caller op.Caller, version string, sets ...string) error {
	if len(sets) == 0 {
		sets = []string{Notebooks}
	}
	caller.Client = rand.Text()
	var mu sync.Mutex
	var name *flock.Flock
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		if name != nil {
			_ = name.Close()
		}
	}()
	server := newServer(dispatcher.Registry, version, sets, func(call *mcp.CallToolRequest) client {
		mu.Lock()
		defer mu.Unlock()
		if caller.Root == "" {
			if caller.Root = rootIn(call); caller.Root == "" {
				return client{caller: caller, rootless: true}
			}
			caller.Dir = caller.Root
		}
		if caller.Agent == "" {
			caller.Agent, name = claimName(caller.Root, cmp.Or(call.ClientInfo(), &mcp.Implementation{}).Name)
		}
		return client{dispatcher: dispatcher, caller: caller, permit: func(*op.Op) error { return nil }}
	})
	if err := server.Run(ctx, &mcp.StdioTransport{}); !errors.Is(err, io.EOF) && ctx.Err() == nil {
		return err
	}
	return nil
}

// A client is who makes a call, and what they may do.
type client struct {
	dispatcher *op.Dispatcher
	caller     op.Caller
	permit     func(*op.Op) error
	rootless   bool // it has yet to say which folder it has open
}

func newServer(registry op.Registry, version string, sets []string, identify func(*mcp.CallToolRequest) client) *mcp.Server {
	var offered []tool
	var told []string
	if slices.Contains(sets, Notebooks) {
		offered, told = notebookTools(registry), []string{notebookInstructions}
	}
	if slices.Contains(sets, Flows) {
		offered, told = append(offered, flowTools()...), append(told, flowInstructions)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "nbkeel", Version: version}, &mcp.ServerOptions{Instructions: strings.Join(told, "\n\n")})
	server.AddSendingMiddleware(failureDeclines)
	for _, t := range offered {
		server.AddTool(t.describe(), func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			c := identify(call)
			c.caller.Audience = textview.Tools
			result, err := c.call(ctx, t, call)
			if err != nil {
				result = textResult(t.failure(fault.From(err), c.caller.Limits().ResultTokens))
				result.IsError = true
			}
			return result, nil
		})
	}
	return server
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (t tool) failure(e *fault.Error, budget int) string {
	if t.json {
		return fit(map[string]any{"error": e.Message, "code": e.Code, "hint": e.Hint}, budget)
	}
	return textview.Clip(string(e.Code)+": "+e.Text(), budget, "")
}

func (t tool) describe() *mcp.Tool {
	reads := t.effect == op.Read
	return &mcp.Tool{
		Name: t.name, Description: t.description, InputSchema: schemaOf(t.input),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads, IdempotentHint: reads, DestructiveHint: new(!reads), OpenWorldHint: new(t.effect == op.Execute)},
	}
}

// call returns content alone: some hosts drop it, pictures and all, when there is structured content too.
func (c client) call(ctx context.Context, t tool, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if c.rootless {
		return askForRoot(call)
	}
	o, input, err := t.operation(c.dispatcher.Registry, call.Params.Arguments)
	if err == nil {
		err = c.permit(o)
	}
	if err != nil {
		return nil, err
	}
	request := op.Request{Op: o, Input: input, Caller: c.caller, MaxWait: new(op.Seconds(c.caller.Limits().CallSeconds))}
	if token := call.Params.GetProgressToken(); token != nil {
		request.Events = reportProgress(ctx, call.Session, token)
	}
	declined := c.takeAnswers(ctx, call)
	answer, err := c.dispatcher.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	if waiting, ok := answer.Result.(*approval.Waiting); ok && declined == waiting.Approval.ID {
		answer.Warnings = append(answer.Warnings, "the host declined to allow it, or had nobody to ask; tell the user, and wait until they have allowed it")
	} else if ok && c.canElicit(call) {
		return elicit(waiting.Approval), nil
	}
	if t.json {
		return textResult(c.flowAnswer(ctx, request, answer)), nil
	}
	page, err := request.Render(answer, false)
	if err != nil {
		return nil, err
	}
	result := textResult(page.String())
	for _, path := range page.Pictures() {
		result.Content = append(result.Content, picture(path))
	}
	outcome := op.OutcomeOf(answer.Result)
	result.IsError = outcome == op.Refused || outcome == op.Failed && t.failureIsError
	return result, nil
}

func reportProgress(ctx context.Context, session *mcp.ServerSession, token any) func(op.Event) {
	var steps atomic.Int64
	return func(e op.Event) {
		if e.Progress != "" {
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(steps.Add(1)), Message: e.Progress})
		}
	}
}
