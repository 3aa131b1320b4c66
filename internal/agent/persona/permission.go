package persona

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

type permissionRequest struct {
	ToolCall toolUpdate
	Options  []struct{ OptionID, Kind string }
}

// choose never takes an option that lasts: the agent would stop asking.
func (r permissionRequest) choose(kind acp.PermissionOptionKind) map[string]any {
	for _, option := range r.Options {
		if option.Kind == string(kind) {
			return map[string]any{"outcome": map[string]string{"outcome": "selected", "optionId": option.OptionID}}
		}
	}
	return map[string]any{"outcome": map[string]string{"outcome": "cancelled"}}
}

// permit answers an agent that asks before it uses a tool of its own.
func (s *Session) permit(ctx context.Context, t *turn, r permissionRequest) (map[string]any, error) {
	if !s.options.Tools {
		return r.choose(acp.PermissionOptionKindRejectOnce), nil
	}
	s.mu.Lock()
	call := t.track(r.ToolCall)
	s.mu.Unlock()
	if gatedLater(call, s.options.Servers) {
		return r.choose(acp.PermissionOptionKindAllowOnce), nil
	}
	proposal, contents, err := s.propose(call)
	if err == nil {
		_, err = withApproval(ctx, s.options.Caller, proposal, nil, nil)
	} else {
		err = s.forbid(t, proposal, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return r.choose(""), nil
	case err != nil:
		reason, answer := fault.From(err).Text(), r.choose(acp.PermissionOptionKindRejectOnce)
		answer["_meta"] = map[string]string{"nbkeel/reason": reason}
		t.reply.Refusals = append(t.reply.Refusals, fmt.Sprintf("%s: %s", textview.Shorten(secret.Redact(call.Title), 200), secret.Redact(reason)))
		return answer, nil
	}
	maps.Copy(t.allowed, contents)
	return r.choose(acp.PermissionOptionKindAllowOnce), nil
}

// propose words a tool call for approval. It also returns what the files will hold, where the call says so.
func (s *Session) propose(call toolUpdate) (p approval.Proposal, contents map[string]string, err error) {
	var parts []struct {
		Type, Path       string
		OldText, NewText string
	}
	_ = json.Unmarshal(call.Content, &parts)
	var input struct {
		Path     string
		FilePath string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	}
	_ = json.Unmarshal(call.RawInput, &input)
	if input.Notebook != "" && call.Kind != "read" { // Claude's NotebookEdit has no kind of its own
		call.Kind = "edit"
	}
	names := []string{input.Path, input.FilePath, input.Notebook}
	for _, location := range call.Locations {
		names = append(names, location.Path)
	}
	for _, part := range parts {
		if part.Type == "diff" {
			names, call.Kind = append(names, part.Path), cmp.Or(call.Kind, "edit")
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	call.Title = secret.Redact(call.Title) // before it is shortened

	p = approval.Proposal{
		Tool: cmp.Or(call.Name, textview.Shorten(call.Title, 80), "tool"), Effect: op.Outside, Title: "use " +
			textview.Shorten(cmp.Or(call.Title, call.Name, "a tool"), 200), Input: call.RawInput,
	}
	switch {
	case call.Kind == "execute":
		p.Tool, p.Effect, p.Title, names = "shell", op.Execute, "run a command", nil
	case call.Kind == "fetch":
		p.Tool, names = "fetch", nil
	case len(names) == 0:
	case call.Kind == "read" || call.Kind == "search":
		p.Tool, p.Effect = readTool, op.Read
	case call.Kind == "edit":
		p.Tool, p.Effect = writeTool, op.Write
	case call.Kind == "delete" || call.Kind == "move":
		p.Tool, p.Effect = call.Kind+"_file", op.Write
	default:
		names = nil
	}
	for _, name := range names {
		path, err := confine(&s.options.Caller, name, p.Effect)
		if err == nil && p.Tool == writeTool {
			err = notNotebook(path, name)
		}
		if err != nil {
			return p, nil, err
		}
		if !slices.Contains(p.Paths, path) {
			p.Paths = append(p.Paths, path)
		}
	}
	if len(names) > 0 {
		for i, name := range names {
			names[i] = s.options.Caller.Name(name)
		}
		slices.Sort(names)
		p.Title = strings.TrimSuffix(p.Tool, "_file") + " " + textview.List(slices.Compact(names))
	}

	page, contents := &textview.Page{}, map[string]string{}
	for _, part := range parts {
		if part.Type != "diff" || p.Tool != writeTool {
			continue
		}
		path, _ := confine(&s.options.Caller, part.Path, op.Write)
		before, _ := ReadText(path)
		after := part.NewText
		if part.OldText != "" && strings.Count(before, part.OldText) != 1 {
			before = part.OldText // only the agent knows where that goes, so the write is asked about as well
		} else {
			if part.OldText != "" {
				after = strings.Replace(before, part.OldText, part.NewText, 1)
			}
			contents[path] = change(before, after)
		}
		showChange(page, s.options.Caller.Name(path), before, after)
	}
	if page.String() == "" {
		showInput(page, call)
	}
	p.Shown = page.String()
	return p, contents, nil
}

// showInput shows the command or the title, and whatever else the input has.
func showInput(page *textview.Page, call toolUpdate) {
	var input map[string]json.RawMessage
	var command string
	if json.Unmarshal(call.RawInput, &input) == nil && json.Unmarshal(input["command"], &command) == nil {
		delete(input, "command")
		call.RawInput, _ = json.Marshal(input)
	}
	page.Text(cmp.Or(command, call.Title))
	var rest bytes.Buffer
	if json.Indent(&rest, call.RawInput, "", "  ") == nil && rest.Len() > len("null") {
		page.Text(rest.String())
	}
}
