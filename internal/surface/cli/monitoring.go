package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/monitoring"
	"github.com/nbkeel/nbkeel/internal/op"
)

// logged gives a command that lives long its log, and the flags for it.
func (c *CLI) logged(cmd *cobra.Command) *cobra.Command {
	format := cmd.Flags().String("log", "text", "the `FORMAT` of the log on standard error: text or json")
	level := cmd.Flags().String("log-level", "info", "the least `LEVEL` that is logged: debug, info, warn or error")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flush, err := monitoring.LogTo(c.Stderr, *format, *level)
		if err != nil {
			return err
		}
		defer flush()
		return run(cmd, args)
	}
	return cmd
}

// monitor reports on the caller's backend, and counts the end of ctx as the start of a drain. If it is
// given an address, it answers there until stop.
func (c *CLI) monitor(ctx context.Context, who op.Caller, address string, slots int) (m *monitoring.Monitor, stop func(), err error) {
	backend, err := c.Flows.BackendOf(ctx, &who, who.Root)
	if err != nil {
		return nil, nil, err
	}
	m = &monitoring.Monitor{Version: c.Version, Store: backend.Store, Draining: ctx.Done(), Slots: slots}
	if backend.Cluster != nil {
		m.Temporal = backend.Cluster.Ping
	}
	if address == "" {
		return m, func() {}, nil
	}
	listener, err := listen(ctx, address)
	if err != nil {
		return nil, nil, fault.From(err).Next("give the metrics a free address of this machine, as HOST:PORT")
	}
	slog.Info("serving probes and metrics", "url", "http://"+listener.Addr().String())
	return m, m.Serve(listener), nil
}
