//go:build unix && managers

package e2e

import (
	"strings"
	"testing"
)

// managed returns a project whose interpreter nothing but its package manager knows.
func managed(t *testing.T, shows string) *project {
	p := newProject(t)
	p.setenv("NBKEEL_PYTHON=", "VIRTUAL_ENV=", "CONDA_PREFIX=")
	p.write(".git/HEAD", "")
	p.notebook("nb/n.ipynb", "import os, sys\nprint("+shows+")", "import absent")
	return p
}

func (p *project) outputOf(line string) string {
	p.t.Helper()
	return strings.TrimSpace(p.launch(p.program("sh", "-ec", line)).wait(0).stdout.String())
}

// showsAs runs the notebook, and compares its first cell with that code under the manager's own runner.
func (p *project) showsAs(runner, addCommand string) {
	p.t.Helper()
	contains(p.t, p.run(1, "run", "nb/n.ipynb").output(), addCommand)
	p.write("cell.py", p.stored("nb/n.ipynb").text("cells.0.source"))
	equal(p.t, strings.TrimSpace(p.printed("nb/n.ipynb", 0)), p.outputOf(runner+" python cell.py"))
}

func TestManagerUV(t *testing.T) {
	p := managed(t, "sys.prefix, os.environ['VIRTUAL_ENV']")
	p.setenv("UV_PROJECT_ENVIRONMENT=elsewhere", "UV_PYTHON_DOWNLOADS=never")
	p.outputOf("uv init --quiet --bare --name shop && uv sync --quiet")
	p.showsAs("uv run", "uv add PACKAGE")
}

func TestManagerPoetry(t *testing.T) {
	p := managed(t, "sys.prefix, os.environ['VIRTUAL_ENV']")
	p.setenv("POETRY_CACHE_DIR="+t.TempDir(), "POETRY_CONFIG_DIR="+t.TempDir(), "POETRY_KEYRING_ENABLED=false")
	p.write("pyproject.toml", "[project]\nname = 'My_Shop'\nversion = '1'\nrequires-python = '>=3.9'\n[tool.poetry]\npackage-mode = false\n")
	p.outputOf("poetry install --quiet")
	p.showsAs("poetry run", "poetry add PACKAGE")
}

func TestManagerPixi(t *testing.T) {
	p := managed(t, "sys.prefix, [os.environ[name] for name in ('CONDA_PREFIX', 'PIXI_PROJECT_NAME', 'SET', 'SCRIPTED')]")
	p.outputOf("pixi init --quiet --channel conda-forge")
	p.write("on.sh", "export SCRIPTED=\"by $SET\"\n")
	p.write("pixi.toml", p.read("pixi.toml")+"python = '3.12.*'\n[activation]\nscripts = ['on.sh']\nenv = { SET = 'a b' }\n")
	contains(t, p.run(1, "run", "nb/n.ipynb").output(), "which `pixi install` does")
	p.run(0, "kernel", "stop", "nb/n.ipynb")
	p.outputOf("pixi install --quiet")
	p.showsAs("pixi run", "pixi add PACKAGE")
}

func TestManagerConda(t *testing.T) {
	p := managed(t, "sys.prefix, [os.environ[name] for name in ('CONDA_PREFIX', 'SET', 'SCRIPTED')], os.environ['PATH'].split(':')[0]")
	root := p.path("mamba")
	p.setenv("MAMBA_ROOT_PREFIX=" + root)
	p.write("environment.yml", "name: shop\nchannels: [conda-forge]\ndependencies: [python=3.12]\nprefix: /home/ada/conda/envs/shop\n")
	p.outputOf("micromamba create --quiet --yes --file environment.yml")
	p.write("mamba/envs/shop/conda-meta/state", `{"env_vars": {"SET": "a b"}}`)
	p.write("mamba/envs/shop/etc/conda/activate.d/on.sh", "echo activating >&2\nexport SCRIPTED=\"in $CONDA_PREFIX\"\n")
	p.setenv("CONDA_DEFAULT_ENV=base", "CONDA_PREFIX="+repo+"/.venv") // as in any shell of a conda user
	p.showsAs("CONDA_PREFIX= micromamba run --name shop", "conda install -p")
}
