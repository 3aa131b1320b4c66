package persona

import (
	"context"
	"io"

	"github.com/nbkeel/nbkeel/internal/agent/builtin"
	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// startBuiltin runs the built-in persona behind pipes, so that it is an agent like any other.
func startBuiltin(p Persona, caller *op.Caller) (*process, error) {
	ws, err := workspace.Find(caller.Root)
	if err != nil {
		return nil, err
	}
	agents, err := ws.Agents()
	if err != nil {
		return nil, err
	}
	m, err := p.OpenModel(agents, caller)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	input, in := io.Pipe()
	out, output := io.Pipe()
	proc := &process{in: in, out: out, kill: cancel, ended: make(chan struct{})}
	go func() {
		defer cancel()
		proc.err = builtin.Serve(ctx, m, p.System, input, output)
		_, _ = input.Close(), output.Close()
		close(proc.ended)
	}()
	return proc, nil
}

// OpenModel finds the model of a built-in persona, with the persona's own variables over the caller's.
func (p Persona) OpenModel(agents *workspace.Agents, caller *op.Caller) (*model.Model, error) {
	env, err := environment(p.Env, caller)
	if err != nil {
		return nil, err
	}
	m, err := model.Open(agents, p.Model, (&op.Caller{Env: env}).Getenv)
	if err != nil {
		return nil, err
	}
	return m.PaidBy(caller.Budget.Account()), nil
}
