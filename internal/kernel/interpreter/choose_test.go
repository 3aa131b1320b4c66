//go:build unix

package interpreter

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/notebook"
)

func TestInterpreterIsChosenInOrder(t *testing.T) {
	root := t.TempDir()
	path := func(name string) string { return filepath.Join(root, name) }
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Dir(path(name)), 0o700)
		if err := os.WriteFile(path(name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"flag", "variable", "setting", "spec", ".venv", "active", "path"} {
		write(name+"/bin/python", "")
	}
	write(".git", "")
	write("data/kernels/mine/kernel.json", fmt.Sprintf(`{"argv": [%q, "-m", "ipykernel_launcher"], "language": "python"}`, path("spec/bin/python")))
	env := map[string]string{"NBKEEL_PYTHON": "variable/bin/python", "JUPYTER_PATH": path("data"), "VIRTUAL_ENV": path("active"), "PATH": path("path/bin")}
	s := Search{
		Flags: Flags{Python: "./flag"}, Dir: root, Getenv: func(name string) string { return env[name] },
		Ref: document.Ref{Path: path("sub/a.ipynb"), Workspace: &workspace.Workspace{Root: root}},
	}
	s.Ref.Workspace.Python = "setting"
	nb := notebook.New(notebook.Kernelspec{Name: "mine", Language: "python"})
	for _, step := range []struct {
		name, why     string
		fromWorkspace bool
		remove        func()
	}{
		{"flag", "--python", false, func() { s.Python = "" }},
		{"variable", "NBKEEL_PYTHON", false, func() { delete(env, "NBKEEL_PYTHON") }},
		{"setting", "nbkeel.toml", true, func() { s.Ref.Workspace.Python = "" }},
		{"spec", "kernelspec", false, func() { delete(env, "JUPYTER_PATH") }},
		{".venv", `"mine" is not installed`, true, func() { _ = os.RemoveAll(path(".venv")) }},
		{"active", "active environment", false, func() { delete(env, "VIRTUAL_ENV") }},
		{"path", "PATH", false, func() { delete(env, "PATH") }},
	} {
		choice, err := s.Choose(nb)
		if err != nil || choice.Python != path(step.name+"/bin/python") || !strings.Contains(choice.Why, step.why) ||
			choice.FromWorkspace != step.fromWorkspace {
			t.Errorf("in place of %s: %s (%s), from the workspace: %v; %v", step.name, choice, choice.Why, choice.FromWorkspace, err)
		}
		step.remove()
	}
	if choice, err := s.Choose(nb); !fault.Is(err, fault.NotFound) {
		t.Errorf("with none left: %s, %v", choice, err)
	}
}
