"""Reports on the frames that an execution made or changed, and on those that they came from.

A failure here costs the facts about frames, and nothing else.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from .bytecode import Scan
from .columns import library_of_table
from .measure import Budget, measure
from .steps import Step, may_write
from .variables import Variables

_STEPS = 100
_JOINS = 4  # whose keys are counted
_FRAMES = 20
_COLUMNS, _ROWS = 2000, 100_000


class Frames:
    def __init__(self, shell: Any, variables: Variables) -> None:
        self.shell, self.variables = shell, variables
        self.namespace: dict[str, Any] = shell.user_ns
        self.wanted = True
        self.known: dict[str, tuple[str, dict[str, Any]]] = {}  # by name: a fingerprint, and that value's measures
        self.columns: dict[str, Any] = {}  # the measures of long columns, by fingerprint
        self.begin()

    def begin(self) -> None:
        """A request from nbkeel says whether it wants these facts, and that holds for others' requests too."""
        with contextlib.suppress(Exception):
            self.wanted = self.shell.get_parent()["metadata"]["nbkeel_frames"]
        self.current: Step | None = None
        self.steps: list[Step] = []
        self.sources: dict[str, dict[str, Any]] = {}
        self.derived: dict[str, bool] = {}  # the frames written so far, and whether from other frames
        self.budget = Budget(columns=200, numbers=1_000_000, others=100_000)  # for sources not yet measured

    def before(self, scans: list[Scan], names: set[str]) -> None:
        """Is told of each statement, with the functions that it may call and the variables that it uses."""
        if not self.wanted or sys.modules.keys().isdisjoint(("pandas", "polars", "pyarrow", "duckdb")):
            return
        with contextlib.suppress(Exception):
            self._finish_step()
            if len(self.steps) < _STEPS and may_write(scans):
                step = self.current = Step(scans, names, self.namespace)
                for size in step.inputs:
                    self._add_source(size["name"])
                if step.is_join() and sum(earlier.is_join() for earlier in self.steps) < _JOINS:
                    step.count_keys()

    def _finish_step(self) -> None:
        step, self.current = self.current, None
        if step:
            step.finish()
            self.derived.update((size["name"], bool(step.inputs)) for size in step.outputs)
            if step.outputs:
                self.steps.append(step)

    def _add_source(self, name: str) -> None:
        if name in self.sources or self.derived.get(name) or len(self.sources) >= _FRAMES:
            return
        if name in self.derived:
            facts = {**measure(self.namespace[name], self.budget, with_spread=False), "new": True}
        elif name in self.known and self.known[name][0] == self._fingerprint(name):
            facts = self.known[name][1]
        else:
            facts = self._measure(name, self.budget)
        self.sources[name] = {**facts, "name": name}

    def _fingerprint(self, name: str) -> str:
        entry = self.variables.entries.get(name)
        return entry.print.digest if entry else ""

    def _measure(self, name: str, budget: Budget) -> dict[str, Any]:
        digests = dict(self.variables.entries[name].parts) if name in self.variables.entries else {}
        known = {label: self.columns[digest] for label, digest in digests.items() if digest in self.columns}
        facts = {**measure(self.namespace[name], budget, with_spread=True, known=known), "name": name}
        self.columns = self.columns if len(self.columns) < _COLUMNS else {}
        whole = (column for column in facts["columns"] if digests.get(column["name"]) and facts["rows"] > _ROWS)
        self.columns.update((digests[column["name"]], column) for column in whole)
        self.known[name] = self._fingerprint(name), facts
        return facts

    def end(self, written: list[dict[str, Any]], deleted: list[str]) -> dict[str, Any] | None:
        earlier = {name: self.known.pop(name, None) for name in (*deleted, *(w["name"] for w in written))}
        ways = {w["name"]: w["how"] for w in written if library_of_table(self.namespace.get(w["name"]))}
        if not self.wanted or not ways:
            return None
        with contextlib.suppress(Exception):
            self._finish_step()
            names = [name for name in self.derived if name in ways]
            names += sorted(n for n, how in ways.items() if how in ("bound", "changed") and n not in self.derived)
            for name, how in ways.items():
                known = earlier[name]
                if known and how == "changed":  # perhaps through another name
                    self.sources.setdefault(name, known[1])
                elif known and name not in names:
                    self.known[name] = known
            budget = Budget(columns=400, numbers=6_000_000, others=300_000)
            if any(self.variables.entries[name].print.size > self.variables.room for name in names):
                budget = Budget(columns=400, numbers=100_000, others=20_000, sampled=20_000)  # for a quick change
            return {
                "written": [self._measure(name, budget) for name in names[:_FRAMES]],
                "sources": list(self.sources.values()),
                "steps": [step.report() for step in self.steps],
            }
        return None
