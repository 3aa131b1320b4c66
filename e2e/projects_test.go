//go:build unix

package e2e

import (
	"os"
	"testing"
)

func TestParametersAreGivenAsToPapermill(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "n = code = regions = db = None", "print(n, repr(code), regions, len(db['password']), open('d.txt').read())", "import util\nutil.f()")
	p.run(0, "edit", "n.ipynb", "c0", "--tag", "parameters")
	p.write("d.txt", "data")
	p.write("util.py", "def f():\n    return 1\n")
	p.write("p.yaml", "\ufeff# for the north\r\nn: 1\r\nregions: [a]\r\ndb:\r\n  password: hunter2hunter2\r\n")
	ran := p.run(0, "run", "n.ipynb", "-p", "n", "-5", "-r", "code", "007", "--params", "p.yaml",
		"--yaml", `{"regions": ["b", {"c": null}]}`, "-o", "out/r.ipynb")
	contains(t, ran.output(), "db_password looks like a secret")
	equal(t, p.printed("out/r.ipynb", 2), "-5 '007' ['b', {'c': None}] 14 data\n")
	equal(t, states(p.json(0, "status", "out/r.ipynb")), "fresh fresh fresh fresh")
	p.write("d.txt", "other")
	p.write("util.py", "def f():\n    return 22\n")
	equal(t, states(p.json(0, "status", "out/r.ipynb")), "fresh fresh stale stale")

	before := p.read("n.ipynb")
	contains(t, p.run(2, "run", "n.ipynb", "--params", "{n: [1, token: swordfish99").output(), "the parameters can't be read")
	contains(t, p.run(2, "run", "n.ipynb", "--params", "absent.yaml").output(), "absent.yaml")
	equal(t, p.read("n.ipynb"), before)
	lacks(t, p.read("out/r.ipynb")+p.run(0, "log", "--json").output(), "hunter2", "swordfish")
}

func TestKeepGoingRunsWhatDoesNotRestOnAFailure(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "a = b = 1", "1 / 0\nb = 2", "c = b + 1", "print('c', c)", "print('a', a)", "{}['k']", "print('end')")
	for _, flags := range [][]string{nil, {"--stale"}, nil} {
		shown := p.run(1, append([]string{"run", "n.ipynb", "--keep-going"}, flags...)...).output()
		contains(t, shown, "cell 1 (c1) did not finish", "cell 5 (c5) did not finish", "2 not run")
		p.json(0, "status", "n.ipynb").is("cells.2.state", "unrun").is("cells.3.state", "unrun")
		equal(t, p.printed("n.ipynb", 4)+p.printed("n.ipynb", 6), "a 1\nend\n")
	}
}

func TestVerifyTakesNbvalsMarkers(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "import uuid\nnew = lambda: uuid.uuid4().hex", "# NBVAL_IGNORE_OUTPUT\nprint(new())", "new()", "#NBVAL_RAISES_EXCEPTION\n1 / 0",
		"# NBVAL_SKIP\nopen('made', 'x').close()", "# NBVAL_CHECK_OUTPUT\nprint(open('d.txt').read())")
	p.write("d.txt", "one")
	p.run(0, "run", "n.ipynb")
	verdicts := func(status int, flags ...string) []string {
		return p.json(status, append([]string{"verify", "n.ipynb", "--cold"}, flags...)...).at("notebooks.0.cells").each("verdict")
	}
	equal(t, verdicts(1), []string{"same", "ignored", "differs", "same", "skipped", "same"})
	p.write("s.cfg", "\ufeff[ids]\r\nregex: (?<=')(?P<id>[0-9a-f]{32})(')\r\nreplace: $ID\r\n")
	equal(t, verdicts(0, "--sanitize-with", "s.cfg")[2], "same")
	contains(t, p.run(2, "verify", "n.ipynb", "--sanitize", "regex: (\nreplace: x").output(), "line 1")
	p.write("d.txt", "two")
	equal(t, verdicts(1, "--lax"), []string{"ignored", "ignored", "ignored", "ignored", "skipped", "differs"})
	p.run(0, "edit", "n.ipynb", "c2", "--tag", "nbval-ignore-output")
	equal(t, verdicts(1)[2], "ignored")
}

func TestOtherFormatsAndProvisionersAreNamed(t *testing.T) {
	p := newProject(t)
	for name, c := range map[string][2]string{
		"a.py":  {"x = 1\n", "jupytext --set-formats ipynb,py:light a.py"},
		"a.js":  {"\ufeff// %%\r\nx = 1\r\n", "jupytext --set-formats ipynb,js:percent a.js"},
		"b.py":  {"import marimo\napp = marimo.App()\n", "marimo export ipynb b.py -o b.ipynb"},
		"c.qmd": {"---\ntitle: x\n---\n", "quarto convert c.qmd"},
		"d.md":  {"```{code-cell} ipython3\n1\n```\n", "a MyST notebook"},
	} {
		p.write(name, c[0])
		contains(t, p.run(2, "read", name).output(), c[1])
		contains(t, p.run(2, "run", name).output(), c[1])
	}
	p.python("-m", "jupytext", "--set-formats", "ipynb,py:light", "a.py")
	contains(t, p.run(0, "read", "a.py").output(), "a.ipynb (")
	p.notebook("c.ipynb", "1")
	contains(t, p.run(2, "read", "c.qmd").output(), "give c.ipynb")

	p.setenv("JUPYTER_PATH=" + p.path("jupyter"))
	p.write("jupyter/kernels/far/kernel.json",
		`{"argv": ["python", "-m", "ipykernel_launcher"], "language": "python", "metadata": {"kernel_provisioner": {"provisioner_name": "slurm"}}}`)
	p.notebook("n.ipynb", "1")
	contains(t, p.run(2, "run", "n.ipynb", "--kernel", "far").output(), "kernel provisioner slurm")
}

func TestDeclaredPackagesAreInstalledOnceAgreed(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.setenv("NBKEEL_PYTHON=", "UV_PYTHON_DOWNLOADS=never", "PATH="+repo+"/.tools/uv/bin:"+os.Getenv("PATH"))
	p.python("-c", `import zipfile
for v in "12":
    with zipfile.ZipFile(f"tiny-{v}-py3-none-any.whl", "w") as z:
        z.writestr("tiny.py", f"v = {v}")
        z.writestr(f"tiny-{v}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {v}\n")
        z.writestr(f"tiny-{v}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr(f"tiny-{v}.dist-info/RECORD", "")`)
	p.notebook("n.ipynb", "# /// script\r\n# dependencies = ['tiny']\r\n# [tool.uv.sources]\r\n# tiny = {path = 'tiny-1-py3-none-any.whl'}\r\n# ///",
		"import tiny\nprint(tiny.v)")
	contains(t, p.run(3, "run", "n.ipynb").output(), "install tiny", "--yes")
	contains(t, p.run(3, "verify", "n.ipynb", "--cold").output(), "install tiny", "--yes")
	p.run(0, "run", "n.ipynb", "--yes")
	equal(t, p.printed("n.ipynb", 1), "1\n")
	p.run(0, "verify", "n.ipynb", "--cold")

	p.run(0, "edit", "n.ipynb", "c0", "--old", "tiny-1", "--new", "tiny-2")
	p.json(0, "status", "n.ipynb").is("cells.1.state", "stale")
	p.run(3, "run", "n.ipynb", "--stale")
	p.run(0, "run", "n.ipynb", "--stale", "--yes")
	equal(t, p.printed("n.ipynb", 1), "2\n")
	p.run(0, "edit", "n.ipynb", "c0", "--old", "tiny-2", "--new", "tiny-3")
	contains(t, p.run(2, "verify", "n.ipynb", "--cold", "--yes").output(), "uv could not install", "tiny-3")
	p.run(0, "edit", "n.ipynb", "c0", "--old", "['tiny']", "--new", "[tiny]")
	contains(t, p.run(2, "verify", "n.ipynb", "--cold").output(), "block of cell 0 (c0) can't be read")
}

func TestUpgradeMendsWhatGitHubRefuses(t *testing.T) {
	p := newProject(t)
	p.write("n.ipynb", "\ufeff"+`{"cells": [], "nbformat": 4, "nbformat_minor": 5, "metadata": {"widgets":
		{"application/vnd.jupyter.widget-state+json": {"ab": {"model_name": "LayoutModel", "state": {"top": 1}}}}}}`)
	contains(t, p.run(1, "check", "n.ipynb").output(), "byte order mark", `no "state" key`, "nbkeel upgrade n.ipynb")
	contains(t, p.run(0, "upgrade", "n.ipynb").output(), "fixed")
	p.run(0, "check", "n.ipynb")
	contains(t, p.python("-c", "import nbformat\nfor w in nbformat.read('n.ipynb', 4).metadata.widgets.values(): print(w.state.ab.state)").output(),
		"{'top': 1}")
}

func TestEnvFileReachesTheKernelAndStaysOutOfOutputs(t *testing.T) {
	p := newProject(t)
	p.setenv("REGION=from the shell")
	p.write("nbkeel.toml", "[kernel]\nenv_file = '.env'\n")
	p.notebook("n.ipynb", "import os", "print(os.environ['DB'], len(os.environ['DB']), os.environ['DEBUG'])", "print(os.environ['REGION'])",
		"print(os.environ.get('LATER') is None)")
	contains(t, p.run(2, "run", "n.ipynb").output(), ".env", "no such file")
	p.write(".env", "DB='swordfish99\n")
	lacks(t, p.run(2, "run", "n.ipynb").output(), "swordfish")
	p.write(".env", "\ufeff# mine\r\nexport DB=\"swordfish99\" # the main one\r\nDEBUG=true\r\nREGION=north\r\n")
	p.run(0, "run", "n.ipynb")
	equal(t, p.printed("n.ipynb", 1)+p.printed("n.ipynb", 2), "[redacted DB] 11 true\nfrom the shell\n")
	p.write(".env", "DB=swordfish100\nDEBUG=true\nREGION=south\nLATER=1\n")
	equal(t, states(p.json(0, "status", "n.ipynb")), "fresh stale fresh stale")
	p.json(0, "run", "n.ipynb", "--stale", "--yes").is("restarted", "true")
	equal(t, p.printed("n.ipynb", 1)+p.printed("n.ipynb", 3), "[redacted DB] 12 true\nFalse\n")
	equal(t, states(p.json(0, "status", "n.ipynb")), "fresh fresh fresh fresh")
	p.write(".env", "DB='open\n")
	contains(t, p.run(0, "status", "n.ipynb").output(), "can't be read: line 1")
	contains(t, p.run(0, "run", "n.ipynb", "c0").output(), "can't be read: line 1")
}

func TestOnlyWhatMayBeSecretInAnEnvFileIsRedacted(t *testing.T) {
	p := newProject(t)
	p.setenv("API_KEY=the-shells-own")
	p.write("nbkeel.toml", "[kernel]\nenv_file = '.env'\n")
	p.write(".env", "ENV=prod\nRATE=0.05\nSEED=123456\nPIN=4711\nAPI_KEY=unused\nDATABASE=postgresql://bob:hunter2secret@host/db\n")
	p.notebook("n.ipynb", "import os\ne = os.environ\nprint('product', 10.05, 91234567, e['PIN'], e['API_KEY'], e['DATABASE'][13:-3])")
	p.run(0, "run", "n.ipynb")
	equal(t, p.printed("n.ipynb", 0), "product 10.05 91234567 [redacted PIN] [redacted API_KEY] bob:[redacted DATABASE]@host\n")
}

func TestAShortValueOfAnEnvFileIsRedactedInItsOwnKernelOnly(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[kernel]\nenv_file = '.env'\n")
	p.write(".env", "DB=hunter\nACCOUNT=20481234\nDB_NAME=sales\nBATCH_SIZE=1024\nDB_USER=alice\n")
	p.notebook("hunter.ipynb", "import os\ne = os.environ\nhunter = e['DB']",
		"print(hunter, e['ACCOUNT'], 'hunters', 0.20481234, e['DB_NAME'], e['BATCH_SIZE'])", "hunter += '!'\nhunter")
	p.run(0, "run", "hunter.ipynb", "c0", "c1")
	equal(t, p.printed("hunter.ipynb", 1), "[redacted DB] [redacted ACCOUNT] hunters 0.20481234 sales 1024\n")
	p.run(0, "run", "hunter.ipynb", "c2")
	contains(t, p.run(0, "read", "hunter.ipynb", "c2").output(), "hunter += '!'", "'[redacted DB]!'")
	contains(t, p.run(0, "vars", "hunter.ipynb", "hunter").output(), "hunter: str of 7 = '[redacted DB]!'")
	p.run(0, "undo", "hunter.ipynb")
	contains(t, p.run(0, "eval", "hunter.ipynb", "hunter").output(), "'[redacted DB]'")
	p.run(0, "run", "hunter.ipynb", "c2")
	p.run(0, "verify", "hunter.ipynb")
	contains(t, p.run(0, "eval", "hunter.ipynb", `print('\x1b[31m' + e['DB'], e['DB_USER'])`).output(), "[redacted DB] [redacted DB_USER]")

	p.write("other/nbkeel.toml", "")
	p.notebook("other/n.ipynb", "print('hunter', 20481234)")
	p.run(0, "run", "other/n.ipynb")
	equal(t, p.printed("other/n.ipynb", 0), "hunter 20481234\n")
}

func TestAnEditDoesNotWriteAMarkOverARedactedValue(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[kernel]\nenv_file = '.env'\n")
	p.write(".env", "BUCKET=acme-exports\n")
	p.notebook("n.ipynb", "url, n = 's3://acme-exports/a.csv', 1", "# nothing")
	contains(t, p.run(0, "read", "n.ipynb", "c0").output(), "s3://[redacted BUCKET]/a.csv")
	contains(t, p.run(2, "edit", "n.ipynb", "c0", "--source", "url, n = 's3://[redacted BUCKET]/a.csv', 2").output(), "would be lost")
	p.run(0, "edit", "n.ipynb", "c0", "--old", ", 1", "--new", ", 2")
	contains(t, p.read("n.ipynb"), "'s3://acme-exports/a.csv', 2")
	p.run(0, "edit", "n.ipynb", "c1", "--source", "# it prints [redacted BUCKET]")
}

func TestAFlagHidesNoChangeOfTheKernel(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "")
	p.write("d.txt", "top")
	p.write("other/d.txt", "other")
	p.notebook("nb/n.ipynb", "print(open('d.txt').read())")
	p.run(0, "run", "nb/n.ipynb", "--cwd", ".", "--python", python)
	p.json(0, "status", "nb/n.ipynb").is("cells.0.state", "fresh")
	contains(t, p.run(3, "run", "nb/n.ipynb", "--stale", "--cwd", "other").output(), "already has a kernel")
	p.run(0, "kernel", "stop", "nb/n.ipynb")
	p.run(0, "run", "nb/n.ipynb", "--stale", "--cwd", "other")
	equal(t, p.printed("nb/n.ipynb", 0), "other\n")
	p.run(0, "kernel", "stop", "nb/n.ipynb")
	p.write("nbkeel.toml", "[kernel]\ncwd = '.'\n")
	contains(t, p.run(0, "status", "nb/n.ipynb").output(), "it ran in other, and the kernel now works in .")
}

func TestKernelWorksInTheFolderThatIsNamed(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "")
	p.write("d.txt", "top")
	p.write("nb/d.txt", "beside")
	p.notebook("nb/n.ipynb", "print(open('d.txt').read())")
	contains(t, p.run(2, "run", "nb/n.ipynb", "--cwd", "nowhere").output(), "there is no folder")
	p.run(0, "run", "nb/n.ipynb", "--cwd", ".", "-o", "out.ipynb")
	equal(t, p.printed("out.ipynb", 0), "top\n")
	p.json(0, "status", "out.ipynb").is("cells.0.state", "fresh")
	p.run(0, "run", "nb/n.ipynb")
	p.write("nbkeel.toml", "[kernel]\ncwd = '.'\n")
	contains(t, p.run(0, "status", "nb/n.ipynb").output(), "the kernel now works in .")
	p.run(0, "run", "nb/n.ipynb", "--stale", "--yes")
	equal(t, p.printed("nb/n.ipynb", 0), "top\n")
	p.run(0, "verify", "nb/n.ipynb")
	p.write("d.txt", "other")
	p.json(0, "status", "nb/n.ipynb").is("cells.0.state", "stale")
}
