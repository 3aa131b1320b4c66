// Package cli is the command line: a command for each operation in the registry, and the one place
// where results and errors become text and exit statuses.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// The exit statuses.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitRefused = 3
	exitWaiting = 4
)

// A CLI runs one command line.
type CLI struct {
	Dispatcher     *op.Dispatcher
	Flows          *flows.Service // whose store and runs a server takes on
	Version        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	server, token string // from the flags

	json   bool
	begun  bool // the command line was understood
	status int
}

// Run runs the command and returns its exit status.
func (c *CLI) Run(ctx context.Context, args []string) int {
	root := c.root(args)
	if root.SetArgs(joinParameters(args)); isCompleting(args) {
		c.offerCompletions(root)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || errors.Is(err, syscall.EPIPE) { // a reader such as head has seen enough
		return c.status
	}
	failure := fault.From(err)
	if !c.begun && failure.Code == fault.Internal { // cobra's own, from before the flags were all read
		failure = fault.New(fault.Usage, "%s", strings.TrimSpace(err.Error())).Next("see %s --help", cmd.CommandPath())
		c.json = slices.Contains(args, "--json")
	}
	if c.json {
		_ = c.printJSON(map[string]any{"error": failure})
	}
	_, _ = fmt.Fprintln(c.Stderr, "nbkeel: "+failure.Text())
	return exitFor(failure.Code)
}

func exitFor(code fault.Code) int {
	switch code {
	case fault.Conflict, fault.Refused, auth.Unauthenticated:
		return exitRefused
	case fault.Waiting:
		return exitWaiting
	case fault.Internal, fault.Interrupted, fault.Died, fault.Unavailable:
		return exitFailed
	}
	return exitUsage
}

// needed leaves out the other operations when the command line begins with one, as making all their
// flags would be a tenth of a short command's time.
func (c *CLI) needed(args []string) op.Registry {
	for n := 1; n <= min(len(args), 2); n++ {
		if o := c.Dispatcher.Registry.Get(strings.Join(args[:n], " ")); o != nil && !o.Unlisted {
			return op.Registry{o}
		}
	}
	return c.Dispatcher.Registry.Listed()
}

func (c *CLI) root(args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "nbkeel", Version: c.Version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { c.begun = true },
		Long: "nbkeel reads, edits, runs and verifies Jupyter notebooks, for agents and people.\n\n" +
			"CELL is a cell's id, or its index from 0. The exit status is 0 when done, 1 when a cell failed or\n" +
			"a check found something, 2 for bad input, 3 for a conflict or refusal, and 4 while a job goes on.",
		Example: "  nbkeel demo\n  nbkeel read sales.ipynb\n  nbkeel edit sales.ipynb 3 --old 0.1 --new 0.2\n  nbkeel run sales.ipynb\n" +
			"  nbkeel verify sales.ipynb",
	}
	root.SetOut(c.Stdout)
	root.SetErr(c.Stderr)
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	root.PersistentFlags().StringVar(&c.server, "server", "",
		"the `URL` of a Jupyter server that has the notebook open or is to run it, or off; a local one is found without it")
	root.PersistentFlags().StringVar(&c.token, "token", "", "that server's `TOKEN`; "+jupyterlab.TokenVariable+" keeps it out of the list of processes")
	groups := map[string]*cobra.Command{}
	commands := []*cobra.Command{c.demoCommand(), c.chatCommand()}
	for _, o := range c.needed(args) {
		group, _, nested := strings.Cut(o.Name, " ")
		if !nested {
			commands = append(commands, c.command(o))
			continue
		}
		if groups[group] == nil {
			groups[group] = groupCommand(group, o.Group)
			commands = append(commands, groups[group])
		}
		groups[group].AddCommand(c.command(o))
	}
	addByTopic(root, append(commands, c.uiCommand(), c.mcpCommand(), c.editorCommand(),
		c.serveCommand(), c.workerCommand(), c.clusterCommand(), c.referenceCommand()))
	return root
}

// addByTopic keeps the commands' order within each topic.
func addByTopic(root *cobra.Command, commands []*cobra.Command) {
	for _, topic := range op.Topics() {
		root.AddGroup(&cobra.Group{ID: string(topic), Title: string(topic) + ":"})
	}
	root.AddCommand(commands...)
	root.SetHelpCommandGroupID(string(op.Starting))
	root.SetCompletionCommandGroupID(string(op.Starting))
}

func groupCommand(name string, group *op.Group) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: group.Summary, GroupID: string(group.Topic),
		RunE: func(cmd *cobra.Command, args []string) error {
			var verbs []string
			for _, sub := range cmd.Commands() {
				verbs = append(verbs, sub.Name())
			}
			return fault.New(fault.Usage, "%q is not a command", strings.Join(append([]string{name}, args...), " ")).
				Next("follow %s with one of: %s", name, strings.Join(verbs, ", "))
		},
	}
}

func (c *CLI) caller() (op.Caller, error) {
	dir, err := os.Getwd()
	if err != nil {
		return op.Caller{}, fault.New(fault.IO, "the working folder can't be found: %v", err).Next("change to a folder that exists")
	}
	env := os.Environ()
	if c.server != "" {
		env = append(env, jupyterlab.ServerVariable+"="+c.server)
	}
	if c.token != "" {
		env = append(env, jupyterlab.TokenVariable+"="+c.token)
	}
	// Getwd may give a path through a symbolic link, from which ".." would lead somewhere else.
	who := op.Caller{Dir: workspace.Resolve(dir), Env: env}
	who.Identify()
	return who, nil
}

// callerIn is the caller, kept inside a folder.
func (c *CLI) callerIn(root string) (op.Caller, error) {
	who, err := c.caller()
	if err != nil {
		return who, err
	}
	confined, err := who.Resolve(op.Path(root)) // a persona can't widen its own
	if err != nil {
		return who, err
	}
	who.Dir, who.Root = string(confined), string(confined)
	if info, err := os.Stat(who.Root); err != nil || !info.IsDir() {
		return who, fault.New(fault.NotFound, "%s is not a folder", root).Next("give --root the folder that holds the notebooks")
	}
	return who, nil
}

// do dispatches one operation and prints what comes of it.
func (c *CLI) do(ctx context.Context, o *op.Op, input any) (err error) {
	request := op.Request{Op: o, Input: input}
	if request.Caller, err = c.caller(); err != nil {
		return err
	}
	stream := newStream(c.Stdout, c.Stderr)
	if !c.json {
		if skimmer, is := input.(op.Skimmer); is {
			skimmer.Skim()
		}
		request.Events = stream.event
	}
	answer, err := c.Dispatcher.Do(ctx, request)
	if stream.finish(); err != nil {
		return err
	}
	c.status = [...]int{op.Done: exitDone, op.Failed: exitFailed, op.Refused: exitRefused, op.Waiting: exitWaiting}[op.OutcomeOf(answer.Result)]
	if c.json {
		return c.printJSON(answer.JSON())
	}
	if noted, ok := answer.Result.(interface{ DropNotes([]string) }); ok {
		noted.DropNotes(stream.told)
	}
	page, err := request.Render(answer, stream.shown)
	if err != nil {
		return err
	}
	if err := page.Print(c.Stdout, c.Stderr); err != nil {
		return err
	}
	if choice := c.chooses(ctx, answer.Result); choice != "" {
		input.(op.Choosing).Choose(answer.Result, choice)
	} else if c.agrees(ctx, answer.Result) {
		input.(interface{ Agree() }).Agree()
	} else {
		return nil
	}
	return c.do(ctx, o, input)
}

// agrees puts a result's question to the person at the terminal, if there is a question and a person.
func (c *CLI) agrees(ctx context.Context, result op.Result) bool {
	asking, ok := result.(op.Question)
	if !ok || asking.Asks() == "" || !isTerminal(c.Stdin) || !isTerminal(c.Stderr) {
		return false
	}
	answer := c.ask(ctx, asking.Asks()+" [y/N] ")
	return answer == "y" || answer == "yes"
}

func (c *CLI) printJSON(value any) error {
	encoder := json.NewEncoder(c.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
