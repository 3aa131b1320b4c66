package interpreter

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

var poetryName = lazyregexp.Regexp(`-[\w-]{8}-py\d+\.\d+$|[/\\]pypoetry[/\\]`)

// AddCommand returns the command that adds a package in the way of the tool that manages the interpreter's environment.
// It names none, as a module's name is often another package's.
func (c Choice) AddCommand() string {
	prefix := prefixOf(c.Python)
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	byUV := strings.Contains(string(settings), "\nuv = ")
	switch slashed := filepath.ToSlash(c.Python); {
	case c.Inline != nil:
		return "add it to the dependencies in the `# /// script` block, and run what is stale"
	case c.Python == "":
		return "%pip install PACKAGE"
	case strings.Contains(slashed, "/.pixi/envs/"):
		return "pixi add PACKAGE"
	case has(prefix, "conda-meta"):
		return "conda install -p " + textview.Word(prefix) + " PACKAGE"
	case has(prefix, "..", "uv.lock"):
		return "uv add PACKAGE"
	case has(prefix, "..", "poetry.lock") || poetryName().MatchString(prefix):
		return "poetry add PACKAGE"
	case byUV && has(prefix, "..", "pyproject.toml"):
		return "uv add PACKAGE"
	case byUV:
		return "uv pip install --python " + textview.Word(c.Python) + " PACKAGE"
	}
	return textview.Word(c.Python) + " -m pip install PACKAGE"
}
