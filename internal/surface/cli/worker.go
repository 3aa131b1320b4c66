package cli

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow/cluster"
	"github.com/nbkeel/nbkeel/internal/op"
)

func (c *CLI) workerCommand() *cobra.Command {
	var root, address string
	var options cluster.WorkerOptions
	cmd := &cobra.Command{
		Use: "worker", GroupID: string(op.Serving), Short: "Run the cells of a cluster's flows", Args: cobra.NoArgs,
		Example: "  nbkeel worker --root /srv/analytics --slots 16",
		RunE: func(cmd *cobra.Command, _ []string) error {
			who, err := c.callerIn(root)
			if err != nil {
				return err
			}
			if options.Slots < 1 || options.Drain < 0 {
				return fault.New(fault.Usage, "a worker needs a slot, and a drain that is not below 0").Next("give --slots a number from 1")
			}
			_, stop, err := c.monitor(cmd.Context(), who, address, options.Slots)
			if err != nil {
				return err
			}
			defer stop()
			options.Begun = func() { slog.Info("taking work", "root", who.Root, "slots", options.Slots) }
			return c.Flows.Work(cmd.Context(), who, options)
		},
	}
	cmd.Flags().StringVar(&root, "root", ".", "the `FOLDER` with this machine's copy of the workspace")
	cmd.Flags().IntVar(&options.Slots, "slots", 8, "run at most `N` cells at once")
	cmd.Flags().DurationVar(&options.Drain, "drain", 5*time.Minute, "after SIGTERM, let cells go on for this `TIME` before they are handed to another worker")
	cmd.Flags().StringVar(&address, "listen", "", "answer /metrics, /healthz and /readyz on this `ADDR`, with no token")
	return c.logged(cmd)
}
