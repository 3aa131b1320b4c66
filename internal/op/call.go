package op

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Caller is who asks for an operation, and from where.
type Caller struct {
	Audience textview.Audience
	Dir      string   // what relative paths start from
	Root     string   // if set, no path may lead out of this folder
	Env      []string // what a kernel started for this caller gets
	Agent    string   // the name of the agent that asks; "" for a person
	Client   string   // tells apart agents of one name, each with its own memory of what it has read
	Persona  bool     // the agent is one that nbkeel started, so no host asks on its behalf
	For      []string // the agents whose flows gave it the work, and whose rules hold for it too
	ReadOnly bool     // the agent was only asked a question, and may change nothing
	Chat     string   // the ID of the chat in which it acts
	Job      string   // the ID of the daemon's job that does the call
	Person   string   // the name on the token of a person who calls a server
	// Cell names the cell of a run that makes the call, and Attempt says for which time, from 1.
	Cell    string `json:"-"`
	Attempt int    `json:"-"`
	// Payer names the attempt at a flow's cell whose budget pays for the call's requests to models.
	Payer  string `json:",omitempty"`
	Tenant Tenant
	Permit Permit
	// Foreseeing marks a call that the gate makes to see what another would do.
	Foreseeing bool

	action   history.Action
	waiting  context.Context // ends a wait for a notebook's lock
	begun    *atomic.Bool    // a cell has run, or the call has ended
	ended    *atomic.Bool
	check    func(*document.Document, bool) error
	rehearse func(before, after *document.Document)
	reader   *document.Reader
	warnings *warnings
}

// The variables that tell nbkeel's commands that an agent runs them.
const (
	AgentVariable    = "NBKEEL_AGENT"
	PersonaVariable  = "NBKEEL_PERSONA" // its value is the workspace that the persona may not leave
	ChatVariable     = "NBKEEL_CHAT"
	ForVariable      = "NBKEEL_AGENT_FOR" // a name on each line
	ReadOnlyVariable = "NBKEEL_READ_ONLY"
	TenantVariable   = "NBKEEL_PERSONA_TENANT" // on a server: the Tenant
)

// Identifiers lists those variables.
func Identifiers() []string {
	return []string{AgentVariable, PersonaVariable, ChatVariable, ForVariable, ReadOnlyVariable, TenantVariable}
}

// Identifies reports whether a variable is one of them, or names the agent's payer.
func Identifies(variable string) bool {
	return slices.Contains(Identifiers(), variable) || variable == PayerVariable
}

// FlowAgent and its name is the agent as which a flow acts that a person has started.
const FlowAgent = "flow:"

// Identify sets who the caller is from its environment.
func (c *Caller) Identify() {
	c.Agent, c.Chat, c.Payer = c.Getenv(AgentVariable), c.Getenv(ChatVariable), c.Getenv(PayerVariable)
	c.For, c.ReadOnly = strings.FieldsFunc(c.Getenv(ForVariable), func(r rune) bool { return r == '\n' }), c.Getenv(ReadOnlyVariable) != ""
	if root := c.Getenv(PersonaVariable); root != "" {
		c.Agent, c.Persona, c.Root = cmp.Or(c.Agent, "persona"), true, root
		c.Tenant = decodeTenant(c.Getenv(TenantVariable))
	}
}

// begin readies the caller for one call. A kernel outlives the call and runs everybody's code, so the
// environment no longer names the agent.
func (c *Caller) begin(o *Op) {
	c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return Identifies(name)
	})
	c.action, c.warnings, c.reader, c.begun = history.NewAction(o.Name, c.Who()), &warnings{}, nil, new(atomic.Bool)
	c.ended = new(atomic.Bool)
	if c.check = c.Permit.checker(o.Effect, c.begun); c.Agent != "" {
		c.reader = &document.Reader{Key: c.Agent + " " + c.Client}
	}
}

type warnings struct {
	mu   sync.Mutex
	list []string
}

// Warn adds to what the caller is told beside the result. It may be called from any goroutine.
func (c *Caller) Warn(text string) {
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

// Who names the caller in the history.
func (c *Caller) Who() string {
	return cmp.Or(c.Agent, c.Person, c.Getenv("USER"), c.Getenv("USERNAME"), "user")
}

// Getenv reads the caller's environment.
func (c *Caller) Getenv(name string) string {
	for _, entry := range slices.Backward(c.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Resolve makes a path absolute, and refuses one that leads out of the root.
func (c *Caller) Resolve(path Path) (Path, error) {
	abs := filepath.Clean(string(path))
	if !filepath.IsAbs(abs) {
		abs = filepath.Join(c.Dir, abs)
	}
	if c.Root != "" && !workspace.Contains(c.Root, abs) {
		return "", fault.New(fault.Refused, "%s is outside the workspace", path).Next("use a path inside %s", c.Root)
	}
	if c.Tenant.Excludes(abs) {
		return "", fault.New(fault.Refused, "%s is outside the workspace %s", path, c.Tenant.Name).Next("use a token of the workspace that it belongs to")
	}
	return Path(abs), nil
}

// Name returns a path as the caller would write it.
func (c *Caller) Name(path string) string {
	if rel, err := filepath.Rel(c.Dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Notebook locates a notebook and its workspace.
func (c *Caller) Notebook(path Path) (document.Ref, error) {
	ws, err := workspace.Find(cmp.Or(c.Root, filepath.Dir(string(path))))
	return document.Ref{
		Path: string(path), Name: c.Name(string(path)), Workspace: ws, Action: c.action, Interpreter: c.namedInterpreter,
		Getenv: c.Getenv, Reader: c.reader, Warn: c.Warn, Audience: c.Audience, Check: c.check, Rehearse: c.rehearse, Waiting: c.waiting,
	}, err
}

func (c *Caller) namedInterpreter(ref document.Ref, nb *notebook.Notebook) string {
	if choice, err := (interpreter.Search{Ref: ref, Dir: c.Dir, Getenv: c.Getenv}).Choose(nb); err == nil && !choice.Fallback {
		return choice.Python
	}
	return ""
}

// Open reads a notebook.
func (c *Caller) Open(path Path) (*document.Document, error) {
	ref, err := c.Notebook(path)
	if err != nil {
		return nil, err
	}
	return ref.Open()
}

// Notebooks lists the notebooks among paths and under them. No paths means the caller's folder.
func (c *Caller) Notebooks(paths []Path) ([]string, error) { return c.Files(paths, ".ipynb") }

// Files is Notebooks for any extension.
func (c *Caller) Files(paths []Path, extension string) ([]string, error) {
	if len(paths) == 0 {
		paths = []Path{Path(c.Dir)}
	}
	found, err := workspace.Files(Strings(paths), extension, c.Root)
	return slices.DeleteFunc(found, c.Tenant.Excludes), err
}

// A Call is one use of an operation.
type Call struct {
	Caller
	events func(Event)
}

// As returns the same call with another caller's environment and folder.
func (c *Call) As(caller Caller) *Call { return &Call{Caller: caller, events: c.events} }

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
