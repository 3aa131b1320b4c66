package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/mcpserver"
)

// referenceCommand prints docs/reference.md, from the same definitions as the help and the tools' schemas.
func (c *CLI) referenceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "reference", GroupID: string(op.Plumbing), Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var page reference
			page.paragraph("# Reference")
			page.paragraph("`make docs` writes this page from the program's own definitions. Every command also takes these flags:")
			page.flags(cmd.Root().PersistentFlags())
			for _, topic := range op.Topics() {
				page.paragraph("## " + string(topic))
				for _, sub := range cmd.Root().Commands() {
					if sub.GroupID == string(topic) {
						page.command(sub)
					}
				}
			}
			page.paragraph("## MCP tools")
			page.paragraph("Arguments in bold are required.")
			for _, tool := range mcpserver.Catalogue(c.Dispatcher.Registry) {
				page.tool(tool)
			}
			_, err := io.WriteString(c.Stdout, strings.TrimSuffix(page.String(), "\n"))
			return err
		},
	}
}

type reference struct{ strings.Builder }

func (r *reference) paragraph(text string) { r.WriteString(text + "\n\n") }

func (r *reference) command(cmd *cobra.Command) {
	if cmd.Hidden || cmd.Name() == "help" || cmd.Name() == "completion" {
		return
	}
	if cmd.HasSubCommands() {
		for _, sub := range cmd.Commands() {
			r.command(sub)
		}
		return
	}
	r.paragraph("### " + strings.TrimPrefix(cmd.CommandPath(), "nbkeel "))
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	r.paragraph("`" + strings.TrimSuffix(cmd.UseLine(), " [flags]") + "`: " + prose(about))
	r.flags(cmd.LocalNonPersistentFlags())
}

func (r *reference) flags(set *pflag.FlagSet) {
	var items []string
	set.VisitAll(func(flag *pflag.Flag) {
		value, help := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			help += " (default: " + flag.DefValue + ")"
		}
		if !flag.Hidden {
			items = append(items, "- `"+name+"`: "+prose(help))
		}
	})
	if len(items) > 0 {
		r.paragraph(strings.Join(items, "\n"))
	}
}

func (r *reference) tool(tool mcpserver.Listed) {
	r.paragraph("### " + tool.Name)
	r.paragraph(prose(tool.Description))
	var items []string
	for _, argument := range tool.Arguments {
		name := "`" + argument.Name + "`"
		if argument.Required {
			name = "**" + name + "**"
		}
		items = append(items, strings.TrimSuffix(fmt.Sprintf("- %s (%s): %s", name, argument.Type, prose(argument.Help)), ": "))
	}
	r.paragraph(strings.Join(items, "\n"))
}

// prose makes help one paragraph of Markdown.
func prose(help string) string {
	return strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`).Replace(strings.Join(strings.Fields(help), " "))
}
