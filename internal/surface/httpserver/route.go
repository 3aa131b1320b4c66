package httpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// A route is one row of the table from which requests are both answered and documented.
type route struct {
	method, path string
	summary      string
	op           *op.Op // its Right is what a caller needs; if it is nil, any role will do
	takes        []op.Field
	gives        []op.Field // nil if the answer is the operation's result
	streams      bool       // it sends events to a client that accepts them

	// One of these is set: the first returns JSON, and the second answers for itself.
	handle func(context.Context, *exchange) (any, error)
	serve  func(http.ResponseWriter, *exchange) error
}

// An exchange is a request that has been let in.
type exchange struct {
	*Visitor
	request *http.Request
	body    []byte
	events  func(op.Event) // nil unless the client follows the work
}

func (s *Server) ownRoutes() []route {
	document := sync.OnceValue(s.openAPI)
	return []route{
		{
			method: "GET", path: "/whoami", summary: "Say whose token this is, and what it may do", gives: fieldsOf[auth.Identity](),
			handle: func(_ context.Context, x *exchange) (any, error) { return x.Identity, nil },
		},
		{
			method: "GET", path: "/openapi.json", summary: "Describe this API",
			handle: func(context.Context, *exchange) (any, error) { return document(), nil },
		},
		s.forward("GET /anb.schema.json", mapping{op: "flow schema"}),
		{method: "GET", path: "/events", summary: "Follow the workspace's runs", op: s.Dispatcher.Registry.Get("flow runs"), streams: true, serve: followRuns},
		s.mcpRoute(),
	}
}

// operationRoutes also covers the operations that servers do not offer, so that the refusal can say why.
func (s *Server) operationRoutes() (routes []route) {
	for _, o := range s.Dispatcher.Registry.Listed() {
		routes = append(routes, route{
			method: "POST", path: "/ops/" + strings.ReplaceAll(o.Name, " ", "/"), summary: o.Summary, op: o, takes: op.Fields(o.Input), streams: true,
			handle: func(ctx context.Context, x *exchange) (any, error) {
				answer, err := x.doJSON(ctx, o, x.body)
				return answer.JSON(), err
			},
		})
	}
	return routes
}

func (x *exchange) doJSON(ctx context.Context, o *op.Op, text []byte) (op.Answer, error) {
	input := o.NewInput()
	if len(text) > 0 {
		if err := op.Decode(text, input); err != nil {
			return op.Answer{}, err
		}
	}
	return x.Do(ctx, o.Name, input, x.events)
}

// match returns the first route that fits, or else the methods that the path does have. ServeMux
// would refuse /notebooks/runs/{run} beside /notebooks/{id}/export, and would redirect, which clients don't follow.
func (s *Server) match(r *http.Request) (_ *route, others []string) {
	steps := strings.Split(strings.TrimSuffix(r.URL.EscapedPath(), "/"), "/")
	for i := range s.routes {
		route := &s.routes[i]
		if values, fits := route.fit(steps); fits && route.method != r.Method {
			others = append(others, route.method)
		} else if fits {
			for name, value := range values {
				r.SetPathValue(name, value)
			}
			return route, nil
		}
	}
	return nil, others
}

func (r *route) fit(steps []string) (values map[string]string, fits bool) {
	if strings.Count(r.path, "/")+1 != len(steps) {
		return nil, false
	}
	values = map[string]string{}
	for i, want := range strings.Split(r.path, "/") {
		if strings.HasPrefix(want, "{") && steps[i] != "" {
			values[strings.Trim(want, "{}")], _ = url.PathUnescape(steps[i])
		} else if want != steps[i] {
			return nil, false
		}
	}
	return values, true
}

func noRoute(w http.ResponseWriter, r *http.Request, others []string) {
	if others == nil {
		Fail(w, fault.New(fault.NotFound, "there is no route %.200q", r.URL.Path).Next("GET /openapi.json lists them"))
		return
	}
	w.Header().Set("Allow", strings.Join(others, ", "))
	Fail(w, fault.New(wrongMethod, "%.200q does not take %.20s", r.URL.Path, r.Method).Next("use %s", strings.Join(others, " or ")))
}

// admit reads no body before it knows that the visitor may use the route at all.
func (s *Server) admit(r *http.Request, route *route) (_ *exchange, err error) {
	x := &exchange{request: r}
	switch x.Visitor, err = s.Visit(r, Bearer(r)); {
	case err != nil:
	case route.op != nil:
		err = x.Allow(route.op, route.op.NewInput())
	case x.Role == "":
		err = auth.NoToken(route.path)
	}
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge(large.Limit)
	} else if err != nil {
		return nil, fault.New(fault.Usage, "the request was cut off: %v", err).Next("send it again")
	}
	x.body, r.Body = bytes.TrimSpace(body), io.NopCloser(bytes.NewReader(body))
	return x, nil
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, route *route) {
	x, err := s.admit(r, route)
	switch {
	case err != nil:
	case route.serve != nil:
		err = route.serve(w, x)
	case route.streams && strings.Contains(r.Header.Get("Accept"), eventStream):
		s.followWork(w, x, route)
	default:
		s.once(r.Context(), x, route).send(w)
	}
	if err != nil {
		Fail(w, err)
	}
}
