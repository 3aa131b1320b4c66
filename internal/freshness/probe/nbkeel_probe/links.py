"""Remembers the variables that a library reaches later: through a formula, a query, a callback or a connection."""

from __future__ import annotations

import ast
import os
import re
import types
from typing import Any

from . import libraries
from .callees import scan_function
from .origin import is_standard
from .reach import Reach
from .statement import Statement

_WORD = re.compile(r"[^\W\d]\w*")
_MARKED = re.compile(r"@(\w+)")
_TABLES = (".csv", ".tsv", ".parquet", ".json", ".db", ".duckdb", ".py", ".pyc")
_FILE_BYTES = 1 << 16


def named(statement: Statement) -> set[str]:
    """The words of a statement's strings that may stand for variables."""
    words, used = statement.words, statement.libraries
    if not libraries.evaluates(words, used):
        return set()
    only_marked = "eval" not in words and not libraries.evaluates(words, used - {"pandas"})  # DataFrame.query
    return {word for text in statement.texts() for word in (_MARKED if only_marked else _WORD).findall(text)}


def named_in_files(paths: list[str]) -> set[str]:
    """The words of small files that a cell has read, any of which may be a query or a template."""
    words: set[str] = set()
    for path in [path for path in paths if not path.endswith(_TABLES) and os.path.isfile(path)][:20]:
        try:
            if os.path.getsize(path) <= _FILE_BYTES:
                with open(path, encoding="utf-8") as file:
                    words.update(_WORD.findall(file.read()))
        except (OSError, UnicodeError):
            continue
    return words


def callbacks(statement: Statement) -> set[str]:
    """The variables that the functions which a statement hands over may read when they are called."""
    names: set[str] = set()
    for code in statement.codes:
        for node, parent in code.parents.items() if code.scope is statement.namespace else ():
            if isinstance(node, ast.Lambda) or getattr(node, "decorator_list", None):
                names.update(n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
            elif isinstance(node, ast.Name) and node.id in statement.names:
                value = statement.namespace.get(node.id)
                called = isinstance(parent, ast.Call) and parent.func is node and type(value) is types.FunctionType
                names |= set() if called else _reads_of(value, statement.namespace)
    return names


def _reads_of(value: Any, namespace: dict[str, Any]) -> set[str]:
    functions = Reach(value, namespace, 300).functions
    return set().union(*(scan_function(code).reads for code, own in functions if own))


class Links:
    def __init__(self) -> None:
        self.reads: dict[str, set[str]] = {}  # by the variable, or by @ and the library, that holds the link
        self.sources: dict[str, set[str]] = {}  # what a variable is a view of, as a cursor is of a connection

    def of(self, names: set[str], used: set[str]) -> set[str]:
        """What code reads besides these variables and libraries."""
        holders = [*names, "@", *("@" + library for library in used)]
        return set().union(*(links[h] for links in (self.reads, self.sources) for h in holders if h in links))

    def held_by(self, name: str) -> set[str]:
        return self.reads.get(name, set()) | self.sources.get(name, set())

    def give_to_library(self, library: str, names: set[str]) -> None:
        """What Python or IPython themselves keep may be called from any code."""
        if names:
            self.reads.setdefault("@" if is_standard(library) or library == "IPython" else "@" + library, set()).update(
                names
            )

    def forget(self, name: str) -> None:
        self.reads.pop(name, None)
        self.sources.pop(name, None)

    def give_to_variable(self, name: str, reads: set[str], sources: set[str]) -> None:
        for links, names in ((self.reads, reads - {name}), (self.sources, sources - {name})):
            if names:
                links.setdefault(name, set()).update(names)
