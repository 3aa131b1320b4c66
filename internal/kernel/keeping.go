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

// AsTrial makes an execution a part of the trial that BeginTrial has begun. It is called before Run.
func (e *Execution) AsTrial() { e.tellProbe(probe.TrialKey, true) }

// BeginTrial takes some kept executions back, and has the probe copy what the trial's own may change, up to room bytes.
// Nothing has changed if it returns a refusal.
func (k *Kernel) BeginTrial(ctx context.Context, back []string, room int64) (refusal string, err error) {
	err = k.Ask(context.WithoutCancel(ctx), "begin_trial", map[string]any{"back": back, "room": room}, &refusal)
	return refusal, err
}

// EndTrial puts the kernel back as it was before BeginTrial, or says what did not go back.
func (k *Kernel) EndTrial(ctx context.Context) (spoilt string, err error) {
	err = k.Ask(context.WithoutCancel(ctx), "end_trial", struct{}{}, &spoilt)
	return spoilt, err
}
