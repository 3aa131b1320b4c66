"""What is known of a statement just before it runs."""

from __future__ import annotations

import ast
import functools
from typing import Any, Iterator, Mapping

from . import syntax
from .bytecode import Scan
from .reach import Reach

_TEXT = 100_000  # characters of one string
_TEXTS = 200  # strings of one container


class Code:
    """The statement itself, or a function that it may call."""

    def __init__(self, scan: Scan, scope: Mapping[str, Any], is_function: bool, tree: Any = None) -> None:
        self.scan, self.scope, self.is_function, self._tree = scan, scope, is_function, tree

    @functools.cached_property
    def nodes(self) -> list[ast.AST] | None:
        """Is None where the text is not to be had."""
        if self.is_function:
            return syntax.bodies(self.scan.code, self.scan.code.co_filename)
        body = getattr(syntax.parse(self._tree) if self._tree else None, "body", None)
        return body if body is None or type(body) is list else [body]

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST | None]:
        """Every node that may run, in order, with its parent."""
        nodes = self.nodes or []
        only_defines = all(isinstance(node, (*syntax.DEFINITIONS, ast.ClassDef)) for node in nodes)
        return dict(syntax.running(nodes, into_functions=self.is_function or not only_defines))

    def is_global(self, name: str) -> bool:
        return name in self.scan.loads


class Statement:
    def __init__(self, code: Code, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.codes = [code]  # and then the functions of the notebook and of local modules that it may call
        self.names: set[str] = set()  # the variables that it uses
        self.reaches: list[Reach] = []  # of their values
        self.words: set[str] = set()  # the names in its code, and those of the library functions that it has hold of
        self.libraries: set[str] = set()  # that it uses, through local modules too
        self.linked: set[str] = set()  # those of its variables that a string names, or that a library has kept
        self.watched: set[str] = set()  # the libraries whose options it may set
        self.views: set[str] = set()  # the state of libraries that what it binds may be a view of
        self.simple = False  # as in large.is_simple; only told where a large value is at stake
        self.keeps_to_frames = False  # as in large.keeps_to_frames
        self.handled: set[str] = set()  # the variables that it may change
        self.filename = code.scan.code.co_filename

    @property
    def scans(self) -> list[Scan]:
        """Those of the notebook's own code."""
        return [code.scan for code in self.codes if code.scope is self.namespace]

    @property
    def hides_keywords(self) -> bool:
        """Whether it passes some that it does not spell out, which may be `inplace` or `out`."""
        return any(isinstance(node, ast.keyword) and node.arg is None for node in self.codes[0].parents)

    @property
    def line(self) -> int:
        """Where it starts in its cell, or 0."""
        return getattr(next(iter(self.codes[0].nodes or ()), None), "lineno", 0)

    @property
    def acts(self) -> bool:
        """Whether it does more than import, define or bind constants."""
        scan = self.codes[0].scan
        return bool(scan.loads - {"__name__"} or scan.attributes and not scan.imports)

    def texts(self) -> set[str]:
        """The strings in its code and in its variables."""
        found = set().union(*(code.scan.strings for code in self.codes))
        for name in self.names & self.namespace.keys():
            found.update(_strings_in(self.namespace[name], depth=2))
        return found

    def magics(self) -> Iterator[tuple[str, list[str]]]:
        """Yields the name and the arguments of each magic."""
        for code in self.codes if "get_ipython" in self.words else ():
            for node in code.parents:
                if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in (
                    "run_line_magic",
                    "run_cell_magic",
                ):
                    texts = [syntax.constant_text(argument) or "" for argument in node.args] or [""]
                    yield texts[0], texts[1:]


def _strings_in(value: Any, depth: int) -> Iterator[str]:
    if type(value) is str:
        yield value[:_TEXT]
    elif depth and type(value) in (list, tuple, set, frozenset, dict) and len(value) <= _TEXTS:
        for item in list(value.values() if type(value) is dict else value):
            yield from _strings_in(item, depth - 1)
