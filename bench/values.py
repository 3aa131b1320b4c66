"""What going back in place, and the store of values on disk, save."""

from __future__ import annotations

import itertools
import statistics
import sys
import time
from pathlib import Path

from checkpoints import seconds
from harness import NBCLIENT_RUN, report, run, write_notebook
from tracking import nbkeel

# Each makes 500 MB, and then changes it. polars is imported for its threads, which rule out a fork.
START = "import time, numpy as np, pandas as pd, polars as pl\npl.DataFrame({'k': [1]}).group_by('k').len();"
COLUMNS = "{f'c{i}': np.arange(6_250_000.0) + i for i in range(10)}"
FRAMES = {
    "pandas": (f"df = pd.DataFrame({COLUMNS})", "df['c0'] *= 2"),
    "polars": (f"df = pl.DataFrame({COLUMNS})", "df = df.with_columns(pl.col('c0') * 2)"),
}


def compare(name: str, mine: float, theirs: float, goal: float) -> None:
    measured = f"{theirs / mine:.2f}x: nbkeel {mine * 1000:.0f} ms, peer {theirs * 1000:.0f} ms"
    report(name, measured, f"{goal}x", theirs / mine >= goal)


def going_back(folder: Path, library: str) -> None:
    path = write_notebook(folder / f"back-{library}.ipynb", [START, *FRAMES[library]])
    empty = write_notebook(folder / "no-cells.ipynb", [])
    nbkeel("run", path, 0, 1)
    undos, starts = [], []
    for _ in range(3):
        nbkeel("run", path, 2)
        undos.append(seconds("undo", path))
        starts.append(seconds("kernel", "restart", empty))
        nbkeel("kernel", "stop", empty)
    nbkeel("kernel", "stop", path)
    undo, start = statistics.median(undos), statistics.median(starts)
    compare(f"undo in place, 500 MB of {library} / a kernel's start", undo, start, 1)


def next_morning(folder: Path, library: str) -> None:
    cells = [START, f"time.sleep(60)\n{FRAMES[library][0]}", "print(df['c1'].sum())"]
    path, edits, mornings = write_notebook(folder / f"night-{library}.ipynb", cells), itertools.count(), []
    nbkeel("run", path)
    for _ in range(3):
        nbkeel("daemon", "stop")
        nbkeel("edit", path, 2, "--source", f"print(df['c1'].sum() + {next(edits)})")
        mornings.append(seconds("run", path, "--stale"))
    nbkeel("kernel", "stop", path)
    nbkeel("cache", "clear", path)
    began = time.perf_counter()
    run(sys.executable, "-c", NBCLIENT_RUN, path)
    compare(f"the next morning, {library} / nbclient", statistics.median(mornings), time.perf_counter() - began, 20)


def values(folder: Path) -> None:
    for library in FRAMES:
        going_back(folder, library)
        next_morning(folder, library)
