package httpserver

import (
	"context"
	"net/http"

	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
	"github.com/nbkeel/nbkeel/internal/surface/mcpserver"
)

type visitorKey struct{}

// mcpRoute needs a token even where reading is public, as every call of a tool is recorded.
func (s *Server) mcpRoute() route {
	tools := mcpserver.Handler(s.Dispatcher, s.Version, func(r *http.Request) (op.Caller, func(*op.Op) error) {
		v := r.Context().Value(visitorKey{}).(*Visitor)
		return v.Caller, func(o *op.Op) error { return v.Allow(o, nil) }
	})
	return route{method: "POST", path: "/mcp", summary: "The tools, over MCP's streamable HTTP", serve: func(w http.ResponseWriter, x *exchange) error {
		if x.Token == "" {
			return auth.NoToken("MCP")
		}
		ctx, done := x.While(x.request.Context())
		defer done()
		tools.ServeHTTP(w, x.request.WithContext(context.WithValue(ctx, visitorKey{}, x.Visitor)))
		return nil
	}}
}
