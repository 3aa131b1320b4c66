package persona

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// UserServers returns the user's MCP servers by name: Jupyter AI's, and over them those in the settings.
func UserServers(agents *workspace.Agents) (map[string]workspace.Server, error) {
	type pair struct{ Name, Value string }
	var jupyter struct {
		Servers []struct {
			Name, Command, URL string
			Args               []string
			Env, Headers       []pair
		} `json:"mcp_servers"`
	}
	if err := json.Unmarshal(agents.JupyterServers, &jupyter); err != nil && len(agents.JupyterServers) > 0 {
		return nil, fault.New(fault.BadSettings, "%s: %v", workspace.JupyterServersFile, err).Next("correct the file")
	}
	table := func(pairs []pair) map[string]string {
		values := map[string]string{}
		for _, p := range pairs {
			values[p.Name] = p.Value
		}
		return values
	}
	servers := map[string]workspace.Server{}
	for _, s := range jupyter.Servers {
		server := workspace.Server{URL: s.URL, Env: table(s.Env), Headers: table(s.Headers)}
		if s.Command != "" {
			server.Command = append([]string{s.Command}, s.Args...)
		}
		servers[s.Name] = server
	}
	delete(servers, workspace.OwnServer)
	maps.Copy(servers, agents.Servers)
	for name, server := range servers {
		if name == "" || (len(server.Command) == 0) == (server.URL == "") {
			return nil, fault.New(fault.BadSettings, "the MCP server %q needs a name, and either a command or a url", name).Next("correct its settings")
		}
	}
	return servers, nil
}

// environment returns a program's environment: its own settings, over the caller's. Who the agent is stays as it is.
func environment(settings map[string]string, caller *op.Caller) ([]string, error) {
	values, err := secret.Fill(settings, caller.Getenv)
	return withValues(slices.Clone(caller.Env), values), err
}

// holdsCredential reports whether an entry of the environment is one of nbkeel's own that can give a credential away.
func holdsCredential(entry string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
	return strings.HasPrefix(name, secret.OverridePrefix) || slices.Contains([]string{secret.HandoverVariable, tokenVariable, workspace.PostgresVariable}, name)
}

func withValues(env []string, values map[string]string) []string {
	for name, value := range values {
		if !op.Identifies(name) && name != "NBKEEL_HOME" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func dial(ctx context.Context, caller *op.Caller, name string, self *mcp.Implementation) (*mcp.ClientSession, error) {
	ws, err := workspace.Find(caller.Root)
	if err != nil {
		return nil, err
	}
	agents, err := ws.Agents()
	if err != nil {
		return nil, err
	}
	servers, err := UserServers(agents)
	if err != nil {
		return nil, err
	}
	server, ok := servers[name]
	if !ok {
		return nil, fault.New(fault.NotFound, "there is no MCP server %s", name).
			Next("add [mcp_servers.%s] to the settings; a workspace's need nbkeel trust", name)
	}
	transport, err := transportTo(server, caller)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	session, err := mcp.NewClient(self, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, fault.New(fault.IO, "the MCP server %s does not answer: %s", name, secret.Redact(err.Error())).Next("check its settings")
	}
	return session, nil
}

func transportTo(server workspace.Server, caller *op.Caller) (_ mcp.Transport, err error) {
	if server.URL != "" {
		values, err := secret.Fill(server.Headers, caller.Getenv)
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the headers are for this address alone
		return &mcp.StreamableClientTransport{
			Endpoint: server.URL, DisableStandaloneSSE: true, HTTPClient: &http.Client{Transport: headers(values), CheckRedirect: stay},
		}, err
	}
	cmd := exec.Command(server.Command[0], server.Command[1:]...)
	cmd.Dir, cmd.Stderr = caller.Root, os.Stderr
	values, err := secret.Fill(server.Env, caller.Getenv)
	cmd.Env = withValues(slices.DeleteFunc(slices.Clone(caller.Env), holdsCredential), values)
	return &mcp.CommandTransport{Command: cmd}, err
}

// headers adds itself to each request.
type headers map[string]string

func (h headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range h {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}
