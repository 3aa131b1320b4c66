package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/model"
)

// A toolbox has the tools of a session's MCP servers, under names that every model's API takes.
type toolbox struct {
	servers      []*server
	offered      []model.Tool
	byName       map[string]tool
	instructions string
	troubles     []string // servers that are left out, until the person has been told
}

// openToolbox needs the first server, whose tools keep their plain names, and can do without the others.
// The toolbox is to be closed even with an error.
func openToolbox(ctx context.Context, dir string, specs []acp.McpServer) (*toolbox, error) {
	b := &toolbox{byName: map[string]tool{}}
	if slices.ContainsFunc(specs, func(spec acp.McpServer) bool { return spec.Stdio == nil }) {
		return b, errors.New("only MCP servers on standard input and output are spoken to")
	}
	lists, errs := make([][]*mcp.Tool, len(specs)), make([]error, len(specs))
	var starting sync.WaitGroup
	for i, spec := range specs {
		s := &server{spec: spec.Stdio, dir: dir}
		b.servers = append(b.servers, s)
		starting.Go(func() { lists[i], errs[i] = s.list(ctx) })
	}
	starting.Wait()
	for i, s := range b.servers {
		switch {
		case errs[i] != nil && i == 0:
			return b, errs[i]
		case errs[i] != nil:
			b.troubles = append(b.troubles, errs[i].Error()+"; its tools are left out")
			continue
		}
		prefix := ""
		if i > 0 {
			prefix = s.spec.Name + "_"
		}
		for _, t := range lists[i] {
			b.add(prefix+t.Name, tool{t, s})
		}
		if s.instructions != "" {
			b.instructions = strings.TrimSpace(fmt.Sprintf("%s\n\nAbout the tools of %s:\n%s", b.instructions, s.spec.Name, s.instructions))
		}
	}
	return b, nil
}

func (b *toolbox) add(name string, t tool) {
	plain := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	name = fmt.Sprintf("%.64s", plain)
	for n := 2; b.byName[name].Tool != nil; n++ {
		name = fmt.Sprintf("%.58s_%d", plain, n)
	}
	var schema json.RawMessage
	if t.InputSchema != nil {
		schema, _ = json.Marshal(t.InputSchema) // it was read from JSON
	}
	b.byName[name], b.offered = t, append(b.offered, model.Tool{Name: name, Description: t.Description, Schema: schema})
}

func (b *toolbox) close() {
	var stopping sync.WaitGroup
	for _, s := range b.servers {
		stopping.Go(s.close)
	}
	stopping.Wait()
}

type tool struct {
	*mcp.Tool
	server *server
}

func (t tool) kind() acp.ToolKind {
	if t.Tool != nil && t.Annotations != nil && t.Annotations.ReadOnlyHint {
		return acp.ToolKindRead
	}
	return acp.ToolKindOther
}

// call gives every failure as a result, for the model to deal with.
func (t tool) call(ctx context.Context, input json.RawMessage) model.ToolResult {
	conn, err := t.server.connect(ctx)
	if err != nil {
		return failed("not done: %v", err)
	}
	result, err := conn.CallTool(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: input})
	_, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return toolResult(result)
	case ctx.Err() != nil:
		return failed("the user stopped the turn during this call, which may or may not have taken effect")
	case refused:
		return failed("%v", err)
	}
	t.server.drop()
	return failed("the server %s was lost during this call, which may or may not have taken effect; the next call starts it again", t.server.spec.Name)
}
