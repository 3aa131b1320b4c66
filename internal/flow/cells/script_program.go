package cells

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
)

// chooseProgram gives a job its interpreter and PATH. A shell script gets the project's Python too, if there is one.
func (s *script) chooseProgram(ctx context.Context, job *sandbox.Job) error {
	search := interpreter.Search{
		Ref: document.Ref{Path: filepath.Join(s.caller.Dir, "script"), Workspace: s.ws}, Dir: s.caller.Dir, Getenv: s.caller.Getenv,
	}
	path := "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"
	if runtime.GOOS == "windows" {
		path = s.caller.Getenv("PATH")
	}
	system := interpreter.Search{Getenv: func(string) string { return path }}
	switch s.Language {
	case "shell":
		job.Name, job.Program = "script.sh", system.LookPath("bash", "sh")
	case "sh", "bash":
		job.Name, job.Program = "script.sh", system.LookPath(s.Language)
	}
	python, err := search.ForScripts()
	if err == nil {
		python = s.behindShim(ctx, python)
		job.Runtime, path = sandbox.PythonRuntime(python), filepath.Dir(python)+string(filepath.ListSeparator)+path
	}
	job.Env = append(job.Env, "PATH="+path)
	switch {
	case job.Name == "":
		job.Name, job.Program = "script.py", python
		return err
	case job.Program == "":
		return fault.New(fault.NotFound, "there is no %s on this machine", s.Language).Next("install it, or write the script in Python")
	}
	return nil
}

var shims sync.Map // the interpreter behind each, by its path and the caller's folder

// behindShim returns the interpreter that a version manager's stand-in would start. It has to be asked,
// outside the sandbox, so one that the workspace holds or names is not.
func (s *script) behindShim(ctx context.Context, python string) string {
	if filepath.Base(filepath.Dir(python)) != "shims" || workspace.Contains(s.ws.Root, python) || !onPath(s.caller.Getenv("PATH"), python) {
		return python
	}
	key := [2]string{python, s.caller.Dir}
	if known, ok := shims.Load(key); ok {
		return known.(string)
	}
	cmd := exec.CommandContext(ctx, python, "-I", "-c", "import sys; print(sys.executable)")
	cmd.Dir, cmd.Env = s.caller.Dir, s.caller.Env
	answer, err := cmd.Output()
	if err != nil {
		return python
	}
	python = cmp.Or(strings.TrimSpace(string(answer)), python)
	shims.Store(key, python)
	return python
}

func onPath(path, program string) bool {
	return slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(program) })
}
