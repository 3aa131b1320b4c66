package run

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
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
