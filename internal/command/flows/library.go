package flows

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

const listed = 50

// ListInput is the input of flow list.
type ListInput struct {
	Workspace string `json:"workspace,omitempty" help:"the workspace on a server; it can only be the token's own"`
	Status    string `json:"status,omitempty" enum:"draft,in_review,approved,changes_requested" help:"only flows at this stage of review"`
	Limit     int    `json:"limit,omitempty" help:"how many at most (default: 50)"`
	Files     bool   `json:"files,omitempty" help:"also the .anb files under the working folder that have not been stored"`
}

// A List is stored flows.
type List struct {
	Notebooks []store.Flow `json:"notebooks"`
	Total     int          `json:"total"`
	Unstored  []string     `json:"unstored,omitempty"`
}

func (s *Service) listOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow list", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "List the stored flows",
		Examples: "nbkeel flow list --status in_review",
	},
		func(at *backendCall, ctx context.Context, in *ListInput) (_ *List, err error) {
			if in.Workspace != "" && in.Workspace != at.tenant {
				return nil, fault.New(fault.Refused, "you are in the workspace %q, not %q", at.tenant, in.Workspace).
					Next("leave workspace out, or use a token for that one")
			}
			flows, total, err := at.flows(ctx, in.Status, cmp.Or(max(in.Limit, 0), listed))
			list := &List{Notebooks: append([]store.Flow{}, flows...), Total: total}
			if in.Files && err == nil {
				list.Unstored, err = at.unstored(ctx)
			}
			return list, err
		})
}

// flows lists them with the status that their files leave them, which the store does not know.
func (at *backendCall) flows(ctx context.Context, status string, limit int) (flows []store.Flow, total int, err error) {
	sifted := status == store.Draft || status == store.Approved
	if sifted {
		flows, _, err = at.Store.Flows(ctx, at.tenant, "", math.MaxInt32)
	} else {
		flows, total, err = at.Store.Flows(ctx, at.tenant, status, limit)
	}
	for i, f := range flows {
		if f.Status != store.Approved || f.File == "" {
			continue
		}
		if whole, err := at.find(ctx, Ref{Flow: f.ID}); err == nil {
			flows[i] = at.besideItsFile(whole).Flow
		}
	}
	if sifted {
		flows = slices.DeleteFunc(flows, func(f store.Flow) bool { return f.Status != status })
		flows, total = flows[:min(len(flows), limit)], len(flows)
	}
	return flows, total, err
}

func (at *backendCall) unstored(ctx context.Context) (names []string, err error) {
	paths, err := at.call.Files(nil, ".anb")
	for _, path := range paths {
		if _, err := at.Store.FlowOfFile(ctx, at.tenant, at.inside(workspace.Resolve(path))); fault.Is(err, fault.NotFound) {
			names = append(names, at.call.Name(path))
		} else if err != nil {
			return nil, err
		}
	}
	return names, err
}

// Render implements op.Result.
func (l *List) Render(p *textview.Page) {
	for _, f := range l.Notebooks {
		p.Text(strings.TrimSpace(textview.Visible(fmt.Sprintf("%s  %-17s %-24s %s", f.ID, f.Status, f.Name, f.File))))
	}
	for _, name := range l.Unstored {
		p.Line("not stored: %s", textview.Visible(name))
	}
	if l.Total+len(l.Unstored) == 0 {
		p.Text("no flows; make one with flow plan, or run an .anb file")
	} else if l.Total > len(l.Notebooks) {
		p.Line("and %d more", l.Total-len(l.Notebooks))
	}
}

func (s *Service) getOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow get", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "Show a flow, or with a run's ID the one that it ran",
		Help:     "What it prints is an .anb file.",
		Examples: "nbkeel flow get nb_4kq7zt2mwxab > prices.anb",
	},
		func(at *backendCall, ctx context.Context, in *Ref) (*Notebook, error) {
			if in.Source == "" && isID(in.Flow, "run_") {
				return at.flowOfRun(ctx, in.Flow)
			}
			f, err := at.find(ctx, *in)
			if err != nil {
				return nil, err
			}
			if in.Source == "" {
				f = at.besideItsFile(f)
			}
			return f.notebook(), nil
		})
}

func (at *backendCall) flowOfRun(ctx context.Context, id string) (*Notebook, error) {
	j, err := at.read(ctx, id)
	if err != nil {
		return nil, err
	}
	f := found{store.Flow{ID: j.Head.Flow, Status: "deleted"}, j.Graph}
	if stored, err := at.Store.Flow(ctx, at.tenant, f.ID); err == nil {
		f.Flow = *stored
	}
	f.Name = j.Head.Name
	return f.notebook(), at.notDenied(f)
}

// SaveInput is the input of flow save.
type SaveInput struct {
	Ref
	ID    string `json:"id,omitempty" help:"the stored flow that it replaces (default: the one from the same file, or a new one)"`
	IfRev int    `json:"if_rev,omitempty" help:"with id: only if the stored flow is still at this revision"`
}

func (s *Service) saveOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow save", Group: flowGroup, Effect: op.Write, Right: op.RightWrite, OnlyInStore: true,
		Summary:  "Store a flow without running it",
		Examples: "nbkeel flow save prices.anb",
	},
		func(at *backendCall, ctx context.Context, in *SaveInput) (*Notebook, error) {
			f, err := at.find(ctx, in.Ref)
			if err == nil && in.ID == "" {
				f, err = at.put(ctx, f)
			} else if err == nil {
				f, err = at.replace(ctx, in, f)
			}
			if err != nil {
				return nil, err
			}
			return f.notebook(), nil
		})
}

func (at *backendCall) replace(ctx context.Context, in *SaveInput, f found) (found, error) {
	stored, err := at.Store.ChangeFlow(ctx, at.tenant, in.ID, func(old *store.Flow) error {
		var before flow.Flow
		_ = flow.Decode([]byte(old.Definition), &before)
		old.Name, old.Definition = f.Name, f.Definition
		return cmp.Or(checkRev(old, in.IfRev), at.notDenied(found{Flow: *old}), at.withinBudget(f.graph.Budget, before.Budget),
			refuseSecrets("the flow", f.Definition))
	})
	if err != nil {
		return f, err
	}
	return found{*stored, f.graph}, nil
}

func checkRev(f *store.Flow, rev int) error {
	if rev != 0 && rev != f.Rev {
		return fault.New(fault.Conflict, "the flow has changed: it is at revision %d, not %d", f.Rev, rev).Next("read it again")
	}
	return nil
}

// DeleteInput is the input of flow delete.
type DeleteInput struct {
	ID string `json:"id" arg:"ID" help:"the stored flow"`
}

func (s *Service) deleteOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow delete", Group: flowGroup, Effect: op.Write, Right: op.RightWrite, OnlyInStore: true,
		Summary:  "Remove a stored flow; its runs and its file stay",
		Examples: "nbkeel flow delete nb_4kq7zt2mwxab",
	},
		func(at *backendCall, ctx context.Context, in *DeleteInput) (*Notebook, error) {
			f, err := at.find(ctx, Ref{Flow: in.ID})
			if err != nil {
				return nil, err
			}
			f.Status = "deleted"
			return f.notebook(), at.Store.DeleteFlow(ctx, at.tenant, in.ID)
		})
}

func (s *Service) checkOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow check", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "Check a flow, and that its models, tools and services are set up",
		Examples: "nbkeel flow check prices.anb",
	}, func(at *backendCall, ctx context.Context, in *Ref) (*op.Message, error) {
		f, err := at.find(ctx, *in)
		if err != nil {
			return nil, err
		}
		message := textview.Visible(f.Name) + " is ready to run: " + textview.Count(len(f.graph.Nodes), "cell")
		return &op.Message{Message: message}, at.Executor.Check(at.actor(f.Name, at.setupFor(f)), f.graph)
	})
}

// A Schema is the JSON Schema of .anb.
type Schema map[string]any

// Render implements op.Result.
func (s *Schema) Render(p *textview.Page) {
	text, _ := json.MarshalIndent(s, "", "  ")
	p.Text(string(text))
}

func schemaOp() *op.Op {
	return op.Define(op.Spec{
		Name: "flow schema", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "Print the JSON Schema of .anb files",
		Examples: "nbkeel flow schema > anb.schema.json",
	},
		func(context.Context, *op.Call, *struct{}) (*Schema, error) { return new(Schema(flow.Schema())), nil })
}
