//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// trap writes a program that leaves a mark when it is started.
func (p *project) trap(name string) string {
	p.write(name, fmt.Sprintf("#!/bin/sh\necho \"$0 $*\" >> %s/started\nexit 1\n", p.home))
	check(p.t, os.Chmod(p.path(name), 0o755))
	return p.path(name)
}

func TestCommandsThatRunNoCellStartNothingOfTheWorkspace(t *testing.T) {
	costly(t)
	kernelspec := func(p *project, dir, program string) {
		p.write(dir+"/kernels/own/kernel.json", fmt.Sprintf(`{"argv": [%q, "{connection_file}"], "language": "own", "display_name": "Own"}`, program))
		p.write("a.ipynb", strings.Replace(p.read("a.ipynb"), `"name": "python3"`, `"name": "own"`, 1))
	}
	for name, plant := range map[string]func(*project){
		"the python setting": func(p *project) { p.trap("tool.sh"); p.write("nbkeel.toml", `python = "./tool.sh"`) },
		"a .venv":            func(p *project) { p.trap(".venv/bin/python") },
		"a kernelspec":       func(p *project) { p.trap(".venv/bin/python"); kernelspec(p, ".venv/share/jupyter", p.trap("tool.sh")) },
		"a kernelspec's relative command": func(p *project) {
			p.setenv("NBKEEL_PYTHON=" + python)
			p.trap("tool.sh")
			kernelspec(p, p.home+"/jupyter", "./tool.sh")
		},
		"jupytext's settings": func(p *project) {
			p.setenv("NBKEEL_PYTHON=" + python)
			p.write(".jupytext.py", fmt.Sprintf("open('%s/started', 'w').write('jupytext')\nc.formats = 'ipynb,py'\n", p.home))
		},
		"git's settings": func(p *project) {
			p.setenv("NBKEEL_PYTHON=" + python)
			tool := p.trap("tool.sh")
			p.write(".gitattributes", "* filter=x diff=x\n")
			for _, key := range []string{"core.fsmonitor", "core.pager", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external"} {
				p.git(0, "config", key, tool)
			}
		},
		"a partial clone's remote": func(p *project) {
			p.setenv("NBKEEL_PYTHON=" + python)
			blob := strings.TrimSpace(p.git(0, "rev-parse", "HEAD:a.ipynb"))
			check(p.t, os.Remove(p.path(".git/objects/"+blob[:2]+"/"+blob[2:])))
			for key, value := range map[string]string{
				"remote.origin.url": p.dir, "remote.origin.promisor": "true", "remote.origin.uploadpack": p.trap("tool.sh"),
			} {
				p.git(0, "config", key, value)
			}
			contains(p.t, p.run(2, "diff", "a.ipynb").output(), "has not downloaded")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRepository(t)
			p.setenv("NBKEEL_PYTHON=")
			p.notebook("a.ipynb", "x = 1")
			p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 2")
			p.commit()
			plant(p)
			p.write("a.ipynb", strings.Replace(p.read("a.ipynb"), "x = 2", "x = 1", 1)) // an old copy, which git is asked about
			for _, command := range []string{
				"doctor", "doctor a.ipynb", "status a.ipynb", "check a.ipynb", "diff a.ipynb", "read a.ipynb", "health", "search x", "vars a.ipynb",
				"setup git", "setup claude", "__complete read a.ipynb c", "__complete run a.ipynb --kernel o", "run a.ipynb --stale --dry-run",
				"new b.ipynb --kernel own", "edit a.ipynb c0 --source y", "undo a.ipynb", "log", "kernel list", "trust",
			} {
				if p.start(strings.Fields(command)...).status(); p.exists(p.home + "/started") {
					t.Fatalf("%s started %s", command, p.read(p.home+"/started"))
				}
			}
		})
	}
}

func TestDoctorSaysHowToTryTheWorkspacesPython(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_PYTHON=")
	p.environment(p.path(".venv"))
	contains(t, p.findings(0, "note"), "was not started", "nbkeel doctor --python "+p.path(".venv/bin/python"))
	contains(t, p.run(0, "doctor", "--python", ".venv").output(), "starts: "+p.path(".venv/bin/python"))
	p.setenv("VIRTUAL_ENV=" + p.path(".venv"))
	contains(t, p.run(0, "doctor").output(), "starts: "+p.path(".venv/bin/python"))
}
