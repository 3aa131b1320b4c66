"""Looks for the clock in the Python functions of a library that is not described.

Two runs may well agree on the hour or the date, so their agreement must not count for such code. Finding nothing
here proves nothing.
"""

from __future__ import annotations

import sys
from types import FunctionType
from typing import Any

from .callees import scan_function
from .origin import library_of, members, module_of

_READERS = {
    "time": frozenset("time time_ns monotonic monotonic_ns clock_gettime strftime localtime gmtime ctime".split()),
    "datetime": frozenset({"now", "utcnow", "today"}),
}
_FUNCTIONS = 60


def reader_in(library: str, words: set[str], values: list[Any]) -> str:
    """Names a function that reads the clock, among those that these names and values lead to in a library."""
    top = members(sys.modules.get(library))
    waiting = [(value, words) for value in (*values, *(top[word] for word in words & top.keys()))]
    seen: set[int] = set()
    while waiting and len(seen) < _FUNCTIONS:
        value, names = waiting.pop(0)
        if type(value) is not FunctionType:
            waiting += [(member, set()) for member in _members_named(library, value, names)]
        elif library_of(value.__module__) == library and object.__hash__(value) not in seen:
            seen.add(object.__hash__(value))
            if _reads_clock(value):
                return f"{library}'s {value.__name__}"
            inner = scan_function(value.__code__).words
            waiting += [(value.__globals__[name], inner) for name in inner & value.__globals__.keys()]
    return ""


def _members_named(library: str, value: Any, names: set[str]) -> list[Any]:
    """Of a module, a class or an instance."""
    owner = value if members(value) else type(value)
    module = module_of(owner) if issubclass(type(owner), type) else members(owner).get("__name__")
    held = members(owner) if names and library_of(module) == library else {}
    return [held[name] for name in (*names, "__init__", "__call__") if name in held]


def _reads_clock(function: FunctionType) -> bool:
    scan, scope = scan_function(function.__code__), function.__globals__
    for value in (scope[name] for name in scan.loads & scope.keys()):
        if type(value) is type(len) and value.__module__ == "time" and value.__name__ in _READERS["time"]:
            return True
        module = module_of(value) if issubclass(type(value), type) else members(value).get("__name__")
        if not scan.attributes.isdisjoint(_READERS.get(module or "", ())):
            return True
    return any(not scan.attributes.isdisjoint(_READERS.get(module, ())) for module in scan.imports)
