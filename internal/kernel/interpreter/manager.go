package interpreter

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// AddCommand returns the command that adds a package in the way of the tool that manages the interpreter's environment.
// It names none, as a module's name is often another package's.
func (c Choice) AddCommand() string {
	prefix := prefixOf(c.Python)
	has := func(parts ...string) bool {
		_, err := os.Stat(filepath.Join(prefix, filepath.Join(parts...)))
		return err == nil
	}
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	byUV := strings.Contains(string(settings), "\nuv = ")
	switch slashed := filepath.ToSlash(c.Python); {
	case c.Inline != nil:
		return "add it to the dependencies in the `# /// script` block, and run what is stale"
	case c.Python == "":
		return "%pip install PACKAGE"
	case strings.Contains(slashed, "/.pixi/envs/"):
		return "pixi add PACKAGE"
	case has("conda-meta"):
		return "conda install -p " + textview.Word(prefix) + " PACKAGE"
	case has("..", "uv.lock"):
		return "uv add PACKAGE"
	case has("..", "poetry.lock") || strings.Contains(slashed, "/pypoetry/"):
		return "poetry add PACKAGE"
	case byUV && has("..", "pyproject.toml"):
		return "uv add PACKAGE"
	case byUV:
		return "uv pip install --python " + textview.Word(c.Python) + " PACKAGE"
	}
	return textview.Word(c.Python) + " -m pip install PACKAGE"
}
