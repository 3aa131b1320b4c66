package kernel

import (
	"context"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/jupyter"
)

// KeepValues tells the probe how much it may keep of what executions replace or change, from this one on. Both
// figures are in bytes. It is called before Run.
func (e *Execution) KeepValues(budget, spareMemory int64) {
	e.tellProbe(probe.KeepKey, [2]int64{budget, spareMemory})
}

// ReleaseValues has the probe let go of all that it keeps, even while code is running.
func (k *Kernel) ReleaseValues() {
	_ = k.client.Send(jupyter.NewMessage(jupyter.Control, "nbkeel_release", map[string]any{}))
}

// A Rewind takes kept executions back and then redoes others, each by its probe.Kept.ID.
type Rewind struct {
	Back    []string `json:"back"` // the newest first
	Forward []string `json:"forward"`
	Dry     bool     `json:"dry"`
}

// Rewind changes nothing if it returns a refusal. After an error, some of the values may have been put back.
func (k *Kernel) Rewind(ctx context.Context, r Rewind) (e *Execution, refusal string, err error) {
	e, err = k.ask(context.WithoutCancel(ctx), "rewind", r, &refusal)
	return e, refusal, err
}
