"""What going back in place, and the store of values on disk, save."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import statistics
import time
from pathlib import Path

from checkpoints import seconds
from harness import NBCLIENT_RUN, ROOT, median_results, python_of, report, run, write_notebook
from tracking import DATA_PYTHON, nbkeel, twins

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


def going_back(folder: Path, library: str, portable: str) -> None:
    nbkeel("daemon", "stop")
    os.environ["NBKEEL_PORTABLE"] = portable
    make, change = FRAMES[library]
    path = write_notebook(folder / f"back-{library}.ipynb", [START, make, change, "print(df['c0'].sum())"])
    empty = write_notebook(folder / "no-cells.ipynb", [])
    nbkeel("run", path)
    nbkeel("cache", "list")  # which waits for what is being stored

    def start() -> float:
        taken = seconds("kernel", "restart", empty)
        nbkeel("kernel", "stop", empty)
        return taken

    *ours, cold = median_results(
        3,
        lambda: seconds("run", path, 2),
        lambda: seconds("run", path, 2, "--try", "--stale", "--source", change.replace("2", "3")),
        lambda: seconds("undo", path),
        start,
    )
    for what, mine in zip(("run again", "what if", "undo"), ours):
        compare(f"{what}, 500 MB of {library}{', portable' if portable else ''} / a kernel's start", mine, cold, 1)
    nbkeel("daemon", "stop")
    del os.environ["NBKEEL_PORTABLE"]


def storing(folder: Path, library: str) -> None:
    cell = f"took = time.perf_counter()\ntime.sleep(5)\n{FRAMES[library][0]}\ntook = time.perf_counter() - took"
    added, loads = {}, []
    for name, settings in (("stored", ""), ("unstored", "cache.disk_mib = 0")):
        workspace = twins(folder, f"{name}-{library}")[0]
        (workspace / "nbkeel.toml").write_text((workspace / "nbkeel.toml").read_text() + settings)
        path, extra = write_notebook(workspace / "n.ipynb", [START, cell, "df['c1'].sum()"]), []
        for _ in range(3):
            nbkeel("run", path, 0)
            whole = seconds("run", path, 1)
            took = float(nbkeel("eval", path, "took"))
            extra.append(whole - took)
            nbkeel("kernel", "stop", path)
            if not settings:
                nbkeel("run", path, 0)
                loads.append(seconds("run", path, 2))
                nbkeel("kernel", "stop", path)
        added[name] = statistics.median(extra)
    nbkeel("cache", "clear")
    storing = added["stored"] - added["unstored"]
    measured = f"{storing * 1000:+.0f} ms of {took:.1f} s; tracking {added['unstored'] * 1000:+.0f} ms"
    report(f"storing 500 MB of {library}", measured, "10%", storing < took / 10)
    for peer in ("marimo", "Kishu"):
        (folder / f"{peer}-{library}").mkdir()
        with contextlib.chdir(folder / f"{peer}-{library}"):
            said = run(python_of("stores"), ROOT / "bench" / "stores.py", json.dumps([peer, START, cell]))
        adds, back = map(float, said.split()[-2:])
        measured = f"nbkeel {storing * 1000:+.0f} ms, peer {adds * 1000:+.0f} ms"
        report(f"storing, {library} / {peer}", measured, "a fifth", storing <= adds / 5)
        compare(f"getting it back, {library} / {peer}", statistics.median(loads), back, 2)


def next_morning(folder: Path, library: str) -> None:
    cells = [START, f"time.sleep(60)\n{FRAMES[library][0]}", "print(df['c1'].sum())"]
    path, edits, mornings = (
        write_notebook(twins(folder, f"night-{library}")[0] / f"night-{library}.ipynb", cells),
        itertools.count(),
        [],
    )
    nbkeel("run", path)
    for _ in range(3):
        nbkeel("daemon", "stop")
        nbkeel("edit", path, 2, "--source", f"print(df['c1'].sum() + {next(edits)})")
        mornings.append(seconds("run", path, "--stale"))
    nbkeel("kernel", "stop", path)
    nbkeel("cache", "clear", path)
    began = time.perf_counter()
    run(DATA_PYTHON, "-c", NBCLIENT_RUN, path)
    compare(f"the next morning, {library} / nbclient", statistics.median(mornings), time.perf_counter() - began, 20)


def values(folder: Path) -> None:
    for library in FRAMES:
        for portable in ("", "1"):
            going_back(twins(folder, f"back-{library}{portable}")[0], library, portable)
        storing(folder, library)
        next_morning(folder, library)
