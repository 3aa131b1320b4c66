package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/op"
)

const chatHelp = `  @NAME TEXT        switch to another persona, who is told the story so far
  @file:PATH        attach a file; put "quotes" round a path with spaces
  @cell:CELL        attach a cell with its outputs, or NB#CELL from another notebook
  \                 at the end of a line, go on in the next
  /help  /quit      Ctrl-C stops a turn, and Ctrl-D leaves
`

type chatFlags struct {
	chats.Input
	message      string
	files, cells []string
	watch        bool
	budget       int
}

func (c *CLI) chatCommand() *cobra.Command {
	var f chatFlags
	cmd := &cobra.Command{
		Use: "chat [NB]", GroupID: string(op.Overseeing), Short: "Talk to an agent, whose writes and runs wait for your approval", Args: cobra.MaximumNArgs(1),
		Long: "Talk to an agent, whose writes and runs wait for your approval.\n\nEach line is a message. With no terminal, or with --json, " +
			"answer the agent's requests with nbkeel approvals. In a message:\n\n" + chatHelp,
		Example: "  nbkeel chat sales.ipynb --persona claude\n  nbkeel chat sales.ipynb --model ollama:qwen3 -m 'Why is @cell:3 stale?'\n" +
			"  nbkeel chat --resume --watch",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.HasSuffix(args[0], ".chat") && f.File == "" {
				f.File = op.Path(args[0])
			} else if len(args) > 0 {
				f.Notebook = op.Path(args[0])
			}
			if f.message == "-" {
				text, err := c.readText("-")
				if f.message = string(text); err != nil {
					return err
				}
			}
			switch {
			case cmd.Flags().Changed("message") && strings.TrimSpace(f.message) == "":
				return fault.New(fault.Usage, "the message is empty").Next("give -m some text")
			case f.budget < 1 || cmd.Flags().Changed("budget") && !f.watch:
				return fault.New(fault.Usage, "--budget is the number of turns that --watch may take").Next("give --watch, and a budget of at least 1")
			}
			person, err := c.caller()
			if err != nil {
				return err
			}
			return c.chat(context.WithoutCancel(cmd.Context()), f, person)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Persona, "persona", "", "the `NAME` of a persona from the settings, or claude, codex, gemini, copilot, goose, kiro or opencode")
	flags.StringVar(&f.Model, "model", "", "use the built-in persona, on this `PROVIDER:MODEL`")
	flags.StringVarP(&f.message, "message", "m", "", "take one turn with this `TEXT`, or with all of standard input if it is -")
	flags.StringArrayVar(&f.files, "attach", nil, "attach this `FILE` to the first message")
	flags.StringArrayVar(&f.cells, "cell", nil, "attach this `CELL` to the first message")
	flags.BoolVar(&f.Resume, "resume", false, "go on with the latest chat, or the latest about NB")
	flags.StringVar((*string)(&f.File), "file", "", "keep the chat in this .chat `FILE`, and go on with it if it is there")
	flags.BoolVar(&f.watch, "watch", false, "have the persona propose a cell for each new finding of the data checks")
	flags.IntVar(&f.budget, "budget", 3, "let --watch take at most `N` turns")
	return cmd
}
