"""Installs nbkeel in a new virtual environment and uses it there, with neither Go nor a compiler on PATH.

It needs only the standard library, and is the same on Linux, macOS and Windows.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any

FLOW = """\
format: 1
name: smoke
variables: {limit: 100}
cells:
  - {id: prices, type: script, config: {language: python, code: "print([90, 120])"}}
  - {id: high, type: transform, depends_on: [prices],
     config: {expr: ".vars.limit as $l | .cells.prices | map(select(. > $l))"}}
"""


class Project:
    """A folder to work in, with a home and so a daemon of its own."""

    def __init__(self, scratch: Path, program: Path, python: str | None) -> None:
        self.program, self.folder, home = program, scratch / "año 1", scratch / "home"
        self.folder.mkdir()
        home.mkdir()
        (home / "settings.toml").write_text("unsandboxed_scripts = true\n")  # for a system with no sandbox
        steering = ("NBKEEL_", "JUPYTER", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
        self.env.update(PATH=str(program.parent), NBKEEL_HOME=str(home), NBKEEL_PYTHON=python or "")
        self.env.update(IPYTHONDIR=str(home / "ipython"), JUPYTER_DATA_DIR=str(home / "jupyter"))

    def run(self, *args: str, status: int = 0) -> str:
        print("$ nbkeel", *args, flush=True)
        command = [str(self.program), *args]
        done = subprocess.run(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, timeout=600)
        output = done.stdout.decode()
        if done.returncode != status:
            sys.exit(f"{output}\nit exited with {done.returncode}, and not {status}")
        return output

    def json(self, *args: str, status: int = 0) -> Any:
        return json.loads(self.run(*args, "--json", status=status))


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        sys.exit(f"{what}: got {got!r}, and not {want!r}")


def install(source: str, prefix: Path) -> tuple[Path, str]:
    """Returns the program, and the version that pip knows it by."""
    venv.create(prefix, with_pip=True, symlinks=os.name != "nt")
    scripts, suffix = (prefix / "Scripts", ".exe") if os.name == "nt" else (prefix / "bin", "")
    python = str(scripts / f"python{suffix}")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", source], check=True)
    version = subprocess.check_output([python, "-c", "import importlib.metadata as m; print(m.version('nbkeel'))"])
    return scripts / f"nbkeel{suffix}", version.decode().strip()


def use(p: Project) -> None:
    p.run("new", "a.ipynb")
    for source in ("rate = 2", "print(rate * 21)"):
        p.run("insert", "a.ipynb", "--type", "code", "--source", source)
    expect("the run", p.json("run", "a.ipynb")["status"], "ok")
    p.run("edit", "a.ipynb", "0", "--old", "2", "--new", "3")
    expect("the states", [cell["state"] for cell in p.json("status", "a.ipynb")["cells"]], ["stale", "stale"])
    expect("the rules", {f["rule"] for f in p.json("check", "a.ipynb", status=1)["findings"]}, {"stale-output"})
    p.run("run", "a.ipynb", "--stale")
    stored = json.loads((p.folder / "a.ipynb").read_bytes())
    expect("the stored output", "".join(stored["cells"][1]["outputs"][0]["text"]), "63\n")
    expect("the verdict", p.json("verify", "a.ipynb", "--cold")["notebooks"][0]["verdict"], "reproduced")
    (p.folder / "a.anb").write_text(FLOW)
    expect("the flow's output", p.json("flow", "run", "a.anb")["cells"][-1]["output"], [120])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist, a clone's folder or a git+file: address")
    parser.add_argument(
        "--python", type=os.path.abspath, help="an interpreter with ipykernel; without one, nbkeel fetches ipykernel"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nbk", ignore_cleanup_errors=True) as scratch:
        program, version = install(args.source, Path(scratch, "venv"))
        # pip's launchers are scripts, and on Windows programs of about 100 kB.
        expect("the script is the program itself", program.stat().st_size > 10**7, True)
        parts = [
            "share/nbkeel/nbkeel.vsix",
            "share/jupyter/labextensions/nbkeel/package.json",
            "etc/jupyter/*/nbkeel.json",
        ]
        missing = [
            part
            for part in [*parts, "**/site-packages/nbkeel_jupyterlab.py"]
            if not any(Path(scratch, "venv").glob(part))
        ]
        expect("the missing parts of the extensions", missing, [])
        p = Project(Path(scratch), program, args.python)
        expect("the version", p.run("--version").split()[-1].split("+")[0], version)
        try:
            use(p)
        finally:
            p.run("daemon", "stop")
    print(f"nbkeel {version} works from {args.source}")


if __name__ == "__main__":
    main()
