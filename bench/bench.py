"""Compares nbkeel with its peers. Run it with `make bench`, or one part with `make bench ONLY=edit`."""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
from pathlib import Path

from checkpoints import checkpoints
from cluster import cluster
from flows import flows
from git import git
from growth import growth
from harness import NBCLIENT_RUN, NBKEEL, outputs, peak_memory, python_of, race, report, run, write_notebook
from live import live
from prose import prose
from tools import mcp, tokens
from tracking import status, tracking
from values import values

NBFORMAT_EDIT = """import nbformat, sys
nb = nbformat.read(sys.argv[1], 4)
nb.cells[3].source = sys.argv[2]
nbformat.write(nb, sys.argv[1])"""


def race_edit(name: str, goal: float, rounds: int, path: Path) -> None:
    sources = (f"x3 = {i}" for i in itertools.count())
    race(
        name,
        goal,
        rounds,
        lambda: run(NBKEEL, "edit", path, 3, "--source", next(sources)),
        lambda: run(sys.executable, "-c", NBFORMAT_EDIT, path, next(sources)),
    )


def edit(folder: Path) -> None:
    sources = [f"x{i} = {i}\nprint(x{i} + x{i // 2})" for i in range(1000)]
    race_edit("edit, 40 cells / nbformat", 8, 21, write_notebook(folder / "small.ipynb", sources[:40], outputs(9000)))
    large = write_notebook(folder / "large.ipynb", sources, outputs(75_000))
    race_edit("edit, 100 MB / nbformat", 5, 7, large)
    times = peak_memory(NBKEEL, "edit", large, 3, "--source", "x3 = 0.5") / large.stat().st_size
    report("edit, 100 MB: peak memory", f"{times:.2f} times the file's size", "3", times <= 3)


def race_verify(cells: int, goal: float, folder: Path) -> None:
    path = write_notebook(folder / f"verify{cells}.ipynb", [f"x{i} = {i}\nprint(x{i} * 2)" for i in range(cells)])
    run(NBKEEL, "verify", path, "--write")
    race(
        f"cold verify, {cells} cell{'s' * (cells > 1)} / nbclient",
        goal,
        7,
        lambda: run(NBKEEL, "verify", path, "--cold"),
        lambda: run(sys.executable, "-c", NBCLIENT_RUN, path),
    )


def verify(folder: Path) -> None:
    race_verify(1, 1.8, folder)
    race_verify(500, 1.2, folder)


def runners(folder: Path) -> None:
    """All three use one interpreter. Each run of nbkeel has a new kernel, as theirs do."""
    python = python_of("runners")
    env = {"NBKEEL_PYTHON": str(python), "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    path = write_notebook(folder / "runners.ipynb", ["n = 2"] + [f"x{i} = {i}\nprint(x{i} * n)" for i in range(39)])
    run(NBKEEL, "verify", path, "--write", **env)
    race(
        "cold verify, 40 cells / nbval",
        1,
        5,
        lambda: run(NBKEEL, "verify", path, "--cold", **env),
        lambda: run(
            python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--nbval", "--nbval-current-env", path, **env
        ),
    )

    def with_parameter() -> None:
        run(NBKEEL, "run", path, "-p", "m=3", "-o", folder / "ours.ipynb", **env)
        run(NBKEEL, "daemon", "stop")

    race(
        "run with a parameter, 40 cells / papermill",
        1,
        5,
        with_parameter,
        lambda: run(python, "-m", "papermill", "--no-progress-bar", "-p", "m", 3, path, folder / "theirs.ipynb", **env),
    )


PARTS = edit, verify, runners, status, mcp, tokens, tracking, checkpoints, values, growth, git, live, flows, cluster
PARTS_OF_ACCURACY = (prose,)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(NBKEEL_HOME=os.path.join(name, "home"), NBKEEL_PYTHON=sys.executable)
        try:
            for part in PARTS + PARTS_OF_ACCURACY:
                if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
                    part(Path(name))
        finally:
            run(NBKEEL, "daemon", "stop")


if __name__ == "__main__":
    main()
