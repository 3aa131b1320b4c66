package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
)

// probe takes the sandbox for working only if a script can write its own folder in it, and can't read another file.
var probe = sync.OnceValue(func() error {
	outside, err := os.CreateTemp("", "nbkeel-outside-")
	if err != nil {
		return err
	}
	defer os.Remove(outside.Name())
	_ = outside.Close()
	result, err := Run(context.Background(), Job{
		Program: "/bin/sh", Name: "trial", Code: `: > own && ! /bin/cat "$OUTSIDE"`, Env: []string{"OUTSIDE=" + outside.Name()}, MaxOutput: 1 << 10,
	})
	if err == nil && result.Failure != "" {
		err = errors.New(string(result.Stderr) + result.Failure)
	}
	if err != nil {
		return fmt.Errorf("sandbox-exec does not confine a trial script: %w", err)
	}
	return nil
})

// Available returns why this machine has no sandbox, or nil.
func Available() error { return probe() }

// Weakness says what this machine's sandbox lacks of the whole one.
func Weakness() string { return "macOS's bounds neither memory nor the number of processes" }

// Run runs a job in the system's sandbox. The error is the sandbox's own: how the script ended is in the result.
func Run(ctx context.Context, job Job) (Result, error) {
	if err := job.makeFolder(); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(job.Folder)
	return runInFolder(ctx, job, append(seatbelt(job), job.Program, job.script())...)
}

// Supervise fails, as this sandbox has no supervisor.
func Supervise() int { return 1 }
