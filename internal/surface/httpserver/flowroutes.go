package httpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// flowRoutes is the Agent Notebook API, which calls a flow a notebook. The first route that fits is taken.
func (s *Server) flowRoutes() []route {
	const budgets = " budget budget_tokens"
	type set = map[string]any
	gate := s.forward("POST /notebooks/runs/{run}/gate/{cell}",
		mapping{op: "flow gate", path: "run_id cell", takes: "action data note hash", set: set{"detach": true}, under: "run", adapt: adaptGate})
	gate.takes = append(gate.takes, fieldsOf[gateBody]()...)
	return slices.Concat([]route{
		s.forward("GET /notebooks", mapping{op: "flow list", takes: "limit workspace status"}),
		s.forward("POST /notebooks/plan", mapping{op: "flow plan", takes: "prompt agent effort context", under: "notebook", adapt: adaptPlan}),
		s.forward("GET /notebooks/runs", mapping{op: "flow runs", takes: "status at_gate limit"}),
		s.forward("GET /notebooks/runs/{run}", mapping{op: "flow status", path: "run_id"}),
		s.forward("GET /notebooks/runs/{run}/cells/{cell}/output", mapping{op: "flow trace", path: "run_id cell"}),
		{method: "GET", path: "/notebooks/runs/{run}/events", summary: "Follow a run",
			op: s.Dispatcher.Registry.Get("flow events"), streams: true, serve: followRun},
		gate,
		s.forward("POST /notebooks/runs/{run}/cancel", mapping{op: "flow cancel", path: "run_id", set: set{"detach": true}, under: "run"}),
		s.forward("POST /notebooks/runs/{run}/resume", mapping{op: "flow resume", path: "run_id", takes: budgets, set: set{"detach": true}, under: "run"}),
		s.forward("POST /notebooks/runs/{run}/replay",
			mapping{op: "flow replay", path: "run_id", takes: "variables prompts models rerun source" + budgets, set: set{"detach": true}, under: "run"}),
		s.forward("POST /notebooks/runs/{run}/baseline", mapping{op: "flow baseline", path: "run_id"}),
		s.forward("GET /notebooks/runs/{run}/diff", mapping{
			op: "flow diff", path: "a", takes: "max_cost_rise", summary: "Compare a run with its flow's baseline",
		}),
		s.forward("GET /notebooks/runs/{run}/diff/{other}", mapping{op: "flow diff", path: "a b", takes: "max_cost_rise"}),
		s.forward("GET /notebooks/{id}", mapping{op: "flow get", path: "flow"}),
		s.forward("DELETE /notebooks/{id}", mapping{op: "flow delete", path: "id"}),
		s.forward("POST /notebooks/{id}/execute", mapping{
			op: "flow run", path: "flow", takes: "variables mode" + budgets, set: set{"detach": true}, under: "run", summary: "Start a run, and answer at once",
		}),
		s.forward("POST /notebooks/{id}/revise", mapping{op: "flow revise", path: "flow", takes: "change agent context", under: "notebook", adapt: adaptPlan}),
		s.forward("GET /notebooks/{id}/runs", mapping{op: "flow runs", path: "flow", takes: "status at_gate limit"}),
		s.forward("GET /notebooks/{id}/estimate", mapping{op: "flow estimate", path: "flow", takes: "variables"}),
		s.forward("GET /notebooks/{id}/export", mapping{op: "flow export", path: "flow", takes: "run", only: "notebook"}),
		s.forward("POST /notebooks/{id}/review", mapping{
			op: "flow review", path: "flow", takes: "note if_rev hash", set: set{"action": "submit"}, summary: "Ask for a flow's review",
		}),
		s.forward("POST /notebooks/{id}/review/approve", mapping{
			op: "flow review", path: "flow", takes: "note if_rev hash", set: set{"action": "approve"}, summary: "Approve a flow",
		}),
		s.forward("POST /notebooks/{id}/review/changes", mapping{
			op: "flow review", path: "flow", takes: "note if_rev hash", set: set{"action": "changes"}, summary: "Send a flow back",
		}),
	}, s.editingRoutes())
}

// A mapping says how a route is one call of an operation.
type mapping struct {
	op      string
	summary string         // if the operation's own won't do
	path    string         // the fields of the input that the path's values go into, in order
	takes   string         // those that may come in the body, or for a GET in the query; anything else there is ignored
	set     map[string]any // those that the route fixes
	adapt   func(given object)
	under   string // the key under which the answer has the result
	only    string // the key of the result that is the whole answer
}

func fieldsOf[T any]() []op.Field { return op.Fields(reflect.TypeFor[T]()) }

func (s *Server) forward(pattern string, m mapping) route {
	r := route{op: s.Dispatcher.Registry.Get(m.op)}
	r.method, r.path, _ = strings.Cut(pattern, " ")
	r.summary = cmp.Or(m.summary, r.op.Summary)
	r.takes = slices.DeleteFunc(op.Fields(r.op.Input), func(f op.Field) bool { return !slices.Contains(strings.Fields(m.takes), f.Key) })
	if m.under != "" {
		r.gives = append(fieldsOf[envelope](), op.Field{Key: m.under, StructField: reflect.StructField{Type: reflect.TypeOf(r.op.NewResult())}})
	} else if m.only != "" {
		r.gives = []op.Field{}
	}
	r.handle = func(ctx context.Context, x *exchange) (any, error) {
		input, err := m.input(x, &r)
		if err != nil {
			return nil, err
		}
		answer, err := x.doJSON(ctx, r.op, flow.Encode(input))
		if err != nil {
			return nil, err
		}
		return m.shape(x, r.op, answer), nil
	}
	return r
}

func (m mapping) input(x *exchange, r *route) (object, error) {
	given, err := x.given(r.takes)
	if err != nil {
		return nil, err
	}
	if m.adapt != nil {
		m.adapt(given)
	}
	input := given.only(r.takes)
	for i, key := range strings.Fields(m.path) {
		value, err := x.pathValue(wildcards(r.path)[i])
		if err != nil {
			return nil, err
		}
		input[key] = flow.Encode(value)
	}
	for key, value := range m.set {
		input[key] = flow.Encode(value)
	}
	return input, nil
}

func wildcards(path string) (names []string) {
	for step := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(step, "{") {
			names = append(names, strings.Trim(step, "{}"))
		}
	}
	return names
}

// pathValue lets only an ID stand for a flow, where the operations would also take the name of a file.
func (x *exchange) pathValue(name string) (string, error) {
	value := x.request.PathValue(name)
	if name == "id" && (!strings.HasPrefix(value, "nb_") || strings.ContainsAny(value, `./\`)) {
		return "", fault.New(fault.NotFound, "there is no flow %.100q", value).Next("GET /notebooks lists those of this workspace")
	}
	return value, nil
}

// given returns the fields of the body, or for a GET those of the query. Null is the same as none.
func (x *exchange) given(fields []op.Field) (object, error) {
	given := object{}
	if x.request.Method == "GET" {
		for _, f := range fields {
			if text := x.request.URL.Query().Get(f.Key); f.Type.Kind() != reflect.String && json.Valid([]byte(text)) {
				given[f.Key] = json.RawMessage(text)
			} else if text != "" {
				given[f.Key] = flow.Encode(text)
			}
		}
	} else if len(x.body) > 0 && string(x.body) != "null" {
		if err := op.Decode(x.body, &given); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return given, nil
}

func (o object) only(fields []op.Field) object {
	kept := object{}
	for _, f := range fields {
		if o[f.Key] != nil {
			kept[f.Key] = o[f.Key]
		}
	}
	return kept
}

// adaptPlan takes a context of any shape, for the planner to read as text.
func adaptPlan(given object) {
	if given["context"] != nil {
		given["context"] = flow.Encode(flow.Text(flow.Value(given["context"])))
	}
}

type gateBody struct {
	InputData any `json:"input_data,omitempty" help:"with approve or edit: the value to go on with, in place of the one that the gate shows"`
}

// adaptGate reads an approval that comes with a value as an edit. Clients send {} for no value.
func adaptGate(given object) {
	value, action := given["input_data"], flow.Value(given["action"])
	delete(given, "input_data")
	if value != nil && (action == "edit" || action == "approve" && string(flow.Encode(value)) != "{}") {
		given["action"], given["data"] = flow.Encode("edit"), value
	}
}

// An envelope is what an answer has at its top, as that is all that some clients keep of a long one.
type envelope struct {
	Success bool            `json:"success"`
	Flow    json.RawMessage `json:"notebook_id,omitempty"`
	Run     json.RawMessage `json:"run_id,omitempty"`
	Status  json.RawMessage `json:"status,omitempty"`
}

func (m mapping) shape(x *exchange, o *op.Op, answer op.Answer) any {
	result := objectOf(answer.JSON())
	switch {
	case reflect.TypeOf(answer.Result) != reflect.TypeOf(o.NewResult()): // an agent's call waits for a person
		result["success"] = flow.Encode(false)
		return result
	case m.only != "":
		return result[m.only]
	}
	switch answer.Result.(type) {
	case *flows.Notebook, *flows.Planned: // clients expect these, though a file may leave them out
		whole := object{"notebook_id": result["id"], "description": flow.Encode(""), "tags": flow.Encode([]string{})}
		maps.Copy(whole, result)
		result = whole
	}
	if m.under != "" {
		top := objectOf(envelope{true, result["notebook_id"], result["run_id"], result["status"]})
		top[m.under] = flow.Encode(result)
		return top
	}
	if x.request.Method != "GET" {
		result["success"] = flow.Encode(true)
	}
	return result
}
