"""Gives nbkeel the values that a cell made to store, and reads them into another kernel.

Imports, definitions and settings are not stored: their statements are run again. nbkeel checks what comes back.
"""

from __future__ import annotations

import ast
import os
import pickle
import shutil
import types
from typing import Any

from .columns import copies_on_write
from .fingerprint import SAMPLE, Fingerprint
from .outbox import Parcel
from .pickling import Pickler, Refusal, Unpickler
from .reach import address, is_array

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TRIES = 4


def _definitions(source: str, setup: set[int]) -> tuple[list[str], set[str], set[str]]:
    """Returns a cell's imports, definitions and settings, the names that those bind, and the names that they use."""
    lines, texts = source.split("\n"), []
    bound: set[str] = set()
    used: set[str] = set()
    body = ast.parse(source).body
    for node in body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            texts.append(ast.get_source_segment(source, node) or "")
            bound.update((alias.asname or alias.name).partition(".")[0] for alias in node.names)
        elif isinstance(node, _DEFINITIONS):
            first = min(part.lineno for part in (node, *node.decorator_list))
            texts.append("\n".join(lines[first - 1 : node.end_lineno]))
            bound.add(node.name)
            used.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
        elif node.lineno in setup:
            if sum(other.lineno == node.lineno for other in body) > 1:
                raise Refusal("a setting shares its line with other code")
            texts.append(ast.get_source_segment(source, node) or "")
    return texts, bound, used


def _is_code(value: Any) -> bool:
    return issubclass(type(value), (type, types.FunctionType, types.ModuleType))


class Store:
    def __init__(self, tracker: Any) -> None:
        self.tracker, self.namespace = tracker, tracker.namespace

    def save(
        self, shell: Any, path: str, source: str, reads: list[str], writes: list[str], limits: dict[str, Any]
    ) -> dict[str, Any]:
        """Leaves the file in the outbox, if it keeps to the limits. What can't be stored is left out."""
        entries = self.tracker.variables.entries
        try:
            texts, defined, used = _definitions(shell.transform_cell(source), self.tracker.hidden.setup or set())
            if any(map(os.path.lexists, self.tracker.scratch)):
                raise Refusal("they may name a temporary file")
            names = [n for n in writes if n not in defined and n in entries]
            room = min(limits["bytes"], shutil.disk_usage(os.path.dirname(path)).free - limits["disk_floor"])
            pickler = self._dump(names, writes, defined, room, limits)
            samples = {n: self._sample(self.namespace[n]) for n in names if self._is_bulk(n)}
        except Exception as error:
            return {"refusal": str(error) if isinstance(error, Refusal) else type(error).__name__}
        parts = pickler.changeable.union(*(entries[n].reach.parts for n in names if entries[n].tied))
        self.tracker.outbox.add(path, Parcel(pickler.blocks(), parts, pickler.size() > limits["memory"]))
        needs = [n for n in reads if n in used or (n not in writes and _is_code(self.namespace.get(n)))]
        return {
            "names": names,
            "definitions": "\n".join(texts),
            "needs": needs,
            "samples": samples,
            "defined": sorted(defined),
            "sets": self.tracker.hidden.setup is not None,
            "size": pickler.size(),
        }

    def _is_bulk(self, name: str) -> bool:
        """Whether a value is a large array or frame, whose data the file's checksum vouches for."""
        value = self.namespace[name]
        return self.tracker.variables.entries[name].is_large and bool(copies_on_write(value) or is_array(type(value)))

    @staticmethod
    def _sample(value: Any) -> str:
        return Fingerprint(value, room=SAMPLE).digest

    def _dump(
        self, names: list[str], writes: list[str], defined: set[str], room: int, limits: dict[str, Any]
    ) -> Pickler:
        """Takes the names whose values can't be stored out of the list."""
        for _ in range(_TRIES):
            self._keep_storable(names, defined)
            if sum(self.tracker.variables.entries[name].print.size for name in names) > 8 * room:
                raise Refusal("they are too large")
            pickler = Pickler(limits["seconds"], limits["memory"])
            failed = next((name for name in names if not self._add(pickler, name)), None)
            if failed is None:
                break
            names.remove(failed)
        if failed is not None or not names:
            raise Refusal("none of them can be stored")
        if any(address(value) in pickler.nans for name, value in self.namespace.items() if name not in names):
            raise Refusal("they share a NaN with another variable")
        whole = self.tracker.generators.save()[0]
        pickler.of_pandas = False
        pickler.dump({name: whole[name] for name in writes if name in whole})
        if pickler.size() > room:
            raise Refusal("they are too large")
        return pickler

    def _add(self, pickler: Pickler, name: str) -> bool:
        value = self.namespace[name]
        pickler.of_pandas, pickler.met_users_class = copies_on_write(value) == "pandas", False
        try:
            pickler.dump(value)
        except Exception:
            return False
        return not pickler.met_users_class or bool(self.tracker.variables.entries[name].print.digest)

    def _keep_storable(self, names: list[str], defined: set[str]) -> None:
        size = -1
        while size != len(names):
            size = len(names)
            names[:] = [name for name in names if self._stands_alone(name, {*names, *defined})]

    def _stands_alone(self, name: str, together: set[str]) -> bool:
        """A value that is loaded is a new object, so nothing else may be tied to the old one."""
        entries, links = self.tracker.variables.entries, self.tracker.hidden.links
        entry, independent = entries[name], copies_on_write(self.namespace[name])
        code = {address(self.namespace[other]) for other in entries if _is_code(self.namespace[other])}
        if name in set().union(*links.reads.values(), *links.sources.values(), links.reads, links.sources):
            return False
        if entry.print.opaque and not entry.print.gave_up or self.tracker.modules.holds(entry.reach.parts - code):
            return False
        if entry.reach.partial and not entry.reach.plain and not independent:
            return False
        return not any(
            (entry.reach.parts & entries[other].reach.parts) - code
            for other in entries.keys() - together
            if self.namespace[other] is self.namespace[name]
            or not (independent and copies_on_write(self.namespace[other]) == independent)
        )

    def load(self, path: str, names: list[str], samples: dict[str, str]) -> list[Any]:
        with open(path, "rb") as file:
            unpickler = Unpickler(file)
        values = {name: unpickler.load() for name in names}
        if any(self._sample(values[name]) != digest for name, digest in samples.items()):
            raise pickle.UnpicklingError("the stored values came back different")
        self.tracker.generators.seed(unpickler.load())
        self.tracker.variables.vouched = set(samples)
        return list(values.values())
