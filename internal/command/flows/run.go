package flows

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/cells"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Assignments are values by name. On the command line each is NAME=VALUE.
type Assignments map[string]any

// UnmarshalText adds one.
func (a *Assignments) UnmarshalText(text []byte) error {
	name, value, ok := strings.Cut(string(text), "=")
	if !ok || name == "" {
		return fmt.Errorf("%q is not NAME=VALUE", text)
	}
	if *a == nil {
		*a = Assignments{}
	}
	(*a)[name] = value
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Assignments) UnmarshalJSON(text []byte) error {
	return flow.Decode(text, (*map[string]any)(a))
}

// Budgeting is embedded in the input of an operation that may set a run's budget.
type Budgeting struct {
	Budget       *float64 `json:"budget,omitempty" help:"the most that the run may spend, in US dollars"`
	BudgetTokens *int     `json:"budget_tokens,omitempty" help:"the most tokens that it may use"`
}

func (b Budgeting) over(usual flow.Budget) (flow.Budget, error) {
	if b.Budget != nil && !(*b.Budget >= 0 && *b.Budget < 1e15) || b.BudgetTokens != nil && *b.BudgetTokens < 0 {
		return usual, fault.New(fault.Usage, "a budget must be a number, not below 0").Next("give another, or none for the flow's own")
	}
	return flow.Budget{USD: cmp.Or(b.Budget, usual.USD), Tokens: cmp.Or(b.BudgetTokens, usual.Tokens)}, nil
}

// RunInput is the input of flow run.
type RunInput struct {
	Ref
	Variables Assignments `json:"variables,omitempty" flag:"var" help:"set a variable, as NAME=VALUE"`
	Mode      string      `json:"mode,omitempty" enum:"sequential,parallel" help:"whether cells that don't depend on each other run at once (default: the flow's)"`
	New       bool        `json:"new,omitempty" help:"start a new run even if one like it was cut off"`
	Budgeting
	Detaching
}

func (s *Service) runOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow run", Group: flowGroup, Effect: op.Execute, Right: op.RightExecute, OnlyInStore: true,
		Summary: "Run a flow until it ends or waits at a gate",
		Help: "If the flow's last run had the same text and variables and was cut off, as by Ctrl-C or a crash, that run goes on.\n" +
			"The exit status is 0 when it completes, 1 when it fails and 4 while it waits.",
		Examples: "nbkeel flow run prices.anb --var limit=50\nnbkeel flow run nb_4kq7zt2mwxab --mode parallel --detach",
	}, (*backendCall).run)
}

func (at *backendCall) run(ctx context.Context, in *RunInput) (*Run, error) {
	if in.Source == "" && isID(in.Flow, "run_") && len(in.Variables) == 0 && in.Mode == "" {
		return at.resume(ctx, &ResumeInput{RunRef{in.Flow}, in.Budgeting, in.Detaching})
	}
	run, err := at.begin(ctx, in)
	if err != nil {
		return nil, err
	}
	return at.drive(ctx, run.Head, in.Detaching)
}

// begin stores a run, and does not drive it.
func (at *backendCall) begin(ctx context.Context, in *RunInput) (*store.Run, error) {
	f, err := at.keep(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	setup := at.setupFor(f)
	setup.Start.Mode = cmp.Or(in.Mode, setup.Start.Mode)
	if setup.Start.Budget, err = in.over(f.graph.Budget); err != nil {
		return nil, err
	}
	if err := at.withinBudget(setup.Start.Budget, f.graph.Budget); err != nil {
		return nil, err
	}
	if setup.Start.Variables, err = at.bind(f.graph, in.Variables); err != nil {
		return nil, err
	}
	if err := at.admit(f, setup); err != nil {
		return nil, err
	}
	run, err := at.earlierAttempt(ctx, f, setup)
	if run == nil && err == nil {
		run, err = at.cutOff(ctx, f, setup, in.New)
	}
	if run == nil && err == nil {
		run, err = at.Store.AddRun(ctx, store.Head{Flow: f.ID, Name: f.Name, Workspace: at.tenant, CreatedBy: at.call.Who()}, setup)
	}
	return run, err
}

func (at *backendCall) bind(graph *flow.Graph, given map[string]any) (map[string]any, error) {
	if len(given) > 0 && len(graph.Variables) == 0 {
		at.call.Warn("the flow declares no variables, so only its scripts can read those given")
	}
	return graph.Bind(given)
}

func (at *backendCall) setupFor(f found) store.Setup {
	dir := at.call.Dir
	if folder := filepath.Dir(at.absolute(f.File)); f.File != "" && isFolder(folder) && at.call.Reaches(folder) {
		dir = folder
	}
	confined := cmp.Or(at.call.Root, at.ws.Root)
	if !workspace.Contains(confined, dir) {
		confined = workspace.RootOf(dir)
	}
	depth, _ := strconv.Atoi(at.call.Getenv(DepthVariable))
	return store.Setup{
		Definition: []byte(f.Definition), Dir: at.inside(dir), Confined: at.inside(confined), Served: at.served(),
		Agent: at.call.Agent, Persona: at.call.Persona, For: at.call.For, Depth: depth, Cell: at.call.FlowCell.ID,
		Start: scheduler.Start{
			Mode: cmp.Or(f.graph.Spec.Mode, flow.Sequential), LoopTurns: at.ws.Limits.LoopTurns, OutputMiB: at.ws.Limits.OutputMiB, Payer: at.call.Budget.Payer,
		},
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// admit refuses a run that should not begin.
func (at *backendCall) admit(f found, setup store.Setup) error {
	switch {
	case f.Status == store.InReview:
		return fault.New(fault.Refused, "%s waits for its review", f.Name).Next("a person approves it with: nbkeel flow review %s approve", f.ID)
	case f.Status == store.ChangesRequested:
		return fault.New(fault.Refused, "%s was sent back by %s: %s", f.Name, f.ReviewedBy, cmp.Or(f.ReviewNote, "they gave no reason")).
			Next("have the planner change it: nbkeel flow revise %[1]s\nor change it yourself, and ask again: nbkeel flow review %[1]s submit", nameOf(f.Flow))
	case setup.Depth > at.ws.Limits.Delegation:
		return fault.New(fault.Refused, "this run would be inside %d others, and the limit is %d", setup.Depth, at.ws.Limits.Delegation).
			Next("check that the flow does not start itself, or raise limits.delegation in nbkeel.toml")
	}
	if err := refuseSecrets("a variable", string(flow.Encode(setup.Start.Variables))); err != nil {
		return err
	}
	return at.Executor.Check(at.actor(f.Name, setup), f.graph)
}

// refuseSecrets keeps credentials out of the store. Redacting one would change what the flow does.
func refuseSecrets(what, text string) error {
	if set := secret.Current(); set != nil && string(set.RedactJSON([]byte(text))) != text {
		return fault.New(fault.Refused, "%s holds the value of a credential, and would be stored with it", what).
			Next("name the credential instead: in a script's secrets, or in a service's headers in the settings")
	}
	return nil
}

// startedAs reports whether a run has this setup, whoever paid for it.
func (at *backendCall) startedAs(ctx context.Context, run string, setup store.Setup) (bool, error) {
	old, err := at.Store.Setup(ctx, run)
	old.Start.Payer = setup.Start.Payer
	return err == nil && bytes.Equal(flow.Encode(old), flow.Encode(setup)), err
}

// cutOff returns the flow's last run if that is this one, and nothing drives it.
func (at *backendCall) cutOff(ctx context.Context, f found, setup store.Setup, unwanted bool) (*store.Run, error) {
	if unwanted || at.call.FlowCell.ID != "" || at.runDriver != nil { // a server takes such runs up by itself
		return nil, nil
	}
	runs, err := at.Store.Runs(ctx, store.Filter{Flow: f.ID, Limit: 1})
	if err != nil || len(runs) == 0 || runs[0].ReplayOf != "" || !at.stalled(ctx, runs[0]) {
		return nil, err
	}
	if same, err := at.startedAs(ctx, runs[0].ID, setup); !same {
		return nil, err
	}
	j, err := engine.Read(ctx, at.Store, runs[0].Head)
	if err == nil {
		err = at.stillCurrent(ctx, j)
	}
	if err == nil {
		err = j.Record(ctx, func() ([]scheduler.Entry, error) { return at.funding(j, Budgeting{}), nil })
	}
	if err != nil {
		return nil, err
	}
	at.call.Warn(runs[0].ID + " was cut off, and goes on; --new starts afresh")
	return &runs[0], nil
}

// stillCurrent refuses to go on by itself with a run whose scripts read files that have changed since. To start
// afresh would repeat its effects, so that is the caller's choice too.
func (at *backendCall) stillCurrent(ctx context.Context, j *engine.Journal) (err error) {
	actor := at.actor(j.Head.Name, j.Setup)
	j.Evidence(func(path string, n *flow.Node, evidence string) {
		if err == nil && n.Type == flow.Script && cells.ReadsChanged(ctx, actor, flow.Settings[flow.ScriptConfig](n), evidence) {
			err = fault.New(fault.Conflict, "%s was cut off, and files that its cell %s read have changed since", j.Head.ID, path).
				Next("start afresh with --new, or keep what it has with: nbkeel flow resume %s", j.Head.ID)
		}
	})
	return err
}
