package cli

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/read"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/mcpserver"
)

// isCompleting reports whether a shell asks what may come next. No other command pays for the answers.
func isCompleting(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// offerCompletions tells a command, and those under it, what their arguments and flags can be.
func (c *CLI) offerCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		c.offerCompletions(sub)
	}
	var positional []op.Field
	flags := map[string]cobra.CompletionFunc{}
	if o := c.Dispatcher.Registry.Get(strings.TrimPrefix(cmd.CommandPath(), "nbkeel ")); o != nil {
		for _, f := range op.Fields(o.Input) {
			if f.Tag.Get("arg") != "" {
				positional = append(positional, f)
			} else if f.Choices() != nil || isCell(f) {
				flags[flagName(f)] = c.completion(f)
			}
		}
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch last := len(positional) - 1; {
		case last >= 0 && (len(args) <= last || isList(positional[last])):
			return c.completion(positional[min(len(args), last)])(cmd, args, typed)
		case len(args) == 0 && strings.Contains(cmd.Use, "NB"):
			return filesEnding("ipynb")(cmd, args, typed)
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flags[flag.Name] == nil {
			flags[flag.Name] = flagCompletion(flag)
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, flags[flag.Name])
	})
}

func isCell(f op.Field) bool {
	return f.Type == reflect.TypeFor[op.CellRef]() || f.Type == reflect.TypeFor[[]op.CellRef]()
}

func (c *CLI) completion(f op.Field) cobra.CompletionFunc {
	switch arg := f.Tag.Get("arg"); {
	case f.Choices() != nil:
		return oneOf(f.Choices()...)
	case isCell(f):
		return c.cells
	case arg == "FILE|ID":
		return filesEnding("anb")
	case arg == "EDITS.json":
		return filesEnding("json")
	case arg == "A" || arg == "B" || f.Type == reflect.TypeFor[op.Path]() || f.Type == reflect.TypeFor[[]op.Path]():
		return filesEnding("ipynb")
	}
	return cobra.NoFileCompletions
}

// flagCompletion goes by the word that stands for a flag's value in the help.
func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	switch value, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "tools":
		return oneOf(mcpserver.Notebooks, mcpserver.Flows, mcpserver.Notebooks+","+mcpserver.Flows)
	case flag.Name == "log":
		return oneOf("text", "json")
	case flag.Name == "log-level":
		return oneOf("debug", "info", "warn", "error")
	case value == "FOLDER":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case value == "FILE" || flag.Name == "python":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func filesEnding(extension string) cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{extension}, cobra.ShellCompDirectiveFilterFileExt)
}

// cells offers those of the notebook that is the first argument, in its order, each with its first line.
func (c *CLI) cells(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	who, err := c.caller()
	if err != nil || len(args) == 0 {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
	defer cancel()
	answer, err := c.Dispatcher.Do(ctx, c.Dispatcher.Request("read", &read.Input{Path: op.Path(args[0])}, who))
	outline, ok := answer.Result.(*read.Reading)
	if err != nil || !ok {
		return nil, directive
	}
	for _, cell := range outline.Cells {
		name := cell.ID
		if textview.Word(name) != name || strings.HasPrefix(name, "-") { // a shell must not be handed what it would read as more than a word
			name = fmt.Sprint(cell.Index)
		}
		if strings.HasPrefix(name, typed) && !slices.Contains(args[1:], name) {
			offers = append(offers, fmt.Sprintf("%s\t%d: %s", name, cell.Index, strings.Join(strings.Fields(textview.Visible(cell.Summary)), " ")))
		}
	}
	return offers, directive
}
