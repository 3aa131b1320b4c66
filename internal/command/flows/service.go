// Package flows owns the operations on flows and their runs.
package flows

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/cells"
	"github.com/nbkeel/nbkeel/internal/op"
)

var flowGroup = &op.Group{Topic: op.Serving, Summary: "Plan, run, gate, replay and compare flows (.anb)"}

// DefaultTenant is the workspace, as tokens and the HTTP API name it, of a caller who has no token.
const DefaultTenant = "default"

// A Service does the operations, on each workspace's own store or on a server.
type Service struct {
	Executor *cells.Executor
	// Remote returns the server that the caller's environment names, or nil for the local store. A server has none.
	Remote func(*op.Call) (Client, error)

	mu        sync.Mutex
	backends  map[string]Backend // by the workspace's root
	runDriver *runDriver
}

// A Client has operations done by a server.
type Client interface {
	Do(ctx context.Context, operation string, input, result any) error
}

// Ops returns the operations.
func (s *Service) Ops() []*op.Op {
	return []*op.Op{
		s.planOp(), s.reviseOp(), s.listOp(), s.getOp(), s.saveOp(), s.deleteOp(), s.checkOp(), s.reviewOp(),
		s.estimateOp(), s.textOp(), s.rewriteOp(),
		s.runOp(), s.resumeOp(), s.runsOp(), s.statusOp(), s.traceOp(), s.eventsOp(), s.gateOp(), s.cancelOp(), s.baselineOp(), s.replayOp(),
		s.diffOp(), s.exportOp(),
		schemaOp(),
		s.pruneOp(), s.moveOp(),
	}
}

// A backendCall is where one call's flows are.
type backendCall struct {
	*Service
	Backend
	call   *op.Call
	spec   op.Spec
	ws     *workspace.Workspace
	tenant string
}

func (s *Service) backendCall(ctx context.Context, call *op.Call) (_ *backendCall, err error) {
	at := &backendCall{Service: s, call: call, tenant: cmp.Or(call.Tenant.Name, DefaultTenant)}
	if at.ws, err = workspace.Find(cmp.Or(call.Tenant.Under, call.Root, call.Dir)); err == nil {
		at.Backend, err = s.backend(ctx, &call.Caller, at.ws)
	}
	return at, err
}

// inside writes a path as the store keeps it, so that it holds on another machine with the same workspace.
func (at *backendCall) inside(path string) string {
	if rel, err := filepath.Rel(at.ws.Root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return path
}

func (at *backendCall) absolute(stored string) string {
	if filepath.IsAbs(stored) {
		return stored
	}
	return filepath.Join(at.ws.Root, filepath.FromSlash(stored))
}

// An operation's files are the caller's, wherever its store is. An input that is a loader reads them before
// the work, and one that is a keeper writes them after it.
type (
	loader interface {
		load(call *op.Call, remote bool) error
	}
	keeper[Out any] interface {
		keep(call *op.Call, result Out) error
	}
)

// define makes an operation that is done where the caller's store is.
func define[In any, Out op.Result](s *Service, spec op.Spec, handle func(*backendCall, context.Context, *In) (Out, error)) *op.Op {
	var o *op.Op
	o = op.Define(spec, func(ctx context.Context, call *op.Call, in *In) (result Out, err error) {
		var client Client
		if s.Remote != nil {
			client, err = s.Remote(call)
		}
		if l, ok := any(in).(loader); ok && err == nil {
			err = l.load(call, client != nil)
		}
		var at *backendCall
		switch {
		case err != nil:
		case client != nil && call.Budget.Payer != "" && spec.Effect == op.Execute:
			err = fault.New(fault.Refused, "a flow on another server can't be held to this run's budget").
				Next("unset NBKEEL_URL where the run is driven, or run it with no budget")
		case client != nil:
			result = o.NewResult().(Out)
			err = remotely(ctx, client, spec.Name, in, result)
		default:
			if at, err = s.backendCall(ctx, call); err == nil {
				at.spec = spec
				result, err = handle(at, ctx, in)
			}
		}
		if k, ok := any(in).(keeper[Out]); ok && err == nil {
			err = k.keep(call, result)
		}
		return result, err
	})
	return o
}
