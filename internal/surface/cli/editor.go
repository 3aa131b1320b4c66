package cli

import (
	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/editorserver"
)

func (c *CLI) editorCommand() *cobra.Command {
	var root string
	command := &cobra.Command{
		Use: "editor", GroupID: string(op.Plumbing), Args: cobra.NoArgs,
		Short:   "Serve an editor's extension, over JSON-RPC on standard input and output",
		Long:    "Serve an editor's extension, over JSON-RPC on standard input and output.\n\nThe extensions for VS Code and JupyterLab start it.",
		Example: "  nbkeel editor",
		RunE: func(cmd *cobra.Command, _ []string) error {
			who, err := c.caller()
			if err != nil {
				return err
			}
			if who.Agent != "" {
				return fault.New(fault.Refused, "an editor acts for a person, and %s names an agent", op.AgentVariable).
					Next("start the editor without that variable")
			}
			return editorserver.Serve(cmd.Context(), c.Dispatcher, who, root, c.Stdin, c.Stdout)
		},
	}
	command.Flags().StringVar(&root, "root", "", "a Jupyter server's root, from which the extension names files")
	return command
}
