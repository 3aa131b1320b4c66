// Package sandbox runs a program that is not trusted: in a folder of its own, seeing only what it is
// given, within limits, and never for longer than the process that started it.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// Argument is the program's only one when main must call Supervise and do nothing else.
const Argument = "__sandbox"

// A Job is a script and all that it may have. Its paths are absolute.
type Job struct {
	Program string // the interpreter, which is given the script's file
	Name    string // of that file
	Code    string
	Env     []string // beside HOME, TMPDIR, PWD and PYTHONPATH
	// Runtime is what the interpreter needs to read beside the system's files.
	Runtime []string
	// Hidden folders look empty, but for the Runtime and Grants in them, even inside a system folder or a grant.
	Hidden  []string
	Grants  []Grant
	Network bool
	Memory  int64 // in bytes, of all its processes together, and again of its own files
	// Folder is set by Run where the script can have no file system of its own. It holds the script and its own folders.
	Folder string

	MaxOutput int    `json:"-"`
	Stdin     []byte `json:"-"`
}

// A Grant lets a script use a file or folder.
type Grant struct {
	Path  string // with no symbolic link in it
	Alias string // where it is also found, from the script's folder. With "." the script starts in it
	Write bool
}

// A Limit is a bound at which a script is stopped.
type Limit string

// The limits.
const (
	Memory    Limit = "memory"
	Processes Limit = "processes"
	Output    Limit = "output"
)

// MaxProcesses is how many processes a script may have at once.
const MaxProcesses = 256

const logSize = 16 << 10

// A Result is how a script ended.
type Result struct {
	Failure  string // such as "exit status 3"; "" is success
	Exceeded Limit
	Stdout   []byte `json:"-"`
	Stderr   []byte `json:"-"` // only its end
	Unread   bool   `json:"-"` // no byte of Stdin was read
}

// attend runs a command on the job's input until it ends, or until ctx or too much output has it stopped.
func attend(ctx context.Context, job Job, cmd *exec.Cmd, stop func()) (Result, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer stdin.Close()
	go func() {
		_, _ = feed.Write(job.Stdin)
		_ = feed.Close()
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout, stderr := &head{room: job.MaxOutput, full: cancel}, &tail{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, stderr, 2*time.Second
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	defer context.AfterFunc(ctx, stop)()
	var result Result
	if exit, failed := errors.AsType[*exec.ExitError](cmd.Wait()); failed {
		result.Failure = exit.Error()
	}
	if stdout.room < 0 {
		result.Exceeded = Output
	}
	left, _ := io.ReadAll(stdin)
	result.Stdout, result.Stderr, result.Unread = stdout.text, stderr.text, bytes.Equal(left, job.Stdin)
	return result, nil
}

// A head keeps what is written until there is no room, and then says so.
type head struct {
	text []byte
	room int
	full func()
}

func (h *head) Write(p []byte) (int, error) {
	if h.room -= len(p); h.room < 0 {
		h.full()
	} else {
		h.text = append(h.text, p...)
	}
	return len(p), nil
}

// A tail keeps the last lines that were written. It drops a line whole, as a part of a secret would not be redacted.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.text = append(t.text, p...); len(t.text) > logSize {
		t.text = t.text[len(t.text)-logSize:]
		if _, rest, _ := bytes.Cut(t.text, []byte("\n")); len(rest) > 0 {
			t.text = rest
		}
	}
	return len(p), nil
}
