"""How the cost grows with the size of a value, and of a notebook."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Iterator

from harness import medians, report, timed, write_notebook
from tracking import nbkeel, twins

ROUNDS = 7
STRINGS = "df = pd.DataFrame({'s': [f'name {i}' for i in range(3_000_000)], 'n': np.arange(3_000_000)})"
COLUMNS = "df = pl.DataFrame({f'c{i}': np.arange(5_000_000.0) + i for i in range(10)})"
LARGE = {
    "3 million strings": (f"import numpy as np, pandas as pd\n{STRINGS}", "df.loc[0, 'n'] = N", "df['z'] = N"),
    "2 million keys": ("d = {f'k{i}': i for i in range(2_000_000)}", "d['k5'] = N"),
    "400 MB of polars": (f"import numpy as np, polars as pl\n{COLUMNS}", "df = df.with_columns(z=pl.lit(N))"),
}


def run_next(path: Path, cells: Iterator[int]) -> None:
    nbkeel("run", path, next(cells))


def small_changes(folder: Path) -> None:
    for name, (make, *changes) in LARGE.items():
        cells = [make, *(change.replace("N", str(n)) for change in changes for n in range(ROUNDS + 1))]
        paths = [write_notebook(workspace / "n.ipynb", cells) for workspace in twins(folder, name)]
        sides = [partial(run_next, path, iter(range(len(cells)))) for path in paths]
        for side in sides:
            side()
        nbkeel("cache", "list")  # which waits for what is being stored
        for change in changes:
            ours, without = medians(ROUNDS, *sides)
            measured = f"{ours / without:.1f} times: {ours * 1000:.0f} ms against {without * 1000:.0f} ms"
            report(f"{name}, {change} / track = false", measured, "2", ours <= 2 * without)
        nbkeel("daemon", "stop")
    nbkeel("cache", "clear")


def many_cells(folder: Path) -> None:
    def run_all(count: int, name: str) -> float:
        cells = [f"x{i} = [{i}]\nprint(x{i})" for i in range(count)]
        path = write_notebook(twins(folder, name)[0] / "n.ipynb", cells)
        taken = timed(lambda: nbkeel("run", path, "--json"))
        nbkeel("kernel", "stop", path)
        return taken

    before, long, after = run_all(500, "before"), run_all(5000, "long"), run_all(500, "after")
    ratio = 2 * long / (before + after)
    report("run, 5,000 cells against 500", f"{ratio:.1f} times: {long:.1f} s", "11", ratio <= 11)


def growth(folder: Path) -> None:
    small_changes(folder)
    many_cells(folder)
