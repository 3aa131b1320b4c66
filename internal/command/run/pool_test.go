package run

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/op"
)

func TestSeizeEndsWithItsContext(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	p, file := &Pool{}, filepath.Join(t.TempDir(), "a.ipynb")
	held, holder, err := p.take(t.Context(), file, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer holder.end()
	ctx, cancel := context.WithCancel(t.Context())
	context.AfterFunc(held, cancel) // the holder is asked to let go, and does not
	if _, _, err := p.interruptAndTake(ctx, file); !errors.Is(err, context.Canceled) {
		t.Errorf("seize gave %v", err)
	}
}

func TestOnlyTheDaemonJoinsAPersonsKernel(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	p, ref := &Pool{}, document.Ref{Path: filepath.Join(t.TempDir(), "a.ipynb")}
	attempt := p.joinSoon(&op.Call{}, ref, &jupyterlab.Open{KernelID: "k"})
	if <-attempt.done; !fault.Is(attempt.err, fault.Conflict) {
		t.Errorf("joining gave %v", attempt.err)
	}
}
