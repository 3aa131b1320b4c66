package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/cli/demo"
)

type demoStep struct {
	Command string `json:"command"`
	Status  int    `json:"status"`
	Output  string `json:"output"`
}

func (c *CLI) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", GroupID: string(op.Starting), Short: "Edit, run and verify an example notebook on a real kernel",
		Args: cobra.NoArgs, Example: "  nbkeel demo",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := demo.Unpack()
			if err == nil {
				err = os.Chdir(dir)
			}
			if err != nil {
				return fault.New(fault.IO, "can't make the demo's folder: %v", err).Next("check that the temporary folder can be written")
			}
			defer c.play(context.WithoutCancel(cmd.Context()), []string{"kernel", "stop", demo.Notebook}, false)
			var played []demoStep
			for _, step := range demo.Steps() {
				if !c.json {
					write(c.Stdout, "\n# "+step.Why+"\n")
				}
				result := c.play(cmd.Context(), step.Args, !c.json)
				if played = append(played, result); result.Status != step.Status {
					return fault.New(fault.Kernel, "the demo stopped at `%s`, which exited with %d", result.Command, result.Status).
						Next("%s", strings.TrimSpace("fix what it reports, and try again\n"+result.Output))
				}
			}
			if c.json {
				return c.printJSON(map[string]any{"folder": dir, "steps": played})
			}
			write(c.Stdout, fmt.Sprintf("\nThe notebook is in %s, to try more on.\n", dir))
			return nil
		},
	}
}

// play runs a command as if it were typed, and shows its output or returns it.
func (c *CLI) play(ctx context.Context, args []string, show bool) demoStep {
	command := "nbkeel"
	for _, arg := range args {
		command += " " + textview.Word(arg)
	}
	var output bytes.Buffer
	inner := &CLI{Dispatcher: c.Dispatcher, Stdout: &output, Stderr: &output}
	if show {
		write(c.Stdout, "$ "+command+"\n")
		inner.Stdout, inner.Stderr = c.Stdout, c.Stdout
	}
	status := inner.Run(ctx, args)
	return demoStep{command, status, output.String()}
}
