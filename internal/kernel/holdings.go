package kernel

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/proctree"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A Holding is something outside a kernel that its process holds. A fork would share it or lack it,
// and the kernel's end would drop it.
type Holding struct {
	Kind string `json:"kind"` // file, lock, mapping, device, socket, pipe, thread, worker, job, or ended for a child that has
	Name string `json:"name"` // a path, for the first four
}

func (h Holding) String() string {
	switch name := filepath.Base(h.Name); h.Kind {
	case "file":
		return name + " open for writing"
	case "lock":
		return "a lock on " + name
	case "mapping":
		return "a mapping of " + name
	case "device":
		return h.Name + " open"
	case "socket":
		return "an open connection"
	case "pipe":
		return "an open pipe"
	case "thread":
		return "a running thread (" + h.Name + ")"
	case "worker":
		return "worker processes"
	case "job":
		return "a running child process (" + h.Name + ")"
	}
	return "a child process that it has not waited for (" + h.Name + ")"
}

// Holdings are all that a kernel was seen to hold.
type Holdings struct {
	Held     []Holding `json:"held"`
	Complete bool      `json:"complete"` // it holds nothing else
}

// Only returns the holdings for which keep is true.
func (h Holdings) Only(keep func(Holding) bool) Holdings {
	h.Held = slices.DeleteFunc(slices.Clone(h.Held), func(held Holding) bool { return !keep(held) })
	return h
}

// Jobs returns the child processes that are at work of their own.
func (h Holdings) Jobs() Holdings {
	return h.Only(func(held Holding) bool { return held.Kind == "job" })
}

// String lists them, and is "" for none.
func (h Holdings) String() string {
	var texts []string
	for _, held := range h.Held {
		if text := held.String(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if len(texts) > 4 {
		return strings.Join(texts[:3], ", ") + " and " + textview.Count(len(texts)-3, "more thing")
	}
	return strings.Join(texts, ", ")
}

// Holdings looks at an idle kernel.
func (k *Kernel) Holdings(ctx context.Context) (h Holdings) {
	if k.Ended() {
		return Holdings{Complete: true}
	}
	children, listed := k.children()
	if k.HasProbe && k.Ask(context.WithoutCancel(ctx), "holdings", map[string]any{"children": children}, &h) == nil {
		h.Complete = h.Complete && listed
		return h
	}
	for _, child := range children {
		if !child.Ended {
			h.Held = append(h.Held, Holding{"job", fmt.Sprintf("%s, pid %d", child.Name, child.PID)})
		}
	}
	return h
}

// children lists the processes that code in the kernel has started. A person's kernel may be on another machine.
func (k *Kernel) children() (started []proctree.Process, listed bool) {
	if k.guest != nil {
		return nil, false
	}
	started, err := proctree.StartedBy(k.PID())
	return slices.DeleteFunc(started, func(p proctree.Process) bool {
		return slices.ContainsFunc(k.helpers, func(own proctree.Process) bool { return own.PID == p.PID })
	}), err == nil
}

// A Restraint says which outside effects of a kernel's code are stopped before they happen.
type Restraint string

// The restraints.
const (
	NoEffect       Restraint = "all"
	NoEffectOfHeld Restraint = "objects" // none through the objects that its variables hold now
	AnyEffect      Restraint = "none"
)

// Restrain holds from now on, for the effects that the probe can see.
func (k *Kernel) Restrain(ctx context.Context, r Restraint) error {
	if !k.Tracking {
		return nil
	}
	return k.Ask(ctx, "restrain", map[string]any{"what": r}, new(any))
}
