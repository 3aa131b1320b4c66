package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/mcpserver"
)

func (c *CLI) mcpCommand() *cobra.Command {
	var root, proxy string
	var tools []string
	cmd := &cobra.Command{
		Use: "mcp", GroupID: string(op.Starting), Short: "Serve the notebook tools to an agent, over MCP on standard input and output", Args: cobra.NoArgs,
		Long: "Serve the notebook tools to an agent, over MCP on standard input and output.\n\n" +
			"nbkeel setup puts this command in the settings of Claude Code, Codex and others.",
		Example: "  nbkeel mcp --root ~/analysis\n  nbkeel mcp --tools notebooks,flows",
		RunE: func(cmd *cobra.Command, _ []string) error {
			who, err := c.caller()
			if root == workspace.NearestRoot {
				root = cmp.Or(who.Root, workspace.RootOf(who.Dir))
			}
			if root != workspace.HostsRoot || who.Root != "" || proxy != "" {
				who, err = c.callerIn(strings.TrimPrefix(root, workspace.HostsRoot))
			}
			if err != nil {
				return err
			}
			for _, set := range tools {
				if set != mcpserver.Notebooks && set != mcpserver.Flows {
					return fault.New(fault.Usage, "there is no set of tools called %q", set).Next("use --tools notebooks, flows or notebooks,flows")
				}
			}
			if proxy != "" {
				return persona.Proxy(cmd.Context(), who, proxy, c.Version)
			}
			return mcpserver.Serve(cmd.Context(), c.Dispatcher, who, c.Version, tools...)
		},
	}
	cmd.Flags().StringVar(&root, "root", ".",
		"the `FOLDER` that every path must stay inside; @workspace is the nearest workspace, and @host the folder that the host has open")
	cmd.Flags().StringSliceVar(&tools, "tools", []string{mcpserver.Notebooks}, "the sets of tools to serve: notebooks, flows or both")
	cmd.Flags().StringVar(&proxy, "proxy", "", "serve the tools of the MCP server with this `NAME` in the settings instead, under the approval rules")
	return cmd
}
