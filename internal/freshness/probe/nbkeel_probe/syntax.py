"""Gives the syntax trees of running code, and reads dotted names from them."""

from __future__ import annotations

import ast
import functools
import linecache
import tokenize
from types import CodeType
from typing import Any, Iterator, NamedTuple

from .signatures import signature

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
CALL, ITEM = "()", "[]"


def parse(source: Any) -> ast.AST | None:
    """Takes what was given to compile(), which may be a tree already."""
    if isinstance(source, ast.AST):
        return source
    try:
        tree: ast.AST = ast.parse(source)
        return tree
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return None


def cell_text(filename: str) -> str:
    """The text of a cell, as IPython keeps it for tracebacks."""
    cached: Any = vars(linecache)["cache"].get(filename)
    return "".join(cached[2]) if cached and len(cached) == 4 and cached[1] is None else ""


def file_text(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return ""


@functools.lru_cache(maxsize=256)
def _definitions(filename: str, version: str) -> dict[int, list[ast.AST]]:
    """The functions of a cell, or of one version of a file, by their first lines."""
    text = cell_text(filename) or file_text(filename)
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(parse(text) or ast.Pass()):
        if isinstance(node, DEFINITIONS):
            first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])
            found.setdefault(first, []).append(node)
    return found


@functools.lru_cache(maxsize=4096)
def bodies(code: CodeType, filename: str) -> list[ast.AST] | None:
    """The statements of a function, or None if its text is not to be had. Equal code may come from several files."""
    nodes = _definitions(filename, signature(filename)).get(code.co_firstlineno, ())
    named: list[Any] = [node for node in nodes if getattr(node, "name", "<lambda>") == code.co_name]
    return [part for node in named for part in (node.body if type(node.body) is list else [node.body])] or None


def text_of(nodes: list[Any], filename: str) -> str:
    """The text of a statement of a cell, or of the whole cell where that can't be told."""
    text = cell_text(filename)
    if len(nodes) != 1 or getattr(nodes[0], "end_lineno", None) is None:
        return text
    decorators = getattr(nodes[0], "decorator_list", None)
    if decorators:
        return "\n".join(text.split("\n")[decorators[0].lineno - 1 : nodes[0].end_lineno])
    try:
        return ast.get_source_segment(text, nodes[0]) or text
    except (IndexError, UnicodeError):
        return text


def running(nodes: list[ast.AST], into_functions: bool) -> Iterator[tuple[ast.AST, ast.AST | None]]:
    """Yields each node with its parent. The body of a `def` runs later, unless it is within other code."""
    stack: list[tuple[ast.AST, ast.AST | None]] = [(node, None) for node in reversed(nodes)]
    while stack:
        node, parent = stack.pop()
        yield node, parent
        children = list(ast.iter_child_nodes(node))
        if not into_functions and isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            children = [child for child in children if not isinstance(child, ast.stmt)]
        stack += [(child, node) for child in reversed(children)]


class Chain(NamedTuple):
    """An expression such as a.b(x).c[0], whose root is `a` and whose steps are b, (), c and []."""

    root: str
    steps: list[str]

    def until_call(self) -> list[str]:
        return self.steps[: self.steps.index(CALL)] if CALL in self.steps else self.steps


def chain_of(node: ast.AST) -> Chain | None:
    steps = []
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            steps.append(node.attr)
            node = node.value
        elif isinstance(node, ast.Call):
            steps.append(CALL)
            node = node.func
        elif isinstance(node, ast.Subscript):
            steps.append(ITEM)
            node = node.value
        elif isinstance(node, ast.Await):
            node = node.value
        else:
            return None
    return Chain(node.id, steps[::-1])


def constant_text(node: Any) -> str | None:
    node = getattr(node, "value", None) if type(node).__name__ == "Index" else node  # of Python 3.8
    return node.value if isinstance(node, ast.Constant) and type(node.value) is str else None
