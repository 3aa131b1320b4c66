package read

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
)

// HealthInput is the input of health.
type HealthInput struct {
	Paths    []op.Path   `json:"paths,omitempty" arg:"PATH" help:"notebooks and folders (default: this folder)"`
	Within   op.Duration `json:"within,omitempty" help:"read no more notebooks after this long, and list the rest as unchecked"`
	BelowMiB int         `json:"below_mib,omitempty" help:"leave larger notebooks unchecked"`
	op.Paging
}

// Health is the result of health.
type Health struct {
	Notebooks []NotebookHealth `json:"notebooks"`
}

// NotebookHealth is one notebook's counts, unless it is unchecked or can't be read.
type NotebookHealth struct {
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
	freshness.Counts
	Unchecked bool         `json:"unchecked,omitempty"`
	Error     *fault.Error `json:"error,omitempty"`
}

// A cachedHealth is a notebook's health for as long as its watch holds.
type cachedHealth struct {
	NotebookHealth
	watch *document.Watch
}

func healthOp() *op.Op {
	var checkups sync.Map // a server is asked again and again
	return op.Define(op.Spec{
		Name: "health", Topic: op.Reading, Effect: op.Read, Right: op.RightRead,
		Summary:  "Count each notebook's fresh, stale, unrun, unknown and failed cells",
		Examples: "nbkeel health\nnbkeel health reports/",
	}, func(ctx context.Context, call *op.Call, in *HealthInput) (*Health, error) {
		paths, err := call.Notebooks(in.Paths)
		result := &Health{Notebooks: make([]NotebookHealth, len(paths))}
		spent := time.Duration(0)
		for i, path := range paths {
			key, health := [2]string{call.Dir, path}, NotebookHealth{Path: call.Name(path), Unchecked: true}
			info, err := os.Stat(path)
			if err == nil {
				health.Modified = info.ModTime()
			}
			if kept, ok := checkups.Load(key); ok && kept.(cachedHealth).watch.Holds() {
				health = kept.(cachedHealth).NotebookHealth
			} else if ctx.Err() == nil && (in.Within == 0 || spent < time.Duration(in.Within)) &&
				(in.BelowMiB == 0 || err != nil || info.Size()>>20 < int64(in.BelowMiB)) {
				began := time.Now()
				if watch := health.check(call, path); watch != nil {
					checkups.Store(key, cachedHealth{health, watch})
				}
				spent += time.Since(began)
			}
			result.Notebooks[i] = health
		}
		return result, err
	})
}

// check returns nil if what it found is not to be kept.
func (h *NotebookHealth) check(call *op.Call, path string) *document.Watch {
	h.Unchecked = false
	ref, err := call.Notebook(op.Path(path))
	if err != nil {
		h.Error = fault.From(err)
		return nil
	}
	doc, watch, err := ref.Watch()
	if err != nil {
		h.Error = fault.From(err)
	} else {
		h.Counts = freshness.Count(doc.Notebook, doc.Judge())
	}
	if h.Error != nil && h.Error.Code != fault.BadNotebook {
		return nil
	}
	return watch
}

// Render implements op.Result.
func (h *Health) Render(p *textview.Page) {
	if len(h.Notebooks) == 0 {
		p.Text("there is no notebook here")
	}
	for _, n := range h.Notebooks {
		switch {
		case n.Error != nil:
			p.Line("%s: can't be read: %s", n.Path, n.Error.Message)
		case n.Unchecked:
			p.Line("%s: unchecked", n.Path)
		default:
			p.Line("%s: %s", n.Path, cmp.Or(strings.Join(n.Words(), ", "), "no code cells"))
		}
	}
}
