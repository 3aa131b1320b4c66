package setup

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A part is one thing that setup keeps in a file: the server, the hook or the skill.
type part interface {
	// find returns nil if the text has no such part.
	find(text string) (*launch, error)
	// put adds the part, or brings it up to date.
	put(*draft) error
	take(*draft) error
}

// errForeign says that something which setup did not write has the part's place.
var errForeign = errors.New("it has an entry called nbkeel that setup did not write")

// A draft is the text of a file while its parts are put in or taken out.
type draft struct {
	text string
	// own names the file's own containers on the way to the parts. They stay when they become empty.
	own []string
	// untouched is set if the file is as setup left it.
	untouched bool
}

// A launch is a command that a host runs.
type launch struct {
	project   string // "" in the settings for all projects
	finder    finder // "" if the host runs the program itself
	program   string
	args      []string
	variables []string // of the environment, for the host to hand on
}

func (l launch) isServer() bool { return len(l.args) > 0 && l.args[0] == "mcp" }

// rootAt returns the index of the argument that holds the root, and what stands before the root in it.
func (l launch) rootAt() (index int, prefix string) {
	const joined = "--root="
	for i, arg := range slices.Backward(l.args) {
		if i > 0 && l.args[i-1] == "--root" {
			return i, ""
		}
		if strings.HasPrefix(arg, joined) {
			return i, joined
		}
	}
	return -1, ""
}

func (l launch) root() string {
	if i, prefix := l.rootAt(); i >= 0 {
		return l.args[i][len(prefix):]
	}
	return ""
}

// renewing returns the launch with the arguments of an entry that is there, and its own root if that is to replace theirs.
func (l launch) renewing(old *launch) launch {
	args := old.args
	if l.replacesRoot(old.root()) {
		args = old.withRoot(l.root())
	}
	l.args = args
	return l
}

// withRoot returns the arguments with another root, and all that the user has added to them.
func (l launch) withRoot(root string) []string {
	args := slices.Clone(l.args)
	i, prefix := l.rootAt()
	if i < 0 {
		return append(args, "--root", root)
	}
	args[i] = prefix + root
	return args
}

// replacesRoot is false for a folder that the user has narrowed the tools to, which setup must not widen.
func (l launch) replacesRoot(old string) bool {
	if filepath.IsAbs(old) && l.project != "" && old != l.root() { // the project's own, as it is or before it was moved
		return !workspace.Contains(l.project, old) || workspace.Contains(old, l.project)
	}
	return old != l.root() && slices.Contains([]string{"", ".", "${workspaceFolder}", workspace.NearestRoot}, old)
}
