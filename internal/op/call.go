package op

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/envfile"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Call is one use of an operation, as its handler sees it. Outside a dispatcher, one with only a Caller will do.
type Call struct {
	Caller
	Permit Permit
	// Peek marks a call that changes nothing and is made for nbkeel's own use, as for an approval's preview.
	Peek bool

	events   func(Event)
	ref      document.Ref // what all its notebooks have in common
	python   PythonFinder
	begun    *atomic.Bool // a cell has run, or the call has ended
	warnings *warnings
}

// A PythonFinder returns the interpreter that the user has named for a notebook, or "". Relative paths start from dir.
type PythonFinder func(dir string, ref document.Ref, nb *notebook.Notebook) string

// As returns the same call with another caller's environment and folder.
func (c *Call) As(caller Caller) *Call {
	other := *c
	other.Caller = caller
	return &other
}

// Background returns a call for work that outlasts this one. That is nobody's action, and tells nobody anything.
func (c *Call) Background() *Call {
	return &Call{Caller: Caller{Dir: c.Dir, Root: c.Root, Env: c.Env}, python: c.python}
}

// ActionID names the call in the undo history and the audit log.
func (c *Call) ActionID() string { return c.ref.Action.ID }

// Notebook locates a notebook and its workspace. Either file of a jupytext pair names the notebook.
func (c *Call) Notebook(path Path) (ref document.Ref, err error) {
	ref = c.ref
	ref.Path, ref.Name, ref.Getenv, ref.Warn, ref.Audience = string(path), c.Name(string(path)), c.Getenv, c.Warn, c.Audience
	ref.Interpreter = func(ref document.Ref, nb *notebook.Notebook) string {
		if c.python == nil {
			return ""
		}
		return c.python(c.Dir, ref, nb)
	}
	ref.MayUse = func(path string) bool {
		_, err := c.Resolve(Path(path))
		return err == nil
	}
	ref = ref.OrItsPair()
	ref.Workspace, err = workspace.Find(cmp.Or(c.Root, ref.Dir()))
	_, _ = envfile.Read(ref.Workspace, c.Getenv) // so that its values are redacted; a kernel's start tells of a fault in it
	return ref, err
}

// Open reads a notebook.
func (c *Call) Open(path Path) (*document.Document, error) {
	ref, err := c.Notebook(path)
	if err != nil {
		return nil, err
	}
	return ref.Open()
}

type warnings struct {
	mu   sync.Mutex
	list []string
}

// Warn adds to what the caller is told beside the result. It may be called from any goroutine.
func (c *Call) Warn(text string) {
	if w := c.warnings; w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.list) < 20 && !slices.Contains(w.list, text) {
			w.list = append(w.list, text)
		}
	}
}

func (w *warnings) all() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.list)
}

// An Event is news from an operation that is under way. It has one field set.
type Event struct {
	Progress string           `json:"progress,omitempty"`
	Output   *notebook.Output `json:"output,omitempty"`
	Ran      string           `json:"ran,omitempty"` // the ID of a cell that has ended
}

// Emit reports an event. It may be called from any goroutine, until the handler returns.
func (c *Call) Emit(e Event) {
	if e.Ran != "" && c.begun != nil {
		c.begun.Store(true)
	}
	if c.events != nil {
		c.events(e)
	}
}

// Progress reports a step.
func (c *Call) Progress(text string) { c.Emit(Event{Progress: text}) }
