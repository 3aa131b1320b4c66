"""Looks for evidence that a call into a library with no description has left the library's state as it was."""

from __future__ import annotations

import sys
import types
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from . import libraries
from .fingerprint import Fingerprint
from .origin import file_of, library_of, members, module_of

_SECONDS = 0.05  # for one library


class Packages:
    """A library of plain Python has all its state in its modules' globals, and in what those lead to."""

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}  # "" for one that can't be seen into

    def meet(self, library: str) -> None:
        """Is told before code uses a library."""
        if library not in self.digests and library in sys.modules:
            self.digests[library] = _digest(library)

    def forget(self, imported: set[str]) -> None:
        """An import may add to a library."""
        self.digests = {name: digest for name, digest in self.digests.items() if not digest or name not in imported}

    def unchanged(self, library: str) -> bool:
        """Is asked after code has used it."""
        before = self.digests.get(library)
        self.digests[library] = now = "" if before == "" else _digest(library)
        return bool(now) and now == before


def _digest(library: str) -> str:
    family, held = [library], []
    for name in family:  # grows, with the other unknown libraries that it uses
        modules = [module for key, module in sorted(sys.modules.copy().items()) if library_of(key) == name]
        if not modules or any(file_of(module).endswith(tuple(EXTENSION_SUFFIXES)) for module in modules):
            return ""
        for module in modules:
            values = {key: value for key, value in members(module).items() if not key.startswith("__")}
            used = set(map(_library, values.values()))
            if any(libraries.field(other, "stateful") == ".*" for other in used):
                return ""
            family += [other for other in sorted(used) if libraries.is_unknown(other) and other not in family]
            held.append(values)
    found = Fingerprint(held, own=frozenset(family), seconds=_SECONDS)
    return "" if found.opaque else found.digest


def _library(value: Any) -> str:
    if issubclass(type(value), types.ModuleType):
        return library_of(members(value).get("__name__"))
    if type(value) in (types.FunctionType, types.BuiltinFunctionType):
        return library_of(value.__module__)
    return library_of(module_of(value if issubclass(type(value), type) else type(value)))
