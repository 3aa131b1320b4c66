//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// python runs the tests' interpreter, which must succeed.
func (p *project) python(args ...string) *process {
	p.t.Helper()
	return p.launch(p.program(python, args...)).wait(0)
}

func TestBashKernel(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.python("-m", "bash_kernel.install", "--prefix", "prefix")
	p.setenv("JUPYTER_PATH="+p.path("prefix/share/jupyter"), "HOME="+p.home)
	p.run(2, "new", "a.ipynb", "--kernel", "cobol")
	p.run(0, "new", "a.ipynb", "--kernel", "bash")
	p.run(0, "insert", "a.ipynb", "--source", "who=nobody", "--tag", "parameters")
	p.run(0, "insert", "a.ipynb", "--source", `echo "hello, $who"`)
	p.run(0, "run", "a.ipynb", "-p", "who=it's me")
	equal(t, strings.TrimSpace(p.printed("a.ipynb", 2)), "hello, it's me")
	equal(t, p.json(0, "read", "a.ipynb").at("cells").each("state"), []string{"fresh", "fresh", "fresh"})
	p.json(0, "verify", "a.ipynb").is("notebooks.0.cells.2.verdict", "same")
	p.json(1, "eval", "a.ipynb", "false").is("status", "error")
	p.json(1, "eval", "a.ipynb", "sleep 600", "--timeout", "1").is("status", "timeout")
	equal(t, p.eval("a.ipynb", "echo $who"), "it's me")
	shell := parse(t, p.eval("a.ipynb", "echo $$")).number("")
	p.run(0, "kernel", "stop", "a.ipynb")
	gone(t, shell)

	p.setenv("JUPYTER_PATH=")
	contains(t, p.run(2, "run", "a.ipynb").output(), `"bash" is not installed`)
}

func TestKernelRunsInTheChosenInterpreter(t *testing.T) {
	p := newProject(t)
	// Each is a virtual environment that borrows the tests' packages.
	p.python("-c", `import site, sys, sysconfig, venv
for name in sys.argv[1:]:
    venv.create(name, symlinks=True)
    with open(sysconfig.get_path('purelib', vars={'base': name}) + '/tests.pth', 'w') as f: f.write(site.getsitepackages()[0])`,
		"flag", "spec", "path")
	p.write(".git", "")
	p.write("nbkeel.toml", "")
	p.write("data/kernels/mine/kernel.json", fmt.Sprintf(
		`{"argv": [%q, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "language": "python", "display_name": "Mine"}`, p.path("spec/bin/python")))
	p.setenv("NBKEEL_PYTHON=", "JUPYTER_PATH="+p.path("data"), "VIRTUAL_ENV=", "PATH="+p.path("path/bin")+":"+os.Getenv("PATH"))
	p.run(0, "new", "sub/a.ipynb", "--kernel", "mine")

	uses := func(name, why string, flags ...string) {
		t.Helper()
		contains(t, p.run(0, append([]string{"kernel", "restart", "sub/a.ipynb"}, flags...)...).output(), p.path(name), why)
		equal(t, p.eval("sub/a.ipynb", "import shutil, sys; print(sys.prefix, shutil.which('python'))"), p.path(name)+" "+p.path(name+"/bin/python"))
	}
	uses("flag", "--python", "--python", "./flag")
	p.run(3, "eval", "sub/a.ipynb", "1", "--python", "./path")
	p.run(2, "kernel", "restart", "sub/a.ipynb", "--python", "./nothing")
	elsewhere := p.command("kernel", "restart", "a.ipynb")
	elsewhere.Dir = p.path("sub")
	contains(t, p.launch(elsewhere).wait(0).output(), p.path("flag"))
	p.run(0, "kernel", "stop", "sub/a.ipynb")
	uses("spec", "kernelspec")
	p.setenv("JUPYTER_PATH=")

	// This lays nbkeel out as pip does. The daemon, which was started from the other copy, stays.
	check(t, os.Link(binary, p.path("flag/bin/nbkeel")))
	sites, _ := filepath.Glob(p.path("flag/lib/python*/site-packages"))
	p.write(sites[0]+"/nbkeel-1.dist-info/METADATA", "")
	installed := func(name, why string) {
		t.Helper()
		contains(t, p.launch(p.program(p.path("flag/bin/nbkeel"), "kernel", "restart", "sub/a.ipynb")).wait(0).output(), p.path(name), why)
	}
	installed("path", "first on PATH")
	p.setenv("PATH=")
	installed("flag", "no other Python")
	p.setenv("PATH=" + p.path("path/bin"))
	p.write(sites[0]+"/pandas-1.dist-info/METADATA", "")
	installed("flag", "nbkeel is installed in")
}

func TestKernelThatDoesNotStartIsExplained(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "1")
	before := p.read("a.ipynb")
	p.write("nbkeel.toml", "kernel.start_seconds = 2")
	for script, want := range map[string]string{"echo no such library >&2; exit 7": "no such library", "exec sleep 600": "did not answer"} {
		p.write("data/kernels/broken/kernel.json", fmt.Sprintf(`{"argv": ["sh", "-c", %q], "language": "other"}`, script))
		p.setenv("JUPYTER_PATH=" + p.path("data"))
		contains(t, p.json(2, "run", "a.ipynb", "--kernel", "broken").is("error.code", "kernel").text("error.message"), want)
	}
	equal(t, p.read("a.ipynb"), before)
}

// This test installs from the package index that pip and uv are set up for.
func TestBareEnvironmentIsProvidedForAndLeftUntouched(t *testing.T) {
	costly(t)
	t.Parallel()
	for _, installer := range []string{"uv", "pip"} {
		t.Run(installer, func(t *testing.T) {
			if installer == "pip" && !playsAll() {
				t.Skip("pip is slow: set NBKEEL_THOROUGH")
			}
			p := newProject(t)
			p.python("-m", "venv", "--without-pip", ".venv")
			check(t, os.Mkdir(p.path("bin"), 0o777))
			if installer == "uv" {
				uv, err := exec.LookPath(filepath.Join(repo, ".tools", "uv", "bin", "uv"))
				if err != nil {
					t.Skip("there is no uv: run make test")
				}
				check(t, os.Symlink(uv, p.path("bin/uv")))
				p.setenv("PIP_NO_INDEX=1") // so that pip can't stand in
			}
			p.setenv("NBKEEL_PYTHON=", "PATH="+p.path("bin"))
			p.notebook("a.ipynb", "import sys; print(sys.prefix)")
			list := func() (names []string) {
				check(t, fs.WalkDir(os.DirFS(p.path(".venv")), ".", func(name string, _ fs.DirEntry, err error) error {
					names = append(names, name)
					return err
				}))
				return names
			}
			before := list()
			contains(t, p.run(0, "run", "a.ipynb").stderr.String(), "has no ipykernel")
			equal(t, p.printed("a.ipynb", 0), p.path(".venv")+"\n")
			lacks(t, p.run(0, "verify", "a.ipynb").output(), "has no ipykernel")
			equal(t, list(), before)
			provided, _ := filepath.Glob(filepath.Join(p.home, "ipykernel", "*", "ipykernel", "kernelapp.py"))
			check(t, os.Remove(provided[0])) // it may be a link into the installer's cache
			p.write(provided[0], "cut (")
			p.run(0, "daemon", "stop")
			contains(t, p.run(2, "run", "a.ipynb").output(), "delete "+filepath.Join(p.home, "ipykernel"))
		})
	}
}
