"""Prints the seconds that marimo's persistent cache or Kishu adds to a cell, and then takes to get the value back.

It runs in the peers' environment, in an empty folder. Its input is the peer, the imports, and a cell that binds `df`
and leaves the seconds that it took in `took`.
"""

from __future__ import annotations

import json
import os
import sys
import textwrap
from pathlib import Path
from typing import Any

from harness import run, timed, write_notebook
from trackers import execute, start

MARIMO = """import marimo
app = marimo.App()
@app.cell
def _():
    import marimo as mo
{imports}
    return
@app.cell
def _():
    _began = time.perf_counter()
    with mo.persistent_cache("df"):
{cell}
    df["c1"].sum()
    print(time.perf_counter() - _began, took)
    return
app.run()
"""


def marimo(imports: str, cell: str) -> tuple[float, float]:
    script = MARIMO.format(imports=textwrap.indent(imports, " " * 4), cell=textwrap.indent(cell, " " * 8))
    Path("notebook.py").write_text(script)
    (first, took), (second, _) = (map(float, run(sys.executable, "notebook.py").split()[-2:]) for _ in range(2))
    return first - took, second


def kishu(imports: str, cell: str) -> tuple[float, float]:
    path = write_notebook(Path("notebook.ipynb").resolve(), [imports, cell])
    os.environ.update(TEST_NOTEBOOK_PATH=str(path), ENV_KISHU_TEST_MODE="true", KISHU_PATH_ROOT=os.getcwd())

    def seconds(client: Any, source: str) -> float:
        return timed(lambda: execute(client, [source], [0]))

    manager, client = start("ipykernel_launcher")
    try:
        execute(client, ["import kishu; kishu.init_kishu()", imports], range(2))
        first = seconds(client, cell)
        seconds(client, "open('noted', 'w').write(f'{took} {_kishu._kishu_branch.get_head().commit_id}'); del df")
        took, commit = Path("noted").read_text().split()
        return first - float(took), seconds(client, f"_kishu.checkout({commit!r}, True); df['c1'].sum()")
    finally:
        manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    peer, *sources = json.loads(sys.argv[1])
    os.environ.update(HOME=os.getcwd(), JUPYTER_RUNTIME_DIR=os.getcwd(), MARIMO_SKIP_UPDATE_CHECK="1")
    print("", *{"marimo": marimo, "Kishu": kishu}[peer](*sources), sep="\n")
