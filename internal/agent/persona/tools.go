package persona

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// ownServer is the name under which an agent knows nbkeel's tools. A proxy has it as a prefix, so that no
// server from the agent's own settings is taken for one.
const ownServer = "nbkeel"

// A ToolCall is an agent's use of a tool, as the agent tells of it.
type ToolCall struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Kind   string `json:"kind,omitempty"`
	Status string `json:"status"`       // pending, in_progress, completed or failed
	At     int    `json:"at,omitempty"` // how many bytes of the reply's text came before it

	told toolUpdate // all its updates, one over the other
}

// A toolUpdate is read more loosely than by the SDK, which refuses a whole message for one unknown part.
type toolUpdate struct {
	ID                        string `json:"toolCallId"`
	Name, Title, Kind, Status string
	RawInput, Content         json.RawMessage
	Locations                 []struct{ Path string }
	Meta                      struct {
		IsMCP  bool                      `json:"is_mcp_tool_call"` // Codex's
		Claude struct{ ToolName string } `json:"claudeCode"`
		Gemini struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			}
		} `json:"gemini-cli"`
	} `json:"_meta"`
}

// name returns the tool's name, which some agents give only in a field of their own.
func (u toolUpdate) name() string {
	if mcp := u.Meta.Gemini.MCP; mcp.Server != "" {
		return "mcp__" + mcp.Server + "__" + mcp.Tool
	}
	var codex struct{ Server, Tool string }
	if u.Meta.IsMCP && json.Unmarshal(u.RawInput, &codex) == nil && codex.Server != "" {
		return "mcp__" + codex.Server + "__" + codex.Tool
	}
	return cmp.Or(u.Name, u.Meta.Claude.ToolName)
}

// track takes in an update, and returns all that is known of its call.
func (t *turn) track(u toolUpdate) toolUpdate {
	if _, known := t.calls[u.ID]; !known {
		t.calls[u.ID], t.reply.Tools = len(t.reply.Tools), append(t.reply.Tools, ToolCall{ID: u.ID, At: t.text.Len()})
	}
	call := &t.reply.Tools[t.calls[u.ID]]
	before, told := *call, &call.told
	told.Name, told.Title, told.Kind = cmp.Or(u.name(), told.Name), cmp.Or(u.Title, told.Title), cmp.Or(u.Kind, told.Kind)
	if told.Meta.IsMCP = told.Meta.IsMCP || u.Meta.IsMCP; u.RawInput != nil {
		told.RawInput = u.RawInput
	}
	if u.Locations != nil {
		told.Locations = u.Locations
	}
	if call.Status = cmp.Or(u.Status, call.Status, "pending"); u.Content != nil && call.Status != "completed" && call.Status != "failed" {
		told.Content = u.Content
	}
	call.Title, call.Kind = secret.Redact(cmp.Or(told.Title, told.Name, "a tool")), told.Kind
	if call.Title != before.Title || call.Status != before.Status {
		t.parted = true
		t.events(Event{Tool: new(*call)})
	}
	return *told
}

// proxyName has only characters that every model's API takes in the name of a tool.
func proxyName(server string) string {
	return ownServer + "-" + strings.Map(func(r rune) rune {
		if isWord(string(r)) {
			return r
		}
		return '-'
	}, server)
}

// servers names nbkeel itself and a proxy for each of the user's servers.
func (s *Session) servers() ([]acp.McpServer, error) {
	servers := []acp.McpServer{}
	if !s.options.Tools {
		return servers, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	add := func(name string, args ...string) {
		servers = append(servers, acp.McpServer{Stdio: &acp.McpServerStdio{
			Name: name, Command: self, Args: append([]string{"mcp", "--root", s.options.Caller.Root}, args...), Env: s.serverEnv(),
		}})
	}
	if s.Flows {
		add(ownServer, "--tools=notebooks,flows")
	} else {
		add(ownServer)
	}
	for _, name := range s.options.Servers {
		add(proxyName(name), "--proxy="+name)
	}
	return servers, nil
}

// serverEnv is what nbkeel needs of the environment, as some agents give their servers next to none.
func (s *Session) serverEnv() (env []acp.EnvVariable) {
	caller := &s.options.Caller
	for _, entry := range caller.Env {
		name, _, _ := strings.Cut(entry, "=")
		needed := strings.HasPrefix(name, "NBKEEL_") || strings.HasPrefix(name, "JUPYTER") || strings.HasPrefix(name, "XDG_") ||
			slices.Contains([]string{"PATH", "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "IPYTHONDIR", "DBUS_SESSION_BUS_ADDRESS"}, name)
		if needed && !slices.ContainsFunc(env, func(v acp.EnvVariable) bool { return v.Name == name }) {
			env = append(env, acp.EnvVariable{Name: name, Value: caller.Getenv(name)})
		}
	}
	return env
}

// gatedLater reports whether a call is surely for one of nbkeel's servers, which ask by themselves. ACP has no
// field for that, so it goes by how the known agents spell such calls. A model may choose the title of a
// shell command or an edit, so those never count.
func gatedLater(call toolUpdate, proxied []string) bool {
	if !slices.Contains([]string{"", "other", "read", "search"}, call.Kind) && !call.Meta.IsMCP {
		return false
	}
	spelt := func(server string, isTool func(string) bool) bool {
		return slices.ContainsFunc([][2]string{
			{"mcp__" + server + "__", ""}, {"mcp_" + server + "_", ""}, {server + "_", ""}, {server + "/", ""},
			{"Tool: " + server + "/", ""}, {"", " (" + server + " MCP Server)"},
		}, func(form [2]string) bool {
			tool, starts := strings.CutPrefix(cmp.Or(call.Name, call.Title), form[0])
			tool, ends := strings.CutSuffix(tool, form[1])
			return starts && ends && isTool(tool)
		})
	}
	return spelt(ownServer, isOwnTool) || slices.ContainsFunc(proxied, func(name string) bool { return spelt(proxyName(name), isWord) })
}

func isOwnTool(name string) bool {
	subject, _, _ := strings.Cut(name, "_")
	return isWord(name) && slices.Contains([]string{"notebook", "cells", "kernel"}, subject)
}

func isWord(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}
