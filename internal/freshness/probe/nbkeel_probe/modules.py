"""Knows the user's own modules as they were loaded, and the versions of installed packages."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import os
import re
import sys
import types
from typing import Any, Iterator, Mapping

from .bytecode import Scan
from .fingerprint import Fingerprint
from .origin import file_of, is_foreign, is_local, is_standard, members
from .reach import Reach, address
from .signatures import modified, signature
from .state import Snapshot, differences
from .statement import Code, Statement

# With these, code may come at a function of a module without naming it, or show its text.
_INDIRECT = frozenset(
    "getattr hasattr globals vars dir eval exec help __dict__ __file__ __globals__ methodcaller attrgetter inspect "
    "modules import_module __import__ traceback AttributeError ImportError pinfo pinfo2 psource pfile".split()
)


class ModuleUse:
    """Which functions of local modules an execution may have used."""

    def __init__(self) -> None:
        self.called: set[str] = set()
        self.imported: set[str] = set()
        self.whole = False
        self.only_imports = True

    def add(self, statement: Statement) -> None:
        for code in statement.codes:
            self.imported.update(name for _, name in code.scan.taken)
        self.whole |= "*" in self.imported
        if not statement.acts:
            return
        self.only_imports = False
        if any(map(is_local, statement.libraries)):
            self.called |= statement.words | {code.scan.code.co_name for code in statement.codes}
            self.called.update(word for text in statement.texts() for word in re.findall(r"\w+", text[:2000]))
            self.whole |= any(map(_hands_on_module, statement.codes)) or any(r.partial for r in statement.reaches)

    def report(self) -> dict[str, Any]:
        return {
            "whole": self.whole or not _INDIRECT.isdisjoint(self.called),
            "called": sorted(self.called),
            "imported": sorted(self.imported),
            "only_imports": self.only_imports,
        }


def _hands_on_module(code: Code) -> bool:
    """Whether code uses a local module other than to take an attribute of it."""
    modules = {name for name in code.scan.loads if is_local(members(code.scope.get(name)).get("__name__"))}
    return bool(modules) and (
        code.nodes is None
        or any(
            isinstance(node, ast.Name) and node.id in modules and not isinstance(parent, ast.Attribute)
            for node, parent in code.parents.items()
        )
    )


class LocalModules:
    """Python keeps a module as it first read it, and importing it again neither reads nor resets it."""

    def __init__(self) -> None:
        self.in_settings = False  # a setting has used them, so a library may hold their functions
        self.forget()

    def forget(self) -> None:
        self.codes: dict[str, types.CodeType] = {}  # by path
        self.loaded: dict[str, dict[str, Any]] = {}  # by path
        self.unreported: list[dict[str, Any]] = []
        self.globals: dict[str, Snapshot] = {}  # by module name
        self.fresh: set[str] = set()  # paths of those whose globals have not been looked at yet
        self.words: set[str] = set()  # every name in their code, whose calls are not followed
        self.imports: set[str] = set()  # the libraries that their code imports, anywhere
        self.top_levels: list[types.CodeType] = []  # of those that the running execution has loaded

    def executed(self, code: types.CodeType) -> None:
        path = os.path.abspath(code.co_filename)
        if path.endswith(".py") and not is_foreign(path):
            self.replace(path, code, signature(path))
            self.unreported.append(self.loaded[path])
            self.fresh.add(path)
            self.top_levels.append(code)

    def replace(self, path: str, code: types.CodeType, version: str) -> None:
        self.codes[path], self.loaded[path] = code, {"path": path, "use": "module", "signature": version}
        self.words |= _words(code)
        self.imports |= Scan(code, top_level=False, called=True).imports

    def ran_on_import(self) -> Iterator[tuple[set[str], set[str]]]:
        """Yields the names and strings, and the libraries, that each module may have used as it was loaded."""
        top_levels, self.top_levels = self.top_levels, []
        for code in top_levels:
            scan, scope = Scan(code, top_level=True, called=False), self.scope_of(code)
            reaches = [Reach(scope[name], {}, 300) for name in scan.loads & scope.keys()]
            if any(reach.functions for reach in reaches):
                yield self.words | scan.strings, self.imports
            else:
                calls = set().union(*(reach.calls for reach in reaches))
                yield scan.attributes | scan.strings | calls, set().union(*(reach.libraries for reach in reaches))

    def settle(self) -> None:
        if self.fresh:
            for name, module in list(sys.modules.items()):
                if is_local(name) and os.path.abspath(file_of(module)) in self.fresh:
                    self.globals[name] = _snapshot(name)
            self.fresh.clear()

    def scope_of(self, code: types.CodeType) -> Mapping[str, Any]:
        """The globals of a function of theirs."""
        scopes = (members(sys.modules.get(name)) for name in self.globals)
        return next((scope for scope in scopes if scope.get("__file__") == code.co_filename), {})

    def holds(self, parts: set[int]) -> bool:
        """Whether any of these objects is one of their globals."""
        held = (members(sys.modules.get(name)).values() for name in self.globals)
        return any(not parts.isdisjoint(map(address, values)) for values in held)

    def changes(self) -> Snapshot:
        """What has changed in their globals since the last look."""
        changes: Snapshot = {}
        for name, before in self.globals.items():
            self.globals[name] = _snapshot(name)
            changes.update(differences(before, self.globals[name]))
        return changes


def drop_old_bytecode(path: str) -> None:
    """Is called before Python opens a compiled module. It would take that for good after an edit that kept the
    source's size, within the same second."""
    with contextlib.suppress(OSError, ValueError):
        source = importlib.util.source_from_cache(path)
        if not is_foreign(os.path.abspath(source)) and modified(source) >= modified(path):
            os.remove(path)


def _words(code: types.CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*map(_words, inner))


def _snapshot(name: str) -> Snapshot:
    held = list(members(sys.modules.get(name)).items())
    return {f"{name}.{key}": Fingerprint(value).digest for key, value in held if not key.startswith("__")}


def starred(module: str, namespace: dict[str, Any]) -> set[str]:
    """The names that `from module import *` has bound, also those that already held the same objects."""
    held = members(sys.modules.get(module))
    names = held.get("__all__") or [name for name in held if not name.startswith("_")]
    return {name for name in names if name in held and name in namespace and namespace[name] is held[name]}


def is_data(module: str, name: str) -> bool:
    """Whether a member of a module may be the work of a cell, which a library's own code is not."""
    member = members(sys.modules.get(module)).get(name, sys)
    if type(member) is types.FunctionType:
        return member.__globals__.get("__name__") == "__main__"
    return not callable(member) and not issubclass(type(member), types.ModuleType)


@functools.lru_cache(maxsize=None)
def package(name: str) -> dict[str, Any] | None:
    """Describes an imported package that is neither Python's own nor the user's."""
    module = sys.modules[name]
    path = file_of(module)
    folder = os.path.dirname(os.path.dirname(path) if os.path.basename(path).startswith("__init__.") else path)
    if is_standard(name) or is_local(name) or not os.path.isdir(folder):
        return None
    version = members(module).get("__version__")
    version = version if isinstance(version, str) else ""
    record = _record(folder, name, version)
    return {
        "name": name,
        "version": version or record[: -len(".dist-info")].rpartition("-")[2],
        "paths": [path, os.path.join(folder, record)] if record else [path],
    }


def _record(folder: str, name: str, version: str) -> str:
    """Finds the installer's folder for a package, whose name has the version in it."""
    records = [entry for entry in os.listdir(folder) if entry.endswith(".dist-info")]
    by_name = [r for r in records if r.partition("-")[0].replace(".", "_").lower() == name.lower()]
    by_version = [r for r in records if version and r.endswith(f"-{version}.dist-info")]
    return by_name[0] if by_name else by_version[0] if len(by_version) == 1 else ""
