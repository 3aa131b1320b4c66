package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// offerPrompt lets an operation that needs a secret ask for it.
func (c *CLI) offerPrompt(ctx context.Context, input any) {
	if in, ok := input.(interface {
		PromptWith(func(string) (string, error))
	}); ok {
		in.PromptWith(func(question string) (string, error) { return c.readSecret(ctx, question) })
	}
}

// readSecret reads a line without showing it or, from a pipe or a file, all but a final line end.
func (c *CLI) readSecret(ctx context.Context, question string) (string, error) {
	read := func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(c.Stdin, secret.MaxSize+int64(len("\r\n"))+1))
	}
	if isTerminal(c.Stdin) {
		fd := int(c.Stdin.(*os.File).Fd())
		if state, err := term.GetState(fd); err == nil {
			defer func() { _ = term.Restore(fd, state) }() // an interrupt leaves the echo off
		}
		write(c.Stderr, question)
		defer write(c.Stderr, "\n")
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", fault.New(fault.Interrupted, "it was interrupted").Next("nothing was stored")
	case err := <-done:
		if err != nil && !errors.Is(err, io.EOF) {
			return "", fault.New(fault.IO, "standard input can't be read: %v", err).Next("type the value, or send it through a pipe")
		}
	}
	if line, ended := strings.CutSuffix(string(text), "\n"); ended {
		return strings.TrimSuffix(line, "\r"), nil
	}
	return string(text), nil
}
