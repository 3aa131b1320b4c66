"""Writes the values that a cell made to a file, and reads them into another kernel.

Imports and definitions are not written: their statements are run again. nbkeel checks what comes back.
"""

from __future__ import annotations

import ast
import importlib
import io
import os
import pickle
import shutil
import sys
import types
import zlib
from typing import Any

from . import state
from .columns import library_of_frame
from .fingerprint import LAZY, has_harmless_hooks, has_native_state, unpickled_attributes
from .origin import is_users, library_of, members, module_of
from .reach import SEALED, address, identity, is_array

_HOOKS = frozenset(
    "__reduce__ __reduce_ex__ __getstate__ __setstate__ __getnewargs__ __getnewargs_ex__ __getattr__".split()
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CHUNK = 1 << 24


class _Refusal(Exception):
    pass


class _Sink:
    def __init__(self, file: Any, room: int) -> None:
        self.file, self.room, self.checksum = file, room, 0

    def write(self, data: Any) -> None:
        data = data.raw() if type(data) is pickle.PickleBuffer else data
        self.room -= len(data)
        if self.room < 0:
            raise _Refusal("they are too large")
        self.checksum = zlib.crc32(data, self.checksum)
        self.file.write(data)


class _Pickler(pickle.Pickler):
    """Refuses what would run the user's code to be written, and what would come back as less than it was."""

    def __init__(self, sink: _Sink) -> None:
        super().__init__(sink, 5)
        self.views: dict[int, list[Any]] = {}  # by the array that owns their memory
        self.copies_on_write = self.met_users_class = False
        self.nans: dict[int, tuple[int, float]] = {}  # by address

    def persistent_id(self, value: Any) -> Any:
        """A NaN equals nothing, so sets and `in` go by which one it is. Pickle would make a new one for each."""
        if type(value) is not float or value == value:
            return None
        for module in ("numpy", "math"):
            if members(sys.modules.get(module)).get("nan") is value:
                return module
        return self.nans.setdefault(address(value), (len(self.nans), value))[0]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, type) or kind is types.FunctionType:  # written by name
            self.met_users_class |= is_users(value.__module__)
            return NotImplemented
        library = library_of(module_of(kind))
        others = [base for base in kind.__mro__ if not has_harmless_hooks(base)]
        if (
            library in SEALED
            or unpickled_attributes(value)
            or (library, kind.__name__) in LAZY
            or (is_array(kind) and kind.__name__ == "memmap")
            or any(not _HOOKS.isdisjoint(members(base)) for base in others)
            or (len(others) == len(kind.__mro__) - 1 and has_native_state(kind))
        ):
            raise _Refusal(f"a {kind.__name__} can't be stored")
        if is_array(kind) and not self.copies_on_write:
            views = self.views.setdefault(identity(value), [])
            if len(views) > 100 or any(sys.modules["numpy"].may_share_memory(value, view) for view in views):
                raise _Refusal("two arrays share memory")
            views.append(value)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.nans: dict[Any, float] = {}

    def persistent_load(self, nan: Any) -> float:
        if nan not in self.nans:
            self.nans[nan] = importlib.import_module(nan).nan if type(nan) is str else float("nan")
        return self.nans[nan]


def _copies_on_write(value: Any) -> bool:
    """Whether it makes no difference that a value shares memory with another of its kind."""
    library = library_of_frame(value) or (
        library_of(module_of(type(value))) if type(value).__name__ == "Series" else ""
    )
    return library == "polars" or (library == "pandas" and int(sys.modules["pandas"].__version__.split(".")[0]) >= 3)


def _definitions(source: str) -> tuple[list[str], set[str], set[str]]:
    """Returns a cell's imports and definitions, the names that those bind, and the names that they use."""
    lines, texts = source.split("\n"), []
    bound: set[str] = set()
    used: set[str] = set()
    for node in ast.parse(source).body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            texts.append(ast.get_source_segment(source, node) or "")
            bound.update((alias.asname or alias.name).partition(".")[0] for alias in node.names)
        elif isinstance(node, _DEFINITIONS):
            first = min(part.lineno for part in (node, *node.decorator_list))
            texts.append("\n".join(lines[first - 1 : node.end_lineno]))
            bound.add(node.name)
            used.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return texts, bound, used


def _is_code(value: Any) -> bool:
    return issubclass(type(value), (type, types.FunctionType, types.ModuleType))


class Store:
    def __init__(self, tracker: Any) -> None:
        self.tracker, self.namespace = tracker, tracker.namespace

    def save(
        self, shell: Any, path: str, source: str, reads: list[str], writes: list[str], room: int, floor: int
    ) -> dict[str, Any]:
        """Writes at most `room` bytes, and leaves `floor` bytes of the disk free."""
        try:
            texts, defined, used = _definitions(shell.transform_cell(source))
            names = [name for name in writes if name not in defined and name not in state.GENERATORS]
            if not names:
                raise _Refusal("there are only imports and definitions")
            self._check(names, set(writes))
            room = min(room, shutil.disk_usage(os.path.dirname(path)).free - floor)
            if sum(self.tracker.variables.entries[name].print.size for name in names) > 8 * room:
                raise _Refusal("they are too large")
            with open(
                os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600), "wb"
            ) as file:
                sink = _Sink(file, room)
                self._dump(_Pickler(sink), names, writes)
        except Exception as error:
            return {"refusal": str(error) if isinstance(error, _Refusal) else type(error).__name__}
        needs = [name for name in reads if name in used or (name not in writes and _is_code(self.namespace.get(name)))]
        return {"names": names, "definitions": "\n".join(texts), "needs": needs, "checksum": sink.checksum}

    def _check(self, names: list[str], written: set[str]) -> None:
        """A value that is loaded is a new object, so nothing else may be tied to the old one."""
        entries, links = self.tracker.variables.entries, self.tracker.hidden.links
        code = {address(self.namespace[name]) for name in entries if _is_code(self.namespace[name])}
        linked = set().union(*links.reads.values(), *links.sources.values(), links.reads, links.sources)
        for name in names:
            entry, independent = entries[name], _copies_on_write(self.namespace[name])
            if name in linked or (entry.print.opaque and not entry.print.gave_up):
                raise _Refusal(f"`{name}` can't be seen into")
            if entry.reach.partial and not entry.reach.plain and not independent:
                raise _Refusal(f"`{name}` has too many parts to tell what it shares")
            if self.tracker.modules.holds(entry.reach.parts - code):
                raise _Refusal(f"`{name}` shares memory with a module")
            for other in entries.keys() - written:
                value = self.namespace[other]
                if value is not self.namespace[name] and independent and _copies_on_write(value):
                    continue
                if (entry.reach.parts & entries[other].reach.parts) - code:
                    raise _Refusal(f"`{name}` shares memory with `{other}`")

    def _dump(self, pickler: _Pickler, names: list[str], writes: list[str]) -> None:
        for name in names:
            pickler.copies_on_write, pickler.met_users_class = _copies_on_write(self.namespace[name]), False
            pickler.dump(self.namespace[name])
            if pickler.met_users_class and self.tracker.variables.entries[name].print.gave_up:
                raise _Refusal(f"`{name}` is too large to be checked")
        if any(address(value) in pickler.nans for name, value in self.namespace.items() if name not in writes):
            raise _Refusal("they share a NaN with another variable")
        whole = self.tracker.generators.save()[0]
        pickler.dump({name: whole[name] for name in writes if name in whole})

    def load(self, path: str, checksum: int, count: int) -> list[Any]:
        with open(path, "rb") as file:
            found = 0
            for chunk in iter(lambda: file.read(_CHUNK), b""):
                found = zlib.crc32(chunk, found)
            if found != checksum:
                raise pickle.UnpicklingError("the stored values are damaged")
            file.seek(0, io.SEEK_SET)
            unpickler = _Unpickler(file)
            values = [unpickler.load() for _ in range(count)]
            self.tracker.generators.seed(unpickler.load())
        return values
