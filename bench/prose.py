"""Measures the rule stale-prose on public notebooks.

The notebooks that can run get a summary, and then other inputs. It quotes numbers that their outputs show, and has as
many that quote nothing, so each alarm is known to be right or wrong. The others get other stored outputs, and the
alarms about their own text are printed, to be judged by reading.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import NBKEEL, corpus_folder, report
from tracking import DATA_PYTHON

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])")


def nbkeel(*args: object) -> Any:
    command, env = [str(NBKEEL), *map(str, args), "--json"], {**os.environ, "NBKEEL_PYTHON": DATA_PYTHON}
    return json.loads(subprocess.run(command, capture_output=True, env=env).stdout or "{}")


def alarms(path: Path) -> list[Any]:
    return [f for f in nbkeel("check", path).get("findings", []) if f["rule"] == "stale-prose"]


def shown(path: Path) -> dict[str, list[float]]:
    cells = nbkeel("read", path, "--full", "--all")["cells"]
    texts = {c["id"]: [o.get("text", "") for o in c.get("outputs") or [] if o["kind"] != "stderr"] for c in cells}
    return {cell: [float(n) for n in NUMBER.findall(" ".join(text))] for cell, text in texts.items()}


def quote(value: float, rng: random.Random) -> tuple[str, float]:
    """Gives a way to write a number, and how far it may move before that is wrong."""
    if value < 1:
        return rng.choice([(f"{value:.1%}", 0.001), (f"{value:.0%}", 0.01), (f"{value:.3f}", 0.001)])
    if value < 1000:
        return rng.choice([(f"{value:.1f}", 0.1), (f"${value:.2f}", 0.01)])
    return rng.choice([(f"{value:,.0f}", 1), (f"{value / 1000:.1f}k", 100)])


def decoy(rng: random.Random) -> str:
    year, count, share = rng.randint(1990, 2030), rng.randint(1, 99), rng.choice([5, 10, 20, 25, 50, 80, 95])
    return rng.choice([f"In {year}", f"We have {count} shops", f"{count}. Next", f"We aim at {share}%", "Use 0.05"])


def with_other_inputs(source: Path, folder: Path, rng: random.Random) -> tuple[int, int, list[Any]]:
    """Gives the quotes that went stale, those that were caught, and the other alarms."""
    path = folder / source.name
    path.write_bytes(source.read_bytes())
    nbkeel("upgrade", path)
    nbkeel("insert", path, "--before", 0, "--source", "import numpy; numpy.random.seed(1)")  # so that runs agree
    nbkeel("run", path)
    before = {cell: [n for n in numbers if n >= 0.01 and n % 1] for cell, numbers in shown(path).items()}
    picks = [(cell, n) for cell, numbers in before.items() for n in rng.sample(numbers, min(len(numbers), 3))]
    quotes = [(cell, value, *quote(value, rng)) for cell, value in picks]
    lines = [f"It is {text} here" for _, _, text, _ in quotes] + [decoy(rng) for _ in range(max(len(quotes), 10))]
    summary = nbkeel("insert", path, "--type", "markdown", "--source", "\n".join(lines))["cell"]["id"]
    for cell in nbkeel("read", path, "--sources", "--all")["cells"]:
        text = re.sub(r"(?<![\w.])\d+\.\d+(?![\w.])", lambda n: f"{float(n[0]) * 0.83:.4g}", cell["source"])
        text = re.sub(r"((?:seed\(|random_state=)\d+)", r"\g<1>1", text)
        if cell["type"] == "code" and text != cell["source"]:
            nbkeel("edit", path, "id:" + cell["id"], "--source", text)
    nbkeel("kernel", "restart", path)
    nbkeel("run", path)
    nbkeel("kernel", "stop", path)
    after, found = shown(path), alarms(path)
    moved = {
        n + 1 for n, (cell, value, _, step) in enumerate(quotes) if all(abs(v - value) > step for v in after[cell])
    }
    changed = {n + 1 for n, (cell, value, _, _) in enumerate(quotes) if value not in after[cell]}
    caught = {f["line"] for f in found if f["id"] == summary}
    return len(moved), len(moved & caught), [f for f in found if f["id"] != summary or f["line"] not in changed]


def with_other_outputs(source: Path, folder: Path) -> list[Any]:
    path = folder / source.name
    path.write_bytes(source.read_bytes())
    if "error" in nbkeel("upgrade", path):
        return []
    if not alarms(path) and (cells := (nb := json.loads(path.read_bytes())).get("cells")):
        for output in (o for cell in cells for o in cell.get("outputs", [])):
            for owner, key in ((output, "text"), *((output.get("data", {}), f"text/{k}") for k in ("plain", "html"))):
                if key in owner:
                    owner[key] = NUMBER.sub(lambda n: f"{float(n[0]) * 1.37 + 0.011:.6g}", "".join(owner[key]))
        path.write_text(json.dumps(nb), encoding="utf-8")
    return [{**f, "text": "".join(cells[f["index"]]["source"]).split("\n")[f["line"] - 1]} for f in alarms(path)]


def prose(folder: Path) -> None:
    if not (corpus := corpus_folder("stale prose")):
        return
    paths, generators = sorted(corpus.glob("runnable/*.ipynb")), [random.Random(seed) for seed in (1, 2, 3)]
    results = [with_other_inputs(path, Path(tempfile.mkdtemp(dir=folder)), rng) for rng in generators for path in paths]
    stale, caught, false = sum(r[0] for r in results), sum(r[1] for r in results), [f for r in results for f in r[2]]
    measured = f"{caught} of {stale} caught, {len(false)} false alarms"
    report("stale prose, with other inputs", measured, "1 in 20", len(false) * 20 < caught + len(false))
    others = sorted([*corpus.glob("messy/*.ipynb"), *corpus.glob("format/*.ipynb")])
    for f in false + [f for path in others for f in with_other_outputs(path, folder)]:
        print(f"  {Path(f['path']).stem[-30:]}: {f['message']}\n    {f.get('text', '')[:400]}")
