"""What it costs to know the state of every output."""

from __future__ import annotations

import json
import shutil
import sys
import time
from pathlib import Path

from harness import NBKEEL, ROOT, corpus_folder, medians, python_of, race, report, run, write_notebook

DATA_PYTHON = str(ROOT / ".venv" / "bin" / "python")
NBFORMAT_READ = "import nbformat, sys; nbformat.read(sys.argv[1], 4)"
TRACKERS = {"ipyflow": "ipyflow.kernel", "FlowBook": "flowbook.kernel"}
BIG_FRAME = "import numpy as np, pandas as pd\ndf = pd.DataFrame(np.random.default_rng(0).random((6_250_000, 10)))"


def twins(folder: Path, name: str) -> tuple[Path, Path]:
    """Two workspaces: one as it comes, and one with tracking, and so checkpoints, off."""
    tracked, plain = folder / name / "tracked", folder / name / "plain"
    for workspace, settings in ((tracked, ""), (plain, "track = false\n")):
        workspace.mkdir(parents=True)
        (workspace / "nbkeel.toml").write_text(f"python = {json.dumps(DATA_PYTHON)}\n{settings}")
    return tracked, plain


def nbkeel(*words: object) -> str:
    return run(NBKEEL, *words, NBKEEL_PYTHON="")


def corpus(folder: Path) -> None:
    source = corpus_folder("tracking on real notebooks")
    if not source:
        return
    workspaces, totals = twins(folder, "corpus"), [0.0, 0.0]
    for path in sorted(source.glob("runnable/*.ipynb")):
        times: list[list[float]] = [[], []]
        for _ in range(2):
            for workspace, taken in zip(workspaces, times):
                copy = shutil.copyfile(path, workspace / path.name)
                began = time.perf_counter()
                nbkeel("run", copy, "--json")
                taken.append(time.perf_counter() - began)
                nbkeel("kernel", "stop", copy)
        totals = [total + min(taken) for total, taken in zip(totals, times)]
    added = 100 * (totals[0] / totals[1] - 1)
    report(
        "tracking, real notebooks", f"+{added:.1f}%: {totals[0]:.1f} s against {totals[1]:.1f} s", "15%", added <= 15
    )


def added_by_tracking(folder: Path, name: str, sources: list[str], cells: range, rounds: int) -> tuple[float, Path]:
    """The milliseconds that tracking adds to each of these cells, once the whole notebook has run."""
    tracked, plain = (write_notebook(workspace / "n.ipynb", sources) for workspace in twins(folder, name))
    for path in (tracked, plain):
        nbkeel("run", path, "--json")
    ours, without = medians(
        rounds,
        lambda: nbkeel("run", tracked, *cells, "--force", "--json"),
        lambda: nbkeel("run", plain, *cells, "--force", "--json"),
    )
    nbkeel("kernel", "stop", plain)
    added = 1000 * (ours - without) / len(cells)
    for peer, module in TRACKERS.items():
        case = json.dumps([module, sources, list(cells), 3])
        script, home = Path(__file__).with_name("trackers.py"), str(folder / name)
        theirs = float(run(python_of(peer.lower()), script, case, HOME=home).split()[-1])
        report(f"tracking, {name} / {peer}", f"nbkeel {added:+.2f} ms, peer {theirs:+.2f} ms", "less", added < theirs)
    return added, tracked


def trivial_cell(folder: Path) -> None:
    added, _ = added_by_tracking(folder, "trivial", [f"x{i} = {i}" for i in range(200)], range(200), 7)
    report("tracking, a trivial cell", f"+{added:.2f} ms", "2 ms", added <= 2)


def large_frame(folder: Path) -> None:
    added, path = added_by_tracking(folder, "frame", [BIG_FRAME, "df.head()", "len(df)"], range(1, 2), 15)
    report("tracking, df.head() on 500 MB", f"+{added:.1f} ms", "50 ms", added <= 50)
    changes = json.loads(nbkeel("eval", path, "df.iloc[3_000_001, 7] = 2.0", "--json"))["changes"]
    caught = [change["name"] for change in changes] == ["df"]
    report("tracking, one element of 500 MB written", "caught" if caught else "not caught", "caught", caught)
    nbkeel("kernel", "stop", path)


def status(folder: Path) -> None:
    small, large = (
        write_notebook(folder / f"status{n}.ipynb", ["x = 0"] + [f"x = x + {i}\nprint(x)" for i in range(n - 1)])
        for n in (1000, 10_000)
    )
    for path in (small, large):
        run(NBKEEL, "run", path, "--json")
    race(
        "status, 1,000 cells / nbformat's read",
        10,
        15,
        lambda: run(NBKEEL, "status", small),
        lambda: run(sys.executable, "-c", NBFORMAT_READ, small),
    )
    short, long = medians(7, lambda: run(NBKEEL, "status", small), lambda: run(NBKEEL, "status", large))
    report(
        "status, 10,000 cells against 1,000",
        f"{long / short:.1f} times: {long * 1000:.0f} ms",
        "10",
        long <= 10 * short,
    )


def tracking(folder: Path) -> None:
    trivial_cell(folder)
    large_frame(folder)
    corpus(folder)
