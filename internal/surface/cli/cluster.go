package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/devcluster"
	"github.com/nbkeel/nbkeel/internal/op"
)

func (c *CLI) clusterCommand() *cobra.Command {
	o := devcluster.Options{Ready: c.announceTrial, Tell: func(news string) { _, _ = fmt.Fprintln(c.Stderr, news) }}
	cmd := &cobra.Command{
		Use: "trial", Short: "Start Postgres, Temporal, workers and a server on this machine, until Ctrl-C", Args: cobra.NoArgs,
		Example: "  nbkeel cluster trial\n  nbkeel cluster trial --workers 4 --data /tmp/trial",
		RunE: func(cmd *cobra.Command, _ []string) error {
			who, err := c.callerIn(".")
			if err != nil {
				return err
			}
			o.Root = who.Root
			return devcluster.Run(cmd.Context(), o)
		},
	}
	cmd.Flags().IntVar(&o.Workers, "workers", 2, "start `N` workers")
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:8642", "the server's `ADDR` on loopback; port 0 takes a free one")
	cmd.Flags().StringVar(&o.Data, "data", "", "the `FOLDER` for data and logs (default: one that is kept for this workspace)")
	group := groupCommand("cluster", &op.Group{Topic: op.Serving, Summary: "Try flows on Postgres, Temporal and workers"})
	group.AddCommand(cmd)
	return group
}

func (c *CLI) announceTrial(r devcluster.Running) {
	if c.json {
		_ = c.printJSON(r)
		return
	}
	_, _ = fmt.Fprintf(c.Stdout, `The trial is at %[1]s, with %[2]d workers. Ctrl-C stops it.

To sign in there, and to send flow commands to it:
  export NBKEEL_URL=%[1]s NBKEEL_TOKEN=%[3]s
To add a worker or a server:
  export %[4]s='%[5]s' %[6]s=%[7]s
`, r.URL, len(r.Workers), r.Token, workspace.PostgresVariable, r.Postgres, workspace.TemporalVariable, r.Temporal)
}
