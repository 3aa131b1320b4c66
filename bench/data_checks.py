"""Measures the CPU time that the data checks add to a cell, inside the probe and with no kernel round it."""

from __future__ import annotations

import importlib
import statistics
import sys
import time
from typing import Any, Callable

from harness import ROOT

SETUP = "import numpy as np, pandas as pd, polars as pl\nrng = np.random.default_rng(0)"
COLUMNS = "{{name: rng.lognormal(size={rows}) for name in 'abcdefghij'}}"
CHANGES = {"pd": "df['a'] = df['a'] + 1", "pl": "df = df.with_columns(pl.col('a') + 1)"}
ROUNDS = 5


def main() -> None:
    probe = ROOT / "internal" / "freshness" / "probe"
    sys.path.insert(0, str(probe))
    described = importlib.import_module("tomllib").loads((probe / "libraries.toml").read_text("utf-8"))
    importlib.import_module("nbkeel_probe.libraries").load(described)
    shell = importlib.import_module("IPython.core.interactiveshell").InteractiveShell.instance()
    tracker = importlib.import_module("nbkeel_probe.tracker").Tracker(shell)
    spent = [0.0]

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.process_time()
            result = method(*arguments)
            spent[0] += time.process_time() - began
            return result

        return call

    for name in ("begin", "before", "end"):
        setattr(tracker.frames, name, timed(getattr(tracker.frames, name)))

    def run(source: str) -> tuple[float, float]:
        spent[0], began = 0.0, time.process_time()
        tracker.begin()
        result = shell.run_cell(source)
        result.raise_error()
        tracker.end(result)
        return spent[0], time.process_time() - began

    def show(name: str, source: str) -> None:
        checks, whole = (statistics.median(times) * 1000 for times in zip(*(run(source) for _ in range(ROUNDS))))
        print(f"{name:<40} {checks:7.2f} ms of the tracked cell's {whole:7.1f} ms", flush=True)

    run(SETUP)
    show("no frame", "x = 1")
    for library, change in CHANGES.items():
        for rows in (1000, 600_000, 6_250_000):
            frame = f"{library}, {rows:,} × 10, {rows * 80 / 1e6:g} MB"
            show(f"{frame}, new", f"df = {library}.DataFrame({COLUMNS.format(rows=rows)})")
            show(f"{frame}, one column", change)
            run("del df")


if __name__ == "__main__":
    main()
