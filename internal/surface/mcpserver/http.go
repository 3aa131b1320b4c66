package mcpserver

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	sessionless   = "2026-07-28" // the first version of MCP that has no sessions
)

// Handler serves all the tools over streamable HTTP. Whoever mounts it checks each request's token, Host,
// Origin and size; identify then gives that request's caller, and the check of what they may do.
//
// It keeps no sessions, so any copy of a server can take any request. A session's ID grants nothing: it
// only tells apart one token's agents, each of which has its own memory of what it has read.
func Handler(dispatcher *op.Dispatcher, version string, identify func(*http.Request) (op.Caller, func(*op.Op) error)) http.Handler {
	streamable := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		caller, permit := identify(r)
		caller.Agent = cmp.Or(caller.Agent, "mcp:"+cmp.Or(caller.Person, "public"))
		caller.Client = strings.Join([]string{caller.Tenant.Name, caller.Person, r.Header.Get(sessionHeader)}, "\n")
		return newServer(dispatcher.Registry, version, []string{Notebooks, Flows}, func(*mcp.CallToolRequest) client {
			return client{dispatcher: dispatcher, caller: caller, permit: permit}
		})
	}, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, PropagateRequestCancellation: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(sessionHeader) == "" && r.Header.Get(versionHeader) < sessionless {
			w.Header().Set(sessionHeader, rand.Text())
		}
		streamable.ServeHTTP(w, r)
	})
}
