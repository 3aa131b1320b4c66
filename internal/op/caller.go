package op

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
)

// A Caller is who asks for an operation, and from where.
type Caller struct {
	Audience textview.Audience
	Dir      string        // what relative paths start from
	Root     string        // if set, no path may lead out of this folder
	Env      []string      // what a kernel started for this caller gets
	Agent    string        // the name of the agent that asks; "" for a person
	Client   string        // tells apart agents of one name, each with its own memory of what it has read
	Persona  bool          // the agent is one that nbkeel started, so no host asks on its behalf
	For      []string      // the agents whose flows gave it the work, and whose rules hold for it too
	ReadOnly bool          // the agent was only asked a question, and may change nothing
	Chat     string        // the ID of the chat in which it acts
	Person   string        // the name on the token of a person who calls a server
	Window   editor.Window // the editor in which a person asks, who can answer input() there
	Tenant   Tenant
	Budget   Budget
	FlowCell FlowCell `json:"-"`
}

// A FlowCell is the cell of a flow's run that makes a call.
type FlowCell struct {
	ID      string // RUN.PATH
	Attempt int    // from 1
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
	c.Agent, c.Chat, c.Budget = c.Getenv(AgentVariable), c.Getenv(ChatVariable), Budget{Payer: c.Getenv(PayerVariable)}
	c.For, c.ReadOnly = strings.FieldsFunc(c.Getenv(ForVariable), func(r rune) bool { return r == '\n' }), c.Getenv(ReadOnlyVariable) != ""
	if root := c.Getenv(PersonaVariable); root != "" {
		c.Agent, c.Persona, c.Root = cmp.Or(c.Agent, "persona"), true, root
		c.Tenant = decodeTenant(c.Getenv(TenantVariable))
	}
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

// Workspace returns the root of the workspace in whose audit log a call on that file or folder stands. For
// "" it is that of the caller's folder.
func (c *Caller) Workspace(path string) string {
	dir := cmp.Or(path, c.Dir)
	if info, err := os.Stat(dir); path != "" && (err != nil || !info.IsDir()) {
		dir = filepath.Dir(path)
	}
	return workspace.RootOf(cmp.Or(c.Root, dir))
}
