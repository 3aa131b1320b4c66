"""Follows a statement into the functions of local modules, by their names."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any, Iterable, Iterator

from .bytecode import Scan
from .origin import members
from .reach import Reach
from .statement import Code

_BY_NAME = frozenset({"getattr", "globals", "vars", "eval", "exec", "__dict__", "methodcaller", "attrgetter"})


@functools.lru_cache(maxsize=4096)
def scan_function(code: types.CodeType) -> Scan:
    return Scan(code, top_level=False, called=True)


def in_modules(words: set[str], module_names: Iterable[str]) -> Iterator[tuple[Reach, list[Code]]]:
    """Yields each global of these modules that code with these names may come to use, with the functions in it."""
    scopes = {members(sys.modules.get(name)).get("__file__"): members(sys.modules.get(name)) for name in module_names}
    waiting: list[tuple[str, Any]] = [(n, v) for scope in scopes.values() for n, v in scope.items() if n[:2] != "__"]
    words = set(words)
    while True:
        everything = not _BY_NAME.isdisjoint(words)
        met = [value for name, value in waiting if everything or name in words]
        waiting = [(name, value) for name, value in waiting if not everything and name not in words]
        if not met:
            return
        for value in met:
            reach = Reach(value, {}, 300)
            codes = [
                Code(scan_function(c), scopes.get(c.co_filename, {}), is_function=True) for c, _ in reach.functions
            ]
            words.update(*(code.scan.words for code in codes))
            yield reach, codes
