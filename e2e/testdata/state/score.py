#!/usr/bin/env python3
"""Score nbkeel's freshness verdicts against clean runs made by nbclient.

    score.py scenarios.toml             the written scenarios
    score.py CORPUS/runnable            random re-runs, edits and deletions in real notebooks
    score.py --generate 50 --seed 1     scenarios that generate.py composes, from that seed on
    score.py --stock scenarios.toml     a stock kernel and the rule "fresh until its own source
                                        changes": the baseline, and a check of the labels

A scenario's `setup`, and the step ["outside", CODE], are Python run by another process in the
notebook's folder. Where only files change, a default `verify` before and after the steps must not
end in `reproduced` for a notebook with a wrong output.

Needs Python 3.11+ with the packages in requirements/dev.txt. The binary is $NBKEEL, or nbkeel on PATH.
Exits 0 when no wrong output is called fresh or reproduced, the floor's share of the unaffected cells are
fresh (in real and generated notebooks, 60% of all cells whose output is still right), and one
`run --stale` mends every notebook that can run, with no cell run twice. It also lists the cells that are not
fresh after the first run or after the mend, but for those that a scenario names as `unseen`.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import tomllib
import uuid
from collections import Counter
from pathlib import Path

import generate
import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from traitlets.config import Config

SOCKETS = tempfile.TemporaryDirectory(dir="/tmp")  # their paths must be short
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
SEEDING = "import random, numpy\nrandom.seed(0)\nnumpy.random.seed(0)"


def shown(cell):
    """The cell's text results, without addresses, warnings and stream chunking."""
    parts = []
    for out in cell.get("outputs", []):
        if out.output_type == "stream":
            parts.append(out.text if out.name == "stdout" else "")
        elif out.output_type == "error":
            parts.append(f"!{out.ename}\n")
        else:
            parts.append(out.data.get("text/plain", "") + "\n")
    return re.sub(r"0x[0-9a-f]{6,}", "0x", "".join(parts))


def client_for(notebook, folder):
    sockets = os.path.join(SOCKETS.name, uuid.uuid4().hex[:8])
    return NotebookClient(
        notebook,
        kernel_name="python3",
        config=Config(KernelManager=Config(transport="ipc", ip=sockets)),  # scorers side by side would race for ports
        allow_errors=True,
        timeout=120,
        resources={"metadata": {"path": str(folder)}},
        extra_arguments=["--log-level=ERROR"],
    )


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_outside(folder, programs):
    for code in programs:
        subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, timeout=120)


def clean_run(notebook, files, programs):
    """Each cell's results after "restart and run all" in a folder of its own."""
    copy = nbformat.reads(nbformat.writes(notebook), 4)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        run_outside(folder, programs)
        client_for(copy, folder).execute()
    failed = any(o.output_type == "error" for c in copy.cells for o in c.outputs)
    return {c.id: shown(c) for c in copy.cells}, failed


class Product:
    """Drives nbkeel through its command line."""

    def __init__(self, path):
        self.path = path

    def call(self, *words, ok=(0,)):
        done = subprocess.run(
            [os.environ.get("NBKEEL", "nbkeel"), *map(str, words)],
            cwd=self.path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        if done.returncode not in ok:
            raise RuntimeError(f"{words[0]} exited {done.returncode}: {done.stderr.strip()[:200]}")
        return done.stdout

    def run(self, *ids):
        self.call("run", self.path, *ids, "--force", ok=(0, 1))

    def edit(self, cell, source):
        self.call("edit", self.path, cell, "--source", source)

    def delete(self, cell):
        self.call("delete", self.path, cell)

    def move(self, cell, after):
        self.call("move", self.path, cell, "--after", after)

    def eval(self, code):
        self.call("eval", self.path, code)

    def restart(self):
        self.call("kernel", "restart", self.path)

    def stop(self):
        self.call("kernel", "stop", self.path, ok=range(5))

    def kill(self):
        os.kill(json.loads(self.call("status", self.path, "--json", ok=(0, 1)))["kernel"]["pid"], 9)
        self.call("eval", self.path, "pass", ok=(0, 1))  # which may be what finds it dead

    def attempt(self, code):
        if "open(" not in code and "save" not in code and "write" not in code:  # a trial's files do get written
            self.call("eval", self.path, code, "--try", ok=(0, 1, 3))

    def undo(self):
        self.call("undo", self.path, "--yes", ok=range(4))

    def redo(self):
        self.call("redo", self.path, "--yes", ok=range(4))

    def update(self, cell):
        self.call("run", self.path, cell, "--stale", "--yes", ok=(0, 1))

    def mend(self):
        """Returns the cells that ran."""
        result = json.loads(self.call("run", self.path, "--stale", "--yes", "--json", ok=(0, 1)))
        if len(set(result["ran"])) < len(result["ran"]):
            print("ran", *result["ran"], "with the notes", result.get("notes"))
        return result["ran"]

    def reproduced(self):
        report = json.loads(self.call("verify", self.path, "--json", ok=(0, 1)))
        return report["notebooks"][0]["verdict"] == "reproduced"

    close = stop

    def notebook(self):
        return nbformat.read(self.path, 4)

    def insert(self, after, source):
        self.call("insert", self.path, "--type", "code", "--after", after, "--source", source)

    def fresh(self):
        status = json.loads(self.call("status", self.path, "--json", ok=(0, 1)))
        return {c["id"] for c in status["cells"] if c["state"] == "fresh"}


class Stock:
    """A stock kernel, and all that a tool can know from the file alone."""

    def __init__(self, path):
        self.nb, self.folder, self.ran = nbformat.read(path, 4), path.parent, {}
        self.start()

    def start(self):
        self.client = client_for(self.nb, self.folder)
        self.kernel = self.client.setup_kernel()
        self.kernel.__enter__()

    def at(self, cell):
        return [c.id for c in self.nb.cells].index(cell)

    def edit(self, cell, source):
        self.nb.cells[self.at(cell)].source = source

    def delete(self, cell):
        del self.nb.cells[self.at(cell)]

    def insert(self, after, source):
        self.nb.cells.insert(self.at(after) + 1, new_code_cell(source))

    def close(self):
        self.kernel.__exit__(None, None, None)

    def notebook(self):
        return self.nb

    def fresh(self):
        return {c.id for c in self.nb.cells if self.ran.get(c.id) == c.source}

    def mend(self):
        ids = [c.id for c in self.nb.cells if c.id not in self.fresh()]
        self.run(*ids)
        return ids

    def reproduced(self):
        return False

    def run(self, *ids):
        for index in map(self.at, ids):
            cell = self.client.execute_cell(self.nb.cells[index], index)
            self.ran[cell.id] = cell.source

    def move(self, cell, after):
        moved = self.nb.cells.pop(self.at(cell))
        self.nb.cells.insert(self.at(after) + 1, moved)

    def eval(self, code):
        self.nb.cells.append(new_code_cell(code, id="scratch"))
        self.run("scratch")
        self.delete("scratch")

    def restart(self):
        self.close()
        self.start()


def random_scenarios(folder, seed):
    """One per notebook: a changed number, a deletion or a plain re-run, three times over."""
    for path in sorted(folder.glob("*.ipynb")):
        rng = random.Random(f"{seed}{path.name}")
        cells = [SEEDING]
        cells += [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code" and c.source.strip()]
        steps = []
        for index in rng.sample(range(1, len(cells)), min(3, len(cells) - 2)):
            edited = re.sub(r"(?<![\w.'\"])[1-8](?![\w.'\"])", lambda m: str(int(m[0]) + 1), cells[index], count=1)
            if edited != cells[index]:
                steps += [["edit", f"c{index}", edited], ["run", f"c{index}"]]
            else:
                steps.append([rng.choice(["run", "run", "delete"]), f"c{index}"])
        yield {"name": path.stem, "cells": cells, "steps": steps, "unsteady": True}


def play(scenario, driver_type, tally):
    """Play one scenario, add to the tally and return what went wrong."""
    files = dict(scenario.get("files", {}))
    programs = [scenario["setup"]] if "setup" in scenario else []
    only_files = scenario["steps"] and all(verb in ("write", "outside") for verb, *_ in scenario["steps"])
    cells = [new_code_cell(s, id=f"c{i}") for i, s in enumerate(scenario["cells"])]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name).resolve() / "n.ipynb"
        write_files(path.parent, files)
        run_outside(path.parent, programs)
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC}), path)
        driver = driver_type(path)
        try:
            driver.run(*[c.id for c in cells])
            doubted = {c.id for c in cells} - driver.fresh() - set(scenario.get("unseen", []))
            if only_files:
                driver.reproduced()
            for verb, *args in scenario["steps"]:
                if verb == "outside":
                    programs += args
                    run_outside(path.parent, args)
                elif verb == "write":
                    files[args[0]] = args[1]
                    write_files(path.parent, {args[0]: args[1]})
                else:
                    getattr(driver, verb)(*args)
            stored = {c.id: shown(c) for c in driver.notebook().cells}
            fresh = driver.fresh()
            reproduced = only_files and driver.reproduced()
            clean, failed = clean_run(driver.notebook(), files, programs)
            again = clean_run(driver.notebook(), files, programs)[0] if scenario.get("unsteady") else clean
            steady = {i for i in clean if clean[i] == again[i]}  # leaves out clocks and unseeded draws
            twice = {cell for cell, runs in Counter(driver.mend()).items() if runs > 1}
            mended = {c.id: shown(c) for c in driver.notebook().cells}
            left = set() if failed else mended.keys() - driver.fresh() - set(scenario.get("unseen", []))
        finally:
            driver.close()

    wrong = {i for i in steady if stored[i] != clean[i]}
    unaffected = set(scenario.get("fresh", []))
    if wrong != set(scenario.get("wrong", wrong)) or unaffected & wrong:
        raise RuntimeError(f"the labels say wrong={scenario['wrong']}, the clean run says {sorted(wrong)}")
    unmended = set() if failed else {i for i in steady if mended[i] != clean[i]}
    tally.update(
        wrong=len(wrong),
        missed=len(wrong & fresh),
        unaffected=len(unaffected),
        kept=len(unaffected & fresh),
        right=len(steady - wrong),
        right_fresh=len((steady - wrong) & fresh),
        runnable=int(not failed),
        mended=int(not failed and not (unmended or twice or left)),
        verified=int(bool(only_files and wrong)),
        fooled=int(bool(reproduced and wrong)),
    )
    faults = {"wrong but called fresh": wrong & fresh, "false alarm": unaffected - fresh, "not mended": unmended}
    faults |= {"not fresh after a clean run": doubted, "not fresh after the mend": left, "run twice": twice}
    faults |= {"wrong but reproduced": wrong if reproduced else ()}
    return "; ".join(f"{what}: {' '.join(sorted(ids))}" for what, ids in faults.items() if ids)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("--generate", type=int, metavar="COUNT")
    parser.add_argument("--floor", type=float, help="the share of cells that must stay fresh")
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", default="", help="play the scenarios whose name holds this")
    parser.add_argument("--part", default="0/1", help="I/N plays every Nth scenario, from the Ith")
    args = parser.parse_args()
    part, parts = map(int, args.part.split("/"))
    os.environ.setdefault("NBKEEL_PYTHON", sys.executable)
    os.environ.update(PLOOMBER_STATS_ENABLED="false", PLOOMBER_VERSION_CHECK_DISABLED="1")  # JupySQL's telemetry
    os.environ.pop("CI", None)  # it makes every verify cold
    if args.generate:
        os.environ["PYTHONPATH"] = str(generate.install_library(SOCKETS.name))
        scenarios = [generate.scenario(int(args.seed) + n) for n in range(args.generate)]
    elif args.source.is_dir():
        scenarios = list(random_scenarios(args.source, args.seed))
    else:
        scenarios = tomllib.loads(args.source.read_text())["scenario"]

    tally = Counter()
    for scenario in (s for s in scenarios[part::parts] if args.only in s["name"]):
        tally["played"] += 1
        try:
            faults = play(scenario, Stock if args.stock else Product, tally)
        except (RuntimeError, OSError, ValueError, KeyError, subprocess.SubprocessError) as error:
            tally["broken"] += 1
            faults = f"BROKEN: {error}"
        if faults:
            print(f"{scenario['name']}: {faults}", flush=True)
            if args.generate:
                print(f"  cells: {dict(enumerate(scenario['cells']))}\n  steps: {scenario['steps']}", flush=True)

    kept, of, floor = ("kept", "unaffected", 0.9) if tally["unaffected"] else ("right_fresh", "right", 0.6)
    print(
        f"wrong outputs called fresh {tally['missed']}/{tally['wrong']}; {of} cells called fresh "
        f"{tally[kept]}/{tally[of]}; mended {tally['mended']}/{tally['runnable']}; "
        f"falsely reproduced {tally['fooled']}/{tally['verified']}; broken {tally['broken']}/{tally['played']}"
    )
    holds = tally["played"] and not tally["broken"] and not tally["missed"] and not tally["fooled"]
    floor = floor if args.floor is None else args.floor
    return 0 if holds and tally[kept] >= floor * tally[of] and tally["mended"] == tally["runnable"] else 1


if __name__ == "__main__":
    sys.exit(main())
