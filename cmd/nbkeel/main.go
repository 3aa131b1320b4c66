// Command nbkeel reads, edits, runs and verifies Jupyter notebooks, for agents and people.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	_ "github.com/nbkeel/nbkeel/internal/base/gcpace"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/remote"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/setup"
	"github.com/nbkeel/nbkeel/internal/flow/cells"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/serverdisk"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/internal/surface/cli"
	"github.com/nbkeel/nbkeel/internal/surface/mcpserver"
)

// release is the version of the wheel and the sdist too, which pyproject.toml reads from this line.
var release = "0.1.0"

func main() {
	if len(os.Args) == 2 && os.Args[1] == sandbox.Argument {
		os.Exit(sandbox.Supervise())
	}
	if len(os.Args) == 3 && os.Args[1] == setup.HookArgument {
		setup.Hook(os.Args[2], os.Stdin, os.Stdout)
		return
	}
	os.Exit(start(os.Args[1:]))
}

func start(args []string) int {
	// The first signal asks the work to stop and keep what it has; a second one ends the program.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A closed pipe must not end a run. Ignoring the signal would be handed down to kernels.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	secret.LearnOverrides(os.Environ())
	if self, err := os.Executable(); err == nil {
		_ = os.Setenv(interpreter.ProgramVariable, self)
	}
	dispatcher := &op.Dispatcher{Log: audit.Recorder{}, Python: interpreter.NamedPython}
	server := &daemon.Server{Version: version(), Dispatcher: dispatcher, Pool: &run.Pool{}}
	service := &flows.Service{Remote: remote.For, Executor: &cells.Executor{Dispatcher: dispatcher, Version: version()}}
	defer service.Close()
	chatService := &chats.Service{Dispatcher: dispatcher, Version: version()}
	defer chatService.Close()
	dispatcher.Account, dispatcher.Registry = service.Account, registry(server, service, chatService)
	defer serverdisk.CloseAll()
	if slices.Equal(args, []string{daemon.ServeArgument}) {
		return statusOf(server.Serve(ctx))
	}
	defer room.LeaveAll()
	service.Executor.Aliases = mcpserver.Aliases(dispatcher.Registry)
	dispatcher.Approve = approval.For(dispatcher)
	dispatcher.Daemon = daemon.Client{Version: server.Version, Registry: dispatcher.Registry}.Do
	if len(args) == 2 && args[0] == flows.DriveArgument {
		return statusOf(service.DriveHere(ctx, args[1]))
	}
	command := cli.CLI{
		Dispatcher: dispatcher, Flows: service,
		Version: version(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	return command.Run(ctx, args)
}

// statusOf ends a process that works in the background.
func statusOf(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s+%.8s", release, setting.Value)
			}
		}
	}
	return release
}
